import polars as pl
import pytest

from minrisk import BayesClassifier, MinriskWarning
from minrisk.files import Batch, open_table
from minrisk.table.features.kinds import guess_schema
from minrisk.table.features.words import text_bags

ROWS = range(100)


def kind(name, cells):
    frame = pl.DataFrame({name: cells, "other": ROWS})
    return guess_schema(Batch(frame), frame.columns, True, {}).columns[0].kind


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("pay", [f"{i}.5" for i in ROWS], "number"),
        ("pay", ["n/a", "oops", *map(str, range(98))], "number"),
        ("position", ROWS, "number"),
        ("paid", ROWS, "number"),
        ("loan_id", ROWS, "ignore"),
        ("PassengerId", ROWS, "ignore"),
        ("store_id", [i % 7 for i in ROWS], "category"),
        ("policy_number", ROWS, "ignore"),
        ("claim_nbr", ROWS, "ignore"),
        ("ClaimNo", ROWS, "ignore"),
        ("Ticket #", ROWS, "ignore"),
        ("item_number", [i % 7 for i in ROWS], "number"),
        ("ZIP Code", [90_000 + i for i in ROWS], "category"),
        ("billing_zip", [str(90_000 + i % 9) for i in ROWS], "category"),
        ("product_code", [i % 9 for i in ROWS], "category"),
        ("lines_of_code", [i % 40 for i in ROWS], "number"),
        ("issued", [f"{['Jan', 'Apr'][i % 2]}-{10 + i % 4}" for i in ROWS], "date"),
        ("issued", [f"{i % 12 + 1:02}/2024" for i in ROWS], "date"),
        ("code", [f"{i:05}" for i in ROWS], "ignore"),
        ("zip", [f"{i % 9:05}" for i in ROWS], "category"),
        ("mail", [f"u{i}@example.org" for i in ROWS], "ignore"),
        ("doors", [["2", "3", "4", "5more"][i % 4] for i in ROWS], "category"),
        (
            "method",
            [["bank transfer (automatic)", "cheque in the post"][i % 2] for i in ROWS],
            "category",
        ),
        ("flag", [i % 2 == 0 for i in ROWS], "category"),
        ("day", [f"2024-03-{i % 28 + 1:02}" for i in ROWS], "date"),
        ("day", [f"{i % 28 + 1}.03.2024" for i in ROWS], "date"),
        ("note", [f"call me on day {i}" for i in ROWS], "text"),
        ("note", [f"请在第{i}天给我打电话" for i in ROWS], "text"),
    ],
)
def test_guess(name, cells, expected):
    assert kind(name, cells) == expected


def test_one_stray_zero_does_not_turn_amounts_into_codes():
    frame = pl.DataFrame({"pay": ["0750", *map(str, range(1, 500))]})
    assert guess_schema(Batch(frame), ["pay"], True, {}).used == {"pay": "number"}


def test_a_column_of_half_numbers_is_named():
    with pytest.warns(MinriskWarning, match="'pay' mixes numbers with text.*'low' in row 40"):
        assert kind("pay", [*map(str, range(40)), *["low"] * 60]) == "category"


def test_levels_match_in_any_case_but_short_codes_stay_apart():
    X = pl.DataFrame(
        {
            "gene": ["AA", "Aa"] * 20,
            "sex": ["f", "f", "m", "m"] * 10,
            "town": ["Oslo"] * 39 + ["Rome"],
        }
    )
    clf = BayesClassifier("naive").fit(X, [0, 1] * 19 + [1, 1])
    assert clf.predict(X[:2]).tolist() == [0, 1]
    shouted = X.with_columns(pl.col("sex", "town").str.to_uppercase())
    assert clf.predict_proba(shouted) == pytest.approx(clf.predict_proba(X))


def test_words():
    bags = text_bags(pl.Series(["Win £1000, WIN 2 now!", None, "你好"]))
    rows = [sorted(bags.words[i] for i in row.nonzero()[0]) for row in bags.present.toarray()]
    assert rows == [["!", "0000", "2", "now", "win", "£"], [], ["你", "好"]]
    assert bags.present.max() == 1


def test_columns_guessed_together_are_as_those_guessed_singly(tmp_path, monkeypatch):
    cells = {
        "point": ["1.5", "-2", "NA", "1e+05"],
        "whole": ["1", "", "30", "NaN"],
        "flag": ["0", "1", "", "1.0"],
        "zip": ["94305", "10001", "60601", "10001"],
        "padded": ["007", "1", "2", "3"],
        "empty": ["NA", "", "", ""],
        "huge": ["1e+999", "1", "2", "3"],
        "day": ["13/02/2024"] * 4,
    }
    pl.DataFrame(cells).write_csv(tmp_path / "rows.csv")
    batch = open_table([str(tmp_path / "rows.csv")]).read()
    assert [name for name, *_ in batch.numerals(cells)] == ["point", "whole", "flag", "zip"]
    together = guess_schema(batch, list(cells), True, {})
    monkeypatch.setattr(Batch, "numerals", lambda *_: [])
    assert together == guess_schema(batch, list(cells), True, {})
