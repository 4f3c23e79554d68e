"""What an audit returns: its figures, and those in sentences and tables."""

from copy import deepcopy
from typing import Any

from minrisk.errors import counted, figure, listed, percent, quoted
from minrisk.plain import plain
from minrisk.result import Result
from minrisk.summary import Chart, Part, Summary, Table
from minrisk.table.monitor.stability import FEWEST_ROWS
from minrisk.table.monitor.wording import (
    Figures,
    estimate_cell,
    figure_or_dash,
    percent_or_dash,
)

_MOST_COLUMNS = 40  # shown, unless more have moved
_MOST_ACTIONS = 4  # whose shares stand beside each period or segment
_MOST_MOVED = 3  # columns named beside a period


class Audit(Result):
    """What has changed since a model's fit and, with outcomes, what its decisions have cost.

    `moved` names the columns that have drifted, the farthest first. `alarms` has a sentence for
    each of them, for any that moved only in the latest period, for a new class mix, and for a cost
    above the stated one; it is empty if all is well. `cost` is per row with an outcome, or None if
    no row has one. `stated_cost` is what the model expected of the same rows, or else of all.
    """

    def __init__(self, figures: Figures) -> None:
        self._figures: Figures = {key: plain(each) for key, each in figures.items()}
        self.moved: list[str] = figures["moved"]
        self.alarms: list[str] = figures["alarms"]
        self.cost: float | None = self._figures["cost"]
        self.stated_cost: float | None = self._figures["stated_cost"]

    def to_dict(self) -> dict[str, Any]:
        """All the figures, as `minrisk audit --json` prints them."""
        return deepcopy(self._figures)

    def summary(self) -> Summary:
        """The verdict and the alarms, the cost, and the tables."""
        figures = self._figures
        return Summary(
            [f"{_verdict(figures)}.", *self.alarms],
            *self._details(),
            title="Audit",
            headline=_verdict(figures),
            method="Each column is set against the counts in the model, by tests that are set to "
            "raise, together, about one false alarm in 500 audits.",
            warnings=figures["warnings"],
        )

    def charts(self) -> list[Chart]:
        """The columns' drift, the calibration, and the cost by period and by segment."""
        from minrisk.report.audit import audit_charts

        return audit_charts(self._figures)

    def _details(self) -> list[Part]:
        """All that follows the verdict and the alarms."""
        figures = self._figures
        return [
            [cost_in_words(figures, "an outcome"), *_without_outcome(figures)],
            columns_table(figures),
            _actions(figures),
            _calibration(figures),
            _parts("By period", figures["time"], figures["periods"], figures),
            _parts("By segment", figures["by"], figures["segments"], figures),
        ]

    def _page_summary(self) -> Summary:
        summary = self.summary()
        # The verdict is the headline, and its alarms stand out as the warnings do.
        summary.parts, summary.warnings = summary.parts[1:], [*self.alarms, *summary.warnings]
        return summary


def _verdict(figures: Figures) -> str:
    """The conclusion, in a line."""
    moved, rows = figures["moved"], counted(figures["rows"], "row")
    if figures["class_mix_moved"]:
        what = "the class mix has moved"
    elif some := moved or figures["moved_lately"]:
        what = f"{counted(len(some), 'column has', 'columns have')} moved"
        what += "" if moved else " lately"
    elif figures["cost_exceeded"]:
        return f"In {rows}, no column has moved, but the decisions cost more than was stated"
    elif figures["alarms"]:
        return f"In {rows}, no column has moved, but a single action would do better"
    elif figures["rows"] < FEWEST_ROWS:
        what = "nothing is seen to have moved, but so few would show only a large change"
    else:
        what = "nothing has moved"
    costly = ", and the cost is above the stated" if figures["cost_exceeded"] else ""
    return f"In {rows}, {what}{costly}"


def cost_in_words(figures: Figures, outcome: str) -> str:
    """The real cost beside the stated. `outcome` is what a row must have for the real one."""
    column, stated = figures["decisions"], figure_or_dash(figures["stated_cost"])
    whose = f"The decisions in {quoted(column)}" if column else "The model's decisions"
    if figures["cost"] is None:
        return f"{whose} are stated to cost {stated} a row. No row has {outcome} to test that."
    cost = estimate_cell(figures)
    interval = f" (95% interval {cost.detail})" if cost.detail else ""
    return f"{whose} cost {cost.value} a row{interval}, and were stated to cost {stated}."


def _without_outcome(figures: Figures) -> list[str]:
    if figures["cost"] is None or not (unknown := figures["without_outcome"]):
        return []
    least, most = map(figure, figures["cost_bounds"])
    return [
        f"That leaves out {counted(unknown, 'row')} with no outcome. Unresolved rows bias the "
        "figures if one class becomes known sooner than another.",
        f"Whatever their outcomes, the cost over all the rows is from {least} to {most}.",
    ]


def columns_table(figures: Figures, has_actions: bool = True) -> Table:
    """Each column's drift and, for a model that has actions, what that did to the decisions."""
    columns = figures["columns"][: max(_MOST_COLUMNS, len(figures["moved"]))]
    header = ["column", "moved", "stability index", "blank", "blank in training", "unseen"]
    rows = [
        [
            each["column"],
            "yes" if each["moved"] else "no",
            f"{each['stability_index']:.3f}",
            *(percent_or_dash(each[key]) for key in ("blank", "blank_in_training", "unseen")),
            percent_or_dash(each["decisions_changed"]),
            _largest_shift(each["action_shifts"]),
        ]
        for each in columns
    ]
    notes = []
    if figures["moved"] and has_actions:
        header += ["decisions changed", "decided more often"]
        notes.append(
            "Decisions changed: those that differ once a new unit, origin or name is undone. "
            "Other changes, such as blanked cells, cannot be undone, and have no figure."
        )
    if more := len(figures["columns"]) - len(columns):
        notes.append(f"Not shown: {counted(more, 'steadier column')}.")
    if figures["unwatched"]:
        notes.append(f"The model has no counts to test {listed(figures['unwatched'])} by.")
    return Table(header, [row[: len(header)] for row in rows], "Columns", " ".join(notes), "ll")


def _largest_shift(shifts: list[Figures]) -> str:
    top = max(shifts, key=lambda each: each["shift"], default=None)
    if not top or top["shift"] < 5e-4:
        return "-"
    return f"{top['action']}, for {percent(top['shift'])} of rows"


def _actions(figures: Figures) -> Table:
    shown = 2 if figures["cost"] is None else 3
    rows = [
        [
            str(each["action"]),
            percent_or_dash(each["share"]),
            percent_or_dash(each["with_outcome"]),
        ][:shown]
        for each in figures["by_action"]
        if each["share"]
    ]
    return Table(["action", "share of rows", "with an outcome"][:shown], rows, "Decisions")


def _calibration(figures: Figures) -> Table:
    label = figures["calibrated_class"]
    rows = [
        [
            percent_or_dash(each["stated"]),
            f"{each['rows']:,}",
            percent_or_dash(each["share"]),
            " to ".join(map(percent_or_dash, each["share_interval"])),
        ]
        for each in figures["calibration"]
    ]
    stated = f"stated for {'the likeliest class' if label is None else label}"
    return Table([stated, "rows", "came true", "95% interval"], rows, "Calibration", align="r")


def _parts(title: str, column: str, parts: list[Figures], whole: Figures) -> Table:
    """Calibration is that of one class, so it is shown only where there are two."""
    actions, label = whole["by_action"], whole["calibrated_class"]
    ranked = sorted(range(len(actions)), key=lambda j: -(actions[j]["share"] or 0))
    shown = sorted(ranked[-1:] if len(actions) == 2 else ranked[:_MOST_ACTIONS])
    rows = []
    for part in parts:
        cells = {"rows": f"{part['rows']:,}"}
        for j in shown:
            cells[f"decided {actions[j]['action']}"] = percent_or_dash(
                part["by_action"][j]["share"]
            )
        cells["stated cost"] = figure_or_dash(part["stated_cost"])
        if whole["cost"] is not None:
            cells["real cost"] = figure_or_dash(part["cost"])
            cells["95% interval"] = estimate_cell(part).detail or "-"
            for own in (each for each in part["by_class"] if each["class"] == label):
                cells[f"p({label})"] = percent_or_dash(own["stated_share"])
                cells[f"truly {label}"] = percent_or_dash(own["share"])
            cells["no outcome"] = f"{part['without_outcome']:,}"
        if "moved" in part:
            more = ["..."] if part["moved"][_MOST_MOVED:] else []
            cells["moved"] = ", ".join(part["moved"][:_MOST_MOVED] + more)
        rows.append([part["name"], *cells.values()])
    return Table([column, *cells] if rows else [], rows, title)
