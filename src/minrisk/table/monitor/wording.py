"""Plain figures in cells and tables, as the audits and evaluations of all models show them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from minrisk.errors import figure, percent
from minrisk.summary import Cell, Table

Figures = dict[str, Any]  # in which an unknown figure is None


def figure_or_dash(value: float | None) -> str:
    return "-" if value is None else figure(value)


def percent_or_dash(value: float | None) -> str:
    return "-" if value is None else percent(value)


def estimate_cell(figures: Figures, key: str = "cost") -> Cell:
    """The figure under `key`, with its interval if that is known."""
    if figures[key] is None:
        return Cell("-")
    if None in (ends := figures[f"{key}_interval"]):
        return Cell(figure(figures[key]))
    return Cell.with_ends(*map(figure, (figures[key], *ends)))


def tables_by_part(
    figures: Figures, header: Sequence[str], cells: Callable[[Figures], Sequence[str | Cell]]
) -> Iterator[Table]:
    """A table of any periods and one of any segments: each one's name, rows and `cells`."""
    for column, key, noun in ("time", "periods", "period"), ("by", "segments", "segment"):
        rows = [[part["name"], f"{part['rows']:,}", *cells(part)] for part in figures.get(key, ())]
        yield Table([figures.get(column), "rows", *header], rows, f"By {noun}")
