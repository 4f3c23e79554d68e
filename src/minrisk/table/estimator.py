"""The table models as a scikit-learn classifier."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from narwhals import dependencies as backends
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_array, column_or_1d, estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats
from minrisk.decision import Loss, as_loss, cheapest, posterior
from minrisk.errors import MinriskError, warn
from minrisk.table.assess.describe import describe
from minrisk.table.assess.drift import estimate_priors
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.in_memory import Labels, is_frame, like
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.kinds import by_name
from minrisk.table.learn import fit
from minrisk.table.model import store
from minrisk.table.model.model import Model
from minrisk.table.predict.annotate import Annotator
from minrisk.table.predict.explanations import Explanation, Reasoning
from minrisk.table.predict.predictor import Predictor

T = TypeVar("T")


class BayesClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns class probabilities from counts, and decides at the least expected cost.

    Parameters
    ----------
    model : "auto", "naive" or "gaussian"
        `auto` weighs its evidence, so that its probabilities can be believed. `naive` and
        `gaussian` are the textbook models.
    loss : Loss, or the costs for one
        What each action costs under each true class. By default every error costs 1.
    priors : sequence, or mapping by class
        How common the classes are where the model is used. By default, as in training.
    kinds : mapping from column name or position
        "category", "number", "text", "date" or "ignore", in place of the guess.

    `loss` and `priors` are read at each decision, so changing them needs no new fit.

    >>> X = pl.DataFrame({"sky": ["clear", "clear", "dark", "dark"], "wind": [2, 4, 3, 9]})
    >>> clf = BayesClassifier("naive", loss=Loss({"rain": {"dry": 5}}))
    >>> clf.fit(X, ["dry", "dry", "dry", "rain"]).decide(X)["decision"].to_list()
    ['dry', 'dry', 'dry', 'rain']
    """

    def __init__(
        self,
        model: str = "auto",
        loss: Any = None,
        priors: Any = None,
        kinds: Mapping[Any, str | None] | None = None,
    ) -> None:
        self.model = model
        self.loss = loss
        self.priors = priors
        self.kinds = kinds

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn afresh. `y` may name a column of X. A row of weight 2 counts as two rows."""
        dataset = self._dataset(X, y, sample_weight)
        counts = self._first_counts(dataset, [])
        if self.model == "auto":
            counts.require(2, dataset.target)
        elif len(counts.classes) < 2:
            warn("There is only one class. Add rows of another with `partial_fit` or `merge`.")
        priors = None if _estimated(self.priors) else self.priors
        fit.check_decision(counts, dataset, as_loss(self.loss), priors)
        return self._first_fit(X, dataset, counts)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows under the plan that the first call made. New classes may come at any time."""
        known = [] if classes is None else list(Labels.of(np.array(classes, dtype=object)).values)
        if not self.__sklearn_is_fitted__():
            dataset = self._dataset(X, y, sample_weight)
            return self._first_fit(X, dataset, self._first_counts(dataset, known))
        dataset = self._dataset(self._table(X), y, sample_weight)
        return self._adopt(fit.update(self._model, dataset, known))

    def blank(self) -> Self:
        """A new classifier with this plan and no counts, whose rows can be merged with these."""
        copy: Self = clone(self)
        return copy._adopt(self._fitted().blank())

    def merge(self, other: BayesClassifier) -> Self:
        """A new classifier of both classifiers' rows, with this one's parameters."""
        copy: Self = clone(self)
        return copy._adopt(self._fitted().merged(other._fitted()))

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class, in the order of `classes_`."""
        X, model = self._table(X), self._fitted()
        priors = model.prior(self._priors(X, None))
        found = self._scored(X, lambda likelihoods: posterior(likelihoods, priors))
        return np.concatenate([np.zeros((0, len(priors))), *found])

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class of least risk. Unlike `decide`, it is never a further action."""
        X = self._table(X)
        predictor, classes = self._predictor(X), len(self.classes_)

        def best_class(block: Block) -> tuple[np.ndarray, InvalidCells]:
            decided = predictor.decide(block)
            further = decided.risks.shape[1] > classes
            chosen = cheapest(decided.risks[:, :classes]) if further else decided.chosen
            return chosen, decided.invalid

        chosen = _reporting(self._map(X, best_class))
        return self.classes_.take(np.concatenate([np.zeros(0, np.intp), *chosen]))

    def decide(
        self, X: Any, rule: str = "risk", loss: Any = None, priors: Any = None, risks: bool = False
    ) -> Any:
        """A frame of `decision`, `risk` and `p_<class>`, and with `risks` also `risk_<action>`.

        The frame is of X's kind, or Polars for an array. `loss` and `priors` stand in for the
        classifier's own; `priors="estimate"` takes the class mix from X itself.
        """
        X = self._table(X)
        annotator = Annotator(self._predictor(X, rule, loss, priors), risks)
        if not frames.is_lazy(X):
            return _annotated(annotator, priors is None and self.priors is None, X)
        work = partial(_annotated, annotator, False)  # one batch does not show the class mix
        if isinstance(X, pl.LazyFrame):
            schema = work(pl.DataFrame(schema=X.collect_schema())).schema
            return X.map_batches(
                work,
                schema=schema,
                streamable=True,
                projection_pushdown=False,
                predicate_pushdown=False,
            )
        return X.map_partitions(work, meta=work(X._meta))

    def explain(
        self, X: Any, rule: str = "risk", loss: Any = None, priors: Any = None
    ) -> list[Explanation]:
        """For each row, the evidence that adds up to its log odds, and what would flip it."""
        X = self._table(X)
        predictor = self._predictor(X, rule, loss, priors)

        def explained(block: Block) -> tuple[list[Explanation], InvalidCells]:
            decided = predictor.decide(block)
            return list(Reasoning(predictor, decided).explanations()), decided.invalid

        return [each for some in _reporting(self._map(X, explained, split=True)) for each in some]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its loss and priors, as JSON that `load` and the commands read."""
        store.save(self._fitted(), path)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        """A notebook shows a fitted model as tables, and an unfitted one as scikit-learn does."""
        if not self.__sklearn_is_fitted__():
            return str(estimator_html_repr(self))
        from minrisk.report.notebook import model_html

        return model_html(describe(self._fitted()))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _dataset(self, X: Any, y: Any, weights: Any) -> Dataset:
        if y is None:
            raise MinriskError("BayesClassifier requires y to be passed, but the target y is None.")
        series = isinstance(y, str | pl.Series) or backends.is_pandas_series(y)
        if not series and not hasattr(y, "dask"):
            y = column_or_1d(_array(y), warn=True)
        if isinstance(weights, np.ndarray | list) and len(weights) and not np.any(weights):
            raise MinriskError("The sample weights are all zero, which leaves no rows.")
        return frames.dataset_of(_checked(X), y, weights)

    def _first_counts(self, dataset: Dataset, known: list[Any]) -> ClassCounts:
        fit.check_kind(self.model)
        counts = ClassCounts.of(dataset, known)
        counts.report(dataset.target)
        counts.require(1, dataset.target)
        return counts

    def _first_fit(self, X: Any, dataset: Dataset, counts: ClassCounts) -> Self:
        # A position is one in X, which counts the label column too.
        columns = frames.header(X).columns if dataset.target else dataset.columns
        kinds = by_name(self.kinds or {}, columns)
        model, invalid = fit.fit(dataset, counts, self.model, kinds)
        invalid.report()
        return self._adopt(model)

    def _adopt(self, model: Model) -> Self:
        self._model = model
        self.classes_ = np.array(model.classes)
        self.n_features_in_ = model.schema.width
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.named:
            self.feature_names_in_ = np.array(list(model.schema.positions), dtype=object)
        return self

    def _fitted(self) -> Model:
        """The model, with the loss and priors that are set now."""
        check_is_fitted(self)
        priors = None if _estimated(self.priors) else self.priors
        if priors is not None and not isinstance(priors, Mapping):
            priors = dict(zip(self._model.classes, self._model.prior(priors).tolist(), strict=True))
        return replace(
            self._model, loss=as_loss(self.loss), priors=dict(priors) if priors else None
        )

    def _table(self, X: Any) -> Any:
        check_is_fitted(self)
        X = _checked(X)
        if not (is_frame(X) or frames.is_lazy(X)) and X.shape[1] != self.n_features_in_:
            raise MinriskError(
                f"X has {X.shape[1]} features, but BayesClassifier is expecting "
                f"{self.n_features_in_} features as input."
            )
        return X

    def _predictor(
        self, X: Any, rule: str = "risk", loss: Any = None, priors: Any = None
    ) -> Predictor:
        head, given = frames.header(X), None if loss is None else as_loss(loss)
        priors = self._priors(X, priors)
        return Predictor(
            self._fitted(), head.columns, head.named, loss=given, priors=priors, rule=rule
        )

    def _priors(self, X: Any, priors: Any) -> Any:
        if _estimated(self.priors if priors is None else priors):
            return estimate_priors(self._model, self._scored(X, lambda likelihoods: likelihoods))
        return priors

    def _scored(self, X: Any, finish: Callable[[Floats], Floats]) -> Iterator[Floats]:
        head = frames.header(X)
        encoder = Encoder(self._model.schema, head.columns, head.named)

        def score(block: Block) -> tuple[Floats, InvalidCells]:
            rows, invalid = encoder.encode(block)
            return finish(self._model.log_likelihoods(rows)), invalid

        return _reporting(self._map(X, score))

    def _map(self, X: Any, work: Callable[[Block], T], split: bool = False) -> Iterator[T]:
        return frames.map_blocks(work, X, self._model.rows_at_once(split))


def load(path: str | os.PathLike[str]) -> BayesClassifier:
    """Read a classifier from a file that `save` or `minrisk fit` wrote."""
    model = store.load(path)
    kinds = {c.name: c.kind for c in model.schema.columns if c.requested}
    loss = None if model.loss == Loss() else model.loss
    return BayesClassifier(model.kind, loss, model.priors, kinds or None)._adopt(model)


def _checked(X: Any) -> Any:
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


def _array(values: Any) -> np.ndarray:
    """Text stays objects, or NumPy would turn numbers and gaps beside it into `1.0` and `nan`."""
    array = np.asarray(values)
    if array.dtype.kind in "UT":
        array = np.asarray(values, dtype=object)
    return np.where(values.mask, np.nan, array) if np.ma.is_masked(values) else array


def _estimated(priors: Any) -> bool:
    return isinstance(priors, str) and priors == "estimate"


def _reporting(results: Iterator[tuple[T, InvalidCells]]) -> Iterator[T]:
    """The results, and at the end a warning about any cells that did not fit."""
    invalid = InvalidCells()
    for result, more in results:
        invalid += more
        yield result
    invalid.report()


def _annotated(annotator: Annotator, check_mix: bool, X: Any) -> Any:
    model = annotator.predictor.model
    results, drift = zip(*frames.map_blocks(annotator, X, model.rows_at_once()), strict=True)
    reduce(add, drift).report(model, check_mix)
    return like(X, pl.concat(results))
