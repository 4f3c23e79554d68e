"""Counts in a table whose cells the plan fixed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.table.arrays import Floats, Ints, add_rows
from minrisk.table.counts import widened
from minrisk.table.rows import Labelled


@dataclass(frozen=True, eq=False)
class Cells:
    """The weight of rows in each `[class, cell]`."""

    table: Floats

    @classmethod
    def of(cls, data: Labelled, cells: Ints, size: int) -> Self:
        table = np.zeros((data.classes, size))
        add_rows(table, data.labels, cells, data.weights)
        return cls(table)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.table + other.table)

    def moved(self, positions: Ints, classes: int) -> Self:
        return type(self)(widened(self.table, positions, classes))
