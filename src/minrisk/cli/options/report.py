"""The `--report` flag, for every command that can show its result as a page."""

import argparse
import os
from collections.abc import Sequence

from minrisk.errors import MinriskError


def add_report_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", metavar="PAGE", help="also write an HTML page with charts, which works offline"
    )


def prepare_report(page: str | None, inputs: Sequence[str | None] = ()) -> None:
    """Refuse, before the work starts, a page that cannot be written or would replace an input."""
    if page is None:
        return
    import logging

    from minrisk.cli.options.tables import check_output

    if page == "-" or not os.path.basename(page) or os.path.isdir(page):
        raise MinriskError("--report takes the name of a file, such as report.html.")
    check_output(page, inputs)
    if not os.access(page if os.path.exists(page) else os.path.dirname(page) or ".", os.W_OK):
        raise MinriskError(f"Cannot write {page}: Permission denied.")
    # With no home folder Matplotlib works, but advises at length on where to keep its font list.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)


def write_report(page: str, html: str) -> None:
    """Write the page whole or not at all, and name it on stderr."""
    from minrisk.cli.output import note
    from minrisk.report.page import save_page

    save_page(page, html)
    note(f"Wrote the report to {page}.")
