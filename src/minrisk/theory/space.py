"""Gaussian classes in several dimensions: their likelihoods, surfaces and overlap."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import linalg, stats

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, quoted
from minrisk.theory.quadratic_form import QuadraticForm
from minrisk.theory.rule import ROUNDING

_FARTHEST = 1e50  # in standard deviations; fourth powers must stay within a double


class Gaussian:
    """One class's mean and covariance."""

    def __init__(self, name: Any, mean: Any, covariance: Any) -> None:
        self.mean: Floats = np.array(mean, dtype=float, ndmin=1)
        self.covariance: Floats = np.array(covariance, dtype=float, ndmin=2)
        if not np.isfinite(self.mean).all():
            raise MinriskError(f"The mean of {quoted(name)} must be finite.")
        try:
            self.root: Floats = linalg.cholesky(self.covariance, lower=True)
        except ValueError:
            raise MinriskError(
                f"The covariance of {quoted(name)} is not positive definite. Check its entries, "
                "and leave out any measurement that the others determine."
            ) from None
        sds = np.sqrt(self.covariance.diagonal())
        if (np.abs(self.covariance - self.covariance.T) > 1e-8 * np.outer(sds, sds)).any():
            raise MinriskError(f"The covariance of {quoted(name)} must be symmetric.")
        self._whitener = linalg.solve_triangular(self.root, np.eye(len(sds)), lower=True)
        self.log_volume = float(np.log(self.root.diagonal()).sum())

    def whiten(self, displacements: Floats) -> Floats:
        return np.asarray(self._whitener @ displacements.T).T

    def solve(self, right: Floats) -> Floats:
        """The inverse of the covariance, times `right`."""
        return linalg.cho_solve((self.root, True), right)


class Space:
    """Some Gaussian classes over the same measurements."""

    def __init__(self, classes: Iterable[Gaussian]) -> None:
        self.classes = list(classes)
        sizes = sorted({len(c.mean) for c in self.classes})
        if len(sizes) > 1:
            raise MinriskError(
                f"Every class needs the same measurements, but one has {sizes[0]} and another "
                f"{sizes[-1]}."
            )
        self.size, self.dimension = len(self.classes), sizes[0]
        self.names = [f"x{k + 1}" for k in range(self.dimension)]

    def only(self, positions: Iterable[int]) -> "Space":
        return Space(self.classes[i] for i in positions)

    def log_densities(self, x: Floats, offset: Floats | float = 0.0) -> Floats:
        """The log-likelihoods, as [point, class], at `x + offset`."""
        logs = [
            -np.square(c.whiten((x - c.mean) + offset)).sum(axis=1) / 2 - c.log_volume
            for c in self.classes
        ]
        return np.array(logs, dtype=np.float64).T - self.dimension * math.log(math.tau) / 2

    def evidence(self, x: Floats, offset: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Log-likelihoods, and how far off each may be."""
        logs = self.log_densities(x, offset)
        return logs, ROUNDING * np.abs(logs)

    def sampled_evidence(
        self, among: Iterable[int], size: int, generator: np.random.Generator
    ) -> Iterator[tuple[Floats, Floats | float]]:
        """The evidence `among` some classes, at scrambled Sobol points of each class in turn."""
        z = stats.qmc.MultivariateNormalQMC(np.zeros(self.dimension), seed=generator).random(size)
        swaying = self.only(among)
        return (swaying.evidence(truth.mean, z @ truth.root.T) for truth in self.classes)

    def log_ratio(self, first: int, second: int) -> tuple[Floats, Floats, float]:
        """A, w and c such that log p(x|second) − log p(x|first) = x·Ax + w·x + c."""
        one, other = self.classes[first], self.classes[second]
        # Written in the differences between the classes, so that what they share cancels exactly.
        squares = one.solve(other.solve(other.covariance - one.covariance).T)
        squares = (squares + squares.T) / 4
        shift = other.mean - one.mean
        pull = other.solve(shift)
        constant = one.mean @ squares @ one.mean - pull @ (one.mean + other.mean) / 2
        constant += one.log_volume - other.log_volume
        return squares + 0.0, pull - 2 * squares @ one.mean + 0.0, float(constant)


def log_ratio_under(truth: Gaussian, other: Gaussian) -> QuadraticForm:
    """The distribution of log p(x|other) − log p(x|truth), where x comes from `truth`."""
    # Along these axes `other` has unit covariance, and `truth` has independent variances.
    _check_comparable(truth, other)
    growth, axes = linalg.eigh(truth.covariance - other.covariance, other.covariance)
    sds = np.linalg.norm(truth.root.T @ axes, axis=0)
    shift = (truth.mean - other.mean) @ axes
    constant = truth.log_volume - other.log_volume - shift @ shift / 2
    return QuadraticForm(_zero_residues(-growth / 2), _zero_residues(-shift * sds), float(constant))


def _check_comparable(one: Gaussian, other: Gaussian) -> None:
    extent = other.whiten(np.vstack([one.root.T, one.mean - other.mean]))
    if not np.abs(extent).max() < _FARTHEST:
        raise MinriskError(
            f"One class is more than {_FARTHEST:g} times as wide as another, or that many of its "
            "widths away. Check their units."
        )


def _zero_residues(values: Floats) -> Floats:
    """The values, with 0 for what rounding has left along an axis that tells nothing."""
    return np.where(np.abs(values) < 8 * ROUNDING * np.abs(values).max(), 0.0, values)


def separation(first: Gaussian, second: Gaussian) -> tuple[float, float]:
    """The Mahalanobis distance under the mean covariance, and the Bhattacharyya distance."""
    pooled = Gaussian("both", first.mean, (first.covariance + second.covariance) / 2)
    mahalanobis = math.hypot(*pooled.whiten(second.mean - first.mean))
    unlike = pooled.log_volume - (first.log_volume + second.log_volume) / 2
    return mahalanobis, mahalanobis * mahalanobis / 8 + max(unlike, 0.0)
