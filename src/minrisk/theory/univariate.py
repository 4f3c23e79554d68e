"""One class's distribution on the number line, whichever kind of SciPy object describes it."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from scipy import stats

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, quoted
from minrisk.theory.rule import ROUNDING

# A boundary is kept as a fraction, since beside a huge offset a double is too coarse for it.
Point: TypeAlias = Fraction | float

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_LONGEST_SUM = 100_000
_MOST_TERMS = 10_000_000
_LOG_SMALLEST_NORMAL, _LOG_SMALLEST = -708, -746


class Univariate:
    """A standard form, moved by `loc` and stretched by `scale`."""

    def __init__(self, name: Any, distribution: Any) -> None:
        self._standard, self.loc, self.scale = _standard_form(name, distribution)
        standard = self._standard
        frozen = hasattr(standard, "dist")
        kinds = {kind.__name__ for kind in type(standard.dist if frozen else standard).__mro__}
        self.gaussian = "norm_gen" in kinds
        self.discrete = not kinds.isdisjoint({"rv_discrete", "DiscreteDistribution"})
        summed = getattr(stats.rv_discrete, "_cdf", None)
        self._adds_terms = frozen and getattr(type(standard.dist), "_cdf", 0) is summed
        self._log_density = standard.logpmf if self.discrete else standard.logpdf
        self._sf = standard.sf if frozen else standard.ccdf
        self._quantile = standard.ppf if frozen else standard.icdf
        self._ends = [float(end) for end in standard.support()]
        self.ends = [self.loc + self.scale * end for end in self._ends]
        self.listed_values: Floats = self.loc + np.asarray(
            standard.dist.xk if "rv_sample" in kinds else [], dtype=float
        )
        if self.discrete and not self.loc.is_integer():
            raise MinriskError(f"The loc of {quoted(name)} must be whole, since it is discrete.")

    def quantiles(self, shares: Floats) -> Floats:
        return np.asarray(self.loc + self.scale * self._quantile(shares))

    @cached_property
    def _quartiles(self) -> list[float]:
        return [float(z) for z in self._quantile(np.array([0.25, 0.5, 0.75]))]

    @property
    def median(self) -> float:
        return self.loc + self.scale * self._quartiles[1]

    @property
    def spread(self) -> float:
        """The interquartile range, or 1 where that is nothing."""
        return self.scale * (self._quartiles[2] - self._quartiles[0] or 1.0)

    def log_density(self, x: Floats, offset: Floats | float = 0.0) -> Floats:
        """The log of the density or mass at `x + offset`, a sum that is never rounded."""
        z = ((x - self.loc) + offset) / self.scale
        return np.asarray(self._log_density(z) - math.log(self.scale))

    def underflows(self, x: Floats, log_density: Floats) -> Any:
        """Where the value may be the log of a density that had already underflowed."""
        standard = log_density + math.log(self.scale)
        faint = (standard > _LOG_SMALLEST) & (standard < _LOG_SMALLEST_NORMAL)
        return (faint | np.isneginf(standard)) & (self.ends[0] < x) & (x < self.ends[1])

    def jitter(self, x: Floats) -> Floats:
        """How far off the log density is where large terms, such as log x!, cancel within it."""
        if not self.discrete:
            return np.full(len(x), self._jitter_in_bulk)
        counts = 3 + (np.zeros(len(x)) if self.listed_values.size else np.abs(x - self.loc))
        return np.asarray(ROUNDING * counts * np.log(counts))

    @cached_property
    def _jitter_in_bulk(self) -> float:
        low, _, high = self._quartiles
        values = self._log_density(low + (high - low) * (0.37 + 1e-10 * np.arange(32)))
        return float(np.nan_to_num(np.abs(np.diff(values, 2)).max()))

    def masses(self, boundaries: Sequence[Point]) -> Floats:
        """The probability of each region, which includes the boundary at its right."""
        cuts = [(Fraction(b) - Fraction(self.loc)) / Fraction(self.scale) for b in boundaries]
        z = np.array([_nearest_double(cut) for cut in cuts])
        if self.discrete and not self.listed_values.size:
            z = np.floor(z)
        if self._adds_terms and ((z > _MOST_TERMS) & (z < self._ends[1])).any():
            raise MinriskError(
                f"A boundary lies past {_MOST_TERMS:,}, too far out for SciPy, which has no "
                f"formula for the tails of {self._standard.dist.name} and adds them term by term."
            )
        below = np.concatenate([[0], self._standard.cdf(z), [1]])
        above = np.concatenate([[1], self._sf(z), [0]])
        masses = between_tails(below, above)
        for i, (low, high) in enumerate(pairwise(cuts), 1):
            subtracted = min(below[i + 1], above[i])
            if masses[i] < 1e-3 * subtracted:
                # The subtraction lost digits. A direct sum has them, if it agrees on the rest.
                direct = self._narrow_mass(low, high)
                if abs(direct - masses[i]) < 1e-13 * subtracted:
                    masses[i] = direct
        return masses

    def _narrow_mass(self, low: Fraction, high: Fraction) -> float:
        if not self.discrete:
            half = _nearest_double((high - low) / 2)
            z = _nearest_double(low) + half * (1 + _NODES)
            return half * float(_WEIGHTS @ np.exp(self._log_density(z)))
        if high - low > _LONGEST_SUM:
            return math.nan
        values = np.arange(math.floor(low), math.floor(high), dtype=float) + 1
        return float(np.exp(self._log_density(values)).sum())


def between_tails(below: Floats, above: Floats) -> Floats:
    """The mass between neighbouring points, from whichever tails are small enough to subtract."""
    masses = np.where(below[1:] < above[:-1], np.diff(below), -np.diff(above))
    return np.maximum(masses, 0.0) + 0.0  # adding 0 turns -0 into 0


def _nearest_double(value: Fraction) -> float:
    return float(value) if abs(value) < 1e300 else 1e300 if value > 0 else -1e300


def _standard_form(name: Any, distribution: Any) -> tuple[Any, float, float]:
    """The standard form, location and scale of a distribution that has been checked."""
    if getattr(distribution, "numargs", None) == 0:  # such as a histogram, or a list of values
        distribution = distribution()
    frozen = isinstance(
        getattr(distribution, "dist", None), stats.rv_continuous | stats.rv_discrete
    )
    if not frozen and not hasattr(distribution, "icdf"):
        raise MinriskError(
            f"The distribution of {quoted(name)} must be one of SciPy's with its parameters, "
            "such as norm(0, 1), poisson(3) or multivariate_normal(mean, cov), or a list of "
            "discrete features, such as [bernoulli(0.8), poisson(3)]."
        )
    with np.errstate(all="ignore"):
        start = distribution.support()[0]
    if np.ndim(start):
        raise MinriskError(f"The parameters of {quoted(name)} must be single numbers, not arrays.")
    standard, loc, scale = distribution, 0.0, 1.0
    if frozen:
        given = dict(zip(parameter_names(distribution.dist), distribution.args, strict=False))
        given |= distribution.kwds
        loc, scale = float(given.pop("loc", 0)), float(given.pop("scale", 1))
        standard = distribution.dist(**given) if given or loc or scale != 1 else distribution
    elif type(distribution).__name__ == "Normal":
        standard, loc, scale = stats.norm(), float(distribution.mu), float(distribution.sigma)
    if np.isnan(start) or not math.isfinite(loc) or not math.isfinite(scale):
        raise MinriskError(
            f"The distribution of {quoted(name)} has a parameter out of its range, such as a "
            "scale that is not above 0 or a probability above 1."
        )
    return standard, loc, scale


def parameter_names(family: Any) -> list[str]:
    """The parameters of a SciPy family, in the order that it takes them."""
    shapes = (family.shapes or "").replace(",", " ").split()
    return [*shapes, "loc"] if isinstance(family, stats.rv_discrete) else [*shapes, "loc", "scale"]
