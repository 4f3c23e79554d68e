"""Whether intervals and agreement come true, and whether they pick the rows worth labelling.

python benchmarks/intervals.py ../shared/data/large [--only coverage] [--rows 1500 8000]
"""

import argparse
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from measuring import print_header, print_row
from scipy.special import expit, logit

from minrisk import BayesClassifier, Loss

TABLES = "diamonds", "electricity", "flights", "movielens", "stops", "tv16"
BAGS, LEVEL, TESTED, MOST_REFITS = 8, 0.9, 2_000, 16
BANDS = 0, 0.6, 0.7, 0.8, 0.9, 0.99, 1.01  # of agreement
FIRST, BATCH, ROUNDS, POOL = 300, 100, 5, 10_000  # rows that are labelled, and to pick from


def shuffled(path, seed=0):
    table = pl.read_parquet(path)
    return table[np.random.default_rng(seed).permutation(len(table))]


def loss_for(table):
    """An error costs 1, or 5 when the true class is the rarest."""
    rarest, *others = table["y"].value_counts().sort("count")["y"]
    return Loss({rarest: dict.fromkeys(others, 5)}), rarest


def chances(decided, classes, end=""):
    return decided.select(f"p_{label}{end}" for label in classes).to_numpy()


def refits(table, rows, model):
    """For fits to separate parts of a table: the share of intervals that hold the other fits' mean,
    the share that hold a model of all the rows, and each decision's stated and true agreement.
    """
    (loss, _), test, table = loss_for(table), table[:TESTED].drop("y"), table[TESTED:]
    clf, count = BayesClassifier(model, loss, bags=BAGS), min(len(table) // rows, MOST_REFITS)
    parts = table[: count * rows].iter_slices(rows)
    decided = [clf.fit(part, "y").decide(test, interval=LEVEL) for part in parts]
    low, middle, high = (
        logit(np.clip([chances(each, clf.classes_, end) for each in decided], 1e-15, 1 - 1e-15))
        for end in ("_low", "", "_high")
    )
    # The mean of few other fits has some luck of its own, which is taken out of the distance.
    others = (middle.sum(axis=0) - middle) / (count - 1)
    typical = middle + (others - middle) * np.sqrt((count - 1) / count)
    best = BayesClassifier(model).fit(table, "y").predict_proba(test)
    decisions = np.array([each["decision"] for each in decided])
    alike = ((decisions == decisions[:, None]).sum(axis=0) - 1) / (count - 1)
    return (
        np.mean((low <= typical) & (typical <= high)),
        np.mean((expit(low) <= best) & (best <= expit(high))),
        np.ravel([each["agreement"] for each in decided]),
        alike.ravel(),
    )


def coverage(folder, sizes, model):
    print_header("Table", "Rows", "Hold the typical refit", "Hold a model of all the rows")
    stated, true = [], []
    for rows in sizes:
        for name in TABLES:
            *held, said, found = refits(shuffled(folder / f"{name}.parquet"), rows, model)
            stated, true = np.append(stated, said), np.append(true, found)
            print_row(name, f"{rows:,}", *(f"{share:.0%}" for share in held))
    print_header("Agreement", "Decisions", "Stated", "True")
    for low, high in pairwise(BANDS):
        band = (low <= stated) & (stated < high)
        shares = band.mean(), stated[band].mean(), true[band].mean()
        print_row(f"from {low:.0%}", *(f"{share:.1%}" for share in shares))


def cost_after_labelling(table, way, model):
    """The mean cost of decisions after each round of labels, picked by agreement or at random."""
    (loss, rarest), known, pool = loss_for(table), table[:FIRST], table[FIRST : FIRST + POOL]
    clf, test, costs = BayesClassifier(model, loss, bags=BAGS).fit(known, "y"), table[-POOL:], []
    for _ in range(ROUNDS):
        if way == "agreement":
            agreement = clf.decide(pool.drop("y"), interval=LEVEL)["agreement"]
            pool = pool[np.argsort(agreement.to_numpy(), kind="stable")]
        known, pool = pl.concat([known, pool[:BATCH]]), pool[BATCH:]
        is_wrong = clf.fit(known, "y").predict(test.drop("y")) != test["y"].to_numpy()
        costs.append(np.mean(is_wrong * np.where(test["y"] == rarest, 5, 1)))
    return np.mean(costs)


def labelling(folder, seeds, model):
    print_header("Table", "Cost by agreement ÷ at random", "Standard error")
    for name in TABLES:
        tables = (shuffled(folder / f"{name}.parquet", seed) for seed in range(seeds))
        ratios = [
            cost_after_labelling(table, "agreement", model)
            / cost_after_labelling(table, "random", model)
            for table in tables
        ]
        print_row(name, f"{np.mean(ratios):.3f}", f"{np.std(ratios, ddof=1) / seeds**0.5:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_500, 8_000])
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--only", choices=["coverage", "labelling"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.only != "labelling":
        coverage(arguments.folder, arguments.rows, arguments.model)
    if arguments.only != "coverage":
        labelling(arguments.folder, arguments.seeds, arguments.model)


if __name__ == "__main__":
    main()
