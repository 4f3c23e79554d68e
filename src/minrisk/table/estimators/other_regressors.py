"""Any scikit-learn regressor as a learner, so that it can be tested on the same folds as ours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # documented, for all its underscore

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.table.data.blocks import Block, row_numbers
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.in_memory import in_memory
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.estimators.inner import final_step, fit_copy, rows_of
from minrisk.table.estimators.others import collected, without_columns
from minrisk.table.estimators.regressor import BayesRegressor
from minrisk.table.estimators.validation import checked_like_training
from minrisk.table.evaluate import splits
from minrisk.table.evaluate.amounts.cross_validation import Fitted, Foreseen
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.model.forecast import LEVELS, SCORES, Forecast, Scale, Shape


class OtherRegressor:
    """Its forecast is its prediction, plus the errors that a second fit made on held-out rows."""

    def __init__(self, estimator: Any, X: Any, test: Any) -> None:
        self.name = type(final_step(estimator)).__name__
        fits = all(hasattr(estimator, method) for method in ("fit", "predict"))
        if (
            not fits
            or isinstance(estimator, type)
            or (hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator))
        ):
            raise MinriskError(
                f"Amounts need a regressor, such as BayesRegressor(), not a {self.name}."
            )
        self._estimator, self._X = estimator, collected(X)
        self._test = self._X if test is X else collected(test)

    def fit(self, train: Dataset, holdout: splits.Holdout, left_out: Sequence[str]) -> Fitted:
        dropped = [train.target, train.weight, train.group, *left_out]
        X = without_columns(self._X, dropped)
        test = without_columns(self._test, [*dropped, holdout.table.target])
        fitted, amounts = self._fit(train, X)
        if isinstance(final_step(fitted), BayesRegressor):
            return Fitted(lambda block: _through(fitted, _rows(test, block)))
        inner = splits.by_folds(train, ClassCounts.of(train), None, holdout.observations)
        second, errors, weights = self._fit(inner.trains[0], X)[0], [], []
        assert train.amounts
        for block, _, own in inner.held_out(0):
            errors.append(train.amounts(block) - self._predict(second, _rows(X, block)))
            weights.append(own.values)
        shape = _shape(np.concatenate(errors), np.concatenate(weights), amounts)

        def foresee(block: Block) -> Foreseen:
            means, scores = (
                self._predict(fitted, _rows(test, block)),
                np.zeros((len(SCORES), len(block))),
            )
            scores[0] = shape.scale.transform(means)
            return Foreseen(Forecast(shape, scores), InvalidCells(), means)

        return Fitted(foresee)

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


def _through(fitted: Any, X: Any) -> Foreseen:
    """The forecast of a regressor of ours, at the end of any pipelines."""
    while isinstance(fitted, Pipeline):
        X, fitted = fitted[:-1].transform(X) if len(fitted) > 1 else X, fitted[-1]
    table, model = in_memory(checked_like_training(fitted, X)), fitted._model
    encoder = Encoder(model.schema, table.columns, table.named)
    rows, invalid = encoder.encode(table.cut(range(table.size)))
    return Foreseen(model.amount.forecast(rows), invalid)


def _shape(errors: Floats, weights: Floats, amounts: Floats) -> Shape:
    """These errors, on a scale whose unit is so large that it is straight."""
    scale = Scale(float(np.median(amounts)), 1e6 * float(np.ptp(amounts) + abs(errors).max() or 1))
    quantiles = np.quantile(errors, LEVELS, weights=weights, method="inverted_cdf") / scale.unit
    is_never_negative, is_whole = bool(amounts.min() >= 0), not (amounts % 1).any()
    bounds = np.array([0 if is_never_negative else -np.inf, np.inf])
    return Shape(scale, (0.0,), np.array([quantiles]), bounds, None, is_whole, is_never_negative)
