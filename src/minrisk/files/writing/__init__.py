"""Writing a table's rows as they were, followed by new columns."""

import gzip
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from minrisk.atomic import replacing, writing
from minrisk.columns.batch import Batch
from minrisk.errors import MinriskError
from minrisk.files.formats.reader import Style
from minrisk.files.table import Table
from minrisk.files.writing.parquet import ParquetWriter
from minrisk.files.writing.text import DelimitedWriter, JsonLinesWriter
from minrisk.files.writing.writer import Writer

__all__ = ["write_table"]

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
            stream = cleanup.enter_context(replacing(name, kind="table"))
        if name.lower().endswith(".gz"):
            stream = cleanup.enter_context(gzip.GzipFile("", "wb", 3, stream, mtime=0))
        writer = _writer_class(style.format)(stream, name, style, cleanup)
        yield writer
        if not writer.started:
            writer.write(
                Batch(pl.DataFrame(schema=dict.fromkeys(like.columns if like else [], str)))
            )
        with writing(name, pl.exceptions.PolarsError):
            writer.finish()
            stream.flush()
            cleanup.close()


class _Printed(io.RawIOBase):
    """Standard output where it takes only text, as in a notebook."""

    def write(self, data: Any) -> int:
        return sys.stdout.write(data.decode())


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
    bom = "\ufeff" if like.preamble.startswith("\ufeff") else ""
    separator = "\t" if wanted == "tsv" else ";" if like.decimal == "," else ","
    return replace(like, format=wanted, separator=separator, quotes=True, preamble=bom)


def _writer_class(kind: str) -> type[Writer]:
    if kind == "xlsx":
        from minrisk.files.writing.workbook import WorkbookWriter

        return WorkbookWriter
    return {"jsonl": JsonLinesWriter, "parquet": ParquetWriter}.get(kind, DelimitedWriter)
