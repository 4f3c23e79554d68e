"""Finding the interactions that add most to a model, at a cost that stays bounded."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import chain, combinations
from math import isqrt, log, prod
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from minrisk.arrays import Floats, top_indices
from minrisk.table.features.kernels import add_rows
from minrisk.table.features.rows import Sample
from minrisk.table.learn.holdout import HeldOut
from minrisk.table.learn.stacking import Stacker
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis, cells_of
from minrisk.table.model.terms.grid import Interaction

Column: TypeAlias = tuple[type[Axis], int]  # a feature, and the kind of axis that it takes
Found: TypeAlias = tuple[Interaction, Floats]  # with its held-out evidence


class _Round(NamedTuple):
    kept: int
    bins: int
    levels: int
    width: float
    strength: float
    largest: int = 60_000  # cells times classes


_PAIRS = _Round(kept=40, bins=16, levels=16, width=0.08, strength=10.0)
_FINE_PAIRS = _Round(kept=10, bins=32, levels=32, width=0.025, strength=20.0)
_TRIPLES = _Round(kept=20, bins=8, levels=16, width=0.1, strength=10.0)
_WIDE_PAIRS = _Round(kept=8, bins=128, levels=1_024, width=0.005, strength=10.0, largest=400_000)
_PAIRS_EXTENDED = 8
_WIDE_COLUMNS = 12  # the strongest so many are crossed with those of many levels
_SCORES_SEARCHED = 16_000_000  # pairs times rows times classes
_SCORES_TRIED = 1_000_000  # the same for the pairs that are counted, down to half of `kept`
_SCORES_HELD = 6_000_000  # the same for the pairs that are kept, whose evidence takes 48 MB
_COLUMNS_SEARCHED = (12, 64)
_FEW_ROWS = 3_000  # below that, the rough look needs rougher bins to see anything


class Search:
    """Crosses the first of the `columns`. Candidates count `sample` and are judged on `few`.

    Among the first `trusted` columns, every candidate is counted, and many slight ones together
    are worth having. Another is counted only if it looks promising, and must then score more than
    the luckiest of so many would.
    """

    def __init__(
        self, sample: Sample, few: Sample, columns: Sequence[Column], stacker: Stacker, trusted: int
    ) -> None:
        self._sample, self._few, self._stacker = sample, few, stacker
        scores = few.classes * len(few.labels)
        affordable = isqrt(2 * _SCORES_SEARCHED // scores)
        self._columns = columns[: int(np.clip(affordable, *_COLUMNS_SEARCHED))]
        self._effort = float(np.clip(_SCORES_TRIED / (scores * _PAIRS.kept), 1 / 2, 1))
        self._most_kept = max(1, _SCORES_HELD // scores)
        self._trusted = set(columns[:trusted])
        self._axes: dict[tuple[Column, int], Axis] = {}

    def pairs(self) -> list[Found]:
        return self._best(combinations(self._columns, 2), _PAIRS)

    def refinements(self, pairs: Sequence[Interaction]) -> list[Found]:
        """The heaviest pairs with a third column or in finer bins, and pairs of many levels."""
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
        strongest = combinations(self._columns[:_WIDE_COLUMNS], 2)
        wide = [pair for pair in strongest if any(map(self._has_many_levels, pair))]
        return [
            *self._best(triples.values(), _TRIPLES),
            *self._best(numeric, _FINE_PAIRS),
            *self._best(wide, _WIDE_PAIRS),
        ]

    def _has_many_levels(self, column: Column) -> bool:
        levels = len(self._axis(column, _WIDE_PAIRS.levels)) - 1 if column[0] is LevelAxis else 0
        return levels > _FINE_PAIRS.levels

    def _best(self, crossings: Iterable[Sequence[Column]], round_: _Round) -> list[Found]:
        candidates = [each for each in crossings if self._grid(each, round_)]
        luck = 2 * log(max(len(candidates), 2))
        trusted = [each for each in candidates if self._trusted.issuperset(each)]
        others = [each for each in candidates if not self._trusted.issuperset(each)]
        kept = min(round_.kept, self._most_kept)
        tried = min(round(round_.kept * self._effort), kept)
        if len(others) > tried:
            others = [others[i] for i in top_indices(self._promise(others, round_), tried)]
        scored = chain(self._scored(trusted, round_, 0), self._scored(others, round_, luck))
        return [found for _, found in nlargest(kept, scored, key=itemgetter(0))]

    def _scored(
        self, candidates: Iterable[Sequence[Column]], round_: _Round, least: float
    ) -> Iterator[tuple[float, Found]]:
        for columns in candidates:
            axes = self._grid(columns, round_)
            term = Interaction.plan(self._sample, axes, round_.width, round_.strength)
            (evidence,) = HeldOut(term, self._sample)(self._few)
            # Rounded, so that equal candidates rank alike on any machine.
            if (score := float(np.float32(self._stacker.score_test(evidence)))) > least:
                yield score, (term, evidence)

    def _promise(self, candidates: Sequence[Sequence[Column]], round_: _Round) -> list[float]:
        """How far residuals agree within each candidate's cells, in standard errors."""
        rough = round_._replace(bins=round_.bins // (4 if len(self._few.labels) < _FEW_ROWS else 2))
        residuals = self._stacker.residuals[int(self._few.classes == 2) :]  # two say the same
        values = np.vstack([(residuals**2).sum(axis=0), residuals])
        top = np.zeros(values.shape[1], np.int32)
        promise = []
        for columns in candidates:
            axes = self._grid(columns, rough)
            cells = cells_of(self._few.rows, axes)
            sums = np.zeros((len(values), prod(map(len, axes))))
            for line, each in enumerate(values):
                add_rows(sums[line:], top, cells, each)
            squares, products = sums[0], (sums[1:] ** 2).sum(axis=0) - sums[0]
            scale = 1 / (squares + 2)  # as if every cell had some ten more rows
            promise.append(float(products @ scale / np.sqrt(((squares * scale) ** 2).sum() + 1)))
        return promise

    def _grid(self, columns: Sequence[Column], round_: _Round) -> tuple[Axis, ...]:
        """The columns' axes, with fewer levels if they need them to fit; none if that fails."""
        levels = round_.levels
        while levels >= min(round_.levels, _FINE_PAIRS.levels):
            axes = [self._axis(c, levels if c[0] is LevelAxis else round_.bins) for c in columns]
            if prod(map(len, axes)) * self._sample.classes <= round_.largest:
                return tuple(axes)
            levels //= 2
        return ()

    def _axis(self, column: Column, bins: int) -> Axis:
        kind, feature = column
        if (column, bins) not in self._axes:
            self._axes[column, bins] = kind.plan(self._few, feature, bins)
        return self._axes[column, bins]
