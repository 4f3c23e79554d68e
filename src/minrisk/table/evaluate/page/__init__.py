"""The page of `minrisk evaluate`: its summary, with charts and with costs that can be changed."""

from typing import Any

import numpy as np

from minrisk.errors import counted
from minrisk.report.page import house_style, render
from minrisk.summary import Summary
from minrisk.table.evaluate import baselines, tables
from minrisk.table.evaluate.page import charts, rule_card, what_if
from minrisk.table.evaluate.performance import Performance, SideBySide


@house_style()
def evaluation_page(result: Performance, summary: Summary, others: SideBySide | None) -> str:
    """One model's page. The `others`, which include it, are set beside it."""
    rows, shown = what_if.without_cells(result.held_out), what_if.shown_classes(result)
    typed, fields = what_if.typed_priors(result), what_if.cost_fields(result)
    return render(
        "evaluate.html",
        result=result,
        summary=summary,
        facts=tables.facts(result),
        models=others and [*tables.model_parts(others, result), tables.differences_table(others)],
        segments=list(tables.segment_parts(result)),
        actions=tables.actions_table(result),
        clinical=tables.clinical_table(result, others),
        card=rule_card.card(result, fields),
        prices=baselines.prices_in_words(result),
        cost_charts=list(charts.cost_charts(result, rows)),
        ranking_charts=list(charts.ranking_charts(result, others)),
        calibration_charts=list(charts.calibration_charts(result, rows)),
        evidence_charts=list(charts.evidence_charts(result)),
        thresholds=rule_card.thresholds(result, shown),
        **_matrix(result, shown),
        shown=shown,
        cost_fields=fields,
        prior_fields=sorted({*shown, *typed}),
        typed_priors=typed,
        study=what_if.study(result, rows, shown),
        kept=len(rows.labels),
        band=what_if.FEWEST_IN_A_BAND,
    )


def _matrix(result: Performance, shown: list[int]) -> dict[str, Any]:
    costs = result.costs
    lines, columns = what_if.places(costs, shown)
    counts, amounts = np.zeros((2, lines.max() + 1, columns.max() + 1))
    np.add.at(counts, np.ix_(lines, columns), result.confusion)
    np.add.at(amounts, np.ix_(lines, columns), result.confusion_cost)
    rest = len(costs.classes) - len(shown)
    names = [costs.classes[k] for k in shown]
    if rest:
        names.append(counted(rest, "other"))
    further = costs.actions[len(costs.classes) :]
    return {
        "counts": counts,
        "amounts": amounts,
        "dearest": max(amounts.max(), 0) or 1,
        "turned": len(names) > 8 and max(len(str(name)) for name in names) > 4,
        "line_names": names,
        "column_names": costs.actions if costs.is_named else names + further,
        "right": columns[result.class_actions[shown]].tolist(),
    }
