import re
import subprocess
import syslog

import pytest

from minrisk import MailFilter
from tests.mail.conftest import BOGOFILTER, counts
from tests.mail.letters import FROM_LINE, HAM, SPAM, letters, mbox

FIELD = r"X-Bogosity: Spam, tests=bogofilter, spamicity=0\.9\d{5}, version=[\d.]+\n"


def learned():
    status = MailFilter().status()
    return status.ham, status.spam


@pytest.fixture
def files(home):
    (home / "h").write_bytes(HAM)
    (home / "s").write_bytes(SPAM)
    (home / "box").write_bytes(mbox([SPAM, HAM]))


@pytest.mark.parametrize(
    ("flags", "message", "status", "output"),
    [
        ("", SPAM, 0, ""),
        ("--unicode=yes", HAM, 1, ""),
        ("-e", HAM, 0, ""),
        ("-T", b"", 2, r"U 0\.52\n"),
        ("-v", SPAM, 0, FIELD),
        ("-t", HAM, 1, r"H 0\.0\d{5}\n"),
        ("-v --terse=yes", HAM, 1, r"H 0\.0\d{5}\n"),
        ("-TT", SPAM, 0, r"0\.9\d{15}\n"),
        ("-vv", SPAM, 0, FIELD + r".*\n(  0\.\d0 +\d+ ?#*\n){10}"),
        ("-vvv", SPAM, 0, FIELD + r'.*\n(  ".*" +\d+(  \d\.\d{6}){3} [+-]\n)+.*\n.*\n'),
        ("-o 1", SPAM, 2, ""),
        ("-o 1,0", SPAM, 1, ""),
        ("-o ,0.000001", HAM, 2, ""),
        ("--spam-cutoff 0.000001 -m 0.1,0.2 -k 4", HAM, 0, ""),
        ("-I s", HAM, 0, ""),
        ("-MT -I box", b"", 1, r"S \S+\nH \S+\n"),
        ("-T -B h s", b"", 0, r"h H \S+\ns S \S+\n"),
        ("-MT --classify-files=box", b"", 1, r"box S \S+\nbox H \S+\n"),
        ("-bT", b"s\r\n\nh", 1, r"s S \S+\nh H \S+\n"),
        ("-T -B h absent s", b"", 3, r"h H \S+\ns S \S+\n"),
        ("-bT", b"absent\ns\n", 3, r"absent error\ns S \S+\n"),
        ("-V", b"", 0, r"bogofilter version 1\.2\.5\n.*minrisk.*\n"),
        (
            "-t --terse-format=%c|%5.2p|%o|%I|%A|%%",
            SPAM,
            0,
            r"Spam\| +0\.\|0\.90+\|1000\..*\|UNKNOWN\|%\n",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\\" not in value else "",
)
def test_statuses_and_output(bogofilter, store, files, flags, message, status, output):
    result = bogofilter(*flags.split(), stdin=message)
    assert result.status == status
    assert re.fullmatch(output, result.out)


@pytest.mark.parametrize(
    "flags",
    [
        *("-sn", "-sS", "-us", "-uN", "-Z", "--wrong", "-d", "stray", "-B", "-O out"),
        *("-I absent", "-c absent", "-c h", "-o high", "-o nan", "-o 2", "-d absent"),
        "--spam-header-name=a:b",
    ],
)
def test_a_failure_never_looks_like_a_verdict(bogofilter, store, files, flags):
    result = bogofilter("-e", *flags.split(), stdin=SPAM)
    assert (result.status, result.out, result.err.count("\n")) == (3, "", 1)


def test_a_crash_never_looks_like_a_verdict(bogofilter, store, monkeypatch):
    monkeypatch.setattr("minrisk.mail.engine.tokenize", None)
    assert bogofilter("-pe", stdin=SPAM).status == 3


@pytest.mark.parametrize("flags", ["-p", "-pT", "-pt", "-ps", "-uep"])
def test_passthrough_adds_one_field(bogofilter, store, flags):
    result = bogofilter(flags, stdin=FROM_LINE + b"x-bogosity: Ham\n" + SPAM)
    assert result.status == 0
    assert re.subn(FIELD + "\n", "\n", result.out) == ((FROM_LINE + SPAM).decode(), 1)


@pytest.mark.parametrize("flags", ["-pv", "-pvv"])
def test_details_fold_into_the_field(bogofilter, store, flags):
    out = bogofilter(flags, stdin=SPAM).out
    assert re.sub(FIELD + r"(\t[ -~]+\n){11,}", "", out) == SPAM.decode()


def test_a_file_can_be_filtered_onto_itself(bogofilter, store, files, home):
    assert bogofilter("-pM", "-I", "box", "-O", "box").status == 1
    assert re.subn(b"X-Bogosity: .*\n", b"", (home / "box").read_bytes()) == (mbox([SPAM, HAM]), 2)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["--register-spam --unicode=yes", "--register-ham --unicode=yes"], (1, 0)),  # Evolution
        (["-N -s -I s", "-n -S -I h"], (1, 1)),  # Sylpheed
        (["-s -I s", "-Sn -I s"], (1, 0)),  # Claws Mail
        (["-Ns", "-Ns"], (0, 1)),
        (["-s", "-N"], (0, 1)),
        (["-s", "-S", "-S"], (0, 0)),
        (["-s -B box"], (0, 2)),
        (["-n -I box"], (2, 0)),
    ],
)
def test_learning(bogofilter, files, steps, expected):
    assert [bogofilter(*step.split(), stdin=SPAM).status for step in steps] == [0] * len(steps)
    assert learned() == expected


def test_learning_reports_what_it_read(bogofilter, files):
    assert re.fullmatch(r"# \d+ words, 2 messages\n", bogofilter("-bNsv", stdin=b"s\nh\n").err)
    assert bogofilter("-nv", stdin=b"\nword").err == "# 1 word, 1 message\n"


def test_automatic_learning_never_overrides_a_person(bogofilter, store):
    bogofilter("-u", "--thresh-update=0.2", stdin=SPAM)
    bogofilter("-u", "-o", "1", stdin=SPAM)
    assert learned() == (40, 40)
    delivered = bogofilter("-uep", "--spam-subject-tag=!!", stdin=SPAM).out.encode()
    assert (learned(), b"Subject: !! " in delivered) == ((40, 41), True)
    bogofilter("-Sn", stdin=delivered)
    corrected = counts(store)
    bogofilter("-u", "-o", "0.000001", stdin=SPAM)
    assert (learned(), counts(store)) == ((41, 40), corrected)


def test_before_any_training(bogofilter, home):
    (home / ".bogofilter").mkdir()
    (home / ".bogofilter" / "wordlist.db").write_bytes(b"theirs")
    refused = bogofilter("-pe", stdin=SPAM)
    assert (refused.status, refused.out, "retrain" in refused.err) == (3, "", True)
    assert bogofilter("-uT", stdin=SPAM).out == "U 0.52\n"
    bogofilter("-n", stdin=mbox(letters("ham", 3)))
    one_sided = bogofilter("-T", "-o", "0.5,0.1", stdin=SPAM)
    assert (one_sided.out, "retrain" in one_sided.err) == ("U 0.52\n", True)
    assert (home / ".bogofilter" / "wordlist.db").read_bytes() == b"theirs"


def test_where_the_store_is_found(bogofilter, home, monkeypatch):
    def directory(*flags):
        return re.search(r"bogofilter_dir += (.*)", bogofilter("-Q", *flags).out)[1]

    assert directory() == str(home / ".bogofilter")
    monkeypatch.setenv("BOGOFILTER_DIR", "/variable")
    assert directory() == "/variable"
    monkeypatch.delenv("BOGOFILTER_DIR")
    (home / "system.cf").write_text("bogofilter_dir=/system")
    assert directory() == "/system"
    (home / ".bogofilter.cf").write_text("\ufeff# mine\r\n Bogofilter-Dir = /own # here\r\n")
    assert directory() == "/own"
    monkeypatch.setenv("BOGODIR", "/second")
    assert directory() == "/second"
    monkeypatch.setenv("BOGOFILTER_DIR", "/variable")
    assert [directory(), directory("-C"), directory("-d", "/d")] == ["/variable", "/variable", "/d"]
    assert directory("-c", ".bogofilter.cf") == "/own"
    (home / "lists").write_text(
        "wordlist r,a,/a/w.db,2\nwordlist i,b,/b/w.db,0\nwordlist R,c,/c/w,1"
    )
    assert [directory("-c", "lists"), directory("-c", "lists", "-d", "/d")] == ["/c", "/d"]
    (home / "saved").write_text(bogofilter("-Q").out)
    assert bogofilter("-Q", "-c", "saved").out == (home / "saved").read_text()


def test_configured_wording(bogofilter, store, home):
    (home / ".bogofilter.cf").write_text(
        "spam_header_name=X-Junk\nspamicity_tags=Yes,No\nspamicity_formats=%.0f,%.1f\n"
        "header_format=%c %p\nspam_header_place=To\nrobx=0.4\n"
    )
    assert "\nX-Junk: Yes 1\nTo: " in bogofilter("-p", stdin=SPAM).out
    assert "\nX-Junk: No 0.0\nTo: " in bogofilter("-p", stdin=HAM).out


@pytest.mark.parametrize("charset", ["latin-1", "utf-16"])
def test_a_setting_in_another_charset_is_refused_by_name(bogofilter, home, charset):
    (home / "old").write_text("# café\nspam_subject_tag=[Indésirable]\n", charset)
    assert f"line {1 + (charset == 'latin-1')} is not UTF-8" in bogofilter("-c", "old").err


def test_the_system_log(bogofilter, store, monkeypatch):
    lines = []
    monkeypatch.setattr(syslog, "openlog", lambda *_: None)
    monkeypatch.setattr(syslog, "syslog", lambda _, line: lines.append(line))
    bogofilter("-l", stdin=HAM)
    bogofilter("-ln", "-L", "mx", "--log-update-format=%l register-%r, %m", stdin=HAM)
    assert lines[0].startswith("X-Bogosity: Ham, spamicity=0.0")
    assert lines[1:] == ["mx register-n, 1"]


def test_a_co_process_answers_each_path_before_the_next(store, files):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*BOGOFILTER, "-C", "-T", "-b"], **pipes) as child:
        for path, letter in (b"s", b"S"), (b"h", b"H"):
            child.stdin.write(path + b"\n")
            assert re.fullmatch(rb"%b %b \S+\n" % (path, letter), child.stdout.read(4096))


def test_a_configuration_that_bogofilter_accepts(bogofilter, store, home):
    (home / ".bogofilter.cf").write_text(
        "; comment\nspamicity_tags=Yes No Unsure\nspamicity_formats=%.1f\nuse_syslog=no\n"
        "timestamp-date=0\nreport_unsure=no\nspam_cutoff=0.8 ; mine\nwordlist r own w.db\n"
    )
    result = bogofilter("-v", stdin=SPAM)
    assert (result.status, "Yes, tests=bogofilter, spamicity=1.0," in result.out) == (0, True)
    assert ": No, tests=bogofilter, spamicity=0.0" in bogofilter("-v", stdin=HAM).out
    (home / ".bogofilter.cf").write_text("nonspam-exits-zero=yes\n")
    assert bogofilter(stdin=HAM).status == 0
