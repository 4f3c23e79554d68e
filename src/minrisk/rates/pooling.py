"""Empirical Bayes: each group's rate, under a prior learned from all the groups."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.rates.beta import Beta
from minrisk.rates.counts import Amounts, Counts, Events, Ratings
from minrisk.rates.dirichlet import Dirichlet
from minrisk.rates.distribution import Distribution
from minrisk.rates.gamma import Gamma
from minrisk.rates.mean import Mean
from minrisk.rates.population import BetaBinomial, GammaPoisson

_MOST_WORTH = 1_000  # trials for one rating, which is as near as it gets to raters who all agree


@dataclass(frozen=True, eq=False)
class Pooling:
    """The learned prior and what follows from it, as `Shrinkage` describes them."""

    prior: Beta | Gamma | Dirichlet
    posterior: Beta | Gamma | Dirichlet
    pooled: bool
    mean: Floats
    _average: Callable[[], Distribution]

    def interval(self, level: ArrayLike = 0.95) -> tuple[Floats, Floats]:
        """The (low, high) of each group's rate, allowing for the prior having been learned."""
        low, high = self.averaged.interval(level)
        return np.minimum(low, self.mean), np.maximum(high, self.mean)

    @cached_property
    def averaged(self) -> Distribution:
        """Each group's rate, over all the priors that the counts allow."""
        return self._average()


def pool(counts: Counts) -> Pooling:
    """The prior under which the groups' counts are likeliest, and each group's posterior."""
    counts = counts._effective()
    count, size = counts._sums
    if isinstance(counts, Amounts):
        raise MinriskError("Shrinking takes successes, events or ratings, but not amounts.")
    if count.ndim != 1 or not size.any():
        raise MinriskError("Shrinking takes one list of groups, with some trials or exposure.")
    if isinstance(counts, Ratings):
        return _of_ratings(counts)
    groups = (GammaPoisson if isinstance(counts, Events) else BetaBinomial)(count, size)
    learned = groups.likeliest()
    prior = learned or groups.together()
    posterior = prior._plus(count, size) if learned else prior._plus(0 * count, 0 * size)
    return Pooling(prior, posterior, learned is None, posterior.mean, groups.averaged)


def _of_ratings(counts: Ratings) -> Pooling:
    """A rating, as a share of its range, is taken as so many trials that it varies as it does.

    That learns the prior's strength from how the mean ratings vary. The Dirichlet's own evidence
    would learn it from every difference in the grades' shares, and shrink the means too far.
    """
    table, grades, size = counts.rating_counts, counts.grades, counts._sums[1]
    shares = (grades - grades.min()) / np.ptp(grades)
    worth = _trials_in_a_rating(table[size > 1], shares)
    groups = BetaBinomial(worth * np.minimum(table @ shares, size), worth * size)
    learned = groups.likeliest()
    if isinstance(learned, Beta):
        strength = (learned.a + learned.b) / worth
        weights = 1 / (strength + size)
        usual = np.maximum(weights @ table, weights.min() / 2)  # an unseen grade stays possible
        prior = Dirichlet._of(strength * usual / usual.sum(), np.zeros(len(grades)))
    else:
        prior = Dirichlet(np.maximum(table.sum(axis=0), 0.5))
    posterior = prior._plus(table if learned else 0 * table)
    mean = counts._means(posterior).mean
    average = partial(_stretched, groups, counts)
    return Pooling(prior, posterior, learned is None, mean, average)


def _stretched(groups: BetaBinomial, counts: Ratings) -> Mean:
    shares, low, high = groups.averaged(), counts.grades.min(), counts.grades.max()
    mean, variance = low + (high - low) * shares.mean, (high - low) ** 2 * shares.variance
    return Mean(mean, variance, counts._sums[1], low, high)


def _trials_in_a_rating(table: Floats, shares: Floats) -> float:
    """A yes-or-no trial's variance over a rating's, from the groups that have several ratings."""
    size = table.sum(axis=-1)
    mean = table @ shares / size
    # Both are unbiased, as sums over the groups weighted by their sizes less 1.
    within = (table * (shares - mean[:, None]) ** 2).sum(axis=-1)
    of_a_trial = ((size - 1) * mean * (1 - mean) + within / size).sum()
    return float(np.clip(of_a_trial / within.sum(), 1, _MOST_WORTH)) if within.any() else 1.0
