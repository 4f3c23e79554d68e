"""What a search for prices is after, and the rule that any prices give."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from minrisk.arrays import Floats
from minrisk.theory.division import Division, divide
from minrisk.theory.models import Model
from minrisk.theory.rule import Rule

HIGHEST_LOG_PRICE = 512.0  # the last power of two whose exponential a double holds
MET = 1e-13  # a goal that is missed by this share is missed by rounding alone
NEARLY_MET = 1e-9  # and one that is missed by this is not worth drawing lots for


class Optimum(NamedTuple):
    """The best rule under some limits."""

    parts: list[tuple[float, Division]]  # the rules that it draws among, each with its chance
    prices: Floats
    rule: Rule  # the rule at those prices, of which the parts differ only in how they settle ties


@dataclass(frozen=True)
class Search:
    """Prices for some amounts, such that their means are within `caps`, or else all equal."""

    model: Model
    names: list[Any]
    loss: Floats  # [class, action]
    amounts: Floats  # [price, class, action]
    caps: Floats | None

    @property
    def unknowns(self) -> int:
        """How many prices are sought. Priors add up to 1, so the last of them is known."""
        return len(self.amounts) - (self.caps is None)

    def prices(self, logs: Floats | float) -> Floats:
        if self.caps is None:
            return np.asarray(special.softmax(np.append(logs, 0)))
        return np.array(np.exp(np.minimum(logs, HIGHEST_LOG_PRICE)), ndmin=1)

    def rule(self, prices: Floats) -> Rule:
        return Rule.from_weighted_loss(self.loss + np.tensordot(prices, self.amounts, 1))

    def divide(self, prices: Floats) -> Division:
        return divide(self.model, self.rule(prices), self.names)

    def means(self, division: Division) -> Floats:
        return np.asarray((self.amounts * division.confusion).sum(axis=(1, 2)))

    def means_and_goals(self, division: Division) -> tuple[Floats, Floats]:
        means = self.means(division)
        return (means[:-1], means[-1:]) if self.caps is None else (means, self.caps)

    def excess(self, division: Division) -> Floats:
        """How far each mean is above its goal, as a log, which keeps tiny errors apart."""
        means, goals = (np.maximum(each, 1e-300) for each in self.means_and_goals(division))
        logs = np.log(means / goals)
        return np.where(np.abs(logs) < MET, 0.0, logs)

    def optimum(self, prices: Floats, *parts: tuple[float, Division]) -> Optimum:
        return Optimum(list(parts), prices, self.rule(prices))
