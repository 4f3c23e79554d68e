"""A command and Python give one answer, with the same warnings, for a table of cases."""

import re
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from minrisk import (
    BayesClassifier,
    BayesRegressor,
    Loss,
    MinriskError,
    MinriskWarning,
    evaluate,
    load,
    read_table,
)
from minrisk.table.data.examples import example

COSTS, LOSS = "--cost bad good 5", Loss({"bad": {"good": 5}})
REVIEW = f"{COSTS} --action review 0.4", Loss({"bad": {"good": 5}}, {"review": 0.4})
CALLS = (
    "--cost bad call amount*-0.1 --cost bad skip 0 --cost good call 0 --cost good skip 0 "
    "--spend call 20+months",
    Loss(
        {"bad": {"call": "amount*-0.1", "skip": 0}, "good": {"call": 0, "skip": 0}},
        spend={"call": "20+months"},
    ),
)
# The offers were made at random, and change nothing.
OFFERS = (
    "--treatment offer --worth good amount*0.1 --spend cut 20",
    {"treatment": "offer", "loss": Loss(worth={"good": "amount*0.1"}, spend={"cut": 20})},
)

# Each case is the command's flags, and the classifier's parameters or its method's arguments.
FITS = {
    "default": (COSTS, {"loss": LOSS}),
    "kinds": (
        "--kind months category --ignore work",
        {"kinds": {"months": "category", "work": None}},
    ),
    "gaussian": ("--model gaussian", {"model": "gaussian"}),
    "rising": (
        "--model scorecard --rising income good",
        {"model": "scorecard", "rising": {"income": "good"}},
    ),
    "codes and orders": (
        "--model scorecard --special late_payments 0 --order work temporary permanent "
        "--rising work good --round-points",
        {
            "model": "scorecard",
            "special": {"late_payments": [0]},
            "order": {"work": ["temporary", "permanent"]},
            "rising": {"work": "good"},
            "round_points": True,
        },
    ),
    "bins": ("--model scorecard --bins bins.csv", {"model": "scorecard", "bins": "bins.csv"}),
    "bins of no scorecard": ("--bins bins.csv", {"bins": "bins.csv"}),
    "rising against the data": (
        "--model scorecard --rising income bad",
        {"model": "scorecard", "rising": {"income": "bad"}},
    ),
    "weights": ("--model counts --weight weight", {"model": "counts", "sample_weight": "weight"}),
    "groups": ("--model counts --group branch", {"model": "counts", "groups": "branch"}),
    "half-life": (
        "--model naive --time applied --half-life 90d",
        {"model": "naive", "time": "applied", "half_life": "90d"},
    ),
    "limit": (
        f"--model naive {REVIEW[0]} --limit review 30",
        {"model": "naive", "loss": REVIEW[1], "limits": {"review": 30}},
    ),
    "cap": ("--model naive --max-error bad 20%", {"model": "naive", "max_error": {"bad": 0.2}}),
    "budget": (
        f"--model naive {CALLS[0]} --budget-per-row 3",
        {"model": "naive", "loss": CALLS[1], "budget_per_row": 3},
    ),
    "calibration": ("--probability bad score", {"probabilities": {"bad": "score"}}),
    "effects": (
        f"--model naive {OFFERS[0]} --propensity chance --budget-per-row 3",
        {"model": "naive", **OFFERS[1], "propensity": "chance", "budget_per_row": 3},
    ),
    "effects with no worth": (
        "--model naive --treatment offer",
        {"model": "naive", "treatment": "offer"},
    ),
    "misspelt arm": (
        "--treatment offer --spend cat 1",
        {"treatment": "offer", "loss": Loss(spend={"cat": 1})},
    ),
    "idle action": (
        f"--model naive {COSTS} --action review 2",
        {"model": "naive", "loss": Loss({"bad": {"good": 5}}, {"review": 2})},
    ),
    "bags": (
        "--model counts --bags 3 --group branch --max-error bad 30%",
        {"model": "counts", "bags": 3, "groups": "branch", "max_error": {"bad": 0.3}},
    ),
    "one bag": ("--bags 1", {"bags": 1}),
    "misspelt class": ("--cost bad god 5", {"loss": Loss({"bad": {"god": 5}})}),
    "misspelt column": ("--ignore wrok", {"kinds": {"wrok": None}}),
    "impossible cap": ("--model naive --max-error bad 0.1%", {"max_error": {"bad": 0.001}}),
}
DECISIONS = {
    "default": ("", {}),
    "reasons": ("--risks --reasons 2", {"risks": True, "reasons": 2}),
    "reasons for": ("--reasons-for bad", {"reasons_for": "bad"}),
    "rule": ("--rule ml", {"rule": "ml"}),
    "priors": ("--class-prior bad 5%", {"priors": {"bad": 0.05}}),
    "estimated priors": ("--estimate-priors", {"priors": "estimate"}),
    "limit": (f"{REVIEW[0]} --limit review 5%", {"loss": REVIEW[1], "limits": {"review": 0.05}}),
    "budget": (
        f"{CALLS[0]} --budget 900 --risks",
        {"loss": CALLS[1], "budget": 900, "risks": True},
    ),
    "skipped rows": (
        "--cost bad good income --cost good bad 9000 --on-error skip",
        {"loss": Loss({"bad": {"good": "income"}, "good": {"bad": 9000}}), "on_error": "skip"},
    ),
    "idle action": (f"{COSTS} --action review 2", {"loss": FITS["idle action"][1]["loss"]}),
    "interval with no bags": ("--interval 90%", {"interval": 0.9}),
    "budget with no price": ("--budget 900", {"budget": 900}),
    "limit under a rule": ("--rule map --limit bad 9", {"rule": "map", "limits": {"bad": 9}}),
}
EVALUATIONS = {
    "default": (COSTS, {"loss": LOSS}),
    "rule": ("--folds 3 --rule map", {"folds": 3, "rule": "map"}),
    "time": ("--time applied --from 2024-06-01", {"time": "applied", "since": "2024-06-01"}),
    "segments": ("--by work --weight weight", {"by": "work", "sample_weight": "weight"}),
    "groups": ("--group branch", {"groups": "branch"}),
    "limit": (f"{REVIEW[0]} --limit review 5%", {"loss": REVIEW[1], "limits": {"review": 0.05}}),
    "budget": (f"{CALLS[0]} --budget 900", {"loss": CALLS[1], "budget": 900}),
    "idle action": DECISIONS["idle action"],
}


def cases(table):
    return pytest.mark.parametrize(("flags", "options"), table.values(), ids=table)


@pytest.fixture
def minrisk(minrisk):
    """Old loans to learn from, and new ones with an unseen level and a cell that is no number."""
    loans, random = example("loans")[:900], np.random.default_rng(0)
    loans = loans.with_columns(
        weight=random.uniform(0.5, 2, 900),
        branch=np.char.add("b", random.integers(0, 60, 900).astype(str)),
        score=(0.1 + 0.2 * (loans["outcome"] == "bad") + 0.5 * random.random(900)).round(3),
        offer=random.choice(["cut", "none"], 900),
        chance=0.5,
    )
    loans[:600].write_csv("old.csv")
    pl.DataFrame({"column": "months", "bin": ["under 20", "20 or more"]}).write_csv("bins.csv")
    new = loans[600:].with_columns(pl.col("work").replace("temporary", "casual"))
    new.with_columns(pl.col("late_payments").cast(str).replace("3", "three")).write_csv("new.csv")
    return minrisk


def assert_alike(result, call):
    """Make the call. Returns its answer, or None if it failed just as the command did."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer, error = call(), None
        except MinriskError as refusal:
            answer, error = None, refusal
    # A file's rows count from its header, and a frame's from 0.
    lines = re.sub(
        r"\w+\.csv, row (\d+)", lambda at: f"row {int(at[1]) - 2}", result.err
    ).splitlines()
    assert [line for line in lines if "error: " in line] == [f"minrisk: error: {error}"] * bool(
        error
    )
    ours = [each for each in caught if issubclass(each.category, MinriskWarning)]
    printed = {line.split(": ", 2)[2] for line in lines if line.startswith("minrisk: warning: ")}
    assert printed == {str(each.message) for each in ours if each.category is MinriskWarning}
    assert {str(each.message) for each in ours} <= {*printed, *lines}
    return answer


def fit(minrisk, flags="--model naive"):
    return minrisk("fit", "old.csv", "--target", "outcome", *flags.split(), "-o", "model.json")


@cases(FITS)
def test_fit(minrisk, flags, options):
    roles = {name: options[name] for name in ("sample_weight", "groups") if name in options}
    clf = BayesClassifier(**{name: options[name] for name in options.keys() - roles})
    if assert_alike(
        fit(minrisk, flags), lambda: clf.fit(read_table("old.csv"), "outcome", **roles)
    ):
        assert clf.describe() == minrisk("show", "model.json", "--json").json
        rows = read_table("old.csv")
        assert_frame_equal(clf.decide(rows), load("model.json").decide(rows))


@cases(DECISIONS)
def test_decide(minrisk, flags, options):
    fit(minrisk)
    result = minrisk("decide", "model.json", "new.csv", *flags.split(), "-o", "out.parquet")
    decided = assert_alike(
        result, lambda: load("model.json").decide(read_table("new.csv"), **options)
    )
    if decided is not None:
        assert_frame_equal(pl.read_parquet("out.parquet").select(decided.columns), decided)


@cases(EVALUATIONS)
@pytest.mark.slow
def test_evaluate(minrisk, flags, options):
    command = "evaluate", "old.csv", "--target", "outcome", "--model", "naive", *flags.split()
    clf, rows, result = BayesClassifier("naive"), read_table("old.csv"), minrisk(*command)
    found = assert_alike(result, lambda: evaluate(clf, rows, "outcome", **options))
    assert found.to_dict() == minrisk(*command, "--json").json
    assert f"{found}\n" == result.out


def test_bags(minrisk):
    fit(minrisk, flags := "--model naive --bags 4")
    clf, old, new = load("model.json"), read_table("old.csv"), read_table("new.csv")
    more = f"{REVIEW[0]} --limit review 5% --interval 80% -o out.parquet".split()
    result = minrisk("decide", "model.json", "new.csv", *more)
    options = {"loss": REVIEW[1], "limits": {"review": 0.05}, "interval": 0.8}
    decided = assert_alike(result, lambda: clf.decide(new, **options))
    assert_frame_equal(pl.read_parquet("out.parquet").select(decided.columns), decided)
    result = minrisk("explain", "model.json", "old.csv", "--row", "2")
    assert result.out == f"Row 2\n{clf.explain(old[:1])[0]}\n"
    result = minrisk("evaluate", "old.csv", "--target", "outcome", *flags.split(), "--json")
    assert assert_alike(result, lambda: evaluate(clf, old, "outcome")).to_dict() == result.json


def test_effects(minrisk):
    flags, clf = ["--model", "naive", *OFFERS[0].split()], BayesClassifier("naive", **OFFERS[1])
    more = "--folds 2 --by work --budget 900 --propensity chance --json".split()
    result, rows = minrisk("evaluate", "old.csv", "--target", "outcome", *flags, *more), "old.csv"
    options = {"folds": 2, "by": "work", "budget": 900, "propensity": "chance"}
    found = assert_alike(result, lambda: evaluate(clf, read_table(rows), "outcome", **options))
    assert found.to_dict() == result.json
    fit(minrisk, " ".join(flags))
    result, clf = minrisk("audit", "model.json", "new.csv"), load("model.json")
    assert f"{assert_alike(result, lambda: clf.audit(read_table('new.csv')))}\n" == result.out


def test_update(minrisk):
    fit(minrisk, "--model counts")
    clf, result = load("model.json"), minrisk("update", "model.json", "new.csv")
    assert_alike(result, lambda: clf.partial_fit(read_table("new.csv"), "outcome"))
    assert clf.describe() == load("model.json").describe()


def test_audit(minrisk):
    fit(minrisk)
    result = minrisk("audit", "model.json", "new.csv", "--target", "outcome", "--by", "account")
    clf, rows = load("model.json"), read_table("new.csv")
    assert f"{assert_alike(result, lambda: clf.audit(rows, 'outcome', 'account'))}\n" == result.out


# The flags that follow `--amount income`, the regressor's parameters, and the roles of columns.
AMOUNTS = {
    "mean": ("--ignore score", {"kinds": {"score": None}}, {}),
    "costs by row": (
        "--under months*2 --over 7 --step 50 --weight weight --group branch",
        {"under": "months*2", "over": 7, "step": 50},
        {"sample_weight": "weight", "groups": "branch"},
    ),
    "half a pair": ("--under 5", {"under": 5}, {}),
    "misspelt cost": ("--under monhts --over 1", {"under": "monhts", "over": 1}, {}),
}


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "options", "roles"), AMOUNTS.values(), ids=AMOUNTS)
def test_an_amount(minrisk, flags, options, roles):
    reg, old, new = BayesRegressor(**options), read_table("old.csv"), read_table("new.csv")
    flags = "old.csv", "--amount", "income", *flags.split()
    result = minrisk("evaluate", *flags, "--time", "applied", "--by", "work")
    found = assert_alike(
        result, lambda: evaluate(reg, old, "income", by="work", time="applied", **roles)
    )
    assert result.out == (f"{found}\n" if found else "")
    result = minrisk("fit", *flags, "-o", "model.json")
    if not assert_alike(result, lambda: reg.fit(old, "income", **roles)):
        return
    assert reg.describe() == minrisk("show", "model.json", "--json").json
    result = minrisk(
        "decide", "model.json", "new.csv", "--step", 9, "--reasons", 2, "-o", "out.parquet"
    )
    decided = assert_alike(result, lambda: reg.decide(new, step=9, reasons=2))
    assert_frame_equal(pl.read_parquet("out.parquet").select(decided.columns), decided)
    explained = minrisk("explain", "model.json", "old.csv", "--row", 2).out
    assert explained == f"Row 2\n{reg.explain(old[:1])[0]}\n"
    result = minrisk("audit", "model.json", "new.csv", "--time", "applied")
    assert f"{assert_alike(result, lambda: reg.audit(new, time='applied'))}\n" == result.out
    assert_alike(minrisk("update", "model.json", "new.csv"), lambda: reg.partial_fit(new, "income"))
    assert reg.describe() == load("model.json").describe()
