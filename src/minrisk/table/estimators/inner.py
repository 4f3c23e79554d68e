"""Fitting another library's classifier on some of a table's rows, and reading its answers."""

from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags  # documented, for all its underscore
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from minrisk.arrays import Floats, Ints
from minrisk.decision.probabilities import check_probabilities
from minrisk.errors import MinriskError, warn
from minrisk.table.data.blocks import row_numbers
from minrisk.table.data.dataset import Dataset
from minrisk.table.estimators.classifier import BayesClassifier

_LEAST = np.finfo(float).tiny


class Inner:
    """A fitted copy of an estimator, which answers by position among the `classes`.

    It learns from the `rows` of X, or with None from all. `labels`, `weights` and `groups` are
    those rows' own.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        rows: Ints | None,
        classes: np.ndarray,
        labels: Ints,
        weights: Floats | None = None,
        groups: Any = None,
    ) -> None:
        self.name, self._classes = type(final_step(estimator)).__name__, classes
        has_kernel = (
            hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise
        )
        self._columns = rows if has_kernel else None  # one for each row that was learned from
        X, present = self.select(X, rows), np.unique(labels)
        weights = None if weights is None or (weights == 1).all() else weights
        self._places = {label: place for place, label in enumerate(classes.tolist())}
        try:
            self.estimator = fit_copy(estimator, X, classes[labels], weights, groups)
        except ValueError as refusal:
            if classes[present].tolist() == list(range(len(present))):
                raise
            try:  # XGBoost takes only the labels 0, 1, 2, with none left out
                self.estimator = fit_copy(
                    estimator, X, present.searchsorted(labels), weights, groups
                )
            except ValueError:
                raise refusal from None
            self._places = dict(enumerate(present.tolist()))
        self.has_probabilities = hasattr(self.estimator, "predict_proba")
        known = getattr(self.estimator, "classes_", None)
        self.known = present if known is None else self._positions(known)

    def select(self, X: Any, rows: Ints | None) -> Any:
        """Some rows of X, or with None all, as the estimator takes them."""
        X = X if rows is None else _safe_indexing(X, rows)
        return X if self._columns is None else _safe_indexing(X, self._columns, axis=1)

    def predict(self, X: Any) -> Ints:
        """The position of the class that the estimator itself gives each row."""
        return self._positions(self.estimator.predict(X))

    def probabilities(self, X: Any) -> Floats:
        """[row, class], with 0 for a class that it has not seen."""
        given = np.asarray(self.estimator.predict_proba(X), dtype=float)
        check_probabilities(given, self._classes[self.known], f"row {{}} of {self.name}".format)
        return self.among_all(given.clip(0, 1))

    def scores(self, X: Any) -> Floats:
        """[row, known class]: its log probabilities, or else its `decision_function`."""
        if self.has_probabilities:
            return np.asarray(np.log(self.probabilities(X)[:, self.known].clip(_LEAST)))
        scores = np.asarray(self.estimator.decision_function(X), dtype=float)
        if scores.ndim == 1:
            return np.column_stack([-scores / 2, scores / 2])
        if getattr(core_of(self.estimator), "decision_function_shape", None) == "ovo":
            raise MinriskError(
                f"{self.name} scores pairs of classes. Give it decision_function_shape='ovr'."
            )
        return scores

    def among_all(self, probabilities: Floats) -> Floats:
        """[row, class] from [row, known class]."""
        found = np.zeros((len(probabilities), len(self._classes)))
        found[:, self.known] = probabilities
        return found

    def _positions(self, labels: Any) -> Ints:
        try:
            return np.array([self._places[label] for label in np.ravel(labels).tolist()], int)
        except KeyError:
            raise MinriskError(f"{self.name} predicts values that are no classes.") from None


def rows_of(part: Dataset) -> tuple[Ints, Floats, Ints | None]:
    """The positions in X of the rows that a part of it has, their weights, and any groups."""
    chunks = [chunk.keeping(chunk.codes >= 0) for chunk in part.chunks("Fitting")]
    rows = np.concatenate([row_numbers(chunk.load(None)) for chunk in chunks])
    weights = [np.ones(len(c.codes)) if c.weights is None else c.weights for c in chunks]
    groups = [chunk.groups for chunk in chunks if chunk.groups is not None]
    return rows, np.concatenate(weights), np.concatenate(groups) if groups else None


def final_step(estimator: Any) -> Any:
    """The classifier at the end of a pipeline."""
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def last_step_and_input(fitted: Any, X: Any) -> tuple[Any, Any]:
    """The `final_step`, and X as it reaches that."""
    while isinstance(fitted, Pipeline):
        X, fitted = fitted[:-1].transform(X) if len(fitted) > 1 else X, fitted[-1]
    return fitted, X


def core_of(fitted: Any) -> Any:
    """The classifier that answers for any pipelines, searches and freezing around it."""
    last = final_step(fitted)
    inside = last.estimator if isinstance(last, FrozenEstimator) else None
    inside = getattr(last, "best_estimator_", inside)
    return last if inside is None else core_of(inside)


def has_treatment(estimator: Any) -> bool:
    """Whether it is, or holds, a classifier with a treatment."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any(isinstance(p, BayesClassifier) and p.treatment for p in (estimator, *parts))


def fit_copy(estimator: Any, X: Any, y: Any, weights: Floats | None, groups: Any) -> Any:
    """A copy, fitted with whichever of the weights and groups it can take."""
    fitted = clone(estimator, safe=False)
    given = {"sample_weight": weights, "groups": groups}
    given = {name: values for name, values in given.items() if values is not None}
    if isinstance(final_step(fitted), FrozenEstimator):
        given = {}
    # The user's own requests hold. Where there are none, arguments go by name.
    routing = get_config()["enable_metadata_routing"] and given
    routed = get_routing_for_object(fitted).consumes("fit", given) if routing else ()
    names = {n: n for n in routed} or {n: path for n in given if (path := _argument(fitted, n))}
    if "sample_weight" in given.keys() - names.keys():
        warn(
            f"{type(final_step(fitted)).__name__} takes no sample_weight, so the weights count "
            "only in the held-out rows."
        )
    with config_context(enable_metadata_routing=bool(routed) if routing else None):
        fitted.fit(X, y, **{path: given[name] for name, path in names.items()})
    return fitted


def _argument(estimator: Any, name: str) -> str | None:
    """The argument of `fit` that takes the weights or groups to their place, if one does."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inside = _argument(last, name)
        return inside and f"{step}__{inside}"
    if has_fit_parameter(estimator, name):
        return name
    if hasattr(estimator, "refit") and hasattr(estimator, "error_score"):  # a search
        if name != "groups":
            return _argument(estimator.estimator, name)
        return name if get_routing_for_object(estimator.cv).consumes("split", [name]) else None
    if isinstance(estimator, VotingClassifier | StackingClassifier) and name != "groups":
        members = (member for _, member in estimator.estimators if member != "drop")
        return name if all(_argument(member, name) == name for member in members) else None
    return None
