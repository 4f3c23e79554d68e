"""Evidence from numbers that are taken as independent and normal within each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.table.features.rows import Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts.moments import Moments
from minrisk.table.model.evidence import against_first
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.quadratic import IndependentT
from minrisk.table.model.forms.student_t import log_gamma
from minrisk.table.model.marginals import Marginals
from minrisk.table.model.terms.base import Term, within


@dataclass(frozen=True, eq=False)
class Numbers(Term[Moments]):
    """The Student-t predictive of a Normal-inverse-gamma prior, for each of some columns.

    The prior is one pseudo-count with the whole column's mean and variance, so units do not
    matter, and a class with a single row still has a spread.
    """

    features: tuple[int, ...]

    @classmethod
    def plan(cls, sample: Labelled, features: Sequence[int]) -> Self:
        return cls(Moments.of(sample, sample.rows.select(features)), tuple(features))

    def count(self, data: Labelled) -> Moments:
        return Moments.of(data, data.rows.select(self.features))

    def formulas(self) -> list[Formula]:
        mean, variance = self.counts.overall()
        varies = variance > 0
        freedom = self.counts.weight + 1
        gap = (self.counts.mean - mean) * (self.counts.weight > 0)
        squares = np.where(varies, variance, 1) + self.counts.squares + gap**2 * (1 - 1 / freedom)
        width = np.sqrt(squares * (1 + 1 / freedom))
        peak = _log_gamma_half_step(freedom / 2) - np.log(width)
        centre = mean + gap * (1 - 1 / freedom)
        tables = centre, varies / width, (freedom + 1) / 2, varies * against_first(peak)
        return [Formula([IndependentT(self.features, *tables)])]

    def marginals(self) -> Marginals:
        return Marginals(moments=self.counts.by_column(self.features))

    def is_valid(self, schema: Schema, classes: int) -> bool:
        known = within(self.features, len(schema.numbers))
        return known and self.counts.is_valid(classes, len(self.features))


def _log_gamma_half_step(x: Floats) -> Floats:
    """log Γ(x + ½) − log Γ(x). For large x the two nearly cancel, so a series takes over."""
    series = np.log(x) / 2 - 1 / (8 * x) + 1 / (192 * x**3)
    return np.where(x > 500, series, log_gamma(x + 0.5) - log_gamma(x))
