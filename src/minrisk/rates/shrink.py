"""Empirical Bayes: the prior under which many groups' counts are likeliest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import digamma, expit

from minrisk.errors import MinriskError, warn
from minrisk.rates import checks
from minrisk.rates.arrays import Floats
from minrisk.rates.beta import Beta
from minrisk.rates.gamma import Gamma

_WEAKEST = 1e-4
_DATA_OUTWEIGHED = 1e5  # a prior this many times the largest group is as good as complete pooling


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """What `shrink` found.

    Attributes:
        prior: how the rates vary from group to group.
        posterior: each group's rate.
        rank: each group's place by its posterior mean, from 1 for the highest. Ties share a place.
        pooled: whether the groups differ no more than chance would make them. The prior and
            every group's posterior are then what all the counts together say of the one rate.
    """

    prior: Beta | Gamma
    posterior: Beta | Gamma
    rank: NDArray[np.intp]
    pooled: bool


def shrink(
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    events: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
) -> Shrinkage:
    """Learn a prior from groups' `successes` in `trials`, or from their `events` in an `exposure`.

    Each group's rate is drawn towards the others', and a small group's the furthest.

    >>> shops = shrink(successes=[1, 30, 90, 12], trials=[1, 100, 120, 80])
    >>> shops.posterior.mean.round(2).tolist(), shops.rank.tolist()
    ([0.57, 0.31, 0.74, 0.16], [2, 3, 1, 4])
    """
    groups: _Trials | _Events
    if checks.are_events(successes, trials, events, exposure):
        groups = _Events(*checks.events_in_exposure(events, exposure))
    else:
        groups = _Trials(*checks.successes_in_trials(successes, trials))
    if groups.count.ndim != 1 or not groups.size.any():
        raise MinriskError("Shrinking takes one list of groups, with some trials or exposure.")
    prior = _likeliest_prior(groups)
    if prior is None:
        nothing = np.zeros(len(groups.count))
        posterior = groups.together()._plus(nothing, nothing)
    else:
        posterior = prior._plus(groups.count, groups.size)
    rank = 1 + np.searchsorted(np.sort(-posterior.mean), -posterior.mean)
    return Shrinkage(prior or groups.together(), posterior, rank, pooled=prior is None)


def _likeliest_prior(groups: "_Trials | _Events") -> Beta | Gamma | None:
    """The prior of greatest evidence, or None if that is one of infinite strength.

    The best mean for a given strength is unique, but the evidence can have several peaks along
    the strength. So scan the strengths for every peak, and compare them.
    """
    if not groups.can_differ:
        return None
    strongest = min(groups.largest * _DATA_OUTWEIGHED, checks.LARGEST / 10)
    scan = np.append(np.arange(np.log(_WEAKEST), np.log(strongest), 0.7), np.log(strongest))
    rising = np.array([groups.slope(place) > 0 for place in scan])
    peaks = [
        brentq(groups.slope, *scan[i : i + 2]) for i in np.flatnonzero(rising[:-1] > rising[1:])
    ]
    peaks += [scan[0]] * int(not rising[0]) + [scan[-1]] * int(rising[-1])

    def log_evidence(place: float) -> float:
        return float(groups.prior(place)._plus(groups.count, groups.size).log_evidence.sum())

    best = max(peaks, key=log_evidence) if len(peaks) > 1 else peaks[0]
    if best == scan[0]:
        warn("The groups are too unlike to learn from each other, so each keeps its own rate.")
    return None if best == scan[-1] else groups.prior(best)


class _Tally:
    """Counts with their repeats merged, since many groups share few values."""

    def __init__(self, counts: Floats) -> None:
        self._counts, self._repeats = np.unique(counts, return_counts=True)

    def pull(self, a: float) -> float:
        """The sum of digamma(a + count) - digamma(a)."""
        k = self._counts
        if a < 1000:
            return float((self._repeats * (digamma(a + k) - digamma(a))).sum())
        gap = k / (a * (a + k))  # the asymptotic series, term by term, so that nothing cancels
        series = np.log1p(k / a) + gap / 2 + gap * (1 / a + 1 / (a + k)) / 12
        return float((self._repeats * series).sum())


class _Trials:
    """Beta-binomial groups. The strength is a + b."""

    def __init__(self, successes: Floats, trials: Floats) -> None:
        self.count, self.size = successes, trials
        self.largest = trials.max(initial=0)
        self._totals = successes.sum(), (trials - successes).sum()
        self.can_differ = (
            min(self._totals) > 0 and self.largest > 1 and np.count_nonzero(trials) > 1
        )
        self._successes, self._failures = _Tally(successes), _Tally(trials - successes)
        self._trials = _Tally(trials)

    def together(self) -> Beta:
        # Where one outcome was never seen, Jeffreys's half count keeps it possible.
        return Beta(*np.add(self._totals, 0 if min(self._totals) else 0.5))

    def prior(self, log_strength: float) -> Beta:
        return Beta(*self._shapes(np.exp(log_strength)))

    def slope(self, log_strength: float) -> float:
        """Of the log evidence along the log strength, with the mean at its best."""
        a, b = self._shapes(np.exp(log_strength))
        gain = a * self._successes.pull(a) + b * self._failures.pull(b)
        return gain - (a + b) * self._trials.pull(a + b)

    def _shapes(self, strength: float) -> tuple[float, float]:
        def imbalance(log_odds: float) -> float:
            up = self._successes.pull(strength * expit(log_odds))
            return float(np.log(up / self._failures.pull(strength * expit(-log_odds))))

        log_odds = brentq(imbalance, -60, 60, xtol=1e-14)
        return strength * expit(log_odds), strength * expit(-log_odds)


class _Events:
    """Gamma-Poisson groups. The strength is the shape."""

    def __init__(self, events: Floats, exposure: Floats) -> None:
        self.count, self.size = events, exposure
        self.largest = events.max(initial=0)
        self.can_differ = self.largest > 0 and np.count_nonzero(exposure) > 1
        self._events = _Tally(events)

    def together(self) -> Gamma:
        return Gamma(self.count.sum() or 0.5, self.size.sum())

    def prior(self, log_strength: float) -> Gamma:
        return Gamma(np.exp(log_strength), self._rate(np.exp(log_strength)))

    def slope(self, log_strength: float) -> float:
        """Of the log evidence along the strength, with the mean at its best."""
        shape = np.exp(log_strength)
        return self._events.pull(shape) - float(np.log1p(self.size / self._rate(shape)).sum())

    def _rate(self, shape: float) -> float:
        def imbalance(log_mean: float) -> float:
            weights = 1 / (shape + np.exp(log_mean) * self.size)
            return float(np.log(weights @ self.count / (weights @ self.size)) - log_mean)

        return float(shape / np.exp(brentq(imbalance, -120, 120, xtol=1e-14)))
