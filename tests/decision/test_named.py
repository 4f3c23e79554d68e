"""Actions with names of their own, what outcomes are worth, and what actions spend."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, Problem, decide, read_loss
from minrisk.decision import Costs
from minrisk.decision.verdicts import NO_VERDICT, verdicts_of

CLASSES = ["bad", "good"]
LENDING = {"bad": {"grant": 5, "decline": 0}, "good": {"grant": 0, "decline": 1}}
CALLS = {"left": {"call": "value*-0.3", "skip": 0}, "stayed": {"call": 0, "skip": 0}}


def test_every_form_of_a_loss_names_its_actions(tmp_path):
    (path := tmp_path / "costs.csv").write_text(",grant,decline\nbad,5,0\ngood,0,1\n")
    for loss in (Loss(LENDING), Loss(pd.DataFrame(LENDING).T), read_loss(path)):
        found = decide({"bad": [0.1, 0.2]}, loss, risks=True)
        assert found["decision"].to_list() == ["grant", "decline"]
        assert found["risk_grant"].to_list() == [0.5, 1]
        assert loss.threshold({"bad": 0.2, "good": 0.8}) == pytest.approx(0.8)


def test_a_declared_action_may_be_the_second():
    loss = Loss({"bad": {"grant": 5}, "good": {"grant": -1}}, actions={"decline": 0})
    assert Costs(loss, CLASSES).actions == ["grant", "decline"]


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (Loss({"bad": {"god": 5}}), "Did you mean 'good'"),
        (Loss({"bad": {"god": 5}, "good": {"bda": 1}}), "Did you mean 'good'"),
        (Loss({"bad": {"god": 5}, "good": {"god": 0}}, {"review": 1}), "Did you mean 'good'"),
        (Loss({"bad": {"bad": 0, "god": 5}, "good": {"bad": 1, "god": 0}}), "Did you mean 'good'"),
        (Loss({"bad": {"Bad": 0, "Good": 5}, "good": {"Bad": 1, "Good": 0}}), "Did you mean 'bad'"),
        (Loss({"bad": {"grant": 5}, "good": {"decline": 1}}), "'decline' when the truth is 'bad'"),
        (Loss({"bda": LENDING["bad"], "good": LENDING["good"]}), "true class 'bda'"),
        (Loss(LENDING, spend={"grnat": 1}), "Did you mean 'grant'"),
        (Loss(LENDING, worth={"god": 1}), "Did you mean 'good'"),
        (Loss(worth={"good": 50}), "beside a worth"),
    ],
)
def test_a_slip_is_an_error(loss, message):
    with pytest.raises(MinriskError, match=message):
        Costs(loss, CLASSES)


def test_worth_and_spend_add_into_the_risks():
    loss = Loss(CALLS, worth={"stayed": "value"}, spend={"call": "10+minutes"})
    p, value, minutes = np.random.default_rng(0).random((3, 20)) * [[1], [500], [9]]
    columns = {"value": value, "minutes": minutes, "value_minutes": 0}
    risks = loss.risks(np.c_[p, 1 - p], ["left", "stayed"], columns)
    skip = -(1 - p) * value
    assert np.allclose(risks, np.c_[skip - 0.3 * p * value + 10 + minutes, skip])
    assert eval(repr(loss)) == loss != Loss(CALLS)


def test_a_verdict_is_the_class_that_an_action_suits():
    costs = Costs(Loss(CALLS, {"ask": 1}, spend={"call": 10}), ["left", "stayed"])
    amounts = {text: np.array([490.0, 490, 490]) for text in costs.columns}
    amounts["value*-0.3+10"] = 10 - 0.3 * amounts["value*-0.3+10"]
    assert verdicts_of(costs, np.arange(3), amounts).tolist() == [0, 1, NO_VERDICT]


def test_one_action_may_be_right_for_several_classes():
    rows = {"flu": [1, 4], "pneumonia": [1, 30], "well": [1, 0]}
    costs = Costs(Loss({k: {"treat": a, "wait": b} for k, (a, b) in rows.items()}), rows)
    assert verdicts_of(costs, np.zeros(3, int), {}, np.arange(3)).tolist() == [0, 1, 1]


def test_an_action_that_can_never_be_chosen_is_named():
    profits = {"bad": {"grant": "amount*0.6", "decline": 0}}
    profits["good"] = {"grant": "amount*-0.1", "decline": 0}
    rows = {"amount": [500, 9_000] * 10}
    with pytest.warns(MinriskWarning, match="'review' can never be chosen.*'decline' costs no"):
        decide({"bad": [0.1, 0.5] * 10}, Loss(profits, {"review": 40}), columns=rows)
    with pytest.warns(MinriskWarning, match="'review' can never.*one of 'grant', 'decline'"):
        decide({"bad": [0.1]}, Loss(LENDING, {"review": 0.84}))  # they cross at 5/6


@pytest.mark.filterwarnings("error")
def test_an_action_with_a_narrow_range_is_not():
    found = decide({"bad": [1 / 6]}, Loss(LENDING, {"review": 0.83}))
    assert found["decision"].to_list() == ["review"]


def test_a_textbook_problem_says_that_it_decides_classes():
    with pytest.raises(MinriskError, match="decides among its classes"):
        Problem({"bad": norm(0), "good": norm(2)}, loss=Loss(LENDING))


def test_reasons_for_a_named_action_are_those_for_the_class_that_it_suits():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"debt": random.normal(size=300), "amount": random.uniform(1, 9, 300)})
    y = np.where(X["debt"] + random.normal(size=300) > 0.5, "bad", "good")
    bad, good = {"grant": "amount", "decline": 0}, {"grant": 0, "decline": 1}
    loss = Loss({"bad": bad, "good": good}, actions={"review": 0.5})
    clf = BayesClassifier("naive", loss).fit(X, y)
    for action, label in ("decline", "bad"), ("grant", "good"):
        found = clf.decide(X, reasons_for=action)
        assert found.equals(clf.decide(X, reasons_for=label))
        assert found["reason_1"].notna().any()
    assert clf.decide(X, reasons_for="review")["reason_1"].isna().all()
