"""The rate of events over an exposure, such as accidents a mile or births a woman."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.rates import checks
from minrisk.rates.distribution import Distribution, Values
from minrisk.rates.numerics.arrays import (
    GAMMA_B,
    find_root,
    log_density,
    log_ratio,
    quantile,
    unwrap,
)


class Gamma(Distribution):
    """What is known about a rate of events, as if after `shape` events in an exposure of `rate`.

    Every argument may be an array, and the answers then are too.

    Examples
    --------
    >>> births = Gamma(2, 1).update(events=217, exposure=111)
    >>> births
    Gamma(219, 112)
    >>> [round(end, 3) for end in births.interval(0.95)]
    [1.705, 2.223]
    """

    family = "gamma"
    _FLAT = 1.0, 0.0

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        shape, rate = checks.together(
            shape=checks.positives("shape", shape),
            rate=checks.positives("rate", rate, checks.WIDEST_EXPOSURE),
        )
        self._hold((shape, rate))

    @classmethod
    def uniform(cls) -> Self:
        """The limit Gamma(1, 0), which gives answers only once it is updated with some exposure."""
        return cls._of(cls._FLAT)

    @classmethod
    def jeffreys(cls) -> Self:
        """The limit Gamma(0.5, 0). As with `uniform`, the unit of exposure makes no difference."""
        return cls._of((0.5, 0.0))

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: ArrayLike) -> Self:
        """The prior with this mean that weighs as much as an exposure of `strength`."""
        mean, strength = checks.together(
            mean=checks.positives("mean", mean), strength=checks.positives("strength", strength)
        )
        return cls(mean * strength, strength)

    @classmethod
    def from_belief(cls, low: ArrayLike, high: ArrayLike, level: ArrayLike = 0.9) -> Self:
        """The prior whose `interval(level)` is (low, high)."""
        low, high, tail = checks.belief(
            checks.positives("low", low), checks.positives("high", high), level
        )

        def excess(log_shape: Floats, width: Floats, tail: Floats) -> Floats:
            shape = np.exp(log_shape)
            spanned = -quantile(GAMMA_B, shape, tail) - quantile(shape, GAMMA_B, tail)
            return np.arcsinh(spanned / width - 1)

        reach = np.log(checks.SMALLEST), np.log(checks.LARGEST)
        shape = np.exp(find_root(excess, *reach, log_ratio(high, low), tail))
        checks.require("high", high, shape < checks.LARGEST * 0.999, "further from low")
        return cls(shape, shape * np.exp(-quantile(GAMMA_B, shape, tail)) / high)

    @classmethod
    def _matching(cls, mean: Floats, variance: Floats) -> Self:
        """The Gamma with these moments."""
        return cls._of((mean * mean / variance, mean / variance))

    def update(self, *, events: ArrayLike, exposure: ArrayLike) -> Self:
        """The posterior after this many `events` in this much `exposure`."""
        return self._after(*checks.events_in_exposure(events, exposure))

    def _after(self, events: Floats, exposure: Floats) -> Self:
        posterior = self._plus(events, exposure)
        rate = posterior._parameters[1]
        checks.require("exposure", rate, rate > 0, "above 0 under a uniform or Jeffreys prior")
        return posterior

    @property
    def shape(self) -> Values:
        """The prior's shape, plus the events."""
        return unwrap(self._parameters[0].copy())

    @property
    def rate(self) -> Values:
        """The prior's rate parameter, plus the exposure."""
        return unwrap(self._parameters[1].copy())

    @property
    def mean(self) -> Values:
        """The expected number of events in one unit of exposure."""
        shape, rate = self._proper
        return unwrap(shape / rate)

    @property
    def variance(self) -> Values:
        """The variance of the event rate."""
        shape, rate = self._proper
        return unwrap(shape / rate**2)

    @property
    def mode(self) -> Values:
        """The likeliest event rate."""
        shape, rate = self._proper
        return unwrap(np.maximum(shape - 1, 0) / rate)

    @property
    def prior_weight(self) -> Values:
        """The first prior's share in the mean. The observed rate has the rest."""
        return unwrap(self._prior[1] / self._proper[1])

    @property
    def log_evidence(self) -> Values:
        """The log of the chance, under the first prior, of this many events in all the exposure.

        It is NaN under `uniform` and `jeffreys`, which give no count a chance.
        """
        shape, rate = self._prior
        log_chance = _log_chance(shape, np.where(rate > 0, rate, 1), self._count, self._size)
        return unwrap(np.where(rate > 0, log_chance, np.nan))

    def logpdf(self, x: ArrayLike) -> Values:
        """The log of the density at x."""
        shape, rate = self._proper
        x = self._argument("x", x)
        inside = (x > 0) & (x < np.inf)
        safe = np.where(inside, x, 1.0)
        within = log_density(shape, GAMMA_B, self._offset(safe)) - np.log(safe)
        at_zero = np.where(shape == 1, np.log(rate), np.copysign(np.inf, 1 - shape))
        return unwrap(np.select([inside, x == 0], [within, at_zero], -np.inf))

    def predictive(self, events: int, exposure: ArrayLike = 1.0) -> Floats:
        """The chances of 0, 1, ... `events` events in a further `exposure`, on a last axis."""
        _, exposure = checks.events_in_exposure(0, self._argument("exposure", exposure))
        shape, rate, exposure = (x[..., None] for x in np.broadcast_arrays(*self._proper, exposure))
        counts = checks.future_counts("events", events, shape.size)
        return np.exp(_log_chance(shape, rate, counts, exposure))

    def sample(self, size: int | None = None, seed: Any = None) -> Values:
        """Random rates, `size` of them on a last axis. `seed` is a number or a NumPy generator."""
        shape, rate = (values if size is None else values[..., None] for values in self._proper)
        return unwrap(np.random.default_rng(seed).gamma(shape, 1 / rate, self._sample_shape(size)))

    def to_scipy(self) -> Any:
        """The same distribution as a frozen `scipy.stats.gamma`."""
        from scipy.stats import gamma

        shape, rate = self._proper
        return gamma(unwrap(shape), scale=unwrap(1 / rate))

    @cached_property
    def _parameters(self) -> tuple[Floats, Floats]:
        return self._prior[0] + self._count, self._prior[1] + self._size

    @property
    def _proper(self) -> tuple[Floats, Floats]:
        shape, rate = self._parameters
        if not rate.all():
            raise MinriskError(f"{self} says nothing until it is updated with some exposure.")
        return shape, rate

    @property
    def _shapes(self) -> tuple[Floats, Floats]:
        return self._parameters[0], np.full(self._count.shape, GAMMA_B)

    def _offset(self, x: Floats) -> Floats:
        return log_ratio(np.maximum(x, 0), self.mean)

    def _rate(self, offset: Floats) -> Floats:
        return np.asarray(self.mean * np.exp(offset))


def _log_chance(shape: Floats, rate: Floats, events: Floats, exposure: Floats) -> Floats:
    """The log of the negative binomial: likelihood * prior / posterior, at the posterior mean."""
    certain = exposure == 0
    exposure = np.where(certain, 1, exposure)
    log_share = -np.log1p(rate / exposure)
    # The Poisson likelihood is a Gamma density in the expected count.
    offset = log_ratio(shape + events, events + 1) + log_share
    log_likelihood = log_density(events + 1, GAMMA_B, offset) - np.log(shape + events) - log_share
    log_prior = log_density(shape, GAMMA_B, np.log1p(events / shape) - np.log1p(exposure / rate))
    log_chance = log_likelihood + log_prior - log_density(shape + events, GAMMA_B, 0.0)
    log_chance = np.where(events == 0, -shape * np.log1p(exposure / rate), log_chance)
    return np.where(certain, np.where(events == 0, 0.0, -np.inf), log_chance)
