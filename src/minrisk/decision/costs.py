"""A loss laid out as a cost matrix over known classes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from minrisk.columns.names import loose
from minrisk.decision.cost_cell import NOTHING, add_amounts
from minrisk.decision.labels import by_position, position_of, positions
from minrisk.decision.rules import check_rule
from minrisk.errors import MinriskError, listed, nearest, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from numpy.typing import ArrayLike

    from minrisk.arrays import Floats
    from minrisk.decision.cost_cell import Amount


class Stated:
    """A loss's amounts under the names that a user gave, before any classes are known."""

    _cells: dict[tuple[Any, Any], Amount]  # by true class and action
    _rows: list[list[Amount]] | None  # in place of those, for a loss given by position
    _actions: dict[Any, Amount | None]  # the further ones
    _worth: dict[Any, Amount]
    _spend: dict[Any, Amount]


class Costs:
    """A loss laid out over known classes: `cells[class][action]`, with every cell settled.

    The first actions are the classes themselves, in order, unless the loss `is_named`; further
    actions follow. Where actions change the outcome, they are the `arms` of that experiment.
    A cell is the whole cost: it includes the action's `spend`, less the class's worth.
    `columns` lists what the factors multiply: a column, or arithmetic on columns, as text for
    `arithmetic.parse`. `fixed` refuses those, for a caller that has no rows.
    """

    def __init__(
        self, loss: Stated, classes: Iterable[Any], *, fixed: bool = False, arms: Sequence[Any] = ()
    ) -> None:
        self.classes, self.has_arms = list(classes), bool(arms)
        self._arrays: Mapping[str | None, Floats] = {}  # the factors, once NumPy is needed
        named = list(arms) or named_actions(loss, self.classes)
        self.is_named = bool(named)
        self.actions = named if arms else [*(named or self.classes), *self._further_actions(loss)]
        given = self._given_cells(loss)
        worth = _lay_out(loss._worth, self.classes, "A worth names {}, which is not a class.")
        self.spend = _lay_out(loss._spend, self.actions, "A spend names {}, which is no action.")
        self.columns = stated = _columns([*given.values(), *worth, *self.spend])
        if fixed:
            self._refuse_columns()
        money = f"a cost of {quoted(stated[0])}" if stated else "a worth" if loss._worth else ""
        self.cells = [
            [given.get((i, j)) or self._default(i, j, money) for j in range(len(self.actions))]
            for i in range(len(self.classes))
        ]
        if loss._worth or loss._spend:
            self.cells = [
                [add_amounts(*pair, (-factor, by)) for pair in zip(row, self.spend, strict=True)]
                for row, (factor, by) in zip(self.cells, worth, strict=True)
            ]
            self.columns = _columns([*(cell for row in self.cells for cell in row), *self.spend])

    def _further_actions(self, loss: Stated) -> list[Any]:
        for name in loss._actions:
            if position_of(name, self.classes) is not None:
                raise MinriskError(
                    f"The further action {quoted(name)} has the name of a class. Rename it."
                )
        return [*self._unnamed_actions(loss), *loss._actions]

    def _unnamed_actions(self, loss: Stated) -> list[Any]:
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

    def _given_cells(self, loss: Stated) -> dict[tuple[int, int], Amount]:
        unknown = "is neither a class nor a declared action"
        if self.has_arms:
            unknown = "was never taken"
            if loss._rows is not None:
                raise MinriskError("With a treatment, give the costs by label, not by position.")
        columns = positions(
            (*loss._actions, *(action for _, action in loss._cells)),
            self.actions,
            f"A cost names the action {{}}, which {unknown}.",
        )
        given = {
            (i, columns[action]): cost
            for i in range(len(self.classes))
            for action, cost in loss._actions.items()
            if cost is not None
        }
        for i, row in enumerate(loss._rows or []):
            given.update({(i, j): cost for j, cost in enumerate(row)})
        rows = positions(
            (true for true, _ in loss._cells),
            self.classes,
            "A cost names the true class {}, which is not a class.",
        )
        named = set()
        for (true, action), cost in loss._cells.items():
            i, j = rows[true], columns[action]
            if (i, j) in named:
                raise MinriskError(f"The cost of {deciding(action, true)} is given twice.")
            named.add((i, j))
            given[i, j] = cost
        return given

    def _default(self, true: int, action: int, money: str) -> Amount:
        """The cell that a loss leaves out. `money` names any amount that sets its scale."""
        if self.has_arms:
            return NOTHING
        if self.is_named or action >= len(self.classes):
            reason = f"a {'named' if self.is_named else 'further'} action has no default"
        elif true == action or not money:
            return float(true != action), None
        else:
            reason = f"beside {money}, a default of 1 would mean nothing"
        cell = deciding(self.actions[action], self.classes[true])
        raise MinriskError(f"Give the cost of {cell}: {reason}.")

    @property
    def outcomes(self) -> list[str]:
        """What each probability is of: a class, or a class under an arm, as in `yes_if_mail`."""
        ends = [f"_if_{action}" for action in self.actions] if self.has_arms else [""]
        return [f"{label}{end}" for end in ends for label in self.classes]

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
        """[row, action]: the expected costs, for probabilities [row, class].

        With arms, the probabilities may differ by action, as [row, action, class].
        """
        if not self._arrays:
            import numpy as np

            self._arrays = {by: np.array(self.factors(by)) for by in (None, *self.columns)}
        return self.expected(self._arrays, probabilities, columns)

    def expected(
        self,
        matrices: Mapping[str | None, Floats],
        probabilities: Floats,
        columns: Mapping[str, ArrayLike] | None,
    ) -> Floats:
        """`risks` under any costs: a matrix [class, action] for None, and one for each column."""
        import numpy as np

        by_action = self.has_arms and probabilities.ndim == 3
        weighted = partial(np.einsum, "rak,ka->ra") if by_action else np.matmul
        risks: Floats = weighted(probabilities, matrices[None])
        for name in filter(None, matrices):
            if columns is None or name not in columns:
                raise MinriskError(f"The costs need the values of the column {quoted(name)}.")
            values = np.asarray(columns[name], dtype=float)[..., None]
            risks = risks + values * weighted(probabilities, matrices[name])
        return risks

    def spending(self, amounts: Mapping[str, Floats], rows: int) -> Floats:
        """[row, action]: what each action takes from a budget."""
        import numpy as np

        return np.transpose([n * (amounts[by] if by else np.ones(rows)) for n, by in self.spend])

    def minimised_by(
        self, rule: str, priors: Sequence[float]
    ) -> tuple[list[float], list[list[float]]]:
        """The priors and the loss under which `rule` is the choice of least risk.

        Each row of that loss is lowered until its best action costs 0, which changes no choice.
        """
        classes = range(len(self.classes))
        if self.check_rule(rule) == "risk":
            return list(priors), [_minus_least(row) for row in self.matrix()]
        priors = [1 / len(classes) for _ in classes] if rule == "ml" else priors
        return list(priors), [[float(i != j) for j in classes] for i in classes]

    def check_rule(self, rule: str) -> str:
        """`rule`, if it can choose among these actions."""
        if check_rule(rule) != "risk" and self.is_named:
            raise MinriskError(
                f"The rule {quoted(rule)} decides a class, but the actions are "
                f"{listed(self.actions)}. Leave the rule out."
            )
        return rule

    def _regrets(self) -> tuple[float, float]:
        """What the wrong decision costs beyond the right one, under each of two classes."""
        if len(self.classes) != 2:
            raise MinriskError(f"A threshold needs two classes, not {len(self.classes)}.")
        first, second = self.matrix()
        a, b = (row.index(min(row)) for row in (first, second)) if self.is_named else (0, 1)
        regrets = first[b] - first[a], second[a] - second[b]
        if max(regrets) < 0:
            raise MinriskError(
                "There is no threshold: each wrong decision costs less than the right one. "
                "The loss is [true class][action]."
            )
        if min(regrets) <= 0:
            safe, other = (
                self.actions[j] for j in ((a, b) if regrets[0] >= regrets[1] else (b, a))
            )
            raise MinriskError(
                f"There is no threshold: deciding {quoted(safe)} is never worse than deciding "
                f"{'anything else' if a == b else quoted(other)}."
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


def named_actions(loss: Stated, classes: Sequence[Any]) -> list[Any]:
    """The actions that stand in place of the classes, if the loss gives them their own names.

    A name that may be a slip for a class makes none, so that it is reported as such.
    """
    names = dict.fromkeys(action for _, action in loss._cells)
    own = [name for name in names if position_of(name, list(loss._actions)) is None]
    spellings = {loose(str(label)) for label in classes}
    if any(position_of(name, classes) is not None or loose(str(name)) in spellings for name in own):
        return []
    if len(own) == 1 and (not loss._actions or nearest(own[0], classes) is not None):
        return []
    if len(loss._cells) < len(own) * len(classes) and any(nearest(name, classes) for name in own):
        return []
    return own


def _lay_out(amounts: Mapping[Any, Amount], labels: Sequence[Any], problem: str) -> list[Amount]:
    """An amount for each of the labels, and nothing for those left out."""
    given = by_position(amounts, labels, problem)
    return [given.get(place, NOTHING) for place in range(len(labels))]


def _columns(amounts: Iterable[Amount]) -> list[str]:
    return list(dict.fromkeys(by for _, by in amounts if by is not None))


def deciding(action: Any, true: Any) -> str:
    return f"deciding {quoted(action)} when the truth is {quoted(true)}"


def _minus_least(row: list[float]) -> list[float]:
    least = min(row)
    return [cost - least for cost in row]
