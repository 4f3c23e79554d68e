"""The flags that shape a scorecard's bins and points."""

import argparse
from typing import Any

from minrisk.cli.parser import Pairs, Reads
from minrisk.errors import MinriskError, quoted


def add_scorecard_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for --model scorecard")
    group.add_argument(
        "--rising",
        action=Pairs,
        metavar=("COLUMN", "CLASS"),
        help="more of this column never makes this class less likely",
    )
    group.add_argument(
        "--bins",
        type=Reads.DATA,
        metavar="POINTS",
        help="keep the bins in this table, as `show -o` wrote it and you edited it",
    )
    group.add_argument(
        "--special",
        action="append",
        nargs=2,
        metavar=("COLUMN", "VALUE"),
        help="give a code such as -9 a bin of its own, outside the order (repeatable)",
    )
    group.add_argument(
        "--order",
        action="append",
        nargs="+",
        metavar=("COLUMN", "LEVEL"),
        help="a column, then its levels from the lowest up (repeatable)",
    )
    group.add_argument(
        "--round-points", action="store_true", help="give whole points, and decide by them"
    )


def scorecard_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """What those flags say, as fields of `FitSettings`."""
    from minrisk.files.bins import read_bins

    special: dict[str, list[str]] = {}
    for column, code in arguments.special or ():
        special.setdefault(column, []).append(code)
    order: dict[str, list[str]] = {}
    for column, *levels in arguments.order or ():
        if column in order or len(levels) < 2:
            raise MinriskError(f"Give --order {quoted(column)} once, with two or more levels.")
        order[column] = levels
    return {
        "rising": arguments.rising,
        "bins": read_bins(arguments.bins) if arguments.bins else {},
        "special": special,
        "order": order,
        "round_points": arguments.round_points,
    }
