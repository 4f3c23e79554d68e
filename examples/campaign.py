"""Learn from a trial whom a call keeps, and spend a budget on those customers.

The customers are simulated. A call keeps those who have complained, and reminds the others that
they could leave.
"""

import numpy as np
import polars as pl
from scipy.special import expit

from minrisk import BayesClassifier, Loss

BUDGET, TRIAL, ROWS = 4_000, 10_000, 15_000

random = np.random.default_rng(0)
months, complaints = random.integers(1, 72, ROWS), random.poisson(0.5, ROWS)
fee, minutes = random.lognormal(3.4, 0.5, ROWS).round(), random.integers(2, 12, ROWS)
customers = pl.DataFrame(
    {"months": months, "complaints": complaints, "fee": fee, "minutes": minutes}
)
odds = 0.4 - 0.05 * months + 0.2 * complaints
if_skipped, if_called = expit(odds), expit(odds + np.where(complaints > 0, -0.9, 0.2))

# In the trial, a coin chose whom to call.
called = random.random(ROWS) < 0.5
left = random.random(ROWS) < np.where(called, if_called, if_skipped)
log = customers.with_columns(
    action=np.where(called, "call", "skip"), outcome=np.where(left, "left", "stayed")
)[:TRIAL]

# One who stays pays a year's fees. A call costs 5, and 1 for each minute.
loss = Loss(worth={"stayed": "fee*12"}, spend={"call": "5+minutes"})
model = BayesClassifier(loss=loss, treatment="action").fit(log, "outcome")

new, price = customers[TRIAL:], 5 + minutes[TRIAL:]
true_gain = ((if_skipped - if_called) * fee * 12)[TRIAL:] - price


def report(way, rows):
    print(f"Calling {way} spends {price[rows].sum():,}, and gains {true_gain[rows].sum():,.0f}.")


decided = model.decide(new, budget=BUDGET, risks=True, reasons=1)
likeliest = np.argsort(-decided["p_left_if_skip"].to_numpy())
report("all who are worth it", (model.decide(new)["decision"] == "call").to_numpy())
report("the likeliest to leave", likeliest[np.cumsum(price[likeliest]) <= BUDGET])
report("those whom it helps most", (decided["decision"] == "call").to_numpy())
print(f"One more unit of money would earn {decided['price_budget'][0]:.2f}.")
print("The first call's reason:", decided.filter(decision="call")["reason_1"][0])
