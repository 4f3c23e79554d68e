"""Measure what a model's decisions cost on rows that it has not learned from.

By default it cross-validates. With --class-prior, rows are weighed to stand for that class mix.
"""

from __future__ import annotations

import argparse
import sys

from minrisk.cli.options import tables
from minrisk.cli.options.costs import loss_from, priors_from
from minrisk.cli.options.report import add_report_flag, write_report
from minrisk.cli.output import print_json, print_table, progress, say
from minrisk.decision import Loss
from minrisk.errors import counted, figure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.table.assess.evaluation import Performance

EXAMPLE = "  minrisk evaluate loans.csv --target outcome --cost bad good 5"

_MOST_ACTIONS_SHOWN = 30
_CONFUSIONS_SHOWN = 15


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help=tables.DATA)
    parser.add_argument(
        "--target", required=True, metavar="COLUMN", help="the column that holds the class"
    )
    tables.add_model_flags(parser)
    split = parser.add_mutually_exclusive_group()
    split.add_argument("--folds", type=int, metavar="N", help="by default 5")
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
    from minrisk.table import workflow

    loss, priors = loss_from(arguments) or Loss(), priors_from(arguments)
    with progress() as report:
        dataset = tables.labelled_dataset(arguments.data, arguments.target, arguments, report)
        test = arguments.test and tables.labelled_dataset(
            [arguments.test], dataset.target, arguments, report, dataset.columns
        )
        result = workflow.evaluate(
            dataset,
            arguments.model or "auto",
            tables.kinds_from(arguments),
            loss,
            priors,
            rule=arguments.rule,
            folds=arguments.folds,
            test=test or None,
            time=arguments.time,
            curves=bool(arguments.report),
        )
    try:
        if arguments.json:
            print_json(result.to_dict())
        else:
            _print(result)
        sys.stdout.flush()
    finally:  # the page is named last, yet written even if the reader has gone, as after `| head`
        if arguments.report:
            from minrisk.report.table import evaluation_page

            write_report(arguments.report, evaluation_page(result))


def _print(result: Performance) -> None:
    costs, cost, saving = result.costs, result.cost, result.saving
    single = result.best_single
    say(f"The {result.model} model, {result.method}: {counted(result.rows, 'row')}.")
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


def _print_confusion(result: Performance) -> None:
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
