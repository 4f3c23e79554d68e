"""Evidence from the words that a text has."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.table.features.kernels import add_rows
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts.tally import Tally
from minrisk.table.model.evidence import class_shares, posterior_mean, softened
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import WordLookup
from minrisk.table.model.marginals import Marginals, WordCounts
from minrisk.table.model.terms.base import Term, WeightedTerm

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_STRENGTHS_PER_CLASS = (0.1, 2.0)  # one reading trusts rare words, and one doubts them


def _tally_words(data: Labelled, feature: int) -> Tally:
    bags = data.rows.texts[feature]
    lengths = np.diff(bags.present.indptr)
    table = np.zeros((data.classes, len(bags.words)))
    labels, weights = data.labels.repeat(lengths), data.weights.repeat(lengths)
    add_rows(table, labels, bags.present.indices.astype(np.int32, copy=False), weights)
    totals = np.bincount(data.labels, data.weights * bags.given, data.classes).astype(float)
    return Tally.of(bags.words, table, totals)


@dataclass(frozen=True, eq=False)
class WordTerm(Term[Tally]):
    """Counts the rows that have each word. A word that was never seen says nothing."""

    feature: int

    @abstractmethod
    def word_evidence(self, words: Sequence[str]) -> Floats:
        """About what the presence of each word adds, as [class, word]."""

    def count(self, data: Labelled) -> Tally:
        return replace(_tally_words(data, self.feature), pinned=self.counts.pinned)

    def marginals(self) -> Marginals:
        return Marginals(words={self.feature: WordCounts(self.counts, self.word_evidence)})

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return 0 <= self.feature < len(schema.texts) and self.counts.is_valid(classes)


@dataclass(frozen=True, eq=False)
class Words(WordTerm):
    """The textbook term: each word is present or absent, at a rate with a uniform Beta prior."""

    @classmethod
    def plan(cls, sample: Labelled, feature: int) -> Self:
        return cls(_tally_words(sample, feature).pinning_commonest(), feature)

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        """The evidence of having no word at all, and what each word adds to it."""
        rates = (self.counts.table + 1) / (self.counts.totals[:, None] + 2)
        absent = np.log1p(-rates)
        return absent.sum(axis=1), _by_word(np.log(rates) - absent)

    def word_evidence(self, words: Sequence[str]) -> Floats:
        return self._tables[1][self.counts.positions(words)].T

    def formulas(self) -> list[Formula]:
        empty, by_word = self._tables
        return [Formula([WordLookup(self.feature, self.counts.index, by_word, empty)])]


@dataclass(frozen=True, eq=False)
class WeightedWords(WordTerm, WeightedTerm[Tally]):
    """Each word's class shares against those of all words, summed in several ways.

    Words repeat each other, so beside the plain sum is one divided by the root of their number.
    """

    @classmethod
    def plan(cls, sample: Sample, feature: int) -> Self:
        counts = _tally_words(sample, feature).pinning_commonest()
        return cls(counts=counts, weights=(0.0,) * 2 * len(_STRENGTHS_PER_CLASS), feature=feature)

    @cached_property
    def _tables(self) -> list[Floats]:
        prior = class_shares(self.counts.table.sum(axis=1, keepdims=True))
        return [_by_word(lift) for lift in _lifts(self.counts.table, prior)]

    def word_evidence(self, words: Sequence[str]) -> Floats:
        weights, places = (
            np.reshape(self.weights, (-1, 2)).sum(axis=1),
            self.counts.positions(words),
        )
        return np.tensordot(weights, [table[places] for table in self._tables], 1).T

    def formulas(self) -> list[Formula]:
        readings = product(self._tables, (False, True))
        return [
            Formula([WordLookup(self.feature, self.counts.index, table, None, damped)], "soft", w)
            for (table, damped), w in zip(readings, self.weights, strict=True)
        ]

    def held_out(self, sample: Sample) -> list[Floats]:
        bags = sample.rows.texts[self.feature]
        lengths = np.diff(bags.present.indptr)
        owners = np.arange(len(lengths)).repeat(lengths)
        places = self.counts.positions(bags.words)[bags.present.indices]
        counts = np.pad(self.counts.table, ((0, 0), (0, 1))).take(places, axis=1)
        counts = np.maximum(counts - sample.own_counts.take(owners, axis=1), 0)
        words = self.counts.table.sum(axis=1, keepdims=True) - sample.own_counts * lengths
        prior = class_shares(np.maximum(words, 0)).take(owners, axis=1)
        sums = [
            np.array(
                [np.bincount(owners, of_class, len(lengths)) for of_class in lift], dtype=float
            )
            for lift in _lifts(counts, prior)
        ]
        return _readings(sums, bags.present)

    def is_valid(self, schema: Schema, classes: int) -> bool:
        return super().is_valid(schema, classes) and len(self.weights) == 2 * len(
            _STRENGTHS_PER_CLASS
        )


def _lifts(counts: Floats, prior: Floats) -> list[Floats]:
    strengths = [each * len(counts) for each in _STRENGTHS_PER_CLASS]
    return [np.log(posterior_mean(counts, prior, strength) / prior) for strength in strengths]


def _readings(sums: list[Floats], present: "csr_array") -> list[Floats]:
    root = np.sqrt(np.diff(present.indptr) + 1)
    return [softened(reading) for total in sums for reading in (total, total / root)]


def _by_word(evidence: Floats) -> Floats:
    return np.ascontiguousarray(np.pad(evidence, ((0, 0), (0, 1))).T)
