"""The one decision rule: probabilities and a loss in, an action out.

A mail delivery imports this module, so NumPy is loaded only by the functions that take arrays.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

from minrisk.errors import MinriskError, hint, listed, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    Floats: TypeAlias = NDArray[np.float64]
    Amount: TypeAlias = tuple[float, str | None]  # a factor, and the column that it multiplies
    Priors: TypeAlias = Mapping[Any, float] | Iterable[float]

RULES = ("risk", "posterior", "map", "ml")

_ROUNDING = 1e-14  # risks that differ by less than this share are tied


class Loss:
    """What each action costs under each true class: `costs[true class][action]`.

    By label, a cell left out costs 0 if the decision is right and 1 if it is wrong. By position,
    rows and columns follow the order of the classes, and further columns are further actions.
    An amount is a number, or `"COLUMN"` or `"COLUMN*FACTOR"` for a cost that varies by row; a
    negative amount is a gain. `actions` adds further actions, each with its cost under any class
    that `costs` does not mention, or with None where `costs` must mention every class.

    >>> loss = Loss({"bad": {"good": 5}}, actions={"review": 0.5})
    >>> loss.risks([0.25, 0.75], classes=["bad", "good"]).tolist()
    [0.75, 1.25, 0.5]
    >>> Loss([[0, 5], [1, 0]]).threshold(priors=[0.5, 0.5])
    0.2
    """

    def __init__(
        self,
        costs: Mapping[Any, Mapping[Any, float | str]]
        | Iterable[Iterable[float | str]]
        | None = None,
        actions: Mapping[Any, float | str | None] | None = None,
    ) -> None:
        if actions is not None and not isinstance(actions, Mapping):
            raise MinriskError("actions must map each name to its cost, as in {'review': 40}.")
        self._actions = {
            name: None if cost is None else _amount(cost, f"the action {quoted(name)}")
            for name, cost in (actions or {}).items()
        }
        self._cells: dict[tuple[Any, Any], Amount] = {}
        self._rows: list[list[Amount]] | None = None
        if hasattr(costs, "columns"):
            costs, further = _frame_costs(costs)
            self._actions = {**dict.fromkeys(further), **self._actions}
        if isinstance(costs, Mapping):
            self._cells = _labelled_cells(costs)
        elif costs is not None:
            self._rows = _positional_rows(costs)

    def risks(
        self,
        probabilities: ArrayLike,
        classes: Sequence[Any] | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> Floats:
        """Each action's conditional risk: the classes first, then the further actions.

        `probabilities` has one class per place on its last axis. `classes` names them, for a
        loss given by label; `columns` holds the values of any column that a cost names.
        """
        import numpy as np

        table = np.array(probabilities, dtype=float, ndmin=1)
        if not ((table >= 0).all() and (abs(table.sum(axis=-1) - 1) < 1e-3).all()):
            raise MinriskError("Each row of probabilities must be at least 0 and add up to 1.")
        costs = Costs(self, range(table.shape[-1]) if classes is None else classes)
        if table.shape[-1] != len(costs.classes):
            raise MinriskError(
                f"Expected a probability for each of {len(costs.classes)} classes, "
                f"got {table.shape[-1]}."
            )
        for name in costs.columns:
            if columns is not None and name in columns:
                values = np.asarray(columns[name], dtype=float)
                if not np.isfinite(values).all():
                    raise MinriskError(f"The column {quoted(name)} must hold only finite numbers.")
                if values.ndim and table.ndim > 1 and values.shape != table.shape[:-1]:
                    raise MinriskError(f"The column {quoted(name)} needs one value for each row.")
        return costs.risks(table, columns)

    def threshold(self, priors: Priors) -> float:
        """The likelihood ratio p(x|first class) / p(x|second) above which the first is decided.

        `priors` is a pair, or for a loss given by label a mapping from class to prior.
        """
        classes = list(_by_label(priors) or range(2))
        return Costs(self, classes).threshold(class_priors(priors, classes))

    def _arguments(self) -> tuple[Any, dict[Any, float | str | None]]:
        """The `costs` and `actions` that would build this loss again."""
        actions = {name: cost and _spelled(cost) for name, cost in self._actions.items()}
        if self._rows is not None:
            return [[_spelled(cost) for cost in row] for row in self._rows], actions
        costs: dict[Any, dict[Any, float | str]] = {}
        for (true, action), cost in self._cells.items():
            costs.setdefault(true, {})[action] = _spelled(cost)
        return costs, actions

    def __repr__(self) -> str:
        costs, actions = self._arguments()
        return f"Loss({costs!r}, actions={actions!r})" if actions else f"Loss({costs!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Loss) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash((frozenset(self._cells.items()), frozenset(self._actions.items())))


def as_loss(loss: Any) -> Loss:
    """A `Loss`, from one, from its `costs`, or from None for a cost of 1 on every error."""
    return loss if isinstance(loss, Loss) else Loss(loss)


class Costs:
    """A loss laid out over known classes: `cells[class][action]`, with every cell settled.

    The first actions are the classes themselves, in order; further actions follow.
    `fixed` refuses costs that name a column, for a caller that has no rows.
    """

    def __init__(self, loss: Loss, classes: Iterable[Any], *, fixed: bool = False) -> None:
        self.classes = list(classes)
        for name in loss._actions:
            if _position(name, self.classes) is not None:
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
        named = set()
        for (true, action), cost in loss._cells.items():
            i = find(true, self.classes, "A cost names the true class {}, which is not a class.")
            j = find(
                action,
                self.actions,
                "A cost names the action {}, which is neither a class nor a declared action.",
            )
            if (i, j) in named:
                raise MinriskError(f"The cost of {_deciding(action, true)} is given twice.")
            named.add((i, j))
            given[i, j] = cost
        return given

    def _default(self, true: int, action: int) -> Amount:
        if action < len(self.classes) and (true == action or not self.columns):
            return float(true != action), None
        reason = (
            f"beside costs from the column {quoted(self.columns[0])}, a default of 1 would mean "
            "nothing"
            if self.columns
            else "a further action has no default"
        )
        cell = _deciding(self.actions[action], self.classes[true])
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

        risks: Floats = probabilities @ np.array(self.factors(None))
        for name in self.columns:
            if columns is None or name not in columns:
                raise MinriskError(f"The costs need the values of the column {quoted(name)}.")
            values = np.asarray(columns[name], dtype=float)[..., None]
            risks = risks + values * (probabilities @ np.array(self.factors(name)))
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


def check_rule(rule: str) -> str:
    """`rule`, if it is one of `RULES`."""
    if rule not in RULES:
        raise MinriskError(f"There is no rule {quoted(rule)}. {hint(rule, RULES)}")
    return rule


def posterior(log_likelihoods: Floats, priors: ArrayLike) -> Floats:
    """Bayes' rule along the last axis, safe from underflow."""
    import numpy as np

    with np.errstate(divide="ignore"):
        joint: Floats = log_likelihoods + np.log(priors)
    joint -= joint.max(axis=-1, keepdims=True)
    np.exp(joint, out=joint)
    joint /= joint.sum(axis=-1, keepdims=True)
    return joint


def choose(
    rule: str, log_likelihoods: Floats, probabilities: Floats, risks: Floats
) -> NDArray[np.intp]:
    """The position of each row's action under `rule`. A tie goes to the earlier action."""
    import numpy as np

    if check_rule(rule) == "risk":
        return cheapest(risks)
    return np.asarray((log_likelihoods if rule == "ml" else probabilities).argmax(axis=-1))


def cheapest(risks: Floats) -> NDArray[np.intp]:
    """The position of each row's least risk. Rounding alone does not favour a later action."""
    import numpy as np

    handicapped = abs(risks)
    handicapped *= _ROUNDING * np.arange(1, risks.shape[-1] + 1)
    handicapped += risks
    return np.asarray(handicapped.argmin(axis=-1))


def class_priors(
    priors: Priors, classes: Sequence[Any], shares: Sequence[float] | None = None
) -> list[float]:
    """Priors in class order, from a sequence or from a mapping by class.

    Classes that a mapping leaves out divide what is left in proportion to `shares`, or evenly.

    >>> class_priors({"b": 0.5}, ["a", "b", "c"], shares=[0.3, 0.6, 0.1])
    [0.375, 0.5, 0.125]
    """
    if isinstance(priors, str):
        raise MinriskError(f"The priors are {quoted(priors)}. Give numbers, in order or by class.")
    if (labelled := _by_label(priors)) is not None:
        problem = "A prior names {}, which is not a class."
        given = {find(name, classes, problem): value for name, value in labelled.items()}
        if len(given) < len(labelled):
            raise MinriskError(f"Two of the priors for {listed(labelled)} name the same class.")
    else:
        given = dict(enumerate(priors)) if isinstance(priors, Iterable) else {0: priors}
        if len(given) != len(classes):
            raise MinriskError(
                f"Expected {len(classes)} priors, for {listed(classes)}, but got {len(given)}."
            )
    for i, value in given.items():
        number = None if isinstance(value, str) else _number(value)
        if number is None or not 0 <= number <= 1:
            raise MinriskError(
                f"The prior of {quoted(classes[i])} is {quoted(value)}; it must be from 0 to 1."
            )
    rest = {i: 0.0 if shares is None else shares[i] for i in range(len(classes)) if i not in given}
    if not any(rest.values()):
        rest = dict.fromkeys(rest, 1.0)
    total = math.fsum(given.values())
    if total > 1 + 1e-6 or (not rest and total < 1 - 1e-6):
        raise MinriskError(f"The priors add up to {total:.6g}; they must add up to 1.")
    if not rest or total > 1:
        return [float(given.get(i, 0)) / total for i in range(len(classes))]
    scale = (1 - total) / math.fsum(rest.values())
    return [float(rest[i] * scale if i in rest else given[i]) for i in range(len(classes))]


def _by_label(values: Any) -> dict[Any, Any] | None:
    """A mapping or a pandas series as a dictionary; None for values that come by position."""
    return dict(values.items()) if hasattr(values, "items") else None


def find(name: Any, labels: Sequence[Any], problem: str) -> int:
    """The position of `name` among `labels`; else `problem`, with the name in its `{}`."""
    position = _position(name, labels)
    if position is None:
        raise MinriskError(f"{problem.format(quoted(name))} {hint(name, labels)}")
    return position


def _position(name: Any, labels: Sequence[Any]) -> int | None:
    """Match by value, then by text, so that a typed `1`, `1.0` or `true` finds 1 or True."""
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    if name in labels:
        return labels.index(name)
    for position, label in enumerate(labels):
        label = label.item() if hasattr(label, "item") else label  # a NumPy scalar
        spellings = {str(label)}
        if isinstance(label, bool):
            spellings |= {str(label).lower(), str(label).upper()}
        if str(name) in spellings:
            return position
    # A file's `1.0` and `0.50` become the labels 1 and `0.5`, but are typed as the file has them.
    value = _number(name)
    equal = [i for i, label in enumerate(labels) if value is not None and _number(label) == value]
    return equal[0] if len(equal) == 1 else None


def _labelled_cells(costs: Mapping[Any, Any]) -> dict[tuple[Any, Any], Amount]:
    cells = {}
    for true, row in costs.items():
        if not hasattr(row, "items"):
            raise MinriskError(
                f"The costs of the true class {quoted(true)} must map each action to an amount, "
                "as in {'bad': {'good': 5}}."
            )
        for action, cost in row.items():
            cells[true, action] = _amount(cost, _deciding(action, true))
    return cells


def _frame_costs(frame: Any) -> tuple[Any, list[Any]]:
    """A pandas frame's costs, and the further actions among its columns."""
    if not hasattr(frame, "index"):
        raise MinriskError("This frame has no row labels. Give the loss as rows or as a mapping.")
    classes, actions = list(frame.index), list(frame.columns)
    if classes == [*range(len(classes))] and actions == [*range(len(actions))]:
        return frame.to_numpy().tolist(), []  # pandas made these labels up
    if len(set(classes)) < len(classes) or len(set(actions)) < len(actions):
        raise MinriskError("The loss names a class or an action twice.")
    # Where a class has no column, a column that is no class may be its misspelling.
    further = [a for a in actions if a not in classes] if set(classes) <= set(actions) else []
    return frame.to_dict("index"), further


def _positional_rows(costs: Any) -> list[list[Amount]]:
    try:
        table = [[] if isinstance(row, str | Mapping) else list(row) for row in costs]
    except TypeError:
        table = []
    if not table or {len(row) for row in table} != {max(len(table), len(table[0]))}:
        raise MinriskError(
            "A loss matrix needs one row per true class, and in every row one cost per class "
            "and per further action."
        )
    return [
        [_amount(cost, f"row {i}, column {j}") for j, cost in enumerate(row)]
        for i, row in enumerate(table)
    ]


def _amount(cost: Any, where: str) -> Amount:
    """Read a number, `COLUMN`, `COLUMN*FACTOR` or `FACTOR*COLUMN`."""
    factor, column = _number(cost), None
    if factor is None and isinstance(cost, str):
        head, star, tail = (part.strip() for part in cost.rpartition("*"))
        if not star:
            factor, column = 1.0, tail
        elif _number(tail) is not None:
            factor, column = _number(tail), head
        else:
            factor, column = _number(head), tail
    if factor is None or not math.isfinite(factor) or column == "":
        raise MinriskError(
            f"The cost of {where} is {quoted(cost)}. Give a finite number, COLUMN or COLUMN*FACTOR."
        )
    return factor, column


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _spelled(cost: Amount) -> float | str:
    factor, column = cost
    number = int(factor) if factor.is_integer() and abs(factor) < 1e15 else factor
    return number if column is None else f"{column}*{number!r}"


def _deciding(action: Any, true: Any) -> str:
    return f"deciding {quoted(action)} when the truth is {quoted(true)}"


def _lowered(row: list[float]) -> list[float]:
    least = min(row)
    return [cost - least for cost in row]
