"""The three stages in a row: cells to features, features to probabilities, and those to actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision import Loss, posterior
from minrisk.decision.policy import Choices, Policy
from minrisk.errors import MinriskError, hint, quoted
from minrisk.files import match_columns
from minrisk.table.data.blocks import Block, Record, as_batch
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.rows import Features
from minrisk.table.model.model import Model


@dataclass(frozen=True, eq=False)
class Decisions:
    """What each stage made of some rows."""

    block: Block | Record
    rows: Features
    invalid: InvalidCells
    log_likelihoods: Floats  # [row, class]
    choices: Choices


class Predictor:
    """An encoder, a model and a policy, made ready for the blocks of one table."""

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
        self.encoder, self.model = Encoder(model.schema, columns, named), model
        self.policy = Policy(model.loss if loss is None else loss, model.classes, rule)
        self.priors = model.prior(priors)
        self.has_given_priors = priors is not None or model.priors is not None
        known, costed = self.encoder.names, self.policy.costs.columns
        self._cost_columns = cost_columns([name for name in costed if name not in known], columns)
        self._cost_columns |= {name: known[name] for name in costed if name in known}

    def decide(self, block: Block | Record) -> Decisions:
        rows, invalid = self.encoder.encode(block)
        likelihoods = possible = self.model.log_likelihoods(rows)
        if self.policy.rule == "ml":  # a class with no rows has no likelihood to be the largest
            possible = np.where(self.model.totals > 0, likelihoods, -np.inf)
        amounts = {
            name: self._amounts(block, column) for name, column in self._cost_columns.items()
        }
        choices = self.policy.choose(posterior(likelihoods, self.priors), amounts, possible)
        return Decisions(block, rows, invalid, likelihoods, choices)

    def _amounts(self, block: Block | Record, column: str) -> Floats:
        values = self.encoder.numbers(block, column)
        if len(unknown := np.flatnonzero(np.isnan(values))):
            batch = as_batch(block, [column])
            cell = batch.take(unknown[:1]).texts(column)[0]
            raise MinriskError(
                f"The costs depend on the column {quoted(column)}, but in "
                f"{batch.where(unknown[0])} it is {'empty' if cell is None else quoted(cell)}. "
                "Fill it in, or give fixed costs."
            )
        return values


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
