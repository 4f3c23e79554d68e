"""Any scikit-learn classifier as a learner, so that it can be tested on the same folds as ours."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from minrisk.arrays import Floats
from minrisk.decision import as_loss
from minrisk.decision.policy import Policy
from minrisk.decision.prices import not_replaced
from minrisk.errors import MinriskError, listed, warn
from minrisk.table.data.blocks import Block, row_numbers
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.in_memory import is_frame
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.estimators.classifier import BayesClassifier
from minrisk.table.estimators.decide import amounts_of
from minrisk.table.estimators.inner import Inner, final_step, last_step_and_input, rows_of
from minrisk.table.estimators.losses import AROUND_THE_PIPELINE
from minrisk.table.estimators.min_risk import MinRiskClassifier
from minrisk.table.evaluate.held_out import Fitted, Learner, Scored, Task
from minrisk.table.evaluate.learners import from_probabilities
from minrisk.table.settings import has_goals

OURS = BayesClassifier, MinRiskClassifier
THRESHOLDS = FixedThresholdClassifier, TunedThresholdClassifierCV


class OtherLearner(Learner):
    """It is given its rows as the user has them: those of `X`, and for testing those of `test`."""

    _wanted: str  # in the refusal of anything else

    def __init__(self, estimator: Any, X: Any, test: Any) -> None:
        self._estimator = estimator
        if not self._is_suitable():
            raise MinriskError(f"{self._wanted}, not a {self.name}.")
        self._X = _collected(X)
        self._test = self._X if test is X else _collected(test)

    @property
    def name(self) -> str:
        return type(final_step(self._estimator)).__name__

    def _is_suitable(self) -> bool:
        fits = all(hasattr(self._estimator, method) for method in ("fit", "predict"))
        return fits and not isinstance(self._estimator, type)

    def _predictors(self, train: Dataset, task: Task) -> tuple[Any, Any]:
        """`X` and `test`, without the columns that have another role."""
        dropped = [train.target, train.weight, train.group, *task.left_out]
        test = _without_columns(self._test, [*dropped, task.table.target])
        return _without_columns(self._X, dropped), test


class OtherEstimator(OtherLearner):
    _wanted = "evaluate takes a classifier, such as BayesClassifier()"

    def fit(self, train: Dataset, counts: ClassCounts, task: Task) -> Fitted:
        rows, weights, groups = rows_of(train)
        labels = np.concatenate([c.classes(counts.positions) for c in train.chunks("Fitting")])
        labels = labels[labels >= 0]
        X, test = self._predictors(train, task)
        estimator = clone(self._estimator, safe=False)
        last = final_step(estimator)
        if isinstance(last, OURS) and has_goals(last):
            last.set_params(loss=task.loss)  # so that it prices for this loss
        inner = Inner(estimator, X, rows, np.array(counts.classes), labels, weights, groups)
        last = final_step(inner.estimator)
        has_own_rule = isinstance(last, THRESHOLDS) or not inner.has_probabilities
        if not inner.has_probabilities:
            warn(
                f"{self.name} gives no probabilities, so its predictions count as certain, and "
                "ignore the costs. MinRiskClassifier would give it some."
            )
        shares = np.bincount(labels, weights, len(counts.classes)) / weights.sum()
        prices = not_replaced(last._prices, task.policy.limits) if isinstance(last, OURS) else ()
        policy = Policy(task.loss, counts.classes, task.policy.rule, prices)
        ends_in_ours = isinstance(estimator, Pipeline) and isinstance(last, OURS)
        reads_amounts = ends_in_ours and as_loss(last.loss) == task.loss

        def probabilities(block: Block) -> Floats:
            given = inner.select(test, row_numbers(block))
            if inner.has_probabilities:
                return inner.probabilities(given)
            return np.eye(len(shares)).take(inner.predict(given), axis=0)

        by_costs = from_probabilities(probabilities, shares, task, prices)

        def score(block: Block) -> Scored:
            scored, given = by_costs(block), inner.select(test, row_numbers(block))
            if has_own_rule:
                return scored._replace(choices=replace(scored.choices, chosen=inner.predict(given)))
            if reads_amounts and policy.costs.columns:
                return _by_transformed_amounts(scored, policy, inner.estimator, given)
            return scored

        return Fitted(score, shares, has_own_rule=has_own_rule, prices=prices)


def _by_transformed_amounts(scored: Scored, policy: Policy, pipeline: Any, X: Any) -> Scored:
    """The choices of a pipeline whose last step reads the costs' columns after the other steps."""
    _, X = last_step_and_input(pipeline, X)
    true = scored.choices
    amounts, _ = amounts_of(policy.costs, X, len(true.chosen))
    if changed := [name for name in amounts if not np.allclose(amounts[name], true.amounts[name])]:
        warn(
            f"The pipeline changes {listed(changed)} before it decides, and so goes by other costs "
            f"than it incurs. {AROUND_THE_PIPELINE}"
        )
    choices = policy.choose(true.probabilities, amounts, scored.log_likelihoods)
    return scored._replace(choices=replace(choices, amounts=true.amounts))


def _collected(X: Any) -> Any:
    return X.collect() if isinstance(X, pl.LazyFrame) else X.tocsr() if hasattr(X, "tocsr") else X


def _without_columns(X: Any, columns: Sequence[str]) -> Any:
    if not is_frame(X) or not any(columns):
        return X
    frame = nw.from_native(X, eager_only=True)
    return frame.drop([name for name in frame.columns if str(name) in columns]).to_native()
