"""What a rule is to make least: a risk, the highest of several, or a risk within some caps."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from minrisk.decision import Costs, as_loss, find
from minrisk.errors import MinriskError, hint, listed, quoted
from minrisk.theory import RULES, prices
from minrisk.theory.division import Division
from minrisk.theory.models import Model, numbers
from minrisk.theory.rule import Rule


class Choice(NamedTuple):
    """The rule that a criterion chooses."""

    rule: Rule
    priors: list[float]  # those given or, for minimax, the least favourable
    prices: dict[int, float]  # what each cap adds to the cost of an error
    parts: list[tuple[float, Division]]  # the rules that it draws among, if it took a search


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
        self._choices: dict[Hashable, Choice] = {}

    def choice(self, model: Model, kept: Hashable = None) -> Choice:
        """The best rule over the features `kept`. Any search for it is made once."""
        if not self.caps and self.name != "minimax":
            rule = Rule(*self.costs.minimised_by(self.name, self._priors))
            return Choice(rule, self._priors, {}, [])
        if kept not in self._choices:
            self._choices[kept] = self._search(model)
        return self._choices[kept]

    def _search(self, model: Model) -> Choice:
        if not self.caps:
            parts, found, rule = prices.minimax(model, self.loss, self.costs.actions)
            return Choice(rule, (found / found.sum()).tolist(), {}, parts)
        loss = self._weights[:, None] * self.loss
        parts, found, rule = prices.within_caps(model, loss, self.costs.actions, self.caps)
        weighted = zip(self.caps, found, strict=True)
        each = {i: float(price and price / self._priors[i]) for i, price in weighted}
        return Choice(rule, self._priors, each, parts)

    def threshold(self, choice: Choice) -> float | None:
        """Of two classes, the likelihood ratio above which the first beats the second."""
        if len(self._priors) != 2:
            return None
        if choice.parts:
            return choice.rule.threshold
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
