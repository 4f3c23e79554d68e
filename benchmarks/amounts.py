"""What decided amounts cost, beside LightGBM's quantile regression and a quantile forest.

    python benchmarks/amounts.py FOLDER [--no-forest] [--only TABLE...]

FOLDER has a Parquet file for each table, whose amount is `y`. Its last fifth is held out.
"""

import argparse
import time
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from measuring import print_header, print_row
from peers import categorical

from minrisk import BayesRegressor, MinriskWarning
from minrisk.compiled import cores

LEVELS = np.array([1 / 6, 1 / 2, 5 / 6, 0.95])


def pinball(real, decided):
    short = real[:, None] - decided
    return np.maximum(LEVELS * short, (LEVELS - 1) * short).mean()


def clocked(work):
    """The answer, and the seconds that it took: of CPU, and on the wall."""
    start = np.array([time.process_time(), time.perf_counter()])
    return work(), np.array([time.process_time(), time.perf_counter()]) - start


def lightgbm_quantile(train, y):
    """A model for each level: 63 leaves, stopped early on a tenth of the rows."""
    held, models = np.random.default_rng(0).random(len(y)) < 0.1, []
    settings = {"num_leaves": 63, "lambda_l2": 1, "num_threads": cores(), "verbose": -1}
    for level in LEVELS:
        rows = lightgbm.Dataset(train[~held], y[~held])
        stop = lightgbm.early_stopping(20, verbose=False)
        goal = {"objective": "quantile", "alpha": level}
        valid = rows.create_valid(train[held], y[held])
        models.append(lightgbm.train(settings | goal, rows, 600, [valid], callbacks=[stop]))
    return models


def quantile_forest(train, y, test):
    """100 trees, with five rows to a leaf and a third of the columns to a split."""
    from quantile_forest import RandomForestQuantileRegressor

    def coded(table):
        return table.assign(**{c: table[c].cat.codes for c in table.select_dtypes("category")})

    forest = RandomForestQuantileRegressor(
        min_samples_leaf=5, max_features=1 / 3, n_jobs=cores(), random_state=0
    )
    return forest.fit(coded(train), y).predict(coded(test), quantiles=LEVELS.tolist())


def measure(table, with_forest):
    """Our cost; its ratios to LightGBM's and the forest's; calibration; and ratios of time."""
    X, y, cut = table.drop("y"), table["y"].cast(float).to_numpy(), len(table) - len(table) // 5
    frame, real = categorical(X), y[cut:]
    ours, our_time = clocked(lambda: BayesRegressor().fit(X[:cut], y[:cut]))
    models, their_time = clocked(lambda: lightgbm_quantile(frame[:cut], y[:cut]))
    decided = [ours.decide(X[cut:], under=level, over=1 - level) for level in LEVELS]
    cost = pinball(real, np.column_stack([each["decision"] for each in decided]))
    boosted = np.column_stack([m.predict(frame[cut:], num_threads=cores()) for m in models])
    forest = quantile_forest(frame[:cut], y[:cut], frame[cut:]) if with_forest else np.nan * boosted
    low, high = decided[0]["low"].to_numpy(), decided[0]["high"].to_numpy()
    return (
        cost,
        cost / pinball(real, boosted),
        cost / pinball(real, forest),
        np.mean((low <= real) & (real <= high)),
        np.mean([each["risk"].mean() for each in decided]) / cost,
        *(our_time / their_time),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-forest", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="TABLE")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", MinriskWarning)
    paths = sorted(arguments.folder.glob("*.parquet"))
    paths = [path for path in paths if path.stem in (arguments.only or [path.stem])]
    tables = {path.stem: pl.read_parquet(path).drop("date", strict=False) for path in paths}
    measure(next(iter(tables.values()))[:400], False)  # loads the compiled loops
    names = "Cost", "÷ LightGBM's", "÷ forest's", "80% held", "Stated ÷ real", "CPU ÷", "Wall ÷"
    print_header("Table", "Rows", *names)
    found = []
    for name, table in tables.items():
        found.append(measure(table, not arguments.no_forest))
        cost, boosted, forest, held, *others = found[-1]
        ratios = f"{boosted:.3f}", f"{forest:.3f}", f"{held:.1%}", *(f"{r:.2f}" for r in others)
        print_row(name, f"{len(table):,}", f"{cost:,.4g}", *ratios)
    _, boosted, forest, *_, cpu, wall = np.exp(np.log(found).mean(axis=0))
    means = f"{boosted:.3f}", f"{forest:.3f}", "", "", f"{cpu:.2f}", f"{wall:.2f}"
    print_row("Geometric mean", "", "", *means)


if __name__ == "__main__":
    main()
