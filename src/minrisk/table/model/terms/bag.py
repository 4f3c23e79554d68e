"""The start of one bag among a model's terms."""

from dataclasses import dataclass, field, replace
from typing import Self

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts import widened
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.terms.base import Term


@dataclass(frozen=True, eq=False)
class Bag(Term[Cells]):
    """The terms from here to the next bag are a model of all the rows but one fold.

    It counts that model's classes, and gives no evidence itself.
    """

    intercepts: Floats = field(compare=False)
    splits_twins: bool  # whether rows with equal cells are independent, and so get their own folds

    def count(self, data: Labelled) -> Cells:
        return Cells(data.totals[:, None])

    def formulas(self) -> list[Formula]:
        return []

    def reindexed(self, positions: Ints, classes: int) -> Self:
        intercepts = widened(self.intercepts, positions, classes)
        return replace(super().reindexed(positions, classes), intercepts=intercepts)

    def is_valid(self, schema: Schema, classes: int) -> bool:
        shapes = self.counts.table.shape, self.intercepts.shape
        return shapes == ((classes, 1), (classes,)) and bool((self.counts.table >= 0).all())
