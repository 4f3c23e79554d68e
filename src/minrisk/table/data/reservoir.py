"""A seeded sample of bounded size from rows that stream past."""

import numpy as np

from minrisk.arrays import Floats, Ints


class Reservoir:
    """Keeps the rows with the least random keys, however the stream was cut into pieces.

    Labels have equal room in it, so that a rare, costly class stays whole.
    """

    def __init__(self, size: int, width: int) -> None:
        self._size = size
        self._generator = np.random.default_rng(0)
        self._keys: Floats = np.zeros(0)
        self.labels: Ints = np.zeros(0, dtype=int)
        self.rows: Floats = np.zeros((0, width))

    def add(self, labels: Ints, rows: Floats) -> None:
        keys = np.r_[self._keys, self._generator.random(len(rows))]
        labels, rows = np.r_[self.labels, labels], np.vstack([self.rows, rows])
        order = np.argsort(labels + keys)
        places = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
        kept = order[np.argsort(places, kind="stable")[: self._size]]
        self._keys, self.labels, self.rows = keys[kept], labels[kept], rows[kept]
