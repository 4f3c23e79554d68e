"""The model of an amount as a scikit-learn regressor."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import MinriskError
from minrisk.table import api
from minrisk.table.estimators.base import BayesEstimator
from minrisk.table.estimators.validation import (
    by_column_name,
    checked_dataset,
    checked_like_training,
)
from minrisk.table.explain.amounts.explanations import AmountExplanation
from minrisk.table.model.model import Model
from minrisk.table.settings import DecideSettings, FitSettings


class BayesRegressor(RegressorMixin, BayesEstimator):  # type: ignore[misc]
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

    _noun = "regressor"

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

        Parameters
        ----------
        X, sample_weight, groups
            As for `BayesClassifier.fit`. The intervals then hold for new groups.
        y : an amount for each row, or a column's name
            What is to be predicted.
        """
        dataset = checked_dataset(X, y, sample_weight, groups, is_amount=True)
        return self._adopt(api.fit(dataset, self._fit_settings(X, dataset)))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows under the first call's plan. Their errors correct it, and size its intervals."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        return self._adopt(api.update(self._model, self._more_rows(X, y, sample_weight)))

    def predict(self, X: Any) -> Floats:
        """Each row's amount of least expected cost; with no costs, its mean."""
        X = checked_like_training(self, X)
        return api.best_amounts(self._model, X, self._decide_settings())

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

        `risk` is the decision's expected cost, and `low` to `high` the 80% interval.

        Parameters
        ----------
        X : frame, array or mapping
            The rows to decide.
        under, over, step
            In place of the regressor's own.
        reasons, on_error, reason_codes
            As for `BayesClassifier.decide`.
        """
        costs = self._costs(under, over, step)
        return self._decide(
            X, on_error=on_error, reasons=reasons, reason_codes=reason_codes, unit_costs=costs
        )

    def explain(
        self,
        X: Any,
        under: float | str | None = None,
        over: float | str | None = None,
        step: float | None = None,
    ) -> list[AmountExplanation]:
        """For each row, what each column adds to a typical row's amount to give its decision."""
        return self._explain(X, DecideSettings(unit_costs=self._costs(under, over, step)))

    def _adopt(self, model: Model) -> Self:
        return super()._adopt(replace(model, unit_costs=UnitCosts()))  # the parameters hold them

    def _decide_settings(self) -> DecideSettings:
        return DecideSettings(unit_costs=self._costs())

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
