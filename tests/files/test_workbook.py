import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from minrisk.errors import MinriskError, MinriskWarning
from minrisk.files import limits, open_table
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
