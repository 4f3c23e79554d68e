"""How each action changes the outcome, stated as data on top of a model that ignores the action."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import listed, percent, quoted
from minrisk.table.data.labels import Label
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Schema
from minrisk.table.model.forms.formula import Formula, Part
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.scorer import Scorer

AFTER_THE_ACTION = "A column that was recorded after the action must be left out (--ignore; kinds)."


@dataclass(frozen=True)
class Assignment:
    """How a log's actions were chosen, as far as its columns show."""

    column: str  # that holds each row's action
    propensity: str = ""  # the column that holds the chance of it, if one was given
    predictors: tuple[str, ...] = ()  # of the action, beyond any given chances
    untried: tuple[float, ...] = ()  # by arm: the share of the rows on whose like it was not tried
    left_out: tuple[str, ...] = ()  # ignored columns that predict the action

    def assumption(self) -> str:
        """What must be true for the log to show effects."""
        if self.propensity:
            return f"The effects rest on the chances of the actions in {quoted(self.propensity)}."
        if self.predictors:
            return (
                f"This log is no plain experiment: {quoted(self.column)} can be predicted from "
                f"{listed(self.predictors)}. The effects are adjusted for that, and hold only if "
                "the table has all that bore on both the action and the outcome."
            )
        if self.left_out:
            return (
                f"{quoted(self.column)} can be predicted from {listed(self.left_out)}, which the "
                "model ignores. The effects hold only if that was recorded after the action. If it "
                "was known before, this log is no plain experiment: fit again without ignoring it."
            )
        return (
            f"No column predicts {quoted(self.column)}, as in an experiment. The effects hold "
            "unless something outside the table chose the actions."
        )

    def cautions(self, arms: tuple[Label, ...]) -> Iterator[str]:
        if self.predictors and self.propensity:
            yield (
                f"{quoted(self.column)} can be predicted from {listed(self.predictors)} better "
                f"than from {quoted(self.propensity)}, so the effects may be biased. "
                + AFTER_THE_ACTION
            )
        elif self.predictors:
            yield f"{self.assumption()} {AFTER_THE_ACTION}"
        elif self.left_out and not self.propensity:
            yield self.assumption()
        for arm, share in zip(arms, self.untried, strict=False):
            if share:
                yield (
                    f"The action {quoted(arm)} was hardly ever tried on rows like "
                    f"{percent(share)} of these, so the log does not show what it does for them."
                )


@dataclass(frozen=True, eq=False)
class Effects:
    """Scores an outcome as `mixing` times the model's log likelihoods, plus the `lookups`.

    An outcome is a class under an arm, and the class varies fastest. The first arm is the control,
    which so wins a tie.
    """

    assignment: Assignment
    arms: tuple[Label, ...]
    mixing: Floats  # [outcome, class]
    lookups: tuple[Lookup, ...]  # whose tables are [outcome, cell]
    totals: Floats  # the weight of each arm in the log
    means: Floats  # [arm, class]: the class's share, had every row got that arm
    margins: Floats  # [arm, class]: half the 95% interval of its difference from the control's
    influence: tuple[float, ...]  # by used column, on a typical row's effect; all 0 if in doubt

    @property
    def is_null(self) -> bool:
        """Whether every arm has the same scores."""
        tables = self.mixing, *(lookup.table for lookup in self.lookups)
        return not any(np.ptp(t.reshape(len(self.arms), -1), axis=0).any() for t in tables)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer([Formula(self.lookups)], len(self.mixing))

    def scores(self, rows: Features, log_likelihoods: Floats) -> Floats:
        """Log probabilities [row, arm, class], up to a constant for each row and arm."""
        scores: Floats = log_likelihoods @ self.mixing.T + self._scorer(rows).T
        return scores.reshape(len(rows), *self.means.shape)

    def attributions(
        self, rows: Features, likelihoods: Mapping[Part, Floats]
    ) -> dict[Part, Floats]:
        """The scores [arm, class, row], split by column as the model's `likelihoods` are."""
        found = {columns: self.mixing @ part for columns, part in likelihoods.items()}
        for columns, part in zip(*self._scorer.split(rows), strict=True):
            found[columns] = found.get(columns, 0) + part
        found[()] = found.pop(())
        return {key: part.reshape(*self.means.shape, len(rows)) for key, part in found.items()}

    def is_valid(self, schema: Schema, classes: int) -> bool:
        """Whether the fields agree with each other and with the model. Kernels rely on it."""
        arms = len(self.arms)
        return (
            len(set(self.arms)) == arms > 1
            and self.mixing.shape == (arms * classes, classes)
            and (*self.totals.shape, classes) == self.means.shape == self.margins.shape
            and (len(self.totals), len(self.influence)) == (arms, len(schema.used))
            and all(
                all(axis.is_valid(schema) for axis in each.axes)
                and each.table.shape == (arms * classes, np.prod([*map(len, each.axes)]))
                for each in self.lookups
            )
        )
