from datetime import date, datetime

import polars as pl
import pytest

from minrisk import Loss, MinriskError, read_loss, read_table
from tests.files.helpers import workbook

GERMAN = """Loans
zip;pay;n;born;seen;member;note
00123;1.250,5;1;04.08.1958;2024-03-01 06:30:07;TRUE;7
45678;NA;?;04.08.45;;false; lots
"""


def test_columns_are_typed_and_codes_kept(tmp_path):
    (tmp_path / "a.csv").write_text(GERMAN)
    frame = read_table(tmp_path / "a.csv")
    assert frame.rows() == [
        ("00123", 1250.5, 1, date(1958, 8, 4), datetime(2024, 3, 1, 6, 30, 7), True, "7"),
        ("45678", None, None, date(1945, 8, 4), None, False, "lots"),
    ]
    assert (frame["n"].dtype, frame["born"].dtype) == (pl.Int64, pl.Date)
    book = workbook(tmp_path / "a.xlsx", data=[frame.columns, *frame.rows()])
    assert read_table([book, tmp_path / "a.csv"]).equals(pl.concat([frame, frame]))


def test_arguments_settle_what_a_file_leaves_open(tmp_path):
    (tmp_path / "a.csv").write_text("a;b\n1.250;01/02/2024\n")
    with pytest.raises(MinriskError, match="decimal"):
        read_table(tmp_path / "a.csv")
    frame = read_table(str(tmp_path / "a.csv"), decimal=",", date_order="mdy")
    assert frame.row(0) == (1250, date(2024, 1, 2))


def test_a_loss_is_read_by_the_grammar_of_typed_costs(tmp_path):
    (tmp_path / "m.csv").write_text("true,a,b\na,0,25%\nb,fee*1/2,0\n")
    expected = Loss({"a": {"a": 0, "b": 0.25}, "b": {"a": "fee*0.5", "b": 0}})
    assert read_loss(tmp_path / "m.csv") == expected
    assert Loss({"a": {"a": "0", "b": "25%"}, "b": {"a": "50%*fee", "b": "$0"}}) == expected
