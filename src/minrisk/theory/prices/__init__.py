"""Minimax and capped errors, as the rule of least risk at the right prices.

A cap on a class's errors is a price added to their cost, and minimax puts a price on each class's
whole row of the loss: its least favourable prior. Either way, the work is to find the prices.
Where an error jumps past its goal as a price moves, as it does between counts, the optimum draws
lots between the rules on the two sides of the jump.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import MinriskError
from minrisk.theory.division import is_exact
from minrisk.theory.features import Features
from minrisk.theory.models import Model
from minrisk.theory.prices.search import Optimum, Search
from minrisk.theory.prices.several import several_prices
from minrisk.theory.prices.single import one_price
from minrisk.theory.rule import errors

MOST_PRICES = 10  # the rounds of the search grow with about their square
SMALLEST_CAP = 1e-100  # the highest price that is tried is sure to meet this


def minimax(model: Model, loss: Floats, names: list[Any]) -> Optimum:
    """The rule whose highest risk under any class is least. Its prices are priors."""
    rows = np.eye(len(loss))[..., None] * (loss - loss.min()) / (np.ptp(loss) or 1)
    return _optimum(Search(model, names, np.zeros_like(loss), rows, None))


def within_caps(model: Model, loss: Floats, names: list[Any], caps: Mapping[int, float]) -> Optimum:
    """The cheapest rule under a weighted `loss` that keeps each capped class's errors within it."""
    rows = np.eye(len(loss))[list(caps), :, None] * errors(*loss.shape)
    regrets = loss - loss.min(axis=1, keepdims=True)
    unit = regrets.max() or 1.0
    found = _optimum(Search(model, names, regrets / unit, rows, np.array([*caps.values()])))
    return found._replace(prices=found.prices * unit)


def _optimum(search: Search) -> Optimum:
    if not is_exact(search.model):
        many = (
            "so many features"
            if isinstance(search.model, Features)
            else "three or more multivariate Gaussians"
        )
        raise MinriskError(
            f"Among {many} the errors are estimated from a sample, which is too rough for minimax "
            "or a cap on an error. Use fewer, or move the costs or the priors instead."
        )
    if len(search.amounts) > MOST_PRICES:
        raise MinriskError(f"Minimax and caps on errors take at most {MOST_PRICES} classes.")
    return one_price(search) if search.unknowns == 1 else several_prices(search)
