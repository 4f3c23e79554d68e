"""Call the customers who are worth keeping, on a budget, by a scikit-learn model's probabilities.

The customers are simulated.
"""

import numpy as np
import polars as pl
from sklearn.naive_bayes import GaussianNB

from minrisk import Loss, MinRiskClassifier

BUDGET, CALL, WON_BACK = 4_000, 8, 0.3  # a call keeps three in ten of those who would leave

random = np.random.default_rng(0)
months, complaints = random.integers(1, 72, 12_000), random.poisson(0.7, 12_000)
fee = random.lognormal(3.4, 0.7, 12_000).round()
leaves = random.random(12_000) < 1 / (1 + np.exp(0.6 + 0.04 * months - 0.8 * complaints))
customers = pl.DataFrame({"months": months, "complaints": complaints, "fee": fee})
past, new = customers[:7_000], customers[7_000:]

# To decide "leaves" is to call. One who leaves takes a year's fees along.
loss = Loss(
    {
        "leaves": {"stays": "fee*12", "leaves": f"fee*12*(1 - {WON_BACK}) + {CALL}"},
        "stays": {"leaves": CALL},
    }
)
model = MinRiskClassifier(GaussianNB(), loss).fit(past, np.where(leaves, "leaves", "stays")[:7_000])


def report(way, called):
    gain = (leaves[7_000:] * fee[7_000:] * 12 * WON_BACK - CALL)[np.asarray(called)].sum()
    print(f"Calling {way}, {called.sum():,} customers, gains {gain:,.0f}.")


calls = BUDGET // CALL
decided = model.decide(new, limits={"leaves": calls}, risks=True)
report("all who are worth it", model.decide(new)["decision"] == "leaves")
report("the likeliest to leave", decided["p_leaves"].rank("ordinal", descending=True) <= calls)
report("those who are worth most", decided["decision"] == "leaves")
print(f"Room for one more call would gain {decided['price_leaves'][0]:.0f}.")
