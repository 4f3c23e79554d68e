"""Each number on its own: the scale on which components see it, and its blanks."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.table.features.rows import Features

# The mean of what a normal number adds to a row's score. It stands in for a missing one, so that
# rows with blanks can be ranked among the others.
TYPICAL_NUMBER = -1.2


@dataclass(frozen=True, eq=False)
class Margins:
    """Components see asinh((x − median) / spread), which draws a long tail in.

    Amounts and counts are mostly skewed, and would otherwise spend components on their tails.
    """

    rows: int
    median: Floats
    spread: Floats  # the mean distance from the median; 0 for a constant
    blanks: Floats
    low: Floats  # 98% of the rows lie from `low` to `high`
    high: Floats

    @classmethod
    def of(cls, rows: Features) -> Self:
        numbers = rows.numbers.astype(float)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # of a column with no number
            ranks = np.nanquantile(numbers, [0.01, 0.5, 0.99], axis=0, method="nearest")
            low, median, high = np.nan_to_num(ranks).reshape(3, numbers.shape[1])
            spread = np.nan_to_num(np.nanmean(abs(numbers - median), axis=0))
        return cls(len(rows), median, spread, np.isnan(numbers).sum(axis=0, dtype=float), low, high)

    def _offsets(self, rows: Features) -> Floats:
        """Dates are expected to go on, so a late one is no odder than the latest usual ones."""
        dated = np.array([feature.aspect == "day" for feature in rows.schema.numbers], dtype=bool)
        numbers = np.minimum(rows.numbers, np.where(dated, self.high, np.inf))
        with np.errstate(over="ignore"):
            offsets: Floats = (numbers - self.median) / np.where(self.spread > 0, self.spread, 1)
        return offsets.clip(-1e150, 1e150)  # so that a square is finite

    def warped(self, rows: Features) -> Features:
        return replace(rows, numbers=np.arcsinh(self._offsets(rows)), bins={})

    def log_density(self, rows: Features) -> Floats:
        """[row, number]: the warp's Jacobian, and the chance of a blank or a changed constant."""
        offsets, never = self._offsets(rows), np.log(0.5 / (self.rows + 1))
        found = -0.5 * np.log1p(offsets * offsets)
        constant = np.flatnonzero(self.spread == 0)
        found[:, constant] += np.where(offsets[:, constant] != 0, never, 0)
        blank = np.log((self.blanks + 0.5) / (self.rows + 1))
        found += np.log1p(-np.exp(blank))
        return np.where(np.isnan(offsets), blank + self.typical, found)

    @property
    def typical(self) -> Floats:
        return np.where(self.spread > 0, TYPICAL_NUMBER, 0.0)
