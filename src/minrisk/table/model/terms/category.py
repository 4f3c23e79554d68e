"""Evidence from one column of levels."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from minrisk.arrays import Floats, top_indices
from minrisk.table.features.rows import MISSING, Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import LevelAxis, bins_of, tally_levels
from minrisk.table.model.counts.tally import Tally
from minrisk.table.model.evidence import against_first
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.hyperparameters import Curves
from minrisk.table.model.marginals import LevelCounts, Marginals
from minrisk.table.model.terms.base import Term, WeightedTerm
from minrisk.table.model.terms.views import evidence_by_cell, held_out_evidence

_STRENGTHS_PER_CLASS = (1, 4, 16)  # from trusting a level's few rows to all but ignoring them


@dataclass(frozen=True, eq=False)
class LevelTerm(Term[Tally]):
    """Looks each row's level up in a table. A level that was never seen says nothing."""

    feature: int

    @abstractmethod
    def _level_evidence(self) -> Floats:
        """The evidence [class, level] of every counted level."""

    @cached_property
    def axis(self) -> LevelAxis:
        """A bin for every counted level."""
        return LevelAxis(self.feature, self.counts.keys)

    def count(self, data: Labelled) -> Tally:
        return replace(tally_levels(data, self.feature), pinned=self.counts.pinned)

    def formulas(self) -> list[Formula]:
        table = np.zeros((len(self.counts.totals), len(self.axis)))
        table[:, :-1] = against_first(self._level_evidence())
        return [Formula([Lookup((self.axis,), table)])]

    def marginals(self) -> Marginals:
        return Marginals(levels={self.feature: LevelCounts(self.feature, self.counts, self.axis)})

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return 0 <= self.feature < len(schema.categories) and self.counts.is_valid(classes)


@dataclass(frozen=True, eq=False)
class Category(LevelTerm):
    """The textbook term: each class has a uniform Dirichlet prior over the levels."""

    @classmethod
    def plan(cls, sample: Labelled, feature: int) -> Self:
        return cls(tally_levels(sample, feature).pinning_commonest(), feature)

    def _level_evidence(self) -> Floats:
        known = np.array([key != MISSING for key in self.counts.keys], dtype=bool)
        posterior = self.counts.table[:, known] + 1
        evidence = np.zeros(self.counts.table.shape)
        evidence[:, known] = np.log(posterior / posterior.sum(axis=1, keepdims=True))
        return evidence


@dataclass(frozen=True, eq=False)
class WeightedCategory(LevelTerm, WeightedTerm[Tally]):
    """A level's class shares, drawn towards the whole table's. Missing is a level."""

    strength: float

    @classmethod
    def plan(cls, sample: Sample, feature: int) -> Self:
        counts = tally_levels(sample, feature).pinning_commonest()
        return cls(counts=counts, weights=(0.0,), feature=feature, strength=0.0)._tune(sample)

    def recounted(self, sample: Sample, few: Sample) -> Self:
        """More rows change how far a level can be trusted, as they hardly do a Gaussian's ridge."""
        return super().recounted(sample, few)._tune(few)

    def refined(self, sample: Sample, curves: Curves) -> Self:
        """The term itself, since levels cannot be read more finely."""
        return self

    def _tune(self, sample: Sample) -> Self:
        """The term with the strength under which rows that are left out are likeliest."""
        (totals, table), bins = self._views, bins_of(sample.rows, self.axis)
        alike, level = table[sample.labels, bins], table.sum(axis=0)[bins]
        alike, level, of_class, every = (
            np.maximum(each - sample.own, 0)
            for each in (alike, level, totals[sample.labels, 0], totals[:, 0].sum())
        )
        prior = (of_class + 1) / (every + sample.classes)
        strengths = sample.classes * np.array(_STRENGTHS_PER_CLASS, float)[:, None]
        scores = np.log((alike + strengths * prior) / (level + strengths)) @ sample.weights
        return replace(self, strength=strengths.item(top_indices(scores, 1)[0]))

    @property
    def _views(self) -> Floats:
        """The totals and the counts, of every level and of those that were never seen."""
        views = np.zeros((2, len(self.counts.totals), len(self.axis)))
        views[0], views[1, :, :-1] = self.counts.totals[:, None], self.counts.table
        return views

    def _level_evidence(self) -> Floats:
        return np.asarray(
            self.weights[0] * evidence_by_cell(self._views, [self.strength])[0, :, :-1]
        )

    def held_out(self, sample: Sample) -> list[Floats]:
        bins = bins_of(sample.rows, self.axis)
        return list(held_out_evidence(self._views, [self.strength], bins, sample))

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return super().is_valid(schema, classes) and len(self.weights) == 1 and self.strength > 0
