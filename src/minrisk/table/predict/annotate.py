"""The columns that `decide` adds to a table's rows."""

from functools import reduce
from operator import add
from typing import Any

import polars as pl

from minrisk.errors import MinriskError, quoted
from minrisk.table.data.blocks import Block, Record, slices
from minrisk.table.predict.drift import Drift, Monitor
from minrisk.table.predict.explanations import Reasoning
from minrisk.table.predict.predictor import Decisions, Predictor

MOST_REASONS = 100  # each is a column, so a slip such as 1000 should not fill a disk


class Annotator:
    """Decides blocks of rows, and notes what they give to warn about."""

    def __init__(self, predictor: Predictor, risks: bool = False, reasons: int = 0) -> None:
        if reasons not in range(MOST_REASONS + 1):
            raise MinriskError(
                f"The number of reasons must be from 0 to {MOST_REASONS}, not {quoted(reasons)}."
            )
        self.predictor, self.monitor = predictor, Monitor(predictor.model)
        self._risks, self._reasons = risks, int(reasons)
        costs = predictor.policy.costs
        alike = len({type(action) for action in costs.actions}) == 1  # a column has one type
        self.actions = costs.actions if alike else [str(action) for action in costs.actions]
        self.names = ["decision", "risk", *(f"p_{label}" for label in costs.classes)]
        self.names += [f"risk_{action}" for action in costs.actions if risks]
        self.names += [f"reason_{n + 1}" for n in range(self._reasons)]

    def __call__(self, block: Block) -> tuple[pl.DataFrame, Drift]:
        size = self.predictor.model.rows_at_once(split=self._reasons > 0)
        frames, drifts = zip(*map(self._frame, slices(block, size)), strict=True)
        return pl.concat(frames), reduce(add, drifts)

    def one_row(self, row: Record) -> dict[str, Any]:
        """The same as plain values. Making a frame would take longer than deciding does."""
        cells, drift = self.cells(row)
        self.warn(drift)
        return cells

    def cells(self, row: Record) -> tuple[dict[str, Any], Drift]:
        """One row's columns, and what it gives to warn about."""
        decided = self.predictor.decide(row)
        numbers, reasons = self._columns(decided)
        cells = [*(each.item() for each in numbers), *(each[0] for each in reasons)]
        action = self.actions[decided.choices.chosen[0]]
        return dict(zip(self.names, [action, *cells], strict=True)), self.monitor.observe(decided)

    def warn(self, drift: Drift, whole_table: bool = True) -> None:
        """Only a whole table shows its class mix, which matters only if no priors were given."""
        self.monitor.warn(drift, whole_table and not self.predictor.has_given_priors)

    def _frame(self, block: Block) -> tuple[pl.DataFrame, Drift]:
        decided = self.predictor.decide(block)
        numbers, reasons = self._columns(decided)
        columns = [pl.Series(self.actions).gather(decided.choices.chosen), *numbers]
        columns += [pl.Series(each, dtype=pl.String) for each in reasons]
        frame = pl.DataFrame(dict(zip(self.names, columns, strict=True)))
        return frame, self.monitor.observe(decided)

    def _columns(self, decided: Decisions) -> tuple[list[Any], list[list[str | None]]]:
        choices = decided.choices
        numbers = [
            choices.risk,
            *choices.probabilities.T,
            *(choices.risks.T if self._risks else ()),
        ]
        if not self._reasons:
            return numbers, []
        return numbers, Reasoning(self.predictor, decided).top_reasons(self._reasons)
