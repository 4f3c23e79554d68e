"""How fast tables in memory are fitted and decided, beside peers, and how that scales.

python benchmarks/speed.py ../shared [deciding] [start-up] [textbook] [scaling] [--lleaves PYTHON]

lleaves needs an older llvmlite than Numba does, so give the Python of an environment of its own.
"""

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import peers
import polars as pl
from measuring import duration, print_header, print_row, process, timed
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from minrisk import BayesClassifier
from minrisk.compiled import cores

MINRISK = Path(sys.executable).with_name("minrisk")
SHAPES = [
    (100_000, 20, 2),
    (1_000_000, 20, 2),
    (100_000, 200, 2),
    (10_000, 1_000, 2),
    (100_000, 20, 100),
]
SINGLE_ROWS = 200
LLEAVES = """
import lleaves, numpy, sys, timeit
model, rows = lleaves.Model(sys.argv[1]), numpy.load(sys.argv[2])
model.compile()
each = lambda: [model.predict(row, n_jobs=1) for row in rows]
print(min(timeit.repeat(each, number=1, repeat=7)) / len(rows))
"""


def blobs(rows, columns, classes=2):
    random = np.random.default_rng(0)
    y = random.integers(0, classes, rows)
    return random.normal(0, 0.3, (classes, columns))[y] + random.normal(size=(rows, columns)), y


def compare(job, ours, theirs, repeats):
    times = [timed(work, repeats)[1] for work in (ours, theirs)]
    print_row(job, *map(duration, times), f"{times[1] / times[0]:.3g}×")


def race(title, ours, theirs, X, y, repeats):
    models = ours, theirs
    print_header(title, f"`{ours.model}`", f"`{type(theirs).__name__}`", "Speed-up")
    compare("Fit", *(partial(model.fit, X, y) for model in models), repeats)
    compare("Probabilities", *(partial(model.predict_proba, X) for model in models), repeats)
    compare("One row", *(partial(model.predict_proba, X[:1]) for model in models), 100)


def textbook():
    X, y = blobs(2_000_000, 20)
    naive = BayesClassifier("naive")
    race("2,000,000 × 20 numbers", naive, GaussianNB(), X, y, 5)
    compare("Fit, beside one `sum` over the same memory", partial(naive.fit, X, y), X.sum, 5)
    codes = np.digitize(X, np.linspace(-2, 2, 9))
    naive = BayesClassifier("naive", kinds=dict.fromkeys(range(20), "category"))
    race("2,000,000 × 20 categories", naive, CategoricalNB(), codes, y, 3)


def least_times(*works, rounds=7):
    """They take turns, so that a busy moment of the machine falls on all alike."""
    return np.min([[timed(work, 2)[1] for work in works] for _ in range(rounds)], axis=0)


def each_of(work, rows):
    return lambda: [work(row) for row in rows]


def by_lleaves(python, booster, arrays, folder):
    booster.save_model(folder / "booster.txt")
    np.save(folder / "rows.npy", arrays)
    command = python, "-c", LLEAVES, folder / "booster.txt", folder / "rows.npy"
    return float(subprocess.check_output(command))


def deciding_on(table, lleaves, folder):
    """LightGBM's times for a row and for a batch, and the others as multiples of those."""
    X, y = peers.categorical(table.drop("y")), np.unique(table["y"], return_inverse=True)[1]
    X.columns = [f"c{n}" for n in range(X.shape[1])]  # LightGBM refuses some names
    train, test = next(StratifiedKFold(3, shuffle=True, random_state=0).split(y, y))
    ours, batch = BayesClassifier().fit(X.iloc[train], y[train]), X.iloc[test]
    booster, few = peers.stopped_booster(X.iloc[train], y[train]), batch.head(SINGLE_ROWS)
    coded = few.apply(lambda cells: cells.cat.codes if cells.dtype == "category" else cells)
    arrays, rows = np.ascontiguousarray(coded, float)[:, None], few.to_dict("records")
    row, *singly = least_times(
        each_of(partial(booster.predict, num_threads=1), arrays),
        each_of(ours.decide, rows),
        each_of(partial(ours.decide, reasons=3), rows),
    ) / len(rows)
    singly += [by_lleaves(lleaves, booster, arrays, folder)] if lleaves else []
    many, *together = least_times(
        partial(booster.predict, batch, num_threads=cores()),
        partial(ours.predict_proba, batch),
        partial(ours.decide, batch),
        partial(ours.decide, batch, reasons=3),
    )
    return [row, many], [*np.divide(singly, row), *np.divide(together, many)]


def deciding(shared, lleaves, folder):
    """LightGBM gets a row as an array that was made beforehand, and minrisk as a mapping."""
    singly = ["One row", "with 3 reasons", *(["lleaves"] if lleaves else [])]
    together = "Batch", "`decide`", "with 3 reasons"
    print_header("Time ÷ LightGBM's", *singly, *together, "Its row", "Its batch")
    found = []
    for path in sorted((shared / "data" / "arena").glob("*.parquet")):
        with warnings.catch_warnings(action="ignore"):
            times, ratios = deciding_on(pl.read_parquet(path), lleaves, folder)
        print_row(path.stem, *(f"{ratio:.2f}" for ratio in ratios), *map(duration, times))
        found.append(ratios)
    means = np.exp(np.log(found).mean(axis=0))
    print_row("**Geometric mean**", *(f"**{mean:.2f}**" for mean in means), "", "")


def scaling(folder):
    print_header("`auto`: rows × columns, classes", "Fit", "Probabilities", "Memory", "Model file")
    for rows, columns, classes in SHAPES:
        X, y = blobs(rows, columns, classes)
        model, fitting = timed(partial(BayesClassifier().fit, X, y), 2)
        _, scoring = timed(partial(model.predict_proba, X), 2)
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        model.save(folder / "model.json")
        size = (folder / "model.json").stat().st_size
        cells = duration(fitting), duration(scoring), f"{peak / 1e6:.0f} MB", f"{size / 1e6:.1f} MB"
        print_row(f"{rows:,} × {columns:,}, {classes}", *cells)


def start_up(folder):
    table, model = folder / "loans.csv", folder / "model.json"
    process(MINRISK, "example", "loans", "-o", table)
    fit = MINRISK, "fit", table, "--target", "outcome", "-o", model
    commands = {
        "A bare interpreter": (sys.executable, "-c", "pass"),
        "`minrisk --help`": (MINRISK, "--help"),
        "`minrisk fit`, 2,000 rows": fit,
        "`minrisk decide`, 2,000 rows": (MINRISK, "decide", model, table),
        "Importing `GaussianNB`": (sys.executable, "-c", "import sklearn.naive_bayes"),
    }
    print_header("A fresh process", "Time")
    for name, command in commands.items():
        print_row(name, duration(min(process(*command)[0] for _ in range(5))))
    firsts = [process("env", f"NUMBA_CACHE_DIR={folder / str(n)}", *fit)[0] for n in range(3)]
    print_row("The first `fit` after an install", duration(min(firsts)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that has data/arena")
    parser.add_argument("parts", nargs="*", help="by default, all of them")
    parser.add_argument("--lleaves", metavar="PYTHON")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "deciding": partial(deciding, arguments.shared, arguments.lleaves, Path(folder)),
            "start-up": partial(start_up, Path(folder)),
            "textbook": textbook,
            "scaling": partial(scaling, Path(folder)),
        }
        for name in arguments.parts or parts:
            parts[name]()


if __name__ == "__main__":
    main()
