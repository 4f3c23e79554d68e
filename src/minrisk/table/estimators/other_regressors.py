"""Any scikit-learn regressor as a learner, so that it can be tested on the same folds as ours."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing  # documented, for all its underscore

from minrisk.arrays import Floats
from minrisk.decision.newsvendor import RowCosts
from minrisk.errors import MinriskError
from minrisk.table.data.blocks import Block, row_numbers
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.in_memory import in_memory
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.estimators.inner import final_step, fit_copy, last_step_and_input, rows_of
from minrisk.table.estimators.others import OtherLearner
from minrisk.table.estimators.regressor import BayesRegressor
from minrisk.table.estimators.validation import checked_like_training
from minrisk.table.evaluate import splits
from minrisk.table.evaluate.amounts.cross_validation import Ordered, costs_of
from minrisk.table.evaluate.held_out import Fitted, Task
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.model.forecast import LEVELS, SCORES, Forecast, Scale, Shape


class OtherRegressor(OtherLearner):
    """Its forecast is its prediction, plus the errors that a second fit made on held-out rows."""

    _wanted = "Amounts need a regressor, such as BayesRegressor()"

    def _is_suitable(self) -> bool:
        has_tags = hasattr(self._estimator, "__sklearn_tags__")
        return super()._is_suitable() and not (has_tags and is_classifier(self._estimator))

    def fit(self, train: Dataset, counts: ClassCounts, task: Task) -> Fitted:
        X, test = self._predictors(train, task)
        fitted, amounts = self._fit(train, X)
        costs = partial(costs_of, table=task.table, costs=task.unit_costs)
        if isinstance(final_step(fitted), BayesRegressor):
            return Fitted(lambda block: _through(fitted, _rows(test, block), costs(block)))
        inner = splits.by_folds(train, counts, None, task.observations)
        second, errors, weights = self._fit(inner.trains[0], X)[0], [], []
        assert train.amounts
        for block, _, own in inner.held_out(0):
            errors.append(train.amounts(block) - self._predict(second, _rows(X, block)))
            weights.append(own.values)
        shape = _shape(np.concatenate(errors), np.concatenate(weights), amounts)

        def score(block: Block) -> Ordered:
            means = self._predict(fitted, _rows(test, block))
            scores = np.zeros((len(SCORES), len(block)))
            scores[0] = shape.scale.transform(means)
            return Ordered.of(Forecast(shape, scores), costs(block), InvalidCells(), means)

        return Fitted(score)

    def _fit(self, part: Dataset, X: Any) -> tuple[Any, Floats]:
        """A copy that has learned a part of X, and that part's amounts."""
        assert part.amounts
        rows, weights, groups = rows_of(part)
        amounts = np.concatenate([*map(part.amounts, part.blocks())])
        amounts, given = amounts[~np.isnan(amounts)], None if (weights == 1).all() else weights
        return fit_copy(self._estimator, _safe_indexing(X, rows), amounts, given, groups), amounts

    def _predict(self, fitted: Any, X: Any) -> Floats:
        means = np.asarray(fitted.predict(X), float).ravel()
        if not np.isfinite(means).all():
            raise MinriskError(f"{self.name} predicts values that are not finite.")
        return means


def _rows(X: Any, block: Block) -> Any:
    return _safe_indexing(X, row_numbers(block))


def _through(fitted: Any, X: Any, costs: RowCosts) -> Ordered:
    """The decisions of a regressor of ours, at the end of any pipelines."""
    fitted, X = last_step_and_input(fitted, X)
    table, model = in_memory(checked_like_training(fitted, X)), fitted._model
    encoder = Encoder(model.schema, table.columns, table.named)
    rows, invalid = encoder.encode(table.cut(range(table.size)))
    return Ordered.of(model.amount.forecast(rows), costs, invalid)


def _shape(errors: Floats, weights: Floats, amounts: Floats) -> Shape:
    """These errors, on a scale whose unit is so large that it is straight."""
    scale = Scale(float(np.median(amounts)), 1e6 * float(np.ptp(amounts) + abs(errors).max() or 1))
    quantiles = np.quantile(errors, LEVELS, weights=weights, method="inverted_cdf") / scale.unit
    is_never_negative, is_whole = bool(amounts.min() >= 0), not (amounts % 1).any()
    bounds = np.array([0 if is_never_negative else -np.inf, np.inf])
    return Shape(scale, (0.0,), np.array([quantiles]), bounds, None, is_whole, is_never_negative)
