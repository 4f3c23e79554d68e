"""ARFF, the statistics packages, partitioned folders, and Parquet's rarer types."""

import pickle
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from string import ascii_lowercase

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from minrisk import MinriskError, read_table
from minrisk.files import Batch, limits, open_table
from tests.files.helpers import levels, values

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
        ("wét,?", "'100%',?", "line 11: '100%' is no value of 'the sky'"),
        ("{1 3,", "{5 3,", "line 12: a sparse row"),
        ("4 x}", "4}", "line 12: a sparse row"),
        ("?,?\n", "?,?,{2}\n", "line 11: the weights"),
        ("note string", "heat string", "'heat' is declared twice"),
        ("wét,?,1,", "wét,", "line 11"),
        ("21.5", "hot", "line 9"),
        ("note string", "bag relational", "line 7"),
        ("@data", "", "as ARFF"),
    ],
)
def test_a_broken_arff_file_is_named(old, new, message, table):
    with pytest.raises(MinriskError, match=message):
        table(ARFF.replace(old, new))


def arff(declared, *rows):
    return f"@relation r\n@attribute a {declared}\n@attribute n real\n@data\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("declared", "cell", "expected"),
    [
        ('date "dd/MM/yyyy"', "01/02/2024", date(2024, 2, 1)),
        ("date MM/dd/yyyy", "01/02/2024", date(2024, 1, 2)),
        ('DATE "yy-MM-dd"', "24-03-01", date(2024, 3, 1)),
        ('date "yy-MM-dd"', "68-03-01", date(1968, 3, 1)),
        ("date yyyyMM", "202403", date(2024, 3, 1)),
        (
            "date \"d MMM yyyy 'at' h:mm a\"",
            "'1 Mar 2024 at 6:30 PM'",
            datetime(2024, 3, 1, 18, 30),
        ),
        ('date "dd.MM.yyyy HH:mmZ"', "'01.03.2024 06:30+0100'", datetime(2024, 3, 1, 5, 30)),
        ("date % as in ISO", "2024-03-01T06:30:00", datetime(2024, 3, 1, 6, 30)),
        ("{NA, EU}", "NA", "NA"),
        ("{null,x}", "null", "null"),
        ("{'?', x}", "'?'", "?"),
        ("{a,\n b, % more\n c}", "c", "c"),
        ("{" + ", ".join(ascii_lowercase) + "} % {letters}", "z", "z"),
        ("string", r"'5\" \\ 100%\tx'", '5" \\ 100%\tx'),
    ],
)
@pytest.mark.parametrize("gap", [",", "\t", " , ", " "])
def test_arff_is_read_as_weka_reads_it(declared, cell, expected, gap, tmp_path):
    (path := tmp_path / "a.arff").write_text(arff(declared, f"{cell}{gap}1", f"?{gap}2 % none"))
    assert read_table(path).rows() == [(expected, 1), (None, 2)]


def test_a_declared_level_is_never_missing(table):
    batch = table(arff("{NA,null,x}", "NA,1", "null,", "?,2")).read()
    assert levels(batch, "a") == ["NA", "null", None]
    assert values(batch.numbers("n")) == [1, None, 2]


SPSS_1970 = (date(1970, 1, 1) - date(1582, 10, 14)).total_seconds()


@pytest.mark.parametrize(
    ("write", "shown", "stored", "expected"),
    [
        ("sav", "TIME8", 93_600, timedelta(hours=26)),
        ("sav", "DTIME11", -60.5, timedelta(seconds=-60.5)),
        ("sav", "TIME8", 23_400, time(6, 30)),
        ("sav", "MOYR8", SPSS_1970, date(1970, 1, 1)),
        ("sav", "QYR8", SPSS_1970, date(1970, 1, 1)),
        ("sav", "DATETIME20", SPSS_1970 + 90, datetime(1970, 1, 1, 0, 1, 30)),
        ("sav", "F8.2", 3, 3),
        ("xport", "TIME8.", 93_600, timedelta(hours=26)),
        ("xport", "MONYY7.", 31, date(1960, 2, 1)),
        ("xport", "YYMMDDN8.", -1, date(1959, 12, 31)),
        ("xport", "DATETIME20.", 90, datetime(1960, 1, 1, 0, 1, 30)),
        ("xport", "DATEGRP.", 3, 3),
        ("dta", "%tm", 770, date(2024, 3, 1)),
        ("dta", "%tmCCYY-NN", -1, date(1959, 12, 1)),
        ("dta", "%tq", 5, date(1961, 4, 1)),
        ("dta", "%th", 3, date(1961, 7, 1)),
        ("dta", "%tw", 53, date(1961, 1, 8)),
        ("dta", "%ty", 2024, date(2024, 1, 1)),
        ("dta", "%tdDD/NN/CCYY", 31, date(1960, 2, 1)),
        ("dta", "%tc", 1500, datetime(1960, 1, 1, 0, 0, 1, 500_000)),
        ("dta", "%tcHH:MM", 23_400_000, time(6, 30)),
    ],
)
def test_dates_and_durations_of_statistics_files(write, shown, stored, expected, tmp_path):
    frame, path = pd.DataFrame({"t": [float(stored), None], "n": [1, 2]}), tmp_path / "a"
    getattr(pyreadstat, f"write_{write}")(frame, str(path), variable_format={"t": shown})
    assert read_table(path)["t"].to_list() == [expected, None]


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/a", "Hudi"),
    ],
)
def test_a_folder_that_keeps_its_deleted_rows_is_refused(log, kind, tmp_path):
    pl.DataFrame({"x": [1], "year": [2024]}).write_parquet(tmp_path / "t", partition_by="year")
    (tmp_path / "t" / log).parent.mkdir()
    (tmp_path / "t" / log).touch()
    for folder in (".", "t", "t/year=2024/"):
        with pytest.raises(MinriskError, match=f"t is a table of {kind}"):
            read_table(f"{tmp_path}/{folder}")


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
