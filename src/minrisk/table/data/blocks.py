"""Rows that come as an array of numbers, dense or sparse, and need no parsing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints, transposed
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


Block: TypeAlias = Batch | Matrix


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
