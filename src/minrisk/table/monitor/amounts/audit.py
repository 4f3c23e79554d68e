"""The audit of an amount's model: its columns' drift, and what its decisions have cost."""

import numpy as np

from minrisk.compiled import stream_in_threads
from minrisk.decision.metrics import Weights
from minrisk.decision.newsvendor import Orders, risk_of
from minrisk.errors import counted, figure, percent, quoted, warn
from minrisk.files import match_columns
from minrisk.summary import Chart, Summary
from minrisk.table.data.amounts import amounts_in
from minrisk.table.data.blocks import as_batch
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.monitor.amounts.sums import (
    SHOWN_LEVELS,
    Figures,
    Judged,
    Sums,
    calibration_of,
    cost_cell,
    figures_of,
    tables_of,
)
from minrisk.table.monitor.auditor import BaseAuditor, Rows
from minrisk.table.monitor.findings import column_findings, excess_beyond_doubt
from minrisk.table.monitor.outcomes import PREFIXES
from minrisk.table.monitor.result import Audit, columns_table, verdict
from minrisk.table.monitor.stability import FEWEST_ROWS
from minrisk.table.predict.amounts import AmountPredictor

_SAMPLED_ROWS = 4_000  # among which new levels are looked up


class AmountAuditor(BaseAuditor[AmountPredictor]):
    def run(self) -> Audit:
        total, recorded, monitor = Sums(), self._recorded_columns(), self._monitor
        blocks, sample = self._blocks("Auditing"), LowestRows(_SAMPLED_ROWS)
        for block, found in stream_in_threads(
            lambda r: (r.block, self._count(r, recorded)), blocks
        ):
            sample.add(block)
            total += found
        few, _ = self._predictor.encoder.encode(sample.lowest()[0])
        monitor.warn(total["drift"], whole_table=False)
        whole, (changes, latest) = total["whole"], self._changes_by_period(total["histograms"])
        figures = column_findings(
            self._model, monitor.shift(total["drift"]).changes, latest, few, {}, []
        )
        figures |= figures_of(whole) | calibration_of(total["calibration"])
        stated, weight = figures["stated_cost"], whole["cost"].totals[0].sum()
        is_costly = whole["known"] >= FEWEST_ROWS and bool(
            excess_beyond_doubt(self._model, whole["excess"].estimate, weight, stated) > 0
        )
        if is_costly:
            figures["alarms"].append(
                f"The decisions cost {figure(figures['cost'])} a row, against the "
                f"{figure(stated)} that was stated."
            )
        for key, by in ("periods", self._time), ("segments", self._by):
            parts = sorted(total[key].items())
            figures[key] = [{"name": by.name(k), **figures_of(s)} for k, s in parts if by]
        for period, place in zip(figures["periods"], sorted(total["periods"]), strict=True):
            period["moved"] = [change.profile.column for change in changes[place]]
        cautions = self._cautions(total["drift"].rows, whole)
        return AmountAudit(
            figures
            | {
                "rows": total["drift"].rows,
                "without_decision": total["drift"].rows - round(whole["rows"]),
                "without_outcome": round(whole["rows"] - whole["known"]),
                "cost_exceeded": is_costly,
                "warnings": cautions,
                "decisions": recorded.get("decision"),
                "time": self._time and self._time.column,
                "by": self._by and self._by.column,
            }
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
            cautions.append(
                f"Left {lacking:,} of {counted(rows, 'row')} out of the costs, for lack of a "
                "known decision or of an amount that the costs need."
            )
        if self.outcomes and not whole["known"]:
            cautions.append(self.outcomes.unmatched)
        for caution in cautions:
            warn(caution)
        return cautions


class AmountAudit(Audit):
    def summary(self) -> Summary:
        """The verdict and the alarms, the cost, and the tables."""
        figures, columns = self._figures, columns_table(self._figures)
        shown = columns.header.index("unseen") + 1  # the rest are about actions
        return Summary(
            [f"{verdict(figures)}.", *self.alarms],
            _cost_in_words(figures),
            columns._replace(
                header=columns.header[:shown], rows=[r[:shown] for r in columns.rows], note=""
            ),
            *tables_of(figures),
            title="Audit",
            headline=verdict(figures),
            warnings=figures["warnings"],
        )

    def charts(self) -> list[Chart]:
        """The columns' drift, the cost by period and by segment, and the calibration."""
        from minrisk.report.amount_charts import calibration_chart
        from minrisk.report.audit import audit_charts

        own = [] if self.cost is None else [calibration_chart(self._figures["quantiles"])]
        return audit_charts(self._figures | {"calibration": []}) + own


def _cost_in_words(figures: Figures) -> list[str]:
    if figures["stated_cost"] is None:
        return []
    column, stated = figures["decisions"], figure(figures["stated_cost"])
    whose = f"The decisions in {quoted(column)}" if column else "The model's decisions"
    if figures["cost"] is None:
        return [f"{whose} are stated to cost {stated} a row. No row has an amount to test that."]
    cost = cost_cell(figures)
    interval = f" (95% interval {cost.detail})" if cost.detail else ""
    lines = [
        f"{whose} cost {cost.value} a row{interval}, and were stated to cost "
        f"{stated}. They fell short in {percent(figures['shortfalls'])} of the rows."
    ]
    if unknown := figures["without_outcome"]:
        lines.append(f"That leaves out {counted(unknown, 'row')} with no amount.")
    return lines
