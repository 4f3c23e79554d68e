"""Evidence from numbers that have a full covariance in each class."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.table.features.rows import Features, Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts.scatter import Scatter
from minrisk.table.model.evidence import softened, softened_shares
from minrisk.table.model.terms.base import (
    TUNING_ROWS,
    Part,
    Term,
    WeightedTerm,
    likeliest,
    within,
)
from minrisk.table.model.terms.ellipsoid import Ellipsoid

_POOLINGS = (0.5, 8.0)
_RIDGES = (1e-4, 0.01, 0.1)
_WEIGHTED_FREEDOM = 10.0


@dataclass(frozen=True, eq=False)
class CovarianceTerm(Term[Scatter]):
    """A multivariate Student t for each class. Missing numbers are integrated out.

    A class's scatter is joined by imagined rows with the covariance that all classes share,
    and by a ridge in units of each column's variance. Constant columns are left out.
    """

    features: tuple[int, ...]

    @abstractmethod
    def _prior(self, columns: int) -> tuple[float, float]:
        """The number of imagined rows, and the ridge."""

    @abstractmethod
    def _freedom(self, rows: float, columns: int) -> float:
        """The degrees of freedom of a class with so many rows, real and imagined."""

    def count(self, data: Labelled) -> Scatter:
        return Scatter.of(data, data.rows.select(self.features))

    @cached_property
    def _units(self) -> tuple[Ints, Floats, Floats]:
        """The columns that vary, with their means and standard deviations."""
        mean, variance = self.counts.moments.overall()
        varying = np.flatnonzero(variance)
        return varying, mean[varying], np.sqrt(variance[varying])

    def _standardised(self, rows: Features) -> Floats:
        varying, mean, spread = self._units
        return (rows.select([self.features[j] for j in varying]) - mean) / spread

    @cached_property
    def _ellipsoids(self) -> list[Ellipsoid]:
        (varying, mean, spread), moments = self._units, self.counts.moments
        rows, seen = self.counts.rows, moments.weight[:, varying]
        centres = (moments.mean[:, varying] - mean) / spread * (seen > 0)
        scatters = self.counts.products[:, varying[:, None], varying] / np.outer(spread, spread)
        # A missing value added nothing to the scatter, so it is given its class's variance.
        diagonals = np.einsum("kii->ki", scatters)
        diagonals[:] = rows[:, None] * np.where(seen > 0, ratio(diagonals, seen), 1)
        imagined, ridge = self._prior(len(varying))
        shared = ratio(scatters.sum(axis=0), rows.sum())
        scatters += imagined * shared
        scatters /= (rows + imagined)[:, None, None]
        diagonals += ridge
        return [
            Ellipsoid(centre, covariance, self._freedom(size + imagined, len(varying)))
            for centre, covariance, size in zip(centres, scatters, rows, strict=True)
        ]

    def _evidence(self, rows: Features) -> Floats:
        values = self._standardised(rows)
        return np.array([ellipsoid.log_density(values) for ellipsoid in self._ellipsoids])

    def _shares(self, rows: Features) -> tuple[list[tuple[str, ...]], Floats]:
        """Each column's share in the evidence, as it moves from the table's mean, and the rest."""
        values, columns = self._standardised(rows), self.columns(rows.schema)
        shares = np.stack([ellipsoid.shares(values) for ellipsoid in self._ellipsoids], axis=1)
        return [*((columns[j],) for j in self._units[0].tolist()), ()], shares

    def columns(self, schema: Schema) -> tuple[str, ...]:
        return tuple(schema.numbers[feature].column for feature in self.features)

    def is_valid(self, schema: Schema, classes: int) -> bool:
        size = len(self.features) + len(self.counts.gaps) + 1
        return (
            within(self.features, len(schema.numbers))
            and within(self.counts.gaps, len(self.features))
            and self.counts.moments.is_valid(classes, len(self.features))
            and self.counts.products.shape == (classes, size, size)
        )


@dataclass(frozen=True, eq=False)
class Gaussian(CovarianceTerm):
    """The `gaussian` model's term. Its prior depends on the counts alone, so shards merge."""

    @classmethod
    def plan(cls, sample: Labelled, features: Sequence[int]) -> Self:
        return cls(Scatter.of(sample, sample.rows.select(features)), tuple(features))

    def _prior(self, columns: int) -> tuple[float, float]:
        return (columns + 1) / 2, (columns + 1) / (self.counts.rows.sum() + 1)

    def _freedom(self, rows: float, columns: int) -> float:
        return 2 + rows / max(columns, 1)

    def add_evidence(self, rows: Features, total: Floats) -> None:
        total += self._evidence(rows)

    def parts(self, rows: Features, classes: int) -> Iterator[Part]:
        yield from zip(*self._shares(rows), strict=True)


@dataclass(frozen=True, eq=False)
class WeightedGaussian(CovarianceTerm, WeightedTerm[Scatter]):
    """The same with heavy tails, softened, and with a prior chosen on held-out rows."""

    pooling: float  # imagined rows per column
    ridge: float

    @classmethod
    def plan(cls, sample: Sample, features: Sequence[int]) -> Self:
        counts = Scatter.of(sample, sample.rows.select(features))
        term = cls(counts=counts, weights=(0.0,), features=tuple(features), pooling=0, ridge=0)
        return term.tuned(sample)

    def tuned(self, sample: Sample) -> Self:
        few = sample.subsample(TUNING_ROWS)
        choices = [replace(self, pooling=p, ridge=r) for p, r in product(_POOLINGS, _RIDGES)]
        return choices[likeliest(few, (choice._held_out(few) for choice in choices))]

    def _prior(self, columns: int) -> tuple[float, float]:
        return self.pooling * max(columns, 1), self.ridge

    def _freedom(self, rows: float, columns: int) -> float:
        return _WEIGHTED_FREEDOM

    def add_evidence(self, rows: Features, total: Floats) -> None:
        total += self.weights[0] * softened(self._evidence(rows))

    def parts(self, rows: Features, classes: int) -> Iterator[Part]:
        names, shares = self._shares(rows)
        yield from zip(names, self.weights[0] * softened_shares(shares), strict=True)

    def held_out(self, sample: Sample) -> list[Floats]:
        return [softened(self._held_out(sample))]

    def _held_out(self, sample: Sample) -> Floats:
        """A row leaves its own class's scatter, and through the shared one every other class's."""
        values, rows = self._standardised(sample.rows), self.counts.rows
        imagined, _ = self._prior(values.shape[1])
        deviations = values - np.array([each.centre for each in self._ellipsoids])[sample.labels]
        stretch = sample.stretch(rows)
        evidence = np.empty((sample.classes, len(values)))
        for k, ellipsoid in enumerate(self._ellipsoids):
            member = sample.labels == k
            offsets = (values - ellipsoid.centre) * np.where(member, stretch, 1)[:, None]
            share = sample.own * stretch * (member + imagined / rows.sum()) / (rows[k] + imagined)
            shrink = 1 - member * sample.own / (rows[k] + imagined)
            evidence[k] = ellipsoid.log_density_without(offsets, deviations, share, shrink)
        return evidence

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return super().is_valid(schema, classes) and min(self.pooling, self.ridge) > 0
