"""The charts of the `evaluate` page."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, top_indices
from minrisk.decision.budget_curve import budget_curve
from minrisk.decision.clinical import THRESHOLDS, net_benefits
from minrisk.decision.metrics import incurred_costs
from minrisk.decision.verdicts import NO_VERDICT
from minrisk.report.decision_charts import (
    budget_chart,
    capacity_chart,
    evidence_chart,
    rejection_chart,
    reliability_chart,
    threshold_chart,
)
from minrisk.report.drawing import HEIGHT, bar_chart
from minrisk.report.roc import decision_curve_chart, gains_chart, roc_chart
from minrisk.summary import Chart
from minrisk.table.evaluate.baselines import costs_by_way
from minrisk.table.evaluate.page import rule_card
from minrisk.table.evaluate.performance import HeldOut, Performance, SideBySide

_CLASSES_IN_A_CURVE = 3


def cost_charts(result: Performance, rows: HeldOut) -> Iterator[Chart]:
    ways = costs_by_way(result)
    names = sorted(ways, key=ways.__getitem__)
    bars = bar_chart(names, [ways[name] for name in names], "cost per row", next(iter(ways)))
    bars.set_figheight(HEIGHT)
    reading = "Below 0 is a gain" if result.cost.value < 0 else "Lower is better"
    way = "each way that keeps the limits" if result.goals else "each way"
    yield Chart("Cost beside the baselines", bars, f"The same rows, decided in {way}. {reading}.")
    yield _budget(result, rows) if np.isfinite(result.budget) else _capacity(result, rows)
    yield _threshold(result, rows)


def _capacity(result: Performance, rows: HeldOut) -> Chart:
    """Of an action with a limit, or else a further one, or else the class that is followed."""
    costs, p, each = result.costs, rows.probabilities, np.arange(len(rows.labels))
    taken, followed = result.metrics.actions[0], int(result.class_actions[result.focus])
    busiest = max(filter(taken.item, _further(result)), key=taken.item, default=followed)
    scarce = next(iter(result.limits), busiest)
    priced = result.priced(p, rows.amounts, but=[costs.actions[scarce]])
    incurred = incurred_costs(costs, rows.labels, rows.amounts)
    instead, name = _alternatives(result, rows, priced, scarce), costs.actions[scarce]
    figure = capacity_chart(
        priced[each, instead] - priced[:, scarce],
        incurred[:, scarce],
        incurred[each, instead],
        name,
        result.metrics.action_shares[scarce].value if result.rule == "risk" else None,
        result.row_weights(rows),
    )
    note = f"If at most this share could get {name}, and it went where it saves most."
    return Chart("Cost against capacity", figure, note)


def _budget(result: Performance, rows: HeldOut) -> Chart:
    costs, weights = result.costs, result.row_weights(rows)
    priced = result.priced(rows.probabilities, rows.amounts, [None])
    incurred = incurred_costs(costs, rows.labels, rows.amounts)
    risks = costs.risks(rows.probabilities, rows.amounts)
    spent, gain, stated = budget_curve(result.spending(rows), priced, weights, incurred, risks)
    figure = budget_chart(spent, gain, stated, result.budget * weights.sum())
    note = "What each budget gains on these rows, after its own cost, over spending the least."
    return Chart("Gain against budget", figure, note)


def _threshold(result: Performance, rows: HeldOut) -> Chart:
    costs, p, each = result.costs, rows.probabilities, np.arange(len(rows.labels))
    priced, further = result.priced(p, rows.amounts), _further(result)
    if further and len(costs.classes) > 2:  # the threshold that matters is a further action's
        name, note = "the likeliest class", "If rows less certain than this took a further action."
        chances, above = p.max(axis=1), result.class_actions[p.argmax(axis=1)]
        below = np.take(further, priced[:, further].argmin(axis=1))
    else:
        name, action = costs.classes[result.focus], result.class_actions[result.focus]
        note = f"If {costs.actions[action]} were decided from this probability up."
        chances, above = p[:, result.focus], np.full(len(p), action)
        below = _alternatives(result, rows, priced, action)
    if any(not goal.on_errors for goal in result.goals):
        above, below = _within_limits(result, rows, np.argsort(chances), above, below)
        note += " The limits are kept."
    if costs.columns and _cutoff(result) is None:
        note += " The model also goes by each row's amounts, so it can beat any one threshold."
    if result.caps:
        note += " Away from the one in use, the cap on errors may break."
    incurred = incurred_costs(costs, rows.labels, rows.amounts)
    sides = incurred[each, above], incurred[each, below]
    figure = threshold_chart(chances, *sides, name, _cutoff(result), result.row_weights(rows))
    return Chart("Cost against threshold", figure, note)


def _within_limits(
    result: Performance, rows: HeldOut, order: Ints, above: Ints, below: Ints
) -> tuple[Ints, Ints]:
    """The actions on each side of a threshold, which moves no further rows once a limit is full."""
    spend, weights = result.spending(rows), result.row_weights(rows)
    places = np.broadcast_to(range(spend.shape[1]), spend.shape)
    usages = [(1.0 * (places == j), limit) for j, limit in result.limits.items()]
    excess = np.zeros(len(order) + 1)  # by how many rows lie below the threshold
    for usage, limit in [*usages, (spend, result.budget)]:
        high, low = (usage[order, side[order]] * weights[order] for side in (above, below))
        used = (high.sum() + np.r_[0, np.cumsum(low - high)]) / weights.sum()
        excess += (used - limit * (1 + 1e-9)).clip(0)
    allowed, ranks = np.flatnonzero(excess == excess.min()), np.argsort(order)
    return np.where(ranks < allowed[0], below, above), np.where(ranks < allowed[-1], below, above)


def _further(result: Performance) -> list[int]:
    further: list[int] = np.flatnonzero(result.verdicts() == NO_VERDICT).tolist()
    return further


def _alternatives(result: Performance, rows: HeldOut, priced: Floats, action: int) -> Ints:
    """Each row's best other action. One that is rationed stays with the rows that got it."""
    others = [j for j in range(priced.shape[1]) if j != action]
    paid = [j for j in others if result.costs.spend[j][0] and np.isfinite(result.budget)]
    rationed = [j for j in others if j in result.limits or j in paid]
    free = [j for j in others if j not in rationed] or others
    best = np.take(free, priced[:, free].argmin(axis=1))
    return np.where(np.isin(rows.chosen, rationed), rows.chosen, best)


def _cutoff(result: Performance) -> float | None:
    """The probability from which the followed class is decided, if every row has the same."""
    costs = result.costs
    columns = {column for row in costs.cells for factor, column in row if factor}
    if result.rule in ("ml", "predict") or len(costs.actions) > 2 or len(columns) != 1:
        return None
    if result.rule != "risk":
        return 0.5
    if costs.columns and result.goals:
        return None
    (cutoff,) = rule_card.thresholds(result, [result.focus])
    return cutoff if 0 < cutoff < 1 else None


def ranking_charts(result: Performance, others: SideBySide | None) -> Iterator[Chart]:
    """ROC and gains, of the followed class against the others; none unless both were tested."""
    focus, metrics = result.focus, result.metrics
    if not result.rankings[focus].defined:
        return
    models = others.models if others else {result.model: result}
    curves = {
        f"{name}, AUC {each.rankings[focus].auc:.3f}": each.rankings[focus].roc()
        for name, each in models.items()
    }
    name, rest = result.costs.classes[focus], metrics.weight - metrics.classes[0, focus]
    false = (metrics.verdicts[0, focus] - metrics.right[focus]) / rest
    marks = {f"decided {name}": (false, metrics.recalls[focus].value)}
    yield Chart(
        "ROC curve",
        roc_chart(curves, marks),
        f"{name} against the rest, at every threshold. The diagonal is a guess.",
    )
    yield Chart(
        "Cumulative gains",
        gains_chart(curves, metrics.class_shares[focus].value, marks, name),
        f"How much of {name} is found by going through the likeliest rows first.",
    )
    if result.clinical:
        yield _decision_curve(result, models)


def _decision_curve(result: Performance, models: Mapping[str, Performance]) -> Chart:
    k, cutoff = result.positive, _cutoff(result) if result.rule == "risk" else None
    if cutoff is not None and k != result.focus:
        cutoff = 1 - cutoff
    benefits = {name: net_benefits(each.rankings[k])[0] for name, each in models.items()}
    figure = decision_curve_chart(THRESHOLDS, benefits, net_benefits(result.rankings[k])[1], cutoff)
    note = (
        f"If rows were treated as {result.costs.classes[k]} from this probability up: true "
        "positives per row, less false ones at the threshold's odds. Higher is better."
    )
    return Chart("Decision curve", figure, note)


def calibration_charts(result: Performance, rows: HeldOut) -> Iterator[Chart]:
    costs, p, each = result.costs, rows.probabilities, np.arange(len(rows.labels))
    weights, likeliest = result.row_weights(rows), p.argmax(axis=1)
    followed, event = likeliest, "the likeliest class was right"
    if len(costs.classes) == 2:
        followed, event = np.full(len(p), result.focus), f"rows were {costs.classes[result.focus]}"
    yield Chart(
        "Reliability",
        reliability_chart(p[each, followed], rows.labels == followed, weights),
        f"How often {event}, by the probability that was given. Bars are 95% intervals.",
    )
    stated = costs.risks(p, rows.amounts)[each, rows.chosen]
    incurred = incurred_costs(costs, rows.labels, rows.amounts)[each, rows.chosen]
    yield Chart(
        "Stated against incurred cost",
        reliability_chart(stated, incurred, weights),
        "Above the line, decisions cost more than the model said they would.",
    )
    yield Chart(
        "Error against share rejected",
        rejection_chart(p.max(axis=1), likeliest != rows.labels, weights),
        "How often the likeliest class is wrong, if the least certain rows go to someone else.",
    )


def evidence_charts(result: Performance) -> Iterator[Chart]:
    classes = result.costs.classes
    for curve in result.curves:
        if len(classes) == 2:
            leans, drawn = curve.evidence - curve.evidence[::-1], [result.focus]
        else:
            leans = curve.evidence - curve.evidence.mean(axis=0)
            drawn = top_indices(np.ptp(leans, axis=1), _CLASSES_IN_A_CURVE).tolist()
        points: Any = curve.points
        if curve.kind == "date":
            points = (np.array(points) * 86_400).astype("datetime64[s]")
        odds = {f"odds of {classes[k]}": leans[k] for k in drawn}
        yield Chart(curve.column, evidence_chart(points, odds, curve.column))
