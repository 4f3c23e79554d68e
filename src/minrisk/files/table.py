"""Files, folders or standard input, opened as one table."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from glob import glob
from itertools import accumulate
from typing import Any

import polars as pl

from minrisk.columns.batch import Batch
from minrisk.columns.names import find_column, match_columns
from minrisk.columns.notation import MARKS, ORDERS, Notation
from minrisk.errors import MinriskError, listed, quoted
from minrisk.files.formats import stats
from minrisk.files.formats.arff import Arff
from minrisk.files.formats.delimited import Delimited
from minrisk.files.formats.hive import with_partitions
from minrisk.files.formats.jsonlines import JsonLines
from minrisk.files.formats.parquet import Parquet
from minrisk.files.formats.reader import File, Reader
from minrisk.files.formats.text import Text
from minrisk.files.options import Options

_TABLE_NAME = re.compile(
    r"(?![._]|~\$).*\.(?:(?:csv|tsv|tab|jsonl|ndjson)(?:\.gz)?|parquet|pq|xlsx|xlsm|xls)", re.I
)
# These often lie beside a copy of themselves as CSV. Hive gives its files no extension.
_RARER_NAME = re.compile(
    r"(?![._]).*\.(?:arff(?:\.gz)?|data|z?sav|dta|sas7bdat|xpt)|\d{6}_\d+", re.I
)
_VERSIONED = {"_delta_log": "Delta Lake", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi"}
_ARFF = re.compile(rb"(?i)(?:\xef\xbb\xbf)?(?:\s++|%[^\n]*+)*+@relation\s")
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
        for batch in self.reader.batches(_resolve_columns(columns, self.reader), self.piece):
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

    def markers(self, column: str) -> tuple[str, ...]:
        """What marks a column's missing cells; nothing where the usual markers do."""
        return self._files[0].reader.notations[column].clear.missing

    def assume_markers(self, column: str, markers: tuple[str, ...]) -> None:
        """Read a column by a model's `markers`, if it is there and has been given no others."""
        name = match_columns([column], self.columns).get(column) if markers else None
        if name is not None and not self.markers(name):
            for whole in self._files:
                whole.reader.mark_missing(name, markers)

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
            names = _resolve_columns(columns, self._files[0].reader)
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
    separator: str | None = None,
    header: bool = True,
    missing: Iterable[object] | None = None,
    missing_in: Mapping[str, object] | None = None,
    matrix: bool = False,
) -> Table:
    """Open files, folders or `-` for standard input as one table.

    `expect` names columns that are probably there, which helps to tell a header from a title.
    The other arguments are those of `read_table`.
    """
    if decimal not in (None, *MARKS):
        raise MinriskError(f"The decimal mark is '.' or ',', not {quoted(decimal)}.")
    if date_order not in (None, *ORDERS):
        raise MinriskError(f"The order of a date is 'dmy' or 'mdy', not {quoted(date_order)}.")
    given = [os.fspath(path) for path in ([paths] if isinstance(paths, str) else paths)]
    if not given:
        raise MinriskError("Name at least one file to read.")
    notation = Notation(decimal, date_order, missing=_markers(missing))
    options = Options(sheet, encoding, notation, tuple(expect), separator, header, matrix)
    files = [(File(path), named) for named in given for path in _files_in(named)]
    readers = [with_partitions(_open(file, options), named, options) for file, named in files]
    name = "standard input" if given[0] == "-" else given[0]
    more = f" and {len(given) - 1} more" if len(given) > 1 else ""
    table = Table(name + more, readers)
    marked: dict[str, tuple[str, ...]] = {}
    for typed, markers in (missing_in or {}).items():
        column = find_column(str(typed), table.columns)
        marked[column] = _markers([*marked.get(column, notation.missing), *_markers(markers)])
        for reader in readers:
            reader.mark_missing(column, marked[column])
    return table


def _markers(given: object) -> tuple[str, ...]:
    """One marker or several as a `Notation` keeps them, which is with the empty cell."""
    if given is None:
        return ()
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(["", *(str(marker).strip() for marker in several)]))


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
    found, rarer = [], []
    for folder, folders, names in os.walk(path):
        _check_unversioned(folder)
        folders[:] = [name for name in folders if not name.startswith((".", "_"))]
        found += [os.path.join(folder, name) for name in names if _TABLE_NAME.fullmatch(name)]
        rarer += [os.path.join(folder, name) for name in names if _RARER_NAME.fullmatch(name)]
    found = found or rarer
    if not found:
        raise MinriskError(
            f"The folder {path} has no CSV, Excel, Parquet or other files of tables."
        )
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _check_unversioned(folder: str) -> None:
    """Refuse a folder that keeps the files of earlier versions too, or a partition of one."""
    root = re.sub(r"(?:[/\\][^/\\]+=[^/\\]*)+$", "", os.path.abspath(folder))
    for log, kind in _VERSIONED.items():
        if glob(log, root_dir=root):
            raise MinriskError(
                f"{root} is a table of {kind}, whose files also hold rows that were changed or "
                f"deleted ({log}). Export its current rows to Parquet or CSV, and give those."
            )


def _open(file: File, options: Options) -> Reader:
    """Choose a reader by what the file holds, since its name may mislead."""
    with file.open() as stream:
        magic = stream.read(64)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from minrisk.files.formats.workbook import Workbook

        return Workbook(file, options)
    if magic.startswith(b"PAR1") and not magic[:5].decode("latin-1").isprintable():
        return Parquet(file, options)
    if found := stats.format_of(magic):
        return stats.StatsFile(file, options, *found)
    text = Text(file, options.encoding)
    if _ARFF.match(text.head):
        return Arff(text, options)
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
        sides = {"lacks": lacks, "adds": adds}
        differences = [f"{verb} {listed(names)}" for verb, names in sides.items() if names]
        raise MinriskError(
            f"{reader.file.name} must have the columns of {first.file.name}, "
            f"but it {' and '.join(differences)}."
        )
    reader.rename(own_names)


def _resolve_columns(columns: Sequence[str] | None, reader: Reader) -> list[str]:
    if columns is None:
        return list(reader.places)
    # With no column at all, a frame could not say how many rows it has.
    names = [c if c in reader.places else find_column(c, reader.places) for c in columns]
    return list(dict.fromkeys(names)) or list(reader.places)[:1]
