"""The rows with the lowest keys among blocks that stream past: a ranking, or a random sample."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.data.blocks import Block, Matrix, stacked


class Rows(Protocol):
    """A block, or a block with more that is known of each row."""

    def __len__(self) -> int: ...

    def take(self, rows: Ints, /) -> Self: ...


R = TypeVar("R", bound=Rows)


class Lowest(Generic[R]):
    """Keeps so many rows, or with no `size` all. A tie goes to the earlier."""

    def __init__(self, size: int | None, stack: Callable[[Sequence[R]], R]) -> None:
        self._size, self._stack = size, stack
        self.seen = 0  # how many rows were added
        self._parts: list[tuple[R, Floats, Ints]] = []  # rows, their keys, and when each came
        self._random = np.random.default_rng(0)
        self._limit = np.inf  # no later row with such a key can be among the lowest
        self._by_label = False

    def add(self, rows: R, keys: Floats | None = None) -> None:
        """Without `keys` the rows get random ones, and those that are kept are a seeded sample."""
        keys = self._random.random(len(rows)) if keys is None else keys
        kept = np.flatnonzero(keys <= self._limit)
        kept = kept[self._first(keys[kept])]
        self._parts.append((rows.take(kept), keys[kept], self.seen + kept))
        self.seen += len(rows)
        # Seldom, as taking rows costs more than keeping them.
        if self._size and sum(len(own) for _, own, _ in self._parts) > 2 * self._size:
            _, keys = self.lowest()
            self._limit = np.inf if self._by_label else keys[-1]

    def lowest(self) -> tuple[R, Floats]:
        """The rows that were kept, and their keys, in the order of those."""
        rows, keys, _ = self._joined()
        return rows, keys

    def as_added(self) -> R:
        """The rows that were kept, in the order in which they came."""
        rows, _, arrivals = self._joined()
        return rows.take(np.argsort(arrivals))

    def _joined(self) -> tuple[R, Floats, Ints]:
        if len(self._parts) > 1:
            parts, keys, arrivals = zip(*self._parts, strict=True)
            order = self._first(every := np.concatenate(keys))
            rows = self._stack(parts).take(order)
            self._parts = [(rows, every[order], np.concatenate(arrivals)[order])]
        return self._parts[0]

    def _first(self, keys: Floats) -> Ints:
        order = np.argsort(keys, kind="stable")
        if self._by_label:  # each label's first, then each one's second
            labels = keys[order].astype(int)
            places = np.arange(len(order)) - labels.searchsorted(labels)
            order = order[np.argsort(places, kind="stable")]
        return order[: self._size]


class LowestRows(Lowest[Block]):
    """Keeps rows of a table with their cells, or rows of numbers."""

    def __init__(self, size: int | None) -> None:
        super().__init__(size, stacked)

    def add_numbers(self, rows: Floats, labels: Ints | int = 0) -> None:
        """Sample rows of numbers. Labels have equal room, so a rare, costly class stays whole."""
        self._by_label = True
        self.add(Matrix(rows, range(len(rows))), labels + self._random.random(len(rows)))

    def numbers(self) -> tuple[Floats, Ints]:
        """The rows that `add_numbers` kept, and their labels."""
        block, keys = self.lowest()
        assert isinstance(block, Matrix)
        return block.values, keys.astype(int)
