"""Groups' figures, held as columns, and given out as records or as a frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import polars as pl

Columns = dict[str, Any]
"""A list or an array for each figure, with a value for each group. A tuple of them is a pair."""

Figures = dict[str, Any]
"""Plain values, as `--json` prints them."""

_LISTS = "posterior", "predictive", "rating_counts"  # a table's cell has no room for these


def take(columns: Columns, positions: Any) -> Columns:
    """The figures of the groups at these positions."""

    def cells(column: Any) -> Any:
        if isinstance(column, tuple):
            return tuple(map(cells, column))
        return [column[i] for i in positions] if isinstance(column, list) else column[positions]

    return {name: cells(column) for name, column in columns.items()}


def by_group(columns: Columns) -> list[Figures]:
    """The same figures as one record for each group."""

    def cells(column: Any) -> Any:
        if isinstance(column, tuple):
            return map(list, zip(*map(cells, column), strict=True))
        return column if isinstance(column, list) else column.tolist()

    rows = zip(*map(cells, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def frame(columns: Columns) -> pl.DataFrame:
    """The same figures as a table, in which an interval is two columns."""
    import polars as pl

    flat: Columns = {}
    for name, column in columns.items():
        if name == "hdi":  # a table has room for one piece, which leaves out a U shape
            ends = (pieces[0] if len(pieces) == 1 else [np.nan, np.nan] for pieces in column)
            flat["hdi_low"], flat["hdi_high"] = np.array(list(ends)).T
        elif name.endswith("interval"):
            stem = name.removesuffix("interval")
            flat[f"{stem}low"], flat[f"{stem}high"] = column
        elif name not in _LISTS:
            flat[name] = column
    return pl.DataFrame(flat, strict=False, nan_to_null=True)
