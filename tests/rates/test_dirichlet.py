import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from minrisk import Beta, Dirichlet, MinriskError

PRIOR, COUNTS = np.array([0.5, 2, 1, 3]), np.array([4, 0, 9, 2])
SEEN, PEER = Dirichlet(PRIOR).update(counts=COUNTS), stats.dirichlet(PRIOR + COUNTS)


def test_it_matches_scipy():
    x = [0.2, 0.1, 0.4, 0.3]
    assert_allclose([SEEN.mean, SEEN.variance], [PEER.mean(), PEER.var()])
    assert_allclose([SEEN.logpdf(x), SEEN.pdf(x)], [PEER.logpdf(x), SEEN.to_scipy().pdf(x)])
    assert SEEN.pdf([[0.5, 0.5, 0.5, 0.5], [-0.1, 0.5, 0.5, 0.1]]).tolist() == [0, 0]
    assert_allclose(SEEN.interval(0.9), stats.beta.interval(0.9, PEER.alpha, 21.5 - PEER.alpha))
    assert_allclose(SEEN.predictive(3)[2], stats.betabinom.pmf(range(4), 3, 10, 11.5))


def test_the_evidence():
    evidence = stats.dirichlet_multinomial.logpmf(COUNTS, PRIOR, 15)
    orders = stats.multinomial.logpmf(COUNTS, 15, [0.25] * 4) + 15 * np.log(4)
    assert_allclose([SEEN.log_evidence, SEEN.log_evidence_sequence], [evidence, evidence - orders])


def test_two_categories_are_a_beta():
    two, beta = Dirichlet([2, 8]).update([0, 1, 1, 0, 0]), Beta(2, 8).update(successes=3, trials=5)
    assert_allclose([two.mode[0], two.prior_weight], [beta.mode, beta.prior_weight])
    assert_allclose(two.average([1, 0]).interval(), beta.interval())


def test_how_the_updates_were_split_leaves_no_trace():
    steps = Dirichlet(PRIOR).update(counts=[1, 0, 9, 0]).update([0, 3, 0, 3, 0])
    assert (repr(steps), steps.log_evidence) == ("Dirichlet([4.5, 2, 10, 5])", SEEN.log_evidence)


def test_arrays_hold_separate_distributions():
    both = Dirichlet(PRIOR).update(counts=[COUNTS[::-1], COUNTS])
    assert (repr(both[1]), both.log_evidence[1]) == (repr(SEEN), SEEN.log_evidence)
    assert (both.sample().shape, both.sample(7).shape) == ((2, 4), (2, 4, 7))


def test_named_priors():
    assert Dirichlet.jeffreys(3).alpha.tolist() == [0.5] * 3
    assert_allclose(Dirichlet.from_mean([0.1, 0.2, 0.7], 20).alpha, [2, 4, 14])
    assert np.isnan(Dirichlet.uniform(3).mode).all()


def test_samples_and_the_mean_score():
    draws = SEEN.sample(100_000, seed=0)
    assert_allclose(np.cov(draws), PEER.cov(), atol=2e-4)
    scores, mean = np.array([-1, 0, 2, 5]), SEEN.average([-1, 0, 2, 5])
    assert_allclose(
        [mean.mean, mean.variance], [scores @ PEER.mean(), scores @ PEER.cov() @ scores]
    )
    grid = np.linspace(-1, 5, 25)
    assert_allclose(mean.cdf(grid), (scores @ draws < grid[:, None]).mean(axis=1), atol=0.015)
    assert np.trapezoid(mean.pdf(grid), grid) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Dirichlet(3), "at least 2 categories"),
        (lambda: Dirichlet([1, 0]), r"alpha\[1\] is 0"),
        (lambda: SEEN.update(counts=[1, 2]), "each of 4 categories"),
        (lambda: SEEN.update([4]), "from 0 to 3"),
        (lambda: SEEN.update([1], counts=COUNTS), "not both"),
        (lambda: SEEN.average([1, 1, 1, 1]), "not all the same"),
        (lambda: Dirichlet.from_mean([0.5, 0.6], 2), "must be 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(MinriskError, match=message):
        call()
