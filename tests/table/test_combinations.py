"""Two codes of many levels are learned as one, where only their combination tells the class."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from minrisk import BayesClassifier, load
from minrisk.table.model.axes import LevelAxis
from minrisk.table.model.terms.combination import Combination
from tests.table.samples import sample_of


def requests(rows, seed):
    """Each of 1,500 managers asks for two of 2,000 resources: one is granted, and one is not."""
    resources = np.random.default_rng(0).integers(0, 2_000, (1_500, 2))
    random = np.random.default_rng(seed)
    manager, which = random.integers(0, 1_500, rows), random.integers(0, 2, rows)
    manager_names = [f"m{each}" for each in manager]
    resource_names = [f"r{each % 150}" for each in resources[manager, which]]
    table = pl.DataFrame({"manager": manager_names, "resource": resource_names})
    table = table.with_columns(hour=random.random(rows))  # or equal rows would be copies
    return table, (which == 1) ^ (random.random(rows) < 0.05)


X, Y = requests(5_500, 1)
FRESH, TRUTH = requests(2_000, 2)


@pytest.fixture(scope="module")
def fitted():
    return BayesClassifier("counts", kinds={"manager": "category"}).fit(X, Y)


def test_it_does_as_well_as_looking_the_pair_up(fitted):
    votes = Counter()
    for pair, granted in zip(X[:, :2].rows(), Y, strict=True):
        votes[pair] += 1 if granted else -1
    looked_up = roc_auc_score(TRUTH, [votes[pair] for pair in FRESH[:, :2].rows()])
    assert looked_up > 0.9
    assert roc_auc_score(TRUTH, fitted.predict_proba(FRESH)[:, 1]) > looked_up - 0.01


def test_the_pair_is_the_first_reason_and_reasons_add_up(fitted):
    rows = fitted.explain(X.head(20))
    for row in rows:
        odds = np.log(row.probabilities[row.towards] / row.probabilities[row.against])
        assert row.prior + sum(reason.log_odds for reason in row.reasons) == pytest.approx(odds)
    assert sum(len(row.reasons[0].columns) == 2 for row in rows) >= 18


def test_saved_shards_equal_one_fit(fitted, tmp_path):
    fitted.blank().partial_fit(X[:2_000], Y[:2_000]).save(tmp_path / "m.json")
    merged = load(tmp_path / "m.json").merge(fitted.blank().partial_fit(X[2_000:], Y[2_000:]))
    assert merged.predict_proba(FRESH) == pytest.approx(fitted.predict_proba(FRESH), abs=1e-9)


def test_levels_that_came_after_the_plan_are_not_taken_for_one_level(fitted):
    newcomers = X.head(200).with_columns(manager=pl.format("new{}", pl.int_range(200)))
    shard = fitted.blank().partial_fit(newcomers, np.ones(200, bool))
    (term,) = (each for each in shard._model.terms if isinstance(each, Combination))
    assert term.counts.table.sum() == 0


def test_a_rare_combination_says_what_rare_ones_have_shown():
    common = [(f"a{i % 10}", f"b{i % 10}", 0) for i in range(400)]
    rare = [(f"a{i % 10}", f"c{i}", 1) for i in range(100)]
    table = pl.DataFrame(common + rare, ["a", "b", "y"], orient="row")
    sample = sample_of(table.drop("y"), table["y"].to_numpy())
    term = Combination.plan(sample, tuple(LevelAxis.plan(sample, j, 999) for j in range(2)))
    own_cell, rarity = (each[1, -1] - each[0, -1] for each in term.held_out(sample))
    prior = np.array([401, 100]) / 501  # without the row, and with a pseudo-count of each class
    lifts = (np.array([0, 99]) + 50 * prior) / prior
    assert own_cell == pytest.approx(0)
    assert rarity == pytest.approx(np.log(lifts[1] / lifts[0]))
