"""The table commands, used as a person would."""

import csv
import gzip
import io
import json
import os
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from minrisk import BayesClassifier, load
from minrisk.files import open_table
from minrisk.table import api
from minrisk.table.data.examples import example
from tests.files.helpers import batches_of
from tests.table.samples import sampled_probabilities

LOANS = (
    example("loans")
    .head(600)
    .with_columns(pl.col("work").replace("salaried", "salarié"), rate=pl.col("months") / 7)
)
COSTS = ("--cost", "bad", "good", 5)
FIT = ("fit", "loans.csv", "--target", "outcome", "-o", "model.json")
EVALUATE = ("evaluate", "loans.csv", "--target", "outcome", "--model", "naive")


@pytest.fixture(autouse=True)
def loans(minrisk):
    LOANS.write_csv("loans.csv")


def added(result):
    assert result.status == 0, result.err
    if result.out.startswith("{"):
        return pl.read_ndjson(result.out.encode()).select("decision", "p_bad")
    separator = max(",;\t", key=result.out.partition("\n")[0].count)
    table = pl.read_csv(result.out.encode(), separator=separator, infer_schema=False)
    return table.select("decision", pl.col("p_bad").str.replace(",", ".").cast(float))


def alike(one, other):
    return one["decision"].equals(other["decision"]) and one["p_bad"].to_numpy() == pytest.approx(
        other["p_bad"].to_numpy(), abs=1e-9
    )


def test_decide_keeps_every_cell_and_decides_at_the_stored_costs(minrisk):
    assert "Left out 'loan_id', an identifier" in minrisk(*FIT, *COSTS).err
    assert minrisk("decide", "model.json", "loans.csv", "-o", "out.csv", "--risks").status == 0
    before, after = (
        list(csv.reader(Path(n).read_text().splitlines())) for n in ("loans.csv", "out.csv")
    )
    assert [row[: LOANS.width] for row in after] == before
    assert after[0][LOANS.width :] == "decision risk p_bad p_good risk_bad risk_good".split()
    out = pl.read_csv("out.csv")
    assert ((out["decision"] == "bad") == (out["p_bad"] > 1 / 6)).all()
    assert out["p_bad"].to_numpy() == pytest.approx(load("model.json").predict_proba(LOANS)[:, 0])


def test_costs_given_to_decide_replace_the_stored_ones_whole(minrisk):
    minrisk(*FIT, *COSTS)
    out = added(minrisk("decide", "model.json", "loans.csv", "--cost", "good", "bad", 3))
    assert ((out["decision"] == "bad") == (out["p_bad"] > 3 / 4)).all()


def text(table=LOANS, **options):
    return table.write_csv(**options)


FORMS = {
    "semicolons.csv": lambda: text(separator=";", decimal_comma=True).encode("cp1252"),
    "utf16.tsv": lambda: text(separator="\t").encode("utf-16"),
    "bom.csv": lambda: text(line_terminator="\r\n").encode("utf-8-sig"),
    "title.csv": lambda: f"Loans in 2024\n\n{text()}\n\n".replace("\n00009", "\n\n00009").encode(),
    "na.csv": lambda: text(null_value="#N/A").encode(),
    "dates.csv": lambda: text(date_format="%d/%m/%Y").encode(),
    "headers.csv": lambda: text(
        LOANS.select(LOANS.columns[::-1]).rename(lambda name: f" {name.replace('_', ' ').upper()}")
    ).encode(),
    "loans.csv.gz": lambda: gzip.compress(text().encode()),
    "loans.jsonl": lambda: LOANS.write_ndjson().encode(),
    "loans.parquet": lambda: (LOANS.write_parquet(out := io.BytesIO()), out.getvalue())[1],
    "loans.xlsx": lambda: (LOANS.write_excel(out := io.BytesIO()), out.getvalue())[1],
}


@pytest.mark.parametrize("name", FORMS)
def test_files_as_people_save_them_give_the_clean_file_s_decisions(minrisk, name):
    minrisk(*FIT)
    expected = added(minrisk("decide", "model.json", "loans.csv"))
    Path(name).write_bytes(FORMS[name]())
    assert alike(added(minrisk("decide", "model.json", name)), expected)
    assert minrisk("fit", name, "--target", "outcome", "-o", "other.json").status == 0
    assert alike(added(minrisk("decide", "other.json", "loans.csv")), expected)


def test_serial_days_are_dates_where_the_model_expects_dates(minrisk):
    minrisk(*FIT, "--model", "naive")
    serials = (pl.col("applied") - pl.date(1899, 12, 30)).dt.total_days()
    LOANS.with_columns(applied=serials).write_csv("serials.csv")
    result = minrisk("decide", "model.json", "serials.csv")
    assert not result.err
    assert alike(added(result), added(minrisk("decide", "model.json", "loans.csv")))


def test_standard_input(minrisk):
    minrisk("fit", "-", "--target", "outcome", "-o", "model.json", stdin=text().encode())
    piped = minrisk("decide", "model.json", "-", stdin=text().encode())
    assert alike(added(piped), added(minrisk("decide", "model.json", "loans.csv")))


def test_unlabelled_rows_and_misfit_cells_are_reported(minrisk):
    table = LOANS.cast({"amount": str})
    table[3, "outcome"] = table[4, "outcome"] = None
    table[598, "amount"] = "lots"
    table.write_csv("loans.csv")
    misfit = "so 1 cell that did not fit counted as missing: 'lots' in loans.csv, row 600"
    fitted = minrisk(*FIT)
    assert "Left out 2 rows with no label" in fitted.err
    assert misfit in fitted.err
    decided = minrisk("decide", "model.json", "loans.csv")
    assert misfit in decided.err
    assert len(added(decided)) == 600
    assert minrisk(*EVALUATE).err.count(misfit) == 1


def test_labels_in_a_file_keep_their_type_whatever_their_case(minrisk):
    pl.DataFrame(
        {"x": range(30), "y": ["10", "2", "2.0"] * 10, "z": ["Yes", "yes", "No"] * 10}
    ).write_csv("t.csv")
    minrisk("fit", "t.csv", "--target", "y", "--cost", 10, 2, 3, "-o", "y.json")
    assert load("y.json").classes_.tolist() == [2, 10]
    assert "differ only in case" in minrisk("fit", "t.csv", "--target", "z", "-o", "z.json").err
    assert load("z.json").classes_.tolist() == ["No", "Yes"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit loans.csv --target outcom -o out", "Did you mean 'outcome'?"),
        ("fit loans.csv --target outcome --cost badd good 5 -o out", "Did you mean 'bad'?"),
        ("fit loans.csv --target outcome --action ask amout -o out", "Give the cost of deciding"),
        ("fit loans.csv --target outcome --kind amount float -o out", "no kind 'float'"),
        ("fit loans.csv --target outcome -o loans.csv", "would destroy an input"),
        ("decide model.json loans.csv -o loans.csv", "would destroy an input"),
        ("decide model.json loans.csv -o new/", "name a file, not a folder"),
        ("merge model.json model.json -o -", "A model goes to a file"),
        ("fit loans.csv --target outcome --ignore Outcome -o out", "target 'outcome' cannot be"),
        ("fit loans.csv --target outcome --kind work text --kind work date -o out", "twice"),
        ("fit loans.csv -o out", "--target"),
        ("fit good.csv --target outcome -o out", "only one class in the column 'outcome', 'good'"),
        ("fit absent.csv --target outcome -o out", "absent.csv"),
        ("decide model.json narrow.csv -o out", "needs the column 'amount'"),
        ("decide model.json loans.csv --class-prior bda 0.1 -o out", "'bda'"),
        ("decide loans.csv model.json -o out", "loans.csv is no model file"),
        ("decide cut.json loans.csv -o out", "cut.json is a damaged model file"),
        ("update model.json narrow.csv -o out", "needs the column 'amount'"),
        ("explain model.json loans.csv --row 1", "no data in row 1"),
        ("evaluate loans.csv --target outcome --folds 1", "Cannot make 1 fold"),
        ("evaluate loans.csv --target outcome --time income", "'income' has none"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_earlier_output(minrisk, command, message):
    minrisk(*FIT, "--model", "naive")
    LOANS.filter(outcome="good").write_csv("good.csv")
    LOANS.drop("amount").write_csv("narrow.csv")
    Path("cut.json").write_text(Path("model.json").read_text()[:500])
    Path("out").write_text("earlier")
    before = sorted(os.listdir())
    result = minrisk(*command.split())
    assert result.status == 1
    assert message in result.err
    assert Path("out").read_text() == "earlier"
    assert sorted(os.listdir()) == before


def test_an_interrupt_leaves_the_earlier_output(minrisk, monkeypatch):
    def interrupt(_descriptor):
        raise KeyboardInterrupt

    minrisk(*FIT)
    model = Path("model.json").read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    assert minrisk("update", "model.json", "loans.csv").status == 130
    assert minrisk("decide", "model.json", "loans.csv", "-o", "out.csv").status == 130
    assert Path("model.json").read_bytes() == model
    assert sorted(os.listdir()) == ["loans.csv", "model.json"]


def test_clashing_names_get_a_prefix(minrisk):
    minrisk(*FIT)
    LOANS.with_columns(risk=1).write_csv("new.csv")
    result = minrisk("decide", "model.json", "new.csv")
    assert result.out.splitlines()[0].endswith(
        ",risk,minrisk_decision,minrisk_risk,minrisk_p_bad,minrisk_p_good"
    )
    assert "already has 'risk'" in result.err


def test_hostile_names_stay_text(minrisk):
    labels = ["=1+1", "\x1b[31m[bold]"] * 30
    pl.DataFrame({"\x1b]0;x\x07": labels, "y": labels}).write_csv("t.csv")
    results = [
        minrisk("fit", "t.csv", "--target", "y", "-o", "m.json"),
        minrisk("show", "m.json"),
        minrisk("evaluate", "t.csv", "--target", "y"),
        minrisk("explain", "m.json", "t.csv"),
        minrisk("decide", "m.json", "t.csv", "-o", "out.xlsx"),
    ]
    assert [result.status for result in results] == [0] * 5
    assert not any("\x1b" in result.out + result.err for result in results)
    assert r"\x1b[31m[bold]" in results[1].out
    cell = openpyxl.load_workbook("out.xlsx").active["C2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_shard_tells_of_its_caps_price_once(minrisk):
    minrisk(*FIT, "--model", "naive", "--max-error", "bad", "20%")
    said = minrisk("fit", "loans.csv", "--like", "model.json", "-o", "shard.json").err
    assert said.count("To keep the error on 'bad' under 20%") == 1


@pytest.mark.parametrize("model", ["auto", "naive", "gaussian"])
def test_update_and_merge_agree(minrisk, model):
    minrisk(*FIT, "--model", model)
    LOANS.filter(outcome="bad").write_csv("more.csv")
    assert minrisk("fit", "more.csv", "--like", "model.json", "-o", "shard.json").status == 0
    assert minrisk("merge", "model.json", "shard.json", "-o", "merged.json").status == 0
    assert minrisk("update", "model.json", "more.csv").status == 0
    assert load("merged.json").predict_proba(LOANS) == pytest.approx(
        load("model.json").predict_proba(LOANS), abs=1e-9
    )
    shown = minrisk("show", "merged.json", "--json").json
    assert (shown["planned_rows"], shown["rows"]) == (600, 600 + len(LOANS.filter(outcome="bad")))


def test_show_ranks_columns_and_warns_of_one_that_gives_the_label_away(minrisk):
    LOANS.with_columns(written_off=(pl.col("outcome") == "bad") * pl.col("amount")).write_csv(
        "loans.csv"
    )
    minrisk(*FIT)
    result = minrisk("show", "model.json", "--json")
    assert result.json["columns"][0]["name"] == "written_off"
    assert result.err.count("gives the label away") == 1
    assert "'written_off'" in result.err
    assert "its weekday and its month" in minrisk("show", "model.json").out


def test_reasons_are_those_of_explain(minrisk):
    minrisk(*FIT, *COSTS)
    decided = pl.read_csv(minrisk("decide", "model.json", "loans.csv", "--reasons", 2).out.encode())
    for explained in minrisk(
        "explain", "model.json", "loans.csv", "--row", 2, "--row", 9, "--json"
    ).json:
        support = [r["text"] for r in explained["reasons"] if r["log_odds"] > 0 and r["columns"]]
        assert list(decided.select("reason_1", "reason_2").row(explained["row"] - 2)) == support[:2]


def test_a_fit_on_decided_rows_leaves_the_decisions_out(minrisk):
    minrisk(*FIT, "--model", "naive")
    minrisk("decide", "model.json", "loans.csv", "--reasons", 1, "-o", "decided.csv")
    again = minrisk("fit", "decided.csv", "--target", "outcome", "--model", "naive", "-o", "2.json")
    assert "hold an earlier model's decisions" in again.err
    assert minrisk("decide", "2.json", "loans.csv").out == (
        minrisk("decide", "model.json", "loans.csv").out
    )


def test_estimated_priors_follow_the_batch(minrisk):
    minrisk(*FIT)
    example("loans").tail(1400).filter(outcome="bad").with_columns(
        rate=pl.col("months") / 7
    ).write_csv("new.csv")
    assert "class mix seems to have moved" in minrisk("decide", "model.json", "new.csv").err
    assert (
        added(minrisk("decide", "model.json", "new.csv", "--estimate-priors"))["p_bad"].mean() > 0.8
    )


def test_evaluate_on_a_test_file_equals_the_sums_by_hand(minrisk):
    train, test = LOANS[:400], LOANS[400:]
    train.write_csv("loans.csv")
    test.write_csv("test.csv")
    found = minrisk(*EVALUATE, *COSTS, "--action", "ask", 0.5, "--test", "test.csv", "--json").json
    p = BayesClassifier("naive").fit(train, "outcome").predict_proba(test)
    y, loss = (
        (test["outcome"] == "good").to_numpy().astype(int),
        np.array([[0, 5, 0.5], [1, 0, 0.5]]),
    )
    chosen = (p @ loss).argmin(axis=1)
    cost = loss[y, chosen]
    assert found["cost"] == pytest.approx(cost.mean())
    assert found["cost_interval"][1] == pytest.approx(
        cost.mean() + 1.96 * cost.std() / 200**0.5, rel=1e-4
    )
    assert found["error"] == pytest.approx(np.mean(chosen == 1 - y))
    assert found["log_loss"] == pytest.approx(-np.log(p[np.arange(200), y]).mean())
    assert found["confusion"] == [
        [np.sum((y == i) & (chosen == j)) for j in range(3)] for i in range(2)
    ]
    assert found["map"]["cost"] == pytest.approx(loss[y, p.argmax(axis=1)].mean())
    assert found["best_single_action"] == {"action": "ask", "cost": pytest.approx(0.5)}


def test_evaluate_in_time_order_tests_on_the_latest_rows(minrisk):
    LOANS.sample(fraction=1, shuffle=True, seed=0).write_csv("loans.csv")
    by_time = minrisk(*EVALUATE, "--time", "applied", "--json").json
    early = pl.col("applied") <= LOANS["applied"][449]
    LOANS.filter(early).write_csv("loans.csv")
    LOANS.filter(~early).write_csv("test.csv")
    assert by_time["log_loss"] == pytest.approx(
        minrisk(*EVALUATE, "--test", "test.csv", "--ignore", "applied", "--json").json["log_loss"]
    )


def test_cross_validation_tests_each_row_once_and_unseen(minrisk):
    noise = np.random.default_rng(0).integers(0, 2, 600)
    pl.DataFrame({"key": [f"k{i}" for i in range(600)], "outcome": noise}).write_csv("loans.csv")
    found = minrisk(*EVALUATE, "--kind", "key", "category", "--json").json
    assert np.sum(found["confusion"], axis=1).tolist() == np.bincount(noise).tolist()
    assert found["error"] > 0.4


def test_given_priors_weigh_the_rows(minrisk):
    found = minrisk(*EVALUATE, *COSTS, "--class-prior", "bad", 0.05, "--json").json
    (caught, missed), (refused, served) = found["confusion"]
    expected = 0.05 * 5 * missed / (caught + missed) + 0.95 * refused / (refused + served)
    assert found["cost"] == pytest.approx(expected)


def from_a_sample(path):
    """The probabilities of a model that is planned on a third of the file's rows."""
    dataset = api.dataset_of_files(open_table(path), "outcome")
    return sampled_probabilities(dataset, LOANS, rows_for_kinds=200, stacked_rows=200)


@pytest.mark.slow
def test_streaming_a_sorted_folder_in_small_batches_changes_nothing(minrisk):
    table = LOANS.sort("outcome")
    table[599, "account"] = "frozen"
    table.write_csv("loans.csv")
    minrisk(*FIT)
    expected = (
        added(minrisk("decide", "model.json", "loans.csv")),
        minrisk(*EVALUATE, "--json").json,
    )
    sampled = from_a_sample("loans.csv")
    os.mkdir("parts")
    table[:250].write_parquet("parts/1.parquet")
    Path("parts/2.csv.gz").write_bytes(gzip.compress(text(table[250:500]).encode()))
    table[500:].write_ndjson("parts/3.jsonl")
    with batches_of(4000):
        assert minrisk("fit", "parts", *FIT[2:]).status == 0
        assert alike(added(minrisk("decide", "model.json", "loans.csv")), expected[0])
        assert from_a_sample("parts") == pytest.approx(sampled, abs=1e-9)
        streamed = minrisk("evaluate", "parts", *EVALUATE[2:], "--json").json
    assert streamed["log_loss"] == pytest.approx(expected[1]["log_loss"], abs=1e-9)


def test_german_credit_costs_at_most_the_target(minrisk, shared):
    table = shared / "data/tables/german_credit.csv"
    assert minrisk("evaluate", table, "--target", "class", *COSTS, "--json").json["cost"] <= 0.62


@pytest.mark.slow
def test_every_public_table_fits_and_decides_with_no_flag_but_the_target(minrisk, shared):
    index = json.loads((shared / "data/tables/index.json").read_text())
    tables = {
        shared / f"data/tables/{name}.csv": (t["target"], t["rows"]) for name, t in index.items()
    }
    for path, (target, rows) in (tables | {shared / "data/sms.tsv": ("label", 5574)}).items():
        assert minrisk("fit", path, "--target", target, "-o", "m.json").status == 0
        decided = minrisk("decide", "m.json", path, "-o", "out.parquet")
        assert "warning" not in decided.err
        assert len(pl.read_parquet("out.parquet")) == rows


@pytest.mark.parametrize(("bad", "good"), [("1.0", "0.0"), ("0.50", "0.25"), ("1", "01")])
def test_a_class_is_typed_as_the_file_spells_it(minrisk, bad, good):
    pl.DataFrame({"x": [1] * 10, "y": [bad] * 2 + [good] * 8}).write_csv("t.csv")
    minrisk("fit", "t.csv", "--target", "y", "--model", "naive", "-o", "m.json")
    decided = minrisk(
        "decide", "m.json", "t.csv", "--cost", bad, good, 3, "--class-prior", bad, 0.1
    )
    assert pl.read_csv(decided.out.encode())["risk"].to_list() == pytest.approx([0.3] * 10)


def test_doubtful_classes_are_named(minrisk):
    table = LOANS.clone()
    table[3, "outcome"] = "good."
    table.write_csv("loans.csv")
    assert "Only one row has the class 'good.'" in minrisk(*FIT, "--model", "naive").err
    LOANS.with_columns(pl.col("outcome").replace("good", "NA")).write_csv("loans.csv")
    assert f"Left out {(LOANS['outcome'] == 'good').sum()} rows with no label" in minrisk(*FIT).err


def test_update_says_when_a_new_class_outruns_the_costs(minrisk):
    minrisk(*FIT, "--model", "naive", "--cost", "bad", "good", "amount", "--cost", "good", "bad", 9)
    LOANS.head(5).with_columns(outcome=pl.lit("fraud")).write_csv("more.csv")
    assert "costs do not cover them" in minrisk("update", "model.json", "more.csv").err


def test_a_rule_that_costs_more_than_map_is_said_to_lose(minrisk):
    figures = minrisk(*EVALUATE, "--rule", "ml", "--json").json
    gap = figures["cost"] - figures["map"]["cost"]
    assert f"likeliest class, it loses {gap:.3g} a row" in minrisk(*EVALUATE, "--rule", "ml").out


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_named(minrisk):
    result = minrisk(*FIT[:-1], "/dev/full", "--model", "naive")
    assert "Cannot write /dev/full: No space left" in result.err


def test_evaluate_lists_the_costliest_confusions_of_many_classes(minrisk):
    y = np.arange(400) % 40
    pl.DataFrame({"x": [f"v{k}" for k in np.maximum(y, 1)], "outcome": y}).write_csv("loans.csv")
    lines = minrisk(*EVALUATE, "--test", "loans.csv").out.splitlines()
    last = lines.index("These cost most. --json gives the whole confusion matrix.") - 1
    assert lines[last].split() == ["1", "0", "10", "10"]
    assert set(lines[last - 1]) == {"─"}
