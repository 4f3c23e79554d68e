"""Finding the interactions that add most to a model, at a cost that stays bounded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import chain, combinations
from math import isqrt, log, prod
from operator import itemgetter
from typing import TypeAlias

import numpy as np

from minrisk.arrays import Floats, top_indices
from minrisk.table.features.kernels import add_rows
from minrisk.table.features.rows import Sample
from minrisk.table.learn.holdout import HeldOut
from minrisk.table.learn.stacking import Stacker
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis, cells_of
from minrisk.table.model.hyperparameters import Interactions, Round
from minrisk.table.model.terms.grid import Interaction

Column: TypeAlias = tuple[type[Axis], int]  # a feature, and the kind of axis that it takes
Found: TypeAlias = tuple[Interaction, Floats]  # with its held-out evidence


class Search:
    """Crosses the first of the `columns`. Candidates count `sample` and are judged on `few`.

    Among the first `trusted` columns, every candidate is counted, and many slight ones together
    are worth having. Another is counted only if it looks promising, and must then score more than
    the luckiest of so many would.
    """

    def __init__(
        self,
        sample: Sample,
        few: Sample,
        columns: Sequence[Column],
        stacker: Stacker,
        trusted: int,
        settings: Interactions,
    ) -> None:
        self._sample, self._few, self._stacker = sample, few, stacker
        self._settings = settings
        scores = few.classes * len(few.labels)
        affordable = isqrt(2 * settings.scores_searched // scores)
        self._columns = columns[
            : int(np.clip(affordable, settings.min_columns, settings.max_columns))
        ]
        self._effort = float(
            np.clip(settings.scores_tried / (scores * settings.pairs.kept), 1 / 2, 1)
        )
        self._most_kept = max(1, settings.scores_kept // scores)
        self._trusted = set(columns[:trusted])
        self._axes: dict[tuple[Column, int], Axis] = {}

    def pairs(self) -> list[Found]:
        """The pairs of columns that add most."""
        return self._best(combinations(self._columns, 2), self._settings.pairs)

    def refinements(self, pairs: Sequence[tuple[Interaction, float]]) -> list[Found]:
        """The heaviest pairs with a third column or in finer bins, and pairs of many levels."""
        ranked = sorted(pairs, key=lambda pair: -np.float32(pair[1]))
        crossed = [
            tuple((type(a), a.feature) for a in pair.axes) for pair, weight in ranked if weight
        ]
        triples = {
            frozenset((*pair, third)): (*pair, third)
            for pair in reversed(crossed[: self._settings.pairs_extended])
            for third in self._columns
            if third not in pair
        }
        numeric = [pair for pair in crossed if any(kind is NumberAxis for kind, _ in pair)]
        strongest = combinations(self._columns[: self._settings.wide_columns], 2)
        wide = [pair for pair in strongest if any(map(self._has_many_levels, pair))]
        return [
            *self._best(triples.values(), self._settings.triples),
            *self._best(numeric, self._settings.fine_pairs),
            *self._best(wide, self._settings.wide_pairs),
        ]

    def _has_many_levels(self, column: Column) -> bool:
        fine, wide = self._settings.fine_pairs.levels, self._settings.wide_pairs.levels
        return column[0] is LevelAxis and len(self._axis(column, wide)) - 1 > fine

    def _best(self, crossings: Iterable[Sequence[Column]], round_: Round) -> list[Found]:
        candidates = [each for each in crossings if self._grid(each, round_)]
        luck = 2 * log(max(len(candidates), 2))
        trusted = [each for each in candidates if self._trusted.issuperset(each)]
        others = [each for each in candidates if not self._trusted.issuperset(each)]
        kept = min(round_.kept, self._most_kept)
        tried = min(round(round_.kept * self._effort), kept)
        if len(others) > tried:
            others = [others[i] for i in top_indices(self._screen(others, round_), tried)]
        scored = chain(
            self._score_tests(trusted, round_, 0), self._score_tests(others, round_, luck)
        )
        return [found for _, found in nlargest(kept, scored, key=itemgetter(0))]

    def _score_tests(
        self, candidates: Iterable[Sequence[Column]], round_: Round, least: float
    ) -> Iterator[tuple[float, Found]]:
        for columns in candidates:
            axes = self._grid(columns, round_)
            term = Interaction.plan(self._sample, axes, round_.width, round_.pseudo_counts)
            (evidence,) = HeldOut(term, self._sample)(self._few)
            # Rounded, so that equal candidates rank alike on any machine.
            if (score := float(np.float32(self._stacker.score_test(evidence)))) > least:
                yield score, (term, evidence)

    def _screen(self, candidates: Sequence[Sequence[Column]], round_: Round) -> list[float]:
        """How far residuals agree within each candidate's cells, in standard errors."""
        is_short = len(self._few.labels) < self._settings.few_rows
        rough = replace(round_, bins=round_.bins // (4 if is_short else 2))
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

    def _grid(self, columns: Sequence[Column], round_: Round) -> tuple[Axis, ...]:
        """The columns' axes, with fewer levels if they need them to fit; none if that fails."""
        levels = round_.levels
        while levels >= min(round_.levels, self._settings.fine_pairs.levels):
            axes = [self._axis(c, levels if c[0] is LevelAxis else round_.bins) for c in columns]
            if prod(map(len, axes)) * self._sample.classes <= round_.max_cells:
                return tuple(axes)
            levels //= 2
        return ()

    def _axis(self, column: Column, bins: int) -> Axis:
        kind, feature = column
        if (column, bins) not in self._axes:
            self._axes[column, bins] = kind.plan(self._few, feature, bins)
        return self._axes[column, bins]
