"""Names for array types, and the small array steps that the terms share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from minrisk.compiled import kernel

Floats: TypeAlias = NDArray[np.float64]  # a table's own numbers may also be float32
Ints: TypeAlias = NDArray[Any]  # of whichever width suits

_SOFT_LIMIT = 8.0
_ROWS_IN_CACHE = 1_024


@kernel
def add_rows(table: Floats, labels: Ints, cells: Ints, weights: Floats) -> None:
    """Add each row's weight to `table[label, cell]`."""
    for i in range(len(labels)):
        table[labels[i], cells[i]] += weights[i]


@kernel
def add_cells(total: Floats, table: Floats, cells: Ints) -> None:
    """`total += table[:, cells]`, without the copy."""
    for k in range(len(table)):
        for i in range(len(cells)):
            total[k, i] += table[k, np.uint32(cells[i])]  # unsigned: no test for wrap-around


def looked_up(table: Ints, codes: Ints) -> Ints:
    """`table[codes]`. NumPy would first widen the codes, which takes longer than the rest."""
    found = np.empty(len(codes), table.dtype)
    _look_up(found, table, codes)
    return found


@kernel
def _look_up(found: Ints, table: Ints, codes: Ints) -> None:
    for i in range(len(codes)):
        found[i] = table[np.uint32(codes[i])]


def against_first(evidence: Floats) -> Floats:
    """Each further class's evidence, less the first's. That says the same, with one row fewer."""
    relative: Floats = evidence[1:] - evidence[0]
    return relative


def transposed(values: NDArray[Any]) -> NDArray[Any]:
    """A C-ordered `values.T`, copied a few rows at a time so that they stay in the cache."""
    if values.T.flags.c_contiguous:
        return values.T
    columns = np.empty(values.shape[::-1], values.dtype)
    for start in range(0, len(values), _ROWS_IN_CACHE):
        columns[:, start : start + _ROWS_IN_CACHE] = values[start : start + _ROWS_IN_CACHE].T
    return columns


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    shape = np.broadcast_shapes(np.shape(top), np.shape(bottom))
    return np.divide(top, bottom, out=np.zeros(shape), where=bottom != 0)


def toward(counts: Floats, prior: Floats | float, strength: float) -> Floats:
    """Class shares, drawn to `prior` by `strength` imagined rows: the Dirichlet posterior mean."""
    shares: Floats = (counts + strength * prior) / (counts.sum(axis=0) + strength)
    return shares


def class_shares(counts: Floats) -> Floats:
    """Class shares with one imagined row of each class."""
    return toward(counts, 1 / len(counts), len(counts))


def log_softmax(scores: Floats) -> Floats:
    """Log probabilities from scores, with the classes on the first axis."""
    shifted: Floats = scores - scores.max(axis=0)
    shifted -= np.log(np.exp(shifted).sum(axis=0))
    return shifted


def softened(evidence: Floats) -> Floats:
    """Evidence that grows only logarithmically once it is overwhelming.

    A Gaussian or a long text can be sure by hundreds of nats, and wrong. Unsoftened, a few such
    rows would force the term's weight to nothing.
    """
    soft: Floats = _SOFT_LIMIT * np.arcsinh((evidence - evidence.max(axis=0)) / _SOFT_LIMIT)
    return soft


def softened_shares(shares: Floats) -> Floats:
    """Parts [part, class, row] of some evidence, rescaled to add up to its softened form."""
    whole = shares.sum(axis=0)
    top = whole.argmax(axis=0)
    behind = whole - whole.max(axis=0)
    scale = np.where(behind == 0, 1.0, ratio(softened(whole), behind))
    rescaled: Floats = (shares - np.take_along_axis(shares, top[None, None], axis=1)) * scale
    return rescaled


def scrambled(values: Ints) -> Ints:
    """A fixed hash, by multiplying and shifting."""
    mixed = (values + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(mixed >> np.uint64(33), dtype=np.int64)


def best(scores: Floats | list[float], count: int) -> Ints:
    """Where the highest scores are. Ties within rounding go to the earlier, on any machine."""
    return np.argsort(-np.asarray(scores, dtype=np.float32), kind="stable")[:count]
