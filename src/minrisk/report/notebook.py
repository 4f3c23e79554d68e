"""Tables for a notebook, which styles them itself."""

from typing import Any

import numpy as np

from minrisk.rates.beta import Beta
from minrisk.rates.compare import Comparison
from minrisk.rates.distribution import Distribution
from minrisk.report.page import render
from minrisk.report.rate_charts import selected

_ROWS = 20


def model_html(title: str, tables: list[tuple[Any, list[Any]]], warnings: list[str]) -> str:
    """A fitted model, from the header and the rows of each of its tables."""
    notes = ["Influence is the factor by which a column moves a row's odds.", *warnings]
    return _html(title, [(header, rows, len(rows)) for header, rows in tables], notes)


def posterior_html(posterior: Distribution) -> str:
    """One rate, or the first few of an array."""
    family, shape = type(posterior).__name__, posterior._count.shape
    if not posterior._parameters[1].all():
        return _html(repr(posterior), [], ["It says nothing until it is updated."])
    rates = selected(posterior, slice(_ROWS))
    spell = _writer(rates)
    rows = [
        (
            *_place(i, shape),
            f"{family}({a:.6g}, {b:.6g})",
            spell(mean),
            f"{spell(low)} to {spell(high)}",
        )
        for i, (a, b, mean, low, high) in enumerate(
            zip(*rates._parameters, rates.mean, *rates.interval(), strict=True)
        )
    ]
    header = (*[""] * bool(shape), "distribution", "mean", "95% interval")
    return _html("", [(header, rows, posterior._count.size)], [])


def comparison_html(comparison: Comparison) -> str:
    """The variants of one comparison, or of the first few of an array."""
    shape, names = comparison.p_best.shape, comparison.names
    rates = selected(comparison.posterior, slice(_ROWS))
    spell, lifts = _writer(rates), comparison.lift.ravel()
    rows = [
        (
            *_place(i // len(names), shape[:-1]),
            names[i % len(names)],
            spell(mean),
            f"{spell(low)} to {spell(high)}",
            f"{comparison.p_best.flat[i]:.2%}",
            spell(comparison.expected_loss.flat[i]),
            "baseline" if names[i % len(names)] == comparison.baseline else f"{lifts[i]:+.1%}",
        )
        for i, (mean, low, high) in enumerate(zip(rates.mean, *rates.interval(), strict=True))
    ]
    headings = "variant", "mean", "95% interval", "P(best)", "expected loss", "lift"
    title = "" if shape[:-1] else f"{comparison.best} has the least expected loss"
    return _html(title, [((*[""] * bool(shape[:-1]), *headings), rows, comparison.p_best.size)], [])


def _writer(rates: Distribution) -> Any:
    return (lambda rate: f"{rate * 100:.4g}%") if isinstance(rates, Beta) else "{:.4g}".format


def _place(position: int, shape: tuple[int, ...]) -> list[str]:
    """A cell with the index of a value in an array, or no cell for a lone value."""
    return [", ".join(map(str, np.unravel_index(position, shape)))] if shape else []


def _html(title: str, tables: list[tuple[Any, list[Any], int]], notes: list[str]) -> str:
    """Each table is its header, its rows, and how many rows there are in all."""
    shown = [(header, rows[:_ROWS], count - _ROWS) for header, rows, count in tables if rows]
    return render("notebook.html", title=title, tables=shown, notes=notes)
