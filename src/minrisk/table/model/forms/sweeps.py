"""Small trees, scored for many rows a split at a time, in loops that the compiler vectorises.

Each row holds a label of one byte. A left child has its parent's, and a right child a new one. So
a split is one pass over all the rows for each range of bins that goes right, with no gathering.
"""

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.compiled import kernel
from minrisk.table.model.trees import Nodes

_MOST_PASSES = 160  # of a tree. With more, following each row's own path is quicker.


class Sweeps:
    """Those of some joined trees that `are_small`. `sizes` has each axis's number of bins."""

    def __init__(self, nodes: Nodes, roots: Ints, sizes: Ints, values: Floats) -> None:
        each, counts = np.arange(len(nodes.first)), np.diff(roots, append=len(nodes.first))
        trees, is_leaf = np.arange(len(roots)).repeat(counts), nodes.first == each
        may_be_small = (counts <= 2 * _MOST_PASSES + 1)[trees]
        splits = np.flatnonzero(~is_leaf & may_be_small)
        places, lows, highs = _ranges(nodes.masks[splits], sizes[nodes.axes[splits]])
        passes = np.bincount(trees[splits[places]], minlength=len(roots))
        self.are_small: Mask = may_be_small[roots] & (passes <= _MOST_PASSES)
        # A tree's nodes are its root and then pairs of children. Each right one has a new label.
        labels, lefts = (each - roots[trees]) // 2, nodes.first[splits]
        while (labels[lefts] != labels[splits]).any():
            labels[lefts] = labels[splits]
        moved = splits[places]
        moves = nodes.axes[moved], labels[moved], labels[nodes.first[moved] + 1], lows, highs - lows
        first_leaves = (roots + np.arange(len(roots))) // 2
        leaves = np.flatnonzero(is_leaf & may_be_small)
        by_label = np.zeros(values.shape)
        by_label[:, first_leaves[trees[leaves]] + labels[leaves]] = values[:, nodes.leaves[leaves]]
        spans = np.column_stack([passes.cumsum() - passes, passes.cumsum(), first_leaves])
        self._arrays = spans[self.are_small], np.column_stack(moves), by_label

    def add_to(self, sums: Floats, bins: Ints, trees: Ints) -> None:
        """`trees` has each small one's start and end among the classes, and its slot in `sums`."""
        _sweep(sums, bins, np.empty(bins.shape[1], np.uint8), trees, *self._arrays)


def _ranges(masks: Ints, sizes: Ints) -> tuple[Ints, Ints, Ints]:
    """Each run of set bits among a mask's first so many: its mask, first bin and last bin."""
    width = sizes.max(initial=1)
    bits = np.unpackbits(masks, axis=1, count=width, bitorder="little")
    bits &= np.arange(width) < sizes[:, None]
    places, changes = np.diff(np.pad(bits, ((0, 0), (1, 1)))).nonzero()
    return places[::2], changes[::2], changes[1::2] - 1


@kernel
def _sweep(
    sums: Floats, bins: Ints, labels: Ints, trees: Ints, spans: Ints, moves: Ints, values: Floats
) -> None:
    for t in range(len(trees)):
        for i in range(len(labels)):
            labels[i] = 0
        for n in range(spans[t, 0], spans[t, 1]):
            line, old, new = bins[moves[n, 0]], np.uint8(moves[n, 1]), np.uint8(moves[n, 2])
            low, reach = np.uint8(moves[n, 3]), np.uint8(moves[n, 4])
            for i in range(len(labels)):
                goes_right = (labels[i] == old) & (np.uint8(line[i] - low) <= reach)
                labels[i] = new if goes_right else labels[i]
        for k in range(trees[t, 0], trees[t, 1]):
            out, table = sums[trees[t, 2], k], values[k, spans[t, 2] :]
            for i in range(len(labels)):
                out[i] += table[labels[i]]
