"""Class priors, as users give them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

from minrisk.decision.labels import as_number, by_label, by_position
from minrisk.errors import MinriskError, listed, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    Priors: TypeAlias = Mapping[Any, float] | Iterable[float]


def class_priors(
    priors: Priors, classes: Sequence[Any], shares: Sequence[float] | None = None
) -> list[float]:
    """Priors in class order, from a sequence or from a mapping by class.

    Classes that a mapping leaves out divide what is left in proportion to `shares`, or evenly.

    >>> class_priors({"b": 0.5}, ["a", "b", "c"], shares=[0.3, 0.6, 0.1])
    [0.375, 0.5, 0.125]
    """
    if isinstance(priors, str):
        raise MinriskError(f"The priors are {quoted(priors)}. Give numbers, in order or by class.")
    if (labelled := by_label(priors)) is not None:
        given = by_position(labelled, classes, "A prior names {}, which is not a class.")
    else:
        given = dict(enumerate(priors)) if isinstance(priors, Iterable) else {0: priors}
        if len(given) != len(classes):
            raise MinriskError(
                f"Expected {len(classes)} priors, for {listed(classes)}, but got {len(given)}."
            )
    for i, value in given.items():
        number = None if isinstance(value, str) else as_number(value)
        if number is None or not 0 <= number <= 1:
            raise MinriskError(
                f"The prior of {quoted(classes[i])} is {quoted(value)}; it must be from 0 to 1."
            )
    rest = {i: 0.0 if shares is None else shares[i] for i in range(len(classes)) if i not in given}
    if not any(rest.values()):
        rest = dict.fromkeys(rest, 1.0)
    total = math.fsum(given.values())
    if total > 1 + 1e-6 or (not rest and total < 1 - 1e-6):
        raise MinriskError(f"The priors add up to {total:.6g}; they must add up to 1.")
    if not rest or total > 1:
        return [float(given.get(i, 0)) / total for i in range(len(classes))]
    scale = (1 - total) / math.fsum(rest.values())
    return [float(rest[i] * scale if i in rest else given[i]) for i in range(len(classes))]
