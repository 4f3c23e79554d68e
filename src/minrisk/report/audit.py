"""The charts of an audit: what has moved, and real against stated cost."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from minrisk.errors import percent, quoted
from minrisk.report import drawing
from minrisk.report.decision_charts import calibration_chart
from minrisk.report.drawing import BLUE, GREY, RED, legend, rows_canvas
from minrisk.summary import Chart

_MOST_RANKED = 15
_MOST_DRAWN = 6  # of the columns that have moved, each of which has a chart of its own


def audit_charts(figures: dict[str, Any]) -> list[Chart]:
    """The charts of the figures that `Audit.to_dict` gives."""
    charts, columns = [], figures["columns"]
    if columns:
        note = (
            "Orange columns have moved, by more than chance explains. By custom, 0.1 is a moderate "
            "change and 0.25 a large one."
        )
        charts.append(Chart("How far each column has drifted", _index_chart(columns), note))
    for each in columns[:_MOST_DRAWN]:
        if each["moved"] and len(each["bins"]) > 1:
            note = f"It {each['summary']}."
            if changed := each["decisions_changed"]:
                note += f" That has changed {percent(changed)} of the decisions."
            charts.append(Chart(f"{each['column']}, then and now", _bins_chart(each["bins"]), note))
    if bins := figures["calibration"]:
        label = figures["calibrated_class"]
        whose = "each row's likeliest class" if label is None else quoted(label)
        note = f"Those of {whose}, with 95% intervals."
        stated, true, ends = ([b[k] for b in bins] for k in ("stated", "share", "share_interval"))
        figure = calibration_chart(stated, true, np.transpose(ends))
        charts.append(Chart("Do the probabilities still hold?", figure, note))
    note = "A stated cost outside the real cost's 95% interval deserves a look."
    if figures["cost"] is None:
        note = "No row has an outcome, so there is only the stated cost."
    for name, parts in ("period", figures["periods"]), (figures["by"], figures["segments"]):
        if parts:
            charts.append(Chart(f"Cost by {name}", _cost_chart(parts), note))
    return charts


def _index_chart(columns: list[dict[str, Any]]) -> Figure:
    columns = columns[:_MOST_RANKED]
    names, indexes = ([each[key] for each in columns] for key in ("column", "stability_index"))
    colours = [RED if each["moved"] else GREY for each in columns]
    return drawing.coloured_bars(names, np.round(indexes, 3), "population stability index", colours)


def _bins_chart(bins: list[dict[str, Any]]) -> Figure:
    figure, axes = rows_canvas([each["bin"] for each in bins], "share of rows")
    rows = np.arange(len(bins))
    was = axes.barh(rows - 0.19, [each["share_in_training"] for each in bins], 0.38, color=GREY)
    now = axes.barh(rows + 0.19, [each["share"] for each in bins], 0.38, color=BLUE)
    drawing.number_ticks(axes.xaxis, percent=True)
    legend(figure, [(was[0], "in training"), (now[0], "in these rows")])
    return figure


def _cost_chart(parts: list[dict[str, Any]]) -> Figure:
    figure, axes = rows_canvas([each["name"] for each in parts], "cost per row")
    stated, real, ends = (
        np.array([each[key] for each in parts], dtype=float)
        for key in ("stated_cost", "cost", "cost_interval")
    )
    rows = np.arange(len(parts))
    axes.hlines(rows, ends[:, 0], ends[:, 1], color=BLUE, alpha=0.3, linewidth=2.5)
    (points,) = axes.plot(real, rows, "o", color=BLUE, markersize=5)
    (marks,) = axes.plot(stated, rows, "|", color=RED, markersize=10, markeredgewidth=2)
    entries = [(marks, "stated"), (points, "real")]
    legend(figure, entries if np.isfinite(real).any() else entries[:1])
    return figure
