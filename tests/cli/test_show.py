"""What `show` says of a model, and the warning of a column that gives the label away."""

import sys

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris

from minrisk import BayesClassifier, load, read_table
from minrisk.summary import Summary, Table

FIT = "fit rows.csv --target y --model naive -o model.json".split()
QUESTION = "In a usual week, how many times do you cook a warm meal at home? " * 3
BAD = np.arange(200) % 2 == 0
AGE = np.random.default_rng(0).integers(20, 70, 200)


def write(**columns):
    pl.DataFrame({**columns, "age": AGE, "y": np.where(BAD, "bad", "good")}).write_csv("rows.csv")


def test_a_long_name_wraps(minrisk):
    write(**{QUESTION: np.arange(200) % 7})
    minrisk(*FIT)
    shown = minrisk("show", "model.json").out
    assert max(map(len, shown.splitlines())) <= 80
    assert shown.count("meal") == 3


@pytest.mark.parametrize("columns", [60, 10])
def test_text_fits_a_terminal_and_figures_stay_whole(capsys, monkeypatch, columns):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("TERM", "dumb")
    print(Summary(QUESTION, Table(["name", "figure"], [(QUESTION, "1,234,567 to 7,654,321")])))
    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) <= max(columns, 40)
    assert "1,234,567 to 7,654,321" in shown


@pytest.mark.parametrize(
    ("costs", "is_said"),
    [
        ("", True),
        ("--cost bad good 5 --action ask 0.2", True),
        ("--cost bad good $500 --cost good bad $20", False),
        ("--cost bad grant 5 --cost bad deny 0 --cost good grant 0 --cost good deny 1", False),
        ("--cost bad good age*2 --cost good bad 0", False),
    ],
)
def test_the_default_cost_is_named_only_where_it_applies(minrisk, costs, is_said):
    write()
    minrisk(*FIT, *costs.split())
    assert ("error costs 1" in minrisk("show", "model.json").out) == is_said


@pytest.mark.parametrize("scale", [1, AGE])
def test_a_column_that_matches_97_percent_of_the_labels_gives_them_away(minrisk, scale):
    write(collected=(BAD | (np.arange(200) < 12)) * scale)
    for command in (FIT, ["evaluate", *FIT[1:-2]]):
        assert "'collected' all but gives the label away" in minrisk(*command).err


def test_the_default_model_finds_it_among_rows_that_are_alike(minrisk):
    row = np.arange(200)
    rows = {"collected": (BAD | (row < 12)) * 1, "age": 20 + row * 7 % 43}
    pl.DataFrame({**rows, "y": np.where(BAD, "bad", "good")}).write_csv("rows.csv")
    for command in (["fit", *FIT[1:4], *FIT[-2:]], ["evaluate", *FIT[1:4]]):
        assert "'collected' all but gives the label away" in minrisk(*command).err


def test_python_prints_what_show_and_explain_do(minrisk):
    write()
    flags = "--cost bad good 20000 --action ask 0.1 --spend ask 0.2 --budget-per-row 0.05"
    assert minrisk(*FIT, *flags.split()).status == 0
    clf, shown = load("model.json"), minrisk("show", "model.json").out
    assert shown == f"{clf.summary()}\n"
    assert "20,000" in shown
    assert "for a budget of 0.05 a row" in shown
    assert ["ask", "0.2"] in [line.split() for line in shown.splitlines()]
    (why,), asked = clf.explain(read_table("rows.csv")[0]), ("model.json", "rows.csv", "--row", 2)
    assert minrisk("explain", *asked).out == f"Row 2\n{why}\n"
    assert minrisk("explain", *asked, "--json").json == [{"row": 2, **why.to_dict()}]


def test_measurements_that_are_merely_good_give_nothing_away():
    assert BayesClassifier("naive").fit(*load_iris(return_X_y=True)).describe()["warnings"] == []


def test_a_calibration_says_whose_probability_each_column_is(minrisk):
    rows = "".join(f"{n},{n / 100},{'ab'[n % 7 * 15 < n]}\n" for n in range(100))
    flags = "--target", "y", "--probability", "b", "score", "-o", "m.json"
    assert minrisk("fit", "-", *flags, stdin=f"n,score,y\n{rows}".encode()).status == 0
    columns = minrisk("show", "m.json", "--json").json["columns"]
    assert {c["name"]: c["treatment"] for c in columns} == {
        "score": "the probability of b",
        "n": "",
    }
