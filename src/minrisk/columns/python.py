"""Python's arrays and objects as cells, so that they are read as a file's are."""

from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.columns.arrow import allow_offsets, in_zone
from minrisk.errors import MinriskError


def array_as_cells(values: Any) -> pl.Series:
    """One column, from a NumPy array or any of pandas' arrays. PyArrow is not needed."""
    if values.dtype.kind == "c":
        raise MinriskError("Complex data not supported. Give the two parts as two columns.")
    if hasattr(values, "categories"):
        return _from_categorical(
            values.codes, array_as_cells(np.asarray(values.categories)).cast(pl.String)
        )
    if getattr(values.dtype, "storage", None) == "pyarrow":
        allow_offsets(str(values.dtype))
        return pl.Series(values.__arrow_array__())
    if getattr(values, "tz", None) is not None:
        return in_zone(array_as_cells(values.tz_convert(None)), values.tz)
    cells = np.asarray(values)
    if cells.dtype.kind == "M":
        return pl.Series(cells.astype("datetime64[us]"))
    if cells.dtype.kind == "m":
        return pl.Series(cells.astype("timedelta64[us]"))
    if cells.dtype.kind in "biuf":
        return pl.Series(cells, nan_to_null=True)
    return objects_as_cells(cells.tolist())


def _from_categorical(codes: Ints, levels: pl.Series) -> pl.Series:
    """A pandas categorical, whose code for missing, -1, becomes null as an unsigned number."""
    if levels.is_duplicated().any():  # as 1 and "1" are, once both are text
        return levels.gather(pl.Series(codes).cast(pl.UInt32, strict=False))
    dtype = pl.Enum(levels)
    width = levels.cast(dtype).to_physical().dtype
    return pl.Series(codes).cast(width, strict=False).cat.to(dtype)


def objects_as_cells(objects: list[Any]) -> pl.Series:
    """Objects of any type are read from their text, as a file's cells are.

    Fractions stay numbers, since the text of 1.125 would read as 1125 in a column that is known to
    have a decimal comma.
    """
    text = pl.Series(
        [cell if type(cell) is str else _text(cell) for cell in objects], dtype=pl.String
    )
    if all(cell is None or isinstance(cell, float | int | Decimal | np.number) for cell in objects):
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() == text.null_count() and _has_fraction(numbers.to_numpy()):
            return numbers
    return text


def _text(cell: Any) -> str | None:
    text = str(cell)
    return None if cell is None or text in ("nan", "NaN", "<NA>", "NaT") else text


def _has_fraction(values: Floats) -> bool:
    return bool((np.isinf(values) | (np.floor(values) < values)).any())
