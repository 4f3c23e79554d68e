"""Grant or refuse loans, where what is at stake depends on each loan's amount.

The loans are simulated: `minrisk example loans` writes them.
"""

import subprocess
import sys

import polars as pl

from minrisk import BayesClassifier, Loss

LOST, EARNED = 0.6, 0.15  # shares of the amount, on a bad loan and on a good one

table = subprocess.check_output([sys.executable, "-m", "minrisk", "example", "loans"])
loans = pl.read_csv(table, infer_schema=False).cast({"amount": int}).drop("loan_id")
past, new = loans[:1500], loans[1500:]

# To decide "good" is to grant the loan. A gain is a negative cost.
loss = Loss({"bad": {"good": f"amount*{LOST}"}, "good": {"good": f"amount*{-EARNED}", "bad": 0}})
bank = BayesClassifier(loss=loss).fit(past, "outcome")

profit = new["amount"] * new["outcome"].replace_strict({"good": EARNED, "bad": -LOST})
print(f"Granting all {len(new)} loans earns {profit.sum():,.0f}.")
for rule, way in (("map", "those more likely good than bad"), ("risk", "those worth their risk")):
    decided = bank.decide(new, rule)
    granted = decided["decision"] == "good"
    print(
        f"Granting {way}, {granted.sum()} loans, earns {profit.filter(granted).sum():,.0f}; "
        f"the model expected {-decided['risk'].sum():,.0f}."
    )

print("\nThe first refusal:")
print(*bank.explain(new.filter(~granted).head(1)))
