"""What the `evaluate` page needs to decide the tested rows again under other costs and priors."""

from base64 import b64encode
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, top_indices
from minrisk.columns import numerals
from minrisk.decision import Costs, find
from minrisk.table.evaluate.performance import HeldOut, Performance

FEWEST_IN_A_BAND = 10
_MOST_BANDS = 200
_SHOWN_CLASSES = 20
_LISTED_COSTS = 8
_GRAMMAR = {  # so that the page reads a typed number as the command does
    "lookalikes": numerals.LOOKALIKES,
    "number": numerals.NUMBER,
    "digits": numerals.DIGITS,
    "exponent": numerals.EXPONENT,
    "negative": numerals.NEGATIVE,
    "groupings": {mark: numerals.grouping(mark) for mark in ".,"},
}


class CostField(NamedTuple):
    """A cost that the page offers to change. A `true` of None stands for every class."""

    true: int | None
    action: int
    factor: float
    column: str | None

    @property
    def amount(self) -> str | None:
        """What the factor multiplies, in brackets if that may be a sum."""
        return f"({self.column})" if set(self.column or "") & {"+", "-"} else self.column


def without_cells(rows: HeldOut) -> HeldOut:
    """The rows by class and score, with each amount replaced by the mean of its neighbours."""
    order = np.lexsort((rows.probabilities[:, 0], rows.labels))
    return rows._replace(
        labels=rows.labels[order],
        chosen=rows.chosen[order],
        weights=_banded(rows.weights)[order],
        probabilities=rows.probabilities[order],
        log_likelihoods=rows.log_likelihoods[order],
        amounts={name: _banded(values)[order] for name, values in rows.amounts.items()},
        folds=rows.folds[order],
    )


def _banded(values: Floats) -> Floats:
    sizes = np.unique(values, return_counts=True)[1]
    if len(sizes) <= _MOST_BANDS and sizes.min() >= FEWEST_IN_A_BAND:
        return values  # which give away no more than the bands would
    count = int(np.clip(len(values) // FEWEST_IN_A_BAND, 1, _MOST_BANDS))
    # Bands are smallest at the two ends, where neighbouring amounts differ most.
    share = np.sin(np.linspace(0, np.pi / 2, count + 1)) ** 2
    spare = np.diff(np.round(share * (len(values) - count * FEWEST_IN_A_BAND))).astype(int)
    bands = np.empty(len(values), dtype=int)
    bands[np.argsort(values, kind="stable")] = np.repeat(range(count), FEWEST_IN_A_BAND + spare)
    return np.asarray(np.bincount(bands, values) / np.bincount(bands))[bands]


def shown_classes(result: Performance) -> list[int]:
    """The classes that have their own line in the matrix: all, or else the costliest."""
    return sorted(top_indices(result.confusion_cost.sum(axis=1), _SHOWN_CLASSES).tolist())


def places(costs: Costs, shown: list[int]) -> tuple[Ints, Ints]:
    """Each class's line and each action's column in the matrix. Unshown classes share the last."""
    lines = np.full(len(costs.classes), len(shown))
    lines[shown] = range(len(shown))
    if costs.is_named:
        return lines, np.arange(len(costs.actions))
    further = np.arange(len(costs.actions) - len(costs.classes))
    return lines, np.r_[lines, lines.max() + 1 + further]


def cost_fields(result: Performance) -> list[CostField]:
    """The costs worth offering at once: those given, then those of the commonest mistakes."""
    costs, classes = result.costs, len(result.costs.classes)
    own_names = range(0 if costs.is_named else classes, len(costs.actions))
    flat = [j for j in own_names if len({r[j] for r in costs.cells}) == 1]
    given = {(i, j) for i, j, *_ in _given(costs) if j not in flat}
    cells = sorted(given, key=lambda at: (-abs(result.confusion_cost[at]), at))[:_LISTED_COSTS]
    if not costs.is_named:
        mistakes = np.where(result.errors, result.confusion, -np.inf)
        common = [divmod(int(at), len(costs.actions)) for at in top_indices(mistakes.ravel(), 2)]
        common = [at for at in common if at not in cells and result.errors[at]]
        cells += common if classes == 2 else common[: max(2 - len(cells), 0)]
    return [
        *(CostField(i, j, *costs.cells[i][j]) for i, j in cells),
        *(CostField(None, j, *costs.cells[0][j]) for j in flat),
    ]


def typed_priors(result: Performance) -> dict[int, float]:
    """The given priors by position. One is left to take the rest, so that any other can move."""
    classes = result.costs.classes
    typed = {
        find(name, classes, "There is no class {}."): p for name, p in result.given_priors.items()
    }
    if len(typed) == len(classes):
        del typed[max(typed, key=typed.__getitem__)]
    return typed


def study(result: Performance, rows: HeldOut, shown: list[int]) -> dict[str, Any]:
    """The script's data. Scores keep every bit, since a decision can hang on the last."""
    costs = result.costs
    shares, of_fold = np.unique(rows.shares, axis=0, return_inverse=True)
    lines, columns = places(costs, shown)
    weighted = not np.array_equal(result.confusion.sum(axis=1), result.tested)
    return {
        "rule": result.rule,
        "cost": result.cost.value,
        "cells": _given(costs),
        "lines": lines.tolist(),
        "columns": columns.tolist(),
        "tested": result.confusion.sum(axis=1).tolist(),
        "rows": result.tested.tolist(),
        "weights": _in_bands(rows.weights) if weighted else None,
        "goals": _goals(result),
        "rationed": len(result.usage) == len(result.limits) == len(result.goals) == 1,
        "errors": result.errors.tolist() if costs.is_named else None,
        "classActions": result.class_actions.tolist(),
        "grammar": _GRAMMAR,
        "kept": np.bincount(rows.labels, minlength=len(costs.classes)).tolist(),
        "mix": result.priors,
        "probabilities": _packed(rows.probabilities, "<f8"),
        "logLikelihoods": _packed(rows.log_likelihoods, "<f8"),
        "shares": shares.tolist(),
        "sharesOfRow": _packed(of_fold.ravel()[rows.folds], "<u2"),
        "amounts": [
            {"name": name, "mean": mean, **_in_bands(rows.amounts[name])}
            for name, mean in result.mean_amounts.items()
        ],
    }


def _goals(result: Performance) -> list[dict[str, Any]]:
    """What may be used for a row: of each limited action, of money, and of a class's misses.

    A cap that binds was priced with room for chance. It keeps that room at other costs too.
    """
    limits: list[dict[str, Any]] = [{"action": j, "share": n} for j, n in result.limits.items()]
    if np.isfinite(result.budget):
        parts = [None, *result.costs.columns]
        spend = [(factor, parts.index(column)) for factor, column in result.costs.spend]
        limits.append({"spend": spend, "share": result.budget})
    return limits + [
        {"truth": cap.place, "share": cap.missed.value if cap.price.amount else cap.price.share}
        for cap in result.caps
        if not np.isnan(cap.missed.value)
    ]


def _in_bands(values: Floats) -> dict[str, Any]:
    means, bands = np.unique(values, return_inverse=True)
    return {"bands": means.tolist(), "bandOfRow": _packed(bands, "u1")}


def _given(costs: Costs) -> list[tuple[int, int, float, int]]:
    """Each cell that is not the default: class, action, factor, and column from 1, or 0 if none."""
    return [
        (i, j, factor, [None, *costs.columns].index(column))
        for i, row in enumerate(costs.cells)
        for j, (factor, column) in enumerate(row)
        if costs.is_named or j >= len(costs.classes) or (factor, column) != (i != j, None)
    ]


def _packed(values: Any, dtype: str) -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()
