"""Measure what a model's decisions cost on rows that it has not learned from.

By default it cross-validates. With --class-prior, rows are weighed to stand for that class mix.
"""

from __future__ import annotations

import argparse
import sys

from minrisk.cli.options import tables
from minrisk.cli.options.costs import loss_from, priors_from
from minrisk.cli.options.limits import (
    add_limit_flag,
    add_max_error_flag,
    add_probability_flag,
    limits_from,
    max_error_from,
    probabilities_from,
)
from minrisk.cli.options.reading import open_data
from minrisk.cli.options.report import add_report_flag, write_report
from minrisk.cli.output import note, print_json, progress
from minrisk.decision import Loss
from minrisk.errors import MinriskError

EXAMPLE = """\
  minrisk evaluate loans.csv --target outcome --cost bad good 5
  minrisk evaluate loans.csv --target outcome --time applied --from 2025-07-01 --by work"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help=tables.DATA)
    parser.add_argument(
        "--target", required=True, metavar="COLUMN", help="the column that holds the class"
    )
    tables.add_model_flags(parser)
    split = parser.add_mutually_exclusive_group()
    split.add_argument("--folds", type=int, metavar="N", help="by default 5")
    split.add_argument("--test", metavar="DATA", help="learn from all rows, and test on these")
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
        "--predictions", metavar="OUT", help="write the held-out rows, with their decisions"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)
    add_limit_flag(parser, ", among those tested")
    add_max_error_flag(parser)
    add_probability_flag(parser, ": tested as given and as calibrated, beside our own")
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.cli.evaluation_output import print_evaluation
    from minrisk.table.evaluate.cross_validation import beside_given, evaluate
    from minrisk.table.evaluate.learners import OwnModel

    if arguments.predictions == "-":
        raise MinriskError("The figures go to standard output. Give --predictions a file's name.")
    loss, priors = loss_from(arguments) or Loss(), priors_from(arguments)
    model = OwnModel(
        arguments.model or "auto", tables.kinds_from(arguments), max_error=max_error_from(arguments)
    )
    with progress() as report:
        table = open_data(arguments.data, arguments, [arguments.target])
        dataset, test = tables.labelled(table, arguments.target, arguments, report), None
        if arguments.test:
            table = open_data([arguments.test], arguments, [dataset.target, *dataset.columns])
            test = tables.labelled(table, dataset.target, arguments, report)
        given = probabilities_from(arguments)
        found = evaluate(
            dataset,
            beside_given(model, given, dataset, arguments.time) if given else {model.name: model},
            loss,
            priors,
            rule=arguments.rule,
            folds=arguments.folds,
            test=test,
            time=arguments.time,
            since=arguments.since,
            by=arguments.by,
            limits=limits_from(arguments),
            predictions=arguments.predictions,
            like=table,
            curves=bool(arguments.report),
        )
    result = found.models["calibrated" if given else model.name]
    others = found if found.pairs else None
    try:
        if arguments.json:
            print_json(result.to_dict() | (others.to_dict() if others else {}))
        else:
            print_evaluation(result, others)
        sys.stdout.flush()
        if arguments.predictions:
            note(f"Wrote the held-out rows to {arguments.predictions}.")
    finally:  # the page is named last, yet written even if the reader has gone, as after `| head`
        if arguments.report:
            from minrisk.report.table import evaluation_page

            page = evaluation_page(result, others) if others else evaluation_page(result)
            write_report(arguments.report, page)
