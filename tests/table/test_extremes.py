"""What keeps time and memory down with many classes or columns. benchmarks/ has the figures."""

import json
from pathlib import Path

import numpy as np
import polars as pl

from minrisk.columns.batch import Batch
from minrisk.files.writing.writer import Writer
from minrisk.table.decide import output
from minrisk.table.features.kinds import guess_schema
from minrisk.table.learn.term_selection import sample_size
from minrisk.table.model.hyperparameters import Hyperparameters


def test_added_columns_are_written_in_stretches_that_keep_the_rows_whole(minrisk, monkeypatch):
    rows = [{"x": n / 4, "tags": [n], "y": f"c{n % 8}"} for n in range(64)]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    minrisk(*"fit rows.jsonl --target y --ignore tags --model naive -o model.json".split())
    whole, sizes, write = minrisk("decide", "model.json", "rows.jsonl").out, [], Writer.write

    def noting(self, batch, added):
        sizes.append(added.height * added.width)
        write(self, batch, added)

    monkeypatch.setattr(output, "_ADDED_AT_ONCE", 100)
    monkeypatch.setattr(Writer, "write", noting)
    found = minrisk("decide", "model.json", "rows.jsonl").out
    assert (max(sizes), sum(sizes)) == (100, 640)
    for line, expected in zip(found.splitlines(), whole.splitlines(), strict=True):
        assert line.partition('"risk"')[0] == expected.partition('"risk"')[0]


def test_plain_numbers_are_not_first_read_as_levels(monkeypatch):
    read, levels = [], Batch.levels
    monkeypatch.setattr(Batch, "levels", lambda self, name: read.append(name) or levels(self, name))
    frame = pl.DataFrame({"a": [None, "-1.5", "NA", "2"], "code": ["12", "007", "12", "007"]})
    schema = guess_schema(Batch(frame), frame.columns, True, {})
    assert (schema.used, set(read)) == ({"a": "number", "code": "category"}, {"code"})


def test_the_evidence_that_is_stacked_stays_small_at_the_limit_on_classes():
    assert sample_size(1_000, Hyperparameters()) * 1_000 * np.dtype(float).itemsize <= 16e6
