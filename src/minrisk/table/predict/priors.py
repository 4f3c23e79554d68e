"""Estimating the class mix of unlabelled rows."""

from collections.abc import Iterable

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision import posterior
from minrisk.table.data.reservoir import Reservoir
from minrisk.table.model.model import Model

_SAMPLED_CELLS = 400_000  # 200,000 rows of two classes give a share to a few tenths of a point
_MOST_STEPS = 5_000  # each gains little where the columns say little


def estimate_priors(model: Model, log_likelihoods: Iterable[Floats]) -> Floats:
    """The class mix under which unlabelled rows are likeliest, by expectation-maximisation.

    A few imagined rows with the training mix keep a small batch from ruling a class out.
    """
    classes = len(model.classes)
    sample = Reservoir(_SAMPLED_CELLS // classes, classes)
    for block in log_likelihoods:
        sample.add(np.zeros(len(block), dtype=int), block)
    rows = np.asfortranarray(sample.rows)
    likelihoods = posterior(rows, model.shares > 0)
    priors = model.shares
    for _ in range(_MOST_STEPS):
        expected = priors * ((1 / (likelihoods @ priors)) @ likelihoods)
        priors, before = (expected + classes * model.shares) / (len(rows) + classes), priors
        if abs(priors - before).max() < 1e-9:
            break
    return priors
