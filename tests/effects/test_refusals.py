"""What a model of effects refuses, and what it says where its words could mislead."""

import numpy as np
import polars as pl
import pytest

from minrisk import (
    BayesRegressor,
    Loss,
    MinRiskClassifier,
    MinriskError,
    cost_scorer,
    evaluate,
)
from tests.effects.logs import classifier, fitted, log_of, nothing

LOG = log_of(1_000, nothing)[0]


def blanking(rows):
    return LOG.with_columns(y=pl.when(~rows).then("y"))


def test_outcomes_that_are_blank_more_often_under_one_action_are_refused():
    log = blanking((pl.col("sent") == "mail") & (pl.col("y") == "no") & (pl.col("x") > 0))
    for job in classifier().fit, lambda *data: evaluate(classifier(), *data):
        with pytest.raises(MinriskError, match="got 'mail', but in 0% of those that got 'none'"):
            job(log, "y")


def test_outcomes_that_are_blank_under_any_action_are_left_out():
    assert classifier().fit(blanking(pl.col("x") > 0.5), "y").describe()["rows"] < 800


def test_effects_and_amounts_are_not_taken_for_a_plain_classifier():
    X, y = LOG.drop("y"), LOG["y"]
    for other in fitted(), BayesRegressor():
        with pytest.raises(MinriskError, match="For effects or amounts"):
            cost_scorer({"yes": {"no": 5}})(other, X, y)
    with pytest.raises(MinriskError, match="cannot take a model of effects"):
        MinRiskClassifier(classifier()).fit(X, y)
    with pytest.raises(MinriskError, match="must each name a column"):
        evaluate(classifier(), X, y, propensity=np.full(len(y), 0.5))


def test_costs_in_flags_say_that_they_drop_the_models(minrisk):
    fitted().save("m.json")
    LOG[:2].write_csv("new.csv")
    for flags, words in [
        ("--worth yes 80", "nothing is now spent on 'mail'"),
        ("--cost yes no 5", "replace all of the model's"),
        ("--estimate-priors", "Leave the priors out"),
    ]:
        (line,) = minrisk("decide", "m.json", "new.csv", *flags.split()).err.splitlines()
        assert words in line
    assert not minrisk("decide", "m.json", "new.csv", *"--worth yes 8 --spend mail 1".split()).err


def test_reasons_tell_a_numbered_action_from_a_numbered_class():
    log = log_of()[0].with_columns(
        sent=(pl.col("sent") == "mail") * 1, y=(pl.col("y") == "yes") * 1
    )
    clf = classifier(loss=Loss(worth={1: 10}, spend={1: 0.5})).fit(log, "y")
    (explanation,) = clf.explain(log[:1])
    assert explanation.scale == "Points of class 1 that action 1 adds, against 0"
    assert ": action 1 adds " in explanation.reasons[0].text
