from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad

from minrisk import Beta, Gamma, MinriskError, compare
from tests.rates import oracle

pytestmark = pytest.mark.filterwarnings("ignore:The split of trials")

variant = st.tuples(st.integers(0, 10**12), st.integers(0, 10**12) | st.integers(0, 9)).map(sorted)
strength = st.floats(-9, 6).map(lambda power: 10.0**power)


def between(rates, **options):
    """Compare distributions as they are, with no further counts."""
    words = ("successes", "trials") if isinstance(rates, Beta) else ("events", "exposure")
    return compare(prior=rates, **dict.fromkeys(words, 0), **options)


@pytest.mark.parametrize(("a", "b"), list(product([1, 2, 12], [1e-6, 0.5, 90, 1e9])))
def test_two_betas_match_the_finite_sum(a, b):
    for c, d in product([1e-6, 0.3, 1, 35.5, 1e7], [0.02, 1, 100, 1e9]):
        wins = oracle.beta_exceeds(a, b, c, d)
        mean, other = a / (oracle.mp.mpf(a) + b), c / (oracle.mp.mpf(c) + d)
        gain = mean * oracle.beta_exceeds(a + 1, b, c, d) - other * oracle.beta_exceeds(
            a, b, c + 1, d
        )
        chances, losses = np.array([[wins, 1 - wins], [gain + other - mean, gain]], dtype=float)
        for lowest, order in ((False, 1), (True, -1)):
            found = between(Beta([a, c], [b, d]), lowest=lowest)
            assert_allclose(found.p_best, chances[::order], rtol=0, atol=1e-11)
            assert_allclose(found.expected_loss, losses[::order], rtol=0, atol=1e-11)


@pytest.mark.parametrize("shapes", list(product([0.001, 0.5, 4, 120, 1e6], repeat=2)))
@pytest.mark.parametrize("ratio", [1.0007, 1.2, 30])
def test_two_gammas_match_the_incomplete_beta(shapes, ratio):
    (a, c), means = shapes, [ratio, 1]
    share = (a / ratio) / (oracle.mp.mpf(a / ratio) + c)
    wins, mine, theirs = (
        oracle.beta_tails(*pair, share)[1] for pair in ((a, c), (a + 1, c), (a, c + 1))
    )
    for lowest, winner in ((False, 0), (True, 1)):
        found = between(Gamma(shapes, np.divide(shapes, means)), lowest=lowest)
        assert found.p_best[winner] == pytest.approx(float(wins), abs=1e-11)
        loss = float(ratio * mine - theirs)
        assert found.expected_loss[1 - winner] == pytest.approx(loss, abs=1e-11 * ratio)


@pytest.mark.parametrize("variants", [3, 5, 40, 700])
@pytest.mark.parametrize("spread", [0, 0.1, 5])
def test_many_variants_match_closed_forms(variants, spread):
    weights = np.exp(np.random.default_rng(0).normal(0, spread, variants))
    total = weights.sum()
    powers = between(Beta(weights, 1))  # the highest of these is Beta(total, 1)
    assert_allclose(powers.p_best, weights / total, rtol=0, atol=1e-11)
    assert_allclose(powers.expected_loss, total / (total + 1) - weights / (weights + 1), atol=1e-11)
    waits = between(Gamma(1, weights), lowest=True)  # the lowest of these is Gamma(1, total)
    assert_allclose(waits.p_best, weights / total, rtol=0, atol=1e-11)
    assert_allclose(waits.expected_loss, 1 / weights - 1 / total, rtol=1e-10, atol=1e-11)


def test_a_trillion_trials_keep_their_digits():
    # With a rate of a half the skew vanishes, and the normal limit holds to 1e-12.
    found = compare(successes=[5 * 10**11 - 350_000, 5 * 10**11 + 350_000], trials=10**12)
    assert found.p_best[1] == pytest.approx(stats.norm.cdf(0.7 / 0.5**0.5), abs=1e-11)


@pytest.mark.slow
@given(st.lists(variant, min_size=2, max_size=9), strength, strength, st.booleans())
def test_chances_sum_to_one_and_the_best_mean_loses_least(counts, a, b, lowest):
    k, n = np.transpose(counts)
    found = compare(successes=k, trials=n, prior=Beta(a, b), lowest=lowest)
    assert found.p_best.sum() == pytest.approx(1, abs=1e-10)
    assert min(*found.p_best, *found.expected_loss) >= 0
    mean = found.posterior.mean
    assert mean[found.best] == pytest.approx(mean.min() if lowest else mean.max())
    low, high = found.lift_interval()
    assert (low >= -1).all()
    assert (low <= high + 1e-12).all()


def test_many_comparisons_in_one_call_equal_each_alone():
    random = np.random.default_rng(0)
    n = random.integers(0, 10 ** random.integers(1, 8, (5, 20, 3)))
    k = random.binomial(n, 0.2)
    together = compare(successes=k, trials=n, names="abc", baseline="b")
    intervals = np.array(together.lift_interval())
    for at in [(0, 0), (2, 7), (4, 19)]:
        alone = compare(successes=k[at], trials=n[at], names="abc", baseline="b")
        assert_allclose(together.p_best[at], alone.p_best, atol=1e-12)
        assert_allclose(together.expected_loss[at], alone.expected_loss, atol=1e-12)
        assert_allclose(intervals[:, *at], alone.lift_interval(), rtol=1e-9)
        assert together.best[at] == alone.best


@pytest.mark.parametrize(
    "rates",
    [
        Beta([121, 141], [881, 861]),
        Beta([0.5, 30.5], [0.5, 70.5]),
        Beta([20.5, 10.5], [0.5, 0.5]),
        Beta([2, 1e6], [10, 9e6]),
        Beta([4, 9], [1e9, 1e9]),
        Gamma([14.5, 0.5], [3.5, 2.8]),
    ],
    ids=repr,
)
def test_the_lift_interval_leaves_its_tails_outside(rates):
    peer = rates.to_scipy()
    for ends, tail in zip(between(rates).lift_interval(0.9), (0.05, 0.95), strict=True):
        ratio = 1 + ends[1]
        kink = peer.cdf(1 / ratio)[0]  # where the scaled baseline passes a rate of 1
        below, _ = quad(
            lambda q, r=ratio: peer.cdf(r * peer.ppf(q)[0])[1], 0, 1, points=[kink], epsabs=1e-8
        )
        assert (ends[0], below) == (0, pytest.approx(tail, abs=1e-7))


def test_lift_is_against_the_baseline():
    found = compare(successes=[9, 19, 39], trials=98, names=["a", "b", "c"], baseline="b")
    assert_allclose(found.lift, [-0.5, 0, 1])


@pytest.mark.parametrize("goal", [{}, {"level": 0.999}, {"tolerance": 0.01}])
def test_trials_to_settle_is_the_fewest_that_would(goal):
    now = between(Beta([121, 141], [881, 861]), value=40)
    more, rates = now.trials_to_settle(**goal), now.posterior

    def after(trials):
        return between(Beta.from_mean(rates.mean, 1002 + trials), value=40).settled(**goal)

    assert (now.settled(**goal), after(more - 1), after(more)) == (False, False, True)


def test_trials_to_settle_allows_for_the_exact_test():
    now = compare(successes=[120, 140], trials=1000)
    trials = 1000 + now.trials_to_settle() * np.array([[0.8], [1.2]])
    after = compare(successes=np.round(trials * [0.12, 0.14]), trials=trials.round())
    assert after.settled().tolist() == [False, True]


def test_a_tie_is_settled_only_by_a_tolerance():
    found = compare(successes=[[50, 50], [10, 90]], trials=500)
    assert found.trials_to_settle().tolist() == [np.inf, 0]
    # The loss of a tie is sd(difference) / sqrt(2 pi).
    needed = 2 * (51 / 502) * (451 / 502) / (2 * np.pi * 1e-4**2)
    assert_allclose(found.trials_to_settle(tolerance=1e-4), [needed, 0], rtol=1e-3)


def test_exposure_to_settle_keeps_its_unit():
    years, seconds = (compare(events=[14, 9], exposure=t).trials_to_settle() for t in (3, 3 * 3e7))
    assert seconds == pytest.approx(years * 3e7, rel=1e-3)
    assert years > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"successes": [1], "trials": [2]}, "2 to 2,000 variants, not 1"),
        ({"successes": np.ones(2001)}, "not 2,001"),
        ({"successes": [1, 11]}, r"successes\[1\] is 11"),
        ({"events": [1, 2]}, "either successes and trials, or events and exposure"),
        ({"prior": Gamma(1, 1)}, "successes and trials take a Beta"),
        ({"names": ["a"]}, "names has 1"),
        ({"names": ["a", "a"]}, "Two variants are named 'a'"),
        ({"names": ["old", "new"], "baseline": "olf"}, "Did you mean 'old'"),
        ({"value": -1}, "value is -1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(MinriskError, match=message):
        compare(**{"successes": [1, 2], "trials": 10} | options)
