"""The amount of least expected cost, wherever its distribution came from."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, Protocol, Self

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.decision.unit_costs import UnitCosts

INTERVAL = 0.1, 0.9  # the levels of `low` and `high`


class Distribution(Protocol):
    """Some rows' beliefs about an amount."""

    @property
    def outcomes(self) -> Floats:
        """[outcome, row]: amounts that stand for all that are possible."""

    @property
    def probabilities(self) -> Floats:
        """[outcome, row]."""

    @property
    def least(self) -> Floats:
        """By row: what to decide where any more is a loss."""

    def quantile(self, level: Floats | float) -> Floats:
        """By row, at one level or at each row's own."""


class RowCosts(NamedTuple):
    """Each row's cost of a unit too few and of one too many. Without them, errors are squared."""

    under: Floats | None
    over: Floats | None
    step: float | None

    @classmethod
    def of(cls, costs: UnitCosts, amounts: Mapping[str, Floats], rows: int) -> Self:
        """`amounts` has the values of the costs that vary by row."""
        if costs.under is None or costs.over is None:
            return cls(None, None, costs.step)
        under, over = (
            amounts[cost] if isinstance(cost, str) else np.full(rows, cost)
            for cost in (costs.under, costs.over)
        )
        return cls(under, over, costs.step)

    @property
    def level(self) -> Floats | None:
        """The quantile of least expected cost: 0 where a unit that is sold earns nothing."""
        if self.under is None or self.over is None:
            return None
        return ratio(self.under.clip(0), self.under.clip(0) + self.over)

    def loss(self, real: Floats, decided: Floats | float) -> Floats:
        """What decisions cost, given the real amounts as [row] or [outcome, row]."""
        short = real - decided
        if self.under is None or self.over is None:
            return short**2
        return np.where(short > 0, self.under, -self.over) * short

    def in_steps(self, amounts: Floats) -> Floats:
        """The nearest multiples of the step."""
        return multiple(np.floor(amounts / self.step + 0.5), self.step) if self.step else amounts

    def take(self, rows: Ints) -> Self:
        if self.under is None or self.over is None:
            return self
        return self._replace(under=self.under[rows], over=self.over[rows])


class Orders(NamedTuple):
    """The columns that `decide` adds."""

    decision: Floats
    risk: Floats
    mean: Floats
    low: Floats
    high: Floats


def choose(belief: Distribution, costs: RowCosts) -> Orders:
    """Each row's amount of least expected cost, with that cost and the 80% interval."""
    risk, best = partial(risk_of, belief, costs), ideal(belief, costs)
    if costs.step:  # the risk is convex, so the best multiple lies next to the best amount
        packs = np.floor(best / costs.step)
        fewer, more = multiple(packs, costs.step), multiple(packs + 1, costs.step)
        best = np.where(risk(more) < risk(fewer), more, fewer)
    return Orders(
        best, risk(best), expected(belief, belief.outcomes), *map(belief.quantile, INTERVAL)
    )


def ideal(belief: Distribution, costs: RowCosts) -> Floats:
    """The amounts of least expected cost, whatever the step."""
    if (level := costs.level) is None:
        return expected(belief, belief.outcomes)
    return np.where(level > 0, belief.quantile(level), belief.least)


def risk_of(belief: Distribution, costs: RowCosts, decided: Floats) -> Floats:
    """The expected cost of each row's decision."""
    return expected(belief, costs.loss(belief.outcomes, decided))


def expected(belief: Distribution, values: Floats) -> Floats:
    """By row, the mean of values [outcome, row]."""
    return np.asarray((belief.probabilities * values).sum(axis=0))


def multiple(packs: Floats, step: float) -> Floats:
    """So many steps. Dividing by 10 gives 0.3, where multiplying by 0.1 would not."""
    return packs / (1 / step) if step < 1 else packs * step
