"""The page of `minrisk evaluate`."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from minrisk.arrays import Ints, ratio, top_indices
from minrisk.decision import Costs, Loss, choose
from minrisk.errors import MinriskError, counted
from minrisk.report import what_if
from minrisk.report.decision_charts import (
    evidence_chart,
    rejection_chart,
    reliability_chart,
    threshold_chart,
)
from minrisk.report.drawing import HEIGHT, Floats, bar_chart
from minrisk.report.page import house_style, render, save_page

if TYPE_CHECKING:
    from minrisk.table.assess.curves import EvidenceCurve
    from minrisk.table.assess.evaluation import HeldOut, Performance

_CLASSES_IN_A_CURVE = 3


def save_evaluation(result: Performance, path: str | os.PathLike[str]) -> None:
    save_page(path, evaluation_page(result))


@house_style()
def evaluation_page(result: Performance) -> str:
    costs, tested = result.costs, result.confusion.sum(axis=1)
    rows, shown = what_if.without_cells(result.held_out), what_if.shown_classes(result)
    focus, single = _focus(result, rows), result.best_single
    typed = what_if.typed_priors(result)
    mix = tested / tested.sum() if result.priors is None else np.array(result.priors)
    return render(
        "evaluate.html",
        result=result,
        method=result.method,
        cautions=result.warnings,
        focus=costs.classes[focus],
        rejects=_rejects(costs),
        single=costs.actions[single],
        single_cost=result.single_costs[single],
        baselines=_baselines(result, single),
        **_charts(result, rows, mix, focus),
        curves=[(curve.column, _curve_chart(curve, result, focus)) for curve in result.curves],
        **_matrix(result, shown),
        shown=shown,
        cost_fields=what_if.cost_fields(result),
        prior_fields=sorted({*shown, *typed}),
        typed_priors=typed,
        mix=mix,
        study=what_if.study(result, rows, shown),
        kept=len(rows.labels),
        most_kept=result.most_kept,
        band=what_if.FEWEST_IN_A_BAND,
    )


def _sizes(rows: HeldOut) -> Ints:
    return np.bincount(rows.labels, minlength=rows.probabilities.shape[1])


def _incurred(costs: Costs, rows: HeldOut) -> Floats:
    """What every action would have cost on each row."""
    return costs.risks(np.eye(len(costs.classes))[rows.labels], rows.amounts)


def _focus(result: Performance, rows: HeldOut) -> int:
    """The class that the charts follow: the costliest to miss, and of those the most missed."""
    classes = len(result.costs.classes)
    incurred = _incurred(result.costs, rows)[:, :classes]
    regret = incurred.max(axis=1) - incurred[np.arange(len(incurred)), rows.labels]
    stakes = np.bincount(rows.labels, regret, classes) / _sizes(rows).clip(1)
    missed = 1 - ratio(result.confusion.diagonal(), result.confusion.sum(axis=1))
    return int(np.lexsort((missed, stakes.astype(np.float32)))[-1])


def _baselines(result: Performance, single: int) -> Figure:
    ways = {
        "risk": "least expected cost",
        "map": "likeliest class",
        "posterior": "likeliest class",
        "ml": "likeliest, priors equal",
    }
    bars = {
        ways["map"]: result.map_cost.value,
        ways[result.rule]: result.cost.value,
        f"always {result.costs.actions[single]}": result.single_costs[single],
    }
    names = sorted(bars, key=bars.__getitem__)
    chart = bar_chart(names, [bars[name] for name in names], "cost per row", ways[result.rule])
    chart.set_figheight(HEIGHT)
    return chart


def _charts(result: Performance, rows: HeldOut, mix: Floats, focus: int) -> dict[str, Figure]:
    costs, p, each = result.costs, rows.probabilities, np.arange(len(rows.labels))
    weights = mix[rows.labels] / _sizes(rows)[rows.labels]
    risks, incurred = costs.risks(p, rows.amounts), _incurred(costs, rows)
    learned = np.where(rows.shares[rows.folds] > 0, rows.log_likelihoods, -np.inf)
    chosen, likeliest = choose(result.rule, learned, p, risks), p.argmax(axis=1)
    above = np.full(len(p), focus)
    followed = above if len(mix) == 2 else likeliest
    if _rejects(costs):
        above, below = likeliest, len(mix) + risks[:, len(mix) :].argmin(axis=1)
    else:
        below = np.where(np.arange(risks.shape[1]) == focus, np.inf, risks).argmin(axis=1)
    return {
        "threshold": threshold_chart(
            p[each, above],
            incurred[each, above],
            incurred[each, below],
            "the likeliest class" if _rejects(costs) else costs.classes[focus],
            _cutoff(result, focus),
            weights,
        ),
        "reliability": reliability_chart(p[each, followed], rows.labels == followed, weights),
        "stated": reliability_chart(risks[each, chosen], incurred[each, chosen], weights),
        "rejection": rejection_chart(p.max(axis=1), likeliest != rows.labels, weights),
    }


def _rejects(costs: Costs) -> bool:
    """Among many classes, the threshold that matters is then the one for a further action."""
    return 2 < len(costs.classes) < len(costs.actions)


def _cutoff(result: Performance, focus: int) -> float | None:
    """The probability from which `focus` is decided, if that is the same for every row."""
    costs = result.costs
    columns = {column for row in costs.cells for factor, column in row if factor}
    if result.rule != "ml" and len(costs.actions) == 2 and len(columns) == 1:
        with suppress(MinriskError):  # one class is never the worse decision
            loss = Loss(costs.factors(*columns) if result.rule == "risk" else None)
            cutoff = Costs(loss, range(2)).cutoff()
            return cutoff if focus else 1 - cutoff
    return None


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
