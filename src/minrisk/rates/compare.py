"""Which of several variants has the best rate, and how sure that is."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.errors import MinriskError, hint, quoted
from minrisk.rates import checks
from minrisk.rates.arrays import Floats, Mask, plain
from minrisk.rates.best import chances_and_losses
from minrisk.rates.beta import Beta
from minrisk.rates.distribution import Values
from minrisk.rates.gamma import Gamma
from minrisk.rates.lift import log_ratio_interval

MOST_VARIANTS = 2_000


class Comparison:
    """What `compare` found. Arrays have the variants on their last axis.

    Attributes:
        names: the variants' names, or their positions if they were given none.
        baseline: the name of the variant that lift is measured against.
        posterior: the variants' rates, as a `Beta` or a `Gamma`.
        p_best: the chance that each variant has the best rate.
        expected_loss: how far each variant's rate is expected to fall short of the best one.
        expected_cost: the expected loss times the value: money a trial, or a unit of exposure.
    """

    def __init__(
        self, posterior: Beta | Gamma, names: list[Any], baseline: int, value: float, lowest: bool
    ) -> None:
        self.names = names
        self.baseline = names[baseline]
        self.posterior = posterior
        self.p_best, self.expected_loss = chances_and_losses(posterior, lowest)
        self.expected_cost = self.expected_loss * value
        self._baseline, self._value, self._lowest = baseline, value, lowest

    def __repr__(self) -> str:
        chances = np.array2string(self.p_best, precision=4, separator=", ", suppress_small=True)
        return f"Comparison(names={self.names}, p_best={chances})"

    def _repr_html_(self) -> str:
        from minrisk.report.notebook import comparison_html

        return comparison_html(self)

    @property
    def best(self) -> Any:
        """The name of the variant to choose: the one with the least expected loss."""
        names = np.fromiter(self.names, dtype=object)
        return names[self.expected_loss.argmin(axis=-1)]

    @property
    def lift(self) -> Floats:
        """Each variant's mean rate over the baseline's, less 1."""
        mean: Floats = self.posterior.mean
        return mean / mean[..., self._baseline, None] - 1

    def lift_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The equal-tailed (low, high) of each variant's rate over the baseline's, less 1."""
        tail = (1 - checks.single("level", checks.shares("level", level))) / 2
        low, high = log_ratio_interval(self.posterior, self._baseline, tail)
        with np.errstate(over="ignore"):
            return np.expm1(low), np.expm1(high)

    def settled(self, level: float = 0.95, *, tolerance: float | None = None) -> Values:
        """Whether the choice is safe to make.

        It is once `best` is expected to cost less than `tolerance` or, with no tolerance, once
        its chance of being the best reaches `level`.
        """
        return plain(self._settles(self.p_best, self.expected_loss, level, tolerance))

    def trials_to_settle(self, level: float = 0.95, *, tolerance: float | None = None) -> Values:
        """How many more trials of each variant would make it `settled`, if the means hold.

        For events it is the further exposure. It is infinite where no amount would do, as when
        the means are tied and there is no tolerance.
        """
        mean, whole = self.posterior.mean, isinstance(self.posterior, Beta)

        def settles_after(more: Floats) -> Mask:
            more = (np.ceil(more) if whole else more)[..., None]
            projected = self.posterior._plus(more * mean, more)
            return self._settles(*chances_and_losses(projected, self._lowest), level, tolerance)

        done = self._settles(self.p_best, self.expected_loss, level, tolerance)
        if done.all():
            return plain(np.zeros(done.shape))
        high = np.full(done.shape, checks.LARGEST) / (1 if whole else mean.max(axis=-1))
        low, reachable = high / checks.LARGEST * (0.5 if whole else 1e-3), settles_after(high)
        for _ in range(20):  # to one part in 25,000
            middle = np.sqrt(low * high)
            enough = settles_after(middle)
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return plain(np.select([done, reachable], [0, np.ceil(high) if whole else high], np.inf))

    def _settles(
        self, p_best: Floats, losses: Floats, level: float, tolerance: float | None
    ) -> Mask:
        level = checks.single("level", checks.shares("level", level))
        if tolerance is None:
            choice = losses.argmin(axis=-1, keepdims=True)
            return np.take_along_axis(p_best, choice, axis=-1)[..., 0] >= level
        tolerance = checks.single("tolerance", checks.positives("tolerance", tolerance))
        return np.asarray(losses.min(axis=-1) * self._value < tolerance)


def compare(
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    events: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    prior: Beta | Gamma | None = None,
    names: Iterable[Any] | None = None,
    baseline: Any = None,
    value: float = 1.0,
    lowest: bool = False,
) -> Comparison:
    """Compare variants by their `successes` in `trials`, or by their `events` in an `exposure`.

    The variants lie along the last axis, and any axes before it hold separate comparisons.

    Args:
        prior: Beta(1, 1) for successes and Jeffreys's for events, unless another is given.
        names: a name for each variant.
        baseline: the variant that lift is measured against, if not the first.
        value: what one success is worth, or what one event costs.
        lowest: whether the best rate is the lowest, as with defects.

    >>> ab = compare(successes=[120, 140], trials=[1000, 1000], names=["old", "new"])
    >>> ab.best, ab.p_best.round(4).tolist()
    ('new', [0.0921, 0.9079])
    """
    if checks.are_events(successes, trials, events, exposure):
        posterior = _checked(prior, Gamma.jeffreys()).update(events=events, exposure=exposure)
    else:
        posterior = _checked(prior, Beta.uniform()).update(successes=successes, trials=trials)
    variants = np.atleast_1d(posterior._count).shape[-1]
    if not 2 <= variants <= MOST_VARIANTS:
        raise MinriskError(f"A comparison takes 2 to {MOST_VARIANTS:,} variants, not {variants:,}.")
    names = _names(names, variants)
    if baseline is not None and baseline not in names:
        raise MinriskError(
            f"The baseline {quoted(baseline)} is no variant. {hint(baseline, names)}"
        )
    position = 0 if baseline is None else names.index(baseline)
    value = checks.single("value", checks.positives("value", value))
    return Comparison(posterior, names, position, value, lowest)


def _checked(prior: Any, default: Beta | Gamma) -> Any:
    if prior is not None and not isinstance(prior, type(default)):
        raise MinriskError(
            f"The prior is {quoted(prior)}, but successes and trials take a Beta, "
            "and events and exposure take a Gamma."
        )
    return default if prior is None else prior


def _names(names: Iterable[Any] | None, variants: int) -> list[Any]:
    names = list(range(variants) if names is None else names)
    if len(names) != variants:
        raise MinriskError(f"There are {variants:,} variants, but names has {len(names):,}.")
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise MinriskError(f"Two variants are named {quoted(name)}. Give each its own name.")
    return names
