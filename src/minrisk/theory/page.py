"""The page of `minrisk theory`."""

from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, figure, percent
from minrisk.report.page import house_style, render
from minrisk.report.roc import roc_chart
from minrisk.report.theory_charts import LineView, PlaneView, Problem, view_chart, views_chart
from minrisk.summary import Summary, Table
from minrisk.theory.performance import Performance
from minrisk.theory.spelling import exact
from minrisk.theory.summaries import boundary_texts, solution_summary

_FACTORS = 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20
_MOST_CLASSES = 20  # for a slider; among more, one cost moves little, and each picture is slow


class Frame(NamedTuple):
    """All that the page shows at one value of the cost that the slider moves."""

    cost: float
    solution: Performance
    summary: Summary
    chart: Figure
    roc: Figure | None


@house_style()
def solution_page(problem: Problem, solution: Performance) -> str:
    """The summary and its charts, at each cost that a slider can give to the costliest error."""
    true, action = _costliest_error(solution)
    cell = problem.classes[true], problem.actions[action]
    given = float(solution.loss_matrix[true, action])
    solutions = {given: solution}
    if solution.rule == "risk" and not solution.max_error and len(solution.priors) <= _MOST_CLASSES:
        solutions |= _at_other_costs(problem, solution, cell, given)
    curve = None
    with suppress(MinriskError):  # there are several classes, or too many outcomes
        curve = problem.roc_curve()
    frames, views = [], []
    for cost, each in sorted(solutions.items()):
        views.append(problem.view(each))
        chart = view_chart(problem, views[-1], each.class_risks)
        frames.append(Frame(cost, each, solution_summary(each), chart, curve and _roc(curve, each)))
    costs, on_a_line = sorted(solutions), isinstance(views[0], LineView)
    return render(
        "theory.html",
        problem=problem,
        on_a_line=on_a_line,
        in_a_plane=isinstance(views[0], PlaneView),
        error=f"deciding {cell[1]} when the truth is {cell[0]}",
        frames=frames,
        given=costs.index(given),
        area=curve and np.trapezoid(curve[1], curve[0]),
        moving=len(frames) > 1 and on_a_line and views_chart(problem, costs, views),
        by_cost=_cost_table(frames, on_a_line)._replace(marked=costs.index(given)),
    )


def _cost_table(frames: list[Frame], on_a_line: bool) -> Table:
    header, rows = ["cost", "expected cost", "wrong"], []
    for cost, solution, *_ in frames:
        rows.append([exact(cost), figure(solution.risk, 4), percent(solution.error_probability)])
        if on_a_line:
            rows[-1].append("; ".join(boundary_texts(solution)) or "none")
    return Table([*header, "boundaries"] if on_a_line else header, rows)


def _costliest_error(solution: Performance) -> tuple[int, int]:
    """The class and action of the highest cost of an error; of several, the likeliest."""
    classes = len(solution.priors)
    errors = solution.loss_matrix[:, :classes] - np.diag(np.full(classes, np.inf))
    chances = (solution.confusion.T * solution.priors).T[:, :classes]
    return divmod(int(np.lexsort((chances.ravel(), errors.ravel()))[-1]), classes)


def _at_other_costs(
    problem: Problem, solution: Performance, cell: tuple[Any, Any], given: float
) -> Iterator[tuple[float, Performance]]:
    asked: dict[str, Any] = {"at": [each.x for each in solution.at]}
    if own := solution.own:
        asked |= {"boundaries": own.boundaries, "decisions": own.decisions}
    for cost in filter(isfinite, {factor * (given or 1) for factor in _FACTORS} - {given}):
        with suppress(MinriskError):  # at this cost a boundary is too far out to find
            yield cost, problem.with_cost(*cell, cost).solve(**asked)


def _roc(curve: tuple[Floats, Floats], solution: Performance) -> Figure:
    rules = {"this rule": solution, "your own": solution.own}
    marks = {name: tuple(rule.confusion[:, 1]) for name, rule in rules.items() if rule}
    return roc_chart({"the best tests": curve}, marks)
