"""A class for each kind of column, which turns its cells into the features that `Feature` lists."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias, cast

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.columns.cells import BOOLEANS, NOT_PLAIN, holds_text, marked_numbers
from minrisk.columns.dates import (
    ISO,
    MICROSECONDS_A_DAY,
    MONTHS,
    SERIAL_OF_1970,
    WEEKDAYS,
    marks_in,
    needs_rewriting,
)
from minrisk.columns.notation import Notation
from minrisk.columns.numerals import readings
from minrisk.columns.timeline import century, spans_zones
from minrisk.files import Batch
from minrisk.table.data.blocks import Records, text_of
from minrisk.table.data.labels import level_key
from minrisk.table.features.rows import MISSING, Levels
from minrisk.table.features.schema import Column

# A column's features in the schema's order, and the rows whose cells do not fit it.
Transformed: TypeAlias = tuple[Sequence[Floats | Levels | pl.Series], Ints]
# The same for one cell, or None if it does not fit. A text is a string, or None if it is missing.
OneRow: TypeAlias = tuple[float | Levels | str | None, ...] | None

_REMEMBERED_CELLS = 1 << 15  # for single rows: the levels of a wide model, in about 20 MB
_LONGEST_REMEMBERED = 200  # characters; longer text is prose, which does not come again
_SCALARS = (int, float, type(None), np.number, np.bool_, date, time, timedelta, Decimal)
PLAIN_NUMBERS = frozenset({float, int, bool, type(None), np.float64, np.int64})  # as NumPy reads
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ALL_FIT: Ints = np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class Transformer(ABC):
    """Reads a model's `column` from the column `source` of some table."""

    column: Column
    source: str

    @staticmethod
    def fit(column: Column, sample: Batch) -> Column:
        """The column, with what only its kind can tell of its notation."""
        return column

    @abstractmethod
    def transform(self, batch: Batch) -> Transformed:
        """The features of a batch that follows the model's notations."""

    @abstractmethod
    def transform_one(self, cell: Any) -> OneRow:
        """The features of one cell. A plain one is spared the fixed cost of Polars."""

    def _through_batch(self, cell: Any) -> OneRow:
        """`transform_one` for a cell that needs care: as a batch of one row, and remembered."""
        if isinstance(cell, float) and cell != cell:  # each NaN would be remembered anew
            cell = None
        small = _is_small(cell)
        return _memo(_transform_alone, self, cell) if small else _transform_alone(self, cell)

    def _may_be_marker(self, cell: Any, value: float) -> bool:
        if not (markers := self.column.notation.missing):
            return False
        return value in marked_numbers(markers) or str(cell)[:10] in (each[:10] for each in markers)


class Number(Transformer):
    @staticmethod
    def fit(column: Column, sample: Batch) -> Column:
        return replace(column, notation=with_flags(column.notation, sample.numbers(column.name)[0]))

    def transform(self, batch: Batch) -> Transformed:
        values, unfit = batch.numbers(self.source)
        return [values], unfit

    def transform_one(self, cell: Any) -> OneRow:
        if type(cell) in (float, int) and abs(cell) < 1e308 and not self.column.notation.missing:
            return (float(cell),)  # as most are
        value = cell.item() if isinstance(cell, np.number) and cell.dtype.kind != "m" else cell
        if isinstance(value, str):
            found = readings(value.removesuffix(self.column.notation.unit))
            value = found[0] if len(found) == 1 else None
        is_plain = isinstance(value, int | float) and abs(value) < 1e308
        if is_plain and not self._may_be_marker(cell, value):
            return (float(value),)
        return self._through_batch(cell)


class Category(Transformer):
    @staticmethod
    def fit(column: Column, sample: Batch) -> Column:
        sample.check_na(column.name)
        booleans = _booleans(sample.levels(column.name)[1].to_list())
        mark = column.notation.decimal or "."  # or each file would read the level `1,000` its way
        return replace(column, notation=replace(column.notation, decimal=mark, booleans=booleans))

    def transform(self, batch: Batch) -> Transformed:
        codes, names, spellings = batch.spelled_levels(self.source)
        return [Levels(codes + 1, [MISSING, *names], spellings)], _ALL_FIT

    def transform_one(self, cell: Any) -> OneRow:
        has_rules = self.column.notation.booleans or self.column.notation.missing
        if isinstance(cell, str) and not (has_rules or NOT_PLAIN.search(cell)):
            return _level(cell) if len(cell) > _LONGEST_REMEMBERED else _memo(_level, cell)
        return self._through_batch(cell)


class Date(Transformer):
    @staticmethod
    def fit(column: Column, sample: Batch) -> Column:
        name, notation = column.name, column.notation
        notation = replace(notation, century=century(sample, name, notation))
        notation = replace(notation, local_time=spans_zones(sample, name, notation))
        days = sample.following({name: notation}).dates(name)[0]
        if holds_text(sample.frame[name].dtype):
            dates = sample.texts(name).filter(days == days)
            notation = replace(notation, marks=marks_in(dates), rewritten=needs_rewriting(dates))
        hours = days % 1 * 24
        hours = np.unique(hours[hours >= 0].round(4))
        # Days that were shifted to UTC all have one time, or with summer time two an hour apart.
        hourly = np.diff(hours).round(3).tolist() not in ([], [1], [23])
        return replace(column, notation=notation, hourly=hourly)

    def transform(self, batch: Batch) -> Transformed:
        days, unfit = batch.dates(self.source)
        if len(unfit):  # among dates, a five-digit number is a spreadsheet's serial day
            texts = batch.take(unfit).texts(self.source)
            serials = texts.str.extract(r"^[1-7][0-9]{4}(?:[.,][0-9]+)?$", 0).str.replace(",", ".")
            days[unfit] = serials.cast(float).to_numpy() - SERIAL_OF_1970
            unfit = unfit[np.isnan(days[unfit])]
        return [*self._numbers(days), *_weekday_and_month(days)], unfit

    def transform_one(self, cell: Any) -> OneRow:
        moment = cell
        if isinstance(cell, str) and ISO.fullmatch(cell):
            with suppress(ValueError):
                moment = datetime.fromisoformat(cell)
        if not isinstance(moment, date) or moment != moment:
            return self._through_batch(cell)
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if self.column.notation.local_time or not moment.tzinfo:
            moment = moment.replace(tzinfo=UTC)
        day = float((moment - _EPOCH) // timedelta(microseconds=1)) / MICROSECONDS_A_DAY
        if self._may_be_marker(cell, day):
            return self._through_batch(cell)
        return *self._numbers(day), *_memo(_weekday_and_month, day // 1)

    def _numbers(self, days: Any) -> list[Any]:
        """The hour is to the second, since a float would make 06:00 a little less on some dates."""
        return [days, np.rint(days % 1 * 86_400) % 86_400 / 3_600] if self.column.hourly else [days]


class Text(Transformer):
    def transform(self, batch: Batch) -> Transformed:
        texts = batch.texts(self.source)
        return [texts.str.len_chars().to_numpy().astype(float), texts], _ALL_FIT

    def transform_one(self, cell: Any) -> OneRow:
        text = text_of(self.source, cell)
        return math.nan if text is None else float(len(text)), text


TRANSFORMERS: dict[str, type[Number | Category | Date | Text]] = {
    "number": Number,
    "category": Category,
    "date": Date,
    "text": Text,
}


def with_flags(notation: Notation, values: Floats) -> Notation:
    """The notation of these numbers. Where all are 0 or 1, words for false and true match them."""
    are_flags = ((values == 0) | (values == 1) | np.isnan(values)).all()
    return replace(notation, booleans=("0", "1")) if are_flags else notation


def _booleans(levels: list[str]) -> tuple[str, ...]:
    """The column's words for false and true. One short word alone, such as `F`, shows nothing."""
    spelled = {level.lower(): level for level in levels}
    for pair in BOOLEANS:
        sure = len(spelled) == 2 or (spelled and len(pair[0]) > 1)
        if sure and set(spelled) <= set(pair) and len({*map(level_key, levels)}) == len(spelled):
            return tuple(spelled.get(word, word) for word in pair)
    return ()


def _level(name: str) -> OneRow:
    return (Levels(np.ones(1, np.int32), [MISSING, str(name)]),)


def _weekday_and_month(days: Floats | float) -> list[Levels]:
    known = ~np.isnan(np.atleast_1d(days))
    whole = np.floor(np.where(known, days, 0)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return [
        Levels(((count % len(names) + 1) * known).astype(np.int32), [MISSING, *names])
        for count, names in ((whole, WEEKDAYS), (months, MONTHS))
    ]


def _transform_alone(transformer: Transformer, cell: Any) -> OneRow:
    source = transformer.source
    batch = Records([{source: cell}]).batch([source])
    features, unfit = transformer.transform(batch.following({source: transformer.column.notation}))
    if len(unfit):
        return None
    return tuple(
        Levels(each.codes, each.names) if isinstance(each, Levels) else float(each[0])
        for each in features
    )


def _is_small(cell: Any) -> bool:
    return len(cell) <= _LONGEST_REMEMBERED if type(cell) is str else isinstance(cell, _SCALARS)


@lru_cache(_REMEMBERED_CELLS, typed=True)
def remembered_level(category: Category, cell: Any) -> Levels:
    """`transform_one`, straight from the cache. Raises TypeError for a cell too large to keep."""
    if not _is_small(cell):
        raise TypeError(cell)
    (level,) = cast(tuple[Levels], category.transform_one(cell))
    return level


@lru_cache(_REMEMBERED_CELLS, typed=True)
def _memo(work: Callable[..., Any], *arguments: Any) -> Any:
    return work(*arguments)
