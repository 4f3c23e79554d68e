"""The boundaries between multivariate Gaussians, and how often each class falls across them."""

import math
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from minrisk.theory.answers import Surface
from minrisk.theory.line import Line
from minrisk.theory.regions import find_regions
from minrisk.theory.rule import Floats, Rule
from minrisk.theory.space import Space, log_ratio, log_ratio_under
from minrisk.theory.univariate import Univariate, between_tails

_REPLICATES = 16


class Division(NamedTuple):
    """How a rule divides space."""

    surfaces: list[Surface]
    actions: list[int]
    confusions: Floats  # [replicate, class, action]; an exact answer is a single replicate


def divide(space: Space, rule: Rule, names: list[Any], seed: int) -> Division:
    """Exactly for two classes, and by sampling for more. `names` are the actions'."""
    confusions = np.zeros((1, len(space.classes), len(names)))
    if not rule.classes.size:
        confusions[..., 0] = 1
        return Division([], [0], confusions)
    if len(space.classes) == 2:
        return _divide_two(space, rule, names)
    confusions = _sampled_confusions(space, rule, len(names), seed)
    actions = np.flatnonzero(confusions.any(axis=(0, 1))).tolist()
    surfaces = []
    for a, b in combinations(actions, 2):
        if contest := rule.contest(a, b):
            first, second = (space.classes[rule.classes[i]] for i in contest)
            stakes = (rule.priors * np.abs(rule.regrets[:, a] - rule.regrets[:, b]))[list(contest)]
            squares, weights, offset = log_ratio(first, second)
            offset += math.log(stakes[1] / stakes[0])
            surfaces.append(Surface((names[a], names[b]), squares, weights, offset))
    return Division(surfaces, actions, confusions)


def _divide_two(space: Space, rule: Rule, names: list[Any]) -> Division:
    """Between two classes only the log-likelihood ratio matters, and that is one number."""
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
        actions = rule.weigh(np.zeros((1, rule.classes.size))).actions.tolist()
    confusions = np.zeros((1, 2, len(names)))
    for row, form in zip(confusions[0], forms, strict=True):
        below, above = np.array([(0, 1), *map(form.tails, levels), (1, 0)], dtype=float).T
        np.add.at(row, actions, between_tails(below, above))
    squares, weights, offset = log_ratio(first, second)
    surfaces = [
        Surface((names[a], names[b]), squares, weights, offset - level)
        for level, (a, b) in zip(levels, pairwise(actions), strict=True)
    ]
    return Division(surfaces, actions, confusions)


def draws(classes: int) -> int:
    """How many points a replicate takes from each class: a power of two, fewer among many."""
    return 1 << max(7, min(14, 19 - (classes**2).bit_length()))


def _sampled_confusions(space: Space, rule: Rule, width: int, seed: int) -> Floats:
    """Independent estimates, each from its own scrambled Sobol points."""
    generator = np.random.default_rng(seed)
    swaying = space.only(rule.classes)
    confusions = np.zeros((_REPLICATES, len(space.classes), width))
    for confusion in confusions:
        sobol = stats.qmc.MultivariateNormalQMC(np.zeros(space.dimension), seed=generator)
        z = sobol.random(draws(len(space.classes)))
        for row, truth in zip(confusion, space.classes, strict=True):
            actions = rule.weigh(*swaying.evidence(truth.mean, z @ truth.root.T)).actions
            row += np.bincount(actions, minlength=width) / len(z)
    return confusions
