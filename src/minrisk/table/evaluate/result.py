"""The results of `minrisk evaluate` and of `minrisk.evaluate`."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol, TypeVar

from minrisk.errors import counted, figure
from minrisk.plain import plain
from minrisk.result import Result
from minrisk.summary import Summary, Table
from minrisk.table.evaluate import baselines, tables
from minrisk.table.evaluate.performance import Performance, SideBySide


class Evaluation(Result):
    """Figures per held-out row. Under given priors, rows are weighed to stand for that mix."""

    def __init__(self, performance: Performance, others: SideBySide | None = None) -> None:
        self._performance = performance
        self._others = others if others and others.pairs else None  # which include this one

    @property
    def cost(self) -> float:
        """What the decisions cost."""
        return self._performance.cost.value

    @property
    def stated_cost(self) -> float:
        """What the model expected them to cost. Near `cost`, its risks can be believed."""
        return self._performance.metrics.stated_cost.value

    @property
    def error(self) -> float:
        """The share of rows given a wrong class. A further action is no error."""
        return self._performance.metrics.error.value

    @property
    def log_loss(self) -> float:
        """The mean negative logarithm of the true class's probability."""
        return self._performance.metrics.log_loss.value

    @property
    def auc(self) -> float:
        """The area under the ROC curve; for many classes, the mean of each against the rest."""
        return self._performance.auc

    def to_dict(self) -> dict[str, Any]:
        """All that `minrisk evaluate --json` prints: intervals, precision, recall and segments."""
        figures = self._performance.to_dict() | (self._others.to_dict() if self._others else {})
        return {key: plain(value) for key, value in figures.items()}

    def summary(self) -> Summary:
        """The figures and the verdict, as `minrisk evaluate` prints them."""
        result, rows = self._performance, counted(self._performance.rows, "row")
        verdicts = list(baselines.cap_verdicts(result))
        comparisons = list(baselines.comparisons(result))
        ways = [(way, figure(cost)) for way, cost in baselines.costs_by_way(result).items()]
        since = f", from {result.cut} on" if result.cut else ""
        outcome = (
            f"On {rows} that it had not learned from{since}, the model's decisions "
            f"{baselines.cost_or_gain(result.cost.value)} a row."
        )
        return Summary(
            f"The {result.model} model, {result.method}: {rows}.",
            tables.facts(result),
            tables.actions_table(result),
            tables.clinical_lines(result),
            [*baselines.prices_in_words(result), *verdicts],
            tables.confusion_table(result),
            Table(["way to decide", "cost per row"], ways),
            comparisons,
            *(tables.model_parts(self._others, result) if self._others else ()),
            *tables.segment_parts(result),
            title=f"Decisions on {result.target or 'the classes'}",
            headline=baselines.headline(result),
            lead=verdicts if result.caps else [outcome, *comparisons, *verdicts],
            method=" ".join([f"The {result.model} model, {result.method}.", *result.notes]),
            warnings=result.warnings,
        )

    def to_html(self) -> str:
        """The page of `minrisk evaluate --report`."""
        from minrisk.table.evaluate.page import evaluation_page

        return evaluation_page(self._performance, self.summary(), self._others)


class _Costed(Protocol):
    @property
    def cost(self) -> float: ...

    @property
    def stated_cost(self) -> float: ...


E = TypeVar("E", bound=_Costed)


class ByEstimator(Mapping[Any, E], Result):
    """Each estimator's evaluation on the same rows, by its name."""

    def __init__(self, each: Mapping[Any, E]) -> None:
        self._each = each

    @property
    def cost(self) -> dict[Any, float]:
        """What each one's decisions cost."""
        return {name: each.cost for name, each in self.items()}

    @property
    def stated_cost(self) -> dict[Any, float]:
        """What each one expected them to cost."""
        return {name: each.stated_cost for name, each in self.items()}

    def __getitem__(self, name: Any) -> E:
        return self._each[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._each)

    def __len__(self) -> int:
        return len(self._each)


class Evaluations(ByEstimator[Evaluation]):
    """Each estimator's `Evaluation` on the same rows, by its name, and their differences."""

    def __init__(self, names: list[Any], found: SideBySide) -> None:
        super().__init__(dict(zip(names, map(Evaluation, found.models.values()), strict=True)))
        self._found = found
        self._cheapest = Evaluation(min(found.models.values(), key=lambda m: m.cost.value), found)

    @property
    def error(self) -> dict[Any, float]:
        """Each one's share of rows given a wrong class."""
        return {name: each.error for name, each in self.items()}

    @property
    def log_loss(self) -> dict[Any, float]:
        """Each one's log loss."""
        return {name: each.log_loss for name, each in self.items()}

    @property
    def auc(self) -> dict[Any, float]:
        """Each one's area under the ROC curve."""
        return {name: each.auc for name, each in self.items()}

    def to_dict(self) -> dict[str, Any]:
        """`models` by name, and `pairs`: the `first`'s figures less the `second`'s."""
        return {key: plain(value) for key, value in self._found.to_dict().items()}

    def summary(self) -> Summary:
        """The cheapest one's, with the others beside it."""
        return self._cheapest.summary()

    def to_html(self) -> str:
        """The cheapest one's page, with the others beside it."""
        return self._cheapest.to_html()
