"""scikit-learn's `X`, `y` and `sample_weight`, checked as its conventions ask."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from narwhals import dependencies as backends
from scipy.sparse import issparse
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Ints
from minrisk.errors import MinriskError
from minrisk.table.data import frames
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.in_memory import is_frame
from minrisk.table.features.kinds import by_name
from minrisk.table.features.schema import Schema


def checked_dataset(
    X: Any, y: Any, weights: Any = None, groups: Any = None, is_amount: bool = False
) -> Dataset:
    if y is None:
        name = "BayesRegressor" if is_amount else "BayesClassifier"
        raise MinriskError(f"{name} requires y to be passed, but the target y is None.")
    series = isinstance(y, str | pl.Series) or backends.is_pandas_series(y)
    if not series and not hasattr(y, "dask"):
        y = column_or_1d(_array(y), warn=True)
    if isinstance(weights, np.ndarray | list) and len(weights) and not np.any(weights):
        raise MinriskError("The sample weights are all zero, which leaves no rows.")
    return frames.dataset_of(checked_table(X), y, weights, groups, is_amount)


def by_column_name(setting: Any, X: Any, dataset: Dataset) -> dict[str, Any]:
    """A mapping from columns, by their names. A position counts X's label column too."""
    return by_name(setting or {}, frames.header(X).columns if dataset.target else dataset.columns)


def checked_splits(cv: Any, X: Any, y: Any, groups: Any) -> list[tuple[Ints, Ints]]:
    """For each fold of a splitter, or of its splits, the positions to learn from and to test on."""
    rows = np.arange(len(y))
    try:
        splits = check_cv(cv, y, classifier=True).split(X, y, groups)
        return [(rows[train], rows[test]) for train, test in splits]
    except (ValueError, IndexError) as error:
        raise MinriskError(f"The folds cannot be made: {error}") from None


def checked_table(X: Any) -> Any:
    """A frame as it is, and anything else as a 2-D array. A list of texts is one column."""
    if is_frame(X) or frames.is_lazy(X):
        return X
    if hasattr(X, "to_frame"):
        return X.to_frame()
    if not issparse(X):
        X = _array(X)
        if X.dtype == object and X.ndim < 2 and isinstance(next(X.flat, None), Mapping):
            raise MinriskError("X is made of dictionaries. Give a table: polars.DataFrame(X).")
        X = X[:, None] if X.dtype == object and X.ndim == 1 else X
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)


def in_fitted_order(X: Any, schema: Schema) -> Any:
    """A pandas frame whose labels are 0, 1, 2 in any order, matched by them where the fit's were.

    For a model of other names, such a frame goes by position.
    """
    is_labelled = backends.is_pandas_dataframe(X) or backends.is_dask_dataframe(X)
    labels = X.columns.tolist() if is_labelled else []
    positions = list(range(len(labels)))
    if not labels or set(labels) != set(positions):
        return X
    if not schema.named:
        return X if labels == positions else X[positions]
    if set(schema.positions) == set(map(str, positions)):
        return X.rename(columns={label: str(int(label)) for label in labels})
    return X.rename(columns=dict(zip(labels, positions, strict=True)))


def _array(values: Any) -> np.ndarray:
    """Text stays objects, or NumPy would turn numbers and gaps beside it into `1.0` and `nan`."""
    array = np.asarray(values)
    if array.dtype.kind in "UT":
        array = np.asarray(values, dtype=object)
    return np.where(values.mask, np.nan, array) if np.ma.is_masked(values) else array


def checked_like_training(estimator: Any, X: Any) -> Any:
    """Rows for a fitted estimator. A frame's columns are matched later, by name."""
    if not hasattr(estimator, "_model"):
        check_is_fitted(estimator)
    X = in_fitted_order(checked_table(X), estimator._model.schema)
    if not (is_frame(X) or frames.is_lazy(X)) and X.shape[1] != estimator.n_features_in_:
        raise MinriskError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return X


def note_columns(estimator: Any, schema: Schema) -> None:
    """Set the attributes by which scikit-learn knows a fitted estimator's columns."""
    estimator.n_features_in_ = schema.width
    vars(estimator).pop("feature_names_in_", None)
    if schema.named:
        estimator.feature_names_in_ = np.array(list(schema.positions), dtype=object)
