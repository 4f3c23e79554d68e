"""What an evaluation found, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.decision import Costs
from minrisk.decision.limits import Usage
from minrisk.decision.metrics import Estimate, Metrics, Segments, incurred_costs
from minrisk.decision.prices import Price
from minrisk.decision.ranking import Ranking
from minrisk.errors import figure
from minrisk.table.explain.curves import EvidenceCurve


class HeldOut(NamedTuple):
    """All the tested rows or, past a limit, a seeded sample of each class."""

    labels: Ints
    chosen: Ints
    weights: Floats
    probabilities: Floats  # [row, class], under the priors that were in force
    log_likelihoods: Floats
    amounts: dict[str, Floats]  # of the columns that the costs name
    folds: Ints
    shares: Floats  # [fold, class]: how common each class was in the rows learned from


@dataclass(frozen=True, eq=False)
class Performance:
    """One model's. Under given priors, all but the confusion matrix stands for that class mix."""

    costs: Costs
    rule: str  # or `predict`, for an estimator that has a rule of its own
    priors: list[float] | None
    given_priors: dict[Any, float]  # as the user gave them
    metrics: Metrics
    rankings: list[Ranking]  # of each class against the others
    confusion: Floats  # the rows' weight, by [true class, action]
    confusion_cost: Floats  # their summed cost
    map_cost: Estimate
    map_error: float
    saving: Estimate  # against `map`, on the same rows
    best_single: int  # the action that costs least when every row gets it
    single_cost: float
    single_saving: Estimate
    held_out: HeldOut
    tested: Ints  # the rows of each class that those were drawn from
    most_kept: int  # the limit on their number
    model: str  # its kind
    target: str
    method: str  # how the rows were held out
    cut: str | None = None  # the earliest time that was
    by: str | None = None  # the column of the segments
    segments: Segments | None = None
    usage: Sequence[Usage] = ()  # of limits that were kept exactly
    prices: Sequence[Price] = ()  # of those that were kept on average, at the median over the folds
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    curves: Sequence[EvidenceCurve] = ()

    @property
    def focus(self) -> int:
        """The class to follow: the costliest to miss, and of those the most missed.

        A cap on a class's errors says that it is the costliest, whatever the costs.
        """
        if caps := [price for price in self.prices if price.on_errors]:
            return self.costs.classes.index(min(caps, key=lambda price: price.share).label)
        rows, classes = self.held_out, len(self.costs.classes)
        incurred = incurred_costs(self.costs, rows.labels, rows.amounts)[:, :classes]
        regret = incurred.max(axis=1) - incurred[np.arange(len(incurred)), rows.labels]
        stakes = np.bincount(rows.labels, regret, classes) / np.bincount(
            rows.labels, None, classes
        ).clip(1)
        missed = 1 - ratio(self.confusion.diagonal(), self.confusion.sum(axis=1))
        return int(np.lexsort((missed, stakes.astype(np.float32)))[-1])

    @property
    def rows(self) -> int:
        return self.metrics.rows

    @property
    def cost(self) -> Estimate:
        return self.metrics.cost.estimate

    @property
    def auc(self) -> float:
        """The mean over the classes that were tested, each against the others."""
        areas = [ranking.auc for ranking in self.rankings if ranking.defined]
        return float(np.mean(areas)) if areas else np.nan

    def limits_in_words(self) -> list[str]:
        """What each limit and each cap on errors costs, and how the caps fared."""
        lines = [str(usage) for usage in self.usage]
        for price in self.prices:
            lines.append(price.wording(self.costs))
            if price.on_errors:
                error = self.metrics.class_errors[self.costs.classes.index(price.label)]
                tested = "Of its tested rows, {:.1%} were missed (95% interval {:.1%} to {:.1%})."
                lines += [tested.format(*error.estimate)] * bool(error.trials)
        return lines

    def to_dict(self) -> dict[str, Any]:
        costs, figures = self.costs, self.metrics.to_dict(self.costs)
        for entry, ranking in zip(figures["by_class"], self.rankings, strict=True):
            entry["auc"] = ranking.auc
        whole = (self.confusion % 1 == 0).all() and self.confusion.max() < 2**53
        found = {
            "model": self.model,
            "method": self.method,
            "rule": self.rule,
            **figures,
            "auc": self.auc,
            "classes": list(costs.classes),
            "actions": list(costs.actions),
            "confusion": self.confusion.astype(int if whole else float).tolist(),
            "map": {
                "cost": self.map_cost.value,
                "error": self.map_error,
                **self.saving.keyed("saving"),
            },
            "best_single_action": {
                "action": costs.actions[self.best_single],
                "cost": self.single_cost,
            },
        }
        optional = {
            "cut": self.cut,
            "by": self.by,
            "segments": self.segments and self.segments.to_list(costs),
            "limits": [each._asdict() for each in self.usage],
            "prices": [price.to_dict() for price in self.prices],
        }
        return found | {key: value for key, value in optional.items() if value}


class Pair(NamedTuple):
    """The first model's figures less the second's, row by row. Below 0, the first is better."""

    first: str
    second: str
    cost: Estimate
    error: Estimate
    log_loss: Estimate

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            **self.cost.keyed("cost"),
            **self.error.keyed("error"),
            **self.log_loss.keyed("log_loss"),
        }

    def __str__(self) -> str:
        sign = 1 if self.cost.value > 0 else -1
        dear, cheap = (self.first, self.second)[::sign]
        low, high = sorted([sign * self.cost.low, sign * self.cost.high])
        if low == high == 0:
            return f"{cheap} and {dear} cost the same."
        verb = "costs" if low > 0 else "may cost"
        return (
            f"{cheap} {verb} {figure(abs(self.cost.value))} a row less "
            f"than {dear} (95% interval {figure(low)} to {figure(high)})."
        )


class SideBySide(NamedTuple):
    """Models that were tested on the same rows."""

    models: Mapping[str, Performance]
    pairs: Sequence[Pair]

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": {name: each.to_dict() for name, each in self.models.items()},
            "pairs": [pair.to_dict() for pair in self.pairs],
        }
