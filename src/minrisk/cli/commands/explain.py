"""Show why rows get their decisions: the prior, each column's evidence, and what would flip it."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import asdict

from minrisk.cli.options import tables
from minrisk.cli.output import print_json, say
from minrisk.errors import MinriskError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.files import Table
    from minrisk.table.predict.explanations import Explanation
    from minrisk.table.predict.predictor import Predictor

EXAMPLE = "  minrisk explain model.json applications.csv --row 2"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", nargs=1, metavar="DATA", help="a file, or - for standard input")
    parser.add_argument(
        "--row",
        type=int,
        action="append",
        metavar="N",
        help="only this row, numbered as a spreadsheet shows it (repeatable)",
    )
    parser.add_argument("--json", action="store_true", help="print every reason, as JSON")
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    predictor, table = tables.predictor_from(arguments)
    explained = _explained(predictor, table, arguments.row)
    if arguments.json:
        print_json([{"row": row, **asdict(explanation)} for row, explanation in explained])
        return
    for count, (row, explanation) in enumerate(explained):
        for line in ["", f"Row {row}", *str(explanation).splitlines()][count == 0 :]:
            say(line)


def _explained(
    predictor: Predictor, table: Table, wanted: list[int] | None
) -> Iterator[tuple[int, Explanation]]:
    import numpy as np

    from minrisk.files import Batch
    from minrisk.table.data.blocks import slices
    from minrisk.table.predict.explanations import Reasoning

    batches = table.batches()
    if wanted:
        chosen = Batch.concat(batch.take(np.isin(batch.row_numbers, wanted)) for batch in batches)
        for row in sorted(set(wanted) - set(chosen.row_numbers.tolist())):
            first = next(table.batches()).row_numbers[:1]
            raise MinriskError(
                f"{table.name} has no data in row {row}. Rows are numbered as a spreadsheet shows "
                f"them{''.join(f', and the first is {number}' for number in first)}."
            )
        batches = iter([chosen])
    for batch in batches:
        numbers = iter(batch.row_numbers.tolist())
        for block in slices(batch, predictor.model.rows_at_once(split=True)):
            decided = predictor.decide(block)
            decided.invalid.report()
            for explanation in Reasoning(predictor, decided).explanations():
                yield next(numbers), explanation
