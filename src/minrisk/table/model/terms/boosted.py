"""Evidence from boosted trees, which correct what the other terms say."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis
from minrisk.table.model.counts import Counts, widened
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.forms.ensemble import Ensemble, are_valid, leaf_starts
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.terms.base import Term
from minrisk.table.model.trees import Tree

_DECIMALS = 6  # of a leaf's log odds; more would only lengthen the model's file


@dataclass(frozen=True, eq=False)
class BoostedTrees(Term[Cells]):
    """The sum of `values[class, leaf]` over the trees. All of it is plan: it counts nothing.

    `cover` has the summed hessians of the rows that each leaf was fitted to.
    """

    axes: tuple[Axis, ...]
    trees: tuple[Tree, ...]
    values: Floats
    cover: Floats

    def scaled(self, scale: float) -> Self:
        return replace(self, values=np.round(scale * self.values, _DECIMALS))

    def count(self, data: Labelled) -> Cells:
        return Cells(np.zeros((data.classes, 0)))

    def formulas(self) -> list[Formula]:
        return [Formula([Ensemble(self.axes, self.trees, self.values, self.cover)])]

    def reindexed(self, positions: Ints, classes: int) -> Self:
        values = widened(self.values, positions, classes)
        return replace(super().reindexed(positions, classes), values=values)

    def same_plan(self, other: Term[Counts]) -> bool:
        """Trees of one shape come from one fit, whose classes either side may have added to."""
        return isinstance(other, BoostedTrees) and (self.axes, self.trees) == (
            other.axes,
            other.trees,
        )

    def is_valid(self, schema: Schema, classes: int) -> bool:
        leaves = leaf_starts(self.trees)[-1]
        return (
            are_valid(self.axes, self.trees, schema)
            and self.counts.table.shape == (classes, 0)
            and (self.values.shape, self.cover.shape) == ((classes, leaves), (leaves,))
            and bool((self.cover > 0).all())
        )
