"""A model's formulas, packed once into flat arrays that a compiled loop scores.

Each feature is binned once, on the finest of its axes, whose bins then tell those of all the
others. The calls from Python do not grow with the number of lookups or trees, so one row is quick.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.table.features.kernels import ROWS_AT_ONCE, look_up
from minrisk.table.features.rows import Features
from minrisk.table.model.axes import Axis, BinSearch, LevelAxis, NumberAxis
from minrisk.table.model.forms.ensemble import Ensemble, leaf_starts
from minrisk.table.model.forms.formula import Form, Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.trees import MOST_BINS, Nodes, find_leaves

_ROWS_FOR_TREES = 16_000  # a forest outgrows the cache, so many rows share each tree's loading


class Scorer:
    """Gives rows' evidence [class, row]: the sum of some formulas."""

    def __init__(self, formulas: Sequence[Formula], classes: int) -> None:
        self._classes = classes
        forms = [form for formula in formulas for form in formula.forms]
        self._binner = _Binner(axis for form in _forms_with_axes(forms) for axis in form.axes)
        plain = [form for formula in formulas if formula.is_plain for form in formula.forms]
        self._plain = _Sum(plain, self._binner)
        self._linked = [(f, _Sum(f.forms, self._binner)) for f in formulas if not f.is_plain]

    def __call__(self, rows: Features) -> Floats:
        fine, shape = self._binner.fine_bins(rows), (self._classes, len(rows))
        total = self._plain.of(rows, fine, shape)
        for formula, forms in self._linked:
            total += formula.evidence(forms.of(rows, fine, shape))
        return total


def _forms_with_axes(forms: Iterable[Form]) -> list[Lookup | Ensemble]:
    return [form for form in forms if isinstance(form, Lookup | Ensemble)]


class _Binner:
    """Puts rows in the bins of each feature's finest axis."""

    def __init__(self, axes: Iterable[Axis]) -> None:
        groups: dict[tuple[Any, int], list[Axis]] = defaultdict(list)
        for axis in dict.fromkeys(axes):
            groups[type(axis), axis.feature].append(axis)
        finest = [kind.finest(group) for (kind, _), group in groups.items()]
        numbers = [axis for axis in finest if isinstance(axis, NumberAxis)]
        self._levels = list(
            enumerate((a for a in finest if isinstance(a, LevelAxis)), len(numbers))
        )
        self._search = BinSearch([a.edges for a in numbers], [a.feature for a in numbers])
        placed: list[tuple[int, Any]] = [*enumerate(numbers), *self._levels]
        self._finest = {(type(axis), axis.feature): (line, axis) for line, axis in placed}
        self._width = np.uint16 if max(map(len, finest), default=0) <= 2**16 else np.int32

    def fine_bins(self, rows: Features) -> Ints:
        """[feature, row]."""
        fine = np.empty((len(self._finest), len(rows)), self._width)
        self._search.fill(fine, rows.numbers)
        for line, axis in self._levels:
            levels = rows.categories[axis.feature]
            look_up(fine[line], axis.locate(levels.keys), levels.codes)
        return fine

    def route(self, axis: Axis) -> tuple[int, Ints]:
        """The line of the fine bins that an axis reads, and its own bin for each of them."""
        line, finest = self._finest[type(axis), axis.feature]
        return line, axis.bins_for(finest)


class _Packed(NamedTuple):
    """Lookups and trees end to end. Each is a step, which finds every row a cell in a table."""

    lines: Ints  # by axis: the line of the fine bins that it reads,
    sizes: Ints  # its number of bins,
    map_starts: Ints  # and where in `maps` its bin for each fine bin starts
    maps: Ints
    steps: Ints  # [step, the fields of `_Step`]
    crossed: Ints  # the lookups' axes
    tables: Floats


class _Step(NamedTuple):
    root: int  # of a tree; -1 for a lookup, whose axes are `crossed[start:end]`
    start: int
    end: int
    low: int  # the classes from `low` to before `high` have values other than 0
    high: int
    at: int  # where the first of those classes' values start in `tables`
    stride: int  # and how far each further class's lie from the last


class _Sum:
    """The sum of some forms. Those of numbers and words are already one product each."""

    def __init__(self, forms: Sequence[Form], binner: _Binner) -> None:
        self._others = [form for form in forms if not isinstance(form, Lookup | Ensemble)]
        binned = [form for form in _forms_with_axes(forms) if _table(form).any()]
        self._packed, self._nodes = _pack(binned, binner), _nodes(binned)

    def of(self, rows: Features, fine: Ints, shape: tuple[int, int]) -> Floats:
        total = np.zeros(shape)
        if len(self._packed.steps) and len(rows):
            size = min(len(rows), _ROWS_FOR_TREES if len(self._nodes.axes) else ROWS_AT_ONCE)
            bins = np.empty((len(self._packed.lines), size), fine.dtype)
            scratch = np.empty(size, np.uint32), np.empty((2, ROWS_AT_ONCE), np.uint32)
            _add_steps(total, fine, bins, *scratch, *self._packed, *self._nodes)
        for form in self._others:
            form.add_to(total, rows)
        return total


def _table(form: Lookup | Ensemble) -> Floats:
    return form.table if isinstance(form, Lookup) else form.values


def _axis_numbers(forms: Sequence[Lookup | Ensemble]) -> Mapping[Axis, int]:
    return {a: n for n, a in enumerate(dict.fromkeys(a for form in forms for a in form.axes))}


def _pack(forms: Sequence[Lookup | Ensemble], binner: _Binner) -> _Packed:
    numbers = _axis_numbers(forms)
    steps: list[_Step] = []
    crossed: list[int] = []
    tables, at, root = [], 0, 0
    for form in forms:
        table = _table(form)
        used = np.flatnonzero(table.any(axis=1)).tolist()
        step = _Step(-1, len(crossed), len(crossed), used[0], used[-1] + 1, at, table.shape[1])
        tables.append(table[step.low : step.high].ravel())
        if isinstance(form, Lookup):
            crossed += [numbers[axis] for axis in form.axes]
            steps.append(step._replace(end=len(crossed)))
        else:
            for tree, first_leaf in zip(form.trees, leaf_starts(form.trees), strict=False):
                steps.append(step._replace(root=root, at=at + first_leaf))
                root += len(tree.masks)
        at += len(tables[-1])
    routes = [binner.route(axis) for axis in numbers]
    return _Packed(
        np.array([line for line, _ in routes], np.int64),
        np.array([len(axis) for axis in numbers], np.uint32),
        np.cumsum([0, *(len(bins) for _, bins in routes)]),
        _concatenate([bins for _, bins in routes], np.uint32),
        np.array(steps, np.int64),
        np.array(crossed, np.int64),
        _concatenate(tables, np.float64),
    )


def _nodes(forms: Sequence[Lookup | Ensemble]) -> Nodes:
    """All the trees' nodes, numbered on from each other."""
    numbers, nodes, root = _axis_numbers(forms), [], 0
    for form in forms:
        renumbered = np.array([numbers[axis] for axis in form.axes])
        for tree in form.trees if isinstance(form, Ensemble) else ():
            own = tree.nodes
            nodes.append(own._replace(axes=renumbered[own.axes], first=own.first + root))
            root += len(tree.masks)
    widths = np.uint32, np.uint8, np.uint32, np.int32
    axes, masks, first, leaves = (
        _concatenate([each[i].ravel() for each in nodes], width) for i, width in enumerate(widths)
    )
    return Nodes(axes, masks.reshape(-1, MOST_BINS // 8), first, leaves)


def _concatenate(arrays: Sequence[Any], dtype: type) -> Ints:
    return np.concatenate([np.zeros(0, dtype), *arrays], dtype=dtype, casting="unsafe")


@kernel
def _add_steps(
    total: Floats,
    fine: Ints,
    bins: Ints,
    every_cell: Ints,
    moving: Ints,
    lines: Ints,
    sizes: Ints,
    map_starts: Ints,
    maps: Ints,
    steps: Ints,
    crossed: Ints,
    tables: Floats,
    axes: Ints,
    masks: Ints,
    first: Ints,
    leaves: Ints,
) -> None:
    for row in range(0, total.shape[1], bins.shape[1]):
        cells = every_cell[: total.shape[1] - row]
        for a in range(len(lines)):
            found, own, of_rows = bins[a], maps[map_starts[a] :], fine[lines[a], row:]
            for i in range(len(cells)):
                found[i] = own[np.uint32(of_rows[i])]
        for step in steps:
            root, start, end, low, high, at, stride = step
            if root >= 0:
                find_leaves(cells, bins, root, axes, masks, first, leaves, moving)
            else:
                for i in range(len(cells)):
                    cells[i] = 0
                for a in crossed[start:end]:
                    found, size = bins[a], sizes[a]
                    for i in range(len(cells)):
                        cells[i] = cells[i] * size + found[i]
            for k in range(low, high):
                of_class, table = total[k, row:], tables[at + (k - low) * stride :]
                for i in range(len(cells)):
                    of_class[i] += table[cells[i]]
