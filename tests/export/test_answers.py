"""Exports give the classifier's own answers, in real runtimes."""

from datetime import date, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, load
from minrisk.table.model.terms.boosted import BoostedTrees
from minrisk.table.settings import MODELS
from tests.effects.logs import three_by_three
from tests.export.engines import assert_same_answers
from tests.table import test_budgets
from tests.table.data import mixed

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


def check(exported, clf, rows):
    assert_same_answers(exported(clf, rows), clf.decide(rows, risks=True))


def untidy(size, seed):
    """Correlated numbers, levels, a Boolean and dates, with gaps in each."""
    random = np.random.default_rng(seed)
    X, y = mixed(size, seed)
    X = X.drop("note").with_columns(
        bulk=pl.col("size") + random.normal(size=size),
        depth=pl.col("size") * (y == "a") + random.normal(size=size),
        paid=pl.Series(random.random(size) < np.where(y == "b", 0.8, 0.3)),
        grade=pl.Series(random.integers(1, 4, size) + (y == "c")),
    )
    gaps = {name: pl.Series(random.random(size) > 0.15) for name in X.columns}
    X = X.with_columns(pl.when(kept).then(pl.col(name)) for name, kept in gaps.items())
    return X.with_columns(amount=random.integers(1, 500, size)), y


@cache
def fitted(model):
    loss = {true: {"a": "amount*0.01", "b": 2, "c": 1.5, true: 0} for true in "abc"}
    clf = BayesClassifier(
        model, Loss(loss, {"review": 0.6}), [0.2, 0.5, 0.3], {"grade": "category"}
    )
    return clf.fit(*untidy(600, 0))


@pytest.mark.parametrize("model", MODELS)
def test_missing_cells_unseen_levels_dates_and_costs_by_row(exported, model):
    rows = untidy(150, 1)[0]
    odd = [rows[:5].with_columns(colour=pl.lit("unheard of"), mass=1e9), rows[:3]]
    odd.append(rows[:1].clear(1).with_columns(amount=pl.lit(7, pl.Int64)))
    check(exported, fitted(model), pl.concat([rows, *odd]))


@cache
def boosted():
    random = np.random.default_rng(0)
    X = pl.DataFrame(random.normal(size=(8_000, 4)), schema=list("abcd"))
    X = X.with_columns(shop=random.choice([f"shop {n}" for n in range(70)], len(X)))
    y = (np.sin(3 * X["a"] + X["b"] * X["c"]) > X["d"] / 2) ^ X["shop"].str.ends_with("7")
    X = X.with_columns(pl.when(pl.Series(random.random(len(X)) > 0.05)).then(pl.col("a")))
    return BayesClassifier().fit(X, y), X[:200]


def test_boosted_trees(exported):
    clf, rows = boosted()
    assert any(isinstance(term, BoostedTrees) for term in clf._model.terms)
    check(exported, clf, rows)


@pytest.mark.parametrize("given", ["bc", "abc"])
def test_a_calibration_of_another_model(exported, given):
    random = np.random.default_rng(0)
    chances = random.dirichlet([0.5] * 3, 900)
    y = np.array([random.choice(list("abc"), p=each) for each in chances])
    chances[:3] = np.eye(3)
    rows = pl.DataFrame(chances**2 / (chances**2).sum(axis=1, keepdims=True), schema=list("abc"))
    clf = BayesClassifier(probabilities={label: label for label in given}).fit(rows, y)
    check(exported, clf, rows[:100])


def test_the_calendar_agrees_over_centuries(exported):
    random = np.random.default_rng(0)
    minutes = random.integers(0, 300 * 365 * 1_440, 3_000).tolist()
    moments = [datetime(1850, 1, 1) + timedelta(minutes=each) for each in minutes]
    moments[:3] = datetime(2000, 2, 29, 23, 59, 59), datetime(1900, 3, 1), datetime(2100, 2, 28)
    y = [(m.weekday() > 4) + (m.month % 5 == 2) + (m.hour > 17) + (m.year > 2000) for m in moments]
    X = pl.DataFrame({"at": moments})
    clf = BayesClassifier("naive").fit(X, y)
    check(exported, clf, X[:300])
    check(exported, clf, X[:50].select(pl.col("at").dt.to_string("%Y-%m-%dT%H:%M:%SZ")))
    check(exported, clf, pl.DataFrame({"at": [date(2024, 2, 29), None]}))


def test_levels_match_in_any_letter_case(exported):
    known = [
        "Straße",
        "Île-de-France",
        "ΟΔΟΣ",
        "Москва-Сити",
        "Aa",
        "AA",
        "b",
        "Private",
        "12",
        "1.5",
    ]
    y = np.random.default_rng(0).random((200, len(known))) < np.linspace(0.1, 0.9, len(known))
    clf = BayesClassifier("naive").fit(pl.DataFrame({"place": known * 200}), y.ravel())
    cells = [case(level) for level in known for case in (str, str.upper, str.lower, str.title)]
    check(exported, clf, pl.DataFrame({"place": [*cells, "12.0", "NA", "null", "", None, "zz"]}))


def test_names_and_levels_stay_text(exported):
    odd = ["it's", 'say "hi"', "a; DROP TABLE data; --", "back\\", "/* %s ? $1 :x", "two\nlines"]
    random = np.random.default_rng(0)
    X = pl.DataFrame({name: random.choice(odd, 300) for name in [*odd, "id", "k", "_0"]})
    y = np.where(random.random(300) < 0.7, X["it's"], X["k"])
    clf = BayesClassifier(
        "naive", Loss(actions={"'); --": 0.4}), kinds=dict.fromkeys(X.columns, "category")
    ).fit(X, y)
    table = {} if exported.engine == "onnxruntime" else {"table": 'x"; DROP TABLE y; --'}
    assert_same_answers(exported(clf, X, **table), clf.decide(X, risks=True))


def test_an_array_s_columns_numbered_classes_and_a_prior_of_0(exported):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 200)
    X = np.c_[random.normal(size=(200, 2)) + y[:, None], np.ones(200)]
    clf = BayesClassifier("gaussian", priors=[0.5, 0, 0.5]).fit(X, y)
    check(exported, clf, pl.DataFrame(X, schema=["x0", "x1", "x2"]))


def test_arithmetic_costs_and_stored_prices_go_along(exported, minrisk):
    X, y = untidy(600, 0)
    X.with_columns(y=y == "a", months=1 + np.arange(600) % 9).write_parquet("rows.parquet")
    costs = "--cost true false (amount+50)/months --cost false true 20 --action review 3"
    done = minrisk(
        *f"fit rows.parquet --target y --model naive {costs} --limit review 5% -o m.json".split()
    )
    assert done.status == 0, done.err
    clf, rows = load("m.json"), pl.read_parquet("rows.parquet")
    decisions, risk, _ = exported(clf, rows.with_columns(pl.col("months").replace(9, 0)))
    assert 0.02 < decisions.count("review") / len(rows) < 0.1
    assert np.isnan(risk).tolist() == (rows["months"] == 9).to_list()
    check(exported, clf, rows)


def test_the_fit_s_markers_for_missing_go_along(exported, minrisk):
    X, y = untidy(300, 0)
    rows = X.select(pl.col("mass").fill_null(-999), pl.col("colour").fill_null("Unknown"))
    rows.with_columns(y=y).write_csv("rows.csv")
    markers = "--missing", "-999", "--missing", "Unknown"
    minrisk("fit", "rows.csv", "--target", "y", "--model", "naive", *markers, "-o", "m.json")
    clf = load("m.json")
    assert_same_answers(exported(clf, rows), clf.decide(X, risks=True))


def test_a_row_that_lacks_its_amount_gets_no_decision(exported):
    rows = untidy(2, 1)[0].with_columns(amount=pl.Series([None, 5]))
    decisions, risk, probabilities = exported(fitted("naive"), rows)
    assert [bool(each) for each in decisions] == np.isfinite(risk).tolist() == [False, True]
    assert probabilities == pytest.approx(fitted("naive").predict_proba(rows))


def test_named_actions_under_a_price_on_money(exported):
    clf = test_budgets.fitted(budget_per_row=2)
    check(exported, clf, test_budgets.customers(seed=1)[:300].drop("y"))


def test_the_effects_of_actions(exported):
    clf, rows, _ = three_by_three()
    assert_same_answers(exported(clf, rows), clf.decide(rows, risks=True))
