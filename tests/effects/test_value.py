"""What a policy is worth, as `evaluate` and `audit` estimate it from a log."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.pipeline import make_pipeline

from minrisk import MinriskError, MinriskWarning, evaluate
from minrisk.table.model.hyperparameters import DEFAULTS
from tests.effects.logs import classifier, crossed, fitted, log_of, true_cost


def ways(figures):
    return {way["way"]: way for way in figures["ways"]}


def holds(figures, cost):
    low, high = figures["cost_interval"]
    return low < cost < high


def test_the_estimate_is_the_doubly_robust_one_of_the_held_out_decisions(tmp_path):
    (log, chances), path = log_of(), tmp_path / "held.parquet"
    found = evaluate(classifier(), log, "y", folds=2, by="region", predictions=path)
    figures, held = found.to_dict(), pl.read_parquet(path)
    mailed, agrees = held["decision"] == "mail", held["decision"] == held["sent"]
    stated = np.where(mailed, held["p_yes_if_mail"], held["p_yes_if_none"])
    share = (held["sent"] == "mail").mean()
    surprise = ((held["y"] == "yes").to_numpy() - stated) / np.where(mailed, share, 1 - share)
    costs = 0.5 * mailed.to_numpy() - 10 * (stated + agrees.to_numpy() * surprise)
    margin = 1.959964 * costs.std() / np.sqrt(len(costs))
    assert found.cost == pytest.approx(costs.mean())
    assert figures["cost_interval"] == pytest.approx([costs.mean() - margin, costs.mean() + margin])
    assert holds(figures, true_cost(held["decision"], chances))
    assert holds(ways(figures)["always none"], -10 * chances[:, 0].mean())
    logged = 0.5 * share - 10 * (log["y"] == "yes").mean()
    assert ways(figures)["the logged actions"]["cost"] == pytest.approx(logged)
    mail, none = (ways(figures)[f"always {arm}"]["cost"] for arm in ("mail", "none"))
    gains = [point["gain"] for point in figures["qini"]]
    assert (gains[0], gains[-1]) == (0, pytest.approx(none - mail))
    assert 0.2 < figures["qini"][np.argmax(gains)]["share"] < 0.55  # a third of the rows respond
    assert sum(part["rows"] * part["cost"] for part in figures["segments"]) == pytest.approx(
        costs.sum()
    )
    assert "Qini curve" in found.to_html()


def test_a_confounded_log_gives_the_true_cost_and_says_what_that_assumes():
    log, chances = log_of(propensity=lambda rows: expit(1.2 * rows["z"].to_numpy()))
    with pytest.warns(MinriskWarning, match="no plain experiment"):
        figures = evaluate(classifier(), log, "y", folds=2).to_dict()
    assert figures["action_predictors"] == ["z"]
    assert holds(ways(figures)["always mail"], 0.5 - 10 * chances[:, 1].mean())
    assert not holds(
        ways(figures)["always mail"], 0.5 - 10 * (log.filter(sent="mail")["y"] == "yes").mean()
    )


def test_a_budget_holds_over_the_later_rows():
    log = log_of()[0].with_columns(day=pl.int_range(pl.len()))
    found = evaluate(classifier(), log, "y", time="day", budget=50)
    figures = found.to_dict()
    assert figures["rows"] * figures["by_action"][1]["share"] == pytest.approx(100)
    assert "Against always none" in str(found)


def test_copies_in_a_group_narrow_no_interval():
    log = log_of(1_500)[0].with_columns(home=pl.int_range(pl.len()))
    once, thrice = (
        evaluate(classifier(), rows, "y", groups="home", folds=2).to_dict()["ways"][0]
        for rows in (log, pl.concat([log] * 3))
    )
    assert np.diff(thrice["cost_interval"]) == pytest.approx(
        np.diff(once["cost_interval"]), rel=0.1
    )


def test_a_wrapped_model_is_not_judged_as_a_plain_one():
    for estimator in make_pipeline(classifier()), {"ours": classifier()}:
        with pytest.raises(MinriskError, match="one BayesClassifier with a treatment"):
            evaluate(estimator, log_of(300)[0], "y")


def test_an_audit_judges_the_policy_on_a_later_log():
    log, chances = log_of(3_000, seed=2)
    log = log.with_columns(id=pl.int_range(pl.len()), month=pl.int_range(pl.len()) % 3)
    found = fitted().audit(log, by="region", time="month")
    figures = found.to_dict()
    assert holds(figures, true_cost(fitted().decide(log)["decision"], chances))
    assert (found.alarms, len(figures["periods"]), len(figures["segments"])) == ([], 3, 3)
    assert "Qini curve" in found.to_html()
    joined = fitted().audit(log.drop("y"), outcomes=log.select("id", "y"), key="id")
    assert joined.cost == pytest.approx(found.cost)


def test_an_audit_notices_an_effect_that_has_turned():
    found = fitted().audit(log_of(3_000, lambda rows: -crossed(rows), seed=2)[0])
    assert "that was stated" in found.alarms[0]
    assert "a row more than always none" in found.alarms[1]


def test_a_log_that_followed_the_policy_shows_only_its_own_cost():
    def follow(rows):
        return (fitted().decide(rows)["decision"] == "mail").to_numpy()

    log, _ = log_of(2_000, propensity=follow, seed=2)
    with pytest.warns(MinriskWarning, match="no plain experiment"):
        found = fitted().audit(log.rename({"sent": "decision"}))
    by_way = ways(found.to_dict())
    assert found.cost == pytest.approx(by_way["the logged actions"]["cost"], abs=0.02)
    assert by_way["always mail"]["cost"] is by_way["always none"]["cost"] is None
    assert "hardly tried" in found.to_html()


def test_outcomes_without_their_actions_are_not_judged():
    with pytest.warns(MinriskWarning, match="The outcomes are not used"):
        assert fitted().audit(log_of(300, seed=2)[0].drop("sent")).cost is None


def test_a_log_past_the_bound_on_memory_is_judged_on_a_sample(monkeypatch):
    log, chances = log_of(seed=3)
    whole = fitted().audit(log, "y").to_dict()
    monkeypatch.setattr(type(DEFAULTS.effects), "rows", lambda self, width: 500)
    part = fitted().audit(log, "y").to_dict()
    assert part["rows"] == len(log)
    assert holds(part, true_cost(fitted().decide(log)["decision"], chances))
    # A quarter of the rows doubles the interval.
    widening = np.ptp(part["cost_interval"]) / np.ptp(whole["cost_interval"])
    assert widening == pytest.approx(2, rel=0.15)
