"""The plain order of levels that are amounts or bands of them, such as `1 year` to `10+ years`."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise

from minrisk.columns.numerals import readings

_NUMBER = r"(?:(?:^|(?<=[<>=(\[])|(?<=to )|(?<=, ))-)?[0-9]+(?:[.,][0-9]+)*"
_UNDER = {"<", "≤", "under", "below", "less", "fewer", "lt", "le", "up"}
_OVER = {">", "≥", "+", "over", "above", "more", "greater", "older", "gt", "ge", "plus", "least"}
_FILLERS = {"to", "than", "or", "and", "at", "between", "from"}
_DAYS = {"day": 1, "week": 7, "month": 30.5, "year": 366, "yr": 366}  # so 12 months are a year
_MULTIPLES = {"k": 1e3, "m": 1e6}


def plain_order(levels: Iterable[str]) -> dict[str, tuple[float, float]]:
    """The levels that name amounts, from the lowest, each with the ends of its band.

    It is empty unless they have one unit, and bands or times show that they are no mere codes.

    >>> list(plain_order(["10+ years", "2 years", "unknown", "6 months", "< 1 month"]))
    ['< 1 month', '6 months', '2 years', '10+ years']
    >>> plain_order(["A11", "A12", "A13"])
    {}
    """
    bands, units, words_seen = {}, set(), set()
    for level in levels:
        text = level.casefold()
        words = {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+|[<>≤≥+]", text)}
        if amounts := _amounts(text):
            low, high = amounts[0], amounts[-1]
            if len(amounts) == 1:
                low, high = _open_ended(low, text)
            if len(amounts) > 2 or low > high:
                return {}
            bands[level] = low, high
            known = {w.removesuffix("s") for w in (*_UNDER, *_OVER, *_FILLERS, *_DAYS, *_MULTIPLES)}
            units.add(frozenset(words - known))
            words_seen |= words
    bands = dict(sorted(bands.items(), key=lambda item: item[::-1]))
    are_amounts = words_seen & _DAYS.keys() or any(low < high for low, high in bands.values())
    overlap = any(first[1] > second[0] for first, second in pairwise(bands.values()))
    if len(bands) < 2 or len(units - {frozenset()}) > 1 or overlap or not are_amounts:
        return {}
    return bands


def _amounts(text: str) -> list[float]:
    """The numbers in a level. One without a unit has the next one's, as in `1 to 2 years`."""
    amounts, scale = [], 1.0
    for digits, unit in reversed(re.findall(rf"({_NUMBER})[\s+_]*([a-z]*)", text)):
        scale = (_DAYS | _MULTIPLES).get(unit.removesuffix("s"), scale)
        amounts += [value * scale for value in readings(digits)[:1]]
    return amounts[::-1]


def _open_ended(amount: float, text: str) -> tuple[float, float]:
    words = set(re.findall(r"[a-z]+|[<>≤≥+]", text.replace("and up", "+")))
    if words & _OVER:
        return amount, math.inf
    return (-math.inf if words & _UNDER else amount), amount
