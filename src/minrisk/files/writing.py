"""Writing a table's rows as they were, followed by new columns."""

import codecs
import gzip
import io
import json
import os
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any

import polars as pl

from minrisk.atomic import replacing
from minrisk.errors import MinriskError, printable, quoted
from minrisk.files.batch import Batch
from minrisk.files.cells import as_text, is_readable
from minrisk.files.source import Style
from minrisk.files.table import Table

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_NOT_WRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".zip", ".bz2", ".xz", ".zst", ".feather")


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


class _TextWriter(Writer):
    def _emit(self, text: str) -> None:
        if not self.started:
            self._encoder = codecs.getincrementalencoder(self._style.encoding)()
            text = self._style.preamble + text
        if self._stream.isatty():
            lines = (map(printable, line.split("\t")) for line in text.split("\n"))
            text = "\n".join(map("\t".join, lines))
        try:
            self._stream.write(self._encoder.encode(text))
        except UnicodeEncodeError as error:
            raise MinriskError(
                f"Cannot write {quoted(error.object[error.start])} to {self._name} in the input's "
                f"encoding, {self._style.encoding}. Save the input as UTF-8, or write .xlsx."
            ) from None


class _DelimitedWriter(_TextWriter):
    def _write(self, batch: Batch, frame: pl.DataFrame) -> None:
        frame = flattened(frame)
        # Unquoted tabs stay unquoted, unless a new cell could not be read back that way.
        bare = not self._style.quotes and not any(
            cells.alias("").cast(pl.String).str.contains("[\t\n]").any() for cells in frame
        )
        text = frame.write_csv(
            include_header=not self.started,
            separator=self._style.separator,
            line_terminator=self._style.newline,
            quote_style="never" if bare else "necessary",
            decimal_comma=self._style.decimal == ",",
        )
        if not self.started and frame.columns[:1] == [""] and frame.width > 1:
            text = text.removeprefix('""')
        self._emit(text)


class _JsonLinesWriter(_TextWriter):
    def _write(self, batch: Batch, frame: pl.DataFrame) -> None:
        lines = batch.backing.json_lines
        if lines is None:
            binary = [cells for cells in frame if cells.dtype == pl.Binary]
            self._emit(
                frame.with_columns(cells.bin.encode("hex") for cells in binary).write_ndjson()
            )
            return
        # The input's own lines keep every value's type and spelling.
        if frame.width > batch.frame.width:
            added = pl.Series(frame[:, batch.frame.width :].write_ndjson().split("\n")[:-1])
            opened = lines.str.strip_suffix("}").str.strip_chars_end()
            lines = (opened + ",").str.replace(r"^\{,$", "{") + added.str.strip_prefix("{")
        self._emit((lines + "\n").str.join("").item())


class _ParquetWriter(Writer):
    """Polars cannot append to a Parquet file, so batches wait on disk and are joined at the end."""

    def _write(self, batch: Batch, frame: pl.DataFrame) -> None:
        if not self.started:
            self._folder = self._cleanup.enter_context(tempfile.TemporaryDirectory())
            self._waiting: list[pl.LazyFrame] = []
        path = os.path.join(self._folder, str(len(self._waiting)))
        packed = io.BytesIO()  # Polars would report a full disk as a malformed file
        frame.write_parquet(packed, compression="lz4", statistics=False)
        with open(path, "wb") as file:
            file.write(packed.getbuffer())
        self._waiting.append(pl.scan_parquet(path, glob=False))

    def finish(self) -> None:
        pl.concat(self._waiting, how="vertical_relaxed", parallel=False).sink_parquet(self._stream)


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
def write_table(path: str | os.PathLike[str] | None, like: Table | None = None) -> Iterator[Writer]:
    """Yield a writer to `path`, or to standard output for None or `-`.

    The extension sets the format; text is saved as `like` was. A file appears only once whole.
    """
    name = "-" if path is None else os.fspath(path)
    style = _style(name, like.style if like else Style())
    with ExitStack() as cleanup:
        stream: Any
        if name == "-":
            sys.stdout.flush()
            name, stream = "standard output", getattr(sys.stdout, "buffer", None) or _Printed()
        else:
            stream = cleanup.enter_context(_replacing(name))
        if name.lower().endswith(".gz"):
            stream = cleanup.enter_context(gzip.GzipFile("", "wb", 3, stream, mtime=0))
        writer = _writer_class(style.format)(stream, name, style, cleanup)
        yield writer
        if not writer.started:
            writer.write(
                Batch(pl.DataFrame(schema=dict.fromkeys(like.columns if like else [], str)))
            )
        with writing(name):
            writer.finish()
            stream.flush()
            cleanup.close()


class _Printed(io.RawIOBase):
    """Standard output where it takes only text, as in a notebook."""

    def write(self, data: Any) -> int:
        return sys.stdout.write(data.decode())


@contextmanager
def _replacing(name: str) -> Iterator[IO[bytes]]:
    """`replacing`, but closing a failed draft on a full disk cannot hide the first error."""
    try:
        with replacing(name) as stream:
            yield stream
    except OSError as error:
        first: BaseException | None = error
        while isinstance(first, OSError):
            first = first.__context__
        if isinstance(first, MinriskError):
            raise first from None
        raise


def _style(name: str, like: Style) -> Style:
    if name == "-":
        return replace(like, encoding="utf-8", newline="\n", preamble="")
    extension = os.path.splitext(name.lower().removesuffix(".gz"))[1]
    wanted = _FORMATS.get(extension, like.format)
    if extension in _NOT_WRITTEN or (
        name.lower().endswith(".gz") and wanted in ("xlsx", "parquet")
    ):
        raise MinriskError(
            f"Cannot write {name}: end the name with .csv, .tsv, .jsonl, .xlsx or .parquet."
        )
    if wanted == like.format:
        return like
    if wanted not in ("csv", "tsv"):
        return Style(wanted)
    bom = "\ufeff" * like.preamble.startswith("\ufeff")
    separator = "\t" if wanted == "tsv" else ";" if like.decimal == "," else ","
    return replace(like, format=wanted, separator=separator, quotes=True, preamble=bom)


def _writer_class(kind: str) -> type[Writer]:
    if kind == "xlsx":
        from minrisk.files.workbook_writing import WorkbookWriter

        return WorkbookWriter
    return {"jsonl": _JsonLinesWriter, "parquet": _ParquetWriter}.get(kind, _DelimitedWriter)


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
