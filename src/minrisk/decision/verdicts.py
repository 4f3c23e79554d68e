"""The class that an action takes a row for, by which errors are counted and reasons are given."""

from collections.abc import Mapping

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.costs import Costs
from minrisk.errors import MinriskError

NO_VERDICT = -1  # of an action, such as a review, that nobody would take who knew the class


def verdicts_of(
    costs: Costs, chosen: Ints, amounts: Mapping[str, Floats], labels: Ints | None = None
) -> Ints:
    """Each row's verdict. A named action's is the class under which it beats the others by most.

    One action may be the best for several of many classes. It is then right for all of them.
    """
    classes, each = len(costs.classes), np.arange(len(chosen))
    if not costs.is_named:
        return np.where(chosen < classes, chosen, NO_VERDICT)
    margins = np.empty((classes, len(chosen)))
    for margin, certain in zip(margins, np.eye(classes), strict=True):
        incurred = costs.risks(np.tile(certain, (len(chosen), 1)), amounts)
        own, incurred[each, chosen] = incurred[each, chosen], np.inf
        margin[:] = incurred.min(axis=1) - own
    verdicts = np.where(margins.max(axis=0) > 0, margins.argmax(axis=0), NO_VERDICT)
    if labels is not None and classes > 2:
        return np.where(margins[labels, each] >= 0, labels, verdicts)
    return verdicts


def is_error(verdicts: Ints, labels: Ints) -> np.ndarray:
    """Whether each row was taken for another class than its own."""
    return np.asarray((verdicts != labels) & (verdicts != NO_VERDICT))


def misses(costs: Costs, true: int) -> np.ndarray:
    """By action: whether it is an error for every row of that class."""
    if costs.is_named and (costs.columns or costs.has_arms):
        raise MinriskError(
            "A cap on errors must know which actions are errors, and here that depends on the row. "
            "Name the actions after the classes, or drop the cap."
        )
    labels = np.full(len(costs.actions), true)
    return is_error(verdicts_of(costs, np.arange(len(labels)), {}, labels), labels)
