"""What each of an amount's three scores is fitted to. Arrays are [row], or [model, row]."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from minrisk.arrays import Floats, ratio

_BEND = 2.0  # in mean residuals: beyond it, a residual pulls no harder
_LARGEST_RATIO = 10.0  # of a residual to its spread; one wild row must not widen its neighbours'


class Objective(Protocol):
    def start(self, weights: Floats) -> float:
        """The best constant score."""

    def derivatives(self, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The negative gradients and the hessians, both weighted."""

    def loss(self, scores: Floats, weights: Floats) -> float:
        """The negative log likelihood, in nats."""


@dataclass(frozen=True, eq=False)
class Centre:
    """The pseudo-Huber loss, which is squared for usual residuals and linear for large ones."""

    values: Floats

    def start(self, weights: Floats) -> float:
        return float(ratio(weights @ self.values, weights.sum()))

    def _bends(self, residuals: Floats, weights: Floats) -> Floats:
        sizes = (abs(residuals) * weights).sum(-1, keepdims=True)
        return np.asarray(_BEND * sizes / weights.sum(-1, keepdims=True) + 1e-12)

    def derivatives(self, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        residuals = self.values - scores
        hessians = weights / np.sqrt(1 + (residuals / self._bends(residuals, weights)) ** 2)
        return hessians * residuals, hessians

    def loss(self, scores: Floats, weights: Floats) -> float:
        """That of Laplace's distribution, at its best scale."""
        return float(weights.sum() * np.log(self._bends(self.values - scores, weights)[0]))


@dataclass(frozen=True, eq=False)
class Spread:
    """The logarithm of the mean of some residuals' `sizes`."""

    sizes: Floats

    def start(self, weights: Floats) -> float:
        return float(np.log(ratio(weights @ self.sizes, weights.sum()) or 1))

    def derivatives(self, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return weights * (np.minimum(self.sizes * np.exp(-scores), _LARGEST_RATIO) - 1), weights

    def loss(self, scores: Floats, weights: Floats) -> float:
        ratios = self.sizes * np.exp(-scores)
        beyond = _LARGEST_RATIO * np.log(np.maximum(ratios / _LARGEST_RATIO, 1))
        return float(weights @ (np.minimum(ratios, _LARGEST_RATIO) + beyond + scores))


@dataclass(frozen=True, eq=False)
class Odds:
    """The log odds that a row is one of the `hits`."""

    hits: Floats

    def start(self, weights: Floats) -> float:
        return float(np.log((weights @ self.hits + 0.5) / (weights @ (1 - self.hits) + 0.5)))

    def derivatives(self, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        shares = 0.5 + 0.5 * np.tanh(scores / 2)
        return weights * (self.hits - shares), weights * (shares * (1 - shares) + 1e-3)

    def loss(self, scores: Floats, weights: Floats) -> float:
        return float(weights @ (np.logaddexp(0, scores) - self.hits * scores))
