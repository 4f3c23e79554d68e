"""What the weighted model adds to the textbook ones."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from sklearn.metrics import log_loss, roc_auc_score

from minrisk import BayesClassifier, Loss
from minrisk.table.data import frames
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.learn.stacking import Stacker
from minrisk.table.learn.term_selection import Selector
from minrisk.table.model.axes import NumberAxis
from minrisk.table.model.hyperparameters import Hyperparameters, Penalty, RandomTrees
from minrisk.table.model.terms.forest import Forest
from tests.table.data import blobs, mixed
from tests.table.samples import evidence_of, sample_of


def held_out_loss(model, X, y):
    half = len(y) // 2
    clf = BayesClassifier(model).fit(X[:half], y[:half])
    return log_loss(y[half:], clf.predict_proba(X[half:]))


def test_copies_of_a_column_do_not_make_it_surer():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 8000)
    x = y + random.normal(size=8000)
    X, loss = np.tile(x[:, None], 8), Loss([[0, 1], [5, 0]])
    shares = {}
    for model in ("auto", "naive"):
        decided = BayesClassifier(model, loss).fit(X[:4000], y[:4000]).decide(X[4000:])
        incurred = np.array([[0, 1], [5, 0]])[y[4000:], decided["decision"]].mean()
        shares[model] = decided["risk"].mean() / incurred
    assert shares["auto"] == pytest.approx(1, abs=0.1)
    assert shares["naive"] < 0.4
    assert held_out_loss("auto", X, y) < 1.02 * log_loss(y[4000:], expit(x[4000:] - 0.5))


@pytest.mark.parametrize("depth", [2, 3])
def test_parity_is_learned_from_interactions(depth):
    bits = np.random.default_rng(0).integers(0, 2, (3000, 6))
    X = pl.DataFrame(np.array(["off", "on"])[bits])
    assert held_out_loss("auto", X, bits[:, :depth].sum(axis=1) % 2) < 0.1


def test_noise_earns_no_confidence():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 500)), random.integers(0, 2, 600)
    assert held_out_loss("auto", X, y) < 1.15 * np.log(2)


def test_twenty_rows():
    X, y = blobs(220)
    assert BayesClassifier().fit(X[:20], y[:20]).score(X[20:], y[20:]) > 0.9


def test_a_hundred_classes():
    X, y = blobs(4000, 6, classes=100, apart=4)
    assert BayesClassifier().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.9


def test_a_hundred_thousand_levels():
    random = np.random.default_rng(0)
    user = random.integers(0, 100_000, 400_000)
    y = (user % 7 < 3) ^ (random.random(len(user)) < 0.05)
    X = pl.DataFrame({"user": user}).select(pl.format("u{}", "user"))
    assert BayesClassifier().fit(X[:390_000], y[:390_000]).score(X[390_000:], y[390_000:]) > 0.88


def test_a_rare_class_at_the_end_of_a_sorted_table_is_calibrated():
    y = np.arange(200_000) >= 199_800
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 2 * y[:, None]
    fresh = np.random.default_rng(1).normal(size=X.shape) + 2 * y[:, None]
    found = BayesClassifier().fit(X, y).predict_proba(fresh)[:, 1]
    exact = expit(2 * fresh.sum(axis=1) - 4 + np.log(1 / 999))
    assert found.sum() == pytest.approx(200, rel=0.2)
    assert log_loss(y, found) < 1.1 * log_loss(y, exact)


def test_the_sample_spans_a_sorted_table_and_favours_a_rare_class():
    y = np.arange(100_000) >= 99_900
    source = frames.dataset_of(np.arange(100_000.0)[:, None], y, None)
    drawn = ClassCounts.of(source).draw(source, 1000)
    assert np.bincount(drawn.labels).tolist() == [999, 100]
    assert np.histogram(drawn.block.values[drawn.labels == 0], 5, (0, 100_000))[0].min() > 160


@pytest.mark.parametrize("kind", ["auto", "scorecard", "naive", "gaussian"])
def test_the_marginals_are_the_table_s_own_counts(kind):
    y = np.arange(300) % 3 == 0
    x = np.random.default_rng(0).normal(size=300) + 2 * y
    town = np.where(np.arange(300) % 5 == 0, "hull", "york")
    marginals = BayesClassifier(kind).fit(pl.DataFrame({"x": x, "town": town}), y)._model.marginals
    tally = marginals.levels[0].counts
    assert tally.table[:, tally.index["hull"]].tolist() == [40, 20]
    if kind in ("naive", "gaussian"):
        assert marginals.moments[0].mean.ravel() == pytest.approx([x[~y].mean(), x[y].mean()])
    else:
        edges, _, table = marginals.histograms[0]
        assert table[1].tolist() == [*np.histogram(x[y], [-np.inf, *edges, np.inf])[0], 0]


def test_held_out_evidence_equals_counting_without_the_row():
    X, y = mixed(300)
    sample = sample_of(X, y)
    terms = Selector(sample, 300, Hyperparameters()).plan().terms
    assert len({type(term) for term in terms}) >= 5
    for term in terms:
        if isinstance(term, Forest):  # its evidence is from other trees, and is tested below
            continue
        for row in np.flatnonzero(~np.isnan(sample.rows.numbers).any(axis=1))[:3]:
            others = sample.take(np.delete(np.arange(300), row))
            refitted = replace(term, counts=term.count(others))
            expected = evidence_of(refitted, sample.rows.take([row]), 3)
            found = np.tensordot(term.weights, term.held_out(sample), 1)[:, row]
            # The Gaussians keep their units and ridge, which one row in 300 would move a little.
            slack = 1e-9 if hasattr(term, "feature") or hasattr(term, "width") else 0.02
            assert found - found[0] == pytest.approx(expected[:, 0] - expected[0, 0], abs=slack)


def test_a_forest_s_held_out_evidence_does_not_know_the_row_s_label():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 2000)
    sample = sample_of(random.normal(size=(2000, 6)), y)
    axes = [NumberAxis.plan(sample, j, 24) for j in range(6)]
    forest = Forest.start(sample, axes, len(y), RandomTrees())()
    counted = evidence_of(replace(forest, weights=(1.0,)), sample.rows, 2)
    (held_out,) = forest.held_out(sample)
    assert roc_auc_score(y, counted[1] - counted[0]) > 0.9
    assert roc_auc_score(y, held_out[1] - held_out[0]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("classes", [2, 4])
def test_weights_equal_a_general_optimiser(classes):
    X, y = blobs(200, classes=classes)
    sample, random = sample_of(X, y), np.random.default_rng(0)
    truth = y == np.arange(classes)[:, None]
    evidence = [strength * truth + random.normal(size=truth.shape) for strength in (1, 0.5, 0, -1)]
    stacker = Stacker(sample)
    stacker.add(evidence[:2], [Penalty(3)] * 2)
    stacker.add(evidence[2:], [Penalty(3, 1)] * 2)

    def loss(values):
        intercepts, weights = values[:classes], values[classes:]
        scores = intercepts[:, None] + np.tensordot(weights, evidence, 1)
        fit = (logsumexp(scores, axis=0) - scores[y, np.arange(200)]).sum()
        return fit + 0.05 * intercepts @ intercepts + 1.5 * weights @ weights + weights[2:].sum()

    bounds = [(None, None)] * classes + [(0, None)] * 4
    expected = minimize(loss, np.zeros(classes + 4), bounds=bounds, tol=1e-14).x
    assert stacker.coefficients == pytest.approx(expected[classes:], abs=1e-4)
    assert stacker.coefficients[3] == 0
