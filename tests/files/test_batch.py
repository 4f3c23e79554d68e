import pickle
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk.columns.numbers import read_numbers
from minrisk.columns.numerals import readings
from minrisk.errors import MinriskError, MinriskWarning
from minrisk.files import Batch
from tests.files.helpers import levels, row_numbers, values

MARCH_FIRST = (date(2024, 3, 1) - date(1970, 1, 1)).days


def column(cells, dtype=None):
    return Batch(pl.DataFrame({"x": pl.Series(cells, dtype=dtype)}))


@pytest.mark.parametrize(
    ("text", "number"),
    {
        " 12.5 ": 12.5,
        "+1e3": 1000,
        ".5": 0.5,
        "1,234": 1234,
        "1,234,567.5": 1234567.5,
        "12,34,567": 1234567,
        "1'234.5": 1234.5,
        "1\u202f234,5": 1234.5,
        "1.234,5": 1234.5,
        "0,125": 0.125,
        "-$1,200": -1200,
        "$-3": -3,
        "$ (3.50)": -3.5,
        "(€4)": -4,
        "12,50 EUR": 12.5,
        "5 kr.": 5,
        "7%": 0.07,
        "1.1 %": 0.011,
        "−2": -2,
        "30.5-": -30.5,
        "1,5E-3": 0.0015,
        "\uff11\uff12": 12,
    }.items(),
)
@pytest.mark.filterwarnings("ignore:.*taken to separate thousands")
def test_numbers_as_people_write_them(text, number):
    assert values(column([text]).numbers("x")) == [number]


@pytest.mark.parametrize(
    "text", ["abc", "1-2", "1 2", "1.2.3", "12,34,5", "inf", "1e999", "5kg", "10²", "(3", "3:4"]
)
def test_a_cell_that_is_no_number_is_a_misfit(text):
    reading = column(["1.5", text, None]).numbers("x")
    assert (values(reading), reading[1].tolist()) == ([1.5, None, None], [1])


@pytest.mark.parametrize("text", ["", " ", "NA", "n/a", "#N/A", "#DIV/0!", "NaN", "NULL", "\\N"])
def test_missing_markers(text):
    batch = column([text])
    assert batch.numbers("x")[1].size == batch.dates("x")[1].size == 0
    assert levels(batch, "x") == batch.texts("x").to_list() == [None]


@pytest.mark.parametrize("text", ["None", "?", "-", "."])
def test_some_markers_are_answers_among_words(text):
    batch = column([text])
    assert batch.numbers("x")[1].size == batch.dates("x")[1].size == 0
    assert levels(batch, "x") == [text]


@pytest.mark.parametrize(
    ("text", "days"),
    {
        "2024-03-01": 0,
        "2024/3/1": 0,
        "20240301": 0,
        "2024-03": 0,
        "01.03.2024": 0,
        "01.03.24": 0,
        "13/3/24": 12,
        "3/13/2024 6:00 PM": 12.75,
        "Wed 3/13/2024 12:00 am": 12,
        "1-Mar-24": 0,
        "01MAR2024": 0,
        "March 1st, 2024": 0,
        "Mar 2024": 0,
        "Mar-24": 0,
        "mar2024": 0,
        "2024-Mar": 0,
        "3/2024": 0,
        "Fri, 01 Mar 2024 06:00:00 GMT": 0.25,
        "2024-03-01 06:00:00": 0.25,
        "2024-03-01T06:00:00.000Z": 0.25,
        "2024-03-01T11:30+05:30": 0.25,
        "2024-03-01 01:00:00 -0500": 0.25,
        "2024年3月1日": 0,
    }.items(),
)
def test_dates_as_people_write_them(text, days):
    assert values(column([text]).dates("x")) == [MARCH_FIRST + days]


@pytest.mark.parametrize(
    "text", ["2024", "45352", "1.2.10", "2023-02-29", "may", "3/4", "20241301"]
)
def test_a_cell_that_is_no_date_is_a_misfit(text):
    assert column(["2024-03-01", text]).dates("x")[1].tolist() == [1]


def test_an_ambiguous_date_is_named_only_among_dates():
    with pytest.raises(MinriskError, match="row 1, column 'x': '01/02/2024' may have the day"):
        column(["01/01/2024", "01/02/2024"]).dates("x")
    assert column(["soon", "never", "01/02/2024"]).dates("x")[1].tolist() == [0, 1, 2]
    assert values(column(["01/03/2024", "31/03/2024"]).dates("x"))[0] == MARCH_FIRST


@pytest.mark.parametrize(
    ("cells", "dtype", "spelled"),
    [
        (["1.0", " 1", "1.50", "-0", "1e-07"], None, ["1", "1", "1.5", "0", "1e-7"]),
        (["1,0", "1,50"], None, ["1", "1.5"]),
        ([1.0, 1.5, -0.0, 1e-7, float("nan")], None, ["1", "1.5", "0", "1e-7", None]),
        ([0.1], pl.Float32, ["0.1"]),
        ([1, None], pl.UInt8, ["1", None]),
        ([Decimal("1.00"), Decimal("1.50")], None, ["1", "1.5"]),
        (["00123", "12E3", "+49", "1."], None, ["00123", "12E3", "+49", "1."]),
        (["9007199254740993", "0.50"], None, ["9007199254740993", "0.5"]),
        (["TRUE", "False", "Yes"], None, ["true", "false", "Yes"]),
        ([True, None], None, ["true", None]),
        (["e\u0301 ", "a\xa0b", "NA"], pl.Categorical, ["é", "a b", None]),
        (["b"], pl.Enum(["a", "b"]), ["b"]),
        ([date(2024, 3, 1)], None, ["2024-03-01"]),
        (
            [datetime(2024, 3, 1), datetime(2024, 3, 1, 6)],
            None,
            ["2024-03-01", "2024-03-01 06:00:00"],
        ),
        (
            ["13/3/2024", "2024-03-13T06:00", "10-12-14"],
            None,
            ["2024-03-13", "2024-03-13 06:00:00", "10-12-14"],
        ),
        ([time(6, 30)], None, ["06:30:00"]),
        ([None], pl.Null, [None]),
    ],
)
def test_levels_are_spelled_one_way(cells, dtype, spelled):
    batch = column(cells, dtype)
    codes, distinct = batch.levels("x")
    assert levels(batch, "x") == spelled
    assert (codes.dtype, distinct.dtype) == (np.int32, pl.String)
    assert distinct.to_list() == list(dict.fromkeys(filter(None, spelled)))


def test_typed_cells():
    assert values(column([Decimal("1.5"), None]).numbers("x")) == [1.5, None]
    assert values(column([timedelta(minutes=1)]).numbers("x")) == [60]
    assert column([1.0, np.inf, np.nan]).numbers("x")[1].tolist() == [1]
    moment = datetime(2024, 3, 1, 6, tzinfo=UTC)
    assert values(column([moment]).dates("x")) == [MARCH_FIRST + 0.25]
    assert column([date(2024, 3, 1)]).numbers("x")[1].tolist() == [0]


def test_reading_leaves_the_frame_alone():
    batch = column([1.0, np.inf])
    batch.numbers("x")[0][0] = 7
    assert batch.frame["x"].to_list() == [1, np.inf]


def test_a_nested_column_is_refused_only_when_read():
    batch = Batch(pl.DataFrame({"x": [1, 2, 3], "tags": [[1], [], [2]]})).take([2])
    assert values(batch.numbers("x")) == [3]
    with pytest.raises(MinriskError, match="'tags' holds List values"):
        batch.levels("tags")


@pytest.mark.parametrize("name", ["*", "^a.*$", ""])
def test_a_name_is_never_a_pattern(name, table):
    for batch in (
        Batch(pl.DataFrame({name: ["1.50", "x", "y"], "ab": ["z"] * 3})),
        table(f"{name},ab\n1.50,z\nx,z\ny,z\n").read(),
    ):
        row = batch.take([0])
        assert (values(row.numbers(name)), levels(row, name)) == ([1.5], ["1.5"])
        assert row.dates(name)[1].tolist() == [0]


def test_joined_rows_keep_their_own_notation_and_place(table):
    german = table("x;y\n1.234;a\n2,5;b\nlots;a\n", "de.csv").read()
    english = table("x,y\n1.234,b\n2.5,c\n", "en.csv").read()
    typed = Batch(pl.DataFrame({"x": [7], "y": ["a"]}))
    joined = Batch.concat([german.take([0]), english, typed, german.take([2, 1])])
    joined = pickle.loads(
        pickle.dumps(Batch.concat([joined.take([4, 3, 1, 0]), english.take([1])]))
    )
    assert values(joined.numbers("x")) == [None, 7, 1.234, 1234, 2.5]
    assert joined.numbers("x")[1].tolist() == [0]
    assert levels(joined, "y") == joined.texts("y").to_list() == ["a", "a", "b", "a", "c"]
    assert joined.frame["x"].to_list() == ["lots", "7", "1.234", "1.234", "2.5"]
    assert row_numbers(joined) == [4, 0, 2, 2, 3]
    assert joined.where(3).endswith("de.csv, row 2")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_a_float_and_its_text_read_alike(floats):
    typed, text = column(floats), column([repr(number) for number in floats])
    assert values(text.numbers("x")) == floats
    assert levels(text, "x") == levels(typed, "x")


@pytest.mark.slow
@given(st.lists(st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)), min_size=1, max_size=5))
def test_a_moment_and_its_text_read_alike(moments):
    typed, text = column(moments), column([moment.isoformat() for moment in moments])
    assert values(text.dates("x")) == values(typed.dates("x"))
    assert levels(text, "x") == levels(typed, "x")


@given(
    st.lists(st.none() | st.text("0123.,-/: e%$(T", max_size=12) | st.text(max_size=4), max_size=8)
)
def test_any_text_is_read_or_named(cells):
    batch = column(cells, pl.String)
    assert len(levels(batch, "x")) == len(batch.texts("x")) == len(cells)
    for reader in (batch.numbers, batch.dates):
        try:
            found, misfits = reader("x")
        except MinriskError:
            continue
        assert np.isnan(found[misfits]).all()
        assert not np.isinf(found).any()


def test_a_frame_warns_where_it_can_only_guess_what_a_comma_is(recwarn):
    assert column(["3,125", "2,5"]).numbers("x")[0].tolist() == [3.125, 2.5]
    assert column(["3,125", "2.5"]).numbers("x")[0].tolist() == [3125, 2.5]
    assert not recwarn
    with pytest.warns(MinriskWarning, match="taken to separate thousands"):
        assert column(["3,125"]).numbers("x")[0].tolist() == [3125]


@given(st.lists(st.text("0123.,-+e%$€()' −", max_size=9).map(str.strip), max_size=30))
def test_one_value_and_a_column_have_the_same_grammar(cells):
    by_mark = [read_numbers(pl.Series(cells, dtype=pl.String), mark) for mark in ".,"]
    for cell, *found in zip(cells, *by_mark, strict=True):
        assert readings(cell) == [value for value in dict.fromkeys(found) if value is not None]
