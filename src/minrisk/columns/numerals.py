"""The one grammar of numbers as people write them: `1 234,50 €`, `(12.5)`, `40%`.

Python's `re` reads a single value by these patterns, and Polars reads a column by them.
"""

import math
import re

from minrisk.errors import MinriskError, quoted

# Full-width forms, the true minus sign, and the marks that set the direction of writing.
_FULL_WIDTH = {chr(ord(c) + 0xFEE0): c for c in "0123456789.,+-%"}
LOOKALIKES = _FULL_WIDTH | {"−": "-", "\u200e": "", "\u200f": ""}
_SIGN = r"[-+–]"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|kr\\.?|zł|Kč"
_SYMBOL = "[$\xa2-\xa5֏؋৲৳฿៛\u20a0-\u20c0﷼\ufe69\uff04\uffe0\uffe1\uffe5\uffe6]"
CURRENCY = rf"(?:(?:US|[ACR])?{_SYMBOL}|{_CODES})"
DIGITS = r"[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?[.,]?"
EXPONENT = r"[eE][-+]?[0-9]{1,3}"
_AMOUNT = rf"(?:{CURRENCY}\s*)?{DIGITS}(?:{EXPONENT})?(?:\s*{CURRENCY}|\s*%)?"  # without a sign
NUMBER = (
    rf"^(?:(?:{_SIGN}\s?)?{_AMOUNT}|{CURRENCY}\s*{_SIGN}\s*{DIGITS}"
    rf"|(?:{CURRENCY}\s*)?\(\s*{_AMOUNT}\s*\)(?:\s*{CURRENCY})?"
    rf"|{DIGITS}-)$"  # a ledger's trailing minus
)
NEGATIVE = r"^[^0-9]*[-–(]|-$"
_BARE = re.compile(r"-?[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")  # three decimals may be thousands
LONGEST = 400  # characters; a float has at most 309 digits before its point


def grouping(mark: str) -> str:
    """Digits with `mark` before the fraction, and any other sign between groups of three."""
    group = r"[,'’\s]" if mark == "." else r"[.'’\s]"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{lakhs}"
    return rf"^(?:{whole})(?:[{mark}][0-9]*)?$"


def readings(text: str) -> list[float]:
    """What a numeral may mean: first with a decimal point, then with a decimal comma.

    >>> readings("1,250"), readings("1.250,5 €"), readings("7%"), readings("seven")
    ([1250.0, 1.25], [1250.5], [0.07], [])
    """
    if _BARE.fullmatch(text):  # as most are
        return [float(text)]
    text = text.strip().translate(str.maketrans(LOOKALIKES))
    digits = len(text) < LONGEST and re.search(DIGITS, text)
    if not (digits and re.match(NUMBER, text)):
        return []
    exponent = re.search(EXPONENT, text)
    # A percent moves the exponent, since 7 / 100 and 0.07 need not be the same float.
    power = int(exponent[0][1:] if exponent else 0) - 2 * ("%" in text)
    sign = -1 if re.search(NEGATIVE, text) else 1
    marks = [mark for mark in ".," if re.match(grouping(mark), digits[0])]
    sizes = (re.sub(f"[^0-9{mark}]", "", digits[0]).replace(",", ".") for mark in marks)
    return list(dict.fromkeys(sign * float(f"{size}e{power}") for size in sizes))


def number(text: str, what: str) -> float:
    """The finite number that someone typed. `what` names it in an error.

    >>> [number(text, "x") for text in ("-1e3", "20%", "1/4", "0,25", "$1,250.50")]
    [-1000.0, 0.2, 0.25, 0.25, 1250.5]
    """
    value = number_or_none(text, what)
    if value is None:
        raise MinriskError(f"{what} is {quoted(text)}. Give a number, such as 0.25, 25% or 1/4.")
    return value


def number_or_none(text: str, what: str) -> float | None:
    """Like `number`, but None for text that is no number at all.

    One who types may also write a fraction, or group digits by `_`, and means `1.500` as 1.5.
    """
    parts = [readings(re.sub(r"(?<=\d)_(?=\d)", "", part)) for part in text.split("/", 1)]
    if not all(parts):
        return None
    for part, found in zip(text.split("/"), parts, strict=True):
        if found[1:] and "," in part:
            raise MinriskError(
                f"{what} is {quoted(text)}, which can be read in two ways. "
                f"Write {part.strip().replace(',', '')} or {part.strip().replace(',', '.')}."
            )
    top, bottom = parts[0][0], parts[1][0] if parts[1:] else 1.0
    if bottom == 0 or not math.isfinite(top / bottom):
        raise MinriskError(f"{what} is {quoted(text)}, which is not a finite number.")
    return top / bottom
