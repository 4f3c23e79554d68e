"""Lookups in grids too large to hold, against a dictionary of their cells."""

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier
from minrisk.table.model.axes import LevelAxis
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import SparseLookup

LEVELS = 1_700  # three such axes have more cells than 32 bits can number


@pytest.fixture
def crossed(monkeypatch):
    """A model of sparse lookups alone, some rows, and their log odds."""
    random = np.random.default_rng(0)
    codes = random.choice([0, 1, LEVELS - 1, LEVELS], (200, 3))  # the last is on no axis
    X = pl.DataFrame({c: [f"code {n}" for n in codes[:, j]] for j, c in enumerate("abc")})
    clf = BayesClassifier("naive").fit(X, np.arange(200) % 2)
    axes = [LevelAxis(j, tuple(f"code {n}" for n in range(LEVELS))) for j in range(3)]
    forms, odds = [], np.zeros(len(codes))
    for features, seen in ([0, 1, 2], 40), ([2, 0], 9), ([0, 1], 0):
        known = {tuple(row): random.normal() for row in codes[:seen, features].tolist()}
        cells = [np.polyval(row, LEVELS + 1) for row in sorted(known)]
        table = np.array([[0.0] * (len(known) + 1), [*(known[row] for row in sorted(known)), 0.3]])
        forms.append(SparseLookup(tuple(axes[j] for j in features), np.array(cells, int), table))
        odds += [known.get(tuple(row), 0.3) for row in codes[:, features].tolist()]
    stated = [Formula(forms), clf._model.formulas[-1]]
    vars(clf._model).pop("scorer", None)
    monkeypatch.setattr(type(clf._model), "formulas", property(lambda _: stated))
    return clf, X, 1 / (1 + np.exp(-odds))


def test_a_sparse_lookup_is_scored(crossed):
    clf, X, expected = crossed
    assert clf.predict_proba(X)[:, 1] == pytest.approx(expected)
    decided = [clf.decide(row, reasons=1) for row in X.head(20).to_dicts()]
    assert [row["p_1"] for row in decided] == pytest.approx(expected[:20])


def test_a_sparse_lookup_is_exported(crossed, exported):
    clf, X, expected = crossed
    assert exported(clf, X)[2][:, 1] == pytest.approx(expected)
