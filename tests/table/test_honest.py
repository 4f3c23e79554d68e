"""The stated risk can be believed with weights, copies, groups, noise and later dates."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from minrisk import BayesClassifier, MinriskWarning, load
from minrisk.table.learn.copies import without_copies
from tests.table.data import mixed
from tests.table.samples import sample_of


def customers(rows, seed):
    """A quarter leave, by a known rule of three of the five columns."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 5))
    return X, (random.random(rows) < expit(X[:, :3] @ [1, -0.8, 0.5] - 1.4)).astype(int)


X, Y = customers(1500, 0)
FRESH, TRUTH = customers(5000, 1)


@pytest.fixture(scope="module")
def plain():
    return BayesClassifier().fit(X, Y).predict_proba(FRESH)


@pytest.mark.parametrize("weight", [1 / 1500, 10, 1e6])
def test_the_scale_of_the_weights_changes_nothing(plain, weight, tmp_path):
    BayesClassifier().fit(X, Y, np.full(len(Y), weight)).save(tmp_path / "m.json")
    clf = load(tmp_path / "m.json")
    assert clf.predict_proba(FRESH) == pytest.approx(plain, abs=1e-6)
    recounted = clf.blank().partial_fit(X, Y, sample_weight=np.full(len(Y), weight))
    assert recounted.predict_proba(FRESH) == pytest.approx(plain, abs=1e-6)


def test_sampling_weights_give_the_probabilities_of_the_whole_table(plain):
    kept = (Y == 1) | (np.arange(len(Y)) % 10 == 0)
    found = BayesClassifier().fit(X[kept], Y[kept], np.where(Y[kept], 1, 10)).predict_proba(FRESH)
    assert found[:, 1].mean() == pytest.approx(TRUTH.mean(), abs=0.03)
    assert log_loss(TRUTH, found) < 1.05 * log_loss(TRUTH, plain)


def test_an_oversampled_class_is_not_learned_by_heart(plain):
    again = np.random.default_rng(0).choice(np.flatnonzero(Y), 2 * Y.sum())
    rows = np.r_[: len(Y), again]
    clf = BayesClassifier(priors=np.bincount(Y) / len(Y)).fit(X[rows], Y[rows])
    assert log_loss(TRUTH, clf.predict_proba(FRESH)) < 1.03 * log_loss(TRUTH, plain)


@pytest.mark.parametrize("blindly", [False, True])
def test_rows_that_come_again_by_their_nature_are_no_copies(blindly):
    random = np.random.default_rng(0)
    cells = random.geometric(0.2, (3000, 10)).astype(float)
    again = random.choice(3000, 300) if blindly else cells.sum(axis=1).argsort()[:600:2]
    rows = sample_of(np.vstack([cells, cells[again]]), np.r_[:3000, again] % 2)
    sample, _ = without_copies(rows)
    repeated = sample.weights > 1
    assert repeated.sum() > 250
    assert (sample.own[repeated] > 1).mean() == blindly


def test_a_column_of_counts_is_so_many_rows():
    cells = pl.DataFrame({"drug": ["new", "new", "old", "old"], "stone": ["small", "large"] * 2})
    cured, treated = np.array([810, 1920, 2340, 550]), np.array([870, 2630, 2700, 800])
    counts = np.r_[cured, treated - cured]
    clf = BayesClassifier().fit(pl.concat([cells, cells]), [1] * 4 + [0] * 4, counts)
    assert clf.predict_proba(cells)[:, 1] == pytest.approx(cured / treated, abs=0.025)


def test_a_model_of_grouped_rows_is_weighed_for_new_groups():
    def visits(seed):
        """Each patient has marks of their own, which say nothing of another's outcome."""
        random = np.random.default_rng(seed)
        patient, marks = np.arange(150).repeat(8), random.normal(size=(150, 4))
        y = random.random(150) < expit(1.5 * marks[:, 0])
        return marks[patient] + random.normal(0, 0.02, (1200, 4)), y[patient], patient

    (rows, y, patient), (new, truth, _) = visits(0), visits(1)
    grouped = BayesClassifier().fit(rows, y, groups=patient).predict_proba(new)
    assert log_loss(truth, grouped) < 1.1 * log_loss(truth, expit(1.5 * new[:, 0]))
    ungrouped = BayesClassifier().fit(rows, y).predict_proba(new)
    assert log_loss(truth, ungrouped) > 1.3 * log_loss(truth, grouped)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("count", [1, 2, 3, 40])
def test_few_groups_and_a_class_in_only_one_of_them_give_probabilities(count):
    rows, y = mixed(200)
    groups = np.where(y == "c", 0, np.arange(len(y)) % count)
    found = BayesClassifier().fit(rows, y, groups=groups).predict_proba(rows)
    assert found.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("shape", [(100, 100), (600, 20)])
def test_noise_states_nearly_even_odds(shape):
    random, stated = np.random.default_rng(0), []
    for _ in range(3):
        clf = BayesClassifier().fit(random.normal(size=shape), np.arange(shape[0]) % 2)
        stated.append(clf.decide(random.normal(size=shape))["risk"].mean())
    assert np.mean(stated) >= 0.45


def test_columns_of_noise_cost_little(plain):
    random = np.random.default_rng(2)
    wide, fresh = (np.hstack([rows, random.normal(size=(len(rows), 60))]) for rows in (X, FRESH))
    found = BayesClassifier().fit(wide, Y).predict_proba(fresh)
    assert log_loss(TRUTH, found) < 1.02 * log_loss(TRUTH, plain)


@pytest.mark.parametrize("rows", [3_000, 9_000])  # with a forest, and with boosted trees
def test_a_spike_in_the_last_month_is_not_carried_on(rows):
    random, first = np.random.default_rng(0), np.datetime64("2023-01-01")
    days = random.integers(0, 730, rows)
    y = random.random(rows) < np.where(days >= 699, 0.7, 0.1)
    table = pl.DataFrame({"opened": first + days, "size": random.normal(size=rows)})
    clf = BayesClassifier().fit(table, y)
    assert clf.predict_proba(table.filter(days >= 705))[:, 1].mean() > 0.55
    later = table.head(300).with_columns(opened=first + np.arange(740, 1040))
    with pytest.warns(MinriskWarning, match="'opened' is after the last date.*2024-12-30"):
        assert clf.decide(later)["p_True"].mean() < 0.2


@pytest.mark.filterwarnings("error::minrisk.MinriskWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_date_that_tells_nothing_may_go_on_unremarked(seed):
    random, first = np.random.default_rng(seed), np.datetime64("2023-01-01")
    size = random.normal(size=1_000)
    y = random.logistic(size=1_000) < 3 * size
    table = pl.DataFrame({"opened": first + random.integers(0, 730, 1_000), "size": size})
    later = table.head(300).with_columns(opened=first + np.arange(740, 1040))
    decided = BayesClassifier().fit(table, y).decide(later)["decision"].to_numpy()
    assert (decided == y[:300]).mean() > 0.75
