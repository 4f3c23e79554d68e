"""The flags and steps that the table commands share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager

from minrisk.cli.options.amounts import add_unit_cost_flags, unit_costs_from
from minrisk.cli.options.costs import add_cost_flags, add_prior_flags, loss_from, priors_from
from minrisk.cli.options.limits import add_budget_flag, budget_from
from minrisk.cli.options.reading import add_reading_flags, open_data
from minrisk.cli.options.scorecard import add_scorecard_flags, scorecard_settings
from minrisk.cli.parser import Pairs, Reads
from minrisk.columns.numerals import number
from minrisk.decision import RULES, Costs, Loss
from minrisk.decision.labels import position_of
from minrisk.decision.loss import arguments_of
from minrisk.errors import MinriskError, counted, listed, warn
from minrisk.table.settings import MODELS, DecideSettings, FitSettings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.files import Table
    from minrisk.table.api import Dataset, Model, Progress

_DATA = "CSV, TSV, Excel, Parquet or JSON Lines files, a folder of them, or - for standard input"


def add_data_argument(parser: argparse.ArgumentParser) -> argparse.Action:
    return parser.add_argument("data", nargs="+", type=Reads.DATA, metavar="DATA", help=_DATA)


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose a model and say what its columns are."""
    parser.add_argument(
        "--model",
        choices=MODELS,
        help="auto, the default, weighs its counts and boosts a long table; counts is the same "
        "without boosting, and faster; scorecard gives points for a few bins of each column; the "
        "others are the textbook models",
    )
    parser.add_argument(
        "--bags",
        type=int,
        metavar="N",
        help="average N models, such as 8, each fitted without one fold of the rows, which "
        "allows `decide --interval`",
    )
    add_column_flags(parser)
    add_scorecard_flags(parser)
    add_weight_flag(parser)
    parser.add_argument(
        "--group",
        metavar="COLUMN",
        help="rows with the same value here, such as a customer's, are held out together",
    )
    parser.add_argument(
        "--treatment",
        metavar="COLUMN",
        help="the action that each row got: learn how each changes the outcome (uplift)",
    )
    parser.add_argument(
        "--propensity",
        metavar="COLUMN",
        help="with --treatment, each row's chance of that action; by default it is estimated",
    )
    how = " on the average row, kept by a price that is found on held-out rows and stored"
    add_budget_flag(parser, how, "--budget-per-row")


def add_column_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="COLUMN", help="leave out (repeatable)"
    )
    parser.add_argument(
        "--kind",
        action=Pairs,
        metavar=("COLUMN", "KIND"),
        help="read a column as a category, number, text or date",
    )


def add_weight_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weight",
        metavar="COLUMN",
        help="how many rows each stands for: a count or a sampling weight",
    )


def kinds_from(arguments: argparse.Namespace) -> dict[str, str | None]:
    return {**arguments.kind, **dict.fromkeys(arguments.ignore)}


def fit_settings(arguments: argparse.Namespace) -> FitSettings:
    """What the flags that `fit` and `evaluate` share say of a fit."""
    return FitSettings(
        model=arguments.model or "auto",
        loss=loss_from(arguments) or Loss(),
        kinds=kinds_from(arguments),
        **scorecard_settings(arguments),
        probabilities=arguments.probability,
        max_error=arguments.max_error,
        budget_per_row=budget_from(arguments.budget_per_row, "--budget-per-row"),
        treatment=arguments.treatment,
        propensity=arguments.propensity,
        bags=arguments.bags,
        unit_costs=unit_costs_from(arguments),
    )


def add_decision_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say how to decide, and how to read the rows."""
    parser.add_argument(
        "--rule",
        choices=RULES,
        default="risk",
        help="risk, the default, takes the least expected cost; map and posterior the likeliest "
        "class; ml the likeliest under equal priors",
    )
    add_prior_flags(parser)
    add_cost_flags(parser)
    add_unit_cost_flags(parser)
    add_reading_flags(parser)


def decide_settings(arguments: argparse.Namespace) -> DecideSettings:
    """What the flags of `add_decision_flags` say, and any `--interval`."""
    interval = vars(arguments).get("interval")
    return DecideSettings(
        loss_from(arguments),
        priors_from(arguments),
        arguments.rule,
        unit_costs=unit_costs_from(arguments),
        interval=None if interval is None else number(interval, "--interval"),
    )


def add_interval_flag(parser: argparse.ArgumentParser, how: str) -> None:
    """Add `--interval`. `how` says what the command does with it."""
    parser.add_argument("--interval", metavar="P%", help=f"for a model with --bags: {how}")


def add_reason_codes_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reason-codes",
        type=Reads.DATA,
        metavar="FILE",
        help="a table with a row for each column: its name, and the words that stand for it",
    )


def add_scheduler_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="work on this Dask cluster, whose workers see the same files",
    )


@contextmanager
def cluster_from(arguments: argparse.Namespace) -> Iterator[None]:
    """Connect to the cluster, if one was named."""
    if not arguments.scheduler:
        yield
        return
    from minrisk.table import api

    if "-" in arguments.data:
        raise MinriskError("Workers cannot read standard input. Give files that they can see.")
    # Workers need not have started in this folder.
    arguments.data = [os.path.abspath(path) for path in arguments.data]
    with api.connected(arguments.scheduler):
        yield


def model_and_table(arguments: argparse.Namespace) -> tuple[Model, Table]:
    """Load the model, and open the rows that it is to decide."""
    from minrisk.table import api

    model = api.load(arguments.model)
    if model.loss != Loss() and (loss := loss_from(arguments)):
        _check_replacement(model, loss)
    return model, open_data(arguments.data, arguments, list(model.schema.used))


def _check_replacement(model: Model, loss: Loss) -> None:
    """Flags may be meant to amend a model's costs, so say that they replace them whole."""
    whole = "Costs given here replace all of the model's"
    try:
        actions = Costs(loss, model.classes, arms=model.arms).actions
    except MinriskError as error:
        raise MinriskError(f"{error} {whole}.") from None
    old, new = (arguments_of(each)["spend"] for each in (model.loss, loss))
    if not new and (free := [name for name in old if position_of(name, actions) is not None]):
        warn(f"{whole}, so nothing is now spent on {listed(free)}. Give --spend again.")


def labelled(
    table: Table,
    target: str,
    arguments: argparse.Namespace,
    progress: Progress,
    weight: str | None = None,
    is_amount: bool = False,
) -> Dataset:
    """Open files as a labelled table. Without --weight, the column `weight` weighs its rows."""
    from minrisk.table import api

    flags = vars(arguments)
    on_cluster, weight = bool(flags.get("scheduler")), arguments.weight or weight
    return api.dataset_of_files(
        table,
        target,
        progress,
        on_cluster,
        weight,
        flags.get("group"),
        is_amount or bool(flags.get("amount")),
    )


def more_rows(model: Model, arguments: argparse.Namespace, progress: Progress) -> Dataset:
    """Open files as further labelled rows for `model`, weighed as its first rows were."""
    from minrisk.table import api

    amount = vars(arguments).get("amount")
    if amount and model.kind != api.AMOUNT:
        raise MinriskError("That model is of classes, and not of an amount. Drop --amount.")
    target = arguments.target or amount or model.target
    if not target:
        raise MinriskError("The model does not know its target column's name. Give --target.")
    table = open_data(arguments.data, arguments, [target, *model.schema.used])
    table.assume_markers(target, model.target_markers)
    weight = model.schema.weight_among(table.columns)
    return labelled(table, target, arguments, progress, weight, model.kind == api.AMOUNT)


def counted_rows(rows: float, model: Model) -> str:
    """`1,000 rows`, or where rows fade `the weight of 1,000 rows`."""
    return f"the weight of {counted(rows, 'row')}" if model.decay else counted(rows, "row")


def size_of(model: Model) -> str:
    """`1,000 rows of 2 classes, with 20 columns`."""
    from minrisk.table import api

    classes = (
        "an amount" if model.kind == api.AMOUNT else counted(len(model.classes), "class", "classes")
    )
    columns = counted(len(model.schema.used), "column")
    return f"{counted_rows(model.totals.sum(), model)} of {classes}, with {columns}"
