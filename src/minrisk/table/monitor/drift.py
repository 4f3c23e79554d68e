"""Noticing, while deciding, that rows no longer look like the training data."""

from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from minrisk.additive import Additive
from minrisk.arrays import Floats
from minrisk.decision import posterior
from minrisk.errors import counted, figure, listed, quoted, warn
from minrisk.table.data.blocks import Block, Records
from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.rows import MISSING, Levels
from minrisk.table.features.spellings import level_names
from minrisk.table.learn.survey import SURVEY_ROWS
from minrisk.table.model.marginals import LevelCounts
from minrisk.table.model.model import AMOUNT, Model
from minrisk.table.monitor.profiles import unseen_weights
from minrisk.table.monitor.stability import (
    FEWEST_ROWS,
    Change,
    Histograms,
    Stability,
    may_vary_by_class,
    percentages,
)
from minrisk.table.predict.predictor import BaseDecisions, BasePredictor, Decisions

_UNSEEN_SHARE = 0.1  # of the rows, beyond what the training data's rare levels would predict
_REACHES = (1, 20)  # in lengths of the counted range: a heavy tail reaches 1, a wrong unit 20
_TELLING_DATE = 0.1  # nats of influence; a date with less may go on unremarked
_MOVED_SHARE = 0.2  # of a class's share, or of the rest if smaller; less moves few decisions
_STANDARD_ERRORS = 4  # a false alarm in about 30,000 batches
_MOST_NAMED = 5  # columns that have moved; an audit shows them all
# A model's profiles take longer to make than a few thousand rows do to decide.
_STABILITIES: WeakKeyDictionary[Model, Stability] = WeakKeyDictionary()
_OR_THE_SCORES = (
    " But a shift in another model's probabilities looks the same, until outcomes tell."
)


@dataclass(frozen=True, eq=False)
class Drift(Additive):
    """What some decided rows give to warn about. That of different rows adds."""

    invalid: InvalidCells
    rows: int
    unseen: Floats  # rows with a level that was never counted, by category
    far: Floats  # rows outside the counted range by each of `_REACHES`, as [reach, number]
    mix: Floats  # each class's summed probabilities and their squares, under the counted shares
    skipped: int = 0  # rows left with no decision
    histograms: Histograms = field(default_factory=Histograms)


class Shift(NamedTuple):
    changes: list[Change]  # of every column
    unexplained: list[Change]  # those that have moved as no class mix would move them
    mix: str | None  # the warning, if a new class mix is to blame


class Monitor:
    """Sets decided rows against what a model has counted."""

    def __init__(self, predictor: BasePredictor) -> None:
        self._predictor = predictor
        self._model = model = predictor.model
        self._weight = model.schema.weight_among(predictor.columns)
        self._categories = list(model.marginals.levels.values())
        self._low, self._high = far_bounds(model)
        self._new_shares: dict[int, float] = {}  # by category: of the rows that bring a new level
        self._commonest: dict[int, str] = {}  # and its commonest levels, in words

    @property
    def usual(self) -> Floats:
        """The lowest and the highest of each number that can earn no warning."""
        return np.array([self._low[0], self._high[0]]).clip(-LARGEST_NUMBER, LARGEST_NUMBER)

    def warns_of_level(self, feature: int, key: str) -> bool:
        """Whether a single row with this level earns a warning."""
        known = self._model.marginals.levels.get(feature)
        return known is not None and _is_unseen(known, key) and self._are_many(known, 1, 1)

    @cached_property
    def stability(self) -> Stability:
        if self._model not in _STABILITIES:
            _STABILITIES[self._model] = Stability(self._model)
        return _STABILITIES[self._model]

    def weights(self, decided: BaseDecisions) -> Floats:
        return row_weights(self._predictor.encoder, decided.block, self._weight)

    def observe(self, decided: BaseDecisions, every_row: bool = False) -> Drift:
        """A long block's columns are counted on a sample, unless `every_row` is wanted."""
        rows, low, high = decided.rows, self._low, self._high
        unseen = [_unseen(known, rows.categories[known.feature]) for known in self._categories]
        far = np.zeros(low.shape)
        for j in ((rows.extent[0] < low[0]) | (rows.extent[1] > high[0])).nonzero()[0]:
            column = rows.numbers[:, j, None]
            far[:, j] = np.count_nonzero((column < low[:, j]) | (column > high[:, j]), axis=0)
        mix, seen = np.zeros((2, len(self._model.classes))), Histograms()
        if not isinstance(decided.block, Records):  # which are never a whole table
            weights = self.weights(decided)
            if isinstance(decided, Decisions):
                probabilities = posterior(decided.log_likelihoods, self._model.shares)
                mix = np.array([weights @ probabilities, weights @ probabilities**2])
            seen = (self.stability.count if every_row else self.stability.sample)(rows, weights)
        skipped = len(decided.skipped)
        return Drift(decided.invalid, len(rows), np.array(unseen, float), far, mix, skipped, seen)

    def warn(self, drift: Drift, whole_table: bool) -> None:
        """Only a whole table shows how its columns and classes are distributed."""
        drift.invalid.report()
        named, schema = set[str](), self._model.schema
        for place in drift.unseen.nonzero()[0]:
            if self._warn_of_unseen(self._categories[place], drift.unseen[place], drift.rows):
                named.add(schema.categories[self._categories[place].feature].column)
        if drift.far.any():
            self._warn_of_far(drift)
            named.update(
                schema.numbers[j].column for j in np.flatnonzero(2 * drift.far[0] > drift.rows)
            )
        if whole_table and drift.rows >= FEWEST_ROWS:
            self._warn_of_shift(drift, named)

    def shift(self, drift: Drift, named: Set[str] = frozenset()) -> Shift:
        """What has moved. The class mix is blamed only if the columns agree with that.

        Those `named` have had a warning of their own, and do not deny a mix that others show.
        """
        changes = self.stability.changes(drift.histograms, self._predictor.priors)
        moved = self.stability.unexplained(drift.histograms, changes)
        agreed = not moved or sum(change.moved for change in changes) > len(moved)
        moved = [change for change in moved if change.profile.column not in named]
        return Shift(changes, moved, self._moved_mix(drift) if agreed and not moved else None)

    def _warn_of_shift(self, drift: Drift, named: set[str]) -> None:
        _, moved, mix = self.shift(drift, named)
        if mix:
            warn(mix)
        for change in moved[:_MOST_NAMED]:
            warn(str(change))
        if more := moved[_MOST_NAMED:]:
            others = counted(len(more), "further column has", "further columns have")
            warn(f"{others} moved. `minrisk audit` shows them all.")

    def _are_many(self, known: LevelCounts, unseen: float, rows: int) -> bool:
        """Whether so many rows with a new level are more than the rare levels would predict."""
        feature, tally = self._model.schema.categories[known.feature], known.counts
        if feature.aspect or len(tally.keys) <= (MISSING in tally.index):
            return False
        if known.feature not in self._new_shares:
            self._new_shares[known.feature] = unseen_weights(tally).sum() / tally.totals.sum()
        expected = self._new_shares[known.feature]
        return bool(unseen > rows * (expected + _UNSEEN_SHARE) + 3 * (rows * expected) ** 0.5)

    def _warn_of_unseen(self, known: LevelCounts, unseen: float, rows: int) -> bool:
        feature, tally = self._model.schema.categories[known.feature], known.counts
        if many := self._are_many(known, unseen, rows):
            if known.feature not in self._commonest:
                names = level_names(self._model.spellings, known.feature, tally.commonest(9))
                self._commonest[known.feature] = listed(names)
            warn(
                f"In {unseen:,.0f} of {counted(rows, 'row')}, the column "
                f"{quoted(feature.column)} has a level that the model has not seen, and that "
                f"tells it nothing. It knows {self._commonest[known.feature]}."
            )
        return many

    def _warn_of_far(self, drift: Drift) -> None:
        model = self._model
        far, wild = drift.far
        records = 2 * drift.rows / model.totals.sum()  # new extremes that chance alone would bring
        for j in np.flatnonzero((far > records + 2 * np.sqrt(records)) | (wild > 0))[:10]:
            low, high = model.extent[:, j]
            if model.schema.numbers[j].aspect == "day":
                what = "amounts" if model.kind == AMOUNT else "classes"
                warn(
                    f"In {far[j]:,.0f} of {counted(drift.rows, 'row')}, the column "
                    f"{quoted(model.schema.numbers[j].column)} is after the last date that the "
                    f"model has seen, {np.datetime64(int(high // 1), 'D')}. The {what} changed "
                    "with that date, and the model cannot know how they have changed since."
                )
                continue
            warn(
                f"In {far[j]:,.0f} of {counted(drift.rows, 'row')}, the column "
                f"{quoted(model.schema.numbers[j].column)} is far outside the range that the model "
                f"has seen, {figure(low, 6)} to {figure(high, 6)}. Check its unit."
            )

    def _moved_mix(self, drift: Drift) -> str | None:
        """The warning, if a class's mean probability has moved and no priors allow for that."""
        model, rows = self._model, drift.histograms.rows
        has_no_mix = model.effects or model.kind == AMOUNT
        if self._predictor.has_given_priors or has_no_mix or round(rows) < FEWEST_ROWS:
            return None
        mean, squares = drift.mix / drift.mix[0].sum()
        expected = model.shares + model.survey.bias
        surveyed = min(model.survey.rows, SURVEY_ROWS)
        variance = np.maximum(squares - mean**2, 0)
        # The shares in training were luck too, and a rare class's the most.
        luck = model.shares * (1 - model.shares) / max(model.totals.sum(), 1)
        noise = _STANDARD_ERRORS * np.sqrt(variance * (1 / rows + 1 / max(surveyed, 1)) + luck)
        noise += _STANDARD_ERRORS / rows  # a rare class may be absent by chance
        moved = abs(mean - expected) - np.maximum(
            noise, _MOVED_SHARE * np.minimum(expected, 1 - expected)
        )
        if moved.max() <= 0:
            return None
        k = int(np.argmax(np.where(moved > 0, mean - expected, -np.inf)))
        now, was = percentages(mean[k], expected[k])
        message = (
            f"The class mix seems to have moved: {quoted(model.classes[k])} averages "
            f"{now} in these rows, against {was} in training. If so, give "
            "the new priors, or have them estimated (--estimate-priors; priors='estimate')."
        )
        return message + _OR_THE_SCORES if model.schema.given else message


def row_weights(encoder: Encoder, block: Block | Records, column: str | None) -> Floats:
    """The weights in the column that weighted the model's rows. A row with none counts once."""
    if not column:
        return np.ones(len(block))
    weights = encoder.numbers(block, column)
    return np.where(weights >= 0, weights, 1)


def _is_unseen(known: LevelCounts, key: str) -> bool:
    return key != MISSING and known.axis.bin_of(key) == len(known.axis.keys)


def _unseen(known: LevelCounts, levels: Levels) -> int:
    """How many rows have a level that was not counted. Missing is not one."""
    axis = known.axis
    if len(levels.codes) == 1:
        return _is_unseen(known, levels.key)
    if all(key in axis.index or key == MISSING for key in levels.keys):
        return 0
    new = (axis.locate(levels.keys) == len(axis.keys)) & [key != MISSING for key in levels.keys]
    return int(np.count_nonzero(new[levels.codes]))


def far_bounds(model: Model) -> tuple[Floats, Floats]:
    """The counted ranges, widened by each reach. A date is watched only if it matters."""
    low, high = model.extent
    watched = (low < high) & np.array([not f.aspect for f in model.schema.numbers], dtype=bool)
    low, high = np.where(watched, model.extent, 0).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    margins = np.outer(_REACHES, np.where(watched, high - low, np.inf))
    low, high = low - margins, high + margins
    influence = dict(zip(model.schema.used, model.survey.influence, strict=True))
    for j, (column, aspect) in enumerate(model.schema.numbers):
        if aspect == "day" and influence[column] > _TELLING_DATE and may_vary_by_class(model, j):
            high[0, j] = model.extent[1, j] + 1
    return low, high
