"""The columns that `decide` adds for an amount."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from minrisk.arrays import Ints
from minrisk.decision.newsvendor import Orders
from minrisk.table.data.blocks import Block, Records
from minrisk.table.decide.added import BaseAnnotator
from minrisk.table.explain.reasons import Reasons
from minrisk.table.monitor.drift import Drift, Monitor
from minrisk.table.predict.amounts import AmountDecisions, AmountPredictor


class AmountAnnotator(BaseAnnotator[AmountDecisions]):
    """`decision`, `risk`, `mean`, `low` and `high`, and any reasons. It has no policy or limits."""

    def __init__(self, predictor: AmountPredictor) -> None:
        self.predictor, self.monitor = predictor, Monitor(predictor)
        self._reasons = Reasons(predictor)
        self.names = [*Orders._fields, *(f"reason_{n + 1}" for n in range(self._reasons.count))]
        self.actions, self.usage = [], []

    @property
    def rows_at_once(self) -> int:
        return self.predictor.model.rows_at_once(split=self._reasons.count > 0)

    def decide(self, block: Block) -> AmountDecisions:
        return self.predictor.decide(block)

    def annotate(
        self, decided: AmountDecisions, allotted: Ints | None = None
    ) -> tuple[pl.DataFrame, Drift]:
        """A row that was skipped keeps only its mean and its interval."""
        decision, risk, *expected = map(pl.Series, decided.orders)
        reasons = [pl.Series(each, dtype=pl.String) for each in self._reasons(decided)]
        if len(decided.skipped):
            blanked = (each.scatter(decided.skipped, None) for each in (decision, risk, *reasons))
            decision, risk, *reasons = blanked
        columns = dict(zip(self.names, [decision, risk, *expected, *reasons], strict=True))
        return pl.DataFrame(columns), self.monitor.observe(decided)

    def records(self, mappings: Sequence[Mapping[str, Any]]) -> tuple[list[dict[str, Any]], Drift]:
        """The same as plain values."""
        frame, drift = self.annotate(self.predictor.decide(Records(mappings)))
        return frame.to_dicts(), drift

    def warn(self, drift: Drift, whole_table: bool = True) -> None:
        super().warn(drift)
        self.monitor.warn(drift, whole_table)
