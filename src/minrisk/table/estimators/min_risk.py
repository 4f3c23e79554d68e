"""Any scikit-learn classifier, calibrated, and deciding at the least expected cost."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, Self

import numpy as np
from polars.exceptions import PolarsError
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, column_or_1d, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats, Ints
from minrisk.decision import Costs, Loss, as_loss
from minrisk.decision.calibration import Calibration
from minrisk.decision.metrics import Weights
from minrisk.decision.policy import Policy
from minrisk.decision.prices import Price, still_valid
from minrisk.decision.pricing import Goals
from minrisk.errors import MinriskError
from minrisk.table.data.blocks import row_numbers
from minrisk.table.data.in_memory import like
from minrisk.table.data.row_roles import checked_weights
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.estimators.decide import amounts_of, choices_for, decided_frame
from minrisk.table.estimators.inner import Inner, final_step, has_treatment, rows_of
from minrisk.table.estimators.losses import check_loss, loss_at_fit
from minrisk.table.estimators.scales import Scale, read
from minrisk.table.estimators.validation import checked_dataset, checked_splits
from minrisk.table.evaluate import splits
from minrisk.table.evaluate.pricing import HeldOutSample
from minrisk.table.learn.observations import Observations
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
        How rows are held out. A number gives seeded, stratified folds, which keep `groups`
        and copies of a row whole.
    limits, max_error, budget_per_row
        As for `BayesClassifier`.

    Attributes
    ----------
    estimator_ : estimator
        A copy that has learned from all the rows.
    classes_ : array
        The sorted labels.

    Examples
    --------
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
        budget_per_row: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.calibrate = calibrate
        self.cv = cv
        self.limits = limits
        self.max_error = max_error
        self.budget_per_row = budget_per_row

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the estimator on all the rows, and its calibration and prices on held-out ones."""
        if y is None:
            raise MinriskError(
                "MinRiskClassifier requires y to be passed, but the target y is None."
            )
        if has_treatment(self.estimator):
            raise MinriskError(
                "MinRiskClassifier cannot take a model of effects, whose own `decide` takes costs."
            )
        X, y = indexable(X, column_or_1d(y, warn=True))
        check_classification_targets(y)
        weights = checked_weights(sample_weight, len(y))
        self.classes_ = np.unique(y)
        if isinstance(final_step(self.estimator), FrozenEstimator):  # it may know more
            self.classes_ = np.union1d(self.classes_, self.estimator.classes_)
        labels, classes = self.classes_.searchsorted(y), self.classes_.tolist()
        inner = Inner(self.estimator, X, None, self.classes_, labels, weights, groups)
        ways = ("predict_proba", "decision_function")[: 1 + bool(self.calibrate)]
        if not any(hasattr(inner.estimator, way) for way in ways):
            raise MinriskError(f"{inner.name} has no {' or '.join(ways)}.")
        totals = np.bincount(labels, weights, len(classes))
        if unknown := [classes[k] for k in np.setdiff1d(np.flatnonzero(totals), inner.known)]:
            raise MinriskError(f"y has the class {unknown[0]!r}, which the estimator lacks.")
        self._inner, self.estimator_, self._loss = inner, inner.estimator, as_loss(self.loss)
        self._calibration = Calibration.identity(len(classes))
        self._prices: tuple[Price, ...] = ()
        costs = Costs(loss_at_fit(self, X, y), classes)
        goals = Goals(costs, self.limits, self.max_error, self.budget_per_row)
        calibrates = self.calibrate and len(classes) > 1
        self._scale = Scale.of(inner, X, np.arange(len(y))) if calibrates else None
        if not (self.calibrate or goals) or len(classes) < 2:
            return self
        amounts = amounts_of(costs, X, len(y))[0] if goals else {}
        sample = HeldOutSample(len(classes), amounts)
        for rows, held, chances in self._held_out(X, y, weights, groups):
            sample.add(labels[rows], held, chances, {n: each[rows] for n, each in amounts.items()})
        chances = sample.probabilities
        if self.calibrate:
            trusted = inner.has_probabilities
            self._calibration = Calibration.fit(
                chances, sample.labels, sample.weights, sample.totals, trusted=trusted
            )
            chances[:] = self._calibration(chances)
        if goals:
            self._prices = sample.prices(goals, totals / totals.sum(), float(totals.sum()))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's calibrated probability of each class, in the order of `classes_`."""
        check_is_fitted(self)
        return self._calibration(read(self._inner, X, self._scale, self._scale))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class of least risk or, where actions have their own names, the likeliest."""
        chances = self.predict_proba(X)
        check_loss(self)
        policy = self._policy(None)
        return self.classes_.take(policy.best_class(choices_for(policy, chances, X).choices))

    def decide(
        self,
        X: Any,
        loss: Any = None,
        *,
        risks: bool = False,
        limits: Mapping[Any, float] | None = None,
        budget: float | None = None,
        on_error: str = "stop",
    ) -> Any:
        """A frame of `decision`, `risk` and `p_<class>`, as `BayesClassifier.decide` gives it."""
        chances = self.predict_proba(X)
        settings = DecideSettings(on_error=on_error, risks=risks)
        policy = self._policy(loss, limits, budget)
        decided = choices_for(policy, chances, X, settings.on_error)
        return like(X, decided_frame(policy, decided, settings))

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

    def _policy(self, loss: Any, limits: Any = None, budget: Any = None) -> Policy:
        given: Loss = as_loss(self.loss if loss is None else loss)
        prices = still_valid(self._prices, self._loss, given)
        return Policy(given, self.classes_.tolist(), prices=prices, limits=limits, budget=budget)

    def _held_out(
        self, X: Any, y: Any, weights: Floats | None, groups: Any
    ) -> Iterator[tuple[Ints, Weights, Floats]]:
        """Rows, their weights, and their probabilities by a fit that has seen only their class."""
        if (holdout := self._holdout(X, y, weights, groups)) is None:
            return
        labels = self.classes_.searchsorted(y)
        for fold, train in enumerate(holdout.trains):
            rows, own, _ = rows_of(train)
            if len(np.unique(labels[rows])) < 2:
                continue
            among = None if groups is None else np.asarray(groups)[rows]
            inner = Inner(self.estimator, X, rows, self.classes_, labels[rows], own, among)
            scale = self._scale and Scale.of(inner, X, rows, always=True)
            for block, _, held in holdout.held_out(fold):
                seen = np.flatnonzero(np.isin(labels[row_numbers(block)], inner.known))
                if len(rows := row_numbers(block)[seen]):
                    chances = read(inner, inner.select(X, rows), scale, self._scale)
                    yield rows, held.take(seen), chances

    def _holdout(
        self, X: Any, y: Any, weights: Floats | None, groups: Any
    ) -> splits.Holdout | None:
        """Folds of the rows' positions, or None if there are too few rows to hold any out."""
        labels, observations = self.classes_.searchsorted(y), Observations()
        together = groups
        with suppress(ValueError, TypeError, PolarsError):  # X may be no table, as images are not
            table = checked_dataset(X, labels, weights, groups)
            found = Observations.of(table, ClassCounts.of(table), {})
            if found.twins:
                blocks = (chunk.load(None) for chunk in checked_dataset(X, labels).chunks(""))
                together = np.concatenate([np.asarray(found.groups(block)) for block in blocks])
            observations = Observations(by_count=found.by_count)
        positions = checked_dataset(np.zeros((len(y), 1)), labels, weights, together)
        counts, cv = ClassCounts.of(positions), self.cv
        if isinstance(cv, Integral) and int(cv) > 1:
            units = counts.rows.sum() if together is None else len(set(together))
            folds = int(min(int(cv), units))
            return splits.by_folds(positions, counts, folds, observations) if folds > 1 else None
        if isinstance(cv, Iterator):  # it gives its splits only once
            if getattr(self, "_given_splits", [None])[0] is not cv:
                self._given_splits = cv, list(cv)
            cv = self._given_splits[1]
        pairs = checked_splits(cv, X, y, groups)
        return splits.by_splits(positions, counts, pairs, observations)
