"""How decisions turned out, as sums that add. Nothing here knows where probabilities came from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import betaincinv

from minrisk.additive import Additive, ByKey
from minrisk.arrays import Floats, Ints, members, ratio
from minrisk.decision.costs import Costs
from minrisk.decision.policy import Choices
from minrisk.decision.verdicts import is_error, verdicts_of

Z_95 = 1.959964
LEAST_PROBABILITY = 1e-15  # keeps one impossible row from making the log loss infinite
_CLUSTERS = 4_096  # groups are hashed into so many, which gives a margin to about 1% of itself
_SMALLEST_REFERENCE = 0.02  # of the rows: a smaller segment has the highest share by luck
_FEWEST_IN_A_REFERENCE = 30  # rows, for the same reason
MISSING, OTHER = "(missing)", "(other)"  # the segments of blank cells, and of rare levels


class Estimate(NamedTuple):
    """A figure with its 95% interval. It is NaN where no row bears on it."""

    value: float
    low: float
    high: float

    def keyed(self, key: str) -> dict[str, Any]:
        """As two entries of a JSON object."""
        return {key: self.value, f"{key}_interval": [self.low, self.high]}


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


class Weights(NamedTuple):
    """How much each row counts, and which rows are not independent."""

    values: Floats
    counts: Floats  # how many observed rows each is: 1, unless its weight is a count of rows
    groups: Ints | None = None

    @classmethod
    def of(cls, values: Floats, groups: Ints | None = None, counts: bool = False) -> Self:
        return cls(values, values if counts else np.ones(len(values)), groups)

    @classmethod
    def stacked(cls, parts: list[Weights]) -> Self:
        values, counts, groups = zip(*parts, strict=True)
        every_group = None if groups[0] is None else np.concatenate(groups)
        return cls(np.concatenate(values), np.concatenate(counts), every_group)

    @property
    def squares(self) -> Floats:
        """What each row adds to a variance."""
        return self.values**2 / self.counts

    def scaled(self, factors: Floats) -> Weights:
        return self._replace(values=self.values * factors)

    def take(self, rows: Ints) -> Weights:
        groups = None if self.groups is None else self.groups[rows]
        return Weights(self.values[rows], self.counts[rows], groups)

    def tally(self, places: Ints, size: int) -> Floats:
        """[2, place]: the sums of the weights and of their squares."""
        return np.array([np.bincount(places, each, size) for each in (self.values, self.squares)])


@dataclass(frozen=True, eq=False)
class Mean(Additive):
    """A weighted mean over rows, and what its standard error needs."""

    totals: Floats  # [2, cluster]: of the weights, and of the weighted values
    squares: Floats  # squared weights times the powers 0, 1 and 2 of the values
    negatives: int = 1  # 0 where the mean cannot be negative

    @classmethod
    def of_costs(cls, costs: Floats, weights: Weights) -> Self:
        """The mean of costs. With no gain among them, its interval stops at 0."""
        return replace(cls.of(costs, weights), negatives=int((costs < 0).sum()))

    @classmethod
    def of(cls, values: Floats, weights: Weights) -> Self:
        parts = weights.values, weights.values * values
        squares = np.array([np.ones(len(values)), values, values**2.0]) @ weights.squares
        if weights.groups is None:
            return cls(np.sum(parts, axis=1, keepdims=True), squares)
        clusters = weights.groups % _CLUSTERS
        return cls(np.array([np.bincount(clusters, p, _CLUSTERS) for p in parts]), squares)

    @property
    def value(self) -> float:
        weight, total = self.totals.sum(axis=1)
        return float(total / weight) if weight else np.nan

    @property
    def estimate(self) -> Estimate:
        """By the normal approximation, over rows or, where they have several groups, over those."""
        mean, (weights, totals) = self.value, self.totals
        if not weights.any():
            return UNKNOWN
        variance = self.squares @ [mean**2, -2 * mean, 1]
        if (clusters := np.count_nonzero(weights)) > 1:
            variance = np.sum((totals - mean * weights) ** 2) * clusters / (clusters - 1)
        margin = Z_95 * float(np.sqrt(np.maximum(variance, 0)) / weights.sum())
        low = mean - margin if self.negatives else max(mean - margin, 0.0)
        return Estimate(mean, low, mean + margin)


class Share(NamedTuple):
    """A part of some rows. Unequal weights make them worth fewer `trials`, by Kish's formula."""

    value: float
    trials: float

    @classmethod
    def of(cls, part: float, whole: Floats) -> Self:
        """`whole` is a column of a tally."""
        weight, square = map(float, whole)
        return cls(min(float(part) / weight, 1), weight**2 / square) if weight else cls(np.nan, 0)

    def quantiles(self) -> Floats:
        """The ends of the 95% interval, and the median between them, under a uniform prior."""
        hits = self.value * self.trials
        return np.asarray(betaincinv(1 + hits, 1 + self.trials - hits, [0.025, 0.5, 0.975]))

    @property
    def estimate(self) -> Estimate:
        low, _, high = self.quantiles().tolist()
        return _around(self.value, low, high)

    def over(self, other: Share) -> Estimate:
        """The ratio of independent shares. On a log scale, their margins add in quadrature."""
        if not (self.trials and other.value > 0):
            return UNKNOWN
        top, bottom = np.log(self.quantiles()), -np.log(other.quantiles())[::-1]
        below, above = np.hypot(np.diff(top), np.diff(bottom))
        low, high = np.exp(top[1] + bottom[1] + np.array([-below, above])).tolist()
        return _around(self.value / other.value, low, high)


def _around(value: float, low: float, high: float) -> Estimate:
    """A posterior's interval leaves out a share of none or all, unless it is stretched."""
    return Estimate(value, min(low, value), max(high, value))


def incurred_costs(costs: Costs, labels: Ints, amounts: Mapping[str, Floats]) -> Floats:
    """[row, action]: what every action would have cost."""
    return costs.risks(np.equal.outer(labels, range(len(costs.classes))).astype(float), amounts)


class RowLosses(NamedTuple):
    """What each decided row came to, given its class."""

    cost: Floats
    error: Floats  # 1 or 0; a further action is no error
    log_loss: Floats
    verdicts: Ints


def row_losses(costs: Costs, choices: Choices, labels: Ints) -> RowLosses:
    each, chosen = np.arange(len(labels)), choices.chosen
    verdicts = verdicts_of(costs, chosen, choices.amounts, labels)
    return RowLosses(
        incurred_costs(costs, labels, choices.amounts)[each, chosen],
        is_error(verdicts, labels).astype(float),
        -np.log(np.maximum(choices.probabilities[each, labels], LEAST_PROBABILITY)),
        verdicts,
    )


@dataclass(frozen=True, eq=False)
class Metrics(Additive):
    """The figures of some decided rows. Its size does not grow with their number."""

    rows: int
    actions: Floats  # a tally, by action
    classes: Floats  # a tally, by true class
    verdicts: Floats  # a tally, by the class that rows were taken for
    right: Floats  # by true class, the weight that was decided as that class
    wrong: Floats  # and as another class: a further action is neither
    probabilities: Floats  # their weighted sum, by class
    cost: Mean
    stated_cost: Mean
    log_loss: Mean

    @classmethod
    def of(
        cls, costs: Costs, choices: Choices, labels: Ints | None, weights: Weights | None = None
    ) -> Self:
        """With no `labels`, the figures that need them are NaN."""
        chosen, classes = choices.chosen, len(costs.classes)
        known = weights = weights or Weights.of(np.ones(len(chosen)))
        if labels is None:
            labels, known = np.zeros_like(chosen), weights.scaled(np.zeros(len(chosen)))
        cost, wrong, log_loss, verdicts = row_losses(costs, choices, labels)
        return cls(
            int(weights.counts.sum()),
            weights.tally(chosen, len(costs.actions)),
            known.tally(labels, classes),
            known.tally(verdicts + 1, classes + 1)[:, 1:],
            known.scaled(verdicts == labels).tally(labels, classes)[0],
            known.scaled(wrong).tally(labels, classes)[0],
            weights.values @ choices.probabilities,
            Mean.of_costs(cost, known),
            Mean.of_costs(choices.risk, weights),
            Mean.of_costs(log_loss, known),
        )

    @property
    def weight(self) -> float:
        return float(self.actions[0].sum())

    @property
    def error(self) -> Share:
        return Share.of(self.wrong.sum(), self.classes.sum(axis=1))

    @property
    def action_shares(self) -> list[Share]:
        whole = self.actions.sum(axis=1)
        return [Share.of(part, whole) for part in self.actions[0]]

    @property
    def class_shares(self) -> list[Share]:
        whole = self.classes.sum(axis=1)
        return [Share.of(part, whole) for part in self.classes[0]]

    @property
    def stated_shares(self) -> Floats:
        """Each class's mean probability. Calibrated ones are near `class_shares`."""
        return ratio(self.probabilities, np.array(self.weight))

    @property
    def precisions(self) -> list[Share]:
        return list(map(Share.of, self.right, self.verdicts.T))

    @property
    def recalls(self) -> list[Share]:
        return list(map(Share.of, self.right, self.classes.T))

    @property
    def class_errors(self) -> list[Share]:
        return list(map(Share.of, self.wrong, self.classes.T))

    def to_dict(self, costs: Costs) -> dict[str, Any]:
        by_class = {
            "share": self.class_shares,
            "precision": self.precisions,
            "recall": self.recalls,
            "error": self.class_errors,
        }
        classes = [
            {"class": label, "stated_share": stated}
            for label, stated in zip(costs.classes, self.stated_shares.tolist(), strict=True)
        ]
        for key, shares in by_class.items():
            for entry, share in zip(classes, shares, strict=True):
                entry |= share.estimate.keyed(key)
        return {
            "rows": self.rows,
            **self.cost.estimate.keyed("cost"),
            "stated_cost": self.stated_cost.value,
            **self.error.estimate.keyed("error"),
            "log_loss": self.log_loss.value,
            "by_action": [
                {"action": action, **share.estimate.keyed("share")}
                for action, share in zip(costs.actions, self.action_shares, strict=True)
            ],
            "by_class": classes,
        }


@dataclass(frozen=True, eq=False)
class Segments(Additive):
    """The metrics of each segment that has rows, by its position and its name."""

    metrics: ByKey[tuple[int, str], Metrics]

    @classmethod
    def of(
        cls,
        name: Callable[[int], str],
        segments: Ints,
        costs: Costs,
        choices: Choices,
        labels: Ints | None,
        weights: Weights | None = None,
    ) -> Self:
        found = {}
        for segment, rows in members(segments).items():
            own = None if labels is None else labels[rows]
            found[segment, name(segment)] = Metrics.of(
                costs, choices.take(rows), own, weights and weights.take(rows)
            )
        return cls(ByKey(found))

    @property
    def named(self) -> list[tuple[str, Metrics]]:
        return [(name, self.metrics[place, name]) for place, name in sorted(self.metrics)]

    @property
    def comparable(self) -> list[int]:
        """The places in `named` of the segments that are large enough to measure others against.

        Blank cells and pooled levels are no group of people. Failing all else, it is the largest.
        """
        least = _SMALLEST_REFERENCE * sum(each.weight for each in self.metrics.values())
        large = [
            place
            for place, (name, each) in enumerate(self.named)
            if each.weight >= least
            and each.rows >= _FEWEST_IN_A_REFERENCE
            and name not in (MISSING, OTHER)
        ]
        return large or [int(np.argmax([each.weight for _, each in self.named]))]

    def impact_ratios(self) -> list[list[Estimate]]:
        """[segment][action]: its share of the action, over that of the segment with the highest."""
        shares = [metrics.action_shares for _, metrics in self.named]
        large = np.isin(range(len(shares)), self.comparable)
        highest = np.where(large[:, None], np.array(shares)[..., 0], -1).argmax(axis=0)
        return [
            [
                Estimate(1, 1, 1) if i == top and share.value else share.over(shares[top][j])
                for j, (share, top) in enumerate(zip(own, highest, strict=True))
            ]
            for i, own in enumerate(shares)
        ]

    def to_list(self, costs: Costs) -> list[dict[str, Any]]:
        found = [{"segment": name, **metrics.to_dict(costs)} for name, metrics in self.named]
        for segment, ratios in zip(found, self.impact_ratios(), strict=True):
            for entry, impact in zip(segment["by_action"], ratios, strict=True):
                entry |= impact.keyed("impact_ratio")
        return found
