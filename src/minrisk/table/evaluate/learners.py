"""The learners that need no scikit-learn: our models, and probabilities from elsewhere."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Floats, ratio
from minrisk.decision import class_priors, posterior
from minrisk.decision.policy import Policy
from minrisk.decision.prices import Price, not_replaced
from minrisk.decision.pricing import Goals
from minrisk.errors import MinriskError, listed, quoted
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.decay import Decay
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.evaluate.held_out import Fitted, Scored, Task
from minrisk.table.evaluate.pricing import KEPT_VALUES, fit_prices
from minrisk.table.features.encoder import InvalidCells
from minrisk.table.features.given import GivenColumns
from minrisk.table.learn.observations import Observations
from minrisk.table.learn.train import train
from minrisk.table.predict.costs import CostReader, plain_numbers
from minrisk.table.predict.predictor import Predictor
from minrisk.table.settings import DecideSettings, FitSettings


@dataclass(frozen=True)
class OwnModel:
    """Fits as `api.fit` would by these settings, under the task's loss and priors."""

    settings: FitSettings

    @property
    def name(self) -> str:
        return self.settings.name

    def fit(self, rows: Dataset, counts: ClassCounts, task: Task) -> Fitted:
        settings = replace(self.settings, loss=task.loss, priors=task.priors)
        settings = settings.leaving_out(task.left_out)
        _goals(task, settings.limits, settings.max_error, settings.budget_per_row)
        if decay := Decay.of(rows, settings.time, settings.half_life):
            rows, settings = decay.applied(rows), settings.leaving_out([decay.ordering.column])
            counts = ClassCounts.of(rows, counts.classes)
        model, invalid, _ = train(rows, counts, settings)
        with _of_a_fold():
            if model.arms and len(model.arms) != len(task.policy.costs.actions):
                raise MinriskError(f"only {listed(model.arms)} were tried. Hold out other rows.")
            model = fit_prices(model, rows, counts, settings)
        model = replace(model, prices=not_replaced(model.prices, task.policy.limits))
        deciding = DecideSettings(rule=task.policy.rule)
        predictor = Predictor(model, task.table.columns, task.table.named, deciding)
        return Fitted(
            partial(_predicted, predictor), model.shares, model, invalid, prices=model.prices
        )


@dataclass(frozen=True)
class Given:
    """The columns that hold `probabilities`, as they are, and so under any priors too."""

    probabilities: Mapping[Any, str]
    max_error: Mapping[Any, float] | None = None
    budget_per_row: float | None = None
    name: str = "given"

    def fit(self, rows: Dataset, counts: ClassCounts, task: Task) -> Fitted:
        columns = GivenColumns.among(task.table.columns, self.probabilities, counts.classes)
        shares = counts.rows.sum(axis=0) / counts.rows.sum()
        if task.priors is not None:
            shares = np.array(class_priors(task.priors, counts.classes, shares.tolist()))
        prices: Sequence[Price] = ()
        if goals := _goals(task, None, self.max_error, self.budget_per_row):
            size = KEPT_VALUES // len(counts.classes)
            block, labels, weights = Observations.of(rows, counts, {}).draw(rows, counts, size)
            amounts, _ = CostReader(task.policy.costs, rows.columns).read(block, plain_numbers)
            own = GivenColumns.among(rows.columns, self.probabilities, counts.classes)
            chances = own.read(block)
            with _of_a_fold():
                prices = goals.prices(chances, amounts, labels, weights)
            prices = not_replaced(prices, task.policy.limits)
        score = from_probabilities(columns.read, shares, task._replace(priors=None), prices)
        return Fitted(score, shares, prices=prices)


def _goals(task: Task, limits: Any, max_error: Any, budget_per_row: Any) -> Goals:
    goals = Goals(task.policy.costs, limits, max_error, budget_per_row)
    if goals and task.policy.rule != "risk":
        raise MinriskError(f"Limits need costs, which the rule {quoted(task.policy.rule)} ignores.")
    return goals


@contextmanager
def _of_a_fold() -> Iterator[None]:
    """A message about too few rows counts those that a fold learns from, and should say so."""
    try:
        yield
    except MinriskError as error:
        raise MinriskError(f"Among the rows that are not held out: {error}") from None


def _predicted(predictor: Predictor, block: Block) -> Scored:
    decided = predictor.decide(block)
    return Scored(decided.choices, decided.log_likelihoods, decided.invalid)


def from_probabilities(
    predict: Callable[[Block], Floats], shares: Floats, task: Task, prices: Sequence[Price] = ()
) -> Callable[[Block], Scored]:
    """Decide by probabilities that hold for classes of these `shares`, moved to any priors."""
    costs = task.policy.costs
    policy = Policy(task.loss, costs.classes, task.policy.rule, prices)
    amounts = CostReader(costs, task.table.columns)
    priors = None if task.priors is None else class_priors(task.priors, costs.classes, [*shares])

    def score(block: Block) -> Scored:
        probabilities = predict(block)
        likelihoods = np.log(ratio(probabilities, shares).clip(np.finfo(float).tiny))
        if priors is not None:
            probabilities = posterior(likelihoods, priors)
        own, _ = amounts.read(block, plain_numbers)
        choices = policy.choose(probabilities, own, likelihoods)
        return Scored(choices, likelihoods, InvalidCells())

    return score
