"""Answers that were computed in mpmath at 50 digits and confirmed by a second method."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from minrisk import Problem
from tests.theory.exact import close

CASES = json.loads(Path(__file__).with_name("gaussian_cases.json").read_text())


def cases(kind):
    chosen = [
        pytest.param(c["inputs"], c["expected"], id=c["id"]) for c in CASES if c["kind"] == kind
    ]
    return pytest.mark.parametrize(("given", "expected"), chosen)


def check_performance(problem, expected):
    answer = problem.solve()
    assert answer.confusion == close(expected["confusion"], rel=1e-12)
    assert answer.error_probability == close(expected["error_probability"], rel=1e-12)
    assert answer.risk == close(expected["bayes_risk"], rel=1e-12)
    assert problem.solve("map").error_probability == close(expected["bayes_error"], rel=1e-12)


@cases("gaussian_1d")
def test_on_a_line(given, expected):
    problem = Problem(map(norm, given["means"], given["sds"]), given["priors"], given["loss"])
    answer = problem.solve()
    assert answer.boundaries == close(expected["boundaries"], rel=1e-12)
    assert answer.decisions == expected["decisions"]
    assert answer.never_chosen == expected["never_chosen"]
    check_performance(problem, expected)


@cases("gaussian_mv")
def test_with_a_shared_covariance(given, expected):
    classes = [multivariate_normal(mean, given["covariance"]) for mean in given["means"]]
    problem = Problem(classes, given["priors"], given["loss"])
    answer = problem.solve()
    (surface,) = answer.boundaries
    assert surface.between == (0, 1)
    assert not surface.quadratic.any()
    assert surface.weights == close(expected["weights"], rel=1e-12)
    assert surface.offset == close(expected["offset"], rel=1e-12)
    assert answer.mahalanobis == close(expected["mahalanobis"], rel=1e-12)
    check_performance(problem, expected)


@cases("gaussian_mv_quadratic")
def test_with_unlike_covariances(given, expected):
    classes = map(multivariate_normal, given["means"], given["covariances"])
    answer = Problem(classes, given["priors"]).solve()
    (surface,) = answer.boundaries
    parabola = np.array([surface.offset, surface.weights[0], surface.quadratic[0, 0]])
    assert parabola / -surface.weights[1] == close(expected["parabola"], rel=1e-12)
    assert answer.confusion == close(expected["confusion"], rel=1e-12)
    assert answer.error_probability == close(expected["bayes_error"], rel=1e-12)
    assert answer.error_standard_error == 0
    assert answer.bhattacharyya_distance == close(expected["bhattacharyya_distance"], rel=1e-12)
    assert answer.bhattacharyya_bound == close(expected["bhattacharyya_bound"], rel=1e-12)
