import zipfile
from datetime import date, datetime, time, timedelta

import fastexcel
import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from minrisk import read_table
from minrisk.errors import MinriskError, MinriskWarning
from minrisk.files import limits, open_table, write_table
from minrisk.files.formats import xlsx
from minrisk.files.formats.reader import File
from tests.files.helpers import levels, row_numbers, values, workbook


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def test_a_table_below_a_title_and_above_a_total(path):
    rows = [
        [],
        [None, "Loans"],
        [None, "id", "pay", "opened", "ok"],
        [None, "00123", 0.1234567890123, date(2024, 3, 1), True],
        [],
        [None, 7, "n/a", datetime(2024, 3, 2), False],
        [None, 8, "#N/A", None, False],
        [None, "Total", 0.12],
    ]
    with pytest.warns(MinriskWarning, match="row 8: left out 'Total'"):
        batch = open_table([workbook(path, loans=rows)]).read()
    assert batch.frame.columns == ["id", "pay", "opened", "ok"]
    assert row_numbers(batch) == [4, 6, 7]
    assert levels(batch, "id") == ["00123", "7", "8"]
    assert values(batch.numbers("pay")) == [0.1234567890123, None, None]
    assert levels(batch, "opened") == ["2024-03-01", "2024-03-02", None]
    assert levels(batch, "ok") == ["true", "false", "false"]


def test_a_true_number_is_safe_beside_decimal_commas(path):
    batch = open_table([workbook(path, s=[["x"], [1.234], ["2,5"]])]).read()
    assert values(batch.numbers("x")) == [1.234, 2.5]


def test_a_loss_matrix_with_numbers_for_classes(path):
    assert open_table([workbook(path, s=[[None, 0, 1], [0, 0, 5], [1, 1, 0]])]).columns == [
        "",
        "0",
        "1",
    ]


def test_choosing_a_sheet(path):
    workbook(path, Blank=[], Notes=[["Read me"]], Loans=[["pay", "outcome"], [1, "good"]])
    assert open_table([path], sheet="notes").columns == ["Read me"]
    assert open_table([path], expect=["Outcome"]).columns == ["pay", "outcome"]
    with pytest.raises(MinriskError, match=r"several sheets: 'Notes', 'Loans'. Choose one"):
        open_table([path])
    with pytest.raises(MinriskError, match=r"no sheet 'Lones'. Did you mean 'Loans'"):
        open_table([path], sheet="Lones")
    with pytest.raises(MinriskError, match="is empty"):
        open_table([path], sheet="Blank")


def test_two_sheets_that_both_fit_are_not_guessed_between(path):
    workbook(path, train=[["x", "y"], [1, 2]], test=[["x", "y"], [3, 4]])
    with pytest.raises(MinriskError, match="several sheets"):
        open_table([path], expect=["y"])


def test_a_far_cell_counts_only_if_it_is_filled(path):
    book = openpyxl.load_workbook(workbook(path, s=[["x", "y"], [1, 2]]))
    book.active["XFD1048576"].number_format = "0.00"
    book.save(path)
    assert len(open_table([path]).read()) == 1
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(MinriskError, match="reaches column XFD and row 1,048,576"):
        open_table([path])


def test_the_unpacked_size_is_limited(path, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1 << 20)
    with zipfile.ZipFile(workbook(path, s=[["x"]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * (2 << 20))
    with pytest.raises(MinriskError, match="unpacks to more than 1 MB"):
        open_table([path])


def test_another_archive_is_named(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data.csv", "a,b\n")
    with pytest.raises(MinriskError, match=r"zip archive, but not an .xlsx workbook"):
        open_table([path])


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_times_and_durations(epoch, path):
    rows = [
        (time(6, 30), timedelta(hours=4), date(1906, 3, 1)),
        (time(0), timedelta(days=70, seconds=1), date(1907, 3, 1)),
        (None, timedelta(hours=-2), None),
    ]
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in [("at", "wait", "born"), *rows]:
        book.active.append(row)
    book.save(path)
    assert read_table(path).rows() == rows
    with write_table(path.with_name("out.xlsx")) as writer:
        writer.write(open_table([path]).read())
    assert read_table(path.with_name("out.xlsx")).rows() == rows


def test_a_merged_cell_fills_its_range(path):
    rows = [["Trial"], ["arm", "a", "b"], ["old", 1.5, 2], [None, None, 3], ["Later"], ["new", 4]]
    book = openpyxl.load_workbook(workbook(path, notes=[], data=rows))
    for cells in ("A1:C1", "A3:A4", "B3:B4", "A5:C5", "B6:C6"):
        book["data"].merge_cells(cells)
    book.save(path)
    assert read_table(path).rows() == [
        ("old", 1.5, 2),
        ("old", 1.5, 3),
        ("Later", None, None),
        ("new", 4, 4),
    ]


def test_a_header_of_two_rows(path):
    rows = [
        ["id", "Rank", None, "y"],
        [None, "A", "B"],
        *([i, 1, 2, "ab"[i % 2]] for i in range(4)),
    ]
    with pytest.warns(MinriskWarning, match="row 2: took 'A', 'B' for a further row"):
        frame = read_table(workbook(path, s=rows))
    assert (frame.columns, len(frame)) == (["id", "Rank A", "Rank B", "y"], 4)


def test_a_sheet_without_a_header(path):
    workbook(path, s=[[], [None, 5.1, "red"], [None, 4.8, "red"]])
    with pytest.raises(MinriskError, match="no header: row 2"):
        open_table([path], expect=["red"])
    assert read_table(path, header=False).to_dicts()[0] == {"1": 5.1, "2": "red"}


def test_text_that_reads_in_two_ways_is_named(path):
    workbook(path, s=[["x", "y"], ["8.810", 1.125], [2.125, "n/a"]])
    batch = open_table([path]).read()
    with pytest.raises(MinriskError, match=r"row 2, column 'x': '8\.810' .* --decimal"):
        batch.numbers("x")
    assert values(batch.numbers("y")) == [1.125, None]
    assert read_table(path, decimal=",").rows() == [(8810, 1.125), (2.125, None)]
    with pytest.warns(MinriskWarning, match="taken to separate thousands"):
        assert read_table(workbook(path, s=[["x"], ["8,810"]])).item() == 8810


@pytest.mark.parametrize(
    "notes",
    [
        [["y", "the outcome"], ["x", "the size"]],
        [["About"], ["Source", "a shop"], ["y", "the outcome"], ["Owner", "the shop"]],
    ],
)
def test_notes_on_the_columns_are_no_table(notes, path):
    workbook(path, Notes=notes, Data=[["x", "y"], [1, 2]])
    assert open_table([path], expect=["y"]).columns == ["x", "y"]


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#GETTING_DATA", "#FIELD!"])
def test_a_newer_error_is_a_missing_cell(error, path):
    book = openpyxl.load_workbook(workbook(path, s=[["x", "y"], [1, "#A!"], [error, "b"]]))
    book.active["A3"].data_type = "e"
    book.save(path)
    assert read_table(path).rows() == [(1, "#A!"), (None, "b")]


def test_a_stray_far_cell_takes_no_room(path):
    book = openpyxl.load_workbook(workbook(path, s=[[], ["x", "y"], [1, "a"], [2], [], [3, "b"]]))
    book.active.merge_cells("B3:B4")
    book.active["AC1000000"] = "oops"
    book.save(path)
    sheet = fastexcel.read_excel(xlsx.read_workbook(File(str(path)))[0]).load_sheet(
        0, header_row=None
    )
    assert (sheet.height, sheet.width) == (5, 3)
    with pytest.warns(MinriskWarning, match="row 1000000: left out 'oops'"):
        batch = open_table([path]).read()
    assert (batch.frame.rows(), row_numbers(batch)) == ([(1, "a"), (2, "a"), (3, "b")], [3, 4, 6])
