"""A column in a few bins that a person can read, and that lose little of what it tells."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.table.model.evidence import class_shares, posterior_mean
from minrisk.table.model.hyperparameters import Scorecard
from minrisk.table.model.points import as_typed, is_large


class Cuts(NamedTuple):
    gain: float  # in log likelihood, over a single bin, less the price of the cuts
    starts: Ints  # of every bin but the first, among the fine bins


def round_edges(values: Floats, weights: Floats, candidates: int) -> list[float]:
    """Edges to choose from: the roundest number between neighbouring quantiles.

    >>> round_edges(np.array([0, 0, 0, 730, 1260, 1340.0]), np.ones(6), 30)
    [500.0, 1000.0, 1300.0]
    """
    present = ~np.isnan(values)
    distinct, inverse = np.unique(values[present].astype(float), return_inverse=True)
    if len(distinct) > candidates:
        mass = np.bincount(inverse, weights[present])
        step = mass.sum() / candidates
        # A very common value, such as 0, can have a bin of its own, and uses up no quantiles.
        spikes = np.flatnonzero(mass >= 2 * step)
        ends = np.cumsum(np.minimum(mass, step / 2))
        quantiles = np.searchsorted(ends, np.linspace(0, ends[-1], candidates + 2))
        places = np.r_[quantiles, spikes - 1, spikes, spikes + 1].clip(0, len(distinct) - 1)
        distinct = distinct[np.unique(places)]
    return [_roundest(low, high) for low, high in pairwise(map(as_typed, distinct.tolist()))]


def _roundest(low: float, high: float) -> float:
    """The number above `low` and at most `high` that has the fewest digits."""
    if low < 0 <= high:
        return 0.0
    first = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(first, max(first - 17, -300), -1):
        for step in (5, 1):
            middle = round((low + high) / 2 / (step * 10.0**power))
            for count in (middle, middle + 1):
                if low < (edge := float(f"{count * step}e{power}")) <= high:
                    return edge
    return high


def number_cuts(counts: Floats, totals: Floats, rising: int | None, card: Scorecard) -> Cuts:
    """Where to cut fine bins [class, bin] that are in order. A trend is preferred: it reads well.

    `totals` are the classes' in the whole column, by which a bin's size is judged.
    """
    if rising is not None:
        return _trend_cuts(counts, totals, rising, card)
    trends = [_trend_cuts(counts, totals, k, card) for k in (0, 1) if len(counts) == 2]
    free = _best_cuts(counts, totals, card.free_cut_gain, card)
    best = max([*trends, free], key=lambda cuts: cuts.gain)
    return best if best.gain > card.min_gain else Cuts(0, best.starts[:0])


def is_falling(counts: Floats, totals: Floats, rising: int, card: Scorecard) -> bool:
    """Whether the class `rising` plainly grows rarer along the fine bins, and hardly commoner."""
    up, down = (_trend_cuts(each, totals, rising, card).gain for each in (counts, counts[:, ::-1]))
    return down > 2 * max(up, card.free_cut_gain)


def _trend_cuts(counts: Floats, totals: Floats, rising: int, card: Scorecard) -> Cuts:
    from scipy.optimize import isotonic_regression

    rows = counts.sum(axis=0)
    blocks = isotonic_regression(ratio(counts[rising], rows), weights=rows + 1e-9).blocks[:-1]
    cuts = _best_cuts(np.add.reduceat(counts, blocks, axis=1), totals, card.trend_cut_gain, card)
    return Cuts(cuts.gain, blocks[cuts.starts])


def level_groups(counts: Floats, totals: Floats, card: Scorecard) -> list[Ints]:
    """The levels of counts [class, level], in groups that have like class shares."""
    rows = counts.sum(axis=0)
    named = np.argsort(-rows, kind="stable")[: card.max_levels]
    is_common = rows[named] >= min(card.min_rows, totals.sum() / card.max_levels)
    units = list(named[is_common, None])
    # Where the rare levels can be named too, a new or misspelt one does not get their points.
    rare = named[~is_common]
    if len(rows) <= card.max_levels and is_large(counts[:, rare].sum(axis=1), totals):
        units.append(rare)
    if not units:
        return []
    counts = np.column_stack([counts[:, levels].sum(axis=1) for levels in units])
    if not is_large(counts.sum(axis=1), totals):
        return []
    prior = class_shares(totals[:, None])
    lift = posterior_mean(counts, prior, len(counts)) - prior
    # Levels are lined up along the direction in which their class shares differ most.
    direction = np.linalg.svd(lift * np.sqrt(counts.sum(axis=0)), full_matrices=False)[0][:, 0]
    order = np.argsort((direction * np.sign(direction[0] or 1) @ lift).round(12), kind="stable")
    cuts = _best_cuts(counts[:, order], totals, card.cut_gain_per_level * len(order), card)
    return [np.concatenate([units[i] for i in group]) for group in np.split(order, cuts.starts)]


def _best_cuts(counts: Floats, totals: Floats, price: float, card: Scorecard) -> Cuts:
    """The likeliest bins at a `price` for each cut, by dynamic programming."""
    classes, size = counts.shape
    price += max(classes - 2, 0) / 2  # what each further class gains by chance
    ends = np.pad(np.cumsum(counts, axis=1), ((0, 0), (1, 0)))
    spans = np.maximum(ends[:, None] - ends[:, :, None], 0)  # [class, start, end]
    rows = spans.sum(axis=0)
    fit = (spans * np.log(np.where(spans > 0, ratio(spans, rows), 1))).sum(axis=0) - price
    fewest = max(min(card.min_rows, rows[0, size] / 4), card.min_share * rows[0, size])
    scores, last_starts = [fit[0, size]], []
    fit[(rows < fewest) | ~is_large(spans, totals)] = -np.inf
    best = fit[0]  # by end: the best fit of the fine bins before it, in as many bins as so far
    for _ in range(1, card.max_bins):
        longer = best[:, None] + fit
        last_starts.append(longer.argmax(axis=0))
        best = longer.max(axis=0)
        scores.append(best[size])
    bounds = [size]
    for last_start in reversed(last_starts[: int(np.argmax(scores))]):
        bounds.append(last_start[bounds[-1]])
    return Cuts(float(max(scores) - scores[0]), np.array(bounds[:0:-1], dtype=np.intp))
