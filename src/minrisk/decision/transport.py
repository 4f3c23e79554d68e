"""The cheapest way to put each of many rows in one of a few bins that have capacities.

This is a transportation problem. An assignment is the best one exactly when no *cycle* saves
anything: a row moves from one bin to a second, another from there to a third, and so on back to the
first, or to a bin with room. There are few bins, so such cycles are quick to find, and each is
cancelled for as many rows as it pays. Tied rows therefore move together.
"""

from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.rules import ROWS_IN_CACHE

_FEW_ROWS = 4_096  # a cycle among these takes about as long as the calls to NumPy do
_THINNING = 16  # a sample this much smaller costs little, and leaves few rows in doubt
_DOUBT = 3  # over the root of a sample's size: six standard errors of a share, at the least
_ROUNDING = 1e-14  # a cycle that saves less than this share of its steps' sizes saves nothing


class Assignment(NamedTuple):
    bins: Ints  # by row
    prices: Floats  # by bin: what room for one more row would save


def assign(costs: Floats, capacities: Ints) -> Assignment:
    """The exact optimum for `costs[bin, row]`. The capacities must have room for all the rows."""
    rows, free = costs.shape[1], np.zeros(len(costs))
    if capacities.min() > rows:
        return Assignment(_best_at(costs, free)[0], free)
    bins = costs.argmin(axis=0) if rows <= _FEW_ROWS else _nearly_best(costs, capacities)
    return _Exchange(costs, capacities, bins).solve()


def _nearly_best(costs: Floats, capacities: Ints) -> Ints:
    """A head start: go by a sample's prices, then settle the rows that those leave in doubt."""
    rows = costs.shape[1]
    sample = np.random.default_rng(0).integers(rows, size=rows // _THINNING)
    scaled = np.ceil(capacities * (len(sample) / rows)).astype(int)
    bins, margins = _best_at(costs, assign(costs.take(sample, axis=1), scaled).prices)
    doubt = min(_DOUBT * np.sqrt(len(costs) / len(sample)), 1)
    close = np.flatnonzero(margins <= np.quantile(margins[sample], doubt))
    sure = np.bincount(bins, minlength=len(costs)) - np.bincount(bins[close], minlength=len(costs))
    room = np.maximum(capacities - sure, 0)
    bins[close] = _Exchange(costs.take(close, axis=1), room, bins[close]).solve().bins
    return bins


def _best_at(costs: Floats, prices: Floats) -> tuple[Ints, Floats]:
    """Each row's cheapest bin at these prices, and by how much it beats the next."""
    bins, margins = np.zeros(costs.shape[1], dtype=np.intp), np.full(costs.shape[1], np.inf)
    for start in range(0, len(bins), ROWS_IN_CACHE):
        span = slice(start, start + ROWS_IN_CACHE)
        best, *others = costs[:, span] + prices[:, None]
        chosen, second = bins[span], margins[span]
        for place, cost in enumerate(others, 1):
            np.maximum(chosen, (cost < best) * place, out=chosen)
            np.minimum(second, np.maximum(best, cost), out=second)
            np.minimum(best, cost, out=best)
        second -= best
    return bins, margins


class _Exchange:
    """An assignment, with the least that it costs to move a row from each bin to each other.

    One more node, the last, stands for spare room. Any bin may give up a row without taking one,
    and a bin with room may take one without giving one up.
    """

    def __init__(self, costs: Floats, capacities: Ints, bins: Ints) -> None:
        self._costs, self._capacities, self._bins = costs, capacities, bins
        self._spare = len(costs)
        self._members = [np.flatnonzero(bins == place) for place in range(self._spare)]
        self._steps = np.full((self._spare + 1, self._spare + 1), np.inf)
        self._steps[self._spare, : self._spare] = 0
        for place in range(self._spare):
            self._update_steps(place)

    def solve(self) -> Assignment:
        self._shed_excess()
        while (cycle := _cheapest_cycle(self._steps)) and self._cancel(cycle):
            pass
        # Room for one more in a bin lets in the cheapest chain of moves that ends there.
        chains = np.zeros(self._spare)
        for _ in range(self._spare - 1):
            chains = np.minimum(chains, (chains[:, None] + self._steps[:-1, :-1]).min(axis=0))
        return Assignment(self._bins, np.where(self._room() > 0, 0.0, abs(chains)))

    def _room(self) -> Ints:
        room: Ints = self._capacities - [len(members) for members in self._members]
        return room

    def _update_steps(self, place: int) -> None:
        members = self._members[place]
        own = self._costs[place].take(members)
        for other, costs in enumerate(self._costs):
            if other != place:
                self._steps[place, other] = (costs.take(members) - own).min(initial=np.inf)
        self._steps[place, self._spare] = 0 if len(members) < self._capacities[place] else np.inf

    def _shed_excess(self) -> None:
        while (room := self._room()).min() < 0:
            full = int(room.argmin())
            other = int(np.where(room > 0, self._steps[full, :-1], np.inf).argmin())
            rows, _ = self._movers(full, other, np.inf)
            self._move([(full, other, rows[: min(-room[full], room[other])])])

    def _cancel(self, cycle: list[tuple[int, int]]) -> bool:
        """Send rows round the cycle for as long as that saves, and say whether any went."""
        saving = -sum(self._steps[step] for step in cycle)
        if saving <= 0:
            return False
        moves = [step for step in cycle if self._spare not in step]
        queues = [self._movers(*step, self._steps[step] + saving) for step in moves]
        room = [self._room()[source] for source, target in cycle if target == self._spare]
        most = min([len(rows) for rows, _ in queues] + room)
        extras = np.array([extra[:most] for _, extra in queues])
        count = np.count_nonzero(extras.sum(axis=0) < -_ROUNDING * abs(extras).sum(axis=0))
        self._move([(*step, rows[:count]) for step, (rows, _) in zip(moves, queues, strict=True)])
        return bool(count)

    def _movers(self, source: int, target: int, most: float) -> tuple[Ints, Floats]:
        """The rows that could move at an extra cost of at most `most`, the cheapest first."""
        members = self._members[source]
        extra = self._costs[target].take(members) - self._costs[source].take(members)
        able = np.flatnonzero(extra <= most)[::-1]  # of tied rows, the last moves first
        able = able[np.argsort(extra[able], kind="stable")]
        return members[able], extra[able]

    def _move(self, moves: list[tuple[int, int, Ints]]) -> None:
        for _, target, rows in moves:
            self._bins[rows] = target
        for place in {place for move in moves for place in move[:2]}:
            self._members[place] = np.flatnonzero(self._bins == place)
            self._update_steps(place)


def _cheapest_cycle(steps: Floats) -> list[tuple[int, int]]:
    """The steps of the cycle whose mean step costs least, by Karp's method; none if none exists."""
    size = len(steps)
    walks, before = np.zeros((size + 1, size)), np.zeros((size + 1, size), dtype=int)
    for length in range(1, size + 1):
        longer = walks[length - 1][:, None] + steps
        walks[length], before[length] = longer.min(axis=0), longer.argmin(axis=0)
    ends = np.flatnonzero(np.isfinite(walks[-1]))
    if not len(ends):
        return []
    means = (walks[-1, ends] - walks[:-1, ends]) / np.arange(size, 0, -1)[:, None]
    path = [int(ends[means.max(axis=0).argmin()])]
    while (node := int(before[size + 1 - len(path), path[-1]])) not in path:
        path.append(node)
    cycle = path[path.index(node) :]
    return list(zip([*cycle[1:], node], cycle, strict=True))
