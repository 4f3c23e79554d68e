"""Tables larger than memory: time and peak memory beside Polars, and a small cluster.

python benchmarks/streaming.py ../shared/data/tables/adult.csv --target income

Rows are drawn from the table, with replacement, into CSV files in a temporary folder.
"""

import argparse
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster
from measuring import duration, print_header, print_row, process, timed

from minrisk.files import open_table
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.files import labelled_partition
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.learn import fit
from minrisk.table.model import store

MINRISK = (sys.executable, "-m", "minrisk")
# Parses every cell and keeps none.
STREAM = """
import sys, polars
for _ in polars.scan_csv(sys.argv[1]).collect_batches():
    pass
"""


def write_rows(table, millions, path):
    """Whole numbers of many values are nudged, since a model would boost on copies only once."""
    nudged = [c.name for c in table if c.dtype.is_integer() and c.n_unique() > 1_000]
    random = np.random.default_rng(0)
    with open(path, "wb") as file:
        for seed in range(millions):
            rows = table.sample(1_000_000, with_replacement=True, seed=seed)
            rows = rows.with_columns(pl.col(nudged) + random.integers(10_000, size=len(rows)))
            rows.write_csv(file, include_header=not seed)


def fitting(path, target, model):
    return (*MINRISK, "fit", path, "--target", target, "-o", model)


def best_of_two(*command):
    return min(process(*command) for _ in range(2))


def one_machine(paths, target, model):
    print_header("Job", *(f"{millions} million rows" for millions in paths), "Time", "Memory")
    jobs = {
        "Polars, only reading": lambda path: (sys.executable, "-c", STREAM, path),
        "`fit --model naive`": lambda path: (*fitting(path, target, model), "--model", "naive"),
        "`fit`": lambda path: fitting(path, target, model),
        "`decide`": lambda path: (*MINRISK, "decide", model, path, "-o", f"{path}.out.csv"),
    }
    for name, command in jobs.items():
        runs = [best_of_two(*command(path)) for path in paths.values()]
        cells = (f"{duration(seconds)}, {peak:,.0f} MB" for seconds, peak in runs)
        print_row(name, *cells, *(f"{b / a:.2f}×" for a, b in zip(*runs, strict=True)))


def cluster(path, target, model):
    """Without boosting, which is done on the client and so shows nothing of the workers."""
    print_header("Workers, of one thread each", "`fit --model counts --scheduler`")
    for workers in (1, 2):
        with (
            LocalCluster(
                host="127.0.0.1",
                protocol="tcp://",
                processes=True,
                dashboard_address="127.0.0.1:0",
                n_workers=workers,
                threads_per_worker=1,
            ) as local,
            Client(local),
        ):
            command = *fitting(path, target, model), "--model", "counts"
            seconds, _ = best_of_two(*command, "--scheduler", local.scheduler_address)
        print_row(workers, duration(seconds))


def traffic(path, target, model):
    """What a worker is sent for one partition, and what it sends back."""
    table = open_table([path], expect=[target])
    parts, cutting = timed(table.parts)
    columns = [column for column in table.columns if column != target]
    source = Dataset([labelled_partition(parts[0], target)], columns, target, spelled=True)
    census = ClassCounts.of(source)
    counts = fit.count(store.load(model), source, census)
    print_header("Partitions", "Finding them", "Rows in each", "Bytes read", "Sent", "Sent back")
    sizes = (parts[0].piece.length, len(pickle.dumps(parts[0])), len(pickle.dumps(counts)))
    print_row(len(parts), duration(cutting), *(f"{n:,}" for n in (census.rows.sum(), *sizes)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--target", required=True)
    arguments = parser.parse_args()
    table = pl.read_csv(arguments.table)
    with tempfile.TemporaryDirectory() as folder:
        paths = {millions: Path(folder, f"{millions}.csv") for millions in (1, 10)}
        for millions, path in paths.items():
            write_rows(table, millions, path)
        model = Path(folder, "model.json")
        one_machine(paths, arguments.target, model)
        cluster(paths[10], arguments.target, model)
        traffic(paths[10], arguments.target, model)


if __name__ == "__main__":
    main()
