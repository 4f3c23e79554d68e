"""What updates have shown of a model's weights. It gives no evidence on any row itself."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.additive import Additive
from minrisk.arrays import Floats, Ints, ratio, top_indices
from minrisk.table.features.rows import Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts import widened
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.terms.base import Term


@dataclass(frozen=True, eq=False)
class Likelihood(Additive):
    """Some rows' log loss at the parameters x: ½·xᵀ·hessian·x − pullᵀ·x, plus a constant.

    x has each class's log prior plus intercept, a challenger's `own` weights, and one factor on
    all the other weights.
    """

    totals: Floats  # the weight of each class
    hessian: Floats
    pull: Floats
    flattery: Floats  # for each unit of x: how far counting the rows raised their own log odds
    losses: Floats  # the rows' log loss under the plan, and under its challenger

    @classmethod
    def none(cls, classes: int, size: int) -> Self:
        shapes = (classes,), (size, size), (size,), (size,), (2,)
        return cls(*(np.zeros(shape) for shape in shapes))

    def faded(self, keep: float) -> Self:
        return type(self)(*(keep * each for each in vars(self).values()))

    def reindexed(self, positions: Ints, classes: int) -> Self:
        size = len(self.pull) + classes - len(positions)
        places = np.r_[positions, classes:size]
        hessian = widened(widened(self.hessian, places, size).T, places, size)
        pull, flattery = (widened(each, places, size) for each in (self.pull, self.flattery))
        totals = widened(self.totals, positions, classes)
        return type(self)(totals, hessian, pull, flattery, self.losses)


@dataclass(frozen=True, eq=False)
class Challenger(Term[Likelihood]):
    """Other weights for a model's terms, learned from its updates, and how they have fared.

    The plan's are kept here, since a model may follow the challenger and later return to them.
    """

    planned: Floats  # the weights of all the weighted terms, end to end
    intercepts: Floats  # the plan's
    learned: float  # how many rows of updates have shaped the model's weights and trees
    lead: float = 0.0  # nats by which it has foretold the rows better, since it was last behind
    is_ahead: bool = False  # by enough to be followed, or else to be warned of

    @property
    def own(self) -> Ints:
        """The places of the weights that are learned singly: the largest in the plan."""
        return np.sort(top_indices(self.planned, len(self.counts.pull) - len(self.intercepts) - 1))

    @property
    def saving(self) -> float:
        """The share of the plan's log loss on recent rows that it has saved."""
        planned, own = self.counts.losses
        return float(ratio(planned - own, planned))

    def count(self, data: Labelled) -> Likelihood:
        """Nothing, since a row's likelihood rests on all the other terms."""
        return Likelihood.none(data.classes, len(self.counts.pull))

    def formulas(self) -> list[Formula]:
        return []

    def reindexed(self, positions: Ints, classes: int) -> Self:
        intercepts = widened(self.intercepts, positions, classes)
        return replace(super().reindexed(positions, classes), intercepts=intercepts)

    def is_valid(self, schema: Schema, classes: int) -> bool:
        totals, hessian, pull, flattery, losses = vars(self.counts).values()
        return (
            totals.shape == self.intercepts.shape == (classes,)
            and (hessian.shape, flattery.shape, losses.shape) == (pull.shape * 2, pull.shape, (2,))
            and self.planned.ndim == pull.ndim == 1
            and 0 < len(pull) - classes <= len(self.planned) + 1
        )
