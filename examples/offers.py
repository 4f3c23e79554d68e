"""The three best offers for each customer: by what each is expected to earn, not by its chance.

The customers are simulated. Each has bought one product, and an offer earns only if it is that one.
"""

import numpy as np
import polars as pl

from minrisk import BayesClassifier, Loss

EARNS = {"card": 40, "fund": "balance*1%", "insurance": 90, "loan": 150, "savings": 15}

random = np.random.default_rng(0)
age, balance = random.integers(18, 80, 4_000), random.lognormal(8.8, 0.9, 4_000).round()
older, richer = (age - 48) / 18, np.log(balance) - 8.8
liking = np.c_[1 - older, richer - 0.5, older / 2, -richer - 1, 1.5 + older / 2]
bought = np.array(list(EARNS))[(liking + random.gumbel(size=liking.shape)).argmax(axis=1)]
customers = pl.DataFrame({"age": age, "balance": balance, "bought": bought})
past, new = customers[:3_000], customers[3_000:]

loss = Loss({true: {o: f"-({EARNS[o]})" if o == true else 0 for o in EARNS} for true in EARNS})
decided = BayesClassifier(loss=loss).fit(past, "bought").decide(new, risks=True)


def best_three(scores):
    return np.array(list(EARNS))[np.argsort(scores.to_numpy(), axis=1, kind="stable")[:, :3]]


by_gain = best_three(decided.select(f"risk_{offer}" for offer in EARNS))
by_chance = best_three(decided.select(-pl.col(f"p_{offer}") for offer in EARNS))
for customer, offers in zip(new.head(3).iter_rows(named=True), by_gain, strict=False):
    print(f"Aged {customer['age']}, with {customer['balance']:,.0f}: {', '.join(offers)}")

truth = new["bought"].to_numpy()[:, None]
worth = -loss.risks(truth == list(EARNS), list(EARNS), new).min(axis=1)
for way, offers in ("likeliest", by_chance), ("best", by_gain):
    print(f"The three {way} offers earn {worth @ (offers == truth).any(axis=1):,.0f}.")
