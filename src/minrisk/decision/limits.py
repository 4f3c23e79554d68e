"""Limits on how many rows of a batch may get an action, and the cheapest way to keep them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.labels import find
from minrisk.decision.rules import cheapest
from minrisk.decision.transport import assign
from minrisk.errors import MinriskError, counted, figure, listed, quoted

MOST_LIMITS = 50  # the search's time grows with about their cube


class Usage(NamedTuple):
    """How one limit fared in a batch."""

    action: Any
    capacity: int
    rows: int
    price: float  # what room for one more row would save

    def __str__(self) -> str:
        used = f"{quoted(self.action)} went to {counted(self.rows, 'row')}"
        if not self.price:
            return f"{used} of the {self.capacity:,} allowed. A higher limit would save nothing."
        return (
            f"{used}, its limit. Allowing one more row would cut the total expected cost by "
            f"{figure(self.price)}."
        )


class Allocation(NamedTuple):
    """Each row's action, or `FREE` where it gets the best of those that have no limit."""

    actions: Ints
    usage: list[Usage]


FREE = -1


class Limits:
    """Limits laid out over known actions: a float is a share of the rows, an int a number."""

    def __init__(self, limits: Any, actions: Sequence[Any]) -> None:
        if not isinstance(limits, Mapping):
            raise MinriskError("limits must map each action to its limit, as in {'review': 0.05}.")
        if len(limits) > MOST_LIMITS:
            raise MinriskError(f"At most {MOST_LIMITS} actions can have limits, not {len(limits)}.")
        problem = "A limit names {}, which is neither a class nor a declared action."
        given = {find(name, actions, problem): _checked(name, n) for name, n in limits.items()}
        if len(given) < len(limits):
            raise MinriskError(f"Two of the limits on {listed(limits)} name the same action.")
        self.places = sorted(given)
        self.actions = [actions[place] for place in self.places]
        self._limits = [given[place] for place in self.places]
        self.free = [place for place in range(len(actions)) if place not in given]

    def shares(self, rows: float) -> list[float]:
        """The limits as shares of so many rows."""
        return [min(n / rows, 1.0) if isinstance(n, int) else n for n in self._limits]

    def capacities(self, rows: int) -> list[int]:
        # 29% of 100 rows is 28.999999999999996 in floats.
        return [n if isinstance(n, int) else math.floor(round(n * rows, 6)) for n in self._limits]

    def options(self, risks: Floats) -> Floats:
        """All that `allocate` needs of some rows: the best free action's risk, then the others'."""
        options = np.empty((bool(self.free) + len(self.places), len(risks)))
        for option, place in zip(options, self.free[:1] + self.places, strict=True):
            option[:] = risks[:, place]
        for place in self.free[1:]:
            np.minimum(options[0], risks[:, place], out=options[0])
        for place in (place for place in self.places if place < max(self.free, default=0)):
            # As without limits, a tie goes to the earlier action: the free one loses a last digit.
            tied = np.flatnonzero(risks[:, place] == options[0])
            tied = tied[cheapest(risks[tied]) == place]
            options[0, tied] = np.nextafter(options[0, tied], np.inf)
        return options

    def allocate(self, blocks: Iterable[Floats]) -> Allocation:
        """The cheapest actions that keep every limit, for the `options` of a batch's blocks."""
        places = [FREE] * bool(self.free) + self.places
        blocks = list(blocks) or [np.zeros((len(places), 0))]
        options = np.concatenate(blocks, axis=1) if blocks[1:] else blocks[0]
        del blocks
        rows = options.shape[1]
        capacities = self.capacities(rows)
        if not self.free and sum(capacities) < rows:
            raise MinriskError(
                f"Every action has a limit, and together they allow only {sum(capacities):,} of "
                f"the {counted(rows, 'row')}. Raise one, or leave one out."
            )
        room = [rows + 1] * bool(self.free) + [min(n, rows + 1) for n in capacities]
        bins, prices = assign(options, np.array(room))
        prices[prices <= 4 * np.spacing(max(options.max(initial=0), -options.min(initial=0)))] = 0
        limited = slice(bool(self.free), None)
        used = np.bincount(bins, minlength=len(places))[limited].tolist()
        usage = map(Usage, self.actions, capacities, used, prices[limited].tolist())
        return Allocation(np.array(places, dtype=np.int32).take(bins), list(usage))


def _checked(action: Any, limit: Any) -> int | float:
    if isinstance(limit, Real) and not isinstance(limit, bool):
        if isinstance(limit, Integral) and int(limit) >= 0:
            return int(limit)
        if 0 <= float(limit) <= 1:
            return float(limit)
    raise MinriskError(
        f"The limit on {quoted(action)} is {quoted(limit)}. Give a share of the rows as a float "
        "from 0 to 1, such as 0.05, or a number of them as an int, such as 500."
    )
