"""Working beside scikit-learn's wrappers, pandas, Dask and `fork`."""

import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB

from minrisk import BayesClassifier, Loss, MinRiskClassifier, MinriskError, load

CODES = np.arange(120) % 3
X = np.random.default_rng(0).normal(size=(120, 2)) + np.outer(CODES, [1, -0.5])
WORDS = np.array(["bad", "fair", "good"])[CODES]
ENSEMBLES = [
    lambda member: VotingClassifier([("a", member)]),
    lambda member: StackingClassifier([("a", member)], cv=2),
    lambda member: BaggingClassifier(member, n_estimators=2, random_state=0),
]


def naive(**settings):
    return BayesClassifier("naive", **settings)


@pytest.mark.parametrize("ensemble", [*ENSEMBLES, OneVsRestClassifier])
def test_the_loss_may_stand_outside_an_ensemble_that_renumbers_the_classes(ensemble):
    loss = Loss({3: {1: 50, 2: 50}})
    inside = ensemble(naive(loss=loss))
    if isinstance(inside, VotingClassifier):
        with pytest.raises(MinriskError, match="outside the ensemble"):
            inside.fit(X, CODES + 1).predict(X)
        inside.set_params(voting="soft")
    outside = MinRiskClassifier(inside, loss, calibrate=False).fit(X, CODES + 1)
    assert np.mean(outside.predict(X) == 3) > 0.6


@pytest.mark.parametrize("settings", [{"loss": Loss({1: {2: 50}})}, {"max_error": {1: 0.2}}])
@pytest.mark.parametrize("jobs", [None, 2])
def test_a_hard_vote_never_moves_a_label_to_another_class(settings, jobs):
    vote = VotingClassifier([("a", naive(**settings))], n_jobs=jobs)
    with joblib.parallel_config("threading"):
        with pytest.raises(MinriskError, match="VotingClassifier renumbers the classes"):
            vote.fit(X, CODES + 1).predict(X)
        alone = naive(**settings).fit(X, CODES).predict(X)
        assert (vote.fit(X, CODES).predict(X) == alone).all()


@pytest.mark.filterwarnings("error::minrisk.MinriskWarning")
@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_labels_that_keep_their_numbers_and_a_loss_by_position_are_safe(ensemble):
    assert len(ensemble(naive(loss=Loss({1: {2: 50}}))).fit(X, CODES).classes_) == 3
    assert len(ensemble(naive(loss=1 - np.eye(3))).fit(X, CODES + 1).classes_) == 3


@pytest.mark.filterwarnings("error::minrisk.MinriskWarning")
def test_adaboost_keeps_the_labels_and_so_the_loss():
    member = naive(loss=Loss({1: {2: 50}}))
    first = AdaBoostClassifier(member, n_estimators=1).fit(X, CODES + 1).estimators_[0]
    assert set(first.predict(X)) == {1, 3}  # 2 is never worth its risk


@pytest.mark.filterwarnings("error::minrisk.MinriskWarning")
@pytest.mark.parametrize(("y", "costs"), [(WORDS, {"bad": {"good": 5}}), (CODES + 1, {3: {1: 5}})])
def test_probabilities_need_no_loss(y, costs):
    found, expected = (
        cross_val_predict(clf, X, y, method="predict_proba", cv=2)
        for clf in (naive(loss=Loss(costs)), naive())
    )
    assert found == pytest.approx(expected)
    calibrated = CalibratedClassifierCV(naive(loss=Loss(costs)), ensemble=False, cv=2).fit(X, y)
    assert calibrated.predict_proba(X).shape == (120, 3)


def test_a_wrapped_estimator_is_treated_alike():
    clf = MinRiskClassifier(GaussianNB(), loss=Loss({"bad": {"good": 5}}), calibrate=False)
    assert cross_val_predict(clf, X, WORDS, method="predict_proba", cv=2).shape == (120, 3)
    with pytest.raises(MinriskError, match="outside the ensemble"):
        VotingClassifier([("a", clf)]).fit(X, WORDS).predict(X)


def test_a_misspelt_class_is_still_refused_where_the_loss_counts():
    with pytest.raises(MinriskError, match="'bda', which is not a class"):
        cross_val_predict(naive(loss=Loss({"bda": {"good": 5}})), X, WORDS)


def test_pandas_columns_1_0_keep_their_order(tmp_path):
    table = pd.DataFrame(X, columns=[1, 0])
    expected = naive().fit(X, CODES)
    naive().fit(table, CODES).save(tmp_path / "model.json")
    clf = load(tmp_path / "model.json")
    for rows in (table, table.values, table[[0, 1]]):
        assert clf.predict_proba(rows) == pytest.approx(expected.predict_proba(X))
    assert clf.feature_importances_ == pytest.approx(expected.feature_importances_)


@pytest.fixture
def parquet(tmp_path):
    dask_dataframe = pytest.importorskip("dask.dataframe")
    table = pd.DataFrame(X, columns=["a", "b"]).assign(c=CODES % 2 * 1.5, d=X[:, 0] ** 2, y=WORDS)
    dask_dataframe.from_pandas(table, npartitions=10).to_parquet(tmp_path / "in")
    return table, dask_dataframe.read_parquet(tmp_path / "in")


def test_dask_may_fuse_the_reads_of_x_and_y_differently(parquet):
    table, lazy = parquet
    found = naive().fit(lazy.drop(columns="y"), lazy.y, sample_weight=lazy.d)
    expected = naive().fit(table.drop(columns="y"), table.y, sample_weight=table.d)
    assert found.predict_proba(table) == pytest.approx(expected.predict_proba(table))


def test_dasks_decisions_can_be_written(parquet, tmp_path):
    table, lazy = parquet
    clf = naive(loss=Loss(actions={"ask": 0.3})).fit(table, "y")
    clf.decide(lazy[lazy.a > 1.5], reasons=5).to_parquet(tmp_path / "out")  # some parts are empty
    expected = clf.decide(table[table.a > 1.5])
    assert pd.read_parquet(tmp_path / "out").decision.tolist() == expected.decision.tolist()


FORKED = """
import os, signal, numpy as np, pandas as pd
from minrisk import BayesClassifier, MinriskError
table = pd.DataFrame({"size": np.arange(40) / 3, "note": ["so very good", "bad"] * 20})
table["day"] = pd.date_range("2024", periods=40).strftime("%d %b %Y")
jobs = []
for column, kind in (("size", "number"), ("note", "text"), ("day", "date")):
    clf = BayesClassifier("naive", kinds={column: kind}).fit(table[[column]], [0, 0, 1, 1] * 10)
    jobs.append((clf, clf.predict_proba(table)))
if not os.fork():
    signal.alarm(120)
    for clf, expected in jobs:
        try:
            print(np.allclose(clf.predict_proba(table), expected), flush=True)
        except MinriskError as error:
            print("spawn" * ("'spawn'" in str(error)), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux names a process's threads")
def test_a_forked_child_answers_or_says_to_spawn():
    done = subprocess.run([sys.executable, "-c", FORKED], capture_output=True, text=True)
    assert done.stdout.split() == ["True", "spawn", "spawn"], done.stderr
