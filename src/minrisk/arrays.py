"""Names for array types, and the small array steps that several layers share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]  # a table's own numbers may also be float32
Ints: TypeAlias = NDArray[Any]  # of whichever width suits
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.intp]

_ROWS_IN_CACHE = 1_024  # of a few dozen columns, so many fit the second-level cache


def transposed(values: NDArray[Any]) -> NDArray[Any]:
    """A C-ordered `values.T`, copied a few rows at a time so that they stay in the cache."""
    if values.T.flags.c_contiguous:
        return values.T
    columns = np.empty(values.shape[::-1], values.dtype)
    for start in range(0, len(values), _ROWS_IN_CACHE):
        columns[:, start : start + _ROWS_IN_CACHE] = values[start : start + _ROWS_IN_CACHE].T
    return columns


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    shape = np.broadcast_shapes(np.shape(top), np.shape(bottom))
    return np.divide(top, bottom, out=np.zeros(shape), where=np.not_equal(bottom, 0))


def members(parts: Ints) -> dict[int, Positions]:
    """The rows of each part that has any, in the order of the parts."""
    return {part: np.flatnonzero(parts == part) for part in np.unique(parts).tolist()}


def hashed(values: Ints) -> Ints:
    """A fixed hash of 31 bits."""
    return np.asarray(_multiplied(values + 1) >> np.uint64(33), dtype=np.int64)


def mixed(values: Ints) -> Ints:
    """A fixed hash of 64 bits, which no two values share."""
    bits = _multiplied(values)
    bits ^= bits >> np.uint64(32)
    return bits


def _multiplied(values: Ints) -> Ints:
    bits = values.astype(np.uint64, copy=False) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    return bits


def top_indices(scores: Floats | list[float], count: int) -> Ints:
    """Where the highest scores are. Ties within rounding go to the earlier, on any machine."""
    return np.argsort(-np.asarray(scores, dtype=np.float32), kind="stable")[:count]
