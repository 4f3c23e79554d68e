"""Calibrating another model: as a model file, and around a scikit-learn classifier."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from minrisk import BayesClassifier, Loss, MinRiskClassifier, MinriskError, MinriskWarning, load
from minrisk.decision.calibration import FLOORS, Calibration
from minrisk.decision.metrics import Weights


def drawn(rows, classes=2, seed=0):
    """True log odds, and classes drawn by them."""
    rng = np.random.default_rng(seed)
    scores = 1.2 * rng.normal(size=(rows, classes)) + np.arange(classes)
    return scores, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def distance(found, scores):
    return abs(found - softmax(scores, axis=1)).mean()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "fault",
    [lambda s: 6 * s, lambda s: s / 3, lambda s: s + 2 * (np.arange(s.shape[1]) == 0)],
    ids=["too sure", "too shy", "another mix"],
)
def test_a_known_fault_is_undone(classes, fault):
    scores, labels = drawn(4000, classes)
    given = softmax(fault(scores), axis=1)
    assert distance(given, scores) > 0.08
    assert (
        distance(Calibration.fit(given, labels, Weights.of(np.ones(4000)))(given), scores) < 0.015
    )


def test_true_probabilities_are_nearly_always_left_alone():
    samples = (drawn(300, 2 + seed % 2, seed) for seed in range(40))
    found = [Calibration.fit(softmax(s, axis=1), y, Weights.of(np.ones(300))) for s, y in samples]
    assert sum(each.is_identity for each in found) >= 39


@pytest.mark.parametrize(("classes", "named"), [(2, "b"), (2, "ab"), (3, "ca"), (3, "abc")])
def test_the_model_file_is_the_calibration(minrisk, classes, named):
    scores, labels = drawn(1500, classes)
    given = softmax(5 * scores, axis=1)
    columns = {f"s{9 - k}": given[:, k] for k in range(classes)}
    rows = pl.DataFrame({**columns, "note": "x", "y": np.array(list("abc"))[labels]})
    rows.write_csv("rows.csv")
    chosen = {k: f"s{9 - 'abc'.index(k)}" for k in named}
    flags = [word for pair in chosen.items() for word in ("--probability", *pair)]
    assert minrisk("fit", "rows.csv", "--target", "y", *flags, "-o", "m.json").status == 0
    clf, expected = (
        load("m.json"),
        Calibration.fit(given, labels, Weights.of(np.ones(1500)), floors=FLOORS[3:])(given),
    )
    assert clf.predict_proba(rows) == pytest.approx(expected, abs=1e-4)
    assert clf.probabilities == chosen
    assert clf.fit(rows, "y").predict_proba(rows) == pytest.approx(expected, abs=1e-4)
    (why,) = clf.explain(rows.head(1))
    assert why.prior + sum(reason.log_odds for reason in why.reasons) == pytest.approx(why.log_odds)
    assert minrisk("show", "m.json", "--json").json["model"] == "calibration"
    assert (
        "row 3, the probability"
        in minrisk("decide", "m.json", "-", stdin=b"s9,s8,s7\n1,0,0\n2,2,2\n").err
    )
    with pytest.raises(MinriskError, match="is missing"):
        clf.decide(dict.fromkeys(columns))


def test_rounded_probabilities_of_0_and_1_are_no_longer_certain():
    scores, labels = drawn(2000, 4)
    rows = pl.DataFrame(softmax(5 * scores, axis=1).round(2), schema=list("abcd"))
    clf = BayesClassifier(probabilities={0: "a", 1: "b", 2: "c"}).fit(rows, labels)
    assert clf.predict_proba(rows).min() > 1e-3


def test_a_rare_class_keeps_its_share_though_the_sample_has_more_of_it(monkeypatch):
    monkeypatch.setattr("minrisk.table.learn.calibrate.MOST_CELLS", 8_000)
    scores, labels = drawn(40_000)
    scores[:, 0] -= 3
    labels = (scores + np.random.default_rng(1).gumbel(size=scores.shape)).argmax(axis=1)
    rows = pl.DataFrame({"p": softmax(2 * scores, axis=1)[:, 0]})
    found = BayesClassifier(probabilities={0: "p"}).fit(rows, labels).predict_proba(rows)
    assert found[:, 0].mean() == pytest.approx(np.mean(labels == 0), rel=0.05)


def test_the_column_of_the_wrong_class_is_noticed():
    scores, labels = drawn(500)
    rows = pl.DataFrame({"p": softmax(scores, axis=1)[:, 1]})
    with pytest.warns(MinriskWarning, match="Check which class each column is for"):
        BayesClassifier(probabilities={0: "p"}).fit(rows, labels)


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_classifier():
    check_estimator(MinRiskClassifier(GaussianNB()))


def test_naive_bayes_on_copied_columns_states_its_cost():
    (scores, y), (later, truth) = drawn(3000), drawn(20_000, seed=1)
    loss = np.array([[0, 5], [1, 0]])
    ratios = []
    for calibrate in True, False:
        clf = MinRiskClassifier(GaussianNB(), loss, calibrate).fit(np.tile(scores, 6), y)
        found = clf.decide(np.tile(later, 6))
        assert found["decision"].to_list() == clf.predict(np.tile(later, 6)).tolist()
        ratios.append(found["risk"].sum() / loss[truth, found["decision"]].sum())
    assert ratios[0] == pytest.approx(1, abs=0.06)
    assert ratios[1] < 0.5


def test_a_calibrated_classifier_is_not_changed():
    X, y = drawn(1000)
    model = LogisticRegression().fit(*drawn(5000, seed=1))
    for estimator in FrozenEstimator(model), LogisticRegression():
        clf = MinRiskClassifier(estimator).fit(X, y)
        assert (clf.predict_proba(X) == clf.estimator_.predict_proba(X)).all()


@pytest.mark.parametrize("kernel", [False, True])
def test_scores_become_probabilities(kernel):
    X, y = drawn(600)
    estimator = (
        SVC(kernel="precomputed") if kernel else make_pipeline(StandardScaler(), LinearSVC())
    )
    given = X @ X.T if kernel else X
    clf = MinRiskClassifier(estimator).fit(given, y, sample_weight=np.ones(600))
    assert distance(clf.predict_proba(given), X) < 0.04


def test_groups_are_held_out_whole():
    X, y = drawn(300)
    X, y, groups = np.tile(X, (5, 1)), np.tile(y, 5), np.tile(np.arange(300), 5)
    clf = MinRiskClassifier(KNeighborsClassifier(1))
    assert clf.fit(X, y).predict_proba(X).max() < 0.9, "copies are found without being named"
    X = X + np.random.default_rng(0).normal(0, 1e-4, X.shape)
    assert clf.fit(X, y).predict_proba(X).max() > 0.99
    assert clf.fit(X, y, groups=groups).predict_proba(X).max() < 0.9


def test_costs_by_row_limits_and_prices_on_a_frame():
    scores, y = drawn(3000)
    X = pd.DataFrame(scores, columns=["u", "v"], index=range(9, 3009)).assign(
        amount=np.arange(3000)
    )
    loss = Loss({0: {1: "amount+100"}, 1: {0: 300}}, actions={"review": 20})
    clf = MinRiskClassifier(LogisticRegression(), loss, limits={"review": 0.1}).fit(X, y)
    assert (clf.decide(X)["decision"] == "review").mean() == pytest.approx(0.1, abs=0.01)
    exact = clf.decide(X, limits={"review": 300}, risks=True)
    assert ((exact["decision"] == "review").sum(), exact.index[0]) == (300, 9)
    assert clf.prices_[0]["price"] == pytest.approx(exact["price_review"].iloc[0], rel=0.05)
