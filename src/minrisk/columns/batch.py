"""Some rows of a table, which know where they came from and how their file spells things."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from minrisk.arrays import Floats, Ints, Mask, Positions
from minrisk.columns.arrow import plain
from minrisk.columns.cells import (
    Levels,
    Reading,
    Spelled,
    as_text,
    factorise,
    holds_text,
    levels_alone,
)
from minrisk.columns.names import find_column
from minrisk.columns.notation import UNKNOWN, Clues, Notation, departure
from minrisk.columns.reader import ColumnReader, MixedReader
from minrisk.columns.together import bare_numerals
from minrisk.errors import MinriskError, quoted

NamedLevels = tuple[Ints, list[str], Spelled]

_ROWS_FOR_PYTHON = 1_000  # it numbers so many texts before Polars has started
_FEW_ROWS = 20_000  # beyond, the fixed cost of Polars is small beside that of the rows


@dataclass(frozen=True)
class Backing:
    """What a batch can still get from the block of the file that it was read from."""

    full_rows: Callable[[Positions], pl.DataFrame] | None = None
    json_lines: pl.Series | None = None  # each row's own line
    mixed_cells: Mapping[str, pl.DataFrame] | None = None  # a sheet's columns, split by type


class Batch:
    """Rows with their cells as they were, in `frame`, and readers that interpret a column.

    >>> batch = Batch(pl.DataFrame({"pay": ["$1,200.50", "n/a", "lots"]}))
    >>> values, invalid = batch.numbers("pay")
    >>> values.tolist(), batch.where(invalid[0])
    ([1200.5, nan, nan], 'row 2')
    """

    _learned: Mapping[str, Notation] = {}
    _departed = UNKNOWN

    def __init__(
        self,
        frame: pl.DataFrame,
        *,
        file: str | NDArray[np.object_] = "",
        rows: NDArray[np.intp] | None = None,
        notations: Mapping[str, Clues] | None = None,
        backing: Backing | None = None,
        done: float = 1.0,
    ) -> None:
        self.frame = frame
        self.done = done  # the share of the table that has been read
        self.backing = backing or Backing()
        self._rows = np.arange(frame.height) if rows is None else rows
        self._files = np.broadcast_to(np.asarray(file, dtype=object), self._rows.shape)
        self._notations = notations or {}

    def __len__(self) -> int:
        return len(self._rows)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "backing": Backing()}

    @property
    def row_numbers(self) -> NDArray[np.intp]:
        """Each row's number, as `where` gives it."""
        return self._rows

    def where(self, position: int | np.integer[Any]) -> str:
        """A row's place, for a message: as a spreadsheet shows it, or from 0 in a frame."""
        file, row = self._files[position], self._rows[position]
        return f"{file}, row {row}" if file else f"row {row}"

    def refuse(self, wrong: Mask, column: str, rule: str) -> None:
        """Raise an error for the first of a column's `wrong` cells, which breaks this `rule`."""
        if len(places := np.flatnonzero(wrong)):
            cell = self.take(places[:1]).texts(column)[0]
            found = "cell is empty" if cell is None else f"is {quoted(cell)}"
            raise MinriskError(
                f"{self.where(places[0])}, column {quoted(column)}: {rule}, but this {found}."
            )

    def take(self, positions: ArrayLike) -> Batch:
        """The rows at `positions`, or where a mask is true."""
        chosen = self._positions(positions)
        return self._subset(self.frame[chosen], chosen)

    def stretches(self, size: int) -> Iterator[Batch]:
        """The rows, at most `size` at a time. Unlike `take`'s, they can be written as they were."""
        if len(self) <= size:
            yield self
            return
        lines, mixed = self.backing.json_lines, self.backing.mixed_cells
        for start in range(0, len(self), size):
            part = self.take(np.arange(start, min(start + size, len(self))))
            part.backing = Backing(
                json_lines=None if lines is None else lines.slice(start, size),
                mixed_cells=mixed and {n: each.slice(start, size) for n, each in mixed.items()},
            )
            yield part

    def full_rows(self, positions: ArrayLike) -> Batch:
        """The rows at `positions` with all of the table's columns, read or not."""
        if self.backing.full_rows is None:
            return self.take(positions)
        chosen = self._positions(positions)
        return self._subset(self.backing.full_rows(chosen), chosen)

    def _positions(self, positions: ArrayLike) -> Positions:
        chosen = np.asarray(positions)
        return np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)

    def _subset(self, frame: pl.DataFrame, chosen: Positions) -> Batch:
        return Batch(
            _copy_text(frame) if 2 * len(chosen) < len(self) else frame,
            file=self._files[chosen],
            rows=self._rows[chosen],
            notations=self._notations,
            done=self.done,
        )

    @staticmethod
    def concat(batches: Iterable[Batch]) -> Batch:
        """The rows of all the batches, in order, even if they come from unlike files."""
        return _join(list(batches))

    def with_frame(
        self, frame: pl.DataFrame, notations: Mapping[str, Clues], backing: Backing
    ) -> Batch:
        """The same rows of the same file, with other columns."""
        return Batch(
            frame,
            file=self._files,
            rows=self._rows,
            notations=notations,
            backing=backing,
            done=self.done,
        )

    def with_column(self, cells: pl.Series) -> Batch:
        """The rows, with these cells in place of the column of their name."""
        return self.with_frame(self.frame.with_columns(cells), self._notations, Backing())

    def following(self, learned: Mapping[str, Notation]) -> Batch:
        """The same rows, read in the `learned` notations wherever they show no other."""
        batch = copy(self)
        batch._learned, batch._departed = learned, departure(self._notations, learned)
        return batch

    def dtype(self, column: str) -> pl.DataType:
        """The type of a column's cells, as one of Polars' own."""
        return plain(self._cells(column)).dtype

    def notation(self, column: str) -> Notation:
        """What a model should remember of a column's notation, whatever its kind."""
        return self._reader(column).notation()

    def numerals(self, columns: Iterable[str]) -> Iterator[tuple[str, Floats, Notation]]:
        """`numbers` and `notation` at once, for the file's columns that need no more care."""
        likely = {
            name: clues.likely
            for name in columns
            if (clues := self._notations.get(name))
            and clues.likely.decimal == "."
            and not (clues.guessed or clues.clear.missing)
            and self.frame.get_column(name).dtype == pl.String
        }
        for name, values, marked in bare_numerals(self.frame, list(likely)) if likely else ():
            yield name, values, Notation("." if marked else None, likely[name].date_order)

    def numbers(
        self, column: str, way_out: str = "Give --decimal . or --decimal ,"
    ) -> tuple[Floats, Positions]:
        """The column's numbers, NaN where there is none, and where its cells do not fit."""
        problem = "may have a decimal mark or a thousands separator"
        return self._refuse_ambiguous(column, self._reader(column).numbers(), problem, way_out)

    def dates(self, column: str) -> tuple[Floats, Positions]:
        """The column's days since 1970, NaN where there is none, and where its cells do not fit."""
        problem = "may have the day or the month first"
        way_out = "Give --date-order dmy or mdy"
        return self._refuse_ambiguous(column, self._reader(column).dates(), problem, way_out)

    def levels(self, column: str) -> Levels:
        """Each row's position among the column's distinct values (-1 if missing), and those."""
        if not self._learned:
            self.check_na(column)
        if (found := self._few_levels(column)) is None:
            return self._reader(column).levels()[:2]
        return found[0], pl.Series(found[1], dtype=pl.String)

    def spelled_levels(self, column: str) -> NamedLevels:
        """`levels` as a list, and the distinct cells beside the level that each was read as."""
        if (found := self._few_levels(column)) is not None:
            return found
        codes, names, spellings = self._reader(column).levels()
        return codes, names.to_list(), spellings

    def _few_levels(self, column: str) -> NamedLevels | None:
        """`spelled_levels` without the fixed cost of Polars, where the cells need no care."""
        learned = self._learned.get(column, UNKNOWN)
        found = None if learned.missing else self._distinct_texts(column)
        if found is None or (spelled := levels_alone(found[1], learned)) is None:
            return None
        codes, texts = found
        if spelled == texts:
            return codes, texts, ((texts, texts),)
        merged, names = _factorise_list([*spelled, None])
        return merged[codes], names, ((texts, spelled),)

    def _distinct_texts(self, column: str) -> tuple[Ints, list[str]] | None:
        """`factorise`, if the column is short, and holds text with the usual markers."""
        reader = self._own_reader(column)
        if len(self) > _FEW_ROWS or reader.learned.missing or not holds_text(reader.column.dtype):
            return None
        if len(self) > _ROWS_FOR_PYTHON or reader.column.dtype != pl.String:
            codes, distinct = factorise(reader.cells())
            return codes, distinct.to_list()
        return _factorise_list(reader.column.to_list())

    def check_na(self, column: str) -> None:
        """Warn where `NA` counts as missing, though it may be Namibia or North America."""
        self._reader(column).check_na()

    def texts(self, column: str, positions: Positions | None = None) -> pl.Series:
        """The column, or its cells at some `positions`, as free text with null for missing."""
        return self._reader(column).texts(positions)

    def _refuse_ambiguous(
        self, column: str, reading: Reading, problem: str, way_out: str
    ) -> tuple[Floats, Positions]:
        """Refuse an ambiguous cell, unless its column is mostly something else anyway."""
        values, invalid, ambiguous = reading
        unreadable = len(invalid) - len(ambiguous)
        if len(ambiguous) and len(ambiguous) + np.isfinite(values).sum() > unreadable:
            first = int(ambiguous[0])
            way_out = way_out if self._files[first] else "Convert the column"
            cell = self.texts(column)[first]
            raise MinriskError(
                f"{self.where(first)}, column {quoted(column)}: {quoted(cell)} {problem}, "
                f"and the first rows do not show which. {way_out} to settle it."
            )
        return values, invalid

    def _reader(self, column: str) -> ColumnReader | MixedReader:
        return self._own_reader(column)

    def _cells(self, column: str) -> pl.Series:
        found: pl.Series | None = self.frame.get_column(column, default=None)
        if found is None:
            return self.frame.get_column(find_column(column, self.frame.columns))
        return found

    def _own_reader(self, column: str) -> ColumnReader:
        found = self._cells(column)
        clues, learned = self._notations.get(found.name), self._learned.get(column, UNKNOWN)
        if clues and clues.clear.missing:  # the markers that the user now gives
            learned = replace(learned, missing=clues.clear.missing)
        return ColumnReader(found, clues, learned, self._departed)


class _Mixed(Batch):
    """Rows from files that differ in types or notation, so that each piece is read its own way.

    `order` gives each row's position in the pieces laid end to end.
    """

    def __init__(self, pieces: Sequence[Batch], order: Positions) -> None:
        self.pieces, self.order = pieces, order
        self.done, self.backing = max(piece.done for piece in pieces), Backing()
        self._rows = np.concatenate([piece._rows for piece in pieces])[order]
        self._files = np.concatenate([piece._files for piece in pieces])[order]

    @cached_property
    def frame(self) -> pl.DataFrame:  # type: ignore[override]
        schemas = [piece.frame.schema for piece in self.pieces]
        unlike = [name for name in schemas[0] if len({schema[name] for schema in schemas}) > 1]
        frames = [
            piece.frame.with_columns(
                as_text(piece._own_reader(name).cells()).alias(name) for name in unlike
            )
            for piece in self.pieces
        ]
        return pl.concat(frames, how="diagonal")[self.order]

    def take(self, positions: ArrayLike) -> Batch:
        kept, order = np.unique(self.order[self._positions(positions)], return_inverse=True)
        pieces, start = [], 0
        for piece in self.pieces:
            pieces.append(piece.take(kept[(kept >= start) & (kept < start + len(piece))] - start))
            start += len(piece)
        return _Mixed(pieces, order)

    def with_column(self, cells: pl.Series) -> Batch:
        rows = np.unique(self.order, return_index=True)[1]  # in the order of the pieces
        own = np.split(rows, np.cumsum([len(piece) for piece in self.pieces[:-1]], dtype=int))
        pairs = zip(self.pieces, own, strict=True)
        return _Mixed([piece.with_column(cells.gather(at)) for piece, at in pairs], self.order)

    def following(self, learned: Mapping[str, Notation]) -> Batch:
        batch = _Mixed([piece.following(learned) for piece in self.pieces], self.order)
        batch._learned = learned
        return batch

    def numerals(self, columns: Iterable[str]) -> Iterator[tuple[str, Floats, Notation]]:
        return iter(())

    def _distinct_texts(self, column: str) -> None:
        return None

    def _reader(self, column: str) -> MixedReader:
        return MixedReader([piece._own_reader(column) for piece in self.pieces], self.order)


def _factorise_list(texts: Iterable[str | None]) -> tuple[Ints, list[str]]:
    places: dict[str, int] = {}
    codes = [-1 if text is None else places.setdefault(text, len(places)) for text in texts]
    return np.array(codes, np.int32), [*places]


def _join(batches: list[Batch]) -> Batch:
    """Stack the pieces that read alike, and keep the others apart."""
    if len(batches) < 2:
        return batches[0] if batches else Batch(pl.DataFrame())
    pieces: list[Batch] = []
    orders, start = [], 0
    for batch in batches:
        own = batch.pieces if isinstance(batch, _Mixed) else [batch]
        orders.append(start + (batch.order if isinstance(batch, _Mixed) else np.arange(len(batch))))
        pieces += own
        start += sum(map(len, own))
    leaders: list[Batch] = []
    groups = []
    for piece in pieces:
        alike = (i for i, leader in enumerate(leaders) if _read_alike(piece, leader))
        groups.append(next(alike, len(leaders)))
        if groups[-1] == len(leaders):
            leaders.append(piece)
    stacks = [
        _stack([piece for piece, own in zip(pieces, groups, strict=True) if own == group])
        for group in range(len(leaders))
    ]
    if len(stacks) == 1:
        return stacks[0]
    regrouped = np.argsort(np.repeat(groups, [len(piece) for piece in pieces]), kind="stable")
    return _Mixed(stacks, np.argsort(regrouped)[np.concatenate(orders)])


def _read_alike(one: Batch, other: Batch) -> bool:
    return one._notations == other._notations and one.frame.schema == other.frame.schema


def _stack(pieces: list[Batch]) -> Batch:
    return Batch(
        pl.concat([piece.frame for piece in pieces], rechunk=True),
        file=np.concatenate([piece._files for piece in pieces]),
        rows=np.concatenate([piece._rows for piece in pieces]),
        notations=pieces[0]._notations,
        done=pieces[-1].done,
    )


def _copy_text(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy of the text, which would otherwise keep alive the buffers of all the rows left out."""
    return frame.with_columns(pl.col(pl.String) + "")
