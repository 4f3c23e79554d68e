"""A solution in words, for the terminal and the page alike."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise
from typing import Any, cast

import numpy as np

from minrisk.decision import Loss
from minrisk.errors import MinriskError
from minrisk.theory.division import Surface
from minrisk.theory.performance import Performance
from minrisk.theory.spelling import choice_text, exact


def rule_sentences(solution: Performance) -> list[str]:
    """Sentences that say where each action is taken."""
    if len(solution.decisions) == 1 and not solution.mixture:
        return [f"Always decide {solution.decisions[0]}."]
    if regions := region_rows(solution):
        return [f"Where {region}, decide {choice}" for region, choice in regions]
    lines = [
        f"{each.between[1]} beats {each.between[0]} where "
        f"{_polynomial(each, solution.features)} > 0"
        for each in cast("list[Surface]", solution.boundaries)
    ]
    if not lines and len(solution.classes) == 2 and solution.threshold is not None:
        lines.append(_threshold(solution))
    if solution.mixture:
        lines.append(_ties(solution))
    return lines or ["Each outcome gets the action of least risk."]


def remarks(solution: Performance) -> list[str]:
    """Sentences on what the rule makes sure of, and on it as a likelihood-ratio test."""
    lines = _guarantees(solution)
    if solution.never_chosen:
        sampled = " in the sample" if solution.error_standard_error else ""
        lines.append(f"Never chosen{sampled}: {', '.join(map(str, solution.never_chosen))}")
    is_test = len(solution.classes) == 2 and solution.rule
    if is_test and (test := _threshold(solution)) not in rule_sentences(solution):
        lines.append(test)
    if solution.mahalanobis is not None and solution.bhattacharyya_bound is not None:
        lines += [
            f"Mahalanobis distance: {exact(solution.mahalanobis)}",
            f"Bhattacharyya bound on the least error: {exact(solution.bhattacharyya_bound)}",
        ]
    return lines


def _guarantees(solution: Performance) -> list[str]:
    """What minimax or the caps make sure of, and what is left of that without drawing lots."""
    lines = []
    pure = sorted((part for _, part in solution.mixture), key=lambda part: part.risk)
    if solution.rule == "minimax":
        lines.append(
            f"Whatever the priors, the risk is at most {exact(max(solution.class_risks))}."
        )
        pure.sort(key=lambda part: max(part.class_risks))
    for name, cap in solution.max_error.items():
        true, price = solution.classes.index(name), solution.prices[name]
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


def _error(solution: Performance, true: int) -> float:
    return float(np.delete(solution.confusion[true, : len(solution.priors)], true).sum())


def region_rows(solution: Performance) -> list[tuple[str, str]]:
    """On a line that has a boundary, each region and what is decided there."""
    if solution.chances is None or not solution.boundaries:
        return []
    choices = [choice_text(row, solution.actions) for row in solution.chances]
    return list(zip(_inequalities(cast(list[float], solution.boundaries)), choices, strict=True))


def _threshold(solution: Performance) -> str:
    first, second = classes = solution.classes
    if solution.threshold is not None:
        ratio = f"p(x|{first}) / p(x|{second}) > {exact(solution.threshold)}"
        return f"Threshold: {first} beats {second} where {ratio}"
    rows = zip(classes, solution.loss_matrix.tolist(), strict=True)
    loss = Loss({true: dict(zip(classes, row, strict=False)) for true, row in rows})
    try:
        loss.threshold(dict(zip(classes, solution.priors, strict=True)))
    except MinriskError as reason:
        return str(reason)
    return "There is no threshold: the errors on one class do not bear on the rule."


def _ties(solution: Performance) -> str:
    """How lots are drawn, which is simple where two rules differ over two actions."""
    if len(solution.mixture) == 2:
        (chance, one), (_, other) = solution.mixture
        gains = (one.confusion - other.confusion).sum(axis=0)
        if (np.abs(gains) > 1e-6 * np.abs(gains).max()).sum() == 2:
            chances = np.select([gains == gains.max(), gains == gains.min()], [chance, 1 - chance])
            return f"Where they tie, decide {choice_text(chances, solution.actions)}"
    return "Where actions tie, lots are drawn: each observation's decision gives the chances."


def _inequalities(boundaries: list[float]) -> list[str]:
    """Each region as an inequality, with the digits that it takes to place its ends."""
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
