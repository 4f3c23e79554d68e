"""From cells to features, by a model's schema."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.errors import MinriskError, counted, listed, quoted, warn
from minrisk.files import Batch, match_columns
from minrisk.table.data.blocks import Block, Matrix, name_position
from minrisk.table.features.rows import MISSING, Bags, Features, Levels, no_extent
from minrisk.table.features.schema import PRESENCE, Schema
from minrisk.table.features.words import matrix_bags, text_bags
from minrisk.table.limits import LARGEST_NUMBER

_NAMED_MISFITS = 5
_SERIAL_OF_1970 = 25_569
_WEEKDAYS = "Thursday Friday Saturday Sunday Monday Tuesday Wednesday".split()  # from 1970-01-01
_MONTHS = (
    "January February March April May June July August September October November December"
).split()


@dataclass(frozen=True)
class InvalidCells:
    """Cells that did not fit their column: by column and kind, how many, and the first few."""

    found: dict[tuple[str, str], tuple[int, list[str]]] = field(default_factory=dict)

    def add(self, column: str, kind: str, batch: Batch, positions: Ints) -> None:
        if len(positions):
            first = batch.take(positions[:_NAMED_MISFITS])
            cells = [
                f"{quoted(cell)} in {first.where(i)}" for i, cell in enumerate(first.texts(column))
            ]
            self.found[column, kind] = len(positions), cells

    def __add__(self, other: Self) -> Self:
        found = dict(self.found)
        for key, (count, cells) in other.found.items():
            before, earlier = found.get(key, (0, []))
            found[key] = before + count, (earlier + cells)[:_NAMED_MISFITS]
        return type(self)(found)

    def report(self) -> None:
        for (column, kind), (count, cells) in self.found.items():
            more = f"; and {count - len(cells):,} more" * (count > len(cells))
            warn(
                f"The column {quoted(column)} holds {kind}s, so {counted(count, 'cell')} "
                f"that did not fit counted as missing: {'; '.join(cells)}{more}."
            )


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

    def encode(self, block: Block) -> tuple[Features, InvalidCells]:
        invalid = InvalidCells()
        kinds = self.schema.used
        if isinstance(block, Matrix):
            batch = block.batch(c for name, c in self.names.items() if kinds[name] != "number")
        else:
            batch = block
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
            elif batch is block:
                parsed[name], unfit = batch.numbers(column)
                invalid.add(column, kind, batch, unfit)
        numbers = self._numbers(block, parsed)
        extent = _extent(numbers)
        if (abs(extent[:, extent[0] <= extent[1]]) > LARGEST_NUMBER).any():
            numbers, invalid = self._without_huge(block, numbers, invalid)
            extent = _extent(numbers)
        return Features(self.schema, numbers, categories, texts, extent), invalid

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
        return np.array([parsed[name] for name in names]).reshape(len(names), len(block)).T.copy()

    def _without_huge(
        self, block: Block, numbers: Floats, invalid: InvalidCells
    ) -> tuple[Floats, InvalidCells]:
        huge = abs(numbers) > np.float64(LARGEST_NUMBER)
        for j in np.flatnonzero(huge.any(axis=0)):
            column, more = self.names[self.schema.numbers[j].column], InvalidCells()
            batch = block.batch([column]) if isinstance(block, Matrix) else block
            more.add(column, "number", batch, np.flatnonzero(huge[:, j]))
            invalid += more
        return np.where(huge, np.nan, numbers), invalid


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


def _weekday_and_month(days: Floats) -> list[Levels]:
    known = ~np.isnan(days)
    whole = np.floor(np.where(known, days, 0)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return [
        Levels(((count % len(names) + 1) * known).astype(np.int32), [MISSING, *names])
        for count, names in ((whole, _WEEKDAYS), (months, _MONTHS))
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
