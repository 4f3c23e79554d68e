"""Growing one regression tree on gradients, from histograms of binned columns."""

from collections.abc import Sequence

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import inner, kernel
from minrisk.table.model.axes import Axis
from minrisk.table.model.trees import MOST_BINS, Tree

_EMPTY = 1e-6  # less is what rounding left of a bin after a subtraction
_LUCK_OF_A_LEVEL = 2 / np.pi  # what sorting levels by pure noise gains for each, in its variance
_GAPS = (57, 23, 10, 4, 1)  # Ciura's, for a Shell sort


class Grower:
    """Grows trees over some axes, with a value for each of `outputs` in every leaf."""

    def __init__(
        self, axes: Sequence[Axis], outputs: int, depth: int, l2: float, min_hessian_to_split: float
    ) -> None:
        self._l2, self._min_hessian_to_split = float(l2), float(min_hessian_to_split)
        self._ordered = np.array([axis.ordered for axis in axes], np.int64)
        self._starts = np.cumsum([0, *map(len, axes)]).astype(np.uint64)
        self._histograms = np.empty((depth + 1, int(self._starts[-1]), 2 * outputs))
        self._nodes = np.empty((2 ** (depth + 1), 2), np.int64)
        self._sides = np.empty((len(self._nodes), MOST_BINS), np.uint8)

    def grow(self, bins: Ints, derivatives: Floats) -> Tree:
        """A tree for `bins` [row, axis], and each row's gradients followed by its hessians."""
        outputs = derivatives.shape[1] // 2
        gradients, hessians = derivatives[:, :outputs], derivatives[:, outputs:]
        # The variance of a sum of gradients, per unit of hessian. A split must gain as much.
        noise = float(np.einsum("ik,ik->", gradients, gradients) / (hessians.sum() + self._l2))
        depth, width = len(self._histograms), derivatives.shape[1]
        size = _grow(
            self._nodes,
            self._sides,
            bins,
            derivatives,
            self._starts,
            self._ordered,
            noise,
            self._l2,
            self._min_hessian_to_split,
            self._histograms,
            np.tile(np.arange(len(bins), dtype=np.uint32), (2, 1)),
            np.empty((depth + 1, 4), np.int64),
            np.empty(MOST_BINS, np.int64),
            np.empty((3, max(MOST_BINS, width))),
        )
        order = np.argsort(self._nodes[:size, 0])  # numbered as in a heap: level by level
        masks = np.packbits(self._sides[order], axis=1, bitorder="little")
        return Tree.of_bits(self._nodes[order, 1], masks)


@kernel
def _grow(
    nodes: Ints,
    sides: Ints,
    bins: Ints,
    derivatives: Floats,
    starts: Ints,
    ordered: Ints,
    noise: float,
    l2: float,
    min_hessian: float,
    histograms: Floats,
    rows: Ints,
    stack: Ints,
    order: Ints,
    scratch: Floats,
) -> int:
    """Fill in each node's number and axis, and the side of each bin. Returns how many there are.

    Depth first, so that there is one histogram for each level. Only the smaller child's is summed:
    the larger one's is what that leaves of its parent's.
    """
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 1, 0, len(bins), 1
    deepest = 1 << (len(histograms) - 1)
    top, size = 0, 0
    while top >= 0:
        number, start, end, is_new = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        members, histogram, side = rows[0, start:end], histograms[top], sides[size]
        for b in range(len(side)):
            side[b] = 0
        axis = -1
        if number < deepest:
            if is_new:
                _sum_rows(histogram, bins, derivatives, members, starts)
                if top:
                    parent, child = histograms[top - 1].reshape(-1), histogram.reshape(-1)
                    for c in range(len(child)):
                        parent[c] -= child[c]
            axis = _best_split(
                side, histogram, starts, ordered, noise, l2, min_hessian, order, scratch
            )
        nodes[size, 0], nodes[size, 1] = number, axis if axis > 0 else 0
        size += 1
        top -= 1
        if axis >= 0:
            middle = start + _partition(members, rows[1], bins, axis, side)
            for right in range(2):
                low, high = (middle, end) if right else (start, middle)
                smaller = right == (end - middle < middle - start)
                entry = stack[top + 1 + smaller]
                entry[0], entry[1], entry[2], entry[3] = 2 * number + right, low, high, smaller
            top += 2
    return size


@inner
def _sum_rows(
    histogram: Floats, bins: Ints, derivatives: Floats, members: Ints, starts: Ints
) -> None:
    flat, width = histogram.reshape(-1), derivatives.shape[1]
    for c in range(len(flat)):
        flat[c] = 0
    for i in members:
        if width == 2:  # two classes: a loop of unknown length would take twice as long
            gradient, hessian = derivatives[i, 0], derivatives[i, 1]
            for a in range(bins.shape[1]):
                cell = starts[a] + bins[i, a]
                histogram[cell, 0] += gradient
                histogram[cell, 1] += hessian
        else:
            for a in range(bins.shape[1]):
                cell = starts[a] + bins[i, a]
                for k in range(width):
                    histogram[cell, k] += derivatives[i, k]


@inner
def _best_split(
    side: Ints,
    histogram: Floats,
    starts: Ints,
    ordered: Ints,
    noise: float,
    l2: float,
    min_hessian: float,
    order: Ints,
    scratch: Floats,
) -> int:
    """The axis whose split gains most, or -1. Sets the `side` of the bins that go right to 1."""
    whole, left, keys = scratch[0], scratch[1], scratch[2]
    outputs = histogram.shape[1] // 2
    unsplit = sum_hessians = 0.0
    for k in range(2 * outputs):
        whole[k] = 0
        for b in range(starts[1]):
            whole[k] += histogram[b, k]
    for k in range(outputs):
        unsplit += whole[k] * whole[k] / (whole[outputs + k] + l2)
        sum_hessians += whole[outputs + k]
    most, best = unsplit + noise, -1
    for a in range(len(ordered) if sum_hessians >= 2 * min_hessian else 0):
        own = histogram[starts[a] : starts[a + 1]]
        filled = _filled_bins(order, keys, own, whole, l2, ordered[a] == 0)
        luck = 0.0 if ordered[a] else noise * _LUCK_OF_A_LEVEL * (filled - 2)
        has_missing = filled > 2 and 0 < ordered[a] <= order[filled - 1]
        for missing_left in range(1 + has_missing):
            for k in range(2 * outputs):
                left[k] = own[order[filled - 1], k] if missing_left else 0.0
            cut, heavier = -1, False
            for place in range(filled - 1 - missing_left):
                gain, left_hessians = -luck, 0.0
                for k in range(outputs):
                    g = left[k] = left[k] + own[order[place], k]
                    h = left[outputs + k] = left[outputs + k] + own[order[place], outputs + k]
                    other_g, other_h = whole[k] - g, whole[outputs + k] - h + l2
                    gain += (g * g * other_h + other_g * other_g * (h + l2)) / (other_h * (h + l2))
                    left_hessians += h
                if gain > most and min_hessian <= left_hessians <= sum_hessians - min_hessian:
                    most, cut, heavier = gain, place, 2 * left_hessians < sum_hessians
            if cut >= 0:
                best, middle = a, (order[cut] + order[cut + 1]) // 2
                # A bin without rows follows its neighbours or, if it has none, the most rows.
                for b in range(len(side)):
                    side[b] = b > middle if b < ordered[a] else heavier and b < len(own)
                for place in range(filled):
                    side[order[place]] = cut < place < filled - missing_left
    return best


@inner
def _filled_bins(
    order: Ints, keys: Floats, own: Floats, whole: Floats, l2: float, levels: bool
) -> int:
    """List the bins that have rows. Levels are sorted by the output in which they differ most."""
    outputs, filled = own.shape[1] // 2, 0
    for b in range(len(own)):
        sum_hessians = 0.0
        for k in range(outputs):
            sum_hessians += own[b, outputs + k]
        order[filled] = b
        filled += sum_hessians > _EMPTY
    widest = -1.0
    for k in range(outputs if levels else 0):
        spread, mean = 0.0, whole[k] / (whole[outputs + k] + l2)
        for b in order[:filled]:
            spread += (own[b, k] - mean * own[b, outputs + k]) ** 2 / (own[b, outputs + k] + l2)
        if spread > widest:
            widest = spread
            for b in order[:filled]:
                keys[b] = (own[b, k] - mean * own[b, outputs + k]) / (own[b, outputs + k] + l2)
    for gap in _GAPS:
        for place in range(gap, filled if levels else 0):
            b, at = order[place], place
            while at >= gap and keys[order[at - gap]] > keys[b]:
                order[at] = order[at - gap]
                at -= gap
            order[at] = b
    return filled


@inner
def _partition(members: Ints, spare: Ints, bins: Ints, axis: int, side: Ints) -> int:
    """Move the rows that go left to the front, and count them. Both sides keep their order."""
    front = back = np.uint64(0)
    for i in members:
        right = np.uint64(side[bins[i, np.uint64(axis)]])
        members[front] = spare[back] = i
        front, back = front + np.uint64(1) - right, back + right
    for place in range(back):
        members[front + np.uint64(place)] = spare[place]
    return np.intp(front)  # type: ignore[return-value]
