"""Writing Parquet."""

import io
import os

import polars as pl

from minrisk.columns.batch import Batch
from minrisk.files.writing.writer import Writer


class ParquetWriter(Writer):
    """Polars cannot append to a Parquet file, so batches wait on disk and are joined at the end."""

    def _write(self, batch: Batch, frame: pl.DataFrame) -> None:
        if not self.started:
            self._folder = self._scratch_folder()
            self._waiting: list[pl.LazyFrame] = []
        path = os.path.join(self._folder, str(len(self._waiting)))
        packed = io.BytesIO()  # Polars would report a full disk as a malformed file
        frame.write_parquet(packed, compression="lz4", statistics=False)
        with open(path, "wb") as file:
            file.write(packed.getbuffer())
        self._waiting.append(pl.scan_parquet(path, glob=False))

    def finish(self) -> None:
        pl.concat(self._waiting, how="vertical_relaxed", parallel=False).sink_parquet(self._stream)
