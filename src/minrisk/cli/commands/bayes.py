"""Work through Bayes' rule as a table: prior, likelihood, joint, evidence and posterior.

Each observation's posterior is the next one's prior. With costs, the cheapest decision follows.
"""

import argparse
import math
from collections.abc import Mapping, Sequence
from typing import Any

from minrisk.cli.options import costs
from minrisk.cli.output import print_json, print_table, say
from minrisk.decision import Costs, Loss, choose, class_priors
from minrisk.errors import MinriskError, hint, listed, quoted

EXAMPLE = """\
  minrisk bayes --likelihood A white 2/5 --likelihood B white 4/5 --observe white
  minrisk bayes --class-prior ill 1% --likelihood ill positive 95% \\
      --likelihood well positive 5% --observe positive "not positive\""""

_NOT = "not "


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--likelihood",
        nargs=3,
        action="append",
        required=True,
        metavar=("CLASS", "OUTCOME", "P"),
        help="the chance of OUTCOME if CLASS is the truth (repeatable)",
    )
    parser.add_argument(
        "--observe",
        nargs="+",
        action="extend",
        metavar="OUTCOME",
        help='what was seen, in order, as OUTCOME or "not OUTCOME" (default: the only outcome)',
    )
    costs.add_prior_flags(parser)
    costs.add_cost_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(arguments: argparse.Namespace) -> None:
    from minrisk.theory.updating import steps

    table = _likelihood_table(arguments.likelihood)
    classes = list(table)
    priors = class_priors(costs.priors_from(arguments) or {}, classes)
    observed = _observed(arguments.observe, table)
    worked = list(steps(priors, [(o, [_chance(o, c, table) for c in classes]) for o in observed]))
    figures: dict[str, Any] = {
        "classes": classes,
        "steps": [step._asdict() for step in worked],
        "evidence": math.prod(step.evidence for step in worked),
        "posterior": worked[-1].posterior,
    }
    if (loss := costs.loss_from(arguments)) is not None:
        figures |= _decision(loss, classes, worked[-1].posterior)
    if arguments.json:
        print_json(figures)
    else:
        _print(figures)


def _likelihood_table(cells: Sequence[Sequence[str]]) -> dict[str, dict[str, float]]:
    costs.refuse_repeats("--likelihood", cells, keys=2)
    table: dict[str, dict[str, float]] = {}
    for name, outcome, text in cells:
        what = f"The likelihood of {quoted(outcome)} under {quoted(name)}"
        table.setdefault(name, {})[outcome] = costs.probability(text, what)
    if len(table) < 2:
        raise MinriskError(f"Give --likelihood for another class besides {listed(table)}.")
    return table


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


def _decision(loss: Loss, classes: list[str], posterior: list[float]) -> dict[str, Any]:
    import numpy as np

    laid_out = Costs(loss, classes, fixed=True)
    probabilities = np.array(posterior)
    risks = laid_out.risks(probabilities)
    action = choose("risk", probabilities, probabilities, risks)
    return {"actions": laid_out.actions, "risks": risks, "decision": laid_out.actions[action]}


def _print(figures: dict[str, Any]) -> None:
    columns = ("prior", "likelihood", "joint", "posterior")
    for number, step in enumerate(figures["steps"]):
        if number:
            say()
        say(f"Observed: {step['observation']}")
        rows = zip(figures["classes"], *(step[column] for column in columns), strict=True)
        print_table(
            ["class", *columns],
            [
                *([name, *(f"{p:.6g}" for p in row)] for name, *row in rows),
                ["evidence", "", "", f"{step['evidence']:.6g}", ""],
            ],
        )
    if len(figures["steps"]) > 1:
        say()
        say(f"Evidence for the whole sequence: {figures['evidence']:.6g}")
    if "decision" in figures:
        say()
        risks = (f"{risk:.6g}" for risk in figures["risks"])
        print_table(["action", "risk"], zip(figures["actions"], risks, strict=True))
        say(f"Decision: {figures['decision']}")
