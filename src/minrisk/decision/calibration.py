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

from minrisk.arrays import Floats, Ints, ratio
from minrisk.compiled import one_blas_thread
from minrisk.decision.effective import effective_size
from minrisk.decision.logit import Logit, Prior
from minrisk.decision.metrics import Weights
from minrisk.decision.rules import log_posterior, posterior

# Bands narrow towards the middle, where most decisions turn. Naive Bayes reaches the lowest.
# On public tables, more bands gained nothing.
FLOORS = (1e-300, 1e-100, 1e-30, 1e-14, 1e-7, 1e-3, 0.03, 0.5)
MOST_CELLS = 200_000  # rows times classes; more would hardly move twenty numbers

_LEAST_SLOPE = 1e-4  # above 0, so that the rows keep their order
_CLEAR_EVIDENCE = 2.0  # a log Bayes factor: leave the probabilities alone unless odds are 7 to 1
_TOLERANCE = 1e-10
_LEAST_SPREAD = 1e-11  # of log odds; less is rounding
_SHIFT = 2.0  # the intercepts' spread: training on balanced classes moves the log odds this far


class _Prior(NamedTuple):
    """Standard deviations of the slopes."""

    level: float  # of all together, about 1
    step: float  # from a band to the next; with 0, all bands have one slope
    own: float  # of a class's bands from the shared ones
    standardised: bool = False  # whether it is for log odds brought to mean 0 and deviation 1


# One temperature; one for scores of any scale; and a bent curve.
_SHARED = (
    _Prior(0.5, 0.02, 0.01),
    _Prior(3.0, 0.1, 0.03, standardised=True),
    _Prior(0.5, 0.3, 0.03),
)
_A_CURVE_EACH = _Prior(0.5, 0.3, 0.3)  # for two classes
_A_SLOPE_EACH = _Prior(3.0, 0.0, 1.0, standardised=True)  # for more: a penalty shrinks each its way
_MOST_SLOPES = 30  # their features take rows times classes squared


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
        weights: Weights,
        totals: Floats | None = None,
        *,
        floors: tuple[float, ...] = FLOORS,
        trusted: bool = True,
    ) -> Self:
        """The likeliest curve under the prior with the most evidence, or else no change.

        Where the rows are a sample with more than its share of some classes, `totals` has each
        class's whole weight. Scores that were never meant as probabilities are not `trusted`, and
        always get a curve.
        """
        classes = probabilities.shape[1]
        bands = _bands(probabilities, floors)
        counts, offsets = _as_observations(probabilities, labels, weights, totals)
        best, least = cls.identity(classes, floors), np.inf
        if trusted:
            logs = log_posterior(bands.sum(axis=2) + offsets, 1)
            least = float(-counts @ logs[np.arange(len(labels)), labels]) - _CLEAR_EVIDENCE
        own = _A_CURVE_EACH if classes == 2 else _A_SLOPE_EACH
        for prior in (*_SHARED, own) if classes <= _MOST_SLOPES else _SHARED:
            centre, spread = _bands(np.full(classes, 1 / classes), floors), 1.0
            if prior.standardised and len(labels):
                centre = bands.mean(axis=0)
                spread = spread_of(bands.sum(axis=2)) or 1.0
            slopes, intercepts, surprise = _fit_curve(
                (bands - centre) / spread, Logit(labels, counts, offsets), prior, spread
            )
            if surprise < least:
                best = cls(floors, slopes, intercepts - (slopes * centre).sum(axis=1))
                least = surprise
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


def spread_of(scores: Floats) -> float:
    """How much scores [row, class] vary from row to row: for two classes, as their log odds do."""
    deviations = scores - scores.mean(axis=0)
    spread = 2 * float((deviations - deviations.mean(axis=1, keepdims=True)).std())
    return spread if spread > _LEAST_SPREAD else 0.0


def _as_observations(
    probabilities: Floats, labels: Ints, weights: Weights, totals: Floats | None
) -> tuple[Floats, Floats]:
    """Weights that add up to each class's effective size, and the offsets that undo this change."""
    classes = probabilities.shape[1]
    drawn, sizes = np.bincount(labels, weights.values, classes).astype(float), np.zeros(classes)
    for k in np.flatnonzero(drawn):
        rows = np.flatnonzero(labels == k)
        sizes[k] = effective_size(weights.take(rows), probabilities[rows, k])
    shares = ratio(sizes, drawn if totals is None else totals)
    offsets = np.log(np.where(shares > 0, shares, shares.max() or 1))
    scales: Floats = ratio(sizes, drawn)[labels]
    return weights.values * scales, offsets


def _fit_curve(
    bands: Floats, logit: Logit, prior: _Prior, spread: float
) -> tuple[Floats, Floats, float]:
    """The likeliest slopes [class, band] and intercepts, and minus the prior's log evidence.

    `bands` is [row, class, band], and has been divided by the `spread`.
    """
    _, classes, count = bands.shape
    features = np.moveaxis(
        bands if prior.step else bands.sum(axis=2, keepdims=True), (2, 1), (0, 1)
    )
    curves = classes if classes == 2 or not prior.step else 1
    precision = _precision(prior, classes, curves, len(features))
    if curves > 1:
        features = np.concatenate([features * own[:, None] for own in np.eye(classes)])
    logit.add_features(features, len(features))
    unchanged = np.r_[np.zeros(classes), np.ones(len(features))]
    flat = _LEAST_SLOPE * spread
    loss = logit.fit(Prior(precision, unchanged), flat * unchanged, _TOLERANCE, flat)
    hessian = logit.hessian(np.arange(len(features))) + precision
    narrowing = (np.linalg.slogdet(hessian)[1] - np.linalg.slogdet(precision)[1]) / 2  # by Laplace
    slopes = logit.coefficients.reshape(curves, -1) / spread + np.zeros((classes, count))
    return slopes, logit.intercepts, loss + narrowing


def _bands(probabilities: Floats, floors: tuple[float, ...]) -> Floats:
    """What each slope multiplies, along a new last axis."""
    return -np.diff(np.log(probabilities[..., None] + floors), append=0)


def _precision(prior: _Prior, classes: int, curves: int, bands: int) -> Floats:
    """Of the intercepts, and then of the slopes, which walk at random from the top band down."""
    depth = np.arange(bands)[::-1]
    slopes = prior.level**2 + prior.step**2 * np.minimum.outer(depth, depth)
    if curves > 1:
        own = prior.own**2 * (1 + np.eye(bands)) / 2
        slopes = np.kron(np.ones((curves, curves)), slopes) + np.kron(np.eye(curves), own)
    covariance = _SHIFT**2 * np.eye(len(slopes) + classes)
    covariance[classes:, classes:] = slopes
    return np.asarray(np.linalg.inv(covariance), dtype=float)
