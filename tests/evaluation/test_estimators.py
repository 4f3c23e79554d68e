"""`evaluate` on any estimator, against scikit-learn's own cross-validation on the same folds."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from minrisk import BayesClassifier, Loss, MinRiskClassifier, MinriskError, MinriskWarning, evaluate

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
CLASS = RANDOM.integers(0, 3, 300)
X = RANDOM.normal(size=(300, 3)) + np.eye(3)[CLASS]
Y = np.array(["x", "y", "z"])[CLASS]
LOSS = np.array([[0, 1, 1], [4, 0, 1], [1, 2, 0]])
FRAME = pl.DataFrame(X, schema=list("abc")).with_columns(y=Y)


@pytest.mark.parametrize(
    ("table", "y"),
    [
        (X, Y),
        (X.tolist(), Y.tolist()),
        (sparse.coo_matrix(X), Y),
        (pd.DataFrame(X, index=range(300, 0, -1)), pd.Series(Y)),
        (pd.DataFrame(FRAME.to_dict()), "y"),
        (FRAME, "y"),
        (FRAME.lazy(), "y"),
    ],
)
def test_any_classifier_on_any_table(table, y, tmp_path):
    peer = LogisticRegression()
    result = evaluate(peer, table, y, LOSS, predictions=tmp_path / "out.csv")
    assert not hasattr(peer, "classes_")
    folds = PredefinedSplit(pl.read_csv(tmp_path / "out.csv")["fold"])
    p = cross_val_predict(peer, X, Y, cv=folds, method="predict_proba")
    assert result.cost == pytest.approx(LOSS[CLASS, (p @ LOSS).argmin(axis=1)].mean())
    assert result.log_loss == pytest.approx(log_loss(Y, p))
    assert result.auc == pytest.approx(roc_auc_score(Y, p, multi_class="ovr"))


def test_several_are_compared_row_by_row(tmp_path):
    boosting = HistGradientBoostingClassifier(max_iter=2)  # whose `loss` is no cost
    several = {"ours": BayesClassifier("naive", LOSS), "peer": GaussianNB(), 3: boosting}
    result = evaluate(several, FRAME, "y", predictions=tmp_path / "out.parquet")
    assert result["peer"].to_dict() == evaluate(GaussianNB(), FRAME, "y", LOSS).to_dict()
    assert result.auc == {name: result[name].auc for name in several}
    rows = pl.read_parquet(tmp_path / "out.parquet")
    costs = [LOSS[CLASS, np.searchsorted([*"xyz"], rows[f"{n}_decision"])] for n in ("ours", 3)]
    gaps = costs[0] - costs[1]
    pair = json.loads(json.dumps(result.to_dict(), allow_nan=False))["pairs"][1]
    assert (pair["first"], pair["second"]) == ("ours", "3")
    expected = stats.norm(gaps.mean(), stats.sem(gaps, ddof=0)).interval(0.95)
    assert pair["cost_interval"] == pytest.approx(expected)


def test_weights_reach_a_pipelines_classifier_and_the_figures():
    weights, peer = 1 + 4.5 * (CLASS == 0), make_pipeline(StandardScaler(), GaussianNB())
    table = FRAME.with_columns(w=weights)
    result = evaluate(peer, table[:200], "y", sample_weight="w", test=(table[200:], "y"))
    p = peer.fit(X[:200], Y[:200], gaussiannb__sample_weight=weights[:200]).predict_proba(X[200:])
    assert result.log_loss == pytest.approx(log_loss(Y[200:], p, sample_weight=weights[200:]))


def test_a_pipeline_gets_its_texts_as_they_are():
    texts = [f"{label}{label} in note {n // 20} {n % 20}th" for n, label in enumerate(Y)]
    assert evaluate(make_pipeline(CountVectorizer(), MultinomialNB()), texts, Y).error == 0


def test_a_class_that_one_fold_lacks_has_no_probability_there():
    y = np.where(np.arange(300) == 7, "a", Y)
    assert evaluate(GaussianNB(), X, y).to_dict()["confusion"][0][0] == 0


def test_an_estimators_own_threshold_is_followed():
    y, test = CLASS == 0, (X[200:], CLASS[200:] == 0)
    fixed = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    found = evaluate(fixed, X[:200], y[:200], test=test).to_dict()
    assert found["rule"] == "predict"
    assert found["error"] == pytest.approx(1 - fixed.fit(X[:200], y[:200]).score(*test))
    with pytest.warns(MinriskWarning, match="LinearSVC gives no probabilities"):
        result = evaluate(LinearSVC(), X[:200], y[:200], test=test)
    assert result.error == pytest.approx(1 - LinearSVC().fit(X[:200], y[:200]).score(*test))


def test_segments_may_stand_beside_the_table():
    region = np.array(["north", "South", "south", None])[np.arange(300) % 4]
    beside = evaluate(GaussianNB(), X, Y, by=region).to_dict()["segments"]
    assert [(each["segment"].lower(), each["rows"]) for each in beside] == [
        ("north", 75),
        ("south", 150),
        ("(missing)", 75),
    ]


@pytest.mark.parametrize(
    ("estimator", "options", "problem"),
    [
        ("auto", {}, "takes a classifier"),
        (GaussianNB, {}, "takes a classifier"),
        ({}, {}, "at least one estimator"),
        ({k: BayesClassifier(loss=k * LOSS) for k in (1, 2)}, {}, "different losses"),
        (GaussianNB(), {"by": [1, 2]}, "300 rows, but there are 2 segments"),
        (GaussianNB(), {"groups": [1, 2]}, "300 rows, but there are 2 groups"),
    ],
)
def test_bad_arguments(estimator, options, problem):
    with pytest.raises(MinriskError, match=problem):
        evaluate(estimator, X, CLASS, **options)


@pytest.mark.parametrize("clf", [BayesClassifier("naive"), MinRiskClassifier(GaussianNB())])
def test_our_classifiers_keep_their_own_limits(clf):
    clf = clone(clf).set_params(loss=Loss(actions={"ask": 0.1}), limits={"ask": 60})
    found = evaluate(clf, X, Y, folds=2).to_dict()
    assert found["prices"][0]["limit"] == 0.2
    assert found["by_action"][3]["share"] == pytest.approx(0.2, abs=0.07)
