"""One multivariate Student t, on rows that may have missing values."""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, Mask, ratio
from minrisk.compiled import kernel


def log_gamma(values: Floats) -> Floats:
    return np.array([lgamma(value) for value in values.flat]).reshape(values.shape)


def remaining(leverage: Floats) -> Floats:
    """What is left of a scatter along a row's direction once the row has gone: never quite 0."""
    return np.maximum(1 - leverage, 1e-12)


class _Solution(NamedTuple):
    """For each row, with Σ cut down to the columns that the row has."""

    solved: Floats  # Σ⁻¹·offset, and 0 where missing
    log_determinant: Floats | float
    columns: Ints | int


@dataclass(frozen=True, eq=False)
class StudentT:
    centre: Floats
    covariance: Floats
    freedom: float

    @cached_property
    def inverse(self) -> tuple[Floats, float]:
        """The precision matrix, and the covariance's log determinant."""
        root = np.linalg.cholesky(self.covariance)
        return np.linalg.inv(self.covariance).astype(float), 2 * float(
            np.log(root.diagonal()).sum()
        )

    @cached_property
    def peaks(self) -> Floats:
        """The log density at the centre under unit covariance, by the number of columns."""
        halves = np.arange(len(self.centre) + 1) / 2
        peaks: Floats = log_gamma(self.freedom / 2 + halves) - halves * np.log(self.freedom)
        return peaks - float(peaks[0])

    def log_density(self, values: Floats) -> Floats:
        offsets = values - self.centre
        solved, log_determinant, columns = self._solve(offsets)
        return self._at(_dot(solved, offsets), log_determinant, columns)

    def log_density_without(
        self, offsets: Floats, deviations: Floats, share: Floats, shrink: Floats
    ) -> Floats:
        """At each offset, if the covariance were (Σ − share·deviation·deviationᵀ) / shrink."""
        solved, log_determinant, columns = self._solve(offsets)
        left = remaining(share * _dot(self._solve(deviations).solved, deviations))
        distance = _dot(solved, offsets) + share * _dot(solved, deviations) ** 2 / left
        log_determinant = log_determinant + np.log(left) - columns * np.log(shrink)
        return self._at(distance * shrink, log_determinant, columns)

    def shares(self, values: Floats) -> Floats:
        """[column, row]: what moving each column from 0 adds to the log density; last, the rest.

        The squared distance splits exactly by column, and the log density follows in proportion.
        """
        offsets, origin = values - self.centre, 0 * values - self.centre
        solved, log_determinant, columns = self._solve(offsets)
        from_origin = self._solve(origin).solved
        near, far = _dot(from_origin, origin), _dot(solved, offsets)
        step = (far - near) / (self.freedom + near)
        slope = np.where(step == 0, 1, ratio(np.log1p(step), step)) / (self.freedom + near)
        moves = np.nan_to_num(values) * (solved + from_origin)
        shares = -(self.freedom + columns) / 2 * slope * moves.T
        return np.vstack([shares, self._at(far, log_determinant, columns) - shares.sum(axis=0)])

    def _at(self, distance: Floats, log_determinant: Floats | float, columns: Ints | int) -> Floats:
        falls = (self.freedom + columns) / 2 * np.log1p(np.maximum(distance, 0) / self.freedom)
        return self.peaks[columns] - log_determinant / 2 - falls

    def _solve(self, offsets: Floats) -> _Solution:
        """Replaces NaN in `offsets` by 0."""
        precision, log_determinant = self.inverse
        missing = np.isnan(offsets, order="C")
        if not missing.any():
            return _Solution(offsets @ precision, log_determinant, len(precision))
        offsets[missing] = 0
        solved, logs = offsets @ precision, np.full((len(offsets), 1), log_determinant)
        scratch = np.empty(precision.shape), np.empty(len(precision), np.uint64)
        integrate_out(solved[:, None], logs, missing, precision[None], *scratch)
        return _Solution(solved, logs[:, 0], len(precision) - missing.sum(axis=1))


def _dot(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", left, right))


@kernel
def integrate_out(
    pulls: Floats, logs: Floats, missing: Mask, precisions: Floats, lines: Floats, absent: Ints
) -> None:
    """Cut each class's covariance Σ down to the columns that a row has.

    `pulls[row, class]` is Σ⁻¹·offset, and becomes 0 where missing. `logs[row, class]` gets the
    change in Σ's log determinant. This is Gaussian elimination, in only those `lines` of the
    precision whose columns are `absent`.
    """
    size = len(absent)
    for i in range(len(pulls)):
        gaps = 0
        for j in range(size):
            absent[gaps] = j
            gaps += missing[i, j]
        for k in range(len(precisions)):
            for a in range(gaps):
                for j in range(size):
                    lines[a, j] = precisions[k, absent[a], j]
            for a in range(gaps):
                line, column = lines[a], absent[a]
                logs[i, k] += log(abs(line[column]))
                for b in range(a + 1, gaps + 1):
                    other = lines[b] if b < gaps else pulls[i, k]
                    factor = other[column] / line[column]
                    for j in range(size):
                        other[j] -= factor * line[j]
                    other[column] = 0.0
