"""One column's cells as numbers, dates, levels or texts, whatever their type in the file."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from minrisk.arrays import Floats, Positions
from minrisk.columns.dates import (
    MAY_BE_DATE,
    MICROSECONDS_A_DAY,
    iso_dates,
    read_dates,
    read_plain_dates,
)
from minrisk.columns.durations import read_durations
from minrisk.columns.forked import require_threads
from minrisk.columns.notation import MARKS, ORDERS, UNKNOWN, Notation
from minrisk.columns.numbers import one_spelling, only, read_numbers, read_plain_numbers, shortest
from minrisk.columns.numerals import LONGEST, readings
from minrisk.columns.units import without_unit

Levels = tuple[NDArray[np.int32], pl.Series]
# Distinct texts, beside the level of each.
Spelled = tuple[tuple[Iterable[str], Iterable[str | None]], ...]
SpelledLevels = tuple[NDArray[np.int32], pl.Series, Spelled]
_Read = Callable[[pl.Series, str], pl.Series]

_MARKERS = (
    r"|na|n/a|n\.a\.?|-?nan|nat|null|<na>|\\n|\(null\)|\(blank\)"
    r"|#(?:n/a|na|nv|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|error!)"
    r"|#(?:field|blocked|connect|busy|unknown|python)!"
)
_MISSING = rf"(?i)^(?:{_MARKERS})$"
_IS_MISSING = re.compile(_MISSING).match
# These may be answers in a column of words, but not in one of numbers or dates.
NO_VALUE = rf"(?i)^(?:{_MARKERS}|none|missing|\?|\.{{1,3}}|-+|–|—)$"
# Most levels are plain words or whole numbers, which have one spelling already.
NOT_PLAIN = re.compile(rf"(?i)[^ -~]|^ | $|[0-9][^0-9a-z]|[-.,][0-9]|^(?:{_MARKERS}|true|false)$")
_SPECIAL_LINE = re.compile(rf"\n(?:{_MARKERS}|true|false)\n")
_MAY_BE_NUMBER = r"^\D{0,8}\d"
_SMALL = 10_000  # whole numbers below this are counted off in a table that fits the cache
_FEW_LEVELS = 1_000  # Python looks through so many sooner than Polars compiles a pattern
_FEW_CHARACTERS, _REMEMBERED_COLUMNS = 10_000, 512  # at most some tens of megabytes
_SPACES = " \t\r\n\v\f\x85\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_NONE: Positions = np.empty(0, np.intp)

BOOLEANS = [
    *[("false", "true"), ("0", "1"), ("no", "yes"), ("n", "y"), ("f", "t")],
    # As spreadsheets in other languages write them.
    *[("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero"), ("onwaar", "waar")],
]
TRUTHS = {word: value for pair in BOOLEANS for value, word in enumerate(pair)}


class Reading(NamedTuple):
    """Values, with NaN for the cells that are missing, do not fit, or read in two ways."""

    values: Floats
    invalid: Positions = _NONE
    ambiguous: Positions = _NONE


def is_readable(dtype: pl.DataType) -> bool:
    """Whether cells of this type are single values."""
    return not (dtype.is_nested() or dtype in (pl.Binary, pl.Object))


def numbers(cells: pl.Series, shown: Notation, learned: Notation = UNKNOWN) -> Reading:
    """The cells as numbers. Where `shown` leaves a cell two readings, `learned` chooses."""
    if isinstance(cells.dtype, pl.Duration):
        cells = cells.dt.total_microseconds() / 1e6
    elif cells.dtype == pl.Time:
        cells = cells.to_physical() // 1_000 / 1e6
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values = _floats(cells)
        infinite = np.flatnonzero(np.isinf(values))
        values[infinite] = np.nan
        return Reading(values, infinite)
    text = without_unit(as_text(cells), learned.unit) if learned.unit else as_text(cells)
    values = _floats(read_plain_numbers(text, shown.decimal or learned.decimal))
    if learned.booleans and np.isnan(values).any():
        values = np.where(np.isnan(values), _floats(_truths(_trimmed(text))), values)
    marks = _Ways.of(MARKS, shown.decimal, learned.decimal)
    read = _read_seconds if learned.durations else read_numbers
    return _read_rest(text, values, _MAY_BE_NUMBER, read, marks)


def _read_seconds(text: pl.Series, mark: str) -> pl.Series:
    return read_durations(text).fill_null(read_numbers(text, mark))


def dates(cells: pl.Series, shown: Notation, learned: Notation = UNKNOWN) -> Reading:
    """The cells as days since 1970."""
    if isinstance(cells.dtype, pl.Date | pl.Datetime):
        return Reading(_days(cells.dt.epoch("us")))

    def read(text: pl.Series, order: str) -> pl.Series:
        moments = read_dates(text, order, learned.century, learned.local_time)
        return pl.Series(_days(moments), nan_to_null=True)

    text = as_text(cells)
    orders = _Ways.of(ORDERS, shown.date_order, learned.date_order)
    return _read_rest(text, _days(read_plain_dates(text)), MAY_BE_DATE, read, orders)


class _Ways(NamedTuple):
    """The decimal marks, or the orders of a date, that a cell may have."""

    choices: list[str]
    ranked: bool  # whether the first wins where a cell reads in both

    @classmethod
    def of(cls, choices: tuple[str, str], shown: str | None, learned: str | None) -> "_Ways":
        return cls([shown] if shown else sorted(choices, key=lambda c: c != learned), bool(learned))

    def read(self, read: _Read, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Each cell's reading, null where it has none or two, and whether it has two."""
        each = [read(text, choice) for choice in self.choices]
        first, last = each[0], each[-1]
        if first is last:
            return first, pl.Series(np.zeros(len(text), bool))
        two = (first != last).fill_null(False) & (not self.ranked)
        return only(first.fill_null(last), ~two), two


def _truths(text: pl.Series) -> pl.Series:
    """0 or 1 for a word for false or true, and else null."""
    return text.str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.UInt8)


def _days(microseconds: pl.Series) -> Floats:
    return _floats(microseconds) / MICROSECONDS_A_DAY


def _floats(cells: pl.Series) -> Floats:
    return cells.cast(pl.Float64).to_numpy(writable=True)


def _read_rest(text: pl.Series, values: Floats, sieve: str, read: _Read, ways: _Ways) -> Reading:
    """Fill the gaps in `values`, reading each distinct cell once in each possible notation."""
    gaps = ~np.isfinite(values)
    if np.count_nonzero(gaps) == text.null_count():
        return Reading(values)
    rest = np.flatnonzero(gaps & text.is_not_null().to_numpy())
    codes, distinct = factorise(text.gather(rest))
    distinct = _trimmed(distinct)
    found, ambiguous = np.full(len(distinct), np.nan), np.zeros(len(distinct), bool)
    likely = np.flatnonzero(distinct.str.contains(sieve) & (distinct.str.len_bytes() < LONGEST))
    if len(likely):
        read_so, ambiguous[likely] = ways.read(read, distinct.gather(likely))
        found[likely] = _floats(only(read_so, read_so.is_finite()))
    values[rest] = found[codes]
    invalid = np.isnan(found) & ~distinct.str.contains(NO_VALUE).to_numpy()
    return Reading(values, rest[invalid[codes]], rest[ambiguous[codes]])


def levels(cells: pl.Series, shown: Callable[[], Notation], learned: Notation) -> SpelledLevels:
    """Each cell's position among the distinct values, which are spelled one way; -1 if missing."""
    codes, distinct = factorise(cells)
    if holds_text(cells.dtype):
        spelled = _canonical(distinct, shown, learned)
    elif cells.dtype.is_decimal():
        spelled = _canonical(distinct, lambda: Notation("."), learned)
    elif distinct.dtype.is_float():
        spelled = shortest(distinct.fill_nan(None))
    else:
        spelled = as_text(distinct)
    spelled = _as_booleans(spelled, learned)
    spellings = ((distinct, spelled),) if holds_text(cells.dtype) else ()
    if cells.dtype.is_integer() or spelled.equals(distinct, check_dtypes=True):
        return codes, spelled, spellings
    return *recode(codes, spelled), spellings


def _as_booleans(levels: pl.Series, learned: Notation) -> pl.Series:
    if not learned.booleans or set(levels) <= set(learned.booleans):
        return levels
    return pl.Series(learned.booleans).gather(_truths(levels)).fill_null(levels)


def levels_alone(distinct: list[str], learned: Notation) -> Sequence[str | None] | None:
    """Each text's level, where that is quick to tell and no other cell bears on it; else None."""
    together = "".join(distinct)
    are_codes = together.isascii() and together.encode().isalnum() and not learned.booleans
    if are_codes and not _SPECIAL_LINE.search("\n".join(["", *distinct, ""]).lower()):
        return distinct
    if len(distinct) > _FEW_LEVELS or len(together) > _FEW_CHARACTERS:
        return None
    return _remembered_levels(tuple(distinct), learned)


@lru_cache(_REMEMBERED_COLUMNS)
def _remembered_levels(distinct: tuple[str, ...], learned: Notation) -> list[str | None] | None:
    """The same levels come in batch after batch, and Polars takes a millisecond over them."""
    asked: list[Notation] = []

    def shown() -> Notation:
        asked.append(UNKNOWN)
        return UNKNOWN

    spelled = _canonical(pl.Series(distinct, dtype=pl.String), shown, learned)
    return None if asked else _as_booleans(spelled, learned).to_list()


def recode(codes: NDArray[np.int32], values: pl.Series) -> Levels:
    """The same levels, where `values` may hold repeats and nulls."""
    merged, distinct = factorise(values)
    return np.append(merged, np.int32(-1))[codes], distinct


def factorise(cells: pl.Series) -> Levels:
    """Each cell's position among the distinct cells, and those; -1 for null."""
    if cells.null_count() == len(cells):
        return np.full(len(cells), -1, np.int32), pl.Series(dtype=pl.String)
    if cells.dtype == pl.String:
        # Categories of its own, which go when it does: the global ones would grow for ever.
        return _factorise_coded(cells.cast(pl.Categorical(pl.Categories.random())))
    if holds_text(cells.dtype):
        return _factorise_coded(cells)
    if cells.dtype.is_decimal():
        return factorise(as_text(cells))
    if cells.dtype.is_integer() and 0 <= cast(int, cells.min()) <= cast(int, cells.max()) < _SMALL:
        return _factorise_small(cells)
    require_threads()
    distinct = cells.unique(maintain_order=True).drop_nulls()
    numbered = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
    return cells.replace_strict(distinct, numbered, default=-1).to_numpy(writable=True), distinct


def _factorise_coded(cells: pl.Series) -> Levels:
    codes, used = _factorise_small(cells.to_physical())
    return codes, used.cat.to(cells.dtype).cast(pl.String)


def _factorise_small(cells: pl.Series) -> Levels:
    """Small whole numbers are counted off, with no hashing."""
    whole = cells.cast(pl.Int32)
    if whole.has_nulls():
        require_threads()
    codes = (whole.fill_null(-1) if whole.has_nulls() else whole).to_numpy(writable=True)
    codes, used = without_unused(codes)
    return codes, pl.Series(used, dtype=cells.dtype)


def without_unused(codes: NDArray[np.int32]) -> tuple[NDArray[np.int32], Positions]:
    """Each code's position among those that occur, and those. -1 stays as it is."""
    used = np.bincount(codes + 1)[1:].nonzero()[0]
    if len(used) and used[-1] >= len(used):
        places = np.full(used[-1] + 2, -1, np.int32)
        places[used] = np.arange(len(used))
        codes = places.take(codes)
    return codes, used


def _canonical(text: pl.Series, shown: Callable[[], Notation], learned: Notation) -> pl.Series:
    if len(text) <= _FEW_LEVELS and not any(map(NOT_PLAIN.search, text.to_list())):
        return text
    text = texts(text, learned.missing).str.replace_all("\xa0", " ", literal=True)
    truth = text.str.contains("(?i)^(?:true|false)$")
    if truth.any():
        text = only(text, truth).str.to_lowercase().fill_null(text)
    if text.str.contains(r"^[-−]?[0-9.,]*[.,eE][-+]?[0-9]+$|^−|^-0$").any():
        marks = _Ways.of(MARKS, shown().decimal, learned.decimal)
        text = marks.read(one_spelling, text)[0].fill_null(text)
    # Only whole dates with a full year: `10-12-14` or `20240301` may as well be a code.
    dated = text.str.contains(r"[0-9]{4}\W+\w+\W+\w|\w\W+\w+\W+[0-9]{4}")
    if dated.any() and (dated := dated & text.str.contains(MAY_BE_DATE)).any():
        orders = _Ways.of(ORDERS, shown().date_order, learned.date_order)
        spelled, _ = orders.read(lambda *how: iso_dates(read_dates(*how)), only(text, dated))
        text = spelled.fill_null(text)
    return text


def without(cells: pl.Series, markers: tuple[str, ...]) -> pl.Series:
    """The cells with null for each that is one of the user's markers for a missing value."""
    codes = pl.Series(marked_numbers(markers), dtype=pl.Float64)
    if cells.dtype.is_numeric():
        marked = cells.cast(pl.Float64).is_in(codes.implode())
    else:
        text = _trimmed(as_text(cells))
        bare = text.str.replace(r",00?$", "").cast(pl.Float64, strict=False)
        marked = text.str.to_lowercase().is_in([marker.lower() for marker in markers])
        marked |= bare.is_in(codes.implode())
    return pl.select(pl.when(~marked.fill_null(False)).then(cells)).to_series().alias("")


def marked_numbers(markers: tuple[str, ...]) -> list[float]:
    """The markers that are numbers, such as -999, which stand for `-999.0` too."""
    return [value for marker in markers for value in readings(marker)[:1]]


def texts(cells: pl.Series, markers: tuple[str, ...] = ()) -> pl.Series:
    """The cells as trimmed text, with null for missing. Users' `markers` replace the usual ones."""
    if cells.dtype.is_numeric() and not markers:
        may_have_nan = cells.dtype.is_float() and np.isnan(float(cells.sum()))
        return as_text(cells.fill_nan(None) if may_have_nan else cells)
    text = _trimmed(as_text(cells))
    if text.str.contains(r"[^\x00-\u02ff]").any():  # below these, all text is composed already
        text = text.str.normalize("NFC")
    return only(text, text != "" if markers else ~text.str.contains(_MISSING))


def plain_text(cell: object) -> str | None:
    """What `texts` makes of one ordinary cell; None for whatever needs more care."""
    if isinstance(cell, float) and (cell == 0 or 1e-4 <= abs(cell) < 1e15):  # with no exponent
        return str(cell)
    text = str(cell).strip(_SPACES) if type(cell) in (int, str) else ""
    return text if text.isascii() and not _IS_MISSING(text) else None


def _trimmed(text: pl.Series) -> pl.Series:
    require_threads()
    return text.str.strip_chars(_SPACES)


def holds_text(dtype: pl.DataType) -> bool:
    """Whether cells of this type are text."""
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any readable type as text."""
    if isinstance(cells.dtype, pl.Datetime):
        return iso_dates(cells.dt.epoch("us"))
    if isinstance(cells.dtype, pl.Duration):
        return cells.dt.to_string("iso")
    return cells.cast(pl.String)
