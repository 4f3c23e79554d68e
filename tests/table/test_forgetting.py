"""Faded counts are those of weighted rows, so a fit with sample weights is the reference."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, evaluate, load
from minrisk.table.data.examples import example
from tests.table.data import mixed

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

START = date(2024, 1, 1)


def turning(rows=3_000, seed=0):
    """`early` tells the class in the first two thirds of 300 days, and `late` afterwards."""
    random = np.random.default_rng(seed)
    days, (early, late) = np.arange(rows) * 300 // rows, random.normal(size=(2, rows))
    y = np.where(days < 200, early, late) * 3 + random.logistic(size=rows) > 0
    dates = [START + timedelta(int(day)) for day in days]
    return pl.DataFrame({"seen": dates, "early": early, "late": late, "y": y})


def error(clf):
    new = turning(seed=1).tail(1_000)
    return np.mean(clf.predict(new) != new["y"].to_numpy())


def test_faded_counts_are_those_of_lighter_rows(model):
    X, y = mixed(280)
    first = BayesClassifier(model).fit(X[:200], y[:200])
    faded = first.forget(0.3).partial_fit(X[200:], y[200:])
    weighted = first.blank().partial_fit(X, y, sample_weight=np.where(np.arange(280) < 200, 0.3, 1))
    assert faded.predict_proba(X) == pytest.approx(weighted.predict_proba(X), abs=1e-6)
    assert first.describe()["rows"] == 200


@pytest.mark.parametrize("keep", [0, -1, 1.5, np.nan, "half", None])
def test_the_share_to_keep_is_checked(keep):
    with pytest.raises(MinriskError, match="share to keep"):
        BayesClassifier("naive").fit(*mixed(40)).forget(keep)


def test_a_model_that_forgets_follows_a_change_and_another_only_warns(tmp_path):
    table = turning().drop("seen")
    old, new = BayesClassifier().fit(table[:2_000], "y"), table[2_000:]
    old.forget(0.2).save(tmp_path / "m.json")
    forgetting = load(tmp_path / "m.json").partial_fit(new.drop("y"), new["y"])
    with pytest.warns(MinriskWarning, match="a new fit on them would save"):
        old.partial_fit(new.drop("y"), new["y"])
    assert error(forgetting) < 0.22 < 0.35 < error(old)  # the least possible is 0.16


@pytest.mark.parametrize("copies", [1, 3])
def test_rows_like_the_old_leave_the_weights_alone(recwarn, copies):
    old, new = (turning(seed=seed).drop("seen")[:2_000] for seed in (0, 1))
    clf = BayesClassifier().fit(old, "y")
    new = pl.concat([new] * copies)
    updated = clf.forget(0.5).partial_fit(new.drop("y"), new["y"])
    assert updated.merge(clf).describe()["rows"] == pytest.approx(3_000 + len(new))
    assert not recwarn


@pytest.mark.parametrize("keep", [1, 0.8])
def test_rows_that_were_counted_before_do_not_teach_trust_in_memory(recwarn, keep):
    loans = example("loans").drop("loan_id")
    clf = BayesClassifier().fit(loans, "outcome")
    again = clf.forget(keep).partial_fit(loans.drop("outcome"), loans["outcome"])
    assert again.merge(clf).describe()["rows"] == pytest.approx((2 + keep) * len(loans))
    assert not recwarn


@pytest.mark.parametrize("half_life", ["42d", " 6 Weeks", "1008h", 42, timedelta(42)])
def test_a_half_life_is_a_weight_by_age(half_life):
    table = turning(300)
    timed = BayesClassifier("naive", time="Seen", half_life=half_life).fit(table, "y")
    weights = 0.5 ** (np.arange(300)[::-1] / 42)
    weighted = BayesClassifier("naive").fit(table.drop("seen"), "y", sample_weight=weights)
    assert timed.predict_proba(table) == pytest.approx(weighted.predict_proba(table))


def test_updating_and_merging_keep_to_the_half_life(minrisk):
    table = turning(300)
    for name, part in {"all": table, "old": table[:120], "new": table[120:]}.items():
        part.write_csv(f"{name}.csv", date_format="%d/%m/%Y")
        flags = "--target", "y", "--model", "naive", "--time", "seen", "--half-life", "2mo"
        assert minrisk("fit", f"{name}.csv", *flags, "-o", f"{name}.json").status == 0
    minrisk("update", "old.json", "new.csv", "-o", "forwards.json")
    minrisk("update", "new.json", "old.csv", "-o", "backwards.json")
    minrisk("merge", "old.json", "new.json", "-o", "merged.json")
    expected = load("all.json").predict_proba(table)
    for name in ("forwards", "backwards", "merged"):
        assert load(f"{name}.json").predict_proba(table) == pytest.approx(expected)
    shown = minrisk("show", "merged.json", "--json").json["half_life"]
    assert shown == {"column": "seen", "length": 60.875, "latest": "2024-10-26"}


def test_the_time_is_a_predictor_only_if_it_is_given_a_kind():
    def kind(**settings):
        clf = BayesClassifier("naive", time="seen", half_life=9, **settings).fit(turning(90), "y")
        return {each["name"]: each["kind"] for each in clf.describe()["columns"]}["seen"]

    assert (kind(), kind(kinds={"seen": "date"})) == ("ignore", "date")


def test_a_short_half_life_learns_the_recent_rule_also_in_evaluation():
    models = {"recent": BayesClassifier(time="seen", half_life="20d"), "all": BayesClassifier()}
    result = evaluate(models, turning(), "y", time="seen", since="2024-09-20")
    assert result["recent"].error < 0.25 < 0.35 < result["all"].error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--time", "seen"), "both the time column and the half-life"),
        (("--time", "seen", "--half-life", "6m"), "such as 12h, 90d, 6mo or 2y"),
        (("--time", "seen", "--half-life", "0d"), "above 0"),
        (("--time", "seen", "--half-life", "soon"), "such as 12h"),
        (("--time", "late", "--half-life", "9d"), "'late' holds numbers"),
        (("--time", "sen", "--half-life", "9d"), "'seen'"),
    ],
)
def test_a_half_life_that_cannot_be_used_is_named(minrisk, flags, message):
    turning(60).write_csv("t.csv")
    result = minrisk("fit", "t.csv", "--target", "y", *flags, "-o", "m.json")
    assert result.status
    assert message in result.err


def test_a_row_without_a_time_is_named():
    table = turning(60).with_columns(pl.col("seen").shift())
    with pytest.raises(MinriskError, match="row 0 the column 'seen' has none"):
        BayesClassifier(time="seen", half_life=9).fit(table, "y")


@pytest.mark.parametrize("keep", [0.5, 0.05])
def test_forgetting_follows_the_bank_through_its_change(shared, keep):
    bank = pl.read_csv(shared / "data" / "tables" / "bank.csv")
    X, y = bank[:, :-1], bank[:, -1]
    clf = BayesClassifier(loss=Loss({"yes": {"no": 5}})).fit(X[:40_000], y[:40_000])
    said = clf.forget(keep).partial_fit(X[40_000:43_000], y[40_000:43_000]).predict(X[43_000:])
    truth = y[43_000:].to_numpy()
    assert np.mean((said != truth) * np.where(truth == "yes", 5, 1)) <= 0.42


def with_times(table, times, start=7):
    return table.with_columns(
        table["seen"].clone().scatter(range(start, start + len(times)), times)
    )


@pytest.mark.parametrize(
    "strays",
    [
        [date(2052, 3, 1)],
        [date(9999, 12, 31)],
        [date(2025, 9, 1)],  # a year out, and not in the future
        [date(2052, 3, 1), date(2205, 1, 1), date(9999, 12, 31)],
        [date(9999, 12, 31)] * 150,
    ],
)
def test_a_stray_date_is_refused_by_row_and_the_model_is_kept(minrisk, tmp_path, strays):
    table, flags = turning(600), "--target y --model naive --time seen --half-life 90d".split()
    table[:400].write_csv("old.csv")
    with_times(table[400:], strays).write_csv("new.csv")
    minrisk("fit", "old.csv", *flags, "-o", "m.json")
    saved = (tmp_path / "m.json").read_bytes()
    for command in ("update", "m.json", "new.csv"), ("fit", "new.csv", *flags, "-o", "m.json"):
        result = minrisk(*command)
        assert result.status == 1
        assert f"row 9, 'seen' is {strays[0]}" in result.err
        assert (tmp_path / "m.json").read_bytes() == saved


def test_a_stray_number_or_a_single_stray_row_is_refused():
    table = turning(300).with_columns(seen=pl.int_range(300))
    clf = BayesClassifier("naive", time="seen", half_life=30).fit(table, "y")
    rows = clf.describe()["rows"]
    for new in with_times(table, [99_999_999] * 100), with_times(table[:1], [900], 0):
        with pytest.raises(MinriskError, match="far later"):
            clf.partial_fit(new.drop("y"), new["y"])
    assert clf.describe()["rows"] == rows


@pytest.mark.parametrize("stray", [date(2052, 3, 1), date(9999, 12, 31), 20_240_301, 7])
def test_a_shard_of_stray_times_is_not_merged_and_the_model_is_kept(minrisk, tmp_path, stray):
    table, flags = turning(600), "--target y --model naive --time seen --half-life 90d".split()
    table[:400].write_csv("old.csv")
    table[400:].with_columns(seen=pl.lit(stray)).write_csv("new.csv")
    minrisk("fit", "old.csv", *flags, "-o", "m.json")
    minrisk("fit", "new.csv", *flags[:-1], "90", "-o", "shard.json")
    saved = (tmp_path / "m.json").read_bytes()
    for models in ("m.json", "shard.json"), ("shard.json", "m.json"):
        result = minrisk("merge", *models, "-o", "m.json")
        assert result.status == 1
        assert ("far later" if isinstance(stray, date) else "fades by dates") in result.err
        assert (tmp_path / "m.json").read_bytes() == saved


def test_real_pauses_and_early_placeholders_are_no_strays():
    table = turning(300)
    clf = BayesClassifier("naive", time="seen", half_life="20d")
    clf.fit(with_times(table, [date(1900, 1, 1)] * 90), "y")
    for days, rows in (60, 1), (700, 100):
        new = table.tail(rows).with_columns(pl.col("seen") + timedelta(days))
        clf.partial_fit(new.drop("y"), new["y"])
        assert clf.describe()["half_life"]["latest"] == str(new["seen"].max())
    mondays = table.with_columns(pl.col("seen").dt.truncate("1w"))[:-5]
    assert clf.set_params(half_life="3d").fit(mondays, "y").describe()["rows"] > 1
