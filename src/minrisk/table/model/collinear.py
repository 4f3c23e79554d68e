"""Finding the numbers that only repeat others."""

import numpy as np

from minrisk.arrays import Floats, Ints, ratio, top_indices


def independent_columns(rows: Floats, scatters: Floats, centres: Floats, tolerance: float) -> Ints:
    """The columns that are left once those that a regression on them explains are dropped.

    Each class has its `rows`, and the scatter and centre of its standardised numbers. A column is
    explained if its mean squared residual is below `tolerance` in every class.
    """
    total = ratio(scatters.sum(axis=0) + (rows * centres.T) @ centres, rows.sum())
    basis = _pivots(total, tolerance, rows.sum())
    rest = np.setdiff1d(np.arange(len(total)), basis)
    residuals = np.zeros((len(total), len(rest)))  # each as a sum of the columns
    residuals[basis] = -np.linalg.solve(total[np.ix_(basis, basis)], total[np.ix_(basis, rest)])
    residuals[rest] = np.eye(len(rest))
    spread = ratio((scatters @ residuals * residuals).sum(axis=1), rows[:, None])
    worst = (spread + (centres @ residuals) ** 2).max(axis=0)
    # A regression on many columns fits few rows by chance; on as many as the rows, exactly.
    is_new = worst >= tolerance * (1 - (len(basis) + 2) / max(rows.sum(), 1))
    return np.union1d(basis, rest[is_new])


def _pivots(covariance: Floats, tolerance: float, rows: float) -> Ints:
    """A pivoted Cholesky factorisation's choice: always the column that is least explained yet."""
    factor = np.zeros((min(len(covariance), int(rows)), len(covariance)))
    left = covariance.diagonal().copy()
    chosen: list[int] = []
    while (k := len(chosen)) < len(factor) and left.max() > tolerance * (1 - k / rows):
        j = int(top_indices(left, 1)[0])
        factor[k] = (covariance[j] - factor[:k, j] @ factor[:k]) / np.sqrt(left[j])
        left -= factor[k] ** 2
        chosen.append(j)
    return np.array(chosen, dtype=np.intp)
