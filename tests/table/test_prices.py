"""Limits and caps that a fit prices, so that single rows keep them."""

import importlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, load
from minrisk.table.data.examples import example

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


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("way", ["large_weights", "copies", "groups", "repeated_folds", "update"])
def test_a_cap_holds_in_95_fits_of_100(way, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    benchmark = importlib.import_module("limits")
    errors = benchmark.errors(getattr(benchmark, way), "naive", 40)
    assert len(errors) == 40
    assert np.sum(errors > benchmark.CAP) <= 5  # which chance exceeds once in 70 times
    assert errors.mean() > 0.015, "and it is not kept by flagging every row"


def test_a_cap_counts_independent_rows_at_any_scale_of_weights():
    clf = BayesClassifier("naive", max_error={"ill": 0.05})
    with pytest.raises(MinriskError, match="takes 59 rows"):
        clf.fit(PAST.head(100), "y", np.full(100, 1000))
    with pytest.raises(MinriskError, match=r"groups or copies make worth [23][0-9]\b"):
        clf.fit(pl.concat([PAST.head(100)] * 10), "y", groups=np.arange(1000) % 100)
    clf.set_params(model="counts").fit(PAST, "y", np.full(len(PAST), 1e-4))
    assert 0.02 < np.mean(clf.predict(NEW.filter(y="ill")) == "well") < 0.05


def test_an_update_prices_a_cap_again_or_no_longer_claims_it(minrisk):
    PAST.write_csv("past.csv")
    later = patients(20_000, seed=2).with_row_index()
    later.filter((pl.col("y") == "well") | (pl.col("index") % 5 == 0)).write_csv("many.csv")
    later.head(50).write_csv("few.csv")
    minrisk(*FIT, "--max-error", "ill", "5%")
    assert "a miss counts as costing" in minrisk("update", "m.json", "many.csv").err
    assert 0.02 < np.mean(load("m.json").predict(NEW.filter(y="ill")) == "well") < 0.05
    assert "under 5%" in minrisk("show", "m.json").out
    for command in ("update", "m.json", "few.csv"), ("merge", "m.json", "m.json"):
        assert "no longer holds for sure" in minrisk(*command, "-o", "out.json").err
        assert "under 5%" not in minrisk("show", "out.json").out
        assert load("out.json").prices_[0]["max_error"] is None
    with pytest.warns(MinriskWarning, match="no longer holds for sure"):
        assert load("m.json").forget(0.5).prices_[0]["max_error"] is None


def test_rows_that_cannot_price_a_cap_again_are_named():
    loans = example("loans").drop("loan_id")
    for groups, reason in (None, "counted these rows before"), (np.arange(2000) // 2, "groups"):
        clf = BayesClassifier(max_error={"bad": 0.05}).fit(loans, "outcome", groups=groups)
        with pytest.warns(MinriskWarning, match=f"no longer holds.*{reason}"):
            clf.partial_fit(loans.drop("outcome"), loans["outcome"])


@pytest.mark.parametrize("recorded", [False, True])
def test_an_update_warns_of_rows_that_all_got_one_action(minrisk, recorded):
    PAST.write_csv("past.csv")
    minrisk(*FIT, *COSTS[:4])
    later = patients(3000, seed=2)
    loss = Loss({"ill": {"well": 2 if recorded else 5}})  # as an earlier model had it
    later = later.hstack(load("m.json").decide(later, loss=loss))
    later.write_csv("all.csv")
    known = later.filter(decision="well")
    (known if recorded else known.select("x", "y")).write_csv("known.csv")
    warning = "Outcomes are known only where the decision was 'well'"
    assert warning not in minrisk("update", "m.json", "all.csv", "-o", "out.json").err
    assert warning in minrisk("update", "m.json", "known.csv").err


@pytest.mark.filterwarnings("error")
def test_a_model_that_always_decides_alike_sees_no_bias_in_that():
    clf = BayesClassifier("naive", {"ill": {"well": 1e-4}}).fit(PAST, "y")
    assert set(clf.partial_fit(NEW.drop("y"), NEW["y"]).predict(NEW[:1000])) == {"well"}


@pytest.mark.filterwarnings("error")
def test_nor_does_a_model_that_has_found_nothing():
    noise = pl.DataFrame({"x": np.random.default_rng(0).normal(size=len(PAST)), "y": PAST["y"]})
    clf = BayesClassifier().fit(noise[:300], "y", 1 + np.arange(300) % 7 / 3)
    assert np.ptp(clf.partial_fit(noise[300:600], "y").predict_proba(noise)[:, 0]) < 1e-9


def test_a_limit_is_priced_again_where_an_update_moves_the_class_mix():
    clf = BayesClassifier("naive", LOSS, limits={"review": 0.05}).fit(PAST, "y")
    rarer = NEW.filter((pl.col("y") == "well") | (pl.int_range(len(NEW)) % 10 == 0))
    with pytest.warns(MinriskWarning, match="another class mix.*needs 2,000 rows"):
        clf.partial_fit(rarer[:1500].drop("y"), rarer[:1500]["y"])
    clf.partial_fit(rarer.drop("y"), rarer["y"])
    mix = [each["rows"] / clf.describe()["rows"] for each in clf.describe()["classes"]]
    by_class = [share(clf.decide(PAST.filter(y=label))) for label in clf.classes_]
    assert np.dot(by_class, mix) == pytest.approx(0.05, abs=0.01)
