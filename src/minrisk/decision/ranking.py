"""How well probabilities rank the rows of a class above the others: the ROC curve and its area."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints

_LEVELS = 2**19  # shared among the classes: 12 MB, and exact for two classes up to 262,144 rows
_HALF = np.array(0.5).view(np.int64)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The weight of one class, and of the others, at each distinct probability of that class.

    Past `room` levels, probabilities lose their last bits, and so tie with their neighbours. How
    many bits depends only on the rows, so rankings add up to the same in any order.
    """

    levels: Ints  # rising
    weights: Floats  # [2, level]: of the other classes, then of the class
    dropped_bits: int
    room: int

    @classmethod
    def of(cls, probabilities: Floats, hits: Ints, weights: Floats, classes: int) -> Ranking:
        """`hits` says which rows have the class, one of so many `classes`."""
        # The bits of a float rise with it. Mirrored at 1/2, they are as fine near 1 as near 0.
        bits = np.abs(np.minimum(probabilities, 1 - probabilities), dtype=float).view(np.int64)
        levels = np.where(probabilities > 0.5, 2 * _HALF - bits, bits)
        sides = np.array([weights * ~hits, weights * hits])
        return cls(levels, sides, 0, _LEVELS // classes)._merged()

    def __add__(self, other: Self) -> Ranking:
        dropped = max(self.dropped_bits, other.dropped_bits)
        levels = np.concatenate([r.levels >> (dropped - r.dropped_bits) for r in (self, other)])
        return Ranking(
            levels, np.hstack([self.weights, other.weights]), dropped, self.room
        )._merged()

    def _merged(self) -> Ranking:
        order = np.argsort(self.levels, kind="stable")
        levels = self.levels[order]
        changes = levels[1:] ^ levels[:-1]
        bits = 0
        if len(changes) >= self.room:  # neighbours stay apart while a bit of their change is left
            bits = int(np.partition(changes, -self.room)[-self.room]).bit_length()
        starts = np.flatnonzero(np.r_[1, changes >> bits])
        weights = np.add.reduceat(self.weights[:, order], starts, axis=1)
        return Ranking(levels[starts] >> bits, weights, self.dropped_bits + bits, self.room)

    @property
    def defined(self) -> bool:
        """Whether there are rows on both sides."""
        return bool(self.weights.any(axis=1).all())

    @property
    def probabilities(self) -> Floats:
        """The probability at each level."""
        bits = self.levels << self.dropped_bits
        tails = np.minimum(bits, 2 * _HALF - bits).view(float)
        return np.asarray(np.where(bits > _HALF, 1 - tails, tails))

    def reached(self) -> Floats:
        """The weights at or above each threshold, from the highest down."""
        return np.pad(np.cumsum(self.weights[:, ::-1], axis=1), [(0, 0), (1, 0)])

    def roc(self) -> tuple[Floats, Floats]:
        """The false and the true positive rates."""
        others, hits = self.reached()
        return others / others[-1], hits / hits[-1]

    @property
    def auc(self) -> float:
        """The chance that a row of the class outranks another row. A tie counts as half."""
        if not self.defined:
            return np.nan
        false, true = self.roc()
        return float(np.diff(false) @ (true[1:] + true[:-1]) / 2)

    @property
    def ks(self) -> float:
        """Kolmogorov and Smirnov's statistic: the widest gap between the two rates of `roc`."""
        return float(abs(np.subtract(*self.roc())).max()) if self.defined else np.nan
