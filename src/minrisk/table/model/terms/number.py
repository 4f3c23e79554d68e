"""Evidence from numbers that are taken as independent and normal within each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import lgamma
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features, Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts.moments import Moments
from minrisk.table.model.terms.base import Part, Term, within

_BLOCK = 256  # rows scored together, to stay in the fastest cache
_LONGEST_RUN = 24  # so many factors, each at most _FARTHEST, multiply without overflow
_FARTHEST = 1e12


def log_gamma(values: Floats) -> Floats:
    return np.array([lgamma(value) for value in values.flat]).reshape(values.shape)


class _Densities(NamedTuple):
    """log p(x) = peak − power·log(1 + (sharpness·(x − centre))²), for each [class, column]."""

    centre: Floats
    sharpness: Floats
    power: Floats
    peak: Floats


@dataclass(frozen=True, eq=False)
class Numbers(Term[Moments]):
    """The Student-t predictive of a Normal-inverse-gamma prior, for each of some columns.

    The prior is one imagined row with the whole column's mean and variance, so units do not
    matter, and a class with a single row still has a spread.
    """

    features: tuple[int, ...]

    @classmethod
    def plan(cls, sample: Labelled, features: Sequence[int]) -> Self:
        return cls(Moments.of(sample, sample.rows.select(features)), tuple(features))

    def count(self, data: Labelled) -> Moments:
        return Moments.of(data, data.rows.select(self.features))

    @cached_property
    def _densities(self) -> _Densities:
        mean, variance = self.counts.overall()
        varies = variance > 0
        freedom = self.counts.weight + 1
        gap = (self.counts.mean - mean) * (self.counts.weight > 0)
        squares = np.where(varies, variance, 1) + self.counts.squares + gap**2 * (1 - 1 / freedom)
        width = np.sqrt(squares * (1 + 1 / freedom))
        peak = _log_gamma_half_step(freedom / 2) - np.log(width)
        centre = mean + gap * (1 - 1 / freedom)
        return _Densities(centre, varies / width, (freedom + 1) / 2, varies * (peak - peak[0]))

    def add_evidence(self, rows: Features, total: Floats) -> None:
        _add_student_t(total, rows.select(self.features), *self._densities)

    def parts(self, rows: Features, classes: int) -> Iterator[Part]:
        for j, column in enumerate(self.columns(rows.schema)):
            total = np.zeros((classes, len(rows)))
            densities = (table.take([j], axis=1) for table in self._densities)
            _add_student_t(total, rows.select([self.features[j]]), *densities)
            yield (column,), total

    def columns(self, schema: Schema) -> tuple[str, ...]:
        return tuple(schema.numbers[feature].column for feature in self.features)

    def is_valid(self, schema: Schema, classes: int) -> bool:
        known = within(self.features, len(schema.numbers))
        return known and self.counts.is_valid(classes, len(self.features))


def _log_gamma_half_step(x: Floats) -> Floats:
    """log Γ(x + ½) − log Γ(x). For large x the two nearly cancel, so a series takes over."""
    series = np.log(x) / 2 - 1 / (8 * x) + 1 / (192 * x**3)
    return np.where(x > 500, series, log_gamma(x + 0.5) - log_gamma(x))


@kernel
def _add_student_t(
    total: Floats, values: Floats, centre: Floats, sharpness: Floats, power: Floats, peak: Floats
) -> None:
    """Columns with the same power share one logarithm, of the product of their factors.

    The product is kept less 1, which loses nothing when a large class makes every factor near 1.
    """
    classes, columns = centre.shape
    block = np.empty((columns, _BLOCK))
    excess, peaks = np.zeros(_BLOCK), np.zeros(_BLOCK)
    for start in range(0, len(values), _BLOCK):
        size = min(_BLOCK, len(values) - start)
        for i in range(size):
            for j in range(columns):
                block[j, i] = values[start + i, j]
        for k in range(classes):
            out = total[k, start : start + size]
            for j in range(columns):
                column, mean, sharp, height = block[j], centre[k, j], sharpness[k, j], peak[k, j]
                for i in range(size):
                    z = (column[i] - mean) * sharp
                    square = min(z * z, _FARTHEST) if z == z else 0.0
                    excess[i] += square + excess[i] * square
                    peaks[i] += height if z == z else 0.0
                last = j + 1 == columns or (j + 1) % _LONGEST_RUN == 0
                if last or power[k, j + 1] != power[k, j]:
                    for i in range(size):
                        out[i] += peaks[i] - power[k, j] * np.log1p(excess[i])
                        excess[i], peaks[i] = 0.0, 0.0
