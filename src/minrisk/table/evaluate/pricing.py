"""Pricing a model's limits and caps on errors, on rows that fits like it have not seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.prices import Price
from minrisk.decision.pricing import Goals
from minrisk.errors import MinriskError
from minrisk.table.data.blocks import Block, slices
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.reservoir import Reservoir
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.evaluate import splits
from minrisk.table.evaluate.repeats import Repeats
from minrisk.table.learn.train import goals_of, train
from minrisk.table.model.model import Model
from minrisk.table.predict.predictor import Predictor
from minrisk.table.settings import DecideSettings, FitSettings

_KEPT_VALUES = 400_000  # rows times classes; that many place a share to a tenth of a point
_ENOUGH_OF_A_CLASS = 20_000  # further folds would take a whole fit each, and move a price little
_ROWS_TO_A_SCORE = 10  # with more, a model is a table of cells, each of which it knows well


class _Rows(NamedTuple):
    block: Block
    labels: Ints
    weights: Floats


def priced(model: Model, dataset: Dataset, counts: ClassCounts, settings: FitSettings) -> Model:
    """The model with the prices that keep the limits and caps of the settings that it was fit by.

    A calibration needs no further fit, since it keeps the order of rows that its own model has not
    seen.
    """
    goals, refits = goals_of(settings, model.classes), not settings.probabilities
    if not goals:
        return model
    goals.require(model.totals)
    own = _Scores(model, dataset)
    own.add(model, _Rows(*counts.draw(dataset, _KEPT_VALUES // len(model.classes))[:3]))
    found = [_held_out(model, dataset, counts, settings)] if refits else []
    # Where many rows share a score, a price that splits the folds' slightly different scores for
    # them may let them all through in the final model. So it must hold for that model too.
    found += [own] if own.is_coarse or not refits else []
    by_goal = zip(*(scores.prices(goals) for scores in found), strict=True)
    return replace(model, prices=tuple(max(each, key=lambda p: p.amount) for each in by_goal))


def _held_out(
    model: Model, dataset: Dataset, counts: ClassCounts, settings: FitSettings
) -> "_Scores":
    if type(dataset) is not Dataset:
        raise MinriskError("Limits are priced on one machine. Fit without the cluster.")
    scores, enough = _Scores(model, dataset), counts.rows.sum(axis=0).clip(0, _ENOUGH_OF_A_CLASS)
    kinds = {column.name: column.kind for column in model.schema.columns if column.requested}
    holdout = splits.by_folds(dataset, counts, None, Repeats.of(dataset, counts, kinds))
    for number, rows in enumerate(holdout.trains):
        fold = train(rows, ClassCounts.of(rows, counts.classes), settings).model
        for chunk in holdout.test(number).chunks("Pricing the limits"):
            scores.add(fold, _Rows(*chunk.labelled(counts.positions)))
        if (scores.sizes >= enough).all():
            break
    return scores


class _Scores:
    """A bounded sample of rows' probabilities and amounts, under a model's loss and priors."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        self._model, self._columns = model, (dataset.columns, dataset.named)
        self._names = Predictor(model, *self._columns).policy.costs.columns
        classes = len(model.classes)
        self._kept = Reservoir(_KEPT_VALUES // classes, 1 + classes + len(self._names))
        self.sizes = np.zeros(classes, dtype=int)

    def add(self, scorer: Model, rows: _Rows) -> None:
        """A row that lacks an amount would get no decision, and so takes no part."""
        model = replace(scorer, loss=self._model.loss, priors=self._model.priors)
        predictor, start = Predictor(model, *self._columns, DecideSettings(on_error="skip")), 0
        for block in slices(rows.block, model.rows_at_once()):
            decided, span = predictor.decide(block), slice(start, start := start + len(block))
            choices = decided.choices
            values = np.column_stack(
                [rows.weights[span], choices.probabilities, *choices.amounts.values()]
            )
            self._kept.add(*(np.delete(v, decided.skipped, 0) for v in (rows.labels[span], values)))
        self.sizes += np.bincount(rows.labels, minlength=len(self.sizes))

    @property
    def is_coarse(self) -> bool:
        first = self._kept.rows[:, 1]
        return len(np.unique(first)) * _ROWS_TO_A_SCORE < len(first)

    def prices(self, goals: Goals) -> tuple[Price, ...]:
        model = self._model
        weights, chances, amounts = np.split(self._kept.rows, [1, 1 + len(model.classes)], axis=1)
        columns = dict(zip(self._names, amounts.T, strict=True))
        rows = float(model.totals.sum())
        return goals.prices(chances, columns, self._kept.labels, weights[:, 0], model.prior(), rows)
