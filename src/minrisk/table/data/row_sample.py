"""The rows with the lowest keys among blocks that stream past: a ranking, or a random sample."""

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.data.blocks import Block, Matrix, stacked


class LowestRows:
    """Keeps so many rows, with their cells, or with no `size` all. A tie goes to the earlier."""

    def __init__(self, size: int | None) -> None:
        self._size = size
        self._parts: list[tuple[Block, Floats]] = []
        self._random = np.random.default_rng(0)
        self._limit = np.inf  # no later row with such a key can be among the lowest
        self._by_label = False

    def add(self, block: Block, keys: Floats | None = None) -> None:
        """Without `keys` the rows get random ones, and those that are kept are a seeded sample."""
        keys = self._random.random(len(block)) if keys is None else keys
        kept = np.flatnonzero(keys <= self._limit)
        kept = kept[self._first(keys[kept])]
        self._parts.append((block.take(kept), keys[kept]))
        # Seldom, as taking rows costs more than keeping them.
        if self._size and sum(len(own) for _, own in self._parts) > 2 * self._size:
            _, keys = self.lowest()
            self._limit = np.inf if self._by_label else keys[-1]

    def add_numbers(self, rows: Floats, labels: Ints | int = 0) -> None:
        """Sample rows of numbers. Labels have equal room, so a rare, costly class stays whole."""
        self._by_label = True
        self.add(Matrix(rows, range(len(rows))), labels + self._random.random(len(rows)))

    def lowest(self) -> tuple[Block, Floats]:
        """The rows that were kept, and their keys, in the order of those."""
        if len(self._parts) > 1:
            blocks, keys = zip(*self._parts, strict=True)
            order = self._first(every := np.concatenate(keys))
            self._parts = [(stacked(blocks).take(order), every[order])]
        return self._parts[0]

    def numbers(self) -> tuple[Floats, Ints]:
        """The rows that `add_numbers` kept, and their labels."""
        block, keys = self.lowest()
        assert isinstance(block, Matrix)
        return block.values, keys.astype(int)

    def _first(self, keys: Floats) -> Ints:
        order = np.argsort(keys, kind="stable")
        if self._by_label:  # each label's first, then each one's second
            labels = keys[order].astype(int)
            places = np.arange(len(order)) - labels.searchsorted(labels)
            order = order[np.argsort(places, kind="stable")]
        return order[: self._size]
