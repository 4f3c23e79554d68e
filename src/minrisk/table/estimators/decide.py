"""`minrisk.decide`: the cheapest decisions from any model's probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.decision import Costs, Loss, as_loss, find
from minrisk.decision.labels import class_order, position_of
from minrisk.decision.loss import classes_named
from minrisk.decision.policy import Choices, Policy
from minrisk.decision.probabilities import check_probabilities, with_rest
from minrisk.errors import MinriskError, counted, listed
from minrisk.table.data.blocks import Block, Matrix
from minrisk.table.data.in_memory import in_memory, is_frame, like
from minrisk.table.decide.added import Columns, warn_of_skipped
from minrisk.table.decide.given import Given
from minrisk.table.predict.costs import CostReader, check_actions, plain_numbers
from minrisk.table.settings import DecideSettings


def decide(
    probabilities: Any,
    loss: Any,
    classes: Sequence[Any] | None = None,
    columns: Any = None,
    limits: Mapping[Any, float] | None = None,
    *,
    budget: float | None = None,
    risks: bool = False,
    on_error: str = "stop",
) -> Any:
    """Decide at the least expected cost from any model's probabilities, taken as they are.

    The frame that comes back is as for `BayesClassifier.decide`.

    Parameters
    ----------
    probabilities : array [row, class], frame, mapping or list
        An array as `predict_proba` gives it. A frame or a mapping names its own classes, and may
        leave one out. A single list is the probability of the second of two classes.
    loss : Loss, or the costs for one
        What each action costs under each true class.
    classes : sequence, optional
        The class of each column, if not 0, 1 and so on.
    columns : frame or mapping, optional
        The columns that the costs name.
    limits, budget, risks, on_error
        As for `BayesClassifier.decide`.

    Examples
    --------
    >>> loss = Loss({"bad": {"good": 5}}, actions={"review": 0.4})
    >>> found = decide({"bad": [0.02, 0.15, 0.3, 0.7]}, loss, limits={"review": 1})
    >>> found["decision"].to_list()
    ['good', 'review', 'bad', 'bad']
    """
    loss = as_loss(loss)
    table, classes = _by_class(probabilities, loss, classes)
    policy = Policy(loss, classes, limits=limits, budget=budget)
    settings = DecideSettings(on_error=on_error, risks=risks)
    names, block = _cells(columns if policy.costs.columns else None, len(table))
    amounts, skipped = CostReader(policy.costs, names, on_error=on_error).read(block, plain_numbers)
    frame = decided_frame(policy, Given(policy.choose(table, amounts), skipped), settings)
    check_actions(policy, names, [block])
    return like(probabilities if is_frame(probabilities) else columns, frame)


def decided_frame(policy: Policy, decided: Given, settings: DecideSettings) -> pl.DataFrame:
    """The added columns for a whole batch."""
    added = Columns(policy, settings.risks)
    choices: Choices = decided.choices
    if added.is_limited:
        choices = policy.allotted(choices, added.allot([added.options(decided)]))
    warn_of_skipped(len(decided.skipped), len(choices.chosen))
    return added.frame(choices, decided.skipped)


def choices_for(policy: Policy, probabilities: Floats, table: Any, on_error: str = "stop") -> Given:
    """Each row's action on its own."""
    amounts, skipped = amounts_of(policy.costs, table, len(probabilities), on_error)
    return Given(policy.choose(probabilities, amounts), skipped)


def amounts_of(
    costs: Costs, table: Any, rows: int, on_error: str = "stop"
) -> tuple[dict[str, Floats], Ints]:
    """What the costs multiply in each row, and the rows that are skipped."""
    names, block = _cells(table if costs.columns else None, rows)
    return CostReader(costs, names, on_error=on_error).read(block, plain_numbers)


def _cells(table: Any, rows: int) -> tuple[list[str], Block]:
    if table is None:
        return [], Matrix(np.zeros((rows, 0)), range(rows))
    if isinstance(table, Mapping):
        cells = {str(n): np.full(rows, c) if np.ndim(c) == 0 else c for n, c in table.items()}
        if any(len(column) != rows for column in cells.values()):
            raise MinriskError(f"Each of the columns needs one value for each of {rows:,} rows.")
        table = pl.DataFrame(cells, strict=False)
    elif hasattr(table, "to_frame"):
        table = table.to_frame()
    elif not is_frame(table) and np.ndim(table) != 2:
        raise MinriskError("Give the columns as a frame or a mapping, as in {'amount': [900, 50]}.")
    found = in_memory(np.asarray(table) if isinstance(table, list) else table)
    if found.size != rows:
        raise MinriskError(
            f"There are probabilities for {counted(rows, 'row')}, but columns for {found.size:,}."
        )
    return found.columns, found.cut(range(rows))


def _by_class(given: Any, loss: Loss, classes: Any) -> tuple[Floats, list[Any]]:
    """The checked probabilities [row, class], and the classes."""
    table, names = _numbers(given)
    if classes is not None:
        classes = [label.item() if isinstance(label, np.generic) else label for label in classes]
    if table.ndim == 1:
        named = position_of(name := getattr(given, "name", None), classes or classes_named(loss))
        classes = classes or ([0, 1] if named is None else None)
        if named is None and len(classes) != 2:
            raise MinriskError(f"A single list cannot hold the probabilities of {listed(classes)}.")
        table, names = table[:, None], [name] if named is not None else classes[1:]
    if classes is None:
        classes = _implied_classes(names or [*range(table.shape[1])], loss, names is not None)
    if len(set(classes)) < len(classes) or len(classes) < 2:
        raise MinriskError(f"Give two or more classes, each once, not {listed(classes)}.")
    rest, names = None, names or classes
    if table.shape[1] == len(classes) == len(names):
        order = list(class_order(names, classes))
    elif table.shape[1] == len(names) == len(classes) - 1:
        places = [find(name, classes, "The probability {} is of no class.") for name in names]
        order, rest = np.argsort(places).tolist(), min(set(range(len(classes))) - set(places))
    else:
        raise MinriskError(
            f"Expected a probability for each of {len(classes)} classes, {listed(classes)}, but "
            f"got {table.shape[1]}."
        )
    check_probabilities(table, names, "row {}".format, complete=rest is None)
    return with_rest(table if order == sorted(order) else table[:, order], rest), classes


def _numbers(given: Any) -> tuple[Floats, list[Any] | None]:
    """The probabilities as an array, and the names of its columns if they have any."""
    names = list(given if isinstance(given, Mapping) else getattr(given, "columns", ())) or None
    try:
        cells = np.transpose(list(given.values())) if isinstance(given, Mapping) else given
        table = np.asarray(cells, dtype=float)
    except (TypeError, ValueError):
        table = np.zeros(())
    if table.ndim not in (1, 2):
        raise MinriskError("Give the probabilities as numbers, with a row for each case.")
    return (table[None] if names and table.ndim == 1 else table), names


def _implied_classes(names: list[Any], loss: Loss, labelled: bool) -> list[Any]:
    """Those of the columns, and one more that only the costs name."""
    others = [name for name in classes_named(loss) if position_of(name, names) is None]
    if not others or (labelled and len(others) == len(names) == 1):
        return [*names, *others]
    raise MinriskError(
        f"The costs name {listed(others)}, but the probabilities' columns are {listed(names)}. "
        "Say which classes there are, in order, as in classes=model.classes_."
    )
