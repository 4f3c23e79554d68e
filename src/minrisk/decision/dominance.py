"""Noticing an action that no probabilities would make the cheapest, which is mostly a slip."""

from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.costs import Costs
from minrisk.errors import counted, listed, quoted, warn

_MOST_CELLS = 144  # a larger matrix was not typed by hand, and its pairs would take long
_FEWEST_ROWS = 20  # the amounts of fewer may rule an action out by chance


def warn_of_dominated(costs: Costs, amounts: Mapping[str, Floats], rows: int) -> None:
    """Name each action that one other, or a toss between two, matches under every class.

    `amounts` are those of a table's first `rows`. With two classes, this finds all such actions.
    """
    if costs.has_arms or len(costs.classes) * len(costs.actions) > _MOST_CELLS:
        return
    if costs.columns and rows < _FEWEST_ROWS:
        return
    certain = np.eye(len(costs.classes))[:, None].repeat(rows, axis=1)
    by_action = np.moveaxis(costs.risks(certain, amounts), -1, 0)  # [action, class, row]
    rivals = list(range(len(costs.actions)))
    for action in reversed(range(len(costs.actions))):  # a tie goes to the earlier
        others = [j for j in rivals if j != action]
        if not others or (by_action[action] < by_action[others].min(axis=0)).any():
            continue  # it is the cheapest where some class is certain
        pairs = sorted(combinations_with_replacement(others, 2), key=lambda pair: len(set(pair)))
        beaten = {pair: _is_matched(*by_action[[action, *pair]]) for pair in pairs}
        if np.any(list(beaten.values()), axis=0).all():
            rivals.remove(action)
            best = dict.fromkeys(max(pairs, key=lambda pair: beaten[pair].sum()))
            where = f" in the first {counted(rows, 'row')}" if costs.columns else ""
            which = "one of " if len(best) > 1 else ""
            warn(
                f"{quoted(costs.actions[action])} can never be chosen{where}: whatever the "
                f"probabilities, {which}{listed(costs.actions[j] for j in best)} costs no more. "
                "Check that its cost under each class includes what it then earns or saves."
            )


def _is_matched(own: Floats, first: Floats, second: Floats) -> np.ndarray:
    """By row: whether some mix of the `first` and `second` costs no more, for [class, row] each."""
    slope, room = second - first, own - first  # a share t of the second needs t × slope ≤ room
    with np.errstate(divide="ignore", invalid="ignore"):
        lowest = np.where(slope < 0, room / slope, 0).max(axis=0, initial=0)
        highest = np.where(slope > 0, room / slope, 1).min(axis=0, initial=1)
    return np.asarray((lowest <= highest) & ((slope != 0) | (room >= 0)).all(axis=0))
