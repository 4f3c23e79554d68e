"""Evidence from class counts in the leaves of random trees, which reach deep interactions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk.arrays import Floats, Ints, hashed
from minrisk.compiled import start_in_threads
from minrisk.table.features.kernels import add_rows
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import class_shares, posterior_mean
from minrisk.table.model.forms.ensemble import Ensemble, are_valid, bin_matrix, leaf_starts
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.hyperparameters import RandomTrees
from minrisk.table.model.terms import extra_trees
from minrisk.table.model.terms.base import WeightedTerm
from minrisk.table.model.trees import Nodes, Tree

_TEAM = 3  # trees come in teams, and each row is hidden from one tree of every team
_TREES_AT_ONCE, _ROWS_AT_ONCE = 12, 2**15
_STRENGTH = 0.1  # pseudo-counts in a leaf: averaging smooths, so this only keeps a share above 0


@dataclass(frozen=True, eq=False)
class Forest(WeightedTerm[Cells]):
    """The trees are part of the plan, and only their leaves' counts are learned.

    A tree's shape already reflects the rows that it grew on, so a row's held-out evidence comes
    from the trees that it was hidden from.
    """

    axes: tuple[Axis, ...]
    trees: tuple[Tree, ...]
    floor: float = 0.0  # added to each class's lift, as even a unanimous forest is sometimes wrong

    @classmethod
    def start(
        cls, sample: Sample, axes: Sequence[Axis], rows: int, forest: RandomTrees
    ) -> Callable[[], "Forest"]:
        """Start growing trees on a sample of so many `rows`. What is returned waits for them."""
        teams = forest.teams(rows)
        bins = bin_matrix(sample.rows, axes)
        ordered = np.array([axis.ordered for axis in axes])
        tries = min(max(int(len(axes) * forest.column_share), 2), forest.max_features)
        splits = min(forest.max_splits, forest.max_leaf_counts / (sample.classes * teams * _TEAM))
        hidden = _out_of_bag(bins, sample.groups, teams)
        seen = np.array([hidden[t // _TEAM] != t for t in range(teams * _TEAM)])

        def grow(first: int) -> tuple[list[Tree], Ints]:
            some = sample.labels, sample.weights, seen[first : first + _TREES_AT_ONCE]
            trees = extra_trees.grow(bins, *some, ordered, tries, splits, first)
            nodes, roots = Nodes.joined(trees)
            return trees, nodes.find_leaves(bins, roots)

        def finish() -> Forest:
            trees: tuple[Tree, ...] = ()
            leaves = []
            for more, found in grown():
                leaves.append(found + leaf_starts(trees)[-1])
                trees += (*more,)
            # Counting and the held-out reading both need them, and they were found in the threads.
            sample.planned[Forest, id(trees)] = trees, np.vstack(leaves)
            term = cls(Cells(np.zeros(0)), (0.0,), tuple(axes), trees, forest.floor)
            return replace(term, counts=term.count(sample))

        grown = start_in_threads(grow, range(0, len(seen), _TREES_AT_ONCE))
        return finish

    @cached_property
    def _starts(self) -> list[int]:
        return leaf_starts(self.trees)

    @cached_property
    def _nodes(self) -> tuple[Nodes, Ints]:
        return Nodes.joined(self.trees)

    def _leaves(self, data: Labelled) -> Iterator[tuple[slice, Ints]]:
        """Stretches of the rows, each with its leaves [tree, row]."""
        if known := data.planned.get((Forest, id(self.trees))):
            yield slice(None), known[1]
            return
        bins, (nodes, roots) = bin_matrix(data.rows, self.axes), self._nodes
        for start in range(0, bins.shape[1], _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            yield some, nodes.find_leaves(bins[:, some].copy(), roots)

    def count(self, data: Labelled) -> Cells:
        table = np.zeros((data.classes, self._starts[-1]))
        for some, by_tree in self._leaves(data) if len(data.labels) else ():
            labels, weights = data.labels[some], data.weights[some]
            for leaves in by_tree:
                add_rows(table, labels, leaves, weights)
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
        floor = Lookup((), np.full((len(lifts), 1), self.floor))
        return [
            Formula([Ensemble(self.axes, self.trees, lifts, cover), floor], "log", *self.weights)
        ]

    def held_out(self, sample: Sample) -> list[Floats]:
        bins = bin_matrix(sample.rows, self.axes)
        prior = class_shares(sample.without_own(self._totals))
        lifts = np.zeros(prior.shape)
        hidden = _out_of_bag(bins, sample.groups, len(self.trees) // _TEAM)
        for some, by_tree in self._leaves(sample):
            for leaves in np.take_along_axis(by_tree, hidden[:, some], axis=0):
                counts = self.counts.table.take(leaves, axis=1) - sample.own_counts[:, some]
                lifts[:, some] += self._lift(np.maximum(counts, 0), prior[:, some])
        return [np.log(lifts * _TEAM + self.floor)]

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return (
            are_valid(self.axes, self.trees, schema)
            and self.floor >= 0
            and self.counts.table.shape == (classes, self._starts[-1])
            and bool((self.counts.table >= 0).all())
        )


def _out_of_bag(bins: Ints, groups: Ints | None, teams: int) -> Ints:
    """[team, row]: the tree that grows without the row. Its group decides, or else its bins."""
    if groups is None:
        groups = np.einsum("a,ai->i", hashed(np.arange(len(bins))), bins)
    team = np.arange(teams)[:, None]
    return np.asarray(team * _TEAM + hashed(hashed(groups) + team) % _TEAM)
