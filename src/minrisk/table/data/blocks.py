"""The forms in which rows reach the encoder: cells, an array of numbers, or mappings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints, transposed
from minrisk.columns.cells import plain_text
from minrisk.columns.python import objects_as_cells
from minrisk.errors import MinriskError, quoted
from minrisk.files import Batch


def position_name(position: int) -> str:
    """The name of a column that has none."""
    return f"x{position}"


def name_position(name: str) -> int:
    return int(name[1:])


@dataclass(frozen=True, eq=False)
class Matrix:
    """`values` is a NumPy array or a SciPy CSR array, and `rows` numbers its rows."""

    values: Any
    rows: range | Ints

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    def take(self, positions: Ints) -> Matrix:
        rows = self.rows
        chosen = positions + rows.start if isinstance(rows, range) else rows[positions]
        return Matrix(self.values[positions], chosen)

    def floats(self, positions: Sequence[int]) -> Floats:
        """Some of the columns. The whole of a C-ordered array of floats is not copied."""
        values = self._dense(positions)
        dtype = np.float32 if values.dtype == np.float32 else np.float64
        return np.ascontiguousarray(values, dtype)

    def _dense(self, positions: Sequence[int]) -> Any:
        whole = list(positions) == list(range(self.values.shape[1]))
        values = self.values if whole else self.values[:, positions]
        return values.toarray() if self.sparse else values

    def batch(self, names: Iterable[str]) -> Batch:
        """Some columns as cells, to be read as categories, dates or text."""
        names = list(names)
        if not names:
            return Batch(pl.DataFrame())
        columns = transposed(self._dense([name_position(name) for name in names]))
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        return Batch(frame, rows=np.asarray(self.rows))


@dataclass(frozen=True, eq=False)
class Records:
    """One row or a few, each a mapping from a column's name to its cell."""

    mappings: Sequence[Mapping[str, Any]]

    def __len__(self) -> int:
        return len(self.mappings)

    def cells(self, name: str) -> list[Any]:
        try:
            return [mapping[name] for mapping in self.mappings]
        except KeyError:
            raise MinriskError(f"The row lacks {quoted(name)}. Its value may be None.") from None

    def batch(self, names: Iterable[str]) -> Batch:
        """Some columns as a table."""
        if len(self) > 1:
            return Batch(pl.DataFrame({name: objects_as_cells(self.cells(name)) for name in names}))
        return Batch(pl.DataFrame({name: _one_cell(name, *self.cells(name)) for name in names}))


def _one_cell(name: str, value: Any) -> pl.Series:
    if isinstance(value, np.generic) and value.dtype.kind in "biufMm":
        unit = "8[us]" if value.dtype.kind in "Mm" else value.dtype.itemsize
        return pl.Series(np.array([value], f"{value.dtype.kind}{unit}"))
    if isinstance(value, list | tuple | set | Mapping | bytes | np.ndarray):
        raise MinriskError(
            f"The value of {quoted(name)} is of the type {type(value).__name__}. A row has one "
            "number, date or text for each column."
        )
    typed = isinstance(value, bool | date | time | timedelta) and value == value  # not NaT
    return pl.Series([value]) if typed else objects_as_cells([value])


Block: TypeAlias = Batch | Matrix


def as_batch(block: Block | Records, names: Iterable[str]) -> Batch:
    """The rows as cells, with at least the named columns."""
    return block if isinstance(block, Batch) else block.batch(names)


def texts_of(block: Block | Records, name: str, rows: Ints) -> list[str | None]:
    """A column's cells in some rows as text, with None for missing."""
    if not isinstance(block, Records):
        return as_batch(block, [name]).texts(name, rows).to_list()
    cells = block.cells(name)
    return [text_of(name, cells[row]) for row in rows.tolist()]


def text_of(name: str, cell: Any) -> str | None:
    """`texts_of` one cell. A plain one needs no Polars."""
    if cell is None or (type(cell) is float and cell != cell):
        return None
    return plain_text(cell) or Records([{name: cell}]).batch([name]).texts(name)[0]


def row_numbers(block: Block) -> Ints:
    """Each row's number in its file, or its position in a frame or an array."""
    return block.row_numbers if isinstance(block, Batch) else np.asarray(block.rows)


def slices(block: Block, size: int) -> Iterator[Block]:
    """The block in consecutive pieces of at most `size` rows."""
    if len(block) <= size:
        yield block
        return
    for start in range(0, len(block), size):
        yield block.take(np.arange(start, min(start + size, len(block))))


def stacked(chunks: Sequence[Block]) -> Block:
    """The rows of all the pieces, which are of one type."""
    matrices = [chunk for chunk in chunks if isinstance(chunk, Matrix)]
    if not matrices:
        return Batch.concat(chunk for chunk in chunks if isinstance(chunk, Batch))
    rows = np.concatenate([np.asarray(matrix.rows) for matrix in matrices])
    if not matrices[0].sparse:
        return Matrix(np.concatenate([matrix.values for matrix in matrices]), rows)
    from scipy.sparse import vstack

    return Matrix(vstack([matrix.values for matrix in matrices], format="csr"), rows)
