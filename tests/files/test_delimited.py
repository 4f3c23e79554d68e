import csv
import gzip
import io
import warnings
from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from minrisk.errors import MinriskError, MinriskWarning
from minrisk.files import Batch, limits, open_table
from minrisk.files.formats import text as text_files
from tests.files.helpers import batches_of, levels, row_numbers, values

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "name,pay,outcome\nZoë,1250.5,good\nBob,,bad\nCy,3,good\n"
FORMS = {
    "semicolons": CLEAN.replace(",", ";").replace("1250.5", "1.250,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "announced": "sep=~\n" + CLEAN.replace(",", "~"),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("good", '"good"').replace("\n", "\r\r\n"),
    "gzip": gzip.compress(("\ufeff" + CLEAN).encode()),
    "no last newline": CLEAN.strip(),
    "title": "Loans, 2024\n\n" + CLEAN,
    "padded title": "Loans,,\nExported:,2024-03-01,\n,,\n" + CLEAN,
    "comments": "# one, two, three\n# four\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", '\n\n,,\n"", ,\n'),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing commas": CLEAN.replace("d\n", "d,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaced quotes": CLEAN.replace("good", ' "good" '),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "error cell": CLEAN.replace(",,", ",#N/A,"),
}


def assert_clean(opened):
    batch = opened.read()
    assert opened.columns == ["name", "pay", "outcome"]
    assert levels(batch, "name") == ["Zoë", "Bob", "Cy"]
    assert values(batch.numbers("pay")) == [1250.5, None, 3]
    assert levels(batch, "outcome") == ["good", "bad", "good"]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form, table):
    assert_clean(table(FORMS[form]))
    with batches_of(1):
        assert_clean(table(FORMS[form], expect=["Outcome"]))


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CLEAN.encode("cp1252"), "as cp1252"),
        (CLEAN.encode("utf-16-le"), "as utf_16_le"),
        (CLEAN + 'Total,"1,253.5",\n', "row 5: left out 'Total'"),
        (CLEAN + "\nFrom the loan book\n", "row 6: left out 'From the loan book'"),
        (CLEAN + "Source: loan book,,\n", "row 5: left out"),
        (CLEAN.replace("Cy", "name,pay,outcome\nCy"), "row 4: left out a repeat of the header"),
    ],
)
def test_a_guess_earns_a_warning(content, warning, table):
    with pytest.warns(MinriskWarning, match=warning):
        assert_clean(table(content))


def test_an_encoding_shows_after_the_head(table):
    with pytest.warns(MinriskWarning, match="cp1252"):
        opened = table(b"a,b\n" + b"abcdefghi,12345\n" * 70_000 + b"caf\xe9,1\n")
    assert opened.read().frame.row(-1) == ("café", "1")


def test_a_given_encoding(table):
    assert table("a,b\nřeka,1\n".encode("cp1250"), encoding="cp1250").read().frame["a"][0] == "řeka"
    with pytest.raises(MinriskError, match=r"some text is not utf-8. Give --encoding"):
        table(b"a,b\n\xff,1\n", encoding="utf8").read()
    with pytest.raises(MinriskError, match="no encoding 'klingon'"):
        table(CLEAN, encoding="klingon")


def test_short_rows_are_padded_with_a_warning(table):
    with pytest.warns(MinriskWarning, match="row 2: 2 cells where the header has 3"):
        assert table("a,b,c\n1,2\n3,4,5\n").read().frame.rows() == [
            ("1", "2", None),
            ("3", "4", "5"),
        ]


@pytest.mark.parametrize(
    ("content", "expect", "columns", "first"),
    [
        (",a,b\n0,1,x\n1,2,y\n", [], ["", "a", "b"], ("0", "1", "x")),
        (",a\n0,x\n1,y\n", [], ["", "a"], ("0", "x")),
        (",0,1\n0,0,5\n1,1,0\n", [], ["", "0", "1"], ("0", "0", "5")),
        ("a,,c\nx,y,z\nx,v,w\n", [], ["a", "column 2", "c"], ("x", "y", "z")),
        ("#,a\nx,y\nx,z\n", [], ["#", "a"], ("x", "y")),
        ("Bank,North\na,b\n1,x\n2,y\n", ["B"], ["a", "b"], ("1", "x")),
        ("a,b\n1,yes\n2,no\n", ["yes"], ["a", "b"], ("1", "yes")),
        ("Title\ntext,label\nhello,\nbye,\n", [], ["text", "label"], ("hello", None)),
        ("text\nhi, you\nbye, you\n", ["text"], ["text"], ("hi, you",)),
        ("x\n1,5\n2,5\n", [], ["x"], ("1,5",)),
        ("text\nhi; you\nbye\nlater\n", [], ["text"], ("hi; you",)),
        ("text\nhi; you\nbye\nlater\n", ["text"], ["text"], ("hi; you",)),
        ("name,outcome\nAnn\0 Lee,good\n", [], ["name", "outcome"], ("Ann\0 Lee", "good")),
        ("a,b\nx^,1\n", [], ["a", "b"], ("x^", "1")),
        ("a,tags\n1,x;y;z\n2,x;y;z\n", [], ["a", "tags"], ("1", "x;y;z")),
        ('a,b\n5" pipe,"Hi" she said\n6" pipe,x\n', [], ["a", "b"], ('5" pipe', '"Hi" she said')),
        ('a\tb\n1\t"x"\n2\t"open\n3\t"y" z\n', [], ["a", "b"], ("1", '"x"')),
        ('a\tb\n1\t"x\ty\n""z"""\n', [], ["a", "b"], ("1", 'x\ty\n"z"')),
        ("bet,odds\nTotal,2\nLine,3\nTotal,4\n", [], ["bet", "odds"], ("Total", "2")),
    ],
)
def test_layouts(content, expect, columns, first, table):
    opened = table(content, expect=expect)
    assert (opened.columns, opened.read().frame.row(0)) == (columns, first)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n1,2\n1,2,3,4,5\n1,2\n", "row 3 has 5 cells, but the header has 2"),
        ("a,b\nx,p, q, r, s\ny,t, u, v, w\n", "row 2 has 5 cells"),
        ('a,b\n1,2\n3,"x\n4,5\n', "row 3: a quote is opened and never closed"),
        ('a,b\n3,"x\n4,"y"\n', "row 2: a quote is opened and never closed"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\x00", "not a table"),
    ],
)
def test_a_broken_file_is_named(content, message, table):
    for columns in (None, ["a"]):
        with pytest.raises(MinriskError, match=message):
            list(table(content, expect=["a"]).batches(columns))


def test_a_late_value_in_a_nameless_column_is_named(table, monkeypatch):
    monkeypatch.setattr(limits, "HEAD_BYTES", 20)
    with batches_of(40), pytest.raises(MinriskError, match="row 52 has a value in column 3"):
        table("a,b,\n" + "1,2,\n" * 50 + "1,2,x\n").read()


def test_limits(table, monkeypatch):
    assert table(
        ",".join(map("c{}".format, range(20_000))) + "\n" + "1," * 19_999 + "2"
    ).read().frame.shape == (1, 20_000)
    with pytest.raises(MinriskError, match="over 50,000 columns"):
        table("a," * 2_000_000)
    with pytest.raises(MinriskError, match="row 2 has 1 cell, but the header has 2,000"):
        table(",".join(map("c{}".format, range(2_000))) + "\n1" * 20_000).read()
    monkeypatch.setattr(limits, "ROW_BYTES", 1 << 20)
    with pytest.raises(MinriskError, match="past the 1 MB limit"):
        table("a,b\n1," + "x" * (3 << 20))


def test_an_ambiguous_number_is_named_or_settled(table):
    content = "a;b\n1.234;x\n7;y\n"
    with pytest.raises(MinriskError, match=r"data.csv, row 2, column 'a': '1.234' .* --decimal"):
        table(content).read().numbers("a")
    assert values(table(content, decimal=",").read().numbers("a")) == [1234, 7]
    assert values(table(content, decimal=".").read().numbers("a")) == [1.234, 7]
    assert values(table(content.replace("y", "0,5")).read().numbers("a")) == [1234, 7]
    assert values(table(content.replace(";", ",")).read().numbers("a")) == [1.234, 7]


def test_addresses_say_nothing_of_the_decimal_mark(table):
    opened = table("a,ip\n1.234,192.168.100.200\n7,10.0.0.1\n7,10.0.0.2\n")
    assert values(opened.read().numbers("a"))[0] == 1.234


def test_the_date_order_belongs_to_the_file_not_the_batch(table, small_batches):
    content = "on,n\n" + "02/01/1970,1\n" * 20
    assert values(next(table(content + "13/01/1970,1\n").batches()).dates("on"))[0] == 1
    assert values(next(table(content, date_order="mdy").batches()).dates("on"))[0] == 31
    with pytest.raises(MinriskError, match="--date-order"):
        table(content).read().dates("on")


def test_rows_are_numbered_as_a_spreadsheet_shows_them(table):
    assert row_numbers(table('sep=,\nTitle\n\na,b\n1,"x\ny"\n\n2,z\n').read()) == [4, 6]


def test_quotes_are_plain_text_in_the_sms_collection(shared):
    assert len(open_table([shared / "data/sms.tsv"]).read()) == 5574


CELLS = st.text('xé1 ,;\t"\n\r', max_size=5)


@given(
    st.lists(st.tuples(CELLS, st.just("k"), CELLS), max_size=25),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 80),
)
@example(rows=[("\r", "k", "\r\r")], separator=",", quoting=csv.QUOTE_MINIMAL, size=1)
@example(rows=[(";", "k", "\n;\n;")], separator=",", quoting=csv.QUOTE_MINIMAL, size=1)
def test_what_the_csv_module_writes_is_read_in_any_batches(
    tmp_path_factory, rows, separator, quoting, size
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("a", "b", "c"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    with batches_of(size):
        opened = open_table([path], expect=["b"])
        sampled = Batch.concat(
            batch.full_rows(range(len(batch))) for batch in opened.batches(["b"])
        )
        for batch in (sampled, opened.read()):
            assert batch.frame.fill_null("").rows() == rows
            assert row_numbers(batch) == list(range(2, len(rows) + 2))


def outcome(path, size):
    with batches_of(size), warnings.catch_warnings():
        warnings.simplefilter("ignore", MinriskWarning)
        try:
            opened = open_table([path])
            first, again = opened.read(), opened.read()
        except MinriskError:
            return None
    assert first.frame.equals(again.frame)
    assert first.frame.height == len(first)
    return first.frame.rows(), row_numbers(first)


PIECES = [
    b",",
    b";",
    b"\t",
    b"\n",
    b"\n",
    b"\r\n",
    b"\r",
    b'"',
    b" ",
    b"x",
    b"1",
    b"\xe9",
    b"1,2\n",
]
STARTS = [
    b"",
    b"a,b\n",
    b"a\tb\n",
    b'{"a":1}\n',
    b"\xff\xfe",
    b"\x1f\x8b",
    b"PK\x03\x04",
    b"PAR1\x15",
]


@given(
    st.sampled_from(STARTS),
    st.lists(st.sampled_from(PIECES), max_size=60).map(b"".join) | st.binary(max_size=60),
    st.integers(1, 30),
)
def test_any_bytes_give_one_result_or_a_clear_error(tmp_path_factory, start, rest, size):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(start + rest)
    assert outcome(path, size) == outcome(path, 1000)


@pytest.mark.parametrize(
    "cell",
    [
        "é",
        "€5",
        "Ã",
        "ÄÖÜßÄÖÜß",
        "½°±",
        "東京",
        "😀😀",
        "→←↑",
        "Łódź",
        "a\xa0b",
        "§§§¶",
        "İı",
        "№1",
    ],
)
def test_utf8_is_read_as_such_however_odd_its_letters(cell, table):
    for plain in (0, 1, 3000):
        opened = table(f"a,b\n{'x,1' * bool(plain)}\n" + "x,1\n" * plain + f"{cell},2\n" * 3)
        assert opened.read().frame["a"][-1] == cell


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_sample_may_end_inside_a_letter(encoding, table):
    for size in range(40, 80, 4):
        with patch.object(text_files, "_SAMPLE_BYTES", size):
            assert (
                table(("a,b\n" + "é😀東,1\n" * 20).encode(encoding)).read().frame["a"][-1]
                == "é😀東"
            )
