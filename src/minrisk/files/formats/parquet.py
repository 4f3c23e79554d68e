"""Parquet files, read a range of rows at a time."""

import base64
import binascii
import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from minrisk.columns import cells
from minrisk.columns.arrow import allow_offsets, plain
from minrisk.columns.batch import Backing, Batch
from minrisk.columns.notation import HEAD_ROWS, settle
from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import File, Reader, reading
from minrisk.files.options import Options

_CELL_BYTES = 8  # the least that a cell is taken to need, once it is read as a number


class Parquet(Reader):
    """A Parquet file. Its columns keep their types, and its rows count from 1."""

    def __init__(self, file: File, options: Options) -> None:
        self.file = file
        self._schema: dict[str, pl.DataType] | None = None
        with reading(file, "Parquet", binascii.Error):
            with file.open() as stream:  # a path could be taken for a pattern
                stored = base64.b64decode(pl.read_parquet_metadata(stream).get("ARROW:schema", ""))
            self._zones = " ".join(set(re.findall(r"[-+]\d\d:\d\d\0", stored.decode("latin-1"))))
            schema = self._scan().collect_schema()
            names = schema.names()
            limits.check_width(file.name, len(names))
            self._schema = self._schema_for_old_dates(schema)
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
        allow_offsets(self._zones)
        return pl.scan_parquet(
            self.file.path,
            glob=False,
            hive_partitioning=False,
            schema=self._schema,
            cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
        )

    def _schema_for_old_dates(self, schema: pl.Schema) -> dict[str, pl.DataType] | None:
        """Microseconds for Spark's INT96 dates that nanoseconds, ending in 2262, cannot hold."""
        fine = [i for i, dtype in enumerate(schema.dtypes()) if dtype == pl.Datetime("ns")]
        if not fine:
            return None
        ends = self._scan().select(pl.nth(fine).to_physical().max()).collect(engine="streaming")
        wide = {cells.name: pl.Datetime("us") for cells in ends if cells[0] == 2**63 - 1}
        return {**schema, **wide} if wide else None

    def pieces(self) -> Sequence[int]:
        return range(0, self._height, self._step)

    def batches(self, columns: Sequence[str], piece: int | None) -> Iterator[Batch]:
        for start in self.pieces() if piece is None else [piece]:
            yield self._batch(columns, start)

    def _batch(self, columns: Sequence[str], start: int) -> Batch:
        frame, backing = self._read(columns, start), None
        if len(columns) < len(self.places):
            backing = Backing(lambda chosen: self._read(list(self.places), start)[chosen])
        stop = start + frame.height
        return self._wrap(frame, np.arange(start, stop) + 1, backing, stop / self._height)

    def _read(self, columns: Sequence[str], start: int) -> pl.DataFrame:
        with reading(self.file, "Parquet"):
            wanted = pl.nth([self.places[name] for name in columns])
            frame = self._scan().select(wanted).slice(start, self._step).collect()
        return pl.DataFrame(dict(zip(columns, map(plain, frame), strict=True)))
