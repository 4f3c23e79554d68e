"""The audit of an amount's model: its columns' drift, and what its decisions have cost."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.metrics import Weights
from minrisk.errors import counted, percent
from minrisk.summary import Chart, Part
from minrisk.table.data.amounts import amounts_in
from minrisk.table.monitor.amounts.sums import (
    SHOWN_LEVELS,
    JudgedAmounts,
    Sums,
    calibration_of,
    figures_of,
    tables_of,
)
from minrisk.table.monitor.auditor import Auditor, Found, Rows
from minrisk.table.monitor.findings import (
    Latest,
    against_stated,
    column_findings,
    excess_beyond_doubt,
)
from minrisk.table.monitor.result import Audit, columns_table, cost_in_words
from minrisk.table.monitor.stability import FEWEST_ROWS
from minrisk.table.monitor.wording import Figures
from minrisk.table.predict.amounts import AmountDecisions, AmountPredictor


class AmountAuditor(Auditor[AmountPredictor, JudgedAmounts]):
    """Audits a model of an amount."""

    def _judge(
        self, rows: Rows, decided: AmountDecisions, weights: Floats
    ) -> tuple[JudgedAmounts, Sums]:
        orders, real = decided.orders, np.full(len(weights), np.nan)
        if self._recorded:
            orders = self._recorded.orders(rows.block, decided)
        orders = orders._replace(decision=orders.decision.copy())
        orders.decision[decided.skipped] = np.nan
        if self.outcomes:
            real = self.outcomes.of(rows.block)
        elif self._target:
            real = amounts_in(self._target, rows.y)
        judged = JudgedAmounts(orders, decided.costs, real, Weights.of(weights))
        return judged, judged.calibration(np.array([*map(decided.forecast.quantile, SHOWN_LEVELS)]))

    def _figures_of(self, sums: Sums) -> Figures:
        return figures_of(sums) | {
            "without_decision": round(sums["rows"] - sums["decided"]),
            "without_outcome": round(sums["decided"] - sums["known"]),
        }

    def _findings(self, found: Found, latest: Latest) -> Figures:
        whole, changes = found.whole, self._monitor.shift(found.drift).changes
        few, _ = self._predictor.encoder.encode(self._kept.lowest()[0])
        figures = column_findings(self._model, changes, latest, few, {}, [])
        stated, weight = whole["stated_cost"].value, whole["cost"].totals[0].sum()
        is_costly = whole["known"] >= FEWEST_ROWS and bool(
            excess_beyond_doubt(self._model, whole["excess"].estimate, weight, stated) > 0
        )
        if is_costly:
            alarm = f"The decisions cost {against_stated(whole['cost'].value, stated)}."
            figures["alarms"].append(alarm)
        figures["warnings"] = [self.outcomes.unmatched] if self.outcomes and not weight else []
        return figures | calibration_of(found.details) | {"cost_exceeded": is_costly}

    def _result(self, figures: Figures) -> Audit:
        return AmountAudit(figures)


class AmountAudit(Audit):
    """The audit of a model of an amount."""

    def charts(self) -> list[Chart]:
        """The columns' drift, the cost by period and by segment, and the calibration."""
        from minrisk.report.amount_charts import calibration_chart
        from minrisk.report.audit import audit_charts

        own = [] if self.cost is None else [calibration_chart(self._figures["quantiles"])]
        return audit_charts(self._figures | {"calibration": []}) + own

    def _details(self) -> list[Part]:
        figures = self._figures
        return [
            _cost_lines(figures),
            columns_table(figures, has_actions=False),
            *tables_of(figures),
        ]


def _cost_lines(figures: Figures) -> list[str]:
    if figures["stated_cost"] is None:
        return []
    cost = cost_in_words(figures, "an amount")
    if figures["cost"] is None:
        return [cost]
    lines = [f"{cost} They fell short in {percent(figures['shortfalls'])} of the rows."]
    if unknown := figures["without_outcome"]:
        lines.append(f"That leaves out {counted(unknown, 'row')} with no amount.")
    return lines
