"""Finding, on held-out rows, the prices that keep limits and caps on errors."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.costs import Costs
from minrisk.decision.effective import effective_size
from minrisk.decision.labels import as_number, by_position
from minrisk.decision.limits import Limits
from minrisk.decision.metrics import Weights
from minrisk.decision.prices import Price, all_surcharges, goals_listed
from minrisk.decision.verdicts import misses
from minrisk.errors import MinriskError, counted, figure, quoted

CONFIDENCE = 0.95  # the posterior probability with which a cap on errors holds

_NUDGE = 1e-9  # a share of a price that takes it past a tie, however the rows' risks are rounded
_RESAMPLED = 100_000  # weighted rows as so many plain ones: a share to a thousandth of a point
# Actions that compete for the same rows outbid each other. Each round bids a little more above the
# least that would do, so that this ends, within a twentieth of how far the prices had to rise.
_OVERBIDS = [_NUDGE, *(1e-4 * 1.05**n for n in range(250))]


class Goals:
    """`limits` on actions, `max_error` by class and a `budget_per_row`, checked against costs."""

    def __init__(
        self, costs: Costs, limits: Any = None, max_error: Any = None, budget_per_row: Any = None
    ) -> None:
        self.costs, self._limits = costs, Limits(costs, limits, budget_per_row)
        self._caps = _checked_caps({} if max_error is None else max_error, costs)
        self._misses = {k: misses(costs, k) for k in self._caps}

    def __bool__(self) -> bool:
        return bool(self._limits or self._caps)

    def prices(
        self,
        probabilities: Floats,
        amounts: Mapping[str, Floats],
        labels: Ints,
        weights: Weights | None = None,
        mix: Floats | None = None,
        rows: float | None = None,
    ) -> tuple[Price, ...]:
        """The least prices under which these held-out rows meet every goal.

        Limits hold for the class `mix`, and one that is a number is so many in `rows`;
        both are by default those of the rows given.
        """
        costs, limits = self.costs, self._limits
        held = Weights.of(np.ones(len(labels))) if weights is None else weights
        totals = np.bincount(labels, held.values, len(costs.classes)).astype(float)
        for k in self._caps:
            self._require_enough_rows(k, held.counts[labels == k].sum())
        if not len(labels):
            raise MinriskError("There are too few rows to hold any out, which limits need.")
        risks = costs.risks(probabilities, amounts)
        typical = resample(held.values * (1 if mix is None else mix[labels] / totals[labels]))
        shares = limits.shares(rows or totals.sum())
        prices = [Price(a, False, s, 0.0) for a, s in zip(limits.actions, shares, strict=True)]
        prices += [Price(costs.classes[k], True, cap, 0.0) for k, cap in self._caps.items()]
        places, unit = [*limits.places, *self._caps], float(np.median(np.ptp(risks, axis=1))) / 10
        if limits.budget is not None:
            prices, places = [*prices, Price(None, False, limits.budget, 0.0)], [*places, 0]
        # A higher price on one goal only ever makes another harder, so prices rise until all hold.
        for overbid in _OVERBIDS:
            before = list(prices)
            for n, (price, place) in enumerate(zip(before, places, strict=True)):
                others = all_surcharges(prices[:n] + prices[n + 1 :], costs)
                priced = risks + costs.expected(others, probabilities, amounts)
                if price.on_spend:
                    spend = Limits(costs, budget=price.share * len(typical))
                    (used,) = spend.allocate([spend.options(priced, amounts)[:, typical]]).usage
                    least = used.price
                elif price.on_errors:
                    own = np.flatnonzero(labels == place)
                    least = self._cap_price(
                        place, priced[own], probabilities[own, place], held.take(own)
                    )
                else:
                    least = _limit_price(priced[typical], place, price.share)
                if least > price.amount:
                    scale = 0.1 if price.on_spend else unit
                    prices[n] = replace(price, amount=least + overbid * max(least, scale))
            if prices == before:
                known = totals / totals.sum() if mix is None else mix
                return tuple(replace(price, mix=tuple(known.tolist())) for price in prices)
            if max(price.amount for price in prices) > 1e100:
                break
        raise MinriskError(
            f"The limits on {goals_listed(prices)} cannot all be kept on "
            "held-out rows. Loosen one, or add an action for the doubtful rows, such as a review."
        )

    def _require_enough_rows(self, k: int, rows: float, size: float | None = None) -> None:
        """Refuse a cap that so many rows of class `k` could not show, even with no error.

        `size` is how many independent rows they are worth, if that is fewer.
        """
        cap, worth = self._caps[k], math.floor(1e-6 + (rows if size is None else size))
        needed = math.ceil(math.log1p(-CONFIDENCE) / math.log1p(-cap))
        if worth < needed:
            least = -math.expm1(math.log1p(-CONFIDENCE) / max(worth, 1))
            there, more = f"{rows:,.0f}", "more row"
            if size is not None:
                there += f", which their weights, groups or copies make worth {worth:,}"
                more = "more independent row"
            raise MinriskError(
                f"To keep the error on {quoted(self.costs.classes[k])} under "
                f"{figure(100 * cap)}% with {CONFIDENCE:.0%} probability takes {needed:,} rows "
                f"of that class, and there are {there}. Add {counted(needed - worth, more)}, or "
                f"allow {math.ceil(1000 * least) / 10:g}%."
            )

    def _cap_price(self, k: int, priced: Floats, chances: Floats, weights: Weights) -> float:
        """The least added cost of a miss that leaves few enough of class `k`'s rows wrong."""
        from scipy.special import betainc  # here, so that `decide` starts without it

        if not len(wrong := np.flatnonzero(self._misses[k])):
            return 0.0
        gaps = np.delete(priced, wrong, axis=1).min(axis=1) - priced[:, wrong].min(axis=1)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            turns = np.where(gaps < 0, 0, _past_ties(gaps, priced) / chances)  # where it goes right
        order = np.argsort(-turns)
        ordered = weights.take(order)
        failing = (np.cumsum(ordered.values) - ordered.values) / ordered.values.sum()
        # Few rows lie past the cap, so all their ranks help to show how alike a group's are.
        ranks = failing[np.searchsorted(-turns[order], -turns[order])]
        size = min(effective_size(ordered, v) for v in (ranks, 1.0 * (ranks < self._caps[k])))
        self._require_enough_rows(k, weights.counts.sum(), size)
        # At the price that e of n rows fail, the share that would fail is Beta(e + 1, n - e).
        sure = betainc(size * failing + 1, size * (1 - failing), self._caps[k]) >= CONFIDENCE
        least = float(turns[order[max(int(sure.sum()) - 1, 0)]])
        if not math.isfinite(least):
            raise MinriskError(
                f"No cost of a miss keeps the error on {quoted(self.costs.classes[k])} so low: "
                "the model gives too many of its rows no chance of it at all. Allow more."
            )
        return least


def _limit_price(priced: Floats, place: int, share: float) -> float:
    """The least price at which at most `share` of the rows take the action at `place`."""
    allowed = math.floor(round(share * len(priced), 6))
    if allowed >= len(priced):
        return 0.0
    gains = np.delete(priced, place, axis=1).min(axis=1) - priced[:, place]
    gains = np.where(gains < 0, 0, _past_ties(gains, priced))
    return float(-np.partition(-gains, allowed)[allowed])


def _past_ties(gaps: Floats, priced: Floats) -> Floats:
    """A gap of 0 still takes some price to close, since the tie may go the wrong way."""
    past: Floats = gaps + _NUDGE * np.maximum(abs(priced.min(axis=1)), 1e-9)
    return past


def resample(weights: Floats) -> Ints:
    """Rows in proportion to their weights, by systematic sampling."""
    if np.allclose(weights, weights[0], rtol=1e-9, atol=0):
        return np.arange(len(weights))
    ends = np.cumsum(weights)
    return np.asarray(ends.searchsorted((np.arange(_RESAMPLED) + 0.5) * (ends[-1] / _RESAMPLED)))


def _checked_caps(caps: Any, costs: Costs) -> dict[int, float]:
    if not isinstance(caps, Mapping):
        raise MinriskError("max_error must map each class to its cap, as in {'malignant': 0.02}.")
    found = {}
    for name, cap in caps.items():
        share = None if isinstance(cap, str) else as_number(cap)
        if share is None or not 0 < share < 1:
            raise MinriskError(
                f"The cap on the error of {quoted(name)} is {quoted(cap)}. Give a share above 0 "
                "and below 1, such as 0.02."
            )
        found[name] = share
    return by_position(found, costs.classes, "A cap on errors names {}, which is not a class.")
