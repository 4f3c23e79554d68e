"""Growing an extremely randomised tree (Geurts, Ernst and Wehenkel, 2006) on binned columns."""

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import inner, kernel
from minrisk.table.model.trees import Tree

MASK_BITS = 52  # as many as one random float has
_ALL_MASKS = 2**MASK_BITS


def grow(
    bins: Ints, labels: Ints, weights: Floats, ordered: Ints, tries: int, smallest: float, seed: int
) -> Tree:
    """Split until a node is pure or lighter than `smallest`, by the best of some tries.

    `bins` is [axis, row]. `ordered` gives each axis's number of ordered bins: 0 for levels.
    """
    if not len(labels):  # a table with few distinct rows may hide them all from a tree
        return Tree((0,), (0,))
    nodes = np.zeros((4, 2 * len(labels) + 1), dtype=np.int64)
    scratch = np.arange(len(labels)), np.arange(len(bins)), np.zeros((2, labels.max() + 1))
    random = np.random.default_rng(seed)
    size = _grow(nodes, bins, labels, weights, ordered, tries, smallest, random, *scratch)
    return Tree(*map(tuple, nodes[:2, :size].tolist()))


@kernel
def _grow(
    nodes: Ints,
    bins: Ints,
    labels: Ints,
    weights: Floats,
    ordered: Ints,
    tries: int,
    smallest: float,
    random: np.random.Generator,
    rows: Ints,
    candidates: Ints,
    by_class: Floats,
) -> int:
    """Fill in each node's axis, mask and stretch of `rows`, and return how many nodes there are."""
    axes, masks, starts, ends = nodes[0], nodes[1], nodes[2], nodes[3]
    whole, part = by_class[0], by_class[1]
    ends[0] = len(rows)
    node, size = -1, 1
    while node + 1 < size:
        node += 1
        members = rows[starts[node] : ends[node]]
        _class_totals(whole, members, labels, weights, bins[0], np.int64(-1))
        total, classes = 0.0, 0
        for weight in whole:
            total, classes = total + weight, classes + (weight > 0)
        if total < smallest or classes < 2:
            continue
        purest, left = 0.0, tries
        for place in range(len(candidates)):
            swap = place + int(random.random() * (len(candidates) - place))
            candidates[place], candidates[swap] = candidates[swap], candidates[place]
            column = bins[candidates[place]]
            mask = _random_split(column, members, ordered[candidates[place]], random)
            if not mask:
                continue
            _class_totals(part, members, labels, weights, column, mask)
            purity = _purity(part, whole)
            if purity > purest * (1 + 1e-9):  # rounding does not break a tie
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


@inner
def _class_totals(
    totals: Floats, members: Ints, labels: Ints, weights: Floats, column: Ints, mask: int | np.int64
) -> None:
    """The weight of each class among the rows whose bins are in the mask."""
    for k in range(len(totals)):
        totals[k] = 0
    for i in members:
        totals[labels[i]] += weights[i] * (mask >> column[i] & 1)


@inner
def _random_split(column: Ints, members: Ints, ordered: int, random: np.random.Generator) -> int:
    """Some but not all of the bins that the rows are in; 0 if they are all in one."""
    present = 0
    for i in members:
        present |= 1 << column[i]
    if present & (present - 1) == 0:
        return 0
    while True:
        mask = int(random.random() * _ALL_MASKS)
        if ordered:  # all the bins above a cut, and the bin for missing by chance
            missing, cut = 1 << ordered, int(random.random() * ordered)
            mask = (missing - (1 << cut)) | (mask & missing)
        if 0 != mask & present != present:
            return mask


@inner
def _purity(part: Floats, whole: Floats) -> float:
    """Higher where a split leaves less Gini impurity."""
    inside = outside = inside_squares = outside_squares = 0.0
    for k in range(len(whole)):
        inside += part[k]
        outside += whole[k] - part[k]
        inside_squares += part[k] * part[k]
        outside_squares += (whole[k] - part[k]) * (whole[k] - part[k])
    return inside_squares / inside + outside_squares / outside


@inner
def _partition(members: Ints, column: Ints, mask: int) -> int:
    """Move the rows outside the mask to the front, and count them."""
    front = 0
    for place in range(len(members)):
        i = members[place]
        members[place], members[front] = members[front], i
        front += 1 - (mask >> column[i] & 1)
    return front
