"""The formulas that ONNX and SQL share, written once over either's values."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self, TypeVar

from minrisk.decision.arithmetic import Expression
from minrisk.table.model.evidence import SOFT_LIMIT


class Value(ABC):
    """What an export computes. Python's operators combine it with others, and with numbers."""

    @abstractmethod
    def combined(self, operator: str, other: Any) -> Self:
        """By `+`, `-`, `*`, `/`, `<`, `>`, `AND` or `OR`."""

    @abstractmethod
    def through(self, function: str) -> Self:
        """By `exp`, `floor`, `log` or `sqrt`."""

    @abstractmethod
    def choose(self, then: Any, otherwise: Any) -> Self:
        """`then` where this condition holds, and else `otherwise`. NaN stands for missing."""

    def __lt__(self, other: Any) -> Self:
        return self.combined("<", other)

    def __gt__(self, other: Any) -> Self:
        return self.combined(">", other)

    def __and__(self, other: Self) -> Self:
        return self.combined("AND", other)

    def __or__(self, other: Self) -> Self:
        return self.combined("OR", other)

    @abstractmethod
    def missing_if_zero(self) -> Self:
        """As a divisor."""

    def __add__(self, other: Any) -> Self:
        return self.combined("+", other)

    def __sub__(self, other: Any) -> Self:
        return self.combined("-", other)

    def __mul__(self, other: Any) -> Self:
        return self.combined("*", other)

    def __truediv__(self, other: Any) -> Self:
        return self.combined("/", other)

    def __floordiv__(self, other: float) -> Self:
        return (self / other).through("floor")

    def __mod__(self, other: float) -> Self:
        return self - self // other * other


V = TypeVar("V", bound=Value)


def amount_of(expression: Expression, operand: Callable[[str | float], V]) -> V:
    """A cost's arithmetic, given the value of each column and number in it."""
    if not isinstance(expression, tuple):
        return operand(expression)
    sign, *sides = expression
    left, right = (amount_of(side, operand) for side in sides)
    return left.combined(sign, right.missing_if_zero() if sign == "/" else right)


def linked(link: str, summed: V, highest: V) -> V:
    """`Formula.evidence` before its weight, given the highest of the classes' sums."""
    if link != "soft":
        return summed.through("log") if link == "log" else summed
    behind = (highest - summed) / SOFT_LIMIT
    return (behind + (behind * behind + 1.0).through("sqrt")).through("log") * -SOFT_LIMIT


def student_t(peak: V, freedom: V, columns: V, distance: V, log_determinant: V) -> V:
    """A `StudentT`'s log density, for a row that has so many columns."""
    fall = (distance / freedom + 1.0).through("log") * (freedom + columns)
    return peak - (log_determinant + fall) / 2.0
