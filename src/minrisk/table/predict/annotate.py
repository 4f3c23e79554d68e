"""A model's decisions as columns, with their reasons."""

from dataclasses import replace
from typing import Any

import polars as pl

from minrisk.arrays import Ints
from minrisk.table.data.blocks import Block, Record
from minrisk.table.predict.added import BaseAnnotator
from minrisk.table.predict.drift import Drift, Monitor
from minrisk.table.predict.predictor import Decisions, Predictor
from minrisk.table.predict.reasons import Reasons, WantedReasons


class Annotator(BaseAnnotator[Decisions]):
    """Decides blocks of rows by a model, and sets them against what it has counted."""

    def __init__(self, predictor: Predictor, risks: bool, reasons: WantedReasons) -> None:
        super().__init__(predictor.policy, risks)
        self.predictor, self.monitor = predictor, Monitor(predictor.model)
        self._reasons = Reasons(predictor, reasons)
        self.names += [f"reason_{n + 1}" for n in range(self._reasons.count)]

    @property
    def rows_at_once(self) -> int:
        return self.predictor.model.rows_at_once(split=self._reasons.count > 0)

    def decide(self, block: Block) -> Decisions:
        return self.predictor.decide(block)

    def annotate(
        self, decided: Decisions, allotted: Ints | None = None
    ) -> tuple[pl.DataFrame, Drift]:
        if allotted is not None:
            decided = replace(decided, choices=self.policy.allotted(decided.choices, allotted))
        frame = self.frame(decided.choices, decided.skipped, self._reasons(decided))
        return frame, self.monitor.observe(decided)

    def one_row(self, row: Record) -> dict[str, Any]:
        """The same as plain values. Making a frame would take longer than deciding does."""
        cells, drift = self.cells(row)
        self.warn(drift)
        return cells

    def cells(self, row: Record) -> tuple[dict[str, Any], Drift]:
        """One row's columns, and what it gives to warn about."""
        decided = self.predictor.decide(row)
        if len(decided.skipped):
            frame, drift = self.annotate(decided)
            return frame.row(0, named=True), drift
        cells = [self.actions[decided.choices.chosen[0]]]
        cells += [each.item() for each in self.numbers(decided.choices)]
        cells += [each[0] for each in self._reasons(decided)]
        return dict(zip(self.names, cells, strict=True)), self.monitor.observe(decided)

    def warn(self, drift: Drift, whole_table: bool = True) -> None:
        """Only a whole table shows its class mix, which matters only if no priors were given."""
        super().warn(drift)
        self.monitor.warn(drift, whole_table and not self.predictor.has_given_priors)
