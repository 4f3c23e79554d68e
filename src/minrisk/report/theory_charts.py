"""Charts of a problem whose distributions are known."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from minrisk.decision import find
from minrisk.errors import MinriskError
from minrisk.report import drawing
from minrisk.report.drawing import INK, Floats, canvas, colour, legend
from minrisk.theory.answers import Solution
from minrisk.theory.line import Line
from minrisk.theory.problem import Problem
from minrisk.theory.rule import Rule
from minrisk.theory.space import Space

Span = tuple[float, float, int]  # where a region starts and stops, and its action

_TAIL = 5e-4  # of a class, left outside the chart
_WIDEST_TAIL = 6  # in interquartile ranges, so that a heavy tail leaves room for the peaks
_MOST_COUNTS = 400
_GRID = 160
_TINT = 0.12


def region_chart(problem: Problem, rule: str = "risk") -> Figure:
    """Where `rule` takes each action.

    On a line it shows the densities times their priors, with the error shaded. In a plane it
    shows each class's ellipses. Any further measurements are held at their mean.
    """
    if isinstance(problem._model, Space):
        return _plane(problem, problem._model, rule)
    line, solution = problem._model, problem.solve(rule)
    low, high = _view(line)
    figure, axes = canvas("x", f"prior × {'probability' if line.discrete else 'density'}")
    spans = _spans(problem, solution, low, high)
    x = _points(line, low, high, [start for start, _, _ in spans[1:]])
    with np.errstate(all="ignore"):
        heights = np.exp(line.log_densities(x)) * problem.priors
    heights[~np.isfinite(heights)] = np.nan
    for start, stop, action in spans:
        axes.axvspan(start, stop, color=colour(action), alpha=_TINT / 2, linewidth=0)
        axes.axvspan(start, stop, 0.97, 1, color=colour(action), linewidth=0)
        if start > low:
            axes.axvline(start, color=INK, linewidth=1)
    entries: list[tuple[Any, object]] = []
    for k, name in enumerate(problem.classes):
        # A count's bar reaches halfway to its neighbours.
        at = np.add.outer(x, [-0.5, 0.5]).ravel() if line.discrete else x
        height = np.repeat(heights[:, k], len(at) // len(x))
        entries.append((axes.plot(at, height, color=colour(k), linewidth=1.6)[0], name))
        for start, stop in _errors(spans, k, len(problem.classes)):
            inside = (start <= at) & (at <= stop)
            axes.fill_between(at[inside], height[inside], color=colour(k), alpha=0.45, lw=0)
    # A density may be infinite at an end of its range, so the height comes from further in.
    bulk = [
        (x >= c.quantiles(np.array(0.03))) & (x <= c.quantiles(np.array(0.97)))
        for c in line.classes
    ]
    top = np.nanmax(np.where(np.transpose(bulk), heights, 0))
    axes.set(xlim=(low, high), ylim=(0, 1.15 * top or 1))
    axes.grid(visible=False)
    drawing.number_ticks(axes.xaxis, whole=line.discrete)
    legend(figure, entries + _patches(problem, range(len(problem.classes), len(problem.actions))))
    return figure


def boundary_chart(
    problem: Problem, true: object, action: object, costs: Sequence[float]
) -> Figure:
    """The regions on a line, at each of these `costs` of `action` when the class is `true`."""
    if isinstance(problem._model, Space):
        raise MinriskError("Boundaries can be set side by side in one dimension only.")
    low, high = _view(problem._model)
    amounts = drawing.vector(costs, "costs")
    figure, axes = drawing.rows_canvas([f"cost {cost:,.6g}" for cost in amounts], "x")
    figure.set_figheight(max(figure.get_figheight(), drawing.HEIGHT))
    taken = set()
    for row, cost in enumerate(amounts):
        solution = with_cost(problem, true, action, cost).solve()
        for start, stop, chosen in _spans(problem, solution, low, high):
            axes.barh(row, stop - start, 0.7, start, color=colour(chosen), alpha=0.75)
            taken.add(chosen)
    axes.set_xlim(low, high)
    drawing.number_ticks(axes.xaxis, whole=problem._model.discrete)
    legend(figure, _patches(problem, sorted(taken)))
    return figure


def with_cost(problem: Problem, true: object, action: object, cost: float) -> Problem:
    """The same problem, with one cost changed."""
    row = find(true, problem.classes, "There is no class {}.")
    column = find(action, problem.actions, "There is no action {}.")
    changed = copy(problem)
    changed._costs = copy(problem._costs)
    changed._costs.cells = [cells.copy() for cells in problem._costs.cells]
    changed._costs.cells[row][column] = cost, None
    changed._matrix = np.array(changed._costs.matrix())
    return changed


def _view(line: Line) -> tuple[float, float]:
    """The stretch of the line that holds the bulk of every class."""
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
        return np.floor(low) - 0.5, np.ceil(high) + 0.5
    margin = max(0.04 * (high - low), 1e-14 * abs(high))
    return low - margin, high + margin


def _points(line: Line, low: float, high: float, boundaries: list[float]) -> Floats:
    if line.discrete:
        return np.unique(np.linspace(low + 0.5, high - 0.5, _MOST_COUNTS).round())
    # Each class adds points of its own, lest a narrow one fall between the others.
    own = [c.median + c.spread * np.linspace(-3, 3, 300 // len(line.classes)) for c in line.classes]
    x = np.union1d(np.linspace(low, high, 200), np.concatenate([*own, boundaries]))
    return x[(low <= x) & (x <= high)]


def _spans(problem: Problem, solution: Solution, low: float, high: float) -> list[Span]:
    """The regions in view."""
    cuts = np.array(solution.boundaries)
    if isinstance(problem._model, Line) and problem._model.discrete:
        cuts = np.floor(cuts) + 0.5
    edges = np.clip([low, *cuts, high], low, high).tolist()
    actions = map(problem.actions.index, solution.decisions)
    return [span for span in zip(edges, edges[1:], actions, strict=False) if span[0] < span[1]]


def _errors(spans: list[Span], true: int, classes: int) -> Iterator[tuple[float, float]]:
    """The stretches where a class is taken for another."""
    for wrong, run in groupby(spans, lambda span: span[2] != true and span[2] < classes):
        if wrong:
            starts, stops, _ = zip(*run, strict=True)
            yield starts[0], stops[-1]


def _plane(problem: Problem, space: Space, rule: str) -> Figure:
    means = np.array([c.mean for c in space.classes])
    reach = 3.4 * np.sqrt([c.covariance.diagonal() for c in space.classes])
    x, y = np.linspace((means - reach).min(axis=0), (means + reach).max(axis=0), _GRID).T[:2]
    points = np.tile(problem.priors @ means, (_GRID**2, 1))
    points[:, :2] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    figure, axes = canvas("x1", "x2", height=3.7)
    judge, taken = Rule(rule, problem._costs, problem.priors), [0]
    if judge.classes.size:
        verdict = judge.weigh(*space.only(judge.classes).evidence(points))
        taken = np.unique(verdict.actions).tolist()
    if len(taken) == 1:
        axes.set_facecolor((colour(taken[0]), _TINT))
    else:
        _fill_regions(axes, x, y, np.minimum(verdict.excess[:, taken], 1e6), taken)
    turn = np.linspace(0, 2 * np.pi, 73)
    for k, c in enumerate(space.classes):
        axes.plot(*c.mean[:2], "+", color=colour(k))
        for size in 1, 2:
            ring = size * c.root[:2, :2] @ [np.cos(turn), np.sin(turn)] + c.mean[:2, None]
            axes.plot(*ring, color=colour(k), linewidth=1.6 / size)
    axes.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    axes.grid(visible=False)
    legend(figure, _patches(problem, range(len(problem.actions))))
    return figure


def _fill_regions(axes: Axes, x: Floats, y: Floats, excess: Floats, actions: list[int]) -> None:
    """Contour each action's lead over its best rival, which gives smooth edges on a coarse grid."""
    for column, action in enumerate(actions):
        lead = np.delete(excess, column, axis=1).min(axis=1) - excess[:, column]
        lead = lead.reshape(len(y), len(x))
        axes.contourf(x, y, lead, [0, np.inf], colors=[colour(action)], alpha=_TINT)
        axes.contour(x, y, lead, [0], colors=INK, linewidths=0.9)


def _patches(problem: Problem, actions: Sequence[int]) -> list[tuple[Any, object]]:
    return [(Patch(color=colour(j), alpha=0.75, lw=0), problem.actions[j]) for j in actions]
