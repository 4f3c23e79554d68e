"""The one unit that a column's numbers carry, as in `186005 km`."""

import re
from collections import Counter

import polars as pl

from minrisk.columns.numerals import CURRENCY, DIGITS

# As in `km/h`, `m2`, `l/100km`, `/mo`, `sq. ft` and `years old`.
UNIT = r'(?:/?\p{L}|[°‰"″])(?:[\p{L}°/²³^23]|/100){0,11}(?:\.? \p{L}{1,6})?'
_AMOUNT = rf"[-+−]?(?:{CURRENCY})?{DIGITS}"
_MEASURED = rf"^\s*(?:({CURRENCY})\s*-?{DIGITS}|{_AMOUNT}\s*({UNIT})?\.?)\s*$"
_NO_UNIT = r"^\p{Sc}$|^[年月日]"  # a currency's sign, which any number may have, or a date's
_MULTIPLIERS = {"k", "m", "mn", "mio", "b", "bn", "million", "billion", "lakh", "crore"}
_CELLS_JUDGED = 200
_LEAST_SHARE = 0.1  # of the cells with digits; fewer are slips in a column of bare numbers
_LEAST_AGREEMENT = 0.95  # of the cells with a unit; the others then count as cells that do not fit


def common_unit(cells: pl.Series) -> str:
    """The unit, or the currency's code, of a column's numbers; empty unless they have just one.

    >>> [common_unit(pl.Series(each)) for each in (["5 km", "1,200km", "7"], ["5 km", "3 mi"])]
    ['km', '']
    """
    cells = cells.drop_nulls()
    cells = cells.gather_every(len(cells) // _CELLS_JUDGED + 1)
    cells = cells.filter(cells.str.contains("[0-9]"))
    if not cells.cast(pl.Float64, strict=False).has_nulls():
        return ""
    measured = cells.filter(cells.str.contains(_MEASURED))
    found = measured.str.extract_groups(_MEASURED).struct.unnest().select(pl.coalesce(pl.all()))
    signs = found.to_series().drop_nulls()
    units = [*map(_singular, signs.filter(~signs.str.contains(_NO_UNIT)))]
    if not units:
        return ""
    [(unit, count)] = Counter(map(str.lower, units)).most_common(1)
    if count < max(_LEAST_SHARE * len(cells), _LEAST_AGREEMENT * len(units)):
        return ""
    if unit in _MULTIPLIERS and len(units) < _LEAST_AGREEMENT * len(measured):  # `5k` beside `800`
        return ""
    return next(each for each in units if each.lower() == unit)


def unit_spellings(unit: str) -> list[str]:
    """The ways to write a unit, in lower case and the longest first."""
    words = [f"{unit}s", unit] if len(unit) > 1 else [unit]
    return [word.lower() + stop for word in words for stop in (".", "")]


def without_unit(cells: pl.Series, unit: str) -> pl.Series:
    """The cells, without this unit where it follows a digit."""
    words = "|".join(map(re.escape, unit_spellings(unit)))
    return cells.str.replace(rf"(?i)([0-9])\s*(?:{words})\s*$", "$1")


def _singular(unit: str) -> str:
    return unit[:-1] if re.fullmatch(r"\w{2,}[sS]", unit) else unit
