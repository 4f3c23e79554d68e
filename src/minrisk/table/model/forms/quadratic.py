"""Forms of numbers: linear ones, and log densities whose argument is a quadratic form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features
from minrisk.table.model.forms.formula import Attribution, Form
from minrisk.table.model.forms.student_t import StudentT

_BLOCK = 256  # rows scored together, to stay in the fastest cache
_LONGEST_RUN = 24  # so many factors, each at most FARTHEST, multiply without overflow
FARTHEST = 1e12


def standardised(
    rows: Features, features: Sequence[int], centres: Floats, scales: Floats
) -> Floats:
    """[row, feature], with a missing number taken to lie at its centre."""
    values: Floats = (rows.select(features) - centres) / scales
    values[np.isnan(values)] = 0
    return values


def _columns(rows: Features, features: Sequence[int]) -> list[tuple[str, ...]]:
    return [(rows.schema.numbers[feature].column,) for feature in features]


@dataclass(frozen=True, eq=False)
class Linear(Form):
    """`slopes[class, feature]` times the standardised numbers' distance from `origin`."""

    features: tuple[int, ...]
    centres: Floats
    scales: Floats
    origin: Floats
    slopes: Floats

    def _offsets(self, rows: Features) -> Floats:
        values = standardised(rows, self.features, self.centres, self.scales)
        values -= self.origin
        return values.T

    def add_to(self, total: Floats, rows: Features) -> None:
        total += self.slopes @ self._offsets(rows)

    def attributions(self, rows: Features) -> Iterator[Attribution]:
        shares = map(np.outer, self.slopes.T, self._offsets(rows))
        return zip(_columns(rows, self.features), shares, strict=True)


@dataclass(frozen=True, eq=False)
class IndependentT(Form):
    """The sum of `peak − power·log(1 + (sharpness·(x − centre))²)` over the numbers that a row has.

    Each array is [class, feature].
    """

    features: tuple[int, ...]
    centre: Floats
    sharpness: Floats
    power: Floats
    peak: Floats

    @property
    def _tables(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.centre, self.sharpness, self.power, self.peak

    def add_to(self, total: Floats, rows: Features) -> None:
        _add_student_t(total, rows.select(self.features), *self._tables)

    def attributions(self, rows: Features) -> Iterator[Attribution]:
        for j, column in enumerate(_columns(rows, self.features)):
            total = np.zeros((len(self.centre), len(rows)))
            tables = (table.take([j], axis=1) for table in self._tables)
            _add_student_t(total, rows.select([self.features[j]]), *tables)
            yield column, total


@dataclass(frozen=True, eq=False)
class MultivariateT(Form):
    """Each class's log density at `(numbers − centres) / scales`, over those that a row has."""

    features: tuple[int, ...]
    centres: Floats
    scales: Floats
    densities: Sequence[StudentT]

    def values(self, rows: Features) -> Floats:
        return (rows.select(self.features) - self.centres) / self.scales

    def add_to(self, total: Floats, rows: Features) -> None:
        values = self.values(rows)
        for of_class, density in zip(total, self.densities, strict=True):
            of_class += density.log_density(values)

    def attributions(self, rows: Features) -> Iterator[Attribution]:
        """Each column's share, as it moves from the table's mean, and the rest."""
        values = self.values(rows)
        shares = np.stack([density.shares(values) for density in self.densities], axis=1)
        return zip([*_columns(rows, self.features), ()], shares, strict=True)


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
                    square = min(z * z, FARTHEST) if z == z else 0.0
                    excess[i] += square + excess[i] * square
                    peaks[i] += height if z == z else 0.0
                last = j + 1 == columns or (j + 1) % _LONGEST_RUN == 0
                if last or power[k, j + 1] != power[k, j]:
                    for i in range(size):
                        out[i] += peaks[i] - power[k, j] * np.log1p(excess[i])
                        excess[i], peaks[i] = 0.0, 0.0
