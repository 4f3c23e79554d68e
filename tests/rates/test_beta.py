import math
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx  # noqa: PT013

from minrisk import Beta, MinriskError
from tests.rates import oracle

SIZES = [1e-9, 0.01, 0.5, 1, 3.7, 1e4 + 0.5, 1e9]
SHAPES = list(product(SIZES, SIZES))
parameters = st.floats(-30, 15).map(lambda power: min(max(10.0**power, 1e-30), 1e15))
counts = st.tuples(st.integers(0, 10**9), st.integers(0, 10**9)).map(sorted)


def close(expected, rel=1e-10):
    return approx(float(expected), rel=rel, abs=0)


@pytest.mark.parametrize(("a", "b"), SHAPES)
def test_tails_density_and_quantiles_match_mpmath(a, b):
    rate = Beta(a, b)
    for x in (1e-200, 1e-9 * 3, 0.03, 0.49, 0.9, 1 - 1e-12):
        logs = [
            oracle.mp.log(value)
            for value in (*oracle.beta_tails(a, b, x), oracle.beta_density(a, b, x))
        ]
        found = [rate.logcdf(x), rate.logsf(x), rate.logpdf(x)]
        assert found == approx([float(value) for value in logs], rel=1e-11, abs=1e-12)
    for q in (1e-100, 1e-8, 0.025, 0.2, 0.975, 1 - 1e-12):
        x = rate.ppf(q)
        low, high = x * (1 - 1e-11), max(x * (1 + 1e-11), 1e-280)
        assert low < 1e-280 or oracle.beta_tails(a, b, low)[0] <= q
        assert high >= 1 or oracle.beta_tails(a, b, high)[0] >= q


@pytest.mark.parametrize(
    ("a", "b"), [(0.15, 0.3), (0.9, 0.2), (1.05, 2), (3, 1e9), (1e7, 3e9), (40, 2)]
)
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999999])
def test_the_shortest_region_has_its_mass_and_equal_density_at_its_ends(a, b, level):
    pieces = Beta(a, b).hdi(level)
    low, high = pieces[0] if a > 1 else (pieces[0][1], pieces[1][0])
    tails = oracle.beta_tails(a, b, low)[0] + oracle.beta_tails(a, b, high)[1]
    assert tails == close(1 - level if a > 1 else level, rel=1e-8)
    assert oracle.beta_density(a, b, low) == close(oracle.beta_density(a, b, high), rel=1e-7)


def test_shapes_side_by_side_in_one_array():
    rates = Beta([1, 0.5, 1, 0.5, 3, 2, 1 + 1e-9], [1, 0.5, 0.5, 1, 1, 2, 4])
    assert_allclose(rates.mode, [np.nan, np.nan, 1, 0, 1, 0.5, 1e-9 / 3], rtol=1e-6)
    (low, high), (second, _) = rates.hdi(0.75)
    assert_allclose(low[[0, 1, 2, 3, 4, 6]], [0.125, 0, 1 - 0.75**2, 0, 0.25 ** (1 / 3), 0])
    assert_allclose(high[[0, 2, 3, 4, 6]], [0.875, 1, 0.75**2, 1, 1 - 0.25**0.25])
    assert np.isfinite(second).tolist() == [False, True] + [False] * 5


@pytest.mark.parametrize("prior", [(1, 1), (1e-6, 0.5), (7.5, 157.25), (3e11, 7e11)])
@pytest.mark.parametrize(("k", "n"), [(1, 1), (0, 40), (17, 40), (3, 10**9), (3 * 10**11, 10**12)])
def test_evidence_and_predictive_match_mpmath(prior, k, n):
    rate = Beta(*prior).update(successes=k, trials=n)
    expected = oracle.log_beta_binomial(*prior, k, n)
    assert rate.log_evidence == close(expected, 1e-9)
    sequence = expected - oracle.mp.log(oracle.mp.binomial(n, k))
    assert rate.log_evidence_sequence == close(sequence, 1e-9)
    chances = [oracle.mp.exp(oracle.log_beta_binomial(rate.a, rate.b, j, 6)) for j in range(7)]
    assert_allclose(rate.predictive(6), np.array(chances, dtype=float), rtol=1e-11)


def test_the_ends_of_the_range():
    rates = Beta([0.5, 1, 2], 3)
    assert_allclose(rates.pdf([[-1], [0], [1], [2]]), [[0] * 3, [np.inf, 3, 0], [0] * 3, [0] * 3])
    assert Beta(2, 3).cdf([-np.inf, 0, 1, 7]).tolist() == [0, 0, 1, 1]
    assert Beta(2, 3).sf([-1, 0, 1, np.inf]).tolist() == [1, 1, 0, 0]
    assert Beta(2, 3).ppf([0, 1]).tolist() == [0, 1]


@given(parameters, parameters, st.floats(0.5, 1 - 1e-12), st.floats(0, 1))
def test_any_parameters_give_sound_answers(a, b, level, x):
    rate = Beta(a, b)
    low, high = rate.interval(level)
    assert 0 <= low <= high <= 1
    assert all(0 <= low <= high <= 1 for low, high in rate.hdi(level))
    assert rate.cdf(x) + rate.sf(x) == approx(1, abs=1e-9)
    assert rate.predictive(3).sum() == approx(1, abs=1e-11)


@given(st.lists(counts, min_size=1, max_size=5))
def test_batch_equals_sequential(batches):
    stepwise = prior = Beta(0.3, 2.1)
    for k, n in batches:
        stepwise = stepwise.update(successes=k, trials=n)
    k, n = np.sum(batches, axis=0)
    at_once = prior.update(successes=k, trials=n)
    for name in ("a", "b", "prior_weight", "log_evidence", "log_evidence_sequence"):
        assert getattr(stepwise, name) == getattr(at_once, name)
    weight = at_once.prior_weight
    assert at_once.mean == approx(weight * prior.mean + (1 - weight) * k / max(n, 1))


def test_outcomes_lie_along_the_last_axis():
    assert repr(Beta(1, 1).update([True, False, True])) == "Beta(3, 2)"
    assert repr(Beta(1, 1).update(1).update([])) == "Beta(2, 1)"
    assert repr(Beta(1, 1).update([[1, 1, 1], [0, 0, 1]])) == "Beta([4., 2.], [1., 3.])"


def test_small_integer_types_do_not_wrap():
    most = np.array([255], dtype=np.uint8)
    rate = Beta(most, most).update(successes=most, trials=most).update(np.ones(300, np.int8))
    assert (rate.a.tolist(), rate.b.tolist()) == ([810], [255])


def test_changing_an_array_leaves_the_posterior_alone():
    successes = np.array([1.0, 2.0])
    rate = Beta(1, 1).update(successes=successes, trials=5)
    successes[:] = rate.a[:] = 0
    assert rate.a.tolist() == [2, 3]


@pytest.mark.slow
def test_many_groups_get_the_same_answers_as_few():
    random = np.random.default_rng(0)
    trials = (10 ** random.uniform(0, 7, 40_000)).astype(int)
    rates = Beta(0.5, 0.5).update(successes=random.binomial(trials, 0.1), trials=trials)
    low, high = rates.interval()
    assert_allclose(rates.to_scipy().cdf([low, high]), [[0.025], [0.975]] * np.ones(40_000), 1e-9)
    script = f"""
import sys, minrisk
print(minrisk.Beta({rates.a[-50:].tolist()}, {rates.b[-50:].tolist()}).interval()[0].tolist())
assert not {{"numba", "scipy"}} & set(sys.modules)"""
    uncompiled = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert np.array(uncompiled.strip("[]\n").split(","), dtype=float) == approx(
        low[-50:], rel=1e-13
    )


def test_samples_are_seeded_and_follow_the_distribution():
    rates = Beta([2, 50], [5, 1])
    draws = rates.sample(4000, seed=1)
    assert_array_equal(draws, rates.sample(4000, seed=1))
    assert_allclose(draws.mean(axis=-1), rates.mean, atol=0.01)
    assert isinstance(Beta(1, 1).sample(seed=1), float)


def test_named_priors():
    assert repr([Beta.uniform(), Beta.jeffreys()]) == "[Beta(1, 1), Beta(0.5, 0.5)]"
    assert repr(Beta.from_mean(0.05, 200)) == "Beta(10, 190)"


def test_a_belief_is_the_interval_of_its_prior():
    low, high, level = np.transpose(
        [(0.02, 0.08, 0.9), (1e-9, 1e-7, 0.99), (0.001, 0.999, 0.5), (0.4999, 0.5001, 0.8)]
    )
    assert_allclose(Beta.from_belief(low, high, level).interval(level), [low, high], rtol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Beta(1, 1).update(successes=11, trials=10), "successes is 11, .* 10 trials"),
        (lambda: Beta(1, 1).update(successes=[1, -1], trials=5), r"successes\[1\] is -1"),
        (lambda: Beta(1, 1).update(successes=1, trials=[[2, math.nan]]), r"trials\[0, 1\] is NaN"),
        (lambda: Beta(1, 1).update(successes=0.12, trials=5), "whole number"),
        (lambda: Beta(1, 1).update(successes=1, trials=math.inf), "trials is inf"),
        (lambda: Beta(1, 1).update(successes=1), "trials is missing"),
        (lambda: Beta(1, 1).update(successes=[1, 2], trials=[3, 4, 5]), "shapes do not match"),
        (lambda: Beta([1, 2], 1).update(successes=[1, 2, 3], trials=5), "shapes do not match"),
        (lambda: Beta(1, 1).update([0, 1, 2]), r"outcomes\[2\] is 2"),
        (lambda: Beta(1, 1).update(["yes"]), "outcomes must be a number"),
        (lambda: Beta(1, 1).update([1], trials=1), "not both"),
        (lambda: Beta(1, 1).update(np.ma.array([1, 1], mask=[0, 1])), r"outcomes\[1\] is NaN"),
        (lambda: Beta(1, [1, 0]), r"b\[1\] is 0, but must be above 0"),
        (lambda: Beta(1, 1).interval(95), "level is 95"),
        (lambda: Beta(1, 1).ppf(2), "q is 2"),
        (lambda: Beta(1, 1).predictive(10**9), "at most 1,000,000"),
        (lambda: Beta(np.ones(1000), 1).predictive(10**5), "20,000,000 chances"),
        (lambda: Beta.from_belief(0.08, 0.02), "high is 0.02, but must be above low"),
        (lambda: Beta.from_belief(0.5, 0.5 + 1e-12), "too narrow"),
    ],
)
def test_impossible_input_is_refused_by_name_and_position(call, message):
    with pytest.raises(MinriskError, match=message):
        call()
