import gzip
import math
import re
import subprocess
from collections import Counter

import pytest
from scipy.special import expit, logit

from minrisk import MailFilter, MinriskError
from tests.mail.conftest import counts, needs
from tests.mail.letters import HAM, SPAM, STRANGE, letters, mbox

SMALL = (
    b".ENCODING 2 0 20260105\n.MSG_COUNT 50 100 20260105\nFREE 30 0 20260105\nFree 40 0 20260105\n"
)


@pytest.fixture
def wordlist(home):
    """The body words of some made-up mail, in the lines that bogoutil prints."""
    ham, spam = (
        Counter(
            w for m in letters(y, 120) for w in set(re.findall(rb"\w{3,}", m.split(b"\n\n")[1]))
        )
        for y in ("ham", "spam")
    )
    lines = [b"%b %d %d 20260105\n" % (word, spam[word], ham[word]) for word in sorted(ham | spam)]
    (home / "list").write_bytes(b"".join([b".MSG_COUNT 120 120 20260105\n", *lines]))
    return home / "list"


def verdicts(mail):
    return [judgement.verdict for judgement in mail.judge_many([HAM, SPAM, STRANGE])]


@needs("bogoutil")
def test_the_real_programs_list_is_enough(minrisk, home):
    for label, flag in ("ham", "-n"), ("spam", "-s"):
        command = ["bogofilter", "-C", "-d", home / "old", flag]
        subprocess.run(command, input=mbox(letters(label, 150)), check=True)
    dump = subprocess.check_output(["bogoutil", "-C", "-d", home / "old" / "wordlist.db"])
    assert minrisk("mail", "learn", "--wordlist", "-", stdin=dump).out.startswith("Imported ")
    assert verdicts(MailFilter()) == ["ham", "spam", "unsure"]
    tokens = {clue.token for clue in MailFilter().explain(SPAM)}
    assert tokens >= {"subject:FREE", "from:deals.example.biz", "url:deals.example.biz", "mortgage"}


def test_the_probability_by_hand(home):
    (home / "list").write_bytes(SMALL)
    mail = MailFilter()
    assert mail.learn_wordlist("list") == 3
    share = 50 / (50 + 25)
    as_written, any_case = math.log(30.015 / 0.015), math.log(50.015 / 0.015)
    assert mail.explain(b"\nFREE") == [
        ("free", 0, 50, pytest.approx(any_case * share)),
        ("FREE", 0, 30, pytest.approx(as_written * share)),
    ]
    expected = expit((0.9 * (as_written + any_case) / (2 + 5) + 2 / (2 + 10)) * share)
    assert mail.judge(b"\nFREE").probability == pytest.approx(expected)


def test_it_fades_as_mail_is_learned_and_returns_as_that_is_forgotten(wordlist, home):
    with_list, without = MailFilter(home / "a"), MailFilter(home / "b")
    with_list.learn_wordlist(wordlist)
    alone = with_list.judge(SPAM).probability
    for mail in with_list, without:
        for label in "ham", "spam":
            mail.learn(letters(label, 100), label)
    both, own = (logit(mail.judge(SPAM).probability) for mail in (with_list, without))
    assert both - own == pytest.approx(logit(alone) / 2)
    assert counts(with_list.status().path) == counts(without.status().path)
    with_list.forget([*letters("ham", 100), *letters("spam", 100)])
    assert with_list.judge(SPAM).probability == alone


def test_ones_own_mail_comes_to_outweigh_a_wrong_list(wordlist):
    mail = MailFilter()
    mail.learn_wordlist(wordlist)
    mail.learn(letters("ham", 250), "spam")
    mail.learn(letters("spam", 250), "ham")
    assert verdicts(mail) == ["spam", "ham", "unsure"]


def test_every_command_knows_of_it(minrisk, bogofilter, wordlist):
    for _ in range(2):  # a second import replaces the first
        assert minrisk("mail", "learn", "--wordlist", wordlist, "--json").json["wordlist_tokens"]
    status = minrisk("mail", "status", "--json").json
    assert (status["enough"], status["wordlist"]) == (
        True,
        {"ham": 120, "spam": 120, "share": 120 / 145},
    )
    assert "120 spam, at 83% of its weight" in minrisk("mail", "status").out
    listed = bogofilter("-vvv", stdin=SPAM)
    assert (listed.status, listed.err, '"mortgage"' in listed.out) == (0, "", True)
    assert verdicts(MailFilter(model="textbook"))[:2] == ["ham", "spam"]
    MailFilter().dump("backup")
    MailFilter("copy").restore("backup")
    assert MailFilter("copy").judge(SPAM) == MailFilter().judge(SPAM)
    assert minrisk("mail", "learn", "--wordlist", "-", stdin=b".MSG_COUNT 0 0").status == 0
    assert "wordlist" not in minrisk("mail", "status", "--json").json


@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: text.replace(b" 20260105", b"").replace(b" ", b"\t"),
        lambda text: text + b"\xff\xfe 1 0 20260105\n.ROBX 520000 0 20260105\n",
    ],
)
def test_a_list_as_it_may_have_been_saved(home, change):
    for name, data in ("plain", SMALL), ("changed", change(SMALL)):
        (home / f"{name}.txt").write_bytes(data)
        MailFilter(name).learn_wordlist(f"{name}.txt")
    assert MailFilter("changed").explain(b"\nFREE") == MailFilter("plain").explain(b"\nFREE") != []


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (SMALL + b"cut 3", "line 5 is not"),
        (SMALL.replace(b"30", b"-3"), "line 3 is not"),
        (b"\0\0\0\0b1\x05\0", "bogoutil -d"),
        (b"FREE 3 0 20260105\n", "no .MSG_COUNT"),
        (SMALL.replace(b"50 100", b"50 0"), "one kind"),
        (gzip.compress(SMALL, mtime=0)[:-12], "damaged"),
    ],
)
def test_a_damaged_list_imports_nothing(home, data, problem):
    (home / "list").write_bytes(data)
    with pytest.raises(MinriskError, match=problem):
        MailFilter("new").learn_wordlist("list")
    assert not (home / "new").exists()
