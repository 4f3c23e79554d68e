"""Tables that trip other naive Bayes implementations, for every model."""

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, MinriskWarning
from tests.table.data import blobs, mixed


def valid(probabilities):
    return (probabilities >= 0).all() and probabilities.sum(axis=1) == pytest.approx(1)


def test_missing_cells(model):
    X, y = blobs(600)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    clf = BayesClassifier(model).fit(X[:400], y[:400])
    assert clf.score(X[400:], y[400:]) > 0.9
    assert clf.predict_proba(np.full((1, 4), np.nan))[0] == pytest.approx([0.5, 0.5], abs=0.25)


def test_an_unseen_category_leaves_the_other_columns_to_decide(model):
    X, y = mixed(900)
    clf = BayesClassifier(model).fit(X[:600], y[:600])
    rows = X[600:].with_columns(colour=pl.lit("violet"))
    assert valid(clf.predict_proba(rows))
    assert clf.score(rows, y[600:]) > 0.8


def test_empty_and_constant_columns_change_nothing(model):
    X, y = mixed()
    padded = X.with_columns(
        no_number=pl.lit(None, pl.Float64),
        no_text=pl.lit(None, pl.String),
        tenth=0.1,
        word=pl.lit("k"),
    )
    expected = BayesClassifier(model).fit(X, y).predict_proba(X)
    clf = BayesClassifier(model).fit(padded, y)
    assert clf.predict_proba(padded) == pytest.approx(expected, abs=1e-6)
    changed = padded.with_columns(no_number=3.0, no_text=pl.lit("x"), tenth=9.0, word=pl.lit("j"))
    assert clf.predict_proba(changed) == pytest.approx(expected, abs=1e-6)


def test_only_constant_columns_give_the_prior(model):
    clf = BayesClassifier(model).fit(np.ones((400, 2)), np.arange(400) % 4 == 0)
    assert clf.predict_proba(np.ones((1, 2)))[0] == pytest.approx([0.75, 0.25], abs=0.002)


def test_a_class_with_one_row(model):
    X, y = blobs()
    X, y = np.vstack([X, [[20, -20, 20, -20]]]), np.r_[y, 2]
    clf = BayesClassifier(model).fit(X, y)
    assert valid(clf.predict_proba(X))
    assert clf.score(X[:-1], y[:-1]) > 0.95
    assert clf.predict(X[-1:]).tolist() == [2]


def test_a_new_class_in_a_later_batch(model):
    X, y = blobs(600, classes=3, apart=3)
    clf = BayesClassifier(model).fit(X[y != 1], y[y != 1]).partial_fit(X[y == 1], y[y == 1])
    assert clf.classes_.tolist() == [0, 1, 2]
    assert clf.score(X, y) > 0.95


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1e-12, 0), (1, 1e9)])
def test_units_change_no_decision(model, scale, shift):
    X, y = blobs(900, classes=3, apart=0.7)
    X[:, 1] = X[:, 1].round()
    moved = X.copy()
    moved[:, :2] = moved[:, :2] * scale + shift
    expected = BayesClassifier(model).fit(X[:600], y[:600]).predict(X[600:])
    assert np.array_equal(
        BayesClassifier(model).fit(moved[:600], y[:600]).predict(moved[600:]), expected
    )


@pytest.mark.slow
def test_two_million_float32_rows_decide_as_float64(model):
    y = np.arange(2_000_000) % 2
    X = np.random.default_rng(0).standard_normal((len(y), 2), np.float32)
    X += np.float32(1000) + y[:, None].astype(np.float32)
    single = BayesClassifier(model).fit(X, y).predict(X[:20_000])
    double = BayesClassifier(model).fit(X.astype(float), y).predict(X[:20_000].astype(float))
    assert np.array_equal(single, double)
    assert np.mean(single == y[:20_000]) == pytest.approx(0.7602, abs=0.01)  # Φ(√2/2)


@pytest.mark.slow
def test_two_thousand_columns_do_not_underflow(model):
    X, y = blobs(300, 2000, apart=0.12)
    clf = BayesClassifier(model).fit(X[:200], y[:200])
    assert valid(clf.predict_proba(X[200:]))
    assert clf.score(X[200:], y[200:]) > 0.9


def test_infinite_and_huge_cells_are_named_and_taken_as_missing(model):
    X, y = blobs()
    clf = BayesClassifier(model).fit(X, y)
    rows = np.array([[np.inf, 0, 0, 0], [-1e300, 0, 0, 0], [np.nan, 0, 0, 0]])
    with pytest.warns(MinriskWarning, match="'x0'.*2 cells.*'inf' in row 0.*in row 1"):
        found = clf.predict_proba(rows)
    assert found[:2] == pytest.approx(found[[2, 2]])


def test_far_values_give_valid_probabilities(model):
    X, y = blobs(columns=60)
    assert valid(BayesClassifier(model).fit(X, y).predict_proba(np.full((1, 60), 1e90)))


def test_a_table_with_few_distinct_rows(model):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (2000, 2))
    y = random.random(2000) < np.where(X[:, 0], 0.8, 0.3)
    clf = BayesClassifier(model).fit(np.array(["off", "on"])[X], y)
    found = clf.predict_proba([["off", "off"], ["on", "on"]])
    assert found[:, 1] == pytest.approx([0.3, 0.8], abs=0.05)


def test_a_column_too_small_to_square(model):
    X, y = blobs()
    X[:, 0] *= 1e-200
    clf = BayesClassifier(model).fit(X, y)
    assert valid(clf.predict_proba(X))
    assert clf.score(X, y) > 0.95
