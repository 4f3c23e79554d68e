"""How near updates of every size bring a model to a fresh fit, in a steady and a changing world.

python benchmarks/updating.py ../shared/data
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from measuring import print_header, print_row
from scoring import score, usual_loss

from minrisk import BayesClassifier

LARGE = "diamonds", "electricity", "flights", "hotels", "movielens", "stops", "tv16"
LEARNED_ROWS, TESTED_ROWS = 40_000, 20_000
KEPT = 0.9  # by every 250 rows
TESTED_AHEAD = 200


def read(path, shuffled=False):
    """The table, with its classes numbered in the column y."""
    table = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path)
    target = "y" if "y" in table.columns else table.columns[-1]
    y = np.unique(table[target].cast(pl.String).to_numpy(), return_inverse=True)[1]
    table = table.drop(target).with_columns(y=y)
    return table[np.random.default_rng(0).permutation(len(table))] if shuffled else table


def fitted(table, model="auto"):
    return BayesClassifier(model).fit(table, "y")


def judged(probabilities, table):
    y = table["y"].to_numpy()
    return score(probabilities, y, usual_loss(y))


def tested(clf, table):
    return judged(clf.predict_proba(table), table)


def updated(clf, table, size, kept=1.0):
    """A copy of the model after updates of so many rows."""
    clf = clf.forget(1)
    for rows in table.iter_slices(size):
        clf = clf.forget(kept ** (len(rows) / 250)).partial_fit(rows, "y")
    return clf


def steady(folder):
    """A fit to a fifth of the rows gets the rest. A merge adds only their counts."""
    print_header("Log loss", "Fresh fit", "Counts alone", "One update", "Four", "Time of one")
    for name in LARGE:
        table = read(folder / "large" / f"{name}.parquet", shuffled=True)
        size = min(LEARNED_ROWS, len(table) * 4 // 100 * 20)
        old, new, test = table[: size // 5], table[size // 5 : size], table[size:][:TESTED_ROWS]
        first, start = fitted(old), time.process_time()
        fresh, middle = fitted(table[:size]), time.process_time()
        once, end = updated(first, new, len(new)), time.process_time()
        models = first.merge(updated(first.blank(), new, len(new))), once
        models += (updated(first, new, len(old)),)
        best = tested(fresh, test).log_loss
        ratios = (f"{tested(clf, test).log_loss / best:.3f}×" for clf in models)
        print_row(name, f"{best:.3f}", *ratios, f"{(end - middle) / (middle - start):.2f}×")


def turned(folder, sizes):
    """After 20,000 rows of electricity, its labels are swapped, or stay."""
    table = read(folder / "large" / "electricity.parquet", shuffled=True)
    first, later = fitted(table[:20_000]), table[20_000:]
    print_header("Rows in an update", "Swapped: cost", "Log loss", "Unchanged: cost", "Log loss")
    worlds = [
        (rows[:18_000], rows[18_000:]) for rows in (later.with_columns(y=1 - pl.col("y")), later)
    ]
    fresh = [tested(fitted(new, "counts"), test) for new, test in worlds]
    for size in sizes:
        cells = []
        for (new, test), best in zip(worlds, fresh, strict=True):
            found = tested(updated(first, new, size, KEPT), test)
            cells += found.cost / best.cost, found.log_loss / best.log_loss
        print_row(f"{size:,}", *(f"{each:.3f}×" for each in cells))


def in_order(folder, sizes):
    """Each stretch of a table in order of time is foretold before it is learned."""
    names = "No update", "`counts` fitted afresh", *(f"Updates of {size:,}" for size in sizes)
    print_header("Log loss", *names)
    for path, start in ("tables/bank.csv", 33_000), ("large/electricity.parquet", 20_000):
        table = read(folder / path)[: start + 12_000]
        first, starts = fitted(table[:start]), range(start, len(table), TESTED_AHEAD)
        found = [first.predict_proba(table[start:])]
        recent = (fitted(table[at - 2_500 : at], "counts") for at in starts)
        ahead = [table[at : at + TESTED_AHEAD] for at in starts]
        found.append(np.vstack([*map(BayesClassifier.predict_proba, recent, ahead)]))
        for size in sizes:
            clf, told = first, []
            for rows in ahead:
                told.append(clf.predict_proba(rows))
                clf = updated(clf, rows, size, KEPT)
            found.append(np.vstack(told))
        print_row(Path(path).stem, *(f"{judged(p, table[start:]).log_loss:.3f}" for p in found))


def forgetting(folder):
    """bank's last rows say yes far more often."""
    table = read(folder / "tables" / "bank.csv")
    old, new, test = fitted(table[:40_000]), table[40_000:43_000], table[43_000:]
    models = {"No update": old, "A fit on the new rows alone": fitted(new)}
    for keep in (1, 0.9, 0.1):
        models[f"`update --keep {keep:.0%}`"] = old.forget(keep).partial_fit(new, "y")
    print_header("bank", "Cost", "Log loss")
    for name, clf in models.items():
        found = score(clf.predict_proba(test), test["y"].to_numpy(), np.array([[0, 1], [5, 0]]))
        print_row(name, f"{found.cost:.3f}", f"{found.log_loss:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 200], help="1 takes long")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    steady(arguments.folder)
    turned(arguments.folder, arguments.sizes)
    in_order(arguments.folder, arguments.sizes)
    forgetting(arguments.folder)


if __name__ == "__main__":
    main()
