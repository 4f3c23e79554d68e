"""Gauss-Legendre panels on the logit scale.

A density's values at the nodes give its integral, and also its running integral at those same
nodes, so nothing here calls a distribution function. The last two axes are panel and node.
"""

import numpy as np
from numpy.polynomial import legendre

from minrisk.arrays import Floats
from minrisk.rates.numerics.arrays import drop, log_density
from minrisk.rates.numerics.logit import LARGEST_EXPONENT

_ORDER = 16
_NEGLIGIBLE_DROP = 38.0

_ROOTS, _ROOT_WEIGHTS = legendre.leggauss(_ORDER)
_NODES, _WEIGHTS = (_ROOTS + 1) / 2, _ROOT_WEIGHTS / 2
# [i, j]: the integral, up to node j, of the polynomial that is 1 at node i and 0 at the others.
_RUNNING = legendre.legval(
    _ROOTS, legendre.legint(np.linalg.inv(legendre.legvander(_ROOTS, _ORDER - 1)), lbnd=-1, scl=0.5)
)


def edges_for(a: Floats, b: Floats, step: float = 0.55) -> Floats:
    """Ascending offsets, on a new last axis, whose panels resolve all of a density's mass.

    The panels are `3 * step` standard deviations wide where the density bends, and grow
    geometrically from there, since the tail on the side of a small parameter is very long.
    """
    a, b = np.stack([b, a]), np.stack([a, b])  # the lower side is the upper side of the mirror
    knee = np.log1p(1 / a) - np.log1p(1 / b)
    spread = np.sqrt(1 / (a + 1) + 1 / (b + 1))
    reach = np.maximum(knee, 0) + np.log1p(9 * spread + 27 * spread**2)
    for _ in range(2):  # the drop is convex, so Newton's method never falls short
        slope = (
            a * (b / (a + b)) / (1 / np.expm1(np.minimum(reach, LARGEST_EXPONENT)) + a / (a + b))
        )
        reach += (_NEGLIGIBLE_DROP - drop(a, b, reach)) / slope
    down, up = np.arcsinh((reach - knee) / (3 * spread))[..., None]
    count = int((down + up).max() / step) + 1
    marks = np.arange(count + 1.0)
    if spread.max() > 0.1:  # a skewed density ends in a cliff, so halve the outermost panels
        marks = np.union1d(marks, [0.5, count - 0.5])
    places = marks / count * (down + up) - down
    return np.asarray(knee[1, ..., None] + 3 * spread[1, ..., None] * np.sinh(places))


def nodes(edges: Floats) -> Floats:
    """Where to evaluate a function on the panels between the edges."""
    return edges[..., :-1, None] + np.diff(edges)[..., None] * _NODES


def density(a: Floats, b: Floats, offsets: Floats) -> Floats:
    """The density of the offset at the nodes."""
    a, b = a[..., None, None], b[..., None, None]
    logs = log_density(a, b, 0.0) - drop(a, b, offsets)
    return np.exp(logs, out=logs)


def integral(values: Floats, edges: Floats) -> Floats:
    """The integral of a function over all the panels."""
    return np.asarray((values @ _WEIGHTS * np.diff(edges)).sum(axis=-1))


def running_integral(values: Floats, edges: Floats) -> Floats:
    """The integral of a function from the first edge to each node."""
    widths = np.diff(edges)
    running: Floats = values @ _RUNNING
    running *= widths[..., None]
    running[..., 1:, :] += np.cumsum(values @ _WEIGHTS * widths, axis=-1)[..., :-1, None]
    return running
