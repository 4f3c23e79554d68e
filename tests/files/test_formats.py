"""ARFF, the statistics packages, partitioned folders, and Parquet's rarer types."""

import pickle
import subprocess
import sys
from datetime import date, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from minrisk import MinriskError, read_table
from minrisk.files import Batch, limits, open_table
from tests.files.helpers import values

ARFF = """% Made up
@RELATION\tmy picnic
@ATTRIBUTE\t'the sky'\t{clear, 'part cloud', wét}
@attribute heat integer [0, 50]
@attribute grade{1,2}
@attribute seen date "yyyy-MM-dd"
@attribute note string
@data
'part cloud', 21.5, 2, 2024-03-01, 'it\\'s, fine'
% a remark
wét,?,1,?,?
{1 3, 3 2024-03-02, 4 x}
"""


def test_arff(tmp_path):
    (path := tmp_path / "a.txt").write_text("\ufeff" + ARFF, "utf-8", newline="\r\n")
    frame = read_table(path)
    assert frame.columns == ["the sky", "heat", "grade", "seen", "note"]
    assert frame.rows() == [
        ("part cloud", 21.5, "2", date(2024, 3, 1), "it's, fine"),
        ("wét", None, "1", None, None),
        ("clear", 3, "1", date(2024, 3, 2), "x"),
    ]
    assert frame["grade"].dtype == pl.Categorical
    (part,) = pickle.loads(pickle.dumps(open_table([path]).parts()))
    assert values(next(part.batches(["heat"])).numbers("heat")) == [21.5, None, 3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("wét,?", "100%,?", "line 11: Data value 100% not found"),
        ("wét,?,1,", "wét,", "line 11"),
        ("21.5", "hot", "line 9"),
        ("note string", "bag relational", "line 7"),
        ("@data", "", "as ARFF"),
    ],
)
def test_a_broken_arff_file_is_named(old, new, message, table):
    with pytest.raises(MinriskError, match=message):
        table(ARFF.replace(old, new))


SURVEY = pd.DataFrame(
    {
        "sex": [1.0, 2.0, None],
        "mood": [1, 2, 3],
        "pay": [1.125, None, 3],
        "town": ["Ås", "", "Rome"],
    }
).assign(seen=date(2024, 3, 1))
LABELS = {"sex": {1: "male", 2: "female"}, "mood": {1: "low", 3: "high"}}


@pytest.mark.parametrize(
    ("write", "options"),
    [("sav", {}), ("sav", {"compress": True}), ("dta", {}), ("dta", {"version": 12})],
)
def test_values_are_read_as_their_labels(write, options, tmp_path):
    survey = SURVEY.replace("Ås", "As") if "version" in options else SURVEY
    write = getattr(pyreadstat, f"write_{write}")
    write(survey, str(tmp_path / "a"), variable_value_labels=LABELS, **options)
    assert read_table(tmp_path / "a").rows() == [
        ("male", "low", 1.125, survey["town"][0], date(2024, 3, 1)),
        ("female", "2", None, None, date(2024, 3, 1)),
        (None, "high", 3, "Rome", date(2024, 3, 1)),
    ]


@pytest.mark.parametrize(
    ("write", "program"), [("xport", "SAS"), ("sas7bdat", "SAS"), ("por", "SPSS"), ("dta", "Stata")]
)
def test_other_statistics_files(write, program, tmp_path, monkeypatch):
    getattr(pyreadstat, f"write_{write}")(SURVEY[["sex", "pay"]], str(path := tmp_path / "a"))
    assert read_table(path).rows() == [(1, 1.125), (2, None), (None, 3)]
    monkeypatch.setattr(limits, "SHEET_CELLS", 1)
    with pytest.raises(MinriskError, match="over 1 cells"):
        read_table(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(MinriskError, match=f"as {program}; it may be damaged"):
        read_table(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(MinriskError, match=rf"file of {program}.* pip install '\.\[stats\]'"):
        read_table(path)


def test_the_folders_of_a_partitioned_table_are_columns(tmp_path):
    frame = pl.DataFrame(
        {"x": [1, 2, 3], "region": ["a/b c", None, "d=e"], "year": [2023, 2024, 2024]}
    )
    folder = tmp_path / "run=7" / "hv"
    pq.write_to_dataset(frame.to_arrow(), folder, partition_cols=["region", "year"])
    assert read_table(folder).sort("x").equals(frame)
    parts = pickle.loads(pickle.dumps(open_table([f"{folder}/"]).parts()))
    narrow = [batch for part in parts for batch in part.batches(["year"])]
    assert {tuple(batch.frame.columns) for batch in narrow} == {("year",)}
    whole = Batch.concat(batch.full_rows([0]) for batch in narrow)
    assert whole.frame.sort("x").row(0) == (1, "a/b c", "2023")

    frame.write_parquet(tmp_path / "own", partition_by="year")  # which keeps the column too
    assert read_table(tmp_path / "own").sort("x").equals(frame)


@pytest.mark.parametrize("frequency", ["M", "Q", "Q-MAR", "Y", "W", "W-WED", "D", "h", "min"])
def test_a_period_is_its_start(frequency, tmp_path):
    periods = pd.PeriodIndex(["1960-05-17", "2024-03-01", None], freq=frequency)
    pd.DataFrame({"p": periods}).to_parquet(tmp_path / "a")
    days = [(start - datetime(1970, 1, 1)).days for start in periods.start_time[:2]]
    assert values(open_table([tmp_path / "a"]).read().dates("p")) == [*days, None]


def test_old_dates_from_spark(tmp_path):
    moments = [datetime(1500, 1, 1), datetime(2024, 3, 1, 6), datetime(9999, 12, 31)]
    table = pa.table({"d": pa.array(moments, pa.timestamp("us")), "n": [1, 2, 3]})
    pq.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(tmp_path / "a")["d"].to_list() == moments


@pytest.mark.parametrize(
    "source",
    [
        "minrisk.read_table(path)",
        "pq.read_table(path)",
        "pd.read_parquet(path, dtype_backend='pyarrow')",
    ],
)
def test_a_zone_that_is_an_offset(source, tmp_path):
    """In a new process each, since Polars' setting for these zones stays once it is made."""
    pd.DataFrame({"at": pd.to_datetime(["1970-01-01T11:30+05:30"])}).to_parquet(tmp_path / "a")
    script = (
        "import sys, minrisk, pandas as pd, pyarrow.parquet as pq; path = sys.argv[1];"
        "from minrisk.table.data.in_memory import in_memory;"
        f"print(in_memory({source}).cut(range(1)).dates('at')[0])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "a"]).strip() == b"[0.25]"
    )
