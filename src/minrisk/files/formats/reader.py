"""What every format's reader has in common."""

import os
import shutil
import sys
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from minrisk.arrays import Positions
from minrisk.atomic import temporary
from minrisk.columns.batch import Backing, Batch
from minrisk.columns.notation import Clues
from minrisk.errors import MinriskError

POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True)
class Style:
    """How a file was saved, so that an output can be saved in the same way."""

    format: str = "csv"  # or "tsv" or "jsonl"
    separator: str = ","
    quotes: bool = True
    decimal: str = "."
    encoding: str = "utf-8"
    newline: str = "\n"
    preamble: str = ""  # a byte-order mark, or a `sep=;` line
    from_csv: bool = False  # whether its cells can be copied to a CSV or TSV file as they stand


class Span(NamedTuple):
    """Whole records of a text file, which make one batch."""

    start: int
    length: int
    first_row: int
    done: float
    tidy_rows: int = 0  # if every record is a strictly quoted row of the table, how many there are


class File:
    """A file that can be read many times. Standard input and pipes are copied to make one."""

    def __init__(self, path: str) -> None:
        self.name, self.path = path, os.path.abspath(path)
        if path == "-":
            self.name = "standard input"
            self._spool(sys.stdin.buffer)
        elif not os.path.isfile(path):
            with self.open() as pipe:
                self._spool(pipe)
        self.size = os.path.getsize(self.path)

    def _spool(self, stream: BinaryIO) -> None:
        descriptor, self.path = tempfile.mkstemp(prefix="minrisk-")
        temporary.remove_on_signal(self.path)
        weakref.finalize(self, temporary.remove, self.path)
        try:
            with open(descriptor, "wb") as copy:
                shutil.copyfileobj(stream, copy)
        except OSError as error:
            raise MinriskError(
                f"Cannot copy {self.name} to {tempfile.gettempdir()}: {error.strerror}. "
                "Give a file, or set TMPDIR."
            ) from None

    def open(self) -> BinaryIO:
        """The file's bytes."""
        try:
            return open(self.path, "rb")
        except OSError as error:
            raise MinriskError(f"Cannot read {self.name}: {error.strerror}.") from None


class Reader(ABC):
    """One opened file. It pickles small, so that a worker can read a piece of it."""

    file: File
    places: dict[str, Any]  # where the file keeps each of the table's columns
    notations: Mapping[str, Clues]
    style = Style()

    def pieces(self) -> Sequence[Any]:
        """Small values that split the rows, in order. None stands for the whole file."""
        return [None]

    @abstractmethod
    def batches(self, columns: Sequence[str], piece: Any) -> Iterator[Batch]:
        """The rows of one piece, each batch with the share of the file that is done."""

    def _wrap(
        self, frame: pl.DataFrame, rows: Positions, backing: Backing | None, done: float = 1.0
    ) -> Batch:
        """A batch of this file's cells, from the rows with these numbers."""
        return Batch(
            frame,
            file=self.file.name,
            rows=rows,
            notations=self.notations,
            backing=backing,
            done=done,
        )

    def mark_missing(self, column: str, markers: tuple[str, ...]) -> None:
        """Take `markers` for the missing cells of one column, in place of the usual ones."""
        clues = self.notations[column]
        marked = clues._replace(clear=replace(clues.clear, missing=markers))
        self.notations = {**self.notations, column: marked}

    def rename(self, own_names: Mapping[str, str]) -> None:
        """Take the table's names, in its order, given this file's name for each."""
        self.places = {name: self.places[own] for name, own in own_names.items()}
        self.notations = {name: self.notations[own] for name, own in own_names.items()}


@contextmanager
def reading(file: File, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Word a library's failure as damage to the file."""
    failures: tuple[type[BaseException], ...] = (*POLARS_FAILURES, OSError, *errors)
    try:
        yield
    except failures as error:
        cause = str(error).partition("\n")[0][:100]
        raise MinriskError(
            f"Cannot read {file.name} as {kind}; it may be damaged or cut short ({cause})."
        ) from None
