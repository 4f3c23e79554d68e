"""What an audit adds up over its rows, in memory that does not grow with their number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.decision import Costs
from minrisk.decision.metrics import Additive, Mean, Metrics, Share, Weights, row_losses
from minrisk.decision.policy import Choices
from minrisk.table.data.blocks import Block, stacked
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

    @classmethod
    def of(
        cls, costs: Costs, choices: Choices, labels: Ints, weights: Floats, focus: int | None
    ) -> Self:
        """Calibration is that of the class `focus`, or else of each row's likeliest."""
        made = np.flatnonzero(choices.chosen != NONE)
        known = made[labels[made] != NONE]
        own, truth, weighed = choices.take(known), labels[known], Weights.of(weights[known])
        followed = own.probabilities.argmax(axis=1) if focus is None else focus
        stated = own.probabilities[np.arange(len(known)), followed]
        bins = np.minimum(stated * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        parts = 1, weighed.values, stated, truth == followed
        return cls(
            len(labels),
            Metrics.of(costs, choices.take(made), None, Weights.of(weights[made])),
            Metrics.of(costs, own, truth, weighed),
            Mean.of(row_losses(costs, own, truth)[0] - own.risk, weighed),
            np.array([np.bincount(bins, weighed.values * p, _CALIBRATION_BINS) for p in parts]),
        )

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


class RowSample:
    """A seeded sample of the rows that stream past, with their cells: those of the least keys."""

    def __init__(self, size: int) -> None:
        self._size, self._random, self._limit = size, np.random.default_rng(0), 1.0
        self._parts: list[tuple[Block, Floats]] = []

    def add(self, block: Block) -> None:
        keys = self._random.random(len(block))
        every = np.concatenate([keys[keys < self._limit], *(own for _, own in self._parts)])
        if len(every) > self._size:
            self._limit = float(np.partition(every, self._size)[self._size])
        self._parts.append(self._under(block, keys))
        if len(every) > 2 * self._size:  # seldom, as taking rows costs more than keeping them
            self._parts = [self._under(*part) for part in self._parts]

    def _under(self, block: Block, keys: Floats) -> tuple[Block, Floats]:
        kept = np.flatnonzero(keys < self._limit)
        return block.take(kept), keys[kept]

    @property
    def rows(self) -> Block:
        return stacked([self._under(*part)[0] for part in self._parts])
