"""The flags and steps that the table commands share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from minrisk.cli.options.costs import (
    add_cost_flags,
    add_prior_flags,
    loss_from,
    priors_from,
    refuse_repeats,
)
from minrisk.cli.options.reading import add_reading_flags, open_data
from minrisk.cli.output import note
from minrisk.decision import RULES
from minrisk.errors import MinriskError, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from minrisk.files import Table
    from minrisk.table.data.dataset import Dataset, Progress
    from minrisk.table.features.schema import Schema
    from minrisk.table.model.model import Model
    from minrisk.table.predict.predictor import Predictor

DATA = "CSV, TSV, Excel, Parquet or JSON Lines files, a folder of them, or - for standard input"


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose a model and say what its columns are."""
    parser.add_argument(
        "--model",
        choices=("auto", "counts", "scorecard", "naive", "gaussian"),
        help="auto, the default, weighs its counts and boosts a long table; counts is the same "
        "without boosting, and faster; scorecard gives points for a few bins of each column; the "
        "others are the textbook models",
    )
    add_column_flags(parser)
    parser.add_argument(
        "--rising",
        nargs=2,
        action="append",
        default=[],
        metavar=("COLUMN", "CLASS"),
        help="in a scorecard, more of this number never makes this class less likely (repeatable)",
    )
    add_weight_flag(parser)
    parser.add_argument(
        "--group",
        metavar="COLUMN",
        help="rows with the same value here, such as a customer's, are held out together",
    )


def add_column_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="COLUMN", help="leave out (repeatable)"
    )
    parser.add_argument(
        "--kind",
        nargs=2,
        action="append",
        default=[],
        metavar=("COLUMN", "KIND"),
        help="read a column as a category, number, text or date (repeatable)",
    )


def add_weight_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weight",
        metavar="COLUMN",
        help="how many rows each stands for: a count or a sampling weight",
    )


def kinds_from(arguments: argparse.Namespace) -> dict[str, str | None]:
    from minrisk.table.learn.scorecard import with_rising

    refuse_repeats("--kind", arguments.kind)
    refuse_repeats("--rising", rising := vars(arguments).get("rising", []))
    kinds = {**dict(arguments.kind), **dict.fromkeys(arguments.ignore)}
    return with_rising(kinds, dict(rising))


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
    add_reading_flags(parser)


def add_reason_codes_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reason-codes",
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
    from minrisk.table.data.dask import connected

    if "-" in arguments.data:
        raise MinriskError("Workers cannot read standard input. Give files that they can see.")
    # Workers need not have started in this folder.
    arguments.data = [os.path.abspath(path) for path in arguments.data]
    with connected(arguments.scheduler):
        yield


def labelled_dataset(
    paths: Sequence[str],
    target: str,
    arguments: argparse.Namespace,
    progress: Progress,
    expect: Sequence[str] = (),
    schema: Schema | None = None,
) -> Dataset:
    """Open files as a labelled table. Without --weight, rows are weighed as the `schema`'s were."""
    table = open_data(paths, arguments, [target, *expect])
    return labelled(table, target, arguments, progress, schema)


def labelled(
    table: Table,
    target: str,
    arguments: argparse.Namespace,
    progress: Progress,
    schema: Schema | None = None,
) -> Dataset:
    """The same, of files that are open."""
    from minrisk.table.data.files import dataset_of_files

    flags = vars(arguments)
    weight = flags.get("weight") or (schema.weight_among(table.columns) if schema else None)
    on_cluster = bool(flags.get("scheduler"))
    return dataset_of_files(table, target, progress, on_cluster, weight, flags.get("group"))


def more_rows(model: Model, arguments: argparse.Namespace, progress: Progress) -> Dataset:
    """Open files as further labelled rows for `model`."""
    target = arguments.target or model.target
    if not target:
        raise MinriskError("The model does not know its target column's name. Give --target.")
    schema = model.schema
    return labelled_dataset(arguments.data, target, arguments, progress, list(schema.used), schema)


def predictor_from(
    arguments: argparse.Namespace, progress: Progress, estimate_priors: bool = False, **batch: Any
) -> tuple[Predictor, Table]:
    """Load the model and open the rows that it is to decide."""
    from minrisk.table import api
    from minrisk.table.model import store
    from minrisk.table.model.model import ESTIMATE

    loss, priors = loss_from(arguments), ESTIMATE if estimate_priors else priors_from(arguments)
    model = store.load(arguments.model)
    table = open_data(arguments.data, arguments, list(model.schema.used))
    predictor = api.predictor_for(model, table, loss, priors, arguments.rule, progress, **batch)
    if (priors or model.priors) == ESTIMATE:
        mix = zip(model.classes, predictor.priors, model.shares, strict=True)
        shown = ", ".join(f"{label} {now:.1%} (was {was:.1%})" for label, now, was in mix)
        note(f"Estimated priors: {shown}.")
    return predictor, table


def summary(model: Model) -> str:
    """`1,000 rows of 2 classes, with 20 columns`."""
    classes = counted(len(model.classes), "class", "classes")
    return (
        f"{'the weight of ' * bool(model.decay)}{counted(model.totals.sum(), 'row')} of {classes}, "
        f"with {counted(len(model.schema.used), 'column')}"
    )
