"""Add the decision, its risk and the class probabilities to every row of a table.

Costs given here replace the model's costs whole. With --probability there is no MODEL: the table
holds another model's probabilities, which are taken as they are.
"""

import argparse
import os
from dataclasses import replace

from minrisk.cli.options import tables
from minrisk.cli.options.limits import (
    add_budget_flag,
    add_limit_flag,
    add_probability_flag,
    budget_from,
)
from minrisk.cli.options.output import add_output_flag
from minrisk.cli.options.reading import open_data
from minrisk.cli.output import note, progress
from minrisk.cli.parser import Reads, Writes
from minrisk.errors import MinriskError, counted
from minrisk.table.settings import ESTIMATE, ON_ERROR

EXAMPLE = """\
  minrisk decide model.json applications.csv --reasons 3 -o decided.csv
  minrisk decide scored.csv --probability bad score --cost bad good 5 --limit bad 10%"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    # With nargs="*", argparse would take no DATA that comes after a flag.
    tables.add_data_argument(parser).required = False
    add_output_flag(
        parser,
        Writes.TABLE,
        "a file, whose extension sets the format; by default, standard output. With "
        "--scheduler, FOLDER/ has each worker write its own parts",
    )
    parser.add_argument("--risks", action="store_true", help="add the risk of every action")
    tables.add_interval_flag(
        parser,
        "add each probability's interval of this level, such as 90%%, and agreement, the chance "
        "that another training table would give the same decision",
    )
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
        help="give only the reasons towards this class or named action, whatever is decided",
    )
    tables.add_reason_codes_flag(parser)
    parser.add_argument(
        "--estimate-priors", action="store_true", help="estimate the class mix from these rows"
    )
    add_limit_flag(parser, ", at the least total cost")
    add_budget_flag(parser, " on all the rows together")
    add_probability_flag(parser, ", in place of a MODEL")
    parser.add_argument(
        "--on-error",
        choices=ON_ERROR,
        default="stop",
        help="skip writes a row that lacks an amount that its costs need, with no decision",
    )
    tables.add_scheduler_flag(parser)
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    if arguments.probability:
        if arguments.data and arguments.model.lower().endswith(".json"):
            raise MinriskError(f"--probability takes the place of a model. Drop {arguments.model}.")
        arguments.data = [arguments.model, *(arguments.data or [])]
    elif not arguments.data:
        raise MinriskError("Give a MODEL and the DATA to decide, or DATA and --probability.")
    if arguments.estimate_priors and arguments.class_prior:
        raise MinriskError("Give either --class-prior or --estimate-priors.")
    settings = tables.decide_settings(arguments)
    settings = replace(
        settings,
        priors=ESTIMATE if arguments.estimate_priors else settings.priors,
        limits=arguments.limit,
        budget=budget_from(arguments.budget),
        on_error=arguments.on_error,
        risks=arguments.risks,
        reasons=arguments.reasons,
        reasons_for=arguments.reasons_for,
        reason_codes=arguments.reason_codes,
    )
    output, on_cluster = arguments.output, bool(arguments.scheduler)
    to_terminal = output in (None, "-") and os.isatty(1)
    with tables.cluster_from(arguments), progress(hidden=to_terminal) as report:
        if model := arguments.probability:
            table = open_data(arguments.data, arguments, list(model.values()))
        else:
            model, table = tables.model_and_table(arguments)
        decided = api.decide_files(model, table, settings, output, report, on_cluster)
    for usage in decided.usage:
        note(str(usage))
    if output not in (None, "-"):
        note(f"Decided {counted(decided.rows, 'row')}, and wrote {output}.")
