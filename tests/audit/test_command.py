"""`minrisk audit`: outcomes, recorded decisions, periods, its status and its page."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskWarning
from tests.audit.data import applications, changed

NEW = applications().with_row_index("id")
AUDIT = ("audit", "model.json")


@pytest.fixture(autouse=True)
def files(minrisk, clf):
    clf.save("model.json")
    NEW.write_csv("labelled.csv")
    NEW.drop("outcome").write_csv("new.csv")


def costs(decisions, outcomes):
    return np.where(decisions == outcomes, 0, np.where(outcomes == "bad", 5, 1))


def test_check_has_a_status_of_its_own(minrisk):
    assert minrisk(*AUDIT, "labelled.csv", "--check").status == 0
    changed(NEW, "older")[1].write_csv("older.csv")
    assert minrisk(*AUDIT, "older.csv").status == 0
    result = minrisk(*AUDIT, "older.csv", "--check")
    assert result.status == 3
    assert "The column 'age' has moved: it is over" in result.out
    assert minrisk(*AUDIT, "absent.csv", "--check").status == 1


def test_a_change_is_undone_in_files_that_spell_numbers_differently(minrisk, clf):
    rows = NEW.with_columns(pl.col("amount") * 100.0).drop("outcome")
    rows[::2].write_csv("points.csv")
    rows[1::2].write_csv("commas.csv", separator=";", decimal_comma=True)
    found = minrisk(*AUDIT, "points.csv", "commas.csv", "--json").json["columns"][0]
    with pytest.warns(MinriskWarning):
        now, then = (clf.decide(X)["decision"] for X in (rows, NEW))
    assert found["column"] == "amount"
    assert found["decisions_changed"] == pytest.approx((now != then).mean(), abs=0.015)


def test_costs_by_period_and_segment_equal_the_sums_by_hand(minrisk, clf):
    found = minrisk(*AUDIT, "labelled.csv", "--by", "home", "--time", "applied", "--json").json
    decided = clf.decide(NEW)
    rows = NEW.hstack(decided).with_columns(cost=costs(decided["decision"], NEW["outcome"]))
    assert (found["cost"], found["stated_cost"]) == pytest.approx(
        (rows["cost"].mean(), rows["risk"].mean())
    )
    months = pl.col("applied").dt.strftime("%Y-%m")
    for key, part in ("segments", pl.col("home")), ("periods", months):
        means = rows.group_by(name=part).agg(pl.mean("cost", "risk")).sort("name")
        assert [each["name"] for each in found[key]] == means["name"].to_list()
        assert [each["cost"] for each in found[key]] == pytest.approx(means["cost"].to_list())
        assert [e["stated_cost"] for e in found[key]] == pytest.approx(means["risk"].to_list())
    low = rows.filter(pl.col("p_bad") < 0.1)
    first = found["calibration"][0]
    assert (first["rows"], first["stated"], first["share"]) == pytest.approx(
        (len(low), low["p_bad"].mean(), (low["outcome"] == "bad").mean())
    )
    assert clf.audit(NEW).cost == pytest.approx(found["cost"])


def test_the_periods_show_when_a_column_moved(minrisk):
    late = pl.col("applied").dt.month() > 4
    NEW.with_columns(pl.col("age") + 20 * late).write_csv("late.csv")
    periods = minrisk(*AUDIT, "late.csv", "--time", "applied", "--json").json["periods"]
    assert [each["moved"] for each in periods] == [[]] * 4 + [["age"]] * 2


def test_a_cost_above_the_stated_is_an_alarm_though_no_column_moved(minrisk):
    NEW.with_columns(pl.col("outcome").shuffle(0)).write_csv("shuffled.csv")
    result = minrisk(*AUDIT, "shuffled.csv", "--check")
    assert result.status == 3
    assert "no column has moved, but the decisions cost more" in result.out


def test_outcomes_are_joined_by_key(minrisk, clf):
    known = NEW[:700].select(
        ID=pl.col("id").cast(float), result=pl.col("outcome").str.to_titlecase()
    )
    pl.concat([known.reverse(), known[:5]]).write_parquet("outcomes.parquet")
    found = minrisk(*AUDIT, "new.csv", "--outcomes", "outcomes.parquet", "--key", "id", "--json")
    assert found.json["without_outcome"] == 300
    expected = clf.audit(NEW[:700])
    assert found.json["cost"] == pytest.approx(expected.cost)
    assert found.json["stated_cost"] == pytest.approx(expected.stated_cost)
    assert clf.audit(NEW, outcomes=known, key="id").cost == pytest.approx(expected.cost)


def test_the_decisions_in_the_file_are_judged_as_they_were_stated(minrisk):
    minrisk("decide", "model.json", "labelled.csv", "--class-prior", "bad", 0.1, "-o", "then.csv")
    then = pl.read_csv("then.csv")
    found = minrisk(*AUDIT, "then.csv", "--json").json
    assert found["decisions"] == "decision"
    assert found["cost"] == pytest.approx(costs(then["decision"], then["outcome"]).mean())
    assert found["stated_cost"] == pytest.approx(then["risk"].mean(), rel=1e-3)
    NEW.with_columns(decision=pl.lit("sent")).write_csv("other.csv")
    result = minrisk(*AUDIT, "other.csv", "--json")
    assert result.json["decisions"] is None
    assert "has none of the actions" in result.err


def test_outcomes_of_one_action_only_are_warned_of(minrisk, clf):
    granted = clf.decide(NEW)["decision"] == "good"
    NEW.with_columns(NEW["outcome"].set(~granted, None)).write_csv("granted.csv")
    result = minrisk(*AUDIT, "granted.csv", "--check")
    assert result.status == 0
    assert "Outcomes are known only where the decision was 'good'" in result.err
    assert f"leaves out {(~granted).sum()} rows with no outcome" in result.out
    assert minrisk(*AUDIT, "labelled.csv").err == ""


def test_an_outcome_that_is_no_class_counts_as_unknown(minrisk):
    NEW.with_columns(NEW["outcome"].set(NEW["id"] < 40, "pending")).write_csv("pending.csv")
    result = minrisk(*AUDIT, "pending.csv", "--json")
    assert result.json["without_outcome"] == 40
    assert "counts as unknown: 'pending'" in result.err


def test_a_blank_amount_is_audited_and_not_refused(minrisk):
    changed(NEW, "blank")[1].write_csv("blank.csv")
    flags = "--cost", "bad", "good", "amount", "--cost", "good", "bad", 9
    result = minrisk(*AUDIT, "blank.csv", *flags, "--time", "applied", "--report", "a.html")
    assert result.status == 0
    assert "'amount' has moved" in result.out
    assert "Left 1,000 of 1,000 rows out of the costs" in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--key", "id"], "together"),
        (["--outcomes", "twice.csv", "--key", "id"], "more than one class for the key '7'"),
        (["--outcomes", "twice.csv", "--key", "number"], "'number'"),
        (["--time", "home"], "no dates or numbers"),
        (["--by", "hom"], "'home'"),
    ],
)
def test_bad_input_is_named(minrisk, flags, message):
    Path("twice.csv").write_text("id,outcome\n7,bad\n7,good\n")
    result = minrisk(*AUDIT, "new.csv", *flags)
    assert result.status == 1
    assert message in result.err


@pytest.mark.parametrize("labelled", [True, False])
def test_the_page_has_the_findings_and_keeps_text_as_text(minrisk, labelled):
    rows = changed(NEW, "older")[1].with_columns(shop=pl.lit("<script>$x^{$</script>"))
    rows.drop([] if labelled else ["outcome"]).write_csv("older.csv")
    result = minrisk(*AUDIT, "older.csv", "--by", "shop", "--time", "applied", "--report", "a.html")
    assert result.status == 0, result.err
    page = Path("a.html").read_text()
    assert "1 column has moved" in page
    assert page.count("<svg") == 4 + labelled
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_a_change_in_the_latest_period_is_an_alarm_though_the_whole_dilutes_it(minrisk):
    rows = applications(4000).with_columns(pl.col("applied").clip(upper_bound=date(2024, 6, 8)))
    rows = rows.filter((pl.col("applied") < date(2024, 6, 8)) | (pl.int_range(4000) < 100))
    rows = rows.with_columns(pl.col("age") + 15 * (pl.col("applied").dt.week() == 23))
    # Neither rows with no date nor a week that has just begun is the latest period.
    stray = applications(100, 2).with_columns(applied=date(2024, 6, 10))
    rows = pl.concat([rows, stray]).with_columns(seen="applied")
    undated = pl.int_range(pl.len()) > len(rows) - 100
    rows.with_columns(seen=pl.when(~undated).then("seen")).write_csv("late.csv")
    assert minrisk(*AUDIT, "late.csv", "--check").status == 0
    result = minrisk(*AUDIT, "late.csv", "--check", "--time", "seen")
    assert result.status == 3
    assert "1 column has moved lately" in result.out
    assert "That is in the latest period, week of 2024-06-03." in result.out


def test_one_row_claims_neither_an_interval_nor_stability(minrisk):
    NEW[:1].write_csv("one.csv")
    out = minrisk(*AUDIT, "one.csv", "--by", "home", "--report", "page.html").out
    assert "so few would show only a large change" in out
    assert "(95% interval" not in out


def test_outcomes_under_another_name_are_asked_for(minrisk):
    NEW.select("id", "home", repaid="outcome").write_csv("outcomes.csv")
    command = *AUDIT, "new.csv", "--outcomes", "outcomes.csv", "--key", "id"
    assert "which of 'home', 'repaid' has the classes (--target" in minrisk(*command).err
    assert minrisk(*command, "--target", "repaid", "--json").json["without_outcome"] == 0


def test_a_segment_with_no_error_yet_claims_no_interval(minrisk, clf):
    NEW.with_columns(right=clf.decide(NEW)["decision"] == NEW["outcome"]).write_csv("marked.csv")
    wrong, right = minrisk(*AUDIT, "marked.csv", "--by", "right", "--json").json["segments"]
    assert (right["cost"], right["cost_interval"]) == (0, [None, None])
    assert 1 < wrong["cost_interval"][0] < wrong["cost"]


def test_unresolved_rows_that_bias_the_cost_raise_no_alarm_and_bound_it(minrisk, clf):
    open_ = (NEW["outcome"] == "good") & (NEW["id"] % 10 > 0)
    NEW.with_columns(NEW["outcome"].set(open_, None)).write_csv("early.csv")
    decisions = clf.decide(NEW, loss=Loss({"good": {"bad": 4}}))["decision"]
    if_wrong = pl.Series(np.where(decisions == "bad", 4, 1))
    known = (if_wrong * (decisions != NEW["outcome"])).filter(~open_).sum()
    command = *AUDIT, "early.csv", "--cost", "good", "bad", 4
    found = minrisk(*command, "--json").json
    worst = known + if_wrong.filter(open_).sum()
    assert found["cost_bounds"] == pytest.approx([known / 1000, worst / 1000])
    assert found["cost"] > found["stated_cost"]
    result = minrisk(*command, "--check")
    assert result.status == 0
    assert "unresolved rows would bias the cost" in result.err
    assert f"the cost over all the rows is from {known / 1000:.3g} to" in result.out


def test_a_real_rise_in_cost_is_an_alarm_though_outcomes_are_missing(minrisk, clf):
    rows = applications(4000).with_columns(pl.col("outcome").shuffle(0))
    granted = clf.decide(rows)["decision"] == "good"
    for unknown in pl.Series(np.arange(4000) % 4 > 0), ~granted:
        rows.with_columns(rows["outcome"].set(unknown, None)).write_csv("some.csv")
        assert minrisk(*AUDIT, "some.csv", "--json").json["cost_exceeded"]


def test_python_prints_what_the_command_does(minrisk, clf):
    rows = changed(NEW, "older")[1]
    rows.write_csv("older.csv")
    audit = clf.audit(rows, by="home")
    assert minrisk(*AUDIT, "older.csv", "--by", "home").out == f"{audit}\n"
    assert "<table>" in audit._repr_html_()


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_named_actions_are_audited_as_the_classes_that_they_stand_for(clf):
    loss = Loss({"bad": {"grant": 5, "decline": 0}, "good": {"grant": 0, "decline": 1}})
    named = BayesClassifier(loss=loss).fit(applications(2000, seed=0), "outcome")
    rows = changed(NEW, "older")[1].with_columns(NEW["outcome"].set(NEW["id"] < 300, None))
    ours, theirs = (each.audit(rows).to_dict() for each in (named, clf))
    for key in "cost", "stated_cost", "cost_bounds", "error":
        assert ours[key] == pytest.approx(theirs[key])
    bad, _ = theirs["columns"][0]["action_shifts"]
    assert ours["columns"][0]["action_shifts"][1] == bad | {"action": "decline"}
