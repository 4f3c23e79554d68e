"""The figures of `minrisk evaluate`, against those worked out from the rows that it writes."""

import re

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics as peer

from minrisk import BayesClassifier, Loss, evaluate, read_table
from minrisk.table.data.examples import example

LOANS = example("loans")[:600]
EVALUATE = "evaluate", "loans.csv", "--target", "outcome", "--model", "naive"
COSTS = "--cost", "bad", "good", 5, "--action", "review", 0.55
CAP = "--max-error", "bad", "10%"


@pytest.fixture
def run(minrisk):
    """Gives the JSON and the held-out rows."""
    LOANS.write_csv("loans.csv")

    def figures(*flags):
        found = minrisk(*EVALUATE, *COSTS, *flags, "--json", "--predictions", "out.csv").json
        return found, pl.read_csv(
            "out.csv", schema_overrides={"loan_id": str}, try_parse_dates=True
        )

    return figures


def test_the_held_out_rows_come_in_order_and_give_the_figures(run):
    found, rows = run("--folds", 12)
    assert rows.select(LOANS.columns).equals(LOANS)
    assert rows.columns[9:] == ["fold", "decision", "risk", "p_bad", "p_good"]
    assert sorted(set(rows["fold"])) == [*range(1, 13)]
    truth, decided = rows["outcome"], rows["decision"]
    precision, recall, *_ = peer.precision_recall_fscore_support(
        truth, decided, labels=["bad", "good"], average=None
    )
    assert [each["precision"] for each in found["by_class"]] == pytest.approx(precision)
    assert [each["recall"] for each in found["by_class"]] == pytest.approx(recall)
    assert found["auc"] == pytest.approx(peer.roc_auc_score(truth == "bad", rows["p_bad"]))
    assert found["stated_cost"] == pytest.approx(rows["risk"].mean())
    for entry in found["by_action"]:
        assert entry["share"] == pytest.approx((decided == entry["action"]).mean())


def test_many_folds_give_the_same_a_few_at_a_time(minrisk, run):
    found = minrisk(*EVALUATE, *COSTS, "--folds", 12, "--json").json
    assert found["log_loss"] == pytest.approx(run("--folds", 12)[0]["log_loss"], rel=1e-12)


def test_segments(minrisk, run):
    found, rows = run("--by", "Work")
    assert [each["segment"] for each in found["segments"]] == sorted(set(LOANS["work"]))
    parts = rows.partition_by("work", as_dict=True)
    highest = max((part["decision"] == "good").mean() for part in parts.values())
    for entry in found["segments"]:
        part = parts[entry["segment"],]
        granted, bad = part["decision"] == "good", part["outcome"] == "bad"
        good = entry["by_action"][1]
        posterior = stats.beta(1 + granted.sum(), 1 + (~granted).sum())
        assert good["share_interval"] == pytest.approx(posterior.interval(0.95))
        assert good["impact_ratio"] == pytest.approx(granted.mean() / highest)
        assert entry["by_class"][0]["error"] == pytest.approx(granted.filter(bad).mean())
        assert entry["by_class"][0]["stated_share"] == pytest.approx(part["p_bad"].mean())
    total = sum(each["rows"] * each["cost"] for each in found["segments"])
    assert total == pytest.approx(600 * found["cost"])
    assert "impact ratio" in minrisk(*EVALUATE, "--by", "work").out


def test_numbers_and_dates_are_cut_into_fifths(run):
    *bands, missing = run("--by", "income")[0]["segments"]
    assert (missing["segment"], missing["rows"]) == ("(missing)", LOANS["income"].null_count())
    cut = int(bands[0]["segment"].removeprefix("under "))
    assert bands[0]["rows"] == (LOANS["income"] < cut).sum()
    assert [band["rows"] for band in bands] == pytest.approx([115] * 5, abs=4)
    assert run("--by", "applied")[0]["segments"][0]["segment"].startswith("before 2024-0")


def test_rare_levels_share_a_segment(run):
    segments = run("--by", "loan_id", "--kind", "loan_id", "category")[0]["segments"]
    assert (len(segments), segments[-1]["segment"], segments[-1]["rows"]) == (61, "(other)", 540)


def test_the_cut_is_printed_and_can_be_given(minrisk, run):
    found, rows = run("--time", "applied")
    assert found["cut"] == str(rows["applied"].min())
    assert f"from {found['cut']}: {len(rows)} rows" in minrisk(*EVALUATE, "--time", "applied").out
    assert run("--time", "applied", "--from", found["cut"])[0] == found
    _, rows = run("--time", "applied", "--from", "1 May 2024")
    assert rows["loan_id"].equals(LOANS.filter(pl.col("applied").dt.month() >= 5)["loan_id"])
    assert (
        run("--time", "amount", "--from", "9,000.0")[0]["rows"] == (LOANS["amount"] >= 9000).sum()
    )


def test_a_cut_is_read_as_the_columns_dates_are(minrisk):
    LOANS.write_csv("loans.csv", date_format="%d/%m/%Y")
    found = minrisk(*EVALUATE, "--time", "applied", "--from", "03/04/2024", "--json").json
    assert found["cut"] == "2024-04-03"


def test_the_time_is_no_predictor_unless_it_is_given_a_kind(minrisk, run):
    by_time = "--time", "applied"
    assert "Left out 'applied', which orders the rows" in minrisk(*EVALUATE, *by_time).err
    assert run(*by_time)[0] == run(*by_time, "--ignore", "applied")[0]
    assert run(*by_time)[0] != run(*by_time, "--kind", "applied", "date")[0]


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--from 2024-03-01", "Give --time"),
        (
            "--time applied --from 2031-01-01",
            "too few rows to test on: 'applied' runs from 2024-01-01",
        ),
        ("--time applied --from 2001-01-01", "too few rows to learn from"),
        ("--time applied --from soon", "The cut is 'soon'. Give a date"),
        ("--time applied --from 03/04/2024", "Give a date, such as 2024-12-31"),
        ("--by wrok", "Did you mean 'work'?"),
        ("--predictions loans.csv", "would destroy an input"),
        ("--predictions -", "Give --predictions a file's name"),
        ("--limit revue 5%", "A limit names 'revue'"),
    ],
)
def test_bad_flags(minrisk, run, flags, problem):
    result = minrisk(*EVALUATE, *flags.split())
    assert (result.status, result.out) == (1, "")
    assert problem in result.err


def test_the_columns_that_decide_added_are_left_out(minrisk, run):
    expected = minrisk(*EVALUATE, "--json").json
    minrisk("fit", *EVALUATE[1:], *COSTS, "-o", "m.json")
    minrisk("decide", "m.json", "loans.csv", "--risks", "--reasons", 1, "-o", "once.csv")
    minrisk("decide", "m.json", "once.csv", "-o", "twice.csv")
    run()
    for name in "once.csv", "twice.csv", "out.csv":
        result = minrisk("evaluate", name, *EVALUATE[2:], "--json")
        assert result.json == expected
        assert "'decision', 'risk', 'p_bad', 'p_good'" in result.err


def test_a_tables_own_columns_of_those_names_are_kept(minrisk, run):
    expected = minrisk(*EVALUATE, "--json").json
    LOANS.rename({"account": "decision", "months": "risk", "income": "p_value"}).write_csv(
        "loans.csv"
    )
    result = minrisk(*EVALUATE, "--json", "--predictions", "out.csv")
    assert result.json["log_loss"] == pytest.approx(expected["log_loss"])
    assert "minrisk_decision" in pl.read_csv("out.csv").columns


@pytest.mark.parametrize("limit", ["5%", "30"])
def test_a_limit_gives_the_action_to_the_rows_where_it_saves_most(minrisk, run, limit):
    found, rows = run("--limit", "review", limit)
    savings = np.minimum(5 * rows["p_bad"], rows["p_good"]).to_numpy() - 0.55
    reviewed = np.flatnonzero(rows["decision"] == "review")
    assert reviewed.tolist() == sorted(np.argsort(-savings)[:30])
    assert found["limits"][0]["price"] == pytest.approx(np.sort(savings)[-31])
    assert found["best_single_action"]["action"] == "bad", "not every row can be reviewed"
    assert "'review' went to 30 rows" in minrisk(*EVALUATE, *COSTS, "--limit", "review", limit).out


@pytest.mark.parametrize("flags", [("--weight", "months"), ("--class-prior", "bad", "10%")])
def test_a_limit_holds_for_the_batch_that_weighted_rows_stand_for(run, flags):
    found, _ = run("--limit", "review", "5%", *flags)
    assert 0.045 < found["by_action"][2]["share"] < 0.0501
    assert found["prices"][0]["price"] > 0


@pytest.fixture
def scored(minrisk):
    """Rows with an overconfident model's probability, and a column that tells less."""
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 1_500))
    bad = random.random(1_500) < expit(2 * x + 0.3 * z - 1)
    columns = {"z": z, "score": expit(4 * (2 * x - 1)), "y": np.where(bad, "bad", "good")}
    table = pl.DataFrame(columns).with_row_index("id")
    table.write_csv("t.csv")
    return table


GIVEN = "evaluate t.csv --target y --model naive --cost bad good 9 --probability bad score".split()


def test_given_probabilities_stand_beside_their_calibration_and_our_model(minrisk, scored):
    found = minrisk(*GIVEN, "--json", "--report", "page.html").json
    given, calibrated, ours = (found["models"][name] for name in ("given", "calibrated", "naive"))
    bad, refused = scored["y"].to_numpy() == "bad", scored["score"].to_numpy() > 0.1
    assert given["cost"] == pytest.approx((9 * (bad & ~refused) + (~bad & refused)).mean())
    assert given["auc"] == pytest.approx(peer.roc_auc_score(bad, scored["score"]))
    assert ours == minrisk(*GIVEN[:-3], "--ignore", "score", "--json").json
    assert found["cost"] == calibrated["cost"] == pytest.approx(calibrated["stated_cost"], rel=0.15)
    pair = found["pairs"][0]
    assert pair["cost"] == pytest.approx(given["cost"] - calibrated["cost"])
    assert pair["cost_interval"][0] > 0
    assert f"calibrated costs {pair['cost']:.3g} a row less than given" in minrisk(*GIVEN).out


def test_probabilities_may_be_all_that_a_table_has(minrisk, scored):
    scored.drop("z").write_csv("t.csv")
    result = minrisk(*GIVEN, "--json")
    assert list(result.json["models"]) == ["given", "calibrated"]
    assert "The naive model is not beside them. There is no column to learn from" in result.err
    scored.with_columns(scored["score"].scatter(7, 1.5)).write_csv("t.csv")
    assert "row 9" in minrisk(*GIVEN).err


def test_a_cap_on_errors_is_priced_as_fit_does_and_tested_on_other_rows(minrisk, scored):
    cap, (train, test) = ("--max-error", "bad", "3%"), (scored[:1_000], scored[1_000:])
    train.write_csv("t.csv")
    test.write_csv("new.csv")
    flags = "t.csv", "--target", "y", "--model", "naive", *cap
    minrisk("fit", *flags, "-o", "m.json")
    minrisk("decide", "m.json", "new.csv", "-o", "decided.csv")
    said = minrisk("evaluate", *flags, "--test", "new.csv", "--predictions", "out.csv").out
    decided = pl.read_csv("decided.csv")
    assert pl.read_csv("out.csv")["decision"].equals(decided["decision"])
    missed = (decided.filter(y="bad")["decision"] == "good").mean()
    assert f"Of its tested rows, {missed:.1%} were missed" in said
    assert "not held out" in minrisk("evaluate", *flags[:-1], "0.5%").err


def test_a_cap_holds_for_given_probabilities(minrisk, scored):
    found = minrisk(*GIVEN, "--max-error", "bad", "5%", "--folds", 2, "--json").json
    for each in found["models"].values():
        assert each["by_class"][0]["error_interval"][0] < 0.05
    assert found["models"]["given"]["prices"][0]["price"] > 0


def test_segments_follow_the_class_whose_errors_are_capped(minrisk):
    LOANS.write_csv("loans.csv")
    for label in "bad", "good":
        said = minrisk(*EVALUATE, "--max-error", label, "10%", "--by", "outcome", "--folds", 2).out
        assert f"{label} missed" in said


def test_the_stamps_of_a_server_s_log_are_left_out_with_its_decisions(minrisk):
    added = {"decision": pl.lit("good"), "p_bad": 0.5, "decided_by": pl.col("outcome")}
    LOANS.write_csv("loans.csv")
    plain = minrisk(*EVALUATE, "--json").json
    LOANS.with_columns(**added).write_csv("loans.csv")
    assert minrisk(*EVALUATE, "--json").json["log_loss"] == pytest.approx(plain["log_loss"], 0.25)


def test_a_cap_gets_a_verdict_a_price_and_baselines_that_keep_it(minrisk):
    LOANS.write_csv("loans.csv")
    flags = *EVALUATE, "--folds", 2
    free, capped = (minrisk(*flags, *cap, "--json").json for cap in ((), CAP))
    assert free["best_single_action"]["action"] == "good"
    assert capped["best_single_action"]["action"] == "bad"
    assert capped["without_limits"]["cost"] == free["cost"]
    assert [(cap["class"], cap["held"]) for cap in capped["caps"]] == [("bad", True)]
    said = minrisk(*flags, *CAP).out
    assert "The cap of 10% on 'bad' held." in said
    assert f"raises the error from {free['error']:.1%} to {capped['error']:.1%}." in said
    assert "always good" not in said
    assert "likeliest class would not keep the cap" in said


def test_a_cap_that_breaks_on_other_rows_says_so(minrisk):
    LOANS.write_csv("loans.csv")
    LOANS.with_columns(LOANS["outcome"].shuffle(0)).write_csv("new.csv")
    flags = "--test", "new.csv", "--max-error", "bad", "30%"
    assert "on 'bad' did not hold." in minrisk(*EVALUATE, *flags).out


def test_no_single_action_is_a_baseline_if_none_keeps_the_limits(minrisk):
    LOANS.write_csv("loans.csv")
    flags = *EVALUATE, "--limit", "bad", "60%", "--limit", "good", "60%"
    assert minrisk(*flags, "--json").json["best_single_action"] == {"action": None, "cost": None}
    assert "No single action" in minrisk(*flags, "--report", "page.html").out


def test_the_most_refused_segment_is_named_and_alone_in_bold(minrisk, tmp_path):
    risky = (pl.col("late_payments") > 0) | (pl.int_range(600) % 5 == 0)
    side = pl.when(pl.int_range(600) >= 13).then(risky.replace_strict({True: "n", False: "s"}))
    LOANS.with_columns(side=side).write_csv("loans.csv")
    flags = "--cost", "bad", "good", 5, "--by", "side", "--report", "page.html"
    said = minrisk(*EVALUATE, *flags, "--predictions", "out.csv").out
    granted = pl.read_csv("out.csv").group_by("side").agg((pl.col("decision") == "good").mean())
    shares = dict(granted.rows())
    assert f"'n' fares worst: {shares['n']:.1%} of its rows get it, against" in said
    assert f"{shares['s']:.1%} of 's'." in said
    low = [f"{s / shares['s']:.2f}" for s in shares.values() if s < 0.8 * shares["s"]]
    bold = re.findall('"flagged">([^<]*)', (tmp_path / "page.html").read_text(encoding="utf-8"))
    assert sorted(bold) == sorted(low) != []


def test_python_prints_what_the_command_does(minrisk):
    LOANS.write_csv("loans.csv")
    loss = Loss({"bad": {"good": 5}}, actions={"review": 0.55})
    result = evaluate(BayesClassifier("naive", loss), read_table("loans.csv"), "outcome", by="work")
    assert f"{result}\n" == minrisk(*EVALUATE, *COSTS, "--by", "work").out
    assert "<th>impact ratio</th>" in result._repr_html_()
