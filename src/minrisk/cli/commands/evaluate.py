"""Measure what a model's decisions cost on rows that it has not learned from.

By default it cross-validates. With --class-prior, rows are weighed to stand for that class mix.
"""

import argparse
from dataclasses import replace

from minrisk.cli.options import tables
from minrisk.cli.options.amounts import add_target_flags
from minrisk.cli.options.limits import (
    add_budget_flag,
    add_limit_flag,
    add_max_error_flag,
    add_probability_flag,
    budget_from,
)
from minrisk.cli.options.output import add_json_flag, add_report_flag
from minrisk.cli.options.reading import open_data
from minrisk.cli.output import note, print_result, progress
from minrisk.cli.parser import Reads, Writes
from minrisk.errors import MinriskError
from minrisk.table.settings import EvaluateSettings

EXAMPLE = """\
  minrisk evaluate loans.csv --target outcome --cost bad good 5
  minrisk evaluate loans.csv --target outcome --time applied --from 2025-07-01 --by work"""


def configure(parser: argparse.ArgumentParser) -> None:
    tables.add_data_argument(parser)
    add_target_flags(parser, required=True)
    tables.add_model_flags(parser)
    split = parser.add_mutually_exclusive_group()
    split.add_argument("--folds", type=int, metavar="N", help="by default 5")
    split.add_argument(
        "--test", type=Reads.DATA, metavar="DATA", help="learn from all rows, and test on these"
    )
    split.add_argument(
        "--time",
        metavar="COLUMN",
        help="learn from the earlier rows by this date or number, and test on the later ones",
    )
    parser.add_argument(
        "--from",
        dest="since",
        metavar="DATE",
        help="with --time, the first date or number to test on; by default the last quarter's",
    )
    parser.add_argument(
        "--by", metavar="COLUMN", help="also give each segment's figures and impact ratios"
    )
    parser.add_argument(
        "--predictions",
        type=Writes.TABLE,
        metavar="OUT",
        help="write the held-out rows, with their decisions",
    )
    add_json_flag(parser)
    add_report_flag(parser)
    add_limit_flag(parser, ", among those tested")
    add_budget_flag(parser, " on all the tested rows together")
    add_max_error_flag(parser)
    add_probability_flag(parser, ": tested as given and as calibrated, beside our own")
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    if arguments.predictions == "-":
        raise MinriskError("The figures go to standard output. Give --predictions a file's name.")
    fitting = tables.fit_settings(arguments)
    limits = {"limits": arguments.limit, "budget": budget_from(arguments.budget)}
    deciding = replace(tables.decide_settings(arguments), **limits)
    settings = EvaluateSettings(
        folds=arguments.folds,
        time=arguments.time,
        since=arguments.since,
        by=arguments.by,
        predictions=arguments.predictions,
        curves=bool(arguments.report),
    )
    with progress() as report:
        target = arguments.target or arguments.amount
        table = open_data(arguments.data, arguments, [target])
        dataset, test = tables.labelled(table, target, arguments, report), None
        if arguments.test:
            table = open_data([arguments.test], arguments, [dataset.target, *dataset.columns])
            test = tables.labelled(table, dataset.target, arguments, report)
        result = api.evaluate_one(dataset, fitting, deciding, settings, test, like=table)
    if arguments.predictions:
        note(f"Wrote the held-out rows to {arguments.predictions}.")
    print_result(result, arguments.json, arguments.report)
