"""scikit-learn's wrappers that renumber the classes as 0, 1, 2 before they call `fit`.

A loss by label then names the wrong classes, or none. Nothing in `y` shows that, so the only sign
is who is calling.
"""

import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

import numpy as np

from minrisk.decision import Loss
from minrisk.decision.loss import arguments_of
from minrisk.errors import warn

_ENSEMBLES = ("sklearn.ensemble.", "sklearn.multiclass")
_ADABOOST = "sklearn.ensemble._weight_boosting"  # hands the labels on as they are


def loss_to_check(loss: Loss, priors: Any, y: Any) -> Loss:
    """The loss, or none where `y` no longer has the user's labels. Warns if that can do harm."""
    costs, _ = arguments_of(loss)
    by_label = isinstance(costs, dict) and bool(costs)
    if not (by_label or isinstance(priors, Mapping)) or not isinstance(y, np.ndarray):
        return loss
    callers = _callers()
    if _in_recoding_ensemble(callers, y):
        warn(
            "This ensemble renumbers the classes as 0, 1, 2, so a loss or priors by label may fall "
            "on other classes. Give the loss outside the ensemble, as in "
            "decide(ensemble.predict_proba(X), loss, ensemble.classes_), and priors as a list."
        )
        return Loss()
    if not any(map(_wants_probabilities, callers)):
        return loss
    if isinstance(priors, Mapping) and set(priors) != set(y.tolist()):
        warn("cross_val_predict renumbers the classes as 0, 1, 2. Give the priors as a list.")
    return Loss()  # probabilities need no loss


def _callers() -> list[FrameType]:
    frames = [sys._getframe(1)]
    while frames[-1].f_back:
        frames.append(frames[-1].f_back)
    return [frame for frame in frames if frame.f_globals.get("__name__", "").startswith("sklearn.")]


def _in_recoding_ensemble(callers: list[FrameType], y: np.ndarray) -> bool:
    """Labels that were 0, 1, 2 already are safe, but only the ensemble itself can tell."""
    inside = [frame for frame in callers if frame.f_globals["__name__"].startswith(_ENSEMBLES)]
    inside = [frame for frame in inside if frame.f_globals["__name__"] != _ADABOOST]
    owners = (frame.f_locals.get(name) for frame in inside for name in ("self", "ensemble"))
    found: list[Any] = [getattr(owner, "classes_", None) for owner in owners]
    known = [set(labels) for labels in found if isinstance(labels, np.ndarray)]
    return bool(inside) and not (known and all(labels == set(y.tolist()) for labels in known))


def _wants_probabilities(frame: FrameType) -> bool:
    """Whether this is a fold of `cross_val_predict`, which recodes for any method but `predict`."""
    return frame.f_code.co_name == "_fit_and_predict" and frame.f_locals.get("method") != "predict"
