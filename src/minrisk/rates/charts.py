"""The charts on the pages of `rate` and `compare`, each with its title and note."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from minrisk.errors import quoted
from minrisk.rates.distribution import Distribution
from minrisk.rates.figures import Columns, Figures
from minrisk.rates.spelling import percent
from minrisk.rates.wording import noun
from minrisk.report import rate_charts as draw
from minrisk.report.drawing import GREY, colour, coloured_bars
from minrisk.summary import Chart

_OVERLAID = 6
_IN_ROWS = 24
_EXPECTED = 5  # at least, in a prediction whose size the user left open
_LONGEST_PREDICTION = 100_000


def estimate_charts(
    rates: Distribution, setting: Figures, columns: Columns, raw: Any
) -> list[Chart]:
    """The charts of an estimate, whose `columns` and `raw` rates have a value for every group."""
    order, what = np.argsort(-columns["mean"], kind="stable"), noun(setting)
    listed, overlaid = (
        order[:most] if "top" in setting else _pick_evenly(order, most)
        for most in (_IN_ROWS, _OVERLAID)
    )
    which = "the best" if "top" in setting else "spread evenly over the ranking"
    curves = _curves(rates, setting, columns, overlaid, which)
    if len(order) == 1 and "rank" not in columns:
        return curves
    figure = draw.estimates_chart(
        [columns["name"][i] for i in listed],
        columns["mean"][listed],
        [end[listed] for end in columns["interval"]],
        setting["level"],
        draw.scale_of(rates.family, what),
        raw=raw[listed],
    )
    note = f"{_some(listed, columns, which)}The fewer the counts, the wider the interval."
    return [Chart(f"Raw {what}s and estimates", figure, note), *curves]


def comparison_charts(
    rates: Distribution, setting: Figures, columns: Columns, lowest: bool
) -> list[Chart]:
    """The charts of a comparison, whose `columns` have a value for every variant."""
    order, what = np.argsort(columns["expected_loss"], kind="stable"), noun(setting)
    listed, overlaid = np.sort(order[:_IN_ROWS]), np.sort(order[:_OVERLAID])
    # A variant has one colour in every chart: that of its curve, or grey if it has none.
    colours = {i: colour(k) for k, i in enumerate(overlaid)}

    def labels(which: Any) -> tuple[list[Any], list[str]]:
        return [columns["name"][i] for i in which], [colours.get(i, GREY) for i in which]

    def in_rows(middle: str, interval: str, scale: draw.Scale, which: Any) -> Figure:
        names, shades = labels(which)
        ends = np.array(columns[interval])[:, which]
        ends[np.isinf(ends)] = np.nan  # which is not drawn
        means = columns[middle][which]
        return draw.estimates_chart(names, means, ends, setting["level"], scale, shades)

    rivals = [i for i in listed if columns["name"][i] != setting["baseline"]]
    scale = draw.scale_of(rates.family, what)
    gap = scale._replace(title=f"difference in {scale.title}", marks_zero=True)
    names, shades = labels(listed)
    percents = np.round(100 * columns["p_best"][listed], 2)
    return [
        Chart(
            "Against the baseline",
            in_rows("difference", "difference_interval", gap, rivals),
            f"A bar that crosses 0 leaves open which way the variant differs from "
            f"{quoted(setting['baseline'])}.",
        ),
        Chart(
            "Estimates",
            in_rows("mean", "interval", scale, listed),
            f"Each {what} lies on its bar with a chance of {percent(setting['level'])}.",
        ),
        *_curves(rates, setting, columns, overlaid, "the leaders"),
        Chart(
            "Which is best?",
            coloured_bars(names, percents, "chance of being best, %", shades),
            f"{_some(listed, columns, 'the leaders')}"
            f"The chance that each has the {'lowest' if lowest else 'highest'} {what}.",
        ),
    ]


def _some(shown: Any, columns: Columns, which: str) -> str:
    return f"These {len(shown)} are {which}. " if len(shown) < len(columns["name"]) else ""


def _pick_evenly(order: Any, count: int) -> Any:
    """At most `count` of the ranked groups, evenly spaced from the first to the last."""
    return order[np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(int)]


def _curves(
    rates: Distribution, setting: Figures, columns: Columns, shown: Any, which: str
) -> list[Chart]:
    """The charts in which each group is a curve: its rate, and then its outcomes."""
    rates, names, level = rates[shown], [columns["name"][i] for i in shown], setting["level"]
    note = f"{_some(shown, columns, which)}The shading holds {percent(level)} of a curve."
    title = f"What {'each' if len(names) > 1 else 'the'} {noun(setting)} may be"
    charts = [Chart(title, draw.posterior_chart(rates, level, names), note)]
    if "grades" in setting:
        figure = draw.grade_chart(setting["grades"], columns["rating_counts"][shown], names)
        charts.append(Chart("The ratings", figure, "The share that each grade was given."))
    elif rates.family != "mean":
        figure = draw.predictive_chart(*_prediction(rates, setting.get("next")), names)
        note = "This allows for chance in independent trials, and for doubt about the rate."
        charts.append(Chart("What to expect next", figure, note))
    return charts


def _prediction(rates: Any, size: float | None) -> tuple[Any, str]:
    """The chance of each count, and what is counted."""
    if rates.family == "beta":
        size = size or min(_round_size(np.minimum(rates.mean, 1 - rates.mean)), _LONGEST_PREDICTION)
        return rates.predictive(int(size)), f"successes in {size:,.0f} more trials"
    size = size or _round_size(rates.mean)
    expected = rates.ppf(1 - 1e-4).max() * size
    most = min(expected + 5 * expected**0.5 + 5, 10 * _LONGEST_PREDICTION)
    return rates.predictive(int(most), size), f"events in {size:,g} more exposure"


def _round_size(rates: Any) -> float:
    """The power of ten in which the highest of these rates gives a few counts."""
    return float(10 ** np.ceil(np.log10(_EXPECTED / max(rates.max(), 1e-300))))
