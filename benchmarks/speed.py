"""How fast tables in memory are fitted and decided, beside scikit-learn, and how that scales.

python benchmarks/speed.py ../shared/data/tables/german_credit.csv
"""

import argparse
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measuring import duration, print_header, print_row, process, timed
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from minrisk import BayesClassifier

MINRISK = Path(sys.executable).with_name("minrisk")
SHAPES = [
    (100_000, 20, 2),
    (1_000_000, 20, 2),
    (100_000, 200, 2),
    (10_000, 1_000, 2),
    (100_000, 20, 100),
]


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


def one_row(path):
    """The peer gets the row as the array of numbers that it needs, made beforehand."""
    table = pl.read_csv(path)
    X, y = table[:, :-1], table[:, -1]
    numbers = X.to_dummies(pl.selectors.string()).to_numpy().astype(float)
    ours, theirs, row = (
        BayesClassifier().fit(X, y),
        GaussianNB().fit(numbers, y),
        X.row(0, named=True),
    )
    peer = partial(theirs.predict_proba, numbers[:1])
    print_header(
        f"One row of {Path(path).stem}", "`decide`", "`GaussianNB.predict_proba`", "Speed-up"
    )
    compare("As a mapping", partial(ours.decide, row), peer, 2_000)
    compare("With three reasons", partial(ours.decide, row, reasons=3), peer, 200)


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
    parser.add_argument("table", help="a CSV file whose last column is the class")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        start_up(Path(folder))
        one_row(arguments.table)
        textbook()
        scaling(Path(folder))


if __name__ == "__main__":
    main()
