"""A scorecard's terms: one column each, in a few bins."""

import math
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.files.bins import Bin
from minrisk.table.features.rows import MISSING, Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model import points
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis, bins_of
from minrisk.table.model.counts import widened
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.marginals import Histogram, Marginals
from minrisk.table.model.terms.base import Term
from minrisk.table.model.terms.category import LevelTerm

_CODE_WIDTH = 1e-12  # of a special code, for its size: any database can tell its two edges apart


class Omission(Enum):
    """Why a column that tells the classes apart has no points."""

    REVERSED = "reversed"  # beside the other columns, it would help only against its own rates
    FALLING = "falling"  # it is to rise, and the data run the other way


def _summed(table: Floats, bins: Ints, size: int = 0) -> Floats:
    """[class, bin]: the table's columns, added up by the bin of each."""
    return np.array([np.bincount(bins, row, size) for row in table], dtype=float)


@dataclass(frozen=True, eq=False)
class Characteristic(Term[Any]):
    """A bin's evidence is `weight` times its weight of evidence, plus its `offsets` [class, bin].

    The first follows the counts. The offsets belong to the plan, and allow for the other columns.
    The plan's first bins form a line, in which neighbours may be pooled; the rest stand apart.
    Bins and points are derived from the counts each time, so no further rows can breach a rule.
    """

    weight: float
    offsets: Floats
    _: KW_ONLY
    rising: int | None = None  # the position of a class that later bins never make less likely
    follows_rates: bool = False  # and has no small bins; formats 1 and 2 promise neither
    is_manual: bool = False  # whether the bins were given, and so stay whatever their size
    is_rounded: bool = False
    omission: Omission | None = None

    @property
    @abstractmethod
    def planned_bins(self) -> list[Bin]: ...

    @property
    @abstractmethod
    def planned_counts(self) -> Floats:
        """[class, planned bin]."""

    @property
    @abstractmethod
    def in_line(self) -> int:
        """How many of the planned bins form the line."""

    @property
    @abstractmethod
    def lookup(self) -> tuple[Axis, Ints]:
        """The axis that places a row, and the planned bin of each of its places."""

    @abstractmethod
    def places_in(self, held: Bin) -> list[int]:
        """The places of the lookup that make up that bin, or none if it cuts through one."""

    @cached_property
    def pools(self) -> Ints:
        """Each planned bin's place among the `bins`. One that is too small joins a neighbour."""
        counts = self.planned_counts
        line, starts = counts[:, : self.in_line], np.arange(self.in_line)
        if self.follows_rates and not self.is_manual and line.any():
            if self.rising is not None:  # and so does one whose rate has turned
                rows = line.sum(axis=0)
                rates = points.isotonic(ratio(line[self.rising], rows), rows + 1e-6 * rows.max())
                starts = np.flatnonzero(np.diff(rates, prepend=-1) > 1e-12)
            starts = _large_bins(line, starts, counts.sum(axis=1))
        is_first = np.arange(counts.shape[1]) >= self.in_line
        is_first[starts] = True
        return np.cumsum(is_first) - 1

    @cached_property
    def bin_counts(self) -> Floats:
        """[class, bin]."""
        return _summed(self.planned_counts, self.pools)

    @property
    def bins(self) -> list[Bin]:
        """What each bin holds. The last is for missing numbers, or for all other levels."""
        found: dict[int, Bin] = {}
        for pool, held in zip(self.pools.tolist(), self.planned_bins, strict=True):
            if first := found.get(pool):
                levels = first.levels and first.levels + (held.levels or ())
                held = Bin(levels, first.low, held.high)
            found[pool] = held
        return list(found.values())

    @cached_property
    def scored(self) -> Ints:
        """The bins that have rows enough for points of their own, or were asked for."""
        counts = self.bin_counts
        is_given = [each.is_special or self.is_manual for each in self.bins[:-1]] + [False]
        is_large = points.is_large(counts, counts.sum(axis=1))
        return np.flatnonzero(counts.any(axis=0) & (is_large | is_given))

    def columns(self, schema: Schema) -> tuple[str, ...]:
        return (self.lookup[0].column(schema),)

    def place(self, data: Labelled) -> Ints:
        """Each row's bin."""
        axis, planned = self.lookup
        return self.pools[planned][bins_of(data.rows, axis)]

    def constrained(self, evidence: Floats, weights: Floats) -> Floats:
        """The nearest evidence [class, bin], by the bins' `weights`, that keeps the rules."""
        if self.follows_rates:
            free, evidence, scored = evidence, np.zeros(evidence.shape), self.scored
            if len(scored):
                some = free[:, scored], self.bin_counts[:, scored], weights[scored]
                evidence[:, scored] = points.along_rates(*some)
        if self.rising is None:
            return evidence
        return points.monotone(evidence, self.rising, weights[: self.pools[self.in_line - 1] + 1])

    @cached_property
    def evidence(self) -> Floats:
        """[class, bin]."""
        rows = self.planned_counts.sum(axis=0) + 1
        weights = np.bincount(self.pools, rows).astype(float)
        offsets = _summed(self.offsets * rows, self.pools) / weights
        free = self.weight * points.weight_of_evidence(self.bin_counts) + offsets
        evidence = self.constrained(free, weights)
        return points.whole_points(evidence) if self.is_rounded else evidence

    def formulas(self) -> list[Formula]:
        axis, planned = self.lookup
        return [Formula([Lookup((axis,), self.evidence[:, self.pools[planned]])])]

    def reindexed(self, positions: Ints, classes: int) -> Self:
        moved = super().reindexed(positions, classes)
        rising = None if self.rising is None else int(positions[self.rising])
        return replace(moved, offsets=widened(self.offsets, positions, classes), rising=rising)

    def same_plan(self, other: Term[Any]) -> bool:
        """By the bins and the weight, since a new class in one model moves the other fields."""
        return isinstance(other, Characteristic) and self._plan == other._plan

    @property
    def _plan(self) -> tuple[Any, ...]:
        return self.lookup[0], self.planned_bins, self.weight, self.rising is None, self.is_rounded

    def _fits_its_bins(self, classes: int) -> bool:
        return (
            self.offsets.shape == (classes, len(self.planned_bins))
            and self.weight >= 0
            and (self.rising is None or (self.rising in range(classes) and self.in_line > 0))
        )


def _large_bins(counts: Floats, starts: Ints, totals: Floats) -> Ints:
    """The `starts` that are left once each small bin has joined the neighbour of nearer rates."""
    while len(starts) > 1:
        pooled = np.add.reduceat(counts, starts, axis=1)
        small = np.flatnonzero(~points.is_large(pooled, totals))
        if not len(small):
            break
        steps = abs(np.diff(ratio(pooled, pooled.sum(axis=0)))).sum(axis=0)
        before, after = np.r_[np.inf, steps, np.inf][small[0] : small[0] + 2]
        starts = np.delete(starts, small[0] + (after < before))
    return starts


@dataclass(frozen=True, eq=False)
class BinnedNumber(Characteristic):
    """Ranges of a number, then a bin for each special code, and a last bin for missing.

    The counts go by the places of the `lookup`, which is the `axis` if there are no codes.
    """

    axis: NumberAxis
    specials: tuple[float, ...] = ()

    @cached_property
    def lookup(self) -> tuple[NumberAxis, Ints]:
        """A code is a very narrow range, so that scoring and the exports need nothing new."""
        forms = map(points.float_forms, self.specials)
        codes = [(low, high + _CODE_WIDTH * max(abs(high), 1)) for low, high in forms]
        edges = sorted({*self.axis.edges, *(edge for code in codes for edge in code)})
        fine = NumberAxis(self.axis.feature, tuple(edges), (0.5,) * (len(edges) + 1))
        planned = self.axis.bins_for(fine).astype(np.intp)
        for place, (low, high) in enumerate(codes, self.in_line):
            planned[edges.index(low) + 1 : edges.index(high) + 1] = place
        planned[-1] += len(codes)
        return fine, planned

    @cached_property
    def planned_bins(self) -> list[Bin]:
        ranges = pairwise([-math.inf, *map(points.as_typed, self.axis.edges), math.inf])
        codes = (Bin(None, code, is_special=True) for code in self.specials)
        return [*(Bin(None, low, high) for low, high in ranges), *codes, Bin((MISSING,))]

    @cached_property
    def planned_counts(self) -> Floats:
        return _summed(self.counts.table, self.lookup[1])

    @property
    def in_line(self) -> int:
        return len(self.axis.ranks)

    def places_in(self, held: Bin) -> list[int]:
        bins = self.planned_bins
        inside = [j for j, each in enumerate(bins) if each == held]
        lows, highs = ([each[end] for each in bins[: self.in_line]] for end in (1, 2))
        if held.is_range and held.low in lows and held.high in highs:
            inside = [*range(lows.index(held.low), highs.index(held.high) + 1)]
        return [place for place, planned in enumerate(self.lookup[1]) if planned in inside]

    def marginals(self) -> Marginals:
        edges = np.array(self.lookup[0].edges)
        ranks = np.linspace(0, 1, len(edges) + 1, endpoint=False) + 1e-9  # each bin alone
        return Marginals(histograms={self.axis.feature: Histogram(edges, ranks, self.counts.table)})

    def count(self, data: Labelled) -> Cells:
        axis, _ = self.lookup
        return Cells.of(data, bins_of(data.rows, axis), len(axis))

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return (
            self.axis.is_valid(schema)
            and all(list(each) == sorted(set(each)) for each in (self.axis.edges, self.specials))
            and self.counts.table.shape == (classes, len(self.lookup[0]))
            and bool((self.counts.table >= 0).all())
            and self._fits_its_bins(classes)
        )


@dataclass(frozen=True, eq=False)
class GroupedLevels(Characteristic, LevelTerm):
    """Groups of a category's levels, then each special one, and a last bin for all the others."""

    groups: tuple[tuple[str, ...], ...]
    specials: tuple[str, ...] = ()
    ordered: int = 0  # how many groups follow the levels' own order; with 0, all go by their rates

    @cached_property
    def lookup(self) -> tuple[LevelAxis, Ints]:
        groups = [each.levels or () for each in self.planned_bins[:-1]]
        keys = tuple(key for group in groups for key in group)
        sizes = [*map(len, groups), 1]
        return LevelAxis(self.feature, keys), np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def planned_bins(self) -> list[Bin]:
        codes = (Bin((key,), is_special=True) for key in self.specials)
        return [*map(Bin, self.groups), *codes, Bin(())]

    @cached_property
    def _bins_of_levels(self) -> Ints:
        axis, planned = self.lookup
        return planned[axis.locate(self.counts.keys)]

    @cached_property
    def planned_counts(self) -> Floats:
        return _summed(self.counts.table, self._bins_of_levels, len(self.planned_bins))

    @property
    def in_line(self) -> int:
        return self.ordered or len(self.groups)

    def places_in(self, held: Bin) -> list[int]:
        axis, _ = self.lookup
        if not held.levels:
            return [len(axis.keys)]
        places: list[int] = axis.locate(held.levels).tolist()
        return [] if len(axis.keys) in places else places

    def _level_evidence(self) -> Floats:
        return self.evidence[:, self.pools[self._bins_of_levels]]

    def is_valid(self, schema: Schema, classes: int) -> bool:
        axis, _ = self.lookup
        return (
            LevelTerm.is_valid(self, schema, classes)
            and len(axis.index) == len(axis.keys)
            and 0 <= self.ordered <= len(self.groups)
            and self._fits_its_bins(classes)
        )
