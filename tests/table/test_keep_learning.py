"""What updates do to weights and trees. The references are the true odds, and a fresh fit."""

import json
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from minrisk import BayesClassifier, Loss, MinriskError, load
from minrisk.table.data.frames import dataset_of
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.learn.fit import count
from minrisk.table.learn.new_rows import NewRows
from minrisk.table.learn.refresh import refresh
from minrisk.table.model import store
from minrisk.table.model.hyperparameters import Hyperparameters, Sampling, Updating
from minrisk.table.model.terms.boosted import BoostedTrees

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


def plain(rows, seed, a=2.0, b=0.0, base=0.0):
    """The log odds are `base` plus so much of the columns a and b. The others are noise."""
    random = np.random.default_rng(seed)
    table = pl.DataFrame(random.normal(size=(rows, 3)), ["a", "b", "c"])
    odds = (base + a * table["a"] + b * table["b"]).to_numpy()
    town = [f"town {n}" for n in random.integers(0, 300, rows)]
    return table.with_columns(town=pl.Series(town), y=random.random(rows) < expit(odds))


def crossed(rows, seed):
    """Beside a plain column, the class hangs on four at once, which only many rows show."""
    random = np.random.default_rng(seed)
    cells, x = random.random((rows, 4)), random.normal(size=rows)
    odds = 1.5 * x + 6 * ((cells > 0.3).sum(axis=1) % 2) - 3
    return pl.DataFrame(cells, list("abcd")).with_columns(x=x, y=random.random(rows) < expit(odds))


def loss(clf, table):
    return log_loss(table["y"], clf.predict_proba(table))


def excess(clf, a=2.0, b=0.0, base=0.0):
    """The log loss on new rows, against that of their true odds."""
    test = plain(10_000, 99, a, b, base)
    return loss(clf, test) / log_loss(test["y"], expit(base + a * test["a"] + b * test["b"]))


def streamed(clf, table, size, half_life=np.inf):
    """A copy after updates of so many rows, and what they said of the weights."""
    clf = clf.forget(1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for rows in table.iter_slices(size):
            clf = clf.forget(0.5 ** (size / half_life)).partial_fit(rows, "y")
    return clf, [str(each.message) for each in caught if "log loss" in str(each.message)]


def only_counted(clf, table):
    return clf.merge(clf.blank().partial_fit(table, "y"))


def sets_of_trees(model):
    return sum(isinstance(term, BoostedTrees) for term in model.terms)


@pytest.fixture(scope="module")
def first():
    return BayesClassifier().fit(plain(2_000, 0), "y")


@pytest.mark.parametrize("size", [pytest.param(1, marks=pytest.mark.slow), 20, 200])
def test_small_updates_add_up_to_a_change(first, size):
    """Most of the counts are still the old ones, which alone do worse than a constant."""
    new = plain(600, 1, a=0, b=2)
    clf, said = streamed(first, new, size, half_life=600)
    test = plain(10_000, 2, a=0, b=2)
    assert loss(clf, test) < 0.9 * np.log(2)
    assert loss(only_counted(first.forget(0.5), new), test) > np.log(2)
    assert len(said) == 1
    assert said[0].startswith("Took the weights")


def test_a_model_between_two_rules_sees_no_bias_in_deciding_alike(recwarn):
    clf = BayesClassifier(loss={True: {False: 5}}).fit(plain(5_000, 0), "y")
    for rows in plain(3_000, 1, a=-2).iter_slices(200):
        clf = clf.forget(0.97).partial_fit(rows, "y")
    assert clf.predict(plain(500, 2)).all()
    assert [str(each.message)[:16] for each in recwarn] == ["Took the weights"]


def test_with_the_old_rows_gone_the_new_rule_is_all_but_known(first):
    clf, _ = streamed(first, plain(3_000, 1, a=0, b=2), 200, half_life=400)
    assert excess(clf, a=0, b=2) < 1.05


@pytest.mark.parametrize("size", [pytest.param(1, marks=pytest.mark.slow), 20])
def test_a_model_that_does_not_forget_warns_once_and_stays_a_sum(first, size, minrisk):
    new = plain(400, 1, a=-2)
    clf, said = streamed(first, new, size)
    assert len(said) == 1
    assert "a new fit on them would save" in said[0]
    assert clf.predict_proba(new) == pytest.approx(only_counted(first, new).predict_proba(new))
    clf.save("m.json")
    shown = minrisk("show", "m.json")
    assert "unlike the old" in shown.out + shown.err


@pytest.mark.parametrize("half_life", [1_000, np.inf])
def test_nothing_changes_while_the_world_does_not(first, half_life):
    clf, said = streamed(first, plain(4_000, 1), 100, half_life)
    assert not said
    assert excess(clf) < 1.02


def test_the_evidence_is_saved_and_goes_on_adding(first, tmp_path):
    new, clf = plain(600, 1, a=-2), first
    for rows in new.iter_slices(50):
        clf.forget(0.5 ** (50 / 400)).partial_fit(rows, "y").save(tmp_path / "m.json")
        clf = load(tmp_path / "m.json")
    unsaved, said = streamed(first, new, 50, half_life=400)
    assert said
    assert clf.predict_proba(new) == pytest.approx(unsaved.predict_proba(new), abs=1e-9)


def test_a_new_class_mix_is_kept_apart_so_that_priors_replace_it(first):
    """The same two kinds of row, of which one becomes four times as common as the other."""
    rows = plain(5_000, 1)
    clf, _ = streamed(first, rows.filter(pl.col("y") | (pl.int_range(5_000) % 4 == 0)), 100, 20_000)
    assert excess(clf, base=np.log(4)) < 1.1  # those test rows only come near that mix
    assert clf._model.shares[1] == pytest.approx(0.8, abs=0.03)
    assert excess(clf.set_params(priors={False: 0.5, True: 0.5})) < 1.03


def test_one_heavy_row_or_group_is_one_observation():
    rows = plain(2_000, 0).with_columns(shop=pl.int_range(2_000))
    clf = BayesClassifier().fit(rows, "y", groups="shop")
    odd = plain(400, 1, a=-3).filter(pl.col("a") > 0.5).with_columns(shop=5_000)
    heavy = clf.forget(0.99).partial_fit(odd[:1], "y", sample_weight=[300])
    assert not heavy._model.challenger.is_ahead
    assert not streamed(clf, odd, len(odd), 10_000)[1]
    assert streamed(clf, odd.drop("shop"), len(odd), 10_000)[1]


def test_a_class_may_come_while_the_weights_follow_a_change(first):
    new = plain(1_500, 1, a=-2).with_columns(pl.col("y").cast(pl.String))
    first = BayesClassifier().fit(plain(2_000, 0).with_columns(pl.col("y").cast(pl.String)), "y")
    clf, _ = streamed(first, new, 100, 400)
    later = plain(3_000, 2, a=-2).with_columns(
        y=pl.when(pl.col("b") > 1).then(pl.lit("maybe")).otherwise(pl.col("y").cast(pl.String))
    )
    clf, _ = streamed(clf, later[:2_000], 100, 400)
    assert loss(clf, later[2_000:]) < 1.25 * loss(
        BayesClassifier().fit(later[:800], "y"), later[2_000:]
    )


@pytest.mark.parametrize("change", [{}, {"a": 0, "b": 2}])
def test_overlapping_exports_do_not_teach_trust_in_memory(first, change):
    new, clf = plain(4_000, 1, **change), first
    for start in range(0, 3_000, 200):
        clf = clf.forget(0.8).partial_fit(new[start : start + 1_000], "y")
    assert excess(clf, **change) < 1.08


@pytest.fixture(scope="module")
def small():
    return BayesClassifier().fit(crossed(1_000, 0), "y")


@pytest.fixture(scope="module")
def grown(small):
    return small.forget(1).partial_fit(crossed(8_000, 1), "y")


TEST = crossed(5_000, 2)


@pytest.mark.slow
def test_a_large_update_comes_near_a_fresh_fit(small):
    """On three tables, since the round at which boosting stops moves one's loss by a tenth."""
    losses = []
    for new in (crossed(8_000, seed) for seed in (1, 3, 4)):
        fresh = BayesClassifier().fit(pl.concat([crossed(1_000, 0), new]), "y")
        models = fresh, small.forget(1).partial_fit(new, "y"), only_counted(small, new)
        losses.append([loss(each, TEST) for each in models])
    fresh, updated, counted = np.mean(losses, axis=0)
    assert updated < 1.1 * fresh
    assert counted > 1.3 * fresh


def test_reasons_add_up_over_further_trees(grown):
    for row in grown.explain(TEST.head(5)):
        odds = np.log(row.probabilities[row.towards] / row.probabilities[row.against])
        assert row.prior + sum(reason.log_odds for reason in row.reasons) == pytest.approx(odds)


def test_counts_grows_no_trees():
    clf = BayesClassifier("counts").fit(crossed(500, 0), "y").partial_fit(crossed(4_000, 1), "y")
    assert not sets_of_trees(clf._model)


def test_shards_of_before_and_after_the_trees_merge_in_any_order(small, grown, tmp_path):
    grown.save(tmp_path / "m.json")
    one, other = crossed(300, 3), crossed(300, 4)
    shards = [small.blank().partial_fit(one, "y"), grown.blank().partial_fit(other, "y")]
    expected = only_counted(grown, pl.concat([one, other])).predict_proba(TEST)
    for a, b, c in np.array([*shards, load(tmp_path / "m.json")])[
        [[0, 1, 2], [0, 2, 1], [2, 0, 1]]
    ]:
        assert a.merge(b).merge(c).predict_proba(TEST) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("keep", [1, 0.1])
def test_a_large_table_that_was_counted_before_grows_no_trees(grown, keep):
    again = grown.forget(keep).partial_fit(crossed(8_000, 1), "y")
    assert sets_of_trees(again._model) == sets_of_trees(grown._model)
    assert loss(again, TEST) < 1.01 * loss(grown, TEST)


@pytest.mark.parametrize("chosen", [pl.col("y"), pl.col("y") | (pl.int_range(8_000) % 9 == 0)])
def test_chosen_rows_are_only_counted(grown, chosen):
    new = crossed(8_000, 3).filter(chosen)
    found = grown.forget(1).partial_fit(new, "y").predict_proba(TEST)
    assert found == pytest.approx(only_counted(grown, new).predict_proba(TEST))


def test_a_file_for_each_region_leaves_the_model_right_for_both():
    """Each region's class mix is 11 points off the whole table's."""
    clf = BayesClassifier().fit(plain(2_000, 0, a=1, b=0.7).drop("town"), "y")
    new = plain(6_000, 1, a=1, b=0.7).drop("town")
    updated = clf.forget(1)
    for region in new.filter(pl.col("b") > 0), new.filter(pl.col("b") <= 0):
        updated.partial_fit(region, "y")
    assert updated.predict_proba(new) == pytest.approx(only_counted(clf, new).predict_proba(new))


@pytest.mark.parametrize("size", [100, 3_000])
def test_a_file_for_each_class_is_no_change_in_the_world(first, size):
    new, faded = plain(3_000, 1), first.forget(0.9)
    clf, said = streamed(faded, new.filter("y"), size)
    clf, more = streamed(clf, new.filter(~pl.col("y")), size)
    assert clf.predict_proba(new) == pytest.approx(only_counted(faded, new).predict_proba(new))
    assert said == more == []


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_the_share_of_new_rows_is_known_without_the_old_ones(small, share):
    table = pl.concat([crossed(1_000, 0)[int(1_000 * share) :], crossed(int(1_000 * share), 1)])
    dataset = dataset_of(table.drop("y"), table["y"], None)
    counts = ClassCounts.of(dataset, small._model.classes)
    rows = NewRows.draw(small._model, only_counted(small, table)._model, dataset, counts, 1_000)
    assert rows.novelty() == pytest.approx(share, rel=0.25)


def refreshed(model, table, **settings):
    dataset = dataset_of(table.drop("y"), table["y"], None)
    counts = ClassCounts.of(dataset, model.classes)
    counted = model.with_statistics(model.statistics + count(model, dataset, counts).statistics)
    return refresh(model, counted, dataset, counts, Hyperparameters(**settings))


@pytest.mark.parametrize("bound", [{"kept_sets": 1}, {"kept_values": 0}])
def test_old_trees_make_room_for_new_ones(small, bound):
    model, sizes = small._model, []
    for turn in range(4):
        new = crossed(4_000, turn).with_columns(pl.col("y") ^ bool(turn % 2))
        model = refreshed(model.faded(0.1), new, updating=Updating(**bound))
        sizes.append(sets_of_trees(model))
    assert max(sizes) == 2
    assert loss(small._copy_with(model), TEST.with_columns(~pl.col("y"))) < 0.45


def test_trees_grow_on_a_sample_of_more_rows_than_memory_holds(small, grown):
    settings = {"updating": Updating(scores=4_000), "sampling": Sampling(max_bytes=1_400_000)}
    model = refreshed(small._model, crossed(40_000, 1), **settings)
    assert model.totals.sum() == 41_000
    assert loss(small._copy_with(model), TEST) < 1.1 * loss(grown, TEST)


def test_the_scale_of_the_weights_changes_no_update(grown):
    clf = BayesClassifier().fit(crossed(1_000, 0), "y", np.full(1_000, 64.0))
    clf.partial_fit(crossed(8_000, 1), "y", sample_weight=np.full(8_000, 64.0))
    assert clf.predict_proba(TEST) == pytest.approx(grown.predict_proba(TEST), abs=1e-4)


def test_groups_keep_a_large_update_from_trusting_what_they_share():
    """Each shop has its own class and its own `size`, which says nothing of a new shop."""

    def shops(number, seed):
        rows = plain(number, seed).with_columns(shop=pl.int_range(number) + 10_000 * seed)
        rows = pl.concat([rows] * 10)
        return rows.with_columns(c=np.random.default_rng(seed).normal(size=len(rows)))

    clf = BayesClassifier().fit(shops(150, 0), "y", groups="shop")
    assert excess(clf.forget(1).partial_fit(shops(600, 1), "y")) < 1.06
    assert excess(clf.partial_fit(shops(600, 1).drop("shop"), "y")) > 1.2


@pytest.mark.slow
def test_a_cap_is_priced_on_rows_that_the_new_trees_have_not_seen():
    clf = BayesClassifier(max_error={True: 0.1}).fit(crossed(3_000, 0), "y")
    clf.partial_fit(crossed(9_000, 1), "y")
    assert sets_of_trees(clf._model)
    assert clf.prices_[0]["max_error"] == 0.1
    assert 0.05 < np.mean(~clf.predict(crossed(20_000, 2).filter("y"))) < 0.1


def test_a_limit_is_priced_again_for_new_trees():
    costs = Loss(actions={"review": 0.2})
    clf = BayesClassifier(loss=costs, limits={"review": 0.05}).fit(crossed(1_000, 0), "y")
    decisions = clf.partial_fit(crossed(6_000, 1), "y").decide(TEST)["decision"]
    assert (decisions == "review").mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.slow
def test_bags_follow_a_change_and_grow_trees_each_on_its_own_rows():
    clf = BayesClassifier(bags=3).fit(plain(2_000, 0), "y")
    followed, said = streamed(clf, plain(3_000, 1, a=0, b=2), 200, half_life=400)
    assert len(said) == 1
    assert excess(followed, a=0, b=2) < 1.05
    clf = BayesClassifier(bags=3).fit(crossed(1_000, 0), "y")
    shard = clf.blank().partial_fit(crossed(300, 3), "y")
    merged = shard.merge(clf.partial_fit(crossed(9_000, 1), "y"))
    assert all(bag.learned == pytest.approx(6_000, abs=200) for bag in merged._model.bags)
    assert merged.describe()["rows"] == pytest.approx(10_300)
    assert loss(merged, TEST) < 0.35


@pytest.mark.parametrize("name", ["1-auto", "2-auto", "2-counts"])
def test_an_older_file_follows_a_change(name):
    folder = Path(__file__).parents[1] / "fixtures" / "tables"
    old = load(folder / f"format-{name}.json")
    rows = pl.read_csv(folder / "rows.csv", infer_schema=False).rename({"label": "y"})
    rows = rows.filter(pl.col("y").is_in(old.classes_.tolist()))
    said = old.predict(rows)
    turned = rows.with_columns(y=pl.Series(said).replace(old.classes_, np.roll(old.classes_, 1)))
    clf, said = streamed(old, pl.concat([turned] * 20), len(turned), 10_000)
    assert len(said) == 1
    assert loss(clf, turned) < 0.8 * loss(only_counted(old, pl.concat([turned] * 20)), turned)


@pytest.mark.parametrize("key", ["planned", "intercepts"])
def test_a_damaged_challenger_is_refused(first, tmp_path, key):
    streamed(first, plain(20, 1), 20)[0].save(path := tmp_path / "m.json")
    document = json.loads(path.read_text())
    document["terms"][-1][key] = {"shape": [200], "values": [1] * 200}
    store.write(document, path)
    with pytest.raises(MinriskError, match="damaged"):
        load(path)


def test_trees_do_not_learn_what_held_only_for_a_while():
    """Each stretch of 100 rows has its own luck, and a `c` by which a tree can tell it."""

    def weeks(rows, seed):
        random = np.random.default_rng(seed)
        luck, c = (random.normal(size=rows // 100).repeat(100) for _ in range(2))
        table = plain(rows, seed).with_columns(c=c + random.normal(size=rows) / 100)
        odds = 2 * table["a"].to_numpy() + 1.5 * luck
        return table.with_columns(y=random.random(rows) < expit(odds))

    clf = BayesClassifier().fit(plain(2_000, 0), "y")
    sets = sets_of_trees(clf._model)
    assert sets_of_trees(clf.forget(0.9).partial_fit(weeks(6_000, 1), "y")._model) == sets
    shuffled = weeks(6_000, 1).sample(fraction=1, shuffle=True, seed=0)
    assert sets_of_trees(clf.forget(0.9).partial_fit(shuffled, "y")._model) > sets
