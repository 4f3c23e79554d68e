"""The one Newton's method, against a general optimiser and against finite differences."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from minrisk.decision.logit import Logit, Prior


@pytest.mark.parametrize("classes", [2, 5])
def test_the_mode_and_the_hessian_under_a_correlated_prior(classes):
    random = np.random.default_rng(0)
    labels, weights = random.integers(0, classes, 200), random.random(200)
    truth = labels == np.arange(classes)[:, None]
    features = [strength * truth + random.normal(size=truth.shape) for strength in (1, 0.5, -1)]
    offsets, mean = random.normal(size=classes), np.r_[np.zeros(classes), 1, 1, 1]
    precision = np.eye(classes + 3) + 0.5

    def log_loss(parameters):
        intercepts, coefficients = np.split(parameters, [classes])
        scores = (offsets + intercepts)[:, None] + np.tensordot(coefficients, features, 1)
        return weights @ (logsumexp(scores, axis=0) - scores[labels, np.arange(200)])

    def objective(parameters):
        return log_loss(parameters) + (parameters - mean) @ precision @ (parameters - mean) / 2

    bounds = [(None, None)] * classes + [(0.1, None)] * 3
    expected = minimize(objective, mean, bounds=bounds, tol=1e-14)
    logit = Logit(labels, weights, offsets)
    logit.add_features(features, 3)
    assert logit.fit(Prior(precision, mean), mean, 1e-10, least=0.1) == pytest.approx(expected.fun)
    assert logit.parameters == pytest.approx(expected.x, abs=1e-4)
    assert logit.coefficients[2] == pytest.approx(0.1, abs=1e-12)
    hessian = logit.hessian(np.arange(3))
    for step in 1e-3 * random.normal(size=(5, classes + 3)):
        behind, here, ahead = (log_loss(logit.parameters + side * step) for side in (-1, 0, 1))
        assert behind - 2 * here + ahead == pytest.approx(step @ hessian @ step, rel=1e-4)
