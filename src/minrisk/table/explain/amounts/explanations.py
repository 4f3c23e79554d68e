"""Why a row got its amount: what each column adds to a typical row's, in the amount's units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import figure
from minrisk.summary import Summary
from minrisk.table.explain.explanations import (
    BaseExplanation,
    BaseReasoning,
    shown_steps,
    strongest_first,
)
from minrisk.table.model.terms.amount import amount_shares
from minrisk.table.predict.amounts import AmountDecisions, AmountPredictor

_ROUNDING = 1e-9  # of an amount: a smaller rest is that of floating point


@dataclass(frozen=True)
class AmountReason:
    """What one column adds to the decision. With no columns, it is the rounding."""

    columns: tuple[str, ...]
    amount: float
    text: str


@dataclass(frozen=True, repr=False)
class AmountExplanation(BaseExplanation):
    """One row's decision: the sum of `typical`, a typical row's at its costs, and the reasons."""

    decision: float
    typical: float
    reasons: list[AmountReason]  # the strongest first
    risk: float
    mean: float
    low: float
    high: float
    level: float | None  # the quantile that the costs call for; with none, the mean is decided

    @property
    def scale(self) -> str:
        """What the `steps` measure."""
        return "What each adds to the amount"

    def steps(self) -> list[tuple[float, str]]:
        """The amount and the wording of a typical row, the strongest reasons, the rest and all."""
        reasons = [(reason.amount, reason.text) for reason in self.reasons]
        shown = shown_steps(reasons, lambda count, _: f"{count:,} other reasons")
        return [(self.typical, "for a typical row"), *shown, (self.decision, "in all")]

    def remarks(self) -> list[str]:
        """What is expected, and why the decision is not that."""
        mean, low, high = map(figure, (self.mean, self.low, self.high))
        lines = [f"The mean is {mean}, and the 80% interval is from {low} to {high}."]
        if self.level is not None:
            lines.append(f"The costs call for enough in {self.level:.0%} of such cases.")
        return lines

    def summary(self) -> Summary:
        """The decision, and its strongest reasons."""
        steps, decision = self.steps(), figure(self.decision, 6)
        places = int(np.clip(3 - np.log10(max(abs(v) for v, _ in steps) or 1) // 1, 0, 12))
        values = [f"{value:+,.{places}f}" for value, _ in steps]
        width = max(map(len, values))
        lines = [f"  {v:>{width}}  {text}" for v, (_, text) in zip(values, steps, strict=True)]
        return Summary(
            [f"Decision: {decision}", *lines, *self.remarks(), f"Risk: {figure(self.risk)}"],
            title=f"Why {decision}?",
        )


class AmountReasoning(BaseReasoning):
    """`evidence` is in the amount's units, and its last part is a typical row's."""

    def __init__(self, predictor: AmountPredictor, decided: AmountDecisions) -> None:
        super().__init__(predictor, decided)
        self._orders, self._levels = decided.orders, decided.costs.level
        shares = amount_shares(predictor.model.amount, decided.rows, decided.costs)
        self.parts, self.evidence = list(shares), np.array([*shares.values()]).T

    def explanations(self) -> Iterator[AmountExplanation]:
        by_row = zip(self.evidence.tolist(), np.transpose(self._orders).tolist(), strict=True)
        for i, ((*shares, typical), (decision, *others)) in enumerate(by_row):
            order = strongest_first(self.evidence[i, :-1])
            reasons = [AmountReason(self.parts[p], shares[p], self.text(i, p)) for p in order]
            if abs(rest := decision - typical - sum(shares)) > _ROUNDING * abs(typical + decision):
                reasons.append(AmountReason((), rest, f"rounding: {self.lean(i, rest)}"))
            level = None if self._levels is None else float(self._levels[i])
            risk, mean, low, high = others
            yield AmountExplanation(decision, typical, reasons, risk, mean, low, high, level)

    def lean(self, row: int, evidence: float) -> str:
        return f"{figure(abs(evidence))} {'more' if evidence > 0 else 'less'}"

    def support(self, evidence: Floats) -> Floats:
        """Its size, since less is as much a reason as more."""
        return abs(evidence)
