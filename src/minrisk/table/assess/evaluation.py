"""What a model's decisions cost on rows that it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.compiled import stream_in_threads
from minrisk.decision import Costs, Loss, class_priors
from minrisk.decision.labels import by_label
from minrisk.errors import MinriskError, quoted
from minrisk.table.assess.curves import EvidenceCurve
from minrisk.table.assess.describe import cautions
from minrisk.table.assess.splits import Holdout
from minrisk.table.data.blocks import slices
from minrisk.table.data.dataset import Chunk
from minrisk.table.data.labels import Label
from minrisk.table.data.reservoir import Reservoir
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import InvalidCells
from minrisk.table.learn.fit import fit
from minrisk.table.model.model import Model
from minrisk.table.predict.predictor import Decisions, Predictor

_Z_95 = 1.959964
_LEAST_PROBABILITY = 1e-15  # keeps one impossible row from making the log loss infinite
_KEPT_VALUES = 60_000  # rows times classes; a report with that many stays under 2 MB


class Mean(NamedTuple):
    """A mean over rows, with its 95% interval by the normal approximation."""

    value: float
    low: float
    high: float


class HeldOut(NamedTuple):
    """All the tested rows or, past a limit, a seeded sample of each class."""

    labels: Ints
    probabilities: Floats  # [row, class], under the priors that were in force
    log_likelihoods: Floats
    amounts: dict[str, Floats]  # of the columns that the costs name
    folds: Ints
    shares: Floats  # [fold, class]: how common each class was in the rows learned from


@dataclass(frozen=True, eq=False)
class Performance:
    """Figures are per row. Under given priors, rows are weighed to stand for that class mix."""

    costs: Costs
    rule: str
    priors: list[float] | None
    confusion: Floats  # rows, by [true class, action]
    confusion_cost: Floats  # their summed cost
    cost: Mean
    stated_cost: float  # what the model expected its decisions to cost
    error: float  # a further action is no error
    log_loss: float
    map_cost: Mean
    map_error: float
    saving: Mean  # against `map`, on the same rows
    single_costs: Floats  # of always taking each action
    held_out: HeldOut
    most_kept: int  # the limit on those rows
    model: str  # its kind
    target: str
    method: str  # how the rows were held out
    warnings: list[str]
    given_priors: dict[Any, float]  # as the user gave them
    curves: Sequence[EvidenceCurve] = ()

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def best_single(self) -> int:
        """The action that costs least when every row gets it."""
        return int(self.single_costs.argmin())

    def to_dict(self) -> dict[str, Any]:
        single = self.best_single
        return {
            "model": self.model,
            "method": self.method,
            "rule": self.rule,
            "rows": self.rows,
            "cost": self.cost.value,
            "cost_interval": list(self.cost[1:]),
            "stated_cost": self.stated_cost,
            "error": self.error,
            "log_loss": self.log_loss,
            "classes": list(self.costs.classes),
            "actions": list(self.costs.actions),
            "confusion": self.confusion.astype(int).tolist(),
            "map": {
                "cost": self.map_cost.value,
                "error": self.map_error,
                "saving": self.saving.value,
                "saving_interval": list(self.saving[1:]),
            },
            "best_single_action": {
                "action": self.costs.actions[single],
                "cost": float(self.single_costs[single]),
            },
        }


def cross_validate(
    holdout: Holdout,
    kind: str,
    kinds: Mapping[Any, str | None],
    loss: Loss,
    priors: Any = None,
    rule: str = "risk",
) -> tuple[Performance, Model]:
    """Fit on each split's training rows, and decide its test rows. The model is the first's."""
    method, splits, classes = holdout
    score = _Score(Costs(loss, classes))
    invalid = InvalidCells()
    models: list[Model] = []
    for number, split in enumerate(splits, 1):
        train, test = split.train, split.test
        if len(splits) > 1:
            progress = partial(_fold_progress, train.progress, f"Fold {number} of {len(splits)}")
            train, test = replace(train, progress=progress), replace(test, progress=progress)
        counts = ClassCounts.of(train, classes)
        counts.require(1, train.target)
        model, unfit = fit(train, counts, kind, kinds)
        models = models or [model]
        if len(splits) == 1:  # in cross-validation every row is tested, and reported then
            invalid += unfit
        score.shares.append(model.shares)
        predictor = Predictor(model, test.columns, test.named, loss=loss, priors=priors, rule=rule)
        decide = partial(_decide, predictor, split.positions)
        for blocks in stream_in_threads(decide, test.chunks("Testing")):
            for labels, decided in blocks:
                score.add(labels, decided)
                invalid += decided.invalid
    invalid.report()
    return score.performance(priors, rule, models[0], method), models[0]


def _fold_progress(progress: Any, fold: str, stage: str, share: float) -> None:
    progress(f"{fold}: {stage.lower()}", share)


def _decide(
    predictor: Predictor, positions: Mapping[Label, int], chunk: Chunk
) -> list[tuple[Ints, Decisions]]:
    block, labels, _ = chunk.labelled(positions)
    size = predictor.model.rows_at_once()
    return [
        (labels[i * size : (i + 1) * size], predictor.decide(rows))
        for i, rows in enumerate(slices(block, size))
    ]


class _Score:
    """Running sums by true class, from which every figure follows under any class mix."""

    def __init__(self, costs: Costs) -> None:
        self._costs = costs
        classes, actions = len(costs.classes), len(costs.actions)
        self._confusion, self._confusion_cost, self._single = np.zeros((3, classes, actions))
        self._sums: dict[str, Floats] = {}  # of each measure and of its square
        self._kept = Reservoir(_KEPT_VALUES // classes, 1 + 2 * classes + len(costs.columns))
        self.shares: list[Floats] = []  # of each fold so far

    def add(self, labels: Ints, decided: Decisions) -> None:
        each, classes = np.arange(len(labels)), len(self._costs.classes)
        chosen, likeliest = decided.choices.chosen, decided.choices.probabilities.argmax(axis=1)
        incurred = self._costs.risks(np.eye(classes)[labels], decided.choices.amounts)
        cost, truth = incurred[each, chosen], decided.choices.probabilities[each, labels]
        measures = {
            "cost": cost,
            "stated": decided.choices.risk,
            "error": (chosen != labels) & (chosen < classes),
            "log loss": -np.log(np.maximum(truth, _LEAST_PROBABILITY)),
            "map cost": incurred[each, likeliest],
            "map error": likeliest != labels,
            "saving": incurred[each, likeliest] - cost,
        }
        for name, values in measures.items():
            sums = np.array([np.bincount(labels, values**power, classes) for power in (1.0, 2.0)])
            self._sums[name] = self._sums.get(name, 0) + sums
        np.add.at(self._confusion, (labels, chosen), 1)
        np.add.at(self._confusion_cost, (labels, chosen), cost)
        np.add.at(self._single, labels, incurred)
        folds = np.full(len(labels), len(self.shares) - 1)
        amounts = [decided.choices.amounts[name] for name in self._costs.columns]
        kept = [folds, decided.choices.probabilities, decided.log_likelihoods, *amounts]
        self._kept.add(labels, np.column_stack(kept))

    def performance(self, priors: Any, rule: str, model: Model, method: str) -> Performance:
        classes, rows = self._costs.classes, self._confusion.sum(axis=1)
        if not rows.any():
            raise MinriskError("There are no labelled rows to test on.")
        shares = rows / rows.sum()
        mix = shares if priors is None else np.array(class_priors(priors, classes, shares.tolist()))
        for k in np.flatnonzero((mix > 0) & (rows == 0)):
            raise MinriskError(
                f"No tested row has the class {quoted(classes[k])}, which has a prior."
            )
        weights = ratio(mix, rows)

        def mean(name: str) -> Mean:
            sums, squares = self._sums[name]
            value = float(weights @ sums)
            variance = weights**2 @ (squares - 2 * value * sums + value**2 * rows)
            margin = _Z_95 * float(np.sqrt(max(variance, 0)))
            return Mean(value, value - margin, value + margin)

        folds, *scores, amounts = np.split(
            self._kept.rows, [1, 1 + len(classes), 1 + 2 * len(classes)], axis=1
        )
        return Performance(
            costs=self._costs,
            rule=rule,
            priors=None if priors is None else mix.tolist(),
            confusion=self._confusion,
            confusion_cost=self._confusion_cost,
            cost=mean("cost"),
            stated_cost=mean("stated").value,
            error=mean("error").value,
            log_loss=mean("log loss").value,
            map_cost=mean("map cost"),
            map_error=mean("map error").value,
            saving=mean("saving"),
            single_costs=weights @ self._single,
            held_out=HeldOut(
                self._kept.labels,
                scores[0],
                scores[1],
                dict(zip(self._costs.columns, amounts.T, strict=True)),
                folds[:, 0].astype(int),
                np.array(self.shares),
            ),
            most_kept=_KEPT_VALUES // len(classes),
            model=model.kind,
            target=model.target,
            method=method,
            warnings=cautions(model),
            given_priors={}
            if priors is None
            else by_label(priors) or dict(zip(classes, mix, strict=True)),
        )
