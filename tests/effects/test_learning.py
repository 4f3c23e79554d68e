"""Learning the effects of actions, and deciding by them."""

import pickle
import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, evaluate, load
from minrisk.table.model import store
from tests.effects.logs import (
    classifier,
    fitted,
    log_of,
    nothing,
    three_by_three,
    true_cost,
    uplift,
)

pytestmark = pytest.mark.filterwarnings("error:(?!Left out|The log shows):minrisk.MinriskWarning")

NEW, CHANCES = log_of(2_000, seed=1)
NEW = NEW.drop("sent", "y")


def by_z(rows):
    return expit(1.2 * rows["z"].to_numpy())


@pytest.mark.slow
def test_a_crossed_effect_is_found():
    decided = fitted().decide(NEW)
    outcomes = ["p_no_if_none", "p_yes_if_none", "p_no_if_mail", "p_yes_if_mail"]
    assert decided.columns == ["decision", "risk", *outcomes]
    assert abs(decided.select(outcomes[1::2]).to_numpy() - CHANCES).mean() < 0.035
    best = np.minimum(-10 * CHANCES[:, 0], 0.5 - 10 * CHANCES[:, 1]).mean()
    assert true_cost(decided["decision"], CHANCES) < best + 0.03  # treating all loses 0.6
    effects = fitted().describe()["effects"]
    assert {column["name"] for column in effects["columns"]} == {"x", "region"}
    low, high = effects["average"][-1]["effect_interval"]
    assert low < np.diff(CHANCES).mean() < high < low + 0.06


def test_three_arms_and_three_classes():
    clf, rows, chances = three_by_three()
    found = clf.decide(rows).select(pl.selectors.starts_with("p_"))
    assert found.columns[::3] == ["p_large_if_control", "p_large_if_call", "p_large_if_coupon"]
    assert abs(found.to_numpy().reshape(-1, 3, 3) - chances).mean() < 0.02


def test_a_table_of_counts_gives_its_own_shares_however_large_the_effect():
    shares = {("a", 0): 0.02, ("a", 1): 0.6, ("b", 0): 0.3, ("b", 1): 0.25}
    lines = [
        (*cell, y, round(20_000 * abs(1 - y - p))) for cell, p in shares.items() for y in (0, 1)
    ]
    table = pl.DataFrame(lines, ["kind", "sent", "y", "rows"], orient="row")
    clf = classifier(model="auto", loss=Loss(worth={1: 1})).fit(table, "y", sample_weight="rows")
    found = clf.decide(pl.DataFrame({"kind": ["a", "b"]}))
    assert found.select("p_1_if_0", "p_1_if_1").to_numpy().ravel() == pytest.approx(
        list(shares.values()), abs=0.005
    )
    assert found["decision"].to_list() == [1, 0]


def test_with_no_effect_nobody_is_treated_even_for_free():
    log, _ = log_of(effect=nothing)
    log = log.with_columns(weight=1000.5)  # a scale is no evidence
    clf = classifier(loss=Loss(worth={"yes": 10})).fit(log, "y", sample_weight="weight")
    assert set(clf.decide(NEW)["decision"]) == {"none"}
    assert "the model has no effect" in str(clf.summary())


def test_groups_that_were_treated_whole_count_as_few():
    random = np.random.default_rng(3)
    town = random.integers(0, 40, 6_000)
    odds = random.normal(size=40)
    odds[::2] += 0.3 - odds[::2].mean() + odds[1::2].mean()  # one standard error among 40 towns
    log = pl.DataFrame({"x": random.normal(size=6_000), "town": town}).with_columns(
        sent=np.where(town % 2, "none", "mail"),
        y=np.where(random.random(6_000) < expit(odds[town]), "yes", "no"),
    )
    assert uplift(classifier().fit(log.drop("town"), "y"), log).mean() > 0.03
    assert not uplift(classifier().fit(log, "y", groups="town"), log).any()


def test_a_confounded_log_is_named_and_adjusted():
    log, _ = log_of(6_000, lambda rows: 0.6 + nothing(rows), by_z)
    _, chances = log_of(2_000, lambda rows: 0.6 + nothing(rows), seed=1)
    raw = [(log.filter(sent=arm)["y"] == "yes").mean() for arm in ("none", "mail")]
    assert raw[1] - raw[0] > np.diff(chances).mean() + 0.1
    with pytest.warns(
        MinriskWarning, match="'sent' can be predicted from 'z'|tried on rows like 0"
    ):
        clf = classifier(model="counts").fit(log, "y")
    assert uplift(clf, NEW).mean() == pytest.approx(np.diff(chances).mean(), abs=0.03)
    assert abs(clf.predict_proba(NEW)[:, 1] - chances[:, 0]).mean() < 0.03
    assert "no plain experiment" in str(clf.summary())


def test_a_time_column_that_is_no_predictor_still_counts_as_a_confounder():
    log, _ = log_of(effect=nothing, propensity=by_z)
    with pytest.warns(MinriskWarning, match="predicted from 'z'|counts half"):
        clf = classifier(time="z", half_life=20).fit(log, "y")
    assert abs(uplift(clf, NEW).mean()) < 0.03
    assert "predicted from 'z'" in clf.describe()["effects"]["assumption"]


@pytest.mark.parametrize("of", ["taken", "mail", "none"])
def test_given_propensities_undo_a_hidden_confounder(of):
    log, _ = log_of(effect=nothing, propensity=by_z)
    mine = {"taken": log["sent"] == "mail", "mail": True, "none": False}[of]
    log = log.with_columns(chance=np.where(mine, by_z(log), 1 - by_z(log))).drop("z")
    clf = classifier(propensity="chance").fit(log, "y")
    assert abs(uplift(clf, NEW).mean()) < 0.03  # the raw difference is 0.15


@pytest.mark.parametrize(
    ("change", "parameters", "message"),
    [
        (
            {"sent": pl.when(pl.col("region") == "west").then(pl.lit("none")).otherwise("sent")},
            {},
            r"'mail' was hardly ever tried on rows like 3\d.*going by 'region'",
        ),
        (
            {"opened": (pl.col("sent") == "mail") & (pl.int_range(pl.len()) % 3 == 0)},
            {},
            "'none' was hardly ever tried.*'opened'.*recorded after the action",
        ),
        ({"sent": pl.col("sent").replace("none", None)}, {}, "names no action"),
        ({"sent": pl.lit("mail")}, {}, "has 1: 'mail'"),
        ({"sent": pl.col("sent").shift(2, fill_value="mial")}, {}, "'mial' in 'sent' has only 2"),
        ({"chance": 0.8}, {"propensity": "chance"}, "does not match how often"),
        ({"chance": 50}, {"propensity": "chance"}, "must be from 0 to 1"),
        ({"y": pl.lit("yes")}, {}, "only one class"),
        ({}, {"treatment": "x"}, "needs from 2 to 30 actions"),
        ({}, {"treatment": "y"}, "must be different columns"),
        ({}, {"treatment": None, "propensity": "x"}, "Give --treatment"),
        ({}, {"priors": [0.5, 0.5]}, "Leave the priors out"),
        ({}, {"model": "scorecard"}, "cannot state effects"),
        ({}, {"max_error": {"yes": 0.1}}, "no error to cap"),
    ],
)
def test_refusals_name_the_cause(change, parameters, message):
    with pytest.raises(MinriskError, match=message):
        classifier(**parameters).fit(log_of(1_000)[0].with_columns(**change), "y")


def test_a_column_that_follows_the_outcome_is_named():
    log = log_of(2_000)[0].with_columns(paid=(pl.col("y") == "yes") & (pl.col("z") > 1))
    with pytest.warns(MinriskWarning, match="'paid' all but gives the label away"):
        classifier().fit(log, "y")


def test_predictions_are_those_under_the_control():
    clf, decided = fitted(), fitted().decide(NEW)
    assert clf.predict_proba(NEW)[:, 1] == pytest.approx(decided["p_yes_if_none"].to_numpy())
    assert ((clf.predict(NEW) == "yes") == (decided["p_yes_if_none"] > 0.5).to_numpy()).all()
    assert clf.decide(NEW.row(0, named=True)) == pytest.approx(decided.row(0, named=True))
    assert clf.decide(NEW[:0]).columns == decided.columns


def test_limits_and_budgets_go_to_the_largest_effects():
    gains = uplift(fitted(), NEW)
    for limit in {"limits": {"mail": 100}}, {"budget": 50}:
        mailed = (fitted().decide(NEW, **limit)["decision"] == "mail").to_numpy()
        assert mailed.sum() == 100
        assert gains[mailed].min() >= gains[~mailed].max() - 1e-12
    clf, rows, _ = three_by_three()
    chosen = clf.decide(rows)["decision"]
    spent = (chosen == "call") * rows["value"] * 0.1 + (chosen == "coupon") * 0.3
    assert spent.mean() == pytest.approx(0.25, abs=0.06)


def test_reasons_add_up_to_the_effect():
    clf, rows, _ = three_by_three()
    decided = clf.decide(rows[:40])
    for why, row in zip(clf.explain(rows[:40]), decided.iter_rows(named=True), strict=True):
        effect = row[f"p_{why.outcome}_if_{why.action}"] - row[f"p_{why.outcome}_if_control"]
        assert why.typical + sum(reason.effect for reason in why.reasons) == pytest.approx(effect)
        assert why.decision == row["decision"]
    # The typical row is all but the same for all, so the columns' shares leave nothing over.
    assert np.ptp([why.typical for why in fitted().explain(NEW[:40])]) < 1e-3


def test_reasons_speak_for_the_decision():
    rows = pl.DataFrame({"x": [1.0, -1.0], "z": [0.0, 0.0], "region": ["east", "east"]})
    decided = fitted().decide(rows, reasons=1)
    assert decided["decision"].to_list() == ["mail", "none"]
    more, less = decided["reason_1"]
    assert re.fullmatch(r"x is 1\.0.*: mail adds [\d.]+ points more to yes", more)
    assert re.fullmatch(r"x is -1\.0.*: mail adds [\d.]+ points less to yes", less)
    coded = fitted().decide(
        rows, reasons_for="mail", reason_codes={"x": "X", "z": "Z", "region": "R"}
    )
    assert coded["reason_1"][0] == "X" != coded["reason_1"][1]


def test_a_model_is_stored_whole_and_checked(tmp_path):
    clf, rows, _ = three_by_three()
    clf.save(path := tmp_path / "model.json")
    for again in load(path), pickle.loads(pickle.dumps(clf)):
        assert_frame_equal(again.decide(rows, reasons=2), clf.decide(rows, reasons=2))
        assert (again.treatment, again.describe()) == ("did", clf.describe())
    document = store.opened(path.read_bytes(), "")
    document["effects"]["lookups"][0]["axes"][0]["feature"] = 9
    store.write(document, path)
    with pytest.raises(MinriskError, match="its effects do not fit"):
        load(path)


def test_what_would_need_counts_or_priors_is_refused():
    log, clf = log_of(300)[0], fitted()
    plain = BayesClassifier("naive").fit(log, "y")
    for call in (
        lambda: clf.partial_fit(log, "y"),
        lambda: plain.merge(clf),
        clf.blank,
        clf.forget,
    ):
        with pytest.raises(MinriskError, match="A model of effects cannot be updated"):
            call()
    with pytest.raises(MinriskError, match="Leave the priors out"):
        clf.decide(NEW, priors="estimate")


def test_an_array_names_its_treatment_by_position():
    log, _ = log_of(2_000, lambda rows: 1 + nothing(rows))
    X = log.select("x", "z", pl.col("sent") == "mail").to_numpy()
    clf = classifier(loss=Loss(worth={"yes": 10}), treatment="x2").fit(X, log["y"])
    assert (clf.decide(X)["decision"] == 1).all()


def test_an_ignored_confounder_does_not_make_a_log_an_experiment():
    log, clf = log_of(1_500, nothing, by_z)[0], classifier(kinds={"z": "ignore"})
    with pytest.warns(MinriskWarning, match="predicted from 'z', which the model ignores"):
        clf.fit(log, "y")
    with pytest.warns(MinriskWarning, match="which the model ignores"):
        found = evaluate(clf, log, "y", folds=2)
    assert "as in an experiment" not in f"{clf.summary()} {found}"
    fair = clf.fit(log_of(1_500, nothing)[0], "y")
    assert "as in an experiment" in str(fair.summary())


def test_the_gain_against_budget_passes_through_the_policy():
    found = evaluate(classifier(), log_of(2_000)[0], "y", folds=2, budget=200)
    figures = found.to_dict()
    curve = figures["gain_by_budget"]
    gain = np.interp(curve["budget"], curve["spent"], curve["gain"])
    assert curve["budget"] == pytest.approx(200)
    assert gain == pytest.approx(2_000 * figures["saving"], rel=0.1)
    assert "Gain against budget" in [chart.title for chart in found.charts()]
