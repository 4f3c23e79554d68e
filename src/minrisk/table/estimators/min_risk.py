"""Any scikit-learn classifier, calibrated, and deciding at the least expected cost."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, column_or_1d, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats, Ints
from minrisk.decision import Loss, as_loss, posterior
from minrisk.decision.calibration import MOST_CELLS, Calibration
from minrisk.decision.policy import Policy
from minrisk.decision.prices import Price, still_valid
from minrisk.decision.pricing import Goals
from minrisk.decision.probabilities import check_probabilities
from minrisk.errors import MinriskError
from minrisk.table.data.in_memory import like
from minrisk.table.data.row_roles import checked_weights
from minrisk.table.estimators.decide import amounts_of, choices_for, decided_frame
from minrisk.table.estimators.recoding import loss_to_check
from minrisk.table.settings import DecideSettings


class MinRiskClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Makes any classifier cost-sensitive: calibrates it, and decides at the least expected cost.

    Parameters
    ----------
    estimator : a scikit-learn classifier or pipeline
        It needs `predict_proba` or, to be calibrated, `decision_function`. For one that is fitted
        already, give `sklearn.frozen.FrozenEstimator(model)`, and fit on rows that it has not seen.
    loss : Loss, or the costs for one
        Read at each decision, so changing it needs no new fit. Columns that it names are X's.
    calibrate : bool
        Learn, by cross-validation, how far the probabilities can be believed. Those that show no
        fault are left as they are.
    cv : a number of folds, a splitter, or the splits
        How rows are held out. A number gives seeded, stratified folds, which keep `groups` whole.
    limits, max_error : mappings
        As for `BayesClassifier`.

    A fit sets `estimator_`, which has learned from all the rows, `classes_` and `prices_`.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = [[n % 10] for n in range(200)], [n % 10 + n % 7 > 9 for n in range(200)]
    >>> clf = MinRiskClassifier(GaussianNB(), loss=Loss({True: {False: 9}})).fit(X, y)
    >>> clf.decide([[1], [5]])["decision"].to_list()
    [False, True]
    """

    def __init__(
        self,
        estimator: Any,
        loss: Any = None,
        calibrate: bool = True,
        *,
        cv: Any = 5,
        limits: Mapping[Any, float] | None = None,
        max_error: Mapping[Any, float] | None = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.calibrate = calibrate
        self.cv = cv
        self.limits = limits
        self.max_error = max_error

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the estimator on all the rows, and its calibration and prices on held-out ones."""
        if y is None:
            raise MinriskError(
                "MinRiskClassifier requires y to be passed, but the target y is None."
            )
        ways = ("predict_proba", "decision_function")[: 1 + bool(self.calibrate)]
        if not any(hasattr(self.estimator, way) for way in ways):
            raise MinriskError(f"{type(self.estimator).__name__} has no {' or '.join(ways)}.")
        X, y = indexable(X, column_or_1d(y, warn=True))
        check_classification_targets(y)
        weights = checked_weights(sample_weight, len(y))
        self.estimator_ = _fitted(self.estimator, X, y, weights)
        self.classes_ = np.asarray(self.estimator_.classes_)
        self._calibration, self._loss = Calibration.identity(len(self.classes_)), as_loss(self.loss)
        self._prices: tuple[Price, ...] = ()
        policy = self._policy(loss_to_check(self._loss, None, y))
        goals = Goals(policy.costs, self.limits, self.max_error)
        if not (self.calibrate or goals) or len(self.classes_) < 2:
            return self
        labels = self._positions(y)
        rows, chances = self._held_out(X, y, weights, groups)
        weights = np.ones(len(y)) if weights is None else weights
        if self.calibrate:
            some, drawn = _sampled(labels[rows], len(self.classes_))
            own = rows[some]
            self._calibration = Calibration.fit(
                chances[some],
                labels[own],
                weights[own],
                np.log(drawn),
                trusted=hasattr(self.estimator_, "predict_proba"),
            )
        if goals:
            amounts, _ = amounts_of(policy.costs, X, len(y))
            amounts = {name: values[rows] for name, values in amounts.items()}
            chances = self._calibration(chances)
            self._prices = goals.prices(
                chances, amounts, labels[rows], weights[rows], rows=weights.sum()
            )
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's calibrated probability of each class, in the order of `classes_`."""
        check_is_fitted(self)
        return self._calibration(_probabilities(self.estimator_, X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class of least risk. Unlike `decide`, it is never a further action."""
        chances = self.predict_proba(X)
        return self.classes_.take(choices_for(self._policy(None), chances, X).choices.best_class)

    def decide(
        self,
        X: Any,
        loss: Any = None,
        *,
        risks: bool = False,
        limits: Mapping[Any, float] | None = None,
        on_error: str = "stop",
    ) -> Any:
        """A frame of `decision`, `risk` and `p_<class>`, as `BayesClassifier.decide` gives it."""
        chances = self.predict_proba(X)
        settings = DecideSettings(limits=limits, on_error=on_error, risks=risks)
        return like(X, decided_frame(self._policy(loss, limits), chances, X, settings))

    @property
    def prices_(self) -> list[dict[str, Any]]:
        """What the fit adds to the loss to keep each of `limits` and `max_error`."""
        check_is_fitted(self)
        return [price.to_dict() for price in self._prices]

    @property
    def n_features_in_(self) -> int:
        """That of `estimator_`."""
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Those of `estimator_`."""
        return np.asarray(self.estimator_.feature_names_in_)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        if inner.classifier_tags:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
            tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
        return tags

    def _policy(self, loss: Any, limits: Mapping[Any, float] | None = None) -> Policy:
        given: Loss = as_loss(self.loss if loss is None else loss)
        prices = still_valid(self._prices, self._loss, given)
        return Policy(given, self.classes_.tolist(), prices=prices, limits=limits)

    def _positions(self, labels: Any) -> Ints:
        distinct, codes = np.unique(labels, return_inverse=True)
        known = self.classes_.tolist()
        if unknown := [label for label in distinct.tolist() if label not in known]:
            raise MinriskError(f"y has the class {unknown[0]!r}, which the estimator lacks.")
        return np.array([known.index(label) for label in distinct.tolist()])[codes]

    def _held_out(self, X: Any, y: Any, weights: Floats | None, groups: Any) -> tuple[Ints, Floats]:
        """Rows, and their probabilities by a fit that has seen their class but not them."""
        rows, chances = [np.zeros(0, int)], [np.zeros((0, len(self.classes_)))]
        for train, test in self._splits(X, y, groups):
            if weights is not None:
                train, test = train[weights[train] > 0], test[weights[test] > 0]
            test = test[np.isin(y[test], y[train])]
            if len(test) and len(np.unique(y[train])) > 1:
                own = None if weights is None else weights[train]
                fold = _fitted(self.estimator, self._rows(X, train, train), y[train], own)
                rows.append(test)
                chances.append(np.zeros((len(test), len(self.classes_))))
                found = _probabilities(fold, self._rows(X, test, train))
                chances[-1][:, self._positions(fold.classes_)] = found
        return np.concatenate(rows), np.concatenate(chances)

    def _rows(self, X: Any, rows: Ints, train: Ints) -> Any:
        """A precomputed kernel has a column for each row that is learned from."""
        X = _safe_indexing(X, rows)
        return _safe_indexing(X, train, axis=1) if get_tags(self).input_tags.pairwise else X

    def _splits(self, X: Any, y: Any, groups: Any) -> list[tuple[Ints, Ints]]:
        cv = self.cv
        if isinstance(cv, Integral) and int(cv) > 1:
            most = np.unique(y, return_counts=True)[1].max()
            if (folds := min(cv, most, cv if groups is None else len(np.unique(groups)))) < 2:
                return []
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            cv = kind(folds, shuffle=True, random_state=0)
        splits = check_cv(cv, y, classifier=True).split(X, y, groups)
        return [(np.asarray(train), np.asarray(test)) for train, test in splits]


def _fitted(estimator: Any, X: Any, y: Any, weights: Floats | None) -> Any:
    """A pipeline's weights go to its last step."""
    step = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
    return clone(estimator).fit(
        X, y, **{} if weights is None else {f"{step}sample_weight": weights}
    )


def _probabilities(estimator: Any, X: Any) -> Floats:
    """Scores are taken for log odds, which their calibration then corrects."""
    if hasattr(estimator, "predict_proba"):
        chances = np.asarray(estimator.predict_proba(X), dtype=float)
        check_probabilities(chances, estimator.classes_, "the estimator's row {}".format)
        return chances.clip(0, 1)
    scores = np.asarray(estimator.decision_function(X), dtype=float)
    return posterior(np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores, 1)


def _sampled(labels: Ints, classes: int) -> tuple[Ints, Floats]:
    """Enough rows to calibrate on, with rare classes whole, and the share drawn of each class."""
    sizes = np.bincount(labels, minlength=classes).clip(1)
    drawn = np.minimum(max(MOST_CELLS // classes**2, 10) / sizes, 1)
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < drawn[labels]), drawn
