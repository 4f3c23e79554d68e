"""Growing extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) on binned columns."""

from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.compiled import inner, kernel
from minrisk.table.features.kernels import random_bits
from minrisk.table.model.trees import MOST_BINS, Tree

MASK_BITS = 52  # so that any reader of JSON takes a mask as it is

_ROWS_TO_JUDGE = 256  # of a node, by which its split is chosen; more give no better forest
_AXIS, _MASK, _START, _END = range(4)


def grow(
    bins: Ints,
    labels: Ints,
    weights: Floats,
    seen: Mask,
    ordered: Ints,
    tries: int,
    splits: float,
    seed: int,
) -> list[Tree]:
    """A tree on each set of rows in `seen` [tree, row], by the best of some tries at each node.

    `bins` is [axis, row]. `ordered` gives each axis's number of ordered bins: 0 for levels. A node
    is split until it is pure, or has less than one part in so many `splits` of the weight.
    """
    nodes = np.empty((2 * np.count_nonzero(seen) + len(seen), 4), np.int64)
    ends = np.zeros(len(seen) + 1, np.int64)
    scratch = (
        np.empty(len(labels) + 1, np.uint32),
        np.empty(_ROWS_TO_JUDGE, np.uint32),
        np.arange(len(bins)),
        np.zeros((2, int(labels.max()) + 1)),
    )
    rows = bins, labels.astype(np.uint32), weights, seen
    _grow(nodes, ends, *rows, ordered, tries, float(splits), seed, *scratch)
    masks = np.zeros((ends[-1], MOST_BINS // 64), "<u8")
    masks[:, 0] = nodes[: ends[-1], _MASK]
    return Tree.several(nodes[: ends[-1], _AXIS], masks.view(np.uint8), ends)


@kernel
def _grow(
    nodes: Ints,
    ends: Ints,
    bins: Ints,
    labels: Ints,
    weights: Floats,
    seen: Mask,
    ordered: Ints,
    tries: int,
    splits: float,
    seed: int,
    rows: Ints,
    judged: Ints,
    candidates: Ints,
    by_class: Floats,
) -> None:
    """Fill in the trees' nodes end to end, each with its stretch of `rows`."""
    whole, part = by_class[0], by_class[1]
    for tree in range(len(seen)):
        count, smallest = 0, 0.0
        for i in range(len(labels)):
            rows[count] = i
            count, smallest = count + seen[tree, i], smallest + seen[tree, i] * weights[i] / splits
        node, size = ends[tree], ends[tree] + 1
        nodes[node, _START], nodes[node, _END] = 0, count
        while node < size:
            start, end, key = nodes[node, _START], nodes[node, _END], random_bits(seed, node)
            members, axis, best = rows[start:end], 0, 0
            total, is_mixed = 0.0, False
            for place in range(len(members)):
                total += weights[members[place]]
                is_mixed |= labels[members[place]] != labels[members[0]]
                if is_mixed and total >= smallest:
                    break
            left, purest = tries if is_mixed and total >= smallest else 0, 0.0
            if left:
                some = members
                if len(members) > len(judged):
                    some = judged
                    for place in range(len(some)):
                        some[place] = members[random_bits(key, -1 - place) * len(members) >> 31]
                _class_totals(whole, some, labels, weights, bins[0], np.int64(-1))
            for place in range(len(candidates) if left else 0):
                bits = random_bits(key, place)
                swap = place + (bits * (len(candidates) - place) >> 31)
                a, candidates[swap] = candidates[swap], candidates[place]
                candidates[place], mask = a, _random_split(bins[a], members, ordered[a], bits)
                if mask:
                    _class_totals(part, some, labels, weights, bins[a], mask)
                    purity, left = _purity(part, whole), left - 1
                    if purity > purest * (1 + 1e-9):  # rounding does not break a tie
                        purest, axis, best = purity, a, mask
                    if not left:
                        break
            nodes[node, _AXIS], nodes[node, _MASK] = axis, best
            if best:
                middle = start + _partition(members, bins[axis], best)
                nodes[size, _START], nodes[size, _END] = start, middle
                nodes[size + 1, _START], nodes[size + 1, _END] = middle, end
                size += 2
            node += 1
        ends[tree + 1] = size


@inner
def _class_totals(
    totals: Floats, members: Ints, labels: Ints, weights: Floats, column: Ints, mask: Any
) -> None:
    """The weight of each class among the rows whose bins are in the mask."""
    for k in range(len(totals)):
        totals[k] = 0
    for place in range(len(members)):
        i = members[place]
        totals[labels[i]] += weights[i] * (mask >> column[i] & 1)


@inner
def _random_split(column: Ints, members: Ints, ordered: int, key: int) -> int:
    """Some bins that part two random rows; 0 if all the rows are in one."""
    one: Any = np.int64(column[members[random_bits(key, 1) * len(members) >> 31]])
    other, at = one, random_bits(key, 2) * len(members) >> 31
    for place in range(at - len(members), at):
        other = np.int64(column[members[place]])
        if other != one:
            break
    if one == other:
        return 0
    low = one if one < other else other
    high = one + other - low
    bits = random_bits(key, 3)
    mask = bits << MASK_BITS - 31 ^ random_bits(key, 4)
    if low < ordered:  # all the bins above a cut, and the bin for missing by chance
        cut = low + 1 + (bits * (high - low) >> 31)
        mask = (1 << ordered) - (1 << cut) | mask & 1 << ordered
    return int(mask & ~(1 << low) | 1 << high)


@inner
def _purity(part: Floats, whole: Floats) -> float:
    """Higher where a split leaves less Gini impurity."""
    inside = outside = 1e-300  # a side may have none of the rows that judge it
    inside_squares = outside_squares = 0.0
    for k in range(len(whole)):
        inside += part[k]
        outside += whole[k] - part[k]
        inside_squares += part[k] * part[k]
        outside_squares += (whole[k] - part[k]) * (whole[k] - part[k])
    return inside_squares / inside + outside_squares / outside


@inner
def _partition(members: Ints, column: Ints, mask: int) -> int:
    """Move the rows outside the mask to the front, and count them."""
    front = np.uint64(0)
    for place in range(len(members)):
        i = members[place]
        members[place], members[front] = members[front], i
        front += np.uint64(1 - (mask >> column[i] & 1))
    return np.intp(front)  # type: ignore[return-value]
