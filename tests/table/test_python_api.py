"""Python gets what the commands have: the same results, pages and warnings."""

import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, evaluate, load
from minrisk.table.data.examples import example
from tests.table.data import blobs, mixed

pytestmark = pytest.mark.filterwarnings("ignore:Left out 'loan_id'")

LOANS = example("loans")[:600]
LOSS, COSTS = Loss({"bad": {"good": 5}}), ("--cost", "bad", "good", 5)
FIT = "fit", "loans.parquet", "--target", "outcome", "-o", "model.json"
X, Y = mixed()


@pytest.fixture
def minrisk(minrisk):
    LOANS.write_parquet("loans.parquet")
    return minrisk


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ((), {}),
        (("--folds", 3, "--rule", "map"), {"folds": 3, "rule": "map"}),
        (("--time", "applied"), {"time": "applied"}),
    ],
)
@pytest.mark.slow
def test_evaluate_gives_the_command_s_figures_and_page(minrisk, flags, options):
    command = "evaluate", "loans.parquet", "--target", "outcome", "--model", "naive", *COSTS
    printed = minrisk(*command, *flags, "--json", "--report", "command.html").json
    result = evaluate(BayesClassifier("naive"), LOANS, "outcome", LOSS, **options)
    assert result.to_dict() == printed
    figures = result.cost, result.stated_cost, result.error, result.log_loss
    assert figures == tuple(printed[key] for key in ("cost", "stated_cost", "error", "log_loss"))
    result.save_report("python.html")
    assert Path("python.html").read_text() == Path("command.html").read_text()


@pytest.mark.parametrize("form", [np.asarray, lambda X: sparse.csr_array(X > 0.5)])
def test_evaluate_on_a_test_set_is_fitting_and_counting_by_hand(form, tmp_path):
    X, y = blobs(600, apart=0.7)
    X, matrix = form(X), np.array([[0, 1], [4, 0]])
    clf = BayesClassifier(loss=matrix)
    result = evaluate(clf, X[:400], y[:400], test=(X[400:], y[400:]))
    assert not hasattr(clf, "classes_")
    decided = clf.fit(X[:400], y[:400]).decide(X[400:])
    assert result.cost == pytest.approx(matrix[y[400:], decided["decision"]].mean())
    assert result.stated_cost == pytest.approx(decided["risk"].mean())
    result.save_report(tmp_path / "page.html")
    assert "<svg" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"folds": 3, "time": "seen"}, "only one of"), ({"test": X}, "as a pair")],
)
def test_evaluate_refuses_unclear_splits(options, message):
    with pytest.raises(MinriskError, match=message):
        evaluate(BayesClassifier(), X, Y, **options)


def test_describe_and_reasons_are_the_commands(minrisk):
    minrisk(*FIT, *COSTS)
    clf = BayesClassifier(loss=LOSS).fit(LOANS, "outcome")
    assert clf.describe() == minrisk("show", "model.json", "--json").json
    minrisk("decide", "model.json", "loans.parquet", "--reasons", 2, "-o", "out.parquet")
    decided = clf.decide(LOANS, reasons=2)
    assert pl.read_parquet("out.parquet").select(decided.columns).equals(decided)


def test_a_fit_warns_as_the_command_does(minrisk):
    leaky = LOANS.with_columns(written_off=pl.col("outcome") == "bad")
    leaky.write_parquet("loans.parquet")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        BayesClassifier().fit(leaky, "outcome")
    said = [line.removeprefix("minrisk: warning: ") for line in minrisk(*FIT).err.splitlines()]
    assert [str(each.message) for each in caught] == said[:-1]
    assert "'written_off' all but gives the label away" in said[0]
    assert "Left out 'loan_id'" in said[1]
    assert {each.filename for each in caught} == {__file__}


def test_new_classes_and_other_costs_are_named():
    clf = BayesClassifier("naive").fit(X.filter(Y != "c"), Y[Y != "c"])
    with pytest.warns(MinriskWarning, match="classes that the model had not seen: 'c'"):
        clf.partial_fit(X, Y)
    with pytest.warns(MinriskWarning, match="other costs"):
        clf.merge(clf.blank().set_params(loss={"a": {"b": 2}}))


def test_a_mapping_gets_the_row_of_a_frame(model):
    clf = BayesClassifier(model, Loss({"c": {"a": 5}}, {"review": 0.2})).fit(X, Y)
    decided = clf.decide(X[:30], risks=True, reasons=2)
    for row, expected in zip(X.iter_rows(named=True), decided.iter_rows(named=True), strict=False):
        found = clf.decide(row, risks=True, reasons=2)
        assert list(found) == decided.columns
        assert found == pytest.approx(expected, abs=1e-12)


def test_a_mapping_follows_every_change_between_calls():
    costs = {"a": {"b": 1}}
    clf, row = BayesClassifier("naive", costs).fit(X[:200], Y[:200]), X.row(0, named=True)
    for change in (
        lambda: None,
        lambda: costs.update(b={"a": 9, "c": 7}),
        lambda: clf.set_params(priors=[0.8, 0.1, 0.1]),
        lambda: clf.partial_fit(X[200:], Y[200:]),
    ):
        change()
        expected = clf.decide(X[:1], risks=True).row(0, named=True)
        assert clf.decide(row, risks=True) == pytest.approx(expected, abs=1e-12)


def test_a_mapping_is_checked_as_a_frame_is():
    row = X.row(0, named=True)
    with pytest.raises(NotFittedError):
        BayesClassifier().decide(row)
    clf = BayesClassifier("naive").fit(X, Y)
    with pytest.warns(MinriskWarning, match="'mass' is far outside"):
        clf.decide(row | {"mass": 1e9})
    with pytest.raises(MinriskError, match="needs the column 'mass'"):
        clf.decide({name: cell for name, cell in row.items() if name != "mass"})
    with pytest.raises(MinriskError, match="reasons must be from 0 to 100"):
        clf.decide(row, reasons=-1)


def test_estimated_priors_are_saved_and_the_command_follows_them(minrisk):
    clf = BayesClassifier("naive", priors="estimate").fit(LOANS, "outcome")
    clf.save("model.json")
    assert load("model.json").priors == "estimate"
    rows = LOANS.filter(pl.col("outcome") == "bad")
    rows.write_parquet("bad.parquet")
    done = minrisk("decide", "model.json", "bad.parquet", "-o", "out.parquet")
    assert "Estimated priors: bad" in done.err
    assert pl.read_parquet("out.parquet")["p_bad"].equals(clf.decide(rows)["p_bad"])


def test_log_probabilities_outlast_underflow():
    texts = [" ".join(f"{side}{n}" for n in range(99)) for side in "ab"] * 3_000
    clf = BayesClassifier("naive", kinds={0: "text"}).fit(texts, [0, 1] * 3_000)
    assert clf.predict_proba(texts[:1]).tolist() == [[1, 0]]
    # Each of 198 words is present or absent at 3001 to 1.
    assert clf.predict_log_proba(texts[:1])[0] == pytest.approx([0, -198 * np.log(3_001)])


@pytest.mark.parametrize("form", [np.asarray, lambda X: sparse.csr_array(X > 1)])
def test_importances_find_the_column_that_matters(model, form):
    X, y = blobs(2_000, 12, apart=0)
    X[:, 10] += 2 * y
    selector = SelectFromModel(BayesClassifier(model), threshold=0.4).fit(form(X), y)
    assert selector.get_support(indices=True).tolist() == [10]
    assert selector.estimator_.feature_importances_.sum() == pytest.approx(1)
