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


def write_report(page: str, html: str) -> None:
    """Write the page whole or not at all, and name it on stderr."""
    from minrisk.cli.output import note
    from minrisk.report.page import save_page

    save_page(page, html)
    note(f"Wrote the report to {page}.")
