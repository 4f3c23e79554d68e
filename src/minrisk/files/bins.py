"""A scorecard's bins as people read and edit them: their names, and a table of them."""

import csv
import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl

from minrisk.columns.batch import Batch
from minrisk.columns.names import loose, match_columns
from minrisk.columns.numerals import readings
from minrisk.errors import MinriskError, quoted, warn
from minrisk.files.table import open_table

BASE = "(base)"
MOST_BINS = 200  # of one column; a card with more is no longer read
_MISSING, _OTHER, _ANY_NUMBER, _SPECIAL = "(missing)", "(any other)", "(any number)", " (special)"
_RANGE = re.compile(r"(?:(.+) to )?under (.+)|(.+) or more", re.I)


class Bin(NamedTuple):
    """Some levels or, if `levels` is None, the numbers from `low` to under `high`.

    The level "" is a missing cell, and no levels stand for all those that no bin names. A special
    bin lies outside its column's order, and holds one level or the one number `low`.
    """

    levels: tuple[str, ...] | None
    low: float = -math.inf
    high: float = math.inf
    is_special: bool = False

    @property
    def is_range(self) -> bool:
        return self.levels is None and not self.is_special

    @property
    def name(self) -> str:
        """
        >>> Bin(None, high=0.5).name, Bin(None, 1500, 20000).name, Bin(("a", "b; c", "")).name
        ('under 0.5', '1,500 to under 20,000', 'a; "b; c"; (missing)')
        """
        low, high = f"{self.low:,.15g}", f"{self.high:,.15g}"
        if not self.is_range:
            names = [low] if self.levels is None else map(_level_name, self.levels)
            return ("; ".join(names) or _OTHER) + (_SPECIAL if self.is_special else "")
        if self.high == math.inf:
            return _ANY_NUMBER if self.low == -math.inf else f"{low} or more"
        return f"under {high}" if self.low == -math.inf else f"{low} to under {high}"

    def cells(self) -> dict[str, Any]:
        """Its `bin`, `from` and `below` in the table of points."""
        ends = (end if self.is_range and math.isfinite(end) else None for end in self[1:3])
        return dict(zip(("bin", "from", "below"), (self.name, *ends), strict=True))


def _level_name(level: str) -> str:
    if ";" in level or level.startswith('"'):
        return '"{}"'.format(level.replace('"', '""'))
    return level or _MISSING


def parse_bin(name: str, of_numbers: bool) -> Bin | None:
    """The bin of that name, or None if a column of numbers can have none such."""
    name = re.sub(r"^'(?=[-+=@])", "", name.strip())  # our CSV guards against formulas so
    is_special = name.lower().endswith(_SPECIAL)
    name = name[: -len(_SPECIAL)] if is_special else name
    if of_numbers and name.lower() != _MISSING:
        if code := readings(name):
            return Bin(None, code[0], is_special=True)
        if not (ends := _RANGE.fullmatch(" ".join(name.split()))):
            return Bin(None) if name.lower() == _ANY_NUMBER else None
        low = readings(text) if (text := ends[1] or ends[3]) else [-math.inf]
        high = readings(ends[2]) if ends[2] else [math.inf]
        return Bin(None, low[0], high[0]) if low and high else None
    line = re.sub("[\r\n\xa0]", " ", name)
    cells = next(csv.reader([line], delimiter=";", skipinitialspace=True))
    levels = [cell.strip() for cell in cells if cell.strip().lower() not in ("", _OTHER)]
    levels = ["" if level.lower() == _MISSING else level for level in levels]
    return Bin(tuple(levels), is_special=is_special)


class GivenBins(NamedTuple):
    """One column's bins, each with the row that gave it."""

    kind: str  # "number" or "category"
    bins: list[Bin]
    rows: list[str]


class _Row(NamedTuple):
    where: str
    name: str
    ends: Bin  # by `from` and `below`


def read_bins(source: Any) -> dict[str, GivenBins]:
    """Each column's bins, from a table of points: a file, a frame, or a list of its rows."""
    if isinstance(source, str | os.PathLike):
        batch = open_table([source], expect=["column", "bin"]).read()
    elif isinstance(source, Sequence):
        batch = Batch(pl.DataFrame(source, infer_schema_length=None, strict=False))
    elif nw.dependencies.is_into_dataframe(source):
        batch = Batch(nw.from_native(source, eager_only=True).to_polars())
    else:
        raise MinriskError("Give the bins as a table of points: a file, a frame or a list of rows.")
    by_column: dict[str, tuple[str, list[_Row]]] = {}
    for column, row in _rows(batch):
        by_column.setdefault(loose(column), (column, []))[1].append(row)
    if not by_column:
        raise MinriskError("The table of bins has no row for any column.")
    return {column: _column_bins(column, rows) for column, rows in by_column.values()}


def _rows(batch: Batch) -> Iterator[tuple[str, _Row]]:
    found = match_columns(["column", "bin", "from", "below"], batch.frame.columns)
    if "column" not in found or len(found) < 2:
        raise MinriskError(
            "A table of bins needs the heading 'column', and 'bin' or 'from' and 'below'. "
            "Start from the one that `minrisk show -o` writes."
        )
    ends = [[-math.inf] * len(batch), [math.inf] * len(batch)]
    for side, heading in zip(ends, ("from", "below"), strict=True):
        if heading in found:
            values, unfit = batch.numbers(found[heading], "Write it with no separator")
            for row in unfit:
                raise MinriskError(f"{batch.where(row)}: {quoted(heading)} must be a number.")
            side[:] = pl.Series(values).fill_nan(side[0] if side else 0)
    names = pl.Series([None] * len(batch))
    if heading := found.get("bin", ""):  # a level may be spelled as a missing cell is
        names = batch.texts(heading).fill_null(batch.frame[heading].cast(pl.String))
    column = None
    for row, (own, name) in enumerate(zip(batch.texts(found["column"]), names, strict=True)):
        column = own or column  # a printed card names each column once
        span = Bin(None, ends[0][row], ends[1][row])
        if column and column.lower() != BASE and (name or span != Bin(None)):
            yield column, _Row(batch.where(row), name or "", span)


def _column_bins(column: str, rows: list[_Row]) -> GivenBins:
    if len(rows) > MOST_BINS:
        raise MinriskError(f"{quoted(column)} has more bins than the limit of {MOST_BINS}.")
    as_numbers = [parse_bin(row.name, of_numbers=True) for row in rows]
    has_ranges = None not in as_numbers and any(each and each.is_range for each in as_numbers)
    if not has_ranges and all(row.ends == Bin(None) for row in rows):
        levels = [parse_bin(row.name, of_numbers=False) or Bin(()) for row in rows]
        if all(each.is_special or not any(each.levels or ()) for each in levels):
            raise MinriskError(
                f"{rows[0].where}: {quoted(column)} has no ordinary bin. Add its ranges or levels."
            )
        return GivenBins("category", levels, [row.where for row in rows])
    bins = []
    for row, named in zip(rows, as_numbers, strict=True):
        held = named if row.ends == Bin(None) else row.ends
        if held is None:
            raise MinriskError(
                f"{row.where}: {quoted(row.name)} is no range of {quoted(column)}. "
                "Give its ends under 'from' and 'below'."
            )
        if named and named.name != held.name:
            warn(f"{row.where}: took {quoted(held.name)} from its ends, not {quoted(row.name)}.")
        bins.append(held)
    given = GivenBins("number", bins, [row.where for row in rows])
    _check_ranges(column, given)
    return given


def _check_ranges(column: str, given: GivenBins) -> None:
    """Refuse ranges unless every number lies in just one."""
    pairs = zip(given.bins, given.rows, strict=True)
    ranges = sorted((each.low, each.high, where) for each, where in pairs if each.is_range)
    for low, high, where in ranges:
        if low >= high:
            raise MinriskError(f"{where}: {quoted(Bin(None, low, high).name)} holds no number.")
    padded = [(0.0, -math.inf, ""), *ranges, (math.inf, 0.0, ranges[-1][2])]
    for (_, end, before), (start, high, where) in pairwise(padded):
        if end < start:
            raise MinriskError(
                f"{where}: the bins of {quoted(column)} leave a gap, "
                f"{quoted(Bin(None, end, start).name)}. Widen one, or add a row."
            )
        if end > start:
            raise MinriskError(
                f"{where}: this bin of {quoted(column)} overlaps that of {before}, in "
                f"{quoted(Bin(None, start, min(end, high)).name)}. Narrow one."
            )
