"""What the first fit settled of a column's spelling holds for every later row."""

import csv
import json
import warnings
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskError, load
from minrisk.files import Batch, open_table
from minrisk.table.data.blocks import Records
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.kinds import guess_schema
from minrisk.table.model import store

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*gives the label away")

NUMBERS = {
    "point": lambda x: f"{x:.3f}",
    "comma": lambda x: f"{x:.3f}".replace(".", ","),
    "english": lambda x: f"${x * 1000:,.0f}" if x < 9 else f"${x * 1000:,.2f}",
    "german": lambda x: f"{x * 1000:,.{0 if x < 9 else 2}f} €".translate({44: ".", 46: ","}),
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m-%d-%y %H:%M", "%d-%b-%y", "%d.%m.%Y"]
BOOLEANS = [("FALSE", "TRUE"), ("0", "1"), ("No", "Yes"), ("f", "t")]
COMMAS = pl.DataFrame({"x": [f"{i / 8:.3f}".replace(".", ",") for i in range(1, 81)]})
LOW_OR_HIGH = ["lo"] * 40 + ["hi"] * 40


def saved(path, rows, separator=","):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
    return path


def encoder_of(batch, **kinds):
    names = batch.frame.columns
    return Encoder(guess_schema(batch, names, True, kinds), names)


def features(encoder, block):
    rows, invalid = encoder.encode(block)
    assert not invalid.found
    numbers = [[None if x != x else x for x in row] for row in rows.numbers.tolist()]
    return [(row, [c.names[c.codes[i]] for c in rows.categories]) for i, row in enumerate(numbers)]


@pytest.mark.parametrize("seed", range(len(DATES)))
def test_a_row_gets_one_answer_however_it_comes(seed, tmp_path):
    random = np.random.default_rng(seed)
    number, truth = list(NUMBERS.values())[seed % 4], BOOLEANS[seed % 4]
    sizes = np.r_[random.integers(1, 20_000, 116) / 1000, 0.125, 12.5, 1.25, 3.125]
    days = [datetime(1945, 1, 1) + timedelta(int(d)) for d in random.integers(0, 21_000, 120)]
    days[-2:] = datetime(1958, 4, 3), datetime(1999, 1, 2)
    rows = [
        {
            "size": number(size),
            "born": day.strftime(DATES[seed]),
            "member": truth[i % 3 == 0],
            "grade": number([0.125, 12.5, 1.25][i % 3]).strip("$ €"),
        }
        for i, (size, day) in enumerate(zip(sizes, days, strict=True))
    ]
    frame, separator = pl.DataFrame(rows), ",;\t"[seed % 3]
    whole = open_table([saved(tmp_path / "all.csv", rows, separator)]).read()
    encoder = encoder_of(whole, grade="category")
    expected = features(encoder, whole)
    assert [row[0][0] for row in expected] == [(day - datetime(1970, 1, 1)).days for day in days]
    scale = 1000 if seed % 4 > 1 else 1
    assert [row[0][-1] for row in expected] == pytest.approx(sizes * scale)

    y = (sizes > 9) ^ (random.random(120) < 0.2)
    clf = BayesClassifier("naive", kinds={"grade": "category"}).fit(frame, y)
    answers = clf.predict_proba(frame)
    for chosen in ([118], [119], [118, 119], random.choice(120, 5).tolist()):
        some, wanted = [rows[i] for i in chosen], [expected[i] for i in chosen]
        file = open_table([saved(tmp_path / "some.csv", some, separator)]).read()
        assert features(encoder, file) == features(encoder, Batch(frame[chosen])) == wanted
        assert [features(encoder, Records([row]))[0] for row in some] == wanted
        assert features(encoder, Records(some)) == wanted
        assert clf.predict_proba(frame[chosen]) == pytest.approx(answers[chosen])
        assert [clf.decide(row)["p_True"] for row in some] == pytest.approx(answers[chosen, 1])


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("x", [1.125, np.float32(1.125), Decimal("1.125"), "1,125", " 1.1250 ", "112,5 %"]),
        ("x", [1, True, np.int8(1), np.bool_(True), "1", Decimal(1)]),
        ("x", [None, float("nan"), np.float32("nan"), Decimal("nan"), pd.NA, "", "n/a", "?"]),
        ("flag", [True, np.bool_(True), 1, 1.0, Decimal("1.0"), "TRUE", "yes", "1,0", " Y"]),
        ("flag", [None, float("nan"), pd.NA, " ", "NULL"]),
        ("day", [date(2024, 3, 1), datetime(2024, 3, 1), np.datetime64("2024-03-01"), 45352]),
        ("day", [pd.Timestamp("2024-03-01"), "2024-03-01", "1/3/24", "2024-03-01T01:00:00+01:00"]),
        ("day", [datetime(2024, 3, 1, 1, tzinfo=timezone(timedelta(hours=1))), "1 March 2024"]),
        ("day", [None, pd.NaT, np.datetime64("NaT", "ns"), float("nan")]),
    ],
)
def test_a_value_of_any_type_reads_alike(column, cells):
    frame = pl.DataFrame({"x": ["0,5", "2,5"], "flag": [True, False], "day": ["13/03/2024"] * 2})
    encoder = encoder_of(Batch(frame))
    records = [Records([frame.row(0, named=True) | {column: cell}]) for cell in cells]
    blocks = [*records, *(record.batch(frame.columns) for record in records)]
    found = [features(encoder, block) for block in blocks]
    assert found == found[:1] * len(blocks)


def test_a_record_names_what_it_cannot_read():
    encoder = encoder_of(Batch(COMMAS))
    for cell in ("lots", float("inf"), 1e300, 10**400):
        rows, invalid = encoder.encode(Records([{"x": cell}]))
        assert (np.isnan(rows.numbers[0, 0]), list(invalid.found)) == (True, [("x", "number")])
    with pytest.raises(MinriskError, match="'x' is of the type list"):
        encoder.encode(Records([{"x": [1]}]))
    with pytest.raises(MinriskError, match="lacks 'x'"):
        encoder.encode(Records([{}]))


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ('x,z\n"1,250",1\n', {}, 1.25),
        ('x,z\n"1,250",1\n2.5,1\n', {}, 1250),
        ('x,z\n"1,250",2.5\n', {}, 1250),
        ('x,z\n"1,250",1\n', {"decimal": "."}, 1250),
        ("x;z\n1.250;1\n", {}, 1250),
    ],
)
def test_clear_evidence_wins_over_training(content, options, first, tmp_path):
    encoder = encoder_of(Batch(COMMAS.with_columns(z="x")))
    (tmp_path / "new.csv").write_text(content)
    batch = open_table([tmp_path / "new.csv"], **options).read()
    assert features(encoder, batch)[0][0][0] == encoder.numbers(batch, "x")[0] == first


def test_a_saved_model_keeps_its_mark_for_costs_too(tmp_path):
    loss = Loss({"lo": {"hi": "fee"}, "hi": {"lo": "fee"}}, actions={"ask": "fee*0.4"})
    clf = BayesClassifier("naive", loss=loss, kinds={"fee": "ignore"})
    clf.fit(COMMAS.with_columns(fee="x"), LOW_OR_HIGH).save(tmp_path / "m.json")
    row = pl.DataFrame({"x": ["1,250"], "fee": ["2,500"]})
    decided = load(tmp_path / "m.json").decide(row, risks=True)
    assert (decided["decision"][0], decided["risk_ask"][0]) == ("lo", pytest.approx(1.0))
    assert clf.predict(pd.DataFrame({"x": [1.125], "fee": [1]}, dtype=object)) == ["lo"]

    document = json.loads((tmp_path / "m.json").read_text())
    document["schema"]["columns"][0]["notation"]["decimal"] = "]"
    store.write(document, tmp_path / "m.json")
    with pytest.raises(MinriskError, match="damaged"):
        load(tmp_path / "m.json")


@pytest.mark.parametrize("trained", [[False, True], *map(list, BOOLEANS)])
def test_booleans_match_in_any_spelling(trained):
    clf = BayesClassifier("naive").fit(pd.DataFrame({"m": trained * 20}), ["leave", "stay"] * 20)
    for cells in ([False, True], [0, 1], *BOOLEANS):
        assert clf.predict(pd.DataFrame({"m": cells})).tolist() == ["leave", "stay"]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the lack of names
        assert clf.predict(np.array([[0.0], [1.0]])).tolist() == ["leave", "stay"]


def test_two_digit_years_take_the_century_of_training():
    born = pl.DataFrame({"born": [f"{year}-08-04" for year in range(1945, 2005)]})
    for frame in (born, born.select(pl.all().str.to_date())):
        clf = BayesClassifier("naive").fit(frame, ["old"] * 30 + ["young"] * 30)
        new = pl.DataFrame({"born": ["04-Aug-58", "04-Aug-02"]})
        assert clf.predict(new).tolist() == ["old", "young"]


def test_models_with_unlike_notations_merge():
    points = COMMAS.select(pl.col("x").str.replace(",", "."))
    one, other = (BayesClassifier("naive").fit(X, LOW_OR_HIGH) for X in (COMMAS, points))
    both = BayesClassifier("naive").fit(pl.concat([points] * 2), LOW_OR_HIGH * 2)
    assert one.merge(other).predict_proba(COMMAS) == pytest.approx(both.predict_proba(points))
