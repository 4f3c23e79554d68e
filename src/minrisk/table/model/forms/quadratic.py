"""Forms of numbers: linear ones, and log densities whose argument is a quadratic form."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Schema
from minrisk.table.model.forms.formula import Form, Part
from minrisk.table.model.forms.student_t import StudentT, integrate_out

_BLOCK = 250  # rows scored together, to stay in the fastest cache
_LONGEST_RUN = 24  # so many factors, each at most FARTHEST, multiply without overflow
FARTHEST = 1e12


def standardised(
    rows: Features, features: Sequence[int], centres: Floats, scales: Floats
) -> Floats:
    """[row, feature], with a missing number taken to lie at its centre."""
    values: Floats = (rows.select(features) - centres) / scales
    values[np.isnan(values)] = 0
    return values


@dataclass(frozen=True, eq=False)
class NumberForm(Form):
    features: tuple[int, ...]

    def columns(self, schema: Schema) -> list[Part]:
        return [*((schema.numbers[feature].column,) for feature in self.features), ()]

    @cached_property
    def _features(self) -> Ints:
        return np.array(self.features, np.uint32)

    @property
    @abstractmethod
    def steps(self) -> int:
        """Roughly the nanoseconds that a row takes."""

    @abstractmethod
    def add_to(self, sums: Floats, numbers: Floats, slots: Ints) -> None:
        """Add the values of `numbers[row, feature]` to these slots of `sums[slot, class, row]`."""


def _prepared(*tables: Floats) -> list[Floats]:
    """Copies of the one type for which a kernel is compiled."""
    return [np.array(table, float, order="C") for table in tables]


@dataclass(frozen=True, eq=False)
class Linear(NumberForm):
    """`slopes[class, feature]` times the standardised numbers' distance from `origin`."""

    centres: Floats
    scales: Floats
    origin: Floats
    slopes: Floats

    @property
    def steps(self) -> int:
        return len(self.features) + self.slopes.size // 4

    @cached_property
    def _tables(self) -> list[Floats]:
        return _prepared(np.array([self.centres, self.scales, self.origin]), self.slopes)

    def add_to(self, sums: Floats, numbers: Floats, slots: Ints) -> None:
        _add_linear(sums, numbers, slots, np.empty(len(numbers)), self._features, *self._tables)


@kernel
def _add_linear(
    sums: Floats,
    numbers: Floats,
    slots: Ints,
    offsets: Floats,
    features: Ints,
    units: Floats,
    slopes: Floats,
) -> None:
    for j in range(len(features)):
        feature, centre, scale, origin = features[j], units[0, j], units[1, j], units[2, j]
        for i in range(len(offsets)):
            value = (numbers[i, feature] - centre) / scale
            offsets[i] = (value if value == value else 0.0) - origin
        for is_part in range(1 + (len(slots) > 1)):
            for k in range(len(slopes)):
                out, slope = sums[slots[is_part * (j + 1)], k], slopes[k, j]
                for i in range(len(offsets)):
                    out[i] += slope * offsets[i]


@dataclass(frozen=True, eq=False)
class IndependentT(NumberForm):
    """The sum of `peak − power·log(1 + (sharpness·(x − centre))²)` over the numbers that a row has.

    Each array is [class, feature].
    """

    centre: Floats
    sharpness: Floats
    power: Floats
    peak: Floats

    @property
    def steps(self) -> int:
        return self.centre.size

    @cached_property
    def _tables(self) -> list[Floats]:
        return _prepared(self.centre, self.sharpness, self.power, self.peak)

    def add_to(self, sums: Floats, numbers: Floats, slots: Ints) -> None:
        scratch = np.zeros((len(self.features) + 2, min(len(numbers), _BLOCK)))
        _add_independent(sums, numbers, slots, scratch, self._features, *self._tables)


@kernel
def _add_independent(
    sums: Floats,
    numbers: Floats,
    slots: Ints,
    scratch: Floats,
    features: Ints,
    centre: Floats,
    sharpness: Floats,
    power: Floats,
    peak: Floats,
) -> None:
    """Columns with the same power share one logarithm, of the product of their factors.

    The product is kept less 1, which loses nothing when a large class makes every factor near 1.
    """
    (classes, columns), is_split = centre.shape, len(slots) > 1
    excess, peaks = scratch[columns], scratch[columns + 1]
    for start in range(0, len(numbers), _BLOCK):
        block = numbers[start : start + _BLOCK]
        for i in range(len(block)):
            for j in range(columns):
                scratch[j, i] = block[i, features[j]]
        for k in range(classes):
            out = sums[slots[0], k, start:]
            for j in range(columns):
                column, mean, sharp, height = scratch[j], centre[k, j], sharpness[k, j], peak[k, j]
                for i in range(len(block)):
                    z = (column[i] - mean) * sharp
                    square = min(z * z, FARTHEST) if z == z else 0.0
                    excess[i] += square + excess[i] * square
                    peaks[i] += height if z == z else 0.0
                last = is_split or j + 1 == columns or (j + 1) % _LONGEST_RUN == 0
                if last or power[k, j + 1] != power[k, j]:
                    for i in range(len(block)):
                        density = peaks[i] - power[k, j] * math.log1p(excess[i])
                        out[i] += density
                        if is_split:
                            sums[slots[j + 1], k, start + i] += density
                        excess[i], peaks[i] = 0.0, 0.0


@dataclass(frozen=True, eq=False)
class MultivariateT(NumberForm):
    """Each class's log density at `(numbers − centres) / scales`, over those that a row has."""

    centres: Floats
    scales: Floats
    densities: Sequence[StudentT]

    @property
    def steps(self) -> int:
        return len(self.densities) * (3 * len(self.features) + 30)

    def values(self, numbers: Floats) -> Floats:
        return (numbers.take(self._features, axis=1) - self.centres) / self.scales

    def add_to(self, sums: Floats, numbers: Floats, slots: Ints) -> None:
        """Many rows are products of matrices, and one is spared the fixed cost of NumPy."""
        if len(numbers) == 1:
            self._add_one(sums, numbers, slots)
        elif len(slots) == 1:
            values = self.values(numbers)
            sums[slots[0]] += [density.log_density(values) for density in self.densities]
        else:
            values = self.values(numbers)
            shares = np.stack([density.shares(values) for density in self.densities], axis=1)
            for slot, share in zip(slots, [shares.sum(axis=0), *shares], strict=True):
                sums[slot] += share

    @cached_property
    def _tables(self) -> list[Floats]:
        by_class = (
            (t.centre, t.inverse[0], t.freedom, t.peaks - t.inverse[1] / 2) for t in self.densities
        )
        units = np.array([self.centres, self.scales])
        return _prepared(units, *map(np.array, zip(*by_class, strict=True)))

    def _add_one(self, sums: Floats, numbers: Floats, slots: Ints) -> None:
        classes, size = len(self.densities), len(self.features)
        _add_one_multivariate(
            sums,
            numbers,
            slots,
            np.empty((size + 1, size)),
            np.zeros((2, classes, size)),
            np.zeros((2, classes)),
            np.empty((2, size), bool),
            np.empty(size, np.uint64),
            self._features,
            *self._tables,
        )


@kernel
def _add_one_multivariate(
    sums: Floats,
    numbers: Floats,
    slots: Ints,
    lines: Floats,
    pulls: Floats,
    logs: Floats,
    missing: Mask,
    absent: Ints,
    features: Ints,
    units: Floats,
    centres: Floats,
    precisions: Floats,
    freedoms: Floats,
    peaks: Floats,
) -> None:
    """`StudentT.log_density` and `shares` of one row. For those, the table's mean is a second."""
    (classes, size), rows = centres.shape, 1 + (len(slots) > 1)
    values, columns = lines[size], size
    for j in range(size):
        value = (numbers[0, features[j]] - units[0, j]) / units[1, j]
        missing[0, j] = missing[1, j] = value != value
        values[j] = 0.0 if value != value else value
        columns -= value != value
    for i in range(rows):
        for k in range(classes):
            pull = pulls[i, k]
            for a in range(size):
                offset, line = (0.0 if i else values[a]) - centres[k, a], precisions[k, a]
                for j in range(size):
                    pull[j] += offset * line[j]
    integrate_out(pulls[:rows], logs, missing, precisions, lines, absent)
    for k in range(classes):
        freedom, power, far, near = freedoms[k], (freedoms[k] + columns) / 2, 0.0, 0.0
        for j in range(size):
            far += (values[j] - centres[k, j]) * pulls[0, k, j]
            near -= centres[k, j] * pulls[1, k, j]
        rest = peaks[k, columns] - logs[0, k] / 2 - power * math.log1p(max(far, 0.0) / freedom)
        sums[slots[0], k, 0] += rest
        if rows > 1:
            step = (far - near) / (freedom + near)
            slope = -power * (math.log1p(step) / step if step else 1.0) / (freedom + near)
            for j in range(size):
                share = slope * values[j] * (pulls[0, k, j] + pulls[1, k, j])
                sums[slots[j + 1], k, 0] += share
                rest -= share
            sums[slots[size + 1], k, 0] += rest
