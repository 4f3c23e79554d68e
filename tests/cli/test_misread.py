"""Ordinary files that were once misread or refused, through the commands."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from minrisk import BayesClassifier, load, read_table
from minrisk.table.api import fields_of
from minrisk.table.api import load as load_model

FILES = Path(__file__).parents[1] / "fixtures" / "files"


@pytest.fixture(autouse=True)
def files(tmp_path):
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def fit(minrisk):
    """Fit a file, and give each column's kind, the number of rows, and the warnings."""

    def run(name, *flags, target="y"):
        result = minrisk("fit", name, "--target", target, "-o", "m.json", *flags)
        assert result.status == 0, result.err
        shown = minrisk("show", "m.json", "--json").json
        return {c["name"]: c["kind"] for c in shown["columns"]}, shown["rows"], result.err

    return run


def decided(minrisk, name, *flags):
    result = minrisk("decide", "m.json", name, *flags)
    assert result.status == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


@pytest.mark.parametrize(
    ("name", "decisions"), [("comma", ["lo"]), ("bool", ["stay", "leave"]), ("born", ["old"] * 2)]
)
def test_what_fit_settled_is_kept(name, decisions, fit, minrisk):
    fit(f"{name}.csv")
    assert [row["decision"] for row in decided(minrisk, f"{name}_new.csv")] == decisions


@pytest.mark.parametrize("name", ["timestamp_hour.csv", "duration.xlsx"])
def test_time_tells_the_class(name, fit, minrisk):
    kinds, *_ = fit(name)
    assert kinds in ({"at": "date"}, {"wait": "number"})
    assert np.mean([row["decision"] != row["y"] for row in decided(minrisk, name)]) <= 0.05


@pytest.mark.parametrize(
    ("name", "flags", "target", "kinds", "rows"),
    [
        ("no_header.data", ["--no-header"], "4", dict.fromkeys("123", "number"), 4),
        ("policy_number.csv", [], "y", {"policy_number": "ignore", "age": "number"}, 60),
        ("month_year.csv", [], "y", {"issued": "date"}, 12),
        ("spaces.data", [], "y", {"qty": "number", "cost": "number"}, 2),
        ("spaces.data", ["--separator", "space"], "y", {"qty": "number", "cost": "number"}, 2),
        ("backslash.csv", [], "y", {"item": "category", "qty": "number"}, 2),
        ("r_rownames.csv", [], "y", {"": "number", "item": "category", "qty": "number"}, 2),
        ("notes_sheet.xlsx", [], "accepted", {"age": "number", "income": "number"}, 8),
        ("tiny.arff", [], "go", {"sky": "category", "heat": "number"}, 3),
        ("label_na.csv", ["--missing", ""], "region", {"x": "number"}, 9),
    ],
)
def test_files_are_read(name, flags, target, kinds, rows, fit):
    assert fit(name, *flags, target=target)[:2] == (kinds, rows)


def test_a_file_without_a_header_is_named(minrisk):
    result = minrisk("fit", "no_header.data", "--target", "red", "-o", "m.json")
    assert result.status != 0
    assert "seems to have no header" in result.err


def test_a_second_header_is_no_row(fit, minrisk):
    assert fit("two_headers.csv", target="Buys?")[1] == 8
    assert load("m.json").classes_.tolist() == ["No", "Yes"]
    assert len(decided(minrisk, "two_headers.csv")) == 8


def test_the_second_of_two_names_is_renamed(fit):
    kinds, _, warnings = fit("twin_names.csv", "--ignore", "score")
    assert kinds == {"score": "ignore", "age": "number", "score_2": "number"}
    assert "2 columns named 'score'" in warnings


def test_merged_cells_count_in_every_row(minrisk):
    flags = "--by arm --outcome bought --success yes --json".split()
    groups = minrisk("rate", "merged.xlsx", *flags).json["groups"]
    assert [(group["successes"], group["trials"]) for group in groups] == [(4, 6)] * 2


def test_thousands_as_text_in_a_sheet(fit, minrisk):
    minrisk("example", "loans", "-o", "loans.csv")
    fit("loans.csv", "--model", "naive", target="outcome")
    assert (
        "'8.810' may have a decimal mark"
        in minrisk("decide", "m.json", "thousands-points.xlsx").err
    )
    rows = decided(minrisk, "thousands-points.xlsx", "--decimal", ",")
    assert rows[0]["p_bad"] == decided(minrisk, "loans.csv")[0]["p_bad"]


def test_na_may_be_a_region(fit, minrisk):
    for name, target in (("label_na.csv", "region"), ("region_na.csv", "y")):
        assert fit(name, target=target)[2].count("'NA' among other two-letter codes") == 1
    assert "two-letter" not in fit("region_na.csv", "--missing", "")[2]
    assert all(row["decision"] == row["y"] for row in decided(minrisk, "region_na.csv"))
    frame = read_table("region_na.csv", missing=[])
    for clf in (load("m.json"), BayesClassifier().fit(frame, "y")):
        cells = ("NA", None, float("nan"))
        assert [clf.decide({"region": c})["decision"] for c in cells] == ["buy", "skip", "skip"]


def test_a_model_keeps_its_markers(fit):
    Path("a.csv").write_text("x,y\n" + "1,a\n2,a\n-999,a\n8,b\n9,b\n-999,b\n" * 9)
    fit("a.csv", "--missing", "-999", "--model", "naive")
    clf = load("m.json")
    assert clf.decide({"x": -999})["p_a"] == pytest.approx(0.5)
    assert clf.predict_proba(pd.DataFrame({"x": [-999.0]}))[0, 0] == pytest.approx(0.5)


def test_a_marker_may_hold_for_one_column(fit, minrisk):
    rows = "80,0,x,a\n90,0,?,a\n0,0,x,a\n150,0,z,b\n160,2,?,b\n0,2,z,b\n"
    Path("a.csv").write_text("glucose,kids,ward,y\n" + rows * 9)
    flags = "--missing-in", "Glucose", "0", "--missing-in", "ward", "?"
    fit("a.csv", *flags, "--model", "naive")
    frame = read_table("a.csv", missing_in={"glucose": 0, "ward": ["?"]})
    assert frame.null_count().row(0) == (18, 0, 18, 0)
    expected = BayesClassifier("naive").fit(frame, "y").predict_proba(frame)[:, 0]
    assert [float(row["p_a"]) for row in decided(minrisk, "a.csv")] == pytest.approx(expected)
    row = {"glucose": 0, "kids": 0, "ward": "x"}
    assert load("m.json").decide(row)["p_a"] == pytest.approx(expected[2])
    both = read_table("a.csv", missing="x", missing_in={"ward": "?"})
    assert set(both["ward"]) == {None, "z"}
    refused = minrisk("decide", "m.json", "a.csv", "--missing-in", "glucos", "0")
    assert "Did you mean 'glucose'" in refused.err


def test_a_partition_is_a_column(fit, minrisk):
    frame = pd.DataFrame({"x": range(40), "region": ["EU", "US"] * 20, "y": ["a", "b"] * 20})
    frame.to_parquet("hv", partition_cols=["region"])
    assert fit("hv")[:2] == ({"x": "number", "region": "category"}, 40)
    assert all(row["decision"] == row["y"] for row in decided(minrisk, "hv"))
    assert fit("hv", target="region")[:2] == ({"x": "number", "y": "category"}, 40)


def test_a_level_is_shown_as_it_was_written(fit, minrisk):
    Path("a.csv").write_text("status,y\n" + ("OK,a\nLate,b\n" * 4 + "OK,b\nLate,a\n") * 30)
    Path("b.csv").write_text("status\n" + "OK\nGone\nGone\n" * 100)
    fit("a.csv", "--model", "scorecard")
    assert {"OK", "Late"} <= set(minrisk("show", "m.json").out.split())
    assert "It knows 'Late', 'OK'." in minrisk("decide", "m.json", "b.csv").err
    assert "'Late'" in minrisk("audit", "m.json", "b.csv", "--json").out
    assert fields_of(load_model("m.json"))[0].levels == ("Late", "OK")


@pytest.mark.parametrize(("marker", "classes"), [("?", ["EU", "NA"]), ("", ["?", "EU", "NA"])])
def test_a_model_keeps_its_targets_markers(marker, classes, fit, minrisk):
    Path("a.csv").write_text("x,y\n" + "1,EU\n2,NA\n3,?\n" * 20)
    fit("a.csv", "--missing-in", "y", marker, "--model", "naive")
    audited = minrisk("audit", "m.json", "a.csv", "--json")
    assert audited.out == minrisk("audit", "m.json", "a.csv", "--json", "--missing", marker).out
    assert minrisk("update", "m.json", "a.csv").status == 0
    model = load_model("m.json")
    assert dict(zip(model.classes, model.totals, strict=True)) == dict.fromkeys(classes, 40)
