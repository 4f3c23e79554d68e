"""Selective labels: an action such as refusing a loan hides the outcome of the rows that get it."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, ratio
from minrisk.errors import listed

_SELDOM_KNOWN = 0.1  # of the share with outcomes that the best-known action has
_FEWEST_MISSED = 5  # outcomes that an action would have, were they known as often


def hidden_actions(decided: Floats, known: Floats) -> NDArray[np.bool_]:
    """Whether each action's outcomes are all but unknown.

    Parameters
    ----------
    decided : array [2, action]
        The weight of the rows that got each action, and of their squares, as `Weights.tally` gives.
    known : array [action]
        The weight of those that have an outcome.
    """
    shares = ratio(known, decided[0])
    due = shares.max() * ratio(decided[0] ** 2, decided[1])
    return np.asarray((shares < _SELDOM_KNOWN * shares.max()) & (due >= _FEWEST_MISSED))


def selective_labels_warning(decided: Floats, known: Floats, actions: Sequence[Any]) -> str | None:
    """The warning, if there are any `hidden_actions`."""
    hidden = hidden_actions(decided, known)
    if not hidden.any():
        return None
    only = "almost only" if known[hidden].any() else "only"
    seen = listed(compress(actions, ~hidden & (known > 0)))
    return (
        f"Outcomes are known {only} where the decision was {seen}. What deciding "
        f"{listed(compress(actions, hidden))} has cost is unknown, and a model that learns from "
        "these rows is biased."
    )
