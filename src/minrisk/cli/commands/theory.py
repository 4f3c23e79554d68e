"""Find the best rule for classes whose distributions are known: its regions, error and risk."""

import argparse

from minrisk.cli.options import costs
from minrisk.cli.options.output import add_json_flag, add_report_flag
from minrisk.cli.output import print_result
from minrisk.cli.parser import Pairs
from minrisk.columns.numerals import number
from minrisk.errors import quoted
from minrisk.theory import RULES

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
        action=Pairs,
        read=lambda name, p: costs.probability(p, f"The cap on the errors of {quoted(name)}"),
        metavar=("CLASS", "P%"),
        help="take at most this share of CLASS for another class: the Neyman-Pearson test or, "
        "with costs, the cheapest such rule",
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
    add_json_flag(parser)
    add_report_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.cli.options.distributions import distributions_from, observations_from
    from minrisk.theory.problem import Problem

    problem = Problem(
        distributions_from(arguments), costs.priors_from(arguments), costs.loss_from(arguments)
    )
    solution = problem.solve(
        arguments.rule,
        max_error=arguments.max_error,
        at=observations_from(arguments, len(problem.features)),
        boundaries=arguments.boundary
        and sorted(number(t, "--boundary") for t in arguments.boundary),
        decisions=arguments.decisions,
    )
    print_result(solution, arguments.json, arguments.report)
