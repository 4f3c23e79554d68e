"""`minrisk.evaluate`: what a classifier's decisions cost on rows that it has not seen."""

import os
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_dask_dataframe
from sklearn.base import clone, is_regressor

from minrisk.decision import Loss, as_loss
from minrisk.decision.labels import by_label
from minrisk.decision.limits import as_share, checked_limit
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import MinriskError
from minrisk.files import Batch, find_column
from minrisk.plain import plain
from minrisk.table import api
from minrisk.table.data import frames
from minrisk.table.data.blocks import row_numbers
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.in_memory import Labels
from minrisk.table.data.row_roles import cells_beside
from minrisk.table.data.segments import Segmenter
from minrisk.table.estimators.classifier import BayesClassifier
from minrisk.table.estimators.inner import final_step, has_treatment
from minrisk.table.estimators.other_regressors import OtherRegressor
from minrisk.table.estimators.others import OURS, OtherEstimator
from minrisk.table.estimators.regressor import BayesRegressor
from minrisk.table.estimators.validation import checked_dataset, checked_splits, checked_table
from minrisk.table.evaluate.amounts.result import AmountEvaluation, AmountEvaluations
from minrisk.table.evaluate.effects import PolicyEvaluation
from minrisk.table.evaluate.held_out import Learner
from minrisk.table.evaluate.result import Evaluation, Evaluations
from minrisk.table.evaluate.splits import total_weight
from minrisk.table.settings import DecideSettings, EvaluateSettings, FitSettings


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    loss: Any = None,
    groups: Any = None,
    by: Any = None,
    *,
    sample_weight: Any = None,
    rule: str = "risk",
    limits: Mapping[Any, float] | None = None,
    budget: float | None = None,
    folds: Any = None,
    test: tuple[Any, Any] | None = None,
    time: str | None = None,
    since: Any = None,
    predictions: str | os.PathLike[str] | None = None,
    propensity: str | None = None,
    under: float | str | None = None,
    over: float | str | None = None,
    step: float | None = None,
) -> Evaluation | Evaluations | PolicyEvaluation | AmountEvaluation | AmountEvaluations:
    """Cross-validate an estimator's decisions, as `minrisk evaluate` does. It is not changed.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor, or a dict of them
        Its probabilities are decided at the least expected cost. Several are tested on the same
        rows, and compared in pairs. Ours keep their own `limits` and `max_error`, as each
        fold's fit prices them.
    X, y : as for `BayesClassifier.fit`
        `y`, `groups`, `by` and `sample_weight` may each name a column of X.
    loss : Loss, or the costs for one
        By default that of minrisk's classifiers among the estimators, or else 1 for every error.
    groups : one value for each row
        Rows that share one, as a customer's do, are held out together.
    by : one value for each tested row
        Also give the figures of each segment.
    sample_weight : one number for each row
        It counts in the fit and in every figure.
    rule : "risk", "map" or "ml"
        How to decide.
    limits : mapping by action
        At most so many of the tested rows get it: a float is a share, an int a number.
    budget : number
        The most that the actions may spend on all the tested rows together.
    folds, test, time : at most one of them
        In place of five folds: their number, a scikit-learn splitter or its splits; a test set as
        `(X, y)`; or the column that orders the rows, to test on those `since` a date or a number.
        By default that is the last quarter.
    predictions : path
        Write the held-out rows here, with their decisions and probabilities.
    propensity : column name
        For a classifier with a `treatment`: each row's chance of the action that it got. The
        result's `cost` is then the policy's, estimated from the log.
    under, over, step : as for `BayesRegressor`
        For regressors: by default those of minrisk's among them. Another library's is decided by
        its prediction plus the errors that it made on held-out rows.

    Examples
    --------
    >>> X, y = [[n % 7] for n in range(70)], [n % 7 > 2 for n in range(70)]
    >>> evaluate(BayesClassifier("naive"), X, y).auc
    1.0
    """
    several = estimator if isinstance(estimator, Mapping) else {"": estimator}
    if len({str(name) for name in several}) < max(len(several), 1):
        raise MinriskError("Give at least one estimator, and each a name of its own.")
    if test is not None and not (isinstance(test, tuple) and len(test) == 2):
        raise MinriskError("Give the test set as a pair: test=(X_test, y_test).")
    tested = X if test is None else test[0]
    if is_dask_dataframe(X) or is_dask_dataframe(tested):
        raise MinriskError("evaluate works on one machine. Give a Polars LazyFrame, or a sample.")
    is_amount = any(
        hasattr(e, "__sklearn_tags__") and not isinstance(e, type) and is_regressor(e)
        for e in several.values()
    )
    dataset = checked_dataset(X, y, sample_weight, groups, is_amount)
    other = test and checked_dataset(
        *test, dataset.weight or None, dataset.group or None, is_amount
    )
    by = by if by is None or isinstance(by, str) else _segmenter(by, tested)
    settings = EvaluateSettings(
        _folds(folds, X, y, groups, is_amount), time, since, by, predictions
    )
    costs = UnitCosts(under, over, step)
    if is_amount:
        if propensity is not None:
            raise MinriskError("A model of an amount has no treatment, and takes no propensity.")
        loss, costs = None if loss is None else as_loss(loss), _own_unit_costs(several, costs)
        deciding = DecideSettings(loss, None, rule, limits, budget=budget, unit_costs=costs)
        regressors = {str(n): _regressor(each, X, tested, dataset) for n, each in several.items()}
        each = api.evaluate_amounts(dataset, regressors, deciding, settings, other or None)
        named = dict(zip(several, each.values(), strict=True))
        return AmountEvaluations(named) if isinstance(estimator, Mapping) else named[""]
    learners = {str(name): _learner(each, X, tested, dataset) for name, each in several.items()}
    loss = _own_loss(several) if loss is None else as_loss(loss)
    deciding = DecideSettings(
        loss, _own_priors(several), rule, limits, budget=budget, unit_costs=costs
    )
    if propensity is not None or any(map(has_treatment, several.values())):
        if not isinstance(fitting := learners.get(""), FitSettings):
            raise MinriskError(
                "Effects are evaluated for one BayesClassifier with a treatment, outside any "
                "pipeline or dictionary. Its figures include every single action's."
            )
        if propensity is not None:
            fitting = replace(fitting, propensity=propensity)
        return api.evaluate_one(dataset, fitting, deciding, settings, other or None)
    found = api.evaluate(dataset, learners, deciding, settings, other or None)
    if isinstance(estimator, Mapping):
        return Evaluations(list(estimator), found)
    return Evaluation(found.models[""])


def _learner(estimator: Any, X: Any, tested: Any, dataset: Dataset) -> FitSettings | Learner:
    if isinstance(estimator, OURS) and isinstance(estimator.limits, Mapping):
        # A number of rows is meant of all of them, and a fold learns from fewer.
        rows = total_weight(dataset)
        shares = {a: as_share(checked_limit(a, n), rows) for a, n in estimator.limits.items()}
        estimator = clone(estimator).set_params(limits=shares)
    if type(estimator) is not BayesClassifier:  # a subclass may fit in its own way
        return OtherEstimator(estimator, X, tested)
    return estimator._fit_settings(X, dataset)


def _regressor(
    estimator: Any, X: Any, tested: Any, dataset: Dataset
) -> FitSettings | OtherRegressor:
    if type(estimator) is BayesRegressor:
        return estimator._fit_settings(X, dataset)
    return OtherRegressor(estimator, X, tested)


def _own_unit_costs(estimators: Mapping[Any, Any], given: UnitCosts) -> UnitCosts:
    ours = [
        step for step in map(final_step, estimators.values()) if isinstance(step, BayesRegressor)
    ]
    found = {given.over_defaults(each._costs()) for each in ours if each._costs()}
    if len(found) > 1:
        raise MinriskError("The regressors have different costs. Give those to compare under.")
    return found.pop() if found else given


def _folds(folds: Any, X: Any, y: Any, groups: Any, is_amount: bool) -> Any:
    """The number of folds, or else each one's positions to learn from and to test on."""
    if folds is None or isinstance(folds, Integral):
        return folds
    labels, groups = (_values(each, X) for each in (y, groups))
    # As codes, since a splitter cannot sort text among blanks.
    codes = np.zeros(len(labels), int) if is_amount else Labels.of(labels).codes
    return checked_splits(folds, codes[:, None], codes, groups)


def _values(given: Any, X: Any) -> Any:
    """Values that stand beside X, or are in the column of it that they name, as an array."""
    if not isinstance(given, str):
        return given if given is None else np.ravel(given)
    column = nw.from_native(X).lazy().select(find_column(given, frames.header(X).columns))
    return column.collect().to_numpy()[:, 0]


def _own_loss(estimators: Mapping[Any, Any]) -> Loss:
    """Other libraries have a `loss` too, which is no cost."""
    ours = [step for step in map(final_step, estimators.values()) if isinstance(step, OURS)]
    losses = [as_loss(each.loss) for each in ours if each.loss is not None]
    if any(each != losses[0] for each in losses):
        raise MinriskError("The estimators have different losses. Give the one to compare under.")
    return losses[0] if losses else Loss()


def _own_priors(estimators: Mapping[Any, Any]) -> Any:
    given = [each.priors for each in estimators.values() if type(each) is BayesClassifier]
    given = [priors for priors in given if priors is not None]
    if any(
        plain(by_label(each) or each) != plain(by_label(given[0]) or given[0]) for each in given
    ):
        raise MinriskError("The estimators have different priors, so their costs do not compare.")
    return given[0] if given else None


def _segmenter(values: Any, X: Any) -> Segmenter:
    """Segments by values that stand beside the table, as a protected attribute often does."""
    name = str(getattr(values, "name", None) or "segment")
    cells = Batch(cells_beside(values, frames.height(checked_table(X)), "segment").to_frame(name))
    found = Segmenter.of(cells, name)
    places = found.places(cells)
    return replace(found, places=lambda block: places[row_numbers(block)])
