"""The textbook models against closed forms and against scikit-learn."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB
from sklearn.preprocessing import scale

from minrisk import BayesClassifier
from tests.table.data import blobs, mixed


def normalised(joint):
    return joint / joint.sum(axis=1, keepdims=True)


def test_categories_equal_laplace_smoothing():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 200)
    X = (y[:, None] + random.poisson(1, (200, 5))) % 4
    ours = BayesClassifier("naive", kinds=dict.fromkeys(range(5), "category")).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(CategoricalNB().fit(X, y).predict_proba(X))


def test_text_and_sparse_counts_equal_bernoulli_naive_bayes():
    X, y = mixed()
    counts = CountVectorizer().fit_transform(X["note"])
    expected = BernoulliNB().fit(counts, y).predict_proba(counts)
    for given in (X["note"].to_list(), X.select("note"), counts, sparse.csc_array(counts)):
        assert BayesClassifier("naive").fit(given, y).predict_proba(given) == pytest.approx(
            expected
        )


@pytest.mark.parametrize(("rows", "columns", "gaps"), [(12, 1, 0), (60, 30, 0), (3000, 5, 0.2)])
def test_numbers_follow_the_student_t_predictive(rows, columns, gaps):
    X, y = blobs(rows, columns, classes=3, apart=0.3)
    X[np.random.default_rng(1).random(X.shape) < gaps] = np.nan
    joint = np.tile(np.bincount(y) / rows, (rows, 1))
    for column in X.T:
        mean, variance = np.nanmean(column), np.nanvar(column)
        for k in range(3):
            own = column[(y == k) & ~np.isnan(column)]
            n = len(own)
            squares = variance + n * own.var() + n / (n + 1) * (own.mean() - mean) ** 2
            scale = np.sqrt(squares / (n + 1) * (n + 2) / (n + 1))
            density = stats.t(n + 1, (mean + own.sum()) / (n + 1), scale).pdf(column)
            joint[:, k] *= np.nan_to_num(density, nan=1)
    found = BayesClassifier("naive").fit(X, y).predict_proba(X)
    assert found == pytest.approx(normalised(joint), rel=1e-9)


def correlated(rows):
    random = np.random.default_rng(0)
    y = np.arange(rows) % 2
    shapes = np.array(
        [[[1, 0.8, 0], [0.8, 1, 0.3], [0, 0.3, 1]], [[2, -1, 0], [-1, 1, 0], [0, 0, 1]]]
    )
    roots = np.linalg.cholesky(shapes)[y]
    return y[:, None] + (roots @ random.normal(size=(rows, 3, 1)))[..., 0], y


def test_gaussian_tends_to_quadratic_discriminants():
    X, y = correlated(40_000)
    expected = QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(X[:500])
    found = BayesClassifier("gaussian").fit(X, y).predict_proba(X[:500])
    assert found == pytest.approx(expected, abs=0.005)


def test_gaussian_integrates_a_missing_number_out():
    X, y = correlated(40_000)
    expected = QuadraticDiscriminantAnalysis().fit(X[:, 1:], y).predict_proba(X[:500, 1:])
    rows = np.column_stack([np.full(500, np.nan), X[:500, 1:]])
    found = BayesClassifier("gaussian").fit(X, y).predict_proba(rows)
    assert found == pytest.approx(expected, abs=0.005)


def test_gaussian_reads_digits_despite_dead_and_collinear_pixels():
    X, y = load_digits(return_X_y=True)
    X = np.column_stack([X, X[:, 20] + X[:, 21], X[:, 30]])
    X = scale(X)  # minrisk ignores units, so the peer gets no help from them either
    peers = [QuadraticDiscriminantAnalysis(reg_param=ridge) for ridge in (0.1, 0.5)]
    ours, *theirs = (
        clf.fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for clf in (BayesClassifier("gaussian"), *peers)
    )
    assert ours >= max(theirs) > 0.95


def test_naive_takes_missing_and_unseen_cells_as_no_evidence():
    X, y = mixed()
    rows = X.head(20).with_columns(
        size=pl.lit(None, pl.Float64), colour=pl.lit("violet"), note=pl.lit(None, pl.String)
    )
    without = BayesClassifier("naive").fit(X.select("mass", "seen"), y)
    found = BayesClassifier("naive").fit(X, y).predict_proba(rows)
    assert found == pytest.approx(without.predict_proba(rows))
