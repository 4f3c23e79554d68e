"""Describe a model: its classes, its costs, and its columns in order of influence."""

import argparse

from minrisk.cli.options.report import add_report_flag
from minrisk.cli.output import print_result
from minrisk.cli.parser import Reads, Writes
from minrisk.errors import warn

EXAMPLE = "  minrisk show model.json"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument(
        "-o",
        "--output",
        type=Writes.TABLE,
        metavar="OUT",
        help="write a scorecard's points, as in points.xlsx",
    )
    add_report_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    model = api.load(arguments.model)
    overview = api.overview(model)
    if arguments.output:
        api.save_points(model, arguments.output)
    if arguments.json or arguments.output != "-":
        print_result(overview, arguments.json, arguments.report)
    elif arguments.report:
        overview.save_report(arguments.report)
    for caution in overview.to_dict()["warnings"]:
        warn(caution)
