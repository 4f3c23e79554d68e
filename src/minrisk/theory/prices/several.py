"""Several unknown prices: Newton's method where errors move smoothly, else a linear programme."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import optimize

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.theory.division import Division
from minrisk.theory.features import Features
from minrisk.theory.prices.search import MET, NEARLY_MET, Optimum, Search
from minrisk.theory.prices.single import one_price

_LEAST_PRICE = 1e-12  # of the highest: it keeps a class from being given away for nothing
_PENALTY = 1e6  # for passing a cap, in risks: more than meeting it costs, short of the impossible
_SMALL = 1e-3  # a risk below this is not measured against itself, as the solver could not
_STEPS = 20  # of Newton's method, which takes fewer than ten once it is near
_ROUNDS = 400  # of the linear programme; ten classes take about half as many


def several_prices(search: Search) -> Optimum:
    """The optimum, of whose goals any may have room to spare."""
    if found := _meet_every_goal(search, np.zeros(search.unknowns)):
        return found
    near = 1e-3
    for found, gap in _linear_programme(search):
        # The programme nears a smooth optimum slowly, but soon shows which of the goals bind.
        if gap < near:
            near = gap / 30
            if exact := _meet_binding_goals(search, found.prices):
                return exact
        if gap < NEARLY_MET:
            return found
    raise MinriskError(
        "The search for this rule did not settle, as happens where some errors are smaller than "
        "others by many powers of ten. Leave out a class or a cap."
    )


def _meet_every_goal(search: Search, start: Floats) -> Optimum | None:
    """The optimum, where one price finds it, or Newton's method does from the log prices given."""
    if search.unknowns == 1:
        return one_price(search)
    if search.unknowns:
        if isinstance(search.model, Features) or getattr(search.model, "discrete", False):
            return None

        def excess(logs: Floats) -> Floats:
            return search.excess(search.divide(search.prices(logs)))

        start = optimize.least_squares(excess, start, xtol=MET, gtol=MET, max_nfev=_STEPS).x
    prices = search.prices(start)
    division = search.divide(prices)
    met = (np.abs(search.excess(division)) < NEARLY_MET / 10).all()
    return search.optimum(prices, (1.0, division)) if met else None


def _meet_binding_goals(search: Search, near: Floats) -> Optimum | None:
    """The optimum with prices `near` these, if the goals that have none need none."""
    binding = near > 10 * _LEAST_PRICE * near.max()
    rest = np.tensordot(near[~binding], search.amounts[~binding], 1)
    caps = None if search.caps is None else search.caps[binding]
    part = replace(search, loss=search.loss + rest, amounts=search.amounts[binding], caps=caps)
    logs = np.log(near[binding])
    found = _meet_every_goal(part, logs[:-1] - logs[-1] if caps is None else logs)
    if found is None:
        return None
    means = sum(chance * search.means(division) for chance, division in found.parts)
    goals = np.max(means, where=binding, initial=0) if search.caps is None else search.caps
    if np.any(means * (1 - NEARLY_MET) > goals):
        return None
    prices = np.zeros(len(binding))
    prices[binding] = found.prices
    return found._replace(prices=prices)


def _linear_programme(search: Search) -> Iterator[tuple[Optimum, float]]:
    """Ever better mixtures of rules, each with the share by which it may miss the optimum.

    This is column generation. The best mixture of the rules so far sets prices, and the rule of
    least risk at those prices joins them. Among counts, it ends at the optimum itself.
    """
    divisions = [search.divide(search.prices(np.zeros(search.unknowns)))]
    if search.caps is None:
        units, bound, penalty = search.means(divisions[0]).max() or 1.0, 0.0, 1.0
    else:
        units, bound, penalty = search.caps, 1.0, _PENALTY
    # The solver's tolerances are absolute, so each figure is measured in one that is like it.
    unit_risk = max((search.loss * divisions[0].confusion).sum(), _SMALL)

    def column(division: Division) -> Floats:
        risk = (search.loss * division.confusion).sum() / unit_risk
        return np.append(risk, np.minimum(search.means(division) / units, 1e12))

    columns, lowest = [column(divisions[0])], -math.inf
    for _ in range(_ROUNDS):
        chances, duals, value = _best_mixture(np.array(columns), bound, penalty)
        prices = duals if search.caps is None else duals * unit_risk / units
        prices = np.maximum(prices, _LEAST_PRICE * (prices.max() or 1))
        parts = [(chance, each) for chance, each in zip(chances, divisions, strict=True) if chance]
        divisions.append(search.divide(prices))
        columns.append(column(divisions[-1]))
        lowest = max(lowest, columns[-1][0] + duals @ (columns[-1][1:] - bound))
        if bound and lowest > search.loss.max(axis=1).sum() / unit_risk + 1e-6:
            raise MinriskError(
                "No rule keeps within all these caps at once. Raise one, or add a further action "
                "for the doubtful cases, such as a review."
            )
        parts.sort(key=lambda part: -part[0])
        yield search.optimum(prices, *parts), (value - lowest) / max(value, _SMALL)


def _best_mixture(
    columns: Floats, bound: float, penalty: float
) -> tuple[list[float], Floats, float]:
    """The chances of least risk plus `penalty` × the most that a mean passes `bound`."""
    risks, means = columns[:, 0], columns[:, 1:].T
    found = optimize.linprog(
        np.append(risks, penalty),
        A_ub=np.column_stack([means, -np.ones(len(means))]),
        b_ub=np.full(len(means), bound),
        A_eq=[np.append(np.ones(len(risks)), 0)],
        b_eq=[1],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if found.x is None or found.fun is None:
        raise MinriskError(f"The search for this rule failed: {found.message}")
    chances = np.where(found.x[:-1] > MET, found.x[:-1], 0.0)
    return (chances / chances.sum()).tolist(), -found.ineqlin.marginals, found.fun
