"""From a block of rows to each row's decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision import Costs, Loss, check_rule, choose, posterior
from minrisk.errors import MinriskError, hint, quoted
from minrisk.files import match_columns
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.rows import Features
from minrisk.table.model.model import Model


@dataclass(frozen=True, eq=False)
class Decisions:
    """The steps from some rows to their actions. Arrays are [row, class] or [row, action]."""

    block: Block
    rows: Features
    invalid: InvalidCells
    log_likelihoods: Floats
    probabilities: Floats
    amounts: dict[str, Floats]  # of the columns that the costs name
    risks: Floats
    chosen: Ints

    @property
    def risk(self) -> Floats:
        """That of the chosen action."""
        return np.take_along_axis(self.risks, self.chosen[:, None], axis=1)[:, 0]


class Predictor:
    """A model, a loss, priors and a rule, made ready for the blocks of one table."""

    def __init__(
        self,
        model: Model,
        columns: Sequence[str],
        named: bool = True,
        *,
        loss: Loss | None = None,
        priors: Any = None,
        rule: str = "risk",
    ) -> None:
        self.model, self.rule = model, check_rule(rule)
        self.encoder = Encoder(model.schema, columns, named)
        self.costs = Costs(model.loss if loss is None else loss, model.classes)
        self.priors = model.prior(priors)
        known = self.encoder.names
        self.cost_columns = cost_columns([c for c in self.costs.columns if c not in known], columns)
        self.cost_columns |= {name: known[name] for name in self.costs.columns if name in known}

    def decide(self, block: Block) -> Decisions:
        rows, invalid = self.encoder.encode(block)
        likelihoods = self.model.log_likelihoods(rows)
        probabilities = posterior(likelihoods, self.priors)
        amounts = {
            name: _amounts(self.encoder, block, column)
            for name, column in self.cost_columns.items()
        }
        risks = self.costs.risks(probabilities, amounts)
        # A class with no rows has no likelihood to be the largest.
        possible = (
            np.where(self.model.totals > 0, likelihoods, -np.inf)
            if self.rule == "ml"
            else likelihoods
        )
        chosen = choose(self.rule, possible, probabilities, risks)
        return Decisions(block, rows, invalid, likelihoods, probabilities, amounts, risks, chosen)


def cost_columns(names: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """The table's column for each name in the costs."""
    found = match_columns(names, columns) if names else {}
    for name in names:
        if name not in found:
            raise MinriskError(
                f"A cost names {quoted(name)}, which is neither a number nor a column. "
                + hint(name, columns)
            )
    return found


def _amounts(encoder: Encoder, block: Block, column: str) -> Floats:
    values = encoder.numbers(block, column)
    if len(unknown := np.flatnonzero(np.isnan(values))):
        batch = as_batch(block, [column])
        cell = batch.take(unknown[:1]).texts(column)[0]
        raise MinriskError(
            f"The costs depend on the column {quoted(column)}, but in {batch.where(unknown[0])} it "
            f"is {'empty' if cell is None else quoted(cell)}. Fill it in, or give fixed costs."
        )
    return values
