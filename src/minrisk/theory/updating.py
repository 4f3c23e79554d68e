"""Bayes' rule over finitely many hypotheses, one observation at a time."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minrisk.decision import Costs, Loss, cheapest, class_priors, posterior
from minrisk.errors import MinriskError, hint, listed, quoted
from minrisk.result import Result
from minrisk.summary import Part, Summary, Table
from minrisk.theory.spelling import exact

_NOT = "not "


class Step(NamedTuple):
    """The columns of a worked table, with a place for each hypothesis."""

    observation: str
    prior: list[float]
    likelihood: list[float]
    joint: list[float]
    evidence: float
    posterior: list[float]


@dataclass(frozen=True, repr=False)
class WorkedTable(Result):
    """A step for each observation and, with a loss, each action's risk after the last."""

    classes: list[str]
    steps: list[Step]
    risks: dict[Any, float]

    @property
    def evidence(self) -> float:
        return math.prod(step.evidence for step in self.steps)

    @property
    def decision(self) -> Any:
        return list(self.risks)[cheapest(np.array(list(self.risks.values())))]

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {
            "classes": self.classes,
            "steps": [step._asdict() for step in self.steps],
            "evidence": self.evidence,
            "posterior": self.steps[-1].posterior,
        }
        if self.risks:
            actions, risks = list(self.risks), list(self.risks.values())
            figures |= {"actions": actions, "risks": risks, "decision": self.decision}
        return figures

    def summary(self) -> Summary:
        parts: list[Part] = []
        for step in self.steps:
            columns = step.prior, step.likelihood, step.joint, step.posterior
            rows = list(zip(self.classes, *(map(exact, each) for each in columns), strict=True))
            rows.append(("evidence", "", "", exact(step.evidence), ""))
            header = ["class", "prior", "likelihood", "joint", "posterior"]
            parts += [[f"Observed: {step.observation}"], Table(header, rows)]
        if len(self.steps) > 1:
            parts.append([f"Evidence for the whole sequence: {exact(self.evidence)}"])
        if self.risks:
            risks = [(action, exact(risk)) for action, risk in self.risks.items()]
            parts.append(Table(["action", "risk"], risks, note=f"Decision: {self.decision}"))
        return Summary(*parts, title="Bayes' rule")


def worked_table(
    likelihoods: Mapping[str, Mapping[str, float]],
    observed: list[str] | None,
    priors: Mapping[str, float] | None,
    loss: Loss | None,
) -> WorkedTable:
    classes = list(likelihoods)
    seen = _check_observed(observed, likelihoods)
    columns = [(outcome, [_chance(outcome, c, likelihoods) for c in classes]) for outcome in seen]
    worked = list(_steps(class_priors(priors or {}, classes), columns))
    if loss is None:
        return WorkedTable(classes, worked, {})
    costs = Costs(loss, classes, fixed=True)
    risks = costs.risks(np.array(worked[-1].posterior)).tolist()
    return WorkedTable(classes, worked, dict(zip(costs.actions, risks, strict=True)))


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


def _check_observed(typed: list[str] | None, table: Mapping[str, Mapping[str, float]]) -> list[str]:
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
