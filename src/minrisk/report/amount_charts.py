"""The charts of decided amounts: what was foreseen beside what came, and how often it held."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.report.drawing import BLUE, GREY, INK, RED, canvas, legend, number_ticks
from minrisk.summary import Chart

_GROUPS = 50  # of neighbouring rows, whose quantiles are averaged into a point of the fan


def fan_chart(real: Floats, decisions: Floats, quantiles: Sequence[Floats], name: str) -> Chart:
    """`quantiles` has each row's at 5%, 10%, 25%, 50%, 75%, 90% and 95%."""
    figure, axes = canvas("rows, from the lowest forecast to the highest", name)
    order = np.argsort(np.mean(quantiles, axis=0), kind="stable")
    places = (np.arange(len(order)) + 0.5) / len(order)
    lines = np.array([places, decisions[order], *(each[order] for each in quantiles)])
    groups = np.array_split(lines, min(_GROUPS, len(order)), axis=1)
    x, decided, *fan = np.transpose([group.mean(axis=1) for group in groups])
    bands = [
        axes.fill_between(x, fan[k], fan[-1 - k], color=colour, linewidth=0)
        for k, colour in enumerate(["#d9eaf4", "#b3d5e8", "#80b9d9"])
    ]
    (dots,) = axes.plot(places, real[order], ".", color=INK, markersize=2, alpha=0.5)
    (line,) = axes.plot(x, decided, color=RED, linewidth=1.5)
    # A few wild amounts would flatten the fan.
    low, high = min(fan[0].min(), decided.min()), max(fan[-1].max(), decided.max())
    if reach := (high - low) / 2:
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, low - reach), min(top, high + reach))
    number_ticks(axes.xaxis, percent=True)
    legend(
        figure, zip([dots, line, *bands], ["real", "decision", "90%", "80%", "50%"], strict=True)
    )
    note = "Each dot is a held-out row's amount. The bands are the intervals that were stated."
    return Chart("The forecasts, and what came", figure, note)


def calibration_chart(quantiles: list[dict[str, Any]]) -> Chart:
    figure, axes = canvas("stated quantile", "share of amounts below it")
    levels, below, at = (
        np.array([q[k] for q in quantiles]) for k in ("level", "below", "at_or_below")
    )
    (ideal,) = axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
    axes.vlines(levels, below, at, color=BLUE, alpha=0.3, linewidth=2.5)
    (points,) = axes.plot(levels, (below + at) / 2, "o", color=BLUE, markersize=5)
    for axis in axes.xaxis, axes.yaxis:
        number_ticks(axis, percent=True)
    legend(figure, [(points, "a quantile"), (ideal, "as stated")])
    note = (
        "A bar spans the amounts that equal the quantile. Each point or bar should touch the line."
    )
    return Chart("Do the quantiles hold?", figure, note)
