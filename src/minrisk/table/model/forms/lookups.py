"""Forms that look a row up in a table: by its bins, or by its words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Features
from minrisk.table.model.axes import Axis, bins_of, cells_of
from minrisk.table.model.forms.formula import Attribution, Form


class _Whole(Form):
    """A form whose value cannot be split among its columns."""

    def add_to(self, total: Floats, rows: Features) -> None:
        ((_, values),) = self.attributions(rows)
        total += values


@dataclass(frozen=True, eq=False)
class Lookup(_Whole):
    """`table[class, cell]` at the row's cell in the grid of the axes. With none, a constant."""

    axes: tuple[Axis, ...]
    table: Floats

    def attributions(self, rows: Features) -> Iterator[Attribution]:
        cells = cells_of(rows, self.axes) if self.axes else np.zeros(len(rows), np.intp)
        columns = dict.fromkeys(axis.column(rows.schema) for axis in self.axes)
        yield tuple(columns), self.table.take(cells, axis=1)


@dataclass(frozen=True, eq=False)
class SparseLookup(_Whole):
    """A lookup in a grid too large to hold: `table[class, i]` at `cells[i]`.

    The table's last column is for every other cell. The `cells` ascend, and are numbered with the
    last axis varying fastest.
    """

    axes: tuple[Axis, ...]
    cells: Ints
    table: Floats

    def attributions(self, rows: Features) -> Iterator[Attribution]:
        bins = [bins_of(rows, axis) for axis in self.axes]
        cells = np.ravel_multi_index(bins, [len(axis) for axis in self.axes])
        places = np.searchsorted(self.cells, cells)
        places[np.append(self.cells, -1)[places] != cells] = len(self.cells)
        columns = dict.fromkeys(axis.column(rows.schema) for axis in self.axes)
        yield tuple(columns), self.table.take(places, axis=1)


def beyond_defaults(forms: Sequence[SparseLookup]) -> tuple[Floats, Floats]:
    """What each of the forms' cells adds to its default, as [cell, class]; the defaults' sum."""
    table = np.hstack([form.table[:, :-1] - form.table[:, -1:] for form in forms])
    return table.T, np.sum([form.table[:, -1] for form in forms], axis=0)


@dataclass(frozen=True, eq=False)
class WordLookup(_Whole):
    """`empty[class]` plus `table[word, class]` for each word of a text; 0 for a missing text.

    The table's last row is for words outside the `index`. If `damped`, the sum is divided by the
    root of one more than the number of words.
    """

    feature: int
    index: dict[str, int]
    table: Floats
    empty: Floats | None = None
    damped: bool = False

    def attributions(self, rows: Features) -> Iterator[Attribution]:
        bags = rows.texts[self.feature]
        find, unseen = self.index.get, len(self.index)
        values = (bags.present @ self.table[[find(word, unseen) for word in bags.words]]).T
        if self.empty is not None:
            values = values + self.empty[:, None] * bags.given
        if self.damped:
            values = values / np.sqrt(np.diff(bags.present.indptr) + 1)
        yield (rows.schema.texts[self.feature].column,), np.ascontiguousarray(values)
