"""Scatter and gather loops, which NumPy does only with copies."""

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel

ROWS_AT_ONCE = 512  # a kernel's scratch for so many rows stays in the fastest cache


@kernel
def add_rows(table: Floats, labels: Ints, cells: Ints, weights: Floats) -> None:
    """Add each row's weight to `table[label, cell]`."""
    for i in range(len(labels)):
        table[labels[i], cells[i]] += weights[i]


def looked_up(table: Ints, codes: Ints) -> Ints:
    """`table[codes]`. NumPy would first widen the codes, which takes longer than the rest."""
    found = np.empty(len(codes), table.dtype)
    look_up(found, table, codes)
    return found


@kernel
def look_up(found: Ints, table: Ints, codes: Ints) -> None:
    for i in range(len(codes)):
        found[i] = table[np.uint32(codes[i])]  # unsigned: no test for wrap-around
