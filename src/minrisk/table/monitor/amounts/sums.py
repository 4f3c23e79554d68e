"""How decided amounts turned out, as means that add: for an evaluation, or an audit."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.additive import ByKey
from minrisk.arrays import Floats, Ints, members
from minrisk.decision.metrics import Mean, Weights
from minrisk.decision.newsvendor import Orders, RowCosts
from minrisk.errors import percent
from minrisk.summary import Cell, Table
from minrisk.table.monitor.wording import (
    Figures,
    estimate_cell,
    figure_or_dash,
    percent_or_dash,
    tables_by_part,
)

SHOWN_LEVELS = 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95

Sums = ByKey[Any, Any]


class JudgedAmounts(NamedTuple):
    """Rows' decisions beside their real amounts. Either may be NaN."""

    orders: Orders
    costs: RowCosts
    real: Floats
    weights: Weights

    def take(self, rows: Ints) -> Self:
        orders = Orders(*(each[rows] for each in self.orders))
        return type(self)(orders, self.costs.take(rows), self.real[rows], self.weights.take(rows))

    @property
    def cost(self) -> Floats:
        return self.costs.loss(self.real, self.orders.decision)

    @property
    def _known(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.real + self.orders.decision))

    def sums(self) -> Sums:
        """The main figures. All the means but `stated` are of the rows whose amount is known."""
        decided = self.take(np.flatnonzero(~np.isnan(self.orders.decision)))
        known = self.take(self._known)
        orders, _, real, weights = known
        values = {
            "cost": known.cost,
            "stated_cost": orders.risk,
            "excess": known.cost - orders.risk,
            "shortfalls": real > orders.decision,
            "coverage": (orders.low <= real) & (real <= orders.high),
            "mean_decision": orders.decision,
            "mean_amount": real,
        }
        return Sums(
            {key: Mean.of_costs(each.astype(float), weights) for key, each in values.items()},
            rows=self.weights.counts.sum(),
            decided=decided.weights.counts.sum(),
            known=weights.counts.sum(),
            stated=Mean.of(decided.orders.risk, decided.weights),
        )

    def by_part(self, places: Ints) -> Sums:
        """Those of each segment or period."""
        return Sums({part: self.take(rows).sums() for part, rows in members(places).items()})

    def calibration(self, quantiles: Floats) -> Sums:
        """How often the amounts lay under the `quantiles[level, row]`, and how often not over."""
        rows = self._known
        real, weights, found = self.real[rows], self.weights.take(rows), Sums()
        for level, own in zip(SHOWN_LEVELS, quantiles[:, rows], strict=True):
            found[level, "below"] = Mean.of((real < own).astype(float), weights)
            found[level, "at_or_below"] = Mean.of((real <= own).astype(float), weights)
        return found


def figures_of(sums: Sums) -> Figures:
    """The stated cost is that of the rows with an amount, if any has one."""
    figures = {"rows": round(sums["rows"]), **sums["cost"].estimate.keyed("cost")}
    figures["stated_cost"] = sums["stated_cost" if sums["known"] else "stated"].value
    for key in "shortfalls", "coverage":
        share = sums[key].estimate
        figures |= share._replace(high=min(share.high, 1)).keyed(key)
    return figures | {key: sums[key].value for key in ("mean_decision", "mean_amount")}


def calibration_of(sums: Sums) -> Figures:
    """By quantile, the shares of the amounts under it; and by interval, the share within it."""
    return {
        "quantiles": [
            {"level": level, **{key: sums[level, key].value for key in ("below", "at_or_below")}}
            for level in SHOWN_LEVELS
        ],
        "intervals": [
            {
                "level": round(high - low, 2),
                "coverage": sums[high, "at_or_below"].value - sums[low, "below"].value,
            }
            for low, high in zip(SHOWN_LEVELS[2::-1], SHOWN_LEVELS[-3:], strict=True)
        ],
    }


def tables_of(figures: Figures) -> Iterator[Table]:
    """How often the intervals held, and the figures of any periods and segments."""
    if figures["cost"] is not None:
        rows = [
            [f"{each['level']:.0%}", percent(each["coverage"])] for each in figures["intervals"]
        ]
        ties = max(each["at_or_below"] - each["below"] for each in figures["quantiles"])
        note = (
            "Many amounts fall on an interval's end, and count as within it." if ties > 0.02 else ""
        )
        yield Table(["interval", "held the amount"], rows, note=note)
    header = ["cost per row", "stated", "shortfalls", "80% interval held"]
    yield from tables_by_part(figures, header, _cells_of_part)


def _cells_of_part(part: Figures) -> list[str | Cell]:
    shares = (percent_or_dash(part[key]) for key in ("shortfalls", "coverage"))
    return [estimate_cell(part), figure_or_dash(part["stated_cost"]), *shares]
