"""The functions of `logit` on arrays: as plain Python for a few numbers, compiled for many."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Positions
from minrisk.compiled import in_threads, kernel
from minrisk.rates.numerics import logit

_Loop = Callable[[Any, Any, Any, Any], None]

GAMMA_B = 1e200
"""With this b, the offset of a Beta(a, b) is that of a Gamma of shape a, to the last digit."""


class _Elementwise:
    """A loop that is compiled once it has been asked for more values than `patience`.

    That many take about as long in Python as Numba takes to load. The answers are the same.
    """

    def __init__(self, loop: _Loop, patience: int) -> None:
        self._loop, self._patience = loop, patience

    def __call__(self, a: ArrayLike, b: ArrayLike, values: ArrayLike) -> Floats:
        shape = np.broadcast_shapes(np.shape(a), np.shape(b), np.shape(values))
        inputs = (x if np.shape(x) == shape else np.full(shape, x) for x in (a, b, values))
        columns = [np.require(np.ravel(column), float, "W") for column in inputs]
        out = np.empty(columns[0].size)
        self._patience -= out.size
        if self._patience > 0:
            self._loop(columns[0].tolist(), columns[1].tolist(), columns[2].tolist(), out)
        else:
            loop = _compiled(self._loop)
            in_threads(lambda rows: loop(*(part[rows] for part in (*columns, out))), out.size)
        return out.reshape(shape)


@cache
def _compiled(loop: _Loop) -> Callable[..., None]:
    _admit_helpers()
    return kernel(loop, allocates=True)


@cache
def _admit_helpers() -> None:
    from numba.extending import register_jitable

    admit: Any = register_jitable
    for _, helper in inspect.getmembers(logit, inspect.isfunction):
        admit(error_model="numpy")(helper)


log_density = _Elementwise(logit.log_densities, patience=100_000)
log_tail = _Elementwise(logit.log_tails, patience=20_000)
quantile = _Elementwise(logit.quantiles, patience=15_000)


def drop(a: Floats, b: Floats, offsets: Floats) -> Floats:
    """How far the log density lies below its peak, for many offsets of each distribution."""
    small, large = np.minimum(a, b), np.maximum(a, b)
    mirrored = offsets * np.where(a > b, -1.0, 1.0)
    capped = np.minimum(mirrored, logit.LARGEST_EXPONENT)
    drops: Floats = np.expm1(capped)
    drops *= small / (a + b)  # in place, since a comparison spends most of its time here
    np.log1p(drops, out=drops)
    with np.errstate(over="ignore"):
        drops *= a + b
        drops -= small * capped
        if mirrored.max() > logit.LARGEST_EXPONENT:
            drops += large * (mirrored - capped)
    if small.max() > 1e6:  # short of this, the cancellation costs less than 1e-12
        near: Floats = logit.drop_near_peak(a, b, np.clip(offsets, -1, 1))
        return np.where(np.abs(offsets) < logit.NEAR_PEAK, near, drops)
    return drops


def log_ratio(x: ArrayLike, y: ArrayLike) -> Floats:
    """log(x/y), with all its digits whether the two are close or far apart."""
    x, y = np.asarray(x), np.asarray(y)
    with np.errstate(divide="ignore", over="ignore"):
        size = np.log1p(np.abs(x - y) / np.minimum(x, y))
        signed: Floats = np.copysign(size, x - y)
        return np.where(np.isinf(size), np.log(x) - np.log(y), signed)


def log_expit(log_odds: ArrayLike) -> Floats:
    """The log of the rate that has these log odds."""
    return np.asarray(-np.logaddexp(0, np.negative(log_odds)))


def find_root(
    function: Callable[..., Any], low: Any, high: Any, *arrays: Any, within: float = 1e-13
) -> Floats:
    """Where each `function(x, *arrays)` is 0; failing that, the end at which it comes nearer."""
    from scipy.optimize import elementwise

    with np.errstate(invalid="ignore"):
        found = elementwise.find_root(
            function, (low, high), args=arrays, tolerances={"xatol": within}
        )
    nearer = np.where(np.abs(found.f_bracket[0]) < np.abs(found.f_bracket[1]), *found.bracket)
    return np.where(found.success, found.x, nearer)


def unwrap(values: ArrayLike) -> Any:
    """A Python number for one value, and an array for several."""
    values = np.asarray(values)
    return values if values.ndim else values.item()


def ranks(means: Floats) -> Positions:
    """Each mean's place, from 1 for the highest. Ties share a place."""
    return 1 + np.searchsorted(np.sort(-means), -means)
