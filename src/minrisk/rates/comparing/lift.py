"""Quantiles of the ratio of one rate to another."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.rates.beta import Beta
from minrisk.rates.distribution import Distribution
from minrisk.rates.numerics import panels
from minrisk.rates.numerics.arrays import find_root, log_expit, log_ratio, quantile

_PAIRS_AT_ONCE = 256
_AROUND_A_BEND = np.array([-30.0, -20, -12, -7, -3, 0, 3, 7, 12, 20, 30])


def log_ratio_interval(rates: Distribution, baseline: int, tail: float) -> tuple[Floats, Floats]:
    """The equal-tailed interval of the log of each variant's rate over the baseline's."""
    own = np.stack(rates._parameters)
    base = np.broadcast_to(own[..., baseline, None], own.shape)
    others = np.arange(own.shape[-1]) != baseline
    # The upper end of a ratio is the lower end of its inverse.
    over = np.stack([own[..., others], base[..., others]], axis=1)
    lower_end = _of_betas if isinstance(rates, Beta) else _of_gammas
    ends = np.zeros(own.shape)
    ends[..., others] = lower_end(over, over[:, ::-1], tail)
    return ends[0], 0 - ends[1]


def _of_gammas(x: Floats, y: Floats, tail: float) -> Floats:
    """The lower end of the log ratio. Over their means, that ratio is the odds of a Beta."""
    return quantile(x[0], y[0], tail) + log_ratio(x[0], y[0]) - log_ratio(x[1], y[1])


def _of_betas(x: Floats, y: Floats, tail: float) -> Floats:
    def log_quantile(of: Floats, chance: float) -> Floats:
        return log_expit(quantile(of[0], of[1], chance) + np.log(of[0] / of[1]))

    def excess(share: Floats, low: Floats, high: Floats, *shapes: Floats) -> Floats:
        columns = np.stack([low + share * (high - low), *shapes]).reshape(5, -1)
        pieces = np.array_split(columns, 1 + share.size // _PAIRS_AT_ONCE, axis=1)
        chances = np.concatenate([_chance_below(*piece) for piece in pieces])
        return chances.reshape(share.shape) - tail

    # The ratio is under `low` only if a rate passes its limit, and under `high` if both do.
    low = log_quantile(x, tail / 2) - log_quantile(y, 1 - tail / 2)
    high = log_quantile(x, tail**0.5) - log_quantile(y, 1 - tail**0.5)
    return low + (high - low) * find_root(excess, 0.0, 1.0, low, high, *x, *y, within=1e-12)


def _chance_below(log_r: Floats, xa: Floats, xb: Floats, ya: Floats, yb: Floats) -> Floats:
    """P(X < rY) for two Betas, as the integral over Y of the chance that X is below rY."""
    # With r above 1, rY would pass 1 and put a kink in the integrand, so swap X with Y.
    swap = log_r > 0
    xa, xb, ya, yb = np.where(swap, [ya, yb, xa, xb], [xa, xb, ya, yb])
    log_r = np.minimum(-np.abs(log_r), -1e-200)[:, None]
    x_peak, y_peak = np.log(xa / xb)[:, None], np.log(ya / yb)[:, None]

    own = panels.edges_for(ya, yb) + y_peak
    scaled = _log_odds(np.minimum(log_expit(panels.edges_for(xa, xb) + x_peak) - log_r, -1e-300))
    # The log odds of rY bend where Y passes a half, and again where they level off at those of r.
    bends = [_AROUND_A_BEND + 0 * log_r, _AROUND_A_BEND - np.log(-np.expm1(log_r))]
    edges = np.sort(np.concatenate([own, scaled, *bends], axis=-1))

    log_odds = panels.nodes(edges)
    log_x = log_expit(log_odds) + log_r[..., None]
    stretch = np.exp(log_expit(-log_odds)) / -np.expm1(log_x)
    x_density = panels.density(xa, xb, _log_odds(log_x) - x_peak[..., None]) * stretch
    y_density = panels.density(ya, yb, log_odds - y_peak[..., None])
    chance = panels.integral(y_density * panels.running_integral(x_density, edges), edges)
    return np.where(swap, 1 - chance, chance)


def _log_odds(log_rate: Floats) -> Floats:
    return log_rate - np.log(-np.expm1(log_rate))
