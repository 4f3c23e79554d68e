"""Keeping limits over all the tested rows together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision import cheapest
from minrisk.decision.limits import Limits, Spending, Usage
from minrisk.decision.policy import Choices, Policy
from minrisk.decision.prices import Price, all_surcharges
from minrisk.decision.pricing import resample

_PAST_TIES = 1 + 1e-9  # at its very price, a row might take the action or leave it


class Ration:
    """Rows that count alike keep the limits exactly, as in `decide`, and give their `usage`.

    Rows of unequal `weights` stand for a larger batch, and go by the `prices` that it would set.
    """

    def __init__(self, policy: Policy, options: Sequence[Floats], weights: Floats) -> None:
        self._policy, self._done, limits = policy, 0, policy.limits
        self.usage: list[Usage | Spending] = []
        self.prices: list[Price] = []
        if (weights == 1).all():
            self._actions, self.usage = limits.allocate(options)
            return
        rows = float(weights.sum())
        shares = dict(zip(limits.actions, limits.shares(rows), strict=True))
        batch, budget = np.hstack(options)[:, resample(weights)], None
        goals = list(shares.items())
        if limits.budget is not None:
            budget = limits.budget / rows * batch.shape[1]
            goals.append((None, limits.budget / rows))
        _, usage = Limits(policy.costs, shares, budget).allocate([batch])
        self.prices = [
            Price(label, False, share, used.price * _PAST_TIES)
            for (label, share), used in zip(goals, usage, strict=True)
        ]

    def kept(self, choices: Choices) -> Choices:
        """The next rows' choices, within the limits."""
        if self.usage:
            start, self._done = self._done, self._done + len(choices.chosen)
            return self._policy.allotted(choices, self._actions[start : self._done])
        costs, surcharges = self._policy.costs, all_surcharges(self.prices, self._policy.costs)
        priced = choices.priced + costs.expected(surcharges, choices.probabilities, choices.amounts)
        return replace(choices, priced=priced, chosen=cheapest(priced))
