"""The scikit-learn contract, the kinds of input, and decisions."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning
from minrisk.table.data import frames
from tests.table.data import blobs, mixed

X, Y = mixed()


@pytest.mark.filterwarnings("ignore")
def test_check_estimator(model):
    results = check_estimator(BayesClassifier(model), on_fail=None)
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_pipeline_grid_search_and_clone():
    X, y = blobs()
    pipeline = make_pipeline(StandardScaler(), BayesClassifier(loss=Loss({1: {0: 5}})))
    grid = {"bayesclassifier__model": ["auto", "naive", "gaussian"]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(X, y).score(X, y) > -0.2
    assert clone(pipeline)[-1].loss == Loss({1: {0: 5}})


FORMS = {
    "pandas": lambda X: X.to_pandas(),
    "pandas objects": lambda X: X.to_pandas().astype(object),
    "pandas categories": lambda X: X.to_pandas().astype({"colour": "category"}),
    "pandas nullable": lambda X: X.to_pandas().convert_dtypes(),
    "pandas on arrow": lambda X: X.to_pandas(use_pyarrow_extension_array=True),
    "arrow": lambda X: X.to_arrow(),
    "lazy": lambda X: X.lazy(),
    "all text": lambda X: X.cast(pl.String),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_kind_of_frame_gives_the_same_model(form):
    expected = BayesClassifier().fit(X, Y).predict_proba(X)
    clf = BayesClassifier().fit(form(X), Y)
    assert clf.predict_proba(form(X)) == pytest.approx(expected, abs=1e-9)
    assert clf.predict_proba(X) == pytest.approx(expected, abs=1e-9)


def test_arrays_go_by_position():
    clf = BayesClassifier("naive").fit(X, Y)
    cells = X.to_pandas().to_numpy()
    assert clf.predict_proba(cells) == pytest.approx(clf.predict_proba(X))
    unnamed = BayesClassifier("naive").fit(cells, Y)
    assert unnamed.predict_proba(X) == pytest.approx(clf.predict_proba(X))


def test_the_target_may_be_a_column():
    expected = BayesClassifier("naive").fit(X, Y).predict_proba(X)
    table = X.with_columns(label=Y)
    for form in (table, table.lazy(), table.to_pandas(), table.to_arrow()):
        assert BayesClassifier("naive").fit(form, "label").predict_proba(X) == pytest.approx(
            expected
        )


def test_scaled_numbers_in_a_sparse_matrix_stay_numbers(model):
    X, y = blobs()
    table = sparse.hstack(
        [sparse.csr_array(X + 50), sparse.random(300, 40, 0.1, random_state=0) > 0]
    )
    assert BayesClassifier(model).fit(table, y).score(table, y) > 0.95


def test_decide_returns_the_frame_it_was_given():
    clf = BayesClassifier("naive").fit(X, Y)
    expected = clf.decide(X, risks=True)
    assert expected.columns == "decision risk p_a p_b p_c risk_a risk_b risk_c".split()
    indexed = X.to_pandas().set_axis(range(5000, 5000 + len(X)))
    pd.testing.assert_frame_equal(
        clf.decide(indexed, risks=True), expected.to_pandas().set_axis(indexed.index)
    )
    assert isinstance(clf.decide(X.to_arrow()), pa.Table)
    assert_frame_equal(clf.decide(X.lazy(), risks=True).collect(), expected, rel_tol=1e-12)
    assert clf.decide(X.head(0), risks=True).schema == expected.schema


@pytest.mark.parametrize("labels", [[10, 2], [True, False], ["b", "a"], [-1, 1], [3.0, 1.0]])
def test_classes_are_sorted_and_keep_their_type(labels):
    X, y = blobs()
    clf = BayesClassifier("naive").fit(X, [labels[k] for k in y])
    assert clf.classes_.tolist() == sorted(labels)
    assert type(clf.decide(X)["decision"][0]) is type(clf.predict(X).tolist()[0]) is type(labels[0])


def test_rows_without_a_label_are_left_out_with_a_warning():
    X, y = blobs()
    labels = [None, float("nan"), "", *map(str, y[3:])]
    with pytest.warns(MinriskWarning, match="3 rows with no label"):
        clf = BayesClassifier("naive").fit(X, labels)
    assert clf.predict_proba(X) == pytest.approx(
        BayesClassifier("naive").fit(X[3:], y[3:]).predict_proba(X)
    )


def test_each_rule(model):
    loss = np.array([[0, 1, 1, 0.3], [4, 0, 1, 0.3], [9, 2, -1, 0.3]])
    clf = BayesClassifier(model, Loss(loss[:, :3], {"review": 0.3})).fit(X, Y)
    probabilities, actions = clf.predict_proba(X), np.array(["a", "b", "c", "review"])
    risks = probabilities @ loss
    even = clf.decide(X, priors=[1 / 3] * 3).select("^p_.*$").to_numpy()
    chosen = {"risk": -risks, "map": probabilities, "posterior": probabilities, "ml": even}
    for rule, scores in chosen.items():
        decided = clf.decide(X, rule)
        assert decided["decision"].to_list() == actions[scores.argmax(axis=1)].tolist()
        assert decided["risk"].to_numpy() == pytest.approx(
            risks[np.arange(len(Y)), scores.argmax(axis=1)]
        )
    assert "review" in clf.decide(X)["decision"]
    assert clf.predict(X).tolist() == actions[risks[:, :3].argmin(axis=1)].tolist()


def test_priors_and_costs_change_without_a_new_fit(model):
    X, y = blobs(apart=0.4)
    clf = BayesClassifier(model).fit(X, y)
    before = clf.predict_proba(X)
    after = clf.set_params(priors={1: 0.9}).predict_proba(X)
    assert after[:, 1] / after[:, 0] == pytest.approx(9 * before[:, 1] / before[:, 0])
    assert np.array_equal(
        clf.set_params(priors=None, loss={1: {0: 9}}).predict(X), after.argmax(axis=1)
    )


def test_costs_that_vary_by_row():
    X, y = blobs(apart=0.4)
    amount = np.random.default_rng(0).uniform(100, 1000, len(y))
    table = pl.DataFrame(X).with_columns(Amount=amount)
    loss = Loss({1: {0: "amount*0.6"}, 0: {0: "amount*-0.08", 1: 0}}, actions={"review": 40})
    clf = BayesClassifier("naive", loss, kinds={"amount": "ignore"}).fit(table, y)
    decided = clf.decide(table, risks=True)
    expected = amount * (0.6 * decided["p_1"] - 0.08 * decided["p_0"]).to_numpy()
    assert decided["risk_0"].to_numpy() == pytest.approx(expected)
    with pytest.raises(MinriskError, match="'Amount', but in row 1 it is empty"):
        clf.decide(table.head(2).with_columns(Amount=pl.Series([5, None])))


def test_a_fitted_classifier_pickles(model):
    clf = BayesClassifier(model).fit(X, Y)
    assert np.array_equal(pickle.loads(pickle.dumps(clf)).predict_proba(X), clf.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"model": "naiv"}, Y, "Did you mean 'naive'"),
        ({"loss": {"aa": {"b": 2}}}, Y, "'aa', which is not a class"),
        ({"priors": [0.5, 0.5]}, Y, "Expected 3 priors"),
        ({"priors": "uniform"}, Y, "The priors are 'uniform'"),
        ({"kinds": {"color": "text"}}, Y, "Did you mean 'colour'"),
        ({"kinds": {"colour": "numeric"}}, Y, "Did you mean 'number'"),
        ({"kinds": ["colour"]}, Y, "kinds must map"),
        ({}, Y[1:], "400 rows, but y has 399"),
        ({}, ["a"] * 400, "only one class"),
        ({}, np.linspace(0, 1, 400), "continuous"),
    ],
)
def test_a_bad_fit_names_its_cause(settings, y, message):
    with pytest.raises(MinriskError, match=message):
        BayesClassifier(**settings).fit(X, y)


def test_too_many_classes_are_refused():
    with pytest.raises(MinriskError, match="more than 1,000 different values"):
        BayesClassifier().fit(np.ones((5000, 1)), np.arange(5000))


@pytest.mark.parametrize("classes", range(2, 14))
def test_a_tie_goes_to_the_earlier_action_despite_rounding(classes):
    same = np.ones((2 * classes, 1))
    even = BayesClassifier("naive").fit(same, [*range(classes)] * 2)
    assert even.predict(same[:1]).tolist() == [0]
    balanced = BayesClassifier("naive", {1: {0: classes}})
    balanced.fit(same[: classes + 1], [0] * classes + [1])
    assert balanced.decide(same[:1])["decision"].to_list() == [0]


def test_the_classifier_s_own_priors_may_be_estimated():
    rare = X.filter(Y == "c")
    expected = BayesClassifier("naive").fit(X, Y).decide(rare, priors="estimate")
    clf = BayesClassifier("naive", priors="estimate").fit(X, Y)
    assert clf.predict_proba(rare)[:, 2] == pytest.approx(expected["p_c"].to_numpy())


@pytest.mark.parametrize("labels", [[0, 1, 2, 3], [2019, 2020, 2021, 2022], ["a", 0, 1, "b"]])
def test_pandas_columns_go_by_label_whatever_its_type(labels):
    X, y = blobs(apart=0.4)
    expected = BayesClassifier("naive").fit(X, y).predict_proba(X)
    table = pd.DataFrame(X, columns=labels)
    clf = BayesClassifier("naive").fit(table, y)
    assert clf.predict_proba(table[labels[::-1]]) == pytest.approx(expected)
    clf.fit(table.assign(label=y), "label")
    assert clf.predict_proba(table) == pytest.approx(expected)


def test_an_array_has_no_label_column():
    with pytest.raises(MinriskError, match="columns have no names"):
        BayesClassifier().fit(np.eye(2), "x1")


def test_a_position_in_kinds_counts_the_label_column():
    table = X.select(pl.Series("label", Y), "size", "mass")
    clf = BayesClassifier("naive", kinds={1: "ignore"}).fit(table, "label")
    expected = BayesClassifier("naive").fit(X[["mass"]], Y).predict_proba(X)
    assert clf.predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize(
    "form", [list, np.array, pd.array, pa.array, lambda t: np.array(t, object)]
)
def test_texts_in_any_sequence_are_one_column(form):
    texts = form(X["note"].to_list())
    expected = BayesClassifier("naive").fit(X[["note"]], Y).predict_proba(X)
    assert BayesClassifier("naive").fit(texts, Y).predict_proba(texts) == pytest.approx(expected)


@pytest.mark.parametrize("table", [X.to_dicts(), X.to_dict(as_series=False)])
def test_dictionaries_are_not_taken_for_texts(table):
    with pytest.raises(MinriskError, match="dictionaries"):
        BayesClassifier().fit(table, Y)


def test_masked_cells_are_missing():
    X, y = blobs(apart=0.4)
    masked, gapped = np.ma.masked_greater(X, 1), np.where(X > 1, np.nan, X)
    expected = BayesClassifier("naive").fit(gapped, y).predict_proba(gapped)
    assert BayesClassifier("naive").fit(masked, y).predict_proba(masked) == pytest.approx(expected)


def test_a_lazy_frame_s_batches_keep_their_rows_weights_and_numbers(monkeypatch):
    monkeypatch.setattr(frames, "_LAZY_ROWS_AT_ONCE", 64)
    weights = np.arange(len(Y)) % 3
    expected = BayesClassifier("naive").fit(X, Y, weights).predict_proba(X)
    clf = BayesClassifier("naive").fit(X.lazy(), Y, weights)
    assert clf.predict_proba(X) == pytest.approx(expected)
    with pytest.raises(MinriskError, match="Expected 400 sample weights"):
        clone(clf).fit(X.lazy(), Y, np.ones(401))
    table = X.cast({"mass": str})
    table[300, "mass"] = "heavy"
    with pytest.warns(MinriskWarning, match="'heavy' in row 300"):
        clf.predict(table.lazy())


@pytest.mark.parametrize(("first", "kind"), [(float, float), (int, int), (bool, int)])
def test_classes_from_batches_of_unlike_types_take_one_type(first, kind):
    X, y = blobs()
    clf = BayesClassifier("naive").fit(X, y.astype(first))
    decided = clf.partial_fit(X, (y + 1).astype(float if first is int else int)).decide(X[:5])
    assert decided.columns[2:] == [f"p_{kind(label)}" for label in range(3)]
    assert type(decided["decision"][0]) is kind
