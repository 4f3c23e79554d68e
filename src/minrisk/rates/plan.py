"""How many trials an experiment needs, to find a lift with a stated chance."""

import math
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize import brentq

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.rates import checks
from minrisk.rates.compare import compare
from minrisk.rates.spelling import amount, percent
from minrisk.result import Result
from minrisk.summary import Summary

MOST_VARIANTS = 20
MOST_TRIALS = 1e12
_MOST_UNEVEN = 1_000
_OUTCOMES = 128  # of the other variants, evenly spread: they give the power to about 0.2 points
_REACH = 4.5  # standard deviations of the lifted variant's count, which hold all but 1e-5 of it
_HALVINGS = 9  # of that range: to a fiftieth of a standard deviation
_DIGITS = 3  # of the answer: a fourth would change the power by less than it is known


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """What `plan` found.

    Attributes
    ----------
    trials : int
        How many trials each variant needs or, in an uneven split, the one with the lift.
    total_trials, trials_by_variant : int, list of int
        How many that makes in all, and for each variant, from the baseline on.
    power : float
        The chance that `compare` then settles on the variant with the lift. It is the one asked
        for, or a little more since trials are whole.
    rate, lift, level, variants, sequential
        What was planned for.
    """

    trials: int
    total_trials: int
    power: float
    rate: float
    lift: float
    level: float
    variants: int
    sequential: bool
    trials_by_variant: list[int]

    def to_dict(self) -> dict[str, Any]:
        """The figures, under the keys of `minrisk plan --json`."""
        return asdict(self)

    def summary(self) -> Summary:
        """What `minrisk plan` prints."""
        baseline, *others = self.trials_by_variant
        run = f"Run {self.trials:,} trials of each of the {self.variants} variants"
        if set(others) != {baseline}:
            rest = ", ".join(f"{trials:,}" for trials in others)
            run = f"Run {baseline:,} trials of the baseline and {rest} of the rest"
        command = "compare --lowest" if self.lift < 0 else "compare"
        looks = "Look once, at the end. To look as you go, plan and compare with --sequential."
        if self.sequential:
            command += " --sequential"
            looks = "You may look as often as you like and stop once it is settled, which only "
            looks += "adds to that."
        promise = (
            f"If one takes the rate from {percent(self.rate)} to "
            f"{amount(100 * self.rate * (1 + self.lift), 6)}%, `{command}` then settles on it at "
            f"{percent(self.level)} with a chance of {self.power:.1%}."
        )
        lines = [f"{run}: {self.total_trials:,} in all.", promise, looks]
        return Summary(lines, title="The size of an experiment", headline=run)


def plan(
    rate: float,
    lift: float,
    *,
    power: float = 0.8,
    level: float = 0.95,
    variants: int = 2,
    sequential: bool = False,
    split: ArrayLike | None = None,
) -> Plan:
    """The sample size at which `compare` finds a lift with the chance `power`.

    Parameters
    ----------
    rate : float
        The baseline's rate of success, which all variants but one share.
    lift : float
        How much higher that one's rate is, as a share of `rate`. A negative lift is a fall, to be
        found with `lowest`.
    power, level : float
        The chance of settling on that variant, and the level at which it is to be settled.
    variants : int
        How many there are, with the baseline.
    sequential : bool
        Whether the comparison is. Earlier looks then only add to the chance.
    split : array, optional
        Each variant's share of the trials, from the baseline on, if not even. The lift is taken to
        be in the smallest of the others.

    Examples
    --------
    >>> plan(0.05, 0.10).trials
    31700
    """
    rate, power = checks.level("rate", rate), checks.level("power", power)
    lift, level = checks.single("lift", lift, checks.amounts), checks.level("level", level)
    shares, lifted = _shares(variants, split), rate * (1 + lift)
    variants, smallest = len(shares), 1 + shares[1:].argmin()
    if not 0 < lifted < 1 or lifted == rate:
        raise MinriskError(
            f"A lift of {percent(lift)} takes {percent(rate)} to {percent(lifted)}. "
            "Give one that makes another rate between 0 and 100%: 10% takes 5% to 5.5%."
        )
    if not 0.5 <= level <= 0.9999 or not 0.2 <= power <= 0.999:
        raise MinriskError("Plan for a power of 20% to 99.9%, at a level of 50% to 99.99%.")
    # Points that fill the unit cube evenly, the same every time.
    spread = stats.qmc.Sobol(variants - 1, scramble=False).random(_OUTCOMES) + 0.5 / _OUTCOMES

    def sizes(trials: int) -> Floats:
        return np.asarray(np.ceil(np.round(trials * shares / shares[smallest], 6)))

    @cache
    def power_at(trials: int) -> float:
        return _power(np.roll(sizes(trials), -smallest), rate, lifted, spread, level, sequential)

    def excess(log_trials: float) -> float:  # on a scale where it is nearly a straight line
        found = np.clip(power_at(round(math.exp(log_trials))), 1e-6, 1 - 1e-6)
        return float(stats.norm.ppf(found) - stats.norm.ppf(power))

    # The textbook's size for two variants, in the normal limit, is where the search starts.
    effect = math.asin(lifted**0.5) - math.asin(rate**0.5)
    usual = np.sum(stats.norm.ppf([(1 + level) / 2, power])) ** 2 / max(effect**2, 1e-300)
    usual *= (1 + shares[smallest] / shares[0]) / 4
    low = high = math.log(max(usual, 1))
    while high <= math.log(MOST_TRIALS) and excess(high) < 0:
        low, high = high, high + 0.5
    if high > math.log(MOST_TRIALS):
        raise MinriskError(f"That takes over {MOST_TRIALS:,.0f} trials. Plan for a larger lift.")
    while low > 0 and excess(low) >= 0:
        low, high = max(low - 0.5, 0), low
    trials = round(math.exp(brentq(excess, low, high, xtol=1e-3))) if excess(low) < 0 else 1
    step = 10 ** max(len(str(trials)) - _DIGITS, 0)
    trials = round(trials / step) * step
    while power_at(trials) < power:
        trials += step
    each = [int(size) for size in sizes(trials)]
    return Plan(trials, sum(each), power_at(trials), rate, lift, level, variants, sequential, each)


def _shares(variants: int, split: ArrayLike | None) -> Floats:
    """Each variant's share of the trials. A split says by itself how many variants there are."""
    count = checks.single("variants", variants, checks.counts)
    shares = np.ones(2) if split is None else np.ravel(checks.positives("split", split))
    if not 2 <= (most := max(count, len(shares))) <= MOST_VARIANTS or min(count, len(shares)) < 2:
        raise MinriskError(f"A plan takes 2 to {MOST_VARIANTS} variants.")
    if split is not None and count not in (2, len(shares)):
        raise MinriskError(f"The split must have a share for each of the {count:,.0f} variants.")
    if shares.max() > _MOST_UNEVEN * shares.min():
        raise MinriskError(f"A plan takes no share over {_MOST_UNEVEN:,} times another.")
    return np.resize(shares, int(most))


def _power(
    sizes: Floats, rate: float, lifted: float, spread: Floats, level: float, sequential: bool
) -> float:
    """The chance that `compare` itself settles on the lifted variant, the first of `sizes`.

    Against each outcome of the others, find the count from which it would, and add up the chances.
    """
    lowest, trials = lifted < rate, sizes[0]
    others = stats.binom.ppf(spread, sizes[1:], rate)
    # Count what the lifted variant has more of: successes, or where it is to be lowest, failures.
    ahead = stats.binom(trials, 1 - lifted if lowest else lifted)
    reach = _REACH * ahead.std() + 2
    short = np.full(_OUTCOMES, max(math.floor(ahead.mean() - reach), -1.0))
    enough = np.full(_OUTCOMES, min(math.ceil(ahead.mean() + reach), trials + 1.0))
    for _ in range(_HALVINGS):
        middle = np.clip((short + enough) // 2, 0, trials)
        successes = np.column_stack([trials - middle if lowest else middle, others])
        found = compare(successes=successes, trials=sizes, lowest=lowest, sequential=sequential)
        wins = found.settled(level) & (found.best == 0)
        short, enough = np.where(wins, short, middle), np.where(wins, middle, enough)
        if (enough - short <= 1).all():
            break
    return float(ahead.sf((short + enough) // 2).mean())
