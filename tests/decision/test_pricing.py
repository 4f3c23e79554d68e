"""Prices found on held-out rows."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from minrisk import Loss, MinriskError
from minrisk.decision import Costs
from minrisk.decision.effective import effective_size
from minrisk.decision.metrics import Weights
from minrisk.decision.policy import Policy
from minrisk.decision.pricing import Goals
from tests.decision.test_limits import within_limits

CLASSES = ["well", "ill"]
REVIEW = Loss({"ill": {"well": 5}}, actions={"review": 0.3, "call": 0.35})


def held_out(rows, seed=0, digits=16):
    """Unit Gaussians two apart, with their true probabilities."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % 2
    ill = expit(2 * np.round(rng.normal(2 * labels - 1), digits))
    return np.c_[1 - ill, ill], {}, labels


def priced(loss, rows, **goals):
    prices = Goals(Costs(loss, CLASSES), **goals).prices(*rows)
    return prices, Policy(loss, CLASSES, prices=prices).choose(*rows[:2]).chosen


def test_one_limits_price_is_that_of_the_batch():
    rows = held_out(1000)
    (price,), chosen = priced(REVIEW, rows, limits={"ill": 100})
    policy = Policy(REVIEW, CLASSES, limits={"ill": 0.1})
    best, (usage,) = within_limits(policy, policy.choose(*rows[:2]))
    assert (price.share, price.amount) == pytest.approx((0.1, usage.price))
    assert chosen.tolist() == best.chosen.tolist()


@pytest.mark.parametrize("digits", [16, 1])
def test_prices_keep_two_limits_on_actions_that_compete_for_the_same_rows(digits):
    _, chosen = priced(REVIEW, held_out(2000, digits=digits), limits={"review": 0.05, "call": 0.1})
    assert np.mean(chosen == 2) <= 0.05
    assert np.mean(chosen == 3) <= 0.1
    assert np.mean(chosen >= 2) > 0.07


def test_a_cap_holds_in_95_of_100_samples():
    errors = []
    for seed in range(400):
        (price,), _ = priced(Loss(), held_out(600, seed), max_error={"ill": 0.05})
        errors.append(stats.norm.cdf(-np.log(1 + price.amount) / 2 - 1))
    assert 0.94 <= np.mean(np.array(errors) <= 0.05) <= 0.99


def test_a_count_of_two_is_two_rows_and_any_other_weight_is_one():
    chances, _, labels = held_out(400)
    goals, two = Goals(Costs(Loss(), CLASSES), max_error={"ill": 0.05}), np.full(400, 2.0)
    doubled = np.tile(chances, (2, 1)), {}, np.tile(labels, 2)
    once, twice = goals.prices(chances, {}, labels), goals.prices(*doubled)
    assert once != twice
    assert goals.prices(chances, {}, labels, Weights.of(two, counts=True)) == twice
    assert goals.prices(chances, {}, labels, Weights.of(two)) == once
    assert goals.prices(*doubled, Weights.of(np.ones(800), np.tile(np.arange(400), 2))) == once


def test_groups_count_for_less_only_as_far_as_their_rows_agree():
    rng, groups = np.random.default_rng(0), np.arange(20_000) % 1_000
    for correlation in 0, 0.3, 1:
        shared, own = rng.normal(size=1_000)[groups], rng.normal(size=20_000)
        values = correlation**0.5 * shared + (1 - correlation) ** 0.5 * own
        found = effective_size(Weights.of(np.ones(20_000), groups), values)
        assert found == pytest.approx(20_000 / (1 + 19 * correlation), rel=0.1)


def test_too_few_rows_say_how_many_more():
    with pytest.raises(MinriskError, match=r"takes 149 rows .* Add 49 more rows, or allow 3%"):
        priced(Loss(), held_out(200), max_error={"ill": 0.02})


def test_caps_that_clash_need_a_further_action():
    rows, caps = held_out(2000), {"ill": 0.02, "well": 0.02}
    with pytest.raises(MinriskError, match="cannot all be kept"):
        priced(Loss(), rows, max_error=caps)
    _, chosen = priced(Loss(actions={"review": 0.4}), rows, max_error=caps)
    assert 0.005 < np.mean(chosen[rows[2] == 1] == 0) < 0.02
    assert 0.005 < np.mean(chosen[rows[2] == 0] == 1) < 0.02
