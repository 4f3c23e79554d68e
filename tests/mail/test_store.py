import email
import gzip
import json
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minrisk import MailFilter, MinriskError, MinriskWarning
from minrisk.mail import engine
from tests.mail.conftest import FIXTURES, counts, sql
from tests.mail.letters import HAM, SPAM, STRANGE, letter, letters, mbox


def test_a_message_counts_once_and_is_forgotten_exactly(trained, store):
    before = counts(store)
    assert trained.learn([SPAM, SPAM], "spam") == 1
    once = counts(store)
    assert trained.learn(trained.filter(SPAM).replace(b"\n", b"\r\n"), "spam") == 0
    assert trained.forget(HAM) == 0
    assert counts(store) == once != before
    assert trained.forget(b"Received: by another.example\n" + SPAM) == 1
    assert counts(store) == before


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from(["ham", "spam", None])), max_size=12))
def test_any_history_leaves_the_counts_of_its_outcome(tmp_path_factory, history):
    stepwise, direct = (MailFilter(tmp_path_factory.mktemp("store")) for _ in range(2))
    stepwise.learn([], "ham")
    for number, label in history:
        message = letter("spam", number)
        stepwise.learn(message, label) if label else stepwise.forget(message)
    for label in "ham", "spam":
        direct.learn([letter("spam", n) for n, y in dict(history).items() if y == label], label)
    assert counts(stepwise.status().path) == counts(direct.status().path)


def test_the_store_is_private_and_holds_no_text(home):
    mail = MailFilter(home / "new")
    mail.learn(STRANGE, "ham")
    path = Path(mail.status().path)
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path.parent, path)] == [0o700, 0o600]
    assert b"zygote" not in path.read_bytes()
    assert b"quartz" not in path.read_bytes()


def test_messages_may_be_bytes_objects_or_paths(home):
    (home / "box").write_bytes(mbox(letters("ham", 3)))
    mail = MailFilter(home)
    assert mail.learn([home / "box", "box", email.message_from_bytes(STRANGE), HAM], "ham") == 5
    for wrong, problem in (HAM.decode(), "as bytes"), (3, "got int"):
        with pytest.raises(MinriskError, match=problem):
            mail.learn(wrong, "ham")
    with pytest.raises(MinriskError, match="Did you mean 'spam'"):
        mail.learn(HAM, "Spam")


def test_judging_writes_nothing(trained, store, home):
    before = store.read_bytes()
    assert trained.judge(SPAM).verdict == "spam"
    assert store.read_bytes() == before
    with pytest.warns(MinriskWarning, match="no store"):
        assert MailFilter(home / "absent").judge(SPAM).verdict == "unsure"
    assert not (home / "absent").exists()


@pytest.mark.parametrize(
    ("statement", "problem"),
    [("PRAGMA user_version = 2", "has format 2"), ("PRAGMA application_id = 0", "another program")],
)
def test_a_store_of_another_kind_is_left_alone(trained, store, statement, problem):
    sql(store, statement)
    before = store.read_bytes()
    with pytest.raises(MinriskError, match=problem):
        trained.learn(SPAM, "spam")
    assert store.read_bytes() == before


def test_a_dump_restores_the_same_store(minrisk, trained, store, home):
    trained.learn(SPAM, "spam")  # too few to refit, so the calibration must travel in the dump
    assert minrisk("mail", "dump", "-o", "dump.txt").status == 0
    for expected in "81", "0":
        assert minrisk("mail", "restore", "dump.txt", "-d", "b").out.split()[1] == expected
    assert counts(home / "b" / store.name) == counts(store)
    assert MailFilter("b").judge(HAM) == trained.judge(HAM)
    assert minrisk("mail", "dump", "-d", "b").out == (home / "dump.txt").read_text()


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda text: text[: text.rindex("end")], "is incomplete"),
        (lambda text: text.replace(" / ", " ", 1), "line 3 is damaged"),
        (lambda text: text.replace(" / ", " / fffffffff ", 1), "line 3 is damaged"),
        (lambda text: text.replace("calibration 0 0 ", "calibration 0 0 nan "), "line 2"),
        (lambda text: text.replace("end 80", "end 81"), "line 83"),
        (lambda text: "FREE 363 46 20260101\n", "bogoutil"),
    ],
)
def test_a_damaged_dump_restores_nothing(minrisk, store, home, change, problem):
    result = minrisk(
        "mail", "restore", "-d", "b", stdin=change(minrisk("mail", "dump").out).encode()
    )
    assert (result.status, problem in result.err, (home / "b").exists()) == (3, True, False)


def test_pruning_drops_only_tokens_both_rare_and_old(minrisk, trained, store, monkeypatch):
    assert minrisk("mail", "prune", "--json").json == {"dropped": 0}
    later = engine._today() + 200
    monkeypatch.setattr(engine, "_today", lambda: later)
    trained.learn(STRANGE, "ham")
    before = trained.status().tokens
    assert (
        minrisk("mail", "prune", "--json").json["dropped"] == before - trained.status().tokens > 0
    )
    assert "h7" not in [clue.token for clue in trained.explain(letter("ham", 7))]
    assert "zygote" in [clue.token for clue in trained.explain(STRANGE)]
    trained.forget([STRANGE, *letters("ham", 40), *letters("spam", 40)])
    assert counts(store) == ([], [("ham", 0), ("spam", 0)])


@pytest.mark.parametrize("source", ["store", "dump"])
def test_format_1_still_opens_with_the_same_answers(minrisk, home, source):
    """These files stand for users' own. Never write them again to make this pass."""
    if source == "store":
        shutil.copy(FIXTURES / "format-1.sqlite", home / "minrisk.sqlite")
    else:
        assert minrisk("mail", "restore", FIXTURES / "format-1.dump", "-d", home).status == 0
    mail = MailFilter(home)
    for name, expected in json.loads((FIXTURES / "format-1.json").read_text()).items():
        message = (FIXTURES / name).read_bytes()
        assert mail.judge(message) == pytest.approx((expected["verdict"], expected["probability"]))
        assert len(mail.explain(message)) == expected["clues"]
    learned = counts(home / "minrisk.sqlite")
    assert mail.forget(FIXTURES / "learned.eml") == 1  # its identity is unchanged,
    assert mail.learn(FIXTURES / "learned.eml", "spam") == 1
    assert counts(home / "minrisk.sqlite") == learned  # and so is every one of its tokens


def test_python_does_what_the_commands_do(minrisk, trained, store, home):
    for label in "ham", "spam":
        (home / label).write_bytes(mbox(letters(label, 8)))
    printed = minrisk("mail", "judge", "ham", "spam", "--json").json
    judged = trained.judge_many(["ham", letters("spam", 8)])
    assert judged == [(row["verdict"], row["probability"]) for row in printed]
    figures = minrisk("mail", "evaluate", "--ham", "ham", "--spam", "spam", "--json").json
    assert trained.evaluate("ham", letters("spam", 8)).to_dict() == figures
    trained.evaluate("ham", "spam").save_report("page.html")
    assert "16 messages in 5 folds" in (home / "page.html").read_text()
    trained.dump(home / "dump")
    assert (home / "dump").read_text() == minrisk("mail", "dump").out
    (home / "dump.gz").write_bytes(gzip.compress((home / "dump").read_bytes()))
    assert MailFilter("copy").restore("dump.gz") == 80
    dropped = minrisk("mail", "prune", "--days", 0, "--json").json["dropped"]
    assert (MailFilter("copy").prune(), MailFilter("copy").prune(days=0)) == (0, dropped)
    assert counts(home / "copy" / store.name) == counts(store)
    with pytest.raises(MinriskError, match="days must be"):
        trained.prune(days=-1)


@pytest.mark.parametrize(
    ("folder", "file"),
    [(0o2770, 0o660), (0o775, 0o660), (0o750, 0o640), (0o755, 0o600), (0o1777, 0o600)],
)
def test_a_store_is_shared_as_its_folder_is(home, folder, file):
    (home / "shared").mkdir()
    (home / "shared").chmod(folder)
    MailFilter("shared").learn(HAM, "ham")
    assert stat.S_IMODE((home / "shared" / "minrisk.sqlite").stat().st_mode) == file
