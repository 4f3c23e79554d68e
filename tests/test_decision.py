import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk import Loss, MinriskError
from minrisk.decision import RULES, Costs, as_loss, choose, class_priors, find, posterior

CLASSES = ["bad", "good"]
CREDIT = {"bad": {"good": "amount*0.6"}, "good": {"good": "-0.08*amount", "bad": 0}}


def test_costs_and_a_cutoff_need_no_numpy():
    code = (
        "import sys; from minrisk.decision import Costs, Loss\n"
        "print(Costs(Loss([[0, 9], [1, 0]]), 'ab').cutoff(), 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0.9 False\n"


@pytest.mark.parametrize(
    "loss",
    [
        Loss({"bad": {"good": 5, "review": 2}}, actions={"review": 0.5}),
        Loss({"bad": {"good": "5", "review": 2}, "good": {"review": 0.5}}, {"review": None}),
        Loss([[0, 5, 2], [1, 0, 0.5]]),
        Loss(np.array([[0, 5, 2], [1, 0, 0.5]])),
        Loss(pd.DataFrame([[0, 5, 2], [1, 0, 0.5]])),
        Loss(pd.DataFrame({"good": [0, 5], "review": [0.5, 2], "bad": [1, 0]}, ["good", "bad"])),
    ],
)
def test_every_form_of_loss_lays_out_alike_and_round_trips(loss):
    assert Costs(loss, CLASSES).matrix() == [[0, 5, 2], [1, 0, 0.5]]
    for copy in eval(repr(loss)), pickle.loads(pickle.dumps(loss)):
        assert (copy, hash(copy)) == (loss, hash(loss))


def test_unnamed_actions_follow_the_style_of_the_classes():
    loss = Loss([[0, 1, 0.2], [1, 0, 0.2]])
    assert Costs(loss, [0, 1]).actions == [0, 1, 2]
    assert Costs(loss, [1, 2]).actions == [1, 2, "action_2"]


def test_no_loss_is_one_for_every_error():
    assert Costs(as_loss(None), "abc").matrix() == (1 - np.eye(3)).tolist()


def test_costs_that_vary_by_row():
    risks = Loss(CREDIT, {"review": 40}).risks(
        [[0.1, 0.9], [0.5, 0.5]], CLASSES, {"amount": [1e3, 10]}
    )
    assert risks == pytest.approx(np.array([[0, 60 - 72, 40], [0, 3 - 0.4, 40]]))


@pytest.mark.parametrize(
    ("typed", "labels", "position"),
    [
        ("1", [0, 1], 1),
        ("1", [0.0, 1.0], 1),
        ("true", [False, True], 1),
        ("true", list(np.array([False, True])), 1),
        ("b", np.array(["a", "b"]), 1),
        ("1", [1, "1"], 1),
    ],
)
def test_a_typed_name_finds_its_label(typed, labels, position):
    assert find(typed, labels, "{}") == position


def test_the_threshold_by_label_follows_the_order_of_the_priors():
    loss = Loss({"bad": {"good": 5, "bad": 1}})
    assert loss.threshold({"bad": 0.2, "good": 0.8}) == pytest.approx(1)
    assert loss.threshold(pd.Series({"good": 0.5, "bad": 0.5})) == pytest.approx(4)


def test_the_threshold_at_extreme_priors():
    assert Loss().threshold([0, 1]) == math.inf
    assert Loss([[0, 1e-200], [1e-200, 0]]).threshold([1e-200, 1]) == pytest.approx(1e200)


amounts = st.floats(0.01, 100)


@given(amounts, amounts, st.floats(-5, 5), st.floats(0.01, 0.99))
def test_the_two_risks_are_equal_at_the_threshold_and_the_cutoff(miss, alarm, gain, prior):
    loss, priors = Loss([[gain, gain + miss], [alarm, 0]]), [prior, 1 - prior]
    probabilities = posterior(np.log([loss.threshold(priors), 1]), priors)
    first, second = loss.risks(probabilities)
    assert first == pytest.approx(second, abs=1e-9)
    assert Costs(loss, CLASSES).cutoff() == pytest.approx(probabilities[1])


def test_the_posterior_survives_underflow_and_zero_priors():
    found = posterior(np.array([-5000, -5000 + math.log(3), 0]), [0.5, 0.5, 0])
    assert found == pytest.approx([0.25, 0.75, 0])


def test_the_four_rules_part_ways():
    log_likelihoods = np.log([0.1, 0.2, 0.7])
    probabilities = posterior(log_likelihoods, [0.3, 0.65, 0.05])
    risks = Loss({0: {1: 50, 2: 50}}).risks(probabilities)
    chosen = {rule: choose(rule, log_likelihoods, probabilities, risks) for rule in RULES}
    assert chosen == {"risk": 0, "posterior": 1, "map": 1, "ml": 2}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_is_least_risk_under_some_priors_and_loss(rule):
    random = np.random.default_rng(0)
    costs, priors = Costs(Loss(random.normal(size=(3, 5))), "abc"), [0.6, 0.3, 0.1]
    log_likelihoods = random.normal(size=(200, 3))
    probabilities = posterior(log_likelihoods, priors)
    expected = choose(rule, log_likelihoods, probabilities, costs.risks(probabilities))
    own_priors, own_loss = costs.minimised_by(rule, priors)
    assert ((posterior(log_likelihoods, own_priors) @ own_loss).argmin(axis=1) == expected).all()


@pytest.mark.parametrize(
    ("priors", "shares", "expected"),
    [
        (np.array([0.2, 0.3, 0.5]), None, [0.2, 0.3, 0.5]),
        (pd.Series({"c": 0.5, "b": 0.3, "a": 0.2}), None, [0.2, 0.3, 0.5]),
        ({"b": 0.5}, None, [0.25, 0.5, 0.25]),
        ({"b": 0.5}, np.array([3, 6, 1]), [0.375, 0.5, 0.125]),
        ({"b": 0.5}, [0, 1, 0], [0.25, 0.5, 0.25]),
        ({"a": 0.5, "b": 0.5000001}, None, [0.5, 0.5, 0]),
    ],
)
def test_priors(priors, shares, expected):
    found = class_priors(priors, list("abc"), shares)
    assert found == pytest.approx(expected)
    assert math.fsum(found) == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Loss([[0, 1], [1]]), "one row per true class"),
        (lambda: Loss([[0], [1]]), "one row per true class"),
        (lambda: Loss(5), "one row per true class"),
        (lambda: Loss("m.csv"), "one row per true class"),
        (lambda: Loss([{0: 0, 1: 5}, {0: 1, 1: 0}]), "one row per true class"),
        (lambda: Loss(pl.DataFrame({"a": [0, 1], "b": [5, 0]})), "no row labels"),
        (lambda: Loss([[0, math.nan], [1, 0]]), "row 0, column 1 is 'nan'"),
        (lambda: Loss({"bad": 5}), "must map each action"),
        (lambda: Loss({"bad": {"good": "a**b"}}), "deciding 'good' when the truth is 'bad'"),
        (lambda: Loss(actions=["review"]), "must map each name"),
        (lambda: Costs(Loss({"bda": {"good": 5}}), CLASSES), "Did you mean 'bad'"),
        (lambda: Costs(Loss({"bad": {"review": 5}}), CLASSES), "neither a class nor a declared"),
        (lambda: Costs(Loss(actions={"bad": 1}), CLASSES), "has the name of a class"),
        (lambda: Costs(Loss(actions={"r": None}), CLASSES), "a further action has no default"),
        (lambda: Costs(Loss({"bad": {"good": "x"}}), CLASSES), "a default of 1 would mean nothing"),
        (lambda: Costs(Loss({0: {1: 2, "1": 3}}), [0, 1]), "given twice"),
        (lambda: Costs(Loss(np.eye(3)), CLASSES), "3 rows, but there are 2 classes"),
        (lambda: Loss().risks([0.5, 0.5], "abc"), "each of 3 classes"),
        (lambda: Loss().risks([0.5, 0.9]), "add up to 1"),
        (lambda: Loss().risks([math.nan, 1]), "add up to 1"),
        (lambda: Loss(CREDIT).risks([0.5, 0.5], CLASSES), "values of the column 'amount'"),
        (lambda: Loss(CREDIT).risks([0, 1], CLASSES, {"amount": math.nan}), "only finite"),
        (lambda: Loss(CREDIT).risks([[0, 1]], CLASSES, {"amount": [1, 2]}), "for each row"),
        (lambda: Loss([[0, 0], [1, 0]]).threshold([0.5, 0.5]), "'1' is never worse"),
        (lambda: Loss([[1, 0], [0, 1]]).threshold([0.5, 0.5]), "costs less than the right one"),
        (lambda: class_priors([0.5], CLASSES), "Expected 2 priors"),
        (lambda: class_priors([0.5, 0.4], CLASSES), "add up to 0.9"),
        (lambda: class_priors([math.nan, 1], CLASSES), "prior of 'bad' is 'nan'"),
        (lambda: class_priors(np.eye(2), CLASSES), "prior of 'bad'"),
        (lambda: class_priors({1: 0.2, "1": 0.3}, [0, 1]), "name the same class"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(MinriskError, match=message):
        attempt()


@pytest.mark.parametrize("names", [("good", "bad"), ("p_good", "p_bad")])
def test_labelled_probabilities_are_read_by_their_labels(names):
    loss, row = Loss({"bad": {"good": 5}}), dict(zip(names, (0.9, 0.1), strict=True))
    for one in (row, pd.Series(row)):
        assert loss.risks(one, classes=["bad", "good"]) == pytest.approx([0.9, 0.5])
    for frame in (pd.DataFrame([row]), pl.DataFrame([row])):
        assert loss.risks(frame, classes=["bad", "good"])[0] == pytest.approx([0.9, 0.5])


def test_labels_name_the_classes_where_nothing_else_does():
    risks = Loss({"bad": {"good": 5}}).risks(pd.Series({"good": 0.9, "bad": 0.1}))
    assert risks == pytest.approx([0.5, 0.9])
    assert Loss({0: {1: 5}}).risks(pd.Series({1: 0.9, 0: 0.1})) == pytest.approx([0.9, 0.5])


@pytest.mark.parametrize("names", [None, ["first", "second"]])
def test_labels_that_name_no_class_leave_the_order(names):
    frame = pd.DataFrame([[0.1, 0.9]], columns=names)
    assert Loss({1: {2: 5}}).risks(frame, classes=[1, 2])[0] == pytest.approx([0.9, 0.5])
    assert Loss({0: {1: 5}}).risks(frame)[0] == pytest.approx([0.9, 0.5])


def test_labels_that_contradict_the_order_of_the_classes_are_refused():
    with pytest.raises(MinriskError, match="labelled 'good', 'Bad '"):
        Loss().risks(pd.Series({"good": 0.9, "Bad ": 0.1}), classes=["bad", "good"])


def test_a_full_matrix_looks_each_name_up_once():
    class Label(str):
        comparisons = 0
        __hash__ = str.__hash__

        def __eq__(self, other):
            Label.comparisons += 1
            return str.__eq__(self, other)

    names = [Label(i) for i in range(50)]
    Costs(Loss({true: dict.fromkeys(names, 2) for true in names}), names)
    assert Label.comparisons < 4 * 50**2
