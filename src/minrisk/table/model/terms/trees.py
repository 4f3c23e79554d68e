"""Extremely randomised trees over binned columns: growing them, and finding a row's leaf."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel

MOST_BINS = 52  # a split is a set of bins, kept as the bits of a number that JSON holds exactly

_ROWS_AT_ONCE = 512
_LEVELS_AT_ONCE = 4  # before the rows that have reached a leaf are set aside
_ONE = np.uint64(1)  # Numba would take a plain 1 as signed


class Nodes(NamedTuple):
    """A row goes from a node to `first` + the bit of `masks` at its bin on the node's axis.

    At a leaf, that leads back to the leaf.
    """

    axes: Ints
    masks: Ints
    first: Ints
    leaves: Ints  # each leaf's number


@dataclass(frozen=True)
class Tree:
    """The nodes, level by level. One with a mask of 0 is a leaf; any other has two children."""

    axes: tuple[int, ...]
    masks: tuple[int, ...]

    @classmethod
    def grow(
        cls,
        bins: Ints,
        labels: Ints,
        weights: Floats,
        ordered: Ints,
        tries: int,
        smallest: float,
        seed: int,
    ) -> Self:
        """Split until a node is pure or lighter than `smallest`, by the best of some tries.

        `bins` is [axis, row]. `ordered` gives each axis's number of ordered bins: 0 for levels.
        """
        if not len(labels):  # a table with few distinct rows may hide them all from a tree
            return cls((0,), (0,))
        axes, masks = np.zeros((2, 2 * len(labels) + 1), dtype=np.int64)
        size = _grow(
            axes,
            masks,
            bins,
            labels,
            weights,
            ordered,
            tries,
            smallest,
            np.random.default_rng(seed),
        )
        return cls(tuple(axes[:size].tolist()), tuple(masks[:size].tolist()))

    @cached_property
    def nodes(self) -> Nodes:
        masks = np.array(self.masks, dtype=np.uint64)
        first = np.where(masks, 2 * np.cumsum(masks != 0) - 1, np.arange(len(masks)))
        leaves = np.cumsum(masks == 0) - 1
        return Nodes(
            np.array(self.axes, np.uint32), masks, first.astype(np.uint32), leaves.astype(np.int32)
        )

    @property
    def leaves(self) -> int:
        return (len(self.masks) + 1) // 2

    def place(self, bins: Ints) -> Ints:
        """Each row's leaf, given its bins as [axis, row]."""
        found = np.empty(bins.shape[1], dtype=np.int32)
        _place(found, bins, *self.nodes)
        return found

    def node_totals(self, by_leaf: Floats) -> Floats:
        """[class, node]: the sums over the leaves below each node."""
        totals = np.zeros((len(self.masks), len(by_leaf)))
        totals[self.nodes.masks == 0] = by_leaf.T
        _sum_upwards(totals, self.nodes.first)
        return totals.T

    def add_steps(self, steps: Floats, values: Floats, bins: Ints) -> None:
        """Add each change in `values[class, node]` on a row's path to `steps[axis, class, row]`."""
        _add_steps(steps, np.ascontiguousarray(values), bins, *self.nodes[:3])

    def is_valid(self, axes: int) -> bool:
        """Whether every path stays inside the tree, and ends."""
        opened = list(accumulate(1 if mask else -1 for mask in self.masks))
        return (
            len(self.axes) == len(self.masks)
            and opened[-1:] == [-1]
            and min(opened[:-1], default=0) >= 0
            and 0 <= min(self.masks) <= max(self.masks) < 2**MOST_BINS
            and 0 <= min(self.axes) <= max(self.axes) < axes
        )


@kernel
def _grow(
    axes: Ints,
    masks: Ints,
    bins: Ints,
    labels: Ints,
    weights: Floats,
    ordered: Ints,
    tries: int,
    smallest: float,
    random: np.random.Generator,
) -> int:
    rows, candidates = np.arange(len(labels)), np.arange(len(bins))
    starts, ends = np.zeros(len(masks), np.int64), np.full(len(masks), len(labels))
    whole, part = np.zeros(labels.max() + 1), np.zeros(labels.max() + 1)
    node, size = -1, 1
    while node + 1 < size:
        node += 1
        members = rows[starts[node] : ends[node]]
        whole[:] = 0
        for i in members:
            whole[labels[i]] += weights[i]
        total = whole.sum()
        if total < smallest or whole.max() == total:
            continue
        purest, left = 0.0, tries
        for place in range(len(candidates)):
            swap = place + int(random.random() * (len(candidates) - place))
            candidates[place], candidates[swap] = candidates[swap], candidates[place]
            column = bins[candidates[place]]
            mask = _random_split(column, members, ordered[candidates[place]], random)
            if not mask:
                continue
            part[:] = 0
            for i in members:
                part[labels[i]] += weights[i] * (mask >> column[i] & 1)
            purity = _purity(part, whole)
            if purity > purest * (1 + 1e-9):
                purest, axes[node], masks[node] = purity, candidates[place], mask
            left -= 1
            if not left:
                break
        if masks[node]:
            middle = starts[node] + _partition(members, bins[axes[node]], masks[node])
            starts[size], ends[size] = starts[node], middle
            starts[size + 1], ends[size + 1] = middle, ends[node]
            size += 2
    return size


@kernel
def _random_split(column: Ints, members: Ints, ordered: int, random: np.random.Generator) -> int:
    """Some but not all of the bins that the rows are in; 0 if they are all in one."""
    present = 0
    for i in members:
        present |= 1 << column[i]
    if present & (present - 1) == 0:
        return 0
    while True:
        mask = int(random.random() * 2**MOST_BINS)
        if ordered:  # all the bins above a cut, and the bin for missing by chance
            missing, cut = 1 << ordered, int(random.random() * ordered)
            mask = (missing - (1 << cut)) | (mask & missing)
        if 0 != mask & present != present:
            return mask


@kernel
def _purity(part: Floats, whole: Floats) -> float:
    """Higher where a split leaves less Gini impurity."""
    inside = outside = inside_squares = outside_squares = 0.0
    for k in range(len(whole)):
        inside += part[k]
        outside += whole[k] - part[k]
        inside_squares += part[k] ** 2
        outside_squares += (whole[k] - part[k]) ** 2
    return inside_squares / inside + outside_squares / outside


@kernel
def _partition(members: Ints, column: Ints, mask: int) -> int:
    """Move the rows outside the mask to the front, and count them."""
    front = 0
    for place in range(len(members)):
        i = members[place]
        members[place], members[front] = members[front], i
        front += 1 - (mask >> column[i] & 1)
    return front


@kernel
def _place(found: Ints, bins: Ints, axes: Ints, masks: Ints, first: Ints, leaves: Ints) -> None:
    """Moves many rows down a level at a time, so that no step waits on the one before."""
    rows, nodes = np.empty(_ROWS_AT_ONCE, np.uint32), np.empty(_ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(found), _ROWS_AT_ONCE):
        moving = min(_ROWS_AT_ONCE, len(found) - start)
        for j in range(moving):
            rows[j], nodes[j] = start + j, 0
        while moving:
            for _ in range(_LEVELS_AT_ONCE):
                for j in range(moving):
                    node = nodes[j]
                    nodes[j] = first[node] + (masks[node] >> bins[axes[node], rows[j]] & _ONE)
            still = np.uint32(0)
            for j in range(moving):
                row, node = rows[j], nodes[j]
                found[row], rows[still], nodes[still] = leaves[node], row, node
                still += np.uint32(masks[node] != 0)
            moving = int(still)


@kernel
def _sum_upwards(totals: Floats, first: Ints) -> None:
    for node in range(len(first) - 1, -1, -1):
        for k in range(totals.shape[1] if first[node] > node else 0):
            totals[node, k] = totals[first[node], k] + totals[first[node] + 1, k]


@kernel
def _add_steps(
    steps: Floats, values: Floats, bins: Ints, axes: Ints, masks: Ints, first: Ints
) -> None:
    for row in range(bins.shape[1]):
        node = np.intp(0)
        while masks[node]:
            child = np.intp(first[node] + (masks[node] >> bins[axes[node], row] & _ONE))
            for k in range(len(values)):
                steps[axes[node], k, row] += values[k, child] - values[k, node]
            node = child
