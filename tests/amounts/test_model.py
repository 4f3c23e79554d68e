"""The distributions and the decisions, against the truth that made the rows."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.sparse import csr_array
from sklearn.utils.estimator_checks import check_estimator

from minrisk import BayesClassifier, BayesRegressor, MinriskError, MinriskWarning, evaluate, load
from minrisk.table.data.frames import dataset_of
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.learn.amounts.fit import fit
from minrisk.table.model.hyperparameters import DEFAULTS, Sampling
from minrisk.table.settings import FitSettings
from tests.amounts.data import cost, drawn, sales

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("kind", ["varying spread", "heavy tails", "skewed", "counts", "zeros"])
def test_decisions_cost_nearly_as_little_as_the_truth_s_and_as_was_stated(kind):
    (X, y, _), (new, real, best) = drawn(kind, 2_500, 0), drawn(kind, 6_000, 1)
    reg = BayesRegressor(5, 1).fit(X, y)
    decided = reg.decide(new)
    assert cost(real, decided["decision"]) < 1.07 * cost(real, best)
    assert decided["risk"].mean() == pytest.approx(cost(real, decided["decision"]), rel=0.12)
    low, high = decided["low"].to_numpy(), decided["high"].to_numpy()
    assert np.mean((low < real) & (real < high)) < 0.83
    assert np.mean((low <= real) & (real <= high)) > 0.77
    quantiles = reg.predict_quantiles(new, np.linspace(0, 1, 41))
    assert (np.diff(quantiles) >= 0).all()
    assert (quantiles.min() >= 0) == (y.min() >= 0)
    assert (quantiles % 1 == 0).all() == (kind == "counts")


def test_a_closed_shop_gets_nothing_and_the_mean_is_the_default(reg):
    rows, mean = sales(500, 1)
    assert not reg.predict(rows)[mean == 0].any()
    plain = reg.set_params(under=None, over=None).decide(rows)
    assert plain["decision"].equals(plain["mean"])
    assert plain["mean"].to_numpy() == pytest.approx(mean, rel=0.12, abs=1.5)
    assert plain["risk"].mean() == pytest.approx(mean.mean(), rel=0.3)  # Poisson's variance


@pytest.mark.parametrize("step", [1, 12, 0.1])
def test_no_other_multiple_of_the_step_has_less_risk(reg, step):
    rows, _ = sales(30, 1)
    decided = reg.decide(rows, under="price-1", over=1, step=step)
    outcomes = reg.predict_quantiles(rows, (np.arange(1_000) + 0.5) / 1_000)
    for amounts, price, decision, risk in zip(
        outcomes, rows["price"], decided["decision"], decided["risk"], strict=True
    ):
        least = min(
            cost(amounts, packs * step, price - 1)
            for packs in round(decision / step) + np.arange(-9, 10)
        )
        assert decision == round(round(decision / step) * step, 1)
        assert cost(amounts, decision, price - 1) <= 1.005 * least + 0.01
        assert risk == pytest.approx(least, rel=0.03, abs=0.1)


def test_costs_by_row_at_their_edges(reg):
    rows = sales(4, 1)[0].with_columns(
        shop=pl.lit("south"), price=pl.Series([0.5, 3, None, 3]), waste=pl.Series([1, 1, 1, -1])
    )
    with pytest.warns(MinriskWarning, match="Left 2 of 4 rows with no decision"):
        decided = reg.decide(rows, "price-1", "waste", on_error="skip", reasons=1)
    assert decided["decision"][0] == 0  # it is sold at a loss
    assert decided["decision"].is_null().to_list() == [False, False, True, True]
    assert not decided["mean"].null_count()
    with pytest.raises(MinriskError, match="in row 2 it is empty"):
        reg.decide(rows, "price-1")
    with pytest.raises(MinriskError, match=r"In row 3, .* no amount would be too much"):
        reg.decide(rows, over="waste")


@pytest.mark.parametrize(
    ("costs", "message"),
    [((5,), "Give both"), ((0, 1), "above 0"), ((1, 1, -2), "above 0"), (("prize", 1), "'price'")],
)
def test_bad_costs_are_refused_before_a_fit(costs, message):
    with pytest.raises(MinriskError, match=message):
        BayesRegressor(*costs).fit(sales(20)[0], "sold")


@pytest.mark.parametrize(
    "y", [[7.5], [0, 0], [-3.0] * 40, [1, 9], [0] * 30 + [4], [1e-9, 3e-9, 2e-9], [1e90, -1e90, 5]]
)
def test_constant_and_tiny_tables(y, tmp_path):
    X = np.arange(len(y))[:, None] % 7.0
    BayesRegressor(5, 1).fit(X, y).save(tmp_path / "model.json")
    decided = load(tmp_path / "model.json").decide(X, reasons=1)
    assert np.isfinite(decided[:, :5].to_numpy()).all()
    assert decided["decision"].min() >= min(y)
    if not np.ptp(y):
        assert set(decided["decision"]) == set(y)
        assert decided["risk"].max() == 0


def test_a_table_with_no_noise_is_learned_and_not_taken_for_copies():
    X = pl.DataFrame({"size": ["s", "m", "l", "xl"] * 50})
    assert BayesRegressor(5, 1).fit(X, [3, 8, 20, 41] * 50).predict(X[:4]).tolist() == [
        3,
        8,
        20,
        41,
    ]


def test_copies_and_groups_do_not_narrow_the_intervals():
    (X, y, _), (new, real, _) = drawn("varying spread", 300, 0), drawn("varying spread", 2_000, 1)
    copied = BayesRegressor().fit(X.repeat(8, axis=0), y.repeat(8))
    weighted = BayesRegressor().fit(X, y, np.full(300, 8))
    assert copied.predict(new) == pytest.approx(weighted.predict(new))
    nearly = X.repeat(8, axis=0) + np.random.default_rng(0).normal(0, 1e-4, (2_400, 3))
    grouped = BayesRegressor().fit(nearly, y.repeat(8), groups=np.arange(300).repeat(8))
    for reg in copied, grouped:
        low, high = reg.predict_quantiles(new, [0.1, 0.9]).T
        assert 0.73 < np.mean((low < real) & (real < high)) < 0.87


def test_rows_of_one_day_share_luck_that_later_days_will_not():
    random, day = np.random.default_rng(0), np.arange(400).repeat(8)
    rows = pl.DataFrame(
        {"date": np.datetime64("2024-01-01") + day, "rain": random.random(400)[day]}
    )
    y = random.normal(0, 3, 400)[day] + random.normal(size=len(day))
    low, high = (
        BayesRegressor().fit(rows[:1_600], y[:1_600]).predict_quantiles(rows[1_600:], [0.1, 0.9]).T
    )
    assert np.mean((low < y[1_600:]) & (y[1_600:] < high)) > 0.72
    assert evaluate(BayesRegressor(), rows, y, time="date").coverage > 0.72


def test_a_placeholder_is_named_and_moves_no_decision():
    (X, y, _), (new, real, best) = (
        drawn("varying spread", 800, 0),
        drawn("varying spread", 3_000, 1),
    )
    y[3] = 999_999
    with pytest.warns(MinriskWarning, match="999,999 dwarfs all the others"):
        reg = BayesRegressor(5, 1).fit(X, y)
    assert cost(real, reg.predict(new)) < 1.07 * cost(real, best)


def test_a_sparse_matrix_s_columns_have_importances():
    X = np.random.default_rng(0).random((300, 20)) < 0.2
    reg = BayesRegressor().fit(csr_array(X.astype(float)), 9.5 * X[:, 3] + np.arange(300) % 2)
    assert reg.feature_importances_.argmax() == 3


def test_words_dates_and_a_half_life():
    random, days = np.random.default_rng(0), np.arange(600)
    note = [
        f"the {a} order {b:03} today"
        for a, b in zip(random.choice(["large", "small"], 600), days, strict=True)
    ]
    rows = pl.DataFrame({"date": np.datetime64("2024-01-01") + days, "note": note})
    y = (
        50
        + 30 * (days > 400)
        + 20 * rows["note"].str.contains("large").to_numpy()
        + random.normal(size=600)
    )
    later = pl.DataFrame(
        {
            "date": ["2026-06-01"] * 2,
            "note": ["the large order 999 today", "the small order 999 today"],
        }
    )
    dated = BayesRegressor(kinds={"note": "text"}).fit(rows, y)
    assert dated.predict(later) == pytest.approx([100, 80], abs=4)
    assert '"large"' in str(dated.explain(later)[0])
    with pytest.warns(MinriskWarning):
        faded = BayesRegressor(kinds={"note": "text"}, time="date", half_life="20d").fit(rows, y)
    assert faded.predict(later) == pytest.approx([100, 80], abs=4)


def test_a_table_past_the_bound_on_memory_is_still_counted_whole():
    rows = sales(3_000)[0].with_columns(pl.col("sold").cast(float))
    rows[1_234, "sold"] = -0.5
    dataset = dataset_of(rows, "sold", is_amount=True)
    hyper = replace(DEFAULTS, sampling=Sampling(rows_for_kinds=500, max_bytes=1))
    model, _ = fit(dataset, ClassCounts.of(dataset), FitSettings(), hyper=hyper)
    assert model.totals.tolist() == [3_000]
    assert not model.amount.shape.is_never_negative


def test_reasons_add_up_to_the_decision(reg):
    rows, mean = sales(60, 1)
    explained = reg.explain(rows, under="price", step=6)
    assert [each.decision for each in explained] == reg.decide(rows, "price", step=6)[
        "decision"
    ].to_list()
    for each, shop, own in zip(explained, rows["shop"], mean, strict=True):
        assert each.typical + sum(r.amount for r in each.reasons) == pytest.approx(
            each.decision, abs=1e-6
        )
        if own and shop != "south":
            assert each.reasons[0].text.startswith(f"shop is {shop}")
            assert (each.reasons[0].amount > 0) == (shop == "station")
    assert reg.feature_importances_.argmax() == 0


def test_updates_add_as_merges_do_and_survive_a_file(reg, tmp_path):
    rows, _ = sales(600, 1)
    merged = reg.merge(reg.blank().partial_fit(rows, "sold"))
    reg.partial_fit(rows[:100], "sold").partial_fit(rows[100:], "sold").save(
        tmp_path / "model.json"
    )
    for other in merged, load(tmp_path / "model.json"), pickle.loads(pickle.dumps(reg)):
        assert_frame_equal(other.decide(rows), reg.decide(rows))
        assert other.describe()["rows"] == 2_100
    with pytest.raises(MinriskError, match="different plans"):
        reg.merge(BayesRegressor(5, 1).fit(rows, "sold"))
    with pytest.raises(MinriskError, match="of the kind 'amount'"):
        reg.merge(BayesClassifier("naive").fit(rows, "shop"))


def test_an_update_learns_a_new_shop_and_leaves_the_others(reg):
    old, new = sales(200, 1)[0], sales(900, 2)[0].filter(shop="station")
    new, before = new.with_columns(shop=pl.lit("airport"), sold=2 * pl.col("sold")), reg.decide(old)
    reg.partial_fit(new, "sold")
    assert reg.decide(new)["mean"].mean() == pytest.approx(new["sold"].mean(), rel=0.15)
    assert reg.predict(old) == pytest.approx(before["decision"].to_numpy(), rel=0.1, abs=1)


def test_an_update_follows_a_shift_once_the_old_rows_fade(reg):
    rows = sales(900, 2)[0].with_columns(sold=(1.5 * pl.col("sold")).round())
    with pytest.warns(MinriskWarning, match="a new fit would decide better"):
        reg = reg.forget(0.02).partial_fit(rows, "sold")
    assert reg.decide(rows)["mean"].mean() == pytest.approx(rows["sold"].mean(), rel=0.06)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_s_checks():
    check_estimator(BayesRegressor())


def test_an_update_that_far_outgrows_the_plan_says_so():
    X, y, _ = drawn("skewed", 2_500, 0)
    more, amounts, _ = drawn("skewed", 8_000, 1)
    with pytest.warns(MinriskWarning, match="10,500 rows.*only 2,500"):
        BayesRegressor().fit(X, y).partial_fit(more, amounts)
