"""The summaries of a solution and of a decision."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from minrisk.errors import figure, percent
from minrisk.summary import Fact, Facts, Part, Summary, Table
from minrisk.theory.wording import choice_text, exact, observation

if TYPE_CHECKING:
    from minrisk.theory.answers import Decision, Solution


def solution_summary(solution: Solution) -> Summary:
    problem, words, minimax = solution.problem, solution.describe(), solution.rule == "minimax"
    remarks = list(words.guarantees)
    if solution.never_chosen:
        sampled = " in the sample" if solution.error_standard_error else ""
        remarks.append(f"Never chosen{sampled}: {', '.join(map(str, solution.never_chosen))}")
    if words.threshold and words.threshold not in words.rule:
        remarks.append(words.threshold)
    if solution.mahalanobis is not None and solution.bhattacharyya_bound is not None:
        remarks += [
            f"Mahalanobis distance: {exact(solution.mahalanobis)}",
            f"Bhattacharyya bound on the least error: {exact(solution.bhattacharyya_bound)}",
        ]
    rule = f"the rule {solution.rule}" if solution.rule else "a rule of your own"
    capped = " with a cap on errors" if solution.max_error else ""
    return Summary(
        *_rule_parts(solution, minimax),
        remarks,
        *(_rule_parts(solution.own, minimax) if solution.own else ()),
        *(part for decision in solution.at for part in decision_parts(decision)),
        title=f"{len(problem.classes)} known distributions, under {rule}{capped}",
        headline=_headline(solution),
        lead=list(_lead(solution)),
        method="A further action, such as a review, has a cost but is no error.",
    )


def decision_parts(decision: Decision) -> Iterator[Part]:
    """The figures for one observation, or a row for each of an array."""
    actions, shape = decision._actions, np.shape(decision.risk)
    if not shape:
        choice = choice_text(decision.chances, actions)
        yield [f"At x = {observation(decision.x)}, decide {choice}."]
        columns = decision.likelihoods, decision.posterior, decision.risks
        rows = zip_longest(actions, *(map(exact, column) for column in columns), fillvalue="")
        yield Table(["action", "likelihood", "posterior", "risk"], list(rows))
        return
    yield Table(
        ["x", "decide", "risk", *(f"P({name})" for name in decision._classes)],
        [
            [
                observation(decision.x[i]),
                choice_text(decision.chances[i], actions),
                *map(exact, [decision.risk[i], *decision.posterior[i]]),
            ]
            for i in np.ndindex(shape)
        ],
        align="ll",
    )


def _rule_parts(solution: Solution, minimax: bool) -> Iterator[Part]:
    problem, words = solution.problem, solution.describe()
    name = f"Rule: {solution.rule}" if solution.rule else "Your own rule"
    yield [name] if words.regions else [name, *words.rule]
    yield Table(["region", "decide"], words.regions, align="ll")
    yield Table(
        [*problem.features, *(f"P({name})" for name in problem.classes), "decide"],
        [
            [*each.x, *map(exact, each.posterior), choice]
            for each, (_, choice) in zip(solution.outcomes, words.outcomes, strict=True)
        ],
        align="r" * (len(problem.features) + len(problem.classes)) + "l",
    )
    rows = zip(problem.classes, solution.priors, solution.confusion, strict=True)
    yield Table(
        [
            "true class",
            "least favourable prior" if minimax else "prior",
            *(f"P(decide {action})" for action in problem.actions),
        ],
        [[label, *map(exact, [prior, *row])] for label, prior, row in rows],
    )
    facts = Facts(
        _fact("Error probability", solution.error_probability, solution.error_standard_error),
        _fact("Risk", solution.risk, solution.risk_standard_error),
        aligned=False,
    )
    if minimax and not solution.rule:
        facts.append(Fact("Highest risk under any class", exact(max(solution.class_risks))))
    yield facts


def _fact(name: str, value: float, standard_error: float) -> Fact:
    if not standard_error:
        return Fact(name, exact(value))
    return Fact(name, f"{exact(value)} ± {figure(standard_error, 2)}", "standard error")


def _headline(solution: Solution) -> str:
    classes, decisions = solution.problem.classes, solution.decisions
    if len(decisions) == 1 and not solution.mixture:
        return f"Always decide {decisions[0]}"
    if solution.chances is not None and len(solution.boundaries) == 1 and not solution.mixture:
        (boundary,) = boundary_texts(solution)
        return f"Decide {decisions[0]} up to {boundary}, and {decisions[1]} above it"
    if solution.rule == "minimax":
        return f"For unknown priors, the safest rule costs {figure(solution.risk, 4)}"
    if len(solution.max_error) == 1 and len(solution.problem.actions) == 2:
        capped = classes.index(*solution.max_error)
        false, true = solution.confusion[[capped, 1 - capped], 1 - capped]
        return (
            f"The rule finds {percent(true)} of {classes[1 - capped]}, "
            f"and takes {percent(false)} of {classes[capped]} for it"
        )
    rule = "cheapest rule" if _is_cheapest(solution) else "rule"
    return f"The {rule} is wrong {percent(solution.error_probability)} of the time"


def boundary_texts(solution: Solution) -> list[str]:
    """Each place on a line to four digits, and more where it is far from 0."""
    return [
        figure(x, min(len(f"{abs(x):.0f}") + 3, 17)).replace("-", "−")
        for x in np.array(solution.boundaries).tolist()
    ]


def _lead(solution: Solution) -> Iterator[str]:
    problem, own = solution.problem, solution.own
    least = ", and no rule can cost less" if _is_cheapest(solution) else ""
    yield f"It is expected to cost {figure(solution.risk, 4)} a decision{least}."
    shares = solution.confusion.T @ solution.priors
    for action, share in zip(problem.actions, shares, strict=True):
        if share and action not in problem.classes:
            yield f"It chooses {action} {percent(share)} of the time."
    if own and solution.rule == "minimax":
        yield f"Your own rule may cost up to {figure(max(own.class_risks), 4)}."
    elif own:
        yield f"Your own rule costs {figure(own.risk, 4)}."


def _is_cheapest(solution: Solution) -> bool:
    return solution.rule == "risk" and not solution.max_error
