"""From the scores to P(spam): a Bayesian logistic regression, in Laplace's approximation.

The support stands where a constant would, so that a message with few telling tokens stays near 1/2.
"""

import math
from collections.abc import Mapping, Sequence
from operator import mul
from typing import NamedTuple

from minrisk.mail.score import LABELS, Scores, Weights, logistic
from minrisk.mail.tokens import Ids

Vector = Sequence[float]
Matrix = Sequence[Vector]

MAX_EXAMPLES = 3_000  # three coefficients gain little from more, and other learners are waiting

# The prior on (header slope, body slope, intercept): slopes near 0.5 and near each other. Much
# mail supports steeper ones, but a few hundred messages seldom include the hard cases.
_PRIOR_MEAN = (0.5, 0.5, 0.0)
_PRIOR_PRECISION = ((40.0, -30.0, 0.0), (-30.0, 40.0, 0.0), (0.0, 0.0, 0.01))
_MAX_STEPS = 100


class Example(NamedTuple):
    """A message's label and its tokens."""

    label: str
    ids: Ids


class Calibration(NamedTuple):
    """The coefficients of the log odds of spam, and how uncertain they are."""

    coefficients: Vector
    covariance: Matrix

    def probability(self, scores: Scores) -> float:
        return logistic(self.log_odds(scores))

    def log_odds(self, scores: Scores) -> float:
        """The log odds of spam, averaged over the coefficients: nearer 0 the less is known."""
        variance = _dot(scores, _times(self.covariance, scores))
        return _dot(self.coefficients, scores) / math.sqrt(1 + math.pi * variance / 8)

    def spelled(self) -> str:
        """The twelve numbers, as `read_calibration` takes them."""
        return " ".join(repr(x) for row in (self.coefficients, *self.covariance) for x in row)


def read_calibration(text: str) -> Calibration:
    """The inverse of `Calibration.spelled`. Raises ValueError for anything else."""
    numbers = [float(word) for word in text.split()]
    if len(numbers) != 12 or not all(abs(number) < 1e6 for number in numbers):
        raise ValueError("a calibration has twelve numbers of moderate size")
    covariance = [numbers[3:6], numbers[6:9], numbers[9:]]
    if min(covariance[0][0], _cofactor(covariance, 2, 2), _determinant(covariance)) <= 0:
        raise ValueError("a covariance is positive definite")
    return Calibration(numbers[:3], covariance)


def calibrate(
    examples: Sequence[Example], tallies: Mapping[int, int], messages: int, in_bulk: bool = False
) -> Calibration:
    """Fit to learned messages, each scored with its own counts left out.

    `in_bulk`, it uses NumPy. A delivery may not: Dovecot leaves it too little memory to load that.
    """
    scores: list[Scores] = []
    is_spam: list[bool] = []
    for label in LABELS:
        chosen = [ids for y, ids in examples if y == label]
        weights = Weights(messages, without=label)
        if in_bulk:
            from minrisk.mail import bulk

            scores += bulk.scores(weights, chosen, tallies)
        else:
            scores += (weights.scores(ids, tallies) for ids in chosen)
        is_spam += [label == "spam"] * len(chosen)
    (*slopes, intercept), covariance = fit(scores, is_spam)
    # What people keep in folders is a loose guide to what arrives, so the prior log odds of spam
    # are taken halfway from those of the examples to even.
    intercept -= math.log((is_spam.count(True) + 1) / (is_spam.count(False) + 1)) / 2
    return Calibration([*slopes, intercept], covariance)


def fit(scores: Sequence[Scores], is_spam: Sequence[bool]) -> Calibration:
    """Find the posterior's mode by Newton's method, and its curvature there."""
    spam = sum(is_spam)
    # Platt's targets: n clean examples of a class justify odds of n + 1 to 1, and no more.
    targets = [(spam + 1) / (spam + 2) if y else 1 / (len(is_spam) - spam + 2) for y in is_spam]
    columns = [[row[i] for row in scores] for i in range(3)]
    coefficients = [0.0, 0.0, 0.0]
    for _ in range(_MAX_STEPS):
        fitted = [logistic(_dot(coefficients, row)) for row in scores]
        errors = [target - p for target, p in zip(targets, fitted, strict=True)]
        pull = _times(_PRIOR_PRECISION, _plus(_PRIOR_MEAN, coefficients, -1))
        covariance = _inverse(_precision(columns, fitted))
        step = _times(covariance, _plus(_times(columns, errors), pull))
        size = max(map(abs, step))
        coefficients = _plus(coefficients, step, 1 / max(1, size))  # a full step may overshoot
        if size < 1e-6:
            break
    return Calibration(coefficients, covariance)


def _precision(columns: Matrix, fitted: Vector) -> Matrix:
    variances = [p * (1 - p) for p in fitted]
    return [
        _plus(prior, _times(columns, list(map(mul, column, variances))))
        for column, prior in zip(columns, _PRIOR_PRECISION, strict=True)
    ]


def _dot(a: Vector, b: Vector) -> float:
    total: float = sum(map(mul, a, b))
    return total


def _plus(a: Vector, b: Vector, factor: float = 1) -> list[float]:
    return [x + factor * y for x, y in zip(a, b, strict=True)]


def _times(matrix: Matrix, vector: Vector) -> list[float]:
    return [_dot(row, vector) for row in matrix]


def _cofactor(m: Matrix, i: int, j: int) -> float:
    return m[i - 2][j - 2] * m[i - 1][j - 1] - m[i - 2][j - 1] * m[i - 1][j - 2]


def _determinant(m: Matrix) -> float:
    return _dot(m[0], [_cofactor(m, 0, j) for j in range(3)])


def _inverse(m: Matrix) -> Matrix:
    return [[_cofactor(m, j, i) / _determinant(m) for j in range(3)] for i in range(3)]
