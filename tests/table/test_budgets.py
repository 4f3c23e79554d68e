"""Named actions and budgets, wherever a table's model decides."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

from minrisk import BayesClassifier, Loss, MinRiskClassifier, MinriskError, evaluate, load

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.errors.Notice")

CALLS = {"left": {"call": "value*-0.3", "skip": 0}, "stayed": {"call": 0, "skip": 0}}
LOSS = Loss(CALLS, spend={"call": "10+minutes"})
FLAGS = ["--spend", "call", "10+minutes"]
FLAGS += [w for k, row in CALLS.items() for cell in row.items() for w in ("--cost", k, *cell)]
FIXED = Loss({"left": {"call": 1, "skip": 5}, "stayed": {"call": 1, "skip": 0}})
NAMED_AFTER_CLASSES = Loss({"left": {"left": 1, "stayed": 5}, "stayed": {"left": 1}})


@cache
def customers(rows=3_000, seed=0):
    random = np.random.default_rng(seed)
    complaints, minutes = random.poisson(1, rows), random.integers(1, 30, rows)
    months, value = random.uniform(1, 72, rows), random.lognormal(5.5, 0.7, rows).round()
    left = random.random(rows) < 1 / (1 + np.exp(0.6 + 0.04 * months - 0.8 * complaints))
    columns = {"complaints": complaints, "months": months, "value": value, "minutes": minutes}
    return pl.DataFrame(columns | {"y": np.where(left, "left", "stayed")})


def spent(rows, decided, weights=1):
    return ((10 + rows["minutes"]) * (decided["decision"] == "call") * weights).sum()


@cache
def fitted(**settings):
    return BayesClassifier("naive", LOSS, **settings).fit(customers(), "y")


def test_a_budget_buys_the_best_returns():
    rows = customers(seed=1)
    decided = fitted().decide(rows, budget=5_000, risks=True)
    assert 5_000 - 11 < spent(rows, decided) <= 5_000
    gain, price = -decided["risk_call"].to_numpy(), 10 + rows["minutes"].to_numpy()
    order = np.argsort(-gain / price)
    whole = np.searchsorted(np.cumsum(price[order]), 5_000, side="right")
    assert -decided["risk"].sum() >= gain[order[:whole]].sum() - 1e-6
    assert decided["price_budget"][0] == pytest.approx((gain / price)[order[whole]])


def test_the_command_keeps_a_budget_beside_a_limit(minrisk):
    (rows := customers()).write_csv("rows.csv")
    minrisk("fit", "rows.csv", "--target", "y", "--model", "naive", *FLAGS, "-o", "m.json")
    limits = "--budget", "$5000", "--limit", "call", 200
    result = minrisk("decide", "m.json", "rows.csv", *limits, "--reasons", 1, "-o", "out.csv")
    decided = pl.read_csv("out.csv")
    assert f"Spent {spent(rows, decided):,} of the budget of 5,000." in result.err
    assert spent(rows, decided) <= 5_000
    called = decided.filter(decision="call")
    assert len(called) == 200
    assert called["reason_1"].drop_nulls().str.ends_with("towards left").all()
    same = fitted().decide(rows, budget=5_000, limits={"call": 200})
    assert decided["decision"].equals(same["decision"])


@pytest.mark.parametrize("money", ["$5000", "5000 €", "USD 5000", "5000 kr"])
def test_money_is_no_limit_on_rows(minrisk, money):
    assert "--budget" in minrisk("decide", "m.json", "rows.csv", "--limit", "call", money).err


@pytest.mark.parametrize(
    ("loss", "budget", "message"),
    [
        (FIXED, 100, "none has a price"),
        (LOSS, -1, "0 or more"),
        (Loss(CALLS, spend={"call": 10, "skip": 1}), 100, "least that they can spend is 3,000"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(loss, budget, message):
    with pytest.raises(MinriskError, match=message):
        fitted().decide(customers(), loss=loss, budget=budget)


def test_single_rows_keep_a_budget_on_average_through_a_file_and_an_update(tmp_path):
    fitted(budget_per_row=2).save(tmp_path / "m.json")
    clf, rows = load(tmp_path / "m.json"), customers(20_000, seed=2)
    assert (clf.budget_per_row, clf.loss) == (2, LOSS)
    assert clf.prices_[0]["price"] > 0
    decided = clf.partial_fit(customers(seed=3), "y").decide(rows)
    assert spent(rows, decided) / len(rows) == pytest.approx(2, rel=0.2)
    assert [clf.decide(row)["decision"] for row in rows[:50].to_dicts()] == [
        *decided["decision"][:50]
    ]
    # A budget on the batch takes the price's place.
    assert spent(rows, clf.decide(rows, budget=80_000)) > 79_900


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        ({"budget_per_row": 0.5}, {"budget": 9_000}),
        ({"limits": {"call": 0.02}}, {"limits": {"call": 0.2}}),
    ],
)
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_an_evaluations_own_budget_or_limit_replaces_the_stored_price(stored, given, is_wrapped):
    def cost(**settings):
        clf = BayesClassifier("naive", LOSS, **settings)
        if is_wrapped:
            clf = MinRiskClassifier(GaussianNB(), LOSS, calibrate=False, **settings)
        return evaluate(clf, customers(), "y", folds=2, **given).cost

    assert cost(**stored) == cost()


def test_any_classifier_keeps_a_budget():
    X, y = customers().drop("y"), customers()["y"]
    clf = MinRiskClassifier(GaussianNB(), LOSS, budget_per_row=2).fit(X, y)
    assert spent(X, clf.decide(X)) / len(X) == pytest.approx(2, rel=0.1)
    assert 890 < spent(X, clf.decide(X, budget=900)) <= 900
    assert (clf.predict(X) == clf.classes_[clf.predict_proba(X).argmax(axis=1)]).all()


@pytest.mark.parametrize("weighted", [False, True])
def test_an_evaluation_keeps_the_budget(weighted, tmp_path):
    rows, path = customers(), tmp_path / "held.csv"
    weights = pl.Series(np.random.default_rng(0).uniform(0.5, 2, len(rows))) if weighted else None
    settings = {"budget": 5_000, "sample_weight": weights, "predictions": path}
    found = evaluate(BayesClassifier("naive", LOSS), rows, "y", **settings).to_dict()
    assert 4_900 < spent(rows, pl.read_csv(path), weights if weighted else 1) <= 5_000
    assert found["best_single_action"] == {"action": "skip", "cost": pytest.approx(0, abs=1e-9)}


def test_names_change_no_figure_of_an_evaluation_an_audit_or_a_cap():
    def figures(loss):
        clf = BayesClassifier("naive", loss, max_error={"left": 0.05})
        found = evaluate(clf, customers(), "y", folds=2).to_dict()
        audit = clf.fit(customers(), "y").audit(customers(seed=1), "y")
        (why,) = clf.explain(customers()[0])
        kept = "cost", "error", "by_class", "map", "confusion"
        return [found[key] for key in kept], audit.cost, why.reasons, [f.at for f in why.flips]

    assert figures(FIXED) == figures(NAMED_AFTER_CLASSES)


def test_a_rule_that_decides_classes_is_refused():
    with pytest.raises(MinriskError, match="decides a class, but the actions are 'call', 'skip'"):
        fitted().decide(customers(), rule="map")
