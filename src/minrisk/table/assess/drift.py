"""Noticing that rows no longer look like the training data, and estimating their class mix."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision import posterior
from minrisk.errors import counted, listed, quoted, warn
from minrisk.table.data.reservoir import Reservoir
from minrisk.table.features.encoder import InvalidCells
from minrisk.table.features.rows import MISSING
from minrisk.table.learn.survey import SURVEY_ROWS
from minrisk.table.limits import LARGEST_NUMBER
from minrisk.table.model.model import Model
from minrisk.table.model.terms.category import LevelTerm
from minrisk.table.predict.predictor import Decisions

_UNSEEN_SHARE = 0.1  # of the rows, beyond what the training data's rare levels would predict
_REACHES = (1, 20)  # far and wild, in lengths of the counted range
_FEWEST_FOR_A_MIX = 50
_MOVED_SHARE = 0.2  # of a class's share, or of the rest if that is smaller
_STANDARD_ERRORS = 4
_CELLS_FOR_A_MIX = 400_000


@dataclass(frozen=True, eq=False)
class Drift:
    """What some decided rows give to warn about. Signs of different rows add."""

    invalid: InvalidCells
    rows: int
    unseen: Floats  # rows with a level that was never counted, by category term
    far: Floats  # rows outside the counted range by each of `_REACHES`, as [reach, number]
    mix: Floats  # each class's summed probabilities and their squares, under the counted shares

    @classmethod
    def of(cls, model: Model, decided: Decisions) -> Self:
        rows = decided.rows
        unseen = []
        for term in _level_terms(model):
            levels = rows.categories[term.feature]
            new = (term.places(rows) == len(term.counts.keys)) & (levels.codes != 0)
            unseen.append(np.count_nonzero(new))
        low, high = _far_bounds(model)
        far = np.zeros(low.shape)
        for j in np.flatnonzero((rows.extent[0] < low[0]) | (rows.extent[1] > high[0])):
            column = rows.numbers[:, j, None]
            far[:, j] = np.count_nonzero((column < low[:, j]) | (column > high[:, j]), axis=0)
        probabilities = posterior(decided.log_likelihoods, model.shares)
        mix = np.array([probabilities.sum(axis=0), (probabilities**2).sum(axis=0)])
        return cls(decided.invalid, len(rows), np.array(unseen, dtype=float), far, mix)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.invalid + other.invalid,
            self.rows + other.rows,
            self.unseen + other.unseen,
            self.far + other.far,
            self.mix + other.mix,
        )

    def report(self, model: Model, check_mix: bool) -> None:
        self.invalid.report()
        self._report_unseen(model)
        self._report_far(model)
        if check_mix and model.priors is None and self.rows >= _FEWEST_FOR_A_MIX:
            self._report_mix(model)

    def _report_unseen(self, model: Model) -> None:
        for term, unseen in zip(_level_terms(model), self.unseen, strict=True):
            feature, tally = model.schema.categories[term.feature], term.counts
            if feature.aspect or set(tally.keys) <= {MISSING}:
                continue
            # Good and Turing: new levels come about as often as those that were seen just once.
            common = tally.table.sum(where=tally.table.sum(axis=0) > 1) / model.totals.sum()
            expected = max(1 - common, 0)
            if unseen > self.rows * (expected + _UNSEEN_SHARE) + 3 * np.sqrt(self.rows * expected):
                warn(
                    f"In {unseen:,.0f} of {counted(self.rows, 'row')}, the column "
                    f"{quoted(feature.column)} has a level that the model has not seen, and that "
                    f"tells it nothing. It knows {listed(tally.commonest(9))}."
                )

    def _report_far(self, model: Model) -> None:
        far, wild = self.far
        records = 2 * self.rows / model.totals.sum()  # new extremes that chance alone would bring
        for j in np.flatnonzero((far > records + 2 * np.sqrt(records)) | (wild > 0))[:10]:
            low, high = model.extent[:, j]
            warn(
                f"In {far[j]:,.0f} of {counted(self.rows, 'row')}, the column "
                f"{quoted(model.schema.numbers[j].column)} is far outside the range that the model "
                f"has seen, {low:.6g} to {high:.6g}. Check its unit."
            )

    def _report_mix(self, model: Model) -> None:
        mean, squares = self.mix / self.rows
        expected = model.shares + model.survey.bias
        surveyed = min(model.survey.rows, SURVEY_ROWS)
        variance = np.maximum(squares - mean**2, 0)
        noise = _STANDARD_ERRORS * np.sqrt(variance / self.rows + variance / max(surveyed, 1))
        noise += _STANDARD_ERRORS / self.rows  # a rare class may be absent by chance
        moved = abs(mean - expected) - np.maximum(
            noise, _MOVED_SHARE * np.minimum(expected, 1 - expected)
        )
        if moved.max() > 0:
            k = int(np.argmax(np.where(moved > 0, mean - expected, -np.inf)))
            warn(
                f"The class mix seems to have moved: {quoted(model.classes[k])} averages "
                f"{mean[k]:.0%} in these rows, against {expected[k]:.0%} in training. If so, give "
                "the new priors, or have them estimated (--estimate-priors; priors='estimate')."
            )


def _level_terms(model: Model) -> list[LevelTerm]:
    return [term for term in model.terms if isinstance(term, LevelTerm)]


def _far_bounds(model: Model) -> tuple[Floats, Floats]:
    """The counted ranges, widened by each reach. Dates are expected to go on, and have none."""
    low, high = model.extent
    watched = (low < high) & np.array([not f.aspect for f in model.schema.numbers], dtype=bool)
    low, high = np.where(watched, model.extent, 0).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    margins = np.outer(_REACHES, np.where(watched, high - low, np.inf))
    return low - margins, high + margins


def estimate_priors(model: Model, log_likelihoods: Iterable[Floats]) -> Floats:
    """The class mix under which unlabelled rows are likeliest, by expectation-maximisation.

    A few imagined rows with the training mix keep a small batch from ruling a class out.
    """
    classes = len(model.classes)
    sample = Reservoir(_CELLS_FOR_A_MIX // classes, classes)
    for block in log_likelihoods:
        sample.add(np.zeros(len(block), dtype=int), block)
    rows = np.asfortranarray(sample.rows)
    likelihoods = posterior(rows, model.shares > 0)
    priors = model.shares
    for _ in range(5_000):
        expected = priors * ((1 / (likelihoods @ priors)) @ likelihoods)
        priors, before = (expected + classes * model.shares) / (len(rows) + classes), priors
        if abs(priors - before).max() < 1e-9:
            break
    return priors
