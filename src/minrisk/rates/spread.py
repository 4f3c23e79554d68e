"""How far a group's days, shops or users differ, and so how much less its trials tell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.arrays import Floats, Mask, Positions, ratio

_BY_CHANCE = 0.05  # how often rows of independent trials are taken to vary more than that
_FITTING_ROUNDS = 20
_UNSEEN = 7  # by simulation: 95% intervals then hold 90% of means of 60 log-normals of sd 2


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows or units, each with a `total` in a `size`, and standing for `repeats` that are alike."""

    groups: int
    group: Positions
    total: Floats
    size: Floats
    repeats: Floats

    def sum(self, values: Floats | Mask) -> Floats:
        """Each group's sum of a value for each row."""
        return np.bincount(self.group, self.repeats * values, self.groups).astype(float)

    @cached_property
    def shares(self) -> Floats:
        """Each row's share of its group's size."""
        return ratio(self.size, self.sum(self.size)[self.group])

    def errors(self, segment: Positions | None = None) -> Floats:
        """How far each row moves its group's rate, apart from what its segment does in all."""
        expected = self.size.copy()
        parts = [self.group] if segment is None else [segment, self.group] * _FITTING_ROUNDS
        for part in parts:  # iterative proportional fitting
            found, fitted = (np.bincount(part, self.repeats * x) for x in (self.total, expected))
            expected *= ratio(found, fitted)[part]
        return ratio(self.total - expected, self.sum(self.size)[self.group])

    def unseen(self) -> Floats:
        """How far one more extreme row might move each group's mean, as [down or up, group].

        A sample of a heavy tail mostly lacks the amounts that make up much of the mean. The more
        of the variance its most extreme row holds, the further beyond it the next may lie.
        """
        errors, extremes = self.errors(), np.zeros((2, self.groups))
        np.minimum.at(extremes[0], self.group, errors)
        np.maximum.at(extremes[1], self.group, errors)
        return _UNSEEN * ratio(extremes**3, self.sum(errors**2))


@dataclass(frozen=True, eq=False)
class Spread:
    """For each group, its `units`, their `design_effect`, and that estimate's degrees of `freedom`.

    The design effect is the variance of the group's rate over that with independent trials.
    """

    units: Floats
    design_effect: Floats
    freedom: Floats

    def discount(self, tail: float, freedom: Floats) -> Floats:
        """The trials that are worth one, where a normal bound at `tail` is to be Student's.

        This is Korn and Graubard's effective sample size.
        """
        from scipy.special import ndtri, stdtrit

        return np.asarray(self.design_effect * (stdtrit(freedom, tail) / ndtri(tail)) ** 2)


def spread_of_units(rows: Rows, variance: Floats, unit: Positions) -> Spread:
    """The spread of what was randomised. `variance` is that of one trial of each group."""
    errors = rows.errors()
    # What a unit does to every group alike cancels out of their differences, as in a paired test.
    squares = (errors**2).sum()
    shared = ((np.bincount(unit, errors) ** 2).sum() - squares) / max(rows.groups - 1, 1)
    errors *= np.sqrt(np.maximum(1 - ratio(shared, rows.sum(errors**2).sum()), 0))
    effect, freedom = _design_effect(rows, errors, variance)
    if not freedom.any():  # nothing varies within a group, so a unit may be worth one trial
        effect = rows.sum(rows.shares * rows.size)
    return _pool_effects(rows, errors, effect, freedom)


def spread_of_rows(rows: Rows, variance: Floats, segment: Positions) -> Spread | None:
    """The spread of rows of counts, or None if it is no more than chance gives."""
    from scipy.special import chdtrc

    spare = np.maximum(rows.sum(rows.size > 0) - 1, 0).sum()
    if spare <= (fitted := segment.max()):
        return None
    left = 1 - fitted / spare  # each segment after the first takes a degree of freedom
    errors = rows.errors(segment if fitted else None) / np.sqrt(left)
    effect, freedom = _design_effect(rows, errors, variance)
    freedom *= left
    # Rare counts vary too wildly to tell as much as their number of rows suggests.
    informative = 2 * variance * rows.sum(rows.size)
    weights = ratio(freedom * informative, freedom + informative)
    if not weights.any() or chdtrc(weights.sum(), weights @ effect) >= _BY_CHANCE:
        return None
    return _pool_effects(rows, errors, effect, freedom)


def _design_effect(rows: Rows, errors: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Each group's design effect and its degrees of freedom, which are 0 where it is unknown.

    The variance is Bell and McCaffrey's cluster-robust one, and the count of units is Kish's.
    """
    robust = rows.sum(ratio(errors**2, 1 - rows.shares))
    known = (rows.sum(rows.size > 0) > 1) & (variance > 0)
    freedom = np.maximum(ratio(1, rows.sum(rows.shares**2)) - 1, 1)
    return ratio(robust * rows.sum(rows.size), variance), np.where(known, freedom, 0)


def _pool_effects(rows: Rows, errors: Floats, effect: Floats, freedom: Floats) -> Spread:
    """The spread, with no group taken to be steadier than all of them together, or than chance."""
    units, squares = rows.sum(rows.size > 0), rows.sum(errors**2)
    pooled = ratio(freedom @ effect, freedom.sum())
    # Satterthwaite's degrees of freedom, which are few where a few units make most of the spread.
    unevenness = ratio(rows.sum(np.square(errors**2)), squares**2) - ratio(1, units)
    own = np.minimum(freedom, 2 / np.maximum(unevenness, 1e-15))
    freedom = np.where(freedom > 0, own, own.sum())
    return Spread(units, np.maximum(effect, max(float(pooled), 1)), np.maximum(freedom, 1))
