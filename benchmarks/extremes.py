"""Many classes, many columns and a large loss: time and peak memory beside a plain pipeline.

python benchmarks/extremes.py

The tables are simulated, since only their shape matters here. The peer reads the same file with
pandas, and fits or applies scikit-learn's GaussianNB, which weighs nothing and guesses no kinds.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measuring import duration, print_header, print_row, process

MINRISK = (sys.executable, "-m", "minrisk")
PEER = """
import sys, pandas
from sklearn.naive_bayes import GaussianNB
table = pandas.read_csv(sys.argv[1])
model = GaussianNB().fit(table.drop(columns="y").select_dtypes("number"), table.y)
for path in sys.argv[2:]:
    for rows in pandas.read_csv(path, chunksize=10_000):
        model.predict_proba(rows[model.feature_names_in_])
"""
CLASSES = 1_000


def many_classes(rows, random):
    y = random.permutation(rows) % CLASSES
    numbers = {f"x{d}": (random.normal(size=rows) + y // 10**d % 10).round(2) for d in range(3)}
    near, noise = (y + random.integers(5, size=rows)) % 50, random.integers(300, size=rows)
    texts = {"near": near, "noise": noise, "y": y}
    return pl.DataFrame(numbers | {name: [f"c{v}" for v in each] for name, each in texts.items()})


def write_tables(folder):
    random = np.random.default_rng(0)
    many_classes(25_000, random).write_csv(folder / "many.csv")
    many_classes(200_000, random).write_csv(folder / "new.csv")
    many_classes(100, random).write_csv(folder / "few.csv")
    y = np.arange(100) % 2
    wide = pl.DataFrame((random.normal(size=(100, 10_000)) + 0.1 * y[:, None]).round(2))
    wide.with_columns(y=y).write_csv(folder / "wide.csv")
    names = [f"c{k}" for k in range(CLASSES)]
    costs = random.uniform(1, 500, (CLASSES, CLASSES)).round(2) * (1 - np.eye(CLASSES))
    pl.DataFrame({"true": names, **dict(zip(names, costs, strict=True))}).write_csv(
        folder / "loss.csv"
    )


def main():
    with tempfile.TemporaryDirectory() as name:
        write_tables(folder := Path(name))
        many, new, few, wide, loss = (folder / f"{n}.csv" for n in "many new few wide loss".split())
        model, fit = folder / "model.json", ("fit", "--target", "y", "-o")
        jobs = {
            "`fit`, 10,000 columns": ((*fit, model, wide), [wide]),
            "`fit`, 1,000 classes": ((*fit, model, many), [many]),
            "`decide`, 200,000 rows of them": (("decide", model, new), [many, new]),
            "`decide`, a loss of a million cells": (
                ("decide", model, few, "--loss", loss),
                [many, few],
            ),
        }
        process(*MINRISK, *fit, model, few)  # compiles the loops
        print_header("Job", "minrisk", "GaussianNB", "Time", "Memory")
        for job, (ours, theirs) in jobs.items():
            found = process(*MINRISK, *ours), process(sys.executable, "-c", PEER, *theirs)
            cells = (f"{duration(seconds)}, {peak:,.0f} MB" for seconds, peak in found)
            print_row(job, *cells, *(f"{a / b:.2g}×" for a, b in zip(*found, strict=True)))


if __name__ == "__main__":
    main()
