"""The page of `minrisk theory`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from minrisk.errors import MinriskError
from minrisk.report.drawing import Floats
from minrisk.report.page import house_style, render, save_page
from minrisk.report.roc import roc_chart
from minrisk.report.theory_charts import solution_chart, solutions_chart

if TYPE_CHECKING:
    from minrisk.theory.answers import Solution

_FACTORS = 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20
_MOST_CLASSES = 20  # for a slider; among more, one cost moves little, and each picture is slow


class Frame(NamedTuple):
    """All that the page shows at one value of the cost that the slider moves."""

    cost: float
    solution: Solution
    chart: Figure
    roc: Figure | None


@house_style()
def save_solution(path: str | os.PathLike[str], solution: Solution) -> None:
    problem = solution.problem
    true, action = _costliest_error(solution)
    cell = problem.classes[true], problem.actions[action]
    given = float(problem.loss_matrix[true, action])
    solutions = {given: solution}
    if solution.rule == "risk" and not solution.max_error and len(solution.priors) <= _MOST_CLASSES:
        solutions |= _at_other_costs(solution, cell, given)
    curve = None
    with suppress(MinriskError):  # there are several classes, or too many outcomes
        curve = problem.roc_curve()
    frames = [
        Frame(cost, each, solution_chart(each), curve and _roc(curve, each))
        for cost, each in sorted(solutions.items())
    ]
    costs, on_a_line = [frame.cost for frame in frames], solution.chances is not None
    slides = len(frames) > 1
    page = render(
        "theory.html",
        problem=problem,
        solution=solution,
        kind=getattr(problem.view(solution), "kind", "features"),
        cell=cell,
        frames=frames,
        given=costs.index(given),
        area=curve and np.trapezoid(curve[1], curve[0]),
        moving=slides and on_a_line and solutions_chart(costs, map(solutions.__getitem__, costs)),
    )
    save_page(path, page)


def _costliest_error(solution: Solution) -> tuple[int, int]:
    """The class and action of the highest cost of an error; of several, the likeliest."""
    classes = len(solution.priors)
    errors = solution.problem.loss_matrix[:, :classes] - np.diag(np.full(classes, np.inf))
    chances = (solution.confusion.T * solution.priors).T[:, :classes]
    return divmod(int(np.lexsort((chances.ravel(), errors.ravel()))[-1]), classes)


def _at_other_costs(
    solution: Solution, cell: tuple[Any, Any], given: float
) -> Iterator[tuple[float, Solution]]:
    asked: dict[str, Any] = {"at": [each.x for each in solution.at]}
    if own := solution.own:
        asked |= {"boundaries": own.boundaries, "decisions": own.decisions}
    for cost in filter(isfinite, {factor * (given or 1) for factor in _FACTORS} - {given}):
        with suppress(MinriskError):  # at this cost a boundary is too far out to find
            yield cost, solution.problem.with_cost(*cell, cost).solve(**asked)


def _roc(curve: tuple[Floats, Floats], solution: Solution) -> Figure:
    rules = {"this rule": solution, "your own": solution.own}
    marks = {name: tuple(rule.confusion[:, 1]) for name, rule in rules.items() if rule}
    return roc_chart({"the best tests": curve}, marks)
