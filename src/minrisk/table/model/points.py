"""A scorecard's arithmetic: its scale, its least bin, and the order of its points.

Saved scorecards derive their points by these constants, so changing one changes their answers.
"""

import math

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, ratio
from minrisk.table.model.evidence import class_shares, posterior_mean

# The scale that lenders know best: a score of 600 is odds of 50 to 1, and 20 points double them.
SCORE, ODDS, POINTS_TO_DOUBLE = 600, 50, 20
PER_NAT = POINTS_TO_DOUBLE / math.log(2)
EVEN = SCORE - PER_NAT * math.log(ODDS)  # the score at odds of 1 to 1

LEAST_SHARE, LEAST_OF_RAREST = 0.02, 20  # a learned bin holds one or the other


def is_large(counts: Floats, totals: Floats) -> NDArray[np.bool_]:
    """Whether each bin of counts [class, ...] has enough of a table with these class `totals`."""
    rarest = np.where(totals > 0, totals, np.inf).argmin()
    sizes = ratio(counts.sum(axis=0), totals.sum()) / LEAST_SHARE, counts[rarest] / LEAST_OF_RAREST
    return np.asarray(np.maximum(*sizes) > 1 - 1e-9)  # however the weights were rounded


def weight_of_evidence(counts: Floats) -> Floats:
    """[class, bin]: the log of how much commoner each class is in the bin than in all."""
    prior = class_shares(counts.sum(axis=1, keepdims=True))
    return np.log(posterior_mean(counts, prior, len(counts)) / prior)


def information_value(counts: Floats) -> float:
    """Of two classes' counts [class, bin]. A bin that lacks a class gains half a row of each."""
    counts = counts[:, counts.any(axis=0)]
    counts = counts + 0.5 * (counts == 0).any(axis=0)
    first, second = counts / counts.sum(axis=1, keepdims=True)
    return float((first - second) @ np.log(first / second))


def isotonic(values: Floats, weights: Floats) -> Floats:
    """The nearest values that never fall, by the max-min formula of isotonic regression.

    A few bins need no better, and SciPy's would add half a second to the start of `decide`.
    """
    if (np.diff(values) >= 0).all():
        return values
    sums, sizes = (np.r_[0, np.cumsum(each)] for each in (weights * values, weights))
    means = ratio(sums[1:] - sums[:-1, None], sizes[1:] - sizes[:-1, None])  # [first, last]
    least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(np.maximum.accumulate(least).diagonal())


def along_rates(evidence: Floats, counts: Floats, weights: Floats) -> Floats:
    """The nearest evidence [class, bin] in which no class has less where its rate is higher."""
    # Of two classes only the difference is shown, and so only that need be in order.
    evidence = evidence - (evidence.mean(axis=0) if len(counts) == 2 else 0)
    for own, rates in zip(evidence, (counts / counts.sum(axis=0)).round(12), strict=True):
        order = np.lexsort((own, rates))
        own[order] = isotonic(own[order], weights[order])
    return evidence


def monotone(evidence: Floats, rising: int, weights: Floats) -> Floats:
    """The nearest evidence in which the class `rising` never loses to another from bin to bin.

    That class's probability then cannot fall, whatever else a row holds. The bins in order come
    first, and are those that have `weights`.
    """
    lead: Floats = evidence[rising] - evidence
    for own in lead[:, : len(weights)]:
        own[:] = isotonic(own, weights)
    return -lead


def whole_points(evidence: Floats, start: float = 0.0) -> Floats:
    """The nearest evidence [class, ...] whose points, with `start` more, are whole numbers."""
    if len(evidence) == 2:
        evidence = evidence - evidence[0]
        evidence[1] = (np.round(PER_NAT * evidence[1] + start) - start) / PER_NAT
        return np.asarray(evidence)
    return np.asarray(np.round(PER_NAT * evidence) / PER_NAT)


def whole_base(intercepts: Floats, shares: Floats) -> Floats:
    """The nearest intercepts with which, under these class shares, the base points are whole."""
    prior = np.log(np.where(shares > 0, shares, 1))
    return whole_points(intercepts + prior, EVEN if shares.argmax() else -EVEN) - prior


def as_typed(value: float) -> float:
    """The short decimal that a number stands for, if it is that decimal as a float32.

    >>> as_typed(float(np.float32(0.9)))
    0.9
    """
    short = float(f"{value:.7g}")
    return short if value % 1 and float(np.float32(short)) == value else value


def float_forms(value: float) -> tuple[float, float]:
    """The lower and the higher of a decimal's forms as a float64 and as a float32."""
    narrow = float(np.float32(value)) if value % 1 else value
    return (min(value, narrow), max(value, narrow)) if as_typed(narrow) == value else (value, value)
