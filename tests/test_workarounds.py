"""Each test shows a library's flaw that we work around. Once one fails, what it names can go."""

import os
import subprocess
import sys
from datetime import time
from types import SimpleNamespace

import fastexcel
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from charset_normalizer import from_bytes

from tests.test_compiled import KERNEL


def run(*arguments, **variables):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("POLARS_")}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=clean | variables, capture_output=True, text=True)


FORKING = """
import os, signal, polars as pl
work = pl.DataFrame({"a": ["x", "y"] * 1000}).lazy().group_by("a").len().collect
work()
if not os.fork():
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(3)
    work()
    os._exit(0)
print(os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGALRM)
"""


@pytest.mark.slow
def test_polars_hangs_after_a_fork():
    """columns/forked.py"""
    assert run("-c", FORKING).stdout == "True\n"


def test_polars_refuses_a_zone_that_is_an_offset(tmp_path):
    """`allow_offsets` and `in_zone` in columns/arrow.py"""
    pd.DataFrame({"at": pd.to_datetime(["1970-01-01T11:30+05:30"])}).to_parquet(tmp_path / "a")
    done = run("-c", "import sys, polars; polars.read_parquet(sys.argv[1])", tmp_path / "a")
    assert done.returncode
    assert "+05:30" in done.stderr


def test_polars_leaves_a_period_of_pandas_as_a_count(tmp_path):
    """`_starts` in columns/arrow.py"""
    pd.DataFrame({"p": pd.PeriodIndex(["1970-03"], freq="M")}).to_parquet(tmp_path / "a")
    assert pl.read_parquet(tmp_path / "a")["p"].to_list() == [2]


def test_polars_refuses_nan_and_unlike_types_in_json():
    """`_NOT_FINITE` and `_keys` in files/formats/jsonlines.py"""
    for lines in (b'{"a": NaN}', b'{"a": 1}\n{"a": [1]}'):
        with pytest.raises(pl.exceptions.PolarsError):
            pl.read_ndjson(lines)


@pytest.mark.slow
def test_numba_fails_on_a_damaged_cache(tmp_path):
    """`_ForgivingCache` in compiled.py"""
    plain = "import numba; kernel = numba.njit(cache=True)"
    script, cache = tmp_path / "script.py", str(tmp_path / "cache")
    script.write_text(KERNEL.replace("from minrisk.compiled import kernel", plain))
    assert run(script, NUMBA_CACHE_DIR=cache).returncode == 0
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    assert "EOFError" in run(script, NUMBA_CACHE_DIR=cache).stderr


def sheet_with(path, place, value, kind):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[place] = "a", value
    book.active[place].data_type = kind
    book.save(path)
    return fastexcel.read_excel(path).load_sheet(0, header_row=None)


def test_fastexcel_refuses_a_newer_error(tmp_path):
    """`_NEW_ERROR` in files/formats/xlsx.py"""
    with pytest.raises(fastexcel.FastExcelError, match="SPILL"):
        sheet_with(tmp_path / "a.xlsx", "A2", "#SPILL!", "e")


def test_fastexcel_fills_the_gaps_between_cells(tmp_path):
    """`Sheet.sparse` in files/formats/xlsx.py"""
    assert sheet_with(tmp_path / "a.xlsx", "CV1000", "b", "s").to_polars().shape == (1000, 100)


def test_pyreadstat_drops_a_durations_days(tmp_path):
    """`_TIMES` in files/formats/stats.py"""
    frame, path = pd.DataFrame({"t": [26 * 3600.0]}), str(tmp_path / "a.sav")
    pyreadstat.write_sav(frame, path, variable_format={"t": "TIME8"})
    assert pyreadstat.read_sav(path)[0]["t"][0] == time(2)


def test_charset_normalizer_takes_utf_8_for_another_encoding():
    """The first step of `_detect_encoding` in files/formats/text.py"""
    tables = [f"a,b\n{'x,2' * rows}\n{cell},1\n".encode() for rows in (1, 50) for cell in "€▶é"]
    guesses = [from_bytes(table, cp_isolation=["utf_8", "cp1252"]).best() for table in tables]
    assert "cp1252" in [guess and guess.encoding for guess in guesses]


def test_httptools_drops_the_body_behind_an_offer_to_upgrade():
    httptools, bodies = pytest.importorskip("httptools"), []
    parser = httptools.HttpRequestParser(SimpleNamespace(on_body=bodies.append))
    head = b"POST / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\n"
    with pytest.raises(httptools.HttpParserUpgrade):
        parser.feed_data(head + b"{}")
    assert not bodies
