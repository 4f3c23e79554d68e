"""The rows with the lowest keys among blocks that stream past: a ranking, or a random sample."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.table.data.blocks import Block, stacked


class LowestRows:
    """Keeps so many rows, with their cells, or with no `size` all. A tie goes to the earlier."""

    def __init__(self, size: int | None) -> None:
        self._size = size
        self._parts: list[tuple[Block, Floats]] = []
        self._random = np.random.default_rng(0)
        self._limit = np.inf  # no later row with such a key can be among the lowest

    def add(self, block: Block, keys: Floats | None = None) -> None:
        """Without `keys` the rows get random ones, and those that are kept are a seeded sample."""
        keys = self._random.random(len(block)) if keys is None else keys
        kept = np.flatnonzero(keys <= self._limit)
        kept = kept[np.argsort(keys[kept], kind="stable")[: self._size]]
        self._parts.append((block.take(kept), keys[kept]))
        # Seldom, as taking rows costs more than keeping them.
        if self._size and sum(len(own) for _, own in self._parts) > 2 * self._size:
            self._parts = [self.lowest()]
            self._limit = self._parts[0][1][-1]

    def lowest(self) -> tuple[Block, Floats]:
        """The rows that were kept, and their keys, in the order of those."""
        blocks, keys = zip(*self._parts, strict=True)
        every = np.concatenate(keys)
        order = np.argsort(every, kind="stable")[: self._size]
        return stacked(blocks).take(order), every[order]
