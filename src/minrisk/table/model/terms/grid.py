"""Evidence from class counts in bins: of one number, or of several columns crossed."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis, NumberAxis, cells_of
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import against_first
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.hyperparameters import Curves
from minrisk.table.model.marginals import Histogram, Marginals
from minrisk.table.model.terms.base import WeightedTerm
from minrisk.table.model.terms.views import INDEPENDENT, evidence_by_cell, held_out_evidence

_MOST_CELLS = 2**20  # a cell's number and its class then fit 32 bits


def _count(data: Labelled, axes: tuple[Axis, ...]) -> Cells:
    return Cells.of(data, cells_of(data.rows, axes), prod(map(len, axes)))


@dataclass(frozen=True, eq=False)
class Grid(WeightedTerm[Cells]):
    """Counts the rows in each cell of its axes."""

    axes: tuple[Axis, ...]

    @abstractmethod
    def _views(self) -> tuple[Floats, Sequence[float]]:
        """The counts [view, class, cell] that are read, and the strengths of all but the first."""

    def count(self, data: Labelled) -> Cells:
        return _count(data, self.axes)

    def formulas(self) -> list[Formula]:
        readings = evidence_by_cell(*self._views())[-len(self.weights) :]
        table = against_first(np.einsum("r,rkc->kc", self.weights, readings))
        return [Formula([Lookup(self.axes, table)])]

    def held_out(self, sample: Sample) -> list[Floats]:
        cells = cells_of(sample.rows, self.axes)
        return list(held_out_evidence(*self._views(), cells, sample)[-len(self.weights) :])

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
        readings = len(self.weights), len(self.widths), len(self.strengths)
        are_alike = len(set(readings)) == 1 and min(self.strengths, default=0) > 0
        return is_one_number and are_alike and super().is_valid(schema, classes)

    def _views(self) -> tuple[Floats, Sequence[float]]:
        table = self.counts.table
        views = np.empty((len(self.widths) + 1, *table.shape))
        views[0] = table.sum(axis=1, keepdims=True)
        for view, width in zip(views[1:], self.widths, strict=True):
            view[:] = self.axis.smooth(table, 1, width)
        return views, self.strengths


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

    def is_valid(self, schema: Schema, classes: int) -> bool:
        is_crossed = len(self.weights) == 1 < len(self.axes) and self.strength > 0
        return is_crossed and super().is_valid(schema, classes)

    def _views(self) -> tuple[Floats, Sequence[float]]:
        """The totals and the first axis; then each further one alone, and with those before it."""
        counts = self.counts.table.reshape(-1, *map(len, self.axes))
        places = range(1, counts.ndim)
        views = np.empty((2 * len(places), *counts.shape))
        views[0], joint = counts.sum(axis=(*places,), keepdims=True), counts
        for a, axis in zip(places, self.axes, strict=True):
            joint = axis.smooth(joint, a, self.width)
            views[2 * a - 1] = joint.sum(axis=(*places[a:],), keepdims=True)
            if a > 1:
                alone = counts.sum(axis=(*places[: a - 1], *places[a:]), keepdims=True)
                views[2 * a - 2] = axis.smooth(alone, a, self.width)
        strengths = INDEPENDENT, *(INDEPENDENT, self.strength) * len(places[1:])
        return views.reshape(len(views), *self.counts.table.shape), strengths
