"""A seeded sample of bounded size from rows that stream past."""

import numpy as np

from minrisk.table.arrays import Floats


class Reservoir:
    """Keeps the rows with the least random keys, however the stream was cut into pieces."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._generator = np.random.default_rng(0)
        self._keys: Floats = np.zeros(0)
        self.rows: Floats = np.zeros((0, 0))  # in the order that they came

    def add(self, rows: Floats) -> None:
        keys = np.r_[self._keys, self._generator.random(len(rows))]
        rows = np.vstack([self.rows, rows]) if len(self.rows) else rows
        if len(keys) > self._size:
            kept = np.sort(np.argpartition(keys, self._size)[: self._size])
            keys, rows = keys[kept], rows[kept]
        self._keys, self.rows = keys, rows
