"""The mean of an outcome that is more than yes or no, such as a rating or an amount."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.rates.beta import Beta
from minrisk.rates.distribution import Distribution, Values
from minrisk.rates.gamma import Gamma
from minrisk.rates.numerics.arrays import unwrap


class Mean(Distribution):
    """What is known about a mean rating or amount.

    Its mean and variance are exact. Its shape is that of a Beta stretched over the outcome's
    range or, where that has no top, of a Gamma, so it leans as the mean of a few outcomes does.
    The interval of a mean amount reaches further, to allow for extremes that have not come up yet.
    """

    family = "mean"

    def __init__(
        self, mean: Any, variance: Any, trials: Any, low: float, high: float, unseen: Any = (0, 0)
    ) -> None:
        self._ends_of_range, self._unseen = (low, high), unseen
        self._low, self._stretch = low, high - low if high < np.inf else 1.0
        self._moments = np.broadcast_arrays(mean, variance)
        self._unit = (Beta if high < np.inf else Gamma)._matching(
            (self._moments[0] - low) / self._stretch, self._moments[1] / self._stretch**2
        )
        self._hold(self._unit._prior, size=trials)

    def __getitem__(self, index: Any) -> Self:
        parts = np.broadcast_arrays(*self._moments, self._size, *self._unseen)
        mean, variance, trials, *unseen = (part[index] for part in parts)
        return type(self)(mean, variance, trials, *self._ends_of_range, unseen)

    @property
    def prior(self) -> None:
        """None, since the prior is not one of the mean alone."""

    @property
    def likelihood(self) -> None:
        """None, since the likelihood is not one of the mean alone."""

    @property
    def mean(self) -> Values:
        """The expected mean."""
        return unwrap(self._moments[0].copy())

    @property
    def variance(self) -> Values:
        """The variance of the mean, not that of one outcome."""
        return unwrap(self._moments[1].copy())

    def logpdf(self, x: ArrayLike) -> Values:
        """The log of the density at x."""
        within = (self._argument("x", x) - self._low) / self._stretch
        return unwrap(self._unit.logpdf(within) - np.log(self._stretch))

    def _ends(self, below: Floats, above: Floats) -> tuple[Values, Values]:
        """Each end as it would be after one more extreme on its side, as Fay and Feuer have it."""
        if not np.any(self._unseen):
            return super()._ends(below, above)
        down, up = self._unseen
        down = np.maximum(down, (self._low - self.mean) / 2)
        lower, upper = (
            type(self)(self.mean + shift, self.variance + shift**2, 0, *self._ends_of_range)
            for shift in (down, up)
        )
        return lower.ppf(below), upper.ppf(1 - above)

    def _spell(self, write: Callable[[float], str]) -> str:
        mean, sd = (
            np.array2string(np.asarray(values), precision=6, separator=", ", threshold=8)
            for values in (self.mean, np.sqrt(self.variance))
        )
        return f"Mean({mean} ± {sd})"

    def _temper(self, discount: Floats) -> Self:
        variance, size = self.variance * discount, self._size / discount
        return type(self)(self.mean, variance, size, *self._ends_of_range, self._unseen)

    def _project(self, more: Floats) -> Self:
        variance = self.variance * (self._size + 1) / (self._size + 1 + more)
        return type(self)(self.mean, variance, self._size + more, *self._ends_of_range)

    @property
    def _standard(self) -> tuple[Distribution, float]:
        return self._unit, self._stretch

    @property
    def _parameters(self) -> tuple[Floats, Floats]:
        return self._unit._parameters

    @property
    def _shapes(self) -> tuple[Floats, Floats]:
        return self._unit._shapes

    def _offset(self, x: Floats) -> Floats:
        return self._unit._offset((x - self._low) / self._stretch)

    def _rate(self, offset: Floats) -> Floats:
        return self._low + self._stretch * self._unit._rate(offset)
