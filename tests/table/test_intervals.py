"""Intervals and agreement, against closed forms and against refits."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

from minrisk import BayesClassifier, Loss, MinriskError
from minrisk.cli import main
from minrisk.table.learn.train import decided_columns
from tests.table.test_bags import colours, table

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

NEW = table(150, 99).drop("id", "y")
EVEN = [0.5, 0.5]


def fitted(rows, bags=8):
    return BayesClassifier("naive", bags=bags).fit(rows.drop("id", strict=False), "y")


@pytest.fixture(scope="module")
def clf():
    return fitted(table(200))


def standard_errors(clf):
    """The jackknife's, of the log odds under even priors, from each bag as a classifier."""
    bags = [BayesClassifier(priors=EVEN)._adopt(bag) for bag in clf._model.bags]
    return np.sqrt(7 * np.var([logit(bag.predict_proba(NEW)[:, 1]) for bag in bags], axis=0))


def test_the_interval_is_the_jackknifes(clf):
    decided = clf.decide(NEW, priors=EVEN, interval=0.8, reasons=1)
    assert decided.columns[4:] == [
        *("p_no_low", "p_no_high", "p_yes_low", "p_yes_high", "agreement", "reason_1")
    ]
    ends = stats.t.interval(0.8, 7, logit(decided["p_yes"].to_numpy()), standard_errors(clf))
    assert_allclose(decided.select("p_yes_low", "p_yes_high").to_numpy().T, expit(ends))
    assert_allclose(decided["p_no_low"], 1 - decided["p_yes_high"])


@pytest.mark.parametrize(
    ("how", "threshold"),
    [
        ({}, lambda decided: 0.5),
        ({"loss": Loss({"yes": {"no": 4}})}, lambda decided: 0.2),
        ({"loss": Loss({"yes": {"no": 4}}), "rule": "map"}, lambda decided: 0.5),
        (
            {"loss": Loss({"yes": {"no": "z*z"}, "no": {"yes": 1}})},
            lambda decided: 1 / (1 + NEW["z"].to_numpy() ** 2),
        ),
        ({"limits": {"yes": 20}, "risks": True}, lambda decided: (1 + decided["price_yes"][0]) / 2),
        (
            {"loss": Loss(spend={"yes": 0.1}), "budget": 2, "risks": True},
            lambda decided: (1.1 + 0.1 * decided["price_budget"][0]) / 2,
        ),
    ],
)
def test_agreement_is_the_chance_of_staying_on_ones_side_of_the_threshold(clf, how, threshold):
    decided = clf.decide(NEW, priors=EVEN, interval=0.9, **how)
    margin = abs(logit(decided["p_yes"].to_numpy()) - logit(threshold(decided)))
    expected = stats.t.cdf(margin / (np.sqrt(2) * standard_errors(clf)), 7)
    assert_allclose(decided["agreement"], expected, atol=0.003)


def test_agreement_among_several_classes_is_that_of_random_refits():
    clf = fitted(table(200).with_columns(y=pl.col("y") + pl.col("colour")).drop("colour"))
    priors, scores = [1 / 6] * 6, []
    for bag in clf._model.bags:
        scores.append(BayesClassifier(priors=priors)._adopt(bag).predict_log_proba(NEW))
    mean, random = np.mean(scores, axis=0), np.random.default_rng(0)
    shifts = random.normal(size=(4_000, 8)) * np.sqrt(7 / random.chisquare(7, (4_000, 1)))
    refits = mean + np.sqrt(2 * 7 / 8) * np.tensordot(shifts, scores - mean, 1)
    expected = (refits.argmax(axis=2) == mean.argmax(axis=1)).mean(axis=0)
    assert_allclose(clf.decide(NEW, priors=priors, interval=0.9)["agreement"], expected, atol=0.06)


def test_a_narrow_band_of_review_has_less_than_even_agreement(clf):
    decided = clf.decide(NEW, loss=Loss(actions={"review": 0.47}), interval=0.9)
    assert 0 < decided.filter(decision="review")["agreement"].max() < 0.5


def test_an_action_with_no_room_is_never_a_rival(clf):
    assert clf.decide(NEW, limits={"yes": 0}, interval=0.9)["agreement"].min() == 1
    dear = Loss(spend={"yes": 0.1})
    assert clf.decide(NEW, loss=dear, budget=0, interval=0.9)["agreement"].min() == 1


@pytest.mark.slow
@pytest.mark.parametrize("draw", [table, colours])
def test_intervals_hold_the_typical_refit_and_agreement_comes_true(draw):
    loss = Loss({"yes": {"no": 1.3}})
    refits = [fitted(draw(300, seed)).decide(NEW, loss=loss, interval=0.9) for seed in range(40)]
    p, low, high, agreement, decision = (
        np.array([each[name] for each in refits])
        for name in ("p_yes", "p_yes_low", "p_yes_high", "agreement", "decision")
    )
    typical = expit(logit(p).mean(axis=0))
    assert 0.85 < ((low < typical) & (typical < high)).mean() < 0.95
    if draw is table:  # agreement is true on average over rows, and three colours are too few
        assert agreement.mean() == pytest.approx((decision == decision[:, None]).mean(), abs=0.02)


@pytest.mark.parametrize("draw", [table, colours])
def test_an_update_narrows_intervals_as_the_root_of_the_rows(draw):
    def variance(clf):
        ends = logit(clf.decide(NEW, interval=0.9).select("p_yes_low", "p_yes_high").to_numpy())
        return np.mean(np.diff(ends) ** 2)

    before, after = [], []
    for seed in range(10):
        before.append(variance(clf := fitted(draw(300, seed))))
        after.append(variance(clf.partial_fit(draw(2_700, 50 + seed), "y")))
    assert 6 < np.mean(before) / np.mean(after) < 16


def test_a_sure_or_impossible_class_keeps_its_probability_within_its_interval(clf):
    far = NEW.with_columns(pl.col("x") * 1e9)
    for decided in clf.decide(far, interval=0.99), clf.decide(NEW, priors=[1, 0], interval=0.9):
        ends = decided.select("p_yes_low", "p_yes", "p_yes_high").to_numpy()
        assert (np.diff(np.pad(ends, ((0, 0), (1, 1)), constant_values=(0, 1))) >= 0).all()


def test_one_row_and_its_explanation_say_the_same(clf):
    decided, why = clf.decide(NEW, interval=0.9).row(3, named=True), clf.explain(NEW)[3]
    assert clf.decide(NEW.row(3, named=True), interval=0.9) == pytest.approx(decided)
    assert why.intervals["yes"] == pytest.approx((decided["p_yes_low"], decided["p_yes_high"]))
    assert why.agreement == decided["agreement"]
    assert "90% intervals: " in str(why)
    assert "Agreement: " in str(why)
    assert "50% intervals: " in str(clf.explain(NEW[:1], interval=0.5)[0])
    assert clf.decide(NEW[:0], interval=0.9).columns == list(decided)


def test_a_skipped_row_keeps_its_intervals(clf):
    rows = NEW[:2].with_columns(fee=pl.Series([None, 1.0]))
    loss = Loss({"yes": {"no": "fee"}, "no": {"yes": 1}})
    skipped = clf.decide(rows, loss=loss, interval=0.9, on_error="skip").row(0, named=True)
    assert [name for name in skipped if skipped[name] is None] == ["decision", "risk", "agreement"]


def test_a_later_fit_leaves_the_columns_out_but_not_a_tables_own_agreement(clf):
    added = clf.decide(NEW, interval=0.9).columns
    assert decided_columns([*NEW.columns, *added], ["no", "yes"]) == added
    assert decided_columns(["agreement", *added[:4]], ["no", "yes"]) == added[:4]


@pytest.mark.parametrize("level", [0, 1, 90, True, "90%", float("nan")])
def test_a_level_is_between_0_and_1(clf, level):
    with pytest.raises(MinriskError, match="between 0 and 1"):
        clf.decide(NEW, interval=level)


def test_a_class_named_as_anothers_interval_is_refused():
    clf = fitted(table(60).with_columns(pl.col("y").replace({"no": "mid", "yes": "mid_high"})))
    with pytest.raises(MinriskError, match="Rename the class 'mid_high'"):
        clf.decide(NEW, interval=0.9)


@pytest.mark.parametrize("command", ["decide", "explain"])
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target y --model naive", "Fit it again with --bags 8"),
        ("--target y --model scorecard", "which a scorecard cannot have"),
        ("--target y --model naive --treatment colour", "which a model of effects cannot have"),
        ("--amount x", "A model of an amount cannot take --interval"),
    ],
)
def test_without_bags_the_error_names_the_way_out(tmp_path, capsys, command, flags, message):
    table(100).drop("id").write_csv(rows := str(tmp_path / "rows.csv"))
    assert main(["fit", rows, *flags.split(), "-o", model := str(tmp_path / "model.json")]) == 0
    assert main([command, model, rows, "--interval", "90%"]) == 1
    assert message in capsys.readouterr().err
