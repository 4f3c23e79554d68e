"""What moves when each statistical setting of the default model is halved or doubled.

python benchmarks/settings.py ../shared/data scores.jsonl

A table is fitted again only for the settings that its first fit read, and that have moved no
earlier table. Scores are added to the file as they come, so a run that was stopped goes on from
there. Delete the file after a change to the model.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from measuring import print_header, print_row
from scoring import score, usual_loss

from minrisk.decision import posterior
from minrisk.table import api
from minrisk.table.data.frames import dataset_of
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.learn.fit import fit
from minrisk.table.model.hyperparameters import DEFAULTS
from minrisk.table.settings import FitSettings

# The rows to learn from. Luck could explain the first plan; those of 7,000 are boosted.
TABLES = {
    "tables/bank.csv": 150,
    "tables/titanic.csv": 800,
    "tables/car.csv": 1_000,
    "tables/vehicle.csv": 500,
    "tables/adult.csv": 7_000,
    "tables/spambase.csv": 1_200,
    "arena/Amazon_employee_access.parquet": 7_000,
}
TESTED_ROWS = 5_000
SLIGHT = 0.01  # of the log loss


class Split(NamedTuple):
    train: pl.DataFrame
    train_labels: np.ndarray
    test: pl.DataFrame
    test_labels: np.ndarray


def read_split(path, rows):
    if path.suffix == ".csv":
        frame = pl.read_csv(path, infer_schema_length=None)
        target = json.loads(path.with_name("index.json").read_text())[path.stem]["target"]
    else:
        frame, target = pl.read_parquet(path), "y"
    frame = frame[np.random.default_rng(0).permutation(len(frame))[: rows + TESTED_ROWS]]
    X, y = frame.drop(target), np.unique(frame[target].to_numpy(), return_inverse=True)[1]
    return Split(X[:rows], y[:rows], X[rows:], y[rows:])


def log_loss(split, hyperparameters):
    dataset = dataset_of(split.train, split.train_labels, None)
    model, _ = fit(dataset, ClassCounts.of(dataset), FitSettings(), hyperparameters)
    probabilities = api.posteriors(model, split.test, None, posterior)
    return score(probabilities, split.test_labels, usual_loss(split.test_labels)).log_loss


def watched(settings, read, prefix=""):
    """A copy of nested settings that adds to `read` the dotted name of each number that is read."""
    values = {field.name: getattr(settings, field.name) for field in fields(settings)}
    groups = {n: watched(v, read, f"{prefix}{n}.") for n, v in values.items() if is_dataclass(v)}

    class Watched(type(settings)):
        def __getattribute__(self, name):
            if name in values and name not in groups and values[name]:
                read.add(prefix + name)
            return super().__getattribute__(name)

    return Watched(**values | groups)


def scaled(settings, name, factor):
    """The settings with the one of that dotted name multiplied. A count stays whole."""
    first, _, rest = name.partition(".")
    value = getattr(settings, first)
    value = scaled(value, rest, factor) if rest else type(value)(value * factor)
    return replace(settings, **{first: value})


def measure(folder, path):
    """By setting and table, the relative changes in log loss when it is halved and when doubled."""
    changes = defaultdict(dict)
    path.touch()
    for setting, table, pair in map(json.loads, path.read_text().splitlines()):
        changes[setting][table] = pair
    for file, rows in TABLES.items():
        split, table, read = read_split(folder / file, rows), Path(file).stem, set()
        usual = log_loss(split, watched(DEFAULTS, read))
        for setting in sorted(read):
            if table not in changes[setting] and largest(changes[setting]) < SLIGHT:
                others = (scaled(DEFAULTS, setting, factor) for factor in (0.5, 2))
                changes[setting][table] = pair = [log_loss(split, s) / usual - 1 for s in others]
                with path.open("a") as scores:
                    print(json.dumps([setting, table, pair]), file=scores)
    return changes


def largest(by_table):
    return max((abs(change) for pair in by_table.values() for change in pair), default=0)


def print_changes(changes):
    print_header("Setting", "First moves", "Halved", "Doubled")
    slight, idle = [], []
    for setting, by_table in sorted(changes.items()):
        if largest(by_table) >= SLIGHT:
            table, pair = list(by_table.items())[-1]
            print_row(f"`{setting}`", table, *(f"{change:+z.1%}" for change in pair))
        else:
            (slight if largest(by_table) else idle).append(setting)
    print(f"\nUnder {SLIGHT:.0%} on every table:", ", ".join(slight))
    print("\nNo change at all:", ", ".join(idle))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scores", type=Path)
    arguments = parser.parse_args()
    print_changes(measure(arguments.folder, arguments.scores))


if __name__ == "__main__":
    main()
