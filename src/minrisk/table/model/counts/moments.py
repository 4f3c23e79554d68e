"""Means and squared deviations, column by column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.compiled import kernel
from minrisk.table.features.rows import Labelled
from minrisk.table.model.counts import widened


@dataclass(frozen=True, eq=False)
class Moments:
    """For each `[class, column]`: the weight of its values, their mean and squared deviations."""

    weight: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, data: Labelled, values: Floats) -> Self:
        origin, weight, total, squares = np.zeros((4, data.classes, values.shape[1]))
        lacking = np.full(data.classes, values.shape[1])
        _first_values(origin, np.zeros(origin.shape, bool), lacking, values, data.labels)
        _add_deviations(values, data.labels, data.weights, weight, origin, total, squares)
        offset = ratio(total, weight)
        return cls(weight, origin + offset, np.maximum(squares - total * offset, 0))

    def __add__(self, other: Self) -> Self:
        weight = self.weight + other.weight
        gap, share = other.mean - self.mean, ratio(other.weight, weight)
        squares = self.squares + other.squares + gap**2 * share * self.weight
        return type(self)(weight, self.mean + gap * share, squares)

    def faded(self, keep: float) -> Self:
        return type(self)(keep * self.weight, self.mean, keep * self.squares)

    def reindexed(self, positions: Ints, classes: int) -> Self:
        parts = (self.weight, self.mean, self.squares)
        return type(self)(*(widened(part, positions, classes) for part in parts))

    def by_column(self, names: Sequence[int]) -> dict[int, Self]:
        """Each column's moments alone, under its name."""
        parts = (self.weight, self.mean, self.squares)
        return {name: type(self)(*(part[:, [j]] for part in parts)) for j, name in enumerate(names)}

    def is_valid(self, classes: int, columns: int) -> bool:
        """Whether these could be the moments of so many classes and columns."""
        shapes = {self.weight.shape, self.mean.shape, self.squares.shape}
        return shapes == {(classes, columns)} and bool(
            (self.weight >= 0).all() and (self.squares >= 0).all()
        )

    def overall(self) -> tuple[Floats, Floats]:
        """Each column's mean and variance over all classes. A constant's variance is exactly 0."""
        weight = self.weight.sum(axis=0)
        origin = np.take_along_axis(self.mean, self.weight.argmax(axis=0)[None], axis=0)[0]
        mean = origin + ratio((self.weight * (self.mean - origin)).sum(axis=0), weight)
        squares = self.squares + self.weight * (self.mean - mean) ** 2
        return mean, ratio(squares.sum(axis=0), weight)


@kernel
def _add_deviations(
    values: Floats,
    labels: Ints,
    weights: Floats,
    weight: Floats,
    origin: Floats,
    total: Floats,
    squares: Floats,
) -> None:
    """Sum in one pass about an origin among the values, since raw squares would cancel."""
    for i in range(len(values)):
        k, w = np.uint32(labels[i]), weights[i]
        for j in range(values.shape[1]):
            deviation = values[i, j] - origin[k, j]
            present = deviation == deviation
            deviation = deviation if present else 0.0
            weight[k, j] += w if present else 0.0
            total[k, j] += w * deviation
            squares[k, j] += w * deviation * deviation


@kernel
def _first_values(first: Floats, found: Ints, lacking: Ints, values: Floats, labels: Ints) -> None:
    """Note each class's first value in each column. `lacking` counts those still to be found."""
    for i in range(len(labels)):
        k = labels[i]
        for j in range(values.shape[1] if lacking[k] else 0):
            if not found[k, j] and values[i, j] == values[i, j]:
                first[k, j], found[k, j] = values[i, j], True
                lacking[k] -= 1
