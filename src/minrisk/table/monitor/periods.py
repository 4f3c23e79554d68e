"""Dividing rows into days, weeks, months, quarters or years, by a column of dates."""

from collections.abc import Mapping

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.metrics import MISSING, OTHER
from minrisk.errors import MinriskError, quoted
from minrisk.table.data.blocks import Block
from minrisk.table.data.ordering import Ordering
from minrisk.table.data.segments import Segmenter
from minrisk.table.monitor.stability import FEWEST_ROWS, Histograms

_MOST_PERIODS = 24  # two years by the month still fit a screen
_UNITS = ("day", "week", "month", "quarter", "year")
_UNDATED = 2**62  # after every period


def by_period(sample: Block, column: str) -> Segmenter:
    """The shortest periods of which there are few. Numbers, such as years, go by value."""
    ordering = Ordering.of(sample, column)
    days = ordering.read(sample)
    if np.isnan(days).all():
        raise MinriskError(
            f"The column {quoted(column)} has no dates or numbers, so it gives no periods. To "
            "divide the rows by its levels, use --by."
        )
    if not ordering.dated:
        return Segmenter.of(sample, column)
    days = days[~np.isnan(days)]
    few = (unit for unit in _UNITS if len(np.unique(_starts(days, unit))) <= _MOST_PERIODS)
    unit = next(few, "year")
    return Segmenter(column, lambda b: _starts(ordering.read(b), unit), lambda d: _name(d, unit))


def latest_period(time: Segmenter, periods: Mapping[int, Histograms]) -> int | None:
    """The last period with rows enough to test, since the very last may have just begun."""
    timed = (place for place in periods if time.name(place) not in (MISSING, OTHER))
    return max((place for place in timed if periods[place].rows >= FEWEST_ROWS), default=None)


def _starts(days: Floats, unit: str) -> Ints:
    """The first day of each date's period."""
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    if unit == "week":
        whole -= (whole + 3) % 7  # 1970 began on a Thursday
    elif unit != "day":
        months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        months -= months % {"month": 1, "quarter": 3, "year": 12}[unit]
        whole = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    return np.where(np.isnan(days), _UNDATED, whole)


def _name(start: int, unit: str) -> str:
    if start == _UNDATED:
        return MISSING
    day = str(np.datetime64(start, "D"))
    year, quarter = day[:-6], (int(day[-5:-3]) + 2) // 3
    names = day, f"week of {day}", day[:-3], f"{year} Q{quarter}", year
    return names[_UNITS.index(unit)]
