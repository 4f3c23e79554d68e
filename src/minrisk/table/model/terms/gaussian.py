"""Evidence from numbers that have a full covariance in each class."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.collinear import independent_columns
from minrisk.table.model.counts.scatter import Scatter
from minrisk.table.model.evidence import softened
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.quadratic import MultivariateT
from minrisk.table.model.forms.student_t import StudentT
from minrisk.table.model.marginals import Marginals
from minrisk.table.model.terms.base import Term, WeightedTerm, likeliest, tuning_rows, within

_OWN_SHAPES, _NEARLY_ONE_SHAPE = 0.5, 8.0  # pseudo-counts per column
_RIDGES = (1e-4, 0.01, 0.1)  # in variances: from trusting near-copies of a column to hardly any
_COLLINEAR = 0.02  # of a column's variance: with more left unexplained, it tells something new
_WEIGHTED_FREEDOM = 10.0  # tails heavy enough that one outlying number does not settle the class


@dataclass(frozen=True, eq=False)
class CovarianceTerm(Term[Scatter]):
    """A multivariate Student t for each class. Missing numbers are integrated out.

    A class's scatter is joined by pseudo-counts with the covariance that all classes share,
    and by a ridge in units of each column's variance. Constant columns are left out.
    """

    features: tuple[int, ...]

    @abstractmethod
    def _prior(self, columns: int) -> tuple[float, float]:
        """The number of pseudo-counts, and the ridge."""

    @abstractmethod
    def _freedom(self, rows: float, columns: int) -> float:
        """The degrees of freedom of a class with so many rows and pseudo-counts."""

    def _columns_to_keep(self, scatters: Floats, centres: Floats) -> Ints | None:
        """The columns to keep, given each class's scatter and centre; None for all."""
        return None

    def count(self, data: Labelled) -> Scatter:
        return Scatter.of(data, data.rows.select(self.features))

    @cached_property
    def _form(self) -> MultivariateT:
        moments = self.counts.moments
        mean, variance = moments.overall()
        varying = np.flatnonzero(variance)
        mean, spread = mean[varying], np.sqrt(variance[varying])
        rows, seen = self.counts.rows, moments.weight[:, varying]
        centres = (moments.mean[:, varying] - mean) / spread * (seen > 0)
        scatters = self.counts.products[:, varying[:, None], varying] / np.outer(spread, spread)
        # A missing value added nothing to the scatter, so it is given its class's variance.
        diagonals = np.einsum("kii->ki", scatters)
        diagonals[:] = rows[:, None] * np.where(seen > 0, ratio(diagonals, seen), 1)
        if (kept := self._columns_to_keep(scatters, centres)) is not None and len(kept) < len(
            varying
        ):
            varying, mean, spread = varying[kept], mean[kept], spread[kept]
            centres, scatters = centres[:, kept], scatters[:, kept[:, None], kept]
        pseudo_counts, ridge = self._prior(len(varying))
        shared = ratio(scatters.sum(axis=0), rows.sum())
        scatters += pseudo_counts * shared
        scatters /= (rows + pseudo_counts)[:, None, None]
        np.einsum("kii->ki", scatters)[:] += ridge
        densities = [
            StudentT(centre, covariance, self._freedom(size + pseudo_counts, len(varying)))
            for centre, covariance, size in zip(centres, scatters, rows, strict=True)
        ]
        return MultivariateT(tuple(self.features[j] for j in varying), mean, spread, densities)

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

    keeps_collinear: bool = field(default=True, compare=False)  # as format 1 does

    @classmethod
    def plan(cls, sample: Labelled, features: Sequence[int]) -> Self:
        return cls(Scatter.of(sample, sample.rows.select(features)), tuple(features), False)

    def _columns_to_keep(self, scatters: Floats, centres: Floats) -> Ints | None:
        """Along a collinear column every row lies at its class's centre, well within the ridge.

        A t with heavy tails is the higher there, so each such column would favour the rare class.
        """
        if self.keeps_collinear or not centres.size:
            return None
        _, ridge = self._prior(centres.shape[1])
        return independent_columns(self.counts.rows, scatters, centres, min(ridge, _COLLINEAR))

    def _prior(self, columns: int) -> tuple[float, float]:
        return (columns + 1) / 2, (columns + 1) / (self.counts.rows.sum() + 1)

    def _freedom(self, rows: float, columns: int) -> float:
        if self.counts.gaps and not self.keeps_collinear:
            # Missing cells hide that a column is collinear. With equal tails it favours no class.
            rows = self.counts.rows[self.counts.rows > 0].mean() + self._prior(columns)[0]
        return 2 + rows / max(columns, 1)

    def formulas(self) -> list[Formula]:
        return [Formula([self._form])]

    def marginals(self) -> Marginals:
        return Marginals(moments=self.counts.moments.by_column(self.features))


@dataclass(frozen=True, eq=False)
class WeightedGaussian(CovarianceTerm, WeightedTerm[Scatter]):
    """A stacked model's term: heavy tails, softened, and a prior chosen on held-out rows."""

    pooling: float  # pseudo-counts per column
    ridge: float
    is_smooth = True

    @classmethod
    def plan(cls, sample: Sample, features: Sequence[int]) -> Self:
        counts = Scatter.of(sample, sample.rows.select(features))
        term = cls(counts=counts, weights=(0.0,), features=tuple(features), pooling=0, ridge=0)
        few = tuning_rows(sample, len(features))
        read = cache(lambda choice: choice._held_out(few))
        # One setting after the other chooses as well as all their combinations do.
        choices = [replace(term, pooling=_OWN_SHAPES, ridge=ridge) for ridge in _RIDGES]
        best = choices[likeliest(few, map(read, choices))]
        choices = [best, replace(best, pooling=_NEARLY_ONE_SHAPE)]
        return choices[likeliest(few, map(read, choices))]

    def _prior(self, columns: int) -> tuple[float, float]:
        return self.pooling * max(columns, 1), self.ridge

    def _freedom(self, rows: float, columns: int) -> float:
        return _WEIGHTED_FREEDOM

    def formulas(self) -> list[Formula]:
        return [Formula([self._form], "soft", self.weights[0])]

    def held_out(self, sample: Sample) -> list[Floats]:
        return [softened(self._held_out(sample))]

    def _held_out(self, sample: Sample) -> Floats:
        """A row leaves its own class's scatter, and through the shared one every other class's."""
        values, rows = self._form.values(sample.rows.numbers), self.counts.rows
        pseudo_counts, _ = self._prior(values.shape[1])
        densities = self._form.densities
        deviations = values - np.array([each.centre for each in densities])[sample.labels]
        stretch = sample.stretch(rows)
        evidence = np.empty((sample.classes, len(values)))
        for k, density in enumerate(densities):
            member = sample.labels == k
            offsets = (values - density.centre) * np.where(member, stretch, 1)[:, None]
            share = (
                sample.own
                * stretch
                * (member + pseudo_counts / rows.sum())
                / (rows[k] + pseudo_counts)
            )
            shrink = 1 - member * sample.own / (rows[k] + pseudo_counts)
            evidence[k] = density.log_density_without(offsets, deviations, share, shrink)
        return evidence

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return super().is_valid(schema, classes) and min(self.pooling, self.ridge) > 0
