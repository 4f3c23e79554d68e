"""Growing one regression tree on gradients, from histograms of binned columns.

Gradients are quantised: a row's gradient and hessian are the two halves of one whole number. One
addition then sums both, and a histogram that is taken from another leaves no rounding behind.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import inner, kernel
from minrisk.table.model.axes import Axis
from minrisk.table.model.trees import MOST_BINS, Tree

QUANTA = 2.0**30  # what the sizes of all a tree's gradients and hessians may add up to
NUMBER, AXIS, FIRST = range(3)  # a node's place in a heap, what it tests, and its first child

_HALF = 32  # bits
_LOW = 2**_HALF - 1
_LUCK_OF_A_LEVEL = 2 / np.pi  # what sorting levels by pure noise gains for each, in its variance


class Grower(NamedTuple):
    """The arrays that growing a tree needs."""

    shapes: Ints  # [axis, 2]: how many bins it has, and how many of those are in order
    chosen: Ints  # the axes, of which a tree tests as many as `cells` has columns
    starts: Ints  # where the bins of each of those start in a histogram
    rows: Ints  # [2, row]: the rows that a tree grows on, and room to reorder them
    cells: Ints  # [row, tested axis]: each one's place in a histogram
    packed: Ints  # [output, row]: its gradient and hessian
    histograms: Ints  # [level, output, cell], and last the sum of all the node's rows
    stack: Ints  # [level, 4]: a node, its stretch of `rows`, and whether it lacks a histogram
    order: Ints  # an axis's bins that have rows
    gains: Floats  # [2, bin]: what each cut gains, and the hessians to its left

    @classmethod
    def of(cls, axes: Sequence[Axis], rows: int, outputs: int, depth: int, tested: int) -> Self:
        """One whose trees test so many of the axes, and have `outputs` values in each leaf."""
        shapes = np.array([(len(axis), axis.ordered) for axis in axes], np.int64)
        return cls(
            shapes,
            np.arange(len(axes)),
            np.zeros(tested + 1, np.int64),
            np.empty((2, rows + 1), np.uint32),
            np.empty((rows, tested), np.uint16),
            np.empty((outputs, rows + 1), np.int64),
            np.empty((depth + 1, outputs, np.sort(shapes[:, 0])[-tested:].sum() + 1), np.int64),
            np.empty((depth + 2, 4), np.int64),
            np.empty(MOST_BINS + 1, np.uint64),
            np.empty((2, MOST_BINS)),
        )


def empty_nodes(count: int) -> tuple[Ints, Ints]:
    """Room for so many nodes: [node, field], and the masks [node, byte]."""
    return np.zeros((count, 3), np.uint32), np.zeros((count, MOST_BINS // 8), np.uint8)


def trees_of(nodes: Ints, masks: Ints) -> tuple[list[Tree], Ints]:
    """The trees that were grown end to end in some nodes, and the node of each of their leaves."""
    is_root = nodes[:, NUMBER] == 1
    order = np.lexsort([nodes[:, NUMBER], np.cumsum(is_root)])
    ends = np.append(np.flatnonzero(is_root), len(nodes))
    trees = Tree.several(nodes[order, AXIS], masks.take(order, axis=0), ends)
    places = order - ends[:-1].repeat(np.diff(ends))
    return trees, order[nodes[order, FIRST] == places]


def grow_tree(
    grower: Grower, bins: Ints, rows: Ints, derivatives: Floats, l2: float, min_hessian: float
) -> Tree:
    """A tree on some `rows` of `bins` [row, axis], whose gradients and hessians are [2, row]."""
    gradients, hessians = derivatives
    scale = QUANTA / (abs(derivatives).sum() + l2)
    whole = (scale * derivatives).astype(np.int64)
    grower.rows[0, : len(rows)], grower.packed[0, : len(rows)] = rows, pack(*whole)
    noise = gradients @ gradients / (hessians.sum() + l2)
    nodes, masks = empty_nodes(2 ** len(grower.histograms))
    limits = scale * noise, scale * l2, scale * min_hessian
    size = _grow_alone(nodes, masks, bins, len(rows), *limits, *grower)
    return trees_of(nodes[:size], masks[:size])[0][0]


@inner
def pack(gradient: Any, hessian: Any) -> Any:
    """Two whole numbers as one. The hessian is rounded up, so that no bin with a row is 0."""
    return (gradient << _HALF) + hessian + 1


@inner
def goes_right(masks: Ints, node: Any, found: Any) -> Any:
    """The bit of a node's mask at a bin. Numba would take plain numbers as signed."""
    found = np.uint64(found)
    return np.uint64(masks[node, found >> np.uint64(3)]) >> (found & np.uint64(7)) & np.uint64(1)


@inner
def grow(
    nodes: Ints,
    masks: Ints,
    bins: Ints,
    drawn: int,
    noise: float,
    l2: float,
    min_hessian: float,
    shapes: Ints,
    chosen: Ints,
    starts: Ints,
    rows: Ints,
    cells: Ints,
    packed: Ints,
    histograms: Ints,
    stack: Ints,
    order: Ints,
    gains: Floats,
) -> int:
    """Fill in a tree's nodes, from the `drawn` first of a grower's rows. Returns their number.

    `noise` is the variance of a sum of gradients, per unit of hessian: a split must gain as much.
    The tree grows depth first, so that there is one histogram for each level. Only the smaller
    child's is summed: the larger one's is what that leaves of its parent's.
    """
    tested = cells.shape[1]
    for a in range(tested):
        starts[a + 1] = starts[a] + shapes[chosen[a], 0]
    for i in range(drawn):
        for a in range(tested):
            cells[i, a] = starts[a] + bins[rows[0, i], np.uint64(chosen[a])]
        rows[0, i] = i
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, drawn, 1
    nodes[0, NUMBER], deepest = 1, 1 << (len(histograms) - 1)
    top, size = 0, 1
    while top >= 0:
        node, start, end, is_new = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        nodes[node, FIRST], a = node, -1
        if nodes[node, NUMBER] < deepest:
            if is_new:
                _sum_rows(histograms, top, starts[tested], cells, packed, rows[0, start:end])
            a = _best_split(
                masks[node],
                histograms[top],
                shapes,
                chosen,
                starts,
                noise,
                l2,
                min_hessian,
                order,
                gains,
            )
        top -= 1
        if a >= 0:
            middle = _partition(rows, start, end, cells, a, starts[a], masks, node)
            nodes[node, AXIS], nodes[node, FIRST] = chosen[a], size
            for right in range(2):
                smaller = right == (end - middle < middle - start)
                at = top + 1 + smaller
                stack[at, 0], stack[at, 3] = size + right, smaller
                stack[at, 1], stack[at, 2] = middle if right else start, end if right else middle
                nodes[size + right, NUMBER] = 2 * nodes[node, NUMBER] + right
            top, size = top + 2, size + 2
    return size


_grow_alone = kernel(grow)


@inner
def _sum_rows(
    histograms: Ints, level: int, width: Any, cells: Ints, packed: Ints, members: Ints
) -> None:
    """Sum a level's histogram, and take it off the one below, which was its parent's."""
    for k in range(len(packed)):
        histogram = histograms[level, k]
        for cell in range(width):
            histogram[cell] = 0
        for place in range(len(members)):
            i = members[place]
            both = packed[k, i]
            for a in range(cells.shape[1]):
                histogram[cells[i, a]] += both
        for cell in range(width if level else 0):
            histograms[level - 1, k, cell] -= histogram[cell]


@inner
def _best_split(
    mask: Ints,
    histogram: Ints,
    shapes: Ints,
    chosen: Ints,
    starts: Ints,
    noise: float,
    l2: float,
    min_hessian: float,
    order: Ints,
    gains: Floats,
) -> int:
    """The tested axis whose split gains most, or -1. Sets the bits of the bins that go right."""
    most, sum_hessians, best = noise, 0.0, -1
    for k in range(len(histogram)):
        whole = 0
        for b in range(starts[1]):
            whole += histogram[k, b]
        histogram[k, -1] = whole
        most += (whole >> _HALF) * (whole >> _HALF) / ((whole & _LOW) + l2)
        sum_hessians += whole & _LOW
    for a in range(len(starts) - 1 if sum_hessians >= 2 * min_hessian else 0):
        start, size, ordered = np.uint64(starts[a]), shapes[chosen[a], 0], shapes[chosen[a], 1]
        filled = 0
        for b in range(size):
            order[np.uint64(filled)] = b
            filled += histogram[0, start + np.uint64(b)] != 0
        luck = 0.0
        if filled > 2 and not ordered:
            _sort_levels(order, filled, histogram, start, l2, gains)
            luck = noise * _LUCK_OF_A_LEVEL * (filled - 2)
        has_missing = filled > 2 and 0 < ordered <= np.int64(order[filled - 1])
        for missing_left in range(1 + has_missing):
            cuts, cut = filled - 1 - missing_left, -1
            for place in range(cuts):
                gains[0, place], gains[1, place] = -luck, 0.0
            for k in range(len(histogram)):
                whole = histogram[k, -1]
                left = histogram[k, start + order[filled - 1]] * missing_left
                for place in range(cuts):
                    left += histogram[k, start + order[place]]
                    g, other_g = float(left >> _HALF), float(whole - left >> _HALF)
                    h, other_h = (left & _LOW) + l2, (whole - left & _LOW) + l2
                    gains[0, place] += (g * g * other_h + other_g * other_g * h) / (other_h * h)
                    gains[1, place] += h - l2
            for place in range(cuts):
                gain, left_hessians = gains[0, place], gains[1, place]
                if gain > most and min_hessian <= left_hessians <= sum_hessians - min_hessian:
                    most, cut = gain, place
            if cut >= 0:
                best, heavier = a, 2 * gains[1, cut] < sum_hessians
                _set_sides(mask, order, cut, filled - missing_left, filled, size, ordered, heavier)
    return best


@inner
def _set_sides(
    mask: Ints, order: Ints, cut: int, end: int, filled: int, size: int, ordered: int, heavier: bool
) -> None:
    """Send right the bins of `order` after the `cut` and before the `end`.

    A bin without rows follows its neighbours or, if it has none, the `heavier` side.
    """
    middle: Any = np.int64(order[cut] + order[cut + 1]) // 2
    for byte in range(len(mask)):
        first = 8 * byte
        with_neighbours = 255 >> min(max(first + 8 - ordered, 0), 8)
        above = 255 << min(max(middle + 1 - first, 0), 8)
        every = 255 >> min(max(first + 8 - size, 0), 8)
        mask[byte] = with_neighbours & above | (every - with_neighbours) * heavier
    for place in range(filled - 2 if ordered else 0, filled):
        b = np.int64(order[place])
        mask[b >> 3] = mask[b >> 3] & ~(1 << (b & 7)) | (cut < place < end) << (b & 7)


@inner
def _sort_levels(
    order: Ints, filled: int, histogram: Ints, start: Any, l2: float, keys: Floats
) -> None:
    """Sort the levels that have rows by the output in which they differ most."""
    widest = -1.0
    for k in range(len(histogram)):
        whole, spread = histogram[k, -1], 0.0
        mean = (whole >> _HALF) / ((whole & _LOW) + l2)
        for place in range(filled):
            both = histogram[k, start + order[place]]
            excess = (both >> _HALF) - mean * (both & _LOW)
            keys[1, place] = excess / ((both & _LOW) + l2)
            spread += excess * keys[1, place]
        if spread > widest:
            widest = spread
            for place in range(filled):
                keys[0, order[place]] = keys[1, place]
    gap = filled
    while gap > 1:  # a Shell sort
        gap = (gap + 1) // 3 if gap > 3 else 1
        for place in range(gap, filled):
            b, at = order[place], place
            while at >= gap and keys[0, order[at - gap]] > keys[0, b]:
                order[at] = order[at - gap]
                at -= gap
            order[at] = b


@inner
def _partition(
    rows: Ints, start: int, end: int, cells: Ints, a: int, first: int, masks: Ints, node: int
) -> int:
    """Move the rows that go left to the front, and return where they end. Both keep their order."""
    front, back = np.uint64(start), np.uint64(0)
    for place in range(start, end):
        i = rows[0, np.uint64(place)]
        right = goes_right(masks, node, cells[i, np.uint64(a)] - first)
        rows[0, front] = rows[1, back] = i
        front, back = front + np.uint64(1) - right, back + right
    for place in range(back):
        rows[0, front + np.uint64(place)] = rows[1, place]
    return np.intp(front)  # type: ignore[return-value]
