"""Numbers as people write them: `1 234,50 €`, `(12.5)`, `40%`."""

import polars as pl

_SIGN = r"[-+−–]"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|kr\\.?|zł|Kč"
_CURRENCY = rf"(?:(?:US|[ACR])?\p{{Sc}}|{_CODES})"
_DIGITS = r"[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?[.,]?"
_EXPONENT = r"[eE][-+−]?[0-9]{1,3}"
_AMOUNT = rf"(?:{_CURRENCY}\s*)?{_DIGITS}(?:{_EXPONENT})?(?:\s*{_CURRENCY}|\s*%)?"  # without a sign
_NUMBER = (
    rf"^(?:(?:{_SIGN}\s?)?{_AMOUNT}|{_CURRENCY}\s*{_SIGN}\s*{_DIGITS}"
    rf"|(?:{_CURRENCY}\s*)?\(\s*{_AMOUNT}\s*\)(?:\s*{_CURRENCY})?"
    rf"|{_DIGITS}[.,][0-9]+-)$"  # a ledger's trailing minus; `65-` alone is a range
)


def _grammar(mark: str) -> str:
    """Digits with `mark` before the fraction, and any other sign between groups of three."""
    group = r"[,'’\s]" if mark == "." else r"[.'’\s]"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{lakhs}"
    return rf"^(?:{whole})(?:[{mark}][0-9]*)?$"


def _digits(cells: pl.Expr) -> pl.Expr:
    return pl.when(cells.str.contains(_NUMBER)).then(cells.str.extract(f"({_DIGITS})"))


def plain_digits(digits: pl.Expr, mark: str) -> pl.Expr:
    """`1.234,5` as `1234.5`; null where the digits make no number under this decimal mark."""
    plain = digits.str.replace_all(rf"[^0-9{mark}]", "").str.replace(",", ".", literal=True)
    return pl.when(digits.str.contains(_grammar(mark))).then(plain)


def shows_mark(cells: pl.Expr, mark: str) -> pl.Expr:
    """Whether a cell is a number under this decimal mark, and under no other."""
    digits, other = _digits(cells), "," if mark == "." else "."
    return digits.str.contains(_grammar(mark)) & ~digits.str.contains(_grammar(other))


def read_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Trimmed text as floats, with null where it is not a number.

    >>> read_numbers(pl.Series(["1.234,5 €", "(2)", "7%", "1.5"]), ",").to_list()
    [1234.5, -2.0, 0.07, None]
    """
    cell = pl.col("cell")
    power = cell.str.extract(f"[0-9.,]({_EXPONENT})").str.replace("−", "-").str.slice(1)
    # A percent moves the exponent, since 7 / 100 and 0.07 need not be the same float.
    power = power.cast(pl.Int32).fill_null(0) - 2 * cell.str.contains("%").cast(pl.Int32)
    size = pl.format("{}e{}", plain_digits(pl.col("digits"), mark), power)
    sign = pl.when(cell.str.contains(r"^[^0-9]*[-−–(]|-$")).then(-1).otherwise(1)
    parts = cells.to_frame("cell").with_columns(digits=_digits(cell))
    return parts.select(sign * size.cast(pl.Float64, strict=False)).to_series()


def read_plain_numbers(cells: pl.Series, mark: str | None) -> pl.Series:
    """The quick way through cells such as `-12.5`. It leaves null whatever needs more care."""
    if mark != ".":
        cells = cells.to_frame("cell").select(_unless_doubtful(pl.col("cell"), mark)).to_series()
    return cells.cast(pl.Float64, strict=False)


def _unless_doubtful(cell: pl.Expr, mark: str | None) -> pl.Expr:
    pointless = pl.when(~cell.str.contains(".", literal=True))
    return pointless.then(cell.str.replace(",", ".", literal=True) if mark else cell)


def one_spelling(cells: pl.Expr, mark: str) -> pl.Expr:
    """Bare numerals spelled one way, and null for all else, codes such as `007` included."""
    digits = plain_digits(cells.str.extract(r"^[-−]?((?:[1-9][0-9.,]*|0|0?[.,][0-9]+))$"), mark)
    signed = pl.when(cells.str.contains("^[-−]")).then("-" + digits).otherwise(digits)
    # An exponent needs its sign, as programs write it: `12E3` is more often a code.
    scientific = cells.str.extract(rf"^(-?[1-9](?:[{mark}][0-9]+)?[eE][-+][0-9]+)$")
    value = pl.coalesce(signed, scientific.str.replace(",", ".")).cast(pl.Float64, strict=False)
    whole = signed.str.extract(r"^(-?[1-9][0-9]*)(?:\.0+)?$")  # as text: it may pass 2**53
    spelled = value.cast(pl.String).str.strip_suffix(".0").str.replace("^-0$", "0")
    return pl.coalesce(
        whole, pl.when(~cells.str.contains("[.,]$") & value.is_finite()).then(spelled)
    )
