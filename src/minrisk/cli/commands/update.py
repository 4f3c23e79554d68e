"""Add more labelled rows to a model, under the plan that it has."""

import argparse

from minrisk.atomic import locked
from minrisk.cli.options import tables
from minrisk.cli.options.costs import probability
from minrisk.cli.options.output import add_output_flag
from minrisk.cli.options.reading import add_reading_flags
from minrisk.cli.output import note, progress
from minrisk.cli.parser import Reads, Writes

EXAMPLE = "  minrisk update model.json march.csv"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    tables.add_data_argument(parser)
    add_output_flag(parser, Writes.MODEL, "write here, not over the model", "MODEL")
    parser.add_argument("--target", metavar="COLUMN", help="the class column, if it has a new name")
    parser.add_argument(
        "--keep", metavar="SHARE", help="first fade the rows so far to this share, such as 50%%"
    )
    tables.add_weight_flag(parser)
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    output = arguments.output or arguments.model
    with locked(output), progress() as report:
        before = api.load(arguments.model)
        if arguments.keep is not None:
            before = api.forget(before, probability(arguments.keep, "--keep"))
        model = api.update(before, tables.more_rows(before, arguments, report))
        api.save(model, output)
    added = model.totals.sum() - before.aged(model.decay).totals.sum()
    note(f"Added {tables.counted_rows(added, model)}. {output} now has {tables.size_of(model)}.")
