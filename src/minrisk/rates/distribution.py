"""What `Beta`, `Gamma` and `Mean` share: all that follows from the distribution of the offset."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.rates import checks
from minrisk.rates.numerics.arrays import (
    find_root,
    log_density,
    log_expit,
    log_tail,
    quantile,
    unwrap,
)
from minrisk.rates.spelling import array_table, brief
from minrisk.summary import Summary

Values = Any
"""A float for one rate, and an array for several."""


class Distribution(ABC):
    """What is known about a rate, or about an array of rates. It never changes.

    The first prior is kept apart from the total counts, so that the way in which the updates
    were split leaves no trace.
    """

    family: ClassVar[str]
    """`beta`, `gamma` or `mean`."""

    _FLAT: ClassVar[tuple[float, float]]  # the parameters of the uniform prior
    _prior: tuple[Floats, Floats]
    _count: Floats  # successes or events
    _size: Floats  # trials or exposure

    def _hold(self, prior: tuple[Floats, Floats], count: ArrayLike = 0.0, size: Any = 0.0) -> Self:
        _, self._count, self._size = checks.together(prior=prior[0], counts=count, sizes=size)
        self._prior = prior
        return self

    @classmethod
    def _of(cls, prior: tuple[Any, Any], count: ArrayLike = 0.0, size: Any = 0.0) -> Self:
        """From numbers that are taken on trust."""
        first, second = np.broadcast_arrays(*prior)
        return object.__new__(cls)._hold((first, second), count, size)

    def _plus(self, count: Floats, size: Floats) -> Self:
        """After further counts, which are taken on trust and need not be whole."""
        checks.together(prior=self._count, counts=count)
        return self._of(self._prior, self._count + count, self._size + size)

    def _temper(self, discount: Floats) -> Self:
        """With the same mean and `discount` times less weight, but one count of either outcome."""
        discount = np.minimum(discount, np.maximum(np.minimum(*self._shapes), 1))
        first, second, count, size = (x / discount for x in (*self._prior, self._count, self._size))
        return self._of((first, second), count, size)

    def _project(self, more: Floats) -> Self:
        """After `more` trials or exposure that leave the mean where it is."""
        return self._plus(more * self.mean, more)

    @property
    def _standard(self) -> "tuple[Distribution, float]":
        """The `Beta` or `Gamma` that this is, and the factor by which it is stretched."""
        return self, 1.0

    def __getitem__(self, index: Any) -> Self:
        """Some of an array's rates, with their priors and counts."""
        parts = np.broadcast_arrays(*self._prior, self._count, self._size)
        first, second, count, size = (np.asarray(part[index]) for part in parts)
        return self._of((first, second), count, size)

    @property
    def prior(self) -> Self | None:
        """What was known before the first update."""
        return self._of(self._prior)

    @property
    def likelihood(self) -> Self | None:
        """What the counts alone say, scaled to an area of 1. It is None without counts."""
        return self._of(self._FLAT, self._count, self._size) if self._size.all() else None

    @property
    @abstractmethod
    def _parameters(self) -> tuple[Floats, Floats]:
        """The two numbers that the constructor takes. Rates rank by their ratio."""

    @property
    @abstractmethod
    def _shapes(self) -> tuple[Floats, Floats]:
        """The a and b of the offset's distribution."""

    @abstractmethod
    def _offset(self, x: Floats) -> Floats:
        """The offset of a rate, which is infinite at and beyond the ends of its range."""

    @abstractmethod
    def _rate(self, offset: Floats) -> Floats:
        """The rate at an offset."""

    @property
    @abstractmethod
    def mean(self) -> Values:
        """The expected rate."""

    @property
    @abstractmethod
    def variance(self) -> Values:
        """The variance of the rate."""

    @abstractmethod
    def logpdf(self, x: ArrayLike) -> Values:
        """The log of the density at x."""

    def __repr__(self) -> str:
        return self._spell(checks.spelled)

    def _spell(self, write: Callable[[float], str]) -> str:
        shown = (
            np.array2string(values, separator=", ", threshold=8)
            if values.ndim
            else write(float(values))
            for values in self._parameters
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str:
        if not self._parameters[1].all():
            return Summary(f"{self} says nothing until it is updated.")._repr_html_()

        def cells(at: tuple[int, ...]) -> list[str]:
            rate = self[at]
            mean, low, high = (brief(x, self.family) for x in (rate.mean, *rate.interval()))
            return [rate._spell("{:.6g}".format), mean, f"{low} to {high}"]

        header = "distribution", "mean", "95% interval"
        return Summary(array_table(header, self._count.shape, cells))._repr_html_()

    def pdf(self, x: ArrayLike) -> Values:
        """The density at x."""
        with np.errstate(over="ignore"):
            return unwrap(np.exp(self.logpdf(x)))

    def cdf(self, x: ArrayLike) -> Values:
        """The chance that the rate is below x."""
        return unwrap(np.exp(self.logcdf(x)))

    def sf(self, x: ArrayLike) -> Values:
        """The chance that the rate is above x."""
        return unwrap(np.exp(self.logsf(x)))

    def logcdf(self, x: ArrayLike) -> Values:
        """The log of `cdf`, which stays exact long after the chance itself has rounded to 0."""
        return unwrap(log_tail(*self._shapes, self._offset(self._argument("x", x))))

    def logsf(self, x: ArrayLike) -> Values:
        """The log of `sf`."""
        a, b = self._shapes
        return unwrap(log_tail(b, a, -self._offset(self._argument("x", x))))

    def ppf(self, q: ArrayLike) -> Values:
        """The quantile: the rate that has the chance q below it."""
        q = self._argument("q", q)
        checks.require("q", q, (q >= 0) & (q <= 1), "from 0 to 1")
        return unwrap(self._rate(quantile(*self._shapes, q)))

    def interval(self, level: ArrayLike = 0.95) -> tuple[Values, Values]:
        """The (low, high) that holds the rate with the chance `level`, with equal tails."""
        tail = (1 - checks.shares("level", self._argument("level", level))) / 2
        return self._ends(tail, tail)

    def hdi(self, level: ArrayLike = 0.95) -> list[tuple[Values, Values]]:
        """The shortest region that holds the rate with the chance `level`: a list of (low, high).

        A U-shaped density has two pieces; in an array that has one, the other rates' second
        piece is NaN. A flat density has no shortest region, and gets the central one.
        """
        level = checks.shares("level", self._argument("level", level))
        a, b, level = np.broadcast_arrays(*self._shapes, level)
        hollow = (a < 1) & (b < 1)
        tails = np.where(hollow, level, 1 - level)
        split = np.where(a == b, 0.0, np.where(a < b, -np.inf, np.inf))
        turning = (hollow | ((a > 1) & (b > 1))) & (a != b)
        if turning.any():
            split[turning] = _split_at_equal_density(a[turning], b[turning], tails[turning])
        low, high = self._ends(*_split_tails(tails, split))
        if not hollow.any():
            return [(low, high)]
        least, most = self._rate(np.array(-np.inf)), self._rate(np.array(np.inf))
        return [
            (unwrap(np.where(hollow, least, low)), unwrap(np.where(hollow, low, high))),
            (unwrap(np.where(hollow, high, np.nan)), unwrap(np.where(hollow, most, np.nan))),
        ]

    def _ends(self, below: Floats, above: Floats) -> tuple[Values, Values]:
        a, b = self._shapes
        return unwrap(self._rate(quantile(a, b, below))), unwrap(self._rate(-quantile(b, a, above)))

    def _argument(self, name: str, values: ArrayLike) -> Floats:
        found = checks.numbers(name, values)
        checks.together(rates=self._count, **{name: found})
        return found

    def _sample_shape(self, size: int | None) -> tuple[int, ...]:
        if size is None:
            return self._count.shape
        return (*self._count.shape, int(checks.single("size", size, checks.counts)))


def _split_tails(tails: Floats, split: Floats) -> tuple[Floats, Floats]:
    """The lower and upper tails that add up to `tails`, and whose ratio has the log `split`."""
    return tails * np.exp(log_expit(split)), tails * np.exp(log_expit(-split))


def _split_at_equal_density(a: Floats, b: Floats, tails: Floats) -> Floats:
    def log_height(a: Floats, b: Floats, tail: Floats) -> Floats:
        offset = quantile(a, b, tail)
        log_odds = offset + np.log(a / b)
        return log_density(a, b, offset) - log_expit(log_odds) - log_expit(-log_odds)

    def imbalance(squashed: Floats, a: Floats, b: Floats, tails: Floats) -> Floats:
        below, above = _split_tails(tails, np.sinh(squashed))
        return np.arcsinh(log_height(a, b, below) - log_height(b, a, above))

    # Past these ends one tail is under 1e-280, and its limit is as good as 0.
    squashed = find_root(imbalance, -7.17, 7.17, a, b, tails, within=1e-11)
    return np.where(np.abs(squashed) < 7.17, np.sinh(squashed), np.copysign(np.inf, squashed))
