"""Curves over every threshold: ROC, gains and net benefit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.report.drawing import GREY, INK, canvas, colour, legend, vector

_MARKERS = "oDs^"
_FINEST = 1e-3  # of an axis: less than a pixel, so a curve of a million rows makes a small file


def roc_chart(
    curves: Mapping[Any, tuple[ArrayLike, ArrayLike]],
    marks: Mapping[Any, tuple[float, float]] | None = None,
) -> Figure:
    """ROC curves, over the diagonal of a guess.

    `curves` maps a name to its false positive rates and its true positive rates, in the order of
    the thresholds. `marks` maps a name to one such pair, such as that of the rule in use.
    """
    if not curves:
        raise MinriskError("Give at least one ROC curve.")
    return _chart("false positive rate", "true positive rate", curves, marks)


def gains_chart(
    curves: Mapping[Any, tuple[ArrayLike, ArrayLike]],
    share: float,
    marks: Mapping[Any, tuple[float, float]] | None = None,
    name: object = "the class",
) -> Figure:
    """Cumulative gains: how much of a class is found in the rows that rank highest.

    `curves` and `marks` are as for `roc_chart`, and `share` is how common the class `name` is.
    """
    if not curves or not 0 <= share <= 1:
        raise MinriskError("Give at least one ROC curve, and the class's share from 0 to 1.")

    def gains(false: Any, true: Any) -> Any:
        return share * np.asarray(true) + (1 - share) * np.asarray(false), true

    return _chart(
        "share of rows, from the likeliest down",
        f"share of {name} found",
        {key: gains(*_check_rates(*rates)) for key, rates in curves.items()},
        {key: gains(*rates) for key, rates in (marks or {}).items()},
    )


def _chart(
    x: str,
    y: str,
    curves: Mapping[Any, tuple[ArrayLike, ArrayLike]],
    marks: Mapping[Any, tuple[float, float]] | None,
) -> Figure:
    figure, axes = canvas(x, y, percent="xy")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
    entries: list[tuple[Any, object]] = []
    for k, (name, rates) in enumerate(curves.items()):
        (line,) = axes.plot(*_visible_points(*_check_rates(*rates)), color=colour(k), linewidth=1.8)
        entries.append((line, name))
    for k, (name, (false, true)) in enumerate((marks or {}).items()):
        marker = _MARKERS[k % len(_MARKERS)]
        (dot,) = axes.plot(*_check_rates([false], [true]), marker, color=INK, mfc="w" if k else INK)
        entries.append((dot, name))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.03))
    legend(figure, entries)
    return figure


def _check_rates(false: ArrayLike, true: ArrayLike) -> tuple[Floats, Floats]:
    x = vector(false, "false positive rates")
    y = vector(true, "true positive rates", len(x))
    if (np.abs(np.append(x, y) - 0.5) > 0.5 + _FINEST).any():  # a sum may round to just over 1
        raise MinriskError("The rates of an ROC curve must be from 0 to 1.")
    return x, y


def _visible_points(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The ends, and the points on either side of each visible step."""
    steps = np.diff((x + y) // _FINEST) != 0
    kept = np.r_[True, steps] | np.r_[steps, True]
    return x[kept], y[kept]


def decision_curve_chart(
    thresholds: Floats, benefits: Mapping[Any, Floats], of_all: Floats, cutoff: float | None
) -> Figure:
    """Each model's net benefit, beside treating all and none, as far as any model has some."""
    figure, axes = canvas("threshold probability", "net benefit", percent="x")
    entries: list[tuple[Any, object]] = []
    for k, (name, benefit) in enumerate(benefits.items()):
        entries.append((axes.plot(thresholds, benefit, color=colour(k), linewidth=1.8)[0], name))
    entries.append((axes.plot(thresholds, of_all, color=GREY, linestyle="--")[0], "treat all"))
    entries.append((axes.axhline(0, color=INK, linewidth=1), "treat none"))
    if cutoff is not None:
        entries.append((axes.axvline(cutoff, color=INK, linestyle=":"), "your costs"))
    best = np.max([of_all, *benefits.values()], axis=0)
    top = max(best.max(), 1e-3)
    last = max(thresholds[best > 0.01 * top].max(initial=0), cutoff or 0)
    axes.set(xlim=(0, min(1.2 * last + 0.05, 1)), ylim=(-0.15 * top, 1.1 * top))
    legend(figure, entries)
    return figure
