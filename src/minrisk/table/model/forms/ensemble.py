"""The form that sums the leaves of trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis, bins_of
from minrisk.table.model.forms.formula import Attribution, Form
from minrisk.table.model.trees import MOST_BINS, Tree


def bin_matrix(rows: Features, axes: Sequence[Axis]) -> Ints:
    """The bins [axis, row] that trees read."""
    return np.array([bins_of(rows, axis) for axis in axes], dtype=np.uint8)


def leaf_starts(trees: Sequence[Tree]) -> list[int]:
    """Where each tree's leaves start when all are laid end to end, and then their number."""
    return list(accumulate((tree.leaves for tree in trees), initial=0))


def are_valid(axes: Sequence[Axis], trees: Sequence[Tree], schema: Schema) -> bool:
    """Whether these trees can read these axes. Kernels rely on it."""
    return (
        len(trees) > 0
        and all(axis.is_valid(schema) and len(axis) <= MOST_BINS for axis in axes)
        and all(tree.is_valid(len(axes)) for tree in trees)
    )


@dataclass(frozen=True, eq=False)
class Ensemble(Form):
    """The sum of `values[class, leaf]` over each tree's leaf for the row.

    `cover` is each leaf's weight of rows, above 0. It serves only the attributions.
    """

    axes: tuple[Axis, ...]
    trees: tuple[Tree, ...]
    values: Floats
    cover: Floats

    def add_to(self, total: Floats, rows: Features) -> None:
        bins = bin_matrix(rows, self.axes)
        for tree, start in zip(self.trees, leaf_starts(self.trees), strict=False):
            total += self.values.take(tree.place(bins) + start, axis=1)

    @cached_property
    def _node_values(self) -> list[Floats]:
        """For each tree, [class, node]: the mean value of the rows that pass through."""
        weighted = np.vstack([self.values * self.cover, self.cover])
        spans = zip(self.trees, pairwise(leaf_starts(self.trees)), strict=True)
        totals = (tree.node_totals(weighted[:, start:end]) for tree, (start, end) in spans)
        return [np.ascontiguousarray(each[:-1] / each[-1]) for each in totals]

    def attributions(self, rows: Features) -> Iterator[Attribution]:
        """Each step down a tree is credited to the column that it tested."""
        bins = bin_matrix(rows, self.axes)
        steps = np.zeros((len(self.axes) + 1, len(self.values), len(rows)))
        for tree, values in zip(self.trees, self._node_values, strict=True):
            tree.add_steps(steps, values, bins)
            steps[-1] += values[:, :1]
        names = [*((axis.column(rows.schema),) for axis in self.axes), ()]
        return zip(names, steps, strict=True)
