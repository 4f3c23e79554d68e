"""The one term of an amount's model. Its scores are plan, and their residuals are counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.decision.newsvendor import RowCosts, ideal
from minrisk.table.features.rows import Features, Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis, LevelAxis, NumberAxis, bins_of
from minrisk.table.model.counts import Counts
from minrisk.table.model.counts.residuals import (
    ERROR_EDGES,
    GRADIENTS,
    HESSIANS,
    LINES,
    WEIGHT,
    Residuals,
)
from minrisk.table.model.counts.tally import Tally
from minrisk.table.model.forecast import (
    ATOM,
    CENTRE,
    LARGEST_SCORE,
    LEVELS,
    SCORES,
    SPREAD,
    Forecast,
    Scale,
    Shape,
    knot_weights,
)
from minrisk.table.model.forms.ensemble import Ensemble, are_valid, leaf_starts
from minrisk.table.model.forms.formula import Form, Formula
from minrisk.table.model.forms.lookups import Lookup, WordLookup
from minrisk.table.model.marginals import Histogram, LevelCounts, Marginals, WordCounts
from minrisk.table.model.scorer import Scorer
from minrisk.table.model.terms.base import Term

# Two pseudo-counts of logistic errors, so that a few rows do not rule out all larger ones.
_PRIOR_ERRORS = 2 * np.diff(np.tanh(ERROR_EDGES * np.log(2))) / 2
_POOLED_ERRORS = 100  # pseudo-counts at each knot, of the errors of all the rows
_STANDARD_ERRORS = 3.5  # by which a bin's residuals must stray before they correct its rows
_WILD, _FEWEST_FOR_A_WILD = 0.4, 50  # of the summed distances from the mean; and rows
_LARGEST_ODDS_CORRECTION = 5.0  # one Newton's step overshoots where the atom was all but ruled out


@dataclass(frozen=True, eq=False)
class WordValues:
    feature: int
    words: tuple[str, ...]
    values: Floats

    def of(self, known: Tally, words: Sequence[str]) -> Floats:
        """[2, word]: what any words add, and then 0, as if for two classes."""
        return np.outer([1.0, 0.0], np.append(self.values, 0)[known.positions(words)])


@dataclass(frozen=True, eq=False)
class Score:
    """`base` + a lookup by each column + words + trees + `slope` × the centre's score."""

    base: float
    lookups: tuple[Lookup, ...] = ()
    texts: tuple[WordValues, ...] = ()
    trees: Ensemble | None = None
    slope: float = 0.0

    def forms(self, factors: Floats) -> Iterator[Form]:
        """Forms that add this score, without its slope, to each of the scores by these factors."""
        yield Lookup((), self.base * factors[:, None])
        yield from (replace(each, table=np.outer(factors, each.table)) for each in self.lookups)
        for text in self.texts:
            index = {word: place for place, word in enumerate(text.words)}
            yield WordLookup(text.feature, index, np.outer(np.append(text.values, 0), factors))
        if self.trees:
            yield replace(self.trees, values=np.outer(factors, self.trees.values))

    def is_valid(self, schema: Schema) -> bool:
        trees = self.trees
        return (
            all(
                [each.table.shape] == [(1, len(a)) for a in each.axes if a.is_valid(schema)]
                and len(each.axes) == 1
                for each in self.lookups
            )
            and all(
                0 <= text.feature < len(schema.texts) and text.values.shape == (len(text.words),)
                for text in self.texts
            )
            and (
                trees is None
                or (
                    are_valid(trees.axes, trees.trees, schema)
                    and trees.values.shape == (1, *trees.cover.shape)
                    and len(trees.cover) == leaf_starts(trees.trees)[-1]
                    and bool((trees.cover > 0).all())
                )
            )
        )


@dataclass(frozen=True, eq=False)
class Amount(Term[Residuals]):
    """It says nothing of the model's one class. `formula` gives the scores of a `Forecast`."""

    scale: Scale
    atom: float | None
    is_bounded: tuple[bool, ...]  # whether rows pile up at the lowest amount, and at the highest
    deviation: float  # the mean distance of an amount from the mean, in which influence is measured
    knots: tuple[float, ...]  # the centres at which errors are counted
    axes: tuple[NumberAxis, ...]  # by which each number is counted
    scores: tuple[Score, ...] = field(compare=False)

    def formulas(self) -> list[Formula]:
        return []

    @cached_property
    def _planned(self) -> list[Form]:
        factors = np.eye(len(SCORES))
        factors[CENTRE] += [score.slope for score in self.scores]
        pairs = zip(self.scores, factors, strict=True)
        return [form for score, own in pairs for form in score.forms(own)]

    @cached_property
    def _planned_scorer(self) -> Scorer:
        return Scorer([Formula(self._planned)], len(SCORES))

    @cached_property
    def formula(self) -> Formula:
        """The scores as data, with any corrections that later rows have called for."""
        return Formula([*self._planned, *self._corrections[0]])

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer([self.formula], len(SCORES))

    def __getstate__(self) -> dict[str, Any]:
        """A worker derives the scorers again sooner than it would receive them."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def forecast(self, rows: Features) -> Forecast:
        return Forecast(self.shape, self._scorer(rows))

    @cached_property
    def shape(self) -> Shape:
        counts = self.counts
        pooled = counts.errors.sum(axis=0) + _PRIOR_ERRORS
        reached = np.cumsum(counts.errors + _POOLED_ERRORS * pooled / pooled.sum(), axis=1)
        errors = np.array([np.interp(LEVELS, np.r_[0, r] / r[-1], ERROR_EDGES) for r in reached])
        ends = np.array(counts.extent or [self.atom or 0.0] * 2)
        is_never_negative = min(ends[0], self.atom or 0) >= 0
        bounds = np.where(self.is_bounded, ends, ends + np.ptp(ends) * np.array([-1, 1]))
        bounds = bounds.clip(0 if is_never_negative else -np.inf)
        is_whole = not counts.amounts[1]
        return Shape(
            self.scale, self.knots, errors, bounds, self.atom, is_whole, bool(is_never_negative)
        )

    def count(self, data: Labelled) -> Residuals:
        return self.count_against(self._planned_scorer(data.rows), data)

    def count_against(self, scores: Floats, data: Labelled) -> Residuals:
        """The counts of `data`, whose rows have these scores."""
        rows, weights = data.rows, data.weights
        amounts = np.zeros(0) if data.amounts is None else data.amounts
        is_rest = amounts != (np.nan if self.atom is None else self.atom)
        residuals = (self.scale.transform(amounts) - scores[CENTRE]) * is_rest
        errors = residuals * np.exp(-scores[SPREAD].clip(-LARGEST_SCORE))
        share = (0.5 + 0.5 * np.tanh(scores[ATOM] / 2)) * (self.atom is not None)
        derivatives = [is_rest, share * (1 - share), residuals, ~is_rest - share]
        lines = weights * np.array([np.ones(len(weights)), *derivatives])

        def summed(bins: Ints, size: int) -> Floats:
            return np.array([np.bincount(bins, line, size) for line in lines], float)

        # The errors of a new level, such as a new product's, would widen every other's intervals.
        shared = np.ones(len(weights), bool)
        for axis in (axis for each in self.scores[CENTRE].lookups for axis in each.axes):
            if isinstance(axis, LevelAxis):
                shared &= bins_of(rows, axis) < len(axis.keys)
        bins = np.searchsorted(ERROR_EDGES[1:-1], errors)
        by_knot = knot_weights(self.knots, scores[CENTRE]) * weights * is_rest * shared
        return Residuals(
            np.array([np.bincount(bins, own, len(ERROR_EDGES) - 1) for own in by_knot], float),
            np.append(lines @ shared, (weights * shared) @ residuals**2),
            np.array([weights @ amounts, weights @ (amounts % 1 != 0)]),
            (float(amounts[is_rest].min()), float(amounts[is_rest].max())) if is_rest.any() else (),
            tuple(summed(bins_of(rows, axis), len(axis)) for axis in self.axes),
            tuple(
                Tally.of(levels.keys, summed(levels.codes, len(levels.keys)), lines.sum(axis=1))
                for levels in rows.categories
            ),
        )

    @cached_property
    def _corrections(self) -> tuple[list[Lookup], float]:
        """Lookups that move each bin by its residuals, and the share of the variance they explain.

        Each column alone would explain them, so the columns' corrections are averaged, and not
        added: they then never overshoot. A shift of all the centres is in the errors already.
        """
        counts = self.counts
        axes: list[Axis] = [*self.axes]
        axes += [LevelAxis(j, tally.keys) for j, tally in enumerate(counts.by_level)]
        tables = [*counts.by_bin, *(np.pad(t.table, ((0, 0), (0, 1))) for t in counts.by_level)]
        overall = ratio(counts.sums[GRADIENTS], counts.sums[HESSIANS])[:, None]
        noise = np.array([[ratio(counts.sums[-1], counts.sums[HESSIANS][0])], [1]])
        shifts, gains = [], np.zeros((len(tables), 2))
        for gain, table in zip(gains, tables, strict=True):
            gaps = ratio(table[GRADIENTS], table[HESSIANS]) - overall
            squares = table[HESSIANS] * gaps**2
            excess = (squares - _STANDARD_ERRORS**2 * noise).clip(0)
            shifts.append(gaps * ratio(excess, squares))
            gain += excess.sum(axis=1)
        shares = ratio(gains, gains.max(axis=0, initial=0)) ** 2
        shares = ratio(shares, shares.sum(axis=0))

        def lookup(by: Sequence[Axis], centre: Floats, atom: Floats) -> Lookup:
            atom = atom.clip(-_LARGEST_ODDS_CORRECTION, _LARGEST_ODDS_CORRECTION)
            return Lookup(tuple(by), np.array([centre, np.zeros(len(centre)), atom]))

        found = [lookup([], np.zeros(1), overall[1])]
        for axis, shift, share in zip(axes, shifts, shares, strict=True):
            if share.any():
                found.append(lookup([axis], *(share[:, None] * shift)))
        return found, float(ratio(gains[:, 0].max(initial=0), counts.sums[-1]))

    @property
    def misfit(self) -> float:
        """The share of the residuals' squares that one column, or one shift, would explain."""
        sums = self.counts.sums
        shift = ratio(sums[GRADIENTS][0] ** 2, sums[HESSIANS][0] * sums[-1])
        return max(self._corrections[1], float(shift))

    def wild_amount(self, rows: float) -> float | None:
        """An amount that lies about as far from the mean as all the others do together."""
        mean = ratio(self.counts.amounts[0], np.array(rows))
        farthest = max(self.counts.extent, key=lambda end: float(abs(end - mean)), default=0.0)
        is_wild = (
            rows >= _FEWEST_FOR_A_WILD and abs(farthest - mean) > _WILD * rows * self.deviation
        )
        return farthest if is_wild and self.deviation else None

    def marginals(self) -> Marginals:
        found = Marginals()
        for j, (axis, table) in enumerate(zip(self.axes, self.counts.by_bin, strict=True)):
            found.histograms[j] = Histogram(
                np.array(axis.edges), np.array(axis.ranks), table[WEIGHT]
            )
        for j, tally in enumerate(self.counts.by_level):
            weights = Tally(tally.keys, tally.table[WEIGHT], tally.totals[WEIGHT])
            found.levels[j] = LevelCounts(j, weights, LevelAxis(j, tally.keys))
        for text in self.scores[CENTRE].texts:  # which are known, but not counted
            known = Tally(text.words, np.ones((1, len(text.words))), np.ones(1))
            found.words[text.feature] = WordCounts(known, partial(text.of, known))
        return found

    def same_plan(self, other: Term[Counts]) -> bool:
        bases = [score.base for score in getattr(other, "scores", ())]
        return super().same_plan(other) and bases == [score.base for score in self.scores]

    def is_valid(self, schema: Schema, classes: int) -> bool:
        counts = self.counts
        is_sound = (
            (classes, len(self.scores), len(self.is_bounded)) == (1, len(SCORES), 2)
            and self.scale.unit > 0
            and all(score.is_valid(schema) for score in self.scores)
            and [a.feature for a in self.axes if a.is_valid(schema)] == [*range(len(self.axes))]
            and [table.shape for table in counts.by_bin] == [(LINES, len(a)) for a in self.axes]
            and len(counts.by_level) == len(schema.categories)
            and all(tally.table.shape == (LINES, len(tally.index)) for tally in counts.by_level)
            and (counts.sums.shape, counts.amounts.shape) == ((LINES + 1,), (2,))
            and len(counts.extent) in (0, 2)
            and counts.errors.shape == (len(self.knots), len(ERROR_EDGES) - 1)
            and bool((counts.errors >= 0).all() and (np.diff(self.knots) > 0).all())
        )
        # This derives all that a decision needs, so that nothing fails later.
        return is_sound and not self.forecast(Features.none(schema)).outcomes.size


def amount_shares(term: Amount, rows: Features, costs: RowCosts) -> dict[tuple[str, ...], Floats]:
    """By column, what it adds to each row's best amount. A typical row's, `()`, comes last.

    The scores move in turn from a typical row's to this one's. The columns share each move of the
    amount as they share that of the score.
    """
    (*parts, _), values = term._scorer.split(rows)
    moves, scores, shape = values[:-1], values[-1], term.shape._replace(is_whole=False)
    typical = before = ideal(Forecast(shape, scores), costs)
    shares = np.zeros((len(parts), len(rows)))
    for score in ATOM, CENTRE, SPREAD:
        move = moves[:, score].sum(axis=0)
        scores[score] += move
        after = ideal(Forecast(shape, scores), costs)
        shares += moves[:, score] * ratio(after - before, move)
        before = after
    return dict(zip(parts, shares, strict=True)) | {(): typical}
