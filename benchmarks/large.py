"""Cost and time on large public tables, beside LightGBM and CatBoost.

python benchmarks/large.py ../shared/data/large/*.parquet

The class is the column `y`. For vega-datasets' flights-3m.parquet, the columns are made here.
"""

import argparse
import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import peers
import polars as pl
from measuring import duration, print_header, print_row
from scoring import ratio, score, usual_loss

from minrisk import BayesClassifier

LEARNERS = {
    "auto": lambda train, y: BayesClassifier("auto").fit(train, y).predict_proba,
    "counts": lambda train, y: BayesClassifier("counts").fit(train, y).predict_proba,
    "lightgbm_stopped": peers.lightgbm_stopped,
    "catboost": peers.catboost,
}
OURS = ("auto", "counts")


class Result(NamedTuple):
    cost: float
    log_loss: float
    stated: float
    fitting: float
    scoring: float


def read(path):
    table = pl.read_parquet(path)
    if path.stem == "flights-3m":
        date = pl.col("date").dt
        minute = date.hour().cast(int) * 60 + date.minute()
        table = table.select(
            date.ordinal_day().alias("day"),
            date.weekday().alias("weekday"),
            minute.alias("minute"),
            "distance",
            "origin",
            "destination",
            y=pl.col("delay") > 15,
        )
    return peers.categorical(table.drop("y")), np.unique(table["y"], return_inverse=True)[1]


def measure(learner, X, y, clock):
    """On a fixed fifth of the rows, having learned from the others."""
    test = np.zeros(len(y), dtype=bool)
    test[np.random.default_rng(0).permutation(len(y))[: len(y) // 5]] = True
    train, rows, start = X[~test], X[test], clock()
    predict = learner(train, y[~test])
    times = [clock() - start]
    for _ in range(2):
        start, probabilities = clock(), predict(rows)
        times.append(clock() - start)
    return Result(*score(probabilities, y[test], usual_loss(y)), times[0], min(times[1:]))


def print_summary(results):
    """`results[model]` is an array [table, the fields of `Result`]."""
    print_header("Ours", "Against", "Cost", "Median", "Worst", "Log loss", "Fit", "Probabilities")
    for model in filter(results.get, OURS):
        for peer in (name for name in results if name not in OURS):
            ours, theirs = (Result(*np.transpose(results[name])) for name in (model, peer))
            each = (ours.cost + 0.01) / (theirs.cost + 0.01)
            costs = ratio(ours.cost, theirs.cost), np.median(each), each.max()
            times = np.exp(np.log(np.divide(ours[3:], theirs[3:])).mean(axis=1))
            figures = *costs, ratio(ours.log_loss, theirs.log_loss), *times
            print_row(f"`{model}`", f"`{peer}`", *(f"{figure:.3f}×" for figure in figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument(
        "--one-core", action="store_true", help="time the processor, which other jobs disturb less"
    )
    arguments = parser.parse_args()
    clock = time.process_time if arguments.one_core else time.perf_counter
    if arguments.one_core:
        os.sched_setaffinity(0, [os.getpid() % os.cpu_count()])
    X, y = read(arguments.tables[0])
    LEARNERS["auto"](X[::3][:8_000], y[::3][:8_000])(X[:9])  # so that compiling is not timed
    results = {model: [] for model in arguments.models}
    print_header("Table", "Model", "Cost", "Log loss", "Stated cost", "Fit", "Probabilities")
    for path in arguments.tables:
        X, y = read(path)
        for model, found in results.items():
            found.append(result := measure(LEARNERS[model], X, y, clock))
            figures = (f"{figure:.4f}" for figure in result[:3])
            print_row(path.stem, f"`{model}`", *figures, *map(duration, result[3:]))
    print_summary(results)


if __name__ == "__main__":
    main()
