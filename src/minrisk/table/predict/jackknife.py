"""How far the luck of the training rows moves a probability and a decision, by the bags' spread."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision import posterior
from minrisk.decision.limits import Spending, Usage
from minrisk.decision.policy import Policy
from minrisk.decision.prices import Price
from minrisk.errors import MinriskError, quoted
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.model import STACKED_MODELS
from minrisk.table.predict.predictor import Decisions, Predictor

_REFITS = 250  # that are simulated: exact to 0.002 for two classes, and to about 0.02 for many
_LATTICE = 37  # the generator that spreads so many most evenly
_CELLS_AT_ONCE = 2**16  # of their risks, which then stay in the cache
# Bags of a stacked model differ in their plans too. The jackknife magnifies that difference, though
# their mean all but cancels it. benchmarks/intervals.py measures the variance that is left.
_STACKED_VARIANCE = 1.7  # over the root of the number of bags, as a share of the jackknife's
_PROHIBITIVE = 1e100  # a price that no saving pays, and no amount makes infinite
_TINY = np.finfo(float).tiny


class Sureness(NamedTuple):
    low: Floats  # [row, class]: the ends of each probability's interval
    high: Floats
    agreement: Floats  # [row]: the chance that another training table gives the same decision

    def columns(self) -> list[Floats]:
        """In the order of `Jackknife.names`."""
        ends = zip(self.low.T, self.high.T, strict=True)
        return [*(end for both in ends for end in both), self.agreement]


class Jackknife:
    """Gives decided rows their intervals of a `level`, and their agreement."""

    def __init__(self, predictor: Predictor, level: float) -> None:
        from scipy.special import stdtrit  # here, so that `decide` starts without it

        self._predictor, model = predictor, predictor.model
        bags = len(model.bags)
        self._reach = float(stdtrit(bags - 1, (1 + level) / 2))  # in standard errors
        variance = (bags - 1) / bags
        if model.kind in STACKED_MODELS:
            variance *= min(_STACKED_VARIANCE / np.sqrt(bags), 1)
        self._scale = np.sqrt(variance)

    @property
    def names(self) -> list[str]:
        """Of the columns that `decide` adds."""
        classes = [str(label) for label in self._predictor.model.classes]
        ends = [f"{label}_{end}" for label in classes for end in ("low", "high")]
        if clash := min(set(ends).intersection(classes), default=None):
            raise MinriskError(
                f"The column {quoted('p_' + clash)} would be both a class's probability and the "
                f"end of another's interval. Rename the class {quoted(clash)}, and fit again."
            )
        return [*(f"p_{end}" for end in ends), "agreement"]

    def __call__(self, decided: Decisions, usage: Sequence[Usage | Spending] = ()) -> Sureness:
        """`usage` has the prices of any limits on the batch that the rows are of."""
        scores, chances = self._scores_by_bag(decided), decided.choices.probabilities
        by_bag = posterior(scores, self._predictor.priors)
        logits = np.log(by_bag.clip(_TINY)) - np.log(_others(by_bag))
        errors = self._scale * np.linalg.norm(logits - logits.mean(axis=0), axis=0)
        factors, others = np.exp(np.minimum(self._reach * errors, 700)), _others(chances)
        low, high = chances / (chances + others * factors), chances * factors
        deviations = self._scale * (scores - scores.mean(axis=0))
        agreement = self._agreement(decided, deviations, self._policy(usage))
        return Sureness(low.clip(max=chances), (high / (high + others)).clip(chances), agreement)

    def _scores_by_bag(self, decided: Decisions) -> Floats:
        """Log likelihoods [bag, row, class]. The class mix was luck too, unless it is given."""
        bags, units = self._predictor.model.bags, self._predictor.model.unit_weights
        scores = np.array([bag.log_likelihoods(decided.rows) for bag in bags])
        if not self._predictor.has_given_priors:
            mixes = np.log([class_shares(bag.totals / units) for bag in bags])
            scores += (mixes - mixes.mean(axis=0))[:, None]
        return scores

    def _policy(self, usage: Sequence[Usage | Spending]) -> Policy:
        """The predictor's, with each limit on the batch as its price."""
        policy, model = self._predictor.policy, self._predictor.model
        if not usage:
            return policy
        loss = self._predictor.settings.loss
        loss = model.loss if loss is None else loss
        return Policy(loss, model.classes, policy.rule, [*policy.prices, *map(_price, usage)])

    def _agreement(self, decided: Decisions, deviations: Floats, policy: Policy) -> Floats:
        """By row, the share of simulated refits that decide alike."""
        # The same spread on as few axes as it takes, as [row, axis, class]: one for two classes.
        relative = (deviations[..., 1:] - deviations[..., :1]).swapaxes(0, 1)
        axes = np.pad(np.linalg.qr(relative, "r"), ((0, 0), (0, 0), (1, 0)))
        choices, shifts = decided.choices, _refit_shifts(len(deviations))[: axes.shape[1]]
        rows, classes = decided.log_likelihoods.shape
        possible = np.where(self._predictor.model.totals > 0, 0, -np.inf)  # for the rule `ml`
        agreement = np.empty(rows)
        size = max(_CELLS_AT_ONCE // (_REFITS * len(policy.costs.actions)), 1)
        for some in (slice(start, start + size) for start in range(0, rows, size)):
            # Each class's scores lie together, which makes the sums over classes far quicker.
            moved = np.einsum("rak,as->krs", axes[some], shifts, order="C")
            moved += decided.log_likelihoods[some].T[..., None]
            scores = moved.reshape(classes, -1).T
            amounts = {name: own[some].repeat(_REFITS) for name, own in choices.amounts.items()}
            chances = posterior(scores, self._predictor.priors)
            chosen = policy.choose(chances, amounts, scores + possible).chosen
            agreement[some] = (choices.chosen[some] == chosen.reshape(-1, _REFITS).T).mean(axis=0)
        return agreement


def _price(usage: Usage | Spending) -> Price:
    """With no room, the price of one more row would let half of that row's refits through."""
    label, room = (
        (usage.action, usage.capacity) if isinstance(usage, Usage) else (None, usage.budget)
    )
    return Price(label, False, 0, usage.price if room else _PROHIBITIVE)


def _others(chances: Floats) -> Floats:
    """1 less each of the probabilities, with all its digits even where one is nearly 1."""
    is_most = chances > 0.75
    rest = np.where(is_most, 0, chances).sum(axis=-1, keepdims=True)
    return np.where(is_most, rest, 1 - chances).clip(_TINY)


@cache
def _refit_shifts(bags: int) -> Floats:
    """[axis, refit]: how many standard errors lie between our scores and a refit's.

    They follow Student's t, since the spread is estimated, and lie on a lattice, which is far more
    even than chance. Both fits had their own luck, which doubles the variance.
    """
    from scipy.special import stdtrit

    steps = [pow(_LATTICE, axis, _REFITS) for axis in range(bags)]
    ranks = np.outer(steps, np.arange(_REFITS)) % _REFITS
    shifts: Floats = np.sqrt(2) * stdtrit(bags - 1, (ranks + 0.5) / _REFITS)
    return shifts
