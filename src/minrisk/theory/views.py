"""What a chart of a problem shows, as plain arrays."""

from collections.abc import Sequence

import numpy as np

from minrisk.arrays import Floats
from minrisk.report.theory_charts import LineView, PlaneView, Span
from minrisk.theory.line import Line
from minrisk.theory.rule import Rule
from minrisk.theory.space import Space

_TAIL = 5e-4  # of a class, left outside the chart
_WIDEST_TAIL = 6  # in interquartile ranges, so that a heavy tail leaves room for the peaks
_NEARBY = 1  # a boundary within this many widths of the bulk is worth the room that it takes
_MOST_COUNTS = 400  # about one a pixel
_GRID = 160  # contours of a smooth function look smooth at this
_REACHES = 3.4 * 1.5 ** np.arange(12)  # standard deviations around the means, in a plane


def line_view(line: Line, priors: Sequence[float], boundaries: Floats, chances: Floats) -> LineView:
    cuts = np.floor(boundaries) + 0.5 if line.discrete else boundaries
    low, high = _extent(line, cuts)
    x = _points(line, low, high, cuts)
    heights = np.exp(line.log_densities(x)) * priors
    heights[~np.isfinite(heights)] = np.nan
    bulk = [
        (x >= c.quantiles(np.array(0.03))) & (x <= c.quantiles(np.array(0.97)))
        for c in line.classes
    ]
    top = float(np.nanmax(np.where(np.transpose(bulk), heights, 0)))
    edges = [-np.inf, *cuts.tolist(), np.inf]
    spans = list(map(Span, edges, edges[1:], chances))
    return LineView(x, heights, top, line.discrete, low, high, spans)


def _extent(line: Line, cuts: Floats) -> tuple[float, float]:
    """The bulk of every class, the boundaries nearby, and the nearest however far out it is."""
    ends = [
        np.clip(
            c.quantiles(np.array([_TAIL, 1 - _TAIL])),
            c.median - _WIDEST_TAIL * c.spread,
            c.median + _WIDEST_TAIL * c.spread,
        )
        for c in line.classes
    ]
    low, high = float(np.min(ends)), float(np.max(ends))
    if line.discrete:
        low, high = np.floor(low) - 0.5, np.ceil(high) + 0.5
    if cuts.size:
        distances = np.maximum(low - cuts, cuts - high)
        shown = cuts[distances <= max(_NEARBY * (high - low), distances.min())]
        room = 0.08 * np.ptp([low, high, *shown])  # for the region beyond to be seen
        room = np.ceil(room) if line.discrete else room
        low, high = min(low, shown.min() - room), max(high, shown.max() + room)
    margin = 0.0 if line.discrete else max(0.04 * (high - low), 1e-14 * abs(high))
    return float(low - margin), float(high + margin)


def _points(line: Line, low: float, high: float, cuts: Floats) -> Floats:
    # Each class adds points of its own, lest a narrow one fall between the others.
    own = [c.median + c.spread * np.linspace(-3, 3, 300 // len(line.classes)) for c in line.classes]
    if line.discrete:
        counts = np.concatenate([*own, np.linspace(low + 0.5, high - 0.5, _MOST_COUNTS)])
        x = np.unique(counts.round())
    else:
        x = np.union1d(np.linspace(low, high, 200), np.concatenate([*own, cuts]))
    return x[(low <= x) & (x <= high)]


def plane_view(space: Space, priors: Sequence[float], rule: Rule, divided: bool) -> PlaneView:
    """The view widens until it holds a boundary, if the space is `divided` and this plane is."""
    means = np.array([c.mean for c in space.classes])
    sds = np.sqrt([c.covariance.diagonal() for c in space.classes])
    roots = np.array([c.root[:2, :2] for c in space.classes])

    def within(reach: float) -> PlaneView:
        low, high = (means - reach * sds).min(axis=0), (means + reach * sds).max(axis=0)
        x, y = np.linspace(low, high, _GRID).T[:2]
        points = np.tile(priors @ means, (_GRID**2, 1))
        points[:, :2] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        return PlaneView(x, y, _leads(space, rule, points), means[:, :2], roots)

    views = map(within, _REACHES if divided else _REACHES[:1])
    nearest = next(views)
    if len(nearest.leads) > 1:
        return nearest
    return next((view for view in views if len(view.leads) > 1), nearest)


def _leads(space: Space, rule: Rule, points: Floats) -> dict[int, Floats]:
    """Each action's lead over its best rival, whose contour is smooth even on a coarse grid."""
    if not rule.classes.size:
        return {0: np.ones((_GRID, _GRID))}
    verdict = rule.verdict(*space.only(rule.classes).evidence(points))
    taken = np.unique(verdict.actions).tolist()
    excess = np.minimum(verdict.excess[:, taken], 1e6).T.reshape(-1, _GRID, _GRID)
    return {
        action: np.delete(excess, k, axis=0).min(axis=0, initial=1e6) - excess[k]
        for k, action in enumerate(taken)
    }
