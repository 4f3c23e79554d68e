"""Decision trees over binned columns: finding a row's leaf, and the steps that led there."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import inner, kernel
from minrisk.table.features.kernels import ROWS_AT_ONCE

MOST_BINS = 256  # a row's bin is one byte, and a split is a set of bins, kept as a number's bits

_LEVELS_AT_ONCE = 4  # before the rows that have reached a leaf are set aside


class Nodes(NamedTuple):
    """A row goes from a node to `first` + the bit of `masks` at its bin on the node's axis.

    `masks` is [node, byte]. At a leaf, that leads back to the leaf.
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
    def of_bits(cls, axes: Ints, masks: Ints) -> Self:
        """From masks [node, byte], whose lowest byte comes first."""
        raw, width = masks.tobytes(), masks.shape[1]
        numbers = [
            int.from_bytes(raw[at : at + width], "little") for at in range(0, len(raw), width)
        ]
        tree = cls(tuple(axes.tolist()), tuple(numbers))
        vars(tree)["nodes"] = tree._linked(masks)  # sooner than from the numbers again
        return tree

    @cached_property
    def nodes(self) -> Nodes:
        raw = bytearray().join([mask.to_bytes(MOST_BINS // 8, "little") for mask in self.masks])
        return self._linked(np.frombuffer(raw, np.uint8).reshape(len(self.masks), -1))

    def _linked(self, masks: Ints) -> Nodes:
        splits = masks.any(axis=1)
        first = np.where(splits, 2 * np.cumsum(splits) - 1, np.arange(len(masks)))
        leaves = np.cumsum(~splits) - 1
        return Nodes(
            np.array(self.axes, np.uint32), masks, first.astype(np.uint32), leaves.astype(np.int32)
        )

    @property
    def leaves(self) -> int:
        return (len(self.masks) + 1) // 2

    @property
    def depth(self) -> int:
        """The steps to the deepest leaf, which is the last node."""
        parents = np.flatnonzero([mask != 0 for mask in self.masks]).repeat(2)
        node, depth = len(parents), 0
        while node:
            node, depth = parents[node - 1], depth + 1
        return depth

    def place(self, bins: Ints) -> Ints:
        """Each row's leaf, given its bins as [axis, row]."""
        found = np.empty(bins.shape[1], dtype=np.int32)
        find_leaves(found, bins, 0, *self.nodes, np.empty((2, ROWS_AT_ONCE), np.uint32))
        return found

    def node_totals(self, by_leaf: Floats) -> Floats:
        """[class, node]: the sums over the leaves below each node."""
        totals = np.zeros((len(self.masks), len(by_leaf)))
        totals[self.nodes.first == np.arange(len(totals))] = by_leaf.T
        _sum_upwards(totals, self.nodes.first)
        return totals.T

    def add_steps(self, steps: Floats, values: Floats, bins: Ints) -> None:
        """Add each change in `values[class, node]` on a row's path to `steps[axis, class, row]`."""
        _add_steps(steps, values, bins, *self.nodes[:3])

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


@inner
def _side(masks: Ints, node: Any, found: Any) -> Any:
    """The bit of a node's mask at a bin. Numba would take plain numbers as signed."""
    found = np.uint64(found)
    return np.uint64(masks[node, found >> np.uint64(3)]) >> (found & np.uint64(7)) & np.uint64(1)


@kernel
def find_leaves(
    found: Ints,
    bins: Ints,
    root: int,
    axes: Ints,
    masks: Ints,
    first: Ints,
    leaves: Ints,
    scratch: Ints,
) -> None:
    """Moves many rows down a level at a time, so that no step waits on the one before."""
    rows, nodes = scratch[0], scratch[1]
    for start in range(0, len(found), len(rows)):
        moving = len(found[start : start + len(rows)])
        for j in range(moving):
            rows[j], nodes[j] = start + j, root
        while moving:
            for _ in range(_LEVELS_AT_ONCE):
                for j in range(moving):
                    node = nodes[j]
                    nodes[j] = first[node] + _side(masks, node, bins[axes[node], rows[j]])
            still = np.uint32(0)
            for j in range(moving):
                row, node = rows[j], nodes[j]
                found[row], rows[still], nodes[still] = leaves[node], row, node
                still += np.uint32(first[node] != node)
            moving = np.intp(still)  # type: ignore[assignment]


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
        while first[node] != node:
            child = np.intp(first[node] + _side(masks, node, bins[axes[node], row]))
            for k in range(len(values)):
                steps[axes[node], k, row] += values[k, child] - values[k, node]
            node = child
