"""What an evaluation of amounts returns: its figures, and those in words and charts."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from minrisk.arrays import Floats
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import counted, figure, percent
from minrisk.plain import plain
from minrisk.result import Result
from minrisk.summary import Chart, Fact, Facts, Summary, Table
from minrisk.table.evaluate.result import ByEstimator
from minrisk.table.monitor.amounts.sums import tables_of
from minrisk.table.monitor.wording import (
    Figures,
    estimate_cell,
)

CONSTANT, MEAN = "the best constant", "deciding the mean"


class AmountEvaluation(Result):
    """Figures per held-out row.

    `cost` is what the decisions cost, and `stated_cost` what the model expected them to. `coverage`
    is the share of the amounts within the 80% interval, and `shortfalls` that above the decision.
    """

    def __init__(self, figures: Figures, costs: UnitCosts, drawn: Floats) -> None:
        self._figures: Figures = {key: plain(each) for key, each in figures.items()}
        self._costs, self._drawn = costs, drawn
        self.cost: float = figures["cost"]
        self.stated_cost: float = figures["stated_cost"]
        self.coverage: float = figures["coverage"]
        self.shortfalls: float = figures["shortfalls"]

    def to_dict(self) -> dict[str, Any]:
        """All that `minrisk evaluate --json` prints."""
        return deepcopy(self._figures)

    def summary(self) -> Summary:
        """The figures and the verdict, as `minrisk evaluate` prints them."""
        figures, rows = self._figures, counted(self._figures["rows"], "row")
        cost, comparisons = estimate_cell(figures), [*map(_comparison, figures["ways"])]
        ways = [
            [way["way"], estimate_cell(way), estimate_cell(way, "saving")]
            for way in figures["ways"]
        ]
        method = f"The {figures['model']} model, {figures['method']}"
        outcome = f"On {rows} that it had not learned from, its decisions cost {cost.value} a row."
        constant = figures["ways"][0]
        headline = f"The model does no better than {CONSTANT}"
        if constant["saving_interval"][0] > 0 and constant["cost"] > 0:
            headline = (
                f"The model saves {constant['saving'] / constant['cost']:.0%} over {CONSTANT}"
            )
        means = (figure(figures[key]) for key in ("mean_decision", "mean_amount"))
        return Summary(
            [f"{method}: {rows}.", str(self._costs)],
            Facts(
                Fact("Cost per row", cost.value, cost.detail and f"95% interval {cost.detail}"),
                Fact("Stated cost", figure(self.stated_cost), "what the model expected"),
                Fact(
                    "Shortfalls",
                    percent(self.shortfalls),
                    "rows whose amount was above the decision",
                ),
                Fact("Mean decision", next(means), f"the mean amount was {next(means)}"),
            ),
            Table(
                ["way to decide", "cost per row", "the model saves"],
                [["the model", cost, ""], *ways],
                marked=0,
            ),
            comparisons,
            *tables_of(figures),
            title=f"Decisions on {figures['target'] or 'the amount'}",
            headline=headline,
            lead=[outcome],
            method=" ".join([f"{method}.", *figures["notes"]]),
            warnings=figures["warnings"],
        )

    def charts(self) -> list[Chart]:
        """The fan chart and the calibration chart."""
        from minrisk.report.amount_charts import calibration_chart, fan_chart

        figures, (real, decisions, *quantiles) = self._figures, self._drawn.T
        fan = fan_chart(real, decisions, quantiles, figures["target"] or "amount")
        return [fan, calibration_chart(figures["quantiles"])]


def _comparison(way: Figures) -> str:
    saving, (low, high) = way["saving"], way["saving_interval"]
    if not saving:
        return f"The model costs the same as {way['way']}."
    size = f"{abs(saving) / way['cost']:.0%}" if way["cost"] > 0 else figure(abs(saving))
    doubt = "" if low * high > 0 else ", but that is uncertain"
    return f"The model costs {size} {'less' if saving > 0 else 'more'} than {way['way']}{doubt}."


class AmountEvaluations(ByEstimator[AmountEvaluation]):
    """Each estimator's `AmountEvaluation` on the same rows, by its name."""

    def __init__(self, each: Mapping[Any, AmountEvaluation]) -> None:
        super().__init__(each)
        self._cheapest = min(each, key=lambda name: each[name].cost)

    def to_dict(self) -> dict[str, Any]:
        """`models` by name. Each has the others among its `ways`."""
        return {"models": {str(name): own.to_dict() for name, own in self.items()}}

    def summary(self) -> Summary:
        """The cheapest one's, with the others beside it."""
        summary = self[self._cheapest].summary()
        summary.parts.insert(0, [f"The cheapest is {self._cheapest}, which is the model below."])
        return summary

    def charts(self) -> list[Chart]:
        """The cheapest one's."""
        return self[self._cheapest].charts()
