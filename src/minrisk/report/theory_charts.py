"""Charts of a problem whose distributions are known."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from minrisk import errors
from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.report import drawing
from minrisk.report.drawing import INK, canvas, colour, legend

_TINT = 0.12


class Span(NamedTuple):
    """A region of the line, and each action's chance there."""

    start: float
    stop: float
    chances: Floats


class LineView(NamedTuple):
    """Weighted densities and regions, over the bulk of every class and the boundaries near it."""

    x: Floats  # ascending, from `low` to `high`
    heights: Floats  # [point, class]: prior × density, and NaN where that is infinite
    top: float  # the greatest height, short of the ends where a density may be infinite
    discrete: bool
    low: float
    high: float
    spans: list[Span]  # all the regions, of which the outer ones are endless


class PlaneView(NamedTuple):
    """A grid over the first two measurements, with any others held at their mean."""

    x: Floats
    y: Floats
    leads: dict[int, Floats]  # for each action in view, [y, x]: above 0 where it is taken
    means: Floats  # each class's centre
    roots: Floats  # for each class, the matrix that turns a circle into its ellipse


class Problem(Protocol):
    """What the charts and the page ask of a `minrisk.Problem`."""

    classes: list[Any]
    actions: list[Any]

    def solve(self, *rule: Any, **asked: Any) -> Any: ...

    def roc_curve(self) -> tuple[Floats, Floats]: ...

    def with_cost(self, true: Any, action: Any, cost: float) -> "Problem": ...

    def view(self, solution: Any) -> LineView | PlaneView | None: ...


def region_chart(problem: Problem, rule: str = "risk") -> Figure:
    """Where `rule` takes each action.

    On a line it shows the densities times their priors, with the error shaded. In a plane it
    shows each class's ellipses. Any further measurements are held at their mean. Discrete
    features have no such picture, and get a bar for each class's expected cost.
    """
    solution = problem.solve(rule)
    return view_chart(problem, problem.view(solution), solution.class_risks)


def view_chart(
    problem: Problem, view: LineView | PlaneView | None, class_risks: Sequence[float]
) -> Figure:
    if view is None:
        return drawing.bar_chart(problem.classes, class_risks, "expected cost")
    return _plane(problem, view) if isinstance(view, PlaneView) else _line(problem, view)


def boundary_chart(
    problem: Problem, true: object, action: object, costs: Sequence[float]
) -> Figure:
    """The regions on a line, at each of these `costs` of `action` when the class is `true`."""
    amounts = drawing.vector(costs, "costs").tolist()
    problems = [problem.with_cost(true, action, cost) for cost in amounts]
    return views_chart(problem, amounts, [each.view(each.solve()) for each in problems])


def views_chart(
    problem: Problem, costs: Sequence[float], found: Sequence[LineView | PlaneView | None]
) -> Figure:
    views = [view for view in found if isinstance(view, LineView)]
    if len(views) < len(found):
        raise MinriskError("Boundaries can be set side by side in one dimension only.")
    low, high = min(view.low for view in views), max(view.high for view in views)
    figure, axes = drawing.rows_canvas([f"cost {errors.figure(cost, 6)}" for cost in costs], "x")
    figure.set_figheight(max(figure.get_figheight(), drawing.HEIGHT))
    taken = set()
    for row, view in enumerate(views):
        for start, stop, chances in _within(view.spans, low, high):
            taken.add(chosen := int(chances.argmax()))
            axes.barh(row, stop - start, 0.7, start, color=colour(chosen), alpha=0.75)
    axes.set_xlim(low, high)
    drawing.number_ticks(axes.xaxis, whole=views[0].discrete)
    legend(figure, _patches(problem, sorted(taken)))
    return figure


def _line(problem: Problem, view: LineView) -> Figure:
    figure, axes = canvas("x", f"prior × {'probability' if view.discrete else 'density'}")
    spans, classes = list(_within(view.spans, view.low, view.high)), len(problem.classes)
    for start, stop, chances in spans:
        # Where lots are drawn, the actions divide the region's width by their chances.
        edges = start + (stop - start) * np.append(0, chances.cumsum())
        for action in np.flatnonzero(chances).tolist():
            left, right = edges[action : action + 2]
            axes.axvspan(left, right, color=colour(action), alpha=_TINT / 2, linewidth=0)
            axes.axvspan(left, right, 0.97, 1, color=colour(action), linewidth=0)
        if start > view.low:
            axes.axvline(start, color=INK, linewidth=1)
    # A count's bar reaches halfway to its neighbours.
    x = np.add.outer(view.x, [-0.5, 0.5]).ravel() if view.discrete else view.x
    entries: list[tuple[Any, object]] = []
    for k, name in enumerate(problem.classes):
        height = np.repeat(view.heights[:, k], len(x) // len(view.x))
        entries.append((axes.plot(x, height, color=colour(k), linewidth=1.6)[0], name))
        for start, stop, share in _errors(spans, k, classes):
            inside = (start <= x) & (x <= stop)
            axes.fill_between(x[inside], share * height[inside], color=colour(k), alpha=0.45, lw=0)
    cuts = [span.start for span in view.spans[1:]]
    beyond = [f"← {errors.figure(c, 4)}" for c in cuts if c < view.low][-1:]
    beyond += [f"{errors.figure(c, 4)} →" for c in cuts if c > view.high][:1]
    if beyond:
        axes.set_xlabel(f"x (further boundaries: {', '.join(beyond)})".replace(" -", " −"))
    axes.set(xlim=(view.low, view.high), ylim=(0, 1.15 * view.top or 1))
    axes.grid(visible=False)
    drawing.number_ticks(axes.xaxis, whole=view.discrete)
    legend(figure, entries + _patches(problem, range(classes, len(problem.actions))))
    return figure


def _within(spans: Iterable[Span], low: float, high: float) -> Iterator[Span]:
    """The parts of the regions that are in view."""
    cut = (span._replace(start=max(span.start, low), stop=min(span.stop, high)) for span in spans)
    return (span for span in cut if span.start < span.stop)


def _errors(spans: list[Span], true: int, classes: int) -> Iterator[tuple[float, float, float]]:
    """The stretches where a class is taken for another, and the chance that it is."""
    for share, run in groupby(spans, lambda span: np.delete(span.chances[:classes], true).sum()):
        if share:
            starts, stops, _ = zip(*run, strict=True)
            yield starts[0], stops[-1], share


def _plane(problem: Problem, view: PlaneView) -> Figure:
    figure, axes = canvas("x1", "x2", height=3.7)
    for action, lead in view.leads.items():
        axes.contourf(view.x, view.y, lead, [0, np.inf], colors=[colour(action)], alpha=_TINT)
        if len(view.leads) > 1:
            axes.contour(view.x, view.y, lead, [0], colors=INK, linewidths=0.9)
    turn = np.linspace(0, 2 * np.pi, 73)
    for k, (mean, root) in enumerate(zip(view.means, view.roots, strict=True)):
        axes.plot(*mean, "+", color=colour(k))
        for size in 1, 2:
            ring = size * root @ [np.cos(turn), np.sin(turn)] + mean[:, None]
            axes.plot(*ring, color=colour(k), linewidth=1.6 / size)
    axes.set(xlim=view.x[[0, -1]], ylim=view.y[[0, -1]])
    axes.grid(visible=False)
    legend(figure, _patches(problem, range(len(problem.actions))))
    return figure


def _patches(problem: Problem, actions: Sequence[int]) -> list[tuple[Any, object]]:
    return [(Patch(color=colour(j), alpha=0.75, lw=0), problem.actions[j]) for j in actions]
