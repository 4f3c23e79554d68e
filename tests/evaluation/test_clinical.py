"""The figures of two classes, and `cost_scorer`, against peers and closed forms."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import beta, ks_2samp
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from minrisk import BayesClassifier, Loss, cost_scorer, evaluate

LOSS = Loss({1: {0: 4}})  # treat from 20% up


class Stated(ClassifierMixin, BaseEstimator):
    """The first column is the second class's probability."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X):
        return self.classes_[1 * (X[:, 0] > 0.5)]


@pytest.fixture(scope="module")
def patients():
    """Overconfident risks in whole percent, so that many lie on a threshold."""
    random = np.random.default_rng(0)
    true = random.normal(-1, 1.2, 1_500)
    risks = expit(1.5 * true + 0.3).round(2).clip(0.01, 0.99)
    return np.where(risks == 0.2, 0.21, risks), 1 * (random.random(1_500) < expit(true))


def figures(risks, sick, loss=LOSS, **options):
    X = np.column_stack([risks, np.arange(len(risks))])
    return evaluate(Stated(), X, sick, loss, folds=2, **options).to_dict()


@pytest.mark.parametrize("weighted", [False, True])
def test_the_figures_are_scikit_learn_s(patients, weighted):
    p, y = patients
    w = np.random.default_rng(1).uniform(0.2, 3, len(y)) if weighted else np.ones(len(y))
    line = LogisticRegression(C=1e12, tol=1e-10).fit(logit(p)[:, None], y, w)
    false, true, _ = metrics.roc_curve(y, p, sample_weight=w)
    expected = {
        "positive_class": 1,
        "sensitivity": metrics.recall_score(y, p > 0.2, sample_weight=w),
        "specificity": metrics.recall_score(y, p > 0.2, pos_label=0, sample_weight=w),
        "positive_predictive_value": metrics.precision_score(y, p > 0.2, sample_weight=w),
        "negative_predictive_value": metrics.precision_score(1 - y, p < 0.2, sample_weight=w),
        "brier_score": metrics.brier_score_loss(y, p, sample_weight=w),
        "calibration_slope": line.coef_[0, 0],
        "calibration_intercept": brentq(lambda a: w @ (y - expit(a + logit(p))), -5, 5),
        "gini": 2 * metrics.roc_auc_score(y, p, sample_weight=w) - 1,
        "ks": (true - false).max() if weighted else ks_2samp(p[y == 1], p[y == 0]).statistic,
    }
    found = figures(p, y, sample_weight=w)
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-5)
    curve = found["decision_curve"]
    for t, model, of_all in zip(*curve.values(), strict=True):
        gains = np.where(y == 1, 1, -t / (1 - t))
        assert model == pytest.approx(np.average(gains * (p >= t), weights=w))
        assert of_all == pytest.approx(np.average(gains, weights=w))


def test_the_intervals_have_their_closed_forms(patients):
    p, y = patients
    found, hits = figures(p, y), (p[y == 1] > 0.2).sum()
    assert found["sensitivity_interval"] == pytest.approx(
        beta.interval(0.95, 1 + hits, 1 + y.sum() - hits)
    )
    fitted = expit(found["calibration_intercept"] + logit(p))
    width = 2 * 1.959964 / np.sqrt(fitted @ (1 - fitted))
    assert np.ptp(found["calibration_intercept_interval"]) == pytest.approx(width, rel=1e-4)
    design = np.column_stack([np.ones(len(p)), logit(p)])
    fitted = LogisticRegression(C=1e12).fit(design[:, 1:], y).predict_proba(design[:, 1:])
    variance = np.linalg.inv(design.T * fitted.prod(axis=1) @ design)[1, 1]
    width = 2 * 1.959964 * np.sqrt(variance)
    assert np.ptp(found["calibration_slope_interval"]) == pytest.approx(width, rel=1e-3)


def test_a_patient_s_repeated_rows_narrow_no_interval(patients):
    p, y = (each[:400] for each in patients)
    once = figures(p, y)
    repeated = figures(np.repeat(p, 5), np.repeat(y, 5), groups=np.arange(2_000) // 5)
    for key in "sensitivity", "negative_predictive_value", "brier_score", "calibration_slope":
        widths = (np.ptp(each[f"{key}_interval"]) for each in (repeated, once))
        assert next(widths) == pytest.approx(next(widths), rel=0.15)


@pytest.mark.slow
def test_net_benefit_is_that_of_dcurves(patients):
    dcurves, pandas = map(pytest.importorskip, ("dcurves", "pandas"))
    curve = figures(*patients)["decision_curve"]
    data = pandas.DataFrame(dict(zip(("risk", "sick"), patients, strict=True)))
    theirs = dcurves.dca(data, "sick", ["risk"], thresholds=curve["thresholds"])
    for ours, model in ("net_benefit", "risk"), ("treat_all", "all"):
        assert curve[ours] == pytest.approx(theirs[theirs.model == model].net_benefit.tolist())


def test_the_positive_class_is_the_costlier_or_the_yes_or_the_rarer(patients):
    p, y = patients
    assert figures(p, y, Loss({0: {1: 4}}))["positive_class"] == 0
    assert figures(1 - p, 1 - y, None)["positive_class"] == 1
    assert figures(1 - p, np.where(y, "ill", "well"), None)["positive_class"] == "ill"


def test_named_actions_give_the_same_figures(patients):
    named = Loss({1: {"treat": 0, "wait": 4}, 0: {"treat": 1, "wait": 0}})
    ours, plain = figures(*patients, named), figures(*patients)
    for key in "positive_class", "sensitivity", "specificity", "positive_predictive_value":
        assert ours[key] == plain[key]


def test_no_slope_is_given_where_there_is_none(patients):
    _, y = patients
    flat, sure = figures(np.full(len(y), 0.5), y), figures(1.0 * y, y)
    assert flat["calibration_slope"] is sure["calibration_slope"] is None
    assert flat["calibration_intercept"] == pytest.approx(logit(y.mean()))


def test_the_page_has_a_decision_curve_for_each_model(patients):
    p, y = patients
    both = {"stated": Stated(), "refitted": LogisticRegression()}
    result = evaluate(both, p[:, None], y, LOSS, folds=2)
    assert "sensitivity" in str(result)
    chart = result.to_html().split('aria-label="Decision curve"')[1].split("</svg>")[0]
    assert all(name in chart for name in (*both, "treat all", "treat none"))


@pytest.fixture(scope="module")
def payments():
    random = np.random.default_rng(0)
    X = pl.DataFrame({"x": random.normal(size=600), "amount": random.uniform(1, 50, 600)})
    return X, np.where(random.logistic(size=600) < 2 * X["x"].to_numpy() - 1, "fraud", "ok")


BY_ROW = Loss({"fraud": {"ok": "amount"}, "ok": {"fraud": 8}}, {"review": 3})


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        LinearSVC(),
        BayesClassifier("naive", BY_ROW, limits={"review": 0.05}),
    ],
)
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_the_scorer_gives_what_evaluate_does(payments, estimator):
    scores = cross_validate(estimator, *payments, scoring=cost_scorer(BY_ROW), cv=KFold(2))
    cost = evaluate(estimator, *payments, BY_ROW, folds=KFold(2)).cost
    assert scores["test_score"].mean() == pytest.approx(-cost)


def test_a_search_chooses_by_cost(payments):
    search = GridSearchCV(LogisticRegression(), {"C": [1e-6, 1]}, scoring=cost_scorer(BY_ROW), cv=2)
    assert search.fit(*payments).best_params_ == {"C": 1}
    X, y = payments
    p, amount, fraud = search.predict_proba(X)[:, 0], X["amount"].to_numpy(), y == "fraud"
    chosen = np.argmin([p * amount, (1 - p) * 8, np.full(600, 3)], axis=0)
    cost = np.choose(chosen, [fraud * amount, ~fraud * 8, 3])
    assert search.score(X, y) == pytest.approx(-cost.mean())


def test_routed_weights_reach_the_scorer(payments):
    (X, y), scorer = payments, cost_scorer(BY_ROW)
    weights, split = 1.0 + 9 * (y == "fraud"), [(np.arange(300), np.arange(300, 600))]
    with config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        params = {"sample_weight": weights}
        (score,) = cross_validate(model, X, y, scoring=scorer, cv=split, params=params)[
            "test_score"
        ]
    model.fit(X[:300], y[:300])
    each = np.repeat(np.arange(300, 600), weights[300:].astype(int))
    assert score == pytest.approx(scorer(model, X[each], y[each]))


def test_three_classes_of_equal_stakes_get_a_page_without_them(tmp_path):
    y = np.arange(90) % 3
    X = y[:, None] + np.random.default_rng(0).normal(size=(90, 2))
    evaluate(BayesClassifier("naive"), X, y).save_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "ROC curve" in page
    assert "positive class" not in page
