"""Scatter and gather loops, which NumPy does only with copies."""

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import inner, kernel

ROWS_AT_ONCE = 512  # a kernel's scratch for so many rows stays in the fastest cache


@inner
def random_bits(key: int, number: int) -> int:
    """31 bits that the two numbers fix, on any machine."""
    bits = (key + number * 0x9E3779B1) & 0x7FFFFFFF
    bits = (bits ^ bits >> 15) * 0x2C1B3C6D & 0x7FFFFFFF
    return (bits ^ bits >> 13) * 0x297A2D39 >> 16 & 0x7FFFFFFF


@kernel
def add_rows(table: Floats, labels: Ints, cells: Ints, weights: Floats) -> None:
    """Add each row's weight to `table[label, cell]`."""
    for i in range(len(labels)):
        table[labels[i], cells[i]] += weights[i]


@kernel
def look_up(found: Ints, table: Ints, codes: Ints) -> None:
    """Write `table[codes]`. NumPy would first widen the codes, which takes most of its time."""
    for i in range(len(codes)):
        found[i] = table[np.uint32(codes[i])]  # unsigned: no test for wrap-around
