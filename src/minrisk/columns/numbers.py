"""A column of text as numbers, by the grammar in `numerals`."""

import polars as pl

from minrisk.columns.numerals import DIGITS, EXPONENT, LOOKALIKES, NEGATIVE, NUMBER, grouping


def _digits(cells: pl.Series) -> pl.Series:
    """The digits of the cells that may be numbers, with the marks between them."""
    return only(cells, cells.str.contains(NUMBER)).str.extract(DIGITS, 0)


def only(cells: pl.Series, wanted: pl.Series) -> pl.Series:
    """The cells, with null in place of those that are not wanted."""
    return cells.set(~wanted.fill_null(True), None)


def fits_marks(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Whether each cell is a number with a decimal point, and whether with a decimal comma."""
    digits = _digits(cells.str.replace_many(LOOKALIKES))
    return digits.str.contains(grouping(".")), digits.str.contains(grouping(","))


def read_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Trimmed text as floats, with null where it is not a number.

    >>> read_numbers(pl.Series(["1.234,5 €", "(2)", "7%", "1.5"]), ",").to_list()
    [1234.5, -2.0, 0.07, None]
    """
    cells = cells.str.replace_many(LOOKALIKES)
    digits = _digits(cells)
    digits = only(digits, digits.str.contains(grouping(mark))).str.replace_all(f"[^0-9{mark}]", "")
    power = cells.str.extract(EXPONENT, 0).str.slice(1).cast(pl.Int32).fill_null(0)
    # A percent moves the exponent, since 7 / 100 and 0.07 need not be the same float.
    power -= 2 * cells.str.contains("%", literal=True).cast(pl.Int32)
    size = digits.str.replace(",", ".", literal=True) + "e" + power.cast(pl.String)
    negative = cells.str.contains(NEGATIVE).cast(pl.Int32)
    return size.cast(pl.Float64, strict=False) * (1 - 2 * negative)


def read_plain_numbers(cells: pl.Series, mark: str | None) -> pl.Series:
    """The quick way through cells such as `-12.5`. It leaves null whatever needs more care."""
    if mark != ".":
        cells = only(cells, ~cells.str.contains(".", literal=True))
    if mark == ",":
        cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def one_spelling(cells: pl.Series, mark: str) -> pl.Series:
    """Bare numerals spelled one way, and null for all else, codes such as `007` included.

    >>> one_spelling(pl.Series(["1,50", "1.000", "007", "12E3"]), ",").to_list()
    ['1.5', '1000', None, None]
    """
    group = "," if mark == "." else "."
    whole = rf"0?|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+"
    # An exponent needs its sign, as programs write it: `12E3` is more often a code.
    bare = cells.str.contains(rf"^[-−]?(?:{whole})(?:[{mark}][0-9]+)?(?:[eE][-+][0-9]+)?$")
    plain = only(cells, bare).str.replace_many({group: "", mark: ".", "−": "-"})
    values = plain.cast(pl.Float64, strict=False)
    too_long = plain.str.contains(r"^-?[0-9]{16,}(?:\.0+)?$").fill_null(False)  # for a float
    spelled = shortest(only(values, values.is_finite()))
    return plain.str.replace(r"\..*", "").zip_with(too_long, spelled) if too_long.any() else spelled


def shortest(floats: pl.Series) -> pl.Series:
    """Floats as text, with whole numbers spelled as integers are."""
    return floats.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
