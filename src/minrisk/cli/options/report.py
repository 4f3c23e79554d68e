"""The `--report` flag, for every command that can show its result as a page."""

import argparse

from minrisk.cli.parser import Writes


def add_report_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report",
        type=Writes.PAGE,
        metavar="PAGE",
        help="also write an HTML page with charts, which works offline",
    )
