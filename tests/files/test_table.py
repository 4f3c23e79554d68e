import gzip
import io
import pickle
import subprocess
import sys

import polars as pl
import pytest

from minrisk.errors import MinriskError
from minrisk.files import Batch, open_table
from tests.files.helpers import levels, row_numbers, values, workbook

FRAME = pl.DataFrame({"n": range(60), "label": ["a", "b", "c"] * 20})
SAVERS = {
    "csv": FRAME.write_csv,
    "csv.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_csv().encode())),
    "parquet": FRAME.write_parquet,
    "jsonl": FRAME.write_ndjson,
    "xlsx": lambda path: workbook(path, data=[FRAME.columns, *FRAME.rows()]),
}


@pytest.fixture(params=SAVERS)
def saved(request, tmp_path, small_batches):
    path = tmp_path / f"data.{request.param}"
    SAVERS[request.param](path)
    return path


def test_parts_travel_and_give_the_same_batches(saved):
    opened = open_table([saved])
    whole = list(opened.batches())
    parts = pickle.loads(pickle.dumps(opened.parts()))
    assert (len(parts) > 1) == (saved.suffix not in (".gz", ".xlsx"))
    pieces = [batch for part in parts for batch in part.batches()]
    assert [(b.frame.rows(), row_numbers(b)) for b in pieces] == [
        (b.frame.rows(), row_numbers(b)) for b in whole
    ]
    assert values(Batch.concat(pieces).numbers("n")) == list(range(60))
    done = [batch.done for batch in whole]
    assert (done, done[-1]) == (sorted(done), 1)


def test_one_column_leads_back_to_full_rows(saved):
    opened = open_table([saved])
    for _ in range(2):
        for narrow, full in zip(list(opened.batches(["LABEL"])), opened.batches(), strict=True):
            assert narrow.frame.equals(full.frame[["label"]])
            chosen = [len(full) - 1, 0]
            rows = pickle.loads(pickle.dumps(narrow.full_rows(chosen)))
            assert rows.frame.equals(full.frame[chosen])
            assert rows.where(0) == full.where(chosen[0])
            assert narrow.full_rows([]).frame.shape == (0, 2)


def test_standard_input_can_be_read_twice(saved, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved.read_bytes())))
    opened = open_table(["-"])
    assert len(opened.read()) == len(opened.read()) == 60
    assert opened.read().where(0).startswith("standard input, row")


def test_a_file_cut_short_is_named_or_read_as_far_as_it_goes(saved):
    saved.write_bytes(saved.read_bytes()[:-9])
    if saved.suffix == ".csv":
        with pytest.warns(UserWarning, match="1 cell where the header has 2"):
            open_table([saved]).read()
    else:
        with pytest.raises(MinriskError, match=saved.name):
            open_table([saved]).read()


def test_a_folder_of_unlike_files_lines_up(tmp_path):
    (tmp_path / "part2.csv").write_text("net pay,label\n1.5,a\n")
    (tmp_path / "part10.csv").write_text("Label;Net_Pay\nb;2,5\n")
    pl.DataFrame({"LABEL": ["c"], "netpay": [3]}).write_parquet(tmp_path / "part11.parquet")
    for stray in ("_SUCCESS", ".part1.csv", "~$part.xlsx", "README.txt"):
        (tmp_path / stray).write_text("not a table")
    opened = open_table([tmp_path])
    batch = Batch.concat(batch.full_rows([0]) for batch in opened.batches(["label"]))
    assert opened.columns == batch.frame.columns == ["net pay", "label"]
    assert (values(batch.numbers("net pay")), levels(batch, "label")) == ([1.5, 2.5, 3], [*"abc"])


def test_other_differences_are_named(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "b.csv").write_text("x,z\n1,2\n")
    with pytest.raises(
        MinriskError, match=r"b.csv must have .*a.csv, but it lacks 'y' and adds 'z'"
    ):
        open_table([tmp_path])


def test_nothing_to_read(tmp_path):
    with pytest.raises(MinriskError, match=r"Cannot read .*gone.csv: No such file"):
        open_table([tmp_path / "gone.csv"])
    with pytest.raises(MinriskError, match="has no CSV"):
        open_table([tmp_path])


def test_a_file_that_changes_between_passes_is_named(table, tmp_path):
    opened = table("a,b\n1,2\n")
    opened.read()
    (tmp_path / "data.csv").write_text("a,b\n1,2\n3,4\n")
    with pytest.raises(MinriskError, match="changed while it was being read"):
        opened.read()


def test_pandas_index_is_nameless_in_parquet_as_in_csv(tmp_path):
    FRAME.to_pandas().iloc[[3, 1, 2]].to_parquet(tmp_path / "[a].parquet")
    assert open_table([tmp_path / "[a].parquet"]).columns == ["n", "label", ""]


def test_heavy_libraries_load_only_when_needed():
    script = (
        "import sys, minrisk.cli.options.reading; assert 'polars' not in sys.modules;"
        "import minrisk.files;"
        "assert not {'fastexcel', 'xlsxwriter', 'charset_normalizer'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
