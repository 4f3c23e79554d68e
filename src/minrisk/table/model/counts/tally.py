"""Counts by level or by word, where a later batch may bring new ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse, repeat
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.data.bounds import MOST_KEYS, MOST_PINNED_KEYS, MOST_TALLY_CELLS
from minrisk.table.model.counts import widened


def most_keys(classes: int) -> int:
    return min(MOST_KEYS, MOST_TALLY_CELLS // classes)


@dataclass(frozen=True, eq=False)
class Tally:
    """The weight of rows in each `[class, key]`, and of all rows in each class.

    Past the limit on keys, the `pinned` ones stay and then the shortest, in alphabetical order.
    Unlike "keep the commonest", that rule gives the same exact counts however the rows were split.
    """

    keys: tuple[str, ...]
    table: Floats
    totals: Floats
    pinned: tuple[str, ...] = ()

    @classmethod
    def of(cls, keys: Sequence[str], table: Floats, totals: Floats) -> Self:
        """From columns of counts whose keys may repeat, or may have no rows."""
        used = np.flatnonzero(table.any(axis=0))
        found = tuple(map(keys.__getitem__, used.tolist()))
        if len(set(found)) == len(found):
            return cls(found, table.take(used, axis=1), totals)
        index: dict[str, int] = {}
        positions = [index.setdefault(key, len(index)) for key in found]
        joined = np.zeros((len(table), len(index)))
        np.add.at(joined.T, positions, table[:, used].T)
        return cls(tuple(index), joined, totals)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def positions(self, keys: Sequence[str]) -> Ints:
        """Where each key is counted; one past the last for a key that was never seen."""
        return np.fromiter(map(self.index.get, keys, repeat(len(self.keys))), np.int32, len(keys))

    @cached_property
    def _ranked(self) -> tuple[tuple[str, ...], Floats]:
        """The keys and their weights, the commonest first and then in alphabetical order."""
        weights = self.table.sum(axis=0)
        order = np.array(sorted(range(len(self.keys)), key=self.keys.__getitem__), np.intp)
        order = order[np.argsort(-weights[order], kind="stable")]
        return tuple(map(self.keys.__getitem__, order.tolist())), weights[order]

    def commonest(self, count: int, at_least: float = 0) -> tuple[str, ...]:
        keys, weights = self._ranked
        return keys[: min(count, int(np.count_nonzero(weights >= at_least)))]

    def pinning_commonest(self) -> Self:
        return replace(self, pinned=self.commonest(MOST_PINNED_KEYS, at_least=2))

    def __add__(self, other: Self) -> Self:
        keys = self.keys + tuple(filterfalse(self.index.__contains__, other.keys))
        positions = self.positions(other.keys)
        positions[positions == len(self.keys)] = np.arange(len(self.keys), len(keys))
        table = np.zeros((len(self.table), len(keys)))
        table[:, : len(self.keys)] = self.table
        table[:, positions] += other.table
        pinned = self.pinned
        if other.pinned and other.pinned != pinned:
            pinned = tuple(sorted({*pinned, *other.pinned}))
        return type(self)(keys, table, self.totals + other.totals, pinned)._within_key_limit()

    def _within_key_limit(self) -> Self:
        limit = most_keys(len(self.table))
        if len(self.keys) <= limit:
            return self
        pinned = set(self.pinned)
        keys = sorted(self.keys)
        keys.sort(key=lambda key: -1 if key in pinned else len(key))
        return replace(
            self, keys=tuple(keys[:limit]), table=self.table[:, self.positions(keys[:limit])]
        )

    def faded(self, keep: float) -> Self:
        return replace(self, table=keep * self.table, totals=keep * self.totals)

    def reindexed(self, positions: Ints, classes: int) -> Self:
        return replace(
            self,
            table=widened(self.table, positions, classes),
            totals=widened(self.totals, positions, classes),
        )

    def is_valid(self, classes: int) -> bool:
        """Whether these could be counts of so many classes."""
        return (
            self.table.shape == (classes, len(self.index))
            and len(self.index) == len(self.keys)
            and self.totals.shape == (classes,)
            and bool((self.table >= 0).all() and (self.totals >= 0).all())
        )
