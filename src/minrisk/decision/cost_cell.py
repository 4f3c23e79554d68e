"""One amount of a loss: a number, or a factor of some arithmetic on a row's columns."""

from __future__ import annotations

import math
import re

from minrisk.columns.numerals import number_or_none
from minrisk.decision.labels import as_number
from minrisk.errors import MinriskError, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    # A factor, and what it multiplies: a column, or the text of some arithmetic on columns.
    Amount: TypeAlias = tuple[float, str | None]

NOTHING = 0.0, None

_NOT_FINITE = ("inf", "infinity", "nan")  # meant as numbers, not as columns
_SUM = re.compile(r"[^*/(\s]\s*[-+\u2212]")  # a sign that follows an operand
_BY_ROW = "COLUMN*FACTOR or other arithmetic, as in amount*rate+25"


def typed_amount(cost: Any, what: str) -> float | str:
    """A cost as it was typed, checked and spelled one way. `what` names it in an error."""
    factor, column = read_amount(cost, what)
    if column == cost and not any(c.isalpha() or c in "+*" for c in cost):  # a slip, such as 1.2.3
        raise MinriskError(f"{what} is {quoted(cost)}. Give a number, {_BY_ROW}.")
    return factor if column is None else spell_amount((factor, column))


def plain_amount(cost: Any) -> Amount | None:
    """A number that needs no reading. It spares a large matrix the wording of a million errors."""
    return (float(cost), None) if isinstance(cost, int | float) and abs(cost) < 1e308 else None


def read_amount(cost: Any, what: str) -> Amount:
    """A number, or a factor and what it multiplies, which only a table's columns can settle."""
    if not isinstance(cost, str):
        if (value := as_number(cost)) is not None and math.isfinite(value):
            return value, None
    elif (value := number_or_none(cost, what)) is not None:
        return value, None
    elif all(map(str.strip, cost.split("*"))) and cost.lower().strip("+- ") not in _NOT_FINITE:
        (head, _, last), (first, _, tail) = cost.rpartition("*"), cost.partition("*")
        for rest, typed in ((head, last), (tail, first)):
            factor = number_or_none(typed.strip(), what)
            if rest and factor is not None and not _SUM.search(rest):
                return factor, rest.strip()
        return 1.0, cost.strip()
    raise MinriskError(f"{what} is {quoted(cost)}. Give a finite number, {_BY_ROW}.")


def spell_amount(cost: Amount) -> float | str:
    """The number or the text that `read_amount` would read as this amount."""
    factor, column = cost
    if column is None:
        return _shortest(factor)
    return column if _SUM.search(column) else f"{column}*{_shortest(factor)!r}"


def add_amounts(*amounts: Amount) -> Amount:
    """Their sum. The brackets keep a sign from being read as part of a column's name.

    >>> add_amounts((-0.3, "value"), (1.0, "10+minutes"), (2.0, None))
    (1.0, 'value*-0.3+(10+minutes)+2')
    """
    factors: dict[str | None, float] = {}
    for factor, column in amounts:
        if factor:
            factors[column] = factors.get(column, 0.0) + factor
    terms = [(factor, column) for column, factor in factors.items()]
    if len(terms) < 2:
        return terms[0] if terms else NOTHING
    return 1.0, "+".join(map(_as_term, terms))


def _as_term(amount: Amount) -> str:
    factor, column = amount
    if column is None:
        return repr(_shortest(factor))
    if factor == 1:
        return f"({column})"
    return f"{column if column.isidentifier() else f'({column})'}*{_shortest(factor)!r}"


def _shortest(factor: float) -> float:
    return int(factor) if factor.is_integer() and abs(factor) < 1e15 else factor
