"""Learn a model from a labelled table, and save it with its costs."""

from __future__ import annotations

import argparse
from dataclasses import replace

from minrisk.cli import tables
from minrisk.cli.costs import add_cost_flags, loss_from
from minrisk.cli.output import note, progress
from minrisk.cli.reading import add_reading_flags
from minrisk.decision import Costs, Loss
from minrisk.errors import MinriskError, quoted, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.table.model import Model
    from minrisk.table.source import Progress

EXAMPLE = "  minrisk fit loans.csv --target outcome --cost bad good 5 -o model.json"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help=tables.DATA)
    parser.add_argument("--target", metavar="COLUMN", help="the column that holds the class")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    tables.add_model_flags(parser)
    parser.add_argument(
        "--like", metavar="MODEL", help="count under this model's plan, so that the two can merge"
    )
    tables.add_scheduler_flag(parser)
    add_cost_flags(parser)
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import store
    from minrisk.table.describe import cautions

    loss = loss_from(arguments)
    tables.check_model_output(arguments.output, [*arguments.data, arguments.loss])
    with tables.cluster_from(arguments), progress() as report:
        model = (_fit_like if arguments.like else _fit)(arguments, loss, report)
    store.save(model, arguments.output)
    for caution in cautions(model):
        warn(caution)
    for column in model.schema.columns:
        if column.kind == "ignore" and not column.requested:
            note(f"Left out {quoted(column.name)}, {column.reason}.")
    note(f"Learned {tables.summary(model)}, and wrote {arguments.output}.")


def _fit(arguments: argparse.Namespace, loss: Loss | None, report: Progress) -> Model:
    from minrisk.table.census import Census
    from minrisk.table.fit import check_decision, fit

    if not arguments.target:
        raise MinriskError("Name the column that holds the class, with --target.")
    source = tables.labelled_source(arguments.data, arguments.target, arguments, report)
    census = Census.of(source)
    census.report(source.target)
    census.require(2, source.target)
    check_decision(census, source, loss or Loss(), None)
    model, misfits = fit(source, census, arguments.model or "auto", tables.kinds_from(arguments))
    misfits.report()
    return replace(model, loss=loss or Loss())


def _fit_like(arguments: argparse.Namespace, loss: Loss | None, report: Progress) -> Model:
    from minrisk.table import store
    from minrisk.table.fit import update

    plan = store.load(arguments.like)
    if tables.kinds_from(arguments) or arguments.model not in (None, plan.kind):
        raise MinriskError(
            "--like settles the model and its columns. Drop --model, --kind and --ignore."
        )
    model = update(plan.blank(), tables.more_rows(plan, arguments, report))
    Costs(loss or model.loss, model.classes)  # refuses a misspelt class
    return replace(model, loss=loss or model.loss)
