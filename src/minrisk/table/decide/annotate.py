"""A model's decisions as columns, with their reasons."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar, cast

import polars as pl

from minrisk.arrays import Ints
from minrisk.decision.newsvendor import Orders
from minrisk.table.data.blocks import Block, Records
from minrisk.table.decide.added import BaseAnnotator, PolicyAnnotator
from minrisk.table.decide.one_row import OneRow
from minrisk.table.explain.reasons import Reasons
from minrisk.table.monitor.drift import Drift, Monitor
from minrisk.table.predict.amounts import AmountDecisions, AmountPredictor
from minrisk.table.predict.jackknife import Jackknife
from minrisk.table.predict.predictor import BaseDecisions, Decisions, Predictor

D = TypeVar("D", bound=BaseDecisions)


class _ModelAnnotator(BaseAnnotator[D]):
    """Decides blocks of rows by a model, and sets them against what it has counted."""

    def __init__(self, predictor: Predictor | AmountPredictor, names: Sequence[str]) -> None:
        self.predictor, self.monitor = predictor, Monitor(predictor)
        self._reasons = Reasons(predictor)
        self.names = [*names, *(f"reason_{n + 1}" for n in range(self._reasons.count))]

    @property
    def rows_at_once(self) -> int:
        model = self.predictor.model
        copies = len(model.bags) if self.predictor.settings.interval else 1  # of each score
        return max(model.rows_at_once(split=self._reasons.count > 0) // copies, 1)

    def decide(self, block: Block | Records) -> D:
        return cast(D, self.predictor.decide(block))

    def records(self, mappings: Sequence[Mapping[str, Any]]) -> tuple[list[dict[str, Any]], Drift]:
        """The added columns as plain values, since a frame takes longer to make than a row does."""
        decided = self.decide(Records(mappings))
        if len(decided.skipped) or self.predictor.settings.interval:
            frame, drift = self.annotate(decided)
            return frame.to_dicts(), drift
        rows = zip(*self._plain_columns(decided), *self._reasons(decided), strict=True)
        answers = [dict(zip(self.names, row, strict=True)) for row in rows]
        return answers, self.monitor.observe(decided)

    @abstractmethod
    def _plain_columns(self, decided: D) -> list[list[Any]]:
        """The columns that come before the reasons."""

    def ordinary(self, row: Mapping[str, Any]) -> dict[str, Any] | None:
        """A row's columns by the quickest way, if there is one and nothing to warn about."""
        return None

    def warn(self, drift: Drift, whole_table: bool = True) -> None:
        super().warn(drift)
        self.monitor.warn(drift, whole_table)


class Annotator(_ModelAnnotator[Decisions], PolicyAnnotator[Decisions]):
    """The columns of a policy, any intervals, and any reasons."""

    predictor: Predictor

    def __init__(self, predictor: Predictor) -> None:
        PolicyAnnotator.__init__(self, predictor.policy, predictor.settings.risks)
        level = predictor.settings.interval
        self._jackknife = Jackknife(predictor, level) if level else None
        self.names += self._jackknife.names if self._jackknife else []
        super().__init__(predictor, self.names)

    def annotate(
        self, decided: Decisions, allotted: Ints | None = None
    ) -> tuple[pl.DataFrame, Drift]:
        if allotted is not None:
            decided = replace(decided, choices=self.policy.allotted(decided.choices, allotted))
        sureness = self._jackknife(decided, self.usage).columns() if self._jackknife else ()
        frame = self.frame(decided.choices, decided.skipped, self._reasons(decided), sureness)
        return frame, self.monitor.observe(decided)

    def _plain_columns(self, decided: Decisions) -> list[list[Any]]:
        decisions = [self.actions[action] for action in decided.choices.chosen.tolist()]
        return [decisions, *(each.tolist() for each in self.numbers(decided.choices))]

    @cached_property
    def _one_row(self) -> OneRow | None:
        return OneRow(self.predictor, self.monitor, self) if OneRow.suits(self.predictor) else None

    def ordinary(self, row: Mapping[str, Any]) -> dict[str, Any] | None:
        return self._one_row(row) if self._one_row else None


class AmountAnnotator(_ModelAnnotator[AmountDecisions]):
    """`decision`, `risk`, `mean`, `low` and `high`, and any reasons. It has no policy or limits."""

    predictor: AmountPredictor

    def __init__(self, predictor: AmountPredictor) -> None:
        super().__init__(predictor, Orders._fields)
        self.actions, self.usage = [], []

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

    def _plain_columns(self, decided: AmountDecisions) -> list[list[Any]]:
        return [each.tolist() for each in decided.orders]
