"""Add the decision, its risk and the class probabilities to every row of a table.

Costs given here replace the model's costs whole.
"""

import argparse
import os

from minrisk.cli.options import tables
from minrisk.cli.output import note, progress
from minrisk.errors import MinriskError, counted

EXAMPLE = "  minrisk decide model.json applications.csv --reasons 3 -o decided.csv"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", nargs="+", metavar="DATA", help=tables.DATA)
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
        "--estimate-priors", action="store_true", help="estimate the class mix from these rows"
    )
    tables.add_scheduler_flag(parser)
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import workflow
    from minrisk.table.predict.annotate import Annotator

    if arguments.estimate_priors and arguments.class_prior:
        raise MinriskError("Give either --class-prior or --estimate-priors.")
    output, on_cluster = arguments.output, bool(arguments.scheduler)
    to_terminal = output in (None, "-") and os.isatty(1)
    with tables.cluster_from(arguments), progress(hidden=to_terminal) as report:
        predictor, table = tables.predictor_from(arguments, report, arguments.estimate_priors)
        annotator = Annotator(predictor, arguments.risks, arguments.reasons)
        rows = workflow.decide_files(annotator, table, output, report, on_cluster)
    if output not in (None, "-"):
        note(f"Decided {counted(rows, 'row')}, and wrote {output}.")
