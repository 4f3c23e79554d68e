"""Limits and caps that a fit prices, so that single rows keep them."""

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, load

LOSS = Loss({"ill": {"well": 5}}, actions={"review": 0.2})
FIT = "fit past.csv --target y --model naive -o m.json".split()
COSTS = "--cost ill well 5 --action review 0.2".split()


def patients(rows, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.3
    return pl.DataFrame({"x": rng.normal(2.0 * ill), "y": np.where(ill, "ill", "well")})


PAST, NEW = patients(4000), patients(40_000, seed=1)


def share(decided, action="review"):
    return (decided["decision"] == action).mean()


def test_a_stored_limit_holds_on_new_rows_one_by_one(minrisk):
    PAST.write_csv("past.csv")
    fitted = minrisk(*FIT, *COSTS, "--limit", "review", "5%")
    clf = load("m.json")
    (price,) = clf.prices_
    assert f"within 5% of the rows, it counts as costing {price['price']:.3g}" in fitted.err
    assert "for a limit of 5%" in minrisk("show", "m.json").out
    assert BayesClassifier("naive", LOSS, limits={"review": 200}).fit(PAST, "y").prices_ == [price]
    decided = clf.decide(NEW)
    assert share(decided) == pytest.approx(0.05, abs=0.008)
    reviewed = decided["decision"] == "review"
    assert decided["risk"].filter(reviewed).to_numpy() == pytest.approx(0.2)
    assert clf.decide(NEW.filter(reviewed).row(0, named=True))["decision"] == "review"
    assert f"to keep the limits: review +{price['price']:.3g}" in str(*clf.explain(NEW.head(1)))
    assert share(clf.decide(NEW, limits={"review": 0.2})) == 0.2
    clf.partial_fit(NEW, "y").save("again.json")
    assert load("again.json").prices_ == [price]


def test_prices_do_not_outlive_their_costs():
    clf = BayesClassifier("naive", LOSS, limits={"review": 0.05}).fit(PAST, "y")
    with pytest.warns(MinriskWarning, match="priced for other costs"):
        assert share(clf.decide(NEW, loss=Loss(actions={"review": 0.1}))) > 0.2
    with pytest.warns(MinriskWarning, match="priced for other priors"):
        clf.decide(NEW, priors=[0.5, 0.5])


@pytest.mark.filterwarnings("error")
def test_a_limit_is_priced_for_the_given_priors():
    clf = BayesClassifier("naive", LOSS, {"ill": 0.05}, limits={"review": 0.05}).fit(PAST, "y")
    by_class = [share(clf.decide(NEW.filter(y=label))) for label in ("ill", "well")]
    assert np.dot(by_class, [0.05, 0.95]) == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("limit", [0.1, 0.2, 0.25, 0.4])
def test_a_limit_holds_where_many_rows_tie(limit):
    past, new = (
        rows.with_columns(x=(pl.col("x") // 2).clip(-1, 1).cast(int).cast(str) + "s")
        for rows in (PAST, NEW)
    )
    clf = BayesClassifier("naive", LOSS, limits={"review": limit}).fit(past, "y")
    assert share(clf.decide(new)) <= limit


def test_a_cap_is_the_cost_of_a_miss_that_it_prints(minrisk):
    PAST.write_csv("past.csv")
    fitted, clf = minrisk(*FIT, "--max-error", "ill", "2%"), load("m.json")
    miss = 1 + clf.prices_[0]["price"]
    assert f"error on 'ill' under 2%, a miss counts as costing {miss:.3g}." in fitted.err
    assert 0.005 < np.mean(clf.predict(NEW.filter(y="ill")) == "well") < 0.02
    same = BayesClassifier("naive", {"ill": {"well": miss}}).fit(PAST, "y")
    assert (same.predict(NEW) == clf.predict(NEW)).all()


def test_a_calibration_takes_a_cap_too():
    past, new = (rows.with_columns(p=1 / (1 + (-3 * pl.col("x")).exp())) for rows in (PAST, NEW))
    clf = BayesClassifier(probabilities={"ill": "p"}, max_error={"ill": 0.02}).fit(past, "y")
    assert 0.005 < np.mean(clf.predict(new.filter(y="ill")) == "well") < 0.02


def test_too_few_rows_for_a_cap_write_no_model(minrisk, tmp_path):
    PAST.head(300).write_csv("past.csv")
    needed = 149 - (PAST["y"][:300] == "ill").sum()
    assert f"Add {needed} more rows" in minrisk(*FIT, "--max-error", "ill", "2%").err
    assert not (tmp_path / "m.json").exists()
    with pytest.raises(MinriskError, match="Did you mean 'ill'"):
        BayesClassifier(max_error={"il": 0.1}).fit(PAST, "y")
