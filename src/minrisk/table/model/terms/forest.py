"""Evidence from class counts in the leaves of random trees, which reach deep interactions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, hashed
from minrisk.compiled import map_in_threads
from minrisk.table.features.kernels import add_rows
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import class_shares, posterior_mean
from minrisk.table.model.forms.ensemble import Ensemble, are_valid, bin_matrix, leaf_starts
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.hyperparameters import RandomTrees
from minrisk.table.model.terms import extra_trees
from minrisk.table.model.terms.base import WeightedTerm
from minrisk.table.model.trees import Tree

_TEAM = 3  # trees come in teams, and each row is hidden from one tree of every team
_STRENGTH = 0.1  # pseudo-counts in a leaf: averaging smooths, so this only keeps a share above 0


@dataclass(frozen=True, eq=False)
class Forest(WeightedTerm[Cells]):
    """The trees are part of the plan, and only their leaves' counts are learned.

    A tree's shape already reflects the rows that it grew on, so a row's held-out evidence comes
    from the trees that it was hidden from.
    """

    axes: tuple[Axis, ...]
    trees: tuple[Tree, ...]

    @classmethod
    def plan(cls, sample: Sample, axes: Sequence[Axis], rows: int, forest: RandomTrees) -> Self:
        """Grow trees on the sample of a table that has so many `rows`."""
        teams = min(max(forest.max_placings // (rows * _TEAM), 1), forest.max_teams)
        term = cls(Cells(np.zeros(0)), (0.0,), tuple(axes), ())
        bins = bin_matrix(sample.rows, axes)
        ordered = np.array([axis.ordered for axis in axes])
        tries = min(max(len(axes) // 2, 2), forest.max_features)
        splits = min(forest.max_splits, forest.max_leaf_counts / (sample.classes * teams * _TEAM))
        hidden = _out_of_bag(bins, sample.groups, teams * _TEAM)

        def grow(number: int) -> Tree:
            seen = np.flatnonzero(~hidden[number])
            weights = sample.weights[seen]
            smallest = weights.sum() / splits
            rows = bins.take(seen, axis=1), sample.labels[seen], weights
            return extra_trees.grow(*rows, ordered, tries, smallest, number)

        term = replace(term, trees=tuple(map_in_threads(grow, range(teams * _TEAM))))
        return replace(term, counts=term.count(sample))

    @cached_property
    def _starts(self) -> list[int]:
        return leaf_starts(self.trees)

    def _cells(self, bins: Ints) -> Iterator[Ints]:
        return (
            tree.place(bins) + start for tree, start in zip(self.trees, self._starts, strict=False)
        )

    def count(self, data: Labelled) -> Cells:
        table = np.zeros((data.classes, self._starts[-1]))
        for cells in self._cells(bin_matrix(data.rows, self.axes)):
            add_rows(table, data.labels, cells, data.weights)
        return Cells(table)

    @cached_property
    def _totals(self) -> Floats:
        totals: Floats = self.counts.table[:, : self._starts[1]].sum(axis=1, keepdims=True)
        return totals

    def _lift(self, counts: Floats, prior: Floats) -> Floats:
        """What one tree adds to the mean ratio of a class's share to its prior."""
        return posterior_mean(counts, prior, _STRENGTH) / prior / len(self.trees)

    def formulas(self) -> list[Formula]:
        lifts = self._lift(self.counts.table, class_shares(self._totals))
        cover = self.counts.table.sum(axis=0) + _STRENGTH
        return [Formula([Ensemble(self.axes, self.trees, lifts, cover)], "log", self.weights[0])]

    def held_out(self, sample: Sample) -> list[Floats]:
        bins = bin_matrix(sample.rows, self.axes)
        prior = class_shares(sample.without_own(self._totals))
        lifts = np.zeros(prior.shape)
        unseen = _out_of_bag(bins, sample.groups, len(self.trees))
        for cells, hidden in zip(self._cells(bins), unseen, strict=True):
            lifts += hidden * self._lift(
                sample.without_own(self.counts.table.take(cells, axis=1)), prior
            )
        return [np.log(lifts * _TEAM)]

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return (
            are_valid(self.axes, self.trees, schema)
            and self.counts.table.shape == (classes, self._starts[-1])
            and bool((self.counts.table >= 0).all())
        )


def _out_of_bag(bins: Ints, groups: Ints | None, trees: int) -> np.ndarray:
    """[tree, row]: whether the tree grows without the row. Its group decides, or else its bins."""
    key = np.zeros(bins.shape[1], dtype=np.int64)
    for column in bins if groups is None else [groups]:
        key = hashed(key * extra_trees.MASK_BITS + column)
    turns = [hashed(key + team) % _TEAM for team in range(trees // _TEAM)]
    return np.array([turn == place for turn in turns for place in range(_TEAM)])
