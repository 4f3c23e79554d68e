"""Arrow's types that Polars carries but cannot work with: extensions, and zones such as +05:30."""

import os
import re

import polars as pl

_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_MICROSECONDS_IN = {
    "D": 86_400e6,
    "h": 3_600e6,
    "H": 3_600e6,
    "min": 60e6,
    "T": 60e6,
    "s": 1e6,
    "S": 1e6,
}
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
_WEEKDAYS = "SUN MON TUE WED THU FRI SAT".split()


def allow_offsets(schema: str) -> None:
    """Polars panics at a schema with a zone such as `+05:30`, unless this setting is made."""
    if re.search(r"[-+][0-9]{2}:[0-9]{2}", schema):
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def plain(cells: pl.Series) -> pl.Series:
    """The cells in one of Polars' own types."""
    dtype = cells.dtype
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return cells.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    if not isinstance(dtype, pl.BaseExtension):
        return cells
    period = re.search(r'"freq": ?"\d*([A-Za-z]+)-?(\w*)"', dtype.ext_metadata() or "")
    if dtype.ext_name() != "pandas.period" or not period:
        return cells.ext.storage()
    return _starts(cells.ext.storage().alias(""), period[1], period[2]).alias(cells.name)


def _starts(periods: pl.Series, unit: str, end: str) -> pl.Series:
    """When pandas' periods start, from their count since 1970 and the month or day they end on."""
    if unit in _MONTHS_IN:
        months = periods * _MONTHS_IN[unit] + (_MONTHS.index(end) - 11 if end in _MONTHS else 0)
        return pl.select(
            pl.date(1970 + pl.lit(months) // 12, pl.lit(months) % 12 + 1, 1)
        ).to_series()
    if unit == "W" and end in _WEEKDAYS:
        return (7 * periods - 10 + _WEEKDAYS.index(end)).cast(pl.Date)
    if unit in _MICROSECONDS_IN:
        return (periods * int(_MICROSECONDS_IN[unit])).cast(pl.Datetime("us"))
    return periods  # business days or parts of a second, which still count time
