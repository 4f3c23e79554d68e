"""The `counts` and `auto` models: a plan and its trees, judged on rows that had no part in them.

A long table's trees start from the plan, and learn what it leaves. A short one has too few rows to
spare, so its trees start from nothing, beside the plan, and the two are blended.
"""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.compiled import in_threads
from minrisk.decision.logit import log_softmax
from minrisk.table.data.dataset import Progress
from minrisk.table.features.rows import Sample
from minrisk.table.learn.boosting import boost, start_cross_fit, tree_axes
from minrisk.table.learn.holdout import HeldOut, splits
from minrisk.table.learn.term_selection import Plan, Selector, can_stack
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.hyperparameters import Blend, Hyperparameters
from minrisk.table.model.terms.base import Term

SCALES = np.linspace(0, 2, 21)  # as far above 1 as below, so that a sound plan keeps its own
_ROWS_AT_ONCE = 2**16


def fit_terms(
    sample: Sample, rows: int, boosted: bool, hyper: Hyperparameters, progress: Progress
) -> tuple[tuple[Term[Any], ...], Floats]:
    """Terms that have counted the sample of a table with so many `rows`, and the intercepts."""
    if boosted and hyper.boosting.suits(len(sample.labels), sample.classes):
        parts = next(splits(sample, hyper.boosting.folds), None)
        if parts and can_stack(parts[0]):
            return _boost_what_is_left(*parts, rows, hyper, progress)
    selector, growing = Selector(sample, rows, hyper), None
    few, settings = selector.few, hyper.short_boosting
    if boosted and selector.tree_columns and settings.suits(len(few.labels), few.classes):
        growing = start_cross_fit(tree_axes(few, selector.tree_columns, settings), few, settings)
    plan = _shrink_if_lucky(selector.plan(), sample, rows, hyper)
    if growing and (grown := growing()):
        trees, evidence = grown
        if (share := _share_of_trees(plan, evidence, few, hyper.blend)) >= settings.min_scale:
            plan = plan.scaled(1 - hyper.blend.overlap * share)
            return (*plan.terms, trees.scaled(share)), plan.intercepts
    return plan.terms, plan.intercepts


def _share_of_trees(plan: Plan, evidence: Floats, sample: Sample, blend: Blend) -> float:
    """The posterior mean of the weight of trees that gave this held-out `evidence` [class, row].

    A mean of two good models beats either, by more than the rows that fitted the plan's weights
    can show. So the prior is for a fair share, which falls as the trees lag behind.
    """
    prior, shares = _log_prior(sample), np.linspace(0, 1, 11)
    change = evidence - blend.overlap * plan.held_out
    losses = _losses_by_scale(sample, prior + plan.held_out, change, shares)
    plain, alone = _losses_by_scale(sample, prior, evidence, shares[[0, -1]])
    if plain - alone < blend.sure_gain:
        return 0.0
    optimism = min(plan.size, blend.max_optimism * losses[0])  # Akaike's: a nat for each weight
    worth = min((losses[0] + optimism) / (alone + 1), 1) ** 2 + 1e-9
    losses += ((shares / worth - blend.share) / blend.spread) ** 2 / 2 - optimism * shares
    return float(np.average(shares, weights=np.exp(losses.min() - losses)))


def _boost_what_is_left(
    train: Sample, test: Sample, rows: int, hyper: Hyperparameters, progress: Progress
) -> tuple[tuple[Term[Any], ...], Floats]:
    """A long table's terms, with trees that start from their evidence."""
    boosting, head_start = hyper.boosting, hyper.boosting.head_start
    selector = Selector(train, rows, hyper)
    plan, few = _shrink_if_lucky(selector.plan(), train, rows, hyper), selector.few
    prior, evidence = _log_prior(train), plan.evidence(test.rows)
    axes = tree_axes(few, plan.columns[: hyper.selection.tree_columns], boosting)
    counted = _held_out_evidence(plan, train, few)
    start = prior + head_start * counted, prior + head_start * evidence
    trees: list[Term[Any]] = []
    if axes and (
        grown := boost(axes, (train, test), start, boosting, partial(progress, "Boosting"))
    ):
        term, scores = grown
        scale = posterior_shrinkage(
            _losses_by_scale(test, prior + evidence, scores - prior - evidence)
        )
        if scale >= boosting.min_scale:
            plan, trees = plan.scaled(1 - scale * (1 - head_start)), [term.scaled(scale)]
    terms = [replace(term, counts=term.counts + term.count(test)) for term in plan.terms]
    return (*terms, *trees), plan.intercepts


def held_out_log_probabilities(sample: Sample, hyper: Hyperparameters) -> Floats:
    """[class, row] by the `counts` model of the sample, with each row or group left out."""
    scores = np.repeat(_log_prior(sample), len(sample.labels), axis=1)
    if can_stack(sample):
        order = np.random.default_rng(0).permutation(len(sample.labels))  # as a plan expects
        shuffled = sample.take(order)
        selector = Selector(shuffled, len(order), hyper)
        plan = _shrink_if_lucky(selector.plan(), shuffled, len(order), hyper)
        scores[:, order] += _held_out_evidence(plan, shuffled, selector.few)
    return log_softmax(scores)


def _shrink_if_lucky(plan: Plan, sample: Sample, rows: int, hyper: Hyperparameters) -> Plan:
    """The plan, shrunk by cross-validation if luck could explain its gain."""
    shrinkage = hyper.shrinkage
    if plan.gain >= shrinkage.sure_gain or not any(any(term.weights) for term in plan.terms):
        return plan
    if (
        plan.gain <= 0
        and len(sample.labels) >= shrinkage.min_rows_to_give_up * sample.design_effect
    ):
        return plan.scaled(0)
    losses, tested = np.zeros(len(SCALES)), 0
    affordable = max(shrinkage.max_column_folds // max(len(plan.columns), 1), 1)
    for train, test in islice(splits(sample, shrinkage.folds), affordable):
        if tested < shrinkage.enough_rows and can_stack(train):
            evidence = Selector(train, rows, hyper).plan().evidence(test.rows)
            losses += _losses_by_scale(test, _log_prior(sample), evidence)
            tested += len(test.labels)
    if plan.gain <= 0 and losses[0] - losses.min() < shrinkage.second_chance:
        return plan.scaled(0)
    return plan.scaled(min(posterior_shrinkage(losses), 1))


def _losses_by_scale(
    test: Sample, scores: Floats, evidence: Floats, scales: Floats = SCALES
) -> Floats:
    """The log loss with the evidence added to the scores, at each of the scales."""
    losses = [test.log_loss(log_softmax(scores + scale * evidence)) for scale in scales]
    return np.array([loss / test.design_effect for loss in losses])


def posterior_shrinkage(losses: Floats) -> float:
    """The posterior mean of a scale, at even odds beforehand that the evidence is worthless."""
    odds = np.exp(losses.min() - losses)
    odds[0] *= len(SCALES) - 1
    return float(odds @ SCALES / odds.sum())


def _log_prior(sample: Sample) -> Floats:
    prior: Floats = np.log(class_shares(sample.totals[:, None]))
    return prior


def _held_out_evidence(plan: Plan, counted: Sample, few: Sample) -> Floats:
    """The plan's evidence [class, row] on the rows that it counted, each as if it were new."""
    if few is counted:
        return plan.held_out
    # One of so many rows hardly moves a Gaussian, and leaving it out takes longer than all else.
    smooth = [term for term in plan.terms if term.is_smooth and counted.groups is None]
    evidence = replace(plan, terms=tuple(smooth)).evidence(counted.rows)
    others = [term for term in plan.terms if any(term.weights) and term not in smooth]
    readers = [(term.weights, HeldOut(term, counted)) for term in others]

    def add(some: slice) -> None:
        for start in range(some.start, some.stop, _ROWS_AT_ONCE):
            block = evidence[:, start : min(start + _ROWS_AT_ONCE, some.stop)]
            rows = counted.take(np.arange(start, start + block.shape[1]))
            for weights, read in readers:
                for weight, reading in zip(weights, read(rows), strict=True):
                    block += weight * reading

    in_threads(add, len(counted.labels))
    return evidence
