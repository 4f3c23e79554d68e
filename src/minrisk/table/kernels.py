"""Scatter and gather loops, which NumPy does only with copies."""

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel


@kernel
def add_rows(table: Floats, labels: Ints, cells: Ints, weights: Floats) -> None:
    """Add each row's weight to `table[label, cell]`."""
    for i in range(len(labels)):
        table[labels[i], cells[i]] += weights[i]


@kernel
def add_cells(total: Floats, table: Floats, cells: Ints) -> None:
    """`total += table[:, cells]`, without the copy."""
    for k in range(len(table)):
        for i in range(len(cells)):
            total[k, i] += table[k, np.uint32(cells[i])]  # unsigned: no test for wrap-around


def looked_up(table: Ints, codes: Ints) -> Ints:
    """`table[codes]`. NumPy would first widen the codes, which takes longer than the rest."""
    found = np.empty(len(codes), table.dtype)
    _look_up(found, table, codes)
    return found


@kernel
def _look_up(found: Ints, table: Ints, codes: Ints) -> None:
    for i in range(len(codes)):
        found[i] = table[np.uint32(codes[i])]
