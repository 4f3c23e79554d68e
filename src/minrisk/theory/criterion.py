"""What a rule is to make least: a risk, the highest of several, or a risk within some caps."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from minrisk.decision import Costs, as_loss, find
from minrisk.errors import MinriskError, hint, listed, quoted
from minrisk.theory import RULES, prices
from minrisk.theory.models import Model, numbers
from minrisk.theory.prices.search import Optimum
from minrisk.theory.rule import Rule


class Criterion:
    """A named rule and its caps, under some costs and priors. `stated` says if costs were given."""

    def __init__(
        self, name: str, caps: dict[int, float], costs: Costs, priors: Sequence[float], stated: bool
    ) -> None:
        if name not in RULES:
            raise MinriskError(f"There is no rule {quoted(name)}. {hint(name, RULES)}")
        if caps and name != "risk":
            raise MinriskError(f"A cap on an error goes with the rule 'risk', not {quoted(name)}.")
        self.name, self.caps, self.costs, self._priors = name, caps, costs, list(priors)
        self.loss = np.array(costs.matrix())
        self._weights = np.array(priors)
        if caps and not stated and len(caps) < len(priors):
            # Neyman and Pearson: a cap takes the place of a cost, and the other classes count.
            others = ~np.isin(range(len(priors)), list(caps))
            self._weights = others * (self._weights if self._weights[others].any() else 1.0)
        self._optima: dict[Hashable, Optimum] = {}

    def optimum(self, model: Model, kept: Hashable = None) -> Optimum | None:
        """The best rule over the features `kept`, if it takes a search, which is then made once."""
        if kept not in self._optima:
            if self.caps:
                loss = self._weights[:, None] * self.loss
                self._optima[kept] = prices.capped(model, loss, self.costs.actions, self.caps)
            elif self.name == "minimax":
                self._optima[kept] = prices.minimax(model, self.loss, self.costs.actions)
        return self._optima.get(kept)

    def rule(self, optimum: Optimum | None) -> Rule:
        return optimum.rule if optimum else Rule(*self.costs.minimised_by(self.name, self._priors))

    def priors(self, optimum: Optimum | None) -> list[float]:
        """Those given or, for minimax, the least favourable."""
        if optimum and not self.caps:
            return [float(price) for price in optimum.prices / optimum.prices.sum()]
        return self._priors

    def prices(self, optimum: Optimum | None) -> dict[int, float]:
        """What each cap adds to the cost of an error."""
        weighted = zip(self.caps, optimum.prices if optimum else (), strict=False)
        return {i: float(price and price / self._priors[i]) for i, price in weighted}

    def threshold(self, optimum: Optimum | None) -> float | None:
        if len(self._priors) != 2:
            return None
        if optimum:
            return optimum.rule.threshold
        priors, regrets = self.costs.minimised_by(self.name, self._priors)
        with suppress(MinriskError):  # one class is never the worse decision
            return as_loss(regrets).threshold(priors)
        return None


def read_caps(max_error: Mapping[Any, float] | None, classes: Sequence[Any]) -> dict[int, float]:
    """Each cap, under its class's position."""
    if max_error is None:
        return {}
    if not hasattr(max_error, "items"):
        raise MinriskError("max_error must map each class to its cap, as in {'good': 0.05}.")
    caps = {}
    for name, cap in max_error.items():
        what = f"The cap on the errors of {quoted(name)}"
        share = numbers(cap, what)
        if share.ndim or not prices.SMALLEST_CAP <= share < 1:
            raise MinriskError(
                f"{what} is {quoted(cap)}. Give a share above 0 (at least "
                f"{prices.SMALLEST_CAP:g}) and below 1."
            )
        if (i := find(name, classes, "A cap names {}, which is not a class.")) in caps:
            raise MinriskError(f"Two of the caps for {listed(max_error.keys())} name one class.")
        caps[i] = float(share)
    return caps
