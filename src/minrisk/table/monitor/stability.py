"""Whether each column has moved since training, and whether a new class mix would explain it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, hashed, ratio
from minrisk.errors import figure, quoted
from minrisk.table.features.rows import Features
from minrisk.table.model.model import Model
from minrisk.table.monitor.profiles import (
    UNSEEN,
    MomentProfile,
    NumberProfile,
    Profile,
    profiles,
)

FEWEST_ROWS = 50  # a smaller batch is often picked by hand
LEAST_INDEX = 0.04  # what a shift by a fifth of a standard deviation gives
_FALSE_ALARMS = 0.002  # a table, over all its columns: a daily check errs less than once a year
_SAMPLED_ROWS = 4_096  # of a block: enough to find the least index nearly always
_LEAST_RANK_VARIANCE = 0.03  # below it nearly all rows tie, and a mean rank is far from normal
_CONSTANT_INDEX = 6.0  # about what ten equal bins give when all rows fall in one
_UNEXPLAINED = 0.01  # the p-value of what is left of a move, below which it is not explained
_BY_CHANCE = 0.01  # the p-value above which the classes are alike in a number


@dataclass(frozen=True, eq=False)
class Histograms:
    """Some rows, counted by every profile. Those of different rows add."""

    weight: float = 0
    squares: float = 0  # of the weights
    counts: tuple[Floats, ...] = ()

    def __add__(self, other: Self) -> Self:
        if not (self.weight and other.weight):
            return self if self.weight else other
        counts = tuple(map(np.add, self.counts, other.counts))
        return type(self)(self.weight + other.weight, self.squares + other.squares, counts)

    @property
    def rows(self) -> float:
        """How many rows of equal weight would tell as much, by Kish's formula."""
        return self.weight**2 / self.squares if self.weight else 0


class _MomentShift(NamedTuple):
    instability: float  # what it adds to the stability index
    p_value: float
    summary: str


@dataclass(frozen=True, eq=False)
class Change:
    """One column of new rows, beside what the training rows lead one to expect.

    Few columns move, so the tests and the words wait until they are asked for.
    """

    profile: Profile
    expected: Floats  # each bin's share
    observed: Floats
    counts: Floats  # [2, bin]: the same in rows
    index: float  # the population stability index
    level: float  # a p-value under it is no chance
    moments: _MomentShift | None

    @cached_property
    def p_value(self) -> float:
        p_values, filled = [_g_test(self.counts)], self.counts[:, :-1]
        if isinstance(self.profile, NumberProfile) and filled.any(axis=1).all():
            p_values.append(_rank_test(filled))
        if self.moments:
            p_values.append(self.moments.p_value)
        return min(min(p_values) * len(p_values), 1)

    @property
    def moved(self) -> bool:
        return self.index >= LEAST_INDEX and self.p_value < self.level

    @property
    def summary(self) -> str:
        """The largest difference, in words that follow the column's name."""
        if self.moments and 2 * self.moments.instability >= self.index:
            return self.moments.summary
        return _summary(self.profile, self.expected, self.observed)

    def remains_in(self, after: Self) -> bool:
        """Whether an explanation of this change has failed, given the change that it leaves."""
        return after.moved or (after.index > self.index / 2 and after.p_value < _UNEXPLAINED)

    def __str__(self) -> str:
        return f"The column {quoted(self.profile.column)} has moved: it {self.summary}."


class Stability:
    """Tests the columns of new rows against a model's counts."""

    def __init__(self, model: Model) -> None:
        self.profiles = [each for each in profiles(model) if each.table.any()]
        self._counted = model.totals > 0
        self._level = _FALSE_ALARMS / max(len(self.profiles), 1)

    def count(self, rows: Features, weights: Floats) -> Histograms:
        counts = tuple(profile.count(rows, weights) for profile in self.profiles)
        return Histograms(float(weights.sum()), float(weights @ weights), counts)

    def sample(self, rows: Features, weights: Floats) -> Histograms:
        """The histograms of a sample of the rows, so that watching adds little to deciding."""
        if (stride := len(rows) // _SAMPLED_ROWS) < 2:
            return self.count(rows, weights)
        starts = np.arange(len(rows) // stride) * stride
        few = starts + hashed(starts) % stride  # uneven, as a file may have a rhythm
        return self.count(rows.take(few), weights[few] * stride)

    def changes(self, seen: Histograms, mix: Floats) -> list[Change]:
        """Each column, beside what it would be if the classes had these shares."""
        if not seen.weight:
            return []
        return [_change(*each, seen.rows, mix, self._level) for each in self._binned(seen)]

    def retest(self, change: Change, rows: Features, weights: Floats, mix: Floats) -> Change:
        """The change of that one column, in other rows."""
        seen = Histograms(float(weights.sum()), float(weights @ weights))
        means = change.profile.count(rows, weights) / seen.weight
        return _change(*change.profile.binned(means, seen.rows), seen.rows, mix, self._level)

    def _binned(self, seen: Histograms) -> list[tuple[Profile, Floats]]:
        pairs = zip(self.profiles, seen.counts, strict=True)
        return [profile.binned(counts / seen.weight, seen.rows) for profile, counts in pairs]

    def unexplained(self, seen: Histograms, changes: list[Change]) -> list[Change]:
        """The columns that have moved in a way that no class mix explains, the farthest first."""
        if not any(change.moved for change in changes):
            return []
        pairs = list(zip(changes, self.changes(seen, self.nearest_mix(seen)), strict=True))
        found = [before for before, after in pairs if before.moved and before.remains_in(after)]
        if not found and any(after.moved for _, after in pairs):  # the steady columns deny that mix
            found = [change for change in changes if change.moved]
        return sorted(found, key=lambda change: -change.index)

    def nearest_mix(self, seen: Histograms) -> Floats:
        """The classes' weights under which the columns come closest, by least chi-square."""
        from scipy.optimize import nnls

        lines = []
        for profile, means in self._binned(seen):
            both = np.vstack([profile.by_class[self._counted], means])
            bins = len(profile.names)
            usual = (profile.table.sum(axis=0) / profile.table.sum() + both[-1, :bins]) / 2
            lines += [ratio(both[:, :bins], np.sqrt(usual)), both[:, bins : bins + 1]]
        *classes, observed = np.hstack(lines)
        mix = np.zeros(len(self._counted))
        mix[self._counted] = nnls(np.transpose(classes), observed, maxiter=100 * len(mix))[0]
        return mix if mix.any() else self._counted.astype(float)


def _change(profile: Profile, seen: Floats, rows: float, mix: Floats, level: float) -> Change:
    """`seen` is the mean of what the profile counts."""
    sizes, bins = profile.table.sum(axis=1), len(profile.names)
    mix = mix * (sizes > 0) if mix @ sizes else sizes
    mix = mix / mix.sum()
    trained, means = 1 / float(ratio(mix**2, sizes).sum()), mix @ profile.by_class
    expected, observed = means[:bins].copy(), seen[:bins]
    if UNSEEN in profile.names:  # fewer new levels than was feared are no change
        expected[-3:-1] += max(expected[-2] - observed[-2], 0) * np.array([1, -1])
    least = 0.5 / max(min(rows, trained), 1)  # half a row, in place of none
    logs = np.log(np.maximum(observed, least) / np.maximum(expected, least))
    index, moments = float((observed - expected) @ logs), None
    counts = np.array([expected * trained, observed * rows])
    if isinstance(profile, MomentProfile) and (filled := counts[:, :-1].sum(axis=1)).all():
        moments = _moment_test(profile, means, seen, 1 / float((1 / filled).sum()))
        index += moments.instability
    return Change(profile, expected, observed, counts, index, level, moments)


def may_vary_by_class(model: Model, feature: int) -> bool:
    """False if the classes' counts of a number differ no more than chance would make them."""
    if (histogram := model.marginals.histograms.get(feature)) is None or len(model.classes) < 2:
        return True
    tenths = np.minimum(histogram.ranks * 10, 9).astype(int)
    counts = histogram.table[:, :-1] @ np.eye(10)[tenths]
    return bool(counts.any()) and _g_test(counts) < _BY_CHANCE


def _g_test(counts: Floats) -> float:
    """Whether some samples share a distribution. Unlike Pearson's test it bears a rare bin."""
    alike = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    samples, bins = (int(np.count_nonzero(alike.any(axis=a))) for a in (1, 0))
    freedom, some = (samples - 1) * (bins - 1), counts > 0
    if freedom < 1:
        return 1
    g = max(2 * float(counts[some] @ np.log(counts[some] / alike[some])), 0)
    # Wilson and Hilferty's cube root spares `decide` the time that SciPy takes to load.
    variance = 2 / (9 * freedom)
    return _above(((g / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance))


def _rank_test(counts: Floats) -> float:
    """Mann and Whitney's, on ordered bins. It finds a shift in fewer rows than the G-test."""
    pooled, sizes = counts.sum(axis=0) / counts.sum(), counts.sum(axis=1)
    ranks = np.cumsum(pooled) - pooled / 2 - 0.5
    if (variance := pooled @ ranks**2) < _LEAST_RANK_VARIANCE:
        return 1
    gap = np.ptp(counts @ ranks / sizes)
    return 2 * _above(gap / math.sqrt(variance * (1 / sizes).sum()))


def _moment_test(
    profile: MomentProfile, expected: Floats, observed: Floats, rows: float
) -> _MomentShift:
    """The test of a shifted mean, or of a number that has stopped varying."""
    (was, before), (now, after) = ((each[2:] / each[0]).tolist() for each in (expected, observed))
    before, after, gap = max(before - was**2, 1e-12), after - now**2, now - was
    old_mean, new_mean = (round(profile.centre + profile.scale * each, 12) for each in (was, now))
    old, new = _apart(old_mean, new_mean, figure, range(3, 13))
    p_value = 2 * _above(abs(gap) * math.sqrt(rows / max(before, after)))
    if after < 1e-9 * (1 + now**2):
        # To have had its variance within its range, at least this share was of other values.
        reach = float(abs((profile.extent - profile.centre) / profile.scale - now).max())
        chance = math.exp(-rows * min((before + gap**2) / reach**2, 1))
        if (p_value := min(p_value, chance)) < _UNEXPLAINED:
            return _MomentShift(
                _CONSTANT_INDEX, p_value, f"is always {new}, and varied in training"
            )
    instability = 2 * gap**2 / (before + abs(after))
    return _MomentShift(instability, p_value, f"averages {new}, against {old} in training")


def _above(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def _summary(profile: Profile, expected: Floats, observed: Floats) -> str:
    """The bin that has gained most or, for a number that has shifted, the widest gap at a cut."""
    top = int(np.argmax(observed - expected))
    name, was, now = profile.names[top], expected[top], observed[top]
    if isinstance(profile, NumberProfile) and profile.cuts and top < len(expected) - 1:
        above = np.cumsum([expected[-2:0:-1], observed[-2:0:-1]], axis=1)[:, ::-1]
        cut = int(np.argmax(np.ptp(above, axis=0)))
        if np.ptp(above[:, cut]) > now - was:
            name, (was, now) = profile.cuts[cut], above[:, cut]
    new, old = percentages(now, was)
    return f"is {name} in {new} of the rows, against {old} in training"


def percentages(one: float, other: float) -> tuple[str, str]:
    """Two shares, with decimals enough to tell them apart."""
    decimals = range(0 if abs(one - other) >= 0.05 else 1, 6)
    return _apart(one, other, lambda share, places: f"{share:.{places}%}", decimals)


def _apart(
    one: float, other: float, spell: Callable[[float, int], str], precisions: range
) -> tuple[str, str]:
    """Two figures at the first precision that tells them apart."""
    pairs = [(spell(one, each), spell(other, each)) for each in precisions]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])
