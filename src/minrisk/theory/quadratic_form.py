"""The distribution of a quadratic in Gaussian variables, exact in any dimension.

With K its cumulant generating function, P(Q > 0) is the integral of exp(K(s)) / (2πi s) up a
line to the right of 0. Started at the saddle point and bent downhill, that path has an integrand
that barely oscillates, so even a tail of 1e-200 keeps its relative precision.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from minrisk.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_STEEPEST_TURN = math.pi / 6  # from the vertical; past π/4 a Gaussian term would grow
_LOG_UNDERFLOW = -750


class QuadraticForm(NamedTuple):
    """Q = Σ (squares·z² + slopes·z) + constant, for independent standard normal z."""

    squares: Floats
    slopes: Floats
    constant: float

    def negated(self) -> "QuadraticForm":
        return QuadraticForm(-self.squares, -self.slopes, -self.constant)

    def maximum(self) -> float:
        """The largest value that Q takes, which may be infinite."""
        falls = self.squares < 0
        if self.squares[~falls].any() or self.slopes[~falls].any():
            return math.inf
        return self.constant - float(np.sum(self.slopes[falls] ** 2 / self.squares[falls])) / 4

    def tails(self, level: float) -> tuple[float, float]:
        """P(Q ≤ level) and P(Q > level)."""
        unit = max(np.abs(self.squares).max(), np.abs(self.slopes).max()) or 1.0
        centred = QuadraticForm(
            self.squares / unit, self.slopes / unit, (self.constant - level) / unit
        )
        if centred.constant + self.squares.sum() <= 0:
            above = centred._chance_positive()
            return 1 - above, above
        below = centred.negated()._chance_positive()
        return below, 1 - below

    def _chance_positive(self) -> float:
        if self.maximum() <= 0 or self.constant < -1e50:
            return 0.0
        if not self.squares.any():
            return float(ndtr(self.constant / math.hypot(*self.slopes)))
        s = complex(self._saddle())
        peak = self._exponent(s).real
        if peak + math.log(s.real) < _LOG_UNDERFLOW:  # Chernoff's bound
            return 0.0
        singularities = np.append(0.5 / self.squares[self.squares != 0], 0.0)
        total, heading = 0j, 1j
        while math.exp(self._exponent(s).real - peak) * abs(s) > 1e-18 * abs(total):
            slope, bend = self._derivatives(s)
            if total:
                turn = cmath.phase(1j * slope.conjugate())  # from straight up to downhill
                heading = 1j * cmath.exp(1j * max(-_STEEPEST_TURN, min(turn, _STEEPEST_TURN)))
            pace = max(2 / np.abs(s - singularities).min(), abs(slope) / 4, abs(bend) ** 0.5 / 2)
            half = heading / pace / 2
            total += half * (np.exp(self._exponent(s + half * (1 + _NODES)) - peak) @ _WEIGHTS)
            s += 2 * half
        return math.exp(peak + math.log(total.imag / math.pi))

    def _exponent(self, s: Any) -> Any:
        """K(s) − log s."""
        column = np.asarray(s)[..., None]
        room = 1 - 2 * self.squares * column
        terms = (self.slopes * column) ** 2 / room - np.log(room)
        return terms.sum(axis=-1) / 2 + self.constant * s - np.log(s)

    def _derivatives(self, s: complex) -> tuple[complex, complex]:
        """The first two derivatives of the exponent."""
        a, b = self.squares, self.slopes
        room = 1 - 2 * a * s
        first = np.sum(a / room + b**2 * (s / room) * ((1 - a * s) / room))
        second = np.sum(2 * (a / room) ** 2 + (b / room) ** 2 / room)
        return complex(first + self.constant - 1 / s), complex(second + 1 / s / s)

    def _saddle(self) -> float:
        """Where the exponent is least, between 0 and the first singularity."""
        low, high = 1e-100, 0.5 / max(self.squares.max(), 1e-100)
        while high > low * (1 + 1e-13):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self._derivatives(middle)[0].real < 0 else (low, middle)
        return low
