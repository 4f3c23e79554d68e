"""The columns that `decide` adds to a table's rows."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import polars as pl

from minrisk.table.decide import Decider
from minrisk.table.drift import Signs
from minrisk.table.explain import Reasoning
from minrisk.table.matrix import Block, slices


@dataclass(frozen=True, eq=False)
class Annotator:
    decider: Decider
    risks: bool = False
    reasons: int = 0
    prefix: str = ""

    @property
    def names(self) -> list[str]:
        costs = self.decider.costs
        names = ["decision", "risk", *(f"p_{label}" for label in costs.classes)]
        names += [f"risk_{action}" for action in costs.actions if self.risks]
        names += [f"reason_{n + 1}" for n in range(self.reasons)]
        return [self.prefix + name for name in names]

    def __call__(self, block: Block) -> tuple[pl.DataFrame, Signs]:
        """The added columns, and what the rows give to warn about."""
        size = self.decider.model.rows_at_once(split=self.reasons > 0)
        frames, signs = zip(*map(self._annotate, slices(block, size)), strict=True)
        return pl.concat(frames), reduce(add, signs)

    def _annotate(self, block: Block) -> tuple[pl.DataFrame, Signs]:
        decided, actions = self.decider.decide(block), self.decider.costs.actions
        alike = len({type(action) for action in actions}) == 1
        decisions = pl.Series(actions if alike else [str(action) for action in actions])
        columns = [decisions.gather(decided.chosen), decided.risk, *decided.probabilities.T]
        if self.risks:
            columns += list(decided.risks.T)
        if self.reasons:
            columns += Reasoning(self.decider, decided).top_reasons(self.reasons)
        frame = pl.DataFrame(dict(zip(self.names, columns, strict=True)))
        return frame, Signs.of(self.decider.model, decided)
