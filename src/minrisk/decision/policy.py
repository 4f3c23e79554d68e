"""From probabilities to actions, wherever the probabilities came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.costs import Costs
from minrisk.decision.loss import Loss
from minrisk.decision.rules import check_rule, choose


@dataclass(frozen=True, eq=False)
class Choices:
    """Some rows' actions, and what they were chosen from."""

    probabilities: Floats  # [row, class]
    amounts: Mapping[str, Floats]  # of the columns that the costs name
    risks: Floats  # [row, action]
    chosen: Ints

    @property
    def risk(self) -> Floats:
        """That of the chosen action."""
        risk: Floats = self.risks[np.arange(len(self.chosen)), self.chosen]
        return risk


class Policy:
    """A loss and a rule, laid out over known classes."""

    def __init__(self, loss: Loss, classes: Iterable[Any], rule: str = "risk") -> None:
        self.rule, self.costs = check_rule(rule), Costs(loss, classes)

    def choose(
        self,
        probabilities: Floats,
        amounts: Mapping[str, Floats],
        log_likelihoods: Floats | None = None,
    ) -> Choices:
        """Only the rule `ml` reads `log_likelihoods`. Without them it takes the priors as equal."""
        risks = self.costs.risks(probabilities, amounts)
        likelihoods = probabilities if log_likelihoods is None else log_likelihoods
        return Choices(
            probabilities, amounts, risks, choose(self.rule, likelihoods, probabilities, risks)
        )
