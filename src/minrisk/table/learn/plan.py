"""The `auto` model's plan: which terms it has, and how much each weighs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from minrisk.arrays import Floats, top_indices
from minrisk.table.features.rows import Sample
from minrisk.table.learn.search import Column, Search
from minrisk.table.learn.weights import Penalty, Stacker, weighable
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis
from minrisk.table.model.terms.base import Term, WeightedTerm
from minrisk.table.model.terms.category import WeightedCategory
from minrisk.table.model.terms.discriminant import Discriminant
from minrisk.table.model.terms.forest import Forest
from minrisk.table.model.terms.gaussian import WeightedGaussian
from minrisk.table.model.terms.grid import Curve, Interaction
from minrisk.table.model.terms.text import WeightedWords

Weighted: TypeAlias = WeightedTerm[Any]
Single: TypeAlias = Curve | WeightedCategory
Plan: TypeAlias = tuple[tuple[Term[Any], ...], Floats]  # the terms and the intercepts

_SAMPLE_ROWS = 30_000
_SEARCH_ROWS = 12_000
_SAMPLE_SCORES = 300_000  # rows times classes
_WEIGHED_COLUMNS = 80
_SHARED_WEIGHTS = 3  # for all the other columns
_LINEAR_COORDINATES = 300
_LINEAR_LEVELS = 32
_GAUSSIAN_COLUMNS = 64
_TREE_COLUMNS = 128
_TREE_BINS: dict[type[Axis], int] = {NumberAxis: 24, LevelAxis: 32}
_FEWEST_ROWS_TO_CROSS = 40

_PLAIN = Penalty(l2=3)
_CHOSEN = Penalty(l2=10, l1=3)  # the best of many candidates looks better than it is


def sample_size(classes: int) -> int:
    return max(min(_SAMPLE_ROWS, _SAMPLE_SCORES // classes), 4 * classes)


def can_weigh(sample: Sample) -> bool:
    return bool(weighable(sample).sum() >= 2)


def choose_terms(sample: Sample, rows: int) -> tuple[Plan, bool]:
    """The terms, counted and weighed on the sample, and whether all its rows were weighed."""
    few = sample.subsample(_SEARCH_ROWS)
    scales = _Scales(few)
    singles = _singles(sample, scales)
    texts = [WeightedWords.plan(sample, j) for j in range(len(sample.rows.texts))]
    scales.add([*singles, *texts, *_gaussians(sample, singles)])
    crossable = [_column(term) for term in singles if _varies(term)]
    if len(crossable) > 1 and sample.totals.sum() >= _FEWEST_ROWS_TO_CROSS:
        axes = [kind.plan(sample, j, _TREE_BINS[kind]) for kind, j in crossable[:_TREE_COLUMNS]]
        scales.add([Forest.plan(sample, axes, rows)])
        search = Search(sample, few, crossable, scales.stacker)
        scales.add(search.pairs())
        scales.add(search.refinements([t for t in scales.weighed() if isinstance(t, Interaction)]))
    kept = [t for t in scales.weighed() if any(t.weights) or isinstance(t, Single | WeightedWords)]
    return (tuple(kept), scales.stacker.intercepts), few is sample


def reweigh(terms: Sequence[Any], sample: Sample) -> Plan:
    """The same terms, weighed against the counts that they now hold."""
    scales = _Scales(sample)
    scales.add([term.tuned(sample) for term in terms])
    return tuple(scales.weighed()), scales.stacker.intercepts


def _weighed_columns(classes: int) -> int:
    """How many columns get weights of their own. With very many classes, memory allows fewer."""
    return _WEIGHED_COLUMNS * _SAMPLE_SCORES // max(classes * sample_size(classes), _SAMPLE_SCORES)


def _singles(sample: Sample, scales: "_Scales") -> list[Single]:
    """A term for each column: those that surely matter by strength, and then the rest.

    The rest keep the schema's order. Ranking them would put lucky noise first, and the held-out
    evidence of whatever is built on the first columns would flatter it.
    """
    schema = sample.rows.schema
    curves = (Curve.coarse(sample, j) for j in range(len(schema.numbers)))
    terms: list[Single] = [*filter(_varies, curves)]
    terms += [WeightedCategory.plan(sample, j) for j in range(len(schema.categories))]
    scores = np.array([scales.stacker.score_test(t.held_out(scales.sample)[0]) for t in terms])
    sure = np.where(scores > 2 * np.log(sum(map(_varies, terms)) + 1), scores, 0)
    ranked = [terms[i] for i in top_indices(sure, len(terms))]
    own = _weighed_columns(sample.classes)
    return [
        Curve.fine(sample, term.axes[0].feature) if isinstance(term, Curve) and rank < own else term
        for rank, term in enumerate(ranked)
    ]


def _varies(term: Single) -> bool:
    return bool(term.counts.table.any(axis=0).sum() > 1)


def _column(term: Single) -> Column:
    if isinstance(term, Curve):
        return NumberAxis, term.axes[0].feature
    return LevelAxis, term.feature


def _gaussians(sample: Sample, singles: Sequence[Single]) -> list[Weighted]:
    """One shared shape over the first columns, and a shape per class over the first numbers."""
    numbers: list[int] = []
    axes: list[LevelAxis] = []
    for term in filter(_varies, singles):
        if len(numbers) + sum(map(len, axes)) >= _LINEAR_COORDINATES:
            break
        if isinstance(term, WeightedCategory):
            axes.append(LevelAxis.plan(sample, term.feature, _LINEAR_LEVELS))
        # A date is left out, since future rows would all lie far outside its Gaussian.
        elif (
            len(term.axes[0]) > 2
            and sample.rows.schema.numbers[term.axes[0].feature].aspect != "day"
        ):
            numbers.append(term.axes[0].feature)
    terms: list[Weighted] = []
    if len(numbers) + len(axes) > 1:
        terms.append(Discriminant.plan(sample, sorted(numbers), axes))
    if len(numbers) > 1:
        terms.append(WeightedGaussian.plan(sample, sorted(numbers[:_GAUSSIAN_COLUMNS])))
    return terms


class _Scales:
    """Weighs terms on a sample. Columns past the first so many share a few weights."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.stacker = sample, Stacker(sample)
        self._groups: list[list[Weighted]] = []

    def add(self, terms: Sequence[Weighted]) -> None:
        singles = [term for term in terms if isinstance(term, Single)]
        own = _weighed_columns(self.sample.classes)
        size = -(-len(singles[own:]) // _SHARED_WEIGHTS)
        groups: list[list[Weighted]] = [[term] for term in singles[:own]]
        groups += [[*singles[at : at + size]] for at in range(own, len(singles), size or 1)]
        groups += [[term] for term in terms if not isinstance(term, Single)]
        evidence, penalties = [], []
        for first, *others in groups:
            readings = first.held_out(self.sample)
            for other in others:
                readings[0] += other.held_out(self.sample)[0]
            evidence += readings
            penalties += [_CHOSEN if isinstance(first, Interaction) else _PLAIN] * len(readings)
        self._groups += groups
        self.stacker.add(evidence, penalties, [w for group in groups for w in group[0].weights])

    def weighed(self) -> list[Any]:
        weights = iter(self.stacker.weights.tolist())
        terms = []
        for group in self._groups:
            shared = tuple(next(weights) for _ in group[0].weights)
            terms += [replace(term, weights=shared) for term in group]
        return terms
