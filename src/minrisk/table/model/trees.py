"""Decision trees over binned columns, and finding a row's leaf."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.table.features.kernels import ROWS_AT_ONCE

MOST_BINS = 256  # a row's bin is one byte, and a split is a set of bins, kept as a number's bits

_WORDS = MOST_BINS // 64  # of a mask
_ROOT = np.zeros(1, np.uint32)


class Nodes(NamedTuple):
    """A row goes from a node to `first` + the bit of `masks` at its bin on the node's axis.

    `masks` is [node, byte]. At a leaf, that leads back to the leaf.
    """

    axes: Ints
    masks: Ints
    first: Ints
    leaves: Ints  # each leaf's number

    @classmethod
    def joined(cls, trees: "Sequence[Tree]") -> "tuple[Nodes, Ints]":
        """The trees' nodes and leaves, numbered on from each other, and each tree's root."""
        sizes = [len(tree.masks) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]]).astype(np.uint32)
        axes, masks, first, _ = map(np.concatenate, zip(*(t.nodes for t in trees), strict=True))
        first += roots.repeat(sizes)
        leaves = np.cumsum(first == np.arange(len(first)), dtype=np.int32) - 1
        return cls(axes, masks, first, leaves), roots

    def find_leaves(self, bins: Ints, roots: Ints) -> Ints:
        """[root, row]: each row's leaf below each of the roots, given its bins as [axis, row]."""
        return Paths.of(self, int(bins.max(initial=0)) + 1).find_leaves(bins, roots)

    def totals(self, by_leaf: Floats) -> Floats:
        """[node, class]: the sums of `by_leaf[class, leaf]` over the leaves below each node."""
        totals = np.zeros((len(self.first), len(by_leaf)))
        totals[self.first == np.arange(len(totals))] = by_leaf.T
        _sum_upwards(totals, self.first)
        return totals


class Paths(NamedTuple):
    """Nodes laid out to be followed, each in one short stretch of memory.

    A node has two words: its axis above its first child, and the start of its mask. That is the
    whole of it, unless an axis has so many bins that the `masks` are needed.
    """

    words: Ints
    masks: Ints
    leaves: Ints

    @classmethod
    def of(cls, nodes: Nodes, bins: int) -> "Paths":
        """For axes of at most so many `bins`."""
        heads = nodes.axes.astype(np.uint64) << np.uint64(32) | nodes.first
        masks = nodes.masks.view("<u8")
        words = np.column_stack([heads, masks[:, 0]]).ravel()
        return cls(words, masks.ravel() if bins > 64 else words[:0], nodes.leaves)

    def find_leaves(self, bins: Ints, roots: Ints) -> Ints:
        """As `Nodes.find_leaves`."""
        found = np.empty((len(roots), bins.shape[1]), np.int32)
        _find_leaves(found.ravel(), bins, roots, *self, np.empty((3, ROWS_AT_ONCE), np.uint32))
        return found


@dataclass(frozen=True)
class Tree:
    """The nodes, level by level. One with a mask of 0 is a leaf; any other has two children."""

    axes: tuple[int, ...]
    masks: tuple[int, ...]

    @classmethod
    def several(cls, axes: Ints, masks: Ints, ends: Ints) -> list[Self]:
        """The trees whose nodes lie between the `ends`. Masks are [node, byte], lowest first."""
        words = masks.view("<u8")
        numbers = words[:, 0].tolist()
        for node in np.flatnonzero(words[:, 1] | words[:, 2] | words[:, 3]).tolist():
            numbers[node] = int.from_bytes(masks[node].data, "little")
        tested, trees, nodes = axes.tolist(), [], _linked(axes, masks, ends)
        for start, end in pairwise(ends.tolist()):
            trees.append(cls(tuple(tested[start:end]), tuple(numbers[start:end])))
            # Sooner than from the numbers again.
            vars(trees[-1])["nodes"] = Nodes(*(each[start:end] for each in nodes))
        return trees

    @cached_property
    def nodes(self) -> Nodes:
        raw = bytearray().join([mask.to_bytes(MOST_BINS // 8, "little") for mask in self.masks])
        masks = np.frombuffer(raw, np.uint8).reshape(len(self.masks), -1)
        return _linked(self.axes, masks, np.array([0, len(masks)]))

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
        return np.asarray(self.nodes.find_leaves(bins, _ROOT)[0])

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


def _linked(axes: Ints | Sequence[int], masks: Ints, ends: Ints) -> Nodes:
    """The nodes of the trees between the `ends`, each numbered from its own root."""
    splits = np.bitwise_or.reduce([*masks.view("<u8").T]) != 0
    sizes = np.diff(ends)
    places = np.arange(len(masks)) - ends[:-1].repeat(sizes)
    earlier = np.cumsum(splits) - np.cumsum(np.r_[0, sizes[:-1] // 2]).repeat(sizes)
    first = np.where(splits, 2 * earlier - 1, places).astype(np.uint32)
    return Nodes(np.array(axes, np.uint32), masks, first, (places - earlier).astype(np.int32))


@kernel
def _find_leaves(
    found: Ints, bins: Ints, roots: Ints, words: Ints, masks: Ints, leaves: Ints, scratch: Ints
) -> None:
    """Moves many pairs of a tree and a row down together, so that no step waits on the one before.

    A batch has one tree's rows under way, and a single row all its trees. After every four levels,
    those that have reached a leaf are set aside.
    """
    places, rows, nodes = scratch[0], scratch[1], scratch[2]
    width, row, tree, one = bins.shape[1], 0, 0, np.uint64(1)
    for start in range(0, len(found), len(nodes)):
        some = found[start : start + len(nodes)]
        moving = len(some)
        for j in range(moving):
            places[j], rows[j], nodes[j] = j, row, roots[tree]
            row += 1
            if row == width:
                row, tree = 0, tree + 1
        while moving:
            for _ in range(2):
                for j in range(moving):
                    node, own = np.uint64(nodes[j]), rows[j]
                    for _ in range(2):
                        head, mask = words[node + node], words[node + node + one]
                        at = np.uint64(bins[head >> np.uint64(32), own])
                        if len(masks):
                            mask = masks[node * np.uint64(_WORDS) + (at >> np.uint64(6))]
                        node = np.uint32(head) + (mask >> (at & np.uint64(63)) & one)
                    nodes[j] = node
            still = np.uint64(0)
            for j in range(moving):
                place, own, reached = places[j], rows[j], np.uint64(nodes[j])
                some[place] = reached
                places[still], rows[still], nodes[still] = place, own, reached
                still += np.uint64(np.uint32(words[reached + reached]) != reached)
            moving = np.intp(still)  # type: ignore[assignment]
        for j in range(len(some)):
            some[j] = leaves[np.uint32(some[j])]


@kernel
def _sum_upwards(totals: Floats, first: Ints) -> None:
    for node in range(len(first) - 1, -1, -1):
        for k in range(totals.shape[1] if first[node] > node else 0):
            totals[node, k] = totals[first[node], k] + totals[first[node] + 1, k]
