"""Stacking a plan's terms again on new rows, to see whether its weights have gone stale."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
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
from minrisk.table.learn.stacking import Stacker, stackable_classes
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.hyperparameters import Penalty, Restacking
from minrisk.table.model.model import STACKED_MODELS, Model
from minrisk.table.model.terms.base import Term

_ALL_BUT_FREE = Penalty(l2=0.1)


class Restacked(NamedTuple):
    model: Model
    saving: float  # the share of the new rows' log loss that it saves


@one_blas_thread
def restack(
    earlier: Model, model: Model, dataset: Dataset, counts: ClassCounts, settings: Restacking
) -> Restacked | None:
    """The model with the weights and class mix of the rows that it has counted since `earlier`.

    None unless that is surely better on them.
    """
    new = model.totals - earlier.totals
    own = model.weighted_terms[: settings.own_weights]
    size = min(int(counts.rows.sum()), settings.scores // len(model.classes))
    if model.kind not in STACKED_MODELS or not own or size < settings.min_rows or dataset.grouped:
        return None
    sample = _draw(model, dataset, counts, size)
    if not stackable_classes(sample)[model.totals > 0].all():
        return None
    readings = [reading for term in own for reading in term.held_out(sample)]
    rest = (term.held_out_evidence(sample) for term in model.terms if term not in own)
    readings.append(sum(rest, np.zeros_like(readings[0])))
    before = [*(weight for term in own for weight in term.weights), 1.0]
    stacker = Stacker(sample)
    stacker.add(readings, [settings.penalty] * len(readings), before)

    def loss(weights: Sequence[float] | Floats, intercepts: Floats) -> float:
        offsets = intercepts + np.log(class_shares(sample.totals))
        scores = np.tensordot(weights, readings, 1) + offsets[:, None]
        return sample.log_loss(log_softmax(scores)) / sample.design_effect

    # The sample has more than its share of a rare class, so the stale mix enters as a ratio.
    off = np.log((model.totals + model.unit_weights) / (new + model.unit_weights))
    stale = loss(before, model.intercepts + off)
    gain = stale - loss(stacker.coefficients, stacker.intercepts)
    gain -= np.count_nonzero(stacker.coefficients)
    if gain < settings.sure_gain or _may_be_memory(earlier, sample, gain / stale, settings):
        return None
    *weights, scale = stacker.coefficients.tolist()
    dealt = iter(weights)
    changed: dict[Term[Any], Term[Any]] = {
        term: replace(term, weights=tuple(islice(dealt, len(term.weights)))) for term in own
    }
    terms = tuple(changed.get(term) or term.scaled(scale) for term in model.terms)
    totals = new * model.totals.sum() / new.sum()
    model = replace(model, terms=terms, intercepts=stacker.intercepts, totals=totals)
    return Restacked(model, gain / stale)


def were_counted(earlier: Model, dataset: Dataset, counts: ClassCounts) -> bool:
    """Whether a model knows these rows far better than it would know new ones."""
    settings = Restacking()
    if earlier.kind not in STACKED_MODELS or not earlier.totals.any():
        return False
    sample = _draw(earlier, dataset, counts, settings.scores // len(earlier.classes))
    return _may_be_memory(earlier, sample, 1, settings)


def _may_be_memory(earlier: Model, sample: Sample, saving: float, settings: Restacking) -> bool:
    """Whether the saving could come from rows that were counted before, as in overlapping exports.

    On those the earlier model deserves more trust than it has. A change in the world earns it less.
    """
    stacker = Stacker(sample)
    stacker.add([earlier.log_likelihoods(sample.rows).T], [_ALL_BUT_FREE], [1.0])
    slack = settings.slack if saving >= settings.much_better else -settings.slack
    return bool(stacker.coefficients[0] > 1 + slack)


def _draw(model: Model, dataset: Dataset, counts: ClassCounts, size: int) -> Sample:
    """Some rows, weighted as they were counted. Each is left out together with its copies."""
    block, labels, weights = counts.draw(dataset, size)
    rows, _ = Encoder(model.schema, dataset.columns, dataset.named).encode(block)
    sample, units = without_copies(Labelled(rows, labels, weights, len(model.classes)))
    scale = (units / model.unit_weights)[sample.labels]
    return replace(sample, weights=sample.weights * scale, own=sample.own * scale)
