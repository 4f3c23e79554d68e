"""From cells to features, by a model's schema."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.columns.notation import UNKNOWN
from minrisk.compiled import kernel
from minrisk.errors import MinriskError, counted, listed, quoted, warn
from minrisk.files import Batch, match_columns
from minrisk.table.data.blocks import Block, Matrix, Records, as_batch, name_position
from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.features.rows import MISSING, Bags, Features, Levels, no_extent
from minrisk.table.features.schema import PRESENCE, Column, Schema
from minrisk.table.features.transformers import (
    PLAIN_NUMBERS,
    TRANSFORMERS,
    Category,
    Number,
    remembered_level,
)
from minrisk.table.features.words import matrix_bags, text_bags

T = TypeVar("T")
Cells: TypeAlias = tuple[Floats, list[Levels], list[str | None]]

_NAMED_CELLS = 5  # enough to show a pattern, in a warning of a line or two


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
            more = f"; and {count - len(cells):,} more" if count > len(cells) else ""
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
        self._amounts: dict[str, Number] = {}
        columns_by_name = {column.name: column for column in schema.columns}
        self._transformers = [
            TRANSFORMERS[schema.used[name]](columns_by_name[name], self.names[name])
            for name in needed
        ]
        plain = [
            t for t in self._transformers if type(t) is Number and not t.column.notation.missing
        ]
        self._categories = [each for each in self._transformers if type(each) is Category]
        self._is_usual = len(plain) + len(self._categories) == len(schema.used)
        self._number_sources = [each.source for each in plain]
        self._category_sources = [each.source for each in self._categories]

    def numbers(self, block: Block | Records, column: str) -> Floats:
        """One of the table's columns as numbers, NaN where there is none, in the model's notation.

        The model need not use it: a column that only a cost names was in the training file too.
        """
        if column not in self._amounts:
            known = match_columns([column], self.schema.notations).get(column, "")
            learned = self._learned.get(column) or self.schema.notations.get(known, UNKNOWN)
            self._amounts[column] = Number(Column(column, "number", notation=learned), column)
        amount = self._amounts[column]
        if isinstance(block, Records):
            return np.array(
                [amount.transform_one(c) or [np.nan] for c in block.cells(column)]
            ).ravel()
        notations = self._learned | {column: amount.column.notation}
        return as_batch(block, [column]).following(notations).numbers(column)[0]

    def encode(self, block: Block | Records) -> tuple[Features, InvalidCells]:
        """The rows' features, and the cells that did not fit their column."""
        if isinstance(block, Records):
            return self._encode_records(block) or self.encode(block.batch(self.names.values()))
        transformers = self._transformers
        if isinstance(block, Matrix):  # its plain numbers are taken as they are
            transformers = [
                t for t in transformers if type(t) is not Number or t.column.notation.missing
            ]
        batch = as_batch(block, (each.source for each in transformers)).following(self._learned)
        invalid = InvalidCells()
        parsed: dict[str, list[Floats]] = {}
        categories: list[Levels] = []
        texts: dict[str, Bags] = {}
        for transformer in transformers:
            column = transformer.column
            features, unfit = transformer.transform(batch)
            invalid.add(transformer.source, column.kind, batch, unfit)
            for feature in features:
                if isinstance(feature, Levels):
                    categories.append(feature)
                elif isinstance(feature, pl.Series):
                    texts[column.name] = text_bags(feature, column.notation.separator)
                else:
                    parsed.setdefault(column.name, []).append(feature)
        bags = [texts.get(name) or self._presence(block) for name, _ in self.schema.texts]
        numbers = self._numbers(block, parsed)
        if self.schema.given:
            sources = [each.source for each in self._transformers]
            numbers = self.schema.given.checked(numbers, sources, block)
        extent = _extent(numbers)
        if (abs(extent[:, extent[0] <= extent[1]]) > LARGEST_NUMBER).any():
            numbers, invalid = self._without_huge(block, numbers, invalid)
            extent = _extent(numbers)
        return Features(self.schema, numbers, categories, bags, extent), invalid

    def encode_one(self, row: Mapping[str, Any]) -> Cells | None:
        """A row's numbers [1, feature], levels and texts; None if it earns a warning or an error.

        The numbers may still be past `LARGEST_NUMBER`.
        """
        try:
            cells = self._usual_cells(row) or self._any_cells(row)
            if cells and (given := self.schema.given):
                sources = [each.source for each in self._transformers]
                return given.checked(cells[0], sources, Records([row])), [], []
        except (KeyError, OverflowError, MinriskError):
            return None
        return cells

    def _usual_cells(self, row: Mapping[str, Any]) -> Cells | None:
        """Those of plain numbers and remembered levels, with no step in Python for each."""
        numbers = [*map(row.__getitem__, self._number_sources)]
        if not (self._is_usual and PLAIN_NUMBERS.issuperset(map(type, numbers))):
            return None
        try:
            cells = map(row.__getitem__, self._category_sources)
            levels = [*map(remembered_level, self._categories, cells)]
        except TypeError:  # a cell that cannot be remembered
            return None
        return np.array([numbers], float), levels, []

    def _any_cells(self, row: Mapping[str, Any]) -> Cells | None:
        if len(self._transformers) < len(self.schema.used):
            return None
        numbers, levels, texts = [], [], []
        for transformer in self._transformers:
            if (features := transformer.transform_one(row[transformer.source])) is None:
                return None
            for feature in features:
                if isinstance(feature, float):
                    numbers.append(feature)
                elif isinstance(feature, Levels):
                    levels.append(feature)
                else:
                    texts.append(feature)
        return np.array([numbers], float), levels, texts

    def _encode_records(self, records: Records) -> tuple[Features, InvalidCells] | None:
        """`encode` a row at a time; None if one earns a warning or an error."""
        rows = [cells for row in records.mappings if (cells := self.encode_one(row))]
        if len(rows) < max(len(records), 1):
            return None
        by_row, levels, texts = zip(*rows, strict=True)
        numbers = np.concatenate(by_row)
        if np.count_nonzero(abs(numbers) > LARGEST_NUMBER):
            return None
        categories = [*map(_join_cells, zip(*levels, strict=True))] if rows[1:] else levels[0]
        bags = [
            text_bags(pl.Series(cells, dtype=pl.String), self.schema.notations[column].separator)
            for (column, _), cells in zip(self.schema.texts, zip(*texts, strict=True), strict=True)
        ]
        return Features(self.schema, numbers, categories, bags, _extent(numbers)), InvalidCells()

    def _presence(self, block: Block) -> Bags:
        if not isinstance(block, Matrix):
            raise MinriskError("This model learned from a sparse matrix, and needs a matrix.")
        return matrix_bags(block, list(self.schema.positions.values()))

    def _numbers(self, block: Block, parsed: dict[str, list[Floats]]) -> Floats:
        """[row, feature], from each column's `parsed` numbers and a matrix's plain ones."""
        names = dict.fromkeys(feature.column for feature in self.schema.numbers)
        if isinstance(block, Matrix):
            plain = [name for name in names if name not in parsed]
            matrix = block.floats([name_position(self.names[name]) for name in plain])
            if not parsed:
                return matrix
            parsed = parsed | {name: [own] for name, own in zip(plain, matrix.T, strict=True)}
        columns = [feature for name in names for feature in parsed[name]]
        return np.array(columns).reshape(len(columns), len(block)).T.copy()

    def _without_huge(
        self, block: Block, numbers: Floats, invalid: InvalidCells
    ) -> tuple[Floats, InvalidCells]:
        huge = abs(numbers) > np.float64(LARGEST_NUMBER)
        for j in np.flatnonzero(huge.any(axis=0)):
            column, more = self.names[self.schema.numbers[j].column], InvalidCells()
            more.add(column, "number", as_batch(block, [column]), np.flatnonzero(huge[:, j]))
            invalid += more
        return np.where(huge, np.nan, numbers), invalid


def _join_cells(cells: Sequence[Levels]) -> Levels:
    """Single cells as a column. Equal ones are mostly one object, as they were remembered."""
    places: dict[Levels, int] = {}
    codes = np.array([places.setdefault(cell, len(places) + 1) for cell in cells], np.int32)
    return Levels(codes, [MISSING, *(cell.names[cell.codes[0]] for cell in places)])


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
