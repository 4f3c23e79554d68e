"""The `counts` and `auto` models: a plan, judged and boosted on rows that had no part in it."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.logit import log_softmax
from minrisk.table.data.dataset import Progress
from minrisk.table.features.rows import Sample
from minrisk.table.learn.boosting import boost, tree_axes
from minrisk.table.learn.holdout import HeldOut, splits
from minrisk.table.learn.term_selection import Plan, can_stack, choose_terms, sample_size
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.hyperparameters import Boosting, Hyperparameters
from minrisk.table.model.terms.base import Term

SCALES = np.linspace(0, 2, 21)  # as far above 1 as below, so that a sound plan keeps its own
_ROWS_AT_ONCE = 2**16


def fit_terms(
    sample: Sample, rows: int, boosted: bool, hyper: Hyperparameters, progress: Progress
) -> tuple[tuple[Term[Any], ...], Floats]:
    """Terms that have counted the sample of a table with so many `rows`, and the intercepts."""
    boosting = hyper.boosting
    long, head_start = _is_long(sample, boosting), boosting.head_start
    parts = next(splits(sample, boosting.folds), None) if long and boosted else None
    if parts is None or not can_stack(parts[0]):
        plan = _plan_and_shrink(sample, rows, hyper, long)
        return plan.terms, plan.intercepts
    train, test = parts
    plan = _plan_and_shrink(train, rows, hyper, long)
    prior, evidence = _log_prior(train), plan.evidence(test.rows)
    few = train.balanced(sample_size(train.classes, hyper))
    axes = tree_axes(few, plan.columns[: hyper.selection.tree_columns])
    start = prior + head_start * _held_out_evidence(plan, train), prior + head_start * evidence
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
        plan = _plan_and_shrink(shuffled, len(order), hyper, _is_long(sample, hyper.boosting))
        scores[:, order] += _held_out_evidence(plan, shuffled)
    return log_softmax(scores)


def _is_long(sample: Sample, boosting: Boosting) -> bool:
    """Whether boosted trees suit the sample better than a forest does."""
    fewest = max(boosting.min_rows, boosting.min_rows_per_class * sample.classes)
    return sample.classes <= boosting.max_classes and len(sample.labels) >= fewest


def _plan_and_shrink(sample: Sample, rows: int, hyper: Hyperparameters, long: bool) -> Plan:
    """The plan, shrunk by cross-validation if luck could explain its gain."""
    plan, shrinkage = choose_terms(sample, rows, hyper, long), hyper.shrinkage
    if plan.gain >= shrinkage.sure_gain or not any(any(term.weights) for term in plan.terms):
        return plan
    if plan.gain <= 0 and len(sample.labels) >= shrinkage.min_rows_to_give_up:
        return plan.scaled(0)
    losses, tested = np.zeros(len(SCALES)), 0
    affordable = max(shrinkage.max_column_folds // max(len(plan.columns), 1), 1)
    for train, test in islice(splits(sample, shrinkage.folds), affordable):
        if tested < shrinkage.enough_rows and can_stack(train):
            evidence = choose_terms(train, rows, hyper, long).evidence(test.rows)
            losses += _losses_by_scale(test, _log_prior(sample), evidence)
            tested += len(test.labels)
    return plan.scaled(min(posterior_shrinkage(losses), 1))


def _losses_by_scale(test: Sample, scores: Floats, evidence: Floats) -> Floats:
    """The log loss with the evidence added to the scores, at each of the scales."""
    losses = [test.log_loss(log_softmax(scores + scale * evidence)) for scale in SCALES]
    return np.array([loss / test.design_effect for loss in losses])


def posterior_shrinkage(losses: Floats) -> float:
    """The posterior mean of a scale, at even odds beforehand that the evidence is worthless."""
    odds = np.exp(losses.min() - losses)
    odds[0] *= len(SCALES) - 1
    return float(odds @ SCALES / odds.sum())


def _log_prior(sample: Sample) -> Floats:
    prior: Floats = np.log(class_shares(sample.totals[:, None]))
    return prior


def _held_out_evidence(plan: Plan, counted: Sample) -> Floats:
    """The plan's evidence [class, row] on the rows that it counted, each as if it were new."""
    readers = [(term.weights, HeldOut(term, counted)) for term in plan.terms if any(term.weights)]
    evidence = np.repeat(plan.intercepts[:, None], len(counted.labels), axis=1)
    for start in range(0, len(counted.labels), _ROWS_AT_ONCE):
        some = evidence[:, start : start + _ROWS_AT_ONCE]
        rows = counted.take(np.arange(start, start + some.shape[1]))
        for weights, read in readers:
            for weight, reading in zip(weights, read(rows), strict=True):
                some += weight * reading
    return evidence
