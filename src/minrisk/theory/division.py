"""Where a rule takes each action, and how often each class falls there."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from minrisk.arrays import Floats, Positions
from minrisk.theory.features import TIE, Features
from minrisk.theory.line import Line
from minrisk.theory.models import Model
from minrisk.theory.regions import Regions, find_regions
from minrisk.theory.rule import Rule
from minrisk.theory.space import Space, log_ratio_under
from minrisk.theory.univariate import Univariate, between_tails

_REPLICATES = 16  # enough for their spread to give a standard error to within about a fifth


@dataclass(frozen=True, eq=False)
class Surface:
    """A boundary in several dimensions.

    The second action of `between` beats the first where
    `x @ quadratic @ x + weights @ x + offset > 0`. A linear boundary's `quadratic` is all 0.
    """

    between: tuple[Any, Any]
    quadratic: Floats
    weights: Floats
    offset: float


class Division(NamedTuple):
    """How a rule divides the observations among the actions."""

    rule: Rule | None  # None on a line, where the boundaries say it all
    boundaries: Sequence[Any]  # points on a line, or else surfaces
    actions: list[int]
    confusions: Floats  # [replicate, class, action]; an exact answer is a single replicate

    @property
    def confusion(self) -> Floats:
        return np.asarray(self.confusions.mean(axis=0))

    def actions_at(self, model: Model, x: NDArray[Any]) -> Positions:
        """The action taken at each of the points `x`."""
        if self.rule is None:
            return np.take(self.actions, np.searchsorted(np.array(self.boundaries, float), x))
        return actions_at(model, self.rule, x)


def divide(model: Model, rule: Rule, names: list[Any], seed: int = 0) -> Division:
    """The division that `rule` makes. `names` are the actions', and `seed` fixes any sample."""
    if isinstance(model, Line):
        return over_regions(model, find_regions(model, rule), len(names))
    if not rule.classes.size:
        return Division(rule, [], [0], np.tile(np.eye(len(names))[0], (1, model.size, 1)))
    if isinstance(model, Space) and model.size == 2:
        return _divide_two(model, rule, names)
    if isinstance(model, Features) and (pools := model.pooled) is not None:
        taken = rule.verdict(pools.evidence[:, rule.classes], TIE).actions
        confusions = np.array([[np.bincount(taken, m, len(names)) for m in pools.masses.T]])
    else:
        confusions = _sampled_confusions(model, rule, len(names), seed)
    actions = np.flatnonzero(confusions.any(axis=(0, 1))).tolist()
    return Division(rule, list(_surfaces(model, rule, actions, names)), actions, confusions)


def is_exact(model: Model) -> bool:
    """Whether `divide` does without a sample."""
    if isinstance(model, Features):
        return model.pooled is not None
    return isinstance(model, Line) or model.size == 2


def over_regions(line: Line, regions: Regions, width: int) -> Division:
    """The division of a line into these regions, among `width` actions."""
    confusion = line.masses(regions.boundaries) @ np.eye(width)[regions.actions]
    return Division(None, *regions, confusion[None])


def actions_at(model: Model, rule: Rule, x: NDArray[Any]) -> Positions:
    """The action that `rule` takes at each of the points `x`."""
    if not rule.classes.size:
        return np.zeros(len(x), dtype=np.intp)
    return rule.verdict(*model.only(rule.classes).evidence(x)).actions


def _surfaces(
    model: Space | Features, rule: Rule, actions: list[int], names: list[Any]
) -> Iterator[Surface]:
    """A surface between each two actions whose costs differ under only two classes."""
    for a, b in combinations(actions, 2):
        contest = rule.contest(a, b)
        if contest and (terms := model.log_ratio(*rule.classes[list(contest)])):
            stakes = rule.stakes(a, b)[list(contest)]
            squares, weights, offset = terms
            offset += math.log(stakes[1] / stakes[0])
            yield Surface((names[a], names[b]), squares, weights, offset)


def _divide_two(space: Space, rule: Rule, names: list[Any]) -> Division:
    """The division between two classes, for which only the log-likelihood ratio matters."""
    # For unit Gaussians at -1/2 and 1/2 the log ratio is x itself, so their regions are its own.
    ratios = Line(Univariate(mean, stats.norm(mean)) for mean in (-0.5, 0.5))
    boundaries, actions = find_regions(ratios, rule)
    first, second = space.classes
    forms = log_ratio_under(first, second), log_ratio_under(second, first).negated()
    lowest, highest = -forms[0].negated().maximum(), forms[0].maximum()
    skipped = sum(level <= lowest for level in boundaries)
    levels = [float(level) for level in boundaries if lowest < level < highest]
    actions = actions[skipped : skipped + len(levels) + 1]
    if lowest == highest:  # the classes are alike, so the priors and costs alone decide
        actions = rule.verdict(np.zeros((1, rule.classes.size))).actions.tolist()
    confusions = np.zeros((1, 2, len(names)))
    for row, form in zip(confusions[0], forms, strict=True):
        below, above = np.array([(0, 1), *map(form.tails, levels), (1, 0)], dtype=float).T
        np.add.at(row, actions, between_tails(below, above))
    squares, weights, offset = space.log_ratio(0, 1)
    surfaces = [
        Surface((names[a], names[b]), squares, weights, offset - level)
        for level, (a, b) in zip(levels, pairwise(actions), strict=True)
    ]
    return Division(rule, surfaces, actions, confusions)


def draws(classes: int) -> int:
    """How many points a replicate takes from each class: a power of two, fewer among many."""
    return 1 << max(7, min(14, 19 - (classes**2).bit_length()))


def _sampled_confusions(model: Space | Features, rule: Rule, width: int, seed: int) -> Floats:
    """Independent estimates, each from a sample of its own."""
    generator, size = np.random.default_rng(seed), draws(model.size)
    confusions = np.zeros((_REPLICATES, model.size, width))
    for confusion in confusions:
        samples = model.sampled_evidence(rule.classes, size, generator)
        for row, evidence in zip(confusion, samples, strict=True):
            row += np.bincount(rule.verdict(*evidence).actions, minlength=width) / size
    return confusions
