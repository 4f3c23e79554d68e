"""The flags that say where the result of `rate` or `compare` goes, and its way there."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from typing import Any

from minrisk.cli.options.report import add_report_flag, prepare_report
from minrisk.cli.options.tables import check_output
from minrisk.cli.output import note, print_table, say
from minrisk.errors import MinriskError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.rates.text.wording import Table


def add_output_flags(parser: argparse.ArgumentParser, row: str) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", help=f"write every {row}'s figures to a table")
    add("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)


def prepare_outputs(arguments: argparse.Namespace) -> None:
    """Refuse, before the work starts, outputs that clash with an input or with each other."""
    if arguments.output == "-" and arguments.json:
        raise MinriskError("Both --json and -o - would go to standard output. Choose one.")
    outputs = [os.path.realpath(path) for path in (arguments.report, arguments.output) if path]
    if len(set(outputs)) < len(outputs):
        raise MinriskError(f"Both -o and --report would write {arguments.report}. Rename one.")
    check_output(arguments.output, arguments.data)
    prepare_report(arguments.report, arguments.data)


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
