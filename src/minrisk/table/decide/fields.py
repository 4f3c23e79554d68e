"""What a request must say of each case: the model's columns, and those that its costs name."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from minrisk.decision import Costs
from minrisk.decision.arithmetic import cost_columns
from minrisk.decision.probabilities import is_probability
from minrisk.errors import MinriskError, figure, hint, quoted
from minrisk.table.data.blocks import Records
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import MISSING
from minrisk.table.features.schema import Column, Feature, Schema, natural_order
from minrisk.table.features.spellings import level_names
from minrisk.table.model.axes import LevelAxis
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.model import Model
from minrisk.table.monitor.drift import far_bounds

_MOST_LISTED_LEVELS = 250  # the world's countries; a longer list is of no help in a form
_WAYS_OUT = {
    "number": "a number, such as 1234.5",
    "date": "a date, such as 2025-12-31",
    "probability": "a probability, from 0 to 1",
}
_COMMA_IN_DOUBT = re.compile(r"\D*[1-9]\d{0,2},\d{3}\D*")


class Reading(NamedTuple):
    """What a model makes of one cell."""

    number: str = ""  # in figures that read only one way
    warning: str = ""


@dataclass(frozen=True)
class Field:
    column: Column
    is_cost: bool
    known: LevelAxis | None = None  # a category's levels
    levels: tuple[str, ...] = ()  # the same as they were written, if they are few
    span: tuple[float, ...] = ()  # the lowest and the highest that a number or a day has been
    usual: tuple[float, ...] = (-math.inf, math.inf)  # beyond these, it earns a warning
    is_probability: bool = False  # another model's

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_required(self) -> bool:
        return self.is_cost or self.is_probability

    @cached_property
    def extent(self) -> str:
        """A number's lowest and highest, as they could be typed in; empty for other kinds."""
        notation = self.column.notation
        if self.column.kind != "number" or not self.span or notation.durations:
            return ""
        ends = " to ".join(figure(end).replace(",", "") for end in self.span)
        return ends.replace(".", notation.decimal or ".")

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(Schema((self.column,), named=True, width=1), [self.name])

    @cached_property
    def is_plain(self) -> Callable[[Any], bool]:
        """The test of whether a glance at a cell tells that `read` has no warning."""
        (low, high), listed = self.usual, frozenset(self.levels)
        if self.column.kind == "text":
            return lambda _: True
        if self.column.kind == "number" and not self.column.notation.missing:
            return lambda cell: type(cell) in (int, float) and low <= cell <= high
        return lambda cell: type(cell) is str and cell in listed

    def read(self, cell: Any) -> Reading:
        """Of a cell that has no `fault`."""
        if self.column.kind == "text" or cell is None or not str(cell).strip():
            return Reading()
        features = self._encoder.encode(Records([{self.name: cell}]))[0]
        said = f"The field {quoted(self.name)} is {quoted(cell)}, which"
        missing = Reading(warning=f"{said} counts as missing.")
        if self.column.kind == "category":
            level = features.categories[0]
            if (key := level.keys[level.codes[0]]) == MISSING:
                return missing
            if self.known is None or self.known.locate([key])[0] < len(self.known.keys):
                return Reading()
            nearest = hint(cell, self.levels) if self.levels else ""
            return Reading(warning=f"{said} the model has not seen. {nearest}".strip())
        if math.isnan(value := float(features.numbers[0, 0])):
            return missing
        is_usual = self.usual[0] <= value <= self.usual[1]
        if self.column.kind == "date":
            late = f"{said} is after the last date that the model has seen."
            return Reading() if is_usual else Reading(warning=late)
        # A last 0 keeps 1.234 from looking like thousands.
        number = re.sub(r"\.\d{3}$", r"\g<0>0", np.format_float_positional(value, trim="-"))
        if self.column.notation.durations:
            number += " seconds"
        doubts = []
        if self.column.notation.decimal != "." and _COMMA_IN_DOUBT.fullmatch(str(cell)):
            doubts.append(f"was read as {number}")
        if not is_usual:
            doubts.append(
                f"is far outside the range that the model has seen, {self.extent}".strip(", ")
            )
        return Reading(number, f"{said} {' and '.join(doubts)}." if doubts else "")

    def fault(self, cell: Any) -> str | None:
        """What is wrong with a cell, found by reading it as a table of its own."""
        if isinstance(cell, list | dict):
            return f"The field {quoted(self.name)} must hold one value, not a list or an object."
        encoder, row, kind = self._encoder, Records([{self.name: cell}]), self.column.kind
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
        need = ", but the costs depend on it" if self.is_cost else ""
        return f"The field {quoted(self.name)} is {found}{need}. Give {_WAYS_OUT.get(kind, kind)}."


def fields_of(model: Model) -> list[Field]:
    """In the order of the table that was learned."""
    schema, costed = model.schema, _cost_columns(model)
    columns = [*schema.columns, *(Column(c, "ignore") for c in costed if c not in schema.positions)]
    levels, ranges = _levels(model), _ranges(model)
    fields = []
    for column in columns:
        if column.kind == "ignore" and column.name not in costed:
            continue
        known, listed = levels.get(Feature(column.name), (None, ()))
        span, usual = ranges.get(column.name, ((), Field.usual))
        given = schema.given is not None and column.name in schema.given.columns
        read = replace(column, kind="number") if column.kind == "ignore" else column
        fields.append(Field(read, column.name in costed, known, listed, span, usual, given))
    return fields


def _cost_columns(model: Model) -> list[str]:
    names = []
    costs = model.unit_costs or Costs(model.loss, model.classes, arms=model.arms)
    for cost in costs.columns:
        try:
            names += cost_columns([cost], list(model.schema.positions))
        except MinriskError:  # the loss was set after the fit, whose table had no such column
            names.append(cost)
    return list(dict.fromkeys(names))


def _levels(model: Model) -> dict[Feature, tuple[LevelAxis, tuple[str, ...]]]:
    """Each category's levels that were counted, or that a formula tells apart."""
    forms = (form for formula in model.formulas for form in formula.forms)
    axes = [axis for form in forms if isinstance(form, Lookup) for axis in form.axes]
    axes += [levels.axis for levels in model.marginals.levels.values()]
    found: dict[int, set[str]] = {}
    for axis in axes:
        if isinstance(axis, LevelAxis):
            found.setdefault(axis.feature, set()).update(axis.keys)
    levels = {}
    for feature, seen in found.items():
        if keys := tuple(seen - {MISSING}):
            listed = keys if len(keys) <= _MOST_LISTED_LEVELS else ()
            names = sorted(level_names(model.spellings, feature, listed), key=natural_order)
            levels[model.schema.categories[feature]] = LevelAxis(feature, keys), tuple(names)
    return levels


def _ranges(model: Model) -> dict[str, tuple[tuple[float, ...], tuple[float, ...]]]:
    """Each number's and date's `span` and `usual`, as `Field` has them."""
    (low, high), (lowest, highest) = model.extent, (bounds[0] for bounds in far_bounds(model))
    # One row can be judged more closely than a batch: -9,000 or 30 is no income from 8,000 up.
    lowest = np.where((low >= 0) & np.isfinite(lowest), np.maximum(lowest, low / 2), lowest)
    return {
        column: ((float(low[j]), float(high[j])), (float(lowest[j]), float(highest[j])))
        for j, (column, aspect) in enumerate(model.schema.numbers)
        if aspect in ("", "day") and low[j] <= high[j]
    }
