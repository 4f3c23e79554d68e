"""What an audit adds up over its rows, in memory that does not grow with their number."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.additive import Additive
from minrisk.arrays import Floats, Ints, ratio
from minrisk.decision import Costs
from minrisk.decision.metrics import Mean, Metrics, Share, Weights, row_losses
from minrisk.decision.policy import Choices
from minrisk.table.learn.selective_labels import hidden_actions
from minrisk.table.monitor.outcomes import NONE

_CALIBRATION_BINS = 10
_NO_SPREAD = 1e-7  # what rounding leaves, where all the rows cost the same


@dataclass(frozen=True, eq=False)
class Sums(Additive):
    """Those of some rows. Only rows with an outcome are `judged`, on both real and stated cost."""

    rows: int
    decided: Metrics
    judged: Metrics
    excess: Mean  # of the real cost over the stated
    calibration: Floats  # [weight, its square, stated probability, what came true; bin]

    def to_dict(self, costs: Costs) -> dict[str, Any]:
        """The stated cost is that of the rows with an outcome, if any has one."""
        judged = self.judged
        shares = (share.value for share in self.decided.action_shares)
        known = ratio(judged.actions[0], self.decided.actions[0]).tolist()
        means = (judged if judged.rows else self.decided).stated_shares.tolist()
        cost = judged.cost.estimate
        if cost.high - cost.value <= _NO_SPREAD * abs(cost.value):  # it would pass for certainty
            cost = cost._replace(low=np.nan, high=np.nan)
        return {
            "rows": self.rows,
            "without_decision": self.rows - self.decided.rows,
            "without_outcome": self.decided.rows - judged.rows,
            **cost.keyed("cost"),
            "stated_cost": (judged if judged.rows else self.decided).stated_cost.value,
            "error": judged.error.value,
            "log_loss": judged.log_loss.value,
            "by_action": [
                {"action": action, "share": share, "with_outcome": part}
                for action, share, part in zip(costs.actions, shares, known, strict=True)
            ],
            "by_class": [
                {"class": label, "stated_share": mean, "share": share.value}
                for label, mean, share in zip(
                    costs.classes, means, judged.class_shares, strict=True
                )
            ],
            "calibration": [
                {
                    "rows": round(Share.of(true, whole).trials),
                    "stated": float(stated / whole[0]),
                    **Share.of(true, whole).estimate.keyed("share"),
                }
                for whole, (stated, true) in zip(
                    self.calibration[:2].T, self.calibration[2:].T, strict=True
                )
                if whole[0]
            ],
        }


@dataclass(frozen=True, eq=False)
class Unresolved(Additive):
    """What is known of the costs without outcomes. Rows that lack one may be unlike the others."""

    costs: Floats  # [least, most, stated; action], of the rows with no outcome
    by_class: Floats  # [weight, cost; class], as stated for all rows

    def bounds(self, sums: Sums) -> list[float]:
        """The least and the most that a decided row costs on average, whatever the outcomes."""
        if not sums.judged.weight:
            return [np.nan, np.nan]
        known = sums.judged.cost.value * sums.judged.weight
        return [float(known + end) / sums.decided.weight for end in self.costs[:2].sum(axis=1)]

    def bias(self, sums: Sums) -> float:
        """How much of the known cost per row may come of some outcomes being known sooner."""
        judged = sums.judged
        hidden = hidden_actions(sums.decided.actions, judged.actions[0])
        least, _, stated = self.costs[:, ~hidden].sum(axis=1)
        bias = float(stated - least) / judged.weight  # were every open outcome the cheapest
        if hidden.any():
            return bias
        # If one class is known sooner, the cost is what was stated for the known rows' class mix.
        by_mix = judged.classes[0] @ ratio(self.by_class[1], self.by_class[0]) / judged.weight
        return max(min(bias, float(by_mix) - judged.stated_cost.value), 0)


class JudgedClasses(NamedTuple):
    """Rows' choices beside their classes. Either may be `NONE`."""

    costs: Costs
    focus: int | None  # the class whose calibration is followed, or else each row's likeliest
    choices: Choices
    labels: Ints
    weights: Floats

    def take(self, rows: Ints) -> Self:
        own = self.choices.take(rows), self.labels[rows], self.weights[rows]
        return type(self)(self.costs, self.focus, *own)

    @property
    def _costed(self) -> Self:
        """With no classes where actions change the outcome, as those came of other actions."""
        if not self.costs.has_arms:
            return self
        unknown = np.full(len(self.labels), NONE)
        return self._replace(choices=self.choices.as_chosen(), labels=unknown)

    def sums(self) -> Sums:
        costs, focus, choices, labels, weights = self._costed
        made = np.flatnonzero(choices.chosen != NONE)
        known = made[labels[made] != NONE]
        own, truth, weighed = choices.take(known), labels[known], Weights.of(weights[known])
        followed = own.probabilities.argmax(axis=1) if focus is None else focus
        stated = own.probabilities[np.arange(len(known)), followed]
        bins = np.minimum(stated * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        parts = 1, weighed.values, stated, truth == followed
        return Sums(
            len(labels),
            Metrics.of(costs, choices.take(made), None, Weights.of(weights[made])),
            Metrics.of(costs, own, truth, weighed),
            Mean.of(row_losses(costs, own, truth).cost - own.risk, weighed),
            np.array([np.bincount(bins, weighed.values * p, _CALIBRATION_BINS) for p in parts]),
        )

    def unresolved(self) -> Unresolved:
        costs, _, choices, labels, weights = self._costed
        weights, chosen = weights * (choices.chosen != NONE), choices.chosen.clip(0)
        losses = np.transpose(costs.factors(None))[chosen]  # [row, class]
        for name in costs.columns:
            losses += np.transpose(costs.factors(name))[chosen] * choices.amounts[name][:, None]
        stated, unknown = losses * choices.probabilities, weights * (labels == NONE)
        parts = losses.min(axis=1), losses.max(axis=1), stated.sum(axis=1)
        return Unresolved(
            np.array([np.bincount(chosen, unknown * part, len(costs.actions)) for part in parts]),
            np.array([weights @ choices.probabilities, weights @ stated]),
        )
