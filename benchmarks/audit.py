"""How often an audit raises a false alarm, and how often it names a column that was changed.

python benchmarks/audit.py ../shared/data/tables

Each seeded run learns from a random half of a table, and audits the other half with its labels.
Then one column at a time is changed in 1,000 of the other rows, where there are so many.
"""

import argparse
import json
import warnings
from collections import Counter
from pathlib import Path

import polars as pl
from measuring import print_header, print_row

from minrisk import BayesClassifier, MinriskWarning, read_table

NEW_ROWS, MOST_LEARNED, MOST_CHANGED = 1_000, 5_000, 4
CHANGES = {
    "15 years older": lambda cells: cells + 15,
    "30% inflation": lambda cells: cells * 1.3,
    "blank": lambda cells: cells.clear(len(cells)),
    "constant": lambda cells: cells.new_from_index(cells.is_not_null().arg_max(), len(cells)),
}
AGES = {"age"}
AMOUNTS = {"credit_amount", "balance", "monthlycharges", "totalcharges", "fare", "fnlwgt"}


def trials(rows, used):
    """Each change, with the columns that it is tried on."""
    yield from (("15 years older", name) for name in used if name.lower() in AGES)
    yield from (("30% inflation", name) for name in used if name.lower() in AMOUNTS)
    varying = [name for name in used if rows[name].n_unique() > 1]
    for name in varying[:: -(-len(varying) // MOST_CHANGED)]:
        yield from (("blank", name), ("constant", name))


def run(table, target, model, seed, found, tried):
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
        if change in ("blank", "constant") or new[name].dtype.is_numeric():
            moved = clf.audit(new.with_columns(CHANGES[change](new[name]))).moved
            found[change] += name in moved
            tried[change] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", MinriskWarning)
    names, all_found, all_tried = ["false alarms", *CHANGES], Counter(), Counter()

    def show(title, found, tried):
        print_row(title, *(f"{found[n]} of {tried[n]}" if tried[n] else "" for n in names))

    print_header("table", *names)
    for name, about in json.loads((arguments.folder / "index.json").read_text()).items():
        table, found, tried = read_table(arguments.folder / f"{name}.csv"), Counter(), Counter()
        table = table.filter(pl.col(about["target"]).is_not_null())
        for seed in range(arguments.runs):
            run(table, about["target"], arguments.model, seed, found, tried)
        show(name, found, tried)
        all_found, all_tried = all_found + found, all_tried + tried
    show("all", all_found, all_tried)


if __name__ == "__main__":
    main()
