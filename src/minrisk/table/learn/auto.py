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
from minrisk.table.learn.term_selection import (
    TREE_COLUMNS,
    Plan,
    can_stack,
    choose_terms,
    is_long,
    sample_size,
)
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.terms.base import Term

_BEYOND_LUCK = 30  # nats; the luckiest plans for noise gain about half as much
_FOLDS = 5
_ROWS_TO_JUDGE = 4_000  # so many held-out rows settle a scale, and further folds are spared
_COLUMNS_TO_JUDGE = 2_500  # times folds, so that a very wide table takes at most twice as long
_ROWS_TO_GIVE_UP = 60  # on a plan that gains nothing; with fewer, penalties outweigh any gain
_SCALES = np.linspace(0, 2, 21)  # as far above 1 as below, so that a sound plan keeps its own
_LEAST_SCALE = 0.1  # what is believed less is not worth the time to score it

_BOOSTING_FOLDS = 10  # one of them decides when to stop
# Trees start from this share of the counts' evidence. Given all of it, they would find no single
# column worth a first split, and so miss the interactions below.
_HEAD_START = 0.7
_ROWS_AT_ONCE = 2**16


def fit_terms(
    sample: Sample, rows: int, boosted: bool, progress: Progress
) -> tuple[tuple[Term[Any], ...], Floats]:
    """Terms that have counted the sample of a table with so many `rows`, and the intercepts."""
    long = is_long(sample)
    parts = next(splits(sample, _BOOSTING_FOLDS), None) if long and boosted else None
    if parts is None or not can_stack(parts[0]):
        plan = _judged_plan(sample, rows, long)
        return plan.terms, plan.intercepts
    train, test = parts
    plan = _judged_plan(train, rows, long)
    prior, evidence = _log_prior(train), plan.evidence(test.rows)
    axes = tree_axes(train.balanced(sample_size(train.classes)), plan.columns[:TREE_COLUMNS])
    start = prior + _HEAD_START * _held_out(plan, train), prior + _HEAD_START * evidence
    grown = boost(axes, (train, test), start, partial(progress, "Boosting")) if axes else None
    trees: list[Term[Any]] = []
    if grown is not None:
        term, scores = grown
        scale = _believed(_losses(test, prior + evidence, scores - prior - evidence))
        if scale >= _LEAST_SCALE:
            plan, trees = plan.scaled(1 - scale * (1 - _HEAD_START)), [term.scaled(scale)]
    terms = [replace(term, counts=term.counts + term.count(test)) for term in plan.terms]
    return (*terms, *trees), plan.intercepts


def _judged_plan(sample: Sample, rows: int, long: bool) -> Plan:
    """A plan that luck could explain is made again without each fold, and scaled by those."""
    plan = choose_terms(sample, rows, long)
    if plan.gain >= _BEYOND_LUCK or not any(any(term.weights) for term in plan.terms):
        return plan
    if plan.gain <= 0 and len(sample.labels) >= _ROWS_TO_GIVE_UP:
        return plan.scaled(0)
    losses, tested = np.zeros(len(_SCALES)), 0
    affordable = max(_COLUMNS_TO_JUDGE // max(len(plan.columns), 1), 1)
    for train, test in islice(splits(sample, _FOLDS), affordable):
        if tested < _ROWS_TO_JUDGE and can_stack(train):
            evidence = choose_terms(train, rows, long).evidence(test.rows)
            losses += _losses(test, _log_prior(sample), evidence)
            tested += len(test.labels)
    return plan.scaled(min(_believed(losses), 1))


def _losses(test: Sample, scores: Floats, evidence: Floats) -> Floats:
    """The log loss with the evidence added to the scores, at each of the scales."""
    losses = [test.log_loss(log_softmax(scores + scale * evidence)) for scale in _SCALES]
    return np.array([loss / test.design_effect for loss in losses])


def _believed(losses: Floats) -> float:
    """The posterior mean of a scale, at even odds beforehand that the evidence is worthless."""
    odds = np.exp(losses.min() - losses)
    odds[0] *= len(_SCALES) - 1
    return float(odds @ _SCALES / odds.sum())


def _log_prior(sample: Sample) -> Floats:
    prior: Floats = np.log(class_shares(sample.totals[:, None]))
    return prior


def _held_out(plan: Plan, counted: Sample) -> Floats:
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
