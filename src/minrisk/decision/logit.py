"""Multinomial logistic regression by Newton's method. Classes are on the first axis."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints

_MOST_STEPS = 100  # Newton's method takes about ten
_CELLS_AT_ONCE = 2**16  # 512 kB of features, which stay in the cache while the Hessian is summed


def log_softmax(scores: Floats) -> Floats:
    """Log probabilities from scores, with the classes on the first axis."""
    shifted: Floats = scores - scores.max(axis=0)
    shifted -= np.log(np.exp(shifted).sum(axis=0))
    return shifted


class Prior(NamedTuple):
    """Parameters that lie d from the `mean` cost ½·dᵀ·precision·d + l1ᵀ·d."""

    precision: Floats
    mean: Floats | float = 0.0
    l1: Floats | float = 0.0


class Logit:
    """Minimises the log loss of `score = offset + intercept + Σ coefficient × feature`.

    A feature is an array [class, row], and has one coefficient for all classes. Features can be
    added in rounds. The `parameters` are the intercepts, and then the coefficients.
    """

    def __init__(self, labels: Ints, weights: Floats, offsets: Floats) -> None:
        """`offsets` has one for each class, and `labels` and `weights` one for each row."""
        self._classes, self._weights, self._offsets = len(offsets), weights, offsets[:, None]
        self._truth = (labels == np.arange(self._classes)[:, None]) * weights
        self._features = np.zeros((0, *self._truth[1:].shape))  # each class's against the first's
        self.move_to(np.zeros(self._classes))

    @property
    def intercepts(self) -> Floats:
        return self.parameters[: self._classes]

    @property
    def coefficients(self) -> Floats:
        return self.parameters[self._classes :]

    @property
    def _flat(self) -> Floats:
        return self._features.reshape(len(self._features), self._truth[1:].size)

    def add_features(self, features: Iterable[Floats], count: int) -> None:
        """Take in `count` more features, whose coefficients the next `fit` must start."""
        # Grown in place and filled as the features come, since they are most of a fit's memory.
        known, *shape = self._features.shape
        self._features.resize((known + count, *shape), refcheck=False)
        for place, each in enumerate(features, known):
            np.subtract(each[1:], each[0], out=self._features[place])

    def move_to(self, parameters: Floats) -> None:
        """Set the `parameters`, and with them the `log_loss`, `evidence` and `residuals`.

        The last two are [class, row], and the evidence is the scores less the offsets.
        """
        self.parameters = parameters
        self.evidence = np.repeat(self.intercepts[:, None], len(self._weights), axis=1)
        self.evidence[1:] += (self.coefficients @ self._flat).reshape(self._features.shape[1:])
        logs = log_softmax(self._offsets + self.evidence)
        self._probabilities = np.exp(logs)
        self._expected = self._probabilities * self._weights
        self.residuals: Floats = self._truth - self._expected
        self.log_loss = -float(np.vdot(self._truth, logs))

    def fit(self, prior: Prior, start: Floats, tolerance: float, least: float = 0.0) -> float:
        """Move to the posterior's mode, and return the log loss there plus the prior's cost.

        No coefficient goes below `least`. The search ends with a step that was to gain under the
        share `tolerance` of the loss, since the next would gain about the square of that.
        """

        def loss_at(parameters: Floats) -> float:
            self.move_to(parameters)
            change = parameters - prior.mean
            return float((prior.precision @ change / 2 + prior.l1) @ change) + self.log_loss

        loss = loss_at(start)
        for _ in range(_MOST_STEPS):
            before, start = loss, self.parameters
            gradient = prior.precision @ (start - prior.mean) + prior.l1 + self._gradient()
            step = self._newton_step(gradient, prior.precision, least)
            gain, size = -gradient @ step, 1.0
            while (loss := loss_at(start + size * step)) > before - 1e-4 * size * gain:
                if size < 1e-6:
                    break
                size /= 2
            if gain < tolerance * loss:
                break
        return loss

    def score_test(self, feature: Floats) -> float:
        """About twice the log loss that a further feature would save with a coefficient above 0."""
        descent = np.vdot(self.residuals, feature)
        if descent <= 0:
            return 0.0
        centred = feature - np.einsum("ki,ki->i", self._probabilities, feature)
        return float(descent**2 / (np.vdot(centred * centred, self._expected) + 1))

    def _gradient(self) -> Floats:
        by_feature = self._flat @ self.residuals[1:].ravel()
        return -np.concatenate([self.residuals.sum(axis=1), by_feature])

    def _newton_step(self, gradient: Floats, precision: Floats, least: float) -> Floats:
        """The step to the least of the quadratic model, with no coefficient below `least`."""
        classes = self._classes
        movable = np.flatnonzero((self.coefficients > least) | (gradient[classes:] < 0))
        moving = np.r_[:classes, classes + movable]
        hessian = self.hessian(movable) + precision[np.ix_(moving, moving)]
        now = self.parameters[moving] - least
        step = np.zeros(len(gradient))
        step[moving] = _bounded_minimum(hessian, hessian @ now - gradient[moving], classes) - now
        return step

    def hessian(self, chosen: Ints) -> Floats:
        """The log loss's Hessian in the intercepts and the `chosen` coefficients."""
        classes, rows = self._truth.shape
        among, across = np.zeros((len(chosen), len(chosen))), np.zeros((len(chosen), classes))
        stride = max(_CELLS_AT_ONCE // ((classes - 1) * len(chosen) + 1), 256 // classes, 16)
        for start in range(0, rows, stride):
            some = slice(start, start + stride)
            features, shares = self._features[chosen, :, some], self._probabilities[:, some]
            expected = self._expected[:, some]
            if classes == 2:  # the same in a third of the passes
                variances = expected[1] * shares[0]
                across += np.outer(features[:, 0] @ variances, [-1, 1])
                features *= np.sqrt(variances)
            else:
                mean = np.einsum("tki,ki->ti", features, shares[1:])
                across -= mean @ expected.T
                across[:, 1:] += np.einsum("tki,ki->tk", features, expected[1:])
                # Taking off this much of the mean makes up for the first class, which is left out.
                features -= (mean / (1 + np.sqrt(shares[0])))[:, None]
                features *= np.sqrt(expected[1:])
            flat = features.reshape(len(chosen), expected[1:].size)
            among += flat @ flat.T
        own = np.diag(self._expected.sum(axis=1)) - self._expected @ self._probabilities.T
        return np.block([[own, across.T], [across, among]])


def _bounded_minimum(hessian: Floats, pull: Floats, free: int) -> Floats:
    """The x that minimises ½·xᵀ·hessian·x − pullᵀ·x, with all but the `free` first at 0 or more.

    With hessian = RᵀR that is least squares, in which the free entries can zero the first rows.
    """
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import nnls

    root = cholesky(hessian)
    target = solve_triangular(root, pull, trans="T")
    bounded = target[free:]
    if len(bounded):
        bounded = nnls(root[free:, free:], bounded, maxiter=_MOST_STEPS * len(bounded))[0]
    first = solve_triangular(root[:free, :free], target[:free] - root[:free, free:] @ bounded)
    return np.concatenate([first, bounded], dtype=float)
