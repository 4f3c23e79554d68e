"""On a long table, `auto` boosts what the counts leave, and all else works as before."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from minrisk import BayesClassifier, MinriskError, load
from minrisk.table.data.frames import dataset_of
from minrisk.table.learn.tree_grower import Grower, grow_tree
from minrisk.table.model import store
from minrisk.table.model.axes import LevelAxis, NumberAxis
from minrisk.table.model.terms.boosted import BoostedTrees
from tests.table.samples import sampled_probabilities


def deep(rows, seed):
    """The class hangs on four columns at once, one of them with gaps and one of 70 levels."""
    random = np.random.default_rng(seed)
    a, b, c = random.random((3, rows))
    town, c = random.integers(0, 70, rows), np.where(c < 0.2, np.nan, c)
    steps = (a > 0.3, b > 0.35, ~(c < 0.55), town % 3 > 0)
    y = random.random(rows) < expit(6 * (sum(steps) % 2) - 3)
    return pl.DataFrame({"a": a, "b": b, "c": c, "town": [f"town {t}" for t in town]}), y


X, Y = deep(9_000, 0)
FRESH, TRUTH = deep(3_000, 1)


@pytest.fixture(scope="module")
def boosted():
    return BayesClassifier().fit(X, Y)


def has_trees(clf):
    return any(isinstance(term, BoostedTrees) for term in clf._model.terms)


def test_trees_find_what_the_counts_miss_and_stay_calibrated(boosted):
    counts = BayesClassifier("counts").fit(X, Y)
    assert not has_trees(counts)
    found = boosted.predict_proba(FRESH)
    assert log_loss(TRUTH, found) < 0.8 * log_loss(TRUTH, counts.predict_proba(FRESH))
    for power in (0.8, 1.25):  # neither more doubt nor less would do much better
        tempered = softmax(power * np.log(found), axis=1)
        assert log_loss(TRUTH, found) < 1.01 * log_loss(TRUTH, tempered)


def test_groups_are_boosted_too(boosted):
    grouped = BayesClassifier().fit(X, Y, groups=np.arange(len(Y)) // 3)
    losses = [log_loss(TRUTH, clf.predict_proba(FRESH)) for clf in (grouped, boosted)]
    assert losses[0] < 1.15 * losses[1]


def test_noise_gets_no_trees():
    assert not has_trees(BayesClassifier().fit(X, np.random.default_rng(5).permutation(Y)))


def test_reasons_add_up(boosted):
    for row in boosted.explain(FRESH.head(30)):
        odds = np.log(row.probabilities[row.towards] / row.probabilities[row.against])
        assert row.prior + sum(reason.log_odds for reason in row.reasons) == pytest.approx(odds)


def test_saved_shards_under_the_trees_equal_one_fit(boosted, tmp_path):
    boosted.blank().partial_fit(X[:4000], Y[:4000]).save(tmp_path / "m.json")
    merged = load(tmp_path / "m.json").merge(boosted.blank().partial_fit(X[4000:], Y[4000:]))
    assert merged.predict_proba(FRESH) == pytest.approx(boosted.predict_proba(FRESH), abs=1e-9)


def test_a_new_class_leaves_the_odds_of_the_others(boosted):
    more = boosted.blank().partial_fit(X[:3], ["Maybe"] * 3)
    merged = boosted.merge(more)
    assert merged.classes_.tolist() == ["Maybe", "false", "true"]
    found = merged.predict_proba(FRESH)
    assert found[:, 2] / found[:, 1:].sum(axis=1) == pytest.approx(
        boosted.predict_proba(FRESH)[:, 1], abs=0.05
    )


@pytest.mark.parametrize("mask", ["1" + "0" * 64, "-1", "xyz"])
def test_a_damaged_split_is_refused(boosted, tmp_path, mask):
    boosted.save(path := tmp_path / "m.json")
    document = json.loads(path.read_text())
    document["terms"][-1]["trees"][0]["masks"][0] = mask
    store.write(document, path)
    with pytest.raises(MinriskError, match="damaged"):
        load(path)


def test_three_classes_from_part_of_a_table():
    random = np.random.default_rng(0)
    rows = random.random((27_000, 4))
    exact = softmax(4 * np.eye(3)[(rows > 0.35).sum(axis=1) % 3], axis=1)
    y = (random.random((len(rows), 1)) > exact.cumsum(axis=1)).sum(axis=1)
    dataset = dataset_of(rows[:24_000], y[:24_000], None)
    found = sampled_probabilities(dataset, rows[24_000:], max_bytes=0)
    assert log_loss(y[24_000:], found) < 1.4 * log_loss(y[24_000:], exact[24_000:])


def test_a_user_s_taste_is_counted_by_genre():
    random = np.random.default_rng(0)
    user, genre = random.integers(0, 400, 20_000), random.integers(0, 6, 20_000)
    y = random.random(20_000) < random.choice([0.1, 0.9], (400, 6))[user, genre]
    rows = pl.DataFrame({"user": [f"u{u}" for u in user], "genre": [f"g{g}" for g in genre]})
    clf = BayesClassifier("counts").fit(rows[:18_000], y[:18_000])
    assert clf.score(rows[18_000:], y[18_000:]) > 0.83


@pytest.mark.parametrize("seed", range(5))
def test_a_split_is_the_best_of_all_that_there_are(seed):
    random = np.random.default_rng(seed)
    axes = [NumberAxis(0, (1, 2, 3, 4), (0.5,) * 5), LevelAxis(0, ("a",))]
    bins = np.column_stack([random.integers(0, len(axis), 500) for axis in axes]).astype(np.uint8)
    gradients = random.normal(size=6)[bins[:, 0]] + random.normal(size=2)[bins[:, 1]] / 2
    grower, derivatives = Grower.of(axes, 500, 1, 1, 2), np.array([gradients, np.ones(500)])
    tree = grow_tree(grower, bins, np.arange(500), derivatives, 10, 2)

    def gain(side):
        return sum(gradients[rows].sum() ** 2 / (rows.sum() + 10) for rows in (side, ~side))

    above = [bins[:, 0] > cut for cut in range(5)]
    sides = [bins[:, 1] > 0, *above, *(side & (bins[:, 0] < 5) for side in above)]
    assert gain(tree.place(bins.T.copy()) > 0) == pytest.approx(max(map(gain, sides)))


def stairs(rows, seed):
    """A short table whose class follows a few sharp rules of three columns each."""
    random = np.random.default_rng(seed)
    x = random.random((rows, 12))
    rules = [(x[:, j] > 0.4) & (x[:, j + 1] < 0.65) & (x[:, j + 2] > 0.3) for j in (0, 3, 6)]
    return x, random.random(rows) < expit(5 * sum(rules) - 3)


def test_a_short_table_is_boosted_too():
    (rows, y), (fresh, truth) = stairs(2_000, 0), stairs(4_000, 1)
    found = [BayesClassifier(kind).fit(rows, y).predict_proba(fresh) for kind in ("auto", "counts")]
    assert log_loss(truth, found[0]) < 0.97 * log_loss(truth, found[1])


def test_short_noise_gets_no_trees():
    rows, y = stairs(1_000, 0)
    assert not has_trees(BayesClassifier().fit(rows, np.random.default_rng(0).permutation(y)))


@pytest.mark.parametrize("rows", [1_500, 9_000])
def test_the_model_does_not_depend_on_the_cores(rows, monkeypatch):
    found = BayesClassifier().fit(X[:rows], Y[:rows]).predict_proba(FRESH)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (BayesClassifier().fit(X[:rows], Y[:rows]).predict_proba(FRESH) == found).all()
