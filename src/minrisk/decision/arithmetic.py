"""Costs that are arithmetic on columns and numbers: parsed to plain data, and never run as code."""

from __future__ import annotations

import operator
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

from minrisk.columns.names import loose, match_columns
from minrisk.columns.numerals import number_or_none
from minrisk.errors import MinriskError, hint, quoted

# A number, a column's name, or one of + - * / with its two sides.
Expression: TypeAlias = "float | str | tuple[str, Expression, Expression]"

MOST_SIGNS = 100  # operators and brackets in one cost, which also bounds its depth

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_SIGNS = {sign: sign for sign in "+-*/()"} | {"\u2212": "-", "\xd7": "*", "\xf7": "/"}
_SIGN = re.compile(f"[{re.escape(''.join(_SIGNS))}]")


def parse(text: str, columns: Iterable[str]) -> Expression:
    """`text` in terms of a table's columns.

    A column's own name may hold signs, so the longest stretch that names a column is that column.

    >>> parse("loan-amount * rate + 25", ["rate", "Loan-Amount"])
    ('+', ('*', 'Loan-Amount', 'rate'), 25.0)
    """
    columns = list(columns)
    return text if text in columns else _Parser(text, columns).whole()


def columns_of(expression: Expression) -> list[str]:
    """The columns that an expression reads, in order, with any repeats."""
    if isinstance(expression, tuple):
        return [*columns_of(expression[1]), *columns_of(expression[2])]
    return [expression] if isinstance(expression, str) else []


def value_of(expression: Expression, columns: Mapping[str, Any]) -> Any:
    """The expression on arrays by column. It is not finite where it divides by 0."""
    import numpy as np

    if not isinstance(expression, tuple):
        return columns[expression] if isinstance(expression, str) else np.float64(expression)
    sign, left, right = expression
    with np.errstate(all="ignore"):
        return _OPERATORS[sign](value_of(left, columns), value_of(right, columns))


class _Parser:
    """Recursive descent, with the usual precedence."""

    def __init__(self, text: str, columns: list[str]) -> None:
        self._text, self._at, self._columns = text, 0, columns
        self._loose = set(map(loose, columns))
        self._breaks = [*(found.start() for found in _SIGN.finditer(text)), len(text)]
        if len(self._breaks) > MOST_SIGNS + 1:
            raise self._error(f"has more than {MOST_SIGNS} operators and brackets")

    def whole(self) -> Expression:
        found = self._sum()
        if rest := self._text[self._at :].strip():
            raise self._error(f"needs an operator before {quoted(rest)}")
        return found

    def _sum(self) -> Expression:
        found = self._product()
        while sign := self._take("+-"):
            found = sign, found, self._product()
        return found

    def _product(self) -> Expression:
        found = self._factor()
        while sign := self._take("*/"):
            found = sign, found, self._factor()
        return found

    def _factor(self) -> Expression:
        if (operand := self._operand()) is not None:
            return operand
        if sign := self._take("+-"):
            return "*", -1.0 if sign == "-" else 1.0, self._factor()
        if self._take("("):
            found = self._sum()
            if not self._take(")"):
                raise self._error("lacks a closing bracket")
            return found
        if name := _SIGN.split(self._text[self._at :], maxsplit=1)[0].strip():
            if not self._columns:
                raise MinriskError(f"The costs need the values of the column {quoted(name)}.")
            raise MinriskError(
                f"A cost names {quoted(name)}, which is neither a number nor a column. "
                + hint(name, self._columns)
            )
        raise self._error("lacks a number or a column beside an operator")

    def _operand(self) -> Expression | None:
        """The longest stretch from here to an operator that is a number or names a column."""
        for end in reversed([at for at in self._breaks if at > self._at]):
            piece = self._text[self._at : end].strip()
            if not piece or (_SIGNS.get(piece[-1]) == "-" and piece not in self._columns):
                continue  # a minus there is an operator, though names and numerals may end in one
            found: Expression | None = None
            if not {"(", "/"}.intersection(piece):
                found = number_or_none(piece, f"A number in the cost {quoted(self._text)}")
            named = loose(piece) in self._loose and (piece[0] != "-" or piece in self._columns)
            if found is None and named:
                found = match_columns([piece], self._columns)[piece]
            if found is not None:
                self._at = end
                return found
        return None

    def _take(self, signs: str) -> str | None:
        """Step over the next sign, if it is one of these."""
        rest = self._text[self._at :].lstrip()
        if (sign := _SIGNS.get(rest[:1])) is None or sign not in signs:
            return None
        self._at = len(self._text) - len(rest) + 1
        return sign

    def _error(self, problem: str) -> MinriskError:
        return MinriskError(
            f"The cost {quoted(self._text)} {problem}. Write it as in amount*rate*-0.01+25."
        )


def cost_columns(costs: Iterable[str], columns: Collection[str]) -> list[str]:
    """The columns of a table that some costs' arithmetic reads."""
    return list(dict.fromkeys(c for text in costs for c in columns_of(parse(text, columns))))
