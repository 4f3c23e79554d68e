"""What the classifier and the regressor do alike, as both stand for a table's model."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats
from minrisk.summary import Summary
from minrisk.table import api
from minrisk.table.data import frames
from minrisk.table.estimators.validation import checked_dataset, checked_like_training, note_columns
from minrisk.table.explain.describe import importances
from minrisk.table.model.model import AMOUNT, Model
from minrisk.table.monitor.result import Audit
from minrisk.table.settings import DecideSettings


class BayesEstimator(BaseEstimator, ABC):  # type: ignore[misc]
    """An estimator whose parameters hold the costs, so that those can change with no new fit."""

    _noun: ClassVar[str]  # what a message calls it

    def blank(self) -> Self:
        """A new estimator with this plan and no counts, whose rows can be merged with these."""
        return self._copy_with(self._fitted().blank())

    def forget(self, keep: float = 0.5) -> Self:
        """A new estimator, in which every row so far counts for `keep` of what it did."""
        return self._copy_with(api.forget(self._fitted(), keep))

    def merge(self, other: Self) -> Self:
        """A new estimator of both estimators' rows, with this one's parameters."""
        names = f"the first {self._noun}", f"The second {self._noun}"
        return self._copy_with(api.merge(self._fitted(), other._fitted(), names))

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
        """Monitor for drift: which columns have moved and, with outcomes, the real cost.

        The result has `moved`, `alarms`, `cost`, `stated_cost`, `to_dict` and `save_report`.
        `y` holds the true classes or amounts, with None where one is unknown, or names their
        column: of X, or of a frame of `outcomes` that is joined by the column `key`. `by` holds or
        names each row's segment, and `time` names a column of dates. If X has the columns that
        `decide` added, those decisions are judged.
        """
        X = checked_like_training(self, X)
        return api.audit(self._model, X, self._decide_settings(), y, by, time, outcomes, key)

    def describe(self) -> dict[str, Any]:
        """What `minrisk show --json` prints: what was learned, the costs and any warnings."""
        return api.overview(self._fitted()).to_dict()

    def summary(self) -> Summary:
        """What `minrisk show` prints, for `print` or a notebook."""
        return api.overview(self._fitted()).summary()

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share in moving a typical row's log odds, or its mean amount.

        They are in X's order, and add to 1.
        """
        check_is_fitted(self)
        return importances(self._model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its costs and priors, as JSON that `load` and the commands read."""
        api.save(self._fitted(), path)

    def export(self, path: str | os.PathLike[str], *, table: str | None = None) -> None:
        """Write the model, with its costs and priors, as `.onnx` or as `.sql` over `table`."""
        api.export(self._fitted(), path, table)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        """A notebook shows a fitted model as tables, and an unfitted one as scikit-learn does."""
        if not self.__sklearn_is_fitted__():
            return str(estimator_html_repr(self))
        return self.summary()._repr_html_()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @abstractmethod
    def _fitted(self) -> Model:
        """The model, with the costs that are set now."""

    @abstractmethod
    def _decide_settings(self) -> DecideSettings:
        """How the parameters say to decide."""

    def _adopt(self, model: Model) -> Self:
        """This estimator, as fitted with that model."""
        self._model, self._records = model, api.RecordDecider(model)
        note_columns(self, model.schema)
        return self

    def _copy_with(self, model: Model) -> Self:
        copy: Self = clone(self)
        return copy._adopt(model)

    def _more_rows(self, X: Any, y: Any, weights: Any) -> api.Dataset:
        """Rows to add to the model, by default with the column of weights that its fit had."""
        X = checked_like_training(self, X)
        if weights is None:
            weights = self._model.schema.weight_among(frames.header(X).columns)
        return checked_dataset(X, y, weights, is_amount=self._model.kind == AMOUNT)

    def _decide(self, X: Any, **options: Any) -> Any:
        """The `options` are those of `DecideSettings`."""
        if (type(X) is dict or isinstance(X, Mapping)) and self.__sklearn_is_fitted__():
            return self._records.decide(X, options)
        settings, X = api.settings_of(options), checked_like_training(self, X)
        return api.decide(self._model, X, settings)

    def _explain(self, X: Any, settings: DecideSettings) -> list[Any]:
        X = checked_like_training(self, X)
        return list(api.explain(api.predictor_for(self._model, X, settings), X))
