"""Evidence from class counts in bins: of one number, or of several columns crossed."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Self, TypeAlias

import numpy as np

from minrisk.arrays import Floats
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis, NumberAxis, cells_of
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import against_first, class_shares, posterior_mean
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.hyperparameters import Curves
from minrisk.table.model.marginals import Histogram, Marginals
from minrisk.table.model.terms.base import WeightedTerm

# Class counts along some of the axes, smoothed to a width. A grid's formula is written once, in
# terms of this, and serves both for every cell and for held-out rows.
View: TypeAlias = Callable[[range, float], Floats]

_MOST_CELLS = 2**20  # a cell's number and its class then fit 32 bits


def _count(data: Labelled, axes: tuple[Axis, ...]) -> Cells:
    return Cells.of(data, cells_of(data.rows, axes), prod(map(len, axes)))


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

    def formulas(self) -> list[Formula]:
        evidence = np.tensordot(self.weights, self._readings(self._view), 1)
        table = against_first(evidence.reshape(self.counts.table.shape))
        return [Formula([Lookup(self.axes, table)])]

    def held_out(self, sample: Sample) -> list[Floats]:
        # Rows of one class in one cell have the same evidence, so it is worked out once for them.
        groups = cells_of(sample.rows, self.axes) + sample.labels * self.counts.table.shape[1]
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
    def coarse(cls, sample: Sample, feature: int, curves: Curves) -> Self:
        """A curve that reads only the number's trend."""
        axes = (NumberAxis.plan(sample, feature, curves.coarse_bins),)
        strengths = (float(sample.classes),)
        return cls(_count(sample, axes), (0.0,), axes, (curves.trend_width,), strengths)

    def refined(self, sample: Sample, curves: Curves) -> Self:
        """A curve that also reads bumps and, given enough rows, single odd values."""
        axes = (NumberAxis.plan(sample, self.axis.feature, curves.fine_bins),)
        few = sample.totals.sum() < curves.min_rows_for_spikes
        enough = 1 if len(axes[0].ranks) <= 2 else 2 if few else 3
        widths = curves.trend_width, curves.bump_width, 0.0
        strengths = float(sample.classes), curves.bump_pseudo_counts, curves.spike_pseudo_counts
        counts, weights = _count(sample, axes), (0.0,) * enough
        return type(self)(counts, weights, axes, widths[:enough], strengths[:enough])

    @property
    def axis(self) -> NumberAxis:
        (axis,) = self.axes
        assert isinstance(axis, NumberAxis)
        return axis

    def marginals(self) -> Marginals:
        found = Histogram(np.array(self.axis.edges), np.array(self.axis.ranks), self.counts.table)
        return Marginals(histograms={self.axis.feature: found})

    def is_valid(self, schema: Schema, classes: int) -> bool:
        is_one_number = [type(axis) for axis in self.axes] == [NumberAxis]
        return is_one_number and super().is_valid(schema, classes)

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

    def interactions(self, schema: Schema) -> dict[tuple[str, ...], float]:
        return {tuple(dict.fromkeys(axis.column(schema) for axis in self.axes)): self.weights[0]}

    def _readings(self, view: View) -> list[Floats]:
        prior = class_shares(view(range(0), 0))
        joint = independent = posterior_mean(view(range(1), self.width), prior, len(prior))
        for a in range(1, len(self.axes)):
            alone = posterior_mean(view(range(a, a + 1), self.width), prior, len(prior))
            independent = joint * alone / prior
            independent /= independent.sum(axis=0)
            joint = posterior_mean(view(range(a + 1), self.width), independent, self.strength)
        return [np.log(joint / independent)]
