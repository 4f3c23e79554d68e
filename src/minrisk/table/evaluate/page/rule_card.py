"""The top of the `evaluate` page: the rule to follow, and the costs that it assumes."""

from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, ratio, top_indices
from minrisk.decision.verdicts import NO_VERDICT
from minrisk.table.evaluate.page.what_if import CostField
from minrisk.table.evaluate.performance import Performance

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


def card(result: Performance, fields: list[CostField]) -> Card:
    """Two classes go by the probability of the one followed, and more by that of each class."""
    costs, shares = result.costs, np.array(result.metrics.action_shares)[:, 0]
    classes, focus = len(costs.classes), result.focus
    listed = sorted(top_indices(shares + (result.verdicts() == NO_VERDICT), _LISTED_ACTIONS))
    lines = [Line(j, None) for j in listed]
    if result.rule == "risk" and classes == 2:
        lines = [Line(j, _span(_priced(result)[[1 - focus, focus]], j)) for j in listed]
        lines.sort(key=lambda line: line.span or (2, 2))
    elif result.rule == "risk" and not costs.is_named:
        own = [j for j in listed if j < classes]
        lines[: len(own)] = map(Line, own, ((low, 1) for low in thresholds(result, own)))
    if classes > 2 and not costs.is_named:
        fields = [f for f in fields if f.action >= classes or f[2:] != (1, None)]
    shown = {(field.true, field.action) for field in fields}
    others = [
        (cell == (1, None) and i != j and j < classes and not costs.is_named)
        for i, row in enumerate(costs.cells)
        for j, cell in enumerate(row)
        if not {(i, j), (None, j)} & shown and (i != j or cell[0] or costs.is_named)
    ]
    rest = float(np.delete(shares, listed).sum())
    return Card(lines, len(shares) - len(listed), rest, fields, any(others), others.count(False))


def _priced(result: Performance) -> Floats:
    """[class, action]: the costs on a row of average amounts, with the prices of any limits."""
    classes = len(result.costs.classes)
    return result.priced(np.eye(classes), result.average_rows(classes))


def thresholds(result: Performance, classes: list[int]) -> list[float]:
    """The probability above which each class gets its action, however the others divide the rest.

    Its region is convex, so it is enough to try giving all the rest to one of them.
    """
    matrix, found = _priced(result), []
    for k, j in zip(classes, result.class_actions[classes], strict=True):
        gains, regrets = matrix[k] - matrix[k, j], (matrix[:, [j]] - matrix).clip(0)
        beaten = (gains < 0).any() or (gains[:j] == 0).any()
        found.append(1.0 if beaten else float(ratio(regrets, regrets + gains).max()))
    return found


def _span(matrix: Floats, action: int) -> tuple[float, float] | None:
    """The probabilities of the second class at which an action costs least, if there are any."""
    at_none, at_all = matrix[:, [action]] - matrix  # what it costs more than each other action
    beaten = (at_none >= 0) & (at_all >= 0) & (np.arange(len(at_all)) < action)
    if (beaten | (np.minimum(at_none, at_all) > 0)).any():
        return None
    crossings = ratio(at_none, at_none - at_all)
    low, high = crossings[at_none > 0].max(initial=0), crossings[at_all > 0].min(initial=1)
    return (float(low), float(high)) if low < high else None
