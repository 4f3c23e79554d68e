"""A scorecard's terms: one column each, in a few bins."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import MISSING, Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import LevelAxis, NumberAxis, bins_of
from minrisk.table.model.counts import widened
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import class_shares, posterior_mean
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.marginals import Histogram, Marginals
from minrisk.table.model.terms.base import Term
from minrisk.table.model.terms.category import LevelTerm


def weight_of_evidence(counts: Floats) -> Floats:
    """[class, bin]: the log of how much commoner each class is in the bin than in all."""
    prior = class_shares(counts.sum(axis=1, keepdims=True))
    return np.log(posterior_mean(counts, prior, len(counts)) / prior)


def monotone(evidence: Floats, rising: int, weights: Floats) -> Floats:
    """The nearest evidence in which the class `rising` never loses to another from bin to bin.

    That class's probability then cannot fall, whatever else a row holds. The last bin, which is
    for missing, has no place in the order.
    """
    lead: Floats = evidence[rising] - evidence
    for k in np.flatnonzero((np.diff(lead[:, :-1]) < 0).any(axis=1)):
        from scipy.optimize import isotonic_regression  # slow to load, and seldom needed

        lead[k, :-1] = isotonic_regression(lead[k, :-1], weights=weights[:-1]).x
    return -lead


class Bin(NamedTuple):
    """Some levels or, if `levels` is None, the numbers from `low` to under `high`."""

    levels: tuple[str, ...] | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, eq=False)
class Characteristic(Term[Any]):
    """A bin's evidence is `weight` times its weight of evidence, plus its `offsets` [class, bin].

    The first follows the counts. The offsets belong to the plan, and allow for the other columns.
    """

    weight: float
    offsets: Floats

    @property
    @abstractmethod
    def bin_counts(self) -> Floats:
        """[class, bin]."""

    @property
    @abstractmethod
    def bins(self) -> list[Bin]:
        """What each bin holds. The last names no levels if it holds all the others."""

    @property
    def rising_class(self) -> int | None:
        """The position of a class that the column's higher values never make less likely."""
        return None

    @abstractmethod
    def place(self, data: Labelled) -> Ints:
        """Each row's bin."""

    @property
    def evidence(self) -> Floats:
        """[class, bin]."""
        return self.weight * weight_of_evidence(self.bin_counts) + self.offsets

    def reindexed(self, positions: Ints, classes: int) -> Self:
        moved = super().reindexed(positions, classes)
        return replace(moved, offsets=widened(self.offsets, positions, classes))

    def same_plan(self, other: Term[Any]) -> bool:
        """By the bins and the weight, since a new class in one model moves the other fields."""
        return isinstance(other, Characteristic) and self._plan == other._plan

    @property
    @abstractmethod
    def _plan(self) -> tuple[Any, ...]: ...

    def _fits_its_bins(self) -> bool:
        return self.offsets.shape == self.bin_counts.shape and self.weight >= 0


@dataclass(frozen=True, eq=False)
class BinnedNumber(Characteristic):
    """Ranges of a number, and a last bin for missing. `rising` is a class's position."""

    axis: NumberAxis
    rising: int | None

    @property
    def bin_counts(self) -> Floats:
        counts: Floats = self.counts.table
        return counts

    @property
    def bins(self) -> list[Bin]:
        ranges = pairwise([None, *self.axis.edges, None])
        return [*(Bin(None, low, high) for low, high in ranges), Bin((MISSING,))]

    @property
    def rising_class(self) -> int | None:
        return self.rising

    def marginals(self) -> Marginals:
        edges = np.array(self.axis.edges)
        ranks = np.linspace(0, 1, len(edges) + 1, endpoint=False) + 1e-9  # each bin alone
        return Marginals(histograms={self.axis.feature: Histogram(edges, ranks, self.bin_counts)})

    def place(self, data: Labelled) -> Ints:
        return bins_of(data.rows, self.axis)

    @property
    def _plan(self) -> tuple[Any, ...]:
        return self.axis, self.weight, self.rising is None

    def count(self, data: Labelled) -> Cells:
        return Cells.of(data, self.place(data), len(self.axis))

    @property
    def evidence(self) -> Floats:
        """Put in order each time it is derived, so that no further rows can breach `rising`."""
        free = super().evidence
        if self.rising is None:
            return free
        return monotone(free, self.rising, self.bin_counts.sum(axis=0) + 1)

    def formulas(self) -> list[Formula]:
        return [Formula([Lookup((self.axis,), self.evidence)])]

    def reindexed(self, positions: Ints, classes: int) -> Self:
        rising = None if self.rising is None else int(positions[self.rising])
        return replace(super().reindexed(positions, classes), rising=rising)

    def columns(self, schema: Schema) -> tuple[str, ...]:
        return (self.axis.column(schema),)

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return (
            self.axis.is_valid(schema)
            and list(self.axis.edges) == sorted(set(self.axis.edges))
            and self.bin_counts.shape == (classes, len(self.axis))
            and bool((self.bin_counts >= 0).all())
            and self.rising in (None, *range(classes))
            and self._fits_its_bins()
        )


@dataclass(frozen=True, eq=False)
class GroupedLevels(LevelTerm, Characteristic):
    """Groups of a category's levels, and a last bin for all other levels, seen or not."""

    groups: tuple[tuple[str, ...], ...]

    @cached_property
    def _grouped(self) -> tuple[LevelAxis, Ints]:
        """An axis of the levels that are in a group, and the bin of each of its places."""
        keys = tuple(key for group in self.groups for key in group)
        sizes = [*map(len, self.groups), 1]
        return LevelAxis(self.feature, keys), np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def _bins_of_levels(self) -> Ints:
        axis, bins = self._grouped
        return bins[axis.locate(self.counts.keys)]

    @property
    def bin_counts(self) -> Floats:
        bins, size = self._bins_of_levels, len(self.groups) + 1
        return np.array([np.bincount(bins, row, size) for row in self.counts.table], dtype=float)

    @property
    def bins(self) -> list[Bin]:
        return [*map(Bin, self.groups), Bin(())]

    def place(self, data: Labelled) -> Ints:
        axis, bins = self._grouped
        return bins[axis.place(data.rows)]

    @property
    def _plan(self) -> tuple[Any, ...]:
        return self.feature, self.groups, self.weight

    def _level_evidence(self) -> Floats:
        return self.evidence[:, self._bins_of_levels]

    def formulas(self) -> list[Formula]:
        axis, bins = self._grouped
        return [Formula([Lookup((axis,), self.evidence[:, bins])])]

    def is_valid(self, schema: Schema, classes: int) -> bool:
        axis, _ = self._grouped
        distinct = len(axis.index) == len(axis.keys)
        return super().is_valid(schema, classes) and distinct and self._fits_its_bins()
