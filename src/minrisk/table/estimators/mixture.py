"""The mixture as a scikit-learn estimator."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats, Ints
from minrisk.errors import MinriskError
from minrisk.table.data import frames
from minrisk.table.estimators.validation import checked_like_training, checked_table, note_columns
from minrisk.table.features.kinds import by_name
from minrisk.table.features.rows import Features
from minrisk.table.mixture.anomalies import Anomaly, explain
from minrisk.table.mixture.fit import fit
from minrisk.table.mixture.model import MixtureModel
from minrisk.table.settings import MixtureSettings


class Mixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Clustering and anomaly detection for a table with no label: mixed columns, missing cells.

    Parameters
    ----------
    n_components : int, or None
        The number of clusters. By default, as many as suit the rows, up to 12. It has no effect
        on `score_samples` or `explain`.
    kinds : mapping from column name or position
        "category", "number", "text", "date" or "ignore", in place of the guess.

    Attributes
    ----------
    weights_ : array
        Each cluster's share of the rows.
    n_features_in_, feature_names_in_ : int, array
        The number of columns and, if they had any, their names.

    Examples
    --------
    >>> X = [[n % 2 * 10 + n % 5 / 5] for n in range(60)] + [[10.5]]
    >>> mixture = Mixture(2).fit(X)
    >>> mixture.predict([[10], [0]]).tolist()
    [0, 1]
    >>> mixture.explain([[99]])[0].cells[0].text
    'x0 is 99: usually 0 to 10.8'
    """

    def __init__(
        self, n_components: int | None = None, kinds: Mapping[Any, str | None] | None = None
    ) -> None:
        self.n_components = n_components
        self.kinds = kinds

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a seeded sample of at most 20,000 rows. `y` is ignored.

        A row with a `sample_weight` of 3 counts as three rows.
        """
        X = _dense(checked_table(X))
        if isinstance(sample_weight, str):
            raise MinriskError("A mixture's sample_weight holds the weights, not a column's name.")
        kinds = by_name(self.kinds or {}, frames.header(X).columns)
        return self._adopt(fit(X, MixtureSettings(self.n_components, kinds), sample_weight).model)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Ints:
        """Fit, and give each row's cluster."""
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: Any) -> Ints:
        """Each row's likeliest cluster. They are numbered from 0, the largest first."""
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each cluster."""
        return self._each(X, MixtureModel.probabilities)

    def score_samples(self, X: Any) -> Floats:
        """Each row's log density, up to a constant: higher is more usual."""
        return self._each(X, MixtureModel.scores)

    def score(self, X: Any, y: Any = None) -> float:
        """The rows' mean log density under the clusters, less a penalty where those overlap.

        On held-out rows it chooses `n_components`, as in a `GridSearchCV`.
        """
        return float(self._each(X, MixtureModel.cluster_scores).mean())

    def explain(self, X: Any) -> list[Anomaly]:
        """For each row, the share of usual rows that are as odd, and the cells that make it so."""
        X = _dense(checked_like_training(self, X))
        found = self._model.map_blocks(partial(explain, self._model), X)
        return [each for some in found for each in some]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the mixture as JSON, which `load` reads."""
        check_is_fitted(self)
        self._model.save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _each(self, X: Any, measure: Callable[[MixtureModel, Features], Floats]) -> Floats:
        X = _dense(checked_like_training(self, X))
        model = self._model
        found = model.map_blocks(lambda _encoder, _block, rows: measure(model, rows), X)
        return np.concatenate([measure(model, Features.none(model.schema)), *found])

    def _adopt(self, model: MixtureModel) -> Self:
        self._model = model
        self.weights_ = model.clusters.totals / model.clusters.totals.sum()
        note_columns(self, model.schema)
        return self


def _dense(X: Any) -> Any:
    if issparse(X):
        raise MinriskError("A mixture does not take a sparse matrix. Give X.toarray().")
    return X
