"""Charts of a classifier's held-out rows: are its probabilities true, and what do they cost?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from minrisk.arrays import Floats, members
from minrisk.decision.metrics import Mean, Share, Weights
from minrisk.errors import MinriskError
from minrisk.report import drawing
from minrisk.report.drawing import BLUE, GREY, INK, RED, canvas, colour, legend, vector

_BINS = 10
_FEWEST_IN_A_BIN = 10
_ODDS_TICKS = {0.001: "0.1%", 0.02: "2%", 0.5: "50%", 0.98: "98%", 0.999: "99.9%"}
_REACH = 9.3  # log odds: a little past one in ten thousand
_FACTOR_TICKS = 1.05, 1.1, 1.2, 1.5, 2, 3, 5, 10, 30, 100, 1e3, 1e4, 1e6
_INCURRED: dict[str, Any] = {"color": BLUE, "linewidth": 1.8}
_EXPECTED: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}


def reliability_chart(
    stated: ArrayLike, outcomes: ArrayLike, weights: ArrayLike | None = None
) -> Figure:
    """What happened against what was stated, for groups of rows, with 95% intervals.

    Give probabilities and whether each came true, or risks and the costs that were incurred.
    """
    said = vector(stated, "stated")
    seen, weight = vector(outcomes, "outcomes", len(said)), _weights(weights, len(said))
    chances = bool(np.asarray(outcomes).dtype == bool)
    said, seen, weight = (values[weight > 0] for values in (said, seen, weight))
    x, estimates = [], []
    for rows in members(_groups(said)).values():
        own = Weights.of(weight[rows])
        x.append(Mean.of(said[rows], own).value)
        mean, trials = Mean.of_costs(seen[rows], own), own.values.sum() ** 2 / own.squares.sum()
        estimates.append((Share(mean.value, trials) if chances else mean).estimate)
    y, *ends = np.transpose(estimates)
    return calibration_chart(np.array(x), y, ends, chances)


def calibration_chart(x: Any, y: Any, interval: Any, chances: bool = True) -> Figure:
    """What happened, `y` with its `interval`, against the chances or costs `x` that were stated."""
    if chances:
        figure, axes = canvas("stated probability", "share that came true", percent="xy")
    else:
        figure, axes = canvas("stated cost", "incurred cost")
    ends = [0, 1] if chances else [min(x.min(), 0), x.max()]
    (ideal,) = axes.plot(ends, ends, color=GREY, linewidth=1, linestyle="--")
    axes.vlines(x, *interval, color=BLUE, alpha=0.3, linewidth=2.5)
    (points,) = axes.plot(x, y, "o", color=BLUE, markersize=5)
    legend(figure, [(points, "a group of rows"), (ideal, "as stated")])
    return figure


def _groups(values: Floats) -> Any:
    """Bins of equal width, with a thin one joined to the next, so that no point is one row."""
    edges = np.linspace(values.min(), values.max(), _BINS + 1)[1:-1]
    bins = np.searchsorted(edges, values)
    joined, group, held, left = [], 0, 0, len(values)
    for size in np.bincount(bins):
        joined.append(group)
        held, left = held + size, left - size
        if min(held, left) >= _FEWEST_IN_A_BIN:
            group, held = group + 1, 0
    return np.array(joined)[bins]


def threshold_chart(
    probabilities: ArrayLike,
    above: ArrayLike,
    below: ArrayLike,
    name: object = "the class",
    cutoff: float | None = None,
    weights: ArrayLike | None = None,
) -> Figure:
    """The mean cost at every threshold on the probability of the class `name`.

    A row costs its `above` where its probability reaches the threshold, and else its `below`.
    `cutoff` marks the threshold in use.
    """
    p = vector(probabilities, "probabilities")
    weight, order = _weights(weights, len(p)), np.argsort(p)
    taken, left = (vector(c, "costs", len(p)) * weight for c in (above, below))
    costs = taken.sum() + np.r_[0, np.cumsum((left - taken)[order])]
    marks = [] if cutoff is None else [cutoff]
    thresholds = np.union1d(expit(np.linspace(-_REACH, _REACH, 373)), marks)
    figure, axes = canvas(f"threshold on the probability of {name}", "cost per row")
    curve = costs[np.searchsorted(p[order], thresholds)]
    axes.plot(_log_odds(thresholds), curve, color=BLUE, linewidth=1.8)
    for mark in marks:
        axes.axvline(_log_odds(mark).item(), color=RED, linewidth=0.8, alpha=0.6)
        (dot,) = axes.plot(_log_odds(mark), curve[thresholds == mark], "o", color=RED, zorder=3)
        legend(figure, [(dot, f"the threshold in use, {mark * 100:.{3 if mark < 0.99 else 6}g}%")])
    # A costly end would flatten the valley, which is what the reader is looking for.
    least, ends = curve.min(), costs[[0, -1]]
    floor = min(least, 0)
    roof = max(least + 1.6 * (ends.min() - least), least + (least - floor))
    roof = min(curve.max(), max([roof, *curve[np.isin(thresholds, marks)]]))
    if roof > floor:
        margin = 0.05 * (roof - floor)
        axes.set_ylim(floor - margin if floor < 0 else floor, roof + margin)
    _odds_axis(axes)
    return figure


def capacity_chart(
    savings: ArrayLike,
    taken: ArrayLike,
    left: ArrayLike,
    name: object = "the action",
    share: float | None = None,
    weights: ArrayLike | None = None,
) -> Figure:
    """The mean cost if at most a given share of the rows can get the action `name`.

    Rows get it in the order of its expected `savings`, while those are above 0. A row costs its
    `taken` if it does, and else its `left`. `share` marks the capacity in use.
    """
    gains = vector(savings, "savings")
    weight = _weights(weights, len(gains))
    given, refused = (vector(c, "costs", len(gains)) * weight for c in (taken, left))
    _, level = np.unique(-gains[gains > 0], return_inverse=True)  # equal rows share the room
    used, change, expected = (
        np.r_[0, np.cumsum(np.bincount(level, values[gains > 0]))]
        for values in (weight, given - refused, -gains * weight)
    )
    capacities = np.linspace(0, min(1.25 * max(used[-1], share or 0) or 1, 1), 200)
    figure, axes = canvas(f"share of rows that can get {name}", "cost per row", percent="x")
    lines = [
        axes.plot(capacities, refused.sum() + np.interp(capacities, used, values), **style)[0]
        for values, style in ((change, _INCURRED), (expected, _EXPECTED))
    ]
    entries = list(zip(lines, ["incurred", "expected change"], strict=True))
    if share is not None:
        cost = refused.sum() + np.interp(share, used, change)
        entries.append(
            (axes.plot(share, cost, "o", color=RED, zorder=3)[0], f"in use, {share:.1%}")
        )
    axes.set_xlim(left=0)
    legend(figure, entries)
    return figure


def budget_chart(budgets: Floats, incurred: Floats, expected: Floats, in_use: float) -> Figure:
    """The gain at each of some ascending budgets, the last of which buys all that is worth it."""
    figure, axes = canvas("budget", "gain")
    reach = np.r_[budgets, 1.1 * max(budgets[-1], in_use)]
    entries = [
        (axes.plot(reach, np.r_[gains, gains[-1]], **style)[0], name)
        for gains, style, name in [(incurred, _INCURRED, "real"), (expected, _EXPECTED, "expected")]
    ]
    (dot,) = axes.plot(in_use, np.interp(in_use, budgets, incurred), "o", color=RED, zorder=3)
    legend(figure, [*entries, (dot, f"in use, {drawing.figure_of(in_use)}")])
    return figure


def rejection_chart(
    confidence: ArrayLike, wrong: ArrayLike, weights: ArrayLike | None = None
) -> Figure:
    """The error among the rows that are left, as the least confident are set aside."""
    sure = vector(confidence, "confidence")
    weight = _weights(weights, len(sure))
    _, level = np.unique(sure, return_inverse=True)  # equally sure rows leave together
    left, errors = (
        np.cumsum(np.bincount(level, values)[::-1])[::-1]
        for values in (weight, weight * vector(wrong, "errors", len(sure)))
    )
    rejected = np.linspace(0, 0.9, 181)
    error = np.interp(rejected, 1 - left, errors) / (1 - rejected)
    beyond = rejected > 1 - left[-1]
    error[beyond] = errors[-1] / (left[-1] or 1)
    figure, axes = canvas("share of rows set aside", "error among the rest", percent="xy")
    axes.plot(rejected, error, color=BLUE, linewidth=1.8, clip_on=False, zorder=3)
    axes.fill_between(rejected, error, color=BLUE, alpha=0.08, linewidth=0)
    axes.set(xlim=(0, 0.9), ylim=(0, 1.08 * error.max() or 0.01))
    return figure


def score_chart(
    probabilities: Mapping[Any, ArrayLike],
    name: object = "the class",
    cutoffs: Sequence[float] = (),
) -> Figure:
    """For each true class, a histogram of its rows' probabilities of the class `name`."""
    figure, axes = canvas(f"probability of {name}", "count (log scale)")
    edges = np.linspace(-_REACH, _REACH, 32)
    entries: list[tuple[Any, object]] = []
    most = 10
    for k, (label, values) in enumerate(probabilities.items()):
        counts, _ = np.histogram(_log_odds(vector(values, "probabilities")), edges)
        entries.append((axes.stairs(counts, edges, fill=True, color=colour(k), alpha=0.55), label))
        most = max(most, counts.max())
    lines = [axes.axvline(_log_odds(p).item(), color=INK, linewidth=1, ls="--") for p in cutoffs]
    axes.set(yscale="log", ylim=(0.6, 1.3 * most))
    ticks = 10 ** np.arange(len(str(most)))
    axes.set_yticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.yaxis.set_minor_locator(NullLocator())
    _odds_axis(axes)
    legend(figure, entries + [(line, "cutoff") for line in lines[:1]])
    return figure


def evidence_chart(points: Any, evidence: Mapping[Any, ArrayLike], column: object = "") -> Figure:
    """How a column's values move the odds. `evidence` maps a class to its log odds at each point.

    Points that are numbers or NumPy dates give curves, and names give a row each.
    """
    curves = {name: vector(values, "log odds", len(points)) for name, values in evidence.items()}
    if not curves:
        raise MinriskError("Give the evidence for at least one class.")
    kind = np.asarray(points).dtype.kind
    lines = []
    if kind in "fiuM":
        figure, axes = canvas(column, "factor on the odds")
        axes.axhline(0, color=GREY, linewidth=0.8)
        for k, curve in enumerate(curves.values()):
            lines += axes.plot(points, curve, "o-", color=colour(k), markersize=3, linewidth=1.6)
        if kind == "M":
            dates = AutoDateLocator(minticks=2, maxticks=7)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(dates)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
        axes.set_yticks(*_factor_ticks(*axes.get_ylim()))
    else:
        order = np.argsort(-next(iter(curves.values())), kind="stable")
        figure, axes = drawing.rows_canvas([list(points)[i] for i in order], "factor on the odds")
        figure.set_figheight(max(figure.get_figheight(), drawing.HEIGHT))
        axes.axvline(0, color=GREY, linewidth=0.8)
        for k, curve in enumerate(curves.values()):
            axes.hlines(range(len(order)), 0, curve[order], color=colour(k), alpha=0.3, lw=2.5)
            lines += axes.plot(curve[order], range(len(order)), "o", color=colour(k))
        axes.set_xticks(*_factor_ticks(*axes.get_xlim()))
    legend(figure, zip(lines, curves, strict=True))
    return figure


def _factor_ticks(low: float, high: float) -> tuple[list[float], list[str]]:
    """Round factors, such as ×2 and ×1/2, between two log odds."""
    factors = [*_FACTOR_TICKS, *(10.0**power for power in (9, 12, 20, 30, 50, 100, 200, 300))]
    ticks, last = {0.0: "×1"}, 0.0
    for factor in factors:
        if (place := float(np.log(factor))) - last >= (high - low) / 5.5:
            text, last = f"{factor:,g}".replace("e+0", "e").replace("e+", "e"), place
            ticks |= {place: f"×{text}", -place: f"×1/{text}"}
    places = [place for place in sorted(ticks) if low <= place <= high]
    return places, [ticks[place] for place in places]


def _log_odds(probabilities: ArrayLike) -> Floats:
    return np.asarray(logit(np.asarray(probabilities, dtype=float)).clip(-_REACH, _REACH))


def _odds_axis(axes: Axes) -> None:
    axes.set_xticks(_log_odds(list(_ODDS_TICKS)), _ODDS_TICKS.values())
    axes.set_xlim(-_REACH, _REACH)


def _weights(weights: ArrayLike | None, rows: int) -> Floats:
    """Each row's share of the whole."""
    found = np.ones(rows) if weights is None else vector(weights, "weights", rows)
    if found.min() < 0 or not found.any():
        raise MinriskError("Weights must be at least 0, and not all 0.")
    return np.asarray(found / found.sum())


def bins_chart(names: Sequence[str], rates: ArrayLike, points: Sequence[float], x: str) -> Figure:
    """A bar for the rate of each of a scorecard's bins, with the bin's points at its end."""
    lengths = vector(rates, "rates", len(names))
    figure, axes = drawing.rows_canvas(names, x)
    colours = [BLUE if each > 0 else RED if each < 0 else GREY for each in np.round(points, 1)]
    axes.barh(range(len(names)), lengths, height=0.62, color=colours)
    drawing.number_ticks(axes.xaxis, percent=True)
    texts = [f"{each:+z.1f}".removesuffix(".0").replace("-", "−") for each in points]
    drawing.label_rows(axes, lengths, texts)
    return figure
