"""Finding what has moved, with no labels: in an audit, and while deciding."""

import re
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from minrisk import BayesClassifier, Loss, MinriskError, load
from minrisk.table.data import in_memory
from minrisk.table.monitor import stability
from tests.audit.data import CHANGES, applications, changed

NEW = applications().drop("outcome")
FIXTURES = Path(__file__).parents[1] / "fixtures" / "tables"


def column_of(audit, name):
    return next(each for each in audit.to_dict()["columns"] if each["column"] == name)


def warned(work, *arguments, **settings):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        work(*arguments, **settings)
    return " ".join(str(each.message) for each in caught)


def test_fresh_rows_raise_no_alarm(each):
    for seed in range(1, 6):
        assert each.audit(applications(600, seed)).alarms == []


@pytest.mark.parametrize("change", CHANGES)
def test_the_changed_column_is_named_and_no_other(each, change):
    column, rows = changed(NEW, change)
    audit = each.audit(rows)
    assert audit.moved == [column]
    assert audit.cost is None
    assert not audit.to_dict()["class_mix_moved"]
    said = warned(each.decide, rows)
    assert f"The column '{column}' has moved" in said
    assert "class mix" not in said


@pytest.mark.filterwarnings("ignore:The column")
@pytest.mark.parametrize("change", ["older", "inflated"])
def test_the_effect_on_decisions_is_that_of_undoing_the_change(each, change):
    column, rows = changed(NEW, change)
    now, then = (each.decide(X)["decision"] for X in (rows, NEW))
    found = column_of(each.audit(rows), column)
    assert found["decisions_changed"] == pytest.approx((now != then).mean(), abs=0.025)
    rise = (now == "bad").mean() - (then == "bad").mean()
    assert found["action_shifts"][0] == {"action": "bad", "shift": pytest.approx(rise, abs=0.025)}


AMOUNT, THIRD = pl.col("amount"), pl.int_range(pl.len()) % 3 == 0
UNDONE = {
    "cents": AMOUNT * 100,
    "fahrenheit": pl.col("age") * 1.8 + 32,
    "renamed": pl.col("home").replace("rent", "tenant"),
    "level blanked": pl.col("home").replace("own", None),
}
LOST = {
    "blank": AMOUNT * None,
    "some blank": pl.when(THIRD).then(None).otherwise(AMOUNT).alias("amount"),
    "some in cents": AMOUNT * (1 + 99 * THIRD),
    "capped": AMOUNT.clip(upper_bound=3000),
    "constant": pl.lit(40).alias("age"),
    "blank level": pl.lit(None, pl.String).alias("home"),
    "merged": pl.col("home").replace("rent", "own"),
    "swapped": pl.col("home").replace({"family": "own", "own": "family"}),
}


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("change", UNDONE | LOST)
def test_decisions_changed_is_what_two_runs_give_or_has_no_figure(clf, change):
    cells = (UNDONE | LOST)[change]
    rows = NEW.with_columns(cells)
    found = column_of(clf.audit(rows), cells.meta.output_name())
    assert found["moved"]
    if change in LOST:
        assert (found["decisions_changed"], found["action_shifts"]) == (None, [])
        return
    now, then = (clf.decide(X)["decision"] for X in (rows, NEW))
    assert found["decisions_changed"] == pytest.approx((now != then).mean(), abs=0.015)
    for action, shift in map(dict.values, found["action_shifts"]):
        assert shift == pytest.approx((now == action).mean() - (then == action).mean(), abs=0.015)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("change", ["some blank", "some in cents", "capped"])
def test_a_textbook_model_has_no_figure_for_lost_cells_either(fitted, change):
    found = column_of(fitted["naive"].audit(NEW.with_columns(LOST[change])), "amount")
    assert (found["moved"], found["decisions_changed"]) == (True, None)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_column_is_undone_in_the_costs_too():
    loss = Loss({"bad": {"good": "amount"}, "good": {"bad": 900}})
    clf = BayesClassifier("counts", loss).fit(applications(2000, seed=0), "outcome")
    rows = NEW.with_columns(AMOUNT / 100)
    changed = (clf.decide(rows)["decision"] != clf.decide(NEW)["decision"]).mean()
    found = column_of(clf.audit(rows), "amount")["decisions_changed"]
    assert found == pytest.approx(changed, abs=0.015)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize(("levels", "share"), [(1, 1), (1, 0.1), (12, 1)])
def test_rare_levels_that_take_over_have_moved(levels, share):
    random = np.random.default_rng(0)
    shops = random.integers(0, 2000, 13_000)
    rows = pl.DataFrame({"shop": [f"s{n}x" for n in shops]})
    y = random.random(12_000) < 0.1 + 0.7 * (shops[:12_000] < 400)
    clf, new = BayesClassifier("counts").fit(rows[:12_000], y), rows[12_000:]
    assert clf.audit(new).alarms == []
    taken = [f"s{130 + n % levels}x" for n in range(int(1000 * share))]
    new = pl.DataFrame({"shop": taken + new["shop"].to_list()[len(taken) :]})
    assert clf.audit(new).moved == ["shop"]
    said = warned(clf.decide, new)
    assert "'shop' has moved: it is 's1" in said
    assert "class mix" not in said


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_rare_class_raises_no_alarm_by_chance_and_its_shares_are_told_apart():
    def rows(size, seed, rare=0.003):
        random = np.random.default_rng(seed)
        y = random.random(size) < rare
        return random.normal(y[:, None] * (0.3 if rare < 0.01 else 2), size=(size, 8)), y

    for seed in range(12):
        clf = BayesClassifier("naive").fit(*rows(2000, seed))
        assert clf.audit(rows(8000, 99)[0]).alarms == []
    clf = BayesClassifier("naive").fit(*rows(20_000, 0, 0.01))
    alarm = clf.audit(rows(20_000, 1, 0.05)[0]).alarms[0]
    assert re.search(r"'True' averages [45]\.\d% in these rows, against [01]\.\d%", alarm)
    assert stability.percentages(0.0101, 0.0104) == ("1.01%", "1.04%")


def test_the_index_blanks_and_unseen_levels_equal_the_sums_by_hand(clf):
    old = applications(2000, seed=0)["home"].value_counts(normalize=True).sort("home")
    rows = applications(bad=0.6)
    new = rows["home"].value_counts(normalize=True).sort("home")
    was, now = old["proportion"].to_numpy(), new["proportion"].to_numpy()
    found = column_of(clf.audit(rows), "home")
    assert found["stability_index"] == pytest.approx((now - was) @ np.log(now / was), rel=0.02)
    homes = pl.Series(["boat"] * 50 + [None] * 200 + NEW["home"].to_list()[250:])
    found = column_of(clf.audit(NEW.with_columns(home=homes)), "home")
    assert (found["unseen"], found["blank"], found["blank_in_training"]) == (0.05, 0.2, 0)


def test_the_p_values_are_scipy_s():
    counts = np.array([[50.0, 60, 70, 40], [30, 65, 90, 62]])
    exact = stats.chi2_contingency(counts, lambda_="log-likelihood").pvalue
    assert stability._g_test(counts) == pytest.approx(exact, rel=0.1)
    samples = (np.repeat(np.arange(4), row.astype(int)) for row in counts)
    assert stability._rank_test(counts) == pytest.approx(stats.mannwhitneyu(*samples).pvalue, 0.05)


def test_a_new_class_mix_is_told_from_a_changed_column(each):
    rows = applications(2000, bad=0.7).drop("outcome")
    assert each.audit(rows).to_dict()["class_mix_moved"]
    said = warned(each.decide, rows)
    assert "class mix seems to have moved" in said
    assert "column" not in said
    assert warned(each.decide, rows, priors=[0.7, 0.3]) == ""
    assert warned(each.decide, NEW, priors=[0.7, 0.3]) == ""
    said = warned(each.decide, changed(rows, "blank")[1])
    assert said.count("has moved") == 1
    assert "'amount' has moved: it is blank in 100% of the rows, against 0%" in said


def test_estimated_priors_warn_only_when_their_assumption_fails(clf):
    assert warned(clf.decide, applications(bad=0.7), priors="estimate") == ""
    for change in "older", "constant level":
        column, rows = changed(NEW, change)
        said = warned(clf.decide, rows, priors="estimate")
        assert f"training, but the column '{column}' does not fit them" in said


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_scorecard_is_audited_by_its_bins():
    clf = BayesClassifier("scorecard").fit(applications(2000, seed=0), "outcome")
    assert clf.audit(NEW).moved == []
    for column, rows in (changed(NEW, change) for change in CHANGES):
        assert clf.audit(rows).moved == [column]


def test_dates_may_move_on_but_not_go_blank(each):
    later = NEW.with_columns(pl.col("applied").dt.offset_by("3y"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert each.audit(later).moved == []
    assert each.audit(NEW.with_columns(applied=pl.lit(None, pl.Date))).moved == ["applied"]


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("kind", ["auto", "naive"])
def test_a_column_that_was_constant_is_watched(kind):
    rows = applications(300).with_columns(fee=pl.lit(2.5))
    clf = BayesClassifier(kind, kinds={"fee": "number"}).fit(rows, "outcome")
    assert clf.audit(rows).moved == []
    assert clf.audit(rows.with_columns(fee=pl.lit(3.5))).moved == ["fee"]


def test_many_rare_levels_raise_no_alarm():
    def rows(seed):
        shops = np.random.default_rng(seed).zipf(1.2, 800)
        return applications(800, seed).with_columns(shop=pl.Series([f"shop {n}" for n in shops]))

    clf = BayesClassifier("naive", kinds={"shop": "category"}).fit(rows(0), "outcome")
    audit = clf.audit(rows(1))
    assert column_of(audit, "shop")["unseen"] > 0.2
    assert audit.moved == []


@pytest.mark.filterwarnings("ignore:Left out")
def test_rows_are_weighed_as_the_model_s_were():
    def rows(seed):
        return applications(seed=seed).with_columns(n=1 + 2 * (pl.col("home") == "own"))

    clf = BayesClassifier("naive").fit(rows(0), "outcome", sample_weight="n")
    assert clf.audit(rows(1)).moved == []
    assert "home" in clf.audit(rows(1).drop("n")).moved


@pytest.mark.filterwarnings("ignore:Left out")
def test_weights_count_in_the_class_mix_too():
    def rows(seed):  # a tenth of the good ones, each standing for ten
        sampled = applications(1500, seed, bad=0.7)
        return sampled.with_columns(n=1 + 9 * (pl.col("outcome") == "good"))

    clf = BayesClassifier("counts").fit(rows(0), "outcome", sample_weight="n")
    assert clf.audit(rows(1).drop("outcome")).alarms == []
    estimated, learned = (clf.decide(rows(1), priors=p)["p_bad"] for p in ("estimate", None))
    assert estimated.mean() == pytest.approx(learned.mean(), abs=0.05)


def test_levels_are_named_as_they_were_written():
    rows = applications(500).with_columns(pl.col("home").str.to_uppercase())
    audit = (
        BayesClassifier("naive").fit(rows, "outcome").audit(rows.with_columns(home=pl.lit("OWN")))
    )
    assert "it is 'OWN' in 100%" in audit.alarms[0]


def test_blocks_add_up_to_the_whole(clf, monkeypatch):
    rows = changed(applications(5000), "older")[1]
    whole = clf.audit(rows, by="home", time="applied").to_dict()
    monkeypatch.setattr(in_memory, "_MOST_ROWS_AT_ONCE", 700)
    parts = clf.audit(rows.drop("outcome"), rows["outcome"], rows["home"], time="applied").to_dict()
    assert parts["alarms"] == whole["alarms"]
    for key, figure in ("columns", "stability_index"), ("segments", "cost"), ("periods", "cost"):
        assert [each[figure] for each in parts[key]] == pytest.approx(
            [e[figure] for e in whole[key]]
        )


def test_a_long_batch_is_watched_through_a_sample(clf):
    rows = applications(20_000).drop("outcome")
    assert warned(clf.decide, rows) == ""
    assert "'amount' has moved" in warned(clf.decide, changed(rows, "inflated")[1])


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("kind", ["auto", "naive", "gaussian"])
def test_a_model_of_format_1_can_be_audited(kind):
    clf, rows = load(FIXTURES / f"format-1-{kind}.json"), pl.read_csv(FIXTURES / "rows.csv")
    name = clf.audit(rows).to_dict()["columns"][-1]["column"]
    assert name in clf.audit(pl.concat([rows] * 9).with_columns(pl.lit(None).alias(name))).moved


def test_an_array_is_audited_by_position():
    X, y = applications(2000).select("age", "amount").to_numpy(), applications(2000)["outcome"]
    clf = BayesClassifier("gaussian").fit(X[:1000], y[:1000])
    audit = clf.audit(X[1000:] + np.array([15, 0]), y[1000:])
    assert audit.moved == ["x0"]
    assert audit.cost > 0
    with pytest.raises(MinriskError, match="X has 1,000 rows, but y has 999 values"):
        clf.audit(X[1000:], y[1001:])


def test_no_rows_are_refused(clf):
    with pytest.raises(MinriskError, match="no rows to audit"):
        clf.audit(NEW[:0])


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_new_levels_are_named_as_the_rows_spell_them(clf):
    renamed = NEW.with_columns(pl.col("home").replace({"rent": "Tenant", "family": "Kin"}))
    assert clf.audit(renamed).alarms[0].endswith("New: 'Tenant', 'Kin'.")


def scored(seed, bad=0.3, shift=0.0, digits=9):
    """With the true probabilities where three in ten are bad, unless their log odds `shift`."""
    random = np.random.default_rng(seed)
    y = random.random(3000) < bad
    odds = 3 / 7 * np.exp(1.5 * random.normal(1.5 * y - 0.75) + shift)
    return pl.DataFrame({"score": (odds / (1 + odds)).round(digits), "y": np.where(y, "bad", "ok")})


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("digits", [1, 9])
def test_a_drift_of_given_probabilities_is_told_from_a_new_class_mix(digits, tmp_path):
    fitted = BayesClassifier(probabilities={"bad": "score"}).fit(scored(0, digits=digits), "y")
    fitted.save(tmp_path / "model.json")
    clf, fresh = load(tmp_path / "model.json"), scored(1, digits=digits)
    assert clf.audit(fresh).alarms == []
    assert clf.audit(fresh.cast({"score": pl.Float32})).alarms == []
    assert clf.audit(scored(1, bad=0.6, digits=digits)).to_dict()["class_mix_moved"]
    shifted = scored(1, shift=1, digits=digits)
    audit = clf.audit(shifted)
    assert (audit.moved, audit.to_dict()["class_mix_moved"]) == (["score"], False)
    flipped = np.mean(clf.predict(shifted) != clf.predict(fresh))
    assert column_of(audit, "score")["decisions_changed"] == pytest.approx(flipped, abs=0.03)
    assert "until outcomes tell" in warned(clf.decide, shifted)
    squeezed = warned(clf.decide, fresh.with_columns(pl.col("score") / 4 + 0.4))
    assert "The column 'score' has moved" in squeezed
    assert "class mix" not in squeezed


@pytest.mark.parametrize(
    "settings",
    [
        {"y": 5},
        {"by": iter(NEW["home"])},
        {"time": NEW["applied"]},
        {"key": ["age"], "outcomes": NEW},
        {"outcomes": "outcomes.csv", "key": "age"},
        {"outcomes": {30: "bad"}, "key": "age"},
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(clf, settings):
    with pytest.raises(MinriskError, match=f"^{next(iter(settings))} must"):
        clf.audit(NEW, **settings)


def test_recorded_probabilities_that_do_not_add_up_are_not_believed(clf):
    decided = clf.decide(NEW)
    audit = clf.audit(NEW.hstack(decided).with_columns(p_bad=0.9, p_good=0.9))
    assert audit.stated_cost == pytest.approx(decided["risk"].mean())
