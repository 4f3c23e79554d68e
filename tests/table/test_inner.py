"""Other libraries' classifiers, inside `MinRiskClassifier` and `evaluate`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedStratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC

from minrisk import BayesClassifier, Loss, MinRiskClassifier, MinriskError, MinriskWarning, evaluate
from tests.table.test_calibration import drawn

pytestmark = pytest.mark.filterwarnings("error::minrisk.MinriskWarning")

(X, Y), (LATER, TRUTH) = drawn(600), drawn(4000, seed=1)
WEIGHTS, GROUPS = 1 + 3.5 * (Y == 0), np.arange(600) // 3


class Stretched(LinearSVC):
    def decision_function(self, X):
        return 1e7 + 1e5 * super().decision_function(X)


class Strict(GaussianNB):
    """Takes only the labels 0, 1, 2 with none left out, as XGBoost does."""

    def fit(self, X, y):
        if np.unique(y).tolist() != list(range(len(np.unique(y)))):
            raise ValueError("Invalid classes")
        return super().fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        *(LogisticRegression(C=c, tol=1e-10) for c in (1e-3, 1e-5, 1e-8)),
        LinearSVC(C=1e-7),
        Stretched(),
    ],
    ids=repr,
)
def test_scores_of_any_scale_are_calibrated_as_well_as_by_scikit_learn(estimator, classes):
    past, (later, truth) = drawn(601, classes), drawn(4000, classes, seed=1)
    ours, theirs = (
        log_loss(truth, wrapper(estimator).fit(*past).predict_proba(later))
        for wrapper in (MinRiskClassifier, CalibratedClassifierCV)
    )
    assert ours < 1.02 * theirs


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-2), (0, 1e-7), (-3, 1e-4), (-20, 1), (0, 4)])
def test_a_column_of_scores_of_any_scale_is_calibrated(shift, scale):
    past, later = (pl.DataFrame({"p": expit(shift + scale * (x @ [-1, 1]))}) for x in (X, LATER))
    found = BayesClassifier(probabilities={1: "p"}).fit(past, Y).predict_proba(later)
    assert log_loss(TRUTH, found) < 1.02 * log_loss(TRUTH, expit(LATER @ [-1, 1]))


@pytest.mark.parametrize("weight", [1e-4, 1000])
def test_the_scale_of_the_weights_does_not_move_a_calibration(weight):
    rows, weights = pl.DataFrame({"p": expit(3 * (X @ [-1, 1]))}), np.full(600, weight)
    frozen = FrozenEstimator(GaussianNB().fit(np.tile(LATER, 4), TRUTH))
    for clf, table in (
        (BayesClassifier(probabilities={1: "p"}), rows),
        (MinRiskClassifier(frozen), np.tile(X, 4)),
    ):
        expected = clf.fit(table, Y).predict_proba(table)
        assert clf.fit(table, Y, weights).predict_proba(table) == pytest.approx(expected, abs=1e-6)


def test_scores_by_pairs_of_classes_are_refused():
    rows, pairs = drawn(200, 3), SVC(decision_function_shape="ovo")
    search = GridSearchCV(make_pipeline(pairs), {"svc__C": [1]}, cv=2)
    for estimator in pairs, search, FrozenEstimator(search.fit(*rows)):
        with pytest.raises(MinriskError, match="decision_function_shape='ovr'"):
            MinRiskClassifier(estimator).fit(*rows)
    assert MinRiskClassifier(pairs).fit(X, Y).score(LATER, TRUTH) > 0.75


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda clf: clf,
        lambda clf: make_pipeline("passthrough", make_pipeline("passthrough", clf)),
        lambda clf: GridSearchCV(clf, {}, cv=2),
        lambda clf: make_pipeline(GridSearchCV(make_pipeline(clf), {}, cv=2)),
        lambda clf: VotingClassifier([("only", clf)], voting="soft"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*does not support sample_weight")
def test_weights_reach_the_classifier_through_any_wrappers(wrap, routing):
    expected = GaussianNB().fit(X, Y, WEIGHTS).predict_proba(LATER)
    with config_context(enable_metadata_routing=routing):
        clf = MinRiskClassifier(wrap(GaussianNB())).fit(X, Y, WEIGHTS)
        tested = evaluate(wrap(GaussianNB()), X, Y, sample_weight=WEIGHTS, test=(LATER, TRUTH))
    assert clf.estimator_.predict_proba(LATER) == pytest.approx(expected)
    assert tested.log_loss == pytest.approx(log_loss(TRUTH, expected))


def test_routed_weights_go_where_they_are_requested():
    with config_context(enable_metadata_routing=True):
        steps = (
            step.set_fit_request(sample_weight=True) for step in (StandardScaler(), GaussianNB())
        )
        clf = MinRiskClassifier(make_pipeline(*steps)).fit(X, Y, WEIGHTS)
    assert clf.estimator_[0].mean_ == pytest.approx(np.average(X, 0, WEIGHTS))


def test_weights_that_the_classifier_cannot_take_still_calibrate():
    with pytest.warns(MinriskWarning, match="KNeighborsClassifier takes no sample_weight"):
        found = MinRiskClassifier(KNeighborsClassifier(25)).fit(X, Y, WEIGHTS).predict_proba(X)
    assert np.average(found[:, 1], 0, WEIGHTS) == pytest.approx(np.average(Y, 0, WEIGHTS), abs=0.03)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [GroupKFold(2), 2])
def test_groups_reach_an_inner_search(cv, routing, recwarn):
    search = make_pipeline(StandardScaler(), GridSearchCV(GaussianNB(), {}, cv=cv))
    with config_context(enable_metadata_routing=routing):
        assert MinRiskClassifier(search).fit(X, Y, groups=GROUPS).score(LATER, TRUTH) > 0.75
        assert evaluate(search, X, Y, groups=GROUPS).error < 0.25
    assert not recwarn


def test_a_generator_of_splits_serves_a_second_fit():
    clf = MinRiskClassifier(GaussianNB(), cv=KFold(3).split(X))
    first, second = (clf.fit(np.tile(X, 6), Y).predict_proba(np.tile(X, 6)) for _ in range(2))
    assert (first == second).all()
    assert abs(first - clf.estimator_.predict_proba(np.tile(X, 6))).mean() > 0.05
    with pytest.raises(MinriskError, match="only once"):
        MinRiskClassifier(GaussianNB(), cv=clf.cv).fit(X, Y)


@pytest.mark.parametrize("clf", [GaussianNB(), BayesClassifier("naive")])
def test_evaluate_takes_a_splitter_or_its_splits(clf):
    expected = cross_val_predict(clf, X, Y, groups=GROUPS, cv=GroupKFold(3), method="predict_proba")
    table = pl.DataFrame(X).with_columns(y=Y, who=GROUPS)
    for found in (
        evaluate(clf, table, "y", groups="who", folds=GroupKFold(3)),
        evaluate(clf, table.lazy(), "y", groups="who", folds=GroupKFold(3)),
        evaluate(clf, X, Y, folds=GroupKFold(3).split(X, Y, GROUPS)),
    ):
        assert found.log_loss == pytest.approx(log_loss(Y, expected))
    assert evaluate(clf, X, Y, folds=TimeSeriesSplit(2)).to_dict()["rows"] == 400
    assert evaluate(clf, X, Y, folds=[(GROUPS < 150, GROUPS >= 150)]).to_dict()["rows"] == 150
    with pytest.raises(MinriskError, match="out of bounds"):
        evaluate(clf, X, Y, folds=[(range(300), range(300, 900))])
    with pytest.raises(MinriskError, match="'groups' parameter should not be None"):
        evaluate(clf, X, Y, folds=GroupKFold(3))


def test_repeated_folds_do_not_narrow_an_interval():
    repeated = RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0)
    once, often = (evaluate(GaussianNB(), X, Y, folds=each).to_dict() for each in (3, repeated))
    assert often["rows"] == pytest.approx(600)
    assert np.ptp(often["cost_interval"]) == pytest.approx(np.ptp(once["cost_interval"]), rel=0.05)


def test_a_classifier_that_takes_only_numbered_classes_gets_them():
    y = np.array(["bad", "good", "abc"])[np.where(np.arange(600) == 7, 2, Y)]
    ours, plain = (MinRiskClassifier(kind()).fit(X, y) for kind in (Strict, GaussianNB))
    assert (ours.predict(LATER) == plain.predict(LATER)).all()
    for labels in y, np.unique(y, return_inverse=True)[1]:
        assert evaluate(Strict(), X, labels).log_loss == evaluate(GaussianNB(), X, labels).log_loss


def test_a_precomputed_kernel_is_cut_both_ways():
    kernel, linear = (MinRiskClassifier(SVC(kernel=k)) for k in ("precomputed", "linear"))
    expected = evaluate(linear, X, Y).log_loss
    assert evaluate(kernel, X @ X.T, Y).log_loss == pytest.approx(expected, abs=1e-3)


BY_AMOUNT = Loss({0: {1: "amount*0.6"}, 1: {0: "amount*0.15"}})
LOANS = pd.DataFrame(X, columns=["u", "v"]).assign(amount=100.0 + np.arange(600))


@pytest.mark.parametrize(
    "step", [StandardScaler(), MinMaxScaler(), FunctionTransformer(lambda X: X - 300)]
)
def test_a_pipeline_that_changes_an_amount_is_measured_by_what_it_does(step):
    pipeline = make_pipeline(step, BayesClassifier("naive", BY_AMOUNT)).set_output(
        transform="pandas"
    )
    with pytest.warns(MinriskWarning, match=r"'amount'.*MinRiskClassifier\(pipeline, loss\)"):
        found = evaluate(pipeline, LOANS, Y, folds=KFold(2))
    with pytest.warns(MinriskWarning) if hasattr(step, "partial_fit") else np.errstate():
        said = cross_val_predict(pipeline, LOANS, Y, cv=KFold(2))
    assert found.cost == pytest.approx(np.mean((said != Y) * LOANS.amount * np.where(Y, 0.15, 0.6)))


def test_a_pipeline_that_drops_an_amount_is_told_the_way_out():
    with pytest.raises(MinriskError, match=r"MinRiskClassifier\(pipeline, loss\)"):
        make_pipeline(StandardScaler(), BayesClassifier("naive", BY_AMOUNT)).fit(LOANS, Y)
    around = MinRiskClassifier(make_pipeline(StandardScaler(), BayesClassifier("naive")), BY_AMOUNT)
    direct = evaluate(BayesClassifier("naive", BY_AMOUNT), LOANS, Y)
    assert evaluate(around, LOANS, Y).cost == pytest.approx(direct.cost, rel=0.05)
