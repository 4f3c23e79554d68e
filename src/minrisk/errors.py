"""What minrisk raises, and the wording that its messages share."""

import sys
from collections.abc import Iterable

_LONGEST_QUOTE = 60
_LONGEST_LIST = 8


class MinriskError(ValueError):
    """Input that minrisk cannot use. The message names the cause and the way out."""


class MinriskWarning(UserWarning):
    """Input that minrisk used, but that deserves a look."""


class Notice(MinriskWarning):
    """A choice that minrisk made, and that is most likely right. Commands print it as a note."""


def warn(message: str, category: type[MinriskWarning] = MinriskWarning) -> None:
    """Issue a `MinriskWarning`, on behalf of the line that called into minrisk."""
    import warnings

    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("minrisk."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def printable(text: object) -> str:
    r"""Spell out control characters, so that users' text cannot steer a terminal.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return "".join(
        c if c.isprintable() or c in "\xa0\u200c\u200d\u3000" else ascii(c)[1:-1] for c in str(text)
    )


def quoted(value: object) -> str:
    """A user's value as it appears in a message: in quotes, and cut if it is long."""
    text = str(value)
    return f"'{printable(text[:_LONGEST_QUOTE])}{'...' if len(text) > _LONGEST_QUOTE else ''}'"


def listed(values: Iterable[object]) -> str:
    """The first few values, quoted, and how many more there are."""
    values = list(values)
    more = len(values) - _LONGEST_LIST
    shown = ", ".join(map(quoted, values[:_LONGEST_LIST]))
    return f"{shown} and {more} more" if more > 0 else shown


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def figure(value: float, digits: int = 3) -> str:
    """A number to so many digits or all its whole ones, with no exponent unless it takes very many.

    >>> figure(12345.6), figure(999.7), figure(0.14411), figure(-3.862e-5), figure(1234.567, 6)
    ('12,346', '1,000', '0.144', '-0.0000386', '1,234.57')
    """
    from decimal import Decimal

    if value != value:
        return "-"
    text = f"{value + 0.0:.{digits}g}"
    if not 1e-9 < abs(value) < 1e15:
        return text
    return f"{value:,.0f}" if abs(float(text)) >= 10**digits else f"{Decimal(text):,f}"


def percent(share: float) -> str:
    """A share to a tenth of a point, but never rounded to none or to all.

    >>> percent(0.1234), percent(0.00002), percent(0.99977), percent(0), percent(1)
    ('12.3%', '0.002%', '99.977%', '0%', '100%')
    """
    if share != share:
        return "-"
    if abs(share) < 0.0005:
        return f"{figure(100 * share, 2)}%"
    if 0.9995 < share <= 1:  # two digits of what it lacks
        return f"{100 - float(f'{100 - share * 100:.2g}'):.8g}%"
    return f"{share:.1%}"


def hint(typed: object, known: Iterable[object]) -> str:
    """The way out of a misspelt name: the nearest known one, or else the choices.

    >>> hint("god", ["bad", "good"])
    "Did you mean 'good'?"
    """
    known = list(dict.fromkeys(known))
    if (meant := nearest(typed, known)) is not None:
        return f"Did you mean {quoted(meant)}?"
    return f"Choose from {listed(known)}."


def nearest(typed: object, known: Iterable[object]) -> object | None:
    """The known name that `typed` may be a misspelling of."""
    from difflib import get_close_matches

    names = {str(name).casefold(): name for name in known}
    close = get_close_matches(str(typed).casefold()[:_LONGEST_QUOTE], names, n=1)
    return names[close[0]] if close else None
