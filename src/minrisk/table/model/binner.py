"""Binning each feature once, on the finest of its axes, whose bins tell those of all the others."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Features
from minrisk.table.model.axes import Axis, BinSearch, LevelAxis, NumberAxis


class Binner:
    """Gives rows their fine bins [line, row], with a line for each feature that has an axis.

    `maps` holds every axis's own bin for each of the fine bins of its line.
    """

    def __init__(self, axes: Iterable[Axis]) -> None:
        groups: dict[tuple[Any, int], list[Any]] = defaultdict(list)
        for axis in dict.fromkeys(axes):
            groups[type(axis), axis.feature].append(axis)
        finest = [kind.finest(group) for (kind, _), group in groups.items()]
        numbers = [axis for axis in finest if isinstance(axis, NumberAxis)]
        levels = (axis for axis in finest if isinstance(axis, LevelAxis))
        self.level_axes = sorted(levels, key=lambda axis: axis.feature)
        self._search = BinSearch([a.edges for a in numbers], [a.feature for a in numbers])
        self._searched, self._lines = len(numbers), len(finest)
        self._width = np.uint16 if max(map(len, finest), default=0) <= 2**16 else np.uint32
        self._routes: dict[Axis, tuple[int, int, int]] = {}
        maps, start = [np.zeros(0, int)], 0
        lines: list[Axis] = [*numbers, *self.level_axes]
        for line, fine in enumerate(lines):
            for axis in groups[type(fine), fine.feature]:
                maps.append(axis.bins_for(fine))
                self._routes[axis], start = (line, start, len(axis)), start + len(fine)
        self.maps = np.concatenate(maps).astype(np.uint32)

    def routes(self, axes: Sequence[Axis]) -> Ints:
        """[axis, 3]: the line that each reads, where its part of `maps` starts, and its size."""
        return np.array([self._routes[axis] for axis in axes], np.int64).reshape(-1, 3)

    def level_bins(self, rows: Features) -> Ints:
        """[row, axis], on the `level_axes`."""
        if len(rows) == 1:
            bins = [axis.bin_of(rows.categories[axis.feature].key) for axis in self.level_axes]
            return np.array([bins], self._width)
        placed = [axis.place(rows) for axis in self.level_axes]
        return np.array(placed, self._width).reshape(len(placed), len(rows)).T

    def fine_bins(self, numbers: Floats, level_bins: Ints | list[int]) -> Ints:
        fine = np.empty((self._lines, len(numbers)), self._width)
        if self._searched:
            self._search.fill(fine, numbers)
        if self.level_axes:
            fine[self._searched :].T[:] = level_bins
        return fine
