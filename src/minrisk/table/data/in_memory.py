"""Python's tables and labels, cut into the blocks that a model reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals import dependencies as backends

from minrisk.arrays import Floats, Ints
from minrisk.columns.array_batch import ArrayBatch
from minrisk.columns.arrow import allow_offsets
from minrisk.columns.cells import factorise
from minrisk.errors import MinriskError, listed, quoted
from minrisk.files import Batch
from minrisk.table.data.blocks import Block, Matrix, position_name
from minrisk.table.data.dataset import Chunk
from minrisk.table.data.labels import Label

_MOST_ROWS_AT_ONCE = 2**17  # spreads the cost of a call, yet a long table gives each core a share
_CELLS_AT_ONCE = 2**22  # 32 MB of floats for each thread
_OWN_CODES = 128  # labels from 0 to below this serve as their own codes


@dataclass(frozen=True, eq=False)
class InMemory:
    """A table in memory. `cut` converts only the rows asked for, so threads can share that work."""

    columns: list[str]
    named: bool
    size: int
    cut: Callable[[range | Ints], Block]
    numeric: bool = False
    cells_per_row: float = 0

    def spans(self, most: int = _MOST_ROWS_AT_ONCE) -> Iterator[range]:
        by_width = int(_CELLS_AT_ONCE / max(self.cells_per_row or len(self.columns), 1))
        step = min(most, _MOST_ROWS_AT_ONCE, max(by_width, 1_024))
        return (range(at, min(at + step, self.size)) for at in range(0, max(self.size, 1), step))

    def chunks(
        self, labels: Labels, weights: Floats | None, groups: Ints | None, whole: bool = True
    ) -> Iterator[Chunk]:
        """The rows with their labels, weights and groups."""
        for span in self.spans():
            rows = _index(span)
            yield Chunk(partial(self._load, span), labels.codes[rows], labels.values).with_roles(
                None if weights is None else weights[rows], None if groups is None else groups[rows]
            )

    def _load(self, span: range, positions: Ints | None) -> Block:
        return self.cut(span if positions is None else span.start + positions)


def in_memory(table: Any, first_row: int = 0) -> InMemory:
    """A NumPy or SciPy array, or a pandas, Polars or Arrow table."""
    if backends.is_pandas_dataframe(table):
        labels = table.columns.tolist()
        named = labels != list(range(len(labels)))  # as pandas makes them up
        names = list(map(str, labels)) if named else _position_names(len(labels))
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise MinriskError(f"More than one column is named {listed(twice)}. Rename one.")
        return InMemory(names, named, len(table), partial(_cut_columns, names, table))
    if is_frame(table):
        if backends.is_pyarrow_table(table):
            allow_offsets(str(table.schema.types))
        frame = nw.from_native(table, eager_only=True).to_polars()
        return InMemory(frame.columns, True, frame.height, partial(_cut_frame, frame, first_row))
    size, width = table.shape
    names = _position_names(width)
    if not isinstance(table, np.ndarray):
        from scipy.sparse import csr_array

        sparse = csr_array(table)
        return InMemory(
            names, False, size, partial(_cut_array, sparse), True, 1 + sparse.nnz / max(size, 1)
        )
    if table.dtype.kind in "biuf":
        return InMemory(names, False, size, partial(_cut_array, table), True)
    return InMemory(names, False, size, partial(_cut_columns, names, table))


def is_frame(table: Any) -> bool:
    if isinstance(table, np.ndarray | pl.DataFrame) or backends.is_pandas_dataframe(table):
        return not isinstance(table, np.ndarray)  # the usual kinds are told sooner
    return backends.is_into_dataframe(table)


def like(table: Any, result: pl.DataFrame) -> Any:
    """`result` as the same kind of frame as `table`, with its index; Polars for an array."""
    if isinstance(table, pl.DataFrame) or not is_frame(table):
        return result
    if backends.is_pandas_dataframe(table):
        import pandas as pd

        return pd.DataFrame({cells.name: cells.to_numpy() for cells in result}, index=table.index)
    backend = nw.from_native(table, eager_only=True).implementation
    return nw.from_arrow(result.to_arrow(), backend=backend).to_native()


def with_typed_text(work: Callable[[Any], Any], partition: Any) -> Any:
    """`work`'s pandas frame, whose text is known as text even if there is none, as Dask needs."""
    result = work(partition)
    return result.astype({name: "string" for name in result if result[name].dtype.kind == "O"})


def _position_names(width: int) -> list[str]:
    return [position_name(j) for j in range(width)]


def _index(rows: range | Ints) -> slice | Ints:
    return slice(rows.start, rows.stop) if isinstance(rows, range) else rows


def _numbers_of(rows: range | Ints) -> Ints:
    return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows


def _cut_array(values: Any, rows: range | Ints) -> Matrix:
    return Matrix(values[_index(rows)], rows)


def _cut_frame(frame: pl.DataFrame, first_row: int, rows: range | Ints) -> Batch:
    return Batch(frame[_index(rows)], rows=first_row + _numbers_of(rows))


def _cut_columns(names: list[str], table: Any, rows: range | Ints) -> Batch:
    """Of a pandas frame, or of an array of objects."""
    arrays = table.T if isinstance(table, np.ndarray) else (each.array for _, each in table.items())
    if not (isinstance(rows, range) and len(rows) == len(table)):
        arrays = (values[_index(rows)] for values in arrays)
    return ArrayBatch(dict(zip(names, arrays, strict=True)), _numbers_of(rows))


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's position in `values`, or -1 where it has no label."""

    codes: Ints
    values: Sequence[Label]

    @staticmethod
    def of(y: Any) -> Labels:
        """From a one-dimensional array or series."""
        if isinstance(y, np.ndarray) and y.dtype.kind in "iu" and len(y):
            highest = int(y.view(f"u{y.itemsize}").max())  # as unsigned, a negative one is high
            if highest < _OWN_CODES:
                return Labels(y.astype(np.int32), range(highest + 1))
        if backends.is_pandas_series(y):
            return Labels._without_blanks(*y.factorize())
        if isinstance(y, np.ndarray) and y.dtype.kind == "O":
            index: dict[Any, int] = {}
            found = [-1 if _absent(v) else index.setdefault(v, len(index)) for v in y.tolist()]
            return Labels._without_blanks(np.array(found), index)
        cells = y if isinstance(y, pl.Series) else pl.Series(y)
        return Labels._without_blanks(
            *factorise(cells.fill_nan(None) if cells.dtype.is_float() else cells)
        )

    @staticmethod
    def _without_blanks(codes: Ints, distinct: Iterable[Any]) -> Labels:
        """A blank text is no label."""
        codes, values = codes.astype(np.int32, copy=False), [_label(value) for value in distinct]
        given = [not isinstance(value, str) or bool(value.strip()) for value in values]
        if all(given):
            return Labels(codes, values)
        places = np.append(np.where(given, np.cumsum(given) - 1, -1), -1).astype(np.int32)
        return Labels(places[codes], list(compress(values, given)))


def _absent(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def _label(value: Any) -> Label:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int) or (isinstance(value, float) and value.is_integer()):
        return value
    kind = "continuous" if isinstance(value, float) else type(value).__name__
    raise MinriskError(
        f"Unknown label type: {kind}, as in {quoted(value)}. A class is text or a whole number. "
        "For amounts, use BayesRegressor, or --amount."
    )
