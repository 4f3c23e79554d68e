"""The effective size of a sample: how many independent rows of equal weight it is worth."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.metrics import Weights


def effective_size(weights: Weights, values: Floats, confidence: float = 0.95) -> float:
    """The number of independent rows whose mean would be as sure as that of these `values`.

    This is Kish's formula, lowered where heavy rows are the unusual ones, and by as much as the
    rows of a group agree. Few groups show that poorly, which is allowed for with this `confidence`.
    """
    from scipy.special import ndtri, stdtrit  # here, so that `decide` starts without it

    each, total = weights.values, weights.values.sum()
    deviations = values - each @ values / total
    squares = deviations**2
    variance = weights.squares.sum()
    if spread := each @ squares:
        variance = max(variance, weights.squares @ squares * total / spread)
    if weights.groups is not None:
        codes = np.unique(weights.groups, return_inverse=True)[1]
        sizes, sums, spreads = (np.bincount(codes, each * v) for v in (1, deviations, squares))
        own = each**2 @ squares
        pairs = sizes @ spreads - own  # what `sums` would add to `own` if each group agreed
        correlation = np.clip((sums @ sums - own) / pairs, 0, 1) if pairs > 1e-9 * own else 0
        within = max(sizes @ sizes - weights.squares.sum(), 0)
        freedom = max(len(sizes) - 1, 1)
        doubt = (1 + 1 / freedom) * (stdtrit(freedom, confidence) / ndtri(confidence)) ** 2
        variance = min(doubt * (variance + correlation * within), variance + within)
    return float(total**2 / variance)
