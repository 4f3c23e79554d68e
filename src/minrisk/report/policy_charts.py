"""The charts of a policy that was judged on a log of actions."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from minrisk.report.drawing import (
    BLUE,
    GREY,
    HEIGHT,
    RED,
    canvas,
    legend,
    number_ticks,
    rows_canvas,
)


def qini_chart(points: list[dict[str, Any]], treated: float, gain: float) -> Figure:
    """The gain against the share of the rows that are treated, with the policy's own."""
    figure, axes = canvas("share of rows treated", "gain per row")
    shares, gains, ends = ([p[key] for p in points] for key in ("share", "gain", "gain_interval"))
    axes.fill_between(shares, *np.transpose(ends), color=BLUE, alpha=0.15, linewidth=0)
    (chance,) = axes.plot([0, 1], [0, gains[-1]], color=GREY, linewidth=1, linestyle="--")
    (curve,) = axes.plot(shares, gains, color=BLUE)
    (own,) = axes.plot([treated], [gain], "o", color=RED)
    number_ticks(axes.xaxis, percent=True)
    legend(figure, [(curve, "the best first"), (chance, "at random"), (own, "the policy")])
    return figure


def savings_chart(ways: list[dict[str, Any]]) -> Figure:
    """A point and an interval for each way."""
    figure, axes = rows_canvas([way["way"] for way in ways], "saving per row")
    rows, ends = np.arange(len(ways)), np.array([way["saving_interval"] for way in ways])
    axes.axvline(0, color=GREY, linewidth=1)
    axes.hlines(rows, ends[:, 0], ends[:, 1], color=BLUE, alpha=0.3, linewidth=2.5)
    axes.plot([way["saving"] for way in ways], rows, "o", color=BLUE, markersize=5)
    figure.set_figheight(max(figure.get_figheight(), HEIGHT))
    return figure
