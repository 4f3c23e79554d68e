"""The learners that need no scikit-learn: our models, and probabilities from elsewhere."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Floats, ratio
from minrisk.compiled import stream_in_threads
from minrisk.decision import class_priors, posterior
from minrisk.decision.policy import Policy
from minrisk.decision.prices import Price, not_replaced
from minrisk.decision.pricing import Goals
from minrisk.errors import MinriskError, listed, quoted
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset, no_progress
from minrisk.table.data.decay import Decay
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.evaluate.held_out import Fitted, Learner, Scored, Task
from minrisk.table.evaluate.pricing import KEPT_VALUES, fit_prices
from minrisk.table.evaluate.splits import Holdout
from minrisk.table.features.encoder import InvalidCells
from minrisk.table.features.given import GivenColumns
from minrisk.table.learn.fit import encode
from minrisk.table.learn.observations import Observations
from minrisk.table.learn.train import Trained, train
from minrisk.table.model.model import Model
from minrisk.table.predict.costs import CostReader, plain_numbers
from minrisk.table.predict.predictor import Predictor
from minrisk.table.settings import DecideSettings, FitSettings, has_goals


@dataclass(frozen=True)
class OwnModel(Learner):
    """Fits as `api.fit` would by these settings, under the task's loss and priors."""

    settings: FitSettings

    @property
    def name(self) -> str:
        return self.settings.name

    def fit(self, rows: Dataset, counts: ClassCounts, task: Task) -> Fitted:
        settings = self._settings_for(task)
        if decay := Decay.of(rows, settings.time, settings.half_life):
            rows, settings = decay.applied(rows), settings.leaving_out([decay.ordering.column])
            counts = ClassCounts.of(rows, counts.classes)
        model, invalid, _ = train(rows, counts, settings)
        with _of_a_fold():
            if model.arms and len(model.arms) != len(task.policy.costs.actions):
                raise MinriskError(f"only {listed(model.arms)} were tried. Hold out other rows.")
            model = fit_prices(model, rows, counts, settings)
        return _fitted(model, invalid, task)

    def fit_folds(self, holdout: Holdout, folds: Sequence[int], task: Task) -> list[Fitted]:
        """A table that fits in memory is encoded once, and its folds are fitted side by side."""
        settings, table, counts = self._settings_for(task), holdout.table, holdout.counts
        needs_cells = settings.probabilities or settings.treatment or settings.time
        if needs_cells or not holdout.is_dealt:
            return super().fit_folds(holdout, folds, task)
        encoded = encode(table, counts, settings, for_folds=True)
        if not encoded.is_whole:
            del encoded
            return super().fit_folds(holdout, folds, task)

        def train_without(held: Floats) -> Trained:
            rest = encoded.with_weights(encoded.data.weights - held)
            return train(replace(table, progress=no_progress), counts, settings, rest)

        held, fits = holdout.held_weights(folds), []
        table.progress("Fitting the folds", folds[0] / len(holdout.trains))
        trained = stream_in_threads(train_without, held, encoded.fits_at_once)
        for fold, (model, invalid, _) in zip(folds, trained, strict=True):
            if has_goals(settings):
                with _of_a_fold():
                    model = fit_prices(model, *holdout.training(fold), settings)
            fits.append(_fitted(model, invalid, task))
            table.progress("Fitting the folds", (fold + 1) / len(holdout.trains))
        return fits

    def _settings_for(self, task: Task) -> FitSettings:
        settings = replace(self.settings, loss=task.loss, priors=task.priors)
        _goals(task, settings.limits, settings.max_error, settings.budget_per_row)
        return settings.leaving_out(task.left_out)


def _fitted(model: Model, invalid: InvalidCells, task: Task) -> Fitted:
    model = replace(model, prices=not_replaced(model.prices, task.policy.limits))
    deciding = DecideSettings(rule=task.policy.rule)
    predictor = Predictor(model, task.table.columns, task.table.named, deciding)
    return Fitted(partial(_predicted, predictor), model.shares, model, invalid, prices=model.prices)


@dataclass(frozen=True)
class Given(Learner):
    """The columns that hold `probabilities`, as they are, and so under any priors too."""

    probabilities: Mapping[Any, str]
    max_error: Mapping[Any, float] | None = None
    budget_per_row: float | None = None

    @property
    def name(self) -> str:
        return "given"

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
