"""The compiled scorer, against each form's own plain definition."""

import pickle

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier
from minrisk.table.data.in_memory import in_memory
from minrisk.table.features.encoder import Encoder
from tests.table.data import mixed


def plainly(model, rows):
    total = np.zeros((len(model.classes), len(rows)))
    for formula in model.formulas:
        summed = np.zeros(total.shape)
        for form in formula.forms:
            form.add_to(summed, rows)
        total += formula.evidence(summed)
    return total.T


@pytest.mark.parametrize("size", [1, 511, 1_300])
def test_packed_scores_equal_the_forms_one_by_one(model, size):
    """Short codes match in another case only where an axis lacks their own spelling."""
    random = np.random.default_rng(size)
    X, y = mixed(1_500)
    known = np.array(["AA", "Aa", "b", "cc", *(f"rare {n}" for n in range(40))])
    X = X.with_columns(code=known[(random.geometric(0.2, len(y)) + 2 * (y == "a")) % len(known)])
    fitted = BayesClassifier(model).fit(X, y)._model
    fresh = mixed(size, 1)[0].with_columns(code=random.choice([*known, "aa", "B", "new"], size))
    rows, _ = Encoder(fitted.schema, fresh.columns).encode(in_memory(fresh).cut(range(size)))
    assert fitted.log_likelihoods(rows) == pytest.approx(plainly(fitted, rows), abs=1e-12)


def test_a_number_on_a_bin_s_edge_falls_in_the_same_bin_on_every_axis():
    X, y = mixed(1_500)
    fitted = BayesClassifier().fit(X.select("size", "mass"), y)._model
    edges = sorted({e for t in fitted.terms for a in getattr(t, "axes", ()) for e in a.edges})
    fresh = pl.DataFrame({"size": edges, "mass": edges})
    rows, _ = Encoder(fitted.schema, fresh.columns).encode(in_memory(fresh).cut(range(len(edges))))
    assert fitted.log_likelihoods(rows) == pytest.approx(plainly(fitted, rows), abs=1e-12)


def test_what_is_prepared_stays_out_of_a_pickle():
    X, y = mixed()
    clf = BayesClassifier().fit(X, y)
    row = X.row(0, named=True)
    decided = clf.decide(row)
    assert b"Scorer" not in pickle.dumps(clf)
    assert pickle.loads(pickle.dumps(clf)).decide(row) == decided
