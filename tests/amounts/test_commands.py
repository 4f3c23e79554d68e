"""Evaluating, auditing and refusing, by command and in Python."""

import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from minrisk import BayesClassifier, BayesRegressor, MinriskError, MinriskWarning, evaluate
from tests.amounts.data import cost, drawn, sales

FIT = "fit", "old.csv", "--amount", "sold", "-o", "new.json"


@pytest.fixture
def minrisk(minrisk, reg):
    reg.save("model.json")
    sales(400)[0].with_row_index("id").write_csv("old.csv")
    return minrisk


def test_an_evaluation_s_figures_are_those_of_its_predictions(minrisk):
    new = sales(200, 1)[0].with_row_index("id")
    new.write_csv("new.csv")
    flags = "--amount sold --under price --over 1 --step 6 --ignore id --test new.csv --by shop"
    found = minrisk(
        "evaluate",
        "old.csv",
        *flags.split(),
        "--predictions",
        "out.csv",
        "--json",
        "--report",
        "page.html",
    ).json
    out, old = pl.read_csv("out.csv"), pl.read_csv("old.csv")
    real, price = out["sold"], out["price"].to_numpy()
    best = min(range(0, 300, 6), key=lambda each: cost(old["sold"], each, old["price"].to_numpy()))
    ways = [cost(real, each, price) for each in (best, 6 * (out["mean"] / 6).round())]
    assert found["cost"] == pytest.approx(cost(real, out["decision"], price))
    assert [way["cost"] for way in found["ways"]] == pytest.approx(ways)
    assert found["stated_cost"] == pytest.approx(out["risk"].mean())
    assert found["shortfalls"] == pytest.approx((real > out["decision"]).mean())
    assert found["coverage"] == pytest.approx(((out["low"] <= real) & (real <= out["high"])).mean())
    assert found["intervals"][1] == pytest.approx({"level": 0.8, "coverage": found["coverage"]})
    assert {each["name"]: each["rows"] for each in found["segments"]} == dict(
        new["shop"].value_counts().rows()
    )
    with open("page.html", encoding="utf-8") as page:
        assert page.read().count("<svg") == 2


def test_any_regressor_is_evaluated():
    X, y, _ = drawn("varying spread", 500, 0)
    squared = -cross_val_score(
        LinearRegression(), X, y, cv=KFold(2), scoring="neg_mean_squared_error"
    )
    assert evaluate(LinearRegression(), X, y, folds=KFold(2)).cost == pytest.approx(squared.mean())
    ours = BayesRegressor(5, 1)
    several = {
        "ours": ours,
        "scaled": make_pipeline(StandardScaler(), ours),
        "line": LinearRegression(),
    }
    found = evaluate(several, X, y, folds=2)
    assert found.cost["scaled"] == pytest.approx(found.cost["ours"], rel=0.02)
    assert found.cost["ours"] < found.cost["line"] < found["line"].to_dict()["ways"][1]["cost"]
    assert found["line"].coverage == pytest.approx(0.8, abs=0.08)
    assert "less than line" in str(found)
    with pytest.raises(MinriskError, match="not a BayesClassifier"):
        evaluate({"ours": ours, "other": BayesClassifier()}, X, y)


def test_an_audit_judges_recorded_decisions_by_later_outcomes(minrisk):
    rows = pl.read_csv("old.csv")
    rows.drop("sold").write_csv("orders.csv")
    assert "No row has an amount" in minrisk("audit", "model.json", "orders.csv", "--check").out
    minrisk("decide", "model.json", "orders.csv", "--step", "12", "-o", "decided.csv")
    command = (
        "audit",
        "model.json",
        "decided.csv",
        "--outcomes",
        "sold.csv",
        "--key",
        "id",
        "--check",
    )
    rows[:300].select("id", "sold").reverse().write_csv("sold.csv")
    found = minrisk(*command, "--by", "shop", "--json").json
    assert found["cost"] == pytest.approx(
        cost(rows["sold"][:300], pl.read_csv("decided.csv")["decision"][:300])
    )
    assert (found["without_outcome"], found["alarms"]) == (100, [])
    rows.select("id", pl.col("sold") * 2).write_csv("sold.csv")
    alarmed = minrisk(*command, "--time", "id", "--report", "page.html")
    assert (alarmed.status, "cost more than was stated" in alarmed.out) == (3, True)


def test_an_audit_finds_a_moved_column(reg):
    assert reg.audit(sales(500, 1)[0].with_columns(pl.col("heat") / 2)).moved == ["heat"]


def test_shards_merge(minrisk):
    assert not minrisk("fit", "old.csv", "--like", "model.json", "-o", "shard.json").status
    assert (
        "1,900 rows of an amount"
        in minrisk("merge", "model.json", "shard.json", "-o", "both.json").err
    )
    assert "A unit too few costs 5, and one too many 1." in minrisk("show", "both.json").out


def test_a_cell_that_is_no_number_is_reported_by_row(minrisk):
    rows = pl.read_csv("old.csv").cast(str)
    rows[5, "sold"], rows[6, "sold"] = "many", None
    rows.write_csv("old.csv")
    assert (
        "row 7, column 'sold': an amount must be a number, but this is 'many'" in minrisk(*FIT).err
    )
    assert "Left out 2 rows with no amount" in minrisk(*FIT, "--missing-in", "sold", "many").err


def test_a_target_of_amounts_is_told_of_the_flag(minrisk):
    assert (
        "--amount"
        in minrisk("fit", "old.csv", "--target", "sold", "--model", "naive", "-o", "new.json").err
    )


@pytest.mark.parametrize(
    "flags",
    [
        "--model scorecard",
        "--limit 3 9",
        "--max-error 3 5%",
        "--budget-per-row 3",
        "--treatment day",
        "--cost a b 2",
        "--probability a heat",
    ],
)
def test_a_fit_refuses_what_only_classes_take(minrisk, flags):
    result = minrisk(*FIT, *flags.split())
    assert result.status == 1
    assert "amount cannot take" in result.err
    assert flags.split()[0] in result.err


@pytest.mark.parametrize(
    "flags",
    [
        "--limit 3 9",
        "--budget 9",
        "--rule map",
        "--risks",
        "--estimate-priors",
        "--class-prior a 5%",
        "--reasons-for a",
        "--worth a 1",
    ],
)
def test_a_decision_refuses_what_only_classes_take(minrisk, flags):
    result = minrisk("decide", "model.json", "old.csv", *flags.split())
    assert (result.status, result.out) == (1, "")
    assert "amount cannot take" in result.err
    assert flags.split()[0] in result.err


def test_a_classifier_refuses_an_amount_s_costs(minrisk):
    fit = "fit", "old.csv", "--target", "shop", "--model", "naive", "-o", "classes.json"
    assert "for a model of an amount" in minrisk(*fit, "--step", "2").err
    minrisk(*fit)
    assert (
        "for a model of an amount"
        in minrisk("decide", "classes.json", "old.csv", "--step", "2").err
    )


def test_an_update_warns_of_a_wild_amount_as_a_fit_does():
    X, y = sales(300, 0)[:2]
    with pytest.warns(MinriskWarning, match="99,999,999 dwarfs all the others"):
        BayesRegressor().fit(X, y).partial_fit(X[:1], [99_999_999])


def test_decisions_made_under_other_costs_raise_no_false_alarm(minrisk):
    minrisk("decide", "model.json", "old.csv", "--under", "1", "--over", "5", "-o", "decided.csv")
    found = minrisk("audit", "model.json", "decided.csv", "--json").json
    assert found["alarms"] == []
    assert found["stated_cost"] == pytest.approx(found["cost"], rel=0.15)


def test_an_audit_passes_over_a_decision_that_is_no_amount(reg):
    X, y = sales(300, 1)[:2]
    with pytest.warns(MinriskWarning, match="'decision' has no amounts"):
        assert reg.audit(X.with_columns(decision=pl.lit("open")), y).cost == reg.audit(X, y).cost
