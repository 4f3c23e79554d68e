"""Forms that look a row up in a table: by its bins, or by its words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import Axis
from minrisk.table.model.binner import Binner
from minrisk.table.model.forms.formula import Form, Part, Placed, used_classes


@dataclass(frozen=True, eq=False)
class _Grid(Form):
    """Its cells are numbered with the last axis varying fastest."""

    axes: tuple[Axis, ...]

    def columns(self, schema: Schema) -> list[Part]:
        return [tuple(dict.fromkeys(axis.column(schema) for axis in self.axes))]


@dataclass(frozen=True, eq=False)
class Lookup(_Grid):
    """`table[class, cell]` at the row's cell in the grid of the axes. With none, a constant."""

    table: Floats


@dataclass(frozen=True, eq=False)
class SparseLookup(_Grid):
    """A lookup in a grid too large to hold: `table[class, i]` at `cells[i]`, which ascend.

    The table's last column is for every other cell.
    """

    cells: Ints
    table: Floats


def beyond_defaults(forms: Sequence[SparseLookup]) -> tuple[Floats, Floats]:
    """What each of the forms' cells adds to its default, as [cell, class]; the defaults' sum."""
    table = np.hstack([form.table[:, :-1] - form.table[:, -1:] for form in forms])
    return table.T, np.sum([form.table[:, -1] for form in forms], axis=0)


@dataclass(frozen=True, eq=False)
class WordLookup(Form):
    """`empty[class]` plus `table[word, class]` for each word of a text; 0 for a missing text.

    The table's last row is for words outside the `index`. If `damped`, the sum is divided by the
    root of one more than the number of words.
    """

    feature: int
    index: dict[str, int]
    table: Floats
    empty: Floats | None = None
    damped: bool = False

    def columns(self, schema: Schema) -> list[Part]:
        return [(schema.texts[self.feature].column,)]

    def values(self, rows: Features) -> Floats:
        """[class, row]."""
        bags = rows.texts[self.feature]
        find, unseen = self.index.get, len(self.index)
        values = (bags.present @ self.table[[find(word, unseen) for word in bags.words]]).T
        if self.empty is not None:
            values = values + self.empty[:, None] * bags.given
        if self.damped:
            values = values / np.sqrt(np.diff(bags.present.indptr) + 1)
        return np.asarray(values)


class PackedLookups:
    """Lookups that have axes, laid end to end."""

    def __init__(self, lookups: Sequence[Placed[Lookup | SparseLookup]], binner: Binner) -> None:
        forms = [form for form, _ in lookups]
        # A last key above all the cells stands for the column of the others.
        keys = [np.append(f.cells, 2**63 - 1) if isinstance(f, SparseLookup) else () for f in forms]
        sizes = ([len(f.axes), f.table.shape[1], len(k)] for f, k in zip(forms, keys, strict=True))
        self._arrays = (
            np.cumsum([[0, 0, 0], *sizes], axis=0),
            np.array([used_classes(form.table) for form in forms]),
            np.array([own for _, own in lookups]),
            binner.routes([axis for form in forms for axis in form.axes]),
            binner.maps,
            np.concatenate([np.array(each, np.uint64) for each in keys]),
            np.ascontiguousarray(np.hstack([form.table for form in forms], dtype=float)),
        )
        self.steps = sum(len(f.axes) + len(f.table) for f in forms) + 12 * sum(map(np.any, keys))

    def add_to(self, sums: Floats, fine: Ints) -> None:
        """Add the values of rows with these `fine` bins to `sums[slot, class, row]`."""
        _add_lookups(sums, fine, np.empty((2, fine.shape[1]), np.uint64), *self._arrays)


@kernel
def _add_lookups(
    sums: Floats,
    fine: Ints,
    scratch: Ints,
    starts: Ints,  # [lookup, 3]: where its axes, its values and any keys start
    classes: Ints,
    slots: Ints,
    routes: Ints,
    maps: Ints,
    keys: Ints,
    tables: Floats,
) -> None:
    cells, places, rows = scratch[0], scratch[1], fine.shape[1]
    for n in range(len(slots)):
        for a in range(starts[n, 0], starts[n + 1, 0]):
            line, own = fine[routes[a, 0]], maps[routes[a, 1] :]
            size = np.uint64(routes[a, 2] * (a > starts[n, 0]))  # 0 clears the last cells
            for i in range(rows):
                cells[i] = cells[i] * size + own[line[i]]
        known = keys[starts[n, 2] : starts[n + 1, 2]]
        if len(known):  # each step of the search for all rows, so that none waits on another
            left = len(known)
            for i in range(rows):
                places[i] = 0
            while left > 1:
                half = np.uint64(left >> 1)
                for i in range(rows):
                    places[i] += half * np.uint64(known[places[i] + half] <= cells[i])
                left -= left >> 1
            for i in range(rows):
                cells[i] = places[i] if known[places[i]] == cells[i] else np.uint64(len(known) - 1)
        for s in range(slots.shape[1]):
            for k in range(classes[n, 0], classes[n, 1]):
                out, table = sums[slots[n, s], k], tables[k, starts[n, 1] :]
                for i in range(rows):
                    out[i] += table[cells[i]]
