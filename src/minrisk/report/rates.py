"""The pages of `minrisk rate` and `minrisk compare`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minrisk.rates.beta import Beta
from minrisk.rates.gamma import Gamma
from minrisk.report.drawing import bar_chart
from minrisk.report.page import house_style, render
from minrisk.report.rate_charts import interval_chart, posterior_chart, predictive_chart, selected

_OVERLAID = 6
_IN_ROWS = 24
_EXPECTED = 5  # at least, in a prediction whose size the user left open
_LONGEST_PREDICTION = 100_000


class Worded(NamedTuple):
    """The result as the command prints it, so that the page and the terminal cannot disagree."""

    rate: Callable[[float], str]
    sentences: Sequence[str]
    groups: Sequence[Mapping[str, Any]]  # the figures of those that the table shows
    rows: Sequence[Mapping[str, Any]]  # their cells, by heading


@house_style()
def rate_page(
    posterior: Beta | Gamma, figures: Mapping[str, Any], columns: Mapping[str, Any], worded: Worded
) -> str:
    """`figures` hold for all groups, and `columns` have a value for each."""
    names, level = columns["name"], figures["level"]
    counts, sizes = ("successes", "trials") if "trials" in columns else ("events", "exposure")
    with np.errstate(invalid="ignore"):
        raw = columns[counts] / columns[sizes]
    order = np.argsort(-columns["mean"], kind="stable")
    listed = _spread(order, _IN_ROWS)
    return render(
        "rate.html",
        figures=figures,
        columns=columns,
        worded=worded,
        highest=order[0],
        lowest=order[-1],
        listed=len(listed),
        intervals=interval_chart(
            selected(posterior, listed), level, [names[i] for i in listed], raw[listed]
        ),
        **_overlays(posterior, names, _spread(order, _OVERLAID), level, figures.get("next")),
    )


@house_style()
def compare_page(posterior: Beta | Gamma, figures: Mapping[str, Any], worded: Worded) -> str:
    variants, level = figures["variants"], figures["level"]
    names = [variant["name"] for variant in variants]
    order = np.argsort([variant["expected_loss"] for variant in variants], kind="stable")
    listed = np.sort(order[:_IN_ROWS])
    shown = [names[i] for i in listed]
    chances = [100 * variants[i]["p_best"] for i in listed]
    return render(
        "compare.html",
        figures=figures,
        worded=worded,
        best=names.index(figures["best"]),
        listed=len(listed),
        chances=bar_chart(shown, np.round(chances, 2), "chance of being best, %", figures["best"]),
        intervals=interval_chart(selected(posterior, listed), level, shown),
        **_overlays(posterior, names, np.sort(order[:_OVERLAID]), level, None),
    )


def _spread(order: Any, count: int) -> Any:
    """At most `count` of the ranked groups, evenly spaced from the first to the last."""
    return order[np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(int)]


def _overlays(
    posterior: Beta | Gamma, names: Sequence[str], which: Any, level: float, size: float | None
) -> dict[str, Any]:
    rates, shown = selected(posterior, which), [names[i] for i in which]
    if isinstance(rates, Beta):
        size = size or min(_round_size(np.minimum(rates.mean, 1 - rates.mean)), _LONGEST_PREDICTION)
        chances, title = rates.predictive(int(size)), f"successes in {size:,.0f} more trials"
    else:
        size = size or _round_size(rates.mean)
        expected = rates.ppf(1 - 1e-4).max() * size
        most = min(expected + 5 * expected**0.5 + 5, 10 * _LONGEST_PREDICTION)
        chances, title = rates.predictive(int(most), size), f"events in {size:,g} more exposure"
    return {
        "overlaid": len(shown),
        "densities": posterior_chart(rates, level, shown),
        "predictive": predictive_chart(chances, title, shown),
    }


def _round_size(rates: Any) -> float:
    """The power of ten in which the highest of these rates gives a few counts."""
    return float(10 ** np.ceil(np.log10(_EXPECTED / max(rates.max(), 1e-300))))
