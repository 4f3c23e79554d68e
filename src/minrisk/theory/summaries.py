"""The summary of a solution."""

from collections.abc import Iterator

import numpy as np

from minrisk.errors import figure, percent
from minrisk.summary import Fact, Facts, Part, Summary, Table
from minrisk.theory.performance import Performance
from minrisk.theory.spelling import choice_text, exact
from minrisk.theory.wording import region_rows, remarks, rule_sentences


def solution_summary(solution: Performance) -> Summary:
    """The rule and its figures, then the user's own rule and observations."""
    minimax = solution.rule == "minimax"
    rule = f"the rule {solution.rule}" if solution.rule else "a rule of your own"
    capped = " with a cap on errors" if solution.max_error else ""
    return Summary(
        *_rule_parts(solution, minimax),
        remarks(solution),
        *(_rule_parts(solution.own, minimax) if solution.own else ()),
        *(part for decision in solution.at for part in decision.summary().parts),
        title=f"{len(solution.classes)} known distributions, under {rule}{capped}",
        headline=_headline(solution),
        lead=list(_lead(solution)),
        method="A further action, such as a review, has a cost but is no error.",
    )


def _rule_parts(solution: Performance, minimax: bool) -> Iterator[Part]:
    regions = region_rows(solution)
    name = f"Rule: {solution.rule}" if solution.rule else "Your own rule"
    yield [name] if regions else [name, *rule_sentences(solution)]
    yield Table(["region", "decide"], regions, align="ll")
    yield Table(
        [*solution.features, *(f"P({name})" for name in solution.classes), "decide"],
        [
            [*each.x, *map(exact, each.posterior), choice_text(each.chances, solution.actions)]
            for each in solution.outcomes
        ],
        align="r" * (len(solution.features) + len(solution.classes)) + "l",
    )
    rows = zip(solution.classes, solution.priors, solution.confusion, strict=True)
    yield Table(
        [
            "true class",
            "least favourable prior" if minimax else "prior",
            *(f"P(decide {action})" for action in solution.actions),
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


def _headline(solution: Performance) -> str:
    classes, decisions = solution.classes, solution.decisions
    if len(decisions) == 1 and not solution.mixture:
        return f"Always decide {decisions[0]}"
    if solution.chances is not None and len(solution.boundaries) == 1 and not solution.mixture:
        (boundary,) = boundary_texts(solution)
        return f"Decide {decisions[0]} up to {boundary}, and {decisions[1]} above it"
    if solution.rule == "minimax":
        return f"For unknown priors, the safest rule costs {figure(solution.risk, 4)}"
    if len(solution.max_error) == 1 and len(solution.actions) == 2:
        capped = classes.index(*solution.max_error)
        false, true = solution.confusion[[capped, 1 - capped], 1 - capped]
        return (
            f"The rule finds {percent(true)} of {classes[1 - capped]}, "
            f"and takes {percent(false)} of {classes[capped]} for it"
        )
    rule = "cheapest rule" if _is_cheapest(solution) else "rule"
    return f"The {rule} is wrong {percent(solution.error_probability)} of the time"


def boundary_texts(solution: Performance) -> list[str]:
    """Each place on a line to four digits, and more where it is far from 0."""
    return [
        figure(x, min(len(f"{abs(x):.0f}") + 3, 17)).replace("-", "−")
        for x in np.array(solution.boundaries).tolist()
    ]


def _lead(solution: Performance) -> Iterator[str]:
    own = solution.own
    least = ", and no rule can cost less" if _is_cheapest(solution) else ""
    yield f"It is expected to cost {figure(solution.risk, 4)} a decision{least}."
    shares = solution.confusion.T @ solution.priors
    for action, share in zip(solution.actions, shares, strict=True):
        if share and action not in solution.classes:
            yield f"It chooses {action} {percent(share)} of the time."
    if own and solution.rule == "minimax":
        yield f"Your own rule may cost up to {figure(max(own.class_risks), 4)}."
    elif own:
        yield f"Your own rule costs {figure(own.risk, 4)}."


def _is_cheapest(solution: Performance) -> bool:
    return solution.rule == "risk" and not solution.max_error
