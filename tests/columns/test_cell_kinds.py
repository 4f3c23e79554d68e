"""Numbers with a unit, the timestamps of web forms, and ticked boxes."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, MinriskError, load
from minrisk.files import Batch, open_table
from minrisk.table.data.blocks import Records
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.kinds import guess_schema

ROWS = range(1, 61)
OPTIONS = ["email", "phone", "in person", "post"]
TICKED = [[o for bit, o in enumerate(OPTIONS) if n >> bit & 1] for n in range(1, 16)] * 4


def learned(cells):
    batch = Batch(pl.DataFrame({"x": cells, "other": range(len(cells))}))
    return guess_schema(batch, ["x", "other"], True, {})


def first_numbers(schema, cells):
    """As a batch, once single rows have been found to agree with it."""
    encoder, frame = Encoder(schema, ["x", "other"]), pl.DataFrame({"x": cells, "other": 0})
    found = encoder.encode(Batch(frame))[0].numbers[:, 1]
    singly = [encoder.encode(Records([row]))[0].numbers[0, 1] for row in frame.to_dicts()]
    np.testing.assert_array_equal(singly, found)
    return found.tolist()


@pytest.mark.parametrize(
    "unit",
    [
        " km",
        "kg",
        " m²",
        " °C",
        " km/h",
        " sq ft",
        " lbs.",
        "m",
        " км",
        " sq. ft.",
        " years old",
        " m^2",
        " l/100km",
        '"',
        "°",
        "円",
        " ‰",
        "/mo",
    ],
)
def test_numbers_with_one_unit_are_numbers(unit):
    schema = learned([f"{n * 37}{unit}" for n in ROWS])
    cells = [f"1,250.5{unit}", f"-3{unit.upper()}", "7", "7 parsecs"]
    assert first_numbers(schema, cells) == pytest.approx([1250.5, -3, 7, np.nan], nan_ok=True)


def test_a_unit_hides_no_decimal_comma(tmp_path):
    (tmp_path / "t.csv").write_text(
        "x,y\n" + "".join(f'"{n},5 kg",a\n"{n},125 kg",b\n' for n in ROWS)
    )
    batch = open_table([tmp_path / "t.csv"]).read()
    rows, _ = Encoder(guess_schema(batch, ["x"], True, {}), ["x"]).encode(batch)
    assert rows.numbers[:2, 0].tolist() == [1.5, 1.125]


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n} {'km' if n % 2 else 'mi'}" for n in ROWS],
        [f"{n % 3 + 3}G" for n in ROWS],
        [f"{n}k" if n % 3 else "800" for n in ROWS],
        [f"{n}{'ABC'[n % 3]}" for n in ROWS],
    ],
)
def test_other_digits_with_letters_are_no_numbers(cells):
    assert learned(cells).columns[0].kind != "number"


@pytest.mark.parametrize(
    ("time", "hour"),
    [
        ("9:29:59 PM GMT-3", 24),
        ("9:29:59 PM GMT+5:30", 15),
        ("9:29:59 AM UTC+10", -1),
        ("9:29:59 p.m. CET", 21),
        ("9:29:59 a.\xa0m. EST", 9),
        ("21:29:59 MEZ", 21),
    ],
)
def test_a_form_s_timestamps_are_dates(time, hour):
    schema = learned([f"2021/02/{n % 28 + 1:02} {time}" for n in ROWS])
    minute = 59 if "5:30" in time else 29
    seconds = datetime(2021, 2, 5, 0, minute, 59, tzinfo=UTC).timestamp() + hour * 3_600
    assert first_numbers(schema, [f"2021/02/05 {time}"]) == pytest.approx([seconds / 86_400], 1e-12)


@pytest.mark.parametrize(
    "layout",
    [
        *["%a %b %e %H:%M:%S %Y", "%a %b %d %H:%M:%S UTC %Y", "%a %b %d %H:%M:%S +0000 %Y"],
        "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)",
        *["%d/%b/%Y:%H:%M:%S +0000", "%d%b%Y:%H:%M:%S", "%d-%b-%y %I.%M.%S.000000 %p"],
        *["%Y-%m-%d %H:%M:%S America/Marigot", "%Y-%m-%dT%H:%M:%S+00:00[Europe/London]"],
        *["%Y-%m-%d %H:%M:%S +0000 UTC", "%Y%m%dT%H%M%SZ", "%d.%m.%Y %H:%M Uhr", "%m/%d/%Y %I %p"],
    ],
)
def test_programs_timestamps_are_dates_which_no_export_pretends_to_read(layout, tmp_path):
    moments = [datetime(2021, 2, n % 28 + 1, n % 24, tzinfo=UTC) for n in ROWS]
    cells = [each.strftime(layout) for each in moments]
    days = [each.timestamp() / 86_400 for each in moments]
    assert first_numbers(learned(cells), cells[:20]) == pytest.approx(days[:20], 1e-12)
    clf = BayesClassifier("naive").fit(pl.DataFrame({"x": cells}), [0, 1] * 30)
    with pytest.raises(MinriskError, match="cannot read timestamps as 'x'"):
        clf.export(tmp_path / "q.sql")


def test_a_level_with_a_comma_is_one_level_in_any_file(minrisk):
    cells = pl.DataFrame({"band": ["1,000", "up to 500", "10,000+", "other"] * 20})
    cells.with_columns(y=pl.col("band") == "1,000").write_csv("t.tsv", separator="\t")
    minrisk("fit", "t.tsv", "--target", "y", "--model", "naive", "-o", "m.json")
    assert load("m.json").decide({"band": "1,000"})["risk"] < 0.1


@pytest.mark.parametrize("write", [";".join, ", ".join, " | ".join, "\n".join, str])
def test_ticked_boxes_count_each_by_itself(write, tmp_path):
    known = [each for each in TICKED if each != ["email", "post"]]
    X, y = pl.DataFrame({"x": [*map(write, known)]}), ["email" in each for each in known]
    BayesClassifier("naive").fit(X, y).save(tmp_path / "m.json")
    clf, cells = load(tmp_path / "m.json"), [write(["Post", "email"]), write(["email", "post"])]
    one, other = clf.predict_proba(pl.DataFrame({"x": cells}))[:, 1]
    assert one == other == pytest.approx(clf.decide({"x": cells[0]})["p_True"])
    assert one > 0.9
    assert "the presence of 4 options" in str(clf.summary())
    with pytest.raises(MinriskError, match=r"'x'.*ticked"):
        clf.export(tmp_path / "q.sql")
    assert BayesClassifier("scorecard").fit(X, y)._model.schema.used == {"x": "category"}


@pytest.mark.parametrize(
    "cells",
    [
        [f"{last}, {first}" for last in ("Li", "Ng", "Roy") for first in ("Al", "Bo", "Cy")] * 5,
        ["Married, spouse absent", "Married, spouse present", "Married", "Single"] * 9,
        ["1,000", "5,000", "1,500", "5,500", "none", "1", "5", "500"] * 9,
    ],
)
def test_other_cells_with_commas_are_no_lists(cells):
    assert not learned(cells).columns[0].notation.separator


def test_models_in_unlike_units_do_not_merge():
    km, miles = (
        BayesClassifier("naive").fit(pl.DataFrame({"x": [f"{n} {u}" for n in ROWS]}), [0, 1] * 30)
        for u in ("km", "mi")
    )
    with pytest.raises(MinriskError, match="in 'km' in one model and in 'mi'"):
        km.merge(miles)
