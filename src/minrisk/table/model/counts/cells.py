"""Counts in a table whose cells the plan fixed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.kernels import add_rows
from minrisk.table.features.rows import Labelled
from minrisk.table.model.counts import widened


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

    def faded(self, keep: float) -> Self:
        return type(self)(keep * self.table)

    def reindexed(self, positions: Ints, classes: int) -> Self:
        return type(self)(widened(self.table, positions, classes))
