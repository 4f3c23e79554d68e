"""Finding the interactions that add most to a model, at a cost that stays bounded."""

from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import combinations
from math import isqrt, prod
from typing import NamedTuple, TypeAlias

import numpy as np

from minrisk.table.features.rows import Sample
from minrisk.table.learn.weights import Stacker
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis
from minrisk.table.model.terms.grid import Interaction

Column: TypeAlias = tuple[type[Axis], int]  # a feature, and the kind of axis that it takes


class _Round(NamedTuple):
    keep: int
    bins: int
    width: float
    strength: float


_PAIRS = _Round(keep=40, bins=16, width=0.08, strength=10.0)
_FINE_PAIRS = _Round(keep=10, bins=32, width=0.025, strength=20.0)
_TRIPLES = _Round(keep=20, bins=8, width=0.1, strength=10.0)
_PAIRS_EXTENDED = 10
_FEWEST_LEVELS = 16
_SCORES_SEARCHED = 16_000_000  # pairs times rows times classes
_COLUMNS_SEARCHED = (12, 64)
_LARGEST_GRID = 60_000  # cells times classes


class Search:
    """Crosses the first of the `columns`. Candidates count `sample` and are judged on `few`."""

    def __init__(
        self, sample: Sample, few: Sample, columns: Sequence[Column], stacker: Stacker
    ) -> None:
        self._sample, self._few, self._stacker = sample, few, stacker
        affordable = isqrt(2 * _SCORES_SEARCHED // few.own_counts.size)
        self._columns = columns[: int(np.clip(affordable, *_COLUMNS_SEARCHED))]
        self._axes: dict[tuple[Column, int], Axis] = {}

    def pairs(self) -> list[Interaction]:
        return self._best(combinations(self._columns, 2), _PAIRS)

    def refinements(self, pairs: Sequence[Interaction]) -> list[Interaction]:
        """The heaviest pairs with a third column, and pairs with a number in finer bins."""
        ranked = sorted(pairs, key=lambda pair: -np.float32(pair.weights[0]))
        crossed = [
            tuple((type(a), a.feature) for a in pair.axes) for pair in ranked if pair.weights[0]
        ]
        triples = {
            frozenset((*pair, third)): (*pair, third)
            for pair in reversed(crossed[:_PAIRS_EXTENDED])
            for third in self._columns
            if third not in pair
        }
        numeric = [pair for pair in crossed if any(kind is NumberAxis for kind, _ in pair)]
        return self._best(triples.values(), _TRIPLES) + self._best(numeric, _FINE_PAIRS)

    def _best(self, candidates: Iterable[Sequence[Column]], round_: _Round) -> list[Interaction]:
        grids = (tuple(self._axis(column, round_.bins) for column in each) for each in candidates)
        terms = (
            Interaction.plan(self._sample, axes, round_.width, round_.strength)
            for axes in grids
            if prod(map(len, axes)) * self._sample.classes <= _LARGEST_GRID
        )
        # Scores are rounded, so that equal candidates rank alike whatever the order of the rows.
        scored = (
            (np.float32(self._stacker.score_test(t.held_out(self._few)[0])), t) for t in terms
        )
        return [term for score, term in nlargest(round_.keep, scored, key=lambda s: s[0]) if score]

    def _axis(self, column: Column, bins: int) -> Axis:
        kind, feature = column
        bins = max(bins, _FEWEST_LEVELS) if kind is LevelAxis else bins
        if (column, bins) not in self._axes:
            self._axes[column, bins] = kind.plan(self._sample, feature, bins)
        return self._axes[column, bins]
