"""Likelihood ratios of Gaussians on the line, in forms that do not cancel."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal, localcontext
from fractions import Fraction

import numpy as np

from minrisk.arrays import Floats
from minrisk.theory.rule import ROUNDING
from minrisk.theory.univariate import Univariate

_DIGITS = 80


def log_ratios(
    classes: Sequence[Univariate], x: Floats, offset: Floats | float
) -> tuple[Floats, Floats]:
    """Each class's log-likelihood less the largest, and how far off it may be.

    Far out, two squares agree in all their digits, so their difference is taken as a product.
    """
    means, sds = np.array([(c.loc, c.scale) for c in classes]).T
    z = np.clip(((x[:, None] - means) + np.reshape(offset, (-1, 1))) / sds, -1e300, 1e300)
    ratios = -np.abs(z)
    for _ in range(2):  # the first pass finds the likeliest class, the second measures from it
        best = ratios.argmax(axis=1)[:, None]
        z_best = np.take_along_axis(z, best, axis=1)
        stretch, shift = z_best * ((sds - sds[best]) / sds), (means - means[best]) / sds
        # Between very unlike widths it is the plain difference that keeps more digits.
        plain, factored = np.abs(z_best) + np.abs(z), np.abs(stretch) + np.abs(shift)
        gap = np.where(factored < plain, stretch + shift, z_best - z)
        widths = np.log(sds[best] / sds)
        ratios = gap * (z_best + z) / 2 + widths
    size = np.minimum(plain, factored) * np.abs(z_best + z) + np.abs(gap) * plain
    return ratios, ROUNDING * (size + np.abs(widths))


def crossings(
    first: Univariate, second: Univariate, first_weight: Fraction, second_weight: Fraction
) -> list[Fraction]:
    """Where two weighted Gaussian densities are equal: the roots of a quadratic."""
    m0, s0, m1, s1 = map(Fraction, (first.loc, first.scale, second.loc, second.scale))
    with localcontext(Context(prec=_DIGITS)):
        level = 2 * Fraction(_decimal(first_weight * s1 / (second_weight * s0)).ln())
        # With u = x - m0, the equation is a u² + 2 b u + c = 0.
        a, b, c = 1 / s1**2 - 1 / s0**2, (m0 - m1) / s1**2, ((m0 - m1) / s1) ** 2 + level
        if b * b <= a * c:
            return []
        if a == 0:
            return [m0 - c / (2 * b)]
        root = Fraction(_decimal(b * b - a * c).sqrt())
    q = -(b + root if b > 0 else b - root)
    return [m0 + q / a, m0 + c / q]


def line_separation(first: Univariate, second: Univariate) -> tuple[float, float]:
    """The Mahalanobis and Bhattacharyya distances, with no variance that could overflow."""
    mahalanobis = math.sqrt(2) * abs(second.loc - first.loc) / math.hypot(first.scale, second.scale)
    unlike = (first.scale - second.scale) / math.sqrt(first.scale) / math.sqrt(second.scale)
    return mahalanobis, mahalanobis * mahalanobis / 8 + math.log1p(unlike * unlike / 2) / 2


def _decimal(value: Fraction) -> Decimal:
    return Decimal(value.numerator) / value.denominator
