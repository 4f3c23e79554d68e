"""Rank a table's rows by how improbable they are, and name the cells that make them so.

It needs no label. Without --usual, the rows are set against each other.
"""

from __future__ import annotations

import argparse
import os

from minrisk.atomic.checks import kind_of
from minrisk.cli.options import tables
from minrisk.cli.options.reading import add_reading_flags, open_data
from minrisk.cli.output import note, print_json, progress, say
from minrisk.cli.parser import Reads, Writes
from minrisk.errors import MinriskError, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.files import Table
    from minrisk.table.mixture.model import MixtureModel

EXAMPLE = "  minrisk anomalies today.csv --usual last-year.csv --top 10"

_PRINTED = 10  # with their reasons, so many rows fill a screen


def configure(parser: argparse.ArgumentParser) -> None:
    tables.add_data_argument(parser)
    parser.add_argument(
        "--usual",
        type=Reads.DATA,
        metavar="DATA",
        help="learn what is usual from these rows, or a saved Mixture",
    )
    parser.add_argument(
        "--top",
        type=int,
        metavar="N",
        help=f"only the N oddest; by default {_PRINTED}, or with -o all",
    )
    result = parser.add_mutually_exclusive_group()
    result.add_argument(
        "-o",
        "--output",
        type=Writes.TABLE,
        metavar="OUT",
        help="write the ranked rows; - for standard output",
    )
    result.add_argument("--json", action="store_true", help="print the ranking as JSON")
    tables.add_column_flags(parser)
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table.mixture import workflow

    if arguments.top is not None and arguments.top < 1:
        raise MinriskError("--top must be 1 or more.")
    top = arguments.top or (None if arguments.output else _PRINTED)
    with progress() as report:
        report("Learning what is usual", 0)
        model, table = _model_and_table(arguments)
        ranking = workflow.rank(model, table, top, report)
    if arguments.output:
        workflow.write_ranking(ranking, table, arguments.output)
        if arguments.output != "-":
            note(f"Ranked {counted(len(ranking.rows), 'row')}, and wrote {arguments.output}.")
        return
    found = [
        {"row": row, "score": score, "usual_share": share, "reasons": list(filter(None, reasons))}
        for row, score, share, *reasons in ranking.added.iter_rows()
    ]
    if arguments.json:
        print_json(found)
        return
    for place, each in enumerate(found):
        where = ranking.rows.where(place) if arguments.data[1:] else f"Row {each['row']}"
        say(f"{where}: {each['usual_share']:.2%} of usual rows are as odd.")
        for reason in each["reasons"]:
            say(f"  {reason}")


def _model_and_table(arguments: argparse.Namespace) -> tuple[MixtureModel, Table]:
    from minrisk.table.mixture import workflow
    from minrisk.table.mixture.model import load

    path, kinds = arguments.usual, tables.kinds_from(arguments)
    if path and os.path.isfile(path) and kind_of(path) == "model":
        if kinds:
            raise MinriskError("A saved mixture has settled its columns. Drop --kind and --ignore.")
        model = load(path)
        return model, open_data(arguments.data, arguments, list(model.schema.used))
    usual = open_data([path] if path else arguments.data, arguments)
    table = open_data(arguments.data, arguments, usual.columns) if path else usual
    return workflow.fit(usual, 1, kinds).model, table
