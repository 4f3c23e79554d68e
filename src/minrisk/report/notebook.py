"""Tables for a notebook, which styles them itself."""

from typing import Any

from minrisk.report.page import render

_ROWS = 20


def model_html(title: str, tables: list[tuple[Any, list[Any]]], warnings: list[str]) -> str:
    """A fitted model, from the header and the rows of each of its tables."""
    notes = ["Influence is the factor by which a column moves a row's odds.", *warnings]
    return _html(title, [(header, rows, len(rows)) for header, rows in tables], notes)


def _html(title: str, tables: list[tuple[Any, list[Any], int]], notes: list[str]) -> str:
    """Each table is its header, its rows, and how many rows there are in all."""
    shown = [(header, rows[:_ROWS], count - _ROWS) for header, rows, count in tables if rows]
    return render("notebook.html", title=title, tables=shown, notes=notes)
