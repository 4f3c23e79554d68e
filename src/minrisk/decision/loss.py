"""What each action costs under each true class, as users give it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from minrisk.decision.cost_cell import plain_amount, read_amount, spell_amount
from minrisk.decision.costs import Costs, Stated, deciding, named_actions
from minrisk.decision.labels import by_label, class_order, position_of
from minrisk.decision.priors import class_priors
from minrisk.errors import MinriskError, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from numpy.typing import ArrayLike

    from minrisk.arrays import Floats
    from minrisk.decision.cost_cell import Amount
    from minrisk.decision.priors import Priors


class Loss(Stated):
    """What each action costs under each true class: `costs[true class][action]`.

    An amount is a number, also as text such as `"25%"`, or some arithmetic on columns, such as
    `"amount*rate+25"`. A negative amount is a gain.

    Parameters
    ----------
    costs : nested mapping, frame or matrix
        By label, a cell left out costs 0 if the decision is right and 1 if it is wrong. Each class
        is also an action, unless the actions have names of their own: two or more, none a class,
        with every cell given. By position, rows and columns follow the order of the classes, and
        further columns are further actions.
    actions : mapping from action to amount
        Further actions, each with its cost under any class that `costs` does not mention, or with
        None where `costs` must mention every class.
    worth : mapping from class to amount
        What each class earns under any action.
    spend : mapping from action to amount
        Each action's price, which adds to its cost and is what a budget limits.

    Examples
    --------
    >>> loss = Loss({"bad": {"good": 5}}, actions={"review": 0.5})
    >>> loss.risks([0.25, 0.75], classes=["bad", "good"]).tolist()
    [0.75, 1.25, 0.5]
    >>> Loss([[0, 5], [1, 0]]).threshold(priors=[0.5, 0.5])
    0.2
    >>> calls = {"left": {"call": -30, "skip": 0}, "stayed": {"call": 0, "skip": 0}}
    >>> Loss(calls, spend={"call": 10}).risks([0.5, 0.5], classes=["left", "stayed"]).tolist()
    [-5.0, 0.0]
    """

    def __init__(
        self,
        costs: Mapping[Any, Mapping[Any, float | str]]
        | Iterable[Iterable[float | str]]
        | None = None,
        actions: Mapping[Any, float | str | None] | None = None,
        *,
        worth: Mapping[Any, float | str] | None = None,
        spend: Mapping[Any, float | str] | None = None,
    ) -> None:
        if actions is not None and not isinstance(actions, Mapping):
            raise MinriskError("actions must map each name to its cost, as in {'review': 40}.")
        self._actions = {
            name: None if cost is None else _cost(cost, f"the action {quoted(name)}")
            for name, cost in (actions or {}).items()
        }
        self._worth = _amounts_by_name(worth, "worth", "{'bought': 50}")
        self._spend = _amounts_by_name(spend, "spend", "{'call': 10}")
        self._cells, self._rows = {}, None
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
        """Each action's conditional risk: the classes or named actions, then the further actions.

        `probabilities` has one class per place on its last axis. `classes` names them, for a
        loss given by label; `columns` holds the values of any column that a cost names.
        A frame, series or mapping that is labelled with the classes is read by those labels.
        """
        import numpy as np

        from minrisk.decision.probabilities import sound_rows

        names = getattr(probabilities, "columns", None)
        if names is None and (labelled := by_label(probabilities)) is not None:
            names, probabilities = labelled, np.transpose(list(labelled.values()))
        table = np.array(probabilities, dtype=float, ndmin=1)
        if not sound_rows(table.reshape(-1, table.shape[-1])).all():
            raise MinriskError("Each row of probabilities must be at least 0 and add up to 1.")
        table = table.clip(0, 1)
        if classes is None:
            classes = range(table.shape[-1])
            if names is not None and any(position_of(t, classes) is None for t in self._truths()):
                classes = list(names)
        costs = Costs(self, classes)
        if table.shape[-1] != len(costs.classes):
            raise MinriskError(
                f"Expected a probability for each of {len(costs.classes)} classes, "
                f"got {table.shape[-1]}."
            )
        if names is not None:
            table = table[..., class_order(list(names), costs.classes)]
        return costs.risks(table, _amounts(costs, {} if columns is None else columns, table))

    def _truths(self) -> set[Any]:
        return {true for true, _ in self._cells} | set(self._worth)

    def threshold(self, priors: Priors) -> float:
        """The likelihood ratio p(x|first class) / p(x|second) above which the first is decided.

        `priors` is a pair, or for a loss given by label a mapping from class to prior.
        """
        classes = list(by_label(priors) or range(2))
        return Costs(self, classes).threshold(class_priors(priors, classes))

    def __repr__(self) -> str:
        arguments = arguments_of(self)
        costs = repr(arguments.pop("costs"))
        others = (f"{name}={given!r}" for name, given in arguments.items() if given)
        return f"Loss({', '.join([costs, *others])})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Loss) and arguments_of(self) == arguments_of(other)

    def __hash__(self) -> int:
        return hash((frozenset(self._cells.items()), frozenset(self._actions.items())))


def as_loss(loss: Any) -> Loss:
    """A `Loss`, from one, from its `costs`, or from None for a cost of 1 on every error."""
    return loss if isinstance(loss, Loss) else Loss(loss)


def arguments_of(loss: Loss) -> dict[str, Any]:
    """The arguments that would build the loss again, by name."""
    costs: Any = {}
    for (true, action), cost in loss._cells.items():
        costs.setdefault(true, {})[action] = spell_amount(cost)
    if loss._rows is not None:
        costs = [[spell_amount(cost) for cost in row] for row in loss._rows]
    return {
        "costs": costs,
        "actions": {name: cost and spell_amount(cost) for name, cost in loss._actions.items()},
        "worth": {name: spell_amount(amount) for name, amount in loss._worth.items()},
        "spend": {name: spell_amount(amount) for name, amount in loss._spend.items()},
    }


def classes_named(loss: Loss) -> list[Any]:
    """The classes that a loss names, as the truth or as a decision."""
    truths = list(dict.fromkeys([*(true for true, _ in loss._cells), *loss._worth]))
    if len(truths) > 1 and named_actions(loss, truths):
        return truths
    named = dict.fromkeys([*(name for cell in loss._cells for name in cell), *loss._worth])
    return [name for name in named if position_of(name, list(loss._actions)) is None]


def _labelled_cells(costs: Mapping[Any, Any]) -> dict[tuple[Any, Any], Amount]:
    cells = {}
    for true, row in costs.items():
        if not hasattr(row, "items"):
            raise MinriskError(
                f"The costs of the true class {quoted(true)} must map each action to an amount, "
                "as in {'bad': {'good': 5}}."
            )
        for action, cost in row.items():
            cells[true, action] = plain_amount(cost) or _cost(cost, deciding(action, true))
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
        [plain_amount(cost) or _cost(cost, f"row {i}, column {j}") for j, cost in enumerate(row)]
        for i, row in enumerate(table)
    ]


def _cost(cost: Any, where: str) -> Amount:
    return read_amount(cost, f"The cost of {where}")


def _amounts_by_name(given: Any, argument: str, example: str) -> dict[Any, Amount]:
    named = {} if given is None else by_label(given)
    if named is None:
        raise MinriskError(f"{argument} must map each name to an amount, as in {example}.")
    return {
        name: read_amount(amount, f"The {argument} of {quoted(name)}")
        for name, amount in named.items()
    }


def _amounts(costs: Costs, columns: Mapping[str, ArrayLike], table: Floats) -> dict[str, Floats]:
    """What the costs multiply, for the rows of a `table` of probabilities."""
    import numpy as np

    from minrisk.decision.arithmetic import columns_of, parse, value_of

    amounts, names = {}, {str(name): name for name in getattr(columns, "columns", columns)}
    for text in costs.columns:
        expression = parse(text, names)
        cells = {n: np.asarray(columns[names[n]], dtype=float) for n in columns_of(expression)}
        for name, values in cells.items():
            if not np.isfinite(values).all():
                raise MinriskError(f"The column {quoted(name)} must hold only finite numbers.")
            if values.ndim and table.ndim > 1 and values.shape != table.shape[:-1]:
                raise MinriskError(f"The column {quoted(name)} needs one value for each row.")
        amounts[text] = value_of(expression, cells)
        if not np.isfinite(amounts[text]).all():
            raise MinriskError(f"The cost {quoted(text)} divides by 0 or is too large.")
    return amounts
