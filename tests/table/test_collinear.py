"""The `gaussian` model on columns that repeat others."""

import json

import numpy as np
import pytest

from minrisk import BayesClassifier, load
from minrisk.table.model import store

RANDOM = np.random.default_rng(0)
BASE, RARE = RANDOM.normal(size=(500, 3)), np.arange(500) < 20
X = np.column_stack([BASE, BASE @ RANDOM.normal(size=(3, 10))])


def chances(table, y=RARE):
    return BayesClassifier("gaussian").fit(table, y).predict_proba(table)[:, 1]


@pytest.mark.parametrize("decimals", [15, 1])
def test_sums_of_other_columns_change_little(decimals):
    found = chances(X.round(decimals))
    assert found.mean() == pytest.approx(0.04, abs=0.005)
    assert found == pytest.approx(chances(BASE), abs=0.02)


def test_they_do_not_favour_the_rare_class_where_cells_are_missing():
    gaps = np.random.default_rng(1).random(X.shape) < 0.05
    assert chances(np.where(gaps, np.nan, X)).mean() == pytest.approx(0.04, abs=0.02)


def test_a_sum_that_only_the_rare_class_breaks_is_kept():
    rare = np.arange(500) < 5
    total = BASE.sum(axis=1) + rare * np.resize([1.0, -1.0], 500)
    assert chances(np.column_stack([BASE, total]), rare)[rare].min() > 0.5


def test_a_model_of_format_1_keeps_them_and_merges_with_a_new_one(tmp_path):
    new = BayesClassifier("gaussian").fit(X, RARE)
    new.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    for term in document["terms"]:
        term.pop("keeps_collinear", None)
    store.write(document, path)
    assert load(path).predict_proba(X)[:, 1].mean() > 0.1
    assert new.merge(load(path)).predict_proba(X)[:, 1].mean() == pytest.approx(0.04, abs=0.005)
