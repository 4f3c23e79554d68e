"""Each column as a model counted it, class by class: what new rows are set against."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, ratio, top_indices
from minrisk.errors import figure, quoted
from minrisk.table.features.rows import MISSING, Features
from minrisk.table.features.spellings import level_names
from minrisk.table.model.axes import BinSearch
from minrisk.table.model.counts.moments import Moments
from minrisk.table.model.counts.tally import Tally
from minrisk.table.model.marginals import LevelCounts
from minrisk.table.model.model import Model

FILLED, BLANK, RARE, UNSEEN = "filled in", "blank", "a rare level", "a new level"

_BINS = 10  # deciles, for which the stability index has its customary scale
_MOST_LEVELS = 20  # each further bin blunts the test of the others
_FEWEST_OF_A_LEVEL = 10  # a level with fewer rows may be among the commonest by luck
_SURGE = 30  # the G statistic of one rare level, which chance reaches once in 20 million


@dataclass(frozen=True, eq=False)
class Profile(ABC):
    """A column's rows by `table[class, bin]`. The last of the bins' `names` is for blanks."""

    column: str
    feature: int
    names: list[str]
    table: Floats

    @abstractmethod
    def bins(self, rows: Features) -> Ints:
        """Each row's bin."""

    def count(self, rows: Features, weights: Floats) -> Floats:
        """The weight in each bin, and then any further sums."""
        return np.bincount(self.bins(rows), weights, len(self.names)).astype(float)

    def binned(self, means: Floats, rows: float) -> tuple[Self, Floats]:
        """The profile to test so many rows by, and the means of their counts in its bins."""
        return self, means

    @cached_property
    def by_class(self) -> Floats:
        """Those means for the training rows of each class."""
        return ratio(self.table, self.table.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class NumberProfile(Profile):
    """A number, or the length of a text, whose finer bins are joined into about ten."""

    edges: Floats  # of the finer bins
    fine: Floats  # their counts [class, bin], with the blanks last
    groups: Ints  # and the bin that each has joined
    cuts: list[str]  # in words: the values above each bin

    @classmethod
    def of(cls, model: Model, feature: int, edges: Floats, ranks: Floats, fine: Floats) -> Self:
        column, aspect = model.schema.numbers[feature]
        groups = np.unique((ranks * _BINS).astype(int), return_inverse=True)[1]
        unit = " characters long" if aspect else ""
        ends = [_spelled(edge) for edge in edges[np.diff(groups) > 0]]
        cuts = [f"over {end}{unit}" for end in ends]
        between = [f"{a} to {b}{unit}" if a != b else a + unit for a, b in pairwise(ends)]
        names = [f"under {ends[0]}{unit}", *between, cuts[-1]] if ends else [FILLED]
        groups = np.append(groups, len(names))
        table = fine @ np.eye(len(names) + 1)[groups]
        return cls(column, feature, [*names, BLANK], table, edges, fine, groups, cuts)

    @cached_property
    def _search(self) -> BinSearch:
        return BinSearch([self.edges.tolist()], [0])

    def bins(self, rows: Features) -> Ints:
        return self.groups.take(self._search.place(rows.by_feature[self.feature]))


@dataclass(frozen=True, eq=False)
class MomentProfile(Profile):
    """A number of which a textbook model keeps only the blanks, the mean and the variance."""

    centre: float
    scale: float
    extent: Floats
    sums: Floats  # [class, 2]: of the standardised values, and of their squares

    @classmethod
    def of(cls, model: Model, feature: int, own: Moments) -> Self:
        centre, variance = (float(each[0]) for each in own.overall())
        scale = variance**0.5 or 1.0
        offsets = (own.mean - centre) / scale * (own.weight > 0)
        sums = np.hstack([own.weight * offsets, own.squares / scale**2 + own.weight * offsets**2])
        column, table = model.schema.numbers[feature].column, _with_blanks(model, own.weight)
        extent = model.extent[:, feature]
        return cls(column, feature, [FILLED, BLANK], table, centre, scale, extent, sums)

    def bins(self, rows: Features) -> Ints:
        return np.array(np.isnan(rows.by_feature[self.feature]), np.intp)

    def count(self, rows: Features, weights: Floats) -> Floats:
        values = (rows.by_feature[self.feature].astype(float) - self.centre) / self.scale
        values = np.nan_to_num(values).clip(-1e100, 1e100)  # so that the squares are finite
        return np.append(super().count(rows, weights), [weights @ values, weights @ values**2])

    @cached_property
    def by_class(self) -> Floats:
        return ratio(np.hstack([self.table, self.sums]), self.table.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class LevelProfile(Profile):
    """A category: its commonest levels, the rare ones together, and those never seen."""

    tally: Tally
    written: list[str]  # its levels, in their own letter case
    common: list[int]  # the levels that have a bin of their own, by their place in the tally

    @classmethod
    def of(cls, model: Model, known: LevelCounts) -> Self:
        sizes = _level_sizes(known.counts)
        common = [k for k in top_indices(sizes, _MOST_LEVELS) if sizes[k] >= _FEWEST_OF_A_LEVEL]
        column = model.schema.categories[known.feature].column
        written = level_names(model.spellings, known.feature, known.counts.keys)
        return cls._with_bins(column, known.feature, known.counts, written, common)

    @classmethod
    def _with_bins(
        cls, column: str, feature: int, tally: Tally, written: list[str], common: list[int]
    ) -> Self:
        own, unseen = tally.table[:, common], unseen_weights(tally)
        blank = np.pad(tally.table, ((0, 0), (0, 1)))[:, tally.positions([MISSING])]
        rare = np.maximum(tally.totals - own.sum(axis=1) - unseen - blank[:, 0], 0)
        names = [*(quoted(written[k]) for k in common), RARE, UNSEEN, BLANK]
        return cls(column, feature, names, np.c_[own, rare, unseen, blank], tally, written, common)

    def bins(self, rows: Features) -> Ints:
        """Each row's place in the tally, or after those the places for unseen and for blank."""
        levels = rows.categories[self.feature]
        present = np.flatnonzero(np.bincount(levels.codes))  # a sample has few of a block's levels
        keys = [levels.keys[code] for code in present]
        found = np.zeros(len(levels.names), np.intp)
        found[present] = self.tally.positions(keys)
        found[present[[key == MISSING for key in keys]]] = len(self.tally.keys) + 1
        return found[levels.codes]

    def count(self, rows: Features, weights: Floats) -> Floats:
        return np.bincount(self.bins(rows), weights, len(self.tally.keys) + 2).astype(float)

    def binned(self, means: Floats, rows: float) -> tuple[Self, Floats]:
        """A rare level that has surged gets a bin too, as the other rare ones would hide it."""
        many = np.setdiff1d(np.flatnonzero(means[:-2] * rows >= _FEWEST_OF_A_LEVEL), self.common)
        both = np.array([means[many] * rows, self.tally.table[:, many].sum(axis=0)])
        sizes = np.array([rows, self.tally.totals.sum()])
        alike = np.outer(sizes / sizes.sum(), both.sum(axis=0))
        surges = 2 * (both * np.log(both.clip(1e-9) / alike)).sum(axis=0) * (both[0] > alike[0])
        surged = [many[k] for k in top_indices(surges, _MOST_LEVELS) if surges[k] > _SURGE]
        common = self.common + surged
        own = self.column, self.feature, self.tally, self.written
        profile = self._with_bins(*own, common) if surged else self
        return profile, np.r_[means[common], np.delete(means[:-2], common).sum(), means[-2:]]

    def unseen(self, rows: Features) -> list[str]:
        """The rows' levels that were never counted, the commonest first."""
        levels = rows.categories[self.feature]
        sizes = np.bincount(levels.codes[self.bins(rows) == len(self.tally.keys)])
        return [levels.names[k] for k in np.argsort(-sizes, kind="stable") if sizes[k]]


def _level_sizes(tally: Tally) -> Floats:
    """The weight of each level. Missing is none."""
    return np.where([key == MISSING for key in tally.keys], 0, tally.table.sum(axis=0))


def unseen_weights(tally: Tally) -> Floats:
    """By class, the weight of the rows that would have had a level never seen before.

    Good and Turing: new levels come about as often as those that were seen just once.
    """
    repeated = (tally.table.sum(axis=0) > 1) | (_level_sizes(tally) == 0)
    return np.asarray(np.maximum(tally.totals - tally.table @ repeated, 0))


@dataclass(frozen=True, eq=False)
class DateProfile(Profile):
    """Dates are expected to move on, so only their blanks are watched, through their weekday."""

    @classmethod
    def of(cls, model: Model, known: LevelCounts) -> Self:
        blank = np.array([key == MISSING for key in known.counts.keys], dtype=bool)
        table = known.counts.table @ np.column_stack([~blank, blank])
        column = model.schema.categories[known.feature].column
        return cls(column, known.feature, [FILLED, BLANK], table)

    def bins(self, rows: Features) -> Ints:
        levels = rows.categories[self.feature]
        return np.array([name == MISSING for name in levels.names], np.intp).take(levels.codes)


def profiles(model: Model) -> list[Profile]:
    """One for each column that the model has such counts of, in the table's order."""
    found = {profile.column: profile for profile in _of_marginals(model)}
    for feature, (column, aspect) in enumerate(model.schema.numbers):
        if not aspect and column not in found and _is_constant(model, feature):
            filled = model.totals * (model.extent[0, feature] == model.extent[1, feature])
            found[column] = _constant(model, feature, filled[:, None])
    return [found[column.name] for column in model.schema.columns if column.name in found]


def _of_marginals(model: Model) -> Iterator[Profile]:
    schema, marginals = model.schema, model.marginals
    for feature, levels in marginals.levels.items():
        if (aspect := schema.categories[feature].aspect) != "month":
            yield (DateProfile if aspect else LevelProfile).of(model, levels)
    for feature, histogram in marginals.histograms.items():
        if schema.numbers[feature].aspect in ("", "length"):
            yield NumberProfile.of(model, feature, *histogram)
    for feature, moments in marginals.moments.items():
        if schema.numbers[feature].aspect:
            continue
        if _is_constant(model, feature):
            yield _constant(model, feature, moments.weight)
        else:
            yield MomentProfile.of(model, feature, moments)


def _is_constant(model: Model, feature: int) -> bool:
    return bool(model.extent[0, feature] >= model.extent[1, feature])


def _constant(model: Model, feature: int, filled: Floats) -> NumberProfile:
    """A number that had one value or none, with a bin on each side of it."""
    value = float(model.extent[0, feature]) if filled.any() else 0.0
    edges = value + np.array([-1e-6, 1e-6]) * abs(value) + [0, 1e-300]
    fine = _with_blanks(model, filled * [0, 1, 0])
    return NumberProfile.of(model, feature, edges, np.array([0.1, 0.5, 0.9]), fine)


def _with_blanks(model: Model, filled: Floats) -> Floats:
    return np.column_stack([filled, np.maximum(model.totals - filled.sum(axis=1), 0)])


def _spelled(edge: float) -> str:
    """With enough digits to tell years apart."""
    return (
        f"{edge:.1f}".removesuffix(".0")
        if 100 <= abs(edge) < 1e4
        else figure(round(float(edge), 99))
    )
