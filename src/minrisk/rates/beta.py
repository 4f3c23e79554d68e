"""The chance of success in a trial."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.rates import checks
from minrisk.rates.distribution import Distribution, Values
from minrisk.rates.numerics.arrays import find_root, log_density, log_ratio, quantile, unwrap


class Beta(Distribution):
    """What is known about a chance of success, as if after `a` successes and `b` failures.

    Every argument may be an array, and the answers then are too.

    Examples
    --------
    >>> happy = Beta(1, 1).update(successes=118, trials=129)
    >>> happy
    Beta(119, 12)
    >>> [round(end, 4) for end in happy.interval(0.95)]
    [0.8536, 0.9514]
    """

    family = "beta"
    _FLAT = 1.0, 1.0

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        a, b = checks.together(a=checks.positives("a", a), b=checks.positives("b", b))
        self._hold((a, b))

    @classmethod
    def uniform(cls) -> Self:
        """Beta(1, 1): every rate is as likely as any other."""
        return cls(*cls._FLAT)

    @classmethod
    def jeffreys(cls) -> Self:
        """Beta(0.5, 0.5): Jeffreys's prior, the same on whatever scale the rate is measured."""
        return cls(0.5, 0.5)

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: ArrayLike) -> Self:
        """The prior with this mean that weighs as much as `strength` trials."""
        mean, strength = checks.together(
            mean=checks.shares("mean", mean), strength=checks.positives("strength", strength)
        )
        return cls(mean * strength, (1 - mean) * strength)

    @classmethod
    def from_belief(cls, low: ArrayLike, high: ArrayLike, level: ArrayLike = 0.9) -> Self:
        """The prior whose `interval(level)` is (low, high).

        Examples
        --------
        >>> prior = Beta.from_belief(0.02, 0.08, level=0.9)
        >>> round(prior.a, 2), round(prior.b, 1)
        (5.8, 120.5)
        """
        low, high, tail = checks.belief(
            checks.shares("low", low), checks.shares("high", high), level
        )
        return cls(*_with_quantiles(np.log(low / (1 - low)), np.log(high / (1 - high)), tail))

    @classmethod
    def _matching(cls, mean: Floats, variance: Floats) -> Self:
        """The Beta with these moments, or as near as a Beta can come."""
        mean = np.clip(mean, checks.SMALLEST, 1 - np.finfo(float).epsneg)
        strength = np.maximum(mean * (1 - mean) / variance - 1, checks.SMALLEST)
        return cls._of((mean * strength, (1 - mean) * strength))

    def update(
        self,
        outcomes: ArrayLike | None = None,
        *,
        successes: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Self:
        """The posterior after `successes` in `trials`, or after 0/1 `outcomes` on the last axis."""
        if outcomes is None:
            return self._plus(*checks.successes_in_trials(successes, trials))
        if successes is not None or trials is not None:
            raise MinriskError("Give either outcomes, or successes and trials, but not both.")
        seen = checks.numbers("outcomes", outcomes)
        seen = np.atleast_1d(checks.require("outcomes", seen, (seen == 0) | (seen == 1), "0 or 1"))
        return self._plus(seen.sum(axis=-1), np.array(float(seen.shape[-1])))

    @property
    def a(self) -> Values:
        """The prior's a, plus the successes."""
        return unwrap(self._parameters[0].copy())

    @property
    def b(self) -> Values:
        """The prior's b, plus the failures."""
        return unwrap(self._parameters[1].copy())

    @property
    def mean(self) -> Values:
        """The expected rate, which is also the chance that the next trial succeeds."""
        a, b = self._parameters
        return unwrap(a / (a + b))

    @property
    def variance(self) -> Values:
        """The variance of the rate."""
        a, b = self._parameters
        return unwrap(a * b / ((a + b) ** 2 * (a + b + 1)))

    @property
    def mode(self) -> Values:
        """The likeliest rate, or NaN where the density is flat or U-shaped."""
        a, b = self._parameters
        rise, fall = np.maximum(a - 1, 0), np.maximum(b - 1, 0)
        with np.errstate(invalid="ignore"):
            peak = rise / (rise + fall)
        return unwrap(np.where((np.maximum(a, b) == 1) & (a != b), a > b, peak))

    @property
    def prior_weight(self) -> Values:
        """The first prior's share in the mean. The observed rate has the rest."""
        strength = self._prior[0] + self._prior[1]
        return unwrap(strength / (strength + self._size))

    @property
    def log_evidence(self) -> Values:
        """The log of the chance, under the first prior, of this many successes in all trials."""
        return unwrap(_log_chance(*self._prior, self._count, self._size - self._count))

    @property
    def log_evidence_sequence(self) -> Values:
        """The log of the chance, under the first prior, of the outcomes in one given order."""
        a, b = self._parameters
        successes, failures = self._count, self._size - self._count
        log_likelihood = -successes * np.log1p(b / a) - failures * np.log1p(a / b)
        return unwrap(log_likelihood + _log_prior_over_posterior(*self._prior, successes, failures))

    def logpdf(self, x: ArrayLike) -> Values:
        """The log of the density at x."""
        a, b = self._parameters
        x = self._argument("x", x)
        inside = (x > 0) & (x < 1)
        safe = np.where(inside, x, 0.5)
        within = log_density(a, b, self._offset(safe)) - np.log(safe) - np.log1p(-safe)
        near, far = np.where(x == 0, a, b), np.where(x == 0, b, a)
        at_end = np.where(near == 1, np.log(far), np.copysign(np.inf, 1 - near))
        return unwrap(np.select([inside, (x == 0) | (x == 1)], [within, at_end], -np.inf))

    def predictive(self, trials: int) -> Floats:
        """The chances of 0, 1, ... `trials` successes in that many more trials, on a last axis."""
        successes = checks.future_counts("trials", trials, self._count.size)
        a, b = self._parameters
        return np.exp(_log_chance(a[..., None], b[..., None], successes, successes[::-1]))

    def sample(self, size: int | None = None, seed: Any = None) -> Values:
        """Random rates, `size` of them on a last axis. `seed` is a number or a NumPy generator."""
        a, b = (values if size is None else values[..., None] for values in self._parameters)
        return unwrap(np.random.default_rng(seed).beta(a, b, self._sample_shape(size)))

    def to_scipy(self) -> Any:
        """The same distribution as a frozen `scipy.stats.beta`."""
        from scipy.stats import beta

        return beta(self.a, self.b)

    @cached_property
    def _parameters(self) -> tuple[Floats, Floats]:
        return self._prior[0] + self._count, self._prior[1] + (self._size - self._count)

    @property
    def _shapes(self) -> tuple[Floats, Floats]:
        return self._parameters

    def _offset(self, x: Floats) -> Floats:
        a, b = self._parameters
        x = np.clip(x, 0, 1)
        return log_ratio(x * 1e100 * b, (1 - x) * 1e100 * a)  # scaled clear of underflow

    def _rate(self, offset: Floats) -> Floats:
        a, b = self._parameters
        with np.errstate(over="ignore"):
            return a / (np.exp(-offset) * b + a)


# Bayes' rule holds at every rate, so evidence = likelihood * prior / posterior at any one of them.
# At the posterior mean each factor is moderate, whereas log-gamma terms would cancel.


def _log_prior_over_posterior(a: Floats, b: Floats, successes: Floats, failures: Floats) -> Floats:
    moved = np.log1p(successes / a) - np.log1p(failures / b)
    return log_density(a, b, moved) - log_density(a + successes, b + failures, 0.0)


def _log_chance(a: Floats, b: Floats, successes: Floats, failures: Floats) -> Floats:
    """The log of the beta-binomial distribution."""
    odds, trials = (a + successes) / (b + failures), successes + failures
    # The binomial likelihood is a Beta density in the rate, over trials + 1.
    offset = log_ratio(a + successes, successes + 1) - log_ratio(b + failures, failures + 1)
    log_likelihood = log_density(successes + 1, failures + 1, offset)
    log_likelihood += np.log((odds + 2 + 1 / odds) / (trials + 1))
    log_chance = log_likelihood + _log_prior_over_posterior(a, b, successes, failures)
    return np.where(trials == 0, 0.0, np.minimum(log_chance, 0))


def _with_quantiles(low: Floats, high: Floats, tail: Floats) -> tuple[Floats, Floats]:
    """The a and b that leave `tail` below the log odds `low`, and as much above `high`."""
    reach = np.log(checks.SMALLEST), np.log(checks.LARGEST)

    def miss(log_a: Floats, log_b: Floats, end: Floats, tail: Floats) -> Floats:
        return np.arcsinh(quantile(np.exp(log_a), np.exp(log_b), tail) + log_a - log_b - end)

    def miss_above(log_b: Floats, low: Floats, high: Floats, tail: Floats) -> Floats:
        return miss(log_b, find_root(miss, *reach, log_b, low, tail), -high, tail)

    log_b = find_root(miss_above, *reach, low, high, tail)
    log_a = find_root(miss, *reach, log_b, low, tail)
    if (np.maximum(log_a, log_b) > reach[1] - 1e-6).any():
        raise MinriskError("That belief is too narrow for a prior. Move low and high apart.")
    return np.exp(log_a), np.exp(log_b)
