import gzip
import json
import os
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from minrisk.errors import MinriskError
from minrisk.files import Batch, open_table, write_table
from minrisk.files.writing import workbook as workbook_writing
from tests.files.helpers import levels, values, workbook

EXTENSIONS = ["csv", "tsv", "csv.gz", "xlsx", "parquet", "jsonl"]


def copy(opened, path):
    with write_table(path, opened) as writer:
        for batch in opened.batches():
            writer.write(batch, pl.DataFrame({"p": [0.1 + 0.2] * len(batch)}, {"p": pl.Float64}))
    return path


def sheet_cells(path):
    return list(openpyxl.load_workbook(path).active.values)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_format_reads_back(extension, table, tmp_path, small_batches):
    opened = table("^a$,note\n" + '00123," a,\n""b"" "\n' * 30)
    batch = open_table([copy(opened, tmp_path / f"out.{extension}")]).read()
    assert batch.frame.columns == ["^a$", "note", "p"]
    assert batch.frame[:, :2].rows() == [("00123", ' a,\n"b" ')] * 30
    assert values(batch.numbers("p")) == [0.1 + 0.2] * 30


@pytest.mark.parametrize("extension", EXTENSIONS[:-1])
def test_no_rows_still_give_a_header(extension, table, tmp_path):
    path = tmp_path / f"out.{extension}"
    assert open_table([copy(table("a,b\n"), path)]).columns == ["a", "b", "p"]
    with write_table(path, table("a,b\n")):
        pass
    assert open_table([path]).columns == ["a", "b"]


@pytest.mark.filterwarnings("ignore:Reading")
@pytest.mark.parametrize(
    ("content", "written", "encoding"),
    [
        ("a;b\r\né;1,50\r\n", "a;b;p\r\né;1,50;0,30000000000000004\r\n", "cp1252"),
        ("a\tb\né\t1\n", "a\tb\tp\né\t1\t0.30000000000000004\n", "utf-16"),
        ("sep=|\n|b\né|1\n", "sep=|\n|b|p\né|1|0.30000000000000004\n", "utf-8-sig"),
        ('a\tb\n"x" y\t=1\n', 'a\tb\tp\n"x" y\t=1\t0.30000000000000004\n', "utf-8"),
    ],
)
def test_text_is_saved_as_the_input_was(content, written, encoding, table, tmp_path):
    opened = table(content.encode(encoding))
    assert copy(opened, tmp_path / "out.csv").read_bytes() == written.encode(encoding)
    packed = copy(opened, tmp_path / "out.csv.gz").read_bytes()
    assert gzip.decompress(packed) == written.encode(encoding)


def test_a_letter_outside_the_inputs_encoding_is_named(table, tmp_path):
    opened = table("a,b\n1,2\n", encoding="cp1252")
    with (
        pytest.raises(MinriskError, match=r"Cannot write 'ř' .* cp1252"),
        write_table(tmp_path / "out.csv", opened) as writer,
    ):
        writer.write(opened.read(), pl.DataFrame({"decision": ["ř"]}))


def test_json_lines_keep_every_value(table, tmp_path, small_batches):
    lines = ['{"a": 1.10, "b": {"c": [null]}}', "{ }", '{"a": "007", "late": 1e2}']
    written = copy(table("\n".join(lines)), tmp_path / "out.jsonl").read_text().splitlines()
    assert written[0].startswith(lines[0][:-1])
    assert [*map(json.loads, written)] == [json.loads(line) | {"p": 0.1 + 0.2} for line in lines]


def test_a_workbook_keeps_its_values_and_types(tmp_path):
    rows = [
        ("id", "mixed", "day", "at", "ok"),
        ("00123", 1e-12, datetime(2024, 3, 1), time(6, 30), True),
        ("123", "123", datetime(2024, 3, 2, 6, 30), None, False),
        ("x", datetime(2024, 3, 1), None, time(7), True),
        ("y", True, datetime(2024, 3, 3), None, None),
    ]
    written = sheet_cells(
        copy(open_table([workbook(tmp_path / "in.xlsx", s=rows)]), tmp_path / "out.xlsx")
    )
    assert repr([row[:-1] for row in written]) == repr(rows)
    assert written[1][-1] == 0.1 + 0.2


def test_text_stays_text_in_a_workbook(table, tmp_path):
    texts = ["=1+1", "{=A1}", "http://example.org", "<r><t>&</t></r>"]
    path = copy(table("=a\n" + "\n".join(texts)), tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(path).active["A"]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [
        (t, "s", None) for t in ["=a", *texts]
    ]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_any_parquet_type_can_be_written(extension, tmp_path):
    cells = {
        "l": [[1]],
        "b": [b"\xff"],
        "t": [timedelta(1)],
        "n": [2**60 + 1],
        "d": [date(1850, 1, 2)],
    }
    pl.DataFrame(cells).write_parquet(tmp_path / "in.parquet")
    batch = open_table(
        [copy(open_table([tmp_path / "in.parquet"]), tmp_path / f"o.{extension}")]
    ).read()
    assert levels(batch, "n") + levels(batch, "d") == [str(2**60 + 1), "1850-01-02"]


def test_excels_limits_are_named(table, tmp_path, monkeypatch):
    with pytest.raises(MinriskError, match=r"32,767 characters in a cell \(.*row 2, column 'a'"):
        copy(table("a,b\n" + "x" * 40_000 + ",1\n"), tmp_path / "out.xlsx")
    monkeypatch.setattr(workbook_writing, "_ROWS", 3)
    with pytest.raises(MinriskError, match="at most 2 rows"):
        copy(table("a\n1\n2\n3\n"), tmp_path / "out.xlsx")
    assert os.listdir(tmp_path) == ["data.csv"]


def test_a_format_that_cannot_be_written_is_named(table, tmp_path):
    with pytest.raises(MinriskError, match="end the name with"):
        copy(table("a\n1\n"), tmp_path / "out.xls")


def test_standard_output_keeps_the_format(table, capfd):
    copy(table("\ufeffa;b\r\n\x1b;1,5\r\n"), None)
    assert capfd.readouterr().out == "a;b;p\n\x1b;1,5;0,30000000000000004\n"


def test_control_characters_do_not_reach_a_terminal(table, monkeypatch):
    screen, terminal = os.openpty()
    with open(terminal, "w") as stdout, open(screen, "rb", buffering=0) as shown:
        monkeypatch.setattr(sys, "stdout", stdout)
        copy(table("a\x07\tb\n\x1b[2J\t1\n"), "-")
        assert shown.read(100).startswith(b"a\\x07\tb\tp\r\n")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_an_interrupt_leaves_the_earlier_file(extension, tmp_path):
    path = tmp_path / f"out.{extension}"
    path.write_text("earlier")

    def interrupted():
        with write_table(path) as writer:
            writer.write(Batch(pl.DataFrame({"a": [1]})))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (path.read_text(), os.listdir(tmp_path)) == ("earlier", [path.name])


FULL_DISK = """
import resource, sys, numpy, polars
from minrisk.errors import MinriskError
from minrisk.files import Batch, write_table
from minrisk.files.writing import workbook as workbook_writing
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
for path in sys.argv[1:]:
    try:
        with write_table(path) as writer:
            for seed in range(20):
                writer.write(Batch(polars.DataFrame(numpy.random.default_rng(seed).random(300))))
    except MinriskError as error:
        print(error)
"""


def write_with_room(room, *paths):
    # With -B, since the limit would also cut short any bytecode that an import caches.
    command = [sys.executable, "-B", "-c", FULL_DISK.format(room=room), *paths]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("room", [1_000, 5_000, 20_000])
def test_a_full_disk_leaves_the_earlier_file(tmp_path, room):
    paths = [tmp_path / f"out.{extension}" for extension in EXTENSIONS]
    for path in paths:
        path.write_text("earlier")
    run = write_with_room(room, *paths)
    assert run.stderr == ""
    for path, line in zip(paths, run.stdout.splitlines(), strict=True):
        assert line.startswith(f"Cannot write {path}: ")
        assert "too large" in line
        assert path.read_text() == "earlier"
    assert len(os.listdir(tmp_path)) == len(paths)


def test_a_disk_that_fills_as_a_workbook_is_packed_gives_one_message(tmp_path):
    path = tmp_path / "out.xlsx"
    run = write_with_room(300_000, path)
    assert (run.stdout, run.stderr) == (f"Cannot write {path}: File too large.\n", "")
    assert not os.listdir(tmp_path)


def test_a_long_id_keeps_its_digits_in_a_workbook(tmp_path):
    card, short = 4_000_123_456_789_012, 400_012_345_678_901
    cells = {"id": [card, short], "float": [float(card), 1e20]}
    cells["exact"] = [Decimal("12345678901234.56"), Decimal("0.10")]
    with write_table(tmp_path / "o.xlsx") as writer:
        writer.write(Batch(pl.DataFrame(cells)))
    expected = [(str(card), str(card), "12345678901234.56"), (short, 1e20, 0.1)]
    assert sheet_cells(tmp_path / "o.xlsx")[1:] == expected


@pytest.mark.parametrize("source", ["csv", "ndjson"])
def test_no_text_becomes_a_formula_in_csv(source, table, tmp_path):
    formulas = ["=1+1", " =A1", "@m is 3: 2× towards bad", "-2+cmd|x!A0", "+SUM(1)", "- a note"]
    harmless = ["-1.5e3", "+44 (0)20 7946", "-5 km", "-", "=", "+ve", "@home", "a=b", None]
    cells = pl.DataFrame({"=a": formulas + harmless, "n": 1})
    opened = table(getattr(cells, f"write_{source}")())
    with write_table(tmp_path / "o.csv", opened) as writer:
        writer.write(opened.read(), cells.select(reason="=a"))
    written = pl.read_csv(tmp_path / "o.csv", infer_schema=False)
    inert = ["'" + cell for cell in formulas] + harmless
    assert written["reason"].to_list() == inert
    if source == "csv":  # copied as they were
        assert written["=a"].equals(cells["=a"])
    else:
        assert written["'=a"].to_list() == inert
