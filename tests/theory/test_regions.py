"""Boundaries and errors on the number line, against closed forms and mpmath."""

import math
from fractions import Fraction
from itertools import pairwise

import mpmath as mp
import numpy as np
import pytest
from scipy import stats
from scipy.stats import norm

from minrisk import MinriskError, Problem
from tests.theory.exact import close, gaussian_answer, mass

ZERO_ONE = [[0, 1], [1, 0]]
EVEN = [0.5, 0.5]
TANGENT = 2 * math.exp(1 / 6)  # the cost at which N(1, 1) just touches N(0, 2)

HARD_GAUSSIANS = {
    "nearly equal variances": ([0, 2], [1, 1 + 1e-12], EVEN, ZERO_ONE),
    "variances one bit apart": ([0, 2], [1, 1 + 2**-52], EVEN, ZERO_ONE),
    "nearly equal means": ([0, 1e-9], [1, 1], [0.4, 0.6], ZERO_ONE),
    "very close boundaries": ([0, 1], [2, 1], EVEN, [[0, TANGENT * (1 - 1e-12)], [1, 0]]),
    "boundaries that just fail": ([0, 1], [2, 1], EVEN, [[0, TANGENT * (1 + 1e-12)], [1, 0]]),
    "error of 1e-50": ([0, 30], [1, 1], EVEN, ZERO_ONE),
    "error of 1e-250": ([0, 100], [1, 2], [0.9, 0.1], ZERO_ONE),
    "tiny scale": ([0, 2e-200], [1e-200, 3e-200], EVEN, ZERO_ONE),
    "huge offset": ([1e12, 1e12 + 0.002], [0.001, 0.0017], [0.3, 0.7], ZERO_ONE),
    "a needle": ([0, 1], [1, 1e-12], EVEN, ZERO_ONE),
    "unlike scales at once": ([0, 2, 1e12], [1, 1, 0.5], [0.2, 0.3, 0.5], 1 - np.eye(3)),
    "zero prior": ([0, 2, 1], [1, 1 + 1e-9, 50], [0.5, 0.5, 0], 1 - np.eye(3)),
    "widths far apart": ([0, 0], [1e-100, 1e100], EVEN, ZERO_ONE),
    "tiny prior": ([0, 2], [1, 1], [1e-200, 1], ZERO_ONE),
    "gains": ([0, 2], [1, 2], [0.6, 0.4], [[-3, 1], [2, -10]]),
    "reject on both sides": ([0, 2], [1, 1.01], EVEN, [[0, 1, 0.1], [1, 0, 0.1]]),
    "reject that barely pays": ([0, 2], [1, 1], EVEN, [[0, 1, 0.5 - 1e-10], [1, 0, 0.5 - 1e-10]]),
    "reject that only ties": ([0, 2], [1, 1], EVEN, [[0, 1, 0.5], [1, 0, 0.5]]),
    "an action that is never worse": ([0, 2], [1, 1], EVEN, [[0, 0], [1, 0]]),
    "wrong is cheaper": ([0, 2], [1, 1], EVEN, [[1, 0], [0, 1]]),
    "twins": ([1, 1, 0], [1, 1, 1.2], [0.25, 0.25, 0.5], 1 - np.eye(3)),
    "three meet at a point": ([-1, 0, 1], [1, 1, 1], [0.4, 0.2, 0.4], 1 - np.eye(3)),
    "many classes": (np.arange(20), np.linspace(0.5, 2, 20), [0.05] * 20, 1 - np.eye(20)),
}


@pytest.mark.parametrize("case", HARD_GAUSSIANS)
def test_hard_gaussians(case):
    means, sds, priors, loss = HARD_GAUSSIANS[case]
    answer = Problem(map(norm, means, sds), priors, loss).solve()
    boundaries, decisions, confusion = gaussian_answer(means, sds, priors, loss)
    assert answer.decisions == decisions
    assert answer.boundaries == close(boundaries, rel=1e-12)
    assert answer.confusion == close(confusion, rel=1e-10)


@pytest.mark.parametrize("seed", range(40))
def test_random_gaussians(seed):
    random = np.random.default_rng(seed)
    size = random.integers(2, 6)
    means, sds = random.normal(size=size) * 5, 10 ** random.uniform(-2, 2, size)
    priors = random.dirichlet(np.ones(size))
    loss = (1 - np.eye(size)) * 10 ** random.uniform(-3, 3, (size, 1))
    answer = Problem(map(norm, means, sds), priors, loss).solve()
    boundaries, decisions, confusion = gaussian_answer(means, sds, priors, loss)
    assert answer.decisions == decisions
    assert answer.boundaries == close(boundaries, rel=1e-10)
    assert answer.confusion == close(confusion, rel=1e-10)


@mp.workdps(40)
def test_a_reject_among_three_classes_has_no_closed_form_but_is_as_exact():
    means, sds, priors = [-2, 0, 3], [1, 0.7, 1.5], [0.3, 0.3, 0.4]
    loss = [[0, 1, 4, 0.2], [2, -1, 1, 0.2], [1, 3, 0, 0.2]]
    answer = Problem(map(norm, means, sds), priors, loss).solve()

    def saving(a, b):
        terms = list(zip(priors, means, sds, loss, strict=True))
        return lambda x: (
            sum(p * mp.npdf(x, m, s) * (row[a] - row[b]) for p, m, s, row in terms)
            / sum(mp.npdf(x, m, s) for m, s in zip(means, sds, strict=True))
        )

    assert answer.decisions == [2, 3, 0, 3, 1, 3, 2]
    pairs = zip(pairwise(answer.decisions), answer.boundaries, strict=True)
    roots = [mp.findroot(saving(*pair), (x - 0.01, x + 0.01)) for pair, x in pairs]
    assert answer.boundaries == close(roots, rel=1e-12)
    rejected = [
        sum(mass(*roots[k : k + 2], m, s) for k in (0, 2, 4))
        for m, s in zip(means, sds, strict=True)
    ]
    assert answer.confusion[:, 3] == close(rejected, rel=1e-11)


def cauchy_tail(z):
    return math.atan(1 / z) / math.pi


# Two classes with equal priors: their boundaries, decisions and error probability.
CLOSED_FORMS = {
    "exponential": (
        [stats.expon(), stats.expon(scale=2)],
        ([2 * math.log(2)], [0, 1], (0.25 + 0.5) / 2),
    ),
    "cauchy, whose ratio tends to 1": ([stats.cauchy(-1), stats.cauchy(1)], ([0], [0, 1], 0.25)),
    "cauchy scales": (
        [stats.cauchy(0, 1), stats.cauchy(0, 4)],
        ([-2, 2], [1, 0, 1], 2 * cauchy_tail(2)),
    ),
    "cauchy far apart": (
        [stats.cauchy(0), stats.cauchy(2e12)],
        ([1e12], [0, 1], cauchy_tail(1e12)),
    ),
    "laplace": ([stats.laplace(0), stats.laplace(2)], ([1], [0, 1], math.exp(-1) / 2)),
    "laplace far apart": (
        [stats.laplace(0), stats.laplace(400)],
        ([200], [0, 1], math.exp(-200) / 2),
    ),
    "logistic at a huge offset": (
        [stats.logistic(1e15), stats.logistic(1e15 + 0.375)],
        ([1e15], [0, 1], 1 / (1 + math.exp(0.1875))),
    ),
    "nested uniforms": ([stats.uniform(0, 4), stats.uniform(1, 1)], ([1, 2], [0, 1, 0], 0.125)),
    "uniforms that tie": ([stats.uniform(0, 2), stats.uniform(1, 2)], ([2], [0, 1], 0.25)),
    "uniforms that touch": ([stats.uniform(0.1, 0.2), stats.uniform(0.3, 1)], ([0.3], [0, 1], 0)),
    "disjoint uniforms": ([stats.uniform(5, 1), stats.uniform(0, 1)], ([3], [1, 0], 0)),
    "a narrow uniform": (
        [stats.uniform(0, 1), stats.uniform(0.5, 2**-40)],
        ([0.5, 0.5 + 2**-40], [0, 1, 0], 2**-41),
    ),
    "infinite densities": (
        [stats.beta(0.5, 1), stats.beta(1, 0.5)],
        ([0.5], [0, 1], 1 - math.sqrt(0.5)),
    ),
    "pareto": ([stats.pareto(2), stats.pareto(1)], ([2], [0, 1], (0.25 + 0.5) / 2)),
    "large gamma shapes": (
        [stats.gamma(5000), stats.gamma(5001)],
        ([5000], [0, 1], (stats.gamma.sf(5000, 5000) + stats.gamma.cdf(5000, 5001)) / 2),
    ),
    "identical": ([stats.t(3), stats.t(3)], ([], [0], 0.5)),
    "histograms": (
        [stats.rv_histogram((counts, [0, 1, 2, 3])) for counts in ([3, 0, 1], [1, 3, 0])],
        ([1, 2], [0, 1, 0], 0.125),
    ),
    "geometric": ([stats.geom(0.5), stats.geom(0.25)], ([2.5], [0, 1], (0.25 + 7 / 16) / 2)),
    "binomials that tie at 2": (
        [stats.binom(4, 0.75), stats.binom(4, 0.25)],
        ([1.5], [1, 0], (13 + 67) / 512),
    ),
    "certain outcomes": ([stats.bernoulli(0), stats.bernoulli(1)], ([0.5], [0, 1], 0)),
    "listed values": (
        [
            stats.rv_discrete(values=([0.1, 0.2, 0.3], chances))
            for chances in ([0.5, 0.1, 0.4], [0.2, 0.7, 0.1])
        ],
        ([0.15, 0.25], [0, 1, 0], 0.2),
    ),
}


@pytest.mark.parametrize("case", CLOSED_FORMS)
def test_other_families(case):
    classes, (boundaries, decisions, error) = CLOSED_FORMS[case]
    answer = Problem(classes).solve()
    assert answer.decisions == decisions
    assert answer.boundaries == close(boundaries, rel=1e-10)
    slack = 1e-15 * (error == 0)
    assert answer.error_probability == pytest.approx(error, rel=1e-10, abs=slack)


@pytest.mark.parametrize(("mean", "sd", "other_sd"), [(1, 1e-30, 1), (-1e300, 1e-15, 1e200)])
def test_a_class_narrower_than_the_doubles_around_it_keeps_its_region(mean, sd, other_sd):
    answer = Problem([norm(mean, sd), norm(0, other_sd)]).solve()
    assert answer.decisions == [1, 0, 1]
    assert answer.error_probability < 1e-28


def test_lognormals_are_gaussians_in_the_log():
    answer = Problem([stats.lognorm(1), stats.lognorm(1.05, scale=math.exp(2))]).solve()
    boundaries, decisions, confusion = gaussian_answer([0, 2], [1, 1.05], EVEN, ZERO_ONE)
    assert answer.decisions == decisions
    assert answer.boundaries == close([mp.exp(b) for b in boundaries], rel=1e-10)
    assert answer.confusion == close(confusion, rel=1e-10)


def test_a_narrow_region_between_landmarks_is_found():
    loss = [[0, TANGENT * (1 - 1e-9)], [1, 0]]
    answer = Problem([stats.lognorm(2), stats.lognorm(1, scale=math.e)], loss=loss).solve()
    boundaries, decisions, _ = gaussian_answer([0, 1], [2, 1], EVEN, loss)
    assert answer.decisions == decisions == [0, 1, 0]
    assert answer.boundaries == close([mp.exp(b) for b in boundaries], rel=1e-9)


def test_a_density_that_scipy_rounds_to_zero_makes_no_boundary():
    answer = Problem([norm(), stats.laplace()]).solve()
    root = math.sqrt(1 + 2 * math.log(2 / math.sqrt(math.tau)))
    assert answer.boundaries == close([-1 - root, root - 1, 1 - root, 1 + root], rel=1e-12)


def test_a_ratio_that_rests_on_the_threshold_makes_no_boundary():
    classes = [stats.laplace(0), stats.laplace(1)]
    answer = Problem(classes, loss=[[0, math.e], [1, 0]]).solve()
    assert answer.decisions == [0]


@pytest.mark.parametrize("rates", [(3, 8), (0.001, 0.002), (10, 400), (1e6, 1.002e6)])
def test_poisson(rates):
    low, high = rates
    last = math.floor((high - low) / math.log(high / low))
    answer = Problem(map(stats.poisson, rates)).solve()
    assert answer.boundaries == [last + 0.5]
    with mp.workdps(120):
        below = [mp.gammainc(last + 1, rate, regularized=True) for rate in rates]
        assert answer.confusion == close([[p, 1 - p] for p in below])


@pytest.mark.parametrize("seed", range(10))
def test_binomials_against_exact_enumeration(seed):
    random = np.random.default_rng(seed)
    chances = [Fraction(int(k), 64) for k in random.integers(1, 64, 3)]
    loss = random.integers(-2, 9, (3, 4)).tolist()
    confusion = [[Fraction(0)] * 4 for _ in chances]
    for k in range(61):
        masses = [math.comb(60, k) * p**k * (1 - p) ** (60 - k) for p in chances]
        risks = [sum(m * row[j] for m, row in zip(masses, loss, strict=True)) for j in range(4)]
        for row, m in zip(confusion, masses, strict=True):
            row[risks.index(min(risks))] += m
    answer = Problem([stats.binom(60, float(p)) for p in chances], loss=loss).solve()
    assert answer.confusion == close(confusion, rel=1e-10)


@pytest.mark.parametrize(
    "family", [stats.nbinom(5, 0.4), stats.zipf(2.5), stats.betanbinom(5, 9, 3)]
)
def test_rounding_far_out_in_a_discrete_tail_makes_no_boundary(family):
    shifted = family.dist(*family.args, loc=1)
    answer = Problem([family, shifted]).solve()
    counts = np.arange(5000)
    overlap = np.minimum(family.pmf(counts), shifted.pmf(counts)).sum()
    assert answer.decisions == [0, 1]
    assert answer.error_probability == pytest.approx(overlap / 2, rel=1e-4)


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="needs SciPy 1.16")
def test_scipys_newer_distribution_objects():
    gamma = stats.make_distribution(stats.gamma)
    for new, old in [
        ([stats.Normal(), stats.Normal(mu=2, sigma=1.05)], [norm(), norm(2, 1.05)]),
        ([gamma(a=2), 3 * gamma(a=2)], [stats.gamma(2), stats.gamma(2, scale=3)]),
        ([stats.Uniform(a=0, b=4), stats.Normal()], [stats.uniform(0, 4), norm()]),
        ([stats.Binomial(n=9, p=p) for p in (0.2, 0.5)], [stats.binom(9, p) for p in (0.2, 0.5)]),
    ]:
        answer, expected = Problem(new).solve(), Problem(old).solve()
        assert answer.boundaries == close(expected.boundaries)
        assert answer.confusion == close(expected.confusion)
    peaks = stats.Mixture([stats.Normal(mu=mu, sigma=0.01) for mu in (-3.3, 1.7)])
    assert Problem([norm(0, 2), peaks]).solve().decisions == [0, 1, 0, 1, 0]


def test_endless_crossings_are_refused():
    with pytest.raises(MinriskError, match="cross more than 2,000 times"):
        Problem([stats.vonmises(4), stats.vonmises(4, loc=1)]).solve()


def test_a_tail_that_scipy_would_add_up_for_ever_is_refused():
    with pytest.raises(MinriskError, match="tails of zipf"):
        Problem([stats.zipf(2), stats.zipf(3)]).evaluate([1e12])
