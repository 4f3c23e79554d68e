"""A limit as a price: an amount added to the loss, so that single rows keep it on average."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.costs import Costs
from minrisk.decision.labels import find
from minrisk.decision.limits import Limits
from minrisk.decision.loss import Loss
from minrisk.decision.verdicts import misses
from minrisk.errors import figure, listed, quoted, warn

LAPSED = "The cap on errors for {} no longer holds for sure, though its price stays. Fit again."


@dataclass(frozen=True)
class Price:
    """What keeps an action within a share of the rows, or a class's errors within a share of it.

    With no label, it is a price on each unit of money, and keeps the spend for a row at `share`.
    """

    label: str | bool | int | float | None  # the action, or with `on_errors` the class
    on_errors: bool
    share: float
    amount: float
    mix: tuple[float, ...] = ()  # the classes' shares that it was found for
    grouped: bool = False  # whether it was found by holding given groups out
    lapsed: bool = False  # whether it is a cap, and the model has changed since

    @property
    def on_spend(self) -> bool:
        return self.label is None

    @property
    def on_action(self) -> bool:
        return not (self.on_errors or self.on_spend)

    def to_dict(self) -> dict[str, Any]:
        if self.on_spend:
            return {"budget_per_row": self.share, "price": self.amount}
        if self.lapsed:
            return {"class": self.label, "max_error": None, "price": self.amount}
        goal = ("class", "max_error") if self.on_errors else ("action", "limit")
        return dict(zip((*goal, "price"), (self.label, self.share, self.amount), strict=True))

    def wording(self, costs: Costs) -> str:
        """The price in a sentence."""
        share, name = f"{figure(100 * self.share)}%", quoted(self.label)
        if self.on_spend:
            goal = f"the spend within {figure(self.share)} a row"
        elif self.on_errors:
            goal = f"the error on {name} under {share}"
        else:
            goal = f"{name} within {share} of the rows"
        if not self.amount:
            return f"The costs keep {goal} as they are."
        if self.on_spend:
            return f"To keep {goal}, each unit spent counts as {figure(1 + self.amount)}."
        if self.on_action:
            return f"To keep {goal}, it counts as costing {figure(self.amount)} more."
        cost = f"{figure(self.amount)} more"
        if not costs.columns:
            k = costs.classes.index(self.label)
            each = np.unique(np.array(costs.matrix()[k])[misses(costs, k)])
            cost = figure(each[0] + self.amount) if len(each) == 1 else cost
        return f"To keep {goal}, a miss counts as costing {cost}."


def still_valid(prices: tuple[Price, ...], found_for: Loss, loss: Loss) -> tuple[Price, ...]:
    """The prices, unless `loss` is another than they were found for."""
    if not prices or loss == found_for:
        return prices
    warn(
        f"The limits on {goals_listed(prices)} were priced for other costs, so "
        "they do not apply. Fit again to keep them under these."
    )
    return ()


def not_replaced(prices: Iterable[Price], limits: Limits) -> tuple[Price, ...]:
    """The prices that hold beside a batch's limits and budget, each of which replaces its own."""
    kept = [*limits.actions, *([] if limits.budget is None else [None])]
    return tuple(price for price in prices if price.on_errors or price.label not in kept)


def goals_listed(prices: Iterable[Price]) -> str:
    return listed("spend" if price.on_spend else price.label for price in prices)


def surcharges(prices: Iterable[Price], costs: Costs, column: str | None = None) -> Floats:
    """[class, action]: what the prices add to `costs.factors(column)`."""
    added = np.zeros((len(costs.classes), len(costs.actions)))
    for price in prices:
        if price.on_spend:
            added += [price.amount * factor if by == column else 0 for factor, by in costs.spend]
        elif column is None and price.on_errors:
            k = find(price.label, costs.classes, "A cap on errors names {}, which is not a class.")
            added[k] += price.amount * misses(costs, k)
        elif column is None:
            problem = "A limit names {}, which is not an action."
            added[:, find(price.label, costs.actions, problem)] += price.amount
    return added


def all_surcharges(prices: Sequence[Price], costs: Costs) -> dict[str | None, Floats]:
    """The fixed `surcharges`, and those of each amount that a price on money applies to."""
    varying = [by for _, by in costs.spend] if any(price.on_spend for price in prices) else []
    return {by: surcharges(prices, costs, by) for by in (None, *varying)}
