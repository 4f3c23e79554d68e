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

from minrisk.columns import cells
from minrisk.columns.arrow import plain
from minrisk.columns.cells import Floats, Levels, Positions, Reading
from minrisk.columns.durations import are_durations
from minrisk.columns.forked import require_threads
from minrisk.columns.names import find_column
from minrisk.columns.notation import (
    HEAD_ROWS,
    UNKNOWN,
    Clues,
    Notation,
    binding,
    departure,
    settle,
    unanimous,
)
from minrisk.columns.together import bare_numerals
from minrisk.errors import MinriskError, quoted, warn

_PLAIN = Clues(UNKNOWN, Notation("."))
_AS_A_LEVEL = "To keep it, make the column an Enum in Polars or a category in pandas"
_MARKED = r"[0-9][.,][0-9]"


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
            _detached(frame) if 2 * len(chosen) < len(self) else frame,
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

    def following(self, learned: Mapping[str, Notation]) -> Batch:
        """The same rows, read in the `learned` notations wherever they show no other."""
        batch = copy(self)
        batch._learned, batch._departed = learned, departure(self._notations, learned)
        return batch

    def notation(self, column: str) -> Notation:
        """What a model should remember of a column's notation, whatever its kind."""
        text = self.frame.get_column(column).alias("")
        markers = self._habits(column).missing
        if not cells.holds_text(text.dtype):
            return Notation(
                durations=isinstance(text.dtype, pl.Duration | pl.Time), missing=markers
            )
        if isinstance(text.dtype, pl.Enum) and "NA" in text.dtype.categories:  # a declared level
            markers = markers or ("",)
        _, likely, guessed = self._clues(column)
        text = text.cast(pl.String)
        # A point is only the default. It says nothing of a column in which no mark stands.
        unmarked = likely.decimal == "." and not text.str.contains(_MARKED).any()
        mark = None if unmarked or guessed else likely.decimal
        return Notation(mark, likely.date_order, durations=are_durations(text), missing=markers)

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
        for name, values, marked in bare_numerals(self.frame, list(likely)):
            yield name, values, Notation("." if marked else None, likely[name].date_order)

    def numbers(
        self, column: str, way_out: str = "Give --decimal . or --decimal ,"
    ) -> tuple[Floats, Positions]:
        """The column's numbers, NaN where there is none, and where its cells do not fit."""
        problem = "may have a decimal mark or a thousands separator"
        return self._certain(column, self._numbers(column), problem, way_out)

    def dates(self, column: str) -> tuple[Floats, Positions]:
        """The column's days since 1970, NaN where there is none, and where its cells do not fit."""
        problem = "may have the day or the month first"
        return self._certain(column, self._dates(column), problem, "Give --date-order dmy or mdy")

    def levels(self, column: str) -> Levels:
        """Each row's position among the column's distinct values (-1 if missing), and those."""
        if not self._learned:
            self.check_na(column)
        return cells.levels(self._cells(column), lambda: self._shown(column), self._habits(column))

    def check_na(self, column: str) -> None:
        """Warn where `NA` counts as missing, though it may be Namibia or North America."""
        found = self._cells(column)
        if not cells.holds_text(found.dtype) or self._habits(column).missing:
            return
        if (text := found.head(HEAD_ROWS).cast(pl.String)).eq("NA").any():
            others = cells.texts(text.unique()).drop_nulls()
            if others.str.contains("^[A-Z]{2}$").sum() > len(others) / 2:
                way_out = "Give --missing '' to keep it, or --missing NA"
                warn(
                    f"The column {quoted(column)} has 'NA' among other two-letter codes, and it "
                    f"counts as missing. {way_out if self._notations else _AS_A_LEVEL}."
                )

    def texts(self, column: str) -> pl.Series:
        """The column as free text, with null for missing."""
        return cells.texts(self._cells(column), self._habits(column).missing)

    def _numbers(self, column: str) -> Reading:
        return cells.numbers(self._cells(column), self._shown(column), self._habits(column))

    def _dates(self, column: str) -> Reading:
        return cells.dates(self._cells(column), self._shown(column), self._habits(column))

    def _certain(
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

    def _name(self, column: str) -> str:
        exact = self.frame.get_column(column, default=None) is not None
        return column if exact else find_column(column, self.frame.columns)

    def _cells(self, column: str) -> pl.Series:
        found = self.frame.get_column(self._name(column))
        found = plain(found, self._habits(column).local_time)
        if not cells.is_readable(found.dtype):
            raise MinriskError(
                f"The column {quoted(column)} holds {found.dtype.base_type()} values, which are "
                "not numbers, dates or text. Convert it, or leave it out."
            )
        found = found.alias("")  # Polars would take a name such as `^a$` for a pattern
        markers = self._habits(column).missing
        return cells.without(found, markers) if markers else found

    def _habits(self, column: str) -> Notation:
        """What was learned of the column, with the markers that the user now gives, if any."""
        learned = self._learned.get(column, UNKNOWN)
        given = self._notations[self._name(column)].clear.missing if self._notations else ()
        return replace(learned, missing=given) if given else learned

    def _shown(self, column: str) -> Notation:
        """The notation that the column's cells are held to."""
        learned, clues = self._learned.get(column, UNKNOWN), self._clues(column)
        if clues.guessed and not learned.decimal:
            warn(
                f"The column {quoted(column)} has text such as '1,234', whose comma was taken to "
                "separate thousands. Convert the column to numbers to settle it."
            )
        return binding(clues, self._departed, learned)

    def _clues(self, column: str) -> Clues:
        """As the file settled them; a frame's column has only its own cells to go by."""
        if self._notations:
            return self._notations[self._name(column)]
        found = self._cells(column)
        if not cells.holds_text(found.dtype):
            return _PLAIN
        require_threads()
        head = found.head(HEAD_ROWS).cast(pl.String)
        # Points alone are worth a closer look only where they would overrule training.
        mark = "[.,]" if self._learned.get(column, UNKNOWN).decimal == "," else ","
        if not head.str.contains(rf"[0-9](?:{mark}[0-9]|[/-][0-9]{{1,2}}[/-])").any():
            return _PLAIN
        clear, likely, guessed = settle(head.to_frame(), UNKNOWN, None)[""].with_guess(head)
        return Clues(clear, replace(likely, decimal=likely.decimal or "."), guessed)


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
                cells.as_text(piece._cells(name)).alias(name) for name in unlike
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

    def following(self, learned: Mapping[str, Notation]) -> Batch:
        return _Mixed([piece.following(learned) for piece in self.pieces], self.order)

    def notation(self, column: str) -> Notation:
        found = [piece.notation(column) for piece in self.pieces]
        mark, order = unanimous(n.decimal for n in found), unanimous(n.date_order for n in found)
        return replace(
            found[0], decimal=mark, date_order=order, durations=any(n.durations for n in found)
        )

    def numerals(self, columns: Iterable[str]) -> Iterator[tuple[str, Floats, Notation]]:
        return iter(())

    def levels(self, column: str) -> Levels:
        codes, values, start = [], [], 0
        for own_codes, own_values in (piece.levels(column) for piece in self.pieces):
            codes.append(np.where(own_codes < 0, own_codes, own_codes + start))
            values.append(own_values)
            start += len(own_values)
        return cells.recode(np.concatenate(codes)[self.order], pl.concat(values))

    def check_na(self, column: str) -> None:
        for piece in self.pieces:
            piece.check_na(column)

    def texts(self, column: str) -> pl.Series:
        return pl.concat([piece.texts(column) for piece in self.pieces]).gather(self.order)

    def _numbers(self, column: str) -> Reading:
        return self._in_order([piece._numbers(column) for piece in self.pieces])

    def _dates(self, column: str) -> Reading:
        return self._in_order([piece._dates(column) for piece in self.pieces])

    def _in_order(self, readings: list[Reading]) -> Reading:
        values, invalid, ambiguous = zip(*readings, strict=True)
        starts = np.cumsum([0, *map(len, values)])

        def moved(positions: Sequence[Positions]) -> Positions:
            joined = np.concatenate([own + at for own, at in zip(positions, starts, strict=False)])
            return np.flatnonzero(np.isin(self.order, joined))

        return Reading(np.concatenate(values)[self.order], moved(invalid), moved(ambiguous))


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


def _detached(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy of the text, which would otherwise keep alive the buffers of all the rows left out."""
    return frame.with_columns(pl.col(pl.String) + "")
