"""Arithmetic on class shares and on evidence. Classes are on the first axis."""

import numpy as np

from minrisk.arrays import Floats

SOFT_LIMIT = 8.0  # nats, or odds of 3,000 to 1: evidence below it is nearly left as it is


def against_first(evidence: Floats) -> Floats:
    """Evidence less the first class's. That says the same, and the scorer skips a row of zeros."""
    relative: Floats = evidence - evidence[0]
    return relative


def posterior_mean(counts: Floats, prior: Floats | float, strength: float) -> Floats:
    """Class shares, drawn to `prior` by `strength` pseudo-counts: the Dirichlet posterior mean."""
    shares: Floats = (counts + strength * prior) / (counts.sum(axis=0) + strength)
    return shares


def class_shares(counts: Floats) -> Floats:
    """Class shares with one pseudo-count of each class."""
    return posterior_mean(counts, 1 / len(counts), len(counts))


def softened(evidence: Floats) -> Floats:
    """Evidence that grows only logarithmically once it is overwhelming.

    A Gaussian or a long text can be sure by hundreds of nats, and wrong. Unsoftened, a few such
    rows would force the term's weight to nothing.
    """
    soft: Floats = SOFT_LIMIT * np.arcsinh((evidence - evidence.max(axis=0)) / SOFT_LIMIT)
    return soft
