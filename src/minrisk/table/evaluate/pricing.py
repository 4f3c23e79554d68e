"""Pricing a model's limits and caps on errors, on rows that fits like it have not seen."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats, Ints, members
from minrisk.decision.metrics import Weights
from minrisk.decision.prices import Price
from minrisk.decision.pricing import Goals
from minrisk.errors import MinriskError
from minrisk.table.data.blocks import Block, slices
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.data.sampling import ClassCounts, as_it_is
from minrisk.table.evaluate import splits
from minrisk.table.features.encoder import Encoder
from minrisk.table.learn.bags import Folds
from minrisk.table.learn.observations import Observations
from minrisk.table.learn.train import goals_of, train
from minrisk.table.model.model import Model
from minrisk.table.predict.predictor import Predictor
from minrisk.table.settings import DecideSettings, FitSettings

Refit = Callable[[Dataset, ClassCounts], Model]

KEPT_VALUES = 400_000  # rows times classes; that many place a share to a tenth of a point
_FEWEST_KEPT = 10  # of each class, however many there are
_ENOUGH_OF_A_CLASS = 20_000  # further folds would take a whole fit each, and move a price little
_ROWS_TO_A_SCORE = 10  # with more, a model is a table of cells, each of which it knows well
_MOST_GROUPS = 2**52  # that floats can tell apart


class HeldOutSample:
    """A bounded sample of held-out rows: their probabilities, and the amounts of their costs."""

    def __init__(self, classes: int, amounts: Iterable[str], arms: int = 0) -> None:
        self._names, self._shape = list(amounts), (arms, classes) if arms else (classes,)
        self._end = 3 + max(arms, 1) * classes  # of the probabilities, among a row's numbers
        size = max(KEPT_VALUES // classes, _FEWEST_KEPT * classes)
        self._kept = LowestRows(size)
        self._kept.add_numbers(np.zeros((0, self._end + len(self._names))))  # none may come
        self.sizes = np.zeros(classes, dtype=int)  # by class: all the rows that were added
        self.totals = np.zeros(classes)  # and their weight

    def add(
        self, labels: Ints, weights: Weights, probabilities: Floats, amounts: Mapping[str, Floats]
    ) -> None:
        groups = (
            np.full(len(labels), -1) if weights.groups is None else weights.groups % _MOST_GROUPS
        )
        columns = [weights.values, weights.counts, groups]
        columns += [probabilities.reshape(-1, self._end - 3), *(amounts[n] for n in self._names)]
        self._kept.add_numbers(np.column_stack(columns), labels)
        self.sizes += np.bincount(labels, minlength=len(self.sizes))
        self.totals += np.bincount(labels, weights.values, len(self.sizes))

    @property
    def labels(self) -> Ints:
        return self._kept.numbers()[1]

    @property
    def weights(self) -> Weights:
        values, counts, groups = self._kept.numbers()[0][:, :3].T
        return Weights(values, counts, groups.astype(np.int64) if (groups >= 0).any() else None)

    @property
    def probabilities(self) -> Floats:
        """[row, class] or [row, arm, class], as a view that may be written to."""
        return self._kept.numbers()[0][:, 3 : self._end].reshape(-1, *self._shape)

    def prices(self, goals: Goals, mix: Floats, rows: float) -> tuple[Price, ...]:
        """The prices that meet the goals among so many `rows` of this class `mix`."""
        amounts = dict(zip(self._names, self._kept.numbers()[0].T[self._end :], strict=True))
        return goals.prices(self.probabilities, amounts, self.labels, self.weights, mix, rows)


def fit_prices(model: Model, dataset: Dataset, counts: ClassCounts, settings: FitSettings) -> Model:
    """The model with the prices that keep the limits and caps of the settings that it was fit by.

    A calibration needs no further fit: it keeps the order of rows that its own model has not seen.
    Nor do effects, whose few smooth rules spread over new rows as they do over the log's.
    Nor do bags, as each row is new to one of them.
    """
    goals = goals_of(settings, model.classes, model.arms)
    if not goals:
        return model
    observations = Observations.of(dataset, counts, settings.column_kinds)

    def refit(rows: Dataset, counts: ClassCounts) -> Model:
        return train(rows, counts, settings).model

    learn = None if settings.probabilities or model.effects or model.bags else refit
    prices = find_prices(model, goals, dataset, counts, observations, learn)
    return replace(model, prices=tuple(replace(p, grouped=dataset.grouped) for p in prices))


def find_prices(
    model: Model,
    goals: Goals,
    dataset: Dataset,
    counts: ClassCounts,
    observations: Observations,
    refit: Refit | None,
) -> tuple[Price, ...]:
    """The prices that meet the goals on a table's rows, each scored by a `refit` on the others.

    With none, a model that was just fitted with bags scores each row by the bag that lacks it.
    """
    classes, names = len(model.classes), goals.costs.columns
    own, held = HeldOutSample(classes, names, len(model.arms)), HeldOutSample(classes, names)
    _score(own, model, dataset, [observations.draw(dataset, counts, KEPT_VALUES // classes)])
    samples = [own]
    if refit:
        if type(dataset) is not Dataset:
            raise MinriskError("Limits are priced on one machine. Fit without the cluster.")
        enough = counts.rows.sum(axis=0).clip(0, _ENOUGH_OF_A_CLASS)
        holdout = splits.by_folds(dataset, counts, None, observations)
        for fold, rows in enumerate(holdout.trains):
            scorer = refit(rows, ClassCounts.of(rows, counts.classes))
            _score(held, scorer, dataset, holdout.held_out(fold))
            if (held.sizes >= enough).all():
                break
    elif model.bags:
        for bag, parts in _out_of_bag(model, dataset, counts, observations):
            _score(held, bag, dataset, parts)
    if refit or model.bags:
        # Where many rows share a score, a price that splits the folds' slightly different scores
        # for them may let them all through in the final model. So it must hold for that too.
        is_coarse = len(np.unique(own.probabilities[:, 0])) * _ROWS_TO_A_SCORE < len(own.labels)
        samples = [held, own] if is_coarse else [held]
    found = (each.prices(goals, model.prior(), float(model.totals.sum())) for each in samples)
    return tuple(max(each, key=lambda price: price.amount) for each in zip(*found, strict=True))


def _out_of_bag(
    model: Model, dataset: Dataset, counts: ClassCounts, observations: Observations
) -> Iterator[tuple[Model, list[tuple[Block, Ints, Weights]]]]:
    """Each bag, under the whole model's class mix, and a sample of the rows that it lacks."""
    folds, encoder = Folds.of(model, dataset), Encoder(model.schema, dataset.columns, dataset.named)
    parts: list[list[tuple[Block, Ints, Weights]]] = [[] for _ in model.bags]
    size = KEPT_VALUES // len(model.classes)
    for block, labels, values, groups in counts.draw_as(as_it_is, dataset, size):
        weights = observations.weights(block, values, groups)
        for fold, rows in members(folds.in_block(block, encoder.encode(block)[0], groups)).items():
            parts[fold].append((block.take(rows), labels[rows], weights.take(rows)))
    return zip((replace(bag, totals=model.totals) for bag in model.bags), parts, strict=True)


def _score(
    sample: HeldOutSample,
    model: Model,
    dataset: Dataset,
    parts: Iterable[tuple[Block, Ints, Weights]],
) -> None:
    """Add rows to the sample. One that lacks an amount would get no decision, and takes no part."""
    settings = DecideSettings(on_error="skip")
    predictor = Predictor(replace(model, prices=()), dataset.columns, dataset.named, settings)
    for whole, labels, weights in parts:
        start = 0
        for block in slices(whole, model.rows_at_once()):
            decided = predictor.decide(block)
            kept = np.delete(np.arange(len(block)), decided.skipped)
            choices, rows = decided.choices.take(kept), start + kept
            sample.add(labels[rows], weights.take(rows), choices.probabilities, choices.amounts)
            start += len(block)
