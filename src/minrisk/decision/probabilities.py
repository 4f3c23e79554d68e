"""Probabilities that another model gave, checked row by row."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, quoted

_ROUNDED = 0.005 + 1e-9  # each probability may have been written with two decimals
_MOST_ROUNDED = 0.02 + 1e-9  # of many such roundings, most cancel
_OVERSHOOT = 1e-6  # single precision can land this far outside 0 to 1


def tolerance(columns: int) -> float:
    """How far from 1 rounding may take the sum of so many probabilities."""
    return min(columns * _ROUNDED, _MOST_ROUNDED)


def is_probability(values: Any) -> Any:
    """Of a number, or of each in an array."""
    return (values >= -_OVERSHOOT) & (values <= 1 + _OVERSHOOT)


def sound_rows(given: Floats, complete: bool = True) -> Any:
    """Whether each row holds probabilities, and they add up."""
    totals, allowed = given @ np.ones(given.shape[1]), tolerance(given.shape[1])
    adds_up = (totals <= 1 + allowed) & (totals >= complete - allowed)
    if given.size and is_probability(np.array([given.min(), given.max()])).all():
        return adds_up  # far quicker than going by row
    return is_probability(given).all(axis=1) & adds_up


def check_probabilities(
    given: Floats, names: Sequence[Any], where: Callable[[int], str], complete: bool = True
) -> None:
    """Refuse the first bad row of `given[row, name]`. Unless `complete`, a class has the rest."""
    if (sound := sound_rows(given, complete)).all():
        return
    row = int(sound.argmin())
    for name, value in zip(names, given[row], strict=True):
        start = f"In {where(row)}, the probability {quoted(name)}"
        if np.isnan(value):
            raise MinriskError(f"{start} is missing or no number. Fill it in, or drop the row.")
        if not is_probability(value):
            raise MinriskError(f"{start} is {value:g}. It must be from 0 to 1, or 0% to 100%.")
    raise MinriskError(
        f"In {where(row)}, the probabilities add up to {given[row].sum():.4g}. They must add up to "
        + ("1, over all the classes." if complete else "at most 1.")
    )


def with_rest(given: Floats, place: int | None) -> Floats:
    """The probabilities, with a column at `place` for the class that has the rest, if one does."""
    given = given.clip(0, 1)
    if place is None:
        return given
    return np.insert(given, place, np.maximum(1 - given @ np.ones(given.shape[1]), 0), axis=1)
