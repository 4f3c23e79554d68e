"""What a policy is worth, estimated from a log in which other actions may have been taken."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints, hashed, members
from minrisk.decision import Costs
from minrisk.decision.budget_curve import budget_curve
from minrisk.decision.metrics import UNKNOWN, Estimate, Mean, Weights, incurred_costs
from minrisk.decision.policy import Choices
from minrisk.table.data.blocks import Block, stacked
from minrisk.table.data.row_sample import Lowest
from minrisk.table.features.encoder import Encoder
from minrisk.table.learn.effects.log import Log, sample_of
from minrisk.table.model.effects import Assignment
from minrisk.table.model.hyperparameters import DEFAULTS

POLICY, LOGGED, AT_RANDOM = "the model's policy", "the logged actions", "its actions, at random"

_QINI_POINTS = 40


@dataclass(frozen=True, eq=False)
class Logged:
    """Rows with the policy's choices, the arm that each really got, and its class."""

    block: Block
    choices: Choices
    arms: Ints
    labels: Ints
    weights: Weights
    parts: Ints  # [row, way to divide the rows]: its segment, or period

    def __len__(self) -> int:
        return len(self.arms)

    def take(self, rows: Ints) -> Self:
        block, choices, weights = self.block.take(rows), self.choices, self.weights.take(rows)
        plain = self.arms[rows], self.labels[rows]
        return type(self)(block, choices.take(rows), *plain, weights, self.parts[rows])

    @classmethod
    def stacked(cls, pieces: Sequence[Self]) -> Self:
        return cls(
            stacked([each.block for each in pieces]),
            Choices.stacked([each.choices for each in pieces]),
            np.concatenate([each.arms for each in pieces]),
            np.concatenate([each.labels for each in pieces]),
            Weights.stacked([each.weights for each in pieces]),
            np.concatenate([each.parts for each in pieces]),
        )


class LogSample(Lowest[Logged]):
    """A log's complete rows or, past a bound on memory, a random part of them."""

    def __init__(self, columns: int) -> None:
        super().__init__(2 * DEFAULTS.effects.rows(columns), Logged.stacked)
        self.incomplete = 0

    def add_complete(self, rows: Logged) -> None:
        """Take in those that have a decision, an arm and a class, and count the others."""
        is_complete = np.min([rows.choices.chosen, rows.arms, rows.labels], axis=0) >= 0
        self.incomplete += int((~is_complete).sum())
        self.add(rows.take(np.flatnonzero(is_complete)))


class PolicyValue:
    """Doubly robust costs of some logged rows under every action, and the figures made of them."""

    def __init__(self, rows: Logged, encoder: Encoder, costs: Costs, columns: Assignment) -> None:
        """The propensities are those of these rows, which another policy may have dealt with."""
        self._rows, self._costs, self._each = rows, costs, np.arange(len(rows.arms))
        choices, (features, _) = rows.choices, encoder.encode(rows.block)
        sample = sample_of(features, rows.arms, len(costs.actions), rows.weights)
        self.log = Log.of(rows.block, sample, rows.labels, rows.weights, columns, choices.chosen)
        self._by_arm = costs.risks(self.log.outcomes(choices.probabilities), choices.amounts)
        self._own = self._by_arm[self._each, choices.chosen]
        self.is_known = self.log.can_judge(choices.chosen)

    @property
    def excess(self) -> Estimate:
        """Of the policy's cost over the stated."""
        return self._mean(self._own - self._rows.choices.risk, self.is_known)

    def figures(self, parts: Mapping[str, Callable[[int], str]]) -> dict[str, Any]:
        """As plain values. `parts` has a key for each way to divide the rows, and their names."""
        rows, log, actions = self._rows, self.log, self._costs.actions
        every = all(map(log.can_judge, range(len(actions))))
        figures = self._of_part(self._each) | {
            "treatment": log.assignment.column,
            "propensity": log.assignment.propensity or None,
            "action_predictors": list(log.assignment.predictors),
            "assumption": log.assignment.assumption(),
            "ways": list(self._ways(every)),
            "qini": list(self._qini()) if every else [],
        }
        for (key, name), places in zip(parts.items(), rows.parts.T, strict=True):
            figures[key] = [
                {"name": name(place), **self._of_part(some)}
                for place, some in members(places).items()
            ]
        return figures

    def gain_by_budget(self, per_row: float) -> dict[str, Any]:
        """What each budget gains on these rows, with no other limit, and the budget in use."""
        choices, weights = self._rows.choices, self._rows.weights.values
        spend = self._costs.spending(choices.amounts, len(weights))
        curves = budget_curve(spend, choices.risks, weights, self._by_arm, choices.risks)
        named = dict(zip(("spent", "gain", "stated_gain"), curves.tolist(), strict=True))
        return named | {"budget": per_row * weights.sum()}

    def _mean(self, values: Floats, is_known: bool = True, some: Any = slice(None)) -> Estimate:
        weights = self._rows.weights.take(some)
        return Mean.of(values[some], weights).estimate if is_known else UNKNOWN

    def _shares(self, actions: Ints, some: Any = slice(None)) -> Floats:
        totals = np.bincount(actions[some], self._rows.weights.values[some], len(self._by_arm.T))
        return np.asarray(totals / totals.sum())

    def _of_part(self, some: Ints) -> dict[str, Any]:
        rows = self._rows
        shares = (self._shares(each, some).tolist() for each in (rows.choices.chosen, rows.arms))
        is_known = self.is_known and self.log.can_judge(0)
        return {
            "rows": round(rows.weights.counts[some].sum()),
            **self._mean(self._own, self.is_known, some).keyed("cost"),
            "stated_cost": self._mean(rows.choices.risk, True, some).value,
            **self._mean(self._by_arm[:, 0] - self._own, is_known, some).keyed("saving"),
            "by_action": [
                {"action": action, "share": share, "logged_share": logged}
                for action, share, logged in zip(self._costs.actions, *shares, strict=True)
            ],
        }

    def _ways(self, every: bool) -> Iterator[dict[str, Any]]:
        """Each other way to decide, with its cost and what the policy saves against it."""
        rows, shares = self._rows, self._shares(self._rows.choices.chosen)
        incurred = incurred_costs(self._costs, rows.labels, rows.choices.amounts)
        ways: list[tuple[str, Floats, bool]] = [
            (f"always {action}", self._by_arm[:, arm], self.log.can_judge(arm))
            for arm, action in enumerate(self._costs.actions)
        ]
        ways.append((LOGGED, incurred[self._each, rows.arms], True))
        if np.count_nonzero(shares) > 1:
            ways.append((AT_RANDOM, self._by_arm @ shares, every))
        for name, costs, is_known in ways:
            saving = self._mean(costs - self._own, is_known and self.is_known)
            yield {
                "way": name,
                **self._mean(costs, is_known).keyed("cost"),
                **saving.keyed("saving"),
            }

    def _qini(self) -> Iterator[dict[str, Any]]:
        """The gain per row over the control, as the most promising rows get their best action."""
        risks, weights = self._rows.choices.risks, self._rows.weights.values
        best = 1 + risks[:, 1:].argmin(axis=1)
        gains = self._by_arm[:, 0] - self._by_arm[self._each, best]
        order = np.lexsort((hashed(self._each), risks[self._each, best] - risks[:, 0]))
        ranks = (np.cumsum(weights[order]) - weights[order] / 2)[np.argsort(order)] / weights.sum()
        for share in (np.arange(_QINI_POINTS + 1) / _QINI_POINTS).tolist():
            yield {"share": share, **self._mean(gains * (ranks < share)).keyed("gain")}
