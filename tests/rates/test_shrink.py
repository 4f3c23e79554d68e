import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize

from minrisk import MinriskError, MinriskWarning, shrink


def published(shared, name, successes, trials):
    table = pl.read_csv(shared / "data" / "rates" / f"{name}.csv")
    return table, shrink(successes=table[successes], trials=table[trials])


@pytest.mark.parametrize(
    ("name", "successes", "trials", "prior"),
    [
        ("rat_tumours", "tumours", "rats", (2.3416, 14.1148)),
        ("efron_morris", "hits", "at_bats", (210.55, 582.69)),
        ("kidney_cancer", "deaths_1980_84", "pop_1980_84", (14.850, 304848)),
    ],
)
def test_published_fits(shared, name, successes, trials, prior):
    _, found = published(shared, name, successes, trials)
    assert_allclose([found.prior.a, found.prior.b], prior, rtol=4e-5)


def test_shrunk_batting_averages_predict_the_rest_of_the_season(shared):
    table, found = published(shared, "efron_morris", "hits", "at_bats")
    raw, shrunk = (
        ((guess - table["rest_average"].to_numpy()) ** 2).sum()
        for guess in (table["hits"].to_numpy() / 45, found.posterior.mean)
    )
    assert raw / shrunk == pytest.approx(3.30, abs=0.005)


def test_missouri_pools_completely(shared):
    _, found = published(shared, "missouri_cancer", "deaths", "at_risk")
    assert found.pooled
    assert_allclose(found.posterior.mean, 0.000993, atol=5e-7)


def likeliest(log_pmf, start):
    options = {"xatol": 1e-7, "fatol": 1e-9}
    fit = minimize(
        lambda x: -log_pmf(*np.exp(x)).sum(), np.log(start), method="Nelder-Mead", options=options
    )
    return np.exp(fit.x)


@pytest.mark.parametrize(("a", "b", "most"), [(0.2, 0.3, 12), (3, 40, 300), (15, 3e4, 10**6)])
def test_the_prior_is_the_likeliest(a, b, most):
    random = np.random.default_rng(0)
    n = random.integers(0, most, 200)
    k = random.binomial(n, random.beta(a, b, 200))
    found = shrink(successes=k, trials=n)
    expected = likeliest(lambda a, b: stats.betabinom.logpmf(k, n, a, b), (a, b))
    assert_allclose([found.prior.a, found.prior.b], expected, rtol=1e-3)
    assert_allclose(found.posterior.a, found.prior.a + k)
    assert found.rank.tolist() == stats.rankdata(-found.posterior.mean, "min").tolist()


def test_the_prior_for_events_is_the_likeliest():
    random = np.random.default_rng(0)
    t = random.uniform(0.1, 50, 200)
    k = random.poisson(t * random.gamma(3, 1 / 8, 200))
    prior = shrink(events=k, exposure=t).prior
    expected = likeliest(
        lambda shape, rate: stats.nbinom.logpmf(k, shape, rate / (rate + t)), (3, 8)
    )
    assert_allclose([prior.shape, prior.rate], expected, rtol=1e-5)


def test_the_higher_of_two_peaks_wins():
    # Two huge groups that agree favour pooling; many small ones that differ, a weak prior.
    for small, pooled in ((2, True), (12, False)):
        k, n = [500_000] * 2 + [1, 7] * small, [1_000_000] * 2 + [8, 8] * small
        assert shrink(successes=k, trials=n).pooled == pooled


@pytest.mark.parametrize(
    ("counts", "together"),
    [
        ({"successes": [10, 20, 0], "trials": [100, 200, 0]}, "Beta(30, 270)"),
        ({"successes": [0, 0], "trials": [10, 30]}, "Beta(0.5, 40.5)"),
        ({"successes": [10, 30], "trials": [10, 30]}, "Beta(40.5, 0.5)"),
        ({"successes": [1, 0, 0], "trials": 1}, "Beta(1, 2)"),
        ({"successes": [3], "trials": [9]}, "Beta(3, 6)"),
        ({"successes": [10**11] * 50, "trials": 10**12}, "Beta(5000000000000, 45000000000000)"),
        ({"events": [2, 4], "exposure": [1, 2]}, "Gamma(6, 3)"),
        ({"events": [0, 0], "exposure": [1, 2]}, "Gamma(0.5, 3)"),
    ],
)
def test_groups_that_do_not_differ_share_one_rate(counts, together):
    found = shrink(**counts)
    assert (found.pooled, repr(found.prior), set(found.rank)) == (True, together, {1})
    assert_allclose(found.posterior.mean, found.prior.mean)


def test_all_or_nothing_groups_keep_their_own_rates():
    with pytest.warns(MinriskWarning, match="too unlike"):
        found = shrink(successes=[0, 10, 0], trials=10)
    assert_allclose(found.posterior.mean, [0, 1, 0], atol=1e-4)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@given(
    st.lists(
        st.tuples(st.integers(0, 10**9), st.integers(1, 10**9)).map(sorted), min_size=1, max_size=6
    )
)
def test_each_mean_lies_between_its_own_rate_and_the_priors(counts):
    k, n = np.transpose(counts)
    for found in (shrink(successes=k, trials=n), shrink(events=k, exposure=n)):
        mean = found.posterior.mean
        assert ((mean - k / n) * (mean - found.prior.mean) <= 1e-15).all()


@pytest.mark.parametrize("trials", [[], [0, 0], 5, [[5, 5]]])
def test_it_takes_one_list_with_some_trials(trials):
    with pytest.raises(MinriskError, match="one list of groups"):
        shrink(successes=0, trials=trials)


def groups_of(kind, random, groups=8):
    """The groups' true rates, and their counts."""
    sizes = random.integers(10, 60, groups)
    if kind == "events":
        rates = random.gamma(10, 0.02, groups)
        return rates, {"events": random.poisson(rates * sizes), "exposure": sizes}
    rates = random.beta(10, 30, groups)
    if kind == "trials":
        return rates, {"successes": random.binomial(sizes, rates), "trials": sizes}
    shares = stats.betabinom.pmf(range(5), 4, 2 * rates[:, None], 2 - 2 * rates[:, None])
    return 1 + 4 * rates, {"rating_counts": random.multinomial(sizes, shares)}


@pytest.mark.parametrize("kind", ["trials", "events", "ratings"])
def test_the_intervals_allow_for_a_prior_learned_from_eight_groups(kind):
    random, inside = np.random.default_rng(0), []
    for truth, counts in (groups_of(kind, random) for _ in range(80)):
        low, high = shrink(**counts).interval()
        inside.append((low <= truth) & (truth <= high))
    assert 0.92 <= np.mean(inside) <= 0.985


@pytest.mark.parametrize("kind", ["trials", "events"])
def test_with_very_many_groups_the_prior_is_as_good_as_known(kind):
    found = shrink(**groups_of(kind, np.random.default_rng(0), 5000)[1])
    first = [end[:50] for end in found.interval()]
    assert_allclose(first, found.posterior[:50].interval(), rtol=5e-3)


def test_two_grades_shrink_as_successes_do():
    k, n = np.array([1, 30, 90, 12]), np.array([1, 100, 120, 80])
    rated = shrink(rating_counts=np.column_stack([n - k, k]), grades=[0, 1])
    plain = shrink(successes=k, trials=n)
    assert_allclose(rated.interval(), plain.interval(), rtol=1e-6)
    assert_allclose(rated.mean, plain.mean, atol=0.05)
