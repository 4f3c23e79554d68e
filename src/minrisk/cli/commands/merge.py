"""Add models together, as if one had counted all their rows. The first model's costs are kept.

Auto models must share a plan, through `minrisk fit --like`. Naive and gaussian models merge
whenever their columns' kinds agree.
"""

import argparse

from minrisk.atomic import locked
from minrisk.cli.options import tables
from minrisk.cli.options.output import add_output_flag
from minrisk.cli.output import note
from minrisk.cli.parser import Reads, Writes
from minrisk.errors import MinriskError

EXAMPLE = "  minrisk merge north.json south.json -o both.json"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Reads.MODEL, metavar="MODEL")
    parser.add_argument("others", nargs="+", type=Reads.MODEL, metavar="MODEL")
    add_output_flag(parser, Writes.MODEL, "the file to write", "MODEL", required=True)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    with locked(arguments.output):
        merged = api.load(arguments.first)
        for path in arguments.others:
            other = api.load(path)
            try:
                merged = api.merge(merged, other, (arguments.first, path))
            except MinriskError as error:
                raise MinriskError(f"{arguments.first} and {path}: {error}") from None
        api.save(merged, arguments.output)
    note(f"{arguments.output} has {tables.size_of(merged)}.")
