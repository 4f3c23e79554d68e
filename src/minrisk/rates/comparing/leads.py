"""How large a lead chance alone can give, at one look or at any number of them.

These bounds take each mean as nearly normal. They are given the means under a neutral prior, so
that they rest on the counts alone.
"""

import numpy as np

from minrisk.rates.distribution import Distribution
from minrisk.rates.numerics.arrays import Floats, Mask

# Differences, in standard deviations of one trial, that a sequential test listens for equally.
# They run from a lift of 10% on a rate of 0.1% to one that a few dozen trials show.
_EFFECTS = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1.0])
_NEWTON_STEPS = 5  # from a start this near, each doubles the digits


def of_chosen(values: Floats, chosen: Mask) -> Floats:
    """The value of the one chosen variant of each comparison, keeping the last axis."""
    return np.asarray(np.where(chosen, values, 0).sum(axis=-1, keepdims=True))


def differences(means: Distribution, chosen: Mask) -> tuple[Floats, Floats]:
    """Each variant's mean less the chosen one's, and the standard error of that.

    Where a few large amounts make the mean, a variant that has not met one yet looks both low and
    sure. So the error is the larger of Welch's and the one from the two variants' pooled variance.
    """
    variance, size = means.variance, means._size
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = size / of_chosen(size, chosen)
        pooled = variance * ratio + of_chosen(variance, chosen) / ratio
    welch = variance + of_chosen(variance, chosen)
    error = np.sqrt(np.maximum(welch, np.nan_to_num(pooled, nan=np.inf, posinf=np.inf)))
    return means.mean - of_chosen(means.mean, chosen), error


def bounds(
    means: Distribution, chosen: Mask, tail: float, sequential: bool
) -> tuple[Floats, Floats]:
    """The (low, high) of each difference from the chosen variant.

    The truth passes each end with a chance of `tail`: at this look, or if `sequential`, ever.
    """
    from scipy.special import stdtrit

    difference, error = differences(means, chosen)
    if sequential:
        reach = _boundary(_information(means, chosen), tail)
    else:
        reach = -np.asarray(stdtrit(_freedom(means, chosen), tail), dtype=float)
    margin = np.where(chosen, 0, reach * error)
    return difference - margin, difference + margin


def _freedom(means: Distribution, chosen: Mask) -> Floats:
    """The degrees of freedom of each error: only the rarer outcomes, such as buyers, inform it."""
    each = np.minimum(np.minimum(*means._shapes), means._size - 1)
    return np.asarray(np.maximum(each + of_chosen(each, chosen), 1))


def _information(means: Distribution, chosen: Mask) -> Floats:
    """The trials that one sample would need to be as precise as each difference is."""
    size = means._size
    if means.family == "gamma":  # exposure has no natural unit, so count the events expected in it
        size = size * (means._parameters[0].sum(-1) / means._parameters[1].sum(-1))[..., None]
    size = np.maximum(size, 1e-9)
    return 1 / (1 / size + 1 / of_chosen(size, chosen))


def _boundary(information: Floats, tail: float) -> Floats:
    """The z at which the Bayes factor for some difference, against none, reaches 1 / (2 tail).

    Between equal variants that factor is a martingale, so by Ville's inequality it ever gets there
    with a chance of at most 2 tail, half on each side. This is Robbins's normal mixture.
    """
    gain = information[..., None] * _EFFECTS**2
    # Each effect's log Bayes factor, less the goal's, is a straight line in z squared.
    slope = gain / (1 + gain) / 2
    start = np.log(2 * tail / len(_EFFECTS)) - np.log1p(gain) / 2
    squared = (-start / slope).min(axis=-1)
    for _ in range(_NEWTON_STEPS):  # the log of their sum is convex, so no step falls short
        factors = np.exp(start + slope * squared[..., None])
        total = factors.sum(axis=-1)
        squared -= np.log(total) * total / (factors * slope).sum(axis=-1)
    return np.asarray(np.sqrt(squared))
