"""Telling copies of a row from rows that are alike by chance.

A row of weight 10, or one that stands ten times, may be one observation or ten. Leaving out one of
ten copies would teach the model to trust its memory. But in a table of a few categories, leaving
out all ten would take real evidence away. So twins are copies where chance does not explain them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from zlib import crc32

import numpy as np

from minrisk.arrays import Floats, Ints, mixed, ratio
from minrisk.compiled import kernel
from minrisk.table.data.row_roles import NO_GROUP
from minrisk.table.features.rows import Features, Labelled, Sample
from minrisk.table.learn.holdout import numbered

_BEYOND_CHANCE = 8  # times the twins that independent columns give, since columns are correlated
_FEWEST_FOR_A_UNIT = 20  # distinct rows of a class; fewer may share a factor by chance
_COVERED = 0.95  # of the possible rows: a table that has so many of them is one of counts
_MOST_STEPS = 32  # a number with more distinct values is a measurement, which need not come again
_MILD = 1 / 3  # of a class's weight in twins; more may be a common stratum's sampling weight
_STANDARD_ERRORS = 3  # blind copies pass in one table of 700
_BANDS = 16  # of an amount, within each of which it says little of the other columns
_COLUMNS_COMPARED = 100  # bounds the time on a wide table
_MOST_RANKED = 6_000  # rows; the order of more moves a model too little to be worth a sort


def without_copies(data: Labelled, groups: Ints | None = None) -> tuple[Sample, Floats]:
    """Each distinct row once, and by class the weight of a typical observation: its unit.

    The sample's weights are in those units. Its order is random, and set by the cells alone, so a
    weight of 2 gives just what two rows give.
    """
    patterns = row_hashes(data.rows)
    keys = mixed(patterns + data.labels.astype(np.uint64))
    if groups is not None:
        keys = mixed(keys ^ groups.astype(np.uint64))
    order = np.argsort(keys)
    starts = np.flatnonzero(np.r_[True, np.diff(keys[order]) != 0])
    first, weights = order[starts], np.add.reduceat(data.weights[order], starts)
    if len(first) <= _MOST_RANKED:
        order = np.argsort(_rank_hashes(data.rows.take(first), data.labels[first]), kind="stable")
        first, weights = first[order], weights[order]
    distinct = Labelled(data.rows.take(first), data.labels[first], weights, data.classes)
    own, units = _observations(distinct, patterns[first], min(_typical(data.weights), 1))
    unit = units[distinct.labels]
    groups = None if groups is None else numbered(_shuffle(groups[first]))
    rows, labels = distinct.rows, distinct.labels
    return Sample(rows, labels, weights / unit, data.classes, own / unit, groups), units


def with_amounts_as_cells(data: Labelled) -> Labelled:
    """Rows whose twins can be judged: the amount is a last number, and its band the class."""
    if data.amounts is None:
        return data
    values, places = np.unique(data.amounts, return_inverse=True)
    bands = min(_BANDS, len(values))
    rows = replace(data.rows, numbers=np.column_stack([data.rows.numbers, data.amounts]), bins={})
    return Labelled(rows, (places * bands // len(values)).astype(np.int32), data.weights, bands)


def amounts_without_copies(data: Labelled, groups: Ints | None) -> tuple[Sample, float]:
    """`without_copies` for rows of amounts, which have one unit."""
    sample, units = without_copies(with_amounts_as_cells(data), groups)
    weights, own = (each * units[sample.labels] for each in (sample.weights, sample.own))
    unit, numbers = _typical(own, weights), sample.rows.numbers
    rows = replace(sample.rows, numbers=np.ascontiguousarray(numbers[:, :-1]))
    labels, amounts = np.zeros(len(rows), np.int32), numbers[:, -1].copy()
    return Sample(rows, labels, weights / unit, 1, own / unit, sample.groups, amounts=amounts), unit


def _observations(data: Labelled, patterns: Ints, row: float) -> tuple[Floats, Floats]:
    """The weight of one observation of each distinct row, and of a typical one of each class."""
    weights, units = data.weights, np.full(data.classes, row)
    if weights.max() <= row:
        return weights, units
    twins, covered = _twins_by_chance(data, patterns, row)
    many = [k for k, rows in enumerate(data.members) if len(rows) >= _FEWEST_FOR_A_UNIT]
    for k in [] if covered else many:
        units[k] = max(weights[data.members[k]].min(), row)
    one = np.minimum(units[data.labels], weights)
    natural = (weights - one <= _BEYOND_CHANCE * twins) | _is_disputed(patterns, data.labels)
    natural |= _has_natural_duplicates(data, one)
    own = np.where(natural, one, weights)
    for k in many:
        units[k] = _typical(own[data.members[k]], weights[data.members[k]])
    return own, units


def _twins_by_chance(data: Labelled, patterns: Ints, row: float) -> tuple[Floats, bool]:
    """The weight of twins that each row would have if the columns were independent in its class.

    Also whether the table has nearly all the rows that its columns' values could make.
    """
    weights, labels = data.weights, data.labels
    twins, shares = data.totals[labels], ratio(weights, _totals_by(_codes(patterns), weights))
    numbers, categories = data.rows.numbers.shape[1], len(data.rows.categories)
    for j, cells in enumerate(cell_hashes(data.rows)):
        codes = _codes(cells)
        is_open = codes.max() >= _MOST_STEPS and not numbers <= j < numbers + categories
        itself = weights * is_open
        twins *= (_totals_by(codes * data.classes + labels, weights) - itself) / data.totals[labels]
        shares *= (_totals_by(codes, weights) - itself) / weights.sum()
        if _BEYOND_CHANCE * twins.max() < row:
            return np.zeros(len(twins)), False
    return twins, bool(shares.sum() >= _COVERED)


def _has_natural_duplicates(data: Labelled, one: Floats) -> np.ndarray:
    """The rows of classes in which some rows repeat by their nature, as a group's bookings do.

    Such rows are commoner in their values than the rest, while copying picks rows blindly.
    """
    labels = data.labels
    is_mild = _totals_by(labels, data.weights - one) < _MILD * data.totals[labels]
    repeated = is_mild & (data.weights > one)
    if repeated.sum() < _FEWEST_FOR_A_UNIT:
        return np.zeros(len(labels), dtype=bool)
    each, commonness = np.ones(len(labels)), np.zeros(len(labels))
    for cells in islice(cell_hashes(data.rows), _COLUMNS_COMPARED):
        commonness += np.log(_totals_by(_codes(cells) * data.classes + labels, each))
    commonness -= _totals_by(labels, commonness) / _totals_by(labels, each)
    lead = commonness[repeated]
    found: np.ndarray = is_mild & (lead.sum() > _STANDARD_ERRORS * np.sqrt(lead @ lead) + 1e-6)
    return found


def _is_disputed(patterns: Ints, labels: Ints) -> np.ndarray:
    """The rows whose cells are also found with another class, as no copy's are."""
    codes = _codes(patterns)
    any_label = np.empty(len(codes), labels.dtype)
    any_label[codes] = labels
    return _totals_by(codes, (labels != any_label[codes]).astype(float)) > 0


def row_hashes(rows: Features) -> Ints:
    """A number for each row, which is equal where all the cells are."""
    patterns = np.zeros(len(rows), np.uint64)
    for cells in cell_hashes(rows):
        patterns = mixed(patterns ^ cells)
    return patterns


def _rank_hashes(rows: Features, labels: Ints) -> Ints:
    """A number for each row that neither a change of units nor a constant column moves."""
    ranks = (np.unique(values, return_inverse=True)[1] for values in rows.numbers.T)
    features = chain(ranks, islice(cell_hashes(rows), rows.numbers.shape[1], None))
    varying = (cells for cells in features if cells.min() < cells.max())
    patterns = mixed(labels)
    for cells in islice(varying, _COLUMNS_COMPARED):
        patterns = mixed(patterns ^ cells.astype(np.uint64))
    return patterns


def cell_hashes(rows: Features) -> Iterator[Ints]:
    """For each feature, a number by row that is equal where the cells are."""
    for values in rows.numbers.T:
        yield np.where(values == values, values.astype(float) + 0.0, np.inf).view(np.uint64)
    for levels in rows.categories:
        yield _hashes(levels.keys)[levels.codes]
    for bags in rows.texts:
        sums = np.cumsum(np.append(np.uint64(0), _hashes(bags.words)[bags.present.indices]))
        yield np.diff(sums[bags.present.indptr])


def _hashes(texts: Sequence[str]) -> Ints:
    """Of 64 bits, since a checksum alone would confuse some of a million levels."""
    raw = [text.encode(errors="replace") for text in texts]
    return mixed(np.array([crc32(each) << 32 | crc32(each[::-1]) for each in raw], np.uint64))


def _codes(keys: Ints) -> Ints:
    """A number from 0 up for each distinct key."""
    codes, bits = np.empty(len(keys), np.int64), (2 * len(keys)).bit_length()
    _number(codes, keys.view(np.int64), np.zeros(2**bits, np.int32), 64 - bits)
    return codes


@kernel
def _number(codes: Ints, keys: Ints, first_rows: Ints, shift: int) -> None:
    """`first_rows` is a hash table, which counts rows from 1."""
    count, last = 0, len(first_rows) - 1
    for i in range(len(keys)):
        slot = (keys[i] ^ keys[i] >> 32) * 0x2545F4914F6CDD1D >> shift & last
        while first_rows[slot] and keys[first_rows[slot] - 1] != keys[i]:
            slot = slot + 1 & last
        if first_rows[slot]:
            codes[i] = codes[first_rows[slot] - 1]
        else:
            first_rows[slot], codes[i], count = i + 1, count, count + 1


def _totals_by(codes: Ints, weights: Floats) -> Floats:
    """For each row, the weight of all those with its code."""
    totals: Floats = np.bincount(codes, weights)[codes].astype(float, copy=False)
    return totals


def _typical(values: Floats, weights: Floats | None = None) -> float:
    """The median by weight, which neither a few heavy rows move nor a long tail of light ones."""
    if values.min() == values.max():
        return float(values[0])
    order = np.argsort(values)
    reached = np.cumsum((values if weights is None else weights)[order])
    return float(values[order[np.searchsorted(reached, reached[-1] / 2)]])


def _shuffle(groups: Ints) -> Ints:
    """Other numbers for the groups, in a random order. A row without a group gets its own."""
    return mixed(np.where(groups == NO_GROUP, -1 - np.arange(len(groups)), groups))
