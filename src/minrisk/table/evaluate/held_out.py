"""Fitting on each fold, and deciding every held-out row by the fit that has not seen it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import stream_in_threads
from minrisk.decision import Loss
from minrisk.decision.metrics import Weights
from minrisk.decision.policy import Choices, Policy
from minrisk.decision.prices import Price
from minrisk.decision.unit_costs import UnitCosts
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.evaluate.rations import Ration
from minrisk.table.evaluate.splits import Dealt, Holdout
from minrisk.table.features.encoder import InvalidCells
from minrisk.table.learn.observations import Observations
from minrisk.table.model.model import Model

_FITS_AT_ONCE = 10  # the most that are usual; leaving one row out must not keep a model for each
_ROWS_AT_ONCE = 2**17  # scoring makes some fifty numbers of each
_AMOUNTS_AT_ONCE = 2**14  # each has a hundred outcomes
_CELLS_AT_ONCE = 2**21  # 16 MB of risks, of which a few copies live at a time on each core


class Task(NamedTuple):
    """What every learner is asked to do."""

    table: Dataset  # whose rows it will decide
    loss: Loss
    priors: Any
    factors: Floats  # by class: what weighs the tested rows to the priors
    policy: Policy
    left_out: Sequence[str]  # the columns that are no predictors, unless they are given a kind
    unit_costs: UnitCosts  # of an amount, whose rows are all of one class
    observations: Observations


class Scored(NamedTuple):
    """What one learner made of some rows of classes. Amounts have their like in `Ordered`."""

    choices: Choices
    log_likelihoods: Floats  # [row, class]
    invalid: InvalidCells

    @classmethod
    def joined(cls, parts: Sequence[Self], order: Ints) -> Self:
        choices, likelihoods, invalid = zip(*parts, strict=True)
        by_row = Choices.stacked(choices).take(order), np.vstack(likelihoods)[order]
        return cls(*by_row, reduce(add, invalid))


@dataclass(frozen=True, eq=False)
class Fitted:
    score: Callable[[Block], Any]  # gives `Scored` or `Ordered`
    shares: Floats = field(default_factory=lambda: np.ones(1))  # of the classes learned from
    model: Model | None = None  # if it is one of ours
    invalid: InvalidCells = field(default_factory=InvalidCells)  # among the rows learned from
    has_own_rule: bool = False
    prices: Sequence[Price] = ()  # that its fit found for its own limits and caps on errors


class Learner(Protocol):
    """Anything that learns from rows, and then decides others."""

    @property
    def name(self) -> str: ...

    def fit(self, train: Dataset, counts: ClassCounts, task: Task, /) -> Fitted: ...

    def fit_folds(self, holdout: Holdout, folds: Sequence[int], task: Task) -> list[Fitted]:
        """A fit for each of those folds."""
        return [self.fit(*holdout.training(fold), task) for fold in folds]


class Tested(NamedTuple):
    """Held-out rows in the table's order. A count of rows comes once for each of its folds."""

    block: Block
    labels: Ints
    weights: Weights
    folds: Ints
    scored: list[Any]  # by learner: what its fit's `score` gave


class Trial:
    """Learners that are fitted and tested on the same folds. It keeps what the fits had to say."""

    def __init__(self, holdout: Holdout, learners: Sequence[Learner], task: Task) -> None:
        self._holdout, self._learners, self._task = holdout, learners, task
        self.first: list[Fitted] = []  # by learner: its fit for the first fold
        self.shares: list[list[Floats]] = []  # [fold][learner]
        self.rations: list[Ration] = []  # by learner, under limits
        self.prices: list[list[Sequence[Price]]] = []  # [fold][learner]

    def tested(self, in_order: bool = False) -> Iterator[Tested]:
        """All the held-out rows, which under limits are one batch.

        Many folds go a few at a time, unless the rows are wanted `in_order`.
        """
        count, limited = len(self._holdout.trains), bool(self._task.policy.limits)
        step = count if in_order or limited else _FITS_AT_ONCE
        for start in range(0, count, step):
            fits = self._fit(range(start, min(start + step, count)))
            yield from self._within_limits(fits) if limited else self._decided(fits, "Testing")

    def typical_prices(self, learner: int) -> list[Price]:
        """Those of its fits, at the median over the folds."""
        return [
            replace(each[0], amount=float(np.median([price.amount for price in each])))
            for each in zip(*(fold[learner] for fold in self.prices), strict=True)
        ]

    def _fit(self, folds: range) -> dict[int, list[Fitted]]:
        """By fold, each learner's fit."""
        by_learner = [each.fit_folds(self._holdout, folds, self._task) for each in self._learners]
        by_fold = dict(zip(folds, map(list, zip(*by_learner, strict=True)), strict=True))
        for fits in by_fold.values():
            self.first = self.first or fits
            self.shares.append([fit.shares for fit in fits])
            self.prices.append([fit.prices for fit in fits])
        return by_fold

    def _within_limits(self, fits: Mapping[int, list[Fitted]]) -> Iterator[Tested]:
        """A first pass finds what the limits ask of each learner's choices."""
        policy, options, weights = self._task.policy, [], []
        for rows in self._decided(fits, "Pricing the limits"):
            options.append([policy.options(each.choices) for each in rows.scored])
            weights.append(rows.weights.values * self._task.factors[rows.labels])
        self.rations = [
            Ration(policy, own, np.concatenate(weights)) for own in zip(*options, strict=True)
        ]
        del options, weights
        for rows in self._decided(fits, "Testing"):
            scored = [
                each._replace(choices=ration.kept(each.choices))
                for each, ration in zip(rows.scored, self.rations, strict=True)
            ]
            yield rows._replace(scored=scored)

    def _decided(self, fits: Mapping[int, list[Fitted]], stage: str) -> Iterator[Tested]:
        # Another library's estimator may not be safe in threads.
        run = stream_in_threads if all(fit.model for fit in self.first) else map
        sizes = [fit.model.rows_at_once() for fit in self.first if fit.model]
        sizes.append(_AMOUNTS_AT_ONCE if self._task.table.amounts else _ROWS_AT_ONCE)
        size = min([*sizes, _CELLS_AT_ONCE // len(self._task.policy.costs.actions)])
        return run(partial(self._decide, fits), _pieces(self._holdout, list(fits), size, stage))

    def _decide(
        self, fits: Mapping[int, list[Fitted]], piece: tuple[Dealt, Ints, Ints, Floats]
    ) -> Tested:
        dealt, rows, folds, weights = piece
        block, by_fold = dealt.chunk.load(rows), []
        for fold in np.unique(folds).tolist():
            own = block.take(np.flatnonzero(folds == fold))
            by_fold.append([fit.score(own) for fit in fits[fold]])
        back = np.argsort(np.argsort(folds, kind="stable"))
        return Tested(
            block,
            dealt.chunk.classes(self._holdout.counts.positions)[rows],
            self._holdout.weights(dealt, rows, block, weights),
            folds,
            [parts[0].joined(parts, back) for parts in zip(*by_fold, strict=True)],
        )


def _pieces(
    holdout: Holdout, folds: Sequence[int], size: int, stage: str
) -> Iterator[tuple[Dealt, Ints, Ints, Floats]]:
    """A chunk, with up to `size` of its held-out rows, and the fold and weight of each."""
    for dealt in holdout.deal(True):
        held = np.column_stack([dealt.held(fold) for fold in folds])
        rows, places = np.nonzero(held)
        for start in range(0, len(rows), size):
            own, at = rows[start : start + size], places[start : start + size]
            yield dealt, own, np.take(folds, at), held[own, at]
        holdout.table.progress(stage, dealt.chunk.done)
