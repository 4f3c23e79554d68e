"""One unknown price, which bracketing finds to the last digit."""

from bisect import bisect_left
from functools import cache

import numpy as np
from scipy import optimize

from minrisk.theory.division import Division, over_regions
from minrisk.theory.features import TIE
from minrisk.theory.line import Line
from minrisk.theory.prices.search import HIGHEST_LOG_PRICE, MET, NEARLY_MET, Optimum, Search
from minrisk.theory.regions import Regions

_LOG_PRICES = np.geomspace(1, HIGHEST_LOG_PRICE, 10)
_ASIDE = 10 * TIE  # a step in the log price that settles every tie, and moves nothing else


def one_price(search: Search) -> Optimum:
    """The optimum, at the root of the excess, which falls as the price rises."""
    at = cache(lambda log: search.divide(search.prices(log)))

    def excess(log: float) -> float:
        return float(search.excess(at(log))[0])

    inner, side = 0.0, np.sign(excess(0.0))
    for outer in side * _LOG_PRICES:
        if excess(outer) * side <= 0:
            break
        inner = outer
    else:
        # The goal is out of reach, or has room to spare: one price is as good as nothing. To
        # make it nothing drops boundaries far out, where that changes no figure.
        end = side * 2 * _LOG_PRICES[-1]
        same = np.allclose(at(end).confusion, at(inner).confusion, rtol=0, atol=MET)
        return search.optimum(search.prices(end), (1.0, at(end if same else inner)))
    root = optimize.brentq(excess, inner, outer, xtol=MET, maxiter=500) if side else 0.0
    prices, low, high = search.prices(root), root - _ASIDE, root + _ASIDE
    for log in root, high:
        if abs(excess(log)) < NEARLY_MET:
            return search.optimum(prices, (1.0, at(log)))
    if isinstance(search.model, Line) and not search.model.discrete:
        splices = (
            _splice(search, search.model, at(a), at(b)) for a, b in [(high, low), (low, high)]
        )
        return search.optimum(prices, (1.0, min(splices, key=lambda each: len(each.actions))))
    over, under = (np.subtract(*search.means_and_goals(at(log))).item() for log in (low, high))
    span = over - under
    return search.optimum(prices, (over / span, at(high)), (-under / span, at(low)))


def _splice(search: Search, line: Line, left: Division, right: Division) -> Division:
    """One rule up to a point and the other past it, such that the goal is met.

    They differ only where actions tie, as over the overlap of two uniform densities. So a splice
    is as good as drawing lots between them.
    """

    def cut_at(x: float) -> Division:
        i, j = bisect_left(left.boundaries, x), bisect_left(right.boundaries, x)
        cut = [x] if left.actions[i] != right.actions[j] else []
        boundaries = [*left.boundaries[:i], *cut, *right.boundaries[j:]]
        actions = left.actions[: i + len(cut)] + right.actions[j:]
        return over_regions(line, Regions(boundaries, actions), len(search.names))

    def excess(x: float) -> float:
        return float(search.excess(cut_at(x))[0] * np.sign(search.excess(left)[0]))

    marks = line.landmarks().tolist()
    past = bisect_left(marks, True, 1, len(marks) - 1, key=lambda x: excess(x) >= 0)
    low, high = marks[past - 1 : past + 1]
    return cut_at(optimize.brentq(excess, low, high, xtol=MET * (high - low), maxiter=500))
