"""Rank a table's rows by how improbable they are, and name the cells that make them so.

It needs no label. Without --usual, the rows are set against each other.
"""

import argparse
import os

from minrisk.atomic.checks import kind_of
from minrisk.cli.options import tables
from minrisk.cli.options.output import add_json_flag, add_output_flag, add_report_flag
from minrisk.cli.options.reading import add_reading_flags, open_data
from minrisk.cli.output import note, print_json, progress, write_page
from minrisk.cli.parser import Reads, Writes
from minrisk.errors import counted
from minrisk.table.settings import MixtureSettings

EXAMPLE = "  minrisk anomalies today.csv --usual last-year.csv --top 10"


def configure(parser: argparse.ArgumentParser) -> None:
    tables.add_data_argument(parser)
    parser.add_argument(
        "--usual",
        type=Reads.DATA,
        metavar="DATA",
        help="learn what is usual from these rows, or a saved Mixture",
    )
    parser.add_argument(
        "--top", type=int, metavar="N", help="only the N oddest; by default 10, or with -o all"
    )
    result = parser.add_mutually_exclusive_group()
    add_output_flag(result, Writes.TABLE, "write the ranked rows; - for standard output")
    add_json_flag(result, "the ranking")
    add_report_flag(parser)
    tables.add_column_flags(parser)
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    settings = MixtureSettings(1, tables.kinds_from(arguments), arguments.top)
    path, output = arguments.usual, arguments.output
    saved = None
    if path and os.path.isfile(path) and kind_of(path) == "model":
        saved = api.load_mixture(path)
        table = open_data(arguments.data, arguments, list(saved.schema.used))
    else:
        usual = open_data([path] if path else arguments.data, arguments)
        table = open_data(arguments.data, arguments, usual.columns) if path else usual
    with progress() as report:
        ranking = api.anomalies(table, saved or usual, settings, output, report)
    write_page(ranking, arguments.report)
    if arguments.json:
        print_json(ranking.oddest)
    elif not output:
        print(ranking)
    elif output != "-":
        note(f"Ranked {counted(ranking.rows, 'row')}, and wrote {output}.")
