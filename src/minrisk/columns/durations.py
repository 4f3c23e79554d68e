"""Times of day and durations as people write them: `6:30 PM`, `1 days 02:00:00`, `1h 30m`."""

import polars as pl

_FIGURE = r"[0-9]+(?:[.,][0-9]+)?"
_UNITS = {
    "weeks": ("w|weeks?", 604_800),
    "days": ("d|days?", 86_400),
    "hours": ("h|hrs?|hours?", 3_600),
    "minutes": ("m|mins?|minutes?", 60),
    "seconds": ("s|secs?|seconds?", 1),
    "milliseconds": ("ms", 0.001),
}
# With its `P` and `T` passed over, an ISO duration such as `P1DT2H` is this too.
_BY_UNITS = (
    "^(?P<sign>-)?p?"
    + "t?".join(
        rf"(?:(?P<{unit}>{_FIGURE}) ?(?:{words})\.?,? ?)?" for unit, (words, _) in _UNITS.items()
    )
    + "$"
)
_BY_CLOCK = (
    r"^(?P<sign>-)?(?:(?P<days>[0-9]+)(?: days?,? \+?|d ?|\.))?(?P<hours>[0-9]+)"
    r"(?::(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:[.,][0-9]+)?))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?|z|utc|uhr)?$"
)
_HAS_CLOCK = r":|^[0-9]{1,2} ?[ap]\.?m"
# Alone these prove nothing: `5m` may be metres or millions, and `1960s` a decade.
_DOUBTFUL = rf"(?i)^-?{_FIGURE} ?[dmsw]?$"
_MAY_BE_DURATION = r"(?i)^\s*-?p?t?[0-9][0-9.,]*(?::| ?[adhmpsw])"
_CELLS_JUDGED = 200  # a column of durations shows it at once, and other columns should cost little


def are_durations(cells: pl.Series) -> bool:
    """Whether a column of text is mostly times of day or durations."""
    cells = cells.drop_nulls()
    cells = cells.gather_every(len(cells) // _CELLS_JUDGED + 1)
    numbers = cells.cast(pl.Float64, strict=False)  # far quicker than a pattern, on a short column
    if numbers.null_count() == cells.null_count() or not cells.str.contains(_MAY_BE_DURATION).any():
        return False
    cells = cells.filter(cells.str.contains("[0-9]")).str.strip_chars()
    read = read_durations(cells).is_not_null()
    return 2 * read.sum() > len(cells) and (read & ~cells.str.contains(_DOUBTFUL)).any()


def read_durations(cells: pl.Series) -> pl.Series:
    """Trimmed text as seconds, and a time of day as seconds since midnight; else null.

    As in a spreadsheet, `1:30` is hours and minutes.

    >>> read_durations(pl.Series(["1:30", "12:01 am", "1 day, 0:00:01", "PT1M", "soon"])).to_list()
    [5400.0, 60.0, 86401.0, 60.0, None]
    """
    text = cells.str.to_lowercase().str.replace_all(r"\s+", " ")

    def total(*units: str) -> pl.Expr:
        figures = {unit: pl.col(unit).str.replace(",", ".").cast(pl.Float64) for unit in units}
        known = pl.any_horizontal(figure.is_not_null() for figure in figures.values())
        return pl.when(known).then(pl.sum_horizontal(figures[u] * _UNITS[u][1] for u in units))

    sign = pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
    clock, noon = total("hours", "minutes", "seconds"), 12 * 3_600
    clock = (clock % noon + noon * (pl.col("half") == "p")).fill_null(clock)
    # Python writes an hour less than nothing as `-1 day, 23:00:00`: only its days have the sign.
    by_clock = (sign * total("days") + clock).fill_null(sign * clock)
    clocked = text.str.extract_groups(_BY_CLOCK).struct.unnest().select(by_clock)
    summed = text.str.extract_groups(_BY_UNITS).struct.unnest().select(sign * total(*_UNITS))
    return clocked.to_series().zip_with(text.str.contains(_HAS_CLOCK), summed.to_series())
