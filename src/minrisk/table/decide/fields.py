"""What a request must say of each case: the model's columns, and those that its costs name."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.decision import Costs
from minrisk.decision.arithmetic import cost_columns
from minrisk.decision.probabilities import is_probability
from minrisk.errors import MinriskError, quoted
from minrisk.table.data.blocks import Records
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import MISSING
from minrisk.table.features.schema import Column, Feature, Schema, natural_order
from minrisk.table.model.axes import LevelAxis
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.model import Model

_MOST_LISTED_LEVELS = 250  # the world's countries; a longer list is of no help in a form
_WAYS_OUT = {
    "number": "a number, such as 1234.5",
    "date": "a date, such as 2025-12-31",
    "probability": "a probability, from 0 to 1",
}


@dataclass(frozen=True)
class Field:
    column: Column
    is_cost: bool
    levels: tuple[str, ...] = ()  # a category's, if they are few
    span: tuple[float, ...] = ()  # the lowest and the highest that a number has been
    is_probability: bool = False  # another model's

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_required(self) -> bool:
        return self.is_cost or self.is_probability

    def fault(self, cell: Any) -> str | None:
        """What is wrong with a cell, found by reading it as a table of its own."""
        if isinstance(cell, list | dict):
            return f"The field {quoted(self.name)} must hold one value, not a list or an object."
        encoder = Encoder(Schema((self.column,), named=True, width=1), [self.name])
        row, kind = Records([{self.name: cell}]), self.column.kind
        try:
            fits = not encoder.encode(row)[1].found
            if fits and self.is_required:
                number = encoder.numbers(row, self.name)[0]
                kind = "probability" if self.is_probability else "number"
                fits = is_probability(number) if self.is_probability else not np.isnan(number)
        except MinriskError:  # it can be read in two ways
            fits = False
        if fits:
            return None
        found = "empty" if cell in (None, "") else quoted(cell)
        need = ", but the costs depend on it" * self.is_cost
        return f"The field {quoted(self.name)} is {found}{need}. Give {_WAYS_OUT.get(kind, kind)}."


def fields_of(model: Model) -> list[Field]:
    """In the order of the table that was learned."""
    schema, costed = model.schema, _cost_columns(model)
    columns = [*schema.columns, *(Column(c, "ignore") for c in costed if c not in schema.positions)]
    levels, spans = _levels(model), dict(zip(schema.numbers, model.extent.T.tolist(), strict=True))
    return [
        Field(
            replace(column, kind="number") if column.kind == "ignore" else column,
            column.name in costed,
            levels.get(Feature(column.name), ()),
            tuple(spans.get(Feature(column.name), ())),
            schema.given is not None and column.name in schema.given.columns,
        )
        for column in columns
        if column.kind != "ignore" or column.name in costed
    ]


def _cost_columns(model: Model) -> list[str]:
    names = []
    for cost in Costs(model.loss, model.classes).columns:
        try:
            names += cost_columns([cost], list(model.schema.positions))
        except MinriskError:  # the loss was set after the fit, whose table had no such column
            names.append(cost)
    return list(dict.fromkeys(names))


def _levels(model: Model) -> dict[Feature, tuple[str, ...]]:
    found: dict[Feature, set[str]] = {}
    for form in (form for formula in model.formulas for form in formula.forms):
        for axis in form.axes if isinstance(form, Lookup) else ():
            if isinstance(axis, LevelAxis):
                found.setdefault(model.schema.categories[axis.feature], set()).update(axis.keys)
    return {
        feature: tuple(sorted(keys - {MISSING}, key=natural_order))
        for feature, keys in found.items()
        if len(keys) <= _MOST_LISTED_LEVELS
    }
