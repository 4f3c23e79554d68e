"""An evaluation's figures, as tables for a terminal."""

from __future__ import annotations

import math

from minrisk.cli.output import print_table, say
from minrisk.decision import Costs
from minrisk.decision.metrics import Estimate, Metrics, Segments
from minrisk.errors import counted, figure
from minrisk.table.evaluate.performance import Performance, SideBySide

_MOST_ACTIONS_SHOWN = 30
_CONFUSIONS_SHOWN = 15
_ACTIONS_BY_SEGMENT = 6


def print_evaluation(result: Performance, others: SideBySide | None = None) -> None:
    metrics, cost = result.metrics, result.cost
    say(f"The {result.model} model, {result.method}: {counted(result.rows, 'row')}.")
    say()
    say(
        f"Cost per row  {figure(cost.value)}  "
        f"(95% interval {figure(cost.low)} to {figure(cost.high)})"
    )
    say(f"Stated cost   {figure(metrics.stated_cost.value)}  (what the model expected)")
    say(f"Error         {metrics.error.value:.1%}")
    say(f"Log loss      {metrics.log_loss.value:.3g}")
    say(f"AUC           {_spelled(result.auc, '.3f')}")
    say()
    _print_actions(metrics, result.costs)
    for line in result.limits_in_words():
        say(line)
    say()
    _print_confusion(result)
    say()
    _print_baselines(result)
    if others:
        say()
        _print_models(others)
    if result.segments:
        print_segments(result.by or "", result.segments, result.costs, result.focus)


def _spelled(value: float, style: str = ".1%") -> str:
    return "-" if math.isnan(value) else format(value, style)


def _with_interval(estimate: Estimate, style: str = ".1%") -> str:
    value, low, high = (_spelled(each, style) if style else figure(each) for each in estimate)
    return "-" if math.isnan(estimate.value) else value + f" ({low} to {high})" * (low != high)


def _commonest(weights: list[float], most: int) -> list[int]:
    return sorted(sorted(range(len(weights)), key=lambda j: -weights[j])[:most])


def _print_actions(metrics: Metrics, costs: Costs) -> None:
    columns = metrics.action_shares, metrics.precisions, metrics.recalls
    print_table(
        ["action", "share of rows", "precision", "recall"],
        [
            [costs.actions[j], *(_spelled(each[j].value) for each in columns if j < len(each))]
            for j in _commonest(metrics.actions[0].tolist(), _MOST_ACTIONS_SHOWN)
        ],
    )


def _print_confusion(result: Performance) -> None:
    """The whole matrix or, where that would be unreadably wide, its costliest cells."""
    classes, actions, rows = result.costs.classes, result.costs.actions, result.confusion
    spell = figure if (rows % 1).any() else "{:,.0f}".format  # weights may be of any scale
    if len(actions) <= _MOST_ACTIONS_SHOWN:
        print_table(
            ["true class", *(f"decided {action}" for action in actions)],
            [[label, *map(spell, row)] for label, row in zip(classes, rows, strict=True)],
        )
        return
    costs = result.confusion_cost
    costliest = (-costs).argsort(axis=None, kind="stable")[:_CONFUSIONS_SHOWN]
    cells = [divmod(int(cell), len(actions)) for cell in costliest if costs.flat[cell] > 0]
    print_table(
        ["true class", "decided", "rows", "cost"],
        [(classes[k], actions[j], spell(rows[k, j]), figure(costs[k, j])) for k, j in cells],
        "ll",
    )
    say("These cost most. --json gives the whole confusion matrix.")


def _print_baselines(result: Performance) -> None:
    cost, saving, baseline = result.cost.value, result.saving, result.map_cost.value
    single = result.costs.actions[result.best_single]
    print_table(
        ["way to decide", "cost per row"],
        [
            (f"{result.rule}: as above", figure(cost)),
            ("map: the likeliest class", figure(baseline)),
            (f"always {single}: the best single action", figure(result.single_cost)),
        ],
    )
    if saving.low != saving.high:
        verb, sign = ("saves", 1) if saving.value >= 0 else ("loses", -1)
        gap, (low, high) = abs(saving.value), sorted([sign * saving.low, sign * saving.high])
        share = f", or {gap / baseline:.0%}" if baseline > 0 and cost >= 0 else ""
        say()
        say(
            f"Against map, it {verb} {figure(gap)} a row{share} "
            f"(95% interval {figure(low)} to {figure(high)})." + " That is uncertain." * (low <= 0)
        )


def _print_models(found: SideBySide) -> None:
    print_table(
        ["probabilities", "cost per row", "stated cost", "error", "log loss", "AUC"],
        [
            [
                name,
                figure(each.cost.value),
                figure(each.metrics.stated_cost.value),
                _spelled(each.metrics.error.value),
                _spelled(each.metrics.log_loss.value, ".3g"),
                _spelled(each.auc, ".3f"),
            ]
            for name, each in found.models.items()
        ],
    )
    say()
    for pair in found.pairs:
        say(str(pair))


def print_segments(column: str, segments: Segments, costs: Costs, focus: int) -> None:
    """With 95% intervals. Misses and calibration are those of the class `focus`."""
    label, named = costs.classes[focus], segments.named
    say()
    print_table(
        [column, "rows", "cost per row", "stated cost", "error"],
        [
            [
                name,
                f"{each.rows:,}",
                _with_interval(each.cost.estimate, ""),
                figure(each.stated_cost.value),
                _with_interval(each.error.estimate),
            ]
            for name, each in named
        ],
    )
    say()
    print_table(
        [column, f"truly {label}", "stated", f"{label} missed"],
        [
            [
                name,
                _with_interval(each.class_shares[focus].estimate),
                _spelled(each.stated_shares[focus]),
                _with_interval(each.class_errors[focus].estimate),
            ]
            for name, each in named
        ],
    )
    weights = [sum(each.actions[0, j] for _, each in named) for j in range(len(costs.actions))]
    shares, ratios = [each.action_shares for _, each in named], segments.impact_ratios()
    say()
    print_table(
        ["action", column, "share of rows", "impact ratio"],
        [
            [
                "" if n else costs.actions[j],
                name,
                _with_interval(shares[n][j].estimate),
                _with_interval(ratios[n][j], ".2f"),
            ]
            for j in _commonest(weights, _ACTIONS_BY_SEGMENT)
            for n, (name, _) in enumerate(named)
        ],
        "ll",
    )
    say("An impact ratio is a segment's share over the highest. Brackets hold 95% intervals.")
