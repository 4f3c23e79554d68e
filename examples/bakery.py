"""A bakery's daily order: enough rolls to earn most, which is more than it expects to sell.

The two years of demand are simulated. A roll that is not there loses its margin, and one that is
left over loses its cost. Rolls come in trays of 12.
"""

import numpy as np
import polars as pl

from minrisk import BayesRegressor

PRICE, COST, TRAY = 0.6, 0.1, 12
USUAL = {"Mon": 150, "Tue": 140, "Wed": 140, "Thu": 160, "Fri": 210, "Sat": 380, "Sun": 0}

random = np.random.default_rng(0)
weekday = np.resize(list(USUAL), 728)
rain = random.gamma(0.4, 6, 728).round(1)
expected = np.resize(list(USUAL.values()), 728) * np.exp(-rain / 40)
demand = random.poisson(expected * random.gamma(25, 1 / 25, 728))
days = pl.DataFrame({"weekday": weekday, "rain": rain, "demand": demand})
past, coming = days[:546], days[546:]

model = BayesRegressor(under=PRICE - COST, over=COST, step=TRAY).fit(past, "demand")
orders = model.decide(coming)

print("The coming week:")
for day, order in zip(coming[:7].iter_rows(), orders.iter_rows(named=True), strict=False):
    print(
        f"  {day[0]}, {day[1]:4.1f} mm of rain: bake {order['decision']:3.0f}, "
        f"for a demand of {order['low']:.0f} to {order['high']:.0f}"
    )
print("\nWhy, on Saturday?", model.explain(coming[5])[0], sep="\n")

print("\nIn half a year:")
ways = {"the mean": (orders["mean"] / TRAY).round() * TRAY, "the decision": orders["decision"]}
for way, baked in ways.items():
    sold = np.minimum(baked, coming["demand"])
    print(f"  baking {way} earns {(PRICE * sold - COST * baked).sum():,.0f}")
