"""Error on tables of the TabArena benchmark, and savings on tables with costs by row.

python benchmarks/arena.py ../shared

CatBoost's errors are read from `reference/arena-scores.csv`, which has them for the same splits.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from measuring import print_header, print_row
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from minrisk import BayesClassifier, Loss

PEERS = ["catboost", "chimeraboost", "lightgbm_stopped"]
# The best of 29 methods in Correa Bahnsen's thesis on example-dependent costs (2015, chapter 9).
PUBLISHED = {
    "churn_tv": 0.165,
    "credit_kaggle": 0.515,
    "credit_pakdd": 0.315,
    "bank_marketing": 0.497,
}
LOSS = Loss({0: {0: "cost_tn", 1: "cost_fp"}, 1: {0: "cost_fn", 1: "cost_tp"}})


def error(table):
    """TabArena's: 1 − AUC for two classes, and log loss for more. A long table has one fold."""
    X, y = table.drop("y"), np.unique(table["y"], return_inverse=True)[1]
    splits = list(StratifiedKFold(3, shuffle=True, random_state=0).split(y, y))
    errors = []
    for train, test in splits[: 1 if len(y) >= 10_000 else 3]:
        p = BayesClassifier().fit(X[train], y[train]).predict_proba(X[test])
        if p.shape[1] == 2:
            errors.append(1 - roc_auc_score(y[test], p[:, 1]))
        else:
            errors.append(log_loss(y[test], p, labels=range(p.shape[1])))
    return np.mean(errors)


def arena(shared):
    scores = pl.read_csv(shared / "reference" / "arena-scores.csv")
    print_header("Table", "Our error", *(f"÷ `{peer}`" for peer in PEERS))
    ratios = []
    for path in sorted((shared / "data" / "arena").glob("*.parquet")):
        theirs = dict(scores.filter(table=path.stem).select("model", "error").rows())
        ours = error(pl.read_parquet(path))
        ratios.append([ours / theirs[peer] for peer in PEERS])
        print_row(path.stem, f"{ours:.4f}", *(f"{ratio:.2f}" for ratio in ratios[-1]))
    print_row("**Geometric mean**", "", *(f"**{r:.2f}**" for r in np.exp(np.log(ratios).mean(0))))


def saving(table, seed):
    """1 − cost ÷ the best single action's, on a quarter of the rows after learning from a half."""
    order = np.random.default_rng(seed).permutation(len(table))
    train, test = table[order[: len(table) // 2]], table[order[-(len(table) // 4) :]]
    costs = dict.fromkeys((name for name in table.columns if name.startswith("cost_")), "ignore")
    chosen = BayesClassifier(loss=LOSS, kinds=costs).fit(train, "y").predict(test.drop("y"))
    passed = np.where(test["y"], test["cost_fn"], test["cost_tn"])
    flagged = np.where(test["y"], test["cost_tp"], test["cost_fp"])
    return 1 - np.where(chosen, flagged, passed).sum() / min(passed.sum(), flagged.sum())


def savings(shared):
    print_header("Table", "Our savings", "Standard error", "Best published")
    for name, published in PUBLISHED.items():
        table = pl.read_parquet(shared / "data" / "costs" / f"{name}.parquet")
        found = [saving(table, seed) for seed in range(5)]
        spread = np.std(found, ddof=1) / np.sqrt(len(found))
        print_row(name, f"{np.mean(found):.3f}", f"{spread:.3f}", published)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    shared = parser.parse_args().shared
    warnings.simplefilter("ignore")
    arena(shared)
    savings(shared)


if __name__ == "__main__":
    main()
