"""Evidence from one Gaussian shape that all classes share, over numbers and levels together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from minrisk.additive import Additive
from minrisk.arrays import Floats, Ints, ratio
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features, Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import LevelAxis, bins_of
from minrisk.table.model.counts import widened
from minrisk.table.model.counts.moments import Moments
from minrisk.table.model.evidence import against_first, softened
from minrisk.table.model.forms.formula import Form, Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.forms.quadratic import Linear, standardised
from minrisk.table.model.forms.student_t import remaining
from minrisk.table.model.terms.base import WeightedTerm, likeliest, tuning_rows, within

# In variances: from trusting near-copies of a column to hardly any.
_RIDGES = (1e-5, 1e-3, 0.03, 0.3)
_LEVEL_SCALE = 1.5  # a level's 0 or 1, scaled to stand beside numbers of unit variance


@dataclass(frozen=True, eq=False)
class Products(Additive):
    """The weight and the summed coordinates of each class, and the summed products over all."""

    rows: Floats
    sums: Floats
    products: Floats

    def faded(self, keep: float) -> Self:
        return type(self)(keep * self.rows, keep * self.sums, keep * self.products)

    def reindexed(self, positions: Ints, classes: int) -> Self:
        rows, sums = (widened(part, positions, classes) for part in (self.rows, self.sums))
        return type(self)(rows, sums, self.products)


class _Shape(NamedTuple):
    centre: Floats  # of all rows
    means: Floats  # [class, coordinate], from the centre
    spreads: Floats  # the eigenvalues of the scatter within classes
    directions: Floats  # and its eigenvectors, as columns


@dataclass(frozen=True, eq=False)
class Discriminant(WeightedTerm[Products]):
    """Linear discriminants. A row's coordinates are its numbers, standardised as the plan says
    and 0 where missing, and then a flag for each bin of each axis.
    """

    features: tuple[int, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]
    axes: tuple[LevelAxis, ...]
    ridge: float
    is_smooth = True

    @classmethod
    def plan(cls, sample: Sample, features: Sequence[int], axes: Sequence[LevelAxis]) -> Self:
        mean, variance = Moments.of(sample, sample.rows.select(features)).overall()
        nothing = Products(*np.zeros((3, 0)))
        spread = np.where(variance > 0, np.sqrt(variance), 1)  # tiny values' squares underflow
        centres, scales = tuple(mean.tolist()), tuple(spread.tolist())
        term = cls(nothing, (0.0,), tuple(features), centres, scales, tuple(axes), 0.0)
        term, few = replace(term, counts=term.count(sample)), tuning_rows(sample, len(features))
        return replace(term, ridge=_RIDGES[likeliest(few, term._held_out(few, _RIDGES))])

    @cached_property
    def _starts(self) -> list[int]:
        """Where each axis's flags start, and then the number of coordinates."""
        return list(np.cumsum([len(self.features), *map(len, self.axes)]).tolist())

    def _standardised(self, rows: Features) -> Floats:
        return standardised(rows, self.features, np.array(self.centres), np.array(self.scales))

    def _flags(self, rows: Features) -> Ints:
        """[row, axis]: the coordinate that is raised."""
        flags = np.empty((len(rows), len(self.axes)), dtype=np.int32)
        for a, axis in enumerate(self.axes):
            flags[:, a] = bins_of(rows, axis) + self._starts[a]
        return flags

    def count(self, data: Labelled) -> Products:
        values, size = self._standardised(data.rows), self._starts[-1]
        sums, half = np.zeros((data.classes, size)), np.zeros((size, size))
        _add_flag_products(sums, half, values, self._flags(data.rows), data.labels, data.weights)
        products = half + half.T
        values *= np.sqrt(data.weights)[:, None]
        products[: len(self.features), : len(self.features)] = values.T @ values
        return Products(data.totals, sums, products)

    @cached_property
    def _shape(self) -> _Shape:
        rows, sums = self.counts.rows[:, None], self.counts.sums
        centre, means = ratio(sums.sum(axis=0), rows.sum()), ratio(sums, rows)
        spreads, directions = np.linalg.eigh(self.counts.products - sums.T @ means)
        return _Shape(centre, (means - centre) * (rows > 0), np.maximum(spreads, 0), directions)

    def formulas(self) -> list[Formula]:
        centre, means, spreads, directions = self._shape
        variances = ratio(spreads, self.counts.rows.sum()) + self.ridge
        slopes = (means @ directions / variances) @ directions.T
        numbers = len(self.features)
        units = np.array(self.centres), np.array(self.scales)
        forms: list[Form] = [Linear(self.features, *units, centre[:numbers], slopes[:, :numbers])]
        for axis, (start, end) in zip(self.axes, pairwise(self._starts), strict=True):
            own = slopes[:, start:end]
            table = _LEVEL_SCALE * own - own @ centre[start:end, None]
            forms.append(Lookup((axis,), against_first(table)))
        forms.append(Lookup((), -0.5 * (slopes * means).sum(axis=1, keepdims=True)))
        return [Formula(forms, "soft", self.weights[0])]

    def _deviations(self, sample: Sample) -> Floats:
        """[row, direction], from the mean of each row's class."""
        (centre, means, _, directions), size = self._shape, self._starts[-1]
        each, numbers = np.arange(len(sample.labels)), len(self.features)
        coordinates = np.zeros((len(each), size + sample.classes))  # and a flag for the class
        coordinates[:, :numbers] = self._standardised(sample.rows)
        for flags in self._flags(sample.rows).T:
            coordinates[each, flags] = _LEVEL_SCALE
        coordinates[each, size + sample.labels] = -1
        return np.asarray(coordinates @ np.vstack([directions, (centre + means) @ directions]))

    def held_out(self, sample: Sample) -> list[Floats]:
        return [softened(*self._held_out(sample, [self.ridge]))]

    def _held_out(self, sample: Sample, ridges: Sequence[float]) -> list[Floats]:
        """Leaving a row out moves its class's mean, and takes a rank-one piece off the scatter."""
        _, means, spreads, directions = self._shape
        means, rows = means @ directions, self.counts.rows.sum()
        labels, each = sample.labels, np.arange(len(sample.labels))
        deviations, stretch = self._deviations(sample), sample.stretch(self.counts.rows)
        inverses = 1 / (spreads + rows * np.array(ridges)[:, None])
        alongs = np.vstack([*(means * inverses[:, None])]) @ deviations.T
        lengths = inverses @ np.square(deviations, out=deviations).T
        readings = []
        by_ridge = zip(inverses, lengths, np.split(alongs, len(ridges)), strict=True)
        for inverse, length, along in by_ridge:
            between = (means * inverse) @ means.T
            apart = np.add.outer(between.diagonal(), between.diagonal()) - 2 * between
            cross = length + along[labels, each] - along
            distance = 2 * cross - length + apart[:, labels]
            cross[labels, each] *= stretch
            distance[labels, each] *= stretch**2
            distance += cross**2 * sample.own * stretch / remaining(sample.own * stretch * length)
            readings.append(-0.5 * rows * distance)
        return readings

    def is_valid(self, schema: Schema, classes: int) -> bool:
        counts, size = self.counts, self._starts[-1]
        shapes = counts.rows.shape, counts.sums.shape, counts.products.shape
        return (
            within(self.features, len(schema.numbers))
            and len(self.features) == len(self.centres) == len(self.scales)
            and all(axis.is_valid(schema) for axis in self.axes)
            and shapes == ((classes,), (classes, size), (size, size))
            and min(self.ridge, *self.scales, 1) > 0
        )


@kernel
def _add_flag_products(
    sums: Floats, half: Floats, values: Floats, flags: Ints, labels: Ints, weights: Floats
) -> None:
    """Add the sums, and one triangle of the products that hold a flag. Most flags are 0."""
    for i in range(len(labels)):
        k, weight = np.uint32(labels[i]), weights[i]
        for j in range(values.shape[1]):
            sums[k, j] += weight * values[i, j]
        weight *= _LEVEL_SCALE
        for a in range(flags.shape[1]):
            flag = np.uint32(flags[i, a])
            sums[k, flag] += weight
            half[flag, flag] += weight * _LEVEL_SCALE / 2
            for j in range(values.shape[1]):
                half[flag, j] += weight * values[i, j]
            for b in range(a):
                half[flag, np.uint32(flags[i, b])] += weight * _LEVEL_SCALE
