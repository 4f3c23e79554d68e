"""A quick look at thousands of crossed columns, to find the few that are worth counting."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, hashed
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features
from minrisk.table.model.axes import Axis, bins_of

_SURE_RESIDUAL = 0.15  # a row with a smaller one is drawn by chance, and then stands for several


def agreement(rows: Features, axes: Sequence[Axis], crossings: Ints, residuals: Floats) -> Floats:
    """How far `residuals` [class, row] agree in the cells of each crossing, in standard errors.

    `crossings` is [crossing, place], and holds positions among the axes.
    """
    chances = np.minimum(np.sqrt((residuals**2).sum(axis=0)) / _SURE_RESIDUAL, 1)
    drawn = np.flatnonzero(hashed(np.arange(len(rows))) < chances * 2**31)
    residuals = residuals[:, drawn] / chances[drawn]
    values: Any = np.column_stack([(residuals**2).sum(axis=0), residuals.T]).astype(
        np.float32, order="C"
    )
    bins = np.array([bins_of(rows, axis)[drawn] for axis in axes], np.uint32)
    sizes = np.array([*map(len, axes)], np.uint32)
    sums: Any = np.empty((int(sizes[crossings].prod(axis=1).max()), values.shape[1]), np.float32)
    found = np.empty(len(crossings))
    _agree(found, crossings, bins, sizes, values, sums, np.empty(len(drawn), np.uint32))
    return found


@kernel
def _agree(
    found: Floats,
    crossings: Ints,
    bins: Ints,
    sizes: Ints,
    values: Floats,
    sums: Floats,
    cells: Ints,
) -> None:
    """`values` has each row's squared length, and then its residuals."""
    for c in range(len(crossings)):
        size = 1
        for place in range(crossings.shape[1]):
            a = crossings[c, place]
            own, stride = bins[a], np.uint32(sizes[a] if place else 0)
            size *= sizes[a]
            for i in range(len(cells)):
                cells[i] = cells[i] * stride + own[i]
        for k in range(values.shape[1]):
            for cell in range(size):
                sums[cell, k] = 0
        for k in range(0, values.shape[1], 2):  # two at once, as each sum waits on the last
            other = k + 1 if k + 1 < values.shape[1] else 0
            share = np.float32(other > 0)
            for i in range(len(cells)):
                sums[cells[i], k] += values[i, k]
                sums[cells[i], other] += values[i, other] * share
        products, variance = 0.0, 1.0
        for cell in range(size):
            squares = sums[cell, 0]
            scale = 1 / (squares + 2)  # as if every cell had some ten more rows
            products -= squares * scale
            variance += squares * squares * scale * scale
            for k in range(1, values.shape[1]):
                products += sums[cell, k] * sums[cell, k] * scale
        found[c] = products / variance**0.5
