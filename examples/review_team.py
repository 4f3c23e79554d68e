"""Grant or refuse loans, with a team that can review only one in twenty.

The loans are simulated: `minrisk example loans` writes them.
"""

import subprocess
import sys

import polars as pl

from minrisk import BayesClassifier, Loss

table = subprocess.check_output([sys.executable, "-m", "minrisk", "example", "loans"])
loans = pl.read_csv(table).drop("loan_id", "applied")
past, new = loans[:1500], loans[1500:]

# A review costs 300 and finds the truth, so after one a good loan still earns its 15%.
loss = Loss(
    {
        "bad": {"good": "amount*60%", "review": 300},
        "good": {"good": "amount*-15%", "bad": 0, "review": "300 - amount*15%"},
    },
    actions={"review": None},
)
bank = BayesClassifier(loss=loss).fit(past, "outcome")


def report(way, decided):
    reviews = (decided["decision"] == "review").sum()
    print(f"{way}: {reviews} of {len(new)} reviewed, to earn {-decided['risk'].sum():,.0f}.")


report("With no limit", bank.decide(new))
report("With no team", bank.decide(new, limits={"review": 0}))
batch = bank.decide(new, limits={"review": 0.05}, risks=True)
report("As a batch", batch)

# Loans that come one at a time cannot wait for their batch. A price keeps the limit on average.
bank = BayesClassifier(loss=loss, limits={"review": 0.05}).fit(past, "outcome")
report("One at a time", pl.DataFrame([bank.decide(loan) for loan in new.iter_rows(named=True)]))
print(f"One more review would save {batch['price_review'][0]:,.0f}.")
