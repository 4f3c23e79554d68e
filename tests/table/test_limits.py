"""Deciding under limits, skipping rows, and deciding from another model's probabilities."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, decide
from minrisk.table.data.examples import example
from tests.decision.test_limits import optimum
from tests.files.helpers import batches_of

LOANS = example("loans").head(600).select("amount", "months", "work", "outcome")
CELLS = {"bad": {"good": "amount*0.6+25"}, "good": {"good": "amount*months*-0.002", "bad": 0}}
LOSS = Loss(CELLS, actions={"review": -300, "call": "amount*-5%"})
FLAGS = (
    "--cost bad good amount*0.6+25 --cost good good amount*months*-0.002 --cost good bad 0 "
    "--action review -300 --action call amount*-5%"
).split()
LIMITS, LIMIT_FLAGS = {"review": 0.05, "call": 40}, "--limit review 5% --limit call 40".split()
FIVE = Loss({"bad": {"good": 5}})


@pytest.fixture(scope="module")
def clf():
    return BayesClassifier("naive", LOSS).fit(LOANS, "outcome")


@pytest.fixture(scope="module")
def limited(clf):
    return clf.decide(LOANS, limits=LIMITS, risks=True)


def test_a_frame_gets_the_optimum_and_its_prices(clf, limited):
    risks = limited.select("^risk_.*$").to_numpy().T
    least = optimum(risks, [600, 600, 30, 40])
    assert limited["risk"].sum() == pytest.approx(least, rel=1e-12)
    assert [(limited["decision"] == action).sum() for action in LIMITS] == [30, 40]
    assert limited["price_call"][0] == pytest.approx(least - optimum(risks, [600, 600, 30, 41]))
    assert (
        clf.decide(LOANS.lazy(), limits=LIMITS, risks=True).head(99).collect().equals(limited[:99])
    )
    assert clf.decide(LOANS, limits={"review": 1.0}).equals(clf.decide(LOANS))
    assert clf.decide(LOANS.head(0), limits=LIMITS).height == 0


def test_a_file_of_many_batches_gets_the_same(minrisk, clf, limited):
    clf.save("model.json")
    with batches_of(2_000):
        run = minrisk("decide", "model.json", *LIMIT_FLAGS, "-", stdin=LOANS.write_csv().encode())
    assert pl.read_csv(run.out.encode())["decision"].equals(limited["decision"])
    price = limited["price_review"][0]
    assert "'review' went to 30 rows, its limit." in run.err
    assert f"would cut the total expected cost by {price:.0f}." in run.err


def test_given_probabilities_decide_as_their_model_does(minrisk, clf, limited):
    found = decide(clf.predict_proba(LOANS), LOSS, clf.classes_, LOANS, LIMITS, risks=True)
    assert found.equals(limited)
    LOANS.with_columns(Score=limited["p_bad"]).write_csv("scored.csv")
    run = minrisk("decide", "scored.csv", "--probability", "bad", "score", *FLAGS, *LIMIT_FLAGS)
    written = pl.read_csv(run.out.encode())
    assert written["p_bad"].equals(limited["p_bad"])
    assert written["risk"].sum() == pytest.approx(limited["risk"].sum(), rel=1e-12)


def test_rows_without_an_amount_are_skipped_and_take_no_room(minrisk, clf):
    rows = LOANS.with_columns(pl.col("amount").shift(100))
    with pytest.raises(MinriskError, match=r"'amount', but in row 0 it is empty.*--on-error skip"):
        clf.decide(rows)
    with pytest.warns(MinriskWarning, match="Left 100 of 600 rows with no decision"):
        found = clf.decide(rows, limits=LIMITS, on_error="skip", reasons=1)
    assert found[100:].equals(clf.decide(rows[100:], limits=LIMITS, reasons=1))
    assert found[:100].null_count().row(0) == (100, 100, 0, 0, 100)
    with pytest.warns(MinriskWarning, match="Left 1 of 1 row"):
        assert clf.decide(rows.row(0, named=True), on_error="skip")["decision"] is None
    clf.save("model.json")
    rows.write_csv("rows.csv")
    run = minrisk(
        "decide", "model.json", "rows.csv", "--on-error", "skip", *LIMIT_FLAGS, "-o", "o.csv"
    )
    assert "Left 100 of 600 rows" in run.err
    assert "Decided 500 rows" in run.err
    assert pl.read_csv("o.csv")["decision"].equals(found["decision"])


def test_one_row_cannot_keep_a_limit(clf):
    with pytest.raises(MinriskError, match="One row cannot keep a limit"):
        clf.decide(LOANS.row(0, named=True), limits=LIMITS)


@pytest.mark.parametrize(
    ("probabilities", "classes"),
    [
        ([[0.1, 0.9], [0.3, 0.7]], ["bad", "good"]),
        (np.array([[0.9, 0.1], [0.7, 0.3]], np.float32), np.array(["good", "bad"])),
        ([0.1, 0.3], ["good", "bad"]),
        ({"bad": [0.1, 0.3]}, None),
        ({"good": [0.9, 0.7]}, ["bad", "good"]),
        (pl.Series("bad", [0.1, 0.3]), None),
        (pl.DataFrame({"good": [0.9, 0.7], "bad": [0.1, 0.3]}), None),
        (pd.DataFrame({"p_good": [0.9, 0.7], "p_bad": [0.1, 0.3]}), ["bad", "good"]),
    ],
)
def test_the_forms_of_probabilities(probabilities, classes):
    found = decide(probabilities, FIVE, classes)
    assert list(found["decision"]) == ["good", "bad"]
    assert list(found["risk"]) == pytest.approx([0.5, 0.7])


def test_a_pandas_index_is_kept():
    given = pd.DataFrame([[0.5, 0.5], [1, 0]], index=["u", "v"])
    assert decide(given, [[0, 1], [5, 0]])["decision"].to_dict() == {"u": 1, "v": 0}


@pytest.mark.parametrize(
    ("probabilities", "classes", "message"),
    [
        ([[0.5, 0.5], [0.5, 0.4]], ["bad", "good"], "In row 1, the probabilities add up to 0.9"),
        ([[0.5, 0.5], [1.2, -0.2]], ["bad", "good"], "In row 1, the probability 'bad' is 1.2"),
        ({"bad": [0.5, None]}, None, "In row 1, the probability 'bad' is missing"),
        ([[0.5, 0.5]], None, "classes=model.classes_"),
        ([[0.5, 0.25, 0.25]], ["bad", "good"], "each of 2 classes"),
        ([["a", "b"]], ["bad", "good"], "as numbers"),
    ],
)
def test_bad_probabilities_are_refused(probabilities, classes, message):
    with pytest.raises(MinriskError, match=message):
        decide(probabilities, FIVE, classes)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--probability bad high --cost bad good 5", "s.csv, row 3, the probability 'high' is 45"),
        ("--probability bad b --probability good b", "its own column"),
        ("--probability bad b --probability good low", "row 2, the probabilities add up to 0.3"),
        ("--probability bad b", "Name the other in a cost"),
        ("--probability bad b --probability good g --cost bad god 5", "Did you mean 'good'"),
        ("--probability bad b --cost good fair 5", "Only one class may go without"),
        ("--probability bad b --cost bad good 5 --reasons 1", "need a model"),
        ("--probability bad b --cost bad good 5 --limit bad 2.5", "whole number of rows"),
        ("--probability bad b --cost bad good 5 --limit bad 1 --rule map", "Limits need costs"),
        ("", "Give a MODEL and the DATA"),
    ],
)
def test_the_command_refuses(minrisk, tmp_path, flags, message):
    (tmp_path / "s.csv").write_text("b,g,high,low\n0.2,0.8,0.1,0.1\n45%,55%,45,0.1\n")
    run = minrisk("decide", "s.csv", *flags.split(), "-o", "out.csv")
    assert (run.status, (tmp_path / "out.csv").exists()) == (1, False)
    assert message in run.err


def test_rounded_probabilities_add_up_everywhere_alike():
    loss = Loss(1 - np.eye(3))
    assert decide([[0.33] * 3], loss)["risk"][0] == pytest.approx(loss.risks([0.33] * 3).min())
    for work in loss.risks, lambda rows: decide(rows, loss):
        with pytest.raises(MinriskError, match="add up to 1"):
            work([[0.3] * 3])
