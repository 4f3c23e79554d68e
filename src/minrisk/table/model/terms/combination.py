"""Evidence from two codes taken together as one, such as a manager and a department."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Features, Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import LevelAxis, bins_of
from minrisk.table.model.counts.sparse import SparseCells
from minrisk.table.model.evidence import against_first, class_shares, posterior_mean
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import SparseLookup
from minrisk.table.model.terms.base import WeightedTerm

_FREQUENCIES = np.array([0.5, 1.5, 2.5, 4.5, 8.5, 16.5, 32.5, 64.5])  # between the bands, in rows
_BAND_STRENGTH = 50.0


@dataclass(frozen=True, eq=False)
class Combination(WeightedTerm[SparseCells]):
    """Counts the combinations of levels that occur. It reads their classes, and how rare they are.

    The second reading is Good and Turing's: a combination that was seen n times is like those rows
    that have n others beside them. So one that was never seen says something too.
    """

    axes: tuple[LevelAxis, ...]
    strength: float

    @classmethod
    def plan(cls, sample: Sample, axes: tuple[LevelAxis, ...]) -> Self:
        term = cls(SparseCells(np.zeros(0), np.zeros(0)), (0.0, 0.0), axes, float(sample.classes))
        return replace(term, counts=term.count(sample))

    def _cells(self, rows: Features) -> Ints:
        bins = [bins_of(rows, axis) for axis in self.axes]
        return np.asarray(np.ravel_multi_index(bins, [*map(len, self.axes)]))

    def count(self, data: Labelled) -> SparseCells:
        """Levels that the plan lacks have nothing in common, so their rows are not counted."""
        known = np.all([bins_of(data.rows, axis) < len(axis.keys) for axis in self.axes], axis=0)
        return SparseCells.of(
            self._cells(data.rows)[known], data.labels[known], data.weights[known], data.classes
        )

    @cached_property
    def _table(self) -> Floats:
        """The counts, and last those of a combination that has none."""
        return np.hstack([self.counts.table, np.zeros((len(self.counts.table), 1))])

    def _readings(self, cells: Floats, own: Floats | float) -> list[Floats]:
        """For rows whose cells have these counts [class, row], without their `own`."""
        table, size = self._table, len(_FREQUENCIES) + 1
        others = np.searchsorted(_FREQUENCIES, table.sum(axis=0) - 1)
        bands = np.array([np.bincount(others, of_class, size) for of_class in table])
        cells = np.maximum(cells - own, 0)
        alike = bands.take(np.searchsorted(_FREQUENCIES, cells.sum(axis=0)), axis=1)
        prior = class_shares(np.maximum(table.sum(axis=1, keepdims=True) - own, 0))
        return [
            np.log(posterior_mean(cells, prior, self.strength) / prior),
            np.log(posterior_mean(np.maximum(alike - own, 0), prior, _BAND_STRENGTH) / prior),
        ]

    def formulas(self) -> list[Formula]:
        table = against_first(np.tensordot(self.weights, self._readings(self._table, 0.0), 1))
        return [Formula([SparseLookup(self.axes, self.counts.cells.astype(np.int64), table)])]

    def held_out(self, sample: Sample) -> list[Floats]:
        places = self.counts.places(self._cells(sample.rows))
        return self._readings(self._table.take(places, axis=1), sample.own_counts)

    def interactions(self, schema: Schema) -> dict[tuple[str, ...], float]:
        return {tuple(dict.fromkeys(a.column(schema) for a in self.axes)): sum(self.weights)}

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return (
            len(self.axes) == len(self.weights) == 2
            and all(axis.is_valid(schema) for axis in self.axes)
            and self.counts.is_valid(classes, prod(map(len, self.axes)))
            and self.strength > 0
        )
