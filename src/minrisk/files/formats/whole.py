"""Formats that are read in one piece."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from minrisk.arrays import Positions
from minrisk.columns.batch import Backing, Batch
from minrisk.columns.notation import HEAD_ROWS, Clues, settle
from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import File, Reader
from minrisk.files.options import Options


class Contents(NamedTuple):
    """All of a file's table."""

    frame: pl.DataFrame
    rows: Positions  # their numbers, for messages
    notations: Mapping[str, Clues]
    mixed: Mapping[str, pl.DataFrame]  # a sheet's columns of several types, split by type


class WholeFile(Reader):
    """A file that is held in memory, and read again by a worker. Its columns keep their types."""

    def __init__(self, file: File, options: Options) -> None:
        self.file, self._options = file, options
        frame, _, self.notations, _ = self._contents
        if not frame.width:
            raise MinriskError(f"{file.name} is empty.")
        self.places = {name: name for name in frame.columns}
        for cells in frame:
            if isinstance(cells.dtype, pl.Enum) and not options.notation.missing:
                self.mark_missing(cells.name, ("",))  # a declared level marks no missing cell

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_contents"}

    @abstractmethod
    def _load(self) -> Contents: ...

    @cached_property
    def _contents(self) -> Contents:
        return self._load()

    def _contents_of(self, frame: pl.DataFrame) -> Contents:
        """For a format whose rows count from 1, and whose columns have one type each."""
        notations = settle(frame.head(HEAD_ROWS), self._options.notation, usual_mark=".")
        return Contents(frame, np.arange(frame.height) + 1, notations, {})

    def _check_size(self, rows: int, columns: int) -> None:
        limits.check_width(self.file.name, columns)
        if rows * columns > limits.SHEET_CELLS:
            raise MinriskError(
                f"{self.file.name} has over {limits.SHEET_CELLS:,} cells, the limit for its "
                "format. Save it as CSV or Parquet."
            )

    def batches(self, columns: Sequence[str], piece: None) -> Iterator[Batch]:
        frame, rows, _, mixed = self._contents

        def named(names: Sequence[str]) -> pl.DataFrame:
            return pl.DataFrame({name: frame.get_column(self.places[name]) for name in names})

        typed = {name: mixed[own] for name, own in self.places.items() if own in mixed}
        backing = Backing(lambda chosen: named(list(self.places))[chosen], mixed_cells=typed)
        yield self._wrap(named(columns), rows, backing)


def simplest(cells: pl.Series) -> pl.Series:
    """The cells as integers or dates, if all are. These formats keep only floats and timestamps."""
    if cells.dtype.is_float() and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
        return cells.cast(pl.Int64)
    if cells.dtype == pl.Datetime and (cells == cells.dt.truncate("1d")).all():
        return cells.cast(pl.Date)
    return cells
