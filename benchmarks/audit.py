"""An audit's false alarms, the changed columns that it names, and its "decisions changed".

python benchmarks/audit.py ../shared/data/tables [--amounts ../shared/data/amounts]

Each seeded run learns from a random half of a table, and audits the other half with its labels.
Then one column at a time is changed in 1,000 of the other rows, where there are so many. The
audit's figures for that column are set against two real runs of `decide`, before and after.
"""

import argparse
import json
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from measuring import print_header, print_row

from minrisk import BayesClassifier, BayesRegressor, MinriskWarning, read_table

NEW_ROWS, MOST_LEARNED, MOST_CHANGED = 1_000, 5_000, 4
CHANGES = {
    "15 years older": lambda cells: cells + 15,
    "30% inflation": lambda cells: cells * 1.3,
    "blank": lambda cells: cells.clear(len(cells)),
    "constant": lambda cells: cells.new_from_index(cells.is_not_null().arg_max(), len(cells)),
    "a third blank": lambda cells: cells.clone().scatter(range(0, len(cells), 3), None),
    "a third in cents": lambda cells: cells * np.resize([100, 1, 1], len(cells)),
    "in cents": lambda cells: cells * 100,
    "a level renamed": lambda cells: cells.replace(cells.drop_nulls().mode().min(), "renamed"),
}
OF_NUMBERS = {"15 years older", "30% inflation", "a third in cents", "in cents"}
AGES = {"age"}
AMOUNTS = {"credit_amount", "balance", "monthlycharges", "totalcharges", "fare", "fnlwgt"}


def trials(rows, used):
    """Each change, with the columns that it is tried on."""
    yield from (("15 years older", name) for name in used if name.lower() in AGES)
    yield from (("30% inflation", name) for name in used if name.lower() in AMOUNTS)
    varying = [name for name in used if rows[name].n_unique() > 1]
    for name in varying[:: -(-len(varying) // MOST_CHANGED)]:
        yield from (("blank", name), ("constant", name), ("a third blank", name))
        if rows[name].dtype == pl.String:
            yield "a level renamed", name
        else:
            yield from (("a third in cents", name), ("in cents", name))


def errors(clf, before, after, column):
    """The share that two runs of `decide` change, and how far the audit's two figures are out."""
    then, now = (clf.decide(rows)["decision"] for rows in (before, after))
    real = (now != then).mean()
    shifts = [
        abs(each["shift"] - (now == each["action"]).mean() + (then == each["action"]).mean())
        for each in column["action_shifts"]
    ]
    return real, abs(column["decisions_changed"] - real), max(shifts)


def run(table, target, model, seed, found, tried, effects):
    rows = table.sample(fraction=1, shuffle=True, seed=seed)
    half = min(len(rows) // 2, MOST_LEARNED)
    clf = BayesClassifier(model).fit(rows[:half], target)
    audit = clf.audit(rows[half:])
    found["false alarms"] += bool(audit.alarms)
    tried["false alarms"] += 1
    if len(rows) - half < NEW_ROWS:
        return
    new = rows[half : half + NEW_ROWS].drop(target)
    used = [
        name for name in new.columns if name in {c["column"] for c in audit.to_dict()["columns"]}
    ]
    for change, name in trials(new, used):
        if change in OF_NUMBERS and not new[name].dtype.is_numeric():
            continue
        changed = new.with_columns(CHANGES[change](new[name]))
        columns = clf.audit(changed).to_dict()["columns"]
        (column,) = (each for each in columns if each["column"] == name)
        found[change] += column["moved"]
        tried[change] += 1
        if column["decisions_changed"] is not None:
            effects[change].append(errors(clf, new, changed, column))


def show_effects(effects, tried):
    points = "really changed, most", "out, mean", "out, worst", "action's share out, worst"
    print_header("decisions changed, in points", "has a figure", *points)
    for change in CHANGES:
        cells = [""] * 4
        if effects[change]:
            real, out, shift = 100 * np.transpose(effects[change])
            cells = [f"{each:.1f}" for each in (real.max(), out.mean(), out.max(), shift.max())]
        print_row(change, f"{len(effects[change])} of {tried[change]}", *cells)


def show_amounts(folder, runs):
    """How often an audit of an amount's model names a column or the cost, where nothing moved."""
    print_header("amounts", "a column falsely named", "the cost falsely high")
    for path in sorted(folder.glob("*.parquet")):
        table, alarms = pl.read_parquet(path), np.zeros(2, int)
        for seed in range(runs):
            rows = table.sample(min(len(table), 2 * NEW_ROWS), shuffle=True, seed=seed)
            learned, new = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            found = BayesRegressor(under=3, over=1).fit(learned, "y").audit(new).to_dict()
            alarms += bool(found["moved"]), found["cost_exceeded"]
        print_row(path.stem, *(f"{each} of {runs}" for each in alarms))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--amounts", type=Path, help="a folder of tables whose amount is y")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", MinriskWarning)
    names, all_found, all_tried = ["false alarms", *CHANGES], Counter(), Counter()
    effects = defaultdict(list)

    def show(title, found, tried):
        print_row(title, *(f"{found[n]} of {tried[n]}" if tried[n] else "" for n in names))

    print_header("table", *names)
    for name, about in json.loads((arguments.folder / "index.json").read_text()).items():
        table, found, tried = read_table(arguments.folder / f"{name}.csv"), Counter(), Counter()
        table = table.filter(pl.col(about["target"]).is_not_null())
        for seed in range(arguments.runs):
            run(table, about["target"], arguments.model, seed, found, tried, effects)
        show(name, found, tried)
        all_found, all_tried = all_found + found, all_tried + tried
    show("all", all_found, all_tried)
    show_effects(effects, all_tried)
    if arguments.amounts:
        show_amounts(arguments.amounts, 10 * arguments.runs)


if __name__ == "__main__":
    main()
