"""Counts in a table so large that only its filled cells are kept."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.kernels import add_rows
from minrisk.table.model.counts import widened
from minrisk.table.model.counts.tally import most_keys


@dataclass(frozen=True, eq=False)
class SparseCells:
    """The weight of rows in each `[class, place]`, where `cells` has the places' numbers in order.

    Past the limit on keys the lowest cells stay, which is the same however the rows were split.
    """

    cells: Floats  # whole numbers
    table: Floats

    @classmethod
    def of(cls, cells: Ints, labels: Ints, weights: Floats, classes: int) -> Self:
        filled, places = np.unique(cells, return_inverse=True)
        table = np.zeros((classes, len(filled)))
        add_rows(table, labels, places.astype(np.int32), weights)
        return cls(filled.astype(float), table)

    def places(self, cells: Ints) -> Ints:
        """Where each cell is counted; one past the last for a cell that has no rows."""
        places = np.searchsorted(self.cells, cells)
        return np.where(np.append(self.cells, -1)[places] == cells, places, len(self.cells))

    def __add__(self, other: Self) -> Self:
        cells = np.union1d(self.cells, other.cells)
        table, limit = np.zeros((len(self.table), len(cells))), most_keys(len(self.table))
        for each in self, other:
            table[:, np.searchsorted(cells, each.cells)] += each.table
        return type(self)(cells[:limit], table[:, :limit])

    def faded(self, keep: float) -> Self:
        return replace(self, table=keep * self.table)

    def reindexed(self, positions: Ints, classes: int) -> Self:
        return replace(self, table=widened(self.table, positions, classes))

    def is_valid(self, classes: int, size: int) -> bool:
        """Whether these could be counts of so many classes, in a table of that size."""
        return (
            self.table.shape == (classes, *self.cells.shape) == (classes, self.cells.size)
            and bool((np.diff(np.r_[-1, self.cells, size]) >= 1).all())
            and bool((self.table >= 0).all() and not (self.cells % 1).any())
        )
