"""The page of `minrisk evaluate`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from minrisk.arrays import Floats, Ints, top_indices
from minrisk.decision import Costs
from minrisk.decision.metrics import incurred_costs
from minrisk.errors import counted
from minrisk.report import rule_card, what_if
from minrisk.report.decision_charts import (
    capacity_chart,
    evidence_chart,
    rejection_chart,
    reliability_chart,
    threshold_chart,
)
from minrisk.report.drawing import HEIGHT, bar_chart
from minrisk.report.page import house_style, render, save_page
from minrisk.report.roc import gains_chart, roc_chart

if TYPE_CHECKING:
    from minrisk.table.evaluate.performance import HeldOut, Performance, SideBySide
    from minrisk.table.explain.curves import EvidenceCurve

_CLASSES_IN_A_CURVE = 3


def save_evaluation(
    result: Performance, path: str | os.PathLike[str], others: SideBySide | None = None
) -> None:
    save_page(path, evaluation_page(result, others))


@house_style()
def evaluation_page(result: Performance, others: SideBySide | None = None) -> str:
    """One model's page. The `others`, which include it, are set beside it."""
    costs, focus = result.costs, result.focus
    rows, shown = what_if.without_cells(result.held_out), what_if.shown_classes(result)
    typed, matrix = what_if.typed_priors(result), rule_card.average_costs(result, rows)
    scarce, fields = _scarce_action(result, focus), what_if.cost_fields(result)
    return render(
        "evaluate.html",
        result=result,
        others=others,
        focus=focus,
        scarce=scarce,
        rejects=_rejects(costs),
        card=rule_card.card(result, matrix, focus, fields),
        thresholds=[rule_card.threshold(matrix, k) for k in shown],
        baselines=_baselines(result),
        **_charts(result, rows, focus, scarce),
        ranking=_ranking_charts(result, others, focus),
        curves=[(curve.column, _curve_chart(curve, result, focus)) for curve in result.curves],
        **_matrix(result, shown),
        shown=shown,
        cost_fields=fields,
        prior_fields=sorted({*shown, *typed}),
        typed_priors=typed,
        study=what_if.study(result, rows, shown),
        kept=len(rows.labels),
        band=what_if.FEWEST_IN_A_BAND,
    )


def _scarce_action(result: Performance, focus: int) -> int:
    """The action whose capacity is charted: one with a limit, a further one, or else `focus`."""
    costs, used = result.costs, result.metrics.actions[0]
    limited = [each.action for each in result.usage]
    limited += [price.label for price in result.prices if not price.on_errors]
    if limited:
        return costs.actions.index(limited[0])
    further = used[len(costs.classes) :]
    return len(costs.classes) + int(further.argmax()) if further.any() else focus


def _baselines(result: Performance) -> Figure:
    ways = {
        "risk": "least expected cost",
        "map": "likeliest class",
        "posterior": "likeliest class",
        "ml": "likeliest, priors equal",
        "predict": "its own predictions",
    }
    bars = {
        ways["map"]: result.map_cost.value,
        ways[result.rule]: result.cost.value,
        f"always {result.costs.actions[result.best_single]}": result.single_cost,
    }
    names = sorted(bars, key=bars.__getitem__)
    chart = bar_chart(names, [bars[name] for name in names], "cost per row", ways[result.rule])
    chart.set_figheight(HEIGHT)
    return chart


def _charts(result: Performance, rows: HeldOut, focus: int, scarce: int) -> dict[str, Figure]:
    costs, p, each = result.costs, rows.probabilities, np.arange(len(rows.labels))
    classes, weights = len(costs.classes), what_if.row_weights(result, rows)
    risks, incurred = costs.risks(p, rows.amounts), incurred_costs(costs, rows.labels, rows.amounts)
    chosen, likeliest = rows.chosen, p.argmax(axis=1)
    above = np.full(len(p), focus)
    followed = above if classes == 2 else likeliest
    if _rejects(costs):
        above, below = likeliest, classes + risks[:, classes:].argmin(axis=1)
    else:
        below = _best_but(risks + p @ rule_card.prices(result), focus)
    priced = risks + p @ rule_card.prices(result, but=scarce)
    instead = _best_but(priced, scarce)
    return {
        "threshold": threshold_chart(
            p[each, above],
            incurred[each, above],
            incurred[each, below],
            "the likeliest class" if _rejects(costs) else costs.classes[focus],
            _cutoff(result, focus),
            weights,
        ),
        "capacity": capacity_chart(
            priced[each, instead] - priced[:, scarce],
            incurred[:, scarce],
            incurred[each, instead],
            costs.actions[scarce],
            result.metrics.action_shares[scarce].value if result.rule == "risk" else None,
            weights,
        ),
        "reliability": reliability_chart(p[each, followed], rows.labels == followed, weights),
        "stated": reliability_chart(risks[each, chosen], incurred[each, chosen], weights),
        "rejection": rejection_chart(p.max(axis=1), likeliest != rows.labels, weights),
    }


def _best_but(risks: Floats, action: int) -> Ints:
    return np.asarray(np.where(np.arange(risks.shape[1]) == action, np.inf, risks).argmin(axis=1))


def _ranking_charts(result: Performance, others: SideBySide | None, focus: int) -> list[Figure]:
    """ROC and gains, of `focus` against the other classes; none unless both were tested."""
    if not result.rankings[focus].defined:
        return []
    models = others.models if others else {result.model: result}
    curves = {
        f"{name}, AUC {each.rankings[focus].auc:.3f}": each.rankings[focus].roc()
        for name, each in models.items()
    }
    metrics, name = result.metrics, result.costs.classes[focus]
    rest = metrics.weight - metrics.classes[0, focus]
    false = (metrics.actions[0, focus] - metrics.right[focus]) / rest
    marks = {f"decided {name}": (false, metrics.recalls[focus].value)}
    share = metrics.class_shares[focus].value
    return [roc_chart(curves, marks), gains_chart(curves, share, marks, name)]


def _rejects(costs: Costs) -> bool:
    """Among many classes, the threshold that matters is then the one for a further action."""
    return 2 < len(costs.classes) < len(costs.actions)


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


def _curve_chart(curve: EvidenceCurve, result: Performance, focus: int) -> Figure:
    classes = result.costs.classes
    if len(classes) == 2:
        leans, drawn = curve.evidence - curve.evidence[::-1], [focus]
    else:
        leans = curve.evidence - curve.evidence.mean(axis=0)
        drawn = top_indices(np.ptp(leans, axis=1), _CLASSES_IN_A_CURVE).tolist()
    points: Any = curve.points
    if curve.kind == "date":
        points = (np.array(points) * 86_400).astype("datetime64[s]")
    return evidence_chart(points, {f"odds of {classes[k]}": leans[k] for k in drawn}, curve.column)


def _matrix(result: Performance, shown: list[int]) -> dict[str, Any]:
    costs = result.costs
    lines, columns = what_if.places(costs, shown)
    counts, amounts = np.zeros((2, lines.max() + 1, columns.max() + 1))
    np.add.at(counts, np.ix_(lines, columns), result.confusion)
    np.add.at(amounts, np.ix_(lines, columns), result.confusion_cost)
    rest = len(costs.classes) - len(shown)
    names = [costs.classes[k] for k in shown] + [counted(rest, "other")] * bool(rest)
    return {
        "counts": counts,
        "amounts": amounts,
        "dearest": max(amounts.max(), 0) or 1,
        "turned": len(names) > 8 and max(len(str(name)) for name in names) > 4,
        "line_names": names,
        "column_names": names + costs.actions[len(costs.classes) :],
    }
