"""Describe a model: its classes, its costs, and its columns in order of influence."""

import argparse

from minrisk.cli.options.output import add_json_flag, add_output_flag, add_report_flag
from minrisk.cli.output import print_result, write_page
from minrisk.cli.parser import Reads, Writes
from minrisk.errors import warn

EXAMPLE = "  minrisk show model.json"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    add_json_flag(parser)
    add_output_flag(parser, Writes.TABLE, "write a scorecard's points, as in points.xlsx")
    add_report_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    model = api.load(arguments.model)
    overview = api.overview(model)
    if arguments.output:
        api.save_points(model, arguments.output)
    write_page(overview, arguments.report)
    if arguments.output != "-":
        print_result(overview, arguments.json)
    for caution in overview.to_dict()["warnings"]:
        warn(caution)
