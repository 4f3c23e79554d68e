"""How exact figures, observations and drawn actions are written out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import figure


def exact(value: float) -> str:
    """A figure that was computed, not measured, and so deserves six digits."""
    return figure(value, 6)


def choice_text(chances: Floats, actions: Sequence[Any]) -> str:
    """An action, or a draw among some.

    >>> choice_text(np.array([0.25, 0, 0.75]), "abc")
    'c, or a with chance 0.25'
    """
    first, *others = (j for j in np.argsort(-chances, kind="stable") if chances[j])
    drawn = (f"{actions[j]} with chance {exact(chances[j])}" for j in others)
    return ", or ".join([str(actions[first]), *drawn])


def observation(x: Any) -> str:
    """One observation, with a question mark for a missing feature."""
    if np.ndim(x):
        return f"({', '.join(map(observation, x))})"
    if x is None or x != x:
        return "?"
    return f"{x:.15g}" if isinstance(x, float) else str(x)
