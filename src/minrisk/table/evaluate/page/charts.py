"""The charts of the `evaluate` page."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, top_indices
from minrisk.decision.metrics import incurred_costs
from minrisk.report.decision_charts import (
    capacity_chart,
    evidence_chart,
    rejection_chart,
    reliability_chart,
    threshold_chart,
)
from minrisk.report.drawing import HEIGHT, bar_chart
from minrisk.report.roc import gains_chart, roc_chart
from minrisk.summary import Chart
from minrisk.table.evaluate.baselines import costs_by_way
from minrisk.table.evaluate.page import rule_card
from minrisk.table.evaluate.page.what_if import row_weights
from minrisk.table.evaluate.performance import HeldOut, Performance, SideBySide

_CLASSES_IN_A_CURVE = 3


def cost_charts(result: Performance, rows: HeldOut) -> Iterator[Chart]:
    ways = costs_by_way(result)
    names = sorted(ways, key=ways.__getitem__)
    bars = bar_chart(names, [ways[name] for name in names], "cost per row", next(iter(ways)))
    bars.set_figheight(HEIGHT)
    reading = "Below 0 is a gain" if result.cost.value < 0 else "Lower is better"
    way = "each way that keeps the limits" if result.limits or result.caps else "each way"
    yield Chart("Cost beside the baselines", bars, f"The same rows, decided in {way}. {reading}.")
    yield _capacity(result, rows)
    yield _threshold(result, rows)


def _capacity(result: Performance, rows: HeldOut) -> Chart:
    """Of an action with a limit, or else a further one, or else the class that is followed."""
    costs, p, each = result.costs, rows.probabilities, np.arange(len(rows.labels))
    taken = result.metrics.actions[0]
    busiest = max(filter(taken.item, _further(result)), key=taken.item, default=result.focus)
    scarce = next(iter(result.limits), busiest)
    priced = costs.risks(p, rows.amounts) + p @ rule_card.prices(result, but=scarce)
    incurred = incurred_costs(costs, rows.labels, rows.amounts)
    instead, name = _alternatives(result, rows, priced, scarce), costs.actions[scarce]
    figure = capacity_chart(
        priced[each, instead] - priced[:, scarce],
        incurred[:, scarce],
        incurred[each, instead],
        name,
        result.metrics.action_shares[scarce].value if result.rule == "risk" else None,
        row_weights(result, rows),
    )
    note = f"If at most this share could get {name}, and it went where it saves most."
    return Chart("Cost against capacity", figure, note)


def _threshold(result: Performance, rows: HeldOut) -> Chart:
    """At no threshold does an action get more rows than its limit allows."""
    costs, p, each = result.costs, rows.probabilities, np.arange(len(rows.labels))
    weights, focus, further = row_weights(result, rows), result.focus, _further(result)
    priced = costs.risks(p, rows.amounts) + p @ rule_card.prices(result)
    if further and len(costs.classes) > 2:  # the threshold that matters is a further action's
        name, note = "the likeliest class", "If rows less certain than this took a further action."
        chances, above = p.max(axis=1), p.argmax(axis=1)
        below = np.take(further, priced[:, further].argmin(axis=1))
    else:
        name = costs.classes[focus]
        note = f"If {name} were decided from this probability up."
        chances, above = p[:, focus], np.full(len(p), focus)
        below = _alternatives(result, rows, priced, focus)
    # A limited action goes to the rows that lie farthest on its side of the threshold.
    order = np.argsort(chances)
    for action, limit in result.limits.items():
        for own, other, rank in (below, above, order), (above, below, order[::-1]):
            takers = rank[own[rank] == action]
            refused = takers[np.cumsum(weights[takers]) > (limit + 1e-9) * weights.sum()]
            own[refused] = other[refused]
    if result.limits:
        note += " Every limit is kept."
    if result.caps:
        note += " Away from the one in use, a cap on errors may break."
    incurred = incurred_costs(costs, rows.labels, rows.amounts)
    sides = incurred[each, above], incurred[each, below]
    figure = threshold_chart(chances, *sides, name, _cutoff(result, focus), weights)
    return Chart("Cost against threshold", figure, note)


def _further(result: Performance) -> list[int]:
    return [j for j, verdict in enumerate(result.verdicts) if verdict is None]


def _alternatives(result: Performance, rows: HeldOut, priced: Floats, action: int) -> Ints:
    """Each row's best other action. One with a limit stays with the rows that got it."""
    others = [j for j in range(priced.shape[1]) if j != action]
    limited = [j for j in others if j in result.limits]
    free = [j for j in others if j not in limited] or others
    best = np.take(free, priced[:, free].argmin(axis=1))
    return np.where(np.isin(rows.chosen, limited), rows.chosen, best)


def _cutoff(result: Performance, focus: int) -> float | None:
    """The probability from which `focus` is decided, if that is the same for every row."""
    costs = result.costs
    columns = {column for row in costs.cells for factor, column in row if factor}
    if result.rule in ("ml", "predict") or len(costs.actions) > 2 or len(columns) != 1:
        return None
    if result.rule != "risk":
        return 0.5
    if costs.columns and (result.usage or result.prices):
        return None
    cutoff = rule_card.threshold(
        np.array(costs.factors(*columns)) + rule_card.prices(result), focus
    )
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
    false = (metrics.actions[0, focus] - metrics.right[focus]) / rest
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


def calibration_charts(result: Performance, rows: HeldOut) -> Iterator[Chart]:
    costs, p, each = result.costs, rows.probabilities, np.arange(len(rows.labels))
    weights, likeliest = row_weights(result, rows), p.argmax(axis=1)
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
