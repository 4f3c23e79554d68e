"""Models with bags: what each bag counts, and that the whole is one model."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit, log_softmax

from minrisk import BayesClassifier, MinriskError, compiled, load
from minrisk.table.data.frames import dataset_of
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.learn.bags import datasets
from minrisk.table.learn.fit import count, fit
from minrisk.table.model import store
from minrisk.table.model.hyperparameters import Hyperparameters, Sampling
from minrisk.table.settings import FitSettings

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


def table(size, seed=0):
    """Two measurements and a colour, and `id`, a level that no other row has."""
    random = np.random.default_rng(seed)
    x, z, colour = *random.normal(size=(2, size)), random.choice(["red", "green", "blue"], size)
    is_yes = random.random(size) < expit(1.5 * x - 0.5 + (colour == "red"))
    names = [f"r{seed}-{n}" for n in range(size)]
    y = np.where(is_yes, "yes", "no")
    return pl.DataFrame({"x": x, "z": z, "colour": colour, "id": names, "y": y})


def colours(size, seed=0):
    """So few cells that every row has many twins."""
    return table(size, seed).select("colour", "y")


def bagged(rows, model="counts", bags=4, **roles):
    kinds = {"id": "category"} if "id" in rows.columns else None
    return BayesClassifier(model, kinds=kinds, bags=bags).fit(rows, "y", **roles)


def levels(model, column="id"):
    """The weight that a model, or one of its bags, has counted of each level."""
    feature = [each.column for each in model.schema.categories].index(column)
    tally = model.marginals.levels[feature].counts
    return dict(zip(tally.keys, tally.table.sum(axis=0), strict=True))


def absences(model, rows):
    """[row, bag]: whether the bag lacks the row."""
    counted = [levels(bag) for bag in model.bags]
    return np.array([[name not in each for each in counted] for name in rows["id"]])


@pytest.fixture(scope="module")
def rows():
    return table(300)


@pytest.fixture(scope="module")
def clf(rows):
    return bagged(rows)


@pytest.mark.parametrize("model", ["auto", "naive", "gaussian"])
def test_the_log_odds_are_the_mean_of_the_bags(rows, model):
    clf = bagged(rows, model)
    whole = clf._model
    features, _ = Encoder(whole.schema, rows.columns).encode(
        next(dataset_of(rows, "y").blocks()),
    )
    mean = np.mean([bag.log_likelihoods(features) for bag in whole.bags], axis=0)
    expected = log_softmax(mean + np.log(whole.shares), axis=1)
    assert_allclose(clf.predict_log_proba(rows.drop("y")), expected, atol=1e-9)
    assert (absences(whole, rows).sum(axis=1) == 1).all()
    why = clf.explain(rows.drop("y")[:1])[0]
    assert why.prior + sum(each.log_odds for each in why.reasons) == pytest.approx(why.log_odds)


def test_a_naive_bag_is_the_naive_model_of_its_rows(rows):
    whole = bagged(rows, "naive")._model
    for bag, lacks in zip(whole.bags, absences(whole, rows).T, strict=True):
        alone = bagged(rows.filter(~lacks), "naive", None)
        expected = alone.predict_proba(rows.drop("y"))
        assert_allclose(alone._adopt(bag).predict_proba(rows.drop("y")), expected, rtol=1e-9)


def test_show_and_drift_count_each_row_once(clf, rows):
    assert levels(clf._model, "colour") == dict(rows["colour"].value_counts().rows())
    assert clf._model.marginals.histograms[0].table.sum() == len(rows)
    assert clf.describe()["rows"] == len(rows)


def test_copies_and_weights_stay_in_one_fold(clf, rows):
    expected = clf.predict_proba(rows.drop("y"))
    for other in bagged(pl.concat([rows] * 3).reverse()), bagged(rows, sample_weight=3):
        assert_array_equal(absences(other._model, rows), absences(clf._model, rows))
        assert_allclose(other.predict_proba(rows.drop("y")), expected, atol=1e-9)


def test_a_group_stays_in_one_fold_in_updates_too(rows):
    first, more = (t.with_columns(shop=np.arange(300) % 30) for t in (rows, table(300, 1)))
    clf = bagged(first, groups="shop").partial_fit(more, "y")
    lacks = absences(clf._model, pl.concat([first, more])).reshape(20, 30, -1)
    assert (lacks == lacks[0]).all()
    assert (lacks.sum(axis=2) == 1).all()


def spread_of_totals(model):
    """The jackknife's variance of the number of rows, which for independent rows is that number."""
    return np.var([bag.totals.sum() for bag in model.bags]) * len(model.bags)


@pytest.mark.parametrize("form", ["rows", "counts", "one at a time"])
def test_rows_that_are_alike_by_chance_are_dealt_apart(form):
    rows = colours(400)
    if form == "counts":
        counts = rows.group_by(rows.columns, maintain_order=True).len()
        clf = bagged(counts, "naive", 8, sample_weight="len")
    else:
        clf = bagged(rows[: 400 if form == "rows" else 100], "naive", 8)
    for row in range(100, 400 if form == "one at a time" else 0):
        clf.partial_fit(rows[row : row + 1], "y")
    assert sum(bag.totals.sum() for bag in clf._model.bags) == pytest.approx(7 * 400)
    assert 0.15 * 400 < spread_of_totals(clf._model) < 3 * 400  # whole cells would give 100 × 400


def test_shards_merge_to_the_update_however_they_are_cut(clf):
    more = table(90, 1)
    updated = pickle.loads(pickle.dumps(clf)).partial_fit(more, "y")
    merged = clf
    for shard in more[50:].reverse(), more[:1], more[1:50]:
        merged = merged.merge(clf.blank().partial_fit(shard, "y"))
    assert (absences(updated._model, more).sum(axis=1) == 1).all()
    assert_array_equal(absences(merged._model, more), absences(updated._model, more))
    assert_allclose(merged.predict_proba(more.drop("y")), updated.predict_proba(more.drop("y")))


def test_a_refused_merge_names_the_bags(clf):
    with pytest.raises(MinriskError, match=r"models of 4 bags and of 0 bags.*--like"):
        clf.merge(BayesClassifier("counts").fit(table(100), "y"))


def test_each_bags_dataset_is_what_the_update_counts_for_it():
    model, more = bagged(colours(300))._model, dataset_of(colours(80, 1), "y", np.arange(80) % 4)
    counts = ClassCounts.of(more, model.classes)
    added = model.with_statistics(count(model, more, counts).statistics)
    for bag, own in zip(added.bags, datasets(model, more, counts), strict=True):
        alone = bag.with_statistics(count(bag, own, counts).statistics)
        assert levels(alone, "colour") == pytest.approx(levels(bag, "colour"))
    assert_allclose(added.with_bags(added.bags).totals, added.totals)


def test_fading_and_a_new_class_reach_every_bag(clf):
    faded = clf.forget(0.5).partial_fit(table(8, 2).with_columns(y=pl.lit("maybe")), "y")._model
    totals = np.sum([bag.totals for bag in faded.bags], axis=0)
    assert_allclose(totals, 3 * np.r_[8, clf._model.totals / 2])


def test_a_table_past_the_planning_sample_is_dealt_as_a_short_one_is():
    rows, short = table(1_500), Hyperparameters(Sampling(500, min_rows=500, max_bytes=1))
    dataset, settings = dataset_of(rows, "y"), FitSettings(kinds={"id": "category"}, bags=3)
    model, _ = fit(dataset, ClassCounts.of(dataset), settings, short)
    assert_array_equal(absences(model, rows), absences(bagged(rows, "naive", 3)._model, rows))
    assert sum(levels(model).values()) == len(rows)


def test_a_cap_is_priced_on_the_bag_that_lacks_each_row(rows):
    clf = BayesClassifier("naive", kinds={"id": "category"}, bags=4, max_error={"yes": 0.1})
    whole, yes = clf.fit(rows, "y")._model, rows.filter(y="yes")
    bags = (replace(bag, totals=whole.totals) for bag in whole.bags)
    by_bag = [BayesClassifier()._adopt(bag).predict_proba(yes.drop("y"))[:, 1] for bag in bags]
    held = np.sort(np.transpose(by_bag)[absences(whole, yes)])
    allowed = int(stats.binom.ppf(0.05, len(yes), 0.1)) - 1  # the most errors that show the cap
    assert 1 / (2 + clf.prices_[0]["price"]) == pytest.approx(held[allowed])


def test_the_answers_do_not_depend_on_the_cores(clf, rows, monkeypatch):
    for cores in 1, 3:
        monkeypatch.setattr(compiled, "cores", lambda cores=cores: cores)
        found = bagged(rows).predict_proba(rows.drop("y"))
        assert_array_equal(found, clf.predict_proba(rows.drop("y")))


def test_a_file_keeps_the_bags(clf, rows, tmp_path):
    clf.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.bags == 4
    assert_array_equal(loaded.predict_proba(rows.drop("y")), clf.predict_proba(rows.drop("y")))


def test_bags_that_could_not_be_read_again_are_not_saved(clf, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_MODEL_VALUES", 1_000)
    with pytest.raises(MinriskError, match=r"1,000 numbers.* fewer bags"):
        clf.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", ["auto", "naive", "gaussian"])
def test_a_class_of_one_row_stays_rare(rows, model):
    odd = rows.drop("id").with_columns(y=pl.Series(["odd", *rows["y"][1:]]))
    chances = bagged(odd, model, 8).predict_proba(table(200, 1).drop("id", "y"))
    assert np.isfinite(chances).all()
    assert chances[:, 1].mean() < 0.02


@pytest.mark.parametrize("size", [4, 9, 20])
def test_a_tiny_table(size):
    tiny = pl.DataFrame({"x": np.arange(size) / 7, "y": np.arange(size) >= size // 2})
    assert bagged(tiny, "auto", 8).predict(tiny.drop("y")[[0, -1]]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        *(({"bags": bags}, "from 2 to 32") for bags in (0, 1, 33, 2.5, "8", True)),
        ({"model": "scorecard"}, "A scorecard cannot have bags"),
        ({"probabilities": {"yes": "x"}}, "A calibration .* cannot have bags"),
        ({"treatment": "colour"}, "effects .* cannot have bags"),
    ],
)
def test_what_cannot_have_bags_is_refused_by_name(rows, parameters, message):
    with pytest.raises(MinriskError, match=message):
        BayesClassifier(**{"bags": 8, **parameters}).fit(rows, "y")


def test_one_group_cannot_be_left_out(rows):
    with pytest.raises(MinriskError, match="too few groups for 4 bags"):
        bagged(rows, groups=np.zeros(len(rows)))
