"""Each number on its own: the scale on which components see it, and its blanks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats
from minrisk.table.features.rows import Features

# The mean of what a normal number adds to a row's score. It stands in for a missing one, so that
# rows with blanks can be ranked among the others.
TYPICAL_NUMBER = -1.2

_FAR = 20  # times the distance from the median that nine in ten of the other values keep within
_OUTLYING = 3  # times that distance, which is five standard deviations of a normal number
_STRAY_SHARE, _STRAY_ROWS = 0.01, 4  # more far cells than both are a group, to be learned
_FEW_VALUES = 12  # as many as a scale or the months have
_ROWS_A_VALUE = 10  # with fewer, a column has few values because the table is short


@dataclass(frozen=True, eq=False)
class Margins:
    """Components see asinh((x − median) / spread), which draws a long tail in.

    Amounts and counts are mostly skewed, and would otherwise spend components on their tails.
    """

    rows: int
    median: Floats
    spread: Floats  # the mean distance from the median, or the step; 0 for a constant
    blanks: Floats
    low: Floats  # 98% of the rows lie from `low` to `high`
    high: Floats

    @classmethod
    def of(cls, rows: Features) -> Self:
        found = np.array([_margin(column) for column in rows.by_feature.astype(float)])
        return cls(len(rows), *found.reshape(-1, 5).T)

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


def _margin(column: Floats) -> tuple[float, ...]:
    """One number's median, spread, blanks, low and high."""
    values = column[~np.isnan(column) & ~_strays(column)]
    blanks = float(np.isnan(column).sum())
    if not len(values):
        return 0, 0, blanks, 0, 0
    low, median, high = np.quantile(values, [0.01, 0.5, 0.99], method="nearest")
    spread = abs(values - median)[~_far(values)].mean()
    return median, max(spread, _step(values)), blanks, low, high


def _far(column: Floats, times: float = _FAR) -> NDArray[np.bool_]:
    """Whether each cell is on another scale than the rest, as a 999999 that means unknown is."""
    values = column[~np.isnan(column)]
    distances = abs(column - np.quantile(values, 0.5, method="nearest")) if len(values) else column
    others = distances[distances > 0]
    reach = times * np.quantile(others, 0.9, method="lower") if len(others) else 0
    return np.asarray(distances > reach)


def _strays(column: Floats) -> NDArray[np.bool_]:
    """The far cells, if they are too few to be a group."""
    far = _far(column)
    return np.asarray(far & (far.sum() <= max(_STRAY_SHARE * len(column), _STRAY_ROWS)))


def without_strays(rows: Features) -> Features:
    """The rows to learn from: a stray cell is blank, so that it bends no component."""
    numbers = rows.numbers.astype(float)
    for column in numbers.T:
        column[_strays(column)] = np.nan
    return replace(rows, numbers=numbers, bins={})


def without_outliers(rows: Features) -> Features:
    """The rows to count clusters in: a lone outlier is blank, or it would earn one of its own."""
    numbers = rows.numbers.astype(float)
    for column in numbers.T:
        if (far := _far(column, _OUTLYING)).sum() <= _STRAY_ROWS:
            column[far] = np.nan
    return replace(rows, numbers=numbers, bins={})


def _few_values(column: Floats) -> Floats:
    """The values of a number that has only a few, such as a rating; or else none."""
    distinct = np.unique(column[~np.isnan(column)])
    few = len(distinct) <= min(_FEW_VALUES, len(column) / _ROWS_A_VALUE)
    return distinct if few else distinct[:0]


def _step(column: Floats) -> float:
    """The least gap between such values, or 0."""
    return float(min(np.diff(_few_values(column)), default=0))


def dithered(rows: Features) -> Features:
    """The rows with each number spread over its step, lest every tie be a peak of the density."""
    steps = [_step(column) for column in rows.by_feature]
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, rows.numbers.shape)
    return replace(rows, numbers=rows.numbers + steps * noise, bins={})


def flags(rows: Features) -> list[str]:
    """The columns guessed to be numbers that have two values, such as 0 and 1 for no and yes."""
    requested = {column.name for column in rows.schema.columns if column.requested}
    numbers = zip(rows.schema.numbers, without_strays(rows).by_feature, strict=True)
    return [
        column
        for (column, aspect), values in numbers
        if not aspect and column not in requested and len(_few_values(values)) == 2
    ]
