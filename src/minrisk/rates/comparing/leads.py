"""How large a lead chance alone can give, at one look or at any number of them.

These tests are given the rates under a neutral prior, so that they rest on the counts alone.
"""

from typing import Any

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.rates import checks
from minrisk.rates.comparing.best import chances_and_losses
from minrisk.rates.comparing.difference import difference_interval
from minrisk.rates.distribution import Distribution

# Differences, in standard deviations of one trial, that a sequential test listens for equally.
# They run from a lift of 10% on a rate of 0.1% to one that a few dozen trials show.
_EFFECTS = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1.0])
_NEWTON_STEPS = 5  # from a start this near, each doubles the digits
_NO_COUNT = 1e-6  # stands for a pseudo-count of 0, which no distribution can have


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


def pairs(rates: Distribution, first: Any, second: Any) -> Distribution:
    """The variants at two arrays of positions, side by side on a new last axis."""
    comparisons = np.indices((*rates._count.shape[:-1], 1, 1), sparse=True)[:-2]
    return rates[*comparisons, np.stack(np.broadcast_arrays(first, second), axis=-1)]


def beyond_chance(pairs: Distribution, tail: float) -> Mask:
    """Whether, in a tie, the first of each pair would lead so far with a chance of under `tail`."""
    if pairs.family == "mean":
        return least_lead(pairs, tail) > 0
    return chances_and_losses(_least_favourable(pairs), lowest=False)[0][..., 1] < tail


def least_lead(pairs: Distribution, tail: float) -> Floats:
    """The lower confidence bound of the first of each pair less the second."""
    from scipy.special import stdtrit

    if pairs.family != "mean":
        return difference_interval(_least_favourable(pairs), 1, tail)[0][..., 0]
    lead, error = differences(pairs, np.array([False, True]))
    # Only the rarer outcomes, such as buyers, inform the error.
    freedom = np.minimum(np.minimum(*pairs._shapes), pairs._size - 1).sum(axis=-1)
    return np.asarray(lead[..., 0] + stdtrit(np.maximum(freedom, 1), tail) * error[..., 0])


def _least_favourable(pairs: Distribution) -> Distribution:
    """Each pair after a further failure of the first, and a further success of the second.

    The chance that the second is then higher is the p-value of Fisher's exact test (Altham, 1969),
    and the interval is the melded one that agrees with it (Fay, Proschan and Brittain, 2015).
    """
    successes = np.array([_NO_COUNT, 1])
    rest = successes[::-1] if pairs.family == "beta" else checks.SMALLEST
    return pairs._of((successes, rest), pairs._count, pairs._size)


def sequential_bounds(means: Distribution, chosen: Mask, tail: float) -> tuple[Floats, Floats]:
    """The (low, high) of each difference from the chosen variant, taking means as nearly normal.

    The chance that the truth ever passes an end is `tail`.
    """
    difference, error = differences(means, chosen)
    margin = np.where(chosen, 0, _boundary(_information(means, chosen), tail) * error)
    return difference - margin, difference + margin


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
