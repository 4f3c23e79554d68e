"""Calibrating another model's probabilities: a rising curve in their logarithm, and a shift.

A class's score is `Σ slope[band] × (log(p + floor[band]) − log(p + floor[band + 1]))`, plus its
intercept. Each term follows log p between two floors, and is flat outside them. With every slope
at 1 the sum is log p itself, which the prior is centred on. With equal slopes it is temperature
scaling, and with two classes Platt's. A band with a slope of its own can take back the certainty
of naive Bayes in the tails, and leave the middle alone.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import one_blas_thread
from minrisk.decision.rules import log_posterior, posterior

# Bands narrow towards the middle, where most decisions turn. Naive Bayes reaches the lowest.
# On public tables, more bands gained nothing.
FLOORS = (1e-300, 1e-100, 1e-30, 1e-14, 1e-7, 1e-3, 0.03, 0.5)
MOST_CELLS = 200_000  # rows times classes; more would hardly move twenty numbers

_LEAST_SLOPE = 1e-4  # above 0, so that the rows keep their order
_CLEAR_EVIDENCE = 2.0  # a log Bayes factor: leave the probabilities alone unless odds are 7 to 1
_MOST_STEPS = 100  # Newton's method takes about ten
_SHIFT = 2.0  # the intercepts' spread: training on balanced classes moves the log odds this far


class _Prior(NamedTuple):
    """Standard deviations of the slopes."""

    level: float  # of all together, about 1
    step: float  # from a band to the next
    own: float  # of a class's bands from the shared ones


# One temperature; one for scores of any scale; a bent curve; and a curve for each of two classes.
_PRIORS = (
    _Prior(0.5, 0.02, 0.01),
    _Prior(3.0, 0.1, 0.03),
    _Prior(0.5, 0.3, 0.03),
    _Prior(0.5, 0.3, 0.3),
)


@dataclass(frozen=True, eq=False)
class Calibration:
    floors: tuple[float, ...]
    slopes: Floats  # [class, band]
    intercepts: Floats

    @classmethod
    def identity(cls, classes: int, floors: tuple[float, ...] = FLOORS) -> Self:
        return cls(floors, np.ones((classes, len(floors))), np.zeros(classes))

    @classmethod
    @one_blas_thread
    def fit(
        cls,
        probabilities: Floats,
        labels: Ints,
        weights: Floats,
        offsets: Floats | float = 0.0,
        *,
        floors: tuple[float, ...] = FLOORS,
        trusted: bool = True,
    ) -> Self:
        """The likeliest curve under the prior with the most evidence, or else no change.

        Where a sample holds more than its share of some classes, `offsets` has the logarithm of
        the share of each that was drawn. Scores that were never meant as probabilities are not
        `trusted`, and always get a curve.
        """
        classes = probabilities.shape[1]
        rows = _Rows(probabilities, labels, weights, offsets, floors)
        best = cls.identity(classes, floors)
        least = rows.loss(rows.unchanged) - _CLEAR_EVIDENCE if trusted else np.inf
        found = np.zeros(len(rows.unchanged))  # a flat curve, where no probability is near 0
        for prior in _PRIORS if classes == 2 else _PRIORS[:-1]:
            found, surprise = rows.fitted(_precision(prior, classes, len(floors)), found)
            if surprise < least:
                slopes = found[:-classes].reshape(-1, len(floors)) + np.zeros((classes, 1))
                even = _bands(np.array(1 / classes), floors)
                best, least = cls(floors, slopes, found[-classes:] - slopes @ even), surprise
        return best

    @property
    def is_identity(self) -> bool:
        return bool((self.slopes == 1).all() and not self.intercepts.any())

    @property
    def is_flat(self) -> bool:
        """Whether the probabilities were found to say nothing, or the opposite of the truth."""
        return bool(self.slopes.max() < 10 * _LEAST_SLOPE)

    @property
    def powers(self) -> Floats:
        """The score as a sum of `powers[class, band] × log(p + floors[band])`."""
        return np.diff(self.slopes, prepend=0)

    def __call__(self, probabilities: Floats) -> Floats:
        if self.is_identity:
            return probabilities
        scores = self.intercepts + np.zeros(probabilities.shape)
        for floor, powers in zip(self.floors, self.powers.T, strict=True):
            scores += powers * np.log(probabilities + floor)
        return posterior(scores, 1)


def _bands(probabilities: Floats, floors: tuple[float, ...]) -> Floats:
    """What each slope multiplies, along a new last axis."""
    return -np.diff(np.log(probabilities[..., None] + floors), append=0)


def _precision(prior: _Prior, classes: int, bands: int) -> Floats:
    """Of the slopes, which walk at random from the top band down, and then of the intercepts."""
    depth = np.arange(bands)[::-1]
    slopes = prior.level**2 + prior.step**2 * np.minimum.outer(depth, depth)
    if classes == 2:
        own = prior.own**2 * (1 + np.eye(bands)) / 2
        slopes = np.kron(np.ones((2, 2)), slopes) + np.kron(np.eye(2), own)
    covariance = _SHIFT**2 * np.eye(len(slopes) + classes)
    covariance[: len(slopes), : len(slopes)] = slopes
    return np.asarray(np.linalg.inv(covariance), dtype=float)


class _Rows:
    """A multinomial logistic regression on the bands. Two classes have slopes each; more share."""

    def __init__(
        self,
        probabilities: Floats,
        labels: Ints,
        weights: Floats,
        offsets: Floats | float,
        floors: tuple[float, ...],
    ) -> None:
        rows, classes = probabilities.shape
        bands = _bands(probabilities, floors) - _bands(np.array(1 / classes), floors)
        if classes == 2:
            bands = (bands[:, :, None] * np.eye(2)[:, :, None]).reshape(rows, 2, 2 * len(floors))
        self._bands, self._weights, self._offsets = bands, weights, offsets
        self._truth, self._slopes = (np.arange(rows), labels), bands.shape[2]
        self.unchanged = np.r_[np.ones(self._slopes), np.zeros(classes)]

    def loss(self, values: Floats) -> float:
        return float(-self._weights @ self._logs(values)[self._truth])

    def fitted(self, precision: Floats, values: Floats) -> tuple[Floats, float]:
        """The posterior's mode by Newton's method, and minus the log evidence by Laplace's."""
        from scipy.optimize import lsq_linear

        def objective(values: Floats) -> float:
            change = values - self.unchanged
            return self.loss(values) + float(change @ precision @ change) / 2

        lowest = np.where(self.unchanged, _LEAST_SLOPE, -np.inf)
        values = np.maximum(values, lowest)
        current = objective(values)
        for _ in range(_MOST_STEPS):
            gradient, curvature = self._derivatives(values)
            gradient += precision @ (values - self.unchanged)
            root = np.linalg.cholesky(curvature + precision)
            goal = np.linalg.solve(root, -gradient)
            step = lsq_linear(root.T, goal, (lowest - values, np.inf), method="bvls").x
            while (lower := objective(values + step)) > current * (1 + 1e-12):
                step /= 2
            values, current = values + step, lower
            if abs(step).max() < 1e-6:
                break
        narrowing = np.log(root.diagonal()).sum() - np.linalg.slogdet(precision)[1] / 2
        return values, current + float(narrowing)

    def _logs(self, values: Floats) -> Floats:
        scores = np.tensordot(self._bands, values[: self._slopes], 1)
        return log_posterior(scores + (values[self._slopes :] + self._offsets), 1)

    def _derivatives(self, values: Floats) -> tuple[Floats, Floats]:
        chances = np.exp(self._logs(values))
        weighed = self._weights[:, None] * chances
        errors = weighed.copy()
        errors[self._truth] -= self._weights
        spread = self._bands - np.einsum("ik,ikb->ib", chances, self._bands)[:, None]
        both = spread * weighed[..., None]
        mixed = both.sum(axis=0)
        shifts = np.diag(weighed.sum(axis=0)) - weighed.T @ chances
        curvature = np.block(
            [[np.tensordot(both, spread, ([0, 1],) * 2), mixed.T], [mixed, shifts]]
        )
        return np.r_[np.tensordot(errors, self._bands, 2), errors.sum(axis=0)], curvature
