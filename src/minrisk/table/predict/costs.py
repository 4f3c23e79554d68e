"""Each row's amounts: the columns that its costs name, and the arithmetic on them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision import Costs
from minrisk.decision.arithmetic import columns_of, parse, value_of
from minrisk.decision.dominance import warn_of_dominated
from minrisk.decision.policy import Policy
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import MinriskError, quoted, warn
from minrisk.table.data.blocks import Block, Records, as_batch, slices

Numbers: TypeAlias = Callable[[Block | Records, str], Floats]  # reads a column, with NaN for none

_NO_ROWS = np.zeros(0, dtype=np.intp)
ROWS_CHECKED = 2_000  # for an action that is never the cheapest


class CostReader:
    """The costs' amounts in terms of one table. `aliases` are a model's names for its columns."""

    def __init__(
        self,
        costs: Costs | UnitCosts,
        columns: Sequence[str],
        aliases: Mapping[str, str] | None = None,
        on_error: str = "stop",
    ) -> None:
        known = {column: column for column in columns} | dict(aliases or {})
        self.expressions = {text: parse(text, known) for text in costs.columns}
        self._columns = {
            n: known[n] for each in self.expressions.values() for n in columns_of(each)
        }
        self.columns, self.skips = list(self._columns.values()), on_error == "skip"

    def read(self, block: Block | Records, numbers: Numbers) -> tuple[dict[str, Floats], Ints]:
        """The amounts, and the rows that are skipped for lacking one. Theirs are 0."""
        cells = {name: numbers(block, column) for name, column in self._columns.items()}
        amounts, skipped = {}, _NO_ROWS
        for text, expression in self.expressions.items():
            values = amounts[text] = value_of(expression, cells) + np.zeros(len(block))
            if len(lacking := np.flatnonzero(~np.isfinite(values))):
                if not self.skips:
                    raise self._lack(block, cells, text, int(lacking[0]))
                values[lacking], skipped = 0, np.union1d(skipped, lacking)
        return amounts, skipped

    def _lack(
        self, block: Block | Records, cells: Mapping[str, Floats], text: str, row: int
    ) -> MinriskError:
        names = columns_of(self.expressions[text])
        if not names:
            return MinriskError(f"The cost {quoted(text)} is not a finite number.")
        batch = as_batch(block, [self._columns[name] for name in names]).take([row])
        way_out = "give fixed costs, or have `decide` skip such rows (--on-error skip; on_error)."
        for name in names:
            if np.isnan(cells[name][row]):
                cell = batch.texts(self._columns[name])[0]
                return MinriskError(
                    f"The costs depend on the column {quoted(self._columns[name])}, but in "
                    f"{batch.where(0)} it is {'empty' if cell is None else quoted(cell)}. "
                    f"Fill it in, {way_out}"
                )
        return MinriskError(
            f"In {batch.where(0)}, the cost {quoted(text)} divides by 0 or is too large. "
            f"Mend the row, {way_out}"
        )


def check_actions(
    policy: Policy, columns: Sequence[str], blocks: Iterable[Block], numbers: Numbers | None = None
) -> None:
    """Warn of an action that can never be chosen. Only costs that vary by row read a block."""
    costs = policy.costs
    if costs.has_arms and all(row == costs.cells[0] for row in costs.cells):
        warn(
            "No outcome is worth more than another, so no effect can change a decision. Say what "
            "one earns, as in --worth yes 50, or Loss(worth={'yes': 50})."
        )
    if policy.limits or policy.prices or policy.rule != "risk":  # each may choose a dearer action
        return
    if not costs.columns:
        warn_of_dominated(costs, {}, 1)
    elif block := next(iter(blocks), None):
        block = next(iter(slices(block, ROWS_CHECKED)))
        reader = CostReader(costs, columns, on_error="skip")
        amounts, skipped = reader.read(block, numbers or plain_numbers)
        known = {text: np.delete(values, skipped) for text, values in amounts.items()}
        warn_of_dominated(costs, known, len(block) - len(skipped))


def plain_numbers(block: Block | Records, column: str) -> Floats:
    """A column as numbers, where no model remembers its notation."""
    return as_batch(block, [column]).numbers(column)[0]
