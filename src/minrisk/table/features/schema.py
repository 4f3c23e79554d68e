"""A table's columns: the kind of each, settled at the first fit, and the features it yields."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from minrisk.columns.names import match_columns
from minrisk.columns.notation import UNKNOWN, Notation
from minrisk.errors import MinriskError, quoted
from minrisk.table.data.blocks import name_position
from minrisk.table.features.given import GivenColumns
from minrisk.table.features.roles import Role

KINDS = ("category", "number", "text", "date", "ignore")
PRESENCE = "presence"  # the kind of a sparse matrix's columns, taken together as words


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    role: Role = Role.PLAIN
    notation: Notation = UNKNOWN  # how its cells were spelled at the first fit
    hourly: bool = False  # whether a date's time of day counts too

    @property
    def requested(self) -> bool:
        return self.role is Role.REQUESTED


class Feature(NamedTuple):
    """A column, or one `aspect` of it. A missing cell is missing in every aspect.

    | Kind     | Aspect  | Among      | Value                                                      |
    |----------|---------|------------|------------------------------------------------------------|
    | number   |         | numbers    | the number; seconds, for a time of day or a duration       |
    | category |         | categories | the level                                                  |
    | date     | day     | numbers    | days since 1970, with their fraction; UTC or `local_time`  |
    | date     | hour    | numbers    | round(day % 1 * 86400) % 86400 / 3600, if `Column.hourly`  |
    | date     | weekday | categories | `Monday` to `Sunday`                                       |
    | date     | month   | categories | `January` to `December`                                    |
    | text     |         | texts      | its words, or its ticked options                           |
    | text     | length  | numbers    | its characters, once trimmed                               |
    | presence |         | texts      | the sparse columns that are above 0                        |
    """

    column: str
    aspect: str = ""


@dataclass(frozen=True)
class Schema:
    """The columns in the table's order. Terms name features by their place in the three lists.

    Those lists are sorted by name, so that the order of a file's columns changes nothing.
    """

    columns: tuple[Column, ...]
    named: bool  # false for an array, whose columns are x0, x1, ... and go by position
    width: int  # a sparse matrix's columns are not all listed
    given: GivenColumns | None = None  # if all the used columns are another model's probabilities

    @cached_property
    def positions(self) -> dict[str, int]:
        """Where each listed column stood in the table."""
        names = [column.name for column in self.columns if column.kind != PRESENCE]
        return {name: i if self.named else name_position(name) for i, name in enumerate(names)}

    @cached_property
    def used(self) -> dict[str, str]:
        """The kind of each column that the model reads."""
        ordered = sorted(self.columns, key=lambda column: natural_order(column.name))
        return {column.name: column.kind for column in ordered if column.kind != "ignore"}

    @cached_property
    def notations(self) -> dict[str, Notation]:
        return {column.name: column.notation for column in self.columns}

    def in_order(self, columns: Sequence[str]) -> tuple[str, ...]:
        """Some columns' names, as they stood in the table."""
        return tuple(sorted(columns, key=lambda name: self.positions.get(name, 0)))

    def weight_among(self, columns: Sequence[str]) -> str | None:
        """The column that weighed the rows of the first fit, if further rows have it too."""
        ours = [column.name for column in self.columns if column.role is Role.WEIGHT]
        return next(iter(match_columns(ours, columns).values()), None)

    def merged(self, other: Self) -> Self:
        """This schema, with the notations that hold for another's rows too."""
        names = match_columns(self.used, other.used)
        for name, theirs in names.items():
            _check_read_alike(name, self.notations[name], other.notations[theirs])
        columns = [
            replace(c, notation=c.notation.merged(other.notations[names[c.name]]))
            if c.name in names
            else c
            for c in self.columns
        ]
        return replace(self, columns=tuple(columns))

    @cached_property
    def numbers(self) -> list[Feature]:
        hourly = {column.name for column in self.columns if column.hourly}
        features = self._features({"number": [""], "date": ["day", "hour"], "text": ["length"]})
        return [each for each in features if each.aspect != "hour" or each.column in hourly]

    @cached_property
    def categories(self) -> list[Feature]:
        return self._features({"category": [""], "date": ["weekday", "month"]})

    @cached_property
    def texts(self) -> list[Feature]:
        return self._features({"text": [""], PRESENCE: [""]})

    def _features(self, aspects: dict[str, list[str]]) -> list[Feature]:
        return [
            Feature(name, aspect)
            for name, kind in self.used.items()
            for aspect in aspects.get(kind, [])
        ]


def _check_read_alike(name: str, ours: Notation, theirs: Notation) -> None:
    if len({ours.unit.lower(), theirs.unit.lower()} - {""}) > 1:
        difference = f"in {quoted(ours.unit)} in one model and in {quoted(theirs.unit)}"
    elif bool(ours.separator) != bool(theirs.separator):
        difference = "a list of options in one model and free text"
    else:
        return
    raise MinriskError(f"Cannot merge: the column {quoted(name)} is {difference} in the other.")


def natural_order(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """x2 before x10, whatever the case and spacing, so that an array's columns keep their order."""
    runs = re.split(r"([0-9]+)", re.sub(r"[\s_-]", "", name.casefold()))
    return [(len(run), run) if i % 2 else run for i, run in enumerate(runs)], name
