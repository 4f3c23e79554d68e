"""Deciding from another model's probabilities, which stand in a table's columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from minrisk.arrays import Ints
from minrisk.decision.labels import position_of
from minrisk.decision.loss import Loss, classes_named
from minrisk.decision.policy import Choices, Policy
from minrisk.decision.probabilities import tolerance
from minrisk.errors import MinriskError, hint, listed, nearest, quoted
from minrisk.files import Table
from minrisk.table.data.blocks import Block
from minrisk.table.data.labels import Label, from_text, joined
from minrisk.table.decide.added import PolicyAnnotator
from minrisk.table.features.encoder import InvalidCells
from minrisk.table.features.given import GivenColumns
from minrisk.table.monitor.drift import Drift
from minrisk.table.predict.costs import CostReader, plain_numbers
from minrisk.table.settings import DecideSettings

_CELLS_AT_ONCE = 2**22  # 32 MB of risks


class Given(NamedTuple):
    choices: Choices
    skipped: Ints


class GivenAnnotator(PolicyAnnotator[Given]):
    """Takes the probabilities as they are. `probabilities` has the column of each class."""

    def __init__(
        self,
        policy: Policy,
        probabilities: Mapping[Any, str],
        columns: Sequence[str],
        settings: DecideSettings,
    ) -> None:
        if settings.reason_count or settings.priors is not None or settings.rule == "ml":
            raise MinriskError(
                "Reasons, priors and the rule ml need a model. "
                "`minrisk fit --probability` makes one."
            )
        if settings.interval:
            raise MinriskError("Given probabilities have no interval. That needs `fit --bags 8`.")
        super().__init__(policy, settings.risks)
        self._given = GivenColumns.among(columns, probabilities, policy.costs.classes)
        self._amounts = CostReader(policy.costs, columns, on_error=settings.on_error)

    @property
    def rows_at_once(self) -> int:
        return _CELLS_AT_ONCE // len(self.actions)

    def decide(self, block: Block) -> Given:
        amounts, skipped = self._amounts.read(block, plain_numbers)
        return Given(self.policy.choose(self._given.read(block), amounts), skipped)

    def annotate(self, decided: Given, allotted: Ints | None = None) -> tuple[pl.DataFrame, Drift]:
        choices, skipped = decided
        if allotted is not None:
            choices = self.policy.allotted(choices, allotted)
        unknown = np.zeros(0)  # there is no training table to have drifted from
        drift = Drift(InvalidCells(), len(choices.chosen), unknown, unknown, unknown, len(skipped))
        return self.frame(choices, skipped), drift


def classes_for(probabilities: Mapping[str, str], loss: Loss, table: Table) -> list[Label]:
    """The classes that have a column, and one more that only the costs name."""
    given = list(probabilities)
    others = [name for name in classes_named(loss) if position_of(name, given) is None]
    if len(given) + len(others) < 2:
        raise MinriskError(
            f"Only the class {listed(given)} is named. Name the other in a cost, as in "
            "--cost bad good 5, or give its probability too."
        )
    if others and given[1:] and nearest(others[0], given) is not None:
        # A misspelt class would otherwise pass for one that has the rest, which is nothing.
        chances = GivenColumns.among(table.columns, probabilities, [*given, others[0]])
        if chances.read(next(table.batches()))[:, -1].max(initial=0) <= tolerance(len(given)):
            raise MinriskError(
                f"A cost names {quoted(others[0])}, which is no class. {hint(others[0], given)}"
            )
    return joined(from_text(dict.fromkeys([*given, *others], 1), []).values())[0]
