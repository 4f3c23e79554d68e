"""A solution in words, for the terminal and the page alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from minrisk.decision import Loss
from minrisk.errors import MinriskError, figure
from minrisk.theory.rule import Floats

if TYPE_CHECKING:
    from minrisk.theory.answers import Solution, Surface


@dataclass(frozen=True)
class Description:
    """A solution in words.

    Attributes:
        rule: Sentences that say where each action is taken.
        regions: On a line that has a boundary, each region and what is decided there.
        guarantees: Sentences that say what minimax or the caps make sure of.
        threshold: For two classes, the rule as a likelihood-ratio test, or why it is none.
        outcomes: Each of the solution's `outcomes`, and what is decided there.
        at: The same for the solution's `at`.
    """

    rule: list[str]
    regions: list[tuple[str, str]]
    guarantees: list[str]
    threshold: str | None
    outcomes: list[tuple[str, str]]
    at: list[tuple[str, str]]


def exact(value: float) -> str:
    """A figure that was computed, not measured, and so deserves six digits."""
    return figure(value, 6)


def describe(solution: Solution) -> Description:
    actions = solution.problem.actions
    outcomes, at = (
        [(observation(each.x), choice_text(each.chances, actions)) for each in decisions]
        for decisions in (solution.outcomes, solution.at)
    )
    test = _threshold(solution) if len(solution.priors) == 2 and solution.rule else None
    regions = _regions(solution)
    return Description(_rule(solution, regions), regions, _guarantees(solution), test, outcomes, at)


def _rule(solution: Solution, regions: list[tuple[str, str]]) -> list[str]:
    if len(solution.decisions) == 1 and not solution.mixture:
        return [f"Always decide {solution.decisions[0]}."]
    if regions:
        return [f"Where {region}, decide {choice}" for region, choice in regions]
    lines = [
        f"{each.between[1]} beats {each.between[0]} where "
        f"{_polynomial(each, solution.problem.features)} > 0"
        for each in cast("list[Surface]", solution.boundaries)
    ]
    if not lines and len(solution.problem.classes) == 2 and solution.threshold is not None:
        lines.append(_threshold(solution))
    if solution.mixture:
        lines.append(_ties(solution))
    return lines or ["Each outcome gets the action of least risk."]


def _guarantees(solution: Solution) -> list[str]:
    """What minimax or the caps make sure of, and what is left of that without drawing lots."""
    problem, lines = solution.problem, []
    pure = sorted((part for _, part in solution.mixture), key=lambda part: part.risk)
    if solution.rule == "minimax":
        lines.append(
            f"Whatever the priors, the risk is at most {exact(max(solution.class_risks))}."
        )
        pure.sort(key=lambda part: max(part.class_risks))
    for name, cap in solution.max_error.items():
        true, price = problem.classes.index(name), solution.prices[name]
        pure = [part for part in pure if _error(part, true) <= cap]
        effect = f"puts a price of {exact(price)} on each" if price else "has room to spare"
        lines.append(f"The cap of {exact(cap * 100)}% on errors when the truth is {name} {effect}.")
    if pure:
        worst = solution.rule == "minimax"
        risk = f"at most {exact(max(pure[0].class_risks))}" if worst else exact(pure[0].risk)
        cuts = pure[0].boundaries if solution.chances is not None else []
        how = f"a boundary at {cuts[0]:.15g}" if len(cuts) == 1 else "settling every tie one way"
        kept = "" if worst else "meets every cap, and "
        lines.append(f"Without drawing lots, {how} {kept}has a risk of {risk}.")
    return lines


def _error(solution: Solution, true: int) -> float:
    return float(np.delete(solution.confusion[true, : len(solution.priors)], true).sum())


def _regions(solution: Solution) -> list[tuple[str, str]]:
    if solution.chances is None or not solution.boundaries:
        return []
    choices = [choice_text(row, solution.problem.actions) for row in solution.chances]
    return list(zip(_inequalities(cast(list[float], solution.boundaries)), choices, strict=True))


def choice_text(chances: Floats, actions: Sequence[Any]) -> str:
    """An action, or a draw among some.

    >>> choice_text(np.array([0.25, 0, 0.75]), "abc")
    'c, or a with chance 0.25'
    """
    first, *others = (j for j in np.argsort(-chances, kind="stable") if chances[j])
    drawn = (f"{actions[j]} with chance {exact(chances[j])}" for j in others)
    return ", or ".join([str(actions[first]), *drawn])


def observation(x: Any) -> str:
    """One observation, with a question mark for a missing feature."""
    if np.ndim(x):
        return f"({', '.join(map(observation, x))})"
    if x is None or x != x:
        return "?"
    return f"{x:.15g}" if isinstance(x, float) else str(x)


def _threshold(solution: Solution) -> str:
    first, second = classes = solution.problem.classes
    if solution.threshold is not None:
        ratio = f"p(x|{first}) / p(x|{second}) > {exact(solution.threshold)}"
        return f"Threshold: {first} beats {second} where {ratio}"
    rows = zip(classes, solution.problem.loss_matrix.tolist(), strict=True)
    loss = Loss({true: dict(zip(classes, row, strict=False)) for true, row in rows})
    try:
        loss.threshold(dict(zip(classes, solution.priors, strict=True)))
    except MinriskError as reason:
        return str(reason)
    return "There is no threshold: the errors on one class do not bear on the rule."


def _ties(solution: Solution) -> str:
    """How lots are drawn, which is simple where two rules differ over two actions."""
    if len(solution.mixture) == 2:
        (chance, one), (_, other) = solution.mixture
        gains = (one.confusion - other.confusion).sum(axis=0)
        if (np.abs(gains) > 1e-6 * np.abs(gains).max()).sum() == 2:
            chances = np.where(gains == gains.max(), chance, (gains == gains.min()) * (1 - chance))
            return f"Where they tie, decide {choice_text(chances, solution.problem.actions)}"
    return "Where actions tie, lots are drawn: each observation's decision gives the chances."


def _inequalities(boundaries: list[float]) -> list[str]:
    """With the digits that it takes to place the ends."""
    digits = 6 + max(len(f"{abs(b):.0f}") - 1 if abs(b) < 1e15 else 0 for b in boundaries)
    while digits < 17 and len({f"{b:.{digits - 4}g}" for b in boundaries}) < len(boundaries):
        digits += 1
    ends = [f"{b:.{min(digits, 17)}g}" for b in boundaries]
    middle = (f"{low} < x <= {high}" for low, high in pairwise(ends))
    return [f"x <= {ends[0]}", *middle, f"x > {ends[-1]}"]


def _polynomial(surface: Surface, names: Sequence[Any]) -> str:
    """A surface's left side, such as `0.75 x1^2 - 4.5 x1 + 14`."""
    quadratic = surface.quadratic
    terms = [
        (quadratic[i, i], f" {a}^2") if i == j else (2 * quadratic[i, j], f" {a} {b}")
        for (i, a), (j, b) in combinations_with_replacement(enumerate(names), 2)
    ]
    terms += [(weight, f" {name}") for weight, name in zip(surface.weights, names, strict=True)]
    terms.append((surface.offset, ""))
    text = " ".join(f"{'-' if k < 0 else '+'} {abs(k):.6g}{name}" for k, name in terms if k)
    return "-" + text[2:] if text.startswith("-") else text[2:] or "0"
