"""Learn a model from a labelled table, and save it with its costs."""

from __future__ import annotations

import argparse
from dataclasses import replace

from minrisk.cli.options import tables
from minrisk.cli.options.costs import add_cost_flags, loss_from
from minrisk.cli.options.reading import add_reading_flags
from minrisk.cli.output import note, progress
from minrisk.decision import Costs, Loss
from minrisk.errors import MinriskError, quoted, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.table.data.dataset import Progress
    from minrisk.table.model.model import Model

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
    from minrisk.table.assess.describe import cautions
    from minrisk.table.model import store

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
    from minrisk.table.data.sampling import ClassCounts
    from minrisk.table.learn.fit import check_decision, fit

    if not arguments.target:
        raise MinriskError("Name the column that holds the class, with --target.")
    dataset = tables.labelled_dataset(arguments.data, arguments.target, arguments, report)
    counts = ClassCounts.of(dataset)
    counts.report(dataset.target)
    counts.require(2, dataset.target)
    check_decision(counts, dataset, loss or Loss(), None)
    model, invalid = fit(dataset, counts, arguments.model or "auto", tables.kinds_from(arguments))
    invalid.report()
    return replace(model, loss=loss or Loss())


def _fit_like(arguments: argparse.Namespace, loss: Loss | None, report: Progress) -> Model:
    from minrisk.table.learn.fit import update
    from minrisk.table.model import store

    plan = store.load(arguments.like)
    if tables.kinds_from(arguments) or arguments.model not in (None, plan.kind):
        raise MinriskError(
            "--like settles the model and its columns. Drop --model, --kind and --ignore."
        )
    model = update(plan.blank(), tables.more_rows(plan, arguments, report))
    Costs(loss or model.loss, model.classes)  # refuses a misspelt class
    return replace(model, loss=loss or model.loss)
