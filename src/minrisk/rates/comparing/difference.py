"""Quantiles of one rate less another."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.rates.distribution import Distribution
from minrisk.rates.numerics import panels

_STEP = 0.1  # of the panels: so fine that straight lines between nodes miss a chance by about 1e-5
_LEAST_TAIL = 1e-12  # any less is lost in the sums' rounding

_Curve = tuple[Floats, Floats]  # ascending rates, and the chance below each


def difference_interval(rates: Distribution, baseline: int, tail: float) -> tuple[Floats, Floats]:
    """The equal-tailed interval of each variant's rate less the baseline's."""
    tail, shape = max(tail, _LEAST_TAIL), rates._count.shape
    ends, variance = np.zeros((2, *shape)), rates.variance
    for test in np.ndindex(shape[:-1]):
        base = _curve(rates[*test, baseline])
        for variant in set(range(shape[-1])) - {baseline}:
            own = _curve(rates[*test, variant])
            if variance[*test, variant] >= variance[*test, baseline]:
                ends[:, *test, variant] = _interval(own, base, tail)
            else:
                ends[::-1, *test, variant] = 0 - _interval(base, own, tail)
    return ends[0], ends[1]


def _curve(rate: Distribution) -> _Curve:
    a, b = map(np.atleast_1d, rate._shapes)
    edges = panels.edges_for(a, b, _STEP)
    offsets = panels.nodes(edges)
    below = panels.running_integral(panels.density(a, b, offsets), edges).ravel()
    below[0], below[-1] = 0, 1
    return rate._rate(offsets.ravel()), below


def _interval(wide: _Curve, narrow: _Curve, tail: float) -> Floats:
    """Of the wide rate less the narrow. The integral is over the narrow, where it is smooth."""
    from scipy.optimize import brentq

    low, high = wide[0][0] - narrow[0][-1], wide[0][-1] - narrow[0][0]
    margin = high - low + np.spacing(np.abs(wide[0]).max() + np.abs(narrow[0]).max())

    def excess(difference: float, chance: float) -> float:
        return float(np.trapezoid(np.interp(narrow[0] + difference, *wide), narrow[1]) - chance)

    bracket = low - margin, high + margin
    return np.array([brentq(excess, *bracket, (p,), 1e-12 * margin) for p in (tail, 1 - tail)])
