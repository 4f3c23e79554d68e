"""A loss laid out as a cost matrix over known classes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

from minrisk.decision.labels import position_of, positions
from minrisk.decision.rules import check_rule
from minrisk.errors import MinriskError, listed, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from numpy.typing import ArrayLike

    from minrisk.arrays import Floats
    from minrisk.decision.loss import Amount, Loss


class Costs:
    """A loss laid out over known classes: `cells[class][action]`, with every cell settled.

    The first actions are the classes themselves, in order; further actions follow.
    `columns` lists what the cells' factors multiply: a column, or arithmetic on columns, as text
    for `arithmetic.parse`. `fixed` refuses those, for a caller that has no rows.
    """

    def __init__(self, loss: Loss, classes: Iterable[Any], *, fixed: bool = False) -> None:
        self.classes = list(classes)
        self._arrays: dict[str | None, Floats] = {}  # the factors, once NumPy is needed
        for name in loss._actions:
            if position_of(name, self.classes) is not None:
                raise MinriskError(
                    f"The further action {quoted(name)} has the name of a class. Rename it."
                )
        self.actions = [*self.classes, *self._unnamed_actions(loss), *loss._actions]
        given = self._given_cells(loss)
        self.columns = list(dict.fromkeys(c for _, c in given.values() if c is not None))
        if fixed:
            self._refuse_columns()
        self.cells = [
            [given.get((i, j)) or self._default(i, j) for j in range(len(self.actions))]
            for i in range(len(self.classes))
        ]

    def _unnamed_actions(self, loss: Loss) -> list[Any]:
        """Names for a positional loss's further columns."""
        if loss._rows is None:
            return []
        if len(loss._rows) != len(self.classes):
            raise MinriskError(
                f"The loss has {len(loss._rows)} rows, but there are {len(self.classes)} "
                f"classes: {listed(self.classes)}."
            )
        further = range(len(self.classes), len(loss._rows[0]))
        numbered = [str(label) for label in self.classes] == [*map(str, range(further.start))]
        return [j if numbered and self.classes[0] == 0 else f"action_{j}" for j in further]

    def _given_cells(self, loss: Loss) -> dict[tuple[int, int], Amount]:
        first = len(self.actions) - len(loss._actions)
        given = {
            (i, j): cost
            for i in range(len(self.classes))
            for j, cost in enumerate(loss._actions.values(), first)
            if cost is not None
        }
        for i, row in enumerate(loss._rows or []):
            given.update({(i, j): cost for j, cost in enumerate(row)})
        rows = positions(
            (true for true, _ in loss._cells),
            self.classes,
            "A cost names the true class {}, which is not a class.",
        )
        columns = positions(
            (action for _, action in loss._cells),
            self.actions,
            "A cost names the action {}, which is neither a class nor a declared action.",
        )
        named = set()
        for (true, action), cost in loss._cells.items():
            i, j = rows[true], columns[action]
            if (i, j) in named:
                raise MinriskError(f"The cost of {deciding(action, true)} is given twice.")
            named.add((i, j))
            given[i, j] = cost
        return given

    def _default(self, true: int, action: int) -> Amount:
        if action < len(self.classes) and (true == action or not self.columns):
            return float(true != action), None
        reason = (
            f"beside a cost of {quoted(self.columns[0])}, a default of 1 would mean nothing"
            if self.columns
            else "a further action has no default"
        )
        cell = deciding(self.actions[action], self.classes[true])
        raise MinriskError(f"Give the cost of {cell}: {reason}.")

    def factors(self, column: str | None) -> list[list[float]]:
        """The part of the matrix that `column` multiplies; for None, the fixed part."""
        return [[factor if by == column else 0.0 for factor, by in row] for row in self.cells]

    def matrix(self) -> list[list[float]]:
        """The costs as plain numbers, where none varies by row."""
        self._refuse_columns()
        return self.factors(None)

    def _refuse_columns(self) -> None:
        if self.columns:
            raise MinriskError(
                f"These costs must be numbers, but one names the column {quoted(self.columns[0])}."
            )

    def risks(
        self, probabilities: Floats, columns: Mapping[str, ArrayLike] | None = None
    ) -> Floats:
        """The expected cost of every action, for each row of class probabilities."""
        import numpy as np

        if not self._arrays:
            self._arrays = {by: np.array(self.factors(by)) for by in (None, *self.columns)}
        risks: Floats = probabilities @ self._arrays[None]
        for name in self.columns:
            if columns is None or name not in columns:
                raise MinriskError(f"The costs need the values of the column {quoted(name)}.")
            values = np.asarray(columns[name], dtype=float)[..., None]
            risks = risks + values * (probabilities @ self._arrays[name])
        return risks

    def minimised_by(
        self, rule: str, priors: Sequence[float]
    ) -> tuple[list[float], list[list[float]]]:
        """The priors and the loss under which `rule` is the choice of least risk.

        Each row of that loss is lowered until its best action costs 0, which changes no choice.
        """
        classes = range(len(self.classes))
        if check_rule(rule) == "risk":
            return list(priors), [_lowered(row) for row in self.matrix()]
        priors = [1 / len(classes) for _ in classes] if rule == "ml" else priors
        return list(priors), [[float(i != j) for j in classes] for i in classes]

    def _regrets(self) -> tuple[float, float]:
        """What the wrong decision costs beyond the right one, under each of two classes."""
        if len(self.classes) != 2:
            raise MinriskError(f"A threshold needs two classes, not {len(self.classes)}.")
        first, second = self.matrix()
        regrets = first[1] - first[0], second[0] - second[1]
        if max(regrets) < 0:
            raise MinriskError(
                "There is no threshold: each wrong decision costs less than the right one. "
                "The loss is [true class][action]."
            )
        if min(regrets) <= 0:
            safe, other = self.classes if regrets[0] >= regrets[1] else self.classes[::-1]
            raise MinriskError(
                f"There is no threshold: deciding {quoted(safe)} is never worse than deciding "
                f"{quoted(other)}."
            )
        return regrets

    def cutoff(self) -> float:
        """The second class's probability above which deciding it beats deciding the first."""
        first, second = self._regrets()
        return first / (first + second)

    def threshold(self, priors: Sequence[float]) -> float:
        """The ratio p(x|first) / p(x|second) above which the first class beats the second."""
        first, second = self._regrets()
        return second / first * (priors[1] / priors[0]) if priors[0] else math.inf


def deciding(action: Any, true: Any) -> str:
    return f"deciding {quoted(action)} when the truth is {quoted(true)}"


def _lowered(row: list[float]) -> list[float]:
    least = min(row)
    return [cost - least for cost in row]
