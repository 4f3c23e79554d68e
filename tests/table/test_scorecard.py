import json
import math
from copy import copy

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, evaluate, load
from minrisk.table.learn.scorecard.bins import round_edges
from minrisk.table.model import store


def applicants(size, seed=0):
    """Steps of known log odds, and two columns that tell nothing."""
    random = np.random.default_rng(seed)
    income, work = random.integers(0, 90_000, size), random.integers(6, size=size)
    log_odds = np.array([-1, 0.5, 2])[income // 30_000] + np.where(work < 2, -1, 0.5)
    return pl.DataFrame(
        {
            "income": np.where(random.random(size) < 0.05, np.nan, income),
            "work": np.array(["none", "casual", "clerk", "nurse", "cook", "judge"])[work],
            "branch": [f"b{n}" for n in random.integers(60, size=size)],
            "shoe": random.normal(42, 2, size),
            "outcome": np.where(random.logistic(size=size) < log_odds, "good", "bad"),
        }
    ), log_odds


@pytest.fixture(scope="module")
def loans():
    return applicants(8_000)[0]


@pytest.fixture(scope="module")
def card(loans):
    loss, rising = Loss({"bad": {"good": 3}}), {"income": "good"}
    return BayesClassifier("scorecard", loss, rising=rising).fit(loans, "outcome")


def test_it_finds_the_true_steps(card):
    rows, log_odds = applicants(2_000, seed=1)
    found = np.diff(card.predict_log_proba(rows))[:, 0]
    assert abs(found - log_odds)[rows["income"].is_not_nan()].mean() < 0.15
    points = pl.DataFrame(card.describe()["scorecard"]["points"], infer_schema_length=None)
    assert {30_000, 60_000} <= set(points.filter(column="income")["from"])
    assert "casual; none" in points["bin"]
    assert points["column"].value_counts()["count"].max() <= 7


def score_by_hand(table, row):
    score = table[0]["points"]
    for column in {line["column"] for line in table[1:]}:
        *bins, last = [line for line in table if line["column"] == column]
        cell = row[column]
        if isinstance(cell, str):
            holding = [line for line in bins if cell in line["bin"].split("; ")]
        else:
            edges = [(line["from"], line["below"], line) for line in bins]
            holding = [
                line
                for low, high, line in edges
                if (-math.inf if low is None else low)
                <= cell
                < (math.inf if high is None else high)
            ]
        (line,) = holding or [last]
        score += line["points"]
    return score


def test_the_cutoff_names_the_action_and_not_the_class(card):
    loss = {"bad": {"decline": 0, "grant": 3}, "good": {"decline": 1, "grant": 0}}
    shown = " ".join(str(copy(card).set_params(loss=loss).summary()).split())
    assert f"Above {600 + 20 * math.log2(3 / 50):.1f}, the decision is grant." in shown


def test_the_workbook_gives_the_model_s_odds_and_decisions(minrisk, card, loans, tmp_path):
    card.save("card.json")
    shown = minrisk("show", "card.json", "-o", "points.xlsx").out
    header, *lines = load_workbook(tmp_path / "points.xlsx").active.values
    table = [dict(zip(header, line, strict=True)) for line in lines]
    odd = {"income": 30_000.0, "work": "unheard of", "branch": "b1", "shoe": 99.0}
    cutoff = 600 + 20 * math.log2(3 / 50)
    for row in [odd, *loans.head(80).to_dicts()]:
        with pytest.warns(MinriskWarning) if row is odd else np.errstate():
            decided = card.decide(row)
        score = score_by_hand(table, row)
        assert 50 * 2 ** ((score - 600) / 20) == pytest.approx(1 / decided["p_bad"] - 1, rel=1e-3)
        assert (score > cutoff) == (decided["decision"] == "good")
    assert f"Above {cutoff:.1f}, the decision is good." in " ".join(shown.split())
    assert "30,000 to under" in shown
    assert sum(line["rows"] for line in table if line["column"] == "work") == len(loans)


def test_the_command_and_python_agree(minrisk, card, loans):
    loans.write_csv("loans.csv")
    flags = "--target outcome --model scorecard --rising Income good --cost bad good 3".split()
    assert minrisk("fit", "loans.csv", *flags, "-o", "card.json").status == 0
    loaded = load("card.json")
    assert loaded.rising == {"income": "good"}
    assert np.allclose(loaded.predict_proba(loans), card.predict_proba(loans))
    cost = minrisk("evaluate", "loans.csv", *flags, "--folds", 2, "--json").json["cost"]
    assert cost == pytest.approx(evaluate(card, loans, "outcome", folds=2).cost)


def test_a_date_is_no_reason(loans):
    rows = loans.head(500).sort("outcome")
    rows = rows.with_columns(applied=np.datetime64("2024-01-01") + np.arange(500))
    with pytest.warns(MinriskWarning, match="Left out 'applied', as a scorecard takes no dates"):
        fitted = BayesClassifier("scorecard").fit(rows, "outcome")
    assert "applied" not in fitted.decide(rows, reasons=5).write_csv()


@pytest.mark.parametrize("weight", [1e-4, 500])
def test_the_scale_of_the_weights_does_not_matter(loans, weight):
    rows = loans.head(600)
    plain = BayesClassifier("scorecard").fit(rows, "outcome")
    weighed = BayesClassifier("scorecard").fit(rows, "outcome", np.full(600, weight))
    assert np.allclose(weighed.predict_proba(rows), plain.predict_proba(rows))


def test_shards_add_up_to_the_whole(card, loans):
    halves = [card.blank().partial_fit(half, "outcome") for half in loans.iter_slices(4_000)]
    assert np.allclose(halves[0].merge(halves[1]).predict_proba(loans), card.predict_proba(loans))
    turned = loans.with_columns(pl.col("work").replace({"none": "judge", "judge": "none"}))
    updated = card.merge(card.blank().partial_fit(turned, "outcome"))
    idle = loans.filter(work="none")
    assert (updated.predict_proba(idle)[:, 1] > card.predict_proba(idle)[:, 1]).all()


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.sampled_from([6, 60, 600]),
    st.integers(2, 4),
    st.sampled_from([1e-4, 1, 1e7]),
)
def test_nothing_breaches_rising(tmp_path_factory, seed, size, classes, unit):
    """Whatever the rows say: at the fit, after updates with new classes, merged and reloaded."""
    random = np.random.default_rng(seed)

    def rows(size, labels):
        x = random.normal(size=(size, 3)).round(random.integers(3))
        waves = np.sin(x @ random.normal(size=(3, len(labels))) * 2) * 4
        y = (waves + random.gumbel(size=waves.shape)).argmax(axis=1)
        y[: len(labels)] = range(len(labels))
        x[random.random(x.shape) < 0.1] = np.nan
        return x * unit, np.array(labels)[y], random.integers(1, 4, size)

    def check(classifier):
        steps = np.linspace(-4, 4, 161) * unit
        for column, label in rising.items():
            X = np.repeat(rows(6, labels)[0], len(steps), axis=0)
            X[:, column] = np.tile(steps, 6)
            p = classifier.predict_proba(X)[:, list(classifier.classes_).index(label)]
            assert np.diff(p.reshape(6, -1)).min() >= -1e-15

    labels = list("bcde"[:classes])
    rising = {0: labels[-1], 1: labels[0]}
    fitted = BayesClassifier("scorecard", rising=rising).fit(*rows(size, labels))
    check(fitted)
    shard = fitted.blank().partial_fit(*rows(2_000, labels)[:2])
    check(shard)
    check(fitted.partial_fit(*rows(2_000, ["a", *labels])[:2]))
    path = tmp_path_factory.getbasetemp() / "rising.json"
    shard.merge(fitted).save(path)
    check(load(path))


def test_without_rising_a_peak_is_kept():
    x = np.random.default_rng(0).uniform(-3, 3, (2_000, 1))
    y = np.random.default_rng(1).logistic(size=2_000) < 2 - 2 * abs(x[:, 0])
    low, middle, high = BayesClassifier("scorecard").fit(x, y).predict_proba([[-3], [0], [3]])[:, 1]
    assert max(low, high) < 0.15 < 0.7 < middle


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "auto", "rising": {"income": "good"}}, "Only a scorecard"),
        ({"rising": {"incom": "good"}}, "Did you mean 'income'"),
        ({"rising": {"income": "god"}}, "Did you mean 'good'"),
        ({"rising": {"work": "good"}}, "'work'.*number"),
        ({"rising": {"income": "good"}, "kinds": {"income": "category"}}, "must be a number"),
        ({"rising": {"income": "good"}, "kinds": {"Income": "ignore"}}, "must be a number"),
        ({"rising": ["income"]}, "map each column"),
    ],
)
def test_what_cannot_rise_is_refused(loans, settings, cause):
    with pytest.raises(MinriskError, match=cause):
        BayesClassifier(**{"model": "scorecard"} | settings).fit(loans.head(200), "outcome")


def test_a_first_batch_of_one_class_is_refused(loans):
    with pytest.raises(MinriskError, match="one class"):
        BayesClassifier("scorecard").partial_fit(loans.filter(outcome="bad"), "outcome")


def test_only_a_scorecard_has_points(minrisk, loans):
    BayesClassifier("naive").fit(loans, "outcome").save("model.json")
    assert "--model scorecard" in minrisk("show", "model.json", "-o", "points.xlsx").err


@pytest.mark.parametrize("damage", [{"rising": 2}, {"weight": -1}, {"offsets": None}])
def test_a_damaged_term_is_refused(card, tmp_path, damage):
    card.save(path := tmp_path / "card.json")
    document = json.loads(path.read_text())
    document["terms"][0] |= damage
    store.write(document, path)
    with pytest.raises(MinriskError, match="damaged"):
        load(path)


@given(st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=25, unique=True))
def test_an_edge_lies_between_each_two_values(values):
    values = np.sort(values)
    edges = round_edges(values, np.ones(len(values)), 30)
    assert ((values[:-1] < edges) & (edges <= values[1:])).all()
