"""The flags that say where the result of `rate` or `compare` goes, and its way there."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from minrisk.cli.options.report import add_report_flag
from minrisk.cli.output import note, print_table, say
from minrisk.cli.parser import Writes
from minrisk.errors import MinriskError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.rates.text.wording import Table


def add_output_flags(parser: argparse.ArgumentParser, row: str) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Writes.TABLE,
        metavar="OUT",
        help=f"write every {row}'s figures to a table",
    )
    add("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)


def prepare_outputs(arguments: argparse.Namespace) -> None:
    """Refuse, before the work starts, two results that would both be printed."""
    if arguments.output == "-" and arguments.json:
        raise MinriskError("Both --json and -o - would go to standard output. Choose one.")


def write_outputs(arguments: argparse.Namespace, to_frame: Any, save_report: Any) -> None:
    """Call those of a result's two methods whose files were asked for."""
    if arguments.output:
        from minrisk.files import Batch, write_table

        with write_table(arguments.output) as writer:
            writer.write(Batch(to_frame()))
    if arguments.report:
        save_report(arguments.report)
        note(f"Wrote the report to {arguments.report}.")


def print_tables(setting: Sequence[str], tables: Sequence[Table]) -> None:
    for line in setting:
        say(line)
    for table in tables:
        say()
        if table.title:
            say(f"{table.title}:")
        print_table(table.header, table.rows)
