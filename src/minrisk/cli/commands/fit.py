"""Learn a model from a labelled table, and save it with its costs."""

from __future__ import annotations

import argparse
from dataclasses import replace

from minrisk.atomic import locked
from minrisk.cli.options import tables
from minrisk.cli.options.amounts import add_target_flags, add_unit_cost_flags, unit_costs_from
from minrisk.cli.options.costs import add_cost_flags, loss_from
from minrisk.cli.options.limits import add_limit_flag, add_max_error_flag, add_probability_flag
from minrisk.cli.options.output import add_output_flag
from minrisk.cli.options.reading import add_reading_flags, open_data
from minrisk.cli.options.scorecard import scorecard_settings
from minrisk.cli.output import note, progress
from minrisk.cli.parser import Reads, Writes
from minrisk.decision import Costs
from minrisk.errors import MinriskError
from minrisk.table.settings import DecideSettings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.table.api import Model, Progress

EXAMPLE = """\
  minrisk fit loans.csv --target outcome --cost bad good 5 -o model.json
  minrisk fit sales.csv --amount sold --under 5 --over 1 -o model.json"""


def configure(parser: argparse.ArgumentParser) -> None:
    tables.add_data_argument(parser)
    add_target_flags(parser)
    add_output_flag(parser, Writes.MODEL, "the file to write", "MODEL", required=True)
    tables.add_model_flags(parser)
    parser.add_argument(
        "--like",
        type=Reads.MODEL,
        metavar="MODEL",
        help="count under this model's plan, so that the two can merge",
    )
    parser.add_argument("--time", metavar="COLUMN", help="the date of each row, for --half-life")
    parser.add_argument(
        "--half-life",
        metavar="TIME",
        help="a row counts half for each such time before the latest, such as 90d, also in update",
    )
    add_limit_flag(parser, " on average, by a price that is found on held-out rows and stored")
    add_max_error_flag(parser)
    add_probability_flag(parser, ", whose calibration is all that is learned")
    tables.add_scheduler_flag(parser)
    add_cost_flags(parser)
    add_unit_cost_flags(parser)
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    with tables.cluster_from(arguments), progress() as report:
        model = (_fit_like if arguments.like else _fit)(arguments, report)
    with locked(arguments.output):  # or an update that is under way would undo this
        api.save(model, arguments.output)
    if not arguments.like:  # which, as an update does, has told of any new price
        for price in model.prices:
            note(price.wording(Costs(model.loss, model.classes, arms=model.arms)))
    note(f"Learned {tables.size_of(model)}, and wrote {arguments.output}.")


def _fit(arguments: argparse.Namespace, report: Progress) -> Model:
    from minrisk.table import api

    if not (target := arguments.target or arguments.amount):
        raise MinriskError(
            "Name the column that holds the class, with --target, or the amount, with --amount."
        )
    if arguments.probability and (arguments.model or arguments.kind):
        raise MinriskError("--probability reads no other column. Drop --model and --kind.")
    settings = replace(
        tables.fit_settings(arguments),
        limits=arguments.limit,
        time=arguments.time,
        half_life=arguments.half_life,
    )
    table = open_data(arguments.data, arguments, [target])
    return api.fit(tables.labelled(table, target, arguments, report), settings)


def _fit_like(arguments: argparse.Namespace, report: Progress) -> Model:
    from minrisk.table import api

    costs = DecideSettings(loss_from(arguments), unit_costs=unit_costs_from(arguments))
    plan = api.load(arguments.like)
    if any([arguments.probability, arguments.limit, arguments.max_error, arguments.budget_per_row]):
        raise MinriskError(
            "--like takes any --probability, --limit and --max-error from its model, and any "
            "--budget-per-row."
        )
    if arguments.treatment or arguments.propensity:
        raise MinriskError(
            "Effects cannot be learned in shards. Drop --like, and give all the logs."
        )
    if arguments.time or arguments.half_life:
        raise MinriskError("--like takes any --time and --half-life from its model.")
    if arguments.bags not in (None, len(plan.bags)):
        raise MinriskError("--like takes any --bags from its model.")
    binned = any(scorecard_settings(arguments).values())
    if tables.kinds_from(arguments) or binned or arguments.model not in (None, plan.kind):
        raise MinriskError(
            "--like settles the model and its columns. Drop --model, --kind and --ignore, "
            "and any --rising, --bins, --special, --order and --round-points."
        )
    return api.fit_like(plan, tables.more_rows(plan, arguments, report), costs)
