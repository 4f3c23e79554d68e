"""An audit of a model of effects, whose outcomes tell of the logged actions and not of its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from minrisk.decision.metrics import Weights
from minrisk.errors import counted, figure, listed, quoted
from minrisk.files import match_columns
from minrisk.plain import plain
from minrisk.summary import Chart, Part
from minrisk.table.data.blocks import as_batch, row_numbers
from minrisk.table.data.row_roles import NO_GROUP, groups_in
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.roles import Role
from minrisk.table.learn.effects.log import with_time
from minrisk.table.model.effects import Assignment
from minrisk.table.monitor.auditor import ClassAuditor, Found, Rows
from minrisk.table.monitor.effects import wording
from minrisk.table.monitor.effects.value import Logged, LogSample, PolicyValue
from minrisk.table.monitor.findings import COST_MARGINS, against_stated, excess_beyond_doubt
from minrisk.table.monitor.outcomes import NONE, positions
from minrisk.table.monitor.result import Audit, columns_table
from minrisk.table.monitor.stability import FEWEST_ROWS
from minrisk.table.monitor.sums import JudgedClasses
from minrisk.table.monitor.wording import Figures
from minrisk.table.predict.predictor import Predictor


class PolicyAuditor(ClassAuditor):
    """Also gathers the rows that have an action and an outcome, and judges the policy on them."""

    def __init__(self, predictor: Predictor, *rows: Any) -> None:
        super().__init__(predictor, *rows)
        roles = {column.name: column.role for column in predictor.model.schema.columns}
        self._by_role = {roles[n]: own for n, own in match_columns(roles, self.columns).items()}
        self._log, self._with_outcome = LogSample(len(self.columns)), 0

    def _result(self, figures: Figures) -> Audit:
        can_judge = self._log.seen >= FEWEST_ROWS
        figures["warnings"] += self._add_value(figures) if can_judge else self._too_few()
        return PolicyAudit(figures) if can_judge else Audit(figures)

    @property
    def _assignment(self) -> Assignment:
        """Without the model's treatment column, a recorded decision is what was done."""
        decision = self._recorded.decision if self._recorded else ""
        treatment = self._by_role.get(Role.TREATMENT, decision)
        return Assignment(treatment, self._by_role.get(Role.PROPENSITY, ""))

    def _keep(self, rows: Rows, judged: JudgedClasses, found: Found) -> Found:
        """What a block showed, once its rows are in the log."""
        block, (*_, choices, labels, weights) = rows.block, judged
        self._with_outcome += int(((labels != NONE) & (choices.chosen != NONE)).sum())
        arms, groups = np.full(len(block), NONE), None
        if column := self._assignment.column:
            arms = positions(block, column, self._costs.actions)[0]
        if group := self._by_role.get(Role.GROUP):
            groups = groups_in(as_batch(block, [group]), group)
            groups = np.where(groups == NO_GROUP, row_numbers(block), groups)
        parts = [by.places(own) for by, own in ((self._by, rows.by), (self._time, block)) if by]
        places = np.reshape(parts, (len(parts), len(block))).T
        labels = np.where(weights > 0, labels, NONE)
        logged = Logged(block, choices, arms, labels, Weights.of(weights, groups), places)
        self._log.add_complete(logged)
        return super()._keep(rows, judged, found)

    def _too_few(self) -> Iterator[str]:
        if self._with_outcome:
            column = self._model.effects and self._model.effects.assignment.column
            yield (
                f"The outcomes are not used: it takes {FEWEST_ROWS} rows that also have, in "
                f"the column {quoted(column)}, one of the actions {listed(self._model.arms)}."
            )

    def _add_value(self, figures: Figures) -> Iterator[str]:
        """Add the policy's value and any alarms to the `figures`, and yield any warnings."""
        predictor, rows = self._predictor, self._log.as_added()
        schema = with_time(self._model.schema, rows.block, figures["time"])
        encoder = Encoder(schema, predictor.columns, predictor.named)
        value = PolicyValue(rows, encoder, self._costs, self._assignment)
        segmenters = {"segments": self._by, "periods": self._time}
        parts = {key: by.name for key, by in segmenters.items() if by}
        found = value.figures(parts)
        for key in parts:
            earlier = {part["name"]: part for part in figures[key]}
            found[key] = [earlier[part["name"]] | part for part in found[key]]
        found |= {"rows": figures["rows"], "limited": bool(predictor.policy.prices)}
        figures |= {key: plain(each) for key, each in found.items()}
        decided = figures["rows"] - figures["without_decision"]
        figures["without_outcome"] = decided - self._with_outcome
        yield from value.log.assignment.cautions(())
        if lacking := self._log.incomplete:
            yield (
                f"The costs leave out {counted(lacking, 'row')} with no outcome or no known "
                "action. That biases them, if an outcome's being known depends on it."
            )
        stated, weight = figures["stated_cost"], rows.weights.values.sum()
        if excess_beyond_doubt(self._model, value.excess, weight, stated) > 0:
            figures["cost_exceeded"] = True
            figures["alarms"].append(f"The policy costs {against_stated(figures['cost'], stated)}.")
        way = wording.rival(figures)
        if way and way["saving"] < COST_MARGINS * (way["saving_interval"][0] - way["saving"]):
            figures["alarms"].append(
                f"The policy costs {figure(-way['saving'])} a row more than {way['way']}."
            )


class PolicyAudit(Audit):
    """The audit of a model of effects, on a log that has outcomes."""

    def charts(self) -> list[Chart]:
        """The Qini curve and the savings, and then the charts of any audit."""
        return wording.charts(self._figures) + super().charts()

    def _details(self) -> list[Part]:
        figures = self._figures
        return [wording.sentences(figures), *wording.tables(figures), columns_table(figures)]
