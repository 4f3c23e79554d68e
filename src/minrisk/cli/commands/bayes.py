"""Work through Bayes' rule as a table: prior, likelihood, joint, evidence and posterior.

Each observation's posterior is the next one's prior. With costs, the cheapest decision follows.
"""

import argparse
from collections.abc import Sequence

from minrisk.cli.options import costs
from minrisk.cli.options.output import add_json_flag
from minrisk.cli.output import print_result
from minrisk.errors import MinriskError, listed, quoted

EXAMPLE = """\
  minrisk bayes --likelihood A white 2/5 --likelihood B white 4/5 --observe white
  minrisk bayes --class-prior ill 1% --likelihood ill positive 95% \\
      --likelihood well positive 5% --observe positive "not positive\""""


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
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.theory.updating import worked_table

    table = worked_table(
        _likelihood_table(arguments.likelihood),
        arguments.observe,
        costs.priors_from(arguments),
        costs.loss_from(arguments),
    )
    print_result(table, arguments.json)


def _likelihood_table(cells: Sequence[Sequence[str]]) -> dict[str, dict[str, float]]:
    costs.refuse_repeats("--likelihood", cells, keys=2)
    table: dict[str, dict[str, float]] = {}
    for name, outcome, text in cells:
        what = f"The likelihood of {quoted(outcome)} under {quoted(name)}"
        table.setdefault(name, {})[outcome] = costs.probability(text, what)
    if len(table) < 2:
        raise MinriskError(f"Give --likelihood for another class besides {listed(table)}.")
    return table
