"""Why an action works for a row: its effect on a class's probability, split by column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision import posterior
from minrisk.errors import figure, percent
from minrisk.summary import Summary
from minrisk.table.explain.explanations import (
    BaseExplanation,
    BaseReasoning,
    price_lines,
    shown_steps,
    strongest_first,
)
from minrisk.table.predict.predictor import Decisions, Predictor

_NODES = 16  # of a Gaussian quadrature: good to ten digits, unless the log odds move by many units
_BARE = re.compile(r"[\d.,%]+|true|false|yes|no|y|n", re.IGNORECASE)


@dataclass(frozen=True)
class EffectReason:
    """What one column or interaction adds to an effect, as a probability."""

    columns: tuple[str, ...]
    effect: float
    text: str


@dataclass(frozen=True, repr=False)
class EffectExplanation(BaseExplanation):
    """One row's decision. `typical` and the reasons sum to `effect`.

    That is what `action`, in place of `control`, adds to the probability of the class `outcome`.
    `probabilities` has that class's under each action.
    """

    decision: Any
    action: Any
    control: Any
    outcome: Any
    typical: float
    reasons: list[EffectReason]  # the strongest first
    effect: float
    probabilities: dict[Any, float]
    risks: dict[Any, float]
    prices: dict[Any, float]  # added to risks, to keep stored limits

    @property
    def scale(self) -> str:
        """What the `steps` measure."""
        action, outcome = _names(self.action, self.outcome)
        return f"Points of {outcome} that {action} adds, against {self.control}"

    def steps(self) -> list[tuple[float, str]]:
        """The points and the wording of a typical row, the strongest reasons, the rest and all."""
        reasons = [(reason.effect, reason.text) for reason in self.reasons]
        shown = shown_steps(reasons, lambda count, _: f"{count:,} more")
        steps = [(self.typical, "for a typical row"), *shown, (self.effect, "in all")]
        return [(100 * value, text) for value, text in steps]

    def remarks(self) -> list[str]:
        """Any prices that keep the limits."""
        return price_lines(self.prices, "the expected costs")

    def summary(self) -> Summary:
        """The decision, and the strongest reasons for the effect."""
        chances = ", ".join(f"{percent(p)} if {arm}" for arm, p in self.probabilities.items())
        risks = sorted(self.risks.items(), key=lambda item: item[1])
        lines = [
            f"Decision: {self.decision}",
            f"{self.scale}:",
            *(f"  {value:+7.2f}  {text}" for value, text in self.steps()),
            f"Probability of {self.outcome}: {chances}",
            "Risks: " + ", ".join(f"{action} {figure(risk)}" for action, risk in risks),
            *price_lines(self.prices, "them"),
        ]
        return Summary(lines, title=f"Why {self.decision}?")


class EffectReasoning(BaseReasoning):
    """Sets an action against the control, by the probability of the class that then costs least.

    The action is the one given as `towards`, or else the row's own; where either is the control,
    it is the best other, and the `evidence` is that for holding it back.
    """

    _predictor: Predictor
    _decided: Decisions

    def __init__(
        self, predictor: Predictor, decided: Decisions, towards: Ints | None = None
    ) -> None:
        super().__init__(predictor, decided)
        model, costs, choices = predictor.model, predictor.policy.costs, decided.choices
        assert model.effects
        each = np.arange(len(choices.chosen))
        wanted = choices.chosen if towards is None else towards
        self._arms = np.where(wanted, wanted, 1 + choices.priced[:, 1:].argmin(axis=1))
        self._signs = np.where(wanted, 1, -1)
        certain = (np.tile(line, (len(each), 1)) for line in np.eye(len(costs.classes)))
        incurred = np.array([costs.risks(p, choices.amounts)[each, self._arms] for p in certain])
        self._towards = len(incurred) - 1 - incurred[::-1].argmin(axis=0)  # with no costs, the last
        parts = model.effects.attributions(decided.rows, model.attributions(decided.rows))
        self.parts, scores = list(parts), np.array(list(parts.values())).transpose(3, 1, 0, 2)
        effects = self._shares(scores[each, self._arms]) - self._shares(scores[:, 0])
        self.evidence = effects * self._signs[:, None]

    def _shares(self, scores: Floats) -> Floats:
        """[row, part]: the probability, split among `scores` [row, part, class] in their order.

        The last part is a typical row. The others get what they add on the straight way from that
        to this row: their Aumann–Shapley values.
        """
        each, moves = np.arange(len(scores)), scores[:, :-1]
        start, whole, shares = scores[:, -1], moves.sum(axis=1), np.zeros(moves.shape[:2])
        for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
            p = posterior(start + whole * (node + 1) / 2, 1.0)
            lead = moves[each, :, self._towards] - np.einsum("ipk,ik->ip", moves, p)
            shares += weight / 2 * p[each, self._towards, None] * lead
        probability = posterior(start + whole, 1.0)[each, self._towards]
        return np.column_stack([shares, probability - shares.sum(axis=1)])

    def explanations(self) -> Iterator[EffectExplanation]:
        costs, choices = self._predictor.policy.costs, self._decided.choices
        actions, added = costs.actions, choices.priced - choices.risks
        for i, effects in enumerate(self.evidence * self._signs[:, None]):
            order = strongest_first(effects[:-1])
            chances = choices.probabilities[i, :, self._towards[i]].tolist()
            yield EffectExplanation(
                actions[choices.chosen[i]],
                actions[self._arms[i]],
                actions[0],
                costs.classes[self._towards[i]],
                float(effects[-1]),
                [EffectReason(self.parts[p], float(effects[p]), self.text(i, p)) for p in order],
                chances[self._arms[i]] - chances[0],
                dict(zip(actions, chances, strict=True)),
                dict(zip(actions, choices.risks[i].tolist(), strict=True)),
                {actions[j]: float(added[i, j]) for j in np.flatnonzero(added[i])},
            )

    def lean(self, row: int, evidence: float) -> str:
        costs, points = self._predictor.policy.costs, 100 * evidence * self._signs[row]
        action, outcome = _names(costs.actions[self._arms[row]], costs.classes[self._towards[row]])
        size = f"{abs(points):.1f}" if abs(points) >= 0.05 else "under 0.1"
        return f"{action} adds {size} points {'more' if points > 0 else 'less'} to {outcome}"

    def _words(self, column: str, row: int) -> str:
        return f"the text of {column}"


def _names(action: Any, outcome: Any) -> tuple[str, str]:
    """Both as words. A bare `1` or `yes` would not tell which of the two it is."""
    if _BARE.fullmatch(str(action)):
        return f"action {action}", f"class {outcome}"
    return str(action), f"class {outcome}" if str(outcome).isdigit() else str(outcome)
