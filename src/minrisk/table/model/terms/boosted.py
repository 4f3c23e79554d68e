"""Evidence from boosted trees, which correct what the other terms say."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis
from minrisk.table.model.counts import widened
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.forms.ensemble import Ensemble, are_valid, leaf_starts
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.scorer import Scorer
from minrisk.table.model.terms.base import WeightedTerm
from minrisk.table.model.trees import Tree

_DECIMALS = 6  # of a leaf's log odds; more would only lengthen the model's file


@dataclass(frozen=True, eq=False)
class BoostedTrees(WeightedTerm[Cells]):
    """The sum of `values[class, leaf]` over the trees, times their weight. It counts nothing.

    `cover` has the summed hessians of the rows that each leaf was fitted to.
    """

    axes: tuple[Axis, ...]
    trees: tuple[Tree, ...]
    values: Floats
    cover: Floats
    weights: tuple[float, ...] = field(default=(1.0,), kw_only=True)

    def scaled(self, scale: float) -> Self:
        return replace(super().scaled(scale), values=np.round(self.values, _DECIMALS))

    def count(self, data: Labelled) -> Cells:
        return Cells(np.zeros((data.classes, 0)))

    def formulas(self) -> list[Formula]:
        (weight,) = self.weights
        form = Ensemble(self.axes, self.trees, weight * self.values, self.cover)
        return [Formula([form])] if weight else []

    def held_out(self, sample: Sample) -> list[Floats]:
        """The trees' evidence, on rows that they were not grown on."""
        return [Scorer(replace(self, weights=(1.0,)).formulas(), sample.classes)(sample.rows)]

    def reindexed(self, positions: Ints, classes: int) -> Self:
        values = widened(self.values, positions, classes)
        return replace(super().reindexed(positions, classes), values=values)

    def is_valid(self, schema: Schema, classes: int) -> bool:
        leaves = leaf_starts(self.trees)[-1]
        return (
            are_valid(self.axes, self.trees, schema)
            and self.counts.table.shape == (classes, 0)
            and (self.values.shape, self.cover.shape) == ((classes, leaves), (leaves,))
            and len(self.weights) == 1
            and bool((self.cover > 0).all())
        )
