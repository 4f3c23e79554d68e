"""A scorecard's plan: bin each column, stack the columns, and adjust all the bins together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, top_indices
from minrisk.decision import find
from minrisk.decision.logit import log_softmax
from minrisk.errors import MinriskError, quoted
from minrisk.files import match_columns
from minrisk.table.data.labels import Label
from minrisk.table.features.roles import Role
from minrisk.table.features.rows import Sample
from minrisk.table.features.schema import PRESENCE, Schema
from minrisk.table.learn.scorecard_bins import level_groups, number_cuts, round_edges
from minrisk.table.learn.stacking import Stacker
from minrisk.table.model.axes import NumberAxis, tally_levels
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.hyperparameters import Scorecard
from minrisk.table.model.terms.characteristic import (
    BinnedNumber,
    Characteristic,
    GroupedLevels,
    monotone,
    weight_of_evidence,
)


def rising_classes(
    rising: Mapping[str, Any], columns: Sequence[str], classes: Sequence[Label]
) -> dict[str, int]:
    """For each of a table's columns that is to rise, the position of its class."""
    problem = "A column is to rise towards {}, which is not a class."
    return {
        column: find(rising[name], classes, problem)
        for name, column in match_columns(rising, columns).items()
    }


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


class _Binned(NamedTuple):
    term: Characteristic
    trend: int | None = None  # the class that its points are to favour more from bin to bin


def plan(
    sample: Sample, rising: Mapping[str, int], card: Scorecard
) -> tuple[tuple[Characteristic, ...], Floats]:
    """The terms, counted on the sample, and the intercepts."""
    if np.count_nonzero(sample.totals) < 2:
        raise MinriskError("A scorecard's first rows settle its bins, so one class is too few.")
    schema = sample.rows.schema
    binned = [_number(sample, j, rising.get(f.column), card) for j, f in enumerate(schema.numbers)]
    binned += [_category(sample, j, card) for j in range(len(schema.categories))]
    telling = np.array([_information(each.term.bin_counts) for each in binned])
    chosen = sorted(j for j in top_indices(telling, card.max_columns) if telling[j] > 1e-9)
    few = sample.subsample(max(card.scores // sample.classes, 4 * sample.classes))
    bins = {j: binned[j].term.place(few) for j in chosen}
    stacker = Stacker(few)
    stacker.add(
        [weight_of_evidence(binned[j].term.bin_counts)[:, bins[j]] for j in chosen],
        [card.penalty] * len(chosen),
    )
    terms = [each.term for each in binned]
    for j, weight in zip(chosen, stacker.coefficients.tolist(), strict=True):
        terms[j] = replace(terms[j], weight=weight)
    columns = [(_Binned(terms[j], binned[j].trend), bins[j]) for j in chosen]
    offsets, intercepts = _backfit(few, columns, stacker.intercepts, card)
    for j, found in zip(chosen, offsets, strict=True):
        terms[j] = replace(terms[j], offsets=found)
        if np.ptp(terms[j].evidence, axis=0).max() < card.min_evidence:
            terms[j] = binned[j].term
    return tuple(terms), intercepts


def _number(sample: Sample, feature: int, rising: int | None, card: Scorecard) -> _Binned:
    def binned_at(edges: Sequence[float]) -> BinnedNumber:
        axis = NumberAxis(feature, tuple(edges), (0.5,) * (len(edges) + 1))
        counts = Cells.of(sample, axis.place(sample.rows), len(axis))
        return BinnedNumber(counts, 0.0, np.zeros(counts.table.shape), axis, rising)

    values = sample.rows.numbers[:, feature]
    if rising is not None and np.isnan(values).all():
        column = sample.rows.schema.numbers[feature].column
        raise MinriskError(f"The column {quoted(column)} is to rise, but it holds no numbers.")
    edges = round_edges(values, sample.weights, card.candidate_edges)
    cuts = number_cuts(binned_at(edges).bin_counts[:, :-1], rising, card)
    return _Binned(binned_at([edges[start - 1] for start in cuts.starts]), cuts.rising)


def _category(sample: Sample, feature: int, card: Scorecard) -> _Binned:
    counts = tally_levels(sample, feature).pinning_commonest()
    order = np.argsort(counts.keys)  # so that the order of the rows breaks no ties
    groups = level_groups(counts.table[:, order], card)
    keys = tuple(tuple(counts.keys[i] for i in order[np.sort(group)]) for group in groups)
    offsets = np.zeros((sample.classes, len(keys) + 1))
    return _Binned(
        GroupedLevels(counts=counts, weight=0.0, offsets=offsets, feature=feature, groups=keys)
    )


def _information(counts: Floats) -> float:
    varies = counts.any(axis=0).sum() > 1
    return float(np.vdot(counts, weight_of_evidence(counts))) if varies else 0.0


def _backfit(
    sample: Sample, columns: Sequence[tuple[_Binned, Ints]], intercepts: Floats, card: Scorecard
) -> tuple[list[Floats], Floats]:
    """Each column's offsets, and the intercepts: logistic regression, a column at a time.

    `Logit` would need a full Hessian, in every bin of every class. Its diagonal serves here.
    """
    classes = sample.classes
    truth = (sample.labels == np.arange(classes)[:, None]) * sample.weights
    starts = [each.term.weight * weight_of_evidence(each.term.bin_counts) for each, _ in columns]
    offsets = [np.zeros(start.shape) for start in starts]
    scores = np.zeros(truth.shape) + (np.log(class_shares(sample.totals)) + intercepts)[:, None]
    for start, (_, bins) in zip(starts, columns, strict=True):
        scores += start[:, bins]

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
        for start, offset, (each, bins) in zip(starts, offsets, columns, strict=True):
            step, hessians = diagonal_step(bins, offset, card.offset_l2)
            if each.trend is not None:
                step = monotone(start + offset + step, each.trend, hessians) - start - offset
                step -= step.mean(axis=0)
            offset += step
            scores += step[:, bins]
        step, _ = diagonal_step(np.zeros(len(sample.labels), np.intp), np.zeros((classes, 1)), 1)
        scores += step
        intercepts = intercepts + step[:, 0]
    return offsets, intercepts
