"""Show why rows get their decisions: the prior, each column's evidence, and what would flip it."""

from __future__ import annotations

import argparse

from minrisk.cli.options import tables
from minrisk.cli.options.output import add_json_flag
from minrisk.cli.output import print_json, progress
from minrisk.cli.parser import Reads
from minrisk.errors import MinriskError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.files import Batch, Table

EXAMPLE = "  minrisk explain model.json applications.csv --row 2"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    parser.add_argument(
        "data", nargs=1, type=Reads.DATA, metavar="DATA", help="a file, or - for standard input"
    )
    parser.add_argument(
        "--row",
        type=int,
        action="append",
        metavar="N",
        help="only this row, numbered as a spreadsheet shows it (repeatable)",
    )
    add_json_flag(parser, "every reason,")
    tables.add_interval_flag(parser, "the level of the intervals; by default 90%%")
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    settings = tables.decide_settings(arguments)
    with progress() as report:
        model, table = tables.model_and_table(arguments)
        predictor = api.predictor_for(model, table, settings, report)
    explained = (
        pair
        for batch in ([_chosen(table, arguments.row)] if arguments.row else table.batches())
        for pair in zip(batch.row_numbers.tolist(), api.explain(predictor, batch), strict=True)
    )
    if arguments.json:
        print_json([{"row": row, **explanation.to_dict()} for row, explanation in explained])
        return
    for count, (row, explanation) in enumerate(explained):
        if count:
            print()
        print(f"Row {row}", explanation, sep="\n")


def _chosen(table: Table, wanted: list[int]) -> Batch:
    import numpy as np

    from minrisk.files import Batch

    chosen = Batch.concat(each.take(np.isin(each.row_numbers, wanted)) for each in table.batches())
    for row in sorted(set(wanted) - set(chosen.row_numbers.tolist())):
        first = next(table.batches()).row_numbers[:1]
        raise MinriskError(
            f"{table.name} has no data in row {row}. Rows are numbered as a spreadsheet shows "
            f"them{''.join(f', and the first is {number}' for number in first)}."
        )
    return chosen
