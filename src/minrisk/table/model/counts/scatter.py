"""Means and products of deviations, for every pair of columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Labelled
from minrisk.table.model.counts import widened
from minrisk.table.model.counts.moments import Moments


@dataclass(frozen=True, eq=False)
class Scatter:
    """For each class, the summed products of the entries of [deviations, gap flags, 1].

    A missing value deviates by 0, and raises the flag of its column; `gaps` lists the columns that
    have one. The flags are what lets the sums move exactly to a new mean when two are added.
    """

    moments: Moments
    gaps: tuple[int, ...]
    products: Floats

    @classmethod
    def of(cls, data: Labelled, values: Floats) -> Self:
        moments = Moments.of(data, values)
        gaps = np.flatnonzero(np.isnan(values).any(axis=0))
        width = values.shape[1]
        products = np.zeros((data.classes, width + len(gaps) + 1, width + len(gaps) + 1))
        for k, members in enumerate(data.members):
            entries = np.ones((len(members), products.shape[1]))
            np.subtract(values[members], moments.mean[k], out=entries[:, :width])
            missing = np.isnan(entries[:, gaps])
            entries[:, gaps] = np.where(missing, 0, entries[:, gaps])
            entries[:, width:-1] = missing
            entries *= np.sqrt(data.weights[members])[:, None]
            products[k] = entries.T @ entries
        return cls(moments, tuple(gaps.tolist()), products)

    @property
    def rows(self) -> Floats:
        """The weight of each class."""
        return self.products[:, -1, -1]

    def __add__(self, other: Self) -> Self:
        moments = self.moments + other.moments
        gaps = tuple(sorted({*self.gaps, *other.gaps}))
        products = self._about(moments.mean, gaps) + other._about(moments.mean, gaps)
        return type(self)(moments, gaps, products)

    def _about(self, mean: Floats, gaps: tuple[int, ...]) -> Floats:
        """The products as they would be about another mean, with room for more gaps."""
        classes, width = mean.shape
        flagged = np.array(gaps, dtype=np.intp)
        size = width + len(gaps) + 1
        places = np.r_[:width, width + np.searchsorted(flagged, self.gaps), size - 1]
        products = np.zeros((classes, size, size))
        products[:, places[:, None], places] = self.products
        shift = (mean - self.moments.mean)[:, :, None]
        for side in (products, products.swapaxes(1, 2)):  # deviation -= shift * (1 - flag)
            side[:, flagged] += shift[:, flagged] * side[:, width:-1]
            side[:, :width] -= shift * side[:, -1:]
        return products

    def faded(self, keep: float) -> Self:
        return type(self)(self.moments.faded(keep), self.gaps, keep * self.products)

    def reindexed(self, positions: Ints, classes: int) -> Self:
        products = widened(self.products, positions, classes)
        return type(self)(self.moments.reindexed(positions, classes), self.gaps, products)
