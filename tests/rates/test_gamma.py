import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from minrisk import Gamma, MinriskError
from tests.rates import oracle
from tests.rates.oracle import mp


@pytest.mark.parametrize("shape", [1e-9, 0.01, 0.5, 1, 3.7, 219, 20_000.5])
@pytest.mark.parametrize("rate", [1e-6, 112, 1e12])
def test_tails_density_and_quantiles_match_mpmath(shape, rate):
    events = Gamma(shape, rate)
    for x in np.array([1e-100, 0.01, 0.98, 1.03, 30, 1e12]) * shape / rate:
        y = mp.mpf(x) * rate
        expected = [
            mp.log(mp.gammainc(shape, 0, y, regularized=True)),
            mp.log(mp.gammainc(shape, y, regularized=True)),
            shape * mp.log(y) - y - mp.loggamma(shape) - mp.log(x),
        ]
        found = [events.logcdf(x), events.logsf(x), events.logpdf(x)]
        assert_allclose(found, np.array(expected, dtype=float), rtol=1e-11, atol=1e-12)
    for q in (1e-20, 0.025, 0.5, 1 - 1e-12):
        if (x := events.ppf(q)) > 1e-280:
            below = mp.gammainc(shape, 0, mp.mpf(x) * rate, regularized=True)
            assert_allclose([float(below), float(1 - below)], [q, 1 - q], rtol=1e-10)


@pytest.mark.parametrize("prior", [(2, 1), (1e-6, 1e-6), (1e9, 1e12)])
@pytest.mark.parametrize(("k", "exposure"), [(0, 1e-3), (217, 111), (3, 1e9), (10**11, 3e13)])
def test_evidence_and_predictive_match_mpmath(prior, k, exposure):
    events = Gamma(*prior).update(events=k, exposure=exposure)
    expected = oracle.log_negative_binomial(*prior, k, exposure)
    assert_allclose(events.log_evidence, float(expected), rtol=1e-9)
    logs = [oracle.log_negative_binomial(events.shape, events.rate, j, 2.5) for j in range(6)]
    assert_allclose(events.predictive(5, exposure=2.5), np.exp(np.array(logs, float)), rtol=1e-11)


def test_moments_and_shortest_regions():
    events = Gamma([0.5, 1, 9], 2)
    peer = events.to_scipy()
    assert_allclose([events.mean, events.variance, events.mode], [*peer.stats(), [0, 0, 4]])
    [(low, high)] = events.hdi(0.9)
    assert_allclose(peer.cdf(high) - peer.cdf(low), 0.9)
    assert_allclose([*low[:2], peer.pdf(low)[2]], [0, 0, peer.pdf(high)[2]])
    assert_allclose(events.pdf(0), [np.inf, 2, 0])
    assert_allclose(events.sample(4000, seed=0).mean(axis=-1), events.mean, rtol=0.05)
    assert events.predictive(2, exposure=0).tolist() == [[1, 0, 0]] * 3


@given(st.lists(st.tuples(st.integers(0, 10**6), st.floats(1e-3, 1e6)), min_size=1, max_size=5))
def test_batch_equals_sequential(batches):
    stepwise = prior = Gamma(2, 0.5)
    for k, exposure in batches:
        stepwise = stepwise.update(events=k, exposure=exposure)
    k, exposure = np.sum(batches, axis=0)
    at_once = prior.update(events=k, exposure=exposure)
    for name in ("shape", "rate", "prior_weight", "log_evidence"):
        assert getattr(stepwise, name) == pytest.approx(getattr(at_once, name))


def test_the_unit_of_exposure_makes_no_difference_under_jeffreys_prior():
    in_years, in_days = (Gamma.jeffreys().update(events=3, exposure=t) for t in (2, 730))
    assert_allclose(in_years.interval(), np.multiply(in_days.interval(), 365))
    assert in_years.prior_weight == 0
    assert np.isnan(in_years.log_evidence)


def test_priors_from_a_mean_and_from_a_belief():
    assert repr(Gamma.from_mean(2, 10)) == "Gamma(20, 10)"
    low, high = [1, 1e-9, 999], [3, 1e3, 1000]
    assert_allclose(Gamma.from_belief(low, high, 0.8).interval(0.8), [low, high], rtol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gamma(1, 0), "rate is 0, but must be above 0"),
        (lambda: Gamma(1, 1).update(events=[0, 2], exposure=0), r"exposure\[1\] is 0"),
        (lambda: Gamma(1, 1).update(events=0, exposure=-1), "exposure is -1"),
        (lambda: Gamma(1, 1).update(events=-1, exposure=1), "events is -1"),
        (lambda: Gamma.uniform().update(events=0, exposure=0), "exposure is 0"),
        (lambda: Gamma.jeffreys().interval(), "until it is updated"),
    ],
)
def test_impossible_input_is_refused_by_name_and_position(call, message):
    with pytest.raises(MinriskError, match=message):
        call()
