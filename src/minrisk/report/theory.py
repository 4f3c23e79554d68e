"""The page of `minrisk theory`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from minrisk.errors import MinriskError
from minrisk.report.drawing import Floats
from minrisk.report.page import house_style, render
from minrisk.report.theory_charts import boundary_chart, region_chart, with_cost
from minrisk.theory.answers import Solution
from minrisk.theory.problem import Problem
from minrisk.theory.space import Space

_FACTORS = 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20
_MOST_CLASSES = 20  # for a slider; among more, one cost moves little, and each picture is slow


class Frame(NamedTuple):
    """The problem, solved at one value of the cost that the slider moves."""

    cost: float
    solution: Solution
    chart: Figure


@house_style()
def theory_page(
    problem: Problem, figures: Mapping[str, Any], regions: Callable[[Any], list[str]]
) -> str:
    """`figures` are the command's, and `regions` words where a solution takes each action."""
    rule, model = figures["rule"], problem._model
    true, action = _costliest_error(problem, figures["confusion"])
    given = float(problem._matrix[true, action])
    cell = problem.classes[true], problem.actions[action]
    slides = rule == "risk" and len(problem.classes) <= _MOST_CLASSES
    frames = list(_frames(problem, cell, given)) if slides else []
    costs = [frame.cost for frame in frames]
    dimension = model.dimension if isinstance(model, Space) else 1
    return render(
        "theory.html",
        figures=figures,
        regions=regions,
        dimension=dimension,
        chart=None if frames else region_chart(problem, rule),
        shares=problem.priors @ figures["confusion"],
        cell=cell,
        frames=frames,
        given=given,
        moving=boundary_chart(problem, *cell, costs) if frames and dimension == 1 else None,
    )


def _costliest_error(problem: Problem, confusion: Floats) -> tuple[int, int]:
    """The class and action of the highest cost of an error; of several, the likeliest."""
    classes = len(problem.classes)
    errors = problem._matrix[:, :classes] - np.diag(np.full(classes, np.inf))
    chances = (confusion.T * problem.priors).T[:, :classes]
    return divmod(int(np.lexsort((chances.ravel(), errors.ravel()))[-1]), classes)


def _frames(problem: Problem, cell: tuple[Any, Any], given: float) -> Iterator[Frame]:
    for cost in sorted(filter(isfinite, {given, *(factor * (given or 1) for factor in _FACTORS)})):
        with suppress(MinriskError):  # at this cost a boundary is too far out to find
            changed = with_cost(problem, *cell, cost)
            yield Frame(cost, changed.solve(), region_chart(changed))
