"""A stacked model's plan: which terms it has, and the weight of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, islice
from typing import Any, Self, TypeAlias

import numpy as np

from minrisk.arrays import Floats, top_indices
from minrisk.table.features.rows import Features, Sample
from minrisk.table.learn.boosting import tree_axis
from minrisk.table.learn.holdout import HeldOut
from minrisk.table.learn.interactions import Column, Found, Search
from minrisk.table.learn.stacking import Stacker, stackable_classes
from minrisk.table.model.axes import LevelAxis
from minrisk.table.model.hyperparameters import Hyperparameters, Penalty, Selection
from minrisk.table.model.scorer import Scorer
from minrisk.table.model.terms.base import WeightedTerm
from minrisk.table.model.terms.category import WeightedCategory
from minrisk.table.model.terms.discriminant import Discriminant
from minrisk.table.model.terms.extra_trees import MASK_BITS
from minrisk.table.model.terms.forest import Forest
from minrisk.table.model.terms.gaussian import WeightedGaussian
from minrisk.table.model.terms.grid import Curve
from minrisk.table.model.terms.text import WeightedWords

Weighted: TypeAlias = WeightedTerm[Any]
Single: TypeAlias = Curve | WeightedCategory


@dataclass(frozen=True, eq=False)
class Plan:
    """Terms that have counted a sample, and have been stacked on it."""

    terms: tuple[Weighted, ...]
    intercepts: Floats
    gain: float  # the log loss saved on the rows that chose the plan, less 1 for each weight
    held_out: Floats  # its evidence [class, row] on those rows, each left out of the counts
    columns: Sequence[Column]  # those that vary, the strongest first
    size: int  # how many weights were fitted

    def evidence(self, rows: Features) -> Floats:
        """[class, row], for rows that were not counted."""
        formulas = [formula for term in self.terms for formula in term.formulas() if formula.weight]
        return Scorer(formulas, len(self.intercepts))(rows) + self.intercepts[:, None]

    def scaled(self, scale: float) -> Self:
        """The same plan, trusted so much more or less."""
        terms = _prune([term.scaled(scale) for term in self.terms])
        intercepts, held_out = scale * self.intercepts, scale * self.held_out
        return replace(self, terms=terms, intercepts=intercepts, held_out=held_out)


def sample_size(classes: int, hyper: Hyperparameters, is_long: bool = False) -> int:
    """How many rows the terms are chosen and stacked on."""
    sampling, boosted = hyper.sampling, classes <= hyper.boosting.max_classes
    scores = sampling.stacked_scores if boosted else sampling.unboosted_scores
    if is_long:
        scores = min(scores, max(sampling.long_scores, sampling.min_long_rows * classes))
    return max(min(sampling.stacked_rows, scores // classes), 2 * classes)


def can_stack(sample: Sample) -> bool:
    """Whether at least two classes still have a row when one is left out."""
    return bool(stackable_classes(sample).sum() >= 2)


class Selector:
    """Plans for a sample of a table that has so many `rows`, on a `few` of the sample's.

    Making one stacks all but the interactions, whose search leaves the other cores free.
    """

    def __init__(self, sample: Sample, rows: int, hyper: Hyperparameters) -> None:
        self._sample, self._hyper, selection = sample, hyper, hyper.selection
        # On a long table, boosting finds all that a forest and slight interactions would.
        size = len(sample.labels)
        is_long = size > hyper.forest.max_rows and hyper.boosting.suits(size, sample.classes)
        self.few = few = sample.balanced(sample_size(sample.classes, hyper, is_long))
        self._stack = stack = _Stack(sample, few, selection.penalty)
        sure, others = _screen_columns(few, stack.stacker, hyper)
        doubtful = [*filter(_varies, others)]
        self._constant = [term.recounted(sample, few) for term in filterfalse(_varies, others)]
        self._trusted = 0 if is_long else len(sure)
        self._columns = columns = [(type(t.axis), t.axis.feature) for t in sure + doubtful]
        self._crosses = len(columns) > 1 and sample.totals.sum() >= selection.min_rows_to_cross
        is_noisy = len(doubtful) > max(2 * len(sure), selection.noisy_columns) and len(sure) > 1
        self.tree_columns = self._for_trees(columns[: len(sure)] if is_noisy else columns)
        forest = self._start_forest(rows) if self.tree_columns and not is_long else None

        joint: list[Weighted] = [WeightedWords.plan(few, j) for j in range(len(few.rows.texts))]
        joint += _gaussians(few, sure + doubtful, selection)
        if is_noisy:
            joint += _gaussians(few, sure, selection)
        stack.add([*_weight_groups(few, sure, doubtful, hyper), *([term] for term in joint)])
        stacker = stack.stacker
        stacker.strictness = selection.strictness(stacker.unexplained, len(stacker.coefficients))
        if forest:
            stack.add([[forest()]])

    def plan(self) -> Plan:
        """Add the interactions, and settle every weight."""
        stack, stacker, columns = self._stack, self._stack.stacker, self._columns
        if self._crosses:
            settings = self._hyper.interactions
            search = Search(self._sample, self.few, columns, stacker, self._trusted, settings)
            stack.add_found(search.refinements(stack.add_found(search.pairs())))
        stacker.add((), ())
        terms = _prune([*stack.terms(), *self._constant])
        size = int(np.count_nonzero(stacker.coefficients))
        return Plan(terms, stacker.intercepts, stacker.gain - size, stacker.evidence, columns, size)

    def _for_trees(self, columns: Sequence[Column]) -> list[Column]:
        """Those that trees on the few read. No dates, lest future rows go in with the latest."""
        numbers = self.few.rows.schema.numbers
        return [
            (kind, j)
            for kind, j in columns[: self._hyper.selection.tree_columns]
            if self._crosses and (kind is LevelAxis or numbers[j].aspect != "day")
        ]

    def _start_forest(self, rows: int) -> Callable[[], Forest]:
        few, settings = self.few, self._hyper.forest
        axes = [tree_axis(k.plan, few, j, settings.bins, MASK_BITS) for k, j in self.tree_columns]
        return Forest.start(few, axes, rows, settings)


def _prune(terms: Sequence[Weighted]) -> tuple[Weighted, ...]:
    """The terms that have a weight. A single column's counts stay, for `show` and for drift."""
    return tuple(t for t in terms if any(t.weights) or t.marginals())


def _screen_columns(
    sample: Sample, stacker: Stacker, hyper: Hyperparameters
) -> tuple[list[Single], list[Single]]:
    """A term for each column: those that surely matter, by strength, and the doubtful ones.

    They are parted by Benjamini and Hochberg's rule, with the number of columns of noise estimated
    from those that score 0. The doubtful keep the schema's order. Ranking them would put lucky
    noise first, and flatter whatever is built on the first columns.
    """
    schema, selection = sample.rows.schema, hyper.selection
    curves = (Curve.coarse(sample, j, hyper.curves) for j in range(len(schema.numbers)))
    terms: list[Single] = [*filter(_varies, curves)]
    terms += [WeightedCategory.plan(sample, j) for j in range(len(schema.categories))]
    varying = np.array([*map(_varies, terms)], dtype=bool)
    scores = varying * [stacker.score_test(HeldOut(term, sample)(sample)[0]) for term in terms]
    noise = min(np.sum(varying & (scores == 0)) / (1 - selection.noise_above_zero), varying.sum())
    order = top_indices(scores, len(terms))
    false = noise * selection.noise_above_zero * np.exp(-scores[order] / 2)
    ranks = np.arange(1, len(terms) + 1)
    accepted = (false <= selection.false_discovery_rate * ranks) & (scores[order] > 0)
    sure = ranks[accepted].max(initial=0)
    return [terms[i] for i in order[:sure]], [terms[i] for i in sorted(order[sure:])]


def _weight_groups(
    sample: Sample, sure: list[Single], doubtful: list[Single], hyper: Hyperparameters
) -> list[Sequence[Weighted]]:
    """The columns by the weights that they share. The strongest have their own, and fine bins.

    Given weights of their own, the lucky among the doubtful would be believed.
    """
    scores = sample.classes * sample_size(sample.classes, hyper)
    own = hyper.selection.own_weights
    if scores > hyper.sampling.unboosted_scores:
        own = hyper.selection.own_weight_scores // scores
    groups: list[Sequence[Weighted]] = [[term.refined(sample, hyper.curves)] for term in sure[:own]]
    size = -(-len(sure[own:]) // hyper.selection.shared_weights)
    groups += [sure[at : at + size] for at in range(own, len(sure), size or 1)]
    return [*groups, doubtful] if doubtful else groups


def _varies(term: Single) -> bool:
    return bool(term.counts.table.any(axis=0).sum() > 1)


def _gaussians(sample: Sample, singles: Sequence[Single], selection: Selection) -> list[Weighted]:
    """One shared shape over the first columns, and a shape per class over the first numbers."""
    numbers: list[int] = []
    axes: list[LevelAxis] = []
    for axis in (term.axis for term in singles):
        if len(numbers) + sum(map(len, axes)) >= selection.linear_coordinates:
            break
        if isinstance(axis, LevelAxis):
            axes.append(LevelAxis.plan(sample, axis.feature, selection.linear_levels))
        # A date is left out, since future rows would all lie far outside its Gaussian.
        elif len(axis) > 2 and sample.rows.schema.numbers[axis.feature].aspect != "day":
            numbers.append(axis.feature)
    terms: list[Weighted] = []
    if len(numbers) + len(axes) > 1:
        terms.append(Discriminant.plan(sample, sorted(numbers), axes))
    if len(numbers) > 1:
        terms.append(WeightedGaussian.plan(sample, sorted(numbers[: selection.gaussian_columns])))
    return terms


class _Stack:
    """Stacks terms on a `few` of a sample's rows, against the counts of all of them."""

    def __init__(self, sample: Sample, few: Sample, penalty: Penalty) -> None:
        self._sample, self._few, self.stacker = sample, few, Stacker(few)
        self._penalty = penalty
        self._groups: list[Sequence[Weighted]] = []

    def add(self, groups: Sequence[Sequence[Weighted]]) -> None:
        """Take in terms that were planned on the few. Those of a group share a weight."""
        if self._few is not self._sample:
            groups = [[term.recounted(self._sample, self._few) for term in each] for each in groups]
        self._groups += groups
        evidence = (reading for group in groups for reading in self._readings(group))
        penalties = [self._penalty for group in groups for _ in group[0].weights]
        self.stacker.add(evidence, penalties, roughly=True)

    def _readings(self, group: Sequence[Weighted]) -> list[Floats]:
        readings = HeldOut(group[0], self._sample)(self._few)
        for other in group[1:]:
            readings[0] += HeldOut(other, self._sample)(self._few)[0]
        return readings

    def add_found(self, found: Sequence[Found]) -> list[tuple[Found, float]]:
        """Take in interactions with their evidence, and return each with its weight."""
        self._groups += [[each.term] for each in found]
        penalties = [each.penalty for each in found for _ in each.readings]
        self.stacker.add(
            (reading for each in found for reading in each.readings), penalties, roughly=True
        )
        weights = iter(self.stacker.coefficients[len(self.stacker.coefficients) - len(penalties) :])
        return [(each, sum(islice(weights, len(each.readings)))) for each in found]

    def terms(self) -> list[Weighted]:
        """Every term so far, with its weights."""
        weights = iter(self.stacker.coefficients.tolist())
        terms = []
        for group in self._groups:
            shared = tuple(next(weights) for _ in group[0].weights)
            terms += [replace(term, weights=shared) for term in group]
        return terms
