"""What `minrisk show` says of a model of effects."""

from collections.abc import Iterator
from math import exp
from typing import Any

import numpy as np

from minrisk.decision.labels import position_of
from minrisk.errors import percent
from minrisk.summary import Cell, Part, Table
from minrisk.table.explain.overview import Overview, factor_in_words
from minrisk.table.model.effects import Effects
from minrisk.table.model.model import Model

_LEAST_CHANGE = 0.01  # in the log odds of an effect, for a column to be listed


class EffectOverview(Overview):
    """Also each action's average effect, and the columns that change it."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        assert model.effects
        self._figures["effects"] = _describe_effects(model, model.effects)

    def _effects(self) -> Iterator[Part]:
        effects = self._figures["effects"]
        classes, costs = self._model.classes, self._figures.get("worth", ())
        worthy = [position_of(each["class"], classes) for each in costs]
        shown = classes if classes[2:] else [classes[0 if worthy == [0] else -1]]
        rows = [
            (
                each["action"],
                each["class"],
                f"{each['rows']:,.0f}",
                percent(each["share"]),
                "" if each["action"] == effects["control"] else _points(each),
            )
            for each in effects["average"]
            if each["class"] in shown
        ]
        header = ["action", "class", "rows", "share", "effect in points (95% interval)"]
        title = f"Average effects of {effects['treatment']}"
        yield Table(header, rows, title, effects["assumption"], "ll")
        changes = [
            (each["name"], factor_in_words(each["influence"])) for each in effects["columns"]
        ]
        note = "That is the factor by which a column moves the effect on a typical row's odds."
        yield Table(["column", "influence"], changes, "Columns that change the effect", note)
        if not effects["found"]:
            yield ["These are within chance, so the model has no effect."]
        elif not changes:
            yield ["No column is clearly seen to change the effect on the odds."]


def _describe_effects(model: Model, effects: Effects) -> dict[str, Any]:
    """Each arm's average effect on each class, and the columns that change it, strongest first."""
    gains, changes = (
        effects.means - effects.means[0],
        dict(zip(model.schema.used, effects.influence, strict=True)),
    )
    return {
        "treatment": effects.assignment.column,
        "control": effects.arms[0],
        "assumption": effects.assignment.assumption(),
        "found": not effects.is_null,
        "average": [
            {
                "action": effects.arms[a],
                "rows": float(effects.totals[a]),
                "class": model.classes[k],
                "share": float(effects.means[a, k]),
                "effect": float(gain),
                "effect_interval": (gain + effects.margins[a, k] * np.array([-1, 1])).tolist(),
            }
            for (a, k), gain in np.ndenumerate(gains)
        ],
        "columns": [
            {"name": name, "influence": exp(change)}
            for name, change in sorted(changes.items(), key=lambda item: -item[1])
            if change > max(_LEAST_CHANGE, max(effects.influence) / 5)
        ],
    }


def _points(effect: dict[str, Any]) -> Cell:
    value, low, high = (
        f"{100 * each:+.1f}" for each in (effect["effect"], *effect["effect_interval"])
    )
    return Cell(value, f"{low} to {high}")
