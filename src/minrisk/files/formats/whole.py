"""Formats that are read in one piece."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from minrisk.columns.batch import Backing, Batch
from minrisk.columns.notation import HEAD_ROWS, settle
from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import File, Reader
from minrisk.files.options import Options


class WholeFile(Reader):
    """A file that is held in memory. Its columns keep their types, and its rows count from 1."""

    def __init__(self, file: File, options: Options) -> None:
        self.file, self._options = file, options
        if not self._frame.width:
            raise MinriskError(f"{file.name} is empty.")
        self.places = {name: name for name in self._frame.columns}
        self.notations = settle(self._frame.head(HEAD_ROWS), options.notation, usual_mark=".")
        for cells in self._frame:
            if isinstance(cells.dtype, pl.Enum) and not options.notation.missing:
                # Its levels are declared, so none of them marks a missing cell.
                self.mark_missing(cells.name, ("",))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_frame"}

    @abstractmethod
    def _load(self) -> pl.DataFrame: ...

    @cached_property
    def _frame(self) -> pl.DataFrame:
        return self._load()

    def _check_size(self, rows: int, columns: int) -> None:
        limits.check_width(self.file.name, columns)
        if rows * columns > limits.SHEET_CELLS:
            raise MinriskError(
                f"{self.file.name} has over {limits.SHEET_CELLS:,} cells, the limit for its "
                "format. Save it as CSV or Parquet."
            )

    def batches(self, columns: Sequence[str], piece: None) -> Iterator[Batch]:
        def named(names: Sequence[str]) -> pl.DataFrame:
            return pl.DataFrame({name: self._frame.get_column(self.places[name]) for name in names})

        yield Batch(
            named(columns),
            file=self.file.name,
            rows=np.arange(self._frame.height) + 1,
            notations=self.notations,
            backing=Backing(lambda chosen: named(list(self.places))[chosen]),
        )


def whole_if_possible(cells: pl.Series) -> pl.Series:
    """These formats keep every number as a float, which an output should not show as `3.0`."""
    whole = cells.dtype.is_float() and ((cells % 1 == 0) & (cells.abs() < 2**53)).all()
    return cells.cast(pl.Int64) if whole else cells
