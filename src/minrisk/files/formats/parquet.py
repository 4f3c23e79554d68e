"""Parquet files, read a range of rows at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from minrisk.columns import cells
from minrisk.columns.batch import Backing, Batch
from minrisk.columns.notation import HEAD_ROWS, settle
from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import File, Options, Reader, reading

_CELL_BYTES = 8


class Parquet(Reader):
    """A Parquet file. Its columns keep their types, and its rows count from 1."""

    def __init__(self, file: File, options: Options) -> None:
        self.file = file
        with reading(file, "Parquet"):
            names = self._scan().collect_schema().names()
            limits.check_width(file.name, len(names))
            self._height: int = self._scan().select(pl.len()).collect().item()
            rows = min(HEAD_ROWS, limits.HEAD_BYTES // max(len(names), 1))
            head = self._scan().head(rows).collect()
        if not names:
            raise MinriskError(f"{file.name} is empty.")
        # pandas stores an index that has no name as a column, which a CSV would leave nameless.
        self.places = {
            "" if name == "__index_level_0__" else name: place for place, name in enumerate(names)
        }
        head.columns = list(self.places)
        texts = [column.cast(pl.String) for column in head if cells.holds_text(column.dtype)]
        self.notations = settle(head.with_columns(texts), options.notation, usual_mark=".")
        row_bytes = max(_CELL_BYTES * len(names), head.estimated_size() / max(head.height, 1))
        self._step = max(1, int(2 * limits.BATCH_BYTES / row_bytes))

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.file.path, glob=False, hive_partitioning=False)

    def pieces(self) -> Sequence[int]:
        return range(0, self._height, self._step)

    def batches(self, columns: Sequence[str], piece: int | None) -> Iterator[Batch]:
        for start in self.pieces() if piece is None else [piece]:
            yield self._batch(columns, start)

    def _batch(self, columns: Sequence[str], start: int) -> Batch:
        frame = self._read(columns, start)
        backing = Backing(lambda chosen: self._read(list(self.places), start)[chosen])
        return Batch(
            frame,
            file=self.file.name,
            rows=np.arange(frame.height) + start + 1,
            notations=self.notations,
            backing=backing if len(columns) < len(self.places) else None,
            done=(start + frame.height) / self._height,
        )

    def _read(self, columns: Sequence[str], start: int) -> pl.DataFrame:
        with reading(self.file, "Parquet"):
            wanted = pl.nth([self.places[name] for name in columns])
            frame = self._scan().select(wanted).slice(start, self._step).collect()
        frame.columns = list(columns)
        return frame
