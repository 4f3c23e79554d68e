import html
import pickle
import subprocess
import sys

import pytest
from sklearn.metrics import roc_auc_score

from minrisk import MailFilter
from minrisk.mail.engine import Engine
from minrisk.mail.evaluate import FOLDS, cross_validate
from minrisk.mail.settings import load_settings
from tests.mail.letters import HAM, SPAM, letters, mbox


@pytest.fixture
def boxes(home):
    for label in "ham", "spam":
        (home / label).write_bytes(mbox(letters(label, 30)))
    return "--ham", "ham", "--spam", "spam"


def test_learn_judge_forget(minrisk, boxes):
    assert minrisk("mail", "learn", *boxes).out.startswith("Learned 60 new messages")
    assert minrisk("mail", "learn", "--ham", stdin=SPAM).status == 0
    moved = minrisk("mail", "learn", "--spam", "--json", stdin=SPAM)
    assert moved.json == {"new": 0, "moved": 1, "known": 0}
    assert minrisk("mail", "forget", stdin=SPAM).out == "Forgot 1 message.\n"
    assert [minrisk("mail", "judge", stdin=message).status for message in (SPAM, HAM)] == [0, 1]
    assert minrisk("mail", "judge", "--cost", "ham", "spam", "1e6", stdin=SPAM).status == 2
    rows = minrisk("mail", "judge", "spam", "--json").json
    assert [(row["number"], row["verdict"]) for row in rows] == [(n + 1, "spam") for n in range(30)]
    assert minrisk("mail", "judge", "ham").out.splitlines()[1].endswith(" ham:2")


def test_status_says_whether_it_has_learned_enough(minrisk, store):
    assert "Not enough" in minrisk("mail", "status").out
    for label in "ham", "spam":
        MailFilter().learn(letters(label, 100), label)
    status = minrisk("mail", "status", "--json").json
    assert status.pop("tokens") > 0
    size = store.stat().st_size
    assert status == {"path": str(store), "bytes": size, "ham": 100, "spam": 100, "enough": True}


def test_explain_gives_the_true_counts(minrisk, store):
    found = minrisk("mail", "explain", "--json", "--top", 999, stdin=b"\ncheap pills").json
    containing = sum(b"pills" in message for message in letters("spam", 40))
    assert {(row["token"], row["ham"], row["spam"]) for row in found["tokens"]} == {
        (token, 0, containing) for token in ("cheap", "pills", "cheap pills")
    }


def test_filter_passes_mail_on_before_any_training(minrisk):
    result = minrisk("mail", "filter", stdin=b"A: 1\n\nbody")
    assert (result.status, "minrisk mail learn" in result.err) == (0, True)
    assert result.out.startswith("A: 1\nX-Bogosity: Unsure, ")
    assert result.out.endswith("\n\nbody")


def test_both_commands_read_one_configuration(minrisk, bogofilter, store, home):
    store.parent.rename(home / "elsewhere")
    (home / ".bogofilter.cf").write_text("bogofilter_dir=~/elsewhere\nspam_cutoff=1\n")
    assert minrisk("mail", "judge", stdin=SPAM).status == bogofilter(stdin=SPAM).status == 2
    assert minrisk("mail", "judge", "--cost", "ham", "spam", 9, stdin=SPAM).status == 0


@pytest.mark.parametrize(
    ("argv", "problem"),
    [
        ([], "required"),
        (["judge", "--wrong"], "unrecognized"),
        (["judge"], "no store"),
        (["judge", "absent"], "absent: No such file"),
        (["judge", "--cost", "ham", "spam", "lots"], "must be numbers|mean nothing"),
        (["learn"], "--ham PATH"),
        (["learn", "--ham", "--spam"], "cannot be both"),
        (["explain", "ham"], "exactly one"),
        (["evaluate", "--ham", "ham", "--spam"], "at least 5"),
        (["prune", "--days", "-1"], "whole number"),
    ],
)
def test_every_failure_is_status_3(minrisk, boxes, argv, problem):
    result = minrisk("mail", *argv, stdin=SPAM)
    assert (result.status, result.out) == (3, "")
    assert any(words in result.err for words in problem.split("|"))


def test_evaluate_leaves_no_store(minrisk, boxes, home):
    assert "Cost 0: 0 good messages lost at 9 each" in minrisk("mail", "evaluate", *boxes).out
    figures = minrisk("mail", "evaluate", *boxes, "--cost", "ham", "spam", 1e6, "--json").json
    assert (figures["cost"], figures["verdicts"]["spam"]["unsure"]) == (30, 30)
    assert not (home / ".bogofilter").exists()


def test_a_result_prints_as_its_command_does(minrisk, boxes, trained):
    for result, argv in (
        (trained.evaluate("ham", "spam"), ["evaluate", *boxes]),
        (trained.status(), ["status"]),
        (trained.explain(SPAM), ["explain"]),
    ):
        assert minrisk("mail", *argv, stdin=SPAM).out == f"{result}\n"
        assert minrisk("mail", *argv, "--json", stdin=SPAM).json == result.to_dict()
        copy = pickle.loads(pickle.dumps(result))
        assert (copy, str(copy)) == (result, str(result))


def test_evaluate_writes_a_page_but_never_over_the_mail(minrisk, boxes, home):
    assert minrisk("mail", "evaluate", *boxes, "--report", "page.html", "--json").json["cost"] == 0
    page = (home / "page.html").read_text()
    mail = [(message, label) for label in ("ham", "spam") for message in letters(label, 30)]
    strongest = cross_validate(Engine(load_settings([])), mail).strongest
    assert "<svg" in page
    assert [clue.token in html.unescape(page) for clue in strongest] == [True] * 30
    assert minrisk("mail", "evaluate", *boxes, "--report", "ham").status == 3
    assert (home / "ham").read_bytes() == mbox(letters("ham", 30))


@pytest.mark.parametrize("model", ["auto", "textbook"])
def test_held_out_probabilities_are_those_of_a_real_store(home, model):
    engine = Engine(load_settings([]), model=model)
    mail = [(m, y) for y in ("ham", "spam") for m in letters(y, 15)] + [(SPAM, "ham")]
    result = cross_validate(engine, [*mail, mail[0]])
    mail.sort(key=lambda pair: engine.marks.identity(pair[0]))
    assert result.labels == [label for _, label in mail]
    held_out = sorted(range(len(mail)), key=result.labels.__getitem__)[::FOLDS]
    engine.learn(pair for i, pair in enumerate(mail) if i not in held_out)
    expected = [p for _, p in engine.judge([mail[i][0] for i in held_out])]
    assert [result.probabilities[i] for i in held_out] == pytest.approx(expected)
    truth = [label == "spam" for label in result.labels]
    assert result.auc == pytest.approx(roc_auc_score(truth, result.probabilities))
    assert result.strongest[0].spam > result.strongest[0].ham
    assert result.strongest[-1].spam < result.strongest[-1].ham


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_full_output_never_looks_like_a_verdict(store, stream):
    directory = store.parent if stream == "stdout" else "absent"
    command = [sys.executable, "-E", "-m", "minrisk", "mail", "judge", "-d", directory]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, input=b"Subject: hello\n\nhello\n", **{stream: full})
    assert done.returncode == 3
