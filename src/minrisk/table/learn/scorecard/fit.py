"""A scorecard's plan: bin each column, stack the columns, and adjust all the bins together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats, Ints, top_indices
from minrisk.decision.logit import log_softmax
from minrisk.errors import MinriskError
from minrisk.table.features.roles import Role
from minrisk.table.features.rows import Sample
from minrisk.table.features.schema import PRESENCE, Schema
from minrisk.table.learn.scorecard.columns import bin_number, group_levels
from minrisk.table.learn.scorecard.given import Given
from minrisk.table.learn.stacking import Stacker
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.hyperparameters import Scorecard
from minrisk.table.model.points import weight_of_evidence
from minrisk.table.model.terms.characteristic import Characteristic, Omission


def without_dates_and_text(schema: Schema) -> Schema:
    """When someone applied is no reason to give them, and words do not fit in a few bins."""
    if PRESENCE in schema.used.values():
        raise MinriskError("A scorecard needs a table's columns, not a sparse matrix.")
    roles = {"date": Role.SCORECARD_DATE, "text": Role.SCORECARD_TEXT}
    # Each combination of ticked boxes is a level, since a row gets one bin of a column.
    columns = (replace(c, kind="category") if c.notation.separator else c for c in schema.columns)
    columns = (
        replace(column, kind="ignore", role=roles[column.kind]) if column.kind in roles else column
        for column in columns
    )
    schema = replace(schema, columns=tuple(columns))
    if not schema.used:
        raise MinriskError("A scorecard needs a column of numbers or levels, not dates or text.")
    return schema


def plan(
    sample: Sample, given: Mapping[str, Given], round_points: bool, card: Scorecard
) -> tuple[tuple[Characteristic, ...], Floats]:
    """The terms, counted on the sample, and the intercepts."""
    if np.count_nonzero(sample.totals) < 2:
        raise MinriskError("A scorecard's first rows settle its bins, so one class is too few.")
    terms = _binned(sample, given, card)
    alone = [replace(term, weight=1.0) for term in terms]
    telling = [_information(term.bin_counts) if _spread(term) > 1e-9 else 0.0 for term in alone]
    ranks = [np.inf if term.is_manual else own for term, own in zip(terms, telling, strict=True)]
    room = max(card.max_columns, ranks.count(np.inf))
    chosen = sorted(j for j in top_indices(ranks, room) if telling[j] > 1e-9)
    few = sample.subsample(max(card.scores // sample.classes, 4 * sample.classes))
    bins = [terms[j].place(few) for j in chosen]
    stacker = Stacker(few)
    stacker.add(
        [alone[j].evidence[:, own] for j, own in zip(chosen, bins, strict=True)],
        [card.penalty] * len(chosen),
    )
    weights = stacker.coefficients.tolist()
    stacked = [replace(terms[j], weight=w) for j, w in zip(chosen, weights, strict=True)]
    offsets, intercepts = _backfit(few, stacked, bins, stacker.intercepts, card)
    for j, term, found in zip(chosen, stacked, offsets, strict=True):
        term = replace(term, offsets=found[:, term.pools])
        if _spread(term) >= card.min_evidence:
            terms[j] = replace(term, is_rounded=round_points)
        elif not term.weight:
            terms[j] = replace(terms[j], omission=term.omission or Omission.REVERSED)
    return tuple(terms), intercepts


def _binned(sample: Sample, given: Mapping[str, Given], card: Scorecard) -> list[Characteristic]:
    """A term for each column, with its bins and rules, and no points."""
    schema, terms = sample.rows.schema, list[Characteristic]()
    for features, binned in (schema.numbers, bin_number), (schema.categories, group_levels):
        for j, feature in enumerate(features):
            own = given[feature.column]
            term = binned(sample, j, own, card)
            term = replace(term, rising=own.rising, follows_rates=True, is_manual=bool(own.bins))
            terms.append(replace(term, offsets=np.zeros(term.planned_counts.shape)))
    return terms


def _information(counts: Floats) -> float:
    """About the log likelihood that bins of these counts gain."""
    return float(np.vdot(counts, weight_of_evidence(counts)))


def _spread(term: Characteristic) -> float:
    """How far apart the evidence of a column's bins lies, in nats."""
    scored = term.evidence[:, term.scored]
    return float(np.ptp(scored - scored[0], axis=1).max()) if scored.size else 0.0


def _backfit(
    sample: Sample,
    terms: Sequence[Characteristic],
    places: Sequence[Ints],
    intercepts: Floats,
    card: Scorecard,
) -> tuple[list[Floats], Floats]:
    """Each column's offsets, and the intercepts: logistic regression, a column at a time.

    `Logit` would need a full Hessian, in every bin of every class. Its diagonal serves here.
    """
    classes = sample.classes
    truth = (sample.labels == np.arange(classes)[:, None]) * sample.weights
    starts = [term.weight * weight_of_evidence(term.bin_counts) for term in terms]
    offsets = [term.evidence - start for term, start in zip(terms, starts, strict=True)]
    offsets = [offset - offset.mean(axis=0) for offset in offsets]
    scores = np.zeros(truth.shape) + (np.log(class_shares(sample.totals)) + intercepts)[:, None]
    for term, bins in zip(terms, places, strict=True):
        scores += term.evidence[:, bins]

    def diagonal_step(bins: Ints, now: Floats, l2: float) -> tuple[Floats, Floats]:
        """The step [class, bin], and each bin's hessians."""
        shares = np.exp(log_softmax(scores))
        gradients, hessians = (
            np.array([np.bincount(bins, row, now.shape[1]) for row in by_row])
            for by_row in (truth - shares * sample.weights, shares * (1 - shares) * sample.weights)
        )
        hessians = 2 * hessians + l2  # all the classes move at once, which at most doubles it
        return ((gradients - l2 * now) / hessians).clip(-1, 1), hessians.sum(axis=0)

    for _ in range(card.sweeps):
        for term, start, offset, bins in zip(terms, starts, offsets, places, strict=True):
            step, hessians = diagonal_step(bins, offset, card.offset_l2)
            step = term.constrained(start + offset + step, hessians) - start - offset
            step -= step.mean(axis=0)
            offset += step
            scores += step[:, bins]
        step, _ = diagonal_step(np.zeros(len(sample.labels), np.intp), np.zeros((classes, 1)), 1)
        scores += step
        intercepts = intercepts + step[:, 0]
    return offsets, intercepts
