"""The cheapest way to put each row in a bin, within a budget and the bins' capacities.

This is a multiple-choice knapsack. At a *price* on money, it is the problem of `transport`, and
the higher the price the less is spent. At one price, two assignments are both best: one keeps the
budget and one does not. Going from the first towards the second for as long as the money lasts
ends within one exchange of the linear program's bound.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.rules import ROWS_IN_CACHE
from minrisk.decision.transport import assign

_FEW_ROWS = 8_192  # among these, the search takes about as long as the calls to NumPy do
_THINNING = 16
_DOUBT = 2  # over the root of a sample's size: the share of rows that its prices may get wrong
_ROUNDING = 1e-14  # 3 × 0.1 is within a budget of 0.3
_TIED = 1e-11  # totals that differ by less than this share are level
_UNLIMITED = -1  # all the bins that cannot fill, as one node


class Purchase(NamedTuple):
    bins: Ints  # by row
    prices: Floats  # by bin: what room for one more row would save
    money: float  # what one more unit of the budget would save


def spent_on(table: Floats, bins: Ints) -> Floats:
    """Each row's entry of a table [bin, row]."""
    found: Floats = table.ravel().take(bins * len(bins) + np.arange(len(bins)))
    return found


def buy(costs: Floats, spends: Floats, capacities: Ints, budget: float) -> Purchase | None:
    """The cheapest assignment for `costs[bin, row]`, or None if no assignment keeps the budget."""
    rows = costs.shape[1]
    if rows <= _FEW_ROWS:
        return _search(costs, spends, capacities, budget)
    # A sample's prices settle most rows. The rest are solved exactly, which puts that to the test.
    sample = np.random.default_rng(0).integers(rows, size=rows // _THINNING)
    share = len(sample) / rows
    scaled = np.ceil(capacities * share).astype(int)
    guess = buy(costs.take(sample, 1), spends.take(sample, 1), scaled, budget * share)
    if guess is None:
        return _search(costs, spends, capacities, budget)
    bins, spent, margins = _best_at(costs, spends, guess)
    doubt, is_open = _DOUBT * np.sqrt(len(costs) / len(sample)), np.zeros(rows, dtype=bool)
    while doubt < 0.5:
        is_open |= margins <= np.quantile(margins[sample], doubt)
        close, doubt = np.flatnonzero(is_open), 2 * doubt
        room = capacities - np.bincount(bins, minlength=len(costs))
        room += np.bincount(bins[close], minlength=len(costs))
        left = budget - spent.sum() + spent[close].sum()
        found = _search(costs.take(close, 1), spends.take(close, 1), room, left)
        if found is None:
            continue
        misplaced = _is_misplaced(bins, costs, spends, found) & ~is_open
        if not misplaced.any():
            bins[close] = found.bins
            return found._replace(bins=bins)
        if misplaced.sum() <= len(close):
            is_open |= misplaced
    return _search(costs, spends, capacities, budget)


def _costs_at_prices(costs: Floats, spends: Floats, at: Purchase) -> Iterator[tuple[slice, Floats]]:
    """The costs at a purchase's prices, a stretch of rows at a time."""
    for start in range(0, costs.shape[1], ROWS_IN_CACHE):
        span = slice(start, start + ROWS_IN_CACHE)
        yield span, costs[:, span] + at.money * spends[:, span] + at.prices[:, None]


def _best_at(costs: Floats, spends: Floats, at: Purchase) -> tuple[Ints, Floats, Floats]:
    """Each row's cheapest bin, its spend, and how far the price of money must move to change it."""
    bins, (spent, margins) = np.zeros(costs.shape[1], dtype=np.intp), np.empty((2, costs.shape[1]))
    # The limits' prices are in doubt too, and count as so much money.
    slack = (at.prices.max() / at.money if at.money else 1.0) + 1e-100
    for span, priced in _costs_at_prices(costs, spends, at):
        priced -= priced.min(axis=0)
        for place in reversed(range(len(costs))):
            np.putmask(bins[span], priced[place] == 0, place)
        spent[span] = spent_on(spends[:, span], bins[span])
        priced /= abs(spends[:, span] - spent[span]) + slack
        priced.put(bins[span] * priced.shape[1] + np.arange(priced.shape[1]), np.inf)
        margins[span] = priced.min(axis=0)
    return bins, spent, margins


def _is_misplaced(bins: Ints, costs: Floats, spends: Floats, at: Purchase) -> np.ndarray:
    spans = _costs_at_prices(costs, spends, at)
    return np.concatenate([spent_on(own, bins[span]) > own.min(axis=0) for span, own in spans])


def _search(costs: Floats, spends: Floats, capacities: Ints, budget: float) -> Purchase | None:
    """Close in on the price. Each try is where the best totals so far on either side are level."""
    if capacities.min() < 0:
        return None
    budget += _ROUNDING * abs(budget)
    over, prices = assign(costs, capacities)
    if spent_on(spends, over).sum() <= budget:
        return Purchase(over, prices, 0.0)
    within = assign(spends, capacities).bins
    if spent_on(spends, within).sum() > budget:
        return None
    while True:
        extra = _change(spends, within, over).sum()
        money = max(float(-_change(costs, within, over).sum() / extra), 0.0)
        priced = costs + money * spends
        bins, prices = assign(priced, capacities)
        size = abs(_change(costs, within, bins)).sum() + money * extra
        if _change(priced, within, bins).sum() >= -_TIED * size:
            break
        over, within = (over, bins) if spent_on(spends, bins).sum() <= budget else (bins, within)
    bins = _towards(within, over, spends, capacities, budget)
    return Purchase(_top_up(bins, costs, spends, capacities, budget), prices, money)


def _change(table: Floats, before: Ints, after: Ints) -> Floats:
    return spent_on(table, after) - spent_on(table, before)


def _towards(start: Ints, end: Ints, spends: Floats, capacities: Ints, budget: float) -> Ints:
    """`start` with as many of the exchanges that lead to `end` as the budget allows."""
    bins, extra = start.copy(), _change(spends, start, end)
    exchanges = list(_exchanges(start, end, capacities < len(start)))
    each = np.concatenate([extra[rows].sum(axis=0) for rows in exchanges])
    order = np.argsort(each, kind="stable")
    affordable = np.zeros(len(each), dtype=bool)
    affordable[order] = np.cumsum(each[order]) <= budget - spent_on(spends, start).sum()
    ends = np.cumsum([rows.shape[1] for rows in exchanges])
    for rows, taken in zip(exchanges, np.split(affordable, ends[:-1]), strict=True):
        bins[rows[:, taken]] = end[rows[:, taken]]
    return bins


def _exchanges(start: Ints, end: Ints, is_limited: np.ndarray) -> Iterator[Ints]:
    """The moves from `start` to `end`, as rows [move, exchange]. Any exchanges keep the capacities.

    In an exchange, a row moves into a limited bin, another from there to a third, and so on.
    """
    node = np.where(is_limited, np.arange(len(is_limited)), _UNLIMITED)
    moved = np.flatnonzero(start != end)
    sources, targets = node[start[moved]], node[end[moved]]
    queues = {
        (a, b): moved[(sources == a) & (targets == b)]
        for a in np.unique(sources).tolist()
        for b in np.unique(targets[sources == a]).tolist()
    }
    while queues:
        surplus = {a: 0 for step in queues for a in step}
        for (a, b), rows in queues.items():
            surplus[a], surplus[b] = surplus[a] + len(rows), surplus[b] - len(rows)
        path = [max((a for a, _ in queues), key=lambda a: (a == _UNLIMITED, surplus[a]))]
        most = len(start) if path[0] == _UNLIMITED else surplus[path[0]]
        while (onward := next((b for a, b in queues if a == path[-1]), None)) is not None:
            if onward in path:
                path, most = [*path[path.index(onward) :], onward], len(start)
                break
            path.append(onward)
        steps = list(pairwise(path))
        count = min(most, *(len(queues[step]) for step in steps))
        yield np.array([queues[step][:count] for step in steps])
        queues |= {step: queues[step][count:] for step in steps}
        queues = {step: rows for step, rows in queues.items() if len(rows)}


def _top_up(bins: Ints, costs: Floats, spends: Floats, capacities: Ints, budget: float) -> Ints:
    """Spend what is left on single rows, the best return first."""
    gains, extra = spent_on(costs, bins) - costs, spends - spent_on(spends, bins)
    left = budget - spent_on(spends, bins).sum()
    room = capacities - np.bincount(bins, minlength=len(costs))
    places, rows = np.nonzero((gains > 0) & (extra <= left) & (room > 0)[:, None])
    order = np.argsort(extra[places, rows] / gains[places, rows], kind="stable")[:_FEW_ROWS]
    for place, row in zip(places[order].tolist(), rows[order].tolist(), strict=True):
        more = spends[place, row] - spends[bins[row], row]
        if more <= left and room[place] and costs[place, row] < costs[bins[row], row]:
            room[place], room[bins[row]] = room[place] - 1, room[bins[row]] + 1
            bins[row], left = place, left - more
    return bins
