"""A score as a sum of one table for each column: ridge regression that learns its own penalties."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array, hstack

from minrisk.arrays import Floats, Ints, ratio
from minrisk.table.features.rows import Features
from minrisk.table.learn.amounts.objectives import Objective
from minrisk.table.model.axes import Axis, NumberAxis, bins_of
from minrisk.table.model.hyperparameters import Regression


class Design:
    """Rows by `cells[row, cell]`, and the cells' values by `basis[cell, coefficient]`.

    The blocks of cells are a constant, each axis's bins, each text's words, and any guide's bins.
    A number's coefficients are a slope and some waves, and each level or word has its own. Those
    of one of the `groups` share a prior variance.
    """

    def __init__(self, rows: Features, axes: Sequence[Axis], weights: Floats, waves: int) -> None:
        bins = [np.zeros(len(rows), np.uint16), *(bins_of(rows, axis) for axis in axes)]
        self._bases: list[Any] = [np.ones((1, 1))]
        self._sizes = [1]
        for axis, own in zip(axes, bins[1:], strict=True):
            if isinstance(axis, NumberAxis):
                self._add_curve(axis, own, rows.by_feature[axis.feature], weights, waves)
            else:
                self._add_identity(len(axis), 1)
        cells = _one_hot(bins, [basis.shape[0] for basis in self._bases])
        for bags in rows.texts:
            self._add_identity(len(bags.words), max(bags.present.nnz / len(rows), 1) ** -0.5)
        self._finish([cells, *(bags.present for bags in rows.texts)])

    def with_guide(self, guide: Floats) -> Self:
        """The design with a last coefficient, which is the slope on a standardised number."""
        values, bins = np.unique(guide.round(2), return_inverse=True)
        design = copy(self)
        design._bases, design._sizes = [*self._bases, values[:, None]], [*self._sizes, 1]
        design._finish([self.cells, _one_hot([bins], [len(values)])])
        return design

    def _finish(self, cells: list[Any]) -> None:
        self.cells = hstack(cells, "csr", float) if cells[1:] else cells[0]
        self.basis = csr_array(block_diag(self._bases, "csr"))
        self.groups = np.arange(len(self._sizes)).repeat(self._sizes)
        self.starts = np.cumsum([basis.shape[0] for basis in self._bases[:-1]], dtype=int)

    def _add_identity(self, size: int, scale: float) -> None:
        self._bases.append(scale * eye_array(size))
        self._sizes.append(size)

    def _add_curve(
        self, axis: NumberAxis, bins: Ints, values: Floats, weights: Floats, waves: int
    ) -> None:
        """The waves are those of a random walk over the ranks, made orthogonal to all the rest."""
        totals = np.bincount(bins, weights, len(axis))
        shares = ratio(totals, totals[:-1].sum())
        shares[-1] = 0  # the bin for missing has a coefficient of its own
        line = ratio(np.bincount(bins, weights * np.nan_to_num(values), len(axis)), totals)
        line = (line - shares @ line) * (shares > 0)
        line = ratio(line, np.sqrt(shares @ line**2))
        orders = np.arange(1, min(waves, len(axis.ranks) - 2) + 2)
        curves = np.cos(np.pi * np.outer([*axis.ranks, 0], orders)) / orders
        curves = (curves - shares @ curves - np.outer(line, (shares * line) @ curves)) * 2
        curves[-1] = 0
        curves = curves @ np.linalg.eigh(curves.T @ (shares[:, None] * curves))[1]
        missing = np.arange(len(axis)) == len(axis) - 1
        self._bases.append(np.column_stack([line, missing, curves]))
        self._sizes += [1, 1, len(orders)]

    def fit(
        self,
        objective: Objective,
        start: Floats,
        weights: Floats,
        own: Floats,
        settings: Regression,
    ) -> Floats:
        """Coefficients [coefficient, model] that improve on the `start`, by weights [model, row].

        Each Newton's step is solved by conjugate gradients. Between the steps, each group's prior
        variance is estimated by MacKay's rule, and drawn towards the median group's.
        """
        cells, basis = self.cells, self.basis
        to_cells, to_basis, squares = cells.T, basis.T, basis.power(2).T
        members = _one_hot([self.groups], [len(self._sizes)]).T
        coefficients = np.zeros((basis.shape[1], len(weights)))
        variances = np.full((len(self._sizes), len(weights)), 1 / len(self._bases))
        for _ in range(settings.newton_steps):
            scores = start + (cells @ (basis @ coefficients)).T
            gradients, hessians = (
                np.ascontiguousarray(each.T) for each in objective.derivatives(scores, weights)
            )
            noise = ratio(own @ ratio(gradients**2, weights.T), hessians.sum(axis=0)) + 1e-24
            penalties = 1 / variances[self.groups]
            penalties[0] = 1e-6
            evidence = squares @ (to_cells @ hessians)
            diagonal = evidence + penalties
            rest = to_basis @ (to_cells @ gradients) - penalties * coefficients
            direction, size = np.zeros(rest.shape), np.zeros(len(weights))
            for _ in range(settings.conjugate_steps):
                before, size = size, (rest**2 / diagonal).sum(axis=0)
                direction = rest / diagonal + ratio(size, before) * direction
                pull = to_basis @ (to_cells @ (hessians * (cells @ (basis @ direction))))
                pull += penalties * direction
                step = ratio(size, (direction * pull).sum(axis=0))
                coefficients += step * direction
                rest -= step * pull
            sizes, known = members @ coefficients**2 / noise, members @ (evidence / diagonal)
            in_use = known[1:].max(axis=1) > 1e-6
            usual = np.median(ratio(sizes, known)[1:][in_use], axis=0) if in_use.any() else 1
            variances = (sizes + usual) / (known + 1) + 1e-12
        return coefficients

    def scores(self, coefficients: Floats) -> Floats:
        """[model, row]."""
        return np.ascontiguousarray((self.cells @ (self.basis @ coefficients)).T)


def _one_hot(bins: Sequence[Ints], sizes: Sequence[int]) -> Any:
    """[row, cell], with a 1 for each row's bin in each of the blocks."""
    cells = np.column_stack(bins).astype(np.int32) + np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    ends = np.arange(0, cells.size + 1, len(bins), dtype=np.int32)
    return csr_array((np.ones(cells.size), cells.ravel(), ends), (len(cells), sum(sizes)))
