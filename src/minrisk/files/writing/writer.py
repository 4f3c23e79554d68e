"""What every format's writer has in common."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import polars as pl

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
        with writing(self._name):
            self._write(batch, batch.frame.hstack(added.get_columns()))
        self.started = True

    @abstractmethod
    def _write(self, batch: Batch, frame: pl.DataFrame) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Complete the file."""


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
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


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Word a failure to write the file `name`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        kept = " The earlier file is unchanged." if os.path.isfile(name) else ""
        raise MinriskError(f"Cannot write {name}: {cause}.{kept}") from None
