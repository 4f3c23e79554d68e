"""The top of the `evaluate` page: the rule to follow, and the costs that it assumes."""

from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, ratio, top_indices
from minrisk.decision.prices import surcharges
from minrisk.table.evaluate.page.what_if import CostField, average_amounts
from minrisk.table.evaluate.performance import HeldOut, Performance

_LISTED_ACTIONS = 6  # with the conclusion and the figures, these fill a laptop's screen


class Line(NamedTuple):
    """An action, and the probabilities at which it is taken; None where no range says it."""

    action: int
    span: tuple[float, float] | None


class Card(NamedTuple):
    lines: list[Line]
    unlisted: int  # actions
    rest: float  # their share of the rows
    costs: list[CostField]
    plain_mistakes: bool  # whether any that is not listed costs the default of 1
    unlisted_costs: int  # those that were given


def card(result: Performance, matrix: Floats, focus: int, fields: list[CostField]) -> Card:
    """Two classes go by the probability of `focus`, and more by that of each class."""
    costs, shares = result.costs, np.array(result.metrics.action_shares)[:, 0]
    classes = len(costs.classes)
    listed = sorted(top_indices(shares + (np.arange(len(shares)) >= classes), _LISTED_ACTIONS))
    priced = matrix + prices(result)
    if result.rule != "risk":
        lines = [Line(j, None) for j in listed]
    elif classes == 2:
        lines = [Line(j, _span(priced[[1 - focus, focus]], j)) for j in listed]
        lines.sort(key=lambda line: line.span or (2, 2))
    else:
        lines = [Line(j, (threshold(priced, j), 1) if j < classes else None) for j in listed]
    fields = [f for f in fields if classes == 2 or f.action >= classes or f[2:] != (1, None)]
    shown = {(field.true, field.action) for field in fields}
    others = [
        (cell == (1, None) and i != j and j < classes)
        for i, row in enumerate(costs.cells)
        for j, cell in enumerate(row)
        if not {(i, j), (None, j)} & shown and (i != j or cell[0])
    ]
    rest = float(np.delete(shares, listed).sum())
    return Card(lines, len(shares) - len(listed), rest, fields, any(others), others.count(False))


def average_costs(result: Performance, rows: HeldOut) -> Floats:
    """[class, action], on a row of average amounts."""
    return result.costs.risks(np.eye(len(result.costs.classes)), average_amounts(result, rows))


def prices(result: Performance, but: int | None = None) -> Floats:
    """What the limits add to the loss, as [class, action], leaving out the limit on one action."""
    costs = result.costs
    spared = [] if but is None else [costs.actions[but]]
    added = surcharges((p for p in result.prices if p.on_errors or p.label not in spared), costs)
    for usage in result.usage:
        added[:, costs.actions.index(usage.action)] += usage.price * (usage.action not in spared)
    return added


def threshold(matrix: Floats, k: int) -> float:
    """The probability above which class `k` is decided, however the others divide the rest.

    Its region is convex, so it is enough to try giving all the rest to one of them.
    """
    gains, regrets = matrix[k] - matrix[k, k], (matrix[:, [k]] - matrix).clip(0)
    if (gains < 0).any() or (gains[:k] == 0).any():
        return 1.0
    return float(ratio(regrets, regrets + gains).max())


def _span(matrix: Floats, action: int) -> tuple[float, float] | None:
    """The probabilities of the second class at which an action costs least, if there are any."""
    at_none, at_all = matrix[:, [action]] - matrix  # what it costs more than each other action
    beaten = (at_none >= 0) & (at_all >= 0) & (np.arange(len(at_all)) < action)
    if (beaten | (np.minimum(at_none, at_all) > 0)).any():
        return None
    crossings = ratio(at_none, at_none - at_all)
    low, high = crossings[at_none > 0].max(initial=0), crossings[at_all > 0].min(initial=1)
    return (float(low), float(high)) if low < high else None
