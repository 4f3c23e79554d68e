"""Finding a class or an action by the name that a user gave it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from minrisk.columns.numerals import readings
from minrisk.errors import MinriskError, hint, listed, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find(name: Any, labels: Sequence[Any], problem: str) -> int:
    """The position of `name` among `labels`; else `problem`, with the name in its `{}`."""
    position = position_of(name, labels)
    if position is None:
        raise MinriskError(f"{problem.format(quoted(name))} {hint(name, labels)}")
    return position


def positions(names: Iterable[Any], labels: Sequence[Any], problem: str) -> dict[Any, int]:
    """`find` for many names, each looked up once however often it comes."""
    return {name: find(name, labels, problem) for name in dict.fromkeys(names)}


def by_position(given: Mapping[Any, Any], labels: Sequence[Any], problem: str) -> dict[int, Any]:
    """The `given` values under the positions that `find` gives their names, which must differ."""
    names: dict[int, Any] = {}
    for name in given:
        if (position := find(name, labels, problem)) in names:
            raise MinriskError(
                f"Both {listed([names[position], name])} name the same class or action. Keep one."
            )
        names[position] = name
    return {position: given[name] for position, name in names.items()}


def class_order(names: Sequence[Any], classes: Sequence[Any]) -> list[int]:
    """Where each class stands among the `names` of some probabilities, such as `bad` or `p_bad`.

    Names that say nothing of the classes, as pandas' own 0, 1, 2, leave the order as it is.
    """
    as_it_is = list(range(len(names)))
    for spelled in (names, [str(name).removeprefix("p_") for name in names]):
        found = [position_of(name, classes) for name in spelled]
        if set(found) == set(as_it_is):
            return sorted(as_it_is, key=lambda i: found[i] or 0)
    if list(names) != as_it_is and any(k not in (i, None) for i, k in enumerate(found)):
        raise MinriskError(
            f"The probabilities are labelled {listed(names)}, but the classes are "
            f"{listed(classes)}. Spell them alike, or give an array in the order of the classes."
        )
    return as_it_is


def position_of(name: Any, labels: Sequence[Any]) -> int | None:
    """Match by value, then by text, so that a typed `1`, `1.0` or `true` finds 1 or True."""
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    if name in labels:
        return labels.index(name)
    for position, label in enumerate(labels):
        label = label.item() if hasattr(label, "item") else label  # a NumPy scalar
        spellings = {str(label)}
        if isinstance(label, bool):
            spellings |= {str(label).lower(), str(label).upper()}
        if str(name) in spellings:
            return position
    # A file's `1.0` and `0.50` become the labels 1 and `0.5`, but are typed as the file has them.
    value = as_number(name)
    equal = [i for i, label in enumerate(labels) if value is not None and as_number(label) == value]
    return equal[0] if len(equal) == 1 else None


def by_label(values: Any) -> dict[Any, Any] | None:
    """A mapping or a pandas series as a dictionary; None for values that come by position."""
    return dict(values.items()) if hasattr(values, "items") else None


def as_number(value: Any) -> float | None:
    """A number of any type as a float, and text by the grammar of numerals."""
    if isinstance(value, str):
        return next(iter(readings(value)), None)
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None
