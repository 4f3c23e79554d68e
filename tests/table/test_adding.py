"""Counts add: in batches, in shards, by weight, in any order."""

from functools import reduce

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minrisk import BayesClassifier, MinriskError, MinriskWarning
from minrisk.table.data import in_memory as inputs
from minrisk.table.data.frames import dataset_of
from minrisk.table.model.counts import tally
from tests.table.data import MIXED_KINDS, blobs, mixed
from tests.table.samples import sampled_probabilities

X, Y = mixed()


def same(one, other, rows=X):
    return one.predict_proba(rows) == pytest.approx(other.predict_proba(rows), abs=1e-9)


@pytest.mark.filterwarnings("ignore:There is only one class")
@pytest.mark.parametrize("model", ["naive", "gaussian"])
@settings(max_examples=12)
@given(
    cuts=st.lists(st.integers(1, len(Y) - 1), min_size=1, max_size=3, unique=True),
    by=st.sampled_from(["class", "colour", "size"]),
    random=st.randoms(),
)
def test_shards_and_batches_equal_one_fit(model, cuts, by, random):
    # Sorted first, so that shards lack classes, levels, or every value of a number.
    order = np.argsort(Y) if by == "class" else X[by].arg_sort().to_numpy()
    shards = np.split(order, sorted(cuts))
    random.shuffle(shards)

    def new():
        return BayesClassifier(model, kinds=MIXED_KINDS)

    whole = new().fit(X, Y)
    assert same(whole, reduce(BayesClassifier.merge, (new().fit(X[s], Y[s]) for s in shards)))
    assert same(whole, reduce(lambda clf, s: clf.partial_fit(X[s], Y[s]), shards, new()))


def test_shards_under_one_plan_equal_one_fit(model):
    whole = BayesClassifier(model).fit(X, Y)
    shards = [whole.blank().partial_fit(X[s], Y[s]) for s in np.array_split(np.argsort(Y), 5)]
    assert same(whole, reduce(BayesClassifier.merge, reversed(shards)))


def test_merging_leaves_both_sides_as_they_were(model):
    one = BayesClassifier(model).fit(X[:200], Y[:200])
    other = one.blank().partial_fit(X[200:], Y[200:])
    before = one.predict_proba(X), other.predict_proba(X)
    one.merge(other)
    assert np.array_equal(before, (one.predict_proba(X), other.predict_proba(X)))


def test_shards_may_order_and_spell_their_columns_differently():
    other = X[200:].select(X.columns[::-1]).rename(str.upper)
    one = BayesClassifier("gaussian").fit(X[:200], Y[:200])
    merged = one.merge(BayesClassifier("gaussian").fit(other, Y[200:]))
    assert same(merged, BayesClassifier("gaussian").fit(X, Y))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (BayesClassifier("auto"), "different plans.*--like.*blank"),
        (BayesClassifier("naive"), "'auto' with one of the kind 'naive'"),
        (BayesClassifier(kinds={"mass": "ignore"}), "only one of the models uses 'mass'"),
        (BayesClassifier(kinds={"note": "category"}), "'note' is a text in one.*a category"),
    ],
)
def test_unlike_models_say_why_they_do_not_merge(other, message):
    with pytest.raises(MinriskError, match=message):
        BayesClassifier().fit(X[:200], Y[:200]).merge(other.fit(X[200:], Y[200:]))


def test_a_blank_model_does_not_decide(model):
    with pytest.raises(MinriskError, match="no rows yet"):
        BayesClassifier(model).fit(X, Y).blank().predict(X)


def test_a_row_of_weight_zero_is_no_row(model):
    extra = X.head(1).with_columns(mass=pl.lit(1e6), colour=pl.lit("violet"))
    weights = np.r_[0, np.ones(len(Y))]
    weighted = BayesClassifier(model).fit(pl.concat([extra, X]), ["z", *Y], weights)
    assert list(weighted.classes_) == ["a", "b", "c"]
    assert same(weighted, BayesClassifier(model).fit(X, Y), pl.concat([extra, X]))


def test_a_row_of_weight_two_is_two_rows(model):
    weights = np.arange(len(Y)) % 3 + 1
    repeated = np.arange(len(Y)).repeat(weights)
    weighted = BayesClassifier(model, kinds=MIXED_KINDS).fit(X, Y, weights)
    expected = BayesClassifier(model, kinds=MIXED_KINDS).fit(X[repeated], Y[repeated])
    assert weighted.predict_proba(X) == pytest.approx(expected.predict_proba(X), abs=1e-7)


def test_the_size_of_the_batches_changes_nothing(model, monkeypatch):
    sizes = {"stacked_rows": 150, "rows_for_kinds": 150}
    whole = sampled_probabilities(dataset_of(X, Y, None), X, model, **sizes)
    monkeypatch.setattr(inputs, "_MOST_ROWS_AT_ONCE", 37)
    found = sampled_probabilities(dataset_of(X, Y, None), X, model, **sizes)
    assert found == pytest.approx(whole, abs=1e-9)


def test_past_the_limit_on_levels_any_split_keeps_the_same_ones(monkeypatch):
    monkeypatch.setattr(tally, "MOST_KEYS", 50)
    common = "a long name that many rows have"
    rows = pl.DataFrame({"user": [common if i % 4 == 0 else f"u{i}" for i in range(400)]})
    y = np.arange(400) % 4 == 0
    whole = BayesClassifier("naive").fit(rows, y)
    parts = whole.blank()
    for shard in np.array_split(np.random.default_rng(0).permutation(400), 7):
        parts.partial_fit(rows[shard], y[shard])
    kept = whole._model.terms[0].counts.keys
    assert len(kept) == 50
    assert common in kept
    assert same(whole, parts, rows)


def test_a_plan_from_a_few_rows_warns_when_it_is_outgrown():
    X, y = blobs(1000)
    clf = BayesClassifier().fit(X[:30], y[:30])
    with pytest.warns(MinriskWarning, match="1,000 rows.*only 30"):
        clf.partial_fit(X[30:], y[30:])


def test_a_first_batch_of_one_class_still_learns(model):
    X, y = blobs()
    clf = BayesClassifier(model).partial_fit(X[y == 0], y[y == 0], classes=[0, 1])
    assert clf.predict_proba(X[:3]).tolist() == [[1, 0]] * 3
    assert clf.partial_fit(X[y == 1], y[y == 1]).score(X, y) > 0.95


def test_a_column_that_was_empty_at_first_is_named_when_it_fills(model):
    clf = BayesClassifier(model).fit(X.with_columns(mass=None), Y)
    with pytest.warns(MinriskWarning, match="'mass' was empty at the first fit"):
        clf.partial_fit(X, Y)


@pytest.mark.parametrize("how", ["merge", "partial_fit"])
def test_classes_that_differ_only_in_case_are_named(how):
    clf = BayesClassifier("naive").fit(X, np.where(Y == "a", "good", "bad"))
    shouted = np.where(Y == "a", "good", "BAD")
    more = [BayesClassifier("naive").fit(X, shouted)] if how == "merge" else [X, shouted]
    with pytest.warns(MinriskWarning, match="'bad', 'BAD' differ only in case"):
        assert getattr(clf, how)(*more).classes_.tolist() == ["BAD", "bad", "good"]
