"""Any scikit-learn classifier as a learner, so that it can be tested on the same folds as ours."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.base import RegressorMixin, clone
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # documented, for all its underscore
from sklearn.utils.validation import has_fit_parameter

from minrisk.arrays import Floats, Ints
from minrisk.errors import MinriskError, warn
from minrisk.table.data.blocks import Block, row_numbers
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.in_memory import is_frame
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.estimators.min_risk import MinRiskClassifier
from minrisk.table.evaluate.held_out import Fitted, Scored, Task
from minrisk.table.evaluate.learners import from_probabilities

_THRESHOLDS = FixedThresholdClassifier, TunedThresholdClassifierCV


class OtherEstimator:
    """It is given its rows as the user has them: those of `X`, and for testing those of `test`."""

    def __init__(self, estimator: Any, X: Any, test: Any) -> None:
        self.name = type(final_step(estimator)).__name__
        fits = all(hasattr(estimator, method) for method in ("fit", "predict"))
        if not fits or isinstance(estimator, type | RegressorMixin):
            raise MinriskError(
                f"evaluate takes a classifier, such as BayesClassifier(), not a {self.name}."
            )
        self._estimator, self._X = estimator, _in_memory(X)
        self._test = self._X if test is X else _in_memory(test)

    def fit(self, train: Dataset, counts: ClassCounts, task: Task) -> Fitted:
        chunks = list(train.chunks("Fitting"))
        parts = [chunk.labelled(counts.positions) for chunk in chunks]
        rows = np.concatenate([row_numbers(block) for block, _, _ in parts])
        labels, weights = (np.concatenate([part[n] for part in parts]) for n in (1, 2))
        dropped = [train.target, train.weight, train.group, *task.left_out]
        X, test = _without(self._X, dropped), _without(self._test, [*dropped, task.table.target])
        fitted, options = clone(self._estimator, safe=False), self._weighing(weights)
        if isinstance(final_step(fitted), MinRiskClassifier):  # so that it prices for this loss
            final_step(fitted).set_params(loss=task.loss)
        if train.grouped and has_fit_parameter(fitted, "groups"):
            options["groups"] = np.concatenate([chunk.groups for chunk in chunks])
        y = np.array(counts.classes)[labels]
        fitted.fit(_safe_indexing(X, rows), y, **options)
        places = {label: place for place, label in enumerate(counts.classes)}

        def predict(block: Block) -> Ints:
            decided = fitted.predict(_safe_indexing(test, row_numbers(block)))
            try:
                return np.array([places[label] for label in np.ravel(decided).tolist()])
            except KeyError:
                raise MinriskError(f"{self.name} predicts values that are no classes.") from None

        def probabilities(block: Block) -> Floats:
            found = np.zeros((len(block), len(places)))
            if hasattr(fitted, "predict_proba"):
                known = [places[label] for label in getattr(fitted, "classes_", np.unique(y))]
                found[:, known] = fitted.predict_proba(_safe_indexing(test, row_numbers(block)))
            else:
                found[np.arange(len(block)), predict(block)] = 1
            if not np.allclose(found.sum(axis=1), 1, atol=1e-3):
                raise MinriskError(f"The probabilities of {self.name} do not add up to 1.")
            return found

        def by_own_rule(block: Block) -> Scored:
            scored = score(block)
            return scored._replace(choices=replace(scored.choices, chosen=predict(block)))

        shares = np.bincount(labels, weights, len(places)) / weights.sum()
        last, own = final_step(fitted), self._has_own_rule(fitted)
        prices = last._prices if isinstance(last, MinRiskClassifier) else ()
        score = from_probabilities(probabilities, shares, task, prices)
        return Fitted(by_own_rule if own else score, shares, has_own_rule=own, prices=prices)

    def _has_own_rule(self, fitted: Any) -> bool:
        if hasattr(fitted, "predict_proba"):
            return isinstance(final_step(fitted), _THRESHOLDS)
        warn(
            f"{self.name} gives no probabilities, so its predictions count as certain, and ignore "
            "the costs. CalibratedClassifierCV would give it some."
        )
        return True

    def _weighing(self, weights: Floats) -> dict[str, Any]:
        """The argument that takes the weights to the classifier, through any pipelines."""
        if (weights == 1).all():
            return {}
        step, path = self._estimator, ""
        while isinstance(step, Pipeline):
            step, path = step.steps[-1][1], f"{path}{step.steps[-1][0]}__"
        if has_fit_parameter(step, "sample_weight"):
            return {f"{path}sample_weight": weights}
        warn(f"{self.name} takes no sample_weight, so the weights count only in its figures.")
        return {}


def final_step(estimator: Any) -> Any:
    """The classifier at the end of a pipeline."""
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def _in_memory(X: Any) -> Any:
    return X.collect() if isinstance(X, pl.LazyFrame) else X.tocsr() if hasattr(X, "tocsr") else X


def _without(X: Any, columns: Sequence[str]) -> Any:
    if not is_frame(X) or not any(columns):
        return X
    frame = nw.from_native(X, eager_only=True)
    return frame.drop([name for name in frame.columns if str(name) in columns]).to_native()
