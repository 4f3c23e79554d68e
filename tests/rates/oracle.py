"""Answers from mpmath, by textbook formulas that share nothing with the library's."""

from itertools import count

import mpmath

mp = mpmath.mp.clone()
mp.dps = 80


def log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(mp.mpf(a) + b)


def beta_density(a, b, x):
    a, b, x = map(mp.mpf, (a, b, x))
    return mp.exp((a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - log_beta(a, b))


def beta_tails(a, b, x):
    """Below and above x, by the classical continued fraction: `mpmath.betainc` fails when large."""
    a, b, x = map(mp.mpf, (a, b, x))
    if x > (a + 1) / (a + b + 2):
        return beta_tails(b, a, 1 - x)[::-1]
    value, c, d = 1, 1, 0
    for n in count(1):
        m = n // 2
        term = (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n))
        c, d = 1 + term / c, 1 / (1 + term * d)
        value *= c * d
        if abs(c * d - 1) < 1e-40:
            break
    below = beta_density(a, b, x) * x * (1 - x) / (a * value)
    return below, 1 - below


def log_beta_binomial(a, b, k, n):
    a, b = mp.mpf(a), mp.mpf(b)
    return mp.log(mp.binomial(n, k)) + log_beta(a + k, b + (n - k)) - log_beta(a, b)


def log_negative_binomial(shape, rate, k, exposure):
    shape, share = mp.mpf(shape), exposure / (mp.mpf(rate) + exposure)
    return mp.log(mp.binomial(shape + k - 1, k)) + shape * mp.log1p(-share) + k * mp.log(share)


def beta_exceeds(a, b, c, d):
    """P(Beta(a, b) > Beta(c, d)) for a whole number a, as a finite sum."""
    b, c, d = map(mp.mpf, (b, c, d))
    terms = (log_beta(c + i, b + d) - log_beta(1 + i, b) - mp.log(b + i) for i in range(a))
    return mp.fsum(mp.exp(term - log_beta(c, d)) for term in terms)
