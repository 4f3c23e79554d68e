"""Rows as the terms see them: numbers, levels and words, with the text of the cells left behind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, Ints, transposed
from minrisk.table.data.labels import level_key
from minrisk.table.features.schema import Schema
from minrisk.table.kernels import add_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MISSING = ""  # the level of a missing cell


@dataclass(frozen=True, eq=False)
class Levels:
    """A category: each row's position in `names`, which spells the levels as the table did."""

    codes: Ints
    names: Sequence[str]

    @cached_property
    def keys(self) -> list[str]:
        return [level_key(name) for name in self.names]


@dataclass(frozen=True, eq=False)
class Bags:
    """A text: `present[row, i]` is 1 where the row has `words[i]`."""

    present: csr_array
    words: Sequence[str]
    given: NDArray[np.bool_]  # false for a missing cell, which is not a text without words

    @classmethod
    def none(cls) -> Bags:
        from scipy.sparse import csr_array

        return cls(csr_array((0, 0)), [], np.zeros(0, bool))


def no_extent(numbers: int) -> Floats:
    """The lowest and highest of no values, which any value widens."""
    return np.repeat([[np.inf], [-np.inf]], numbers, axis=1)


@dataclass(frozen=True, eq=False)
class Features:
    """Some rows' features, in the order of the schema's lists. A missing number is NaN."""

    schema: Schema
    numbers: Floats
    categories: Sequence[Levels]
    texts: Sequence[Bags]
    extent: Floats  # the lowest and the highest of each number
    bins: dict[object, Ints] = field(default_factory=dict)  # by axis, for the terms that share one

    @classmethod
    def none(cls, schema: Schema) -> Features:
        levels = [Levels(np.zeros(0, np.int32), []) for _ in schema.categories]
        bags = [Bags.none() for _ in schema.texts]
        width = len(schema.numbers)
        return cls(schema, np.zeros((0, width)), levels, bags, no_extent(width))

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def by_feature(self) -> Floats:
        """The numbers as [feature, row], for the terms that read one feature at a time."""
        return transposed(self.numbers)

    def select(self, features: Sequence[int]) -> Floats:
        """Some of the numbers, given in ascending order."""
        if len(features) == self.numbers.shape[1]:
            return self.numbers
        return self.numbers.take(features, axis=1)

    def take(self, positions: Ints) -> Features:
        return replace(
            self,
            numbers=self.numbers[positions],
            categories=[Levels(c.codes[positions], c.names) for c in self.categories],
            texts=[Bags(t.present[positions], t.words, t.given[positions]) for t in self.texts],
            bins={},
        )


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows with each one's class, as a position among `classes` classes, and its weight."""

    rows: Features
    labels: Ints
    weights: Floats
    classes: int

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class."""
        totals = np.zeros((self.classes, 1))
        add_rows(totals, self.labels, np.zeros(len(self.labels), np.uint16), self.weights)
        return totals[:, 0]

    @cached_property
    def members(self) -> list[Ints]:
        """The rows of each class."""
        order = np.argsort(self.labels.astype(np.int16), kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.labels, minlength=self.classes))[:-1])


@dataclass(frozen=True, eq=False)
class Sample(Labelled):
    """Rows that stand for a table. `own` is what each added to the counts, and is left out again.

    A row of weight 3 is three rows, so it leaves out only one of them.
    """

    own: Floats

    @cached_property
    def own_counts(self) -> Floats:
        """`own`, as an array [class, row]."""
        return np.where(self.labels == np.arange(self.classes)[:, None], self.own, 0)

    def take(self, positions: Ints) -> Sample:
        rows, labels = self.rows.take(positions), self.labels[positions]
        return Sample(rows, labels, self.weights[positions], self.classes, self.own[positions])

    def subsample(self, size: int) -> Sample:
        """At most `size` of the rows, evenly spread over the classes' rows."""
        if len(self.labels) <= size:
            return self
        return self.take(np.concatenate(self.members)[np.arange(size) * len(self.labels) // size])

    def without_own(self, counts: Floats) -> Floats:
        """Counts [class, row] that hold each row, as they would be without it."""
        return np.maximum(counts - self.own_counts, 0)

    def stretch(self, totals: Floats) -> Floats:
        """How much farther each row is from its class's mean once it no longer pulls on it."""
        total = totals[self.labels]
        return total / np.where(total > self.own * 1.001, total - self.own, total)

    def log_loss(self, log_probabilities: Floats) -> float:
        """The summed loss of log probabilities [class, row]."""
        return float(-log_probabilities[self.labels, np.arange(len(self.labels))] @ self.weights)
