"""The pages of `rate` and `compare`, and their tables in a notebook."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from minrisk.report import rate_charts as charts
from minrisk.report.drawing import GREY, colour
from minrisk.report.page import house_style, render, save_page

if TYPE_CHECKING:
    from minrisk.rates.distribution import Distribution
    from minrisk.rates.text.wording import Text

_OVERLAID = 6
_IN_ROWS = 24
_EXPECTED = 5  # at least, in a prediction whose size the user left open
_LONGEST_PREDICTION = 100_000


@house_style()
def save_estimate(
    path: str | os.PathLike[str],
    rates: Distribution,
    figures: Mapping[str, Any],
    columns: Mapping[str, Any],
    text: Text,
) -> None:
    """`figures` are the result's `to_dict`, and `columns` have a value for every group."""
    order = np.argsort(-columns["mean"], kind="stable")
    listed, overlaid = (
        order[:most] if "top" in figures else _spread(order, most) for most in (_IN_ROWS, _OVERLAID)
    )
    intervals = charts.estimates_chart(
        [columns["name"][i] for i in listed],
        columns["mean"][listed],
        [end[listed] for end in columns["interval"]],
        figures["level"],
        charts.scale_of(rates.family, text.noun),
        raw=columns["raw"][listed],
    )
    page = render(
        "rate.html",
        figures=figures,
        columns=columns,
        text=text,
        highest=order[0],
        lowest=order[-1],
        listed=len(listed),
        intervals=intervals,
        **_overlays(rates, figures, columns, overlaid),
    )
    save_page(path, page)


@house_style()
def save_comparison(
    path: str | os.PathLike[str], rates: Distribution, figures: Mapping[str, Any], text: Text
) -> None:
    """`figures` are the result's `to_dict`."""
    variants, level = figures["variants"], figures["level"]
    columns = {key: [variant[key] for variant in variants] for key in variants[0]}
    order = np.argsort(columns["expected_loss"], kind="stable")
    listed, overlaid = np.sort(order[:_IN_ROWS]), np.sort(order[:_OVERLAID])
    # A variant has one colour in every chart: that of its curve, or grey if it has none.
    colours = {i: colour(k) for k, i in enumerate(overlaid)}

    def cells(key: str, which: Any) -> Any:
        return [colours.get(i, GREY) if key == "colour" else columns[key][i] for i in which]

    def in_rows(middle: str, interval: str, scale: charts.Scale, which: Any) -> Figure:
        ends = np.array(cells(interval, which), dtype=float).T  # an end that is None is not drawn
        names, shades = cells("name", which), cells("colour", which)
        return charts.estimates_chart(names, cells(middle, which), ends, level, scale, shades)

    rivals = [i for i in listed if columns["name"][i] != figures["baseline"]]
    scale = charts.scale_of(rates.family, text.noun)
    gap = scale._replace(title=f"difference in {scale.title}", marks_zero=True)
    page = render(
        "compare.html",
        figures=figures,
        text=text,
        best=columns["name"].index(figures["best"]),
        colour=colours[order[0]],
        listed=len(listed),
        chances=charts.chance_chart(*(cells(key, listed) for key in ("name", "p_best", "colour"))),
        intervals=in_rows("mean", "interval", scale, listed),
        differences=in_rows("difference", "difference_interval", gap, rivals),
        **_overlays(rates, figures, columns, overlaid),
    )
    save_page(path, page)


def notebook_html(
    title: str, header: Sequence[str], rows: Sequence[Any], total: int, notes: Sequence[str] = ()
) -> str:
    """A table of the first `rows` of `total`, which the notebook styles itself."""
    tables = [(header, rows, total - len(rows))] if rows else []
    return render("notebook.html", title=title, tables=tables, notes=notes)


def _spread(order: Any, count: int) -> Any:
    """At most `count` of the ranked groups, evenly spaced from the first to the last."""
    return order[np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(int)]


def _overlays(
    rates: Distribution, figures: Mapping[str, Any], columns: Mapping[str, Any], which: Any
) -> dict[str, Any]:
    """The charts in which each group is a curve."""
    shown, names = rates[which], [columns["name"][i] for i in which]
    predictive = grades = None
    if "grades" in figures:
        counts = [columns["rating_counts"][i] for i in which]
        grades = charts.grade_chart(figures["grades"], counts, names)
    elif rates.family != "mean":
        predictive = charts.predictive_chart(*_prediction(shown, figures.get("next")), names)
    densities = charts.posterior_chart(shown, figures["level"], names)
    return {
        "overlaid": len(names),
        "densities": densities,
        "predictive": predictive,
        "grades": grades,
    }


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
