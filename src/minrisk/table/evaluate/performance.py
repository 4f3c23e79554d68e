"""What an evaluation found, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minrisk.additive import Additive
from minrisk.arrays import Floats, Ints
from minrisk.columns.cells import TRUTHS
from minrisk.decision import Costs, cheapest
from minrisk.decision.clinical import THRESHOLDS, Clinical, ClinicalSums, net_benefits
from minrisk.decision.limits import Spending, Usage
from minrisk.decision.metrics import Estimate, Mean, Metrics, Segments, incurred_costs
from minrisk.decision.prices import Price, all_surcharges
from minrisk.decision.ranking import Ranking
from minrisk.decision.verdicts import is_error, verdicts_of
from minrisk.table.data.labels import label_text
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


def actions_if(costs: Costs, classes: Ints, amounts: Mapping[str, Floats]) -> Ints:
    """Each row's action if it were taken for the given class."""
    return cheapest(incurred_costs(costs, classes, amounts)) if costs.is_named else classes


@dataclass(frozen=True, eq=False)
class Baseline(Additive):
    """Another way to decide the same rows, and what the model's decisions save against it."""

    metrics: Metrics
    saving: Mean

    def to_dict(self) -> dict[str, Any]:
        figures = {"cost": self.metrics.cost.value, "error": self.metrics.error.value}
        return figures | self.saving.estimate.keyed("saving")


class Cap(NamedTuple):
    """A cap on the errors of the class at `place`, and the share of its rows that was missed."""

    place: int
    price: Price
    missed: Estimate

    @property
    def held(self) -> bool:
        return self.missed.value <= self.price.share

    def to_dict(self) -> dict[str, Any]:
        held = None if np.isnan(self.missed.value) else self.held
        return self.price.to_dict() | self.missed.keyed("error") | {"held": held}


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
    likeliest: Baseline  # the rule `map`
    unlimited: Baseline  # the least expected cost, with no limit or cap
    single_savings: list[Estimate]  # by action, against giving it to every row
    held_out: HeldOut
    tested: Ints  # the rows of each class that those were drawn from
    most_kept: int  # the limit on their number
    model: str  # its kind
    target: str
    method: str  # how the rows were held out
    cut: str | None = None  # the earliest time that was
    by: str | None = None  # the column of the segments
    segments: Segments | None = None
    usage: Sequence[Usage | Spending] = ()  # of limits that were kept exactly
    prices: Sequence[Price] = ()  # of those that were kept on average, at the median over the folds
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    curves: Sequence[EvidenceCurve] = ()
    clinical_sums: ClinicalSums | None = None  # of two classes

    @cached_property
    def focus(self) -> int:
        """The class to follow: the costliest to miss, and of those the most missed.

        A cap on a class's errors says that it is the costliest, whatever the costs.
        """
        if self.caps:
            return min(self.caps, key=lambda cap: cap.price.share).place
        missed = np.nan_to_num([each.value for each in self.metrics.class_errors], nan=1)
        return int(np.lexsort((missed, self.stakes))[-1])

    @cached_property
    def positive(self) -> int:
        """Of two classes: the costlier to miss, or else the `1` or `yes`, or else the rarer."""
        if self.caps or np.ptp(self.stakes):
            return self.focus
        truths = [TRUTHS.get(label_text(label).lower()) for label in self.costs.classes]
        first, second = self.metrics.classes[0]
        return truths.index(1) if set(truths) == {0, 1} else int(second <= first)

    @cached_property
    def clinical(self) -> Clinical | None:
        """Where rows of two classes were tested."""
        if self.clinical_sums is None or not self.rankings[0].defined:
            return None
        shares, k = (self.metrics.recalls, self.metrics.precisions), self.positive
        return Clinical.of(self.clinical_sums, *shares, self.rankings[k], k)

    @property
    def stakes(self) -> Floats:
        """By class: what the worst decision costs beyond the best, on an average row."""
        rows, classes = self.held_out, len(self.costs.classes)
        incurred = incurred_costs(self.costs, rows.labels, rows.amounts)
        regrets = np.where(self.errors[rows.labels], incurred, -np.inf).max(axis=1)
        totals = np.bincount(rows.labels, (regrets - incurred.min(axis=1)).clip(0), classes)
        stakes = totals / np.bincount(rows.labels, None, classes).clip(1)
        return np.asarray(stakes.astype(np.float32), float)  # so that rounding breaks no tie

    def row_weights(self, rows: HeldOut) -> Floats:
        """What each kept row stands for, under any priors."""
        kept = np.bincount(rows.labels, rows.weights)[rows.labels]
        return np.asarray(rows.weights * self.metrics.classes[0, rows.labels] / kept)

    @cached_property
    def mean_amounts(self) -> dict[str, float]:
        amounts, weights = self.held_out.amounts, self.row_weights(self.held_out)
        return {name: float(np.average(amounts[name], weights=weights)) for name in amounts}

    def average_rows(self, count: int) -> dict[str, Floats]:
        """The amounts of so many average rows."""
        return {name: np.full(count, mean) for name, mean in self.mean_amounts.items()}

    @cached_property
    def class_actions(self) -> Ints:
        """By class: the action for an average row that is taken for it."""
        classes = len(self.costs.classes)
        return actions_if(self.costs, np.arange(classes), self.average_rows(classes))

    def verdicts(self, true: int | None = None) -> Ints:
        """By action: the class that it takes an average row for, perhaps one of a `true` class."""
        actions = np.arange(len(self.costs.actions))
        labels = None if true is None else np.full(len(actions), true)
        return verdicts_of(self.costs, actions, self.average_rows(len(actions)), labels)

    @cached_property
    def errors(self) -> NDArray[np.bool_]:
        """[class, action]: whether the action takes an average row of that class for another."""
        classes = np.arange(len(self.costs.classes))
        return is_error(np.array([self.verdicts(k) for k in classes.tolist()]), classes[:, None])

    @cached_property
    def goals(self) -> list[Price]:
        """Every limit, cap and budget, as the price that keeps it."""
        exact = [
            Price(each.action, False, each.capacity / self.rows, each.price)
            if isinstance(each, Usage)
            else Price(None, False, each.budget / self.rows, each.price)
            for each in self.usage
        ]
        return [*exact, *self.prices]

    def priced(
        self, probabilities: Floats, amounts: Mapping[str, Floats], but: Sequence[Any] = ()
    ) -> Floats:
        """[row, action]: the risks with every price, `but` those of limits on these labels."""
        goals = [goal for goal in self.goals if goal.on_errors or goal.label not in but]
        added = self.costs.expected(all_surcharges(goals, self.costs), probabilities, amounts)
        return self.costs.risks(probabilities, amounts) + added

    def spending(self, rows: HeldOut) -> Floats:
        """[row, action]: what each action takes from a budget."""
        return self.costs.spending(rows.amounts, len(rows.labels))

    @property
    def caps(self) -> list[Cap]:
        places = {self.costs.classes.index(p.label): p for p in self.prices if p.on_errors}
        return [Cap(k, p, self.metrics.class_errors[k].estimate) for k, p in places.items()]

    @property
    def limits(self) -> dict[int, float]:
        """By the place of each limited action, the share of the rows that may get it."""
        actions = self.costs.actions
        return {actions.index(goal.label): goal.share for goal in self.goals if goal.on_action}

    @property
    def budget(self) -> float:
        """What may be spent on a row, on average."""
        return min((goal.share for goal in self.goals if goal.on_spend), default=np.inf)

    @cached_property
    def likeliest_is_allowed(self) -> bool:
        """Whether picking the likeliest class would keep every limit, cap and budget."""
        rows, metrics = self.held_out, self.likeliest.metrics
        chosen = actions_if(self.costs, rows.probabilities.argmax(axis=1), rows.amounts)
        spent = self.spending(rows)[np.arange(len(chosen)), chosen]
        return bool(
            np.average(spent, weights=self.row_weights(rows)) <= self.budget
            and all(metrics.action_shares[j].value <= n for j, n in self.limits.items())
            and not any(metrics.class_errors[c.place].value > c.price.share for c in self.caps)
        )

    @cached_property
    def best_single(self) -> int | None:
        """The cheapest action to give every row, of those that would keep every goal."""
        barred = np.asarray(self.errors[[cap.place for cap in self.caps]].any(axis=0))
        barred[[j for j, limit in self.limits.items() if limit < 1]] = True
        weights = self.row_weights(self.held_out)
        barred |= np.average(self.spending(self.held_out), 0, weights) > self.budget
        allowed: list[int] = np.flatnonzero(~barred).tolist()
        return min(allowed, key=self.single_cost, default=None)

    def single_cost(self, action: int) -> float:
        return self.cost.value + self.single_savings[action].value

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

    def to_dict(self) -> dict[str, Any]:
        costs, figures = self.costs, self.metrics.to_dict(self.costs)
        for entry, ranking in zip(figures["by_class"], self.rankings, strict=True):
            entry["auc"] = ranking.auc
        whole = (self.confusion % 1 == 0).all() and self.confusion.max() < 2**53
        single = self.best_single
        found = {
            "model": self.model,
            "method": self.method,
            "rule": self.rule,
            **figures,
            "auc": self.auc,
            **self._of_two_classes(),
            "classes": list(costs.classes),
            "actions": list(costs.actions),
            "confusion": self.confusion.astype(int if whole else float).tolist(),
            "map": self.likeliest.to_dict(),
            "best_single_action": {
                "action": None if single is None else costs.actions[single],
                "cost": None if single is None else self.single_cost(single),
            },
        }
        optional = {
            "cut": self.cut,
            "by": self.by,
            "segments": self.segments and self.segments.to_list(costs),
            "limits": [each._asdict() for each in self.usage],
            "prices": [price.to_dict() for price in self.prices],
            "caps": [cap.to_dict() for cap in self.caps],
            "without_limits": self.goals and self.unlimited.to_dict(),
        }
        return found | {key: value for key, value in optional.items() if value}

    def _of_two_classes(self) -> dict[str, Any]:
        if self.clinical is None:
            return {}
        ranking = self.rankings[self.positive]
        found = {"gini": 2 * self.auc - 1, "ks": ranking.ks}
        found["positive_class"] = self.costs.classes[self.positive]
        for key, estimate in self.clinical._asdict().items():
            found |= estimate.keyed(key)
        curve = (each.tolist() for each in (THRESHOLDS, *net_benefits(ranking)))
        keys = "thresholds", "net_benefit", "treat_all"
        return found | {"decision_curve": dict(zip(keys, curve, strict=True))}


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


class SideBySide(NamedTuple):
    """Models that were tested on the same rows."""

    models: Mapping[str, Performance]
    pairs: Sequence[Pair]

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": {name: each.to_dict() for name, each in self.models.items()},
            "pairs": [pair.to_dict() for pair in self.pairs],
        }
