"""Dates as people write them: `2024-03-01T09:30Z`, `1/3/24`, `1 Mar 2024`, `March 1st, 2024`."""

import re

import polars as pl

from minrisk.columns.numbers import only

MICROSECONDS_A_DAY = 86_400_000_000
SERIAL_OF_1970 = 25_569  # a spreadsheet counts its days from 1900
WEEKDAYS = "Thursday Friday Saturday Sunday Monday Tuesday Wednesday".split()  # from 1970-01-01
MONTHS = (
    "January February March April May June July August September October November December"
).split()

_MONTHS = {
    spelling.lower(): str(number)
    for number, name in enumerate(MONTHS, 1)
    for spelling in (name, name[:3])
} | {"sept": "9"}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_FULL_YEAR = r"(?P<year>[12][0-9]{3})"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
# A zone's letters give no offset, since `CST` and `IST` each stand for three. Its clock is kept.
_ZONE = "z|utc|[a-z]{2,4}t|[mow]es?z|msk|wi(?:b|ta)"
_TIME = (
    r"(?:t|,?\s+(?:at )?)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?\s*(?:(?P<half>[ap])\.?\s?m\.?)?"
    rf"\s*(?:{_ZONE})?\s?"
    r"(?:(?P<sign>[-+])(?P<hours>[0-9]{2}):?(?P<minutes>[0-9]{2})?)?$"
)
# Dots need a full year or padding, or version numbers such as 1.2.10 would pass for dates.
_DOTTED = r"^(?:[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{4}|[0-9]{2}\.[0-9]{2}\.[0-9]{2})$"
_EITHER_ORDER = (
    r"^(?:[A-Za-z]+\.?,?\s+)?([0-9]{1,2})[-/]([0-9]{1,2})[-/](?:[0-9]{4}|[0-9]{2})(?:$|[\sTt,])"
)
_ONE_READING = (
    r"(?P<year>[0-9]{4})[-/.年](?P<month>[0-9]{1,2})[-/.月](?P<day>[0-9]{1,2})日?",
    rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
    rf"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
    rf"{_FULL_YEAR}[-/ ]{_MONTH}[-/ ]{_DAY}",
    r"(?P<year>(?:19|20)[0-9]{2})(?P<month>[0-9]{2})(?P<day>[0-9]{2})",
    rf"{_FULL_YEAR}-(?P<month>[0-9]{{2}})(?P<day>)",
    rf"{_MONTH},?[-/ ]?{_FULL_YEAR}(?P<day>)",
    rf"{_MONTH}(?:-| ?['’])(?P<year>[0-9]{{2}})(?P<day>)",  # as a spreadsheet shows a month
    rf"{_FULL_YEAR}[-/ ]{_MONTH}(?P<day>)",
    r"(?P<month>[0-9]{1,2})[-/](?P<year>(?:19|20)[0-9]{2})(?P<day>)",
)
# Programs' own timestamps, and how each is rewritten as one of the spellings above.
_REWRITES = {
    r"(:[0-9]{2}\S*(?: [ap]m| gmt\S+)?)(?: \([a-z ]+\)|[ \[][a-z]+/[a-z_/]+\]?| uhr)$": "$1",
    r"(:[0-9]{2}\S* ?[-+][0-9]{4}) [a-z]{3,5}$": "$1",  # Go's `09:29:59 +0100 CET`
    r"^([a-z]{3}) +([0-9]+) ([0-9]+:[0-9:]+(?: \S+)?) ([0-9]{4})$": "$1 $2 $4 $3",  # C's `ctime`
    r"([a-z]{3}/?[0-9]{2,4}):([0-9]{2}:)": "$1 $2",  # a web server's log, and SAS
    r"^([0-9]{8}t[0-9]{2})([0-9]{2})([0-9]{2})": "$1:$2:$3",  # ISO's basic format
    r"([0-9] [0-9]{1,2})\.([0-9]{2})\.([0-9]{2})\b": "$1:$2:$3",  # Oracle's `09.29.59`
    r"([0-9],? [0-9]{1,2}) ?([ap]m)$": "$1:00 $2",
}
_ISO_DAY, _ISO_TIME = "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}", "[0-9]{2}:[0-9]{2}:[0-5][0-9]"
_PLAIN = {
    _ISO_DAY: "%Y-%m-%d",
    f"{_ISO_DAY} {_ISO_TIME}": "%Y-%m-%d %H:%M:%S",
    f"{_ISO_DAY}T{_ISO_TIME}": "%Y-%m-%dT%H:%M:%S",
    f"{_ISO_DAY}T{_ISO_TIME}Z": "%Y-%m-%dT%H:%M:%SZ",
}
ISO = re.compile(
    rf"{_ISO_DAY}(?:[ T]{_ISO_TIME}(?:\.[0-9]{{1,6}})?(?:Z|[-+][0-9]{{2}}:[0-9]{{2}})?)?"
)
POSIX_CENTURY = 1969  # the first year that two digits stand for, unless a column shows another

# A quick sieve, so that a column of words or plain numbers costs one pass.
MAY_BE_DATE = (
    r"^(?:[A-Za-z]+\.?,?\s+)?[0-9]{1,4}[-/.年] ?[0-9]{1,2}[-/.月] ?[0-9]"
    r"|^[12][0-9]{3}-[01][0-9]$|^(?:19|20)[0-9]{6}(?:$|T)"
    r"|^[01]?[0-9][-/][12][0-9]{3}$|^[12][0-9]{3}[-/ ][A-Za-z]{3}"
    rf"|(?i)^.{{0,16}}(?:{'|'.join(name[:3] for name in MONTHS)}).{{0,8}}[0-9]"
)


def fits_orders(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """For cells such as `13/2/2024`, whether the day may be first, and whether the month may."""
    first, second = (cells.str.extract(_EITHER_ORDER, group).cast(pl.Int32) for group in (1, 2))
    return (
        first.is_between(1, 31) & second.is_between(1, 12),
        first.is_between(1, 12) & second.is_between(1, 31),
    )


def read_plain_dates(cells: pl.Series) -> pl.Series:
    """The quick way through a column of one ISO spelling. It leaves null whatever is not that."""
    first = cells.drop_nulls().first()
    for shape, spelling in _PLAIN.items():
        if re.fullmatch(shape, str(first)):
            plain = only(cells, cells.str.contains(f"^{shape}$"))
            return plain.str.to_datetime(spelling, strict=False, cache=False).dt.epoch("us")
    return pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)


def read_dates(
    cells: pl.Series, order: str, century: int = POSIX_CENTURY, local_time: bool = False
) -> pl.Series:
    """Trimmed text as microseconds since 1970, or null. An offset gives UTC, unless `local_time`.

    >>> days = read_dates(pl.Series(["2/1/1970 12:00", "Jan 3rd, 1970", "30/2/1970"]), "dmy")
    >>> (days / MICROSECONDS_A_DAY).to_list()
    [1.5, 2.0, None]
    """
    text = cells.str.to_lowercase().str.replace(_WEEKDAY, "")
    if needs_rewriting(text):
        for spelling, usual in _REWRITES.items():
            text = text.str.replace(spelling, usual)
    text = text.str.replace(r"(?:gmt|utc)([-+])([0-9])\b", "${1}0${2}")  # as in `GMT-3`
    dates = text.str.replace(_TIME, "")
    distinct = dates.unique()
    days = dates.replace_strict(distinct, _days(distinct, order, century), return_dtype=pl.Int64)
    return days * MICROSECONDS_A_DAY + _time_of_day(text, local_time)


def needs_rewriting(dates: pl.Series) -> bool:
    """Whether any is a program's own timestamp, such as `Fri Feb  5 21:29:59 2021`."""
    text = dates.str.to_lowercase().str.replace(_WEEKDAY, "")
    return bool(text.str.contains("|".join(_REWRITES)).any())


def _days(dates: pl.Series, order: str, century: int) -> pl.Series:
    first, second = ("day", "month") if order == "dmy" else ("month", "day")
    by_order = rf"(?P<{first}>[0-9]{{1,2}})[-/](?P<{second}>[0-9]{{1,2}})[-/]{_YEAR}"
    dotted = rf"(?P<day>[0-9]+)\. ?(?P<month>[0-9]+)\. ?{_YEAR}"  # day first, wherever it is used
    spellings = {rf"^{spelling}$": rf"^{spelling}$" for spelling in (by_order, *_ONE_READING)}
    days = pl.repeat(None, len(dates), dtype=pl.Int64, eager=True)
    for shape, spelling in (spellings | {_DOTTED: dotted}).items():
        fits = dates.str.contains(shape)
        if fits.any():
            days = days.fill_null(_day_numbers(only(dates, fits), spelling, century))
    return days


def _day_numbers(dates: pl.Series, spelling: str, century: int) -> pl.Series:
    year = pl.col("year").cast(pl.Int32)
    short = pl.col("year").str.len_bytes() == 2
    year = pl.when(short).then(century + (year - century) % 100).when(year >= 1000).then(year)
    iso = pl.format(
        "{}-{}-{}", year, pl.col("month").replace(_MONTHS), pl.col("day").replace("", "1")
    )
    parts = dates.str.extract_groups(spelling).struct.unnest()
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)).to_series()


def _time_of_day(text: pl.Series, local_time: bool) -> pl.Series:
    def field(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    half = pl.col("half")
    afternoon = 12 * (half == "p").cast(pl.Int32)
    hour = pl.when(half.is_null()).then(field("hour")).otherwise(field("hour") % 12 + afternoon)
    offset = (field("hours") * 60 + field("minutes")) * pl.format("{}1", "sign").cast(pl.Int32)
    minutes = field("minute") if local_time else field("minute") - offset.fill_null(0)
    seconds = (hour * 60 + minutes) * 60 + field("second")
    micros = pl.when(field("hour") <= 24).then((seconds * 1e6).round().cast(pl.Int64))
    return text.str.extract_groups(_TIME).struct.unnest().select(micros).to_series()


def marks_in(dates: pl.Series) -> tuple[str, ...]:
    """What touches the digits of these dates, but for spaces, in lower case.

    >>> marks_in(pl.Series(["Friday 5/2/2021 9:29PM GMT-3"]))
    ('/', ':', 'gmt-', 'pm')
    """
    shapes = dates.str.replace_all("[0-9]+", "0").unique().str.to_lowercase()
    words = {word for shape in shapes for word in shape.split(" ") if "0" in word}
    return tuple(sorted({mark for word in words for mark in word.split("0") if mark}))


def iso_dates(moments: pl.Series) -> pl.Series:
    """Microseconds since 1970 as ISO text, with the time left off at midnight."""
    text = moments.cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    return text.str.strip_suffix(" 00:00:00")
