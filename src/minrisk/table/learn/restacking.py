"""Weighing a plan's terms again on new rows, to see whether its weights have gone stale."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats
from minrisk.compiled import one_blas_thread
from minrisk.decision.logit import log_softmax
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.learn.copies import without_copies
from minrisk.table.learn.stacking import Penalty, Stacker, stackable_classes
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.model import STACKED_MODELS, Model
from minrisk.table.model.scorer import Scorer
from minrisk.table.model.terms.base import Term, WeightedTerm

MUCH_BETTER = 0.05  # of the log loss; a smaller saving moves few decisions

_FEWEST_ROWS = 300  # fewer cannot weigh dozens of terms, and a small update should stay quick
_SAMPLE_SCORES = 20_000  # rows times classes: enough to see a loss of a few percent
_OWN_WEIGHTS = 120  # further terms keep their proportions, which bounds a wide table's work
_PENALTY = Penalty(l2=3)  # as at the fit
_ALL_BUT_FREE = Penalty(l2=0.1)
_SLACK = 0.1  # in the trust that evidence deserves; known rows that move it less save under 5%
_BEYOND_LUCK = 15  # nats, besides one for each weight


class Restacked(NamedTuple):
    model: Model
    saving: float  # the share of the new rows' log loss that it saves


@one_blas_thread
def restack(
    earlier: Model, model: Model, dataset: Dataset, counts: ClassCounts
) -> Restacked | None:
    """The model with the weights and class mix of the rows that it has counted since `earlier`.

    None unless that is surely better on them.
    """
    new = model.totals - earlier.totals
    own = [term for term in model.terms if isinstance(term, WeightedTerm)][:_OWN_WEIGHTS]
    size = min(int(counts.rows.sum()), _SAMPLE_SCORES // len(model.classes))
    if model.kind not in STACKED_MODELS or not own or size < _FEWEST_ROWS or dataset.grouped:
        return None
    sample = _draw(model, dataset, counts, size)
    if not stackable_classes(sample)[model.totals > 0].all():
        return None
    readings = [reading for term in own for reading in term.held_out(sample)]
    rest = (_evidence(term, sample) for term in model.terms if term not in own)
    readings.append(sum(rest, np.zeros_like(readings[0])))
    before = [*(weight for term in own for weight in term.weights), 1.0]
    stacker = Stacker(sample)
    stacker.add(readings, [_PENALTY] * len(readings), before)

    def loss(weights: Sequence[float] | Floats, intercepts: Floats) -> float:
        offsets = intercepts + np.log(class_shares(sample.totals))
        scores = np.tensordot(weights, readings, 1) + offsets[:, None]
        return sample.log_loss(log_softmax(scores)) / sample.design_effect

    # The sample has more than its share of a rare class, so the stale mix enters as a ratio.
    off = np.log((model.totals + model.unit_weights) / (new + model.unit_weights))
    stale = loss(before, model.intercepts + off)
    gain = stale - loss(stacker.coefficients, stacker.intercepts)
    gain -= np.count_nonzero(stacker.coefficients)
    if gain < _BEYOND_LUCK or _may_be_memory(earlier, sample, gain / stale):
        return None
    *weights, scale = stacker.coefficients.tolist()
    dealt = iter(weights)
    terms = tuple(
        replace(term, weights=tuple(next(dealt) for _ in term.weights))
        if isinstance(term, WeightedTerm) and term in own
        else term.scaled(scale)
        for term in model.terms
    )
    totals = new * model.totals.sum() / new.sum()
    model = replace(model, terms=terms, intercepts=stacker.intercepts, totals=totals)
    return Restacked(model, gain / stale)


def _may_be_memory(earlier: Model, sample: Sample, saving: float) -> bool:
    """Whether the saving could come from rows that were counted before, as in overlapping exports.

    On those the earlier model deserves more trust than it has. A change in the world earns it less.
    """
    stacker = Stacker(sample)
    stacker.add([earlier.log_likelihoods(sample.rows).T], [_ALL_BUT_FREE], [1.0])
    return bool(stacker.coefficients[0] > 1 + (_SLACK if saving >= MUCH_BETTER else -_SLACK))


def _draw(model: Model, dataset: Dataset, counts: ClassCounts, size: int) -> Sample:
    """Some rows, weighted as they were counted. Each is left out together with its copies."""
    block, labels, weights = counts.draw(dataset, size)
    rows, _ = Encoder(model.schema, dataset.columns, dataset.named).encode(block)
    sample, units = without_copies(Labelled(rows, labels, weights, len(model.classes)))
    scale = (units / model.unit_weights)[sample.labels]
    return replace(sample, weights=sample.weights * scale, own=sample.own * scale)


def _evidence(term: Term[Any], sample: Sample) -> Floats:
    if isinstance(term, WeightedTerm):
        return np.tensordot(term.weights, term.held_out(sample), 1)
    return Scorer(term.formulas(), sample.classes)(sample.rows)
