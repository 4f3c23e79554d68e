"""The form that sums the leaves of trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis, bins_of
from minrisk.table.model.binner import Binner
from minrisk.table.model.forms.formula import Form, Part, Placed, used_classes
from minrisk.table.model.forms.sweeps import Sweeps
from minrisk.table.model.trees import MOST_BINS, Nodes, Paths, Tree

_ROWS_WORTH_SWEEPS = 128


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

    def columns(self, schema: Schema) -> list[Part]:
        """Each step down a tree is credited to the column that it tested."""
        return [*((axis.column(schema),) for axis in self.axes), ()]


class PackedTrees:
    """The trees of some ensembles, whose nodes and leaves are numbered on from each other."""

    def __init__(self, ensembles: Sequence[Placed[Ensemble]], binner: Binner) -> None:
        forms = [form for form, _ in ensembles]
        axes = {a: n for n, a in enumerate(dict.fromkeys(a for form in forms for a in form.axes))}
        self._routes, self._maps = binner.routes([*axes]), binner.maps
        nodes, self._roots = Nodes.joined([tree for form in forms for tree in form.trees])
        # Each node's axis, among those of all the forms in turn.
        own = nodes.axes + np.repeat(
            np.cumsum([0, *(len(form.axes) for form in forms[:-1])]),
            [sum(len(tree.masks) for tree in form.trees) for form in forms],
        )
        renumbered = np.array([axes[axis] for form in forms for axis in form.axes], np.uint32)
        self._nodes = nodes._replace(axes=renumbered[own])
        self._paths = Paths.of(self._nodes, max(map(len, axes)))
        self._values = np.ascontiguousarray(np.hstack([form.values for form in forms], dtype=float))
        by_form = [(*used_classes(form.values), slots[0], slots[-1]) for form, slots in ensembles]
        self._trees = np.repeat(by_form, [len(form.trees) for form in forms], axis=0)
        self._ways_up: tuple[Ints, Ints, Ints, Floats] | None = None
        if len(ensembles[0][1]) > 1:
            slots = np.concatenate([slots[1:-1] for _, slots in ensembles])[own]
            self._ways_up = self._paths_upwards(slots, np.concatenate([f.cover for f in forms]))
        self.steps = len(self._roots) * (10 + len(self._values)) * (5 if self._ways_up else 1)

    def _paths_upwards(self, slots: Ints, cover: Floats) -> tuple[Ints, Ints, Ints, Floats]:
        """Each leaf's node; each node's parent, the slot of the step to it, and what that adds.

        A node's value is the mean of the rows that pass through it. The step to a root is from 0.
        """
        totals = self._nodes.totals(np.vstack([self._values * cover, cover]))
        means, first = totals[:, :-1] / totals[:, -1:], self._nodes.first
        splits = np.flatnonzero(first != np.arange(len(first)))
        parents = np.full(len(first), -1)
        parents[first[splits]] = parents[first[splits] + 1] = splits
        gains, slots = means - means[parents], slots[parents]
        gains[self._roots], slots[self._roots] = means[self._roots], self._trees[:, 3]
        return np.flatnonzero(first == np.arange(len(first))), parents, slots, gains

    def add_to(self, sums: Floats, fine: Ints) -> None:
        """Add the values of rows with these `fine` bins to `sums[slot, class, row]`."""
        bins = np.empty((len(self._routes), fine.shape[1]), np.uint8)
        _rebin(bins, fine, self._routes, self._maps)
        paths, roots, trees = self._paths, self._roots, self._trees
        if fine.shape[1] >= _ROWS_WORTH_SWEEPS and not self._ways_up:
            sweeps, paths = self._for_many_rows
            sweeps.add_to(sums, bins, trees[sweeps.are_small])
            roots, trees = roots[~sweeps.are_small], trees[~sweeps.are_small]
        leaves = paths.find_leaves(bins, roots)
        _add_leaves(sums, leaves, trees, self._values)
        if self._ways_up:
            _add_paths(sums, leaves, trees, *self._ways_up)

    @cached_property
    def _for_many_rows(self) -> tuple[Sweeps, Paths]:
        """The small trees, and the paths of the others, whose axes often have fewer bins."""
        nodes, sizes = self._nodes, self._routes[:, 2]
        sweeps = Sweeps(nodes, self._roots, sizes, self._values)
        widest = np.maximum.reduceat(sizes[nodes.axes], self._roots)
        return sweeps, Paths.of(nodes, widest[~sweeps.are_small].max(initial=0))


@kernel
def _rebin(bins: Ints, fine: Ints, routes: Ints, maps: Ints) -> None:
    for a in range(len(bins)):
        line, own = fine[routes[a, 0]], maps[routes[a, 1] :]
        for i in range(len(line)):
            bins[a, i] = own[line[i]]


@kernel
def _add_leaves(sums: Floats, leaves: Ints, trees: Ints, values: Floats) -> None:
    """`trees` has each one's start and end among the classes, and its slot."""
    for t in range(len(trees)):
        for k in range(trees[t, 0], trees[t, 1]):
            out, table, found = sums[trees[t, 2], k], values[k], leaves[t]
            for i in range(len(found)):
                out[i] += table[np.uint32(found[i])]


@kernel
def _add_paths(
    sums: Floats, leaves: Ints, trees: Ints, nodes: Ints, parents: Ints, slots: Ints, gains: Floats
) -> None:
    for t in range(len(trees)):
        low, high = np.uint64(trees[t, 0]), np.uint64(trees[t, 1])
        for i in range(leaves.shape[1]):
            node = nodes[leaves[t, i]]
            while node >= 0:
                slot = np.uint64(slots[node])
                for k in range(low, high):
                    sums[slot, k, i] += gains[node, k]
                node = parents[node]
