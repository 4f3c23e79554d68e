"""What each size of budget would gain on some rows."""

import numpy as np

from minrisk.arrays import Floats, ratio
from minrisk.decision.rules import cheapest

_POINTS = 80


def budget_curve(spend: Floats, priced: Floats, weights: Floats, *costs: Floats) -> Floats:
    """[line, point]: the sum spent, then the gain in each of `costs` over spending the least.

    All are [row, action]. Each price of money gives a point, at which rows choose by `priced`.
    """
    each, least = np.arange(len(weights)), np.lexsort((priced, spend))[:, 0]
    returns = ratio(priced[each, least, None] - priced, spend - spend[each, least, None])
    prices = np.quantile(np.r_[0, returns[returns > 0]], np.linspace(1, 0, _POINTS))
    choices = [least, *(cheapest(priced + price * spend) for price in prices)]
    sums = np.array(
        [[weights @ own[each, chosen] for chosen in choices] for own in (spend, *costs)]
    )
    return np.vstack([sums[0], sums[1:, :1] - sums[1:]])
