"""Arrow's types that Polars carries but cannot work with: extensions, and zones such as +05:30.

So it is in Polars 2.2; tests/test_workarounds.py shows when this can go.
"""

import os
import re
from datetime import datetime, tzinfo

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


def in_zone(moments: pl.Series, zone: tzinfo) -> pl.Series:
    """Moments in UTC, with their zone again. Polars has none such as +05:30, so those are text."""
    sample = datetime(2000, 1, 1, tzinfo=zone)
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # of zoneinfo, or of pytz
    offset = sample.isoformat()[19:25]
    if name or offset.endswith(":00"):
        return moments.to_physical().cast(pl.Datetime("us", name or offset))
    return (moments + sample.utcoffset()).dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{offset}")


def plain(cells: pl.Series, local_time: bool = False) -> pl.Series:
    """The cells in one of Polars' own types. With `local_time`, by their zone's clock."""
    dtype = cells.dtype
    if isinstance(dtype, pl.Datetime) and (zone := dtype.time_zone):
        if zone.startswith(("+", "-")):
            cells = cells.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
            if local_time:
                cells = cells.dt.offset_by(f"{zone[:3]}h{zone[-2:]}m".removeprefix("+"))
        return cells.dt.replace_time_zone(None) if local_time else cells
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
