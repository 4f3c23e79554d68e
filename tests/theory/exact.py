"""Independent answers for Gaussians on a line, in mpmath at 250 digits."""

from itertools import combinations, pairwise

import mpmath as mp
import numpy as np
import pytest


def close(expected, rel=1e-8):
    """Relative agreement alone, so that 1e-50 cannot pass for 0."""
    return pytest.approx(np.array(expected, dtype=float), rel=rel, abs=1e-300)


def mass(low, high, mean, sd):
    a, b = (low - mean) / sd, (high - mean) / sd
    return mp.ncdf(-a) - mp.ncdf(-b) if a > 0 else mp.ncdf(b) - mp.ncdf(a)


@mp.workdps(250)
def gaussian_answer(means, sds, priors, loss):
    """Boundaries, decisions and confusion, where any two actions differ under two classes."""
    means, sds, priors = ([mp.mpf(float(v)) for v in values] for values in (means, sds, priors))
    classes, actions = range(len(means)), range(len(loss[0]))
    loss = [[mp.mpf(float(cost)) for cost in row] for row in loss]
    roots = set()
    for a, b in combinations(actions, 2):
        stakes = {i: priors[i] * (loss[i][a] - loss[i][b]) for i in classes}
        terms = [(means[i], sds[i], stake) for i, stake in stakes.items() if stake]
        assert len(terms) <= 2
        if len(terms) == 2 and terms[0][2] * terms[1][2] < 0:
            roots.update(_crossings(*terms))
    edges = sorted(roots) or [means[0]]
    reach = max(sds) + max(map(abs, edges))
    probes = [edges[0] - reach, *((a + b) / 2 for a, b in pairwise(edges)), edges[-1] + reach]

    def best(x):
        joint = [priors[i] * mp.npdf(x, means[i], sds[i]) for i in classes]
        chosen = 0
        for j in actions:
            if sum(joint[i] * (loss[i][j] - loss[i][chosen]) for i in classes) < 0:
                chosen = j
        return chosen

    labels = [best(x) for x in probes]
    changes = [k for k in range(len(edges)) if labels[k] != labels[k + 1]]
    boundaries = [edges[k] for k in changes]
    decisions = [labels[0], *(labels[k + 1] for k in changes)]
    confusion = [[mp.mpf(0) for _ in actions] for _ in classes]
    for j, (low, high) in zip(decisions, pairwise([-mp.inf, *boundaries, mp.inf]), strict=True):
        for i in classes:
            confusion[i][j] += mass(low, high, means[i], sds[i])
    return boundaries, decisions, confusion


def _crossings(first, second):
    (m0, s0, w0), (m1, s1, w1) = first, second
    a, b = 1 / s1**2 - 1 / s0**2, 2 * (m0 / s0**2 - m1 / s1**2)
    c = (m1 / s1) ** 2 - (m0 / s0) ** 2 + 2 * mp.log(-w0 * s1 / (w1 * s0))
    if a == 0:
        return [-c / b] if b else []
    if b * b <= 4 * a * c:
        return []
    return [(-b + sign * mp.sqrt(b * b - 4 * a * c)) / (2 * a) for sign in (-1, 1)]
