"""A limit as a price: an amount added to the loss, so that single rows keep it on average."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.costs import Costs
from minrisk.decision.labels import find
from minrisk.decision.loss import Loss
from minrisk.errors import figure, listed, quoted, warn


@dataclass(frozen=True)
class Price:
    """What keeps an action within a share of the rows, or a class's errors within a share of it."""

    label: str | bool | int | float  # the action, or with `on_errors` the class
    on_errors: bool
    share: float
    amount: float
    mix: tuple[float, ...] = ()  # the classes' shares that it was found for

    def to_dict(self) -> dict[str, Any]:
        goal = ("class", "max_error") if self.on_errors else ("action", "limit")
        return dict(zip((*goal, "price"), (self.label, self.share, self.amount), strict=True))

    def wording(self, costs: Costs) -> str:
        """The price in a sentence."""
        share, name = f"{figure(100 * self.share)}%", quoted(self.label)
        goal = (
            f"the error on {name} under {share}"
            if self.on_errors
            else f"{name} within {share} of the rows"
        )
        if not self.amount:
            return f"The costs keep {goal} as they are."
        if not self.on_errors:
            return f"To keep {goal}, it counts as costing {figure(self.amount)} more."
        cost = f"{figure(self.amount)} more"
        if not costs.columns:
            k = costs.classes.index(self.label)
            misses = {c for j, c in enumerate(costs.matrix()[k][: len(costs.classes)]) if j != k}
            cost = cost if len(misses) > 1 else figure(misses.pop() + self.amount)
        return f"To keep {goal}, a miss counts as costing {cost}."


def still_valid(prices: tuple[Price, ...], found_for: Loss, loss: Loss) -> tuple[Price, ...]:
    """The prices, unless `loss` is another than they were found for."""
    if not prices or loss == found_for:
        return prices
    warn(
        f"The limits on {listed(price.label for price in prices)} were priced for other costs, so "
        "they do not apply. Fit again to keep them under these."
    )
    return ()


def surcharges(prices: Iterable[Price], costs: Costs) -> Floats:
    """What the prices add to the loss, as [class, action]. A further action is no error."""
    classes = len(costs.classes)
    added = np.zeros((classes, len(costs.actions)))
    for price in prices:
        if price.on_errors:
            k = find(price.label, costs.classes, "A cap on errors names {}, which is not a class.")
            added[k, :classes] += price.amount * (np.arange(classes) != k)
        else:
            problem = "A limit names {}, which is not an action."
            added[:, find(price.label, costs.actions, problem)] += price.amount
    return added
