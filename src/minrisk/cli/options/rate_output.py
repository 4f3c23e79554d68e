"""The flags that say where the result of `rate` or `compare` goes, and its way there."""

import argparse
from typing import Any

from minrisk.cli.options.report import add_report_flag
from minrisk.cli.output import note, print_json
from minrisk.cli.parser import Writes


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


def show(arguments: argparse.Namespace, result: Any, *level: float, **goal: float | None) -> None:
    """Write a result's table and page, and then print it. Its methods get `level` and `goal`."""
    if arguments.output:
        from minrisk.files import Batch, write_table

        with write_table(arguments.output) as writer:
            writer.write(Batch(result.to_frame(*level)))
    if arguments.report:
        result.save_report(arguments.report, *level, **goal)
        note(f"Wrote the report to {arguments.report}.")
    if arguments.json:
        print_json(result.to_dict(*level, **goal))
    elif arguments.output != "-":
        print(result.summary(*level, **goal))
