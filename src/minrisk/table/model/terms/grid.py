"""Evidence from class counts in bins: of one number, or of several columns crossed."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Self, TypeAlias

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Features, Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.kernels import add_cells
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import against_first, class_shares, posterior_mean
from minrisk.table.model.terms.axis import Axis, NumberAxis, bins_of
from minrisk.table.model.terms.base import WeightedTerm

# Class counts along some of the axes, smoothed to a width. A grid's formula is written once, in
# terms of this, and serves both for every cell and for held-out rows.
View: TypeAlias = Callable[[range, float], Floats]

_MOST_CELLS = 2**16 - 1  # cells are numbered in 16 bits, as bins are


def _cells(rows: Features, axes: tuple[Axis, ...]) -> Ints:
    cells = bins_of(rows, axes[0])
    for axis in axes[1:]:
        cells = cells * len(axis) + bins_of(rows, axis)
    return cells


def _count(data: Labelled, axes: tuple[Axis, ...]) -> Cells:
    return Cells.of(data, _cells(data.rows, axes), prod(map(len, axes)))


@dataclass(frozen=True, eq=False)
class Grid(WeightedTerm[Cells]):
    """Counts the rows in each cell of its axes."""

    axes: tuple[Axis, ...]

    @abstractmethod
    def _readings(self, view: View) -> list[Floats]:
        """Each reading's evidence."""

    def count(self, data: Labelled) -> Cells:
        return _count(data, self.axes)

    def _view(self, kept: range, width: float) -> Floats:
        counts = self.counts.table.reshape(-1, *map(len, self.axes))
        others = tuple(a + 1 for a in range(len(self.axes)) if a not in kept)
        counts = counts.sum(axis=others, keepdims=True)
        for a in kept:
            counts = self.axes[a].smooth(counts, a + 1, width)
        return counts

    @cached_property
    def _table(self) -> Floats:
        evidence = np.tensordot(self.weights, self._readings(self._view), 1)
        return against_first(evidence.reshape(self.counts.table.shape))

    def add_evidence(self, rows: Features, total: Floats) -> None:
        add_cells(total[1:], self._table, _cells(rows, self.axes))

    def held_out(self, sample: Sample) -> list[Floats]:
        # Rows of one class in one cell have the same evidence, so it is worked out once for them.
        groups = _cells(sample.rows, self.axes) + sample.labels * self.counts.table.shape[1]
        sizes = np.bincount(groups, minlength=self.counts.table.size)
        occupied = np.flatnonzero(sizes)
        labels, *bins = np.unravel_index(occupied, (sample.classes, *map(len, self.axes)))
        own = np.zeros((sample.classes, len(occupied)))
        own[labels, np.arange(len(labels))] = np.bincount(groups, sample.own)[occupied]
        own /= sizes[occupied]

        def view(kept: range, width: float) -> Floats:
            counts = self._view(kept, width).reshape(sample.classes, -1)
            cells = np.zeros(1, dtype=np.intp)
            for a in kept:
                cells = cells * len(self.axes[a]) + bins[a]
            return np.maximum(counts.take(cells, axis=1) - own, 0)

        sizes[occupied] = np.arange(len(occupied))
        return [reading.take(sizes.take(groups), axis=1) for reading in self._readings(view)]

    def columns(self, schema: Schema) -> tuple[str, ...]:
        return tuple(dict.fromkeys(axis.column(schema) for axis in self.axes))

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return (
            len(self.axes) > 0
            and prod(map(len, self.axes)) <= _MOST_CELLS
            and all(axis.is_valid(schema) for axis in self.axes)
            and self.counts.table.shape == (classes, prod(map(len, self.axes)))
            and bool((self.counts.table >= 0).all())
        )


@dataclass(frozen=True, eq=False)
class Curve(Grid):
    """One number, read at ever finer widths. Each reading is drawn towards the one before."""

    widths: tuple[float, ...]
    strengths: tuple[float, ...]

    @classmethod
    def coarse(cls, sample: Sample, feature: int) -> Self:
        axes = (NumberAxis.plan(sample, feature, 32),)
        return cls(_count(sample, axes), (0.0,), axes, (0.15,), (float(sample.classes),))

    @classmethod
    def fine(cls, sample: Sample, feature: int) -> Self:
        axes = (NumberAxis.plan(sample, feature, 256),)
        steps = [(0.15, float(sample.classes)), (0.04, 10.0), (0.0, 20.0)]
        enough = 1 if len(axes[0].ranks) <= 2 else 2 if sample.totals.sum() < 1000 else 3
        widths, strengths = zip(*steps[:enough], strict=True)
        return cls(_count(sample, axes), (0.0,) * enough, axes, widths, strengths)

    def _readings(self, view: View) -> list[Floats]:
        shares = prior = class_shares(view(range(0), 0))
        readings = []
        for width, strength in zip(self.widths, self.strengths, strict=True):
            shares = posterior_mean(view(range(1), width), shares, strength)
            readings.append(np.log(shares / prior))
        return readings


@dataclass(frozen=True, eq=False)
class Interaction(Grid):
    """What crossing the last axis with the others adds to taking them as independent."""

    width: float
    strength: float

    @classmethod
    def plan(cls, sample: Sample, axes: tuple[Axis, ...], width: float, strength: float) -> Self:
        return cls(_count(sample, axes), (0.0,), axes, width, strength)

    def _readings(self, view: View) -> list[Floats]:
        prior = class_shares(view(range(0), 0))
        joint = independent = posterior_mean(view(range(1), self.width), prior, len(prior))
        for a in range(1, len(self.axes)):
            alone = posterior_mean(view(range(a, a + 1), self.width), prior, len(prior))
            independent = joint * alone / prior
            independent /= independent.sum(axis=0)
            joint = posterior_mean(view(range(a + 1), self.width), independent, self.strength)
        return [np.log(joint / independent)]
