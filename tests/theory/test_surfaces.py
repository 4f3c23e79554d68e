"""Multivariate Gaussians, against closed forms and integrals taken another way."""

import math

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import ndtr
from scipy.stats import multivariate_normal as gaussian

from minrisk import MinriskError, Problem
from minrisk.theory.quadratic_form import QuadraticForm
from tests.theory.exact import close, gaussian_answer


def random_gaussian(random, size):
    mixing = random.normal(size=(size, size))
    return gaussian(random.normal(size=size), mixing @ mixing.T + 0.1 * np.eye(size))


@pytest.mark.parametrize("size", [2, 3, 10, 100])
@pytest.mark.parametrize("ratio", [1 + 1e-6, 2, 1e4])
def test_concentric_spheres_follow_chi_squared(size, ratio):
    answer = Problem([gaussian(np.zeros(size), v * np.eye(size)) for v in (1, ratio)]).solve()
    squared_radius = size * math.log(ratio) * ratio / (ratio - 1)
    limits = [squared_radius, squared_radius / ratio]
    expected = [[stats.chi2.cdf(x, size), stats.chi2.sf(x, size)] for x in limits]
    assert answer.confusion == close(expected)


@pytest.mark.parametrize(
    ("means", "sds", "loss"),
    [
        ([0, 2], [1, 2], [[0, 1], [1, 0]]),
        ([0, 2], [1, 1 + 1e-9], [[0, 1], [7, 0]]),
        ([0, 45], [1, 2], [[0, 1], [1, 0]]),
        ([0, 30], [1, 1], [[0, 1], [1, 0]]),
        ([0, 1], [1, 1e-3], [[-1, 1], [3, 0]]),
        ([0, 2], [1, 1.5], [[0, 1, 0.2], [1, 0, 0.2]]),
        ([0, 0.5], [2, 1], [[0, 9], [1, 0]]),
        ([0, 0.5], [1, 2], [[0, 1], [9, 0]]),
        ([0, 0], [1, 1], [[0, 1], [2, 0]]),
    ],
)
def test_a_measurement_that_tells_nothing_changes_nothing(means, sds, loss):
    mixing = np.array([[2.0, 1.0], [-1.0, 3.0]])
    classes = [
        gaussian(mixing @ [mean, 5], mixing @ np.diag([sd**2, 1]) @ mixing.T)
        for mean, sd in zip(means, sds, strict=True)
    ]
    answer = Problem(classes, loss=loss).solve()
    _, decisions, confusion = gaussian_answer(means, sds, [0.5, 0.5], loss)
    assert answer.confusion == close(confusion)
    assert set(answer.decisions) == set(decisions)


def by_conditioning(form):
    """P(Q > 0) in two dimensions: the second variable exactly, the first by quadrature."""
    (a, a2), (b, b2), c = form

    def inner(z):
        discriminant = b2 * b2 - 4 * a2 * (a * z * z + b * z + c)
        if discriminant <= 0:
            return float(a2 > 0) * math.exp(-z * z / 2)
        low, high = sorted((-b2 + s * math.sqrt(discriminant)) / (2 * a2) for s in (-1, 1))
        inside = ndtr(high) - ndtr(low) if low < 0 else ndtr(-low) - ndtr(-high)
        return (ndtr(low) + ndtr(-high) if a2 > 0 else inside) * math.exp(-z * z / 2)

    kinks = [z.real for z in np.roots([a, b, c - b2 * b2 / (4 * a2)]) if abs(z) < 38]
    points = [*kinks, *range(-36, 37, 4)]
    area, _ = integrate.quad(inner, -38, 38, points=points, epsabs=0, epsrel=1e-11, limit=500)
    return area / math.sqrt(math.tau)


@pytest.mark.parametrize("seed", range(30))
def test_ellipses_and_hyperbolas(seed):
    random = np.random.default_rng(seed)
    squares, slopes = random.normal(size=(2, 2)) * 10 ** random.uniform(-2, 1, (2, 2))
    form = QuadraticForm(squares, slopes, random.normal() * 5)
    below, above = form.tails(0)
    assert above == pytest.approx(by_conditioning(form), rel=1e-8, abs=1e-250)
    assert below == pytest.approx(by_conditioning(form.negated()), rel=1e-8, abs=1e-250)


def test_a_product_of_two_normals_at_its_singular_point():
    product = QuadraticForm(np.array([0.5, -0.5]), np.zeros(2), 0.0)
    assert product.tails(0) == close([0.5, 0.5], rel=1e-12)
    tail = mp.quad(lambda x: mp.besselk(0, x), [1, 10, 50]) / mp.pi
    assert product.tails(1)[1] == close(tail, rel=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_surfaces_decisions_and_confusion_tell_one_story(seed):
    random = np.random.default_rng(seed)
    classes = [random_gaussian(random, 4) for _ in range(2)]
    problem = Problem(classes, [0.3, 0.7], [[0, 2, 0.3], [1, -0.5, 0.3]])
    answer = problem.solve()
    for row, truth in zip(answer.confusion, classes, strict=True):
        x = truth.rvs(20_000, random_state=random)
        decided = problem.decide(x).decision
        assert np.bincount(decided.astype(int), minlength=3) / len(x) == pytest.approx(
            row, abs=0.015
        )
        crossed = sum(
            ((x @ s.quadratic) * x).sum(axis=1) + x @ s.weights + s.offset > 0
            for s in answer.boundaries
        )
        assert (np.take(answer.decisions, crossed) == decided).all()
    assert problem.solve("map").error_probability < answer.bhattacharyya_bound


def test_units_and_offsets_do_not_matter():
    means, covariances = [[3, 6], [3, -2]], [[[0.5, 0.25], [0.25, 2]], [[2, 0], [0, 2]]]
    units = np.array([2.0**-40, 2.0**30])
    moved = [
        gaussian((np.array(m) + 2.0**40) * units, stats.Covariance.from_cholesky(root))
        for m, root in zip(means, units[:, None] * np.linalg.cholesky(covariances), strict=True)
    ]
    expected = Problem(map(gaussian, means, covariances)).solve()
    assert Problem(moved).solve().confusion == close(expected.confusion, rel=1e-11)


def test_three_classes_get_a_seeded_estimate_with_an_honest_error_bar():
    means = [-2, 0, 3]
    problem = Problem([gaussian([m, m], 2 * np.eye(2)) for m in means], [0.3, 0.4, 0.3])
    exact = Problem(map(stats.norm, means), [0.3, 0.4, 0.3]).solve()
    answer = problem.solve()
    assert 0 < answer.error_standard_error < 2e-4
    assert abs(answer.error_probability - exact.error_probability) < 4 * answer.error_standard_error
    assert problem.solve().risk == answer.risk != problem.solve(seed=1).risk
    first = answer.boundaries[0]
    assert first.between == (0, 1)
    assert -first.offset / first.weights.sum() == close(exact.boundaries[0])


def test_an_error_too_rare_to_sample_is_not_called_exact():
    answer = Problem([gaussian([m, 0], np.eye(2)) for m in (0, 20, 40)]).solve()
    assert answer.error_probability == 0 < answer.error_standard_error


def test_one_dimension_is_a_line():
    assert Problem([gaussian([0], [[4]]), stats.norm(2, 2)]).solve().boundaries == [1]


def test_a_zero_prior_leaves_no_boundary():
    answer = Problem([gaussian([0, 0]), gaussian([1, 1])], [0, 1]).solve()
    assert (answer.boundaries, answer.never_chosen, answer.error_probability) == ([], [0], 0)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (gaussian([0, 0, 0]), "one has 2 and another 3"),
        (stats.norm(), "every class must be"),
        (gaussian([0, 0], [[1, 1], [1, 1]], allow_singular=True), "not positive definite"),
        (gaussian([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
    ],
)
def test_classes_that_do_not_fit_together(other, message):
    with pytest.raises(MinriskError, match=message):
        Problem([gaussian([0, 0]), other])
