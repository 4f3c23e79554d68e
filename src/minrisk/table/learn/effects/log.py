"""A log of actions and outcomes, and the chance that each row had of each action."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, hashed
from minrisk.decision.logit import log_softmax
from minrisk.decision.metrics import Weights
from minrisk.errors import MinriskError, counted, listed, percent, quoted
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.labels import Label
from minrisk.table.data.ordering import Ordering
from minrisk.table.features.rows import Features, Sample
from minrisk.table.features.schema import Column, Schema
from minrisk.table.learn.auto import held_out_log_probabilities
from minrisk.table.learn.effects.rules import associations, axes_of
from minrisk.table.learn.holdout import numbered
from minrisk.table.learn.stacking import Stacker
from minrisk.table.model.effects import AFTER_THE_ACTION, Assignment
from minrisk.table.model.hyperparameters import DEFAULTS, Penalty

_OVERLAP = DEFAULTS.overlap


@dataclass(frozen=True, eq=False)
class Log:
    """Rows with the action that each got, and its class."""

    arms: Ints
    labels: Ints
    weights: Weights
    propensities: Floats  # [arm, row], as far as the columns tell them
    chances: Floats  # of the action that each row got: as given, or else as estimated
    untried: np.ndarray  # [arm, row]: whether that arm was hardly ever tried on such a row
    assignment: Assignment

    @classmethod
    def of(
        cls,
        block: Block,
        sample: Sample,
        labels: Ints,
        weights: Weights,
        columns: Assignment,
        decided: Ints | None = None,
    ) -> Self:
        """The log of a `sample` whose labels are its arms. They may have followed the `decided`."""
        shares, each = sample.totals / sample.totals.sum(), np.arange(len(labels))
        estimated = np.exp(_log_propensities(sample, decided))
        is_confounded = _foretell_more(sample, estimated, shares[sample.labels])
        propensities = estimated if is_confounded else np.repeat(shares[:, None], len(each), axis=1)
        untried = np.array([_untried(sample, arm, own) for arm, own in enumerate(propensities)])
        propensities = np.maximum(propensities, _OVERLAP.least_propensity * shares[:, None])
        propensities /= propensities.sum(axis=0)
        chances = propensities[sample.labels, each]
        if columns.propensity:
            chances = _given_chances(block, columns.propensity, sample, untried)
            is_confounded = is_confounded and _foretell_more(sample, estimated, chances)
        assignment = replace(
            columns,
            predictors=_predictors(sample) if is_confounded else (),
            untried=tuple((untried @ sample.weights / sample.weights.sum()).tolist()),
        )
        return cls(sample.labels, labels, weights, propensities, chances, untried, assignment)

    def outcomes(self, probabilities: Floats) -> Floats:
        """Doubly robust stand-ins [row, arm, class] for the outcomes that each arm would have had.

        Their mean is right if either the `probabilities` or the chances of the actions are.
        """
        each, outcomes = np.arange(len(self.arms)), probabilities.copy()
        seen = self.labels[:, None] == np.arange(probabilities.shape[2])
        outcomes[each, self.arms] += (seen - outcomes[each, self.arms]) / self.chances[:, None]
        return outcomes

    def can_judge(self, actions: Ints | int) -> bool:
        """Whether these actions, one for each row, were tried on nearly all such rows."""
        untried = self.untried[actions, np.arange(len(self.arms))]
        return bool(np.average(untried, weights=self.weights.values) < _OVERLAP.most_untried)

    def require_overlap(self, arms: Sequence[Label]) -> None:
        """Refuse a log in which some action was never tried on a part of the rows."""
        column, predictors = quoted(self.assignment.column), self.assignment.predictors
        for arm, rows in enumerate(np.bincount(self.arms, self.weights.counts, len(arms))):
            if rows < _OVERLAP.fewest_rows:
                raise MinriskError(
                    f"The action {quoted(arms[arm])} in {column} has only {counted(rows, 'row')}, "
                    f"and an effect takes {_OVERLAP.fewest_rows}. Check its spelling, or leave "
                    "those rows out."
                )
        for arm in (arm for arm in range(len(arms)) if not self.can_judge(arm)):
            raise MinriskError(
                f"The action {quoted(arms[arm])} was hardly ever tried on rows like "
                f"{percent(self.assignment.untried[arm])} of these, going by "
                f"{listed(predictors or [self.assignment.propensity])}, so the log cannot show its "
                f"effect. Keep only the rows that could have got any action. {AFTER_THE_ACTION}"
            )


def predictors_of_arm(sample: Sample) -> tuple[str, ...]:
    """The columns that predict the sample's labels beyond chance, the strongest first."""
    shares = sample.totals / sample.totals.sum()
    estimated = np.exp(_log_propensities(sample, None))
    return _predictors(sample) if _foretell_more(sample, estimated, shares[sample.labels]) else ()


def _foretell_more(sample: Sample, estimated: Floats, chances: Floats) -> bool:
    """Whether propensities [arm, row] surely beat these `chances` of the rows' own arms."""
    gain = sample.weights @ np.log(estimated[sample.labels, np.arange(len(chances))] / chances)
    return bool(gain / sample.design_effect > _OVERLAP.sure_gain)


def with_time(schema: Schema, block: Block, time: str | None) -> Schema:
    """The schema with the `time` column, which is no predictor but may have borne on the action."""
    if not time or time in schema.used:
        return schema
    ordering = Ordering.of(block, time)
    column = Column(time, "date" if ordering.dated else "number", notation=ordering.notation)
    columns = {each.name: each for each in schema.columns} | {time: column}
    return replace(schema, columns=tuple(columns.values()))


def sample_of(rows: Features, labels: Ints, classes: int, weights: Weights) -> Sample:
    """The rows, with weights on the scale on which an independent observation has 1."""
    values = weights.values * (weights.values.sum() / weights.squares.sum())
    groups = None if weights.groups is None else numbered(hashed(weights.groups))
    return Sample(rows, labels, values, classes, values / weights.counts.clip(1), groups)


def _log_propensities(sample: Sample, decided: Ints | None) -> Floats:
    """[arm, row]. A model's own decisions have sharper edges than counts of its columns find."""
    logs = held_out_log_probabilities(sample, DEFAULTS)
    if decided is None or np.ptp(sample.labels) == 0:
        return logs
    stacker, follows = Stacker(sample), 1.0 * (decided == np.arange(sample.classes)[:, None])
    if stacker.score_test(follows) < 2 * _OVERLAP.sure_gain:
        return logs
    prior = np.log(sample.totals + 1)[:, None]
    stacker.add([logs - prior, follows], [Penalty(1.0)] * 2)
    evidence = np.tensordot(stacker.coefficients, [logs - prior, follows], 1)
    return log_softmax(prior + stacker.intercepts[:, None] + evidence)


def _untried(sample: Sample, arm: int, propensities: Floats) -> np.ndarray:
    """The most rows, from the least likely to get the arm upward, of which next to none did."""
    got = sample.weights * (sample.labels == arm)
    if (got / sample.own).sum() < _OVERLAP.fewest_rows:
        return np.ones(len(got), dtype=bool)
    ranks = np.unique(propensities, return_inverse=True)[1]
    seen, rows = (np.cumsum(np.bincount(ranks, each)) for each in (got, sample.weights))
    expected = rows * seen[-1] / rows[-1]
    is_bare = seen <= _OVERLAP.hardly * expected
    is_bare &= expected >= _OVERLAP.fewest_expected * sample.design_effect
    return np.asarray(ranks <= np.flatnonzero(is_bare).max(initial=-1))


def _given_chances(block: Block, column: str, sample: Sample, untried: np.ndarray) -> Floats:
    """Each row's chance of its own action. Of two arms, the column may hold either one's.

    Right chances make each arm's rows, weighted by their inverses, stand for all the rows.
    """
    cells = as_batch(block, [column])
    given, arms = cells.numbers(column)[0], sample.labels
    cells.refuse(~((given >= 0) & (given <= 1)), column, "a propensity must be from 0 to 1")
    got, weights = arms == np.arange(sample.classes)[:, None], sample.weights * ~untried

    def imbalance(chances: Floats) -> float:
        """The largest of an arm's, in standard errors. One of a few percent does no harm."""
        if not chances.all():
            return np.inf
        excess = got / chances - 1
        variance = (weights * excess**2) @ sample.own * sample.design_effect
        slack = (_OVERLAP.imbalance * weights.sum(axis=1)) ** 2
        return float(np.max(abs((weights * excess).sum(axis=1)) / np.sqrt(variance + slack + 1)))

    others = [np.where(own, given, 1 - given) for own in got] if len(got) == 2 else []
    chances = min([given, *others], key=imbalance)
    if imbalance(chances) > _OVERLAP.standard_errors:
        raise MinriskError(
            f"The column {quoted(column)} does not match how often the actions were taken. It "
            "must hold each row's chance of the action that it got. Without it, that is estimated."
        )
    return chances


def _predictors(sample: Sample) -> tuple[str, ...]:
    """The columns that tell most about the sample's labels, the strongest first."""
    shares = (sample.totals / sample.totals.sum())[:, None]
    residuals = (sample.labels == np.arange(sample.classes)[:, None]) - shares
    axes, schema = axes_of(sample), sample.rows.schema
    variances = sample.weights * shares * (1 - shares)
    found = associations(sample.rows, axes, sample.weights * residuals, variances)
    strong = [j for j in np.argsort(-found) if found[j] >= _OVERLAP.named * found.max()]
    return tuple(dict.fromkeys(axes[j].column(schema) for j in strong)) or tuple(schema.used)
