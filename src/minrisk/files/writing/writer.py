"""What every format's writer has in common."""

import json
import tempfile
from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import IO, Any

import polars as pl

from minrisk.atomic import writing
from minrisk.atomic.temporary import removed_after
from minrisk.columns.batch import Batch
from minrisk.columns.cells import as_text, is_readable
from minrisk.errors import MinriskError, quoted
from minrisk.files.formats.reader import Style


class Writer(ABC):
    """Takes batches, and writes them in one format."""

    def __init__(self, stream: IO[bytes], name: str, style: Style, cleanup: ExitStack) -> None:
        self._stream, self._name, self._style, self._cleanup = stream, name, style, cleanup
        self.started = False

    def write(self, batch: Batch, added: pl.DataFrame | None = None) -> None:
        """Write the batch's cells, with the `added` columns after them."""
        added = pl.DataFrame() if added is None else added
        for name in set(added.columns).intersection(batch.frame.columns):
            raise MinriskError(f"Cannot add a second column named {quoted(name)} to {self._name}.")
        with writing(self._name, pl.exceptions.PolarsError):
            self._write(batch, batch.frame.hstack(added.get_columns()))
        self.started = True

    @abstractmethod
    def _write(self, batch: Batch, frame: pl.DataFrame) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Complete the file."""

    def _scratch_folder(self) -> str:
        return self._cleanup.enter_context(removed_after(tempfile.mkdtemp(prefix="minrisk-")))


def flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with text in place of the types that a CSV file or a sheet cannot hold."""

    def spelled(cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.Binary:
            return cells.bin.encode("hex")
        if is_readable(cells.dtype):
            return as_text(cells)
        values: list[Any] = cells.to_list()
        texts = [v if v is None else json.dumps(v, ensure_ascii=False, default=str) for v in values]
        return pl.Series(cells.name, texts, pl.String)

    odd = [c for c in frame if not is_readable(c.dtype) or isinstance(c.dtype, pl.Duration)]
    return frame.with_columns(map(spelled, odd)) if odd else frame
