"""Group a table's rows into clusters, and say what sets each apart. It needs no label."""

import argparse
import sys
from contextlib import redirect_stdout

from minrisk.cli.options import tables
from minrisk.cli.options.output import add_json_flag, add_output_flag, add_report_flag
from minrisk.cli.options.reading import add_reading_flags, open_data
from minrisk.cli.output import note, print_result, progress
from minrisk.cli.parser import Writes
from minrisk.table.settings import MixtureSettings

EXAMPLE = "  minrisk cluster customers.csv --clusters 4 -o segments.csv --report segments.html"


def configure(parser: argparse.ArgumentParser) -> None:
    tables.add_data_argument(parser)
    parser.add_argument(
        "--clusters", type=int, metavar="N", help="by default, as many as suit the rows, up to 12"
    )
    add_output_flag(
        parser, Writes.TABLE, "write the rows with their clusters; - for standard output"
    )
    add_json_flag(parser, "the clusters")
    add_report_flag(parser)
    tables.add_column_flags(parser)
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    settings = MixtureSettings(arguments.clusters, tables.kinds_from(arguments))
    piped = arguments.output == "-"
    with progress(hidden=piped) as report:
        table = open_data(arguments.data, arguments)
        result = api.cluster(table, settings, arguments.output, report)
    if arguments.output and not piped:
        note(f"Wrote {arguments.output}.")
    with redirect_stdout(sys.stderr if piped else sys.stdout):
        print_result(result, arguments.json, arguments.report)
