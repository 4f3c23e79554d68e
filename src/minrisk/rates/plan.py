"""How many trials an experiment needs, to find a lift with a stated chance."""

import math
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize import brentq

from minrisk.errors import MinriskError
from minrisk.rates import checks
from minrisk.rates.compare import compare
from minrisk.rates.numerics.arrays import Floats
from minrisk.rates.text.spelling import percent

MOST_VARIANTS = 20
MOST_TRIALS = 1e12
_OUTCOMES = 128  # of the other variants, evenly spread: they give the power to about 0.2 points
_REACH = 4.5  # standard deviations of the lifted variant's count, which hold all but 1e-5 of it
_HALVINGS = 9  # of that range: to a fiftieth of a standard deviation
_DIGITS = 3  # of the answer: a fourth would change the power by less than it is known


@dataclass(frozen=True)
class Plan:
    """What `plan` found.

    Attributes:
        trials: how many trials each variant needs.
        total_trials: how many that makes in all.
        power: the chance that `compare` then settles on the variant with the lift. It is the one
            asked for, or a little more since trials are whole.
        rate, lift, level, variants, sequential: what was planned for.
    """

    trials: int
    total_trials: int
    power: float
    rate: float
    lift: float
    level: float
    variants: int
    sequential: bool

    def to_dict(self) -> dict[str, Any]:
        """The figures, under the keys of `minrisk plan --json`."""
        return asdict(self)


def plan(
    rate: float,
    lift: float,
    *,
    power: float = 0.8,
    level: float = 0.95,
    variants: int = 2,
    sequential: bool = False,
) -> Plan:
    """The sample size at which `compare` finds a lift with the chance `power`.

    Args:
        rate: the baseline's rate of success, which all variants but one share.
        lift: how much higher that one's rate is, as a share of `rate`. A negative lift is a fall,
            to be found with `lowest`.
        power: the chance of settling on that variant.
        level: the level at which it is to be settled.
        variants: how many there are, with the baseline. Each gets as many trials.
        sequential: whether the comparison is. Earlier looks then only add to the chance.

    >>> plan(0.05, 0.10).trials
    24600
    """
    rate, power = checks.level("rate", rate), checks.level("power", power)
    lift, level = checks.single("lift", checks.amounts("lift", lift)), checks.level("level", level)
    count = checks.counts("variants", variants)
    checks.require(
        "variants", count, (count >= 2) & (count <= MOST_VARIANTS), f"2 to {MOST_VARIANTS}"
    )
    variants, lifted = int(checks.single("variants", count)), rate * (1 + lift)
    if not 0 < lifted < 1 or lifted == rate:
        raise MinriskError(
            f"A lift of {percent(lift)} takes {percent(rate)} to {percent(lifted)}. "
            "Give one that makes another rate between 0 and 100%: 10% takes 5% to 5.5%."
        )
    if not 0.5 <= level <= 0.9999 or not 0.2 <= power <= 0.999:
        raise MinriskError("Plan for a power of 20% to 99.9%, at a level of 50% to 99.99%.")
    spread = _evenly_spread(variants - 1)

    @cache
    def power_at(trials: int) -> float:
        return _power(trials, rate, lifted, spread, level, sequential)

    def excess(log_trials: float) -> float:  # on a scale where it is nearly a straight line
        found = np.clip(power_at(round(math.exp(log_trials))), 1e-6, 1 - 1e-6)
        return float(stats.norm.ppf(found) - stats.norm.ppf(power))

    # The textbook's size for two variants, in the normal limit, is where the search starts.
    effect = math.asin(lifted**0.5) - math.asin(rate**0.5)
    usual = np.sum(stats.norm.ppf([level, power])) ** 2 / 2 / max(effect**2, 1e-300)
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
    return Plan(
        trials, trials * variants, power_at(trials), rate, lift, level, variants, sequential
    )


def _evenly_spread(dimensions: int) -> Floats:
    """Points that fill the unit cube evenly, the same every time."""
    return stats.qmc.Sobol(dimensions, scramble=False).random(_OUTCOMES) + 0.5 / _OUTCOMES


def _power(
    trials: int, rate: float, lifted: float, spread: Floats, level: float, sequential: bool
) -> float:
    """The chance that `compare` itself settles on the lifted variant.

    Against each outcome of the others, find the count from which it would, and add up the chances.
    """
    lowest = lifted < rate
    others = stats.binom.ppf(spread, trials, rate)
    # Count what the lifted variant has more of: successes, or where it is to be lowest, failures.
    ahead = stats.binom(trials, 1 - lifted if lowest else lifted)
    reach = _REACH * ahead.std() + 2
    short = np.full(len(others), max(math.floor(ahead.mean() - reach), -1.0))
    enough = np.full(len(others), min(math.ceil(ahead.mean() + reach), trials + 1.0))
    for _ in range(_HALVINGS):
        middle = np.clip((short + enough) // 2, 0, trials)
        successes = np.column_stack([trials - middle if lowest else middle, others])
        found = compare(successes=successes, trials=trials, lowest=lowest, sequential=sequential)
        wins = found.settled(level) & (found.best == 0)
        short, enough = np.where(wins, short, middle), np.where(wins, middle, enough)
        if (enough - short <= 1).all():
            break
    return float(ahead.sf((short + enough) // 2).mean())
