"""Each variant's chance of being the best, and what choosing it is expected to lose."""

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.rates.distribution import Distribution
from minrisk.rates.numerics import panels
from minrisk.rates.numerics.arrays import log_ratio

_VARIANTS_AT_ONCE = 64  # keeps the arrays within the cache, and their memory with the allocator
_WORTH_THINNING = 4


def chances_and_losses(rates: Distribution, lowest: bool) -> tuple[Floats, Floats]:
    """P(best) and the expected loss of the variants, which lie along the last axis."""
    rates, stretch = rates._standard
    shape = rates._count.shape
    top, bottom, a, b, mean = (
        np.reshape(values, (-1, shape[-1]))
        for values in (*rates._parameters, *rates._shapes, rates.mean)
    )
    leader = (np.argmin if lowest else np.argmax)(top / bottom, axis=-1)
    leads = np.arange(shape[-1]) == leader[:, None]
    peaks = log_ratio(top, top[leads, None]) - log_ratio(bottom, bottom[leads, None])
    unit = (mean * (b / (a + b)))[leads, None]  # how fast the leader's rate moves with its offset
    if not lowest:  # the highest rate is the lowest of the mirror images
        a, b, peaks = b, a, -peaks
    chances, losses = np.empty_like(mean), np.abs(mean - mean[leads, None])
    at_once = max(1, _VARIANTS_AT_ONCE // shape[-1])
    for start in range(0, len(mean), at_once):
        rows = slice(start, start + at_once)
        chances[rows], loss = _lowest(a[rows], b[rows], peaks[rows], leads[rows])
        losses[rows] += unit[rows] * loss[:, None]
    return chances.reshape(shape), losses.reshape(shape) * stretch


def _lowest(a: Floats, b: Floats, peaks: Floats, leads: Mask) -> tuple[Floats, Floats]:
    """Each variant's chance of being the lowest, and the leader's loss in units of its offset.

    Only the leader's loss needs an integral: any other's is greater by the gap in their means.
    """
    edges, ceiling = _shared_edges(a, b, peaks, leads)
    offsets = panels.nodes(edges)
    density = panels.density(a, b, panels.nodes(edges[:, None] - peaks[..., None]))
    below = panels.running_integral(density, edges[:, None])
    log_above = np.log1p(-np.clip(below, 0, 1 - 1e-16))
    log_rivals_above = log_above.sum(axis=1, where=~leads[..., None, None])
    log_all_above = np.where(offsets < ceiling, log_rivals_above + log_above[leads], -np.inf)
    chances = panels.integral(density * np.exp(log_all_above[:, None] - log_above), edges[:, None])

    # The leader loses every stretch of rates that lies below its own and above a rival's.
    p, q = ((part / (a + b))[leads, None, None] for part in (a, b))
    half = np.exp(np.clip(offsets / 2, -350, 350))
    lost = panels.running_integral(-np.expm1(log_rivals_above) / (q / half + p * half) ** 2, edges)
    return np.minimum(chances, 1), np.maximum(panels.integral(density[leads] * lost, edges), 0)


def _shared_edges(a: Floats, b: Floats, peaks: Floats, leads: Mask) -> tuple[Floats, Floats]:
    """Each comparison's panels, and its ceiling: the offset by which some variant has ended.

    The panels are fine enough for every variant below the ceiling, and for the leader above it.
    """
    variants = a.shape[-1]
    # The lowest of many rates is more sharply placed than any one of them.
    own = panels.edges_for(a, b, step=0.7 / (1 + np.log10(variants / 2) / 2)) + peaks[..., None]
    ceiling, top = own[..., -1].min(axis=-1, keepdims=True), own[leads, -1:]
    rivals = own[~leads]
    if variants > _WORTH_THINNING:
        # On a binary grid of about their own spacing, the edges of similar variants coincide.
        grid = 2 ** np.floor(np.log2(np.gradient(rivals, axis=-1) / 2))
        rivals = np.floor(rivals / grid) * grid
    rivals = np.minimum(rivals.reshape(len(own), -1), ceiling)
    edges = np.sort(np.concatenate([own[leads], rivals, ceiling], axis=-1))
    edges[:, 1:][np.diff(edges) == 0] = np.inf
    edges = np.sort(np.minimum(edges, top))
    return edges[:, : (edges < top).sum(axis=-1).max() + 1], ceiling[..., None]
