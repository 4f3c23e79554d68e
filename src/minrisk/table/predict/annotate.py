"""The columns that `decide` adds to a table's rows."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import polars as pl

from minrisk.table.assess.drift import Drift
from minrisk.table.data.blocks import Block, slices
from minrisk.table.predict.explanations import Reasoning
from minrisk.table.predict.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Annotator:
    predictor: Predictor
    risks: bool = False
    reasons: int = 0
    prefix: str = ""

    @property
    def names(self) -> list[str]:
        costs = self.predictor.costs
        names = ["decision", "risk", *(f"p_{label}" for label in costs.classes)]
        names += [f"risk_{action}" for action in costs.actions if self.risks]
        names += [f"reason_{n + 1}" for n in range(self.reasons)]
        return [self.prefix + name for name in names]

    def __call__(self, block: Block) -> tuple[pl.DataFrame, Drift]:
        """The added columns, and what the rows give to warn about."""
        size = self.predictor.model.rows_at_once(split=self.reasons > 0)
        frames, drift = zip(*map(self._annotate, slices(block, size)), strict=True)
        return pl.concat(frames), reduce(add, drift)

    def _annotate(self, block: Block) -> tuple[pl.DataFrame, Drift]:
        decided, actions = self.predictor.decide(block), self.predictor.costs.actions
        alike = len({type(action) for action in actions}) == 1
        decisions = pl.Series(actions if alike else [str(action) for action in actions])
        columns = [decisions.gather(decided.chosen), decided.risk, *decided.probabilities.T]
        if self.risks:
            columns += list(decided.risks.T)
        if self.reasons:
            columns += Reasoning(self.predictor, decided).top_reasons(self.reasons)
        frame = pl.DataFrame(dict(zip(self.names, columns, strict=True)))
        return frame, Drift.of(self.predictor.model, decided)
