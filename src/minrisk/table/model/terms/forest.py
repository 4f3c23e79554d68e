"""Evidence from class counts in the leaves of random trees, which reach deep interactions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, hashed, ratio
from minrisk.compiled import map_in_threads
from minrisk.table.features.rows import Features, Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.kernels import add_cells, add_rows
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import class_shares, posterior_mean
from minrisk.table.model.terms.axis import Axis, NumberAxis, bins_of
from minrisk.table.model.terms.base import Part, WeightedTerm
from minrisk.table.model.terms.trees import MOST_BINS, Tree

_GROUP = 3  # trees come in groups, and each row is hidden from one tree of every group
_MOST_GROUPS = 16
_PLACINGS = 5_000_000  # rows times trees: no other term takes as long, so a long table gets fewer
_STRENGTH = 0.1
_MOST_TRIES = 24
_LEAF_COUNTS = 1_000_000  # about the most leaves times classes, over all trees
_ROWS_PER_SPLIT = 1_500  # a node is split only if it has this share of the sample


@dataclass(frozen=True, eq=False)
class Forest(WeightedTerm[Cells]):
    """The trees are part of the plan, and only their leaves' counts are learned.

    A tree's shape already reflects the rows that it grew on, so a row's held-out evidence comes
    from the trees that it was hidden from.
    """

    axes: tuple[Axis, ...]
    trees: tuple[Tree, ...]

    @classmethod
    def plan(cls, sample: Sample, axes: Sequence[Axis], rows: int) -> Self:
        """Grow trees on the sample of a table that has so many `rows`."""
        groups = min(max(_PLACINGS // (rows * _GROUP), 1), _MOST_GROUPS)
        term = cls(Cells(np.zeros(0)), (0.0,), tuple(axes), ())
        bins = term._bins(sample.rows)
        ordered = np.array([len(a.ranks) if isinstance(a, NumberAxis) else 0 for a in axes])
        tries = min(max(len(axes) // 2, 2), _MOST_TRIES)
        splits = min(_ROWS_PER_SPLIT, _LEAF_COUNTS / (sample.classes * groups * _GROUP))
        hidden = _hidden(bins, groups * _GROUP)

        def grow(number: int) -> Tree:
            seen = np.flatnonzero(~hidden[number])
            weights = sample.weights[seen]
            smallest = weights.sum() / splits
            return Tree.grow(
                bins.take(seen, axis=1),
                sample.labels[seen],
                weights,
                ordered,
                tries,
                smallest,
                number,
            )

        term = replace(term, trees=tuple(map_in_threads(grow, range(groups * _GROUP))))
        return replace(term, counts=term.count(sample))

    def _bins(self, rows: Features) -> Ints:
        return np.array([bins_of(rows, axis) for axis in self.axes], dtype=np.uint8)

    @cached_property
    def _starts(self) -> list[int]:
        """Where each tree's leaves start among the cells, and then the number of cells."""
        return list(accumulate((tree.leaves for tree in self.trees), initial=0))

    def _cells(self, bins: Ints) -> Iterator[Ints]:
        return (
            tree.place(bins) + start for tree, start in zip(self.trees, self._starts, strict=False)
        )

    def count(self, data: Labelled) -> Cells:
        table = np.zeros((data.classes, self._starts[-1]))
        for cells in self._cells(self._bins(data.rows)):
            add_rows(table, data.labels, cells, data.weights)
        return Cells(table)

    @cached_property
    def _totals(self) -> Floats:
        totals: Floats = self.counts.table[:, : self._starts[1]].sum(axis=1, keepdims=True)
        return totals

    def _lift(self, counts: Floats, prior: Floats) -> Floats:
        """What one tree adds to the mean ratio of a class's share to its prior."""
        return posterior_mean(counts, prior, _STRENGTH) / prior / len(self.trees)

    @cached_property
    def _table(self) -> Floats:
        return self._lift(self.counts.table, class_shares(self._totals))

    def add_evidence(self, rows: Features, total: Floats) -> None:
        lifts = np.zeros(total.shape)
        for cells in self._cells(self._bins(rows)):
            add_cells(lifts, self._table, cells)
        total += self.weights[0] * np.log(lifts)

    def held_out(self, sample: Sample) -> list[Floats]:
        bins, prior = self._bins(sample.rows), class_shares(sample.without_own(self._totals))
        lifts = np.zeros(prior.shape)
        for cells, hidden in zip(self._cells(bins), _hidden(bins, len(self.trees)), strict=True):
            lifts += hidden * self._lift(
                sample.without_own(self.counts.table.take(cells, axis=1)), prior
            )
        return [np.log(lifts * _GROUP)]

    def parts(self, rows: Features, classes: int) -> Iterator[Part]:
        """Each step down a tree is credited to the column that it tested."""
        bins, prior = self._bins(rows), class_shares(self._totals)
        steps = np.zeros((len(self.axes), classes, len(rows)))
        for tree, start, end in zip(self.trees, self._starts, self._starts[1:], strict=False):
            tree.add_steps(
                steps, self._lift(tree.node_totals(self.counts.table[:, start:end]), prior), bins
            )
        at_root = self._lift(self._totals, prior) * len(self.trees)
        change = steps.sum(axis=0) / at_root
        evidence = np.zeros((classes, len(rows)))
        self.add_evidence(rows, evidence)
        slope = np.where(change == 0, 1, ratio(np.log1p(np.maximum(change, 1e-15 - 1)), change))
        steps *= self.weights[0] * slope / at_root
        for axis, share in zip(self.axes, steps, strict=True):
            yield (axis.column(rows.schema),), share
        yield (), evidence - steps.sum(axis=0)

    def columns(self, schema: Schema) -> tuple[str, ...]:
        return tuple(axis.column(schema) for axis in self.axes)

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return (
            len(self.trees) > 0
            and all(axis.is_valid(schema) and len(axis) <= MOST_BINS for axis in self.axes)
            and all(tree.is_valid(len(self.axes)) for tree in self.trees)
            and self.counts.table.shape == (classes, self._starts[-1])
            and bool((self.counts.table >= 0).all())
        )


def _hidden(bins: Ints, trees: int) -> np.ndarray:
    """[tree, row]: whether the tree grows without the row. Only the row's own bins decide."""
    key = np.zeros(bins.shape[1], dtype=np.int64)
    for column in bins:
        key = hashed(key * MOST_BINS + column)
    turns = [hashed(key + group) % _GROUP for group in range(trees // _GROUP)]
    return np.array([turn == place for turn in turns for place in range(_GROUP)])
