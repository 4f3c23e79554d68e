"""Files, folders or standard input, opened as one table."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import polars as pl

from minrisk.columns.batch import Batch
from minrisk.columns.names import find_column, match_columns
from minrisk.columns.notation import MARKS, ORDERS, Notation
from minrisk.errors import MinriskError, listed, quoted
from minrisk.files.formats.delimited import Delimited
from minrisk.files.formats.jsonlines import JsonLines
from minrisk.files.formats.parquet import Parquet
from minrisk.files.formats.reader import File, Options, Reader
from minrisk.files.formats.text import Text

_TABLE_NAME = re.compile(
    r"(?![._]|~\$).*\.(?:(?:csv|tsv|tab|jsonl|ndjson)(?:\.gz)?|parquet|pq|xlsx|xlsm|xls)", re.I
)
_JSON_NAME = re.compile(r"\.(?:jsonl|ndjson)(?:\.gz)?$", re.I)
_JSON_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*(?:"(?:[^"\\]|\\.)*+"\s*:|\})')


@dataclass(frozen=True)
class FileSlice:
    """A piece of one file, which a worker that sees the same file system can read alone."""

    reader: Reader
    piece: Any
    done_before: float  # the share of the table that comes before this file
    done_after: float

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """The part's rows, with all columns or only the given ones."""
        for batch in self.reader.batches(_resolved(columns, self.reader), self.piece):
            batch.done = self.done_after - (1 - batch.done) * (self.done_after - self.done_before)
            if len(batch):
                yield batch


class Table:
    """Rows from one or more files with the same columns. It can be read any number of times."""

    def __init__(self, name: str, readers: Sequence[Reader]) -> None:
        self.name = name
        self.columns = list(readers[0].places)
        self.style = readers[0].style
        for reader in readers[1:]:
            _line_up(reader, readers[0])
        sizes = list(accumulate((reader.file.size for reader in readers), initial=0))
        self._files = [
            FileSlice(reader, None, before / sizes[-1], after / sizes[-1])
            for reader, before, after in zip(readers, sizes, sizes[1:], strict=False)
        ]

    def parts(self) -> list[FileSlice]:
        """The table in pieces, in order. Their batches are those of `batches`."""
        return [
            FileSlice(whole.reader, piece, whole.done_before, whole.done_after)
            for whole in self._files
            for piece in whole.reader.pieces()
        ]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """The rows, with all columns or only the given ones. No rows make one empty batch."""
        empty = True
        for batch in _one_ahead(batch for whole in self._files for batch in whole.batches(columns)):
            empty = False
            yield batch
        if empty:
            names = _resolved(columns, self._files[0].reader)
            yield Batch(pl.DataFrame(schema=dict.fromkeys(names, pl.String)))

    def read(self) -> Batch:
        """All the rows at once."""
        return Batch.concat(self.batches())


def open_table(
    paths: Sequence[str | os.PathLike[str]],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    expect: Sequence[str] = (),
) -> Table:
    """Open files, folders or `-` for standard input as one table.

    `expect` names columns that are probably there, which helps to tell a header from a title.
    """
    if decimal not in (None, *MARKS):
        raise MinriskError(f"The decimal mark is '.' or ',', not {quoted(decimal)}.")
    if date_order not in (None, *ORDERS):
        raise MinriskError(f"The order of a date is 'dmy' or 'mdy', not {quoted(date_order)}.")
    given = [os.fspath(path) for path in ([paths] if isinstance(paths, str) else paths)]
    if not given:
        raise MinriskError("Name at least one file to read.")
    options = Options(sheet, encoding, Notation(decimal, date_order), tuple(expect))
    files = [File(path) for named in given for path in _files_in(named)]
    name = "standard input" if given[0] == "-" else given[0]
    more = f" and {len(given) - 1} more" if len(given) > 1 else ""
    return Table(name + more, [_open(file, options) for file in files])


def _one_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Read the next batch while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def _files_in(path: str) -> list[str]:
    """A folder's tables in order of name, without the hidden files that programs leave there."""
    if not os.path.isdir(path):
        return [path]
    found = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith((".", "_"))]
        found += [os.path.join(folder, name) for name in names if _TABLE_NAME.fullmatch(name)]
    if not found:
        raise MinriskError(
            f"The folder {path} has no CSV, TSV, Excel, Parquet or JSON Lines files."
        )
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _open(file: File, options: Options) -> Reader:
    """Choose a reader by what the file holds, since its name may mislead."""
    with file.open() as stream:
        magic = stream.read(5)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from minrisk.files.formats.workbook import Workbook

        return Workbook(file, options)
    if magic.startswith(b"PAR1") and not magic.decode("latin-1").isprintable():
        return Parquet(file, options)
    text = Text(file, options.encoding)
    # By name too, so that a stray first line is refused rather than read as a CSV title.
    is_json = _JSON_OBJECT.match(text.head) or _JSON_NAME.search(file.name)
    reader = (JsonLines if is_json else Delimited)(text, options)
    text.head = b""  # a table may have thousands of files
    return reader


def _line_up(reader: Reader, first: Reader) -> None:
    own_names = match_columns(first.places, reader.places)
    matched = set(own_names.values())
    lacks = [name for name in first.places if name not in own_names]
    adds = [name for name in reader.places if name not in matched]
    if lacks or adds:
        differences = [f"lacks {listed(lacks)}"] * bool(lacks) + [f"adds {listed(adds)}"] * bool(
            adds
        )
        raise MinriskError(
            f"{reader.file.name} must have the columns of {first.file.name}, "
            f"but it {' and '.join(differences)}."
        )
    reader.rename(own_names)


def _resolved(columns: Sequence[str] | None, reader: Reader) -> list[str]:
    if columns is None:
        return list(reader.places)
    # With no column at all, a frame could not say how many rows it has.
    names = [c if c in reader.places else find_column(c, reader.places) for c in columns]
    return list(dict.fromkeys(names)) or list(reader.places)[:1]
