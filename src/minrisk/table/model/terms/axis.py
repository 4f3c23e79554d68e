"""Ways to put a column's values in a few bins, which grids then cross."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features, Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.kernels import looked_up
from minrisk.table.model.terms.category import locate, tally_levels

# An edge lies just off the middle of a gap, so that no round number falls on it, to be tipped
# one way or the other by a change of units.
_EDGE_IN_GAP = 0.500_137
# A value counts for at most this share of the ranks, so that a column of mostly zeros still has
# bins and ranks to spare for its other values.
_HEAVIEST = 0.1
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class NumberAxis:
    """Quantile bins, each with its mid-rank from 0 to 1, and a last bin for missing."""

    feature: int
    edges: tuple[float, ...]
    ranks: tuple[float, ...]

    @classmethod
    def plan(cls, sample: Labelled, feature: int, bins: int) -> Self:
        column = sample.rows.numbers[:, feature].astype(float)
        present = ~np.isnan(column)
        values, inverse = np.unique(column[present], return_inverse=True)
        if len(values) < 2:
            return cls(feature, (), (0.5,))
        mass = np.bincount(inverse, sample.weights[present])
        mass = np.minimum(mass, _HEAVIEST * mass.sum())
        ends = np.cumsum(mass)
        groups = np.floor((ends - mass / 2) * bins / ends[-1] + 1e-9)
        tied = mass * bins >= ends[-1]  # such a value gets a bin of its own
        last = np.flatnonzero((np.diff(groups) > 0) | tied[1:] | tied[:-1])
        edges = values[last] + _EDGE_IN_GAP * (values[last + 1] - values[last])
        bounds = np.r_[0, ends[last], ends[-1]] / ends[-1]
        return cls(feature, tuple(edges.tolist()), tuple(((bounds[1:] + bounds[:-1]) / 2).tolist()))

    def __len__(self) -> int:
        return len(self.ranks) + 1

    def __hash__(self) -> int:
        return hash((self.feature, len(self.edges)))  # quick, and a column has few axes

    @cached_property
    def _search_tree(self) -> Floats:
        padded = np.full(2 ** len(self.edges).bit_length(), np.inf)
        padded[: len(self.edges)] = self.edges
        return padded

    def place(self, rows: Features) -> Ints:
        bins = np.empty(len(rows), dtype=np.uint16)
        _search(bins, rows.by_feature[self.feature], self._search_tree, len(self.ranks))
        return bins

    def smooth(self, counts: Floats, along: int, width: float) -> Floats:
        """Lend each bin its neighbours' counts, by a Gaussian kernel of peak 1 on the ranks."""
        if not width:
            return counts
        blur = np.eye(len(self))
        blur[:-1, :-1] = np.exp(-0.5 * (np.subtract.outer(self.ranks, self.ranks) / width) ** 2)
        return np.moveaxis(np.moveaxis(counts, along, -1) @ blur, -1, along)

    def column(self, schema: Schema) -> str:
        return schema.numbers[self.feature].column

    def is_valid(self, schema: Schema) -> bool:
        return 0 <= self.feature < len(schema.numbers) and len(self.ranks) == len(self.edges) + 1


@dataclass(frozen=True)
class LevelAxis:
    """A bin for each of the commonest levels, and a last bin for all the others."""

    feature: int
    keys: tuple[str, ...]

    @classmethod
    def plan(cls, sample: Labelled, feature: int, bins: int) -> Self:
        return cls(feature, tally_levels(sample, feature).commonest(bins))

    def __len__(self) -> int:
        return len(self.keys) + 1

    def place(self, rows: Features) -> Ints:
        levels = rows.categories[self.feature]
        index = {key: place for place, key in enumerate(self.keys)}
        return looked_up(locate(levels, index, len(self.keys)).astype(np.uint16), levels.codes)

    def smooth(self, counts: Floats, along: int, width: float) -> Floats:
        """Levels have no neighbours."""
        return counts

    def column(self, schema: Schema) -> str:
        return schema.categories[self.feature].column

    def is_valid(self, schema: Schema) -> bool:
        return 0 <= self.feature < len(schema.categories)


Axis: TypeAlias = NumberAxis | LevelAxis


def bins_of(rows: Features, axis: Axis) -> Ints:
    """Each row's bin, found once however many terms ask."""
    if axis not in rows.bins:
        rows.bins[axis] = axis.place(rows)
    return rows.bins[axis]


@kernel
def _search(bins: Ints, column: Floats, edges: Floats, missing: int) -> None:
    """A binary search that takes each step for many rows at once, so that none waits on another."""
    found = np.empty(_ROWS_AT_ONCE, np.uint64)
    for start in range(0, len(bins), _ROWS_AT_ONCE):
        values, placed = column[start : start + _ROWS_AT_ONCE], bins[start : start + _ROWS_AT_ONCE]
        found[:] = 0
        step = len(edges) >> 1
        while step:
            middles, jump = edges[step - 1 :], np.uint64(step)
            for i in range(len(values)):
                found[i] += jump * np.uint64(middles[found[i]] <= values[i])
            step >>= 1
        for i in range(len(values)):
            placed[i] = found[i] if values[i] == values[i] else np.uint64(missing)
