"""A labelled table that can be gone through, a chunk at a time, as often as needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Self, TypeAlias, TypeVar

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import stream_in_threads
from minrisk.table.data.blocks import Block
from minrisk.table.data.labels import Label

T = TypeVar("T")
Progress: TypeAlias = Callable[[str, float], None]
Work: TypeAlias = Callable[[Iterator["Chunk"]], T]


def no_progress(stage: str, share: float) -> None:
    """Report nothing."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows. `codes` gives each one's label among `labels`, or -1 for none.

    `load` gives the cells of the rows at some positions, or of all. It is put off so that a pass
    that needs few rows reads few, and so that threads can share the work.
    """

    load: Callable[[Ints | None], Block]
    codes: Ints
    labels: Sequence[Label]
    weights: Floats | None = None
    done: float = 1.0
    groups: Ints | None = None  # a number for each row's group, or `NO_GROUP`

    def with_roles(self, weights: Floats | None, groups: Ints | None) -> Chunk:
        """The chunk with its rows' weights and groups. A row of weight 0 is no row."""
        chunk = replace(self, weights=weights, groups=groups)
        return chunk if weights is None or weights.all() else chunk.keeping(weights > 0)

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

    def keeping(self, kept: np.ndarray) -> Chunk:
        """The chunk with only the rows where `kept` is true."""
        rows = np.flatnonzero(kept)
        return replace(
            self,
            load=lambda positions: self.load(rows if positions is None else rows[positions]),
            codes=self.codes[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )


# One stretch of a table: yields its chunks, and is told whether most of their cells are wanted.
Partition: TypeAlias = Callable[[bool], Iterable[Chunk]]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The parts of a table, worked through on this machine."""

    partitions: Sequence[Partition]
    columns: Sequence[str]  # without the target
    target: str = ""
    named: bool = True
    numeric: bool = False  # whether it is an array, whose kinds need no guessing
    spelled: bool = False  # whether labels are a file's text, and not typed values
    progress: Progress = no_progress
    name: str = ""  # of its files
    weight: str = ""  # the column, among `columns`, that holds each row's weight
    group: str = ""  # and the one that holds its group
    grouped: bool = False  # whether chunks have groups, from that column or from elsewhere
    target_markers: tuple[str, ...] = ()  # of a missing label, if the user gave any
    amounts: Callable[[Block], Floats] | None = None  # reads them, if the target is an amount

    def each(self, stage: str, works: Sequence[Work[T]], whole: bool) -> list[T]:
        """Run each part's own work on its chunks."""
        return [
            work(self._with_progress(stage, partition(whole)))
            for work, partition in zip(works, self.partitions, strict=True)
        ]

    def total(self, stage: str, count: Callable[[Chunk], T], nothing: T) -> T:
        """The sum of `count` over all the chunks."""
        return reduce(add, stream_in_threads(count, self.chunks(stage)), nothing)

    def through(self, change: Callable[[Partition, bool], Iterable[Chunk]]) -> Self:
        """The table with the chunks that `change` makes of each part."""
        return replace(self, partitions=[partial(change, part) for part in self.partitions])

    def chunks(self, stage: str) -> Iterator[Chunk]:
        for partition in self.partitions:
            yield from self._with_progress(stage, partition(True))

    def blocks(self) -> Iterator[Block]:
        return (chunk.load(None) for partition in self.partitions for chunk in partition(True))

    def _with_progress(self, stage: str, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            yield chunk
            self.progress(stage, chunk.done)
