"""When a comparison is settled, and the interval that agrees. Tolerances are in the rates' unit.

There is one rule: the leader's interval against every rival leaves out 0. However many equal
variants there are, one of them then wins with a chance of at most 1 - level (Hung and Fithian,
"Rank verification for exponential families", 2019).
"""

from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.rates import checks
from minrisk.rates.comparing import leads
from minrisk.rates.comparing.best import chances_and_losses
from minrisk.rates.comparing.difference import difference_interval
from minrisk.rates.counts import Counts
from minrisk.rates.distribution import Distribution

# How much more doubt the counts alone may leave than the goal allows. With none to spare, a verdict
# from plenty of counts that only just holds would be blamed on the prior.
_SLACK = 1.25
_HALVINGS = 20  # of 15 powers of ten: to one part in 25,000
_EACH_LOOK = 0.01  # the sequential bound leaves about this share of its tail to any one look


class Judge:
    """Judges variants' posteriors, and the `counts` alone where the variants share a prior.

    `rates` may be projected past the counts, by `more` trials of each variant.
    """

    def __init__(
        self,
        rates: Distribution,
        counts: Counts | None,
        lowest: bool,
        sequential: bool,
        more: Any = 0,
    ) -> None:
        self._rates, self._counts, self._more = rates, counts, more
        self.lowest, self.sequential = lowest, sequential
        self.p_best, self.losses = chances_and_losses(rates, lowest)
        variants, first = self.losses.shape[-1], self.losses.argmin(-1, keepdims=True)
        self._leader = np.arange(variants) == first
        self._first, self.rivals = first, (first + np.arange(1, variants)) % variants

    def settled(self, level: float, tolerance: float | None) -> Mask:
        return self._passes(level, tolerance) & ~self.lead_from_prior(level, tolerance)

    def beaten(self, level: float, tolerance: float | None = None) -> Mask:
        """Whether each of the `rivals` is clearly behind, or else not ahead by the `tolerance`."""
        tail = (1 - level) / 2
        if self.sequential:
            low, high = leads.sequential_bounds(self._evidence(tail), self._leader, tail)
            reach = np.take_along_axis(-low if self.lowest else high, self.rivals, axis=-1)
            return reach < (tolerance or 0)
        order = (self.rivals, self._first) if self.lowest else (self._first, self.rivals)
        upsets = np.take_along_axis(self.p_best, self.rivals, axis=-1)  # right for a lone rival
        if upsets.shape[-1] > 1:
            upsets = chances_and_losses(leads.pairs(self._rates, *order), False)[0][..., 1]
        clear = upsets <= tail
        if self._counts is not None and clear.any():
            pairs = leads.pairs(self._evidence(tail), *order)
            clear[clear] = leads.beyond_chance(pairs[clear], tail)
        return clear

    def difference_interval(self, baseline: int, level: float) -> tuple[Floats, Floats]:
        """The (low, high) of each rate less the baseline's.

        It is the posterior's, but where that leaves out a tie which the counts alone allow, the
        end nearer 0 is theirs.
        """
        tail, own = (1 - level) / 2, np.arange(self.losses.shape[-1])
        if self.sequential:
            low, high = leads.sequential_bounds(self._evidence(tail), own == baseline, tail)
            widest = self._rates.ppf(1) - self._rates.ppf(0)
            return np.maximum(low, -widest), np.minimum(high, widest)
        low, high = difference_interval(self._rates, baseline, tail)
        for end, sign, order in (low, 1, (own, baseline)), (high, -1, (baseline, own)):
            if self._counts is not None and (doubted := sign * end > 0).any():
                pairs = leads.pairs(self._evidence(tail), *order)
                doubted[doubted] = ~leads.beyond_chance(pairs[doubted], tail)
                end[doubted] = sign * np.minimum(leads.least_lead(pairs[doubted], tail), 0)
        return low, high

    def lead_from_prior(self, level: float, tolerance: float | None) -> Mask:
        """Whether a variant has no counts, or they do not give the lead or certainty claimed."""
        if self._counts is None:
            return np.zeros(self.losses.shape[:-1], dtype=bool)
        better = -1 if self.lowest else 1
        mean, observed = better * self._rates.mean, better * self._counts._observed
        passed_over = (observed >= self._of_leader(observed)) & (mean < self._of_leader(mean))
        unbacked = claimed = np.zeros(self.losses.shape[:-1], dtype=bool)
        for goal in {None, tolerance}:  # a wide tolerance does not excuse a chance that is unearned
            if (met := self._within(self.p_best, self.losses, level, goal)).any():
                backed = self._within(*self._by_counts, level, goal, _SLACK)
                claimed, unbacked = claimed | met, unbacked | (met & ~backed)
        if unbacked.any():  # unless they pass the stricter test, against each rival
            unbacked = unbacked & ~self.beaten(level).all(axis=-1)
        untried = np.isnan(observed).any(axis=-1)
        return np.asarray(untried | unbacked | (passed_over.any(axis=-1) & ~claimed))

    def trials_to_settle(self, level: float, tolerance: float | None) -> Floats:
        done = self.settled(level, tolerance)
        if done.all():
            return np.zeros(done.shape)
        more = self._projection(self._rates, level, tolerance)
        if (misled := self.lead_from_prior(level, tolerance)).any():  # those means will not hold
            more = np.where(misled, self._projection(self._neutral, level, tolerance), more)
        return np.where(done, 0, more)

    def _passes(self, level: float, tolerance: float | None) -> Mask:
        if tolerance and not self.sequential:
            return self._within(self.p_best, self.losses, level, tolerance)
        return np.asarray(self.beaten(level, tolerance).all(axis=-1))

    def _within(
        self,
        p_best: Floats,
        losses: Floats,
        level: float,
        tolerance: float | None,
        slack: float = 1,
    ) -> Mask:
        """Whether the leader's chance of being best, or else its loss, meets the goal."""
        if tolerance is None:
            return self._of_leader(p_best)[..., 0] >= level - (slack - 1) * (1 - level)
        return self._of_leader(losses)[..., 0] < slack * tolerance

    def _of_leader(self, values: Floats) -> Floats:
        return leads.of_chosen(values, self._leader)

    def _evidence(self, tail: float) -> Distribution:
        """The rates as the counts alone give them, for a test at `tail`."""
        if self._counts is None:
            return self._rates
        tail *= _EACH_LOOK if self.sequential else 1
        discount = self._counts._discount(tail, self._more)
        neutral = self._counts._effective(discount)._neutral()
        return neutral._project(self._more / discount) if np.any(self._more) else neutral

    @cached_property
    def _neutral(self) -> Distribution:
        return self._counts._effective()._neutral() if self._counts else self._rates

    @cached_property
    def _by_counts(self) -> tuple[Floats, Floats]:
        return chances_and_losses(self._neutral, self.lowest)

    def _projection(self, rates: Distribution, level: float, tolerance: float | None) -> Floats:
        """The fewest further trials that pass, were the means to stay as they are."""
        whole, shape, counts = rates.family != "gamma", self.losses.shape[:-1], self._counts
        discount = counts._discount() if counts else 1

        def passes_after(more: Floats) -> Mask:
            more = (np.ceil(more) if whole else more)[..., None]
            later = rates._project(more / discount)
            judge = Judge(later, counts, self.lowest, self.sequential, more)
            return judge._passes(level, tolerance)

        high = np.full(shape, checks.LARGEST) / (1 if whole else rates.mean.max(axis=-1))
        low, reachable = high / checks.LARGEST * (0.5 if whole else 1e-3), passes_after(high)
        for _ in range(_HALVINGS):
            middle = np.sqrt(low * high)
            enough = passes_after(middle)
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.where(reachable, np.ceil(high) if whole else high, np.inf)
