"""The flags that every command which reads a table shares."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.files import Table


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that settle what a file leaves open."""
    group = parser.add_argument_group("reading files")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook that has several")
    group.add_argument(
        "--encoding", metavar="NAME", help="the encoding of a text file, such as cp1250"
    )
    group.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,"
    )
    group.add_argument(
        "--date-order", choices=("dmy", "mdy"), help="whether 01/02/2024 has the day or month first"
    )
    group.add_argument(
        "--separator", metavar="S", help="what stands between cells, such as ';', tab or space"
    )
    group.add_argument(
        "--no-header", action="store_true", help="the first row is data; name the columns 1, 2, ..."
    )
    group.add_argument(
        "--missing",
        action="append",
        metavar="MARKER",
        help="what marks a missing cell, such as ? or -999, in place of NA, null and the like; "
        "'' leaves only empty cells (repeatable)",
    )
    group.add_argument(
        "--missing-in",
        action="append",
        nargs=2,
        metavar=("COLUMN", "MARKER"),
        help="the same for one column, as in --missing-in glucose 0 (repeatable)",
    )


def open_data(
    paths: Sequence[str],
    arguments: argparse.Namespace,
    expect: Sequence[str] = (),
    beside: bool = False,
) -> Table:
    """Open `paths` as one table, as the reading flags say. `expect` helps to find the header.

    A table that is read `beside` the data has other columns, so `--missing-in` is not for it.
    """
    from minrisk.files import open_table

    missing_in: dict[str, list[str]] = {}
    for column, marker in arguments.missing_in or ():
        missing_in.setdefault(column, []).append(marker)
    return open_table(
        paths,
        sheet=arguments.sheet,
        encoding=arguments.encoding,
        decimal=arguments.decimal,
        date_order=arguments.date_order,
        expect=expect,
        separator=arguments.separator,
        header=not arguments.no_header,
        missing=arguments.missing,
        missing_in=None if beside else missing_in,
    )
