"""The columns of a pandas frame, or of an array of objects, as a batch."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints, Positions
from minrisk.columns.batch import Backing, Batch
from minrisk.columns.cells import plain_text, texts, without_unused
from minrisk.columns.notation import UNKNOWN, Notation
from minrisk.columns.python import array_as_cells

_NUMERIC = {*"biuf"}  # kinds of dtype, where pandas' intervals have None
# In levels parted by nulls: a digit beside something else, or `NA`, which is then no marker.
_HAS_NOTATION = re.compile(r"\d[^\d\0]|[^\d\0]\d|\bNA\b")


class ArrayBatch(Batch):
    """A column goes to Polars only once it is needed there, as numbers and coded levels are not."""

    def __init__(self, arrays: Mapping[str, Any], rows: Ints) -> None:
        self._arrays, self._rows, self._notations = arrays, rows, {}
        self._files = np.broadcast_to(np.asarray("", dtype=object), rows.shape)
        self.done, self.backing = 1.0, Backing()
        self._converted: dict[str, pl.Series] = {}

    @cached_property
    def frame(self) -> pl.DataFrame:  # type: ignore[override]
        return pl.DataFrame({name: self._cells(name) for name in self._arrays})

    def _cells(self, column: str) -> pl.Series:
        if column not in self._arrays:
            return super()._cells(column)
        if column not in self._converted:
            self._converted[column] = array_as_cells(self._arrays[column]).alias(column)
        return self._converted[column]

    def _plain_array(self, column: str) -> Any:
        """The column's array, unless the user has markers of their own for it."""
        return None if self._learned.get(column, UNKNOWN).missing else self._arrays.get(column)

    def _numbers(self, column: str) -> Floats | None:
        """The column's numbers, if that is all that it holds."""
        array = self._plain_array(column)
        if array is None or array.dtype.kind not in _NUMERIC:
            return None
        values = np.array(array)
        if values.dtype.kind not in _NUMERIC or np.count_nonzero(np.isinf(values)):
            return None
        return values.astype(float, copy=False)

    def _categories(self, column: str) -> Any:
        """The column's declared levels, if it has any and they are text."""
        categories = getattr(self._plain_array(column), "categories", None)
        is_text = categories is not None and categories.inferred_type == "string"
        return np.asarray(categories) if is_text else None

    def dtype(self, column: str) -> pl.DataType:
        if self._categories(column) is not None:
            return pl.Categorical()
        is_number = self._numbers(column) is not None and self._arrays[column].dtype.kind != "b"
        return pl.Float64() if is_number else super().dtype(column)

    def notation(self, column: str) -> Notation:
        """Plain words and plain numbers show none."""
        categories = self._categories(column)
        is_words = categories is not None and not _HAS_NOTATION.search("\0".join(categories))
        if is_words or self._numbers(column) is not None:
            return UNKNOWN
        return super().notation(column)

    def check_na(self, column: str) -> None:
        if (categories := self._categories(column)) is None or "NA" in categories:
            super().check_na(column)

    def numbers(self, column: str, *way_out: str, **named: str) -> tuple[Floats, Positions]:
        if (values := self._numbers(column)) is None:
            return super().numbers(column, *way_out, **named)
        return values, np.zeros(0, np.intp)

    def texts(self, column: str, positions: Positions | None = None) -> pl.Series:
        if positions is None:
            return super().texts(column)
        if self._numbers(column) is not None:
            return texts(array_as_cells(self._arrays[column][positions]))
        if (categories := self._categories(column)) is not None:
            codes, used = without_unused(self._arrays[column].codes[positions].astype(np.int32))
            if all(names := [*map(plain_text, categories[used])]):
                return pl.Series(np.array([*names, None], object)[codes].tolist(), dtype=pl.String)
        return super().texts(column, positions)

    def _distinct_texts(self, column: str) -> tuple[Ints, list[str]] | None:
        if (categories := self._categories(column)) is None:
            return super()._distinct_texts(column)
        codes, used = without_unused(self._arrays[column].codes.astype(np.int32))
        return codes, categories[used].tolist()
