"""Counts by level or by word, where a later batch may bring new ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
        index: dict[str, int] = {}
        positions = [index.setdefault(keys[i], len(index)) for i in used.tolist()]
        if len(index) == len(used):
            return cls(tuple(index), table[:, used], totals)
        joined = np.zeros((len(table), len(index)))
        np.add.at(joined.T, positions, table[:, used].T)
        return cls(tuple(index), joined, totals)

    @cached_property
    def index(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.keys)}

    def positions(self, keys: Sequence[str]) -> Ints:
        """Where each key is counted; one past the last for a key that was never seen."""
        find, unseen = self.index.get, len(self.keys)
        return np.array([find(key, unseen) for key in keys], dtype=np.int32)

    def commonest(self, count: int, at_least: float = 0) -> tuple[str, ...]:
        weights = self.table.sum(axis=0)
        ranked = sorted(
            (-weights[i], self.keys[i]) for i in np.flatnonzero(weights >= at_least).tolist()
        )
        return tuple(key for _, key in ranked[:count])

    def pinning_commonest(self) -> Self:
        return replace(self, pinned=self.commonest(MOST_PINNED_KEYS, at_least=2))

    def __add__(self, other: Self) -> Self:
        keys = self.keys + tuple(key for key in other.keys if key not in self.index)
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
