"""The Beta distribution on the logit scale, one number at a time.

A rate x is held as its *offset*, logit(x) - log(a/b). On that scale every Beta is smooth and
log-concave with its peak at 0, rates next to 0 and to 1 keep all their digits, and negating the
offset swaps a with b. As b grows without bound, the offset becomes that of a Gamma.

These functions run as plain Python or compiled (see `arrays`), so they must never overflow,
divide by zero or take the log of 0: Python would raise where compiled code carries on.
"""

from math import asinh, exp, expm1, inf, log, log1p, pi, sinh, sqrt
from typing import Any

NEAR_PEAK = 0.01  # nearer than this, the two terms of the drop cancel and a series takes over
LARGEST_EXPONENT = 700.0
_EPSILON = 1e-15

_Point = tuple[float, float, float]


def drop_near_peak(a: Any, b: Any, offset: Any) -> Any:
    """The Taylor series of `_drop`, from a Bernoulli trial's cumulants. Takes arrays too."""
    p, q = a / (a + b), b / (a + b)
    series = (q - p) * (1 - 12 * p * q) / 120 + offset * (1 - 30 * p * q * (1 - 4 * p * q)) / 720
    series = 1 / 2 + offset * ((q - p) / 6 + offset * ((1 - 6 * p * q) / 24 + offset * series))
    return a * q * offset * offset * series


def _drop(a: float, b: float, offset: float) -> float:
    """How far the log density lies below its peak."""
    if abs(offset) < NEAR_PEAK:
        return float(drop_near_peak(a, b, offset))
    if a > b:
        a, b, offset = b, a, -offset
    capped = min(offset, LARGEST_EXPONENT)
    return (a + b) * log1p(a / (a + b) * expm1(capped)) - a * capped + b * (offset - capped)


def _stirling_error(a: float) -> float:
    """log Γ(a) less Stirling's formula for it."""
    raised, product = a, 1.0
    while raised < 10:
        product *= raised / (a + 10)
        raised += 1
    r = 1 / (raised * raised)
    series = 1 / 1680 - r * (1 / 1188 - r * (691 / 360360 - r / 156))
    error = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * series))) / raised
    if raised == a:
        return error
    steps = raised - a
    return error + (a - 0.5) * log(raised / a) + steps * (log(raised / (a + 10)) - 1) - log(product)


def _log_peak(a: float, b: float) -> float:
    errors = _stirling_error(a + b) - _stirling_error(a) - _stirling_error(b)
    return log(a * (b / (a + b)) / (2 * pi)) / 2 + errors


def _point(a: float, b: float, offset: float) -> _Point:
    """The rate, its complement, and the slope of the log density, none by subtraction."""
    p, q = a / (a + b), b / (a + b)
    shrunk, lost = exp(-abs(offset)), -expm1(-abs(offset))
    x, y = (p * shrunk, q) if offset < 0 else (p, q * shrunk)
    slope = a * q * lost / (x + y)
    return x / (x + y), y / (x + y), slope if offset < 0 else -slope


def _turn(a: float, b: float) -> float:
    """The offset below which the lower tail's fraction converges, and above which the upper's."""
    return log1p(1 / a) - log1p(1 / b)


def _fraction(a: float, b: float, x: float, y: float, slope: float) -> float:
    """Density over lower tail, by DiDonato and Morris's continued fraction.

    Its convergents are top/bottom, which leaves no step waiting for the last one's division.
    """
    scale, inverse = 1 / (abs(slope) + 1), 1 / (a + 1)
    top, bottom, last_top, last_bottom = a * inverse * (slope + 1) * scale, 1.0, 1.0, 0.0
    m, change = 0.0, 1.0
    while abs(change) > _EPSILON * abs(top * last_bottom):
        m += 1
        following = 1 / (a + 2 * m + 1)
        w = m * ((b - m) * x) * inverse * scale
        numerator = (a + (m - 1)) * inverse * ((a + b + (m - 1)) * x * scale) * w
        denominator = w + (m + (a + m) * following * (slope + 1 + m * (1 + y))) * scale
        top, last_top = denominator * top + numerator * last_top, top
        bottom, last_bottom = denominator * bottom + numerator * last_bottom, bottom
        change, inverse = change * numerator, following
        if not 1e-50 < abs(bottom) < 1e50:
            top, last_top, last_bottom = top / bottom, last_top / bottom, last_bottom / bottom
            change, bottom = change / bottom / bottom, 1.0
    return top / bottom / scale


def _log_sliver(a: float, b: float, offset: float, log_peak: float) -> float:
    """The upper tail where a is so small that 1 less the lower tail would lose its digits.

    It is the tail beyond the turn, plus a binomial series for the mass up to the turn.
    """
    turn = _turn(a, b)
    x, y, slope = _point(a, b, turn)
    log_share = offset - turn - log(y + x * exp(offset - turn))  # of the rate to that at the turn
    n, coefficient, between = 0.0, 1.0, 0.0
    while abs(coefficient) > _EPSILON:
        between -= coefficient * expm1((a + n) * log_share) / (a + n)
        n += 1
        coefficient *= (n - b) * x / n
    beyond = 1 / _fraction(b, a, y, x, -slope)
    return log_peak - _drop(a, b, turn) + log(beyond + between * exp(-b * log1p(-x)))


def _log_tail(
    a: float, b: float, offset: float, point: _Point, log_peak: float
) -> tuple[float, float]:
    """The logs of the lower tail and of the density."""
    x, y, slope = point
    log_density = log_peak - _drop(a, b, offset)
    lower = offset < (0.0 if min(a, b) >= 1 else _turn(a, b))
    if not lower:
        a, b, x, y, slope, offset = b, a, y, x, -slope, -offset
    near = log_density - log(_fraction(a, b, x, y, slope))
    if near < -0.01:
        return (near if lower else log1p(-exp(near))), log_density
    far = min(_log_sliver(a, b, offset, log_peak), -_EPSILON)
    return (log1p(-exp(far)) if lower else far), log_density


def _first_guess(a: float, b: float, log_p: float) -> float:
    """A lower quantile, roughly, by Abramowitz and Stegun's 26.2.23 and 26.5.22."""
    if min(a, b) < 1:
        return _turn(a, b) + (log_p / a if a < 1 else -log(-log_p))
    t = sqrt(-2 * log_p)
    z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (
        1 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    )
    r, s = 1 / (2 * a - 1), 1 / (2 * b - 1)
    h, bend = 2 / (r + s), (z * z - 3) / 6
    return 2 * ((s - r) * (bend + 5 / 6 - 2 / (3 * h)) - z * sqrt(h + bend) / h)


def _refine_step(a: float, b: float, point: _Point, newton: float) -> tuple[float, float]:
    """Newton's step carried to the sixth order, and its size against the density's own scale.

    This is the Taylor series of the quantile function. It needs only the drop's derivatives, here
    d1 to d5, each times the same power of the step.
    """
    x, y, slope = point
    d1, d2 = -slope * newton, (a + b) * x * y * newton * newton
    d3 = d2 * newton * (y - x)
    d4, d5 = d2 * newton * newton * (1 - 6 * x * y), d3 * newton * newton * (1 - 12 * x * y)
    sixth = d1 * (d1 * (d1 * (120 * d1 * d1 + 326 * d2) + 101 * d3) + 127 * d2 * d2 + 16 * d4)
    sixth += 25 * d2 * d3 + d5
    fifth = d1 * (d1 * (24 * d1 * d1 + 46 * d2) + 11 * d3) + 7 * d2 * d2 + d4
    fourth, third = d1 * (6 * d1 * d1 + 7 * d2) + d3, 2 * d1 * d1 + d2
    series = 1 + d1 / 2 + (120 * third + 30 * fourth + 6 * fifth + sixth) / 720
    return newton * series, abs(d1) + sqrt(d2) + abs(newton)


def _lower_quantile(a: float, b: float, p: float) -> float:
    """The offset with a chance p, at most a half, below it."""
    if p == 0:
        return -inf
    log_p, log_peak = log(p), _log_peak(a, b)
    low, high = -2000 / min(a, 1.0), 2000 / min(b, 1.0)
    offset = max(low, _first_guess(a, b, log_p))
    for attempt in range(200):
        point = _point(a, b, offset)
        log_tail, log_density = _log_tail(a, b, offset, point, log_peak)
        gap = log_p - log_tail
        low, high = (offset, high) if gap > 0 else (low, offset)
        reach = exp(min(log_tail - log_density, LARGEST_EXPONENT))
        step = gap * reach
        if abs(gap) < 0.5:
            refined, size = _refine_step(a, b, point, expm1(gap) * reach)
            if size < 0.02:
                return offset + refined
            if abs(step) < 1e-15 * abs(offset):
                return offset
            if size < 1:
                step = refined
        offset += step
        # Bisect when a step leaves the bracket, and every other time once progress is slow.
        if not low < offset < high or (attempt > 6 and attempt % 2 == 1):
            offset = sinh((asinh(low) + asinh(high)) / 2)
    return offset


def log_densities(a: Any, b: Any, offsets: Any, out: Any) -> None:
    """Fill `out` with the log density of each offset."""
    for i in range(len(out)):
        out[i] = _log_peak(a[i], b[i]) - _drop(a[i], b[i], offsets[i])


def log_tails(a: Any, b: Any, offsets: Any, out: Any) -> None:
    """Fill `out` with the log of the chance below each offset."""
    for i in range(len(out)):
        if abs(offsets[i]) == inf:
            out[i] = min(offsets[i], 0.0)
        else:
            point = _point(a[i], b[i], offsets[i])
            out[i] = _log_tail(a[i], b[i], offsets[i], point, _log_peak(a[i], b[i]))[0]


def quantiles(a: Any, b: Any, chances: Any, out: Any) -> None:
    """Fill `out` with the offset that has each chance below it."""
    # Small groups mostly repeat each other's counts, so keep the latest answer for each hash.
    slots = min(len(out), 262_139)
    known = [(0.0, 0.0, 0.0, 0.0)] * slots
    for i in range(len(out)):
        slot = (int(min(a[i], 1e15)) * 1021 + int(min(b[i], 1e15))) % slots
        if known[slot][:3] != (a[i], b[i], chances[i]):
            if chances[i] <= 0.5:
                offset = _lower_quantile(a[i], b[i], chances[i])
            else:
                offset = -_lower_quantile(b[i], a[i], 1 - chances[i])
            known[slot] = (a[i], b[i], chances[i], offset)
        out[i] = known[slot][3]
