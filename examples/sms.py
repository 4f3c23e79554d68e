"""Catch spam among text messages, where blocking a real one costs nine missed spams.

python examples/sms.py sms.tsv

The file has the columns `label` (ham or spam) and `text`, with tabs and no quoting: the SMS Spam
Collection of Almeida and Gómez Hidalgo, with a header row added, is such a file.
"""

import sys

import polars as pl

from minrisk import BayesClassifier, Loss

if len(sys.argv) != 2:
    sys.exit(__doc__)
messages = pl.read_csv(sys.argv[1], separator="\t", quote_char=None)
half = len(messages) // 2
past, new = messages[:half], messages[half:]

phone = BayesClassifier(loss=Loss({"ham": {"spam": 9}}), kinds={"text": "text"}).fit(past, "label")
blocked, spam = phone.decide(new)["decision"] == "spam", new["label"] == "spam"
print(f"Blocked {(blocked & spam).sum()} of {spam.sum()} spams.")
print(f"Blocked {(blocked & ~spam).sum()} of {(~spam).sum()} real messages.")

print("\nThe first that was blocked:")
print(*phone.explain(new.filter(blocked).head(1)))
