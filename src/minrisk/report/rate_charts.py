"""Charts of what is known about rates."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from minrisk.errors import MinriskError
from minrisk.rates.beta import Beta
from minrisk.rates.distribution import Distribution
from minrisk.rates.gamma import Gamma
from minrisk.report import drawing
from minrisk.report.drawing import BLUE, GREY, INK, RED, Floats, canvas, colour, legend, vector

_Rates = TypeVar("_Rates", bound=Distribution)

_TAIL = 1e-4  # of a distribution, left outside its chart
_MOST_BARS = 120


def posterior_chart(
    posterior: Beta | Gamma, level: float = 0.95, names: Sequence[object] | None = None
) -> Figure:
    """One rate's prior, likelihood and posterior, or several rates' posteriors, overlaid.

    The interval of that `level` is shaded.
    """
    rates = selected(posterior)
    figure, axes = canvas("rate" if isinstance(rates, Beta) else "events per unit of exposure")
    lows, highs = rates.interval(level)
    single, (starts, stops) = len(lows) == 1, rates.interval(1 - 2 * _TAIL)
    low, high = starts.min(), stops.max()
    # The likelihood, scaled to an area of 1, is the posterior under a flat prior.
    likelihood = None
    if single and rates._size.all():
        likelihood = type(rates).uniform()._plus(rates._count, rates._size)
        low, high = min(low, likelihood.ppf(0.01)[0]), max(high, likelihood.ppf(0.99)[0])
    margin = 0.15 * (high - low)
    low, high = max(low - margin, 0), min(high + margin, 1 if isinstance(rates, Beta) else np.inf)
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
    drawing.number_ticks(axes.xaxis, percent=isinstance(rates, Beta))
    legend(figure, entries)
    return figure


def _ingredients(
    axes: Axes, posterior: Beta | Gamma, likelihood: Beta | Gamma | None, x: Floats, top: float
) -> list[tuple[Any, object]]:
    """Draw the prior and the likelihood."""
    first, second = (float(parameter[0]) for parameter in posterior._prior)
    if second:
        heights, name = _density(type(posterior)(first, second), x), "prior"
    else:  # an improper Gamma has a shape but no height
        with np.errstate(divide="ignore"):
            heights, name = 0.1 * top * (x / posterior.mean) ** (first - 1), "prior (shape)"
    entries: list[tuple[Any, object]] = [(axes.plot(x, heights, color=GREY, lw=1.6)[0], name)]
    if likelihood is not None:
        (line,) = axes.plot(x, _density(likelihood, x), color=RED, lw=1.4, ls="--", zorder=4)
        entries.append((line, "likelihood"))
    return entries


def _density(rates: Beta | Gamma, x: Floats) -> Floats:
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
    figure, axes = canvas(title, "chance")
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
    drawing.number_ticks(axes.yaxis, percent=True)
    return figure


def interval_chart(
    posterior: Beta | Gamma,
    level: float = 0.95,
    names: Sequence[object] | None = None,
    raw: ArrayLike | None = None,
) -> Figure:
    """Each group's estimate and interval, beside the `raw` rate that its counts alone give."""
    rates = selected(posterior)
    rows, is_share = np.arange(rates.mean.size), isinstance(rates, Beta)
    title = "rate" if is_share else "events per unit of exposure"
    figure, axes = drawing.rows_canvas(_names(names, len(rows)), title)
    bars = axes.hlines(rows, *rates.interval(level), color=BLUE, alpha=0.3, linewidth=5)
    (means,) = axes.plot(rates.mean, rows, "o", color=BLUE, markersize=5, zorder=3)
    entries: list[tuple[Any, object]] = [(means, "estimate"), (bars, f"{level * 100:g}% interval")]
    if raw is not None:
        seen = np.asarray(raw, dtype=float)  # NaN for a group with no trials
        if seen.shape != rows.shape:
            raise MinriskError(f"Expected {len(rows):,} raw rates, but got {seen.size:,}.")
        axes.hlines(rows, seen, rates.mean, color=INK, linewidth=0.6)
        (rings,) = axes.plot(seen, rows, "o", color=RED, markerfacecolor="none", markersize=7)
        entries.append((rings, "raw rate"))
    drawing.number_ticks(axes.xaxis, percent=is_share)
    legend(figure, entries)
    return figure


def selected(posterior: _Rates, positions: Any = slice(None)) -> _Rates:
    """Some of an array's rates, with their priors and counts. A lone rate becomes an array."""
    parts = np.broadcast_arrays(*posterior._prior, posterior._count, posterior._size)
    first, second, count, size = (part.ravel()[positions] for part in parts)
    return object.__new__(type(posterior))._hold((first, second), count, size)


def _names(names: Sequence[object] | None, rates: int) -> Sequence[object]:
    if names is not None and len(names) != rates:
        raise MinriskError(f"There are {rates:,} rates, but names has {len(names):,}.")
    return range(rates) if names is None else list(names)
