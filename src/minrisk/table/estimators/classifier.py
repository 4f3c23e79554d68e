"""The table models as a scikit-learn classifier."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats
from minrisk.decision import Loss, as_loss, posterior
from minrisk.decision.prices import LAPSED, Price, goals_listed
from minrisk.decision.rules import log_posterior
from minrisk.errors import MinriskError, warn
from minrisk.files.bins import read_bins
from minrisk.table import api
from minrisk.table.data.in_memory import Labels
from minrisk.table.estimators.base import BayesEstimator
from minrisk.table.estimators.losses import check_loss, loss_at_fit
from minrisk.table.estimators.regressor import BayesRegressor
from minrisk.table.estimators.validation import (
    by_column_name,
    checked_dataset,
    checked_like_training,
)
from minrisk.table.explain.explanations import Explanation
from minrisk.table.explain.points import scorecard_parameters
from minrisk.table.features.schema import Schema
from minrisk.table.model import store
from minrisk.table.model.model import Model
from minrisk.table.settings import DecideSettings, FitSettings, has_goals, is_estimate


class BayesClassifier(ClassifierMixin, BayesEstimator):  # type: ignore[misc]
    """A cost-sensitive classifier: learns probabilities, and decides at the least expected cost.

    Parameters
    ----------
    model : "auto", "counts", "scorecard", "naive" or "gaussian"
        `auto` weighs its evidence, so that its probabilities can be believed, and on a long table
        boosts trees on what is left. `counts` is the same without the trees, and faster.
        `scorecard` gives points for a few bins of each column. `naive` and `gaussian` are the
        textbook models.
    loss : Loss, or the costs for one
        What each action costs under each true class. By default every error costs 1.
    priors : sequence, or mapping by class
        How common the classes are where the model is used. By default, as in training.
    kinds : mapping from column name or position
        "category", "number", "text", "date" or "ignore", in place of the guess.
    probabilities : mapping from class to column
        Where X has another model's probabilities. Their calibration is then all that is learned,
        whatever `model` and `kinds` are. One class may go without a column.
    limits : mapping from action to a share of the rows
        The fit finds, on held-out rows, the price that keeps each limit on average, so that rows
        can be decided one at a time. An int is so many of the rows that are learned from.
    max_error : mapping from class to a share of its rows
        The fit raises the cost of missing each such class until, with 95% probability, no more
        than that share is taken for another class.
    budget_per_row : number
        The fit finds the price of money at which the actions spend so much for an average row.
    rising : mapping from column name or position to a class
        For a scorecard: as the column grows, the probability of that class never falls.
    bins : a file, a frame or a list of rows
        For a scorecard: a table of points, as `show -o` writes it, whose columns keep its bins.
    special, order : mappings from column name or position to a list
        For a scorecard: codes that each get a bin outside the order; levels from the lowest up.
    round_points : bool
        For a scorecard: give whole points, by which the model then decides.
    time, half_life : column name; a number, a timedelta or text such as "90d"
        A row counts half for each half-life by which its time lies before the latest, also in
        `partial_fit`. That column is no predictor, unless `kinds` names it.
    treatment, propensity : column names
        Where X is a log, the action that each row got, and perhaps its chance of that. The fit
        learns how each action changes the outcome, and `decide` chooses among them. `predict` and
        `predict_proba` tell what would happen under the control.
    bags : int
        Fit so many models, each without one fold of the rows, and average their log odds. That
        lets `decide` give an `interval`. 8 suits most tables.

    Attributes
    ----------
    classes_ : array
        The sorted labels.
    prices_ : list of dict
        The price of each limit, cap and budget. They apply only under the loss that they were
        found for.
    n_features_in_, feature_names_in_ : int, array
        The number of columns and, if they had any, their names.

    Notes
    -----
    `loss` and `priors` are read at each decision, so changing them needs no new fit.

    Examples
    --------
    >>> import polars as pl
    >>> X = pl.DataFrame({"sky": ["clear", "clear", "dark", "dark"], "wind": [2, 4, 3, 9]})
    >>> clf = BayesClassifier("naive", loss=Loss({"rain": {"dry": 5}}))
    >>> clf.fit(X, ["dry", "dry", "dry", "rain"]).decide(X)["decision"].to_list()
    ['dry', 'dry', 'dry', 'rain']
    """

    _noun = "classifier"

    def __init__(
        self,
        model: str = "auto",
        loss: Any = None,
        priors: Any = None,
        kinds: Mapping[Any, str | None] | None = None,
        *,
        probabilities: Mapping[Any, str] | None = None,
        limits: Mapping[Any, float] | None = None,
        max_error: Mapping[Any, float] | None = None,
        budget_per_row: float | None = None,
        rising: Mapping[Any, Any] | None = None,
        bins: Any = None,
        special: Mapping[Any, Any] | None = None,
        order: Mapping[Any, Any] | None = None,
        round_points: bool = False,
        time: str | None = None,
        half_life: Any = None,
        treatment: str | None = None,
        propensity: str | None = None,
        bags: int | None = None,
    ) -> None:
        self.model = model
        self.loss = loss
        self.priors = priors
        self.kinds = kinds
        self.probabilities = probabilities
        self.limits = limits
        self.max_error = max_error
        self.budget_per_row = budget_per_row
        self.rising = rising
        self.bins = bins
        self.special = special
        self.order = order
        self.round_points = round_points
        self.time = time
        self.half_life = half_life
        self.treatment = treatment
        self.propensity = propensity
        self.bags = bags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn afresh, and return the classifier.

        Parameters
        ----------
        X : frame, array or sparse matrix
            The rows to learn from.
        y : a class for each row, or a column's name
            A column that is named, here or below, is no predictor.
        sample_weight : a number for each row, or a column's name
            A row of weight 2 counts as two rows.
        groups : a value for each row, or a column's name
            Which rows belong together, as a customer's do, so that the model holds for new groups.
        """
        dataset = checked_dataset(X, y, sample_weight, groups)
        loss = loss_at_fit(self, X, y)
        settings = replace(self._fit_settings(X, dataset), loss=loss)
        fewest = 1 if settings.name in ("naive", "gaussian") else 2  # their shards need no plan
        model = api.fit(dataset, settings, fewest_classes=fewest)
        if len(model.classes) < 2:
            warn("There is only one class. Add rows of another with `partial_fit` or `merge`.")
        return self._adopt(model)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn online: add rows under the first call's plan. New classes may come at any time."""
        known = [] if classes is None else list(Labels.of(np.array(classes, dtype=object)).values)
        if self.__sklearn_is_fitted__():
            dataset = self._more_rows(X, y, sample_weight)
            model = self._model.with_loss(as_loss(self.loss))
            model = replace(model, priors=self._fitted().priors) if model.prices else model
            return self._adopt(api.update(model, dataset, known))
        if self.probabilities or has_goals(self) or self.time or self.treatment:
            return self.fit(X, y, sample_weight)
        dataset = checked_dataset(X, y, sample_weight)
        # The loss and priors are not checked yet, since they may name classes that are to come.
        settings = replace(self._fit_settings(X, dataset), loss=Loss(), priors=None)
        return self._adopt(api.fit(dataset, settings, known, fewest_classes=1))

    def forget(self, keep: float = 0.5) -> Self:
        """A new classifier, in which every row so far counts for `keep` of what it did.

        Follow it with `partial_fit`, whose rows also weigh the evidence again if they call for it.
        """
        faded = super().forget(keep)
        if caps := [price for price in self._prices if price.on_errors and not price.lapsed]:
            warn(f"{LAPSED.format(goals_listed(caps))} Enough rows in `partial_fit` renew it too.")
        return faded

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class, in the order of `classes_`."""
        X = checked_like_training(self, X)
        return api.posteriors(self._model, X, self.priors, posterior)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`, which stay finite where a probability rounds to 0."""
        X = checked_like_training(self, X)
        return api.posteriors(self._model, X, self.priors, log_posterior)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class of least risk or, where actions have their own names, the likeliest."""
        X = checked_like_training(self, X)
        check_loss(self)
        return self.classes_.take(api.best_classes(self._model, X, self._decide_settings()))

    def decide(
        self,
        X: Any,
        rule: str = "risk",
        loss: Any = None,
        priors: Any = None,
        risks: bool = False,
        *,
        reasons: int = 0,
        limits: Mapping[Any, float] | None = None,
        budget: float | None = None,
        on_error: str = "stop",
        reasons_for: Any = None,
        reason_codes: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        interval: float | None = None,
    ) -> Any:
        """A frame of `decision`, `risk` and `p_<class>`; for one row as a mapping, a dict of them.

        The frame is of X's kind, or Polars for an array. With a `treatment`, the probabilities are
        `p_<class>_if_<action>`.

        Parameters
        ----------
        X : frame, array or mapping
            The rows to decide.
        rule : "risk", "posterior", "map" or "ml"
            `risk` takes the least expected cost, and the others a class, whatever it costs.
        loss, priors
            In place of the classifier's own. `priors="estimate"` takes the class mix from X.
        risks : bool
            Add `risk_<action>`, and for each limit `price_<action>`: what one more row would save.
        reasons : int
            Add so many columns, from `reason_1` on.
        limits : mapping from action to a share or a number of the rows
            The most that may get it, as in `{"review": 0.05, "call": 500}`.
        budget : number
            The most that the actions may spend in all, by the loss's `spend`.
        on_error : "stop" or "skip"
            With `skip`, a row that lacks an amount that its costs need has no decision.
        reasons_for : a class or an action
            Give only the reasons towards it, whatever is decided.
        reason_codes : mapping from column to wording, or the path of a file of them
            For a scorecard, a column may map its bins to wordings, with None for the other bins.
        interval : a level, such as 0.9
            With `bags`: add `p_<class>_low`, `p_<class>_high` and `agreement`, the chance that
            another training table would give the same decision. They show the luck of the
            training rows, and not the model's bias.
        """
        return self._decide(
            X,
            loss=self.loss if loss is None else loss,
            priors=self.priors if priors is None else priors,
            rule=rule,
            limits=limits,
            on_error=on_error,
            risks=risks,
            reasons=reasons,
            reasons_for=reasons_for,
            reason_codes=reason_codes,
            budget=budget,
            interval=interval,
        )

    def explain(
        self,
        X: Any,
        rule: str = "risk",
        loss: Any = None,
        priors: Any = None,
        *,
        interval: float | None = None,
    ) -> list[Explanation]:
        """For each row, the evidence that adds up to its log odds, and what would flip it.

        With a `treatment`, each has instead the action's `effect` on the probability of a class.
        That of a `typical` row, and each reason's, add up to it. With `bags`, each has its
        `agreement` and `intervals`, whose level is `interval` or else 0.9.
        """
        loss = as_loss(self.loss if loss is None else loss)
        priors = self.priors if priors is None else priors
        return self._explain(X, DecideSettings(loss, priors, rule, interval=interval))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.model != "scorecard"
        return tags

    @property
    def _prices(self) -> tuple[Price, ...]:
        return self._model.prices

    def _adopt(self, model: Model) -> Self:
        self.prices_ = [price.to_dict() for price in model.prices]
        self.classes_ = np.array(model.classes)
        # The parameters hold the loss and the priors. Prices keep the loss that they are for.
        loss = model.loss if model.prices else Loss()
        return super()._adopt(replace(model, loss=loss, priors=None))

    def _fitted(self) -> Model:
        """The model, with the loss and priors that are set now."""
        check_is_fitted(self)
        priors = self.priors
        if isinstance(priors, Mapping):
            priors = dict(priors) or None
        elif priors is not None and not is_estimate(priors):
            priors = dict(zip(self._model.classes, self._model.prior(priors).tolist(), strict=True))
        return replace(self._model.with_loss(as_loss(self.loss)), priors=priors)

    def _fit_settings(self, X: Any, dataset: api.Dataset) -> FitSettings:
        examples = {"rising": "'good'", "special": "[-9]", "order": "['low', 'high']"}
        for name, value in examples.items():
            if not hasattr(getattr(self, name) or {}, "items"):
                raise MinriskError(f"{name} must map each column, as in {{'income': {value}}}.")
        names = (field.name for field in fields(FitSettings) if field.name != "unit_costs")
        given = {name: getattr(self, name) for name in names}
        given |= {name: by_column_name(given[name], X, dataset) for name in ("kinds", *examples)}
        given["bins"] = {} if self.bins is None else read_bins(self.bins)
        given["loss"] = as_loss(self.loss)
        return FitSettings(**given)

    def _decide_settings(self) -> DecideSettings:
        return DecideSettings(as_loss(self.loss), self.priors)


def load(path: str | os.PathLike[str]) -> Any:
    """The classifier, regressor or mixture in a file that `save` or `minrisk fit` wrote."""
    name = os.fspath(path)
    document = store.opened(store.read(path), name)
    if document.get("model") == store.MIXTURE:
        from minrisk.table.estimators.mixture import Mixture
        from minrisk.table.mixture.model import from_document

        mixture = store.decoded(document, name, from_document)
        return Mixture(len(mixture.clusters), _requested(mixture.schema) or None)._adopt(mixture)
    model = store.decoded(document, name, store.from_document)
    kinds = _requested(model.schema)
    if model.kind == api.AMOUNT:
        reg = BayesRegressor(**vars(model.unit_costs), kinds=kinds or None)
        if model.decay:
            reg.time, reg.half_life = model.decay.ordering.column, model.decay.half_life
        return reg._adopt(model)
    loss = None if model.loss == Loss() else model.loss
    clf = BayesClassifier(
        model.kind, loss, model.priors, kinds or None, bags=len(model.bags) or None
    )
    clf.limits = {p.label: p.share for p in model.prices if p.on_action} or None
    clf.max_error = {p.label: p.share for p in model.prices if p.on_errors} or None
    clf.budget_per_row = next((p.share for p in model.prices if p.on_spend), None)
    if model.decay:
        clf.time, clf.half_life = model.decay.ordering.column, model.decay.half_life
    clf.set_params(**scorecard_parameters(model))
    if model.effects:
        assignment = model.effects.assignment
        clf.treatment, clf.propensity = assignment.column, assignment.propensity or None
    if given := model.schema.given:
        named = (label for k, label in enumerate(model.classes) if k != given.rest)
        probabilities = dict(zip(named, given.columns, strict=True))
        clf.set_params(model="auto", kinds=None, probabilities=probabilities)
    return clf._adopt(model)


def _requested(schema: Schema) -> dict[str, str]:
    return {column.name: column.kind for column in schema.columns if column.requested}
