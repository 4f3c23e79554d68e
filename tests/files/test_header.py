"""Files without one clean row of names, or in a dialect of their own."""

import gzip
import pickle

import pytest

from minrisk import MinriskError, MinriskWarning
from tests.files.helpers import batches_of, levels, row_numbers, values

pytestmark = pytest.mark.filterwarnings("error")

IRIS = "5.1,3.2,red\n4.8,3.0,red\n6.9,3.1,blue\n"
BODY = "1,2,30-44,No\n2,1,18-29,Yes\n1,2,18-29,No\n2,1,30-44,Yes\n"


@pytest.mark.parametrize(
    ("content", "expect"),
    [
        (IRIS, "red"),
        (IRIS, "class"),
        (IRIS, "3"),
        ("5.1,3.2,red\n6.9,3.1,blue\n", "class"),
        ("1,14.2,171,1065\n1,13.2,178,1050\n2,13.1,236,1185\n", "1"),
        ("1,1,0\n2,7,1\n5,3,0\n", "0"),
        ("39, ?, State-gov, <=50K\n50, 7, Private, <=50K\n38, 9, Private, >50K\n", "<=50K"),
        ("high,low,bad\nhigh,med,bad\nlow,low,good\n", "bad"),
    ],
)
def test_a_first_row_of_data_is_named(content, expect, table):
    with pytest.raises(MinriskError, match=r"seems to have no header: row 1 .* --no-header"):
        table(content, expect=[expect])
    opened = table(content, expect=[expect], header=False)
    assert opened.columns[:3] == ["1", "2", "3"]
    assert row_numbers(opened.read()) == list(range(1, content.count("\n") + 1))


def test_with_no_name_to_look_for_it_is_a_warning(table):
    with pytest.warns(MinriskWarning, match="seems to have no header"):
        table(IRIS)


def test_a_comment_is_no_row_of_a_file_without_a_header(table):
    batch = table("|1x3 Cross validator\n\n" + IRIS, header=False).read()
    assert (batch.frame.row(0), row_numbers(batch)) == (("5.1", "3.2", "red"), [3, 4, 5])


@pytest.mark.parametrize(
    ("content", "expect"),
    [
        ("0,1,2\n5,1,0\n7,3,2\n", "2"),
        ("2,0,1\n5,1,1\n7,0,0\n", "1"),
        ("2020,2021,2022,y\n1,2,3,a\n4,5,6,b\n", "y"),
        ("400.5,401.5,class\n0.1,0.2,a\n0.3,0.4,b\n", "class"),
        ("x,spam\n1,spam\n2,ham\n", "spam"),
        ("text,spam\nhello,spam\nbye,ham\n", "text"),
        ("id,pay\nA1,lots\nA2,3\nA3,4\n", "pay"),
        ("x,z,y\nn/a,?,a\n1,2,b\n3,4,b\n", "y"),
        ("x,z,y\nlow,low,a\n1,2,b\n3,4,a\n", "y"),
    ],
)
def test_an_odd_header_or_first_row_is_left_alone(content, expect, table):
    opened = table(content, expect=[expect])
    assert opened.columns == content.split("\n")[0].split(",")
    assert len(opened.read()) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("head", "columns"),
    [
        ("Rank,,Age,Buys?\nApple,Pear,Response,Response", "Rank Apple,Rank Pear,Age,Buys?"),
        ("pay,pay,Age,Buys?\nmin,max,,", "pay min,pay max,Age,Buys?"),
        ("mass,length,Age,Buys?\nkg,cm,years,", "mass,length,Age,Buys?"),
        ("mass,n,Age,Buys?\nkg,,years,answer", "mass,n,Age,Buys?"),
        ("mass,n,Age,Buys?\n(kg),,,", "mass,n,Age,Buys?"),
        ("Q1,Q2,Q3,Q4\nHow?,Why?,Age?,Buys?\n{QID1},{QID2},{QID3},{QID4}", "Q1,Q2,Q3,Q4"),
    ],
)
def test_further_rows_of_a_header(head, columns, table):
    columns = columns.split(",")
    for expect in ([], columns[-1:], columns[:-1]):
        with pytest.warns(MinriskWarning, match="for a further row of the header"):
            opened = table(f"{head}\n{BODY}", expect=expect)
        assert (opened.columns, len(opened.read())) == (columns, 4)


def test_a_repeated_name_is_numbered(table):
    with pytest.warns(MinriskWarning, match="2 columns named 'a', so column 3 is called 'a_3'"):
        assert table("a,a2,a\n1,2,3\n").columns == ["a", "a2", "a_3"]
    with pytest.raises(MinriskError, match="2 columns named 'a'"):
        table("a,b,a\n1,2,3\n", matrix=True)


ROWS = [('a "b"', "2", "yes"), ("c, d", "-5", "no")]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('item,qty,y\n"a \\"b\\"",2,yes\n"c, d",-5,no\n', {}),
        ('item\tqty\ty\n"a \\"b\\""\t2\tyes\n"c, d"\t-5\tno\n', {}),
        ('  item   qty y \r\n"a ""b"""  2 yes\r\n"c, d"   -5\tno\r\n', {}),
        ('"item","qty","y"\n"1","a ""b""",2,"yes"\n"2","c, d",-5,"no"\n', {}),
        ('"item" "qty" "y"\n"1" "a \\"b\\"" 2 "yes"\n"2" "c, d" -5 "no"\n', {}),
        ('item\tqty\ty\ng1\t"a ""b"""\t2\tyes\ng2\tc, d\t-5\tno\n', {}),
        ('item,qty,y\na "b",2,yes\nc\\, d,-5,no\n', {}),
        ('item,qty,y\r\na \\"b\\",2,yes\r\nc\\, d,-5,no\r\n', {}),
        ('item::qty::y\n"a ""b"""::2::yes\nc, d::-5::no\n', {"separator": "::"}),
        ('item¦qty¦y\n"a ""b"""¦2¦yes\nc, d¦-5¦no\n', {"separator": "¦"}),
        ('item^qty^y\n"a ""b"""^2^yes\nc, d^-5^no\n', {"separator": "^"}),
        ('item\tqty\ty\n"a ""b"""\t2\tyes\nc, d\t-5\tno\n', {"separator": "\\t"}),
    ],
)
def test_dialects(content, options, table):
    for saved in (content, "\ufeff" + content, gzip.compress(content.encode())):
        for size in (1, 1000):
            with batches_of(size):
                opened = table(saved, **options)
                parts = pickle.loads(pickle.dumps(opened.parts()))
                rows = [
                    row
                    for p in parts
                    for b in p.batches(["item", "qty", "y"])
                    for row in b.frame.rows()
                ]
                assert (rows, row_numbers(opened.read())) == (ROWS, [2, 3])


def test_spaces_and_a_tab_as_in_uci_files(table):
    content = '18.0   8   307.0\t"car one"\n15.0   8   ?\t"car two"\n'
    opened = table(content, "cars.data", header=False)
    assert opened.read().frame.row(1) == ("15.0", "8", "?", "car two")


@pytest.mark.parametrize(
    "content", ["full name\nAnn Lee\nBob Ray\n", "loan term\n36 months\n60 months\n"]
)
def test_one_column_with_spaces_stays_one(content, table):
    name = content.split("\n")[0]
    assert table(content).columns == table(content, "a.txt", expect=[name]).columns == [name]


def test_a_windows_path_is_no_escape(table):
    assert table('a,b\n"C:\\dir\\",1\n').read().frame.row(0) == ("C:\\dir\\", "1")
    assert table("a,b\nC:\\dir\\,1\nD:,2\n").read().frame.row(0) == ("C:\\dir\\", "1")


def test_a_backslash_keeps_any_separator_in_its_cell(table):
    frame = table("a|b\nx\\|y|\\N\nz\\\\|1\n").read().frame
    assert frame.rows() == [("x|y", "\\N"), ("z\\", "1")]


def test_an_unquoted_decimal_comma_is_no_row_name(table):
    with pytest.raises(MinriskError, match="has 3 cells"):
        table("id,price\n1,2,5\n2,3,5\n", expect=["price"]).read()
    with pytest.raises(MinriskError, match="has 3 cells"):
        table("id,price\na,2,500.10\nb,3,100.00\n", expect=["price"]).read()


@pytest.mark.parametrize("rows", ["1,box,2\n2,bag,5\n", "1,5.1,2\n2,4.9,5\n", "a,x,2\nb,y,5\n"])
def test_row_names_need_no_quotes(rows, table):
    with pytest.warns(MinriskWarning, match="taken for the row's name"):
        frame = table("item,qty\n" + rows).read().frame
    assert (frame.columns, frame["qty"].to_list()) == (["", "item", "qty"], ["2", "5"])


def test_markers_replace_the_usual_ones(table):
    content = "code,n\nNA,-999\nEU,-999.0\n?,NA\n,7\n"
    batch = table(content, missing=["?", -999]).read()
    assert levels(batch, "code") == batch.texts("code").to_list() == ["NA", "EU", None, None]
    assert (values(batch.numbers("n")), len(batch.numbers("n")[1])) == ([None] * 3 + [7], 0)
    with pytest.warns(MinriskWarning, match="'NA' among other two-letter codes.* --missing"):
        assert levels(table("code\nNA\nEU\n").read(), "code") == [None, "EU"]
    assert levels(table("code\nNA\nyes\n").read(), "code") == [None, "yes"]


def test_a_second_header_above_words_alone(table):
    with pytest.warns(MinriskWarning, match="further row"):
        assert (
            len(table("Size?,Buys?\nResponse,Response\n" + "big,No\nsmall,Yes\n" * 2).read()) == 4
        )


def test_decimal_commas_between_spaces(table):
    batch = table("a b y\n1,5 2,5 k\n3,5 4 m\n", "a.txt").read()
    assert values(batch.numbers("b")) == [2.5, 4]
    assert table("Loan book\na,b\n1,5\n2,5\n", "a.txt").columns == ["a", "b"]
