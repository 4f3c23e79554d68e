"""Add the decision, its risk and the class probabilities to every row of a table.

Costs given here replace the model's costs whole. With --probability there is no MODEL: the table
holds another model's probabilities, which are taken as they are.
"""

from __future__ import annotations

import argparse
import os

from minrisk.cli.options import tables
from minrisk.cli.options.costs import loss_from
from minrisk.cli.options.limits import (
    add_limit_flag,
    add_probability_flag,
    limits_from,
    probabilities_from,
)
from minrisk.cli.options.reading import open_data
from minrisk.cli.output import note, progress
from minrisk.decision import Loss
from minrisk.errors import MinriskError, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.files import Table
    from minrisk.table.data.dataset import Progress
    from minrisk.table.decide.added import AnyAnnotator

EXAMPLE = """\
  minrisk decide model.json applications.csv --reasons 3 -o decided.csv
  minrisk decide scored.csv --probability bad score --cost bad good 5 --limit bad 10%"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    # With nargs="*", argparse would take no DATA that comes after a flag.
    parser.add_argument("data", nargs="+", metavar="DATA", help=tables.DATA).required = False
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="a file, whose extension sets the format; by default, standard output. With "
        "--scheduler, FOLDER/ has each worker write its own parts",
    )
    parser.add_argument("--risks", action="store_true", help="add the risk of every action")
    parser.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="add the top N reasons for each decision",
    )
    parser.add_argument(
        "--reasons-for",
        metavar="CLASS",
        help="give only the reasons towards this class, whatever is decided",
    )
    tables.add_reason_codes_flag(parser)
    parser.add_argument(
        "--estimate-priors", action="store_true", help="estimate the class mix from these rows"
    )
    add_limit_flag(parser, ", at the least total cost")
    add_probability_flag(parser, ", in place of a MODEL")
    parser.add_argument(
        "--on-error",
        choices=("stop", "skip"),
        default="stop",
        help="skip writes a row that lacks an amount that its costs need, with no decision",
    )
    tables.add_scheduler_flag(parser)
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    if arguments.probability:
        arguments.model, arguments.data = None, [arguments.model, *(arguments.data or [])]
    elif not arguments.data:
        raise MinriskError("Give a MODEL and the DATA to decide, or DATA and --probability.")
    if arguments.estimate_priors and arguments.class_prior:
        raise MinriskError("Give either --class-prior or --estimate-priors.")
    output, on_cluster = arguments.output, bool(arguments.scheduler)
    to_terminal = output in (None, "-") and os.isatty(1)
    with tables.cluster_from(arguments), progress(hidden=to_terminal) as report:
        annotator, table = (
            _as_given(arguments) if arguments.probability else _by_model(arguments, report)
        )
        rows = api.decide_files(annotator, table, output, report, on_cluster)
    for usage in annotator.usage:
        note(str(usage))
    if output not in (None, "-"):
        note(f"Decided {counted(rows, 'row')}, and wrote {output}.")


def _by_model(arguments: argparse.Namespace, report: Progress) -> tuple[AnyAnnotator, Table]:
    from minrisk.table.decide.annotate import Annotator
    from minrisk.table.explain.reasons import WantedReasons

    predictor, table = tables.predictor_from(
        arguments,
        report,
        arguments.estimate_priors,
        limits=limits_from(arguments),
        on_error=arguments.on_error,
    )
    wanted = WantedReasons(arguments.reasons, arguments.reasons_for, arguments.reason_codes)
    return Annotator(predictor, arguments.risks, wanted), table


def _as_given(arguments: argparse.Namespace) -> tuple[AnyAnnotator, Table]:
    from minrisk.decision.policy import Policy
    from minrisk.table.decide.given import GivenAnnotator, classes_for

    if (
        arguments.reasons
        or arguments.reasons_for
        or arguments.reason_codes
        or arguments.class_prior
        or arguments.estimate_priors
        or arguments.rule == "ml"
    ):
        raise MinriskError(
            "Reasons, priors and the rule ml need a model. `minrisk fit --probability` makes one."
        )
    if arguments.data[1:] and arguments.data[0].lower().endswith(".json"):
        raise MinriskError(f"--probability takes the place of a model. Drop {arguments.data[0]}.")
    loss, given = loss_from(arguments) or Loss(), probabilities_from(arguments) or {}
    table = open_data(arguments.data, arguments, list(given.values()))
    classes, limits = classes_for(given, loss, table), limits_from(arguments)
    policy = Policy(loss, classes, arguments.rule, limits=limits)
    return GivenAnnotator(policy, given, table.columns, arguments.risks, arguments.on_error), table
