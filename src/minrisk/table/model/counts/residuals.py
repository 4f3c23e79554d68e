"""What an amount's model counts: how far the real amounts lay from its scores."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.model.counts.tally import Tally

# Errors are in units of their spread, so one grid serves every table. It ends at ±1,100.
ERROR_EDGES = 0.1 * np.sinh(np.linspace(-10, 10, 802))
# The lines of a column's sums: the weight, and then two of each for the centre and the atom.
WEIGHT, HESSIANS, GRADIENTS, LINES = slice(1), slice(1, 3), slice(3, 5), 5


@dataclass(frozen=True, eq=False)
class Residuals:
    errors: Floats  # [knot, bin]: the weight in each bin of the grid, by the centre
    sums: Floats  # [line] of the rows among those errors, and then the squares of the centre's
    amounts: Floats  # the sum of the amounts, and the weight of those that are not whole
    extent: tuple[float, ...]  # the lowest and the highest amount but for the atom, if there is any
    by_bin: tuple[Floats, ...]  # [line, bin] for each number
    by_level: tuple[Tally, ...]  # [line, level] for each category

    def __add__(self, other: Self) -> Self:
        ends = self.extent + other.extent
        return type(self)(
            self.errors + other.errors,
            self.sums + other.sums,
            self.amounts + other.amounts,
            (min(ends), max(ends)) if ends else (),
            tuple(map(np.add, self.by_bin, other.by_bin)),
            tuple(map(Tally.__add__, self.by_level, other.by_level)),
        )

    def faded(self, keep: float) -> Self:
        scaled = self._with_lines_scaled(np.full(LINES, keep))
        return replace(
            scaled, errors=keep * self.errors, sums=keep * self.sums, amounts=keep * self.amounts
        )

    def reindexed(self, positions: Ints, classes: int) -> Self:
        return self

    def without_gradients(self) -> Self:
        """The counts of rows that the scores were fitted to, and that call for no correction."""
        kept = np.ones(LINES)
        kept[GRADIENTS] = 0
        return replace(self._with_lines_scaled(kept), sums=self.sums * np.append(kept, 1))

    def _with_lines_scaled(self, factors: Floats) -> Self:
        return replace(
            self,
            by_bin=tuple(factors[:, None] * table for table in self.by_bin),
            by_level=tuple(
                replace(each, table=factors[:, None] * each.table, totals=factors * each.totals)
                for each in self.by_level
            ),
        )
