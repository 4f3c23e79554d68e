from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk import Joint, MinriskError

DRAW = {"A": {"white": 0.4, "black": 0.6}, "B": {"white": 0.8, "black": 0.2}}
COIN = {"A": 0.5, "B": 0.5}
BAGS = Joint.from_prior(bag=COIN, ball=DRAW)
DICE = Joint(np.ones((6, 6)), {"red": range(1, 7), "blue": range(1, 7)})


def test_the_two_bags():
    assert BAGS.probability(bag="A", ball="white") == pytest.approx(0.2)
    assert BAGS.marginal("ball").to_dict() == pytest.approx({"white": 0.6, "black": 0.4})
    assert BAGS.given(ball="white").probability(bag="A") == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("table", "variables"),
    [
        ({"A": {"white": 0.2, "black": 0.3}, "B": {"white": 0.4, "black": 0.1}}, ["bag", "ball"]),
        (BAGS.to_dict(), BAGS.variables),
        ([[2, 3], [4, 1]], {"bag": "AB", "ball": ["white", "black"]}),
        (np.array([[0.2, 0.3], [0.4, 0.1]]), {"bag": "AB", "ball": ["white", "black"]}),
        (pd.DataFrame({"white": [2, 4], "black": [3, 1]}, index=["A", "B"]), ["bag", "ball"]),
        (pd.Series(BAGS.to_dict()), ["bag", "ball"]),
    ],
)
def test_every_form_of_table_gives_the_same_distribution(table, variables):
    assert Joint(table, variables).to_dict() == pytest.approx(BAGS.to_dict())


def test_events_in_every_form():
    assert DICE.probability(red={1, 2}) == pytest.approx(1 / 3)
    assert DICE.probability(red=range(5, 100), blue=lambda v: v % 2) == pytest.approx(1 / 6)
    assert DICE.probability(lambda roll: roll["red"] + roll["blue"] == 7) == pytest.approx(1 / 6)
    assert DICE.probability({"red": 1}, red=[1, 2]) == pytest.approx(1 / 6)
    assert (DICE.probability(red=7), DICE.probability()) == (0, 1)


def test_a_value_that_conditioning_rules_out_is_still_known():
    assert BAGS.given(ball="white").probability(ball="black") == 0


def test_moments_keep_their_digits_beside_an_offset():
    assert DICE.expectation("red") == pytest.approx(3.5)
    assert DICE.variance(lambda roll: 1e9 + roll["red"] + roll["blue"]) == pytest.approx(35 / 6)


def test_two_draws_are_independent_only_given_the_bag():
    draws = Joint.from_prior(bag=COIN, first=DRAW, second=DRAW)
    assert not draws.independent("first", "second")
    assert draws.independent("first", "second", given="bag")
    assert draws.given(first="white", second="white").probability(bag="A") == pytest.approx(0.2)


def test_pairwise_independence_is_not_joint_independence():
    xor = Joint({(a, b, a ^ b): 1 for a, b in product((0, 1), repeat=2)}, ["a", "b", "c"])
    assert xor.independent("a", "c")
    assert not xor.independent(["a", "b"], "c")
    assert not xor.independent("a", "b", given="c")
    assert not xor.independent("a", "a")


def test_dependence_shows_in_a_rare_event():
    rare = Joint([[1 - 2e-12, 1e-12], [1e-12, 0]], ["a", "b"])
    assert not rare.independent("a", "b")


counts = st.lists(st.integers(0, 9), min_size=3, max_size=3).filter(any)


@given(counts, counts)
def test_an_outer_product_is_independent(rows, columns):
    assert Joint(np.outer(rows, columns), ["a", "b"]).independent("a", "b")


@given(st.lists(counts, min_size=2, max_size=4))
def test_total_expectation_and_total_variance(table):
    joint = Joint(table, ["group", "x"])
    parts = [(p, joint.given(group=g)) for g, p in joint.marginal("group").to_dict().items()]
    mean = sum(p * part.expectation("x") for p, part in parts)
    spread = sum(
        p * (part.variance("x") + (part.expectation("x") - mean) ** 2) for p, part in parts
    )
    assert (joint.expectation("x"), joint.variance("x")) == pytest.approx((mean, spread))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: DICE.given(red=7), "its probability is 0"),
        (lambda: BAGS.given(bag="A").given(bag="B"), "its probability is 0"),
        (lambda: BAGS.probability(ball="whte"), "Did you mean 'white'"),
        (lambda: BAGS.probability("white"), "Name the variable"),
        (lambda: BAGS.marginal("bal"), "Did you mean 'ball'"),
        (lambda: BAGS.expectation("ball"), "'white' is not a number"),
        (lambda: Joint([0.5, 0.4], "a"), "adds up to 0.9"),
        (lambda: Joint([], "a"), "adds up to 0"),
        (lambda: Joint([1.5, -0.5], "a"), "'-0.5' for '1'"),
        (lambda: Joint([np.nan, 1], "a"), "'nan' for '0'"),
        (lambda: Joint([1, 1], ["a", "b"]), "2 levels"),
        (lambda: Joint([[1, 1]], "a"), "has more"),
        (lambda: Joint([[1, 1], [1]], ["a", "b"]), "equally long"),
        (lambda: Joint([[1]], ["a", "a"]), "no two the same"),
        (lambda: Joint([1, 1], {"a": "xyz"}), "Expected 3 entries"),
        (lambda: Joint.from_prior(bag=COIN, ball={"A": DRAW["A"]}), "a row for each of 'A', 'B'"),
        (lambda: Joint.from_prior(a=[1], b=[{"x": 0.4}]), "'b' given '0' adds up to 0.4"),
        (lambda: Joint.from_prior(bag=COIN, **{f"x{i}": DRAW for i in range(40)}), "at most"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(MinriskError, match=message):
        attempt()
