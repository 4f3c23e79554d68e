"""The flags for costs and priors, the numbers typed into them, and the matrix file."""

import math
import shlex
import subprocess
import sys
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk import Loss, MinriskError
from minrisk.cli.options import costs
from minrisk.cli.parser import Parser
from minrisk.columns.numerals import number
from minrisk.decision import Costs
from minrisk.decision.cost_cell import typed_amount
from minrisk.files import loss as matrix


def parse(line):
    parser = Parser()
    costs.add_cost_flags(parser)
    costs.add_prior_flags(parser)
    arguments = parser.parse_args(shlex.split(line))
    return costs.loss_from(arguments), costs.priors_from(arguments)


def test_no_flags_give_nothing():
    assert parse("") == (None, None)


def test_flags_give_a_loss_and_priors():
    loss, priors = parse(
        "--cost bad good amount*60% --cost good good -8%*amount --cost good bad -1e3 "
        "--action review 2,5 --class-prior bad 1/4"
    )
    cells = {"bad": {"good": "amount*0.6"}, "good": {"good": "amount*-0.08", "bad": -1000}}
    assert (loss, priors) == (Loss(cells, actions={"review": 2.5}), {"bad": 0.25})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--cost a b 1 --cost a b 2", "--cost 'a' 'b' is given twice"),
        ("--action r 1 --action r 2", "--action 'r' is given twice"),
        ("--class-prior a 0.1 --class-prior a 0.1", "--class-prior 'a' is given twice"),
        ("--cost a b 1,500", "Write 1500 or 1.500"),
        ("--cost a b x*1,500", "Write 1500 or 1.500"),
        ("--cost a b 1.2.3", "deciding 'b' when the truth is 'a' is '1.2.3'"),
        ("--cost a b x**y", r"COLUMN\*FACTOR"),
        ("--cost a b inf", "finite number"),
        ("--cost a b 1/0", "not a finite number"),
        ("--class-prior a 20", "from 0% to 100%"),
        ("--cost a b 1 --loss m.csv", "not both"),
    ],
)
def test_mistakes_in_flags_are_named(line, message):
    with pytest.raises(MinriskError, match=message):
        parse(line)


def test_the_flags_load_no_heavy_library():
    code = "import sys; from minrisk.cli.commands import bayes, theory;"
    code += "print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(text, 0.07) for text in ("7%", "7 %", ".07", "0,07", "0,070", "7e-2", "+7/100")],
        *[(text, 1234.5) for text in ("1,234.5", "1.234,5", "1 234,50 €", "1'234.5", "1234,500")],
        *[(text, -40) for text in ("−40", "-$40", "$-40", " -4E1 ")],
        ("1,000,000", 1e6),
        ("1.000.000", 1e6),
        ("1.000", 1),
    ],
)
def test_numbers_as_people_type_them(text, value):
    assert number(text, "x") == value


@pytest.mark.parametrize(
    "text", ["", "-", "1,2,3", "1,23,4.5", "1 2", "1/2/3", "--1", "1e999", "nan"]
)
def test_what_is_no_number_is_refused(text):
    with pytest.raises(MinriskError, match="The price is"):
        number(text, "The price")


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_double_reads_back(value):
    assert number(repr(value), "x") == value


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_money_reads_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert number(text, "x") == cents / 100


@given(st.text() | st.text("0123456789.,-+eE%/* $x٣²", max_size=14))
def test_any_text_gives_a_value_or_a_message(text):
    with suppress(MinriskError):
        assert math.isfinite(number(text, "x"))
    with suppress(MinriskError):
        assert Costs(Loss(actions={"r": typed_amount(text, "x")}), ["a"]).actions == ["a", "r"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("matrix") / "m.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return parse(f"--loss {shlex.quote(str(path))}")[0]

    return read


CLEAN = "true,bad,good,review\nbad,0,1250.5,40\ngood,2.5,-0.75,12\n"


def check_is_clean(loss):
    laid_out = Costs(loss, ["bad", "good"])
    assert laid_out.actions == ["bad", "good", "review"]
    assert laid_out.matrix() == [[0, 1250.5, 40], [2.5, -0.75, 12]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.removeprefix("true"),
        CLEAN.replace("true", "actual \\ predicted"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", " , "),
        "Costs for 2025\n\n" + CLEAN.replace("\ng", "\n,,,\ng") + "\n\n",
        CLEAN.replace("bad,good", "Bad,GOOD"),
        CLEAN.replace("bad,0,", "bad,,"),
        CLEAN.replace("bad,0,", "bad,-,"),
        "true,review,good,bad\ngood,12,-3/4,2.5\nbad,40,1250.5,0\n",
        'true,bad,good,review\nbad,$ -,"$1,250.50",$40\ngood,250%,($0.75),$12\n',
    ],
)
def test_a_matrix_as_people_save_it(read, content):
    check_is_clean(read(content))


def test_a_matrix_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [None, "bad", "good", "review"], ["bad", 0, 1250.5, 40], ["good", 2.5, -0.75, 12]:
        book.active.append(row)
    book.save(tmp_path / "m.xlsx")
    check_is_clean(matrix.read_loss(str(tmp_path / "m.xlsx")))


@pytest.mark.parametrize(
    ("content", "classes"),
    [
        (",0,1\n0,0,5\n1,2,0\n", [0, 1]),
        (",0,1\n0.0,0,5\n1.0,2,0\n", [0, 1]),
        (",FALSE,TRUE\nFalse,0,5\nTrue,2,0\n", [False, True]),
    ],
)
def test_classes_that_are_not_words(read, content, classes):
    assert Costs(read(content), classes).matrix() == [[0, 5], [2, 0]]


def test_a_matrix_may_name_columns(read):
    loss = read(",bad,good\nbad,0,amount*60%\ngood,fee,0\n")
    assert loss.risks([0.5, 0.5], ["bad", "good"], {"amount": 100, "fee": 4}).tolist() == [2, 30]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",good", ",god"), "a row for 'good', but no column. Is it one of 'god'"),
        (CLEAN.replace("\ngood", "\ngod"), "a row for 'god', but no column"),
        (CLEAN.replace("true", "predicted"), "headed 'predicted'"),
        (CLEAN.replace("1250.5", ""), "row 2, column 'good': the cost is missing"),
        (CLEAN.replace("1250.5", "1.2.3"), "row 2, column 'good': the cost is '1.2.3'"),
        (CLEAN.replace("bad,0", "bad,#DIV/0!"), "row 2, column 'bad'"),
        (CLEAN + "bad,0,1,1\n", "row 4: 'bad' has a row already"),
        (CLEAN + ",0,1,1\n", "row 4: the true class is missing"),
        (";a;b\na;0;1,500\nb;2;0\n", "'1,500' may have .* Write it as in 1500"),
        ("0,1,2\n1,0,1\n2,1,0\n", "not with labels"),
        ("bad,good\n0,5\n1,0\n", "true classes down the first column"),
    ],
)
def test_mistakes_in_a_matrix_are_named(read, content, message):
    with pytest.raises(MinriskError, match=message):
        read(content)


def test_a_class_with_no_row_is_named_once_the_classes_are_known(read):
    with pytest.raises(MinriskError, match="deciding 'review' when the truth is 'ugly'"):
        Costs(read(CLEAN), ["bad", "good", "ugly"])


def test_a_table_of_data_given_by_mistake_is_refused(read):
    with pytest.raises(MinriskError, match="more than 1,000,000 costs"):
        read("a,b,c\n" + "x,1,2\n" * 500_001)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.text('\n,;"ab0.-*\x00é', max_size=5))
def test_a_damaged_matrix_gives_a_loss_or_a_message(read, start, length, patch):
    with suppress(MinriskError):
        assert isinstance(read(CLEAN[:start] + patch + CLEAN[start + length :]), Loss)
