"""A labelled table that can be gone through, a piece at a time, as often as needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from minrisk.compiled import stream_in_threads
from minrisk.files import Batch
from minrisk.table.arrays import Floats, Ints
from minrisk.table.classes import Label
from minrisk.table.matrix import Block

T = TypeVar("T")
Progress: TypeAlias = Callable[[str, float], None]
Work: TypeAlias = Callable[[Iterator["Piece"]], T]


def no_progress(stage: str, share: float) -> None:
    """Report nothing."""


@dataclass(frozen=True, eq=False)
class Piece:
    """Some rows. `codes` gives each one's label among `labels`, or -1 for none.

    `load` gives the cells of the rows at some positions, or of all. It is put off so that a pass
    that needs few rows reads few, and so that threads can share the work.
    """

    load: Callable[[Ints | None], Block]
    codes: Ints
    labels: Sequence[Label]
    weights: Floats | None = None
    done: float = 1.0

    def classes(self, positions: Mapping[Label, int]) -> Ints:
        """Each row's class; -1 for none."""
        places = [positions.get(label, -1) for label in self.labels]
        if places == list(range(len(places))):
            return self.codes
        return np.array([*places, -1], dtype=np.int32).take(self.codes)

    def labelled(self, positions: Mapping[Label, int]) -> tuple[Block, Ints, Floats]:
        """The rows that have a class, with each one's class and weight."""
        labels = self.classes(positions)
        if len(labels) and labels.min() < 0:
            return self.keeping(labels >= 0).labelled(positions)
        return (
            self.load(None),
            labels,
            np.ones(len(labels)) if self.weights is None else self.weights,
        )

    def keeping(self, kept: np.ndarray) -> Piece:
        """The piece with only the rows where `kept` is true."""
        rows = np.flatnonzero(kept)
        return replace(
            self,
            load=lambda positions: self.load(rows if positions is None else rows[positions]),
            codes=self.codes[rows],
            weights=None if self.weights is None else self.weights[rows],
        )


# One stretch of a table: yields its pieces, and is told whether most of their cells are wanted.
Part: TypeAlias = Callable[[bool], Iterable[Piece]]


@dataclass(frozen=True, eq=False)
class Source:
    """The parts of a table, worked through on this machine."""

    parts: Sequence[Part]
    columns: Sequence[str]  # without the target
    target: str = ""
    named: bool = True
    numeric: bool = False  # whether it is an array, whose kinds need no guessing
    spelled: bool = False  # whether labels are a file's text, and not typed values
    progress: Progress = no_progress

    def each(self, stage: str, works: Sequence[Work[T]], whole: bool) -> list[T]:
        """Run each part's own work on its pieces."""
        return [
            work(self._reported(stage, part(whole)))
            for work, part in zip(works, self.parts, strict=True)
        ]

    def total(self, stage: str, count: Callable[[Piece], T], nothing: T) -> T:
        """The sum of `count` over all the pieces."""
        return reduce(add, stream_in_threads(count, self.pieces(stage)), nothing)

    def pieces(self, stage: str) -> Iterator[Piece]:
        for part in self.parts:
            yield from self._reported(stage, part(True))

    def _reported(self, stage: str, pieces: Iterable[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            yield piece
            self.progress(stage, piece.done)


class Batches(Protocol):
    """A table, or a part of one, as `minrisk.files` reads it."""

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]: ...


def labelled_part(table: Batches, target: str) -> Part:
    """The rows of a file, labelled by one of its columns."""
    return partial(_file_pieces, table, target)


def _file_pieces(table: Batches, target: str, whole: bool) -> Iterator[Piece]:
    for batch in table.batches(None if whole else [target]):
        codes, labels = batch.levels(target)
        yield Piece(partial(_load, batch, whole), codes, labels.to_list(), done=batch.done)


def _load(batch: Batch, whole: bool, positions: Ints | None) -> Batch:
    if whole:
        return batch if positions is None else batch.take(positions)
    return batch.full_rows(np.arange(len(batch)) if positions is None else positions)
