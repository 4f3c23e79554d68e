import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk import BayesClassifier, MinriskError, MinriskWarning
from minrisk.files.reason_codes import read_reason_codes
from minrisk.table.data.blocks import Records, text_of
from minrisk.table.settings import MODELS

CODES = {"income": "Low income", "savings": "Low savings", "work": "Kind of work"}
POOR = {"income": -2.0, "savings": -1.0, "work": "steady"}


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    income, savings, steady = *random.normal(size=(2, 600)), random.random(600) < 0.5
    good = random.logistic(size=600) < 1.5 * income + savings + 2 * steady - 1
    work, outcome = np.where(steady, "steady", "casual"), np.where(good, "good", "bad")
    return pl.DataFrame({"income": income, "savings": savings, "work": work, "outcome": outcome})


@pytest.fixture(scope="module")
def naive(loans):
    return BayesClassifier("naive").fit(loans, "outcome")


def reasons(row):
    return [text for name, text in row.items() if name.startswith("reason_")]


@pytest.mark.parametrize("model", MODELS)
def test_reasons_for_a_class_are_the_evidence_towards_it_whatever_is_decided(loans, model):
    classifier, rows = BayesClassifier(model).fit(loans, "outcome"), loans.head(40)
    decided = classifier.decide(rows, reasons=9, reasons_for="bad")
    assert set(decided["decision"]) == {"bad", "good"}
    for row, why in zip(decided.to_dicts(), classifier.explain(rows), strict=True):
        sign = 1 if why.towards == "bad" else -1
        towards = [each.text for each in why.reasons if each.columns and sign * each.log_odds > 0]
        assert reasons(row) == [*towards, *[None] * 9][:9]


def test_codes_word_the_reasons(naive):
    def worded(codes, towards):
        return reasons(naive.decide(POOR, reasons_for=towards, reason_codes=codes))

    assert worded(CODES, "bad") == ["Low income", "Low savings", None, None]
    assert worded(CODES, "good") == ["Kind of work", None, None, None]
    assert worded(CODES | {"income": "Means", "savings": "Means"}, "bad")[:2] == ["Means", None]
    lean = naive.decide(POOR, reasons=1)["reason_1"].removeprefix("income is -2.0")
    assert worded(CODES, None)[0] == f"Low income{lean}"
    with pytest.warns(MinriskWarning, match="leave out 'savings', 'work'"):
        assert worded({"Income": "Low income"}, "bad")[:2] == ["Low income", "savings"]
    with pytest.raises(MinriskError, match="Did you mean 'income'"):
        worded({"incom": "Low income"}, "bad")
    with pytest.raises(MinriskError, match="Did you mean 'bad'"):
        worded(CODES, "bda")


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("column,reason\nincome,Low income\nsavings,Low savings\nwork,Work\n", "Low income"),
        ("income,Low income\nsavings,Low savings\nwork,Work\n", "Low income"),
        (
            "Code;Feld;Text\n01;Income;Low income\n02;savings;Low\n\n03;work;Work\n",
            "01: Low income",
        ),
    ],
)
def test_the_command_reads_codes_as_people_save_them(minrisk, naive, tmp_path, text, first):
    naive.save("model.json")
    pl.DataFrame([POOR]).write_csv("new.csv")
    (tmp_path / "codes.csv").write_text(text)
    flags = "--reasons", 1, "--reasons-for", "bad", "--reason-codes", "codes.csv"
    result = minrisk("decide", "model.json", "new.csv", *flags)
    assert result.out.endswith(f",{first}\n")
    assert "leave out" not in result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\nc,d\n", "names none of the model's columns"),
        ("column,reason\nincome,\nwork,Work\n", "'income' alone in a row"),
        ("column,reason\nincome,Low\nincome,High\n", "two wordings for 'income'"),
    ],
)
def test_a_bad_file_of_codes_is_refused(naive, tmp_path, text, cause):
    (tmp_path / "codes.csv").write_text(text)
    with pytest.raises(MinriskError, match=cause):
        naive.decide(POOR, reason_codes=tmp_path / "codes.csv")


@given(st.floats() | st.integers() | st.text() | st.sampled_from([" N/A", "x\n", None, True, ""]))
def test_one_cell_is_spelled_as_in_a_table(cell):
    row = Records([{"a": cell}])
    assert [text_of("a", cell)] == row.batch(["a"]).texts("a").to_list()


def test_a_further_column_of_the_codes_is_pointed_out(tmp_path):
    (tmp_path / "codes.csv").write_text("column,reason,notes\nincome,Income too low,ask legal\n")
    with pytest.warns(MinriskWarning, match="joins all the cells.*Income too low: ask legal"):
        read_reason_codes(tmp_path / "codes.csv", ["income"])
