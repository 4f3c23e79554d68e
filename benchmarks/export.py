"""Whether exports give minrisk's answers on the public tables, and how long they take.

python benchmarks/export.py ../shared/data/tables
"""

import argparse
import json
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from measuring import print_header, print_row, timed

from minrisk import BayesClassifier, read_table
from minrisk.table.model.model import MODELS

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
    return f"{gap:.0e}", unlike.sum(), f"{path.stat().st_size / 1e6:.2f} MB", f"{seconds:.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--models", nargs="+", default=MODELS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    index = json.loads((arguments.folder / "index.json").read_text())
    measures = "largest gap", "other decisions", "size", "time"
    print_header(
        "Table", "Model", *(f"{each} {m}" for each in ("ONNX", "DuckDB") for m in measures)
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.tables or index:
            table = read_table(arguments.folder / f"{name}.csv").sample(
                fraction=1, shuffle=True, seed=0
            )
            cut, target = min(len(table) // 5, TESTED_ROWS), index[name]["target"]
            for model in arguments.models:
                clf = BayesClassifier(model, index[name].get("loss")).fit(table[cut:], target)
                rows = table[:cut].drop(target)
                found = (measured(clf, rows, Path(folder, f"model.{each}")) for each in RUNTIMES)
                print_row(name, model, *(cell for cells in found for cell in cells))


if __name__ == "__main__":
    main()
