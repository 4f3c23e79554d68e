"""Limits on a batch, in rows for an action and in money, and the cheapest way to keep them."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.costs import Costs
from minrisk.decision.knapsack import buy, spent_on
from minrisk.decision.labels import as_number, by_position
from minrisk.decision.rules import cheapest
from minrisk.decision.transport import assign
from minrisk.errors import MinriskError, counted, figure, quoted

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


class Spending(NamedTuple):
    """How the budget fared in a batch."""

    budget: float
    spent: float
    price: float  # what one more unit of money would earn, beyond itself

    def __str__(self) -> str:
        used = f"Spent {_money(self.spent)} of the budget of {_money(self.budget)}."
        if not self.price:
            return f"{used} A larger budget would earn nothing."
        return f"{used} One more unit of money would pay for itself and earn {figure(self.price)}."


def _money(amount: float) -> str:
    """To the cent, so that a sum just under the budget does not pass for all of it."""
    return figure(amount) if amount < 1 else f"{amount:,.2f}".removesuffix(".00")


class Allocation(NamedTuple):
    """Each row's action, or `FREE` where it gets the best of those that have no limit."""

    actions: Ints
    usage: list[Usage | Spending]  # of each limit, and then of any budget


FREE = -1


class Limits:
    """Limits laid out over known actions: a float is a share of the rows, an int a number.

    `places` are the actions that have one. Those and the ones that are `paid` from a `budget` are
    `rationed`, and the rest are `free`.
    """

    def __init__(self, costs: Costs, limits: Any = None, budget: Any = None) -> None:
        self._costs, actions, limits = costs, costs.actions, {} if limits is None else limits
        if not isinstance(limits, Mapping):
            raise MinriskError("limits must map each action to its limit, as in {'review': 0.05}.")
        if len(limits) > MOST_LIMITS:
            raise MinriskError(f"At most {MOST_LIMITS} actions can have limits, not {len(limits)}.")
        problem = "A limit names {}, which is neither a class nor a declared action."
        given = by_position({k: checked_limit(k, n) for k, n in limits.items()}, actions, problem)
        self.places = sorted(given)
        self.actions = [actions[place] for place in self.places]
        self._limits = [given[place] for place in self.places]
        self.budget = None if budget is None else checked_budget(budget, costs)
        self.paid = [] if budget is None else [j for j, (n, _) in enumerate(costs.spend) if n]
        self.rationed = sorted({*self.places, *self.paid})
        self.free = [place for place in range(len(actions)) if place not in self.rationed]

    def __bool__(self) -> bool:
        return bool(self.rationed)

    def shares(self, rows: float) -> list[float]:
        """The limits as shares of so many rows."""
        return [as_share(limit, rows) for limit in self._limits]

    def capacities(self, rows: int) -> list[int]:
        # 29% of 100 rows is 28.999999999999996 in floats.
        return [n if isinstance(n, int) else math.floor(round(n * rows, 6)) for n in self._limits]

    def options(self, risks: Floats, amounts: Mapping[str, Floats]) -> Floats:
        """[option, row]: all that `allocate` needs of some rows.

        That is the best free action's risk, each rationed action's, and each paid action's spend.
        """
        bins = self.free[:1] + self.rationed
        options = np.empty((len(bins) + len(self.paid), len(risks)))
        for option, place in zip(options, bins, strict=False):
            option[:] = risks[:, place]
        if self.paid:
            options[len(bins) :] = self._costs.spending(amounts, len(risks)).T[self.paid]
        for place in self.free[1:]:
            np.minimum(options[0], risks[:, place], out=options[0])
        for place in (place for place in self.rationed if place < max(self.free, default=0)):
            # As without limits, a tie goes to the earlier action: the free one loses a last digit.
            tied = np.flatnonzero(risks[:, place] == options[0])
            tied = tied[cheapest(risks[tied]) == place]
            options[0, tied] = np.nextafter(options[0, tied], np.inf)
        return options

    def allocate(self, blocks: Iterable[Floats]) -> Allocation:
        """The cheapest actions that keep every limit, for the `options` of a batch's blocks."""
        places = [FREE, *self.rationed] if self.free else self.rationed
        blocks = list(blocks) or [np.zeros((len(places) + len(self.paid), 0))]
        options = np.concatenate(blocks, axis=1) if blocks[1:] else blocks[0]
        del blocks
        risks, rows = options[: len(places)], options.shape[1]
        capacities = self.capacities(rows)
        if len(self.places) == len(self._costs.actions) and sum(capacities) < rows:
            raise MinriskError(
                f"Every action has a limit, and together they allow only {sum(capacities):,} of "
                f"the {counted(rows, 'row')}. Raise one, or leave one out."
            )
        limited, room = list(map(places.index, self.places)), np.full(len(places), rows + 1)
        room[limited] = [min(n, rows + 1) for n in capacities]
        if self.budget is None:
            (bins, prices), spending = assign(risks, room), []
        else:
            spends = np.zeros_like(risks)
            spends[list(map(places.index, self.paid))] = options[len(places) :]
            bins, prices, money = buy(risks, spends, room, self.budget) or self._short(spends, room)
            spending = [Spending(self.budget, float(spent_on(spends, bins).sum()), money)]
        prices[prices <= 4 * np.spacing(max(risks.max(initial=0), -risks.min(initial=0)))] = 0
        used = np.bincount(bins, minlength=len(places))[limited].tolist()
        usage = map(Usage, self.actions, capacities, used, prices[limited].tolist())
        return Allocation(np.array(places, dtype=np.int32).take(bins), [*usage, *spending])

    def _short(self, spends: Floats, room: Ints) -> NoReturn:
        least = float(spent_on(spends, assign(spends, room).bins).sum())
        raise MinriskError(
            f"The budget is too small: every row needs an action, and the least that they can "
            f"spend is {_money(least)}. Raise it, or add an action that spends nothing."
        )


def checked_budget(budget: Any, costs: Costs) -> float:
    """The budget as a number, if it is one and the costs give it something to limit."""
    amount = None if isinstance(budget, str | bool) else as_number(budget)
    if amount is None or not 0 <= amount < math.inf:
        raise MinriskError(f"The budget is {quoted(budget)}. Give a number of 0 or more.")
    if not any(factor for factor, _ in costs.spend):
        raise MinriskError(
            "A budget limits what the actions spend, and none has a price. Give one, as in "
            "--spend call 10, or Loss(..., spend={'call': 10})."
        )
    return amount


def as_share(limit: int | float, rows: float) -> float:
    return min(limit / rows, 1.0) if isinstance(limit, int) else limit


def checked_limit(action: Any, limit: Any) -> int | float:
    """A number of rows as an int, or a share of them as a float."""
    if isinstance(limit, Real) and not isinstance(limit, bool):
        if isinstance(limit, Integral) and int(limit) >= 0:
            return int(limit)
        if 0 <= float(limit) <= 1:
            return float(limit)
    raise MinriskError(
        f"The limit on {quoted(action)} is {quoted(limit)}. Give a share of the rows as a float "
        "from 0 to 1, such as 0.05, or a number of them as an int, such as 500."
    )
