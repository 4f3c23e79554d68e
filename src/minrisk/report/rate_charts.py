"""Charts of what is known about rates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.report import drawing
from minrisk.report.drawing import BLUE, GREY, INK, RED, canvas, colour, legend, vector

Distribution = Any  # a `Beta`, `Gamma` or `Mean`, which lie above this package

_TAIL = 1e-4  # of a distribution, left outside its chart
_MOST_BARS = 120


class Scale(NamedTuple):
    """The axis along which rates lie."""

    title: str
    percent: bool
    marks_zero: bool = False


def scale_of(family: str, noun: str = "mean") -> Scale:
    title = {"beta": "rate", "gamma": "events per unit of exposure"}.get(family, noun)
    return Scale(title, percent=family == "beta")


def posterior_chart(
    posterior: Distribution, level: float = 0.95, names: Sequence[object] | None = None
) -> Figure:
    """One rate's prior, likelihood and posterior, or several rates' posteriors, overlaid.

    The interval of that `level` is shaded.
    """
    rates, scale = _in_a_row(posterior), scale_of(posterior.family)
    figure, axes = canvas(scale.title)
    lows, highs = rates.interval(level)
    single, (starts, stops) = len(lows) == 1, rates.interval(1 - 2 * _TAIL)
    low, high = starts.min(), stops.max()
    likelihood = rates.likelihood if single else None
    if likelihood is not None:
        low, high = min(low, likelihood.ppf(0.01)[0]), max(high, likelihood.ppf(0.99)[0])
    margin = 0.15 * (high - low)
    low, high = max(low - margin, rates[0].ppf(0)), min(high + margin, rates[0].ppf(1))
    own = np.linspace(starts, stops, 120).ravel()  # lest a narrow peak fall between the points
    x = np.union1d(np.linspace(low, high, 240), np.r_[own, lows, highs])
    densities = _density(rates, x)
    entries: list[tuple[Any, object]] = []
    for k, name in enumerate(_names(names, len(lows))):
        inside = (lows[k] <= x) & (x <= highs[k])
        shade = axes.fill_between(
            x[inside], densities[inside, k], color=colour(k), alpha=0.16, lw=0
        )
        (line,) = axes.plot(x, densities[:, k], color=colour(k), linewidth=1.8, zorder=3)
        entries.append((line, "posterior" if single else name))
    # A density may be infinite at an end of its range, so the height comes from further in.
    top = np.nanmax(rates.pdf(rates.ppf(np.linspace(0.05, 0.95, 19)[:, None])))
    if single:
        entries = [*_ingredients(axes, rates, likelihood, x, top), *entries]
        entries.append((shade, f"{level * 100:g}% interval"))
        if likelihood is not None:
            top = max(top, min(np.nanmax(_density(likelihood, x)), 3 * top))
    axes.set_ylim(0, 1.12 * top if 0 < top < np.inf else 1)
    axes.set_yticks([])
    axes.margins(x=0)
    drawing.number_ticks(axes.xaxis, percent=scale.percent)
    legend(figure, entries)
    return figure


def _ingredients(
    axes: Axes, posterior: Distribution, likelihood: Distribution | None, x: Floats, top: float
) -> list[tuple[Any, object]]:
    """Draw the prior and the likelihood."""
    prior = posterior.prior
    if prior is None:
        return []
    if prior.family == "beta" or prior.rate.all():
        heights, name = _density(prior, x), "prior"
    else:  # an improper Gamma has a shape but no height
        with np.errstate(divide="ignore"):
            heights, name = 0.1 * top * (x / posterior.mean) ** (prior.shape - 1), "prior (shape)"
    entries: list[tuple[Any, object]] = [(axes.plot(x, heights, color=GREY, lw=1.6)[0], name)]
    if likelihood is not None:
        (line,) = axes.plot(x, _density(likelihood, x), color=RED, lw=1.4, ls="--", zorder=4)
        entries.append((line, "likelihood"))
    return entries


def _density(rates: Distribution, x: Floats) -> Floats:
    """[point, rate], with a gap where it is infinite."""
    heights = rates.pdf(x[:, None])
    return np.where(np.isfinite(heights), heights, np.nan)


def predictive_chart(
    chances: ArrayLike, title: str = "count", names: Sequence[object] | None = None
) -> Figure:
    """The chances of 0, 1, 2, ... that `predictive` gives, for one rate or for several."""
    rows = np.array([vector(row, "chances") for row in np.atleast_2d(np.asarray(chances))])
    likely = np.flatnonzero((rows >= 1e-3 * rows.max(axis=1, keepdims=True)).any(axis=0))
    counts = np.arange(max(likely[0] - 1, 0), min(likely[-1] + 2, rows.shape[1]))
    figure, axes = canvas(title, "chance", percent="y")
    if len(rows) == 1 and len(counts) <= _MOST_BARS:
        axes.bar(counts, rows[0, counts], color=BLUE, width=0.75)
    else:
        style = "o-" if len(counts) <= _MOST_BARS else "-"
        lines = [
            axes.plot(counts, row[counts], style, color=colour(k), markersize=2.5, lw=1.2)[0]
            for k, row in enumerate(rows)
        ]
        if len(rows) > 1:
            legend(figure, zip(lines, _names(names, len(rows)), strict=True))
    axes.set_ylim(bottom=0)
    drawing.number_ticks(axes.xaxis, whole=True)
    return figure


def interval_chart(
    posterior: Distribution,
    level: float = 0.95,
    names: Sequence[object] | None = None,
    raw: ArrayLike | None = None,
) -> Figure:
    """Each group's estimate and interval, beside the `raw` rate that its counts alone give."""
    rates, scale = _in_a_row(posterior), scale_of(posterior.family)
    labels = _names(names, rates.mean.size)
    return estimates_chart(labels, rates.mean, rates.interval(level), level, scale, raw=raw)


def estimates_chart(
    names: Sequence[object],
    means: Any,
    ends: Any,
    level: float,
    scale: Scale,
    colours: Sequence[str] | None = None,
    raw: ArrayLike | None = None,
) -> Figure:
    """A row for each name, with a dot at its mean and a bar between its two `ends`."""
    rows = np.arange(len(names))
    figure, axes = drawing.rows_canvas(names, scale.title)
    bars = axes.hlines(rows, *ends, color=colours or BLUE, alpha=0.3, linewidth=5)
    entries: list[tuple[Any, object]] = []
    if colours:  # each row's name is then its key
        axes.scatter(means, rows, s=25, color=colours, zorder=3)
    else:
        (dots,) = axes.plot(means, rows, "o", color=BLUE, markersize=5, zorder=3)
        entries = [(dots, "estimate"), (bars, f"{level * 100:g}% interval")]
    if raw is not None:
        seen = np.asarray(raw, dtype=float)  # NaN for a group with no trials
        if seen.shape != rows.shape:
            raise MinriskError(f"Expected {len(rows):,} raw rates, but got {seen.size:,}.")
        axes.hlines(rows, seen, means, color=INK, linewidth=0.6)
        (rings,) = axes.plot(seen, rows, "o", color=RED, markerfacecolor="none", markersize=7)
        entries.append((rings, "raw mean" if scale.title.startswith("mean") else "raw rate"))
    if scale.marks_zero:
        axes.axvline(0, color=INK, linewidth=0.8)
    drawing.number_ticks(axes.xaxis, percent=scale.percent)
    if entries:
        legend(figure, entries)
    return figure


def grade_chart(grades: Sequence[float], counts: ArrayLike, names: Sequence[object]) -> Figure:
    """Each group's share of every grade, as bars side by side."""
    table = np.asarray(counts, dtype=float)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
    figure, axes = canvas("rating", "share", percent="y")
    width = 0.8 * np.diff(np.unique(grades)).min() / len(shares)
    offsets = width * (np.arange(len(shares)) - (len(shares) - 1) / 2)
    bars = [
        axes.bar(grades + offset, row, width, color=colour(k))[0]
        for k, (offset, row) in enumerate(zip(offsets, shares, strict=True))
    ]
    drawing.number_ticks(axes.xaxis, whole=not np.mod(grades, 1).any())
    if len(bars) > 1:
        legend(figure, zip(bars, names, strict=True))
    return figure


def _in_a_row(posterior: Distribution) -> Distribution:
    """A lone rate, or an array of any shape, as a list."""
    return posterior[np.ones(np.shape(posterior.mean), dtype=bool)]


def _names(names: Sequence[object] | None, rates: int) -> Sequence[object]:
    if names is not None and len(names) != rates:
        raise MinriskError(f"There are {rates:,} rates, but names has {len(names):,}.")
    return range(rates) if names is None else list(names)
