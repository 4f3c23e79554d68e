"""Error and time on tables of the TabArena benchmark, and savings on tables with costs by row.

python benchmarks/arena.py ../shared --models auto bags lightgbm_stopped chimeraboost catboost

A peer that is not run has its errors read from `reference/arena-scores.csv`, for the same splits.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import peers
import polars as pl
from measuring import duration, print_header, print_row
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from minrisk import BayesClassifier, Loss

OURS = {
    "auto": lambda train, y: BayesClassifier().fit(train, y).predict_proba,
    "bags": lambda train, y: BayesClassifier(bags=8).fit(train, y).predict_proba,
}
PEERS = {
    peer.__name__: peer for peer in (peers.catboost, peers.chimeraboost, peers.lightgbm_stopped)
}
# The best of 29 methods in Correa Bahnsen's thesis on example-dependent costs (2015, chapter 9).
PUBLISHED = {
    "churn_tv": 0.165,
    "credit_kaggle": 0.515,
    "credit_pakdd": 0.315,
    "bank_marketing": 0.497,
}
LOSS = Loss({0: {0: "cost_tn", 1: "cost_fp"}, 1: {0: "cost_fn", 1: "cost_tp"}})


def measure(learner, X, y):
    """TabArena's error, and a fit's seconds by the clock and of the processor.

    The error is 1 − AUC for two classes, and log loss for more. A long table has one fold.
    """
    splits, found = list(StratifiedKFold(3, shuffle=True, random_state=0).split(y, y)), []
    for train, test in splits[: 1 if len(y) >= 10_000 else 3]:
        rows, start = X.iloc[train], np.array([time.perf_counter(), time.process_time()])
        predict = learner(rows, y[train])
        times = np.array([time.perf_counter(), time.process_time()]) - start
        p = predict(X.iloc[test])
        if p.shape[1] == 2:
            found.append([1 - roc_auc_score(y[test], p[:, 1]), *times])
        else:
            found.append([log_loss(y[test], p, labels=range(p.shape[1])), *times])
    return np.mean(found, axis=0)


def read(path):
    table = pl.read_parquet(path)
    X = peers.categorical(table.drop("y"))
    X.columns = [f"x{j}" for j in range(X.shape[1])]  # LightGBM refuses some of their names
    return X, np.unique(table["y"], return_inverse=True)[1]


def arena(shared, models):
    scores = pl.read_csv(shared / "reference" / "arena-scores.csv")
    paths = sorted((shared / "data" / "arena").glob("*.parquet"))
    learners = OURS | PEERS
    for name in {*models} - {"bags", "catboost"}:  # so that compiling is not timed
        for X, y in map(read, paths):
            some = np.random.default_rng(0).permutation(len(y))[:7_000]
            learners[name](X.iloc[some], y[some])
    results = {name: [] for name in learners if name in models or name in PEERS}
    print_header("Table", *(f"`{name}`" for name in results), *(f"Fit: `{n}`" for n in models))
    for path in paths:
        X, y = read(path)
        errors = dict(scores.filter(table=path.stem).select("model", "error").rows())
        for name, found in results.items():
            is_run = name in models
            found.append(measure(learners[name], X, y) if is_run else [errors[name], *[np.nan] * 2])
        times = (duration(results[name][-1][1]) for name in models)
        print_row(path.stem, *(f"{found[-1][0]:.4f}" for found in results.values()), *times)
    print_header("Ours", "Against", "Error", "Median", "Worst", "Fit", "Processor time")
    for ours in filter(results.get, OURS):
        for peer in PEERS:
            ratios = np.divide(results[ours], results[peer])
            error, *times = np.exp(np.log(ratios).mean(axis=0))
            figures = error, np.median(ratios[:, 0]), ratios[:, 0].max(), *times
            print_row(f"`{ours}`", f"`{peer}`", *(f"{x:.3f}×" if x == x else "" for x in figures))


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
    parser.add_argument("--models", nargs="*", choices=OURS | PEERS, default=["auto"])
    parser.add_argument("--no-savings", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    arena(arguments.shared, arguments.models)
    if not arguments.no_savings:
        savings(arguments.shared)


if __name__ == "__main__":
    main()
