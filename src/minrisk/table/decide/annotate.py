"""A model's decisions as columns, with their reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from minrisk.arrays import Ints
from minrisk.table.data.blocks import Block, Records
from minrisk.table.decide.added import PolicyAnnotator
from minrisk.table.explain.reasons import Reasons
from minrisk.table.monitor.drift import Drift, Monitor
from minrisk.table.predict.jackknife import Jackknife
from minrisk.table.predict.predictor import Decisions, Predictor


class Annotator(PolicyAnnotator[Decisions]):
    """Decides blocks of rows by a model, and sets them against what it has counted."""

    def __init__(self, predictor: Predictor) -> None:
        super().__init__(predictor.policy, predictor.settings.risks)
        self.predictor, self.monitor = predictor, Monitor(predictor)
        self._reasons = Reasons(predictor)
        level = predictor.settings.interval
        self._jackknife = Jackknife(predictor, level) if level else None
        self.names += self._jackknife.names if self._jackknife else []
        self.names += [f"reason_{n + 1}" for n in range(self._reasons.count)]

    @property
    def rows_at_once(self) -> int:
        model = self.predictor.model
        copies = len(model.bags) if self._jackknife else 1  # of each score
        return max(model.rows_at_once(split=self._reasons.count > 0) // copies, 1)

    def decide(self, block: Block) -> Decisions:
        return self.predictor.decide(block)

    def annotate(
        self, decided: Decisions, allotted: Ints | None = None
    ) -> tuple[pl.DataFrame, Drift]:
        if allotted is not None:
            decided = replace(decided, choices=self.policy.allotted(decided.choices, allotted))
        sureness = self._jackknife(decided, self.usage).columns() if self._jackknife else ()
        frame = self.frame(decided.choices, decided.skipped, self._reasons(decided), sureness)
        return frame, self.monitor.observe(decided)

    def records(self, mappings: Sequence[Mapping[str, Any]]) -> tuple[list[dict[str, Any]], Drift]:
        """The same as plain values, since making a frame takes longer than deciding a row."""
        decided = self.predictor.decide(Records(mappings))
        if len(decided.skipped) or self._jackknife:
            frame, drift = self.annotate(decided)
            return frame.to_dicts(), drift
        columns = [[self.actions[action] for action in decided.choices.chosen.tolist()]]
        columns += [each.tolist() for each in self.numbers(decided.choices)]
        rows = zip(*columns, *self._reasons(decided), strict=True)
        answers = [dict(zip(self.names, row, strict=True)) for row in rows]
        return answers, self.monitor.observe(decided)

    def warn(self, drift: Drift, whole_table: bool = True) -> None:
        super().warn(drift)
        self.monitor.warn(drift, whole_table)
