"""Weighing a plan's terms again on new rows, to see whether its weights have gone stale."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats
from minrisk.compiled import one_blas_thread
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import Sample
from minrisk.table.learn.weights import Penalty, Stacker, weighable
from minrisk.table.model.evidence import class_shares, log_softmax
from minrisk.table.model.model import WEIGHED_MODELS, Model
from minrisk.table.model.scorer import Scorer
from minrisk.table.model.terms.base import Term, WeightedTerm

_FEWEST_ROWS = 300  # fewer cannot weigh dozens of terms, and a small update should stay quick
_SAMPLE_SCORES = 20_000  # rows times classes: enough to see a loss of a few percent
_OWN_WEIGHTS = 120  # further terms keep their proportions, which bounds a wide table's work
_PENALTY = Penalty(l2=3)  # as at the fit
_BEYOND_LUCK = 15  # nats, besides one for each weight


class Refreshed(NamedTuple):
    model: Model
    saving: float  # the share of the new rows' log loss that it saves


@one_blas_thread
def refreshed(model: Model, dataset: Dataset, counts: ClassCounts) -> Refreshed | None:
    """The model weighed on rows that it has just counted; None unless that is surely better."""
    classes = len(model.classes)
    weighed = model.kind in WEIGHED_MODELS and any(isinstance(t, WeightedTerm) for t in model.terms)
    size = min(int(counts.rows.sum()), _SAMPLE_SCORES // classes)
    if not weighed or size < _FEWEST_ROWS or dataset.grouped:
        return None
    block, labels, weights = counts.draw(dataset, size)
    rows, _ = Encoder(model.schema, dataset.columns, dataset.named).encode(block)
    weights = weights / model.unit_weights[labels]
    sample = Sample(rows, labels, weights, classes, weights)
    if not weighable(sample)[model.totals > 0].all():
        return None
    free = [t for t in model.terms if isinstance(t, WeightedTerm)][:_OWN_WEIGHTS]
    rest = [term for term in model.terms if term not in free]
    readings = [reading for term in free for reading in term.held_out(sample)]
    readings.append(sum((_evidence(term, sample) for term in rest), np.zeros((classes, len(rows)))))
    before = [*(weight for term in free for weight in term.weights), 1.0]
    scores = np.tensordot(before, readings, 1) + model.intercepts[:, None]
    prior = np.log(class_shares(sample.totals[:, None]))
    loss = sample.log_loss(log_softmax(scores + prior)) / sample.design_effect

    stacker = Stacker(sample)
    stacker.add(readings, [_PENALTY] * len(readings), before)
    scores = np.tensordot(stacker.weights, readings, 1) + stacker.intercepts[:, None]
    gain = loss - sample.log_loss(log_softmax(scores + prior)) / sample.design_effect
    gain -= np.count_nonzero(stacker.weights)
    if gain < _BEYOND_LUCK:
        return None
    *own, scale = stacker.weights.tolist()
    dealt = iter(own)
    terms = tuple(
        replace(term, weights=tuple(next(dealt) for _ in term.weights))
        if isinstance(term, WeightedTerm) and term in free
        else _scaled(term, scale)
        for term in model.terms
    )
    return Refreshed(replace(model, terms=terms, intercepts=stacker.intercepts), gain / loss)


def _evidence(term: Term[Any], sample: Sample) -> Floats:
    if isinstance(term, WeightedTerm):
        return np.tensordot(term.weights, term.held_out(sample), 1)
    return Scorer(term.formulas(), sample.classes)(sample.rows)


def _scaled(term: Any, scale: float) -> Term[Any]:
    if isinstance(term, WeightedTerm):
        return replace(term, weights=tuple(scale * weight for weight in term.weights))
    scaled: Term[Any] = term.scaled(scale)
    return scaled
