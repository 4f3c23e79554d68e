"""The audit of an amount's model: its columns' drift, and what its decisions have cost."""

from functools import partial, reduce
from operator import add

import numpy as np

from minrisk.compiled import stream_in_threads
from minrisk.decision.metrics import Weights
from minrisk.decision.newsvendor import Orders, risk_of
from minrisk.errors import counted, percent, warn
from minrisk.files import match_columns
from minrisk.summary import Chart, Part
from minrisk.table.data.amounts import amounts_in
from minrisk.table.data.blocks import as_batch
from minrisk.table.monitor.amounts.sums import (
    SHOWN_LEVELS,
    Judged,
    Sums,
    calibration_of,
    figures_of,
    tables_of,
)
from minrisk.table.monitor.auditor import BaseAuditor, Rows
from minrisk.table.monitor.findings import (
    against_stated,
    column_findings,
    excess_beyond_doubt,
    undecided_warning,
)
from minrisk.table.monitor.outcomes import PREFIXES
from minrisk.table.monitor.result import Audit, columns_table, cost_in_words
from minrisk.table.monitor.stability import FEWEST_ROWS
from minrisk.table.monitor.wording import (
    Figures,
)
from minrisk.table.predict.amounts import AmountPredictor


class AmountAuditor(BaseAuditor[AmountPredictor]):
    """Audits a model of an amount."""

    def run(self) -> Audit:
        recorded, monitor = self._recorded_columns(), self._monitor
        count = partial(self._count, recorded=recorded)
        total = reduce(add, stream_in_threads(count, self._audited_blocks()))
        drift, whole = total["drift"], total["whole"]
        monitor.warn(drift, whole_table=False)

        few, _ = self._predictor.encoder.encode(self._kept.lowest()[0])
        changes, latest = self._changes_by_period(total["histograms"])
        figures = column_findings(self._model, monitor.shift(drift).changes, latest, few, {}, [])
        figures |= figures_of(whole) | calibration_of(total["calibration"])
        stated, weight = figures["stated_cost"], whole["cost"].totals[0].sum()
        is_costly = whole["known"] >= FEWEST_ROWS and bool(
            excess_beyond_doubt(self._model, whole["excess"].estimate, weight, stated) > 0
        )
        if is_costly:
            alarm = f"The decisions cost {against_stated(figures['cost'], stated)}."
            figures["alarms"].append(alarm)
        return AmountAudit(
            figures
            | {
                "rows": drift.rows,
                "without_decision": drift.rows - round(whole["rows"]),
                "without_outcome": round(whole["rows"] - whole["known"]),
                "cost_exceeded": is_costly,
                "warnings": self._cautions(drift.rows, whole),
                "decisions": recorded.get("decision"),
            }
            | self._parts(total["periods"], total["segments"], figures_of, changes)
        )

    def _recorded_columns(self) -> dict[str, str]:
        """By field of `Orders`, the columns that an earlier `decide` added."""
        taken = {self._model.target, *self._predictor.encoder.names.values()}
        spare = [column for column in self.columns if column not in taken]
        for prefix in PREFIXES:
            found = match_columns([prefix + name for name in Orders._fields], spare)
            if f"{prefix}decision" in found:
                return {name.removeprefix(prefix): column for name, column in found.items()}
        return {}

    def _count(self, rows: Rows, recorded: dict[str, str]) -> Sums:
        block, decided = rows.block, self._predictor.decide(rows.block)
        weights, real = self._monitor.weights(decided), np.full(len(block), np.nan)
        if self.outcomes:
            real = self.outcomes.of(block)
        elif self._target:
            real = amounts_in(self._target, rows.y)
        orders, forecast = decided.orders, decided.forecast
        if recorded:  # what is not recorded is what the model says of that decision
            cells = as_batch(block, recorded.values())
            given = {name: cells.numbers(column)[0] for name, column in recorded.items()}
            orders = orders._replace(risk=risk_of(forecast, decided.costs, given["decision"]))
            if {"mean", "risk"} <= given.keys():
                # A recorded risk may be in other costs. Of the same forecast, ours is in these.
                is_ours = np.isclose(given["mean"], orders.mean, atol=0)
                given["risk"] = np.where(is_ours, np.nan, given["risk"])
            known = {n: np.where(np.isnan(v), getattr(orders, n), v) for n, v in given.items()}
            orders = orders._replace(**known | {"decision": given["decision"]})
        made = np.setdiff1d(np.flatnonzero(~np.isnan(orders.decision)), decided.skipped)
        every = Judged(orders, decided.costs, real, Weights.of(weights))
        judged, quantiles = every.take(made), np.array([*map(forecast.quantile, SHOWN_LEVELS)])
        return Sums(
            drift=self._monitor.observe(decided, every_row=True),
            whole=judged.sums(),
            calibration=judged.calibration(quantiles[:, made]),
            segments=judged.by_part(self._by.places(rows.by)[made]) if self._by else Sums(),
            periods=judged.by_part(self._time.places(block)[made]) if self._time else Sums(),
            histograms=self._histograms_by_period(decided, block, weights),
        )

    def _cautions(self, rows: int, whole: Sums) -> list[str]:
        cautions = []
        if lacking := rows - round(whole["rows"]):
            cautions.append(undecided_warning(lacking, rows))
        if self.outcomes and not whole["known"]:
            cautions.append(self.outcomes.unmatched)
        for caution in cautions:
            warn(caution)
        return cautions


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
