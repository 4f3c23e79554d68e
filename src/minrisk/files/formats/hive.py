"""Files in folders such as `region=EU`, whose names are columns, as Hive and Spark write them."""

import os
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import polars as pl

from minrisk.columns.batch import Backing, Batch
from minrisk.columns.notation import settle
from minrisk.files.formats.reader import Reader
from minrisk.files.options import Options

_MISSING = "__HIVE_DEFAULT_PARTITION__"


def with_partitions(reader: Reader, folder: str, options: Options) -> Reader:
    """The reader, with a column for each `name=value` on the way from `folder` to its file."""
    steps = os.path.dirname(reader.file.name.removeprefix(folder)).split(os.sep)
    pairs = (map(unquote, step.split("=", 1)) for step in steps if "=" in step[1:])
    values = {name: value for name, value in pairs if name not in reader.places}
    return _Partitioned(reader, values, options) if values else reader


class _Partitioned(Reader):
    def __init__(self, reader: Reader, values: dict[str, str], options: Options) -> None:
        self._reader, self.file, self.style = reader, reader.file, reader.style
        self._values = {
            name: None if value == _MISSING else value for name, value in values.items()
        }
        self.places = {name: name for name in [*reader.places, *values]}
        cells = self._add_partitions(pl.DataFrame(), list(values), 1)
        self.notations = {**reader.notations, **settle(cells, options.notation, usual_mark=".")}

    def pieces(self) -> Sequence[Any]:
        return self._reader.pieces()

    def batches(self, columns: Sequence[str], piece: Any) -> Iterator[Batch]:
        own = [self.places[name] for name in columns if self.places[name] not in self._values]
        for batch in self._reader.batches(own or list(self._reader.places)[:1], piece):

            def full_rows(chosen: Any, batch: Batch = batch) -> pl.DataFrame:
                return self._add_partitions(
                    batch.full_rows(chosen).frame, list(self.places), len(chosen)
                )

            frame = self._add_partitions(batch.frame, columns, len(batch))
            yield batch.with_frame(frame, self.notations, Backing(full_rows))

    def _add_partitions(
        self, frame: pl.DataFrame, columns: Sequence[str], height: int
    ) -> pl.DataFrame:
        def column(own: str) -> pl.Series:
            if own in self._values:
                return pl.repeat(self._values[own], height, dtype=pl.String, eager=True)
            return frame.get_column(own)

        return pl.DataFrame({name: column(self.places[name]) for name in columns})
