"""Whether exports give minrisk's answers on the public tables, and how long they take.

python benchmarks/export.py ../shared/data/tables
"""

import argparse
import json
import sys
import tempfile
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from measuring import print_header, print_row, timed

from minrisk import BayesClassifier, read_table
from minrisk.table.settings import MODELS

sys.path.append(str(Path(__file__).parents[1]))
from tests.export import engines

TESTED_ROWS = 500
RUNTIMES = {"onnx": engines.onnxruntime, "sql": engines.duckdb}


def measured(clf, rows, path):
    clf.export(path)
    expected = clf.decide(rows, risks=True)
    (decisions, _, probabilities), seconds = timed(partial(RUNTIMES[path.suffix[1:]], path, rows))
    risks = np.sort(expected.select("^risk_.*$").to_numpy())
    unlike = (np.array(decisions) != expected["decision"].to_numpy()) & (
        risks[:, 1] - risks[:, 0] > 1e-9
    )
    gap = abs(probabilities - expected.select("^p_.*$").to_numpy()).max()
    return gap, unlike.sum(), path.stat().st_size / 1e6, seconds


def print_summary(results):
    """`results[model, runtime]` has what `measured` gives for each table."""
    spans = "Size in MB: median, most", "Seconds: median, most"
    print_header("Model", "Format", "Largest gap", "Other decisions", *spans)
    for (model, runtime), found in results.items():
        gaps, unlike, *costs = np.transpose(found)
        cells = (f"{np.median(each):.2f}, {each.max():.2f}" for each in costs)
        print_row(f"`{model}`", runtime.upper(), f"{gaps.max():.0e}", int(unlike.sum()), *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--models", nargs="+", default=MODELS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    index = json.loads((arguments.folder / "index.json").read_text())
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.tables or index:
            table = read_table(arguments.folder / f"{name}.csv").sample(
                fraction=1, shuffle=True, seed=0
            )
            cut, target = min(len(table) // 5, TESTED_ROWS), index[name]["target"]
            for model in arguments.models:
                clf = BayesClassifier(model, index[name].get("loss")).fit(table[cut:], target)
                rows = table[:cut].drop(target)
                for runtime in RUNTIMES:
                    path = Path(folder, f"model.{runtime}")
                    results[model, runtime].append(measured(clf, rows, path))
    print_summary(results)


if __name__ == "__main__":
    main()
