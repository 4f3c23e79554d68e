"""One column of a batch, read by what its file shows and what a model has learned of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from minrisk.arrays import Positions
from minrisk.columns import cells
from minrisk.columns.arrow import plain
from minrisk.columns.cells import Reading, SpelledLevels
from minrisk.columns.durations import are_durations
from minrisk.columns.forked import require_threads
from minrisk.columns.notation import HEAD_ROWS, UNKNOWN, Clues, Notation, binding, settle, unanimous
from minrisk.columns.units import common_unit
from minrisk.errors import MinriskError, quoted, warn

_PLAIN = Clues(UNKNOWN, Notation("."))
_AS_A_LEVEL = "To keep it, make the column an Enum in Polars or a category in pandas"
_MARKED = r"[0-9][.,][0-9]"


@dataclass(frozen=True, eq=False)
class ColumnReader:
    """Reads cells that are all of one type and one notation."""

    column: pl.Series
    settled: Clues | None  # by the file; a frame's column has only its own cells to go by
    learned: Notation
    departed: Notation  # where the whole file goes against training

    def numbers(self) -> Reading:
        return cells.numbers(self.cells(), self._binding_notation(), self.learned)

    def dates(self) -> Reading:
        return cells.dates(self.cells(), self._binding_notation(), self.learned)

    def levels(self) -> SpelledLevels:
        return cells.levels(self.cells(), self._binding_notation, self.learned)

    def texts(self, positions: Positions | None = None) -> pl.Series:
        found = self.cells() if positions is None else self.cells().gather(positions)
        return cells.texts(found, self.learned.missing)

    def cells(self) -> pl.Series:
        """The cells in one of Polars' own types, with null for the user's markers."""
        found = plain(self.column, self.learned.local_time)
        if not cells.is_readable(found.dtype):
            raise MinriskError(
                f"The column {quoted(self.column.name)} holds {found.dtype.base_type()} values, "
                "which are not numbers, dates or text. Convert it, or leave it out."
            )
        found = found.alias("")  # Polars would take a name such as `^a$` for a pattern
        return cells.without(found, self.learned.missing) if self.learned.missing else found

    def notation(self) -> Notation:
        dtype, markers = self.column.dtype, self.learned.missing
        if not cells.holds_text(dtype):
            return Notation(durations=isinstance(dtype, pl.Duration | pl.Time), missing=markers)
        if isinstance(dtype, pl.Enum) and "NA" in dtype.categories:  # a declared level
            markers = markers or ("",)
        _, likely, guessed = self._clues()
        text = self.column.alias("").cast(pl.String)
        # A point is only the default. It says nothing of a column in which no mark stands.
        unmarked = likely.decimal == "." and not text.str.contains(_MARKED).any()
        mark = None if unmarked or guessed else likely.decimal
        durations = are_durations(text)
        unit = "" if durations else common_unit(text)
        return Notation(mark, likely.date_order, durations=durations, missing=markers, unit=unit)

    def check_na(self) -> None:
        found = self.cells()
        if not cells.holds_text(found.dtype) or self.learned.missing:
            return
        if (text := found.head(HEAD_ROWS).cast(pl.String)).eq("NA").any():
            others = cells.texts(text.unique()).drop_nulls()
            if others.str.contains("^[A-Z]{2}$").sum() > len(others) / 2:
                way_out = "Give --missing '' to keep it, or --missing NA"
                warn(
                    f"The column {quoted(self.column.name)} has 'NA' among other two-letter codes, "
                    f"and it counts as missing. {way_out if self.settled else _AS_A_LEVEL}."
                )

    def _binding_notation(self) -> Notation:
        """The notation that the cells are held to."""
        clues = self._clues()
        if clues.guessed and not self.learned.decimal:
            warn(
                f"The column {quoted(self.column.name)} has text such as '1,234', whose comma was "
                "taken to separate thousands. Convert the column to numbers to settle it."
            )
        return binding(clues, self.departed, self.learned)

    def _clues(self) -> Clues:
        if self.settled:
            return self.settled
        found = self.cells()
        if not cells.holds_text(found.dtype):
            return _PLAIN
        require_threads()
        head = found.head(HEAD_ROWS).cast(pl.String)
        # Points alone are worth a closer look only where they would overrule training.
        mark = "[.,]" if self.learned.decimal == "," else ","
        if not head.str.contains(rf"[0-9](?:{mark}[0-9]|[/-][0-9]{{1,2}}[/-])").any():
            return _PLAIN
        clear, likely, guessed = settle(head.to_frame(), UNKNOWN, None)[""].with_guess(head)
        return Clues(clear, replace(likely, decimal=likely.decimal or "."), guessed)


@dataclass(frozen=True, eq=False)
class MixedReader:
    """Reads a column from unlike files. `order` places each row in the pieces laid end to end."""

    pieces: Sequence[ColumnReader]
    order: Positions

    def numbers(self) -> Reading:
        return self._in_order([piece.numbers() for piece in self.pieces])

    def dates(self) -> Reading:
        return self._in_order([piece.dates() for piece in self.pieces])

    def levels(self) -> SpelledLevels:
        codes, values, spellings = zip(*(piece.levels() for piece in self.pieces), strict=True)
        starts = np.cumsum([0, *map(len, values[:-1])])
        moved = [np.where(own < 0, own, own + at) for own, at in zip(codes, starts, strict=True)]
        levels = cells.recode(np.concatenate(moved)[self.order], pl.concat(values))
        return *levels, sum(spellings, ())

    def texts(self, positions: Positions | None = None) -> pl.Series:
        order = self.order if positions is None else self.order[positions]
        return pl.concat([piece.texts() for piece in self.pieces]).gather(order)

    def notation(self) -> Notation:
        found = [piece.notation() for piece in self.pieces]
        return replace(
            found[0],
            decimal=unanimous(each.decimal for each in found),
            date_order=unanimous(each.date_order for each in found),
            durations=any(each.durations for each in found),
            unit=unanimous(each.unit or None for each in found) or "",
        )

    def check_na(self) -> None:
        for piece in self.pieces:
            piece.check_na()

    def _in_order(self, readings: list[Reading]) -> Reading:
        values, invalid, ambiguous = zip(*readings, strict=True)
        starts = np.cumsum([0, *map(len, values)])

        def moved(positions: Sequence[Positions]) -> Positions:
            joined = np.concatenate([own + at for own, at in zip(positions, starts, strict=False)])
            return np.flatnonzero(np.isin(self.order, joined))

        return Reading(np.concatenate(values)[self.order], moved(invalid), moved(ambiguous))
