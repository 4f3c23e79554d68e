"""A sum of forms, passed through a link and weighted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, TypeVar

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.schema import Schema

# The columns that some evidence comes from: several for an interaction, and none for the baseline,
# which is said of every row alike.
Part: TypeAlias = tuple[str, ...]

F = TypeVar("F", bound="Form")
# A form and the slots that it adds to: one for its values and, if those are to be split, one for
# each of its `columns`.
Placed: TypeAlias = tuple[F, Ints]


class Form(ABC):
    """A function from rows to an array [class, row]."""

    @abstractmethod
    def columns(self, schema: Schema) -> list[Part]:
        """The parts that its values can be split among."""


def used_classes(table: Floats) -> tuple[int, int]:
    """The start and the end of the classes in which `table[class, cell]` is not all 0."""
    used = np.flatnonzero(table.any(axis=1)).tolist()
    return (used[0], used[-1] + 1) if used else (0, 0)


@dataclass(frozen=True, eq=False)
class Formula:
    """The evidence `weight × link(sum of the forms)`."""

    forms: Sequence[Form]
    link: Literal["identity", "log", "soft"] = "identity"
    weight: float = 1.0

    @property
    def is_plain(self) -> bool:
        """Whether the forms simply add to a model's score."""
        return self.link == "identity" and self.weight == 1


def average(models: Sequence[Sequence[Formula]]) -> list[Formula]:
    """Formulas whose sum is the mean of some models' sums. The plain ones become one."""
    share, formulas = 1 / len(models), [formula for model in models for formula in model]
    plain = [form for formula in formulas if formula.is_plain for form in formula.forms]
    linked = (replace(each, weight=share * each.weight) for each in formulas if not each.is_plain)
    return [*linked, Formula(plain, weight=share)]
