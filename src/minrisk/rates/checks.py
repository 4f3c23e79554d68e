"""Users' numbers as arrays of floats, or an error that names the argument and the position."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, quoted

LARGEST = 1e15  # doubles count exactly up to 9e15
SMALLEST = 1e-30
WIDEST_EXPOSURE = 1e30
LONGEST_PREDICTIVE = 1_000_000
LARGEST_PREDICTIVE = 20_000_000


def spelled(number: float) -> str:
    """A number as a message shows it."""
    return "NaN" if np.isnan(number) else f"{number:.15g}"


class Impossible(MinriskError):
    """A value that cannot be. The command line names its row or group in place of `index`."""

    index: tuple[int, ...]
    without_position: str


def _impossible(name: str, values: Floats, wrong: Any, reason: Callable[[Any], str]) -> Impossible:
    index = tuple(np.argwhere(wrong)[0].tolist())
    rest = f" is {spelled(values[index])}, but must be {reason(index)}."
    error = Impossible(f"{name}{list(index) or ''}{rest}")
    error.index, error.without_position = index, name + rest
    return error


def require(name: str, values: Floats, valid: Any, rule: str) -> Floats:
    """The values, if all are valid."""
    if not valid.all():
        raise _impossible(name, values, ~valid, lambda _: rule)
    return values


def numbers(name: str, values: Any) -> Floats:
    """A private copy as floats, so that small integer types cannot wrap. None of them is NaN."""
    if values is None:
        raise MinriskError(f"{name} is missing.")
    try:
        if np.iscomplexobj(values):
            raise TypeError
        floats = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise MinriskError(
            f"{name} must be a number or an array of numbers, not {quoted(values)}."
        ) from None
    if isinstance(values, np.ma.MaskedArray):
        floats[np.ma.getmaskarray(values)] = np.nan
    return require(name, floats, ~np.isnan(floats), "a number")


def counts(name: str, values: Any) -> Floats:
    """Whole numbers from 0 up."""
    found = numbers(name, values)
    valid = (found >= 0) & (found <= LARGEST) & (found == np.floor(found))
    return require(name, found, valid, f"a whole number from 0 to {LARGEST:g}")


def positives(name: str, values: Any, largest: float = LARGEST) -> Floats:
    """Numbers that can be a distribution's parameters."""
    found = numbers(name, values)
    require(name, found, found > 0, "above 0")
    valid = (found >= SMALLEST) & (found <= largest)
    return require(name, found, valid, f"from {SMALLEST:g} to {largest:g}")


def shares(name: str, values: Any) -> Floats:
    """Numbers strictly between 0 and 1."""
    found = numbers(name, values)
    return require(name, found, (found > 0) & (found < 1), "above 0 and below 1")


def single(name: str, value: Any, check: Callable[[str, Any], Floats] = numbers) -> float:
    """One number that passes `check`, where an array would make no sense."""
    if (values := check(name, value)).ndim:
        raise MinriskError(f"{name} must be one number, not an array.")
    return float(values)


def together(**arrays: ArrayLike) -> tuple[Floats, ...]:
    """The arrays, broadcast to one shape."""
    try:
        return tuple(np.broadcast_arrays(*arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {np.shape(values)}" for name, values in arrays.items())
        raise MinriskError(f"These shapes do not match: {shapes}.") from None


def successes_in_trials(successes: Any, trials: Any) -> tuple[Floats, Floats]:
    """Counts of one shape, with no more successes than trials."""
    k, n = together(successes=counts("successes", successes), trials=counts("trials", trials))
    if (k > n).any():
        raise _impossible("successes", k, k > n, lambda at: f"at most the {spelled(n[at])} trials")
    return k, n


def events_in_exposure(events: Any, exposure: Any) -> tuple[Floats, Floats]:
    """Counts and exposures of one shape, with no event that took no exposure."""
    k, t = together(events=counts("events", events), exposure=numbers("exposure", exposure))
    require("exposure", t, t >= 0, "0 or more")
    require("exposure", t, (t > 0) | (k == 0), "above 0 where there are events")
    positives("exposure", np.where(t == 0, 1, t), WIDEST_EXPOSURE)
    return k, t


def level(name: str, value: Any) -> float:
    """One chance that is neither 0 nor 1."""
    return single(name, value, shares)


def amounts(name: str, values: Any) -> Floats:
    """Numbers of either sign whose squares can be added up."""
    found = numbers(name, values)
    return require(name, found, np.abs(found) <= LARGEST, f"from {-LARGEST:g} to {LARGEST:g}")


def scores(name: str, values: Any, categories: int) -> Floats:
    """A number for each category, not all the same. They are 1, 2, ... unless given."""
    found = np.arange(1.0, categories + 1) if values is None else amounts(name, values)
    if found.shape != (categories,) or np.ptp(found) < SMALLEST:
        raise MinriskError(f"{name} must be {categories:,} numbers that are not all the same.")
    return found


def future_counts(name: str, most: Any, groups: int) -> Floats:
    """The counts 0 to `most`, if a predictive distribution that long is within the limits."""
    last = single(name, most, counts)
    if last > LONGEST_PREDICTIVE or (last + 1) * groups > LARGEST_PREDICTIVE:
        raise MinriskError(
            f"{name} is {last:,.0f}, but a prediction reaches at most {LONGEST_PREDICTIVE:,}, "
            f"and holds at most {LARGEST_PREDICTIVE:,} chances over all groups. Ask for fewer."
        )
    return np.arange(last + 1)


def belief(low: Floats, high: Floats, level: Any) -> tuple[Floats, Floats, Floats]:
    """The two ends of a belief, and the chance that it leaves beyond each."""
    low, high, level = together(low=low, high=high, level=shares("level", level))
    require("high", high, high > low, "above low")
    return low, high, (1 - level) / 2
