"""Empirical Bayes: each group's rate, under a prior learned from all the groups."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Positions
from minrisk.errors import MinriskError
from minrisk.rates.beta import Beta
from minrisk.rates.counts import Amounts, Counts, Events, Ratings
from minrisk.rates.dirichlet import Dirichlet
from minrisk.rates.distribution import Distribution
from minrisk.rates.gamma import Gamma
from minrisk.rates.mean import Mean
from minrisk.rates.numerics.arrays import ranks
from minrisk.rates.population import BetaBinomial, GammaPoisson, Population

_MOST_WORTH = 1_000  # trials for one rating, which is as near as it gets to raters who all agree


class Pooling:
    """The prior under which groups' counts are likeliest, as `Shrinkage` describes it."""

    prior: Beta | Gamma | Dirichlet
    posterior: Beta | Gamma | Dirichlet

    def __init__(self, counts: Counts) -> None:
        self._counts, counts = counts, counts._effective()
        count, size = counts._sums
        if isinstance(counts, Amounts):
            raise MinriskError("Shrinking takes successes, events or ratings, but not amounts.")
        if count.ndim != 1 or not size.any():
            raise MinriskError("Shrinking takes one list of groups, with some trials or exposure.")
        self._groups: Population
        if isinstance(counts, Ratings):
            self._groups, self.prior, self.pooled = _pool_ratings(counts)
            table = counts.rating_counts
            self.posterior = self.prior._plus(0 * table if self.pooled else table)
        else:
            kind = GammaPoisson if isinstance(counts, Events) else BetaBinomial
            self._groups = kind(count, size)
            learned = self._groups.likeliest()
            self.prior, self.pooled = learned or self._groups.together(), learned is None
            own = (0 * count, 0 * size) if self.pooled else (count, size)
            self.posterior = self.prior._plus(*own)
        self.mean: Floats = counts._means(self.posterior).mean

    @cached_property
    def rank(self) -> Positions:
        """Each group's place, from 1 for the highest mean. Ties share a place."""
        return ranks(self.mean)

    def interval(self, level: ArrayLike = 0.95) -> tuple[Floats, Floats]:
        """The (low, high) of each group's rate, allowing for the prior having been learned."""
        low, high = self._averaged.interval(level)
        return np.minimum(low, self.mean), np.maximum(high, self.mean)

    @cached_property
    def _averaged(self) -> Distribution:
        """Each group's rate or mean rating, over all the priors that the counts allow."""
        rates, counts = self._groups.averaged(), self._counts._effective()
        if not isinstance(counts, Ratings):
            return rates
        low, high = counts.grades.min(), counts.grades.max()
        mean, variance = low + (high - low) * rates.mean, (high - low) ** 2 * rates.variance
        return Mean(mean, variance, counts._sums[1], low, high)


def _pool_ratings(counts: Ratings) -> tuple[Population, Dirichlet, bool]:
    """The groups as trials, their prior, and whether they differ no more than by chance.

    A rating, as a share of its range, is taken as so many trials that it varies as it does.
    That learns the prior's strength from how the mean ratings vary. The Dirichlet's own evidence
    would learn it from every difference in the grades' shares, and shrink the means too far.
    """
    table, grades, size = counts.rating_counts, counts.grades, counts._sums[1]
    shares = (grades - grades.min()) / np.ptp(grades)
    worth = _trials_in_a_rating(table[size > 1], shares)
    groups = BetaBinomial(worth * np.minimum(table @ shares, size), worth * size)
    learned = groups.likeliest()
    if not isinstance(learned, Beta):
        return groups, Dirichlet(np.maximum(table.sum(axis=0), 0.5)), True
    strength = (learned.a + learned.b) / worth
    weights = 1 / (strength + size)
    usual = np.maximum(weights @ table, weights.min() / 2)  # an unseen grade stays possible
    return groups, Dirichlet._of(strength * usual / usual.sum(), np.zeros(len(grades))), False


def _trials_in_a_rating(table: Floats, shares: Floats) -> float:
    """A yes-or-no trial's variance over a rating's, from the groups that have several ratings."""
    size = table.sum(axis=-1)
    mean = table @ shares / size
    # Both are unbiased, as sums over the groups weighted by their sizes less 1.
    within = (table * (shares - mean[:, None]) ** 2).sum(axis=-1)
    of_a_trial = ((size - 1) * mean * (1 - mean) + within / size).sum()
    return float(np.clip(of_a_trial / within.sum(), 1, _MOST_WORTH)) if within.any() else 1.0
