"""Vectors of discrete features, and decisions with a feature missing."""

import math
import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.stats import bernoulli, multivariate_normal, norm

from minrisk import Joint, Loss, MinriskError, Problem
from tests.theory.exact import close

CLINIC = {
    "ill": {"fever": bernoulli(0.8), "cough": {"none": 0.3, "dry": 0.5, "wet": 0.2}},
    "well": {"cough": {"dry": 0.1, "none": 0.7, "wet": 0.2}, "fever": bernoulli(0.1)},
}


def binary(chances):
    return [[{0: 1 - p, 1: p} for p in row] for row in chances]


def test_binary_features_have_a_linear_discriminant():
    p, q = np.array([[0.5, 0.4, 0.1], [0.8, 0.8, 0.7]])
    (surface,) = (
        Problem([list(map(bernoulli, row)) for row in (p, q)], [0.7, 0.3]).solve().boundaries
    )
    assert surface.weights == close(np.log(q * (1 - p) / (p * (1 - q))))
    assert surface.offset == close(np.log((1 - q) / (1 - p)).sum() + math.log(3 / 7))


@pytest.mark.parametrize("seed", range(12))
def test_the_risk_is_a_sum_over_every_outcome(seed):
    random = np.random.default_rng(seed)
    classes = 2 + seed % 3
    chances = random.integers(0, 11, (classes, 5)) / 10  # with ties and certainties among them
    priors, loss = (
        random.dirichlet(np.ones(classes)),
        random.integers(-2, 9, (classes, classes + 1)),
    )
    masses = np.array(
        [np.where(x, chances, 1 - chances).prod(axis=1) for x in product([0, 1], repeat=5)]
    )
    answer = Problem(binary(chances), priors, loss).solve()
    assert answer.risk == close((masses * priors @ loss).min(axis=1).sum())
    taken = np.array([each.chances for each in answer.outcomes])
    assert masses[masses.any(axis=1)].T @ taken == pytest.approx(answer.confusion, abs=1e-12)


def test_many_alike_features_are_a_vote():
    problem = Problem(binary([[0.3] * 501, [0.7] * 501]))
    assert problem.solve().error_probability == close(stats.binom(501, 0.3).sf(250))
    counts = Problem([stats.binom(501, 0.3), stats.binom(501, 0.7)])
    capped = (each.solve(max_error={0: 1e-6}).confusion for each in (problem, counts))
    assert next(capped) == close(next(capped))


def test_endless_counts_add_up():
    problem = Problem([[stats.poisson(rate), stats.poisson(2 * rate)] for rate in (1, 3)])
    total = Problem([stats.poisson(3), stats.poisson(9)])
    assert problem.solve().confusion == close(total.solve().confusion)
    assert problem.decide([90, 10]).posterior == close(total.decide(100).posterior)


def test_too_many_outcomes_are_sampled():
    # Each weight passes the sum of those before it, as the digits of a binary number do.
    ones = 1 / (1 + np.exp(-(2.0 ** np.arange(-20, 2))))
    problem = Problem(binary([1 - ones, ones]))
    answer = problem.solve()
    assert 0 < answer.error_standard_error < 1e-3
    assert answer.error_probability == pytest.approx(
        1 - ones[-1], abs=4 * answer.error_standard_error
    )
    with pytest.raises(MinriskError, match="so many features"):
        problem.solve("minimax")


def test_features_that_tell_nothing_alone():
    same, unlike = Joint([[9, 1], [1, 9]], ["a", "b"]), Joint([[1, 9], [9, 1]], ["a", "b"])
    problem = Problem({"same": same, "unlike": unlike}, loss=Loss(actions={"ask": 0.3}))
    assert problem.solve().error_probability == close(0.1)
    found = problem.decide([[1, 0], [1, None], [math.nan, None]])
    assert found.decision.tolist() == ["unlike", "ask", "ask"]
    assert found.likelihoods == close([[0.05, 0.45], [0.5, 0.5], [1, 1]])


@pytest.mark.parametrize(
    "seen",
    [
        [None, "dry"],
        {"cough": "dry"},
        pd.Series({"cough": "dry", "fever": math.nan}),
        pd.DataFrame({"cough": ["dry"], "fever": pd.array([None], dtype="Int64")}),
        pl.DataFrame({"cough": ["dry"]}),
    ],
)
def test_ways_to_leave_a_feature_out(seen):
    assert Problem(CLINIC).decide(seen).posterior.ravel() == close([5 / 6, 1 / 6])


def test_a_missing_measurement_is_integrated_out():
    covariance = np.array([[2, 0.9, 0.3], [0.9, 1, 0.2], [0.3, 0.2, 1]])
    means = np.array([[0, 0, 0], [1, 2, 3]])
    problem = Problem([multivariate_normal(mean, covariance) for mean in means], [0.3, 0.7])
    found = problem.decide([[1, None, 2], [None, 0.5, None], [None] * 3])
    pair = [multivariate_normal(mean[::2], covariance[::2, ::2]).pdf([1, 2]) for mean in means]
    assert found.likelihoods == close([pair, norm.pdf(0.5, means[:, 1]), [1, 1]])
    assert found.posterior[2] == close([0.3, 0.7])


def test_a_cap_holds_with_a_measurement_missing():
    problem = Problem([multivariate_normal(mean) for mean in ([0, 0], [1, 3])])
    around = [[norm.isf(0.05) + step, None] for step in (-1e-8, 1e-8)]
    assert problem.decide(around, max_error={0: 0.05}).decision.tolist() == [0, 1]


def test_a_solution_can_be_pickled():
    answer = Problem(CLINIC).solve("minimax")
    assert pickle.loads(pickle.dumps(answer)).to_dict() == answer.to_dict()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Problem([[bernoulli(0.5)], [bernoulli(0.5)] * 2]), "'0' has 'x1' and '1' has"),
        (lambda: Problem([[bernoulli(0.5)], norm()]), "every class must"),
        (lambda: Problem([[norm()], [norm()]]), "'x1' of '0' must be a discrete distribution"),
        (lambda: Problem([[0.8, 0.2], [0.5, 0.5]]), r"such as \[bernoulli"),
        (lambda: Problem([{}, {}]), "'0' has no features"),
        (lambda: Problem([[{"a": 0.5}], [{"a": 1}]]), "'x1' of '0' is no distribution"),
        (lambda: Problem([[stats.geom(1e-6)]] * 2), "from its median"),
        (lambda: Problem(CLINIC).decide([1]), "needs 2 features, not 1"),
        (lambda: Problem(CLINIC).decide({"feaver": 1}), "Did you mean 'fever'"),
        (lambda: Problem(CLINIC).decide([None, "dri"]), r"no posterior at x = \(\?, dri\)"),
        (lambda: Problem(CLINIC).decide([[1, "dry"], [1]]), "single value"),
        (lambda: Problem(CLINIC).evaluate(1), "one dimension only"),
    ],
)
def test_bad_features_are_named(attempt, message):
    with pytest.raises(MinriskError, match=message):
        attempt()
