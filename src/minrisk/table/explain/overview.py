"""What `minrisk show` says of a model, which a notebook shows too."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from minrisk.decision.costs import named_actions
from minrisk.decision.labels import position_of
from minrisk.decision.prices import Price
from minrisk.errors import counted, figure, percent
from minrisk.result import Result
from minrisk.summary import Chart, Part, Summary, Table
from minrisk.table.explain.describe import describe
from minrisk.table.explain.points import bin_charts, points_table, scale_of
from minrisk.table.model.model import Model

_INTERACTIONS_SHOWN = 5
_COSTS_SHOWN = 200  # the whole matrix of a dozen classes
_WIDEST_NAME = 36  # a survey's question would push the other columns off the screen


class Overview(Result):
    """A model's classes, its costs, and its columns in order of influence."""

    def __init__(self, model: Model) -> None:
        self._model, self._figures = model, describe(model)

    def to_dict(self) -> dict[str, Any]:
        return self._figures

    def summary(self) -> Summary:
        figures, total = self._figures, self._figures["rows"] or 1
        classes = [
            (each["name"], f"{each['rows']:,.0f}", percent(each["rows"] / total))
            for each in figures["classes"]
        ]
        parts = [
            list(self._origin()),
            Table(["class", "rows", "share"], classes),
            *self._effects(),
            *self._costs(),
            *self._columns(),
        ]
        if card := figures.get("scorecard"):
            parts += [points_table(card), list(scale_of(card))]
        return Summary(
            *(p._replace(widest_name=_WIDEST_NAME) if isinstance(p, Table) else p for p in parts),
            title=f"The {self._model.kind} model",
            warnings=figures["warnings"],
        )

    def charts(self) -> list[Chart]:
        return list(bin_charts(self._model))

    def to_html(self) -> str:
        """The page of `show --report`. A scorecard's leads with the card and how to read it."""
        from minrisk.report.page import summary_page

        summary, has_card = self.summary(), "scorecard" in self._figures
        if has_card:
            origin, *rest, card, scale = summary.parts
            summary.parts, summary.lead = [card, *rest], list(map(str, (*origin, *scale)))
        return summary_page(summary, self.charts, tables_above=int(has_card))

    def _origin(self) -> Iterator[str]:
        model, rows, planned = self._model, self._figures["rows"], self._figures["planned_rows"]
        of = f" of {model.target}" if model.target else ""
        yield f"The {model.kind} model{of}, from {counted(rows, 'row')}."
        if model.bags:
            yield f"It is the mean of {len(model.bags)} bags, each fitted without one fold."
        if model.kind in ("auto", "counts"):
            plan = f"Its plan was made from {counted(planned, 'row')}"
            if model.decay or model.forgetful:
                yield f"{plan}."
            elif rows >= planned:
                yield f"{plan}; {rows - planned:,.0f} have been added since."
            else:
                yield f"{plan}; not these."
        if model.decay:
            yield f"{model.decay}."
        elif model.forgetful:
            yield "Older rows have been faded."

    def _effects(self) -> Iterator[Part]:
        """What the actions do to the outcome, which for a model of classes is nothing."""
        return iter(())

    def _costs(self) -> Iterator[Part]:
        figures = self._figures
        rows = [
            ("any" if each["true"] is None else each["true"], each["action"], _amount(each["cost"]))
            for each in figures["costs"]
            if each["cost"] is not None  # an action whose cost is given for each class
        ]
        notes = []
        if (more := len(rows) - _COSTS_SHOWN) > 0:
            notes.append(f"And {more:,} more, which --json lists.")
        if self._has_default_costs():
            notes.append("Any other error costs 1." if rows else "Any error costs 1.")
        rows = [*rows[:_COSTS_SHOWN], *map(_price_row, self._model.prices)]
        yield Table(["true class", "action", "cost"], rows, align="ll")
        yield notes
        for key, heading in ("worth", "class"), ("spend", "action"):
            amounts = [(each[heading], _amount(each[key])) for each in figures.get(key, ())]
            yield Table([heading, key], amounts)

    def _has_default_costs(self) -> bool:
        """Whether some error has no cost of its own, and so costs 1."""
        model, costs = self._model, self._figures["costs"]
        if "worth" in self._figures or model.arms or named_actions(model.loss, model.classes):
            return False
        if any(isinstance(c["cost"], str) for c in costs):  # beside a column, there is no default
            return False
        cells = [(c["true"], c["action"]) for c in costs if c["true"] is not None]
        place = {name: position_of(name, model.classes) for name in set(chain.from_iterable(cells))}
        errors = sum(place[action] not in (None, place[true]) for true, action in cells)
        return errors < len(model.classes) * (len(model.classes) - 1)

    def _columns(self) -> Iterator[Part]:
        note = "Influence is the factor by which a column moves a typical row's odds."
        yield columns_table(self._figures["columns"], factor_in_words, note)
        if crossed := self._figures["interactions"]:
            heaviest = (f"  {' × '.join(names)}" for names in crossed[:_INTERACTIONS_SHOWN])
            yield [f"{counted(len(crossed), 'interaction')}, the heaviest first:", *heaviest]


def columns_table(
    columns: list[dict[str, Any]], word_influence: Callable[[float], str], note: str
) -> Table:
    """The columns that `describe` gives, with any information values."""
    header = ["column", "kind", "influence", "treatment"]
    rows = [
        [
            c["name"],
            c["kind"],
            "" if c["kind"] == "ignore" else word_influence(c["influence"]),
            c["treatment"],
        ]
        for c in columns
    ]
    if "information_value" in columns[0]:
        header.insert(-1, "information value")
        for row, value in zip(rows, (c["information_value"] for c in columns), strict=True):
            row.insert(-1, "" if value is None else f"{value:.3f}")
    return Table(header, rows, note=note, align="ll".ljust(len(header) - 1, "r") + "l")


def _amount(amount: float | str) -> str:
    return amount if isinstance(amount, str) else figure(amount, 12)


def factor_in_words(influence: float) -> str:
    return f"{figure(influence)}×" if influence <= 1e6 else "over a million"


def _price_row(price: Price) -> tuple[Any, Any, str]:
    added, share = f"+{figure(price.amount)}", f"{figure(100 * price.share)}%"
    if price.lapsed:
        return price.label, "any error", f"{added}, from a cap that is no longer kept"
    if price.on_errors:
        return price.label, "any error", f"{added}, for errors under {share}"
    if price.on_spend:
        return "any", "any", f"{added} × its spend, for a budget of {figure(price.share)} a row"
    return "any", price.label, f"{added}, for a limit of {share}"
