"""Measure what a model's decisions cost on rows that it has not learned from.

By default it cross-validates. With --class-prior, rows are weighed to stand for that class mix.
"""

from __future__ import annotations

import argparse
import sys
from typing import Any

from minrisk.cli.options import tables
from minrisk.cli.options.costs import loss_from, priors_from
from minrisk.cli.options.report import add_report_flag, prepare_report, write_report
from minrisk.cli.output import print_json, print_table, progress, say
from minrisk.decision import Loss
from minrisk.errors import counted, figure, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.table.assess.evaluation import Evaluation
    from minrisk.table.assess.splits import Split
    from minrisk.table.data.dataset import Dataset
    from minrisk.table.data.labels import Label
    from minrisk.table.data.sampling import ClassCounts

EXAMPLE = "  minrisk evaluate loans.csv --target outcome --cost bad good 5"

_FOLDS = 5
_MOST_ACTIONS_SHOWN = 30
_CONFUSIONS_SHOWN = 15


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help=tables.DATA)
    parser.add_argument(
        "--target", required=True, metavar="COLUMN", help="the column that holds the class"
    )
    tables.add_model_flags(parser)
    split = parser.add_mutually_exclusive_group()
    split.add_argument("--folds", type=int, metavar="N", help=f"by default {_FOLDS}")
    split.add_argument("--test", metavar="DATA", help="learn from all rows, and test on these")
    split.add_argument(
        "--time",
        metavar="COLUMN",
        help="learn from the earliest three quarters by this date or number, and test on the rest",
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table.assess.describe import cautions
    from minrisk.table.assess.evaluation import evaluate
    from minrisk.table.data.sampling import ClassCounts
    from minrisk.table.learn.fit import check_decision

    prepare_report(arguments.report, [*arguments.data, arguments.test, arguments.loss])
    loss, priors = loss_from(arguments) or Loss(), priors_from(arguments)
    with progress() as report:
        dataset = tables.labelled_dataset(arguments.data, arguments.target, arguments, report)
        counts = ClassCounts.of(dataset)
        counts.report(dataset.target)
        counts.require(2, dataset.target)
        check_decision(counts, dataset, loss, priors)
        method, splits, classes = _splits(dataset, counts, arguments)
        kind, kinds = arguments.model or "auto", tables.kinds_from(arguments)
        result = evaluate(splits, classes, kind, kinds, loss, priors, arguments.rule)
        page = _page(result, method, splits[0].train, priors) if arguments.report else ""
    try:
        if arguments.json:
            print_json(_figures(result, method))
        else:
            _print(result, method)
        sys.stdout.flush()
        for caution in cautions(result.first_model):
            warn(caution)
    finally:  # the page is named last, yet written even if the reader has gone, as after `| head`
        if arguments.report:
            write_report(arguments.report, page)


def _page(result: Evaluation, method: str, train: Dataset, priors: dict[str, float] | None) -> str:
    from minrisk.report.table import CURVES, evaluation_page
    from minrisk.table.assess.curves import evidence_curves

    return evaluation_page(
        result, method, evidence_curves(result.first_model, train, CURVES), priors
    )


def _splits(
    dataset: Dataset, counts: ClassCounts, arguments: argparse.Namespace
) -> tuple[str, list[Split], list[Label]]:
    """How rows are held out, in words and as splits, and every class that they have."""
    from minrisk.files import find_column
    from minrisk.table.assess.splits import Split, by_time, folds
    from minrisk.table.data.sampling import ClassCounts

    if arguments.test:
        test = tables.labelled_dataset(
            [arguments.test], dataset.target, arguments, dataset.progress, dataset.columns
        )
        tested = ClassCounts.of(test, counts.classes)
        tested.report(test.target)
        tested.require(1, test.target)
        if len(tested.classes) > len(counts.classes):
            warn(
                f"{arguments.test} has classes that the training rows lack, "
                "so they are never decided."
            )
        return (
            f"tested on {arguments.test}",
            [Split(dataset, test, tested.positions)],
            tested.classes,
        )
    if arguments.time:
        column = find_column(arguments.time, dataset.columns)
        return (
            f"tested on the latest by {column}",
            [by_time(dataset, counts, column)],
            counts.classes,
        )
    count = min(_FOLDS, int(counts.rows.sum())) if arguments.folds is None else arguments.folds
    return (
        f"{count}-fold cross-validation",
        folds(dataset, counts, count),
        counts.classes,
    )


def _figures(result: Evaluation, method: str) -> dict[str, Any]:
    single = result.best_single
    return {
        "model": result.first_model.kind,
        "method": method,
        "rule": result.rule,
        "rows": result.rows,
        "cost": result.cost.value,
        "cost_interval": result.cost[1:],
        "stated_cost": result.stated_cost,
        "error": result.error,
        "log_loss": result.log_loss,
        "classes": result.costs.classes,
        "actions": result.costs.actions,
        "confusion": result.confusion.astype(int),
        "map": {
            "cost": result.map_cost.value,
            "error": result.map_error,
            "saving": result.saving.value,
            "saving_interval": result.saving[1:],
        },
        "best_single_action": {
            "action": result.costs.actions[single],
            "cost": result.single_costs[single],
        },
    }


def _print(result: Evaluation, method: str) -> None:
    costs, cost, saving = result.costs, result.cost, result.saving
    single = result.best_single
    say(f"The {result.first_model.kind} model, {method}: {counted(result.rows, 'row')}.")
    say()
    say(
        f"Cost per row  {figure(cost.value)}  "
        f"(95% interval {figure(cost.low)} to {figure(cost.high)})"
    )
    say(f"Stated cost   {figure(result.stated_cost)}  (what the model expected)")
    say(f"Error         {result.error:.1%}")
    say(f"Log loss      {result.log_loss:.3g}")
    say()
    _print_confusion(result)
    say()
    print_table(
        ["way to decide", "cost per row"],
        [
            (f"{result.rule}: as above", figure(cost.value)),
            ("map: the likeliest class", figure(result.map_cost.value)),
            (
                f"always {costs.actions[single]}: the best single action",
                figure(result.single_costs[single]),
            ),
        ],
    )
    if saving.low != saving.high:
        baseline = result.map_cost.value
        verb, sign = ("saves", 1) if saving.value >= 0 else ("loses", -1)
        gap, (low, high) = abs(saving.value), sorted([sign * saving.low, sign * saving.high])
        share = f", or {gap / baseline:.0%}" if baseline > 0 and cost.value >= 0 else ""
        say()
        say(
            f"Against map, it {verb} {figure(gap)} a row{share} "
            f"(95% interval {figure(low)} to {figure(high)})."
        )


def _print_confusion(result: Evaluation) -> None:
    """The whole matrix or, where that would be unreadably wide, its costliest cells."""
    classes, actions, rows = result.costs.classes, result.costs.actions, result.confusion
    if len(actions) <= _MOST_ACTIONS_SHOWN:
        print_table(
            ["true class", *(f"decided {action}" for action in actions)],
            [
                [label, *(f"{n:,.0f}" for n in row)]
                for label, row in zip(classes, rows, strict=True)
            ],
        )
        return
    costs = result.confusion_cost
    costliest = (-costs).argsort(axis=None, kind="stable")[:_CONFUSIONS_SHOWN]
    cells = [divmod(int(cell), len(actions)) for cell in costliest if costs.flat[cell] > 0]
    print_table(
        ["true class", "decided", "rows", "cost"],
        [(classes[k], actions[j], f"{rows[k, j]:,.0f}", figure(costs[k, j])) for k, j in cells],
        "ll",
    )
    say("These cost most. --json gives the whole confusion matrix.")
