"""The chances of several categories, such as one to five stars."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.rates import checks
from minrisk.rates.beta import Beta
from minrisk.rates.distribution import Values
from minrisk.rates.mean import Mean
from minrisk.rates.numerics.arrays import unwrap

_SUM_TOLERANCE = 1e-9  # shares that were rounded to doubles still add up to 1


class Dirichlet:
    """What is known about the chances of several categories, as if after `alpha` of each.

    The categories lie along the last axis, and any axes before it hold separate distributions.

    Examples
    --------
    >>> stars = Dirichlet.uniform(5).update(counts=[2, 0, 5, 13, 25])
    >>> stars
    Dirichlet([3, 1, 6, 14, 26])
    >>> stars.mean.round(2).tolist(), round(stars.average().mean, 2)
    ([0.06, 0.02, 0.12, 0.28, 0.52], 4.18)
    """

    _prior: Floats  # kept apart from the counts, as in `Beta`
    _counts: Floats

    def __init__(self, alpha: ArrayLike) -> None:
        self._prior = checks.positives("alpha", alpha)
        if np.atleast_1d(self._prior).shape[-1] < 2:
            raise MinriskError("alpha must have a number for each of at least 2 categories.")
        self._counts = np.zeros(self._prior.shape)

    @classmethod
    def uniform(cls, categories: int) -> Self:
        """An alpha of 1 for each category: every set of chances is as likely as any other."""
        return cls(np.ones(_how_many(categories)))

    @classmethod
    def jeffreys(cls, categories: int) -> Self:
        """An alpha of 0.5 for each category: Jeffreys's prior."""
        return cls(np.full(_how_many(categories), 0.5))

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: ArrayLike) -> Self:
        """The prior with these chances that weighs as much as `strength` trials."""
        chances = np.atleast_1d(checks.shares("mean", mean))
        total = chances.sum(axis=-1)
        checks.require("the sum of mean", total, np.abs(total - 1) < _SUM_TOLERANCE, "1")
        weight = checks.positives("strength", strength)[..., None]
        return cls(np.multiply(*checks.together(mean=chances, strength=weight)))

    def update(self, outcomes: ArrayLike | None = None, *, counts: ArrayLike | None = None) -> Self:
        """The posterior after `counts` of each category, or after `outcomes` on the last axis.

        An outcome is a category's position, from 0.
        """
        categories = self._prior.shape[-1]
        if outcomes is None:
            seen = checks.counts("counts", counts)
        elif counts is not None:
            raise MinriskError("Give either outcomes or counts, but not both.")
        else:
            each = np.atleast_1d(checks.counts("outcomes", outcomes))
            checks.require("outcomes", each, each < categories, f"from 0 to {categories - 1}")
            seen = np.stack([(each == k).sum(axis=-1) for k in range(categories)], axis=-1)
        if seen.shape[-1:] != (categories,):
            raise MinriskError(f"counts must have a number for each of {categories:,} categories.")
        return self._plus(seen)

    def _plus(self, counts: Floats) -> Self:
        """The posterior after counts that are taken on trust, and need not be whole."""
        return self._of(self._prior, np.add(*checks.together(prior=self._counts, counts=counts)))

    def _temper(self, discount: Floats) -> Self:
        """With the same means, and `discount` times less weight."""
        return self._of(self._prior / discount[..., None], self._counts / discount[..., None])

    @property
    def alpha(self) -> Floats:
        """The prior's alpha, plus the counts."""
        return self._prior + self._counts

    @cached_property
    def marginal(self) -> Beta:
        """Each category's chance against all the others, as an array of Betas."""
        trials = self._counts.sum(axis=-1, keepdims=True)
        others = _before(self._prior) + _after(self._prior)
        return Beta._of((self._prior, others), self._counts, trials)

    @property
    def mean(self) -> Values:
        """Each category's expected chance, which is also its chance in the next trial."""
        return self.marginal.mean

    @property
    def variance(self) -> Values:
        """The variance of each category's chance."""
        return self.marginal.variance

    @property
    def mode(self) -> Values:
        """The likeliest chances, or NaN where no alpha is above 1."""
        rise = np.maximum(self.alpha - 1, 0)
        with np.errstate(invalid="ignore"):
            return rise / rise.sum(axis=-1, keepdims=True)

    @property
    def prior_weight(self) -> Values:
        """The first prior's share in the mean. The observed shares have the rest."""
        return unwrap(self._prior.sum(axis=-1) / self.alpha.sum(axis=-1))

    @property
    def log_evidence(self) -> Values:
        """The log of the chance, under the first prior, of these counts in all trials."""
        return unwrap(self._in_turn.log_evidence.sum(axis=-1))

    @property
    def log_evidence_sequence(self) -> Values:
        """The log of the chance, under the first prior, of the outcomes in one given order."""
        return unwrap(self._in_turn.log_evidence_sequence.sum(axis=-1))

    def interval(self, level: ArrayLike = 0.95) -> tuple[Values, Values]:
        """The (low, high) that holds each category's chance with the chance `level`."""
        return self.marginal.interval(level)

    def predictive(self, trials: int) -> Floats:
        """For each category, the chances of 0, 1, ... `trials` of it in that many more trials."""
        return self.marginal.predictive(trials)

    def average(self, scores: ArrayLike | None = None) -> Mean:
        """What is known about the mean score, where the categories score 1, 2, ... or `scores`."""
        points, chances = checks.scores("scores", scores, self._prior.shape[-1]), self.mean
        mean = chances @ points
        spread = (chances * (points - mean[..., None]) ** 2).sum(axis=-1)
        variance = spread / (self.alpha.sum(axis=-1) + 1)
        return Mean(mean, variance, self._counts.sum(axis=-1), points.min(), points.max())

    def logpdf(self, x: ArrayLike) -> Values:
        """The log of the density at the chances x, which lie along the last axis."""
        from scipy.special import betaln, xlogy

        alpha, at = checks.together(alpha=self.alpha, x=checks.numbers("x", x))
        possible = (at >= 0).all(axis=-1) & (np.abs(at.sum(axis=-1) - 1) < _SUM_TOLERANCE)
        log_total = betaln(alpha[..., :-1], _after(alpha)[..., :-1]).sum(axis=-1)
        return unwrap(np.where(possible, xlogy(alpha - 1, at).sum(axis=-1) - log_total, -np.inf))

    def pdf(self, x: ArrayLike) -> Values:
        """The density at the chances x."""
        return unwrap(np.exp(self.logpdf(x)))

    def sample(self, size: int | None = None, seed: Any = None) -> Floats:
        """Random chances, `size` of them on a last axis. `seed` is a number or a generator."""
        shares = self._in_turn.sample(1 if size is None else size, seed)
        whole = np.ones_like(shares[..., :1, :])
        left = np.concatenate([whole, np.cumprod(1 - shares, axis=-2)], axis=-2)
        chances: Floats = left * np.concatenate([shares, whole], axis=-2)
        return chances[..., 0] if size is None else chances

    def to_scipy(self) -> Any:
        """The same distribution as a frozen `scipy.stats.dirichlet`, which takes only one."""
        from scipy.stats import dirichlet

        if self.alpha.ndim > 1:
            raise MinriskError("SciPy's Dirichlet is one distribution. Choose one, as in d[0].")
        return dirichlet(self.alpha)

    def __getitem__(self, index: Any) -> Self:
        """Some of an array's distributions, each with all its categories."""
        whole = (*np.index_exp[index], slice(None))
        return self._of(
            np.broadcast_to(self._prior, self._counts.shape)[whole], self._counts[whole]
        )

    def __repr__(self) -> str:
        exact: Any = {"all": checks.spelled}
        shown = np.array2string(self.alpha, separator=", ", threshold=40, formatter=exact)
        return f"Dirichlet({shown})"

    def _repr_html_(self) -> str:
        return self.marginal._repr_html_()

    @classmethod
    def _of(cls, prior: Floats, counts: Floats) -> Self:
        made = object.__new__(cls)
        made._prior, made._counts = prior, counts
        return made

    @property
    def _parameters(self) -> tuple[Floats, ...]:
        return tuple(np.moveaxis(self.alpha, -1, 0))

    @property
    def _in_turn(self) -> Beta:
        """Each category's chance against those after it. These Betas are independent."""
        prior = self._prior, _after(self._prior)
        return Beta._of(prior, self._counts, self._counts + _after(self._counts))[..., :-1]


def _how_many(categories: int) -> int:
    return int(checks.single("categories", categories, checks.counts))


def _before(values: Floats) -> Floats:
    """The sum of the values before each. Taking it from the total would lose the small ones."""
    sums = np.zeros(values.shape)
    np.cumsum(values[..., :-1], axis=-1, out=sums[..., 1:])
    return sums


def _after(values: Floats) -> Floats:
    return _before(values[..., ::-1])[..., ::-1]
