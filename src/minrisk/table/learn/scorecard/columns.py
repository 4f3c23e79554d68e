"""Each of a scorecard's columns as a term with its bins, and as yet no points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.columns.numerals import number
from minrisk.errors import MinriskError, quoted
from minrisk.table.data.labels import level_key
from minrisk.table.features.rows import Sample
from minrisk.table.learn.scorecard.bins import is_falling, level_groups, number_cuts, round_edges
from minrisk.table.learn.scorecard.given import Given
from minrisk.table.learn.scorecard.order import plain_order
from minrisk.table.model.axes import NumberAxis, tally_levels
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.hyperparameters import Scorecard
from minrisk.table.model.points import float_forms
from minrisk.table.model.terms.characteristic import BinnedNumber, GroupedLevels, Omission

_Groups = list[tuple[str, ...]]
_NOTHING = np.zeros((0, 0))


def bin_number(sample: Sample, feature: int, given: Given, card: Scorecard) -> BinnedNumber:
    """A number in the ranges that were given, or else in the likeliest."""
    column, values = sample.rows.schema.numbers[feature].column, sample.rows.numbers[:, feature]
    if given.rising is not None and np.isnan(values).all():
        raise MinriskError(
            f"The column {quoted(column)} is to rise, but it holds no numbers. "
            "Give the order of its levels, with --order or order=."
        )
    manual = given.bins.bins if given.bins else []
    codes = {number(code, f"A special code of {quoted(column)}") for code in given.special}
    codes |= {each.low for each in manual if each.is_special}

    def binned_at(edges: Sequence[float]) -> BinnedNumber:
        lowest = tuple(float_forms(edge)[0] for edge in edges)  # so that a float32 passes it too
        axis = NumberAxis(feature, lowest, (0.5,) * (len(edges) + 1))
        term = BinnedNumber(Cells(_NOTHING), 0.0, _NOTHING, axis, tuple(sorted(codes)))
        return replace(term, counts=term.count(sample))

    if manual:
        edges = sorted(each.low for each in manual if each.is_range)[1:]
    else:
        is_code = np.isin(values, [form for code in codes for form in float_forms(code)])
        edges = round_edges(values[~is_code], sample.weights[~is_code], card.candidate_edges)
    term = binned_at(edges)
    line = term.planned_counts[:, : term.in_line]
    if not manual:
        starts = number_cuts(line, sample.totals, given.rising, card).starts
        term = binned_at([edges[start - 1] for start in starts])
    return replace(term, omission=_omission(line, sample, given, card))


def _omission(line: Floats, sample: Sample, given: Given, card: Scorecard) -> Omission | None:
    falls = given.rising is not None and is_falling(line, sample.totals, given.rising, card)
    return Omission.FALLING if falls else None


def group_levels(sample: Sample, feature: int, given: Given, card: Scorecard) -> GroupedLevels:
    """A category in the groups that were given, or else cut along its order, or along its rates."""
    column = sample.rows.schema.categories[feature].column
    counts = tally_levels(sample, feature).pinning_commonest()
    manual = given.bins.bins if given.bins else []
    codes = [*given.special, *(k for each in manual if each.is_special for k in each.levels or ())]
    specials = tuple(dict.fromkeys(map(level_key, codes)))

    def usual(levels: Sequence[str] | None) -> tuple[str, ...]:
        return tuple(key for key in map(level_key, levels or ()) if key not in specials)

    def table(keys: Sequence[str]) -> Floats:
        return np.pad(counts.table, ((0, 0), (0, 1)))[:, counts.positions(keys)]

    groups = [group for each in manual if (group := usual(each.levels))]
    # Sorted, so that the order of the rows breaks no ties.
    keys = usual([key for group in groups for key in group] if manual else sorted(counts.keys))
    order = usual(given.order) or tuple(plain_order(keys) if len(keys) <= card.max_levels else ())
    if given.rising is not None and not order:
        raise MinriskError(
            f"The column {quoted(column)} is to rise, so it must be a number, or its levels need "
            "an order. Give one with --order or order=."
        )
    line: _Groups = []
    if not manual:
        if order:
            starts = number_cuts(table(order), sample.totals, given.rising, card).starts
            line = [order[a:b] for a, b in zip([0, *starts], [*starts, None], strict=True)]
        rest = [key for key in keys if key not in order]
        found = level_groups(table(rest), sample.totals, card)
        groups = [tuple(rest[i] for i in np.sort(group)) for group in found]
    elif given.rising is not None:
        line = _along(order, groups, column)
        groups = [group for group in groups if set(group).isdisjoint(order)]
    omission = _omission(table(order), sample, given, card)
    return GroupedLevels(
        counts=counts,
        weight=0.0,
        offsets=_NOTHING,
        feature=feature,
        groups=(*line, *groups),
        specials=specials,
        ordered=len(line),
        omission=omission,
    )


def _along(order: Sequence[str], groups: _Groups, column: str) -> _Groups:
    """The groups that hold ordered levels, in that order, with any other levels last in each."""
    rank = {key: place for place, key in enumerate(order)}
    groups = [tuple(sorted(group, key=lambda key: rank.get(key, len(rank)))) for group in groups]
    line = sorted((group for group in groups if group[0] in rank), key=lambda group: rank[group[0]])
    if [key for group in line for key in group if key in rank] != list(order):
        raise MinriskError(
            f"The column {quoted(column)} is to rise, so its bins must hold all of its ordered "
            "levels, and each bin only neighbours."
        )
    return line
