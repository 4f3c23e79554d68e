"""The shapes that an effect may have, and the sums over rows by which all are judged at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features, Sample
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis, bins_of
from minrisk.table.model.hyperparameters import DEFAULTS

_PRIOR = DEFAULTS.effects


def axes_of(sample: Sample) -> list[Axis]:
    """An axis for each number and category that varies."""
    schema = sample.rows.schema
    axes: list[Axis] = [NumberAxis.plan(sample, j, _PRIOR.bins) for j in range(len(schema.numbers))]
    axes += [LevelAxis.plan(sample, j, _PRIOR.bins) for j in range(len(schema.categories))]
    return [axis for axis in axes if np.ptp(bins_of(sample.rows, axis))]


def associations(rows: Features, axes: Sequence[Axis], scores: Floats, variances: Floats) -> Floats:
    """By axis: how far some `scores` [line, row] vary with it, in standard deviations of noise."""
    found = []
    for axis in axes:
        bins, places = bins_of(rows, axis), np.arange(len(axis))
        sums, spreads = (
            np.array([np.bincount(bins, line, len(axis)) for line in lines], float)
            for lines in (scores, variances)
        )
        freedom = np.count_nonzero(spreads)
        overall = (ratio(sums**2, spreads).sum() - freedom) / np.sqrt(2 * freedom + 1)
        slope = places - places @ spreads.sum(axis=0) / spreads.sum()
        trend = ratio((sums @ slope) ** 2, spreads @ slope**2).max() / np.sqrt(2)
        found.append(max(overall, trend) if axis.ordered else overall)
    return np.array(found)


class Rules:
    """Functions of a row's `cells`: a constant, its log odds without the action, and its bins.

    A rule is the product of two `shapes` [shape, cell]. The first shape is the constant, so a rule
    may read one column. `priors` [shape, shape] has each rule's probability. A group is several
    shapes that act together, each with a coefficient of its own, and comes with its probability.
    """

    def __init__(self, sample: Sample, axes: Sequence[Axis], log_odds: Floats) -> None:
        self.axes, first = axes, 1 + len(log_odds)
        starts = np.cumsum([first, *map(len, axes)]).tolist()
        self.spans, self.size = [slice(*ends) for ends in pairwise(starts)], starts[-1]
        firsts = np.array([*range(first), *starts[:-1]], np.int32)
        self._cells = np.tile(firsts, (len(sample.labels), 1))
        self._entries: Any = np.ones(self._cells.shape, np.float32)
        self._entries[:, 1:first] = log_odds.T
        for place, axis in enumerate(axes, first):
            self._cells[:, place] += bins_of(sample.rows, axis)

        cells, count = np.eye(self.size), max(len(axes), 1)
        mass = self.sums(sample.weights / sample.weights.sum())
        shares, chances = mass[0], self._chances(mass - np.outer(mass[0], mass[0]), first)
        shapes, priors, trends = [cells[:1]], [np.zeros(1)], [cells[:0]]
        self.groups = [(cells[1:first] / 2, _PRIOR.baseline_share)]
        for axis, span, chance in zip(axes, self.spans, chances, strict=True):
            slopes, steps, levels = (each @ cells[span] for each in _shapes(sample, axis))
            splits = np.vstack([steps, levels])
            splits = np.vstack([splits, cells[span].sum(axis=0) - splits])
            # A split is the likelier, and so is its column, the more evenly it parts the rows.
            evenness = (splits @ shares * (1 - splits @ shares)).clip(1e-9)
            own = np.r_[np.full(len(slopes), 0.5), evenness / evenness.sum()]
            shapes += [slopes, splits]
            priors.append(own / own.sum() * evenness.max() * chance)
            trends += [slopes / 2, levels / 2]
            curve = np.vstack([slopes / 2, steps / np.sqrt(len(steps) or 1), levels / 2])
            self.groups.append((curve, _PRIOR.curve_share * chance))
        self.groups.append((2 * np.vstack(trends) / np.sqrt(count), _PRIOR.dense_share))
        self.shapes, single = np.vstack(shapes), np.concatenate(priors)
        single = ratio(single, single.sum())
        self.priors = np.tril(2 * _PRIOR.pair_share * np.outer(single, single))
        self.priors[:, 0] = _PRIOR.single_share * single

    def _chances(self, spread: Floats, first: int) -> Floats:
        """Each axis's prior, from the cells' covariance and the place of the `first` bin.

        A column that bears on the outcome is the likelier to bear on the effect (Cox 1984).
        """
        binned, ridge = slice(first, None), np.eye(self.size - first) / 100
        parts = np.zeros((self.size, first - 1))
        parts[binned] = np.linalg.solve(spread[binned, binned] + ridge, spread[binned, 1:first])
        sizes = np.sqrt([abs(np.vdot(parts[s], spread[s, s] @ parts[s])) for s in self.spans])
        even = _PRIOR.equal_share
        return (1 - even) * ratio(sizes, sizes.sum()) + even / max(len(sizes), 1)

    def sums(self, values: Floats) -> Floats:
        """[cell, cell]: the sum over the rows of their `values` times each pair of entries."""
        lower = np.zeros((self.size, self.size))
        _add_pairs(lower, self._cells, self._entries, np.ascontiguousarray(values))
        return lower + np.tril(lower, -1).T

    def values(self, table: Floats) -> Floats:
        """Each row's value of a function whose lower triangle [cell, cell] is `table`."""
        values = np.zeros(len(self._cells))
        _read_pairs(values, self._cells, self._entries, np.ascontiguousarray(table))
        return values


def _shapes(sample: Sample, axis: Axis) -> tuple[Floats, Floats, Floats]:
    """An axis's slopes, steps and single bins, each [shape, bin].

    A slope spans two standard deviations in a unit, which makes it about as large as a step.
    """
    bins, ordered, places = bins_of(sample.rows, axis), axis.ordered, np.arange(len(axis))
    mass = np.bincount(bins, sample.weights, len(axis)).astype(float)
    levels = np.eye(len(axis))[(mass > 0) & (places >= ordered)]
    if ordered < 2:
        return levels[:0], levels[:0], levels
    is_ordered = places < ordered
    steps = 1.0 * (places > np.arange(ordered - 1)[:, None]) * is_ordered
    numbers = np.nan_to_num(sample.rows.by_feature[axis.feature]).astype(float)
    means = ratio(np.bincount(bins, sample.weights * numbers, len(axis)).astype(float), mass)
    shares = mass * is_ordered / (mass @ is_ordered)
    slopes = np.array([means, np.cumsum(shares) - shares / 2])  # in the value, and in its rank
    slopes = (slopes - slopes @ shares[:, None]) * is_ordered
    return ratio(slopes, np.sqrt(slopes**2 @ shares[:, None])).clip(-4, 4) / 2, steps, levels


@kernel
def _add_pairs(sums: Floats, cells: Ints, entries: Floats, values: Floats) -> None:
    for i in range(len(cells)):
        for a in range(cells.shape[1]):
            line, value = sums[cells[i, a]], values[i] * entries[i, a]
            for b in range(a + 1):
                line[np.uint32(cells[i, b])] += value * entries[i, b]


@kernel
def _read_pairs(values: Floats, cells: Ints, entries: Floats, table: Floats) -> None:
    for i in range(len(cells)):
        for a in range(cells.shape[1]):
            line, total = table[cells[i, a]], 0.0
            for b in range(a + 1):
                total += line[np.uint32(cells[i, b])] * entries[i, b]
            values[i] += total * entries[i, a]
