"""When a comparison is settled. Tolerances here are in the rates' own unit."""

from functools import cached_property

import numpy as np

from minrisk.rates import checks
from minrisk.rates.comparing import leads
from minrisk.rates.comparing.best import chances_and_losses
from minrisk.rates.counts import Counts
from minrisk.rates.distribution import Distribution
from minrisk.rates.numerics.arrays import Floats, Mask

# How much more doubt the counts alone may leave than the goal allows. With none to spare, a verdict
# from plenty of counts that only just holds would be blamed on the prior.
_SLACK = 1.25
_HALVINGS = 20  # of 15 powers of ten: to one part in 25,000


class Judge:
    """Weighs variants' posteriors, and the `counts` alone where the variants share a prior."""

    def __init__(
        self, rates: Distribution, counts: Counts | None, lowest: bool, sequential: bool
    ) -> None:
        self._rates, self._counts = rates, counts
        self.lowest, self.sequential = lowest, sequential
        self.p_best, self.losses = chances_and_losses(rates, lowest)
        self._leader = np.arange(self.losses.shape[-1]) == self.losses.argmin(-1, keepdims=True)
        self._better = -1 if lowest else 1

    @cached_property
    def neutral(self) -> Distribution:
        """The rates as the counts alone give them."""
        return self._counts._neutral() if self._counts else self._rates

    def settled(self, level: float, tolerance: float | None) -> Mask:
        return self._passes(level, tolerance) & ~self.lead_from_prior(level, tolerance)

    def lead_from_prior(self, level: float, tolerance: float | None) -> Mask:
        """Whether a variant has no counts, or they do not give the lead or certainty claimed."""
        if self._counts is None:
            return np.zeros(self.losses.shape[:-1], dtype=bool)
        mean, observed = (self._better * x for x in (self._rates.mean, self._counts._observed))
        passed_over = (observed >= self._of_leader(observed)) & (mean < self._of_leader(mean))
        unbacked = claimed = np.zeros(self.losses.shape[:-1], dtype=bool)
        for goal in {None, tolerance}:  # a wide tolerance does not excuse a chance that is unearned
            if (met := self._within(self.p_best, self.losses, level, goal)).any():
                backed = self._within(*self._by_counts, level, goal, _SLACK)
                claimed, unbacked = claimed | met, unbacked | (met & ~backed)
        untried = np.isnan(observed).any(axis=-1)
        return np.asarray(untried | unbacked | (passed_over.any(axis=-1) & ~claimed))

    def trials_to_settle(self, level: float, tolerance: float | None) -> Floats:
        done = self.settled(level, tolerance)
        if done.all():
            return np.zeros(done.shape)
        more = self._projection(self._rates, level, tolerance)
        if (misled := self.lead_from_prior(level, tolerance)).any():  # those means will not hold
            more = np.where(misled, self._projection(self.neutral, level, tolerance), more)
        return np.where(done, 0, more)

    def _passes(self, level: float, tolerance: float | None) -> Mask:
        if not self.sequential and (tolerance or self._rates.family != "mean"):
            return self._within(self.p_best, self.losses, level, tolerance)
        # Any of the variants might be the false winner, so they share the chance of one.
        tail = (1 - level) / self.losses.shape[-1]
        low, high = leads.bounds(self.neutral, self._leader, tail, self.sequential)
        rivals_reach = -low if self.lowest else high
        return np.asarray((self._leader | (rivals_reach < (tolerance or 0))).all(axis=-1))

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

    @cached_property
    def _by_counts(self) -> tuple[Floats, Floats]:
        return chances_and_losses(self.neutral, self.lowest)

    def _projection(self, rates: Distribution, level: float, tolerance: float | None) -> Floats:
        """The fewest further trials that pass, were the means to stay as they are."""
        whole, shape = rates.family != "gamma", self.losses.shape[:-1]

        def passes_after(more: Floats) -> Mask:
            projected = rates._projected((np.ceil(more) if whole else more)[..., None])
            return Judge(projected, None, self.lowest, self.sequential)._passes(level, tolerance)

        high = np.full(shape, checks.LARGEST) / (1 if whole else rates.mean.max(axis=-1))
        low, reachable = high / checks.LARGEST * (0.5 if whole else 1e-3), passes_after(high)
        for _ in range(_HALVINGS):
            middle = np.sqrt(low * high)
            enough = passes_after(middle)
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.where(reachable, np.ceil(high) if whole else high, np.inf)
