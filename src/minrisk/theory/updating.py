"""Bayes' rule over finitely many hypotheses, one observation at a time."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minrisk.decision import Costs, Loss, cheapest, class_priors, posterior
from minrisk.errors import MinriskError, hint, listed, quoted

_NOT = "not "


class Step(NamedTuple):
    """The columns of a worked table, with a place for each hypothesis."""

    observation: str
    prior: list[float]
    likelihood: list[float]
    joint: list[float]
    evidence: float
    posterior: list[float]


def worked_table(
    likelihoods: Mapping[str, Mapping[str, float]],
    observed: list[str] | None,
    priors: Mapping[str, float] | None,
    loss: Loss | None,
) -> dict[str, Any]:
    """A step for each observation and, with a loss, the decision after the last."""
    classes = list(likelihoods)
    seen = _observed(observed, likelihoods)
    columns = [(outcome, [_chance(outcome, c, likelihoods) for c in classes]) for outcome in seen]
    worked = list(_steps(class_priors(priors or {}, classes), columns))
    figures: dict[str, Any] = {
        "classes": classes,
        "steps": [step._asdict() for step in worked],
        "evidence": math.prod(step.evidence for step in worked),
        "posterior": worked[-1].posterior,
    }
    if loss is not None:
        costs = Costs(loss, classes, fixed=True)
        risks = costs.risks(np.array(worked[-1].posterior))
        decision = costs.actions[cheapest(risks)]
        figures |= {"actions": costs.actions, "risks": risks.tolist(), "decision": decision}
    return figures


def _steps(
    priors: Sequence[float], observations: Iterable[tuple[str, list[float]]]
) -> Iterator[Step]:
    """Update by each observation's likelihoods. They are independent given the hypothesis."""
    prior = list(priors)
    # Summed as logs, so that a hypothesis can come back from below the smallest double.
    log_likelihoods = np.zeros(len(prior))
    for observation, likelihood in observations:
        with np.errstate(divide="ignore", invalid="ignore"):
            log_likelihoods += np.log(likelihood)
            updated = posterior(log_likelihoods, priors)
        if np.isnan(updated).any():
            raise MinriskError(
                f"The observation {quoted(observation)} is impossible: its likelihood is 0 under "
                "every class that is still possible."
            )
        joint = [p * q for p, q in zip(prior, likelihood, strict=True)]
        yield Step(observation, prior, likelihood, joint, math.fsum(joint), updated.tolist())
        prior = updated.tolist()


def _observed(typed: list[str] | None, table: Mapping[str, Mapping[str, float]]) -> list[str]:
    outcomes = list(dict.fromkeys(outcome for row in table.values() for outcome in row))
    if typed is None and len(outcomes) > 1:
        raise MinriskError(f"Say what was seen, with --observe. Choose from {listed(outcomes)}.")
    for outcome in typed or ():
        if outcome not in outcomes and _opposite(outcome) not in outcomes:
            known = [*outcomes, *map(_opposite, outcomes)]
            raise MinriskError(
                f"No likelihood is given for {quoted(outcome)}. {hint(outcome, known)}"
            )
    return typed or outcomes


def _opposite(outcome: str) -> str:
    return outcome.removeprefix(_NOT) if outcome.startswith(_NOT) else _NOT + outcome


def _chance(outcome: str, name: str, table: Mapping[str, Mapping[str, float]]) -> float:
    row, opposite = table[name], _opposite(outcome)
    if outcome in row and opposite in row and abs(row[outcome] + row[opposite] - 1) > 1e-6:
        raise MinriskError(
            f"Under {quoted(name)}, the likelihoods of {listed([outcome, opposite])} must add up "
            "to 1."
        )
    if outcome in row:
        return row[outcome]
    if opposite in row:
        return 1 - row[opposite]
    raise MinriskError(
        f"The likelihood of {quoted(outcome)} under {quoted(name)} is missing. "
        f"Add --likelihood {quoted(name)} {quoted(outcome)} P."
    )
