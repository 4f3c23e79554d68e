"""What it costs to decide too little of an amount, or too much."""

from dataclasses import dataclass, replace
from typing import Self

from minrisk.decision.cost_cell import read_amount, typed_amount
from minrisk.errors import MinriskError, figure, quoted

_WHAT = {"under": "The cost of a unit too few", "over": "The cost of a unit too many"}


@dataclass(frozen=True)
class UnitCosts:
    """The cost of each unit `under` the real amount, and of each `over` it.

    Either is a number, or arithmetic on columns. With neither, an error costs its square. Decisions
    are multiples of any `step`.
    """

    under: float | str | None = None
    over: float | str | None = None
    step: float | None = None

    def __post_init__(self) -> None:
        for name, what in _WHAT.items():
            if (given := getattr(self, name)) is None:
                continue
            cost = typed_amount(given, what)
            if not isinstance(cost, str) and cost <= 0:
                raise MinriskError(f"{what} is {quoted(given)}, but it must be above 0.")
            object.__setattr__(self, name, given.strip() if isinstance(cost, str) else float(cost))
        if self.step is not None:
            step, column = read_amount(self.step, "The step")
            if column is not None or step <= 0:
                raise MinriskError(f"The step is {quoted(self.step)}. Give a number above 0.")
            object.__setattr__(self, "step", step)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def is_squared(self) -> bool:
        return self.under is None

    @property
    def columns(self) -> list[str]:
        """The costs that vary by row."""
        return [cost for cost in dict.fromkeys([self.under, self.over]) if isinstance(cost, str)]

    def over_defaults(self, defaults: Self) -> Self:
        """These costs, with any that they lack from the `defaults`. Half a pair is refused."""
        costs = replace(defaults, **{name: v for name, v in vars(self).items() if v is not None})
        if (costs.under is None) != (costs.over is None):
            raise MinriskError(
                "Give both the cost of a unit too few (--under) and of one too many (--over), "
                "or neither."
            )
        return costs

    def __str__(self) -> str:
        under, over = (
            c if isinstance(c, str) else figure(c or 0, 12) for c in (self.under, self.over)
        )
        words = f"A unit too few costs {under}, and one too many {over}."
        if self.is_squared:
            words = "With no costs given, an error costs its square, and the decision is the mean."
        return (
            f"{words} Decisions are multiples of {figure(self.step, 12)}." if self.step else words
        )
