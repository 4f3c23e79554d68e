"""Add more labelled rows to a model, under the plan that it has."""

import argparse

from minrisk.cli.options import tables
from minrisk.cli.options.reading import add_reading_flags
from minrisk.cli.output import note, progress
from minrisk.decision import Costs
from minrisk.errors import MinriskError, counted, listed, warn

EXAMPLE = "  minrisk update model.json march.csv"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", nargs="+", metavar="DATA", help=tables.DATA)
    parser.add_argument("-o", "--output", metavar="MODEL", help="write here, not over the model")
    parser.add_argument("--target", metavar="COLUMN", help="the class column, if it has a new name")
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table.learn.fit import update
    from minrisk.table.model import store

    output = arguments.output or arguments.model
    tables.check_model_output(output, arguments.data)
    before = store.load(arguments.model)
    with progress() as report:
        model = update(before, tables.more_rows(before, arguments, report))
    if len(model.classes) > len(before.classes):
        known = before.with_classes(model.classes).totals > 0
        new = [label for label, seen in zip(model.classes, known, strict=True) if not seen]
        warn(f"These rows bring classes that the model had not seen: {listed(new)}.")
        try:
            Costs(model.loss, model.classes)
        except MinriskError as gap:
            warn(f"The model's costs do not cover them, so `decide` will need its own. {gap}")
    store.save(model, output)
    added = counted(model.totals.sum() - before.totals.sum(), "row")
    note(f"Added {added}. {output} now has {tables.summary(model)}.")
