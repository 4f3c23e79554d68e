"""The flags that say where the result of `rate` or `compare` goes, and its way there."""

import argparse
from typing import Any

from minrisk.cli.options.output import add_json_flag, add_output_flag, add_report_flag
from minrisk.cli.output import print_json, write_page
from minrisk.cli.parser import Writes


def add_output_flags(parser: argparse.ArgumentParser, row: str) -> None:
    add_output_flag(parser, Writes.TABLE, f"write every {row}'s figures to a table")
    add_json_flag(parser)
    add_report_flag(parser)


def show(arguments: argparse.Namespace, result: Any, *level: float, **goal: float | None) -> None:
    """Write a result's table and page, and then print it. Its methods get `level` and `goal`."""
    if arguments.output:
        from minrisk.files import Batch, write_table

        with write_table(arguments.output) as writer:
            writer.write(Batch(result.to_frame(*level)))
    write_page(result, arguments.report, *level, **goal)
    if arguments.json:
        print_json(result.to_dict(*level, **goal))
    elif arguments.output != "-":
        print(result.summary(*level, **goal))
