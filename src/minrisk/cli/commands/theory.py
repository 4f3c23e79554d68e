"""Find the best rule for classes whose distributions are known: its regions, error and risk."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from itertools import combinations_with_replacement, pairwise
from typing import TYPE_CHECKING, Any

from minrisk.cli.options import costs
from minrisk.cli.options.numbers import number
from minrisk.cli.options.report import add_report_flag, prepare_report, write_report
from minrisk.cli.output import print_json, print_table, say
from minrisk.decision import RULES, Loss, as_loss
from minrisk.errors import MinriskError

if TYPE_CHECKING:
    from minrisk.theory.problem import Problem

EXAMPLE = """\
  minrisk theory --class salmon norm 0 1 --class "sea bass" norm 2 1 --cost "sea bass" salmon 10
  minrisk theory --class calm poisson 3 --class busy poisson 8 --at 5 --boundary 6
  minrisk theory --gaussian a "3 6" "0.5 0; 0 2" --gaussian b "3 -2" "2 0; 0 2\""""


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
    costs.add_prior_flags(parser)
    parser.add_argument("--rule", choices=RULES, default="risk", help="default: risk")
    parser.add_argument(
        "--at",
        action="append",
        metavar="X",
        help='also decide this observation, such as 1.5 or "3 2" (repeatable)',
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
    from minrisk.theory.problem import Problem

    prepare_report(arguments.report, [arguments.loss])
    distributions = _distributions(arguments)
    loss = as_loss(costs.loss_from(arguments))
    problem = Problem(distributions, costs.priors_from(arguments), loss)
    figures = _figures(problem, arguments)
    if arguments.report:
        from minrisk.report.theory import theory_page

        write_report(arguments.report, theory_page(problem, figures, _sentences))
    if arguments.json:
        print_json(figures)
    else:
        _print(figures, loss)


def _distributions(arguments: argparse.Namespace) -> dict[str, Any]:
    from minrisk.cli.options.distributions import multivariate, univariate

    if arguments.gaussian:
        costs.refuse_repeats("--gaussian", arguments.gaussian)
        return {name: multivariate(name, *rest) for name, *rest in arguments.gaussian}
    costs.refuse_repeats("--class", arguments.classes)
    return {name: univariate(name, words) for name, *words in arguments.classes}


def _figures(problem: Problem, arguments: argparse.Namespace) -> dict[str, Any]:
    """Everything that the command has to say, as plain values."""
    figures = {
        "rule": arguments.rule,
        "classes": problem.classes,
        "actions": problem.actions,
        "priors": problem.priors,
        **asdict(problem.solve(arguments.rule)),
    }
    if arguments.at:
        points = [_observation(text, arguments) for text in arguments.at]
        figures["at"] = [{"x": x, **asdict(problem.decide(x, arguments.rule))} for x in points]
    if arguments.boundary or arguments.decisions:
        boundaries = sorted(number(text, "--boundary") for text in arguments.boundary or ())
        own = asdict(problem.evaluate(boundaries, arguments.decisions))
        keys = "boundaries", "decisions", "confusion", "error_probability", "risk"
        figures["own"] = {key: own[key] for key in keys}
    return figures


def _observation(text: str, arguments: argparse.Namespace) -> float | list[float]:
    from minrisk.cli.options.distributions import vector

    if arguments.gaussian and len(vector(arguments.gaussian[0][1], "The mean")) > 1:
        return vector(text, "--at")
    return number(text, "--at")


def _print(figures: dict[str, Any], loss: Loss) -> None:
    say(f"Rule: {figures['rule']}")
    _print_solution(figures, figures)
    if figures["never_chosen"]:
        sampled = " in the sample" if figures["error_standard_error"] else ""
        say(f"Never chosen{sampled}: {', '.join(figures['never_chosen'])}")
    if len(figures["classes"]) == 2:
        say(_threshold(figures, loss))
    if figures["mahalanobis"] is not None:
        say(f"Mahalanobis distance: {figures['mahalanobis']:.6g}")
        say(f"Bhattacharyya bound on the least error: {figures['bhattacharyya_bound']:.6g}")
    if "own" in figures:
        say()
        say("Your own rule")
        _print_solution(figures["own"], figures)
    for decision in figures.get("at", ()):
        say()
        _print_decision(decision, figures)


def _threshold(figures: dict[str, Any], loss: Loss) -> str:
    """The rule as a likelihood-ratio test, or why it is none."""
    (first, second), threshold = figures["classes"], figures["threshold"]
    if threshold is None:
        try:
            threshold = loss.threshold({first: figures["priors"][0], second: figures["priors"][1]})
        except MinriskError as reason:
            return str(reason)
    return f"Threshold: {first} beats {second} where p(x|{first}) / p(x|{second}) > {threshold:.6g}"


def _sentences(solution: dict[str, Any]) -> list[str]:
    """Where a solution takes each action."""
    boundaries, decisions = solution["boundaries"], solution["decisions"]
    if len(decisions) == 1:
        return [f"Always decide {decisions[0]}."]
    if boundaries and isinstance(boundaries[0], float):
        regions = zip(decisions, _regions(boundaries), strict=True)
        return [f"Decide {action} where {region}" for action, region in regions]
    return [
        f"{surface['between'][1]} beats {surface['between'][0]} where {_polynomial(surface)} > 0"
        for surface in boundaries
    ]


def _print_solution(solution: dict[str, Any], figures: dict[str, Any]) -> None:
    boundaries, decisions = solution["boundaries"], solution["decisions"]
    if boundaries and isinstance(boundaries[0], float):
        print_table(["region", "decide"], zip(_regions(boundaries), decisions, strict=True), "ll")
    else:
        for sentence in _sentences(solution):
            say(sentence)
    say()
    rows = zip(figures["classes"], figures["priors"], solution["confusion"], strict=True)
    print_table(
        ["true class", "prior", *(f"P(decide {action})" for action in figures["actions"])],
        ([name, *(f"{p:.6g}" for p in (prior, *row))] for name, prior, row in rows),
    )
    say()
    for title, key in ("Error probability", "error_probability"), ("Risk", "risk"):
        bar = solution.get(f"{key.removesuffix('_probability')}_standard_error")
        say(f"{title}: {solution[key]:.6g}" + (f" ± {bar:.2g} (standard error)" if bar else ""))


def _print_decision(decision: dict[str, Any], figures: dict[str, Any]) -> None:
    x = decision["x"]
    where = f"({', '.join(f'{v:.15g}' for v in x)})" if isinstance(x, list) else f"{x:.15g}"
    say(f"At x = {where}, decide {decision['decision']}.")
    further = [""] * (len(figures["actions"]) - len(figures["classes"]))
    columns = [
        [*(f"{value:.6g}" for value in decision[key]), *further]
        for key in ("likelihoods", "posterior", "risks")
    ]
    rows = zip(figures["actions"], *columns, strict=False)
    print_table(["action", "likelihood", "posterior", "risk"], rows)


def _regions(boundaries: list[float]) -> list[str]:
    """Each region as an inequality, with the digits that it takes to place its ends."""
    digits = 6 + max(len(f"{abs(b):.0f}") - 1 if abs(b) < 1e15 else 0 for b in boundaries)
    while digits < 17 and len({f"{b:.{digits - 4}g}" for b in boundaries}) < len(boundaries):
        digits += 1
    ends = [f"{b:.{min(digits, 17)}g}" for b in boundaries]
    middle = (f"{low} < x <= {high}" for low, high in pairwise(ends))
    return [f"x <= {ends[0]}", *middle, f"x > {ends[-1]}"]


def _polynomial(surface: dict[str, Any]) -> str:
    """A surface's left side, such as `0.75 x1^2 - 4.5 x1 + 14`."""
    quadratic, size = surface["quadratic"], len(surface["weights"])
    terms = [
        (quadratic[i, i], f" x{i + 1}^2")
        if i == j
        else (2 * quadratic[i, j], f" x{i + 1} x{j + 1}")
        for i, j in combinations_with_replacement(range(size), 2)
    ]
    terms += [(weight, f" x{i}") for i, weight in enumerate(surface["weights"], 1)]
    terms.append((surface["offset"], ""))
    text = " + ".join(f"{factor:.6g}{name}" for factor, name in terms if factor)
    return text.replace("+ -", "- ")
