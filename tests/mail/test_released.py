"""What the mail commands and results have offered is kept for good: add here, and never remove."""

import inspect

import pytest

from minrisk import MailFilter
from tests.mail.letters import HAM, SPAM, letters, mbox

JSON_KEYS = {
    "learn --spam new": "new moved known",
    "forget new": "forgotten",
    "judge spam": "path number verdict probability",
    "explain new": "verdict probability tokens tokens.token tokens.ham tokens.spam tokens.weight",
    "evaluate --ham ham --spam spam": """cost auc spam_cutoff ham_cutoff verdicts
        verdicts.ham verdicts.ham.ham verdicts.ham.unsure verdicts.ham.spam
        verdicts.spam verdicts.spam.ham verdicts.spam.unsure verdicts.spam.spam""",
    "status": "path bytes ham spam tokens enough",
    "prune": "dropped",
}
# Each line gives the spellings of one flag of minrisk-bogofilter.
FLAGS = """\
-s | --register-spam
-n | --register-ham
-S | --unregister-spam
-N | --unregister-nonspam
-u | --update-as-scored
-p | --passthrough
-e | --ham-true
-M | --classify-mbox
-b | --classify-stdin
-B new | --classify-files new | --classify-files=new
-t | --terse | --terse=yes
-T | --fixed-terse-format
-v | --verbosity
-l | --use-syslog
-C | --no-config-file
-V | --version
-Q | --query
-h | --help
-q | --quiet
-U | --report-unsure
-H | --no-header-tags
-D | --debug-to-stdout
-I new | --input-file=new | --input-file new
-pO out | -p --output-file=out
-c empty | --config-file=empty
-x d | --debug-flags=d
-y 0 | --timestamp-date=0
-d .bogofilter | --bogofilter-dir=.bogofilter
-L tag | --syslog-tag=tag
-o 1,0 | --spam-cutoff=1 --ham-cutoff=0
-m 0.1,0.2,0.3 | --min-dev=0.1 --robs=0.2 --robx=0.3
-k 4 | --db-cachesize=4""".splitlines()
SETTINGS = {
    "bogofilter_dir": ".bogofilter",
    "wordlist": "r,own,wordlist.db,1",
    "user_config_file": "empty",
    "spam_cutoff": "0.8",
    "ham_cutoff": "0.1",
    "thresh_update": "0.1",
    "spamicity_tags": "Yes, No, Maybe",
    "spamicity_formats": "%f, %f, %f",
    "terse": "no",
    "stats_in_header": "no",
    **dict.fromkeys(
        """spam_header_name spam_header_place spam_subject_tag unsure_subject_tag header_format
        terse_format log_header_format log_update_format syslog_tag robs robx min_dev sp_esf ns_esf
        unicode charset_default block_on_subnets replace_nonascii_characters timestamp db_cachesize
        db_transaction db_log_autoremove db_txn_durable min_token_len max_token_len
        max_multi_token_len multi_token_count token_count token_count_min
        token_count_max""".split(),
        "1",
    ),
}


@pytest.fixture
def files(home, store):
    for label in "ham", "spam":
        (home / label).write_bytes(mbox(letters(label, 5)))
    (home / "new").write_bytes(SPAM)
    (home / "empty").touch()


def keys(value, above=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, above)}
    pairs = value.items() if isinstance(value, dict) else ()
    return {key for name, item in pairs for key in (above + name, *keys(item, f"{above}{name}."))}


def test_results_keep_their_fields_in_order(trained):
    """They are tuples that callers unpack, so even a further field would break a program."""
    assert trained.judge(HAM)._fields == ("verdict", "probability")
    assert trained.explain(HAM)[0]._fields == ("token", "ham", "spam", "weight")
    assert trained.status()._fields == ("path", "bytes", "ham", "spam", "tokens", "enough")


def test_defaults(minrisk, trained, store):
    parameters = inspect.signature(MailFilter).parameters
    defaults = [parameters[name].default for name in ("directory", "loss", "model")]
    assert defaults == [None, None, "auto"]
    assert "spam from 0.9, ham up to 0.5" in minrisk("mail", "status").out
    assert len(minrisk("mail", "explain", "--json", stdin=SPAM).json["tokens"]) == 20


@pytest.mark.parametrize("command", JSON_KEYS)
def test_json_keeps_its_keys(minrisk, files, command):
    assert keys(minrisk("mail", *command.split(), "--json").json) >= {*JSON_KEYS[command].split()}


@pytest.mark.parametrize("line", FLAGS)
def test_every_spelling_of_a_flag_does_the_same(bogofilter, files, store, monkeypatch, line):
    monkeypatch.setattr("syslog.openlog", lambda *_: None)
    monkeypatch.setattr("syslog.syslog", lambda *_: None)
    before, results = store.read_bytes(), []
    for spelling in line.split("|"):
        store.write_bytes(before)
        result = bogofilter("-v", *spelling.split(), stdin=b"new" if "-b |" in line else SPAM)
        results.append((result, MailFilter().status()))
    assert results[0][0].status < 3
    assert results == [results[0]] * len(results)


def test_every_setting_is_taken_from_a_file_and_as_a_flag(bogofilter, files, home):
    (home / "all").write_text("".join(f"{key}={value}\n" for key, value in SETTINGS.items()))
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in SETTINGS.items()]
    from_file = bogofilter("-Q", "-c", "all")
    assert (from_file.status, "0.800000" in from_file.out) == (0, True)
    assert bogofilter("-Q", *flags) == from_file
