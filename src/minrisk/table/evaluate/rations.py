"""Keeping limits over all the tested rows together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision import cheapest
from minrisk.decision.limits import Limits, Usage
from minrisk.decision.policy import Choices, Policy
from minrisk.decision.prices import Price
from minrisk.decision.pricing import resampled

_PAST_TIES = 1 + 1e-9  # at its very price, a row might take the action or leave it


class Ration:
    """Rows that count alike keep the limits exactly, as in `decide`, and give their `usage`.

    Rows of unequal `weights` stand for a larger batch, and go by the `prices` that it would set.
    """

    def __init__(self, policy: Policy, options: Sequence[Floats], weights: Floats) -> None:
        self._policy, self._done, limits = policy, 0, policy.limits
        self.usage: list[Usage] = []
        self.prices: list[Price] = []
        if (weights == 1).all():
            self._actions, self.usage = limits.allocate(options)
            return
        shares = dict(zip(limits.actions, limits.shares(float(weights.sum())), strict=True))
        batch = np.hstack(options)[:, resampled(weights)]
        _, usage = Limits(shares, policy.costs.actions).allocate([batch])
        self.prices = [
            Price(u.action, False, shares[u.action], u.price * _PAST_TIES) for u in usage
        ]

    def kept(self, choices: Choices) -> Choices:
        """The next rows' choices, within the limits."""
        if self.usage:
            start, self._done = self._done, self._done + len(choices.chosen)
            return self._policy.allotted(choices, self._actions[start : self._done])
        priced = choices.priced.copy()
        priced[:, self._policy.limits.places] += [price.amount for price in self.prices]
        return replace(choices, priced=priced, chosen=cheapest(priced))
