"""What is learned from rows, as values that add. No prior is mixed in, and classes come first."""

from typing import Protocol, Self

import numpy as np

from minrisk.arrays import Floats, Ints


class Counts(Protocol):
    """A summary of some rows. The sum of two summarises the rows of both."""

    def __add__(self, other: Self) -> Self: ...

    def faded(self, keep: float) -> Self:
        """The counts of the same rows, each at `keep` times its weight."""
        ...

    def reindexed(self, positions: Ints, classes: int) -> Self:
        """The same counts among `classes` classes, with each class of these at its position."""
        ...


def widened(by_class: Floats, positions: Ints, classes: int) -> Floats:
    """An array's classes moved to `positions`, with zeros for the classes between."""
    wide = np.zeros((classes, *by_class.shape[1:]))
    wide[positions] = by_class
    return wide
