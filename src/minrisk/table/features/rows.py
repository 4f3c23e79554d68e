"""Rows as the terms see them: numbers, levels and words, with the text of the cells left behind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, Ints, transposed
from minrisk.columns.cells import Spelled
from minrisk.table.data.labels import level_key
from minrisk.table.data.sampling import class_quotas
from minrisk.table.features.kernels import add_rows
from minrisk.table.features.schema import Schema
from minrisk.table.features.spellings import Spellings

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MISSING = ""  # the level of a missing cell

_SORTS_KEPT = 128  # as many columns as get more than one axis


@dataclass(frozen=True, eq=False)
class Levels:
    """A category: each row's position in `names`, which spells the levels as the table did."""

    codes: Ints
    names: Sequence[str]
    spelled: Spelled = ()  # the cells that they were read from

    @cached_property
    def keys(self) -> list[str]:
        together = "".join(self.names)
        return list(self.names if together == together.casefold() else map(level_key, self.names))

    @cached_property
    def key(self) -> str:
        """That of the first row."""
        return level_key(self.names[self.codes[0]])

    def take(self, positions: Ints) -> Levels:
        taken = Levels(self.codes[positions], self.names, self.spelled)
        if "keys" in vars(self):  # a hundred thousand of them take longer than the rows do
            vars(taken)["keys"] = self.keys
        return taken

    @classmethod
    def stacked(cls, parts: Sequence[Levels]) -> Levels:
        names, places = _united([part.names for part in parts])
        codes = [own[part.codes] for own, part in zip(places, parts, strict=True)]
        return cls(np.concatenate(codes), names, sum((part.spelled for part in parts), ()))

    def spellings(self) -> Spellings:
        found: dict[str, str] = {}
        for cells, levels in self.spelled:
            found |= zip(cells, (level or MISSING for level in levels), strict=True)
        return Spellings.of(found)


def _united(lists: Sequence[Sequence[str]]) -> tuple[list[str], list[Ints]]:
    """All the lists' entries once, and where each list's are among them."""
    index: dict[str, int] = {}
    places = [np.array([index.setdefault(e, len(index)) for e in each], np.int32) for each in lists]
    return list(index), places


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

    @classmethod
    def stacked(cls, parts: Sequence[Bags]) -> Bags:
        from scipy.sparse import csr_array, vstack

        words, places = _united([part.words for part in parts])
        blocks = [
            csr_array((rows.data, own[rows.indices], rows.indptr), (rows.shape[0], len(words)))
            for own, rows in zip(places, (part.present for part in parts), strict=True)
        ]
        return cls(vstack(blocks, "csr"), words, np.concatenate([part.given for part in parts]))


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

    @classmethod
    def stacked(cls, parts: Sequence[Features]) -> Features:
        """The rows of all the parts, which have one schema."""
        if len(parts) == 1:
            return parts[0]
        extents = np.array([part.extent for part in parts])
        return cls(
            parts[0].schema,
            np.concatenate([part.numbers for part in parts]),
            [*map(Levels.stacked, zip(*(part.categories for part in parts), strict=True))],
            [*map(Bags.stacked, zip(*(part.texts for part in parts), strict=True))],
            np.array([extents[:, 0].min(axis=0), extents[:, 1].max(axis=0)]),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def by_feature(self) -> Floats:
        """The numbers as [feature, row], for the terms that read one feature at a time."""
        return transposed(self.numbers)

    def spellings(self) -> tuple[Spellings, ...]:
        """How these rows' blocks spelled the levels of each category."""
        return tuple(levels.spellings() for levels in self.categories)

    def select(self, features: Sequence[int]) -> Floats:
        """Some of the numbers, given in ascending order."""
        if len(features) == self.numbers.shape[1]:
            return self.numbers
        return self.numbers.take(features, axis=1)

    def take(self, positions: Ints) -> Features:
        return replace(
            self,
            numbers=self.numbers.take(positions, axis=0),
            categories=[levels.take(positions) for levels in self.categories],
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
    amounts: Floats | None = field(default=None, kw_only=True)  # if that is what the target is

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

    @cached_property
    def _distinct(self) -> dict[int, tuple[Floats, Floats]]:
        return {}

    @cached_property
    def planned(self) -> dict[tuple[object, ...], Any]:
        """The axes and tallies that were made from these rows, for the terms that share them."""
        return {}

    def distinct_numbers(self, feature: int) -> tuple[Floats, Floats]:
        """A number's values in order, and the weight of each. Its several axes share one sort."""
        if feature not in self._distinct:
            if len(self._distinct) >= _SORTS_KEPT:
                self._distinct.clear()
            column = self.rows.numbers[:, feature].astype(float)
            present = ~np.isnan(column)
            values, inverse = np.unique(column[present], return_inverse=True)
            self._distinct[feature] = (
                values,
                np.bincount(inverse, self.weights[present]).astype(float),
            )
        return self._distinct[feature]


@dataclass(frozen=True, eq=False)
class Sample(Labelled):
    """Rows that stand for a table.

    `own` is the weight of one observation of each row, which is what leaving it out takes from the
    counts. `groups` numbers the groups from 0, where rows have to be left out together.
    """

    own: Floats
    groups: Ints | None = None

    @cached_property
    def design_effect(self) -> float:
        """How many times more the class shares vary than those of independent rows of weight 1."""
        return self.design_effect_at(self.totals / self.totals.sum())

    def design_effect_at(self, shares: Floats) -> float:
        """The `design_effect` about given class shares, which even one row or group has."""
        squares = 1 - 2 * shares[self.labels] + shares @ shares
        variance = float((self.weights * self.own) @ squares)
        if self.groups is not None:
            sums = (self.weights * ((self.labels == k) - share) for k, share in enumerate(shares))
            variance = max(variance, sum((np.bincount(self.groups, s) ** 2).sum() for s in sums))
        return max(float(variance / (self.weights @ squares + 1e-300)), 1.0)

    @cached_property
    def own_counts(self) -> Floats:
        """`own`, as an array [class, row]."""
        return np.where(self.labels == np.arange(self.classes)[:, None], self.own, 0)

    def take(self, positions: Ints) -> Sample:
        rows, labels = self.rows.take(positions), self.labels[positions]
        groups = None if self.groups is None else self.groups[positions]
        amounts = None if self.amounts is None else self.amounts[positions]
        weights, own = self.weights[positions], self.own[positions]
        return Sample(rows, labels, weights, self.classes, own, groups, amounts=amounts)

    def subsample(self, size: int) -> Sample:
        """At most `size` of the rows, evenly spread over the classes' rows."""
        if len(self.labels) <= size:
            return self
        return self.take(np.concatenate(self.members)[np.arange(size) * len(self.labels) // size])

    def balanced(self, size: int) -> Sample:
        """About `size` of the rows, with more than its share of a rare class."""
        if len(self.labels) <= size:
            return self
        quotas = class_quotas(np.array([*map(len, self.members)]), size)
        kept = (rows[:quota] for rows, quota in zip(self.members, quotas, strict=True))
        return self.take(np.concatenate([*kept]))

    def without_own(self, counts: Floats) -> Floats:
        """Counts [class, row] that hold each row, as they would be without it."""
        return np.maximum(counts - self.own_counts, 0)

    def stretch(self, totals: Floats) -> Floats:
        """How much farther each row is from its class's mean once it no longer pulls on it."""
        total = totals[self.labels]
        rest = total - self.own
        return np.divide(total, rest, out=np.ones(len(rest)), where=rest > self.own * 0.001)

    def log_loss(self, log_probabilities: Floats) -> float:
        """The summed loss of log probabilities [class, row]."""
        return float(-log_probabilities[self.labels, np.arange(len(self.labels))] @ self.weights)
