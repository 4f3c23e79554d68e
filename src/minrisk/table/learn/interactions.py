"""Finding the interactions that add most to a model, at a cost that stays bounded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import combinations
from math import isqrt, log, prod
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minrisk.arrays import Floats, top_indices
from minrisk.table.features.rows import Sample
from minrisk.table.learn.holdout import HeldOut
from minrisk.table.learn.screening import agreement
from minrisk.table.learn.stacking import Stacker
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis
from minrisk.table.model.hyperparameters import Interactions, Penalty, Round
from minrisk.table.model.terms.base import WeightedTerm
from minrisk.table.model.terms.combination import Combination
from minrisk.table.model.terms.grid import Interaction

Column: TypeAlias = tuple[type[Axis], int]  # a feature, and the kind of axis that it takes
Crossing: TypeAlias = tuple[int, ...]  # some columns, by their places among those searched


class Found(NamedTuple):
    term: WeightedTerm[Any]
    readings: Sequence[Floats]  # its held-out evidence
    penalty: Penalty
    crossing: Crossing = ()


class Search:
    """Crosses the first of the `columns`. Candidates count `sample` and are judged on `few`.

    Only those that look promising are counted. Among the first `trusted` columns, many slight ones
    together are worth having. Another must score more than the luckiest of so many would.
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
        self._trusted, self._settings = trusted, settings
        scores = few.classes * len(few.labels)
        affordable = isqrt(2 * settings.scores_searched // scores)
        self._columns = columns[: min(max(affordable, settings.min_columns), settings.max_columns)]
        effort = settings.scores_tried / (scores * settings.pairs.kept)
        self._effort = min(max(effort, 1 / 2), settings.max_tried)
        self._most_kept = max(1, settings.scores_kept // scores)
        self._doubt = 0.0

    def pairs(self) -> list[Found]:
        """The pairs of columns that add most."""
        pairs = [*combinations(range(len(self._columns)), 2)]
        return [*self._best(pairs, self._settings.pairs), *self._combinations()]

    def refinements(self, pairs: Sequence[tuple[Found, float]]) -> list[Found]:
        """The heaviest pairs with a third column or in finer bins, and pairs of many levels."""
        ranked = sorted(pairs, key=lambda pair: -np.float32(pair[1]))
        crossed = [pair.crossing for pair, weight in ranked if weight and pair.crossing]
        triples = {
            frozenset((*pair, third)): (*pair, third)
            for pair in reversed(crossed[: self._settings.pairs_extended])
            for third in range(len(self._columns))
            if third not in pair
        }
        numeric = [pair for pair in crossed if self._has_number(pair)]
        wide = [pair for pair in self._wide_pairs() if self._has_number(pair)]
        return [
            *self._best([*triples.values()], self._settings.triples),
            *self._best(numeric, self._settings.fine_pairs),
            *self._best(wide, self._settings.wide_pairs),
        ]

    def _has_number(self, crossing: Crossing) -> bool:
        return any(self._columns[place][0] is NumberAxis for place in crossing)

    def _wide_pairs(self) -> list[Crossing]:
        """Those of the strongest columns in which one has more levels than other pairs read."""
        settings = self._settings
        is_wide = [
            kind is LevelAxis and len(self._few.rows.categories[j].names) > settings.many_levels
            for kind, j in self._columns[: settings.wide_columns]
        ]
        return [(a, b) for a, b in combinations(range(len(is_wide)), 2) if is_wide[a] or is_wide[b]]

    def _combinations(self) -> list[Found]:
        """The pairs of codes that add most, as far as the model has room for their counts."""
        settings, scored = self._settings, []
        pairs = [pair for pair in self._wide_pairs() if not self._has_number(pair)]
        for pair in pairs:
            features = (self._columns[place][1] for place in pair)
            axes = tuple(
                LevelAxis.plan(self._sample, j, settings.combined_levels) for j in features
            )
            term = Combination.plan(self._sample, axes)
            if term.counts.table.size <= settings.combined_cells // 4:
                readings = HeldOut(term, self._sample)(self._few)
                score = np.float32(sum(map(self._stacker.score_test, readings)))
                if score > settings.combined_score:
                    scored.append((score, Found(term, readings, settings.penalty)))
        best = [each for _, each in nlargest(self._most_kept // 2, scored, key=itemgetter(0))]
        sizes = np.cumsum([each.term.counts.table.size for each in best])
        return best[: np.count_nonzero(sizes <= settings.combined_cells)]

    def _best(self, crossings: Sequence[Crossing], round_: Round) -> list[Found]:
        luck = 2 * log(max(len(crossings), 2))
        kept = min(round_.kept, self._most_kept)
        tried = min(round(round_.kept * self._effort), self._most_kept)
        if len(crossings) > tried:
            promise = self._screen(crossings, round_)
            is_trusted = np.max(crossings, axis=1) < self._trusted
            if round_ is self._settings.pairs and is_trusted.any():
                self._doubt = self._settings.doubt * max(-promise[is_trusted].mean(), 0)
            best = top_indices(promise + self._settings.trust * is_trusted, tried)
            crossings = [crossings[i] for i in best]
        scored = self._score_tests(crossings, round_, luck)
        return [self._doubted(found) for _, found in nlargest(kept, scored, key=itemgetter(0))]

    def _doubted(self, found: Found) -> Found:
        """A candidate that must gain more, by some standard errors of what noise would gain."""
        if not self._doubt:
            return found
        error = np.linalg.norm(np.einsum("ki,ki->i", self._stacker.residuals, found.readings[0]))
        l1 = found.penalty.l1 + float(self._doubt * error)
        return found._replace(penalty=replace(found.penalty, l1=l1))

    def _score_tests(
        self, crossings: Iterable[Crossing], round_: Round, luck: float
    ) -> Iterator[tuple[float, Found]]:
        for crossing in crossings:
            if axes := self._grid(crossing, round_):
                term = Interaction.plan(self._sample, axes, round_.width, round_.pseudo_counts)
                readings = HeldOut(term, self._sample)(self._few)
                # Rounded, so that equal candidates rank alike on any machine.
                score = float(np.float32(self._stacker.score_test(readings[0])))
                if score > (0 if max(crossing) < self._trusted else luck):
                    yield score, Found(term, readings, self._settings.penalty, crossing)

    def _screen(self, crossings: Sequence[Crossing], round_: Round) -> Floats:
        """How far residuals agree within each candidate's cells, in standard errors."""
        is_short = len(self._few.labels) < self._settings.few_rows
        bins = round_.bins // (4 if is_short else 2)
        used, places = np.unique(crossings, return_inverse=True)
        axes = [self._axis(place, bins, round_.levels) for place in used]
        residuals = self._stacker.residuals[int(self._few.classes == 2) :]  # two say the same
        return agreement(self._few.rows, axes, places.reshape(len(crossings), -1), residuals)

    def _grid(self, crossing: Crossing, round_: Round) -> tuple[Axis, ...]:
        """The columns' axes, with fewer levels if they need them to fit; none if that fails."""
        levels = round_.levels
        while levels >= min(round_.levels, self._settings.fine_pairs.levels):
            axes = tuple(self._axis(place, round_.bins, levels) for place in crossing)
            if prod(map(len, axes)) * self._sample.classes <= round_.max_cells:
                return axes
            levels //= 2
        return ()

    def _axis(self, place: int, bins: int, levels: int) -> Axis:
        kind, feature = self._columns[place]
        return kind.plan(self._few, feature, levels if kind is LevelAxis else bins)
