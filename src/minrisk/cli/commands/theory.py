"""Find the best rule for classes whose distributions are known: its regions, error and risk."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from itertools import zip_longest
from typing import TYPE_CHECKING

from minrisk.cli.options import costs
from minrisk.cli.options.report import add_report_flag
from minrisk.cli.output import note, print_json, print_table, say
from minrisk.columns.numerals import number
from minrisk.errors import quoted
from minrisk.theory import RULES

if TYPE_CHECKING:
    from minrisk.theory.answers import Decision, Solution

EXAMPLE = """\
  minrisk theory --class salmon norm 0 1 --class "sea bass" norm 2 1 --cost "sea bass" salmon 10
  minrisk theory --class calm poisson 3 --class busy poisson 8 --at 5 --boundary 6
  minrisk theory --class noise norm 0 1 --class signal norm 2 1 --max-error noise 5%
  minrisk theory --gaussian a "3 6" "0.5 0; 0 2" --gaussian b "3 -2" "2 0; 0 2" --rule minimax
  minrisk theory --features ill 0.8 0.7 0.6 --features well 0.1 0.3 0.5 --at "1 ? 0\""""


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_mutually_exclusive_group(required=True)
    kinds.add_argument(
        "--class",
        dest="classes",
        nargs="+",
        action="append",
        metavar=("NAME FAMILY", "PARAMETER"),
        help="a class and its SciPy distribution, such as `norm MEAN SD`, `poisson 3` or "
        "`gamma 2 scale=3` (repeatable)",
    )
    kinds.add_argument(
        "--gaussian",
        nargs=3,
        action="append",
        metavar=("NAME", "MEAN", "COVARIANCE"),
        help='a class in several dimensions, such as a "3 6" "0.5 0; 0 2" (repeatable)',
    )
    kinds.add_argument(
        "--features",
        nargs="+",
        action="append",
        metavar=("NAME FEATURE", "FEATURE"),
        help="a class and its independent discrete features, each the chance of a 1 (0.8), the "
        'chances of 0, 1, 2... ("0.2 0.5 0.3") or a distribution ("poisson 3"); fever=0.8 names '
        "one (repeatable)",
    )
    costs.add_prior_flags(parser)
    parser.add_argument(
        "--rule", choices=RULES, default="risk", help="default: risk; minimax is for unknown priors"
    )
    parser.add_argument(
        "--max-error",
        nargs=2,
        action="append",
        metavar=("CLASS", "P%"),
        help="take at most this share of CLASS for another class: the Neyman-Pearson test or, "
        "with costs, the cheapest such rule (repeatable)",
    )
    parser.add_argument(
        "--at",
        action="append",
        metavar="X",
        help='also decide this observation, such as 1.5 or "3 2"; ? is a missing feature '
        "(repeatable)",
    )
    parser.add_argument(
        "--boundary",
        action="append",
        metavar="T",
        help="also give the error and risk of a boundary of your own (repeatable)",
    )
    parser.add_argument(
        "--decisions",
        nargs="+",
        metavar="ACTION",
        help="the actions around your boundaries, from the left (default: the classes by median)",
    )
    costs.add_cost_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.cli.options.distributions import distributions_from, observations_from
    from minrisk.theory.problem import Problem

    problem = Problem(
        distributions_from(arguments), costs.priors_from(arguments), costs.loss_from(arguments)
    )
    costs.refuse_repeats("--max-error", arguments.max_error or ())
    solution = problem.solve(
        arguments.rule,
        max_error={
            name: costs.probability(text, f"The cap on the errors of {quoted(name)}")
            for name, text in arguments.max_error or ()
        },
        at=observations_from(arguments, len(problem.features)),
        boundaries=arguments.boundary
        and sorted(number(t, "--boundary") for t in arguments.boundary),
        decisions=arguments.decisions,
    )
    if arguments.report:
        solution.save_report(arguments.report)
        note(f"Wrote the report to {arguments.report}.")
    if arguments.json:
        print_json(solution.to_dict())
    else:
        _print(solution)


def _print(solution: Solution) -> None:
    words = solution.describe()
    say(f"Rule: {solution.rule}")
    _print_rule(solution, solution.rule == "minimax")
    for sentence in words.guarantees:
        say(sentence)
    if solution.never_chosen:
        sampled = " in the sample" if solution.error_standard_error else ""
        say(f"Never chosen{sampled}: {', '.join(solution.never_chosen)}")
    if words.threshold and words.threshold not in words.rule:
        say(words.threshold)
    if solution.mahalanobis is not None:
        say(f"Mahalanobis distance: {solution.mahalanobis:.6g}")
        say(f"Bhattacharyya bound on the least error: {solution.bhattacharyya_bound:.6g}")
    if solution.own:
        say()
        say("Your own rule")
        _print_rule(solution.own, solution.rule == "minimax")
        if solution.rule == "minimax":
            say(f"Highest risk under any class: {max(solution.own.class_risks):.6g}")
    for decision, (x, choice) in zip(solution.at, words.at, strict=True):
        say()
        say(f"At x = {x}, decide {choice}.")
        _print_decision(decision, solution.problem.actions)


def _print_rule(solution: Solution, minimax: bool) -> None:
    problem, words = solution.problem, solution.describe()
    if words.regions:
        print_table(["region", "decide"], words.regions, "ll")
    else:
        for sentence in words.rule:
            say(sentence)
    if solution.outcomes:
        say()
        print_table(
            [*problem.features, *(f"P({name})" for name in problem.classes), "decide"],
            (
                [*each.x, *_figures(each.posterior), choice]
                for each, (_, choice) in zip(solution.outcomes, words.outcomes, strict=True)
            ),
            "r" * (len(problem.features) + len(problem.classes)) + "l",
        )
    say()
    rows = zip(problem.classes, solution.priors, solution.confusion, strict=True)
    prior = "least favourable prior" if minimax else "prior"
    print_table(
        ["true class", prior, *(f"P(decide {action})" for action in problem.actions)],
        ([name, *_figures([prior, *row])] for name, prior, row in rows),
    )
    say()
    for title, value, bar in [
        ("Error probability", solution.error_probability, solution.error_standard_error),
        ("Risk", solution.risk, solution.risk_standard_error),
    ]:
        say(f"{title}: {value:.6g}" + (f" ± {bar:.2g} (standard error)" if bar else ""))


def _print_decision(decision: Decision, actions: list[str]) -> None:
    columns = map(_figures, (decision.likelihoods, decision.posterior, decision.risks))
    rows = zip_longest(actions, *columns, fillvalue="")
    print_table(["action", "likelihood", "posterior", "risk"], rows)


def _figures(values: Iterable[float]) -> list[str]:
    return [f"{value:.6g}" for value in values]
