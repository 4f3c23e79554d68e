"""A row's distribution of an amount, from its three scores.

With the probability that the third score gives, the amount is the *atom*: a value such as 0 that
many rows share. Otherwise it is centre + spread × error, on a scale that evens the errors out. The
errors have no fixed law: their quantiles are known at a few centres, and interpolated between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats

CENTRE, SPREAD, ATOM = SCORES = range(3)  # the second is a logarithm, and the third log odds
LARGEST_SCORE, LARGEST_ODDS = 200.0, 30.0  # of those two, so that no exponential overflows

_TAIL = np.array([0.0001, 0.0003, 0.001, 0.002, 0.003, 0.005, 0.007])
LEVELS = np.r_[_TAIL, np.arange(1, 100) / 100, 1 - _TAIL[::-1]]  # at which errors are known
MASSES = np.diff(np.r_[0, (LEVELS[1:] + LEVELS[:-1]) / 2, 1])


@dataclass(frozen=True)
class Scale:
    """arsinh((amount − origin) / unit): straight within a unit, and a logarithm far beyond it."""

    origin: float
    unit: float

    def transform(self, amounts: Floats) -> Floats:
        return np.asarray(np.arcsinh((amounts - self.origin) / self.unit))

    def inverse(self, values: Floats) -> Floats:
        return np.asarray(np.sinh(values) * self.unit + self.origin)

    def slope(self, amounts: Floats) -> Floats:
        """How far an amount moves for a step of 1 on the scale."""
        return np.asarray(np.hypot(amounts - self.origin, self.unit))


def knot_weights(knots: Sequence[float], centres: Floats) -> Floats:
    """[knot, row]: how each centre is interpolated between its two nearest knots."""
    return np.array([np.interp(centres, knots, peak) for peak in np.eye(len(knots))])


class Shape(NamedTuple):
    """All that the rows' distributions share."""

    scale: Scale
    knots: tuple[float, ...]  # some centres, ascending
    errors: Floats  # [knot, level]: their quantiles at the `LEVELS`
    bounds: Floats  # the lowest and the highest that an amount can be, but for the atom
    atom: float | None
    is_whole: bool
    is_never_negative: bool


@dataclass(frozen=True, eq=False)
class Forecast:
    """The distributions of the rows that have these `scores[score, row]`."""

    shape: Shape
    scores: Floats

    @cached_property
    def _atom_share(self) -> Floats:
        return np.asarray(1 / (1 + np.exp(-self.scores[ATOM].clip(-LARGEST_ODDS, LARGEST_ODDS))))

    @cached_property
    def _knot_weights(self) -> Floats:
        return knot_weights(self.shape.knots, self.scores[CENTRE])

    def _amounts(self, errors: Floats) -> Floats:
        scale, bounds = self.shape.scale, self.shape.bounds
        spread = np.exp(np.minimum(self.scores[SPREAD], LARGEST_SCORE))
        values = (self.scores[CENTRE] + spread * errors).clip(*scale.transform(bounds))
        amounts = scale.inverse(values).clip(*bounds)
        return np.floor(amounts + 0.5) if self.shape.is_whole else amounts

    @cached_property
    def outcomes(self) -> Floats:
        amounts, atom = self._amounts(self.shape.errors.T @ self._knot_weights), self.shape.atom
        return amounts if atom is None else np.vstack([amounts, np.full(amounts.shape[1], atom)])

    @cached_property
    def probabilities(self) -> Floats:
        if self.shape.atom is None:
            return np.asarray(MASSES[:, None])
        return np.vstack([np.outer(MASSES, 1 - self._atom_share), self._atom_share])

    @property
    def least(self) -> Floats:
        return np.zeros(self.scores.shape[1]) if self.shape.is_never_negative else self.quantile(0)

    def quantile(self, level: Floats | float) -> Floats:
        def of_rest(own: Floats | float) -> Floats:
            by_knot = zip(self._knot_weights, self.shape.errors, strict=True)
            return self._amounts(
                np.sum([w * np.interp(own, LEVELS, e) for w, e in by_knot], axis=0)
            )

        if (atom := self.shape.atom) is None:
            return of_rest(level)
        # The atom, unless the level is reached below it, or not even with it.
        share = self._atom_share
        below, above = level / (1 - share), (level - share) / (1 - share)
        found = np.where(below < 1, np.minimum(of_rest(below), atom), atom)
        return np.where(above > 0, np.maximum(of_rest(above), found), found)
