"""Finding every decision region on the number line.

The rule is asked at landmarks that cover every class at its own scale, and then ever more closely
wherever its action changes or another action comes near to winning.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.errors import MinriskError
from minrisk.theory.gaussian import crossings
from minrisk.theory.line import Line
from minrisk.theory.rule import Rule, Verdict
from minrisk.theory.univariate import Point

_STEPS = np.linspace(0, 1, 33)
_ROUNDS = 14  # enough for 32-fold steps to use up a double's digits
_CLEAR = 4  # an excess this many times its noise is real
_NEGLIGIBLE = 1e-5  # the probability up to which a stretch of ties is put down to rounding
MOST_BOUNDARIES = 2000


class Regions(NamedTuple):
    """Ascending boundaries, and the action before, between and after them."""

    boundaries: Sequence[Point]
    actions: list[int]


def find_regions(line: Line, rule: Rule) -> Regions:
    """Divide the line among the actions that `rule` takes."""
    if not rule.classes.size:
        return Regions([], [0])
    line = line.only(rule.classes)
    x, verdict = _scan(line, rule)
    runs = _real_runs(line, rule, x, verdict)
    actions = [int(verdict.actions[run.start]) for run in runs]
    boundaries = [
        _boundary(line, rule, x[left.stop - 1], x[right.start], pair)
        for (left, right), pair in zip(pairwise(runs), pairwise(actions), strict=True)
    ]
    return Regions(boundaries, actions)


def _scan(line: Line, rule: Rule) -> tuple[Floats, Verdict]:
    """Ascending points, some in every region, and the rule's verdict on them."""
    asked = line.landmarks()
    x, verdict = _ask(line, rule, asked)
    for _ in range(_ROUNDS):
        changes = np.diff(verdict.actions) != 0
        if changes.sum() > MOST_BOUNDARIES or not x.size:
            raise MinriskError(
                f"These densities cross more than {MOST_BOUNDARIES:,} times, or SciPy cannot "
                "compute them precisely enough to tell where they do."
            )
        gaps = np.flatnonzero(changes | _near_misses(x, verdict))
        closer = x[gaps, None] + np.diff(x)[gaps, None] * _STEPS[1:-1]
        fresh = np.setdiff1d(line.observable(closer.ravel()), asked)
        if not fresh.size:
            break
        asked = np.concatenate([asked, fresh])
        fresh, more = _ask(line, rule, fresh)
        order = np.argsort(x := np.concatenate([x, fresh]))
        x = x[order]
        verdict = Verdict._make(np.concatenate(p)[order] for p in zip(verdict, more, strict=True))
    return x, verdict


def _ask(line: Line, rule: Rule, x: Floats) -> tuple[Floats, Verdict]:
    """The verdicts that can be trusted: each rival either ties or clearly loses."""
    verdict = rule.verdict(*line.evidence(x))
    _, excess, noise = verdict
    trusted = ((excess <= noise) | (excess > _CLEAR * noise)).all(axis=1)
    return x[trusted], Verdict._make(part[trusted] for part in verdict)


def _near_misses(x: Floats, verdict: Verdict) -> Mask:
    """The gaps in which a losing action might win, if it went on gaining as it does beside them."""
    excess, clear = verdict.excess, _CLEAR * verdict.noise
    widths = np.diff(x)[:, None]
    fall, rise = excess[:-2] - excess[1:-1], excess[2:] - excess[1:-1]
    excess, clear = excess[1:-1], clear[1:-1]
    dip = (fall >= 0) & (rise >= 0) & (excess > clear)
    gaps = np.zeros(len(widths), dtype=bool)
    ratio = widths[1:] / widths[:-1]
    gaps[1:] |= (dip & (fall > clear) & (2 * fall * ratio > excess)).any(axis=1)
    gaps[:-1] |= (dip & (rise > clear) & (2 * rise / ratio > excess)).any(axis=1)
    return gaps


def _real_runs(line: Line, rule: Rule, x: Floats, verdict: Verdict) -> list[slice]:
    """The stretches of points with one action, less those that only rounding has made."""
    edges = [0, *(np.flatnonzero(np.diff(verdict.actions)) + 1), len(x)]
    runs = [slice(start, stop) for start, stop in pairwise(edges)]
    loses = verdict.excess > verdict.noise
    real: list[slice] = []
    for i, run in enumerate(runs):
        rivals = [verdict.actions[other.start] for other in (*real[-1:], *runs[i + 1 : i + 2])]
        if real and rivals[0] == verdict.actions[run.start]:
            real[-1] = slice(real[-1].start, run.stop)
        elif loses[run, rivals].any(axis=0).all() or _probability(line, rule, x[run]) > _NEGLIGIBLE:
            real.append(run)
    return real


def _probability(line: Line, rule: Rule, x: Floats) -> float:
    """Roughly, the probability of the stretch that the points `x` span."""
    density = np.exp(line.log_densities(x)) @ rule.priors
    between = float(np.minimum(density[:-1], density[1:]) @ np.diff(x))
    return between + float(density.max()) if line.discrete else between


def _boundary(line: Line, rule: Rule, low: float, high: float, pair: tuple[int, int]) -> Point:
    """Where the first action of `pair`, taken at `low`, gives way to the second at `high`."""
    middle = (Fraction(low) + Fraction(high)) / 2
    if line.discrete:
        return middle
    if line.gaussian and (roots := _exact_roots(line, rule, pair)):
        return min(roots, key=lambda root: abs(root - middle))
    ends = [Fraction(end) for end in line.ends if low <= end <= high]
    if ends:  # a density jumps here, or no class reaches between two ends
        return (ends[0] + ends[-1]) / 2
    # Offsets from `low` resolve the boundary more finely than the doubles around it can.
    start, stop = 0.0, high - low
    for _ in range(_ROUNDS):
        offsets = start + (stop - start) * _STEPS
        verdict = rule.verdict(*line.evidence(np.full(len(offsets), low), offsets))
        if np.isnan(verdict.excess).any():
            return middle
        stays = verdict.actions[1:-1] == pair[0]
        last = int(np.append(stays, False).argmin())
        start, stop = offsets[last], offsets[last + 1]
    return _round_boundary(line, rule, Fraction(low) + Fraction(start), pair)


def _exact_roots(line: Line, rule: Rule, pair: tuple[int, int]) -> list[Fraction]:
    """Where two actions tie, if that is where two weighted Gaussians cross."""
    if (contest := rule.contest(*pair)) is None:
        return []
    weights = [
        Fraction(rule.priors[i])
        * abs(Fraction(rule.regrets[i, pair[0]]) - Fraction(rule.regrets[i, pair[1]]))
        for i in contest
    ]
    return crossings(line.classes[contest[0]], line.classes[contest[1]], *weights)


def _round_boundary(line: Line, rule: Rule, boundary: Fraction, pair: tuple[int, int]) -> Point:
    """0 for 3e-16 and 1 for 0.9999999999999997, where the two actions tie there too."""
    size = max(abs(float(boundary)), min(c.spread for c in line.classes))
    tidy = round(float(boundary), 11 - math.floor(math.log10(size))) + 0.0
    _, excess, noise = rule.verdict(*line.evidence(np.array([tidy])))
    return tidy if (excess[0, list(pair)] <= noise[0]).all() else boundary
