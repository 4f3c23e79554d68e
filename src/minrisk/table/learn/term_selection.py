"""A weighed model's plan: which terms it has, and how much each weighs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from minrisk.arrays import Floats, top_indices
from minrisk.table.features.rows import Features, Sample
from minrisk.table.learn.holdout import HeldOut
from minrisk.table.learn.interactions import Column, Found, Search
from minrisk.table.learn.stacking import Penalty, Stacker, stackable_classes
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis
from minrisk.table.model.scorer import Scorer
from minrisk.table.model.terms.base import WeightedTerm
from minrisk.table.model.terms.category import WeightedCategory
from minrisk.table.model.terms.discriminant import Discriminant
from minrisk.table.model.terms.forest import Forest
from minrisk.table.model.terms.gaussian import WeightedGaussian
from minrisk.table.model.terms.grid import Curve, Interaction
from minrisk.table.model.terms.text import WeightedWords

Weighted: TypeAlias = WeightedTerm[Any]
Single: TypeAlias = Curve | WeightedCategory

_SAMPLE_ROWS = 24_000  # weighed on: 200 for each of the most weights that a plan has
_SAMPLE_SCORES = 100_000  # rows times classes, since the time to weigh grows with both
_MOST_SCORES = 300_000  # the same for a table of so many classes that no boosting follows
_LONG_ROWS, _LONG_ROWS_A_CLASS = 6_000, 300  # a tenth of so many can show what boosting gains
_MOST_BOOSTED_CLASSES = 32  # a tree's time and size grow with them

# Bounds on the columns that take part in each kind of term, which keep the work near linear.
_WEIGHED_COLUMNS = 80
_WEIGHED_SCORES = 8_000_000  # with hundreds of classes, columns times scores: 200 MB of evidence
_SHARED_WEIGHTS = 3  # for all the other columns
_LINEAR_COORDINATES = 300
_LINEAR_LEVELS = 32
_GAUSSIAN_COLUMNS = 64
TREE_COLUMNS = 128
_TREE_BINS: dict[type[Axis], int] = {NumberAxis: 24, LevelAxis: 32}
_FEWEST_ROWS_TO_CROSS = 40

_PLAIN = Penalty(l2=3)
_CHOSEN = Penalty(l2=10, l1=3)  # the best of many candidates looks better than it is
_NOISE_ABOVE_ZERO = 0.4  # the chance that a column of noise scores above s is this × exp(−s / 2)
_FALSE_DISCOVERIES = 0.15  # among the columns that get a weight of their own
_MUCH_NOISE = 20  # so many doubtful columns blur a term that reads them all together


@dataclass(frozen=True, eq=False)
class Plan:
    """Terms that have counted a sample, and have been weighed on it."""

    terms: tuple[Weighted, ...]
    intercepts: Floats
    gain: float  # the log loss saved on the rows that chose the plan, less 1 for each weight
    columns: Sequence[Column]  # those that vary, the strongest first

    def evidence(self, rows: Features) -> Floats:
        """[class, row], for rows that were not counted."""
        formulas = [formula for term in self.terms for formula in term.formulas() if formula.weight]
        return Scorer(formulas, len(self.intercepts))(rows) + self.intercepts[:, None]

    def scaled(self, scale: float) -> Self:
        """The same plan, trusted so much more or less."""
        terms = [term.scaled(scale) for term in self.terms]
        return replace(self, terms=_needed(terms), intercepts=scale * self.intercepts)


def sample_size(classes: int) -> int:
    """How many rows the terms are chosen and weighed on."""
    scores = _SAMPLE_SCORES if classes <= _MOST_BOOSTED_CLASSES else _MOST_SCORES
    return max(min(_SAMPLE_ROWS, scores // classes), 2 * classes)


def can_stack(sample: Sample) -> bool:
    return bool(stackable_classes(sample).sum() >= 2)


def is_long(sample: Sample) -> bool:
    """Whether boosted trees suit the sample better than a forest does."""
    fewest = max(_LONG_ROWS, _LONG_ROWS_A_CLASS * sample.classes)
    return sample.classes <= _MOST_BOOSTED_CLASSES and len(sample.labels) >= fewest


def choose_terms(sample: Sample, rows: int, long: bool = False) -> Plan:
    """The plan for a sample of a table that has so many `rows`. A `long` one has no forest."""
    few = sample.balanced(sample_size(sample.classes))
    scales = _Scales(sample, few)
    sure, doubtful = _singles(few, scales.stacker)
    noisy = len(doubtful) > max(2 * len(sure), _MUCH_NOISE) and len(sure) > 1
    texts = [WeightedWords.plan(few, j) for j in range(len(few.rows.texts))]
    joint = _gaussians(few, sure + doubtful) + (_gaussians(few, sure) if noisy else [])
    scales.add([*_grouped(few, sure, doubtful), *([term] for term in [*texts, *joint])])
    columns = [_column(term) for term in sure + doubtful if _varies(term)]
    if len(columns) > 1 and sample.totals.sum() >= _FEWEST_ROWS_TO_CROSS:
        if not long:
            scales.add(_forest(few, columns[: len(sure)] if noisy else columns, rows))
        search = Search(sample, few, columns, scales.stacker, 0 if long else len(sure))
        scales.add_found(search.pairs())
        pairs = [term for term in scales.weighed() if isinstance(term, Interaction)]
        scales.add_found(search.refinements(pairs))
    stacker = scales.stacker
    gain = stacker.gain - np.count_nonzero(stacker.coefficients)
    return Plan(_needed(scales.weighed()), stacker.intercepts, float(gain), columns)


def _needed(terms: Sequence[Weighted]) -> tuple[Weighted, ...]:
    """Those that have a weight. A single column's counts stay, for `show` and for drift."""
    return tuple(t for t in terms if any(t.weights) or isinstance(t, Single | WeightedWords))


def _singles(sample: Sample, stacker: Stacker) -> tuple[list[Single], list[Single]]:
    """A term for each column: those that surely matter, by strength, and the doubtful ones.

    They are parted by Benjamini and Hochberg's rule, with the number of columns of noise estimated
    from those that score 0. The doubtful keep the schema's order. Ranking them would put lucky
    noise first, and flatter whatever is built on the first columns.
    """
    schema = sample.rows.schema
    curves = (Curve.coarse(sample, j) for j in range(len(schema.numbers)))
    terms: list[Single] = [*filter(_varies, curves)]
    terms += [WeightedCategory.plan(sample, j) for j in range(len(schema.categories))]
    scores = np.array([stacker.score_test(HeldOut(term, sample)(sample)[0]) for term in terms])
    varying = np.array([*map(_varies, terms)], dtype=bool)
    noise = min(np.sum(varying & (scores == 0)) / (1 - _NOISE_ABOVE_ZERO), varying.sum())
    order = top_indices(scores, len(terms))
    false = noise * _NOISE_ABOVE_ZERO * np.exp(-scores[order] / 2)
    ranks = np.arange(1, len(terms) + 1)
    sure = ranks[(false <= _FALSE_DISCOVERIES * ranks) & (scores[order] > 0)].max(initial=0)
    return [terms[i] for i in order[:sure]], [terms[i] for i in sorted(order[sure:])]


def _grouped(
    sample: Sample, sure: list[Single], doubtful: list[Single]
) -> list[Sequence[Weighted]]:
    """The columns by the weights that they share. The strongest have their own, and fine bins.

    Given weights of their own, the lucky among the doubtful would be believed.
    """
    scores = sample.classes * sample_size(sample.classes)
    own = _WEIGHED_COLUMNS if scores <= _MOST_SCORES else _WEIGHED_SCORES // scores
    groups: list[Sequence[Weighted]] = [
        [Curve.fine(sample, term.axes[0].feature) if isinstance(term, Curve) else term]
        for term in sure[:own]
    ]
    size = -(-len(sure[own:]) // _SHARED_WEIGHTS)
    groups += [sure[at : at + size] for at in range(own, len(sure), size or 1)]
    return [*groups, doubtful] if doubtful else groups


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


def _forest(sample: Sample, columns: Sequence[Column], rows: int) -> list[Sequence[Weighted]]:
    """A date is left out, since random splits would send future rows in with the latest ones."""
    numbers = sample.rows.schema.numbers
    axes = [
        kind.plan(sample, j, _TREE_BINS[kind])
        for kind, j in columns[:TREE_COLUMNS]
        if kind is LevelAxis or numbers[j].aspect != "day"
    ]
    return [[Forest.plan(sample, axes, rows)]] if axes else []


class _Scales:
    """Weighs terms on a `few` of a sample's rows, against the counts of all of them."""

    def __init__(self, sample: Sample, few: Sample) -> None:
        self._sample, self._few, self.stacker = sample, few, Stacker(few)
        self._groups: list[Sequence[Weighted]] = []

    def add(self, groups: Sequence[Sequence[Weighted]]) -> None:
        """Take in terms that were planned on the few. Those of a group share a weight."""
        counted = [[self._counted(term) for term in group] for group in groups]
        self._groups += counted
        evidence = (reading for group in counted for reading in self._readings(group))
        self.stacker.add(evidence, [_PLAIN for group in counted for _ in group[0].weights])

    def _readings(self, group: Sequence[Weighted]) -> list[Floats]:
        readings = HeldOut(group[0], self._sample)(self._few)
        for other in group[1:]:
            readings[0] += HeldOut(other, self._sample)(self._few)[0]
        return readings

    def add_found(self, found: Sequence[Found]) -> None:
        self._groups += [[term] for term, _ in found]
        self.stacker.add([evidence for _, evidence in found], [_CHOSEN] * len(found))

    def _counted(self, term: Weighted) -> Weighted:
        if self._few is self._sample:
            return term
        term = replace(term, counts=term.count(self._sample))
        # More rows change how far a level can be trusted, but hardly a Gaussian's best ridge.
        return term.tuned(self._few) if isinstance(term, WeightedCategory) else term

    def weighed(self) -> list[Weighted]:
        weights = iter(self.stacker.coefficients.tolist())
        terms = []
        for group in self._groups:
            shared = tuple(next(weights) for _ in group[0].weights)
            terms += [replace(term, weights=shared) for term in group]
        return terms
