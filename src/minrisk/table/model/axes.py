"""Ways to put a feature's values in bins, which lookups and trees then read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat
from math import prod
from typing import Self, TypeAlias

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.table.features.kernels import ROWS_AT_ONCE, look_up
from minrisk.table.features.rows import Features, Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.counts.tally import Tally

# An edge lies just off the middle of a gap, so that no round number falls on it, to be tipped
# one way or the other by a change of units.
_EDGE_IN_GAP = 0.500_137
# A value counts for at most this share of the ranks, so that a column of mostly zeros still has
# bins and ranks to spare for its other values.
_HEAVIEST = 0.1
# Dates after the last one of the plan have a bin of their own. Its rank is so far off that no
# other bin lends it counts, so what held in the last weeks is not carried into the future.
_LATER = 100.0
_REACH = 10.0  # in widths: farther off, a bin would lend under 1e-21 of its counts
_BLURS_KEPT = 256  # those of some fifty columns, in about 50 MB
_GRACE = 0.999  # in days: the rest of the last one


@dataclass(frozen=True)
class NumberAxis:
    """Quantile bins, each with its mid-rank from 0 to 1, and a last bin for missing."""

    feature: int
    edges: tuple[float, ...]
    ranks: tuple[float, ...]

    @classmethod
    def plan(cls, sample: Labelled, feature: int, bins: int) -> Self:
        """About so many bins. An axis that has a bin for every value serves any larger number."""
        planned: dict[int, Self] = sample.planned.setdefault((cls, feature), {})
        if bins not in planned:
            values, mass = sample.distinct_numbers(feature)
            whole = (a for n, a in planned.items() if n < bins and a.ordered == len(values))
            planned[bins] = next(whole, None) or cls._cut(sample, feature, values, mass, bins)
        return planned[bins]

    @classmethod
    def _cut(cls, sample: Labelled, feature: int, values: Floats, mass: Floats, bins: int) -> Self:
        if len(values) < 2:
            return cls(feature, (), (0.5,))
        mass = np.minimum(mass, _HEAVIEST * mass.sum())
        ends = np.cumsum(mass)
        groups = np.floor((ends - mass / 2) * bins / ends[-1] + 1e-9)
        tied = mass * bins >= ends[-1]  # such a value gets a bin of its own
        last = ((groups[1:] > groups[:-1]) | tied[1:] | tied[:-1]).nonzero()[0]
        edges = values[last] + _EDGE_IN_GAP * (values[last + 1] - values[last])
        bounds = np.concatenate([[0], ends[last], ends[-1:]]) / ends[-1]
        ranks = (bounds[1:] + bounds[:-1]) / 2
        if sample.rows.schema.numbers[feature].aspect == "day":
            edges = np.append(edges, sample.rows.extent[1, feature] + _GRACE)
            ranks = np.append(ranks, _LATER)
        return cls(feature, tuple(edges.tolist()), tuple(ranks.tolist()))

    @property
    def ordered(self) -> int:
        """How many bins have neighbours: all but those for later dates and for missing."""
        return len(self.ranks) - (self.ranks[-1] == _LATER)

    def __len__(self) -> int:
        return len(self.ranks) + 1

    def __hash__(self) -> int:
        return hash((self.feature, len(self.edges)))  # quick, and a column has few axes

    @classmethod
    def finest(cls, axes: Sequence[Self]) -> Self:
        """The axis whose bins tell those of all the `axes`, which are of one feature."""
        edges = sorted({edge for axis in axes for edge in axis.edges})
        return cls(axes[0].feature, tuple(edges), (0.5,) * (len(edges) + 1))

    def bins_for(self, finer: Self) -> Ints:
        """The bin that holds each bin of a finer axis."""
        above = np.searchsorted(self.edges, finer.edges, side="right")
        return np.concatenate([[0], above, [len(self.ranks)]])

    @cached_property
    def _search(self) -> "BinSearch":
        return BinSearch([self.edges], [0])

    def place(self, rows: Features) -> Ints:
        return self._search.place(rows.by_feature[self.feature])

    def smooth(self, counts: Floats, along: int, width: float) -> Floats:
        """Lend each bin its neighbours' counts, by a Gaussian kernel of peak 1 on the ranks."""
        if not width:
            return counts
        lines = counts.swapaxes(along, -1)
        blurred: Floats = lines.reshape(-1, len(self)) @ _blur(self.ranks, width)
        return blurred.reshape(lines.shape).swapaxes(along, -1)

    def column(self, schema: Schema) -> str:
        return schema.numbers[self.feature].column

    def is_valid(self, schema: Schema) -> bool:
        return 0 <= self.feature < len(schema.numbers) and len(self.ranks) == len(self.edges) + 1


@lru_cache(_BLURS_KEPT)
def _blur(ranks: tuple[float, ...], width: float) -> Floats:
    """[bin, bin]. Far bins lend exactly nothing, since tiny numbers slow a product down."""
    places = np.array([*ranks, -_LATER]) / width  # the bin for missing is as far off
    blur: Floats = places - places[:, None]
    np.minimum(np.square(blur, out=blur), _REACH**2, out=blur)
    blur *= -0.5
    np.exp(blur, out=blur)
    blur -= blur.min()
    return blur


@dataclass(frozen=True)
class LevelAxis:
    """A bin for each of the commonest levels, and a last bin for all the others."""

    feature: int
    keys: tuple[str, ...]

    @classmethod
    def plan(cls, sample: Labelled, feature: int, bins: int) -> Self:
        counts = tally_levels(sample, feature)
        key = cls, feature, min(bins, len(counts.keys))
        if key not in sample.planned:
            sample.planned[key] = cls(feature, counts.commonest(bins))
        axis: Self = sample.planned[key]
        return axis

    def __len__(self) -> int:
        return len(self.keys) + 1

    def __hash__(self) -> int:
        return hash((self.feature, len(self.keys)))

    @classmethod
    def finest(cls, axes: Sequence[Self]) -> Self:
        """The axis whose bins tell those of all the `axes`, which are of one feature."""
        longest = max(axes, key=len)
        others = (key for axis in axes if axis is not longest for key in axis.keys)
        more = dict.fromkeys(key for key in others if key not in longest.index)
        return cls(longest.feature, (*longest.keys, *more)) if more else longest

    def bins_for(self, finer: Self) -> Ints:
        """The bin that holds each bin of a finer axis."""
        if finer is self:
            return np.arange(len(self))
        bins = np.full(len(finer), len(self.keys))
        bins[finer.locate(self.keys)] = np.arange(len(self.keys))
        for place in finer._short_codes:
            bins[place] = self.bin_of(finer.keys[place])
        return bins

    @cached_property
    def _short_codes(self) -> list[int]:
        return [place for place, key in enumerate(self.keys) if len(key) <= 2]

    @property
    def ordered(self) -> int:
        """Levels have no order."""
        return 0

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def bin_of(self, key: str) -> int:
        """A level's bin. A short code that has none may have one in another letter case."""
        if key in self.index or len(key) > 2:
            return self.index.get(key, len(self.keys))
        spellings = key.upper(), key.lower(), key.title()
        return next((self.index[s] for s in spellings if s in self.index), len(self.keys))

    def locate(self, keys: Sequence[str]) -> Ints:
        """Each level's bin."""
        bins = np.fromiter(map(self.index.get, keys, repeat(len(self.keys))), np.int32, len(keys))
        for place in (bins == len(self.keys)).nonzero()[0].tolist():
            if len(keys[place]) <= 2:
                bins[place] = self.bin_of(keys[place])
        return bins

    def place(self, rows: Features) -> Ints:
        levels = rows.categories[self.feature]
        bins = np.empty(len(rows), np.uint16 if len(self) <= 2**16 else np.int32)
        look_up(bins, self.locate(levels.keys).astype(bins.dtype), levels.codes)
        return bins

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
    if (bins := rows.bins.get(axis)) is None:
        bins = rows.bins[axis] = axis.place(rows)
    return bins


def cells_of(rows: Features, axes: Sequence[Axis]) -> Ints:
    """Each row's cell in the grid of the axes, of which the last varies fastest."""
    cells = bins_of(rows, axes[0])
    if prod(map(len, axes)) > 2**16:
        cells = cells.astype(np.int32, copy=False)
    for axis in axes[1:]:
        cells = cells * len(axis) + bins_of(rows, axis)
    return cells


def tally_levels(data: Labelled, feature: int) -> Tally:
    """The counts of a category's levels, made once however many terms ask."""
    if (key := (Tally, feature)) not in data.planned:
        levels = data.rows.categories[feature]
        table = Cells.of(data, levels.codes, len(levels.names)).table
        data.planned[key] = Tally.of(levels.keys, table, table.sum(axis=1))
    counts: Tally = data.planned[key]
    return counts


class BinSearch:
    """Counts the edges at or below each value, for several columns of numbers in one call."""

    def __init__(self, edges: Sequence[Sequence[float]], columns: Sequence[int]) -> None:
        # Padded to a power of two, a binary search needs no test for its end.
        padded = [[*each, *[np.inf] * (2 ** len(each).bit_length() - len(each))] for each in edges]
        self._edges = np.array([edge for each in padded for edge in each], dtype=float)
        self._starts = np.cumsum([0, *map(len, padded)])
        self._missing = np.array([len(each) + 1 for each in edges], dtype=np.int64)
        self._columns = np.array(columns, dtype=np.int64)

    def place(self, values: Floats) -> Ints:
        """The bins of one column's values, by a search that has one set of edges."""
        bins = np.empty((1, len(values)), dtype=np.uint16)
        self.fill(bins, values[:, None])
        return bins.ravel()

    def fill(self, bins: Ints, numbers: Floats) -> None:
        """Write the bins of `numbers[row, column]` to the first rows of `bins[search, row]`."""
        scratch = np.empty(ROWS_AT_ONCE), np.empty(ROWS_AT_ONCE, np.uint64)
        _search(bins, numbers, self._columns, self._edges, self._starts, self._missing, *scratch)


@kernel
def _search(
    bins: Ints,
    numbers: Floats,
    columns: Ints,
    edges: Floats,
    starts: Ints,
    missing: Ints,
    values: Floats,
    found: Ints,
) -> None:
    """Takes each step of the search for many rows at once, so that none waits on another."""
    for start in range(0, len(numbers), len(values)):
        block = numbers[start : start + len(values)]
        for j in range(len(columns)):
            placed, column = bins[j, start:], np.uint64(columns[j])
            for i in range(len(block)):
                values[i], found[i] = block[i, column], 0
            step = (starts[j + 1] - starts[j]) >> 1
            while step:
                middles, jump = edges[starts[j] + step - 1 :], np.uint64(step)
                for i in range(len(block)):
                    found[i] += jump * np.uint64(middles[found[i]] <= values[i])
                step >>= 1
            for i in range(len(block)):
                placed[i] = found[i] if values[i] == values[i] else np.uint64(missing[j])
