"""From cells to features, by a model's schema."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.columns.cells import NOT_PLAIN, marked_numbers
from minrisk.columns.dates import plain_day
from minrisk.columns.notation import UNKNOWN, Notation
from minrisk.columns.numerals import plain_number
from minrisk.compiled import kernel
from minrisk.errors import MinriskError, counted, listed, quoted, warn
from minrisk.files import Batch, match_columns
from minrisk.table.data.blocks import Block, Matrix, Records, as_batch, name_position, texts_of
from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.features.rows import MISSING, Bags, Features, Levels, no_extent
from minrisk.table.features.schema import PRESENCE, Schema
from minrisk.table.features.words import matrix_bags, text_bags

T = TypeVar("T")

_NAMED_CELLS = 5  # enough to show a pattern, in a warning of a line or two
_REMEMBERED_CELLS = 1 << 15  # for single rows: the levels of a wide model, in about 20 MB
_LONGEST_REMEMBERED = 200  # characters; longer text is prose, which does not come again
_SCALARS = (int, float, type(None), np.number, np.bool_, date, time, timedelta, Decimal)
_SERIAL_OF_1970 = 25_569  # a spreadsheet counts its days from 1900
WEEKDAYS = "Thursday Friday Saturday Sunday Monday Tuesday Wednesday".split()  # from 1970-01-01
MONTHS = (
    "January February March April May June July August September October November December"
).split()


@dataclass(frozen=True)
class InvalidCells:
    """Cells that did not fit their column: by column and kind, how many, and the first few."""

    found: dict[tuple[str, str], tuple[int, list[str]]] = field(default_factory=dict)

    def add(self, column: str, kind: str, batch: Batch, positions: Ints) -> None:
        if len(positions):
            first = batch.take(positions[:_NAMED_CELLS])
            cells = [
                f"{quoted(cell)} in {first.where(i)}" for i, cell in enumerate(first.texts(column))
            ]
            self.found[column, kind] = len(positions), cells

    def __add__(self, other: Self) -> Self:
        found = dict(self.found)
        for key, (count, cells) in other.found.items():
            before, earlier = found.get(key, (0, []))
            found[key] = before + count, (earlier + cells)[:_NAMED_CELLS]
        return type(self)(found)

    def report(self) -> None:
        for (column, kind), (count, cells) in self.found.items():
            more = f"; and {count - len(cells):,} more" * (count > len(cells))
            warn(
                f"The column {quoted(column)} holds {kind}s, so {counted(count, 'cell')} "
                f"that did not fit counted as missing: {'; '.join(cells)}{more}."
            )


def reporting(results: Iterable[tuple[T, InvalidCells]]) -> Iterator[T]:
    """The results, and at the end a warning about any cells that did not fit."""
    invalid = InvalidCells()
    for result, more in results:
        invalid += more
        yield result
    invalid.report()


class Encoder:
    """Reads the blocks of one table, whose columns may be named or ordered unlike the schema's."""

    def __init__(self, schema: Schema, columns: Sequence[str], named: bool = True) -> None:
        self.schema = schema
        needed = [name for name, kind in schema.used.items() if kind != PRESENCE]
        self.names = match_columns(needed, columns) if named else {}
        by_name = named and (schema.named or len(self.names) == len(needed) > 0)
        if not by_name:
            if len(columns) != schema.width:
                raise MinriskError(
                    f"Columns without names go by position, so the model needs exactly "
                    f"{schema.width:,} of them, not {len(columns):,}."
                )
            self.names = {name: columns[schema.positions[name]] for name in needed}
        if absent := [name for name in needed if name not in self.names]:
            known = {*self.names.values(), *schema.positions}
            spare = [column for column in columns if column not in known]
            raise MinriskError(
                f"The model needs the {'columns' if absent[1:] else 'column'} {listed(absent)}, "
                "which the table lacks. "
                + (
                    f"Its other columns are {listed(spare)}."
                    if spare
                    else "Its cells may be empty."
                )
            )
        self._learned = {column: schema.notations[name] for name, column in self.names.items()}
        self._amount_readers: dict[str, _CellReader] = {}
        hourly = {name for name, aspect in schema.numbers if aspect == "hour"}
        self._cell_readers = [
            _CellReader(self.names.get(name, name), kind, schema.notations[name], name in hourly)
            for name, kind in schema.used.items()
        ]

    def numbers(self, block: Block | Records, column: str) -> Floats:
        """One of the table's columns as numbers, NaN where there is none, in the model's notation.

        The model need not use it: a column that only a cost names was in the training file too.
        """
        if column not in self._amount_readers:
            known = match_columns([column], self.schema.notations).get(column, "")
            learned = self._learned.get(column) or self.schema.notations.get(known, UNKNOWN)
            self._amount_readers[column] = _CellReader(column, "number", learned)
        reader = self._amount_readers[column]
        if isinstance(block, Records):
            return np.array([reader.number(cell)[0] for cell in block.cells(column)])
        batch = as_batch(block, [column]).following(self._learned | {column: reader.learned})
        return batch.numbers(column)[0]

    def encode(self, block: Block | Records) -> tuple[Features, InvalidCells]:
        """The rows' features, and the cells that did not fit their column."""
        if isinstance(block, Records):
            return self._encode_records(block) or self.encode(block.batch(self.names.values()))
        invalid = InvalidCells()
        kinds = self.schema.used
        if isinstance(block, Matrix):
            batch = block.batch(
                c
                for name, c in self.names.items()
                if kinds[name] != "number" or self._learned[c].missing
            )
        else:
            batch = block
        batch = batch.following(self._learned)
        parsed: dict[str, Floats] = {}
        categories: list[Levels] = []
        texts: list[Bags] = []
        for name, kind in kinds.items():
            column = self.names.get(name, name)
            if kind == "category":
                categories.append(_levels(batch, column))
            elif kind == "text":
                cells = batch.texts(column)
                texts.append(text_bags(cells))
                parsed[name] = cells.str.len_chars().to_numpy().astype(float)
            elif kind == "date":
                parsed[name], unfit = _days(batch, column)
                invalid.add(column, kind, batch, unfit)
                categories += _weekday_and_month(parsed[name])
            elif kind == PRESENCE:
                texts.append(self._presence(block))
            elif not isinstance(block, Matrix) or self._learned[column].missing:
                parsed[name], unfit = batch.numbers(column)
                invalid.add(column, kind, batch, unfit)
        numbers = self._numbers(block, parsed)
        if self.schema.given:
            numbers = self.schema.given.checked(numbers, [self.names[n] for n in kinds], block)
        extent = _extent(numbers)
        if (abs(extent[:, extent[0] <= extent[1]]) > LARGEST_NUMBER).any():
            numbers, invalid = self._without_huge(block, numbers, invalid)
            extent = _extent(numbers)
        return Features(self.schema, numbers, categories, texts, extent), invalid

    def _encode_records(self, records: Records) -> tuple[Features, InvalidCells] | None:
        """The same a cell at a time, which spares a few rows the fixed cost of Polars.

        None if a row earns a warning or an error.
        """
        numbers: list[Sequence[float]] = []
        categories: list[Levels] = []
        texts: list[Bags] = []
        for reader in self._cell_readers:
            if reader.kind == PRESENCE or self.schema.given:
                return None
            cells = records.cells(reader.column)
            if reader.kind == "category":
                categories.append(
                    _joined([_remembered(_CellReader.level, reader, c) for c in cells])
                )
            elif reader.kind == "text":
                prose = texts_of(records, reader.column)
                texts.append(text_bags(pl.Series(prose, dtype=pl.String)))
                numbers.append([math.nan if text is None else len(text) for text in prose])
            else:
                values, valid = zip(*map(reader.number, cells), strict=True)
                if not all(valid):
                    return None
                numbers.append(values)
                if reader.hourly:
                    numbers.append(_hour(np.array(values)))
                if reader.kind == "date":
                    days = [_memo(_calendar, day // 1 if day == day else None) for day in values]
                    categories += map(_joined, zip(*days, strict=True))
        matrix = np.array(numbers, dtype=float).reshape(len(numbers), len(records)).T.copy()
        if (abs(matrix) > LARGEST_NUMBER).any():
            return None
        return Features(self.schema, matrix, categories, texts, _extent(matrix)), InvalidCells()

    def _presence(self, block: Block) -> Bags:
        if not isinstance(block, Matrix):
            raise MinriskError("This model learned from a sparse matrix, and needs a matrix.")
        others = list(self.schema.positions.values())
        return matrix_bags(block, others)

    def _numbers(self, block: Block, parsed: dict[str, Floats]) -> Floats:
        names = [feature.column for feature in self.schema.numbers]
        if isinstance(block, Matrix):
            plain = [name for name in names if name not in parsed]
            matrix = block.floats([name_position(self.names[name]) for name in plain])
            if not parsed:
                return matrix
            parsed = parsed | dict(zip(plain, matrix.T, strict=True))
        columns = [
            _hour(parsed[name]) if aspect == "hour" else parsed[name]
            for name, aspect in self.schema.numbers
        ]
        return np.array(columns).reshape(len(names), len(block)).T.copy()

    def _without_huge(
        self, block: Block, numbers: Floats, invalid: InvalidCells
    ) -> tuple[Floats, InvalidCells]:
        huge = abs(numbers) > np.float64(LARGEST_NUMBER)
        for j in np.flatnonzero(huge.any(axis=0)):
            column, more = self.names[self.schema.numbers[j].column], InvalidCells()
            more.add(column, "number", as_batch(block, [column]), np.flatnonzero(huge[:, j]))
            invalid += more
        return np.where(huge, np.nan, numbers), invalid


@dataclass(frozen=True, eq=False)
class _CellReader:
    """Reads one column's cells singly: plain ones at once, and others as a batch of one row."""

    column: str
    kind: str
    learned: Notation
    hourly: bool = False

    def level(self, cell: Any) -> Levels:
        if isinstance(cell, str) and not (
            self.learned.booleans or self.learned.missing or NOT_PLAIN.search(cell)
        ):
            return Levels(np.ones(1, np.int32), [MISSING, str(cell)])
        return _levels(self._batch(cell), self.column)

    def number(self, cell: Any) -> tuple[float, bool]:
        """The cell as a number, or a date as days, and whether it is valid."""
        if isinstance(cell, np.number) and cell.dtype.kind != "m":
            cell = cell.item()
        dated = self.kind == "date"
        value = plain_day(cell, self.learned.local_time) if dated else plain_number(cell)
        if value is not None and not (self.learned.missing and self._may_be_marker(cell, value)):
            return value, True
        is_nan = isinstance(cell, float) and cell != cell  # each would be remembered anew
        return _remembered(_CellReader._odd_number, self, None if is_nan else cell)

    def _may_be_marker(self, cell: Any, value: float) -> bool:
        markers = self.learned.missing
        return value in marked_numbers(markers) or str(cell)[:10] in (each[:10] for each in markers)

    def _odd_number(self, cell: Any) -> tuple[float, bool]:
        read = _days if self.kind == "date" else Batch.numbers
        values, invalid = read(self._batch(cell), self.column)
        return float(values[0]), not len(invalid)

    def _batch(self, cell: Any) -> Batch:
        batch = Records([{self.column: cell}]).batch([self.column])
        return batch.following({self.column: self.learned})


def _remembered(read: Callable[[_CellReader, Any], T], reader: _CellReader, cell: Any) -> T:
    small = len(cell) <= _LONGEST_REMEMBERED if type(cell) is str else isinstance(cell, _SCALARS)
    return _memo(read, reader, cell) if small else read(reader, cell)


@lru_cache(_REMEMBERED_CELLS, typed=True)
def _memo(read: Callable[..., Any], *arguments: Any) -> Any:
    return read(*arguments)


def _joined(cells: Sequence[Levels]) -> Levels:
    """Single cells as a column. Equal ones are mostly one object, as they were remembered."""
    if len(cells) == 1:
        return cells[0]
    places: dict[Levels, int] = {}
    codes = np.array([places.setdefault(cell, len(places) + 1) for cell in cells], np.int32)
    return Levels(codes, [MISSING, *(cell.names[cell.codes[0]] for cell in places)])


def _calendar(day: float | None) -> list[Levels]:
    return _weekday_and_month(np.array([day], dtype=float))


def _levels(batch: Batch, column: str) -> Levels:
    codes, names = batch.levels(column)
    return Levels(codes + 1, [MISSING, *names.to_list()])


def _days(batch: Batch, column: str) -> tuple[Floats, Ints]:
    """In a column known to hold dates, a five-digit number is a spreadsheet's serial day."""
    days, unfit = batch.dates(column)
    if not len(unfit):
        return days, unfit
    serials = batch.take(unfit).texts(column).str.extract(r"^[1-7][0-9]{4}(?:[.,][0-9]+)?$", 0)
    days[unfit] = serials.str.replace(",", ".").cast(float).to_numpy() - _SERIAL_OF_1970
    return days, unfit[np.isnan(days[unfit])]


def _hour(days: Any) -> Any:
    """To the second, since days as a float would make 06:00 a little less on some dates."""
    return np.rint(days % 1 * 86_400) % 86_400 / 3_600


def _weekday_and_month(days: Floats) -> list[Levels]:
    known = ~np.isnan(days)
    whole = np.floor(np.where(known, days, 0)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return [
        Levels(((count % len(names) + 1) * known).astype(np.int32), [MISSING, *names])
        for count, names in ((whole, WEEKDAYS), (months, MONTHS))
    ]


def _extent(numbers: Floats) -> Floats:
    extent = no_extent(numbers.shape[1])
    _widen(extent[0], extent[1], numbers)
    return extent


@kernel
def _widen(low: Floats, high: Floats, numbers: Floats) -> None:
    for i in range(len(numbers)):
        for j in range(numbers.shape[1]):
            value = numbers[i, j]
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
