"""The columns of a pandas frame, or of an array of objects, as a batch."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints, Positions
from minrisk.columns.batch import Backing, Batch
from minrisk.columns.cells import plain_text, without_unused
from minrisk.columns.python import array_as_cells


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

    def numbers(self, column: str, *way_out: str, **named: str) -> tuple[Floats, Positions]:
        array, learned = self._arrays.get(column), self._learned.get(column)
        if array is not None and array.dtype.kind in "biuf" and not (learned and learned.missing):
            values = np.array(array)
            if values.dtype.kind in "biuf" and not np.count_nonzero(np.isinf(values)):
                return values.astype(float, copy=False), np.zeros(0, np.intp)
        return super().numbers(column, *way_out, **named)

    def texts(self, column: str, positions: Positions | None = None) -> pl.Series:
        array, learned = self._arrays.get(column), self._learned.get(column)
        if positions is not None and _has_coded_text(array) and not (learned and learned.missing):
            codes, used = without_unused(array.codes[positions].astype(np.int32))
            if all(names := [*map(plain_text, np.asarray(array.categories)[used])]):
                return pl.Series(np.array([*names, None], object)[codes].tolist(), dtype=pl.String)
        return super().texts(column, positions)

    def _distinct_texts(self, column: str) -> tuple[Ints, list[str]] | None:
        if not _has_coded_text(array := self._arrays.get(column)):
            return super()._distinct_texts(column)
        codes, used = without_unused(array.codes.astype(np.int32))
        return codes, np.asarray(array.categories)[used].tolist()


def _has_coded_text(array: Any) -> TypeGuard[Any]:
    return hasattr(array, "categories") and array.categories.inferred_type == "string"
