"""The model of an amount as a scikit-learn regressor."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import MinriskError
from minrisk.summary import Summary
from minrisk.table import api
from minrisk.table.data import frames
from minrisk.table.estimators.validation import (
    by_column_name,
    checked_dataset,
    checked_like_training,
    note_columns,
)
from minrisk.table.explain.amounts.explanations import AmountExplanation
from minrisk.table.explain.describe import importances
from minrisk.table.model.model import Model
from minrisk.table.monitor.result import Audit
from minrisk.table.settings import DecideSettings, FitSettings

_MERGED = "the first regressor", "The second regressor"


class BayesRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Learns each row's distribution of an amount, and decides it at the least expected cost.

    Parameters
    ----------
    under, over : number, or arithmetic on columns such as "price-cost"
        What each unit too few costs, and each unit too many. With neither, an error costs its
        square, and the decision is the mean.
    step : number
        Decisions are multiples of it, such as the size of a pack.
    kinds : mapping from column name or position
        "category", "number", "text", "date" or "ignore", in place of the guess.
    time, half_life : column name; a number, a timedelta or text such as "90d"
        A row counts half for each half-life by which its time lies before the latest, also in
        `partial_fit`. That column is no predictor, unless `kinds` names it.

    Notes
    -----
    The costs and the step are read at each decision, so changing them needs no new fit. A fit sets
    `n_features_in_` and, where the columns have names, `feature_names_in_`.

    Examples
    --------
    >>> X, sold = [[day % 2] for day in range(200)], [10 + 20 * (n % 2) + n % 5 for n in range(200)]
    >>> BayesRegressor(under=9, over=1, step=5).fit(X, sold).predict([[0], [1]]).tolist()
    [15.0, 35.0]
    """

    def __init__(
        self,
        under: float | str | None = None,
        over: float | str | None = None,
        step: float | None = None,
        *,
        kinds: Mapping[Any, str | None] | None = None,
        time: str | None = None,
        half_life: Any = None,
    ) -> None:
        self.under = under
        self.over = over
        self.step = step
        self.kinds = kinds
        self.time = time
        self.half_life = half_life

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn afresh. A row of weight 2 counts as two rows, and one with no amount as none.

        `groups` says which rows belong together, as a day's or a customer's do, so that the
        intervals hold for groups that it has not seen. `y`, `sample_weight` and `groups` may each
        name a column of X, which is then no predictor.
        """
        dataset = checked_dataset(X, y, sample_weight, groups, is_amount=True)
        return self._adopt(api.fit(dataset, self._fit_settings(X, dataset)))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows under the first call's plan. Their errors correct it, and size its intervals."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        X = checked_like_training(self, X)
        if sample_weight is None:
            sample_weight = self._model.schema.weight_among(frames.header(X).columns)
        dataset = checked_dataset(X, y, sample_weight, is_amount=True)
        return self._adopt(api.update(self._model, dataset))

    def blank(self) -> Self:
        """A new regressor with this plan and no counts, whose rows can be merged with these."""
        return self._copy_with(self._fitted().blank())

    def forget(self, keep: float = 0.5) -> Self:
        """A new regressor, in which every row so far counts for `keep` of what it did."""
        return self._copy_with(api.forget(self._fitted(), keep))

    def merge(self, other: BayesRegressor) -> Self:
        """A new regressor of both regressors' rows, with this one's parameters."""
        return self._copy_with(api.merge(self._fitted(), other._fitted(), _MERGED))

    def predict(self, X: Any) -> Floats:
        """Each row's amount of least expected cost; with no costs, its mean."""
        X = checked_like_training(self, X)
        return api.best_amounts(self._model, X, DecideSettings(unit_costs=self._costs()))

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """An array [row, quantile], for levels from 0 to 1 such as [0.1, 0.9]. They never cross."""
        X, levels = checked_like_training(self, X), np.ravel(quantiles)
        if levels.dtype.kind not in "iuf" or not ((levels >= 0) & (levels <= 1)).all():
            raise MinriskError("Give the quantiles as numbers from 0 to 1, such as [0.1, 0.9].")
        return api.quantiles(self._model, X, levels.tolist())

    def decide(
        self,
        X: Any,
        under: float | str | None = None,
        over: float | str | None = None,
        step: float | None = None,
        *,
        reasons: int = 0,
        on_error: str = "stop",
        reason_codes: Mapping[str, str] | str | os.PathLike[str] | None = None,
    ) -> Any:
        """A frame of `decision`, `risk`, `mean`, `low` and `high`; for a mapping, a dict of them.

        `risk` is the decision's expected cost, and `low` to `high` the 80% interval. Any costs or
        step stand in for the regressor's own. `reasons=3` adds `reason_1` to `reason_3`, which
        `reason_codes` may word. With `on_error="skip"`, a row that lacks a cost has no decision.
        """
        costs = self._costs(under, over, step)
        settings = DecideSettings(
            on_error=on_error, reasons=reasons, reason_codes=reason_codes, unit_costs=costs
        )
        if isinstance(X, Mapping) and self.__sklearn_is_fitted__():
            return self._records.decide(X, settings)
        X = checked_like_training(self, X)
        return api.decide(self._model, X, settings)

    def explain(
        self,
        X: Any,
        under: float | str | None = None,
        over: float | str | None = None,
        step: float | None = None,
    ) -> list[AmountExplanation]:
        """For each row, what each column adds to a typical row's amount to give its decision."""
        X, settings = (
            checked_like_training(self, X),
            DecideSettings(unit_costs=self._costs(under, over, step)),
        )
        return list(api.explain(api.predictor_for(self._model, X, settings), X))

    def audit(
        self,
        X: Any,
        y: Any = None,
        by: Any = None,
        *,
        time: str | None = None,
        outcomes: Any = None,
        key: str | None = None,
    ) -> Audit:
        """Which columns have moved and, with real amounts, the cost: as `BayesClassifier.audit`."""
        X, settings = checked_like_training(self, X), DecideSettings(unit_costs=self._costs())
        return api.audit(self._model, X, settings, y, by, time, outcomes, key)

    def describe(self) -> dict[str, Any]:
        """What `minrisk show --json` prints: the amounts, costs, columns and warnings."""
        return api.overview(self._fitted()).to_dict()

    def summary(self) -> Summary:
        """What `minrisk show` prints, for `print` or a notebook."""
        return api.overview(self._fitted()).summary()

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share in moving a typical row's mean, in X's order. They add to 1."""
        check_is_fitted(self)
        return importances(self._model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its costs, as JSON that `load` and the commands read."""
        api.save(self._fitted(), path)

    def export(self, path: str | os.PathLike[str], *, table: str | None = None) -> None:
        """Write the model, with its costs, as `.onnx` or as `.sql` over `table`."""
        api.export(self._fitted(), path, table)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _adopt(self, model: Model) -> Self:
        self._model = replace(model, unit_costs=UnitCosts())  # the parameters hold the costs
        self._records = api.RecordDecider(self._model)
        note_columns(self, model.schema)
        return self

    def _copy_with(self, model: Model) -> Self:
        copy: Self = clone(self)
        return copy._adopt(model)

    def _costs(self, *given: Any) -> UnitCosts:
        """Those given, or else the regressor's own."""
        return UnitCosts(*given).over_defaults(UnitCosts(self.under, self.over, self.step))

    def _fitted(self) -> Model:
        """The model, with the costs that are set now."""
        check_is_fitted(self)
        return replace(self._model, unit_costs=self._costs())

    def _fit_settings(self, X: Any, dataset: api.Dataset) -> FitSettings:
        kinds = by_column_name(self.kinds, X, dataset)
        return FitSettings(
            kinds=kinds, time=self.time, half_life=self.half_life, unit_costs=self._costs()
        )
