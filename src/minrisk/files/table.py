"""Files, folders or standard input, opened as one table."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import polars as pl

from minrisk.errors import MinriskError, listed, quoted
from minrisk.files.batch import Batch
from minrisk.files.delimited import Delimited
from minrisk.files.jsonlines import JsonLines
from minrisk.files.names import find_column, match_columns
from minrisk.files.notation import MARKS, ORDERS, Notation
from minrisk.files.parquet import Parquet
from minrisk.files.source import File, Options, Source
from minrisk.files.text import Text

_TABLE_NAME = re.compile(
    r"(?![._]|~\$).*\.(?:(?:csv|tsv|tab|jsonl|ndjson)(?:\.gz)?|parquet|pq|xlsx|xlsm|xls)", re.I
)
_JSON_NAME = re.compile(r"\.(?:jsonl|ndjson)(?:\.gz)?$", re.I)
_JSON_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*(?:"(?:[^"\\]|\\.)*+"\s*:|\})')


@dataclass(frozen=True)
class Part:
    """A piece of one file, which a worker that sees the same file system can read alone."""

    source: Source
    piece: Any
    done_before: float  # the share of the table that comes before this file
    done_after: float

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """The part's rows, with all columns or only the given ones."""
        for batch in self.source.batches(_resolved(columns, self.source), self.piece):
            batch.done = self.done_after - (1 - batch.done) * (self.done_after - self.done_before)
            if len(batch):
                yield batch


class Table:
    """Rows from one or more files with the same columns. It can be read any number of times."""

    def __init__(self, name: str, sources: Sequence[Source]) -> None:
        self.name = name
        self.columns = list(sources[0].places)
        self.style = sources[0].style
        for source in sources[1:]:
            _line_up(source, sources[0])
        sizes = list(accumulate((source.file.size for source in sources), initial=0))
        self._files = [
            Part(source, None, before / sizes[-1], after / sizes[-1])
            for source, before, after in zip(sources, sizes, sizes[1:], strict=False)
        ]

    def parts(self) -> list[Part]:
        """The table in pieces, in order. Their batches are those of `batches`."""
        return [
            Part(whole.source, piece, whole.done_before, whole.done_after)
            for whole in self._files
            for piece in whole.source.pieces()
        ]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """The rows, with all columns or only the given ones. No rows make one empty batch."""
        empty = True
        for batch in _one_ahead(batch for whole in self._files for batch in whole.batches(columns)):
            empty = False
            yield batch
        if empty:
            names = _resolved(columns, self._files[0].source)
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
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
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


def _open(file: File, options: Options) -> Source:
    """Choose a reader by what the file holds, since its name may mislead."""
    with file.open() as stream:
        magic = stream.read(5)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from minrisk.files.workbook import Workbook

        return Workbook(file, options)
    if magic.startswith(b"PAR1") and not magic.decode("latin-1").isprintable():
        return Parquet(file, options)
    text = Text(file, options.encoding)
    # By name too, so that a stray first line is refused rather than read as a CSV title.
    is_json = _JSON_OBJECT.match(text.head) or _JSON_NAME.search(file.name)
    source = (JsonLines if is_json else Delimited)(text, options)
    text.head = b""  # a table may have thousands of files
    return source


def _line_up(source: Source, first: Source) -> None:
    own_names = match_columns(first.places, source.places)
    matched = set(own_names.values())
    lacks = [name for name in first.places if name not in own_names]
    adds = [name for name in source.places if name not in matched]
    if lacks or adds:
        differences = [f"lacks {listed(lacks)}"] * bool(lacks) + [f"adds {listed(adds)}"] * bool(
            adds
        )
        raise MinriskError(
            f"{source.file.name} must have the columns of {first.file.name}, "
            f"but it {' and '.join(differences)}."
        )
    source.rename(own_names)


def _resolved(columns: Sequence[str] | None, source: Source) -> list[str]:
    if columns is None:
        return list(source.places)
    # With no column at all, a frame could not say how many rows it has.
    names = [c if c in source.places else find_column(c, source.places) for c in columns]
    return list(dict.fromkeys(names)) or list(source.places)[:1]
