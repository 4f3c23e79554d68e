"""How rates vary across groups: the prior under which their counts are likeliest, and its doubt."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaln, digamma, expit, gammaln

from minrisk.arrays import Floats
from minrisk.errors import warn
from minrisk.rates import checks
from minrisk.rates.beta import Beta
from minrisk.rates.gamma import Gamma

_WEAKEST = 1e-4
_DATA_OUTWEIGHED = 1e5  # a prior this many times the largest group is as good as complete pooling
_SCAN_STEP = 0.7  # in log strength: a doubling, which no peak is narrow enough to hide in
_NEGLIGIBLE_DROP = 12  # in log weight
_FEWEST_NODES = 10  # within that drop: about one to a standard deviation, ample for two moments
_REFINEMENTS = 6


class Population(ABC):
    """Groups' counts, as draws from one prior. A place is the log of that prior's strength."""

    family: type[Beta] | type[Gamma]
    count: Floats
    size: Floats
    largest: float
    can_differ: bool | np.bool_

    @abstractmethod
    def together(self) -> Beta | Gamma:
        """What all the counts say, if they are of one rate."""

    @abstractmethod
    def prior(self, place: float) -> Beta | Gamma:
        """The likeliest prior of this strength."""

    @abstractmethod
    def slope(self, place: float) -> float:
        """A positive multiple of the log evidence's slope, with the prior's mean at its best."""

    @abstractmethod
    def _log_evidence(self, first: float, second: float) -> float:
        """Under the prior with these parameters, but for a constant."""

    @abstractmethod
    def _information(self, first: float, second: float) -> tuple[float, float]:
        """What the groups are worth in trials or events, and the variance of one of those."""

    def likeliest(self) -> Beta | Gamma | None:
        """The prior of greatest evidence, or None if that is one of infinite strength.

        The best mean for a given strength is unique, but the evidence can have several peaks along
        the strength. So scan the strengths for every peak, and compare them.
        """
        if not self.can_differ:
            return None
        scan = self._scan()
        rising = np.array([self.slope(place) > 0 for place in scan])
        peaks = [
            brentq(self.slope, *scan[i : i + 2]) for i in np.flatnonzero(rising[:-1] > rising[1:])
        ]
        if not rising[0]:
            peaks.append(scan[0])
        if rising[-1]:
            peaks.append(scan[-1])

        def log_evidence(place: float) -> float:
            return float(self.prior(place)._plus(self.count, self.size).log_evidence.sum())

        best = max(peaks, key=log_evidence) if len(peaks) > 1 else peaks[0]
        if best == scan[0]:
            warn("The groups are too unlike to learn from each other, so each keeps its own rate.")
        return None if best == scan[-1] else self.prior(best)

    def averaged(self) -> Beta | Gamma:
        """Each group's rate, with its mean and variance over all priors that the counts allow."""
        if not self.can_differ:  # nothing shows how alike the groups are, so each stands alone
            own = self.family.jeffreys()._plus(self.count, self.size)
            if self.size.all() or isinstance(own, Beta):
                return own
            return self.together()._plus(self.count, self.size)
        nodes = self._plausible_priors()
        centre = nodes[len(nodes) // 2][1]._plus(self.count, self.size).mean  # lest squares cancel
        shift, square = np.zeros((2, len(self.count)))
        for weight, prior, doubt in nodes:
            given = prior._plus(self.count, self.size)
            moved = given.mean - centre
            shift += weight * moved
            square += weight * (moved**2 + given.variance + given.prior_weight**2 * doubt)
        return self.family._matching(centre + shift, square - shift**2)

    def _scan(self) -> Floats:
        strongest = np.log(min(self.largest * _DATA_OUTWEIGHED, checks.LARGEST / 10))
        return np.append(np.arange(np.log(_WEAKEST), strongest, _SCAN_STEP), strongest)

    def _plausible_priors(self) -> list[tuple[float, Beta | Gamma, float]]:
        """A grid of priors over their posterior: each one's weight, itself and its mean's variance.

        The mean is integrated out by Laplace's method. The strength s has a prior that is uniform
        in 1/(1 + s), and so in the variance of the rates while that is small. One uniform in their
        standard deviation favours pooling, and covers as little as 91%.
        """
        places = self._scan()
        for _ in range(_REFINEMENTS):
            priors = [self.prior(place) for place in places]
            parameters = [tuple(map(float, prior._parameters)) for prior in priors]
            worth, variance = np.array([self._information(*pair) for pair in parameters]).T
            logs = np.array([self._log_evidence(*pair) for pair in parameters])
            logs += places - 2 * np.logaddexp(0, places) - np.log(worth) / 2
            kept = np.flatnonzero(logs > logs.max() - _NEGLIGIBLE_DROP)
            if len(kept) >= _FEWEST_NODES:
                break
            around = np.clip([kept[0] - 1, kept[-1] + 1], 0, len(places) - 1)
            places = np.linspace(places[around[0]], places[around[1]], 2 * _FEWEST_NODES)
        weights = np.exp(logs[kept] - logs.max())
        doubts = variance / (worth + 1)
        return [
            (w / weights.sum(), priors[i], doubts[i]) for w, i in zip(weights, kept, strict=True)
        ]


class _Tally:
    """Counts with their repeats merged, since many groups share few values."""

    def __init__(self, counts: Floats) -> None:
        self._counts, self._repeats = np.unique(counts, return_counts=True)

    def log_rising(self, a: float) -> float:
        """The sum of log Γ(a + count) - log Γ(a)."""
        k, repeats = self._counts[self._counts > 0], self._repeats[self._counts > 0]
        return float(repeats @ (gammaln(k) - betaln(a, k)))

    def pull(self, a: float) -> float:
        """The sum of digamma(a + count) - digamma(a)."""
        k = self._counts
        if a < 1000:
            return float((self._repeats * (digamma(a + k) - digamma(a))).sum())
        gap = k / (a * (a + k))  # the asymptotic series, term by term, so that nothing cancels
        series = np.log1p(k / a) + gap / 2 + gap * (1 / a + 1 / (a + k)) / 12
        return float((self._repeats * series).sum())


class BetaBinomial(Population):
    """Successes in trials, which need not be whole. The strength is a + b."""

    family = Beta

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

    def prior(self, place: float) -> Beta:
        return Beta(*self._shapes(np.exp(place)))

    def slope(self, place: float) -> float:
        a, b = self._shapes(np.exp(place))
        gain = a * self._successes.pull(a) + b * self._failures.pull(b)
        return gain - (a + b) * self._trials.pull(a + b)

    def _log_evidence(self, first: float, second: float) -> float:
        outcomes = self._successes.log_rising(first) + self._failures.log_rising(second)
        return outcomes - self._trials.log_rising(first + second)

    def _information(self, first: float, second: float) -> tuple[float, float]:
        strength = first + second
        worth = (self.size * (strength + 1) / (strength + self.size)).sum()
        return worth, first * second / strength**2

    def _shapes(self, strength: float) -> tuple[float, float]:
        def imbalance(log_odds: float) -> float:
            up = self._successes.pull(strength * expit(log_odds))
            return float(np.log(up / self._failures.pull(strength * expit(-log_odds))))

        log_odds = brentq(imbalance, -60, 60, xtol=1e-14)
        return strength * expit(log_odds), strength * expit(-log_odds)


class GammaPoisson(Population):
    """Events in an exposure. The strength is the shape."""

    family = Gamma

    def __init__(self, events: Floats, exposure: Floats) -> None:
        self.count, self.size = events, exposure
        self.largest = events.max(initial=0)
        self.can_differ = self.largest > 0 and np.count_nonzero(exposure) > 1
        self._events = _Tally(events)

    def together(self) -> Gamma:
        return Gamma(self.count.sum() or 0.5, self.size.sum())

    def prior(self, place: float) -> Gamma:
        return Gamma(np.exp(place), self._rate(np.exp(place)))

    def slope(self, place: float) -> float:
        shape = np.exp(place)
        return self._events.pull(shape) - float(np.log1p(self.size / self._rate(shape)).sum())

    def _log_evidence(self, first: float, second: float) -> float:
        exposures = first * np.log1p(self.size / second) + self.count * np.log(second + self.size)
        return self._events.log_rising(first) - float(exposures.sum())

    def _information(self, first: float, second: float) -> tuple[float, float]:
        return (first * self.size / (second + self.size)).sum(), (first / second) ** 2

    def _rate(self, shape: float) -> float:
        def imbalance(log_mean: float) -> float:
            weights = 1 / (shape + np.exp(log_mean) * self.size)
            return float(np.log(weights @ self.count / (weights @ self.size)) - log_mean)

        return float(shape / np.exp(brentq(imbalance, -120, 120, xtol=1e-14)))
