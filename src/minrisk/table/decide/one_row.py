"""Deciding one ordinary row in compiled calls alone, since each call of NumPy costs as much."""

import math
from collections.abc import Mapping
from operator import attrgetter, getitem
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.compiled import kernel
from minrisk.decision.rules import ROUNDING
from minrisk.decision.verdicts import NO_VERDICT, verdicts_of
from minrisk.table.data.blocks import Records, text_of
from minrisk.table.decide.added import Columns
from minrisk.table.explain.explanations import fact, lean, subject
from minrisk.table.model.axes import LevelAxis
from minrisk.table.monitor.drift import Monitor
from minrisk.table.predict.predictor import Predictor

_KEY = attrgetter("key")
_NO_AMOUNTS = np.ones(1)


class _Bins(dict[str, int | None]):
    """A category's bin for each level, or None for one that earns a warning."""

    def __init__(self, axis: LevelAxis, monitor: Monitor) -> None:
        self._axis, self._monitor = axis, monitor

    def __missing__(self, key: str) -> int | None:
        if self._monitor.warns_of_level(self._axis.feature, key):
            return None
        found = self._axis.bin_of(key)
        if key in self._axis.index or not key:  # others are without number
            self[key] = found
        return found


class OneRow:
    """Gives a row's added `columns`, or None if there may be something to warn about."""

    def __init__(self, predictor: Predictor, monitor: Monitor, columns: Columns) -> None:
        self._predictor, self._columns = predictor, columns
        self._count, scorer = predictor.settings.reason_count, predictor.model.scorer
        self._packed = scorer.splitting(predictor.model.schema) if self._count else scorer.packed
        axes = {axis.feature: axis for axis in self._packed.binner.level_axes}
        features = range(len(predictor.model.schema.categories))
        self._bins = [_Bins(axes.get(j, LevelAxis(j, ())), monitor) for j in features]
        self._scored = None if [*axes] == [*features] else [*axes]
        with np.errstate(divide="ignore"):
            self._tables = np.log(predictor.priors), monitor.usual, predictor.policy.matrices()
        self._width = 1 + len(predictor.priors) + len(columns.actions)
        self._shown = len(columns.names) - self._count - 1  # of those numbers

    @staticmethod
    def suits(predictor: Predictor) -> bool:
        """Whether the columns are a policy's and plain reasons, from only bins and numbers."""
        model, settings = predictor.model, predictor.settings
        is_worded = settings.reasons_for is not None or settings.reason_codes is not None
        is_more = is_worded or settings.interval or model.effects or model.schema.texts
        return settings.rule == "risk" and len(model.classes) > 1 and not is_more

    def __call__(self, row: Mapping[str, Any]) -> dict[str, Any] | None:
        predictor, amounts = self._predictor, _NO_AMOUNTS
        values: dict[str, Floats] = {}
        if (cells := predictor.encoder.encode_one(row)) is None:
            return None
        numbers, levels, _ = cells
        bins: list[Any] = [*map(getitem, self._bins, map(_KEY, levels))]
        if None in bins:
            return None
        if predictor.amounts.expressions:
            values, skipped = predictor.amounts.read(Records([row]), predictor.encoder.numbers)
            if len(skipped):
                return None
            amounts = np.concatenate([amounts, *values.values()])
        if self._scored is not None:
            bins = [bins[feature] for feature in self._scored]
        sums, found = self._packed.sums(numbers, bins), np.zeros(self._width)
        if (chosen := _choose(found, sums, numbers, amounts, *self._tables)) < 0:
            return None
        answer = [self._columns.actions[chosen], *found.tolist()[: self._shown]]
        if self._count:
            answer += self._reasons(row, sums[:, :, 0], chosen, values)
        return dict(zip(self._columns.names, answer, strict=True))

    def _reasons(
        self, row: Mapping[str, Any], sums: Floats, chosen: int, amounts: Mapping[str, Floats]
    ) -> list[str | None]:
        """What `Reasons` gives, from the `sums[slot, class]` that the row was decided by."""
        costs, names = self._predictor.policy.costs, self._predictor.encoder.names
        order = (-sums[0] - self._tables[0]).argsort(kind="stable").tolist()
        verdict = int(verdicts_of(costs, np.array([chosen]), amounts)[0])
        towards = order[0] if verdict == NO_VERDICT else verdict
        against = order[order[0] == towards]
        parts = sums[self._packed.kept][:-1]
        evidence = parts[:, towards] - parts[:, against]
        reasons: list[str | None] = [None] * self._count
        for rank, part in enumerate((-evidence).argsort(kind="stable")[: self._count].tolist()):
            if (size := float(evidence[part])) > 0:
                facts = [
                    fact(c, text_of(names[c], row[names[c]])) for c in self._packed.parts[part]
                ]
                leaning = lean(size, costs.classes[towards], costs.classes[against])
                reasons[rank] = f"{subject(facts)}: {leaning}"
        return reasons


@kernel
def _choose(
    found: Floats,
    sums: Floats,
    numbers: Floats,
    amounts: Floats,
    log_priors: Floats,
    usual: Floats,
    matrices: Floats,
) -> int:
    """`posterior` and `Policy.choose`: the action, or -1 if a number is not `usual`.

    `found` gets the action's risk, the probabilities, and every action's risk.
    """
    for j in range(numbers.shape[1]):
        if numbers[0, j] < usual[0, j] or numbers[0, j] > usual[1, j]:
            return -1
    classes, top, total = len(log_priors), -math.inf, 0.0
    probabilities, risks = found[1 : classes + 1], found[classes + 1 :]
    for k in range(classes):
        probabilities[k] = sums[0, k, 0] + log_priors[k]
        top = probabilities[k] if probabilities[k] > top else top
    for k in range(classes):
        probabilities[k] = math.exp(probabilities[k] - top)
        total += probabilities[k]
    for k in range(classes):
        probabilities[k] /= total
    chosen, least = -1, math.inf
    for action in range(len(risks)):
        price = 0.0
        for n in range(len(amounts)):
            for k in range(classes):
                risks[action] += amounts[n] * probabilities[k] * matrices[action, n, k, 0]
                price += amounts[n] * probabilities[k] * matrices[action, n, k, 1]
        priced = risks[action] + price
        priced += abs(priced) * ROUNDING * (action + 1)
        if priced < least:
            chosen, least, found[0] = action, priced, risks[action]
    return chosen
