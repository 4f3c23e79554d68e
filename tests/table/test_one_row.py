"""The compiled way of one row, against the same row in a frame."""

import warnings
from types import MappingProxyType

import polars as pl
import pytest

from minrisk import BayesClassifier, Loss
from minrisk.table.decide.annotate import Annotator
from tests.table.data import mixed

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

LOSSES = [
    None,
    Loss({"a": {"b": 4}}, {"review": 0.3}),
    {
        true: {"stop": 0 if true == "a" else 2, "go": "cost*0.1" if true == "a" else 0}
        for true in "abc"
    },
]


@pytest.fixture(scope="module")
def table():
    X, y = mixed(600)
    return X.with_columns(cost=pl.int_range(len(y)) % 50 + 1), y


def with_warnings(work):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        return work(), [str(each.message) for each in said]


@pytest.mark.parametrize("loss", LOSSES)
def test_an_ordinary_row_gets_a_frame_s_columns_by_the_compiled_way(
    model, table, loss, monkeypatch
):
    X, y = table
    clf = BayesClassifier(model, loss, kinds={"note": "ignore"}).fit(X, y)
    expected = clf.decide(X.head(30), risks=True, reasons=3).to_dicts()
    monkeypatch.setattr(Annotator, "records", None)
    found = [clf.decide(row, risks=True, reasons=3) for row in X.head(30).to_dicts()]
    assert found == [pytest.approx(row) for row in expected]


@pytest.mark.parametrize("change", [{"size": 1e9}, {"size": float("inf")}, {"size": "lots"}, "new"])
def test_an_odd_row_gets_a_frame_s_warnings_every_time(table, change):
    X, y = table
    X = X.select("size", kind=pl.Series(y).shift(fill_value="a"))
    clf = BayesClassifier("naive").fit(X, y)
    row = X.row(0, named=True) | ({"kind": change} if change == "new" else change)
    (expected,), said = with_warnings(lambda: clf.decide(pl.DataFrame([row])).to_dicts())
    assert said
    for _ in range(2):
        assert with_warnings(lambda: clf.decide(row)) == (pytest.approx(expected), said)


def test_options_are_read_anew_for_each_row(table):
    X, y = table
    costs, row = {"a": {"b": 1}}, X.row(0, named=True)
    clf = BayesClassifier("naive", costs).fit(X, y)
    before = clf.decide(row, risks=True)
    costs["a"]["b"] = 9
    after = clf.decide(row, risks=True)
    assert after["risk_b"] == pytest.approx(before["risk_b"] + 8 * before["p_a"])
    assert clf.decide(row, loss=MappingProxyType(costs), risks=True) == after
