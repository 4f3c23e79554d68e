"""Fitting one score once for each fold, so that every row also gets the score of a new row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, hashed, ratio, top_indices, transposed
from minrisk.compiled import map_in_threads
from minrisk.table.data.dataset import Progress
from minrisk.table.features.rows import Sample
from minrisk.table.learn.amounts.additive import Design
from minrisk.table.learn.amounts.objectives import Objective
from minrisk.table.learn.auto import SCALES, posterior_shrinkage
from minrisk.table.learn.boosting import pace_for, tree_axis
from minrisk.table.learn.tree_grower import Grower, grow_tree
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis, bins_of
from minrisk.table.model.forms.ensemble import Ensemble, bin_matrix
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.hyperparameters import Regression
from minrisk.table.model.terms.amount import Score, WordValues
from minrisk.table.model.trees import MOST_BINS, Tree

_ROWS_WORTH_THREADS = 10_000  # with fewer, the threads mostly wait for the interpreter
_LATEST = 0.95  # dates past this rank share a bin with all later ones, which go on at their level


class Fitted(NamedTuple):
    score: Score  # the mean of the folds' models
    held_out: Floats  # by row: the score of the model that had not seen it
    second: Floats  # and that of another such model, or else the same


class CrossFit:
    """A sample whose rows have been dealt to `folds`, from 0 up."""

    def __init__(self, sample: Sample, folds: Ints, settings: Regression, progress: Progress):
        self._sample, self._settings, self._progress = sample, settings, progress
        rows, count = sample.rows, int(folds.max()) + 1
        self._each, self._folds = np.arange(len(folds)), folds
        # Some rows are held out of a second model too, to show what averaging the models gains.
        units = self._each if sample.groups is None else sample.groups
        twice = (hashed(units) % 4 == 0) & (len(folds) >= settings.min_rows_held_twice)
        self._seconds = (folds + twice * (count > 2)) % count
        models = np.arange(count)[:, None]
        self.learns = (models != folds) & (models != self._seconds)  # [model, row]
        self._axes: list[Axis] = [
            number_axis(sample, j, MOST_BINS - 2) for j in range(len(rows.schema.numbers))
        ]
        self._axes += [
            LevelAxis.plan(sample, j, settings.levels) for j in range(len(rows.categories))
        ]
        self.design = Design(rows, self._axes, sample.weights, settings.waves)

    def fit(self, objective: Objective, weights: Floats, guide: Floats | None = None) -> Fitted:
        """An additive model, and then trees on what is left. A `guide` is the centre's score."""
        base, train, settings = objective.start(weights), weights * self.learns, self._settings
        if not train.any(axis=1).all():
            return Fitted(Score(base), *np.full((2, len(weights)), base))
        design, mean, deviation = self.design, 0.0, 0.0
        if guide is not None:
            mean, deviation = float(guide.mean()), float(guide.std())
            design = design.with_guide(ratio(guide - mean, np.array(deviation)))
        coefficients = design.fit(objective, np.array(base), train, self._sample.own, settings)
        scores = design.scores(coefficients)
        trust = self._trust(objective, np.array(base), scores, weights)
        coefficients, scores = trust * coefficients.mean(axis=1), base + trust * scores
        slope = float(coefficients[-1] / deviation) if deviation > 1e-9 else 0.0
        score = self._as_score(design, coefficients, base - slope * mean)
        trees = self._boost(objective, scores, weights, self._tree_axes(score))
        return Fitted(
            replace(score, trees=trees, slope=slope),
            scores[self._folds, self._each],
            scores[self._seconds, self._each],
        )

    def _trust(self, objective: Objective, start: Floats, gain: Floats, weights: Floats) -> float:
        """How much of the `gain` [model, row] the held-out rows bear out."""
        held_out, own = gain[self._folds, self._each], weights @ self._sample.own / weights.sum()
        losses = [objective.loss(start + scale * held_out, weights) for scale in SCALES]
        return min(posterior_shrinkage(np.array(losses) / max(own, 1)), 1)

    def _as_score(self, design: Design, coefficients: Floats, base: float) -> Score:
        """The additive model as tables whose mean is 0, so that an unseen level says nothing."""
        constant, *tables = np.split(design.basis @ coefficients, design.starts)
        rows, base, lookups = self._sample.rows, base + float(constant[0]), []
        for axis, table in zip(self._axes, tables, strict=False):
            totals = np.bincount(bins_of(rows, axis), self._sample.weights, len(axis))
            mean = float(totals @ table / totals.sum())
            lookups.append(Lookup((axis,), ((table - mean) * (totals > 0))[None]))
            base += mean
        texts = zip(rows.texts, tables[len(self._axes) :], strict=False)
        words = (WordValues(j, tuple(bags.words), table) for j, (bags, table) in enumerate(texts))
        return Score(base, tuple(lookups), tuple(words))

    def _tree_axes(self, score: Score) -> list[Axis]:
        """Those of the columns that vary; of very many, the strongest alone."""
        sample, settings, axes = self._sample, self._settings, list[Axis]()
        bins = int(np.clip(settings.bins_per_root * len(self._each) ** 0.5, 16, MOST_BINS - 2))
        strengths = [float(np.abs(each.table).mean()) for each in score.lookups]
        for j in sorted(top_indices(strengths, settings.tree_columns)):
            if isinstance(axis := self._axes[j], LevelAxis):
                axes.append(LevelAxis(axis.feature, axis.keys[: MOST_BINS - 2]))
            else:
                axes.append(number_axis(sample, axis.feature, bins))
        return [axis for axis in axes if np.ptp(bins_of(sample.rows, axis))]

    def _boost(
        self, objective: Objective, scores: Floats, weights: Floats, axes: Sequence[Axis]
    ) -> Ensemble | None:
        """The models' trees, which are added to their `scores`. All stop in the same round."""
        if not axes:
            return None
        settings, bins = self._settings, bin_matrix(self._sample.rows, axes)
        by_row = transposed(bins)
        boosters = [
            _Booster(objective, own, weights * learns, (bins, by_row), axes, settings, seed)
            for seed, (own, learns) in enumerate(zip(scores, self.learns, strict=True))
        ]
        each = map_in_threads if len(weights) >= _ROWS_WORTH_THREADS else map
        least = last = objective.loss(scores[self._folds, self._each], weights)
        rounds, idle, enough = 0, 0, max(settings.tol * weights.sum(), settings.min_gain)
        while idle < settings.patience and (done := max(b.done for b in boosters)) < 1:
            self._progress("Boosting", done)
            found = np.array([*each(_Booster.advance, boosters)])
            loss = objective.loss(found[self._folds, self._each], weights)
            idle = 0 if loss < last - enough else idle + 1
            last = loss if not idle else last
            if loss < least:
                least, rounds, scores[:] = loss, len(boosters[0].grown), found
        if not rounds:
            return None
        trees, values, covers = zip(*(g for b in boosters for g in b.grown[:rounds]), strict=True)
        return Ensemble(
            tuple(axes), trees, np.concatenate(values)[None] / len(boosters), np.concatenate(covers)
        )


def number_axis(sample: Sample, feature: int, bins: int) -> NumberAxis:
    """An axis that a tree can read, on which later dates count as the latest ones."""
    axis = tree_axis(NumberAxis.plan, sample, feature, bins)
    if axis.ordered == len(axis.ranks):
        return axis
    kept = min(int(np.searchsorted(axis.ranks, _LATEST)) + 1, axis.ordered)
    return NumberAxis(feature, axis.edges[: kept - 1], axis.ranks[:kept])


class _Booster:
    """One fold's trees. The rows that it does not learn from have a weight of 0."""

    def __init__(
        self,
        objective: Objective,
        scores: Floats,
        weights: Floats,
        bins: tuple[Ints, Ints],
        axes: Sequence[Axis],
        settings: Regression,
        seed: int,
    ) -> None:
        self._objective, self._scores, self._weights = objective, scores.copy(), weights
        (self._bins, self._by_row), self._settings = bins, settings
        self._rows, self._random = np.flatnonzero(weights), np.random.default_rng(seed)
        self._pace = pace_for(len(self._rows), settings.shortest, settings.longest)
        typical = objective.derivatives(scores, weights)[1].sum() / weights.sum()
        self._l2, self._least = typical * settings.l2, typical * settings.min_hessian_to_split
        self._grower = Grower.of(axes, len(self._rows), 1, self._pace.max_depth, len(axes))
        self.grown: list[tuple[Tree, Floats, Floats]] = []  # with their leaves' values and cover
        self.done = 0.0  # the share of the most rounds or leaves

    def advance(self) -> Floats:
        """Grow a few more trees, and return every row's score."""
        settings, weights = self._settings, self._weights
        for _ in range(settings.rounds_at_once):
            gradients, hessians = self._objective.derivatives(self._scores, weights)
            drawn = self._rows[self._random.random(len(self._rows)) < self._pace.subsample]
            derivatives = np.array([gradients[drawn], hessians[drawn]])
            tree = grow_tree(self._grower, self._by_row, drawn, derivatives, self._l2, self._least)
            leaves = tree.place(self._bins).astype(np.intp)
            sums, cover = (np.bincount(leaves, each, tree.leaves) for each in (gradients, hessians))
            values = self._pace.learning_rate * sums / (cover + self._l2)
            self._scores += values[leaves]
            self.grown.append((tree, values, np.ceil(cover + 1)))
            self.done += max(1 / settings.max_iter, tree.leaves / settings.max_leaves)
        return self._scores
