"""From probabilities to actions, wherever the probabilities came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.costs import Costs
from minrisk.decision.limits import FREE, Limits, Usage
from minrisk.decision.loss import Loss
from minrisk.decision.prices import Price, surcharges
from minrisk.decision.rules import cheapest, cheapest_among, check_rule, choose
from minrisk.errors import MinriskError, quoted


@dataclass(frozen=True, eq=False)
class Choices:
    """Some rows' actions, and what they were chosen from."""

    probabilities: Floats  # [row, class]
    amounts: Mapping[str, Floats]  # of the columns that the costs name
    risks: Floats  # [row, action]: the true expected costs
    priced: Floats  # the same with any prices, which is what the rule `risk` goes by
    chosen: Ints

    @property
    def risk(self) -> Floats:
        """That of the chosen action."""
        risk: Floats = self.risks[np.arange(len(self.chosen)), self.chosen]
        return risk

    def take(self, rows: Ints) -> Choices:
        """Some of the rows."""
        amounts = {name: values[rows] for name, values in self.amounts.items()}
        by_row = self.risks, self.priced, self.chosen
        return Choices(self.probabilities[rows], amounts, *(each[rows] for each in by_row))

    @property
    def best_class(self) -> Ints:
        """What the rule `risk` would choose if there were no further actions."""
        classes = self.probabilities.shape[1]
        return cheapest(self.priced[:, :classes]) if self.priced.shape[1] > classes else self.chosen

    @staticmethod
    def stacked(parts: Sequence[Choices]) -> Choices:
        """The rows of all the parts."""
        amounts = {n: np.concatenate([part.amounts[n] for part in parts]) for n in parts[0].amounts}
        by_row = zip(*((p.probabilities, p.risks, p.priced, p.chosen) for p in parts), strict=True)
        probabilities, *others = map(np.concatenate, by_row)
        return Choices(probabilities, amounts, *others)


class Policy:
    """A loss and a rule, laid out over known classes.

    `prices` are added to the loss for choosing, row by row. `limits` hold over a whole batch, and
    each takes the place of its action's price.
    """

    def __init__(
        self,
        loss: Loss,
        classes: Iterable[Any],
        rule: str = "risk",
        prices: Sequence[Price] = (),
        limits: Mapping[Any, float] | None = None,
    ) -> None:
        self.rule, self.costs = check_rule(rule), Costs(loss, classes)
        self.limits = Limits({} if limits is None else limits, self.costs.actions)
        if limits and rule != "risk":
            raise MinriskError(f"Limits need costs, which the rule {quoted(rule)} ignores.")
        self.prices = [p for p in prices if p.on_errors or p.label not in self.limits.actions]
        self.surcharges = surcharges(self.prices, self.costs)  # [class, action]

    def choose(
        self,
        probabilities: Floats,
        amounts: Mapping[str, Floats],
        log_likelihoods: Floats | None = None,
    ) -> Choices:
        """Each row's action on its own, as if there were no `limits`.

        Only the rule `ml` reads `log_likelihoods`. Without them it takes the priors as equal.
        """
        risks = self.costs.risks(probabilities, amounts)
        priced = risks + probabilities @ self.surcharges if self.prices else risks
        likelihoods = probabilities if log_likelihoods is None else log_likelihoods
        chosen = choose(self.rule, likelihoods, probabilities, priced)
        return Choices(probabilities, amounts, risks, priced, chosen)

    def within_limits(self, batch: Choices) -> tuple[Choices, list[Usage]]:
        """The cheapest choices that keep the limits, for rows that are a whole batch."""
        if not self.limits.places:
            return batch, []
        actions, usage = self.limits.allocate([self.limits.options(batch.priced)])
        return self.allotted(batch, actions), usage

    def allotted(self, choices: Choices, actions: Ints) -> Choices:
        """Some of a batch's rows, with their part of its `Allocation`."""
        free = self.limits.free
        best = cheapest_among(choices.priced, free) if free else actions
        chosen = np.where(actions == FREE, best, actions)
        return replace(choices, chosen=chosen)
