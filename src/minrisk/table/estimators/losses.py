"""An estimator's loss, where scikit-learn's wrappers may have changed what it names.

Ensembles and `cross_val_predict` renumber the classes as 0, 1, 2 before a fit, and a pipeline's
steps may scale or drop a column that the costs read.
"""

from inspect import currentframe
from traceback import walk_stack
from typing import Any

import narwhals as nw
import numpy as np

from minrisk.decision import Costs, Loss, as_loss
from minrisk.decision.arithmetic import cost_columns
from minrisk.decision.loss import classes_named
from minrisk.errors import MinriskError, listed, quoted, warn
from minrisk.table.data import frames
from minrisk.table.data.in_memory import Labels, is_frame
from minrisk.table.estimators.validation import checked_table
from minrisk.table.settings import has_goals

AROUND_THE_PIPELINE = (
    "In a pipeline, give the loss outside it, as in MinRiskClassifier(pipeline, loss), which "
    "reads the costs' columns as they come."
)

_FEW_VALUES = 20  # a flag or a grade may run from 0 to 1 by itself


def loss_at_fit(estimator: Any, X: Any, y: Any) -> Loss:
    """The estimator's loss, or none if it is only to be checked where it is used.

    Most wrappers that renumber the classes ask only for probabilities, which need no loss.
    """
    loss = as_loss(estimator.loss)
    has_arms = getattr(estimator, "treatment", None) is not None
    if loss == Loss() or has_arms or isinstance(y, str) or frames.is_lazy(X):
        return loss
    labels = Labels.of(y if hasattr(y, "factorize") else np.ravel(y))
    present = np.flatnonzero(np.bincount(labels.codes + 1)[1:]).tolist()
    try:
        costs = Costs(loss, [labels.values[code] for code in present])
    except MinriskError:
        may_be_renumbered = isinstance(y, np.ndarray) and y.dtype.kind in "iu"
        return Loss() if may_be_renumbered and not has_goals(estimator) else loss
    if costs.columns:
        # Around another estimator, a frame need have the costs' columns only when it is decided.
        _check_amounts(
            costs, checked_table(X), not (hasattr(estimator, "estimator") and is_frame(X))
        )
    return loss


def check_loss(estimator: Any) -> None:
    """Refuse to predict by labels that name other classes since an ensemble renumbered them."""
    classes, loss = estimator.classes_.tolist(), as_loss(estimator.loss)
    is_by_label = classes_named(loss) or estimator.limits or estimator.max_error
    if not is_by_label or classes != list(range(len(classes))):
        return
    # Nothing that a member is given tells 1, 2, 3 renumbered from 0, 1, 2. Only its caller can.
    for frame, _ in walk_stack(currentframe()):
        if not frame.f_globals.get("__name__", "").startswith("sklearn."):
            continue
        caller = frame.f_locals.get("self")
        labels = getattr(caller, "classes_", None) if hasattr(caller, "estimators_") else None
        if isinstance(labels, np.ndarray) and labels.tolist() != classes:
            raise MinriskError(
                f"{type(caller).__name__} renumbers the classes {listed(labels.tolist())}, "
                "so its member's costs and limits would fall on other classes. Give them outside "
                "the ensemble, as in MinRiskClassifier(ensemble, loss)."
            )


def _check_amounts(costs: Costs, X: Any, are_needed: bool) -> None:
    """Refuse a table that lacks the costs' columns, and warn of one that bears a scaler's mark."""
    names = frames.header(X).columns
    try:
        columns = cost_columns(costs.columns, names)
    except MinriskError as error:
        if not are_needed:
            return
        raise MinriskError(f"{error} {AROUND_THE_PIPELINE}") from None
    table = nw.from_native(X, eager_only=True) if is_frame(X) else X
    for column in columns:
        values = np.asarray(table[:, names.index(column)])
        if values.dtype.kind == "f" and len(np.unique(values)) > _FEW_VALUES:
            least, low, median, high, most = np.nanquantile(values, [0, 0.25, 0.5, 0.75, 1])
            marks = (np.nanmean(values), np.nanstd(values)), (least, most), (median, high - low)
            if np.isclose(marks, (0, 1), atol=1e-6).all(axis=1).any():
                warn(
                    f"The costs read {quoted(column)}, which looks scaled, so decisions would go "
                    f"by false costs. {AROUND_THE_PIPELINE}"
                )
