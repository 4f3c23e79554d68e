"""From probabilities to actions, wherever the probabilities came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.costs import Costs
from minrisk.decision.limits import FREE, Limits
from minrisk.decision.loss import Loss
from minrisk.decision.prices import Price, all_surcharges, not_replaced
from minrisk.decision.rules import cheapest, cheapest_among, choose
from minrisk.errors import MinriskError, quoted


@dataclass(frozen=True, eq=False)
class Choices:
    """Some rows' actions, and what they were chosen from."""

    probabilities: Floats  # [row, class]; where actions change the outcome, [row, action, class]
    amounts: Mapping[str, Floats]  # of the columns that the costs name
    risks: Floats  # [row, action]: the true expected costs
    priced: Floats  # the same with any prices, which is what the rule `risk` goes by
    chosen: Ints

    @property
    def risk(self) -> Floats:
        """That of the chosen action."""
        risk: Floats = self.risks[np.arange(len(self.chosen)), self.chosen]
        return risk

    def as_chosen(self) -> Choices:
        """With only the probabilities [row, class] that hold under each row's chosen action."""
        own = self.probabilities[np.arange(len(self.chosen)), self.chosen]
        return replace(self, probabilities=own)

    def take(self, rows: Ints) -> Choices:
        """Some of the rows."""
        amounts = {name: values[rows] for name, values in self.amounts.items()}
        by_row = self.risks, self.priced, self.chosen
        return Choices(self.probabilities[rows], amounts, *(each[rows] for each in by_row))

    @staticmethod
    def stacked(parts: Sequence[Choices]) -> Choices:
        """The rows of all the parts."""
        amounts = {n: np.concatenate([part.amounts[n] for part in parts]) for n in parts[0].amounts}
        by_row = zip(*((p.probabilities, p.risks, p.priced, p.chosen) for p in parts), strict=True)
        probabilities, *others = map(np.concatenate, by_row)
        return Choices(probabilities, amounts, *others)


class Policy:
    """A loss and a rule, laid out over known classes.

    `prices` are added to the loss for choosing, row by row. `limits` and a `budget` hold over a
    whole batch, and each takes the place of its own price. `arms` are as for `Costs`.
    """

    def __init__(
        self,
        loss: Loss,
        classes: Iterable[Any],
        rule: str = "risk",
        prices: Sequence[Price] = (),
        limits: Mapping[Any, float] | None = None,
        budget: float | None = None,
        arms: Sequence[Any] = (),
    ) -> None:
        self.costs = Costs(loss, classes, arms=arms)
        self.rule, self.limits = self.costs.check_rule(rule), Limits(self.costs, limits, budget)
        if self.limits and rule != "risk":
            raise MinriskError(f"Limits need costs, which the rule {quoted(rule)} ignores.")
        self.prices = not_replaced(prices, self.limits)
        self.surcharges = all_surcharges(self.prices, self.costs)

    def choose(
        self,
        probabilities: Floats,
        amounts: Mapping[str, Floats],
        log_likelihoods: Floats | None = None,
    ) -> Choices:
        """Each row's action on its own, as if there were no `limits`.

        Only the rule `ml` reads `log_likelihoods`. Without them it takes the priors as equal.
        """
        risks = priced = self.costs.risks(probabilities, amounts)
        if self.prices:
            priced = risks + self.costs.expected(self.surcharges, probabilities, amounts)
        likelihoods = probabilities if log_likelihoods is None else log_likelihoods
        chosen = choose(self.rule, likelihoods, probabilities, priced)
        return Choices(probabilities, amounts, risks, priced, chosen)

    def matrices(self) -> Floats:
        """[action, amount, class, 2]: the costs and their surcharges. The first amount is 1."""
        costs = np.array([self.costs.factors(by) for by in (None, *self.costs.columns)])
        added = [self.surcharges.get(by, 0 * costs[0]) for by in (None, *self.costs.columns)]
        return np.stack([costs, added], axis=3).transpose(2, 0, 1, 3).copy()

    def best_class(self, choices: Choices) -> Ints:
        """What the rule `risk` would choose among the classes; for named actions, the likeliest.

        With arms, that is under the first.
        """
        classes = len(self.costs.classes)
        if choices.probabilities.ndim == 3:
            return np.asarray(choices.probabilities[:, 0].argmax(axis=1))
        if self.costs.is_named:
            return np.asarray(choices.probabilities.argmax(axis=1))
        if len(self.costs.actions) > classes:
            return cheapest(choices.priced[:, :classes])
        return choices.chosen

    def options(self, choices: Choices) -> Floats:
        """All that the `limits` need to know of some rows."""
        return self.limits.options(choices.priced, choices.amounts)

    def allotted(self, choices: Choices, actions: Ints) -> Choices:
        """Some of a batch's rows, with their part of its `Allocation`."""
        free = self.limits.free
        best = cheapest_among(choices.priced, free) if free else actions
        chosen = np.where(actions == FREE, best, actions)
        return replace(choices, chosen=chosen)
