"""Numbers as people type them on a command line: `-1e3`, `20%`, `1/3`, `0,25`, `$1,250.50`."""

import argparse
import math
import re
from decimal import Decimal

from minrisk.errors import MinriskError, quoted

_CURRENCIES = "$€£¥₹"
_PLAIN = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,9})?")
_DECIMAL_COMMA = re.compile(r"\d*,\d+([eE][+-]?\d{1,9})?")
_EITHER = re.compile(r"[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[,.'’_ \xa0\u202f])\d{3}((?P=mark)\d{3})*)"
    r"((?!(?P=mark))[.,](?P<fraction>\d+))?"
)
_LONGEST = 400


def allow_negative_values(parser: argparse.ArgumentParser) -> None:
    """Take `-1e3` or `-20%` for a value. Before Python 3.14, argparse takes them for flags."""
    parser._negative_number_matcher = re.compile(rf"-[\d.,{_CURRENCIES}]")


def number(text: str, what: str) -> float:
    """The finite number that `text` spells. `what` names it in an error.

    >>> [number(text, "x") for text in ("-1e3", "20%", "1/4", "0,25", "$1,250.50")]
    [-1000.0, 0.2, 0.25, 0.25, 1250.5]
    """
    value = number_or_none(text, what)
    if value is None:
        raise MinriskError(f"{what} is {quoted(text)}. Give a number, such as 0.25, 25% or 1/4.")
    return value


def number_or_none(text: str, what: str) -> float | None:
    """Like `number`, but None for text that is no number at all."""
    if len(text) > _LONGEST:
        return None
    above, slash, below = text.partition("/")
    top, bottom = _decimal(above, what), _decimal(below, what) if slash else 1.0
    if top is None or bottom is None:
        return None
    if bottom == 0 or not math.isfinite(top / bottom):
        raise MinriskError(f"{what} is {quoted(text)}, which is not a finite number.")
    return top / bottom


def _decimal(text: str, what: str) -> float | None:
    body = text.strip().replace("−", "-").replace("–", "-")
    percent = body.endswith("%")
    body = body.removesuffix("%").strip(_CURRENCIES + " \xa0\u202f")
    sign = body[:1] if body.startswith(("+", "-")) else ""
    body = body.removeprefix(sign).lstrip(_CURRENCIES)
    if _EITHER.fullmatch(body):
        raise MinriskError(
            f"{what} is {quoted(text)}, which can be read in two ways. "
            f"Write {sign}{body.replace(',', '')} or {sign}{body.replace(',', '.')}."
        )
    if _DECIMAL_COMMA.fullmatch(body):
        body = body.replace(",", ".")
    elif not _PLAIN.fullmatch(body):
        if not (grouped := _GROUPED.fullmatch(body)):
            return None
        body = f"{grouped['whole'].replace(grouped['mark'], '')}.{grouped['fraction'] or 0}"
    # Moving the point in decimal makes 7% the same double as 0.07, which dividing does not.
    _, digits, exponent = Decimal(body).as_tuple()
    return float(Decimal((sign == "-", digits, int(exponent) - 2 * percent)))


def amount(text: str, what: str) -> float | str:
    """A typed number, `COLUMN`, `COLUMN*FACTOR` or `FACTOR*COLUMN`, spelled as `Loss` takes it."""
    if (value := number_or_none(text, what)) is not None:
        return value
    head, star, tail = (part.strip() for part in text.rpartition("*"))
    for column, typed in ((head, tail), (tail, head)) if star else ():
        if (factor := number_or_none(typed, what)) is not None:
            return f"{column}*{factor!r}"
    if star or not any(character.isalpha() for character in text):
        raise MinriskError(f"{what} is {quoted(text)}. Give a number, COLUMN or COLUMN*FACTOR.")
    return text
