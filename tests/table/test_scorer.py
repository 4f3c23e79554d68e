"""The compiled scorer, against each form's own plain definition."""

import pickle
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_t

from minrisk import BayesClassifier
from minrisk.table.data.in_memory import in_memory
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Column, Schema
from minrisk.table.model import scorer
from minrisk.table.model.axes import NumberAxis
from minrisk.table.model.evidence import softened
from minrisk.table.model.forms.ensemble import Ensemble, are_valid, leaf_starts
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup, SparseLookup, WordLookup
from minrisk.table.model.forms.quadratic import IndependentT, Linear
from minrisk.table.model.trees import Tree
from tests.table.data import mixed


def leaf_of(tree, bins):
    splits, node = [n for n, mask in enumerate(tree.masks) if mask], 0
    while mask := tree.masks[node]:
        node = 2 * splits.index(node) + 1 + (mask >> int(bins[tree.axes[node]]) & 1)
    return node - sum(split < node for split in splits)


def density_of(t, values):
    """SciPy's density of the numbers that are there, without the constant that classes share."""
    has = ~np.isnan(values)
    if not has.any():
        return 0
    peer = multivariate_t(t.centre[has], t.covariance[has][:, has], t.freedom)
    return peer.logpdf(values[has]) + has.sum() / 2 * np.log(np.pi)


def values_of(form, rows):
    """[class, row]."""
    if isinstance(form, WordLookup):
        return form.values(rows)
    if isinstance(form, Lookup | SparseLookup | Ensemble):
        bins = np.array([axis.place(rows) for axis in form.axes], int).reshape(-1, len(rows))
        if isinstance(form, Ensemble):
            starts = zip(form.trees, leaf_starts(form.trees), strict=False)
            return sum(form.values[:, [at + leaf_of(t, b) for b in bins.T]] for t, at in starts)
        cells = np.ravel_multi_index(bins, [*map(len, form.axes)]) if form.axes else [0]
        if isinstance(form, SparseLookup):
            places = {cell: n for n, cell in enumerate(form.cells.tolist())}
            cells = [places.get(cell, -1) for cell in cells.tolist()]
        return form.table[:, cells]
    numbers = rows.numbers[:, list(form.features)]
    if isinstance(form, IndependentT):
        z = (numbers[:, None] - form.centre) * form.sharpness
        return np.nansum(form.peak - form.power * np.log1p(z**2), axis=2).T
    z = (numbers - form.centres) / form.scales
    if isinstance(form, Linear):
        return form.slopes @ (np.nan_to_num(z) - form.origin).T
    return np.array([[density_of(t, row) for row in z] for t in form.densities])


def plainly(model, rows):
    total = np.zeros((len(model.classes), len(rows)))
    links = {"identity": np.positive, "log": np.log, "soft": softened}
    for formula in model.formulas:
        summed = sum((values_of(form, rows) for form in formula.forms), 0 * total)
        total += formula.weight * links[formula.link](summed)
    return total.T


@pytest.mark.parametrize("size", [1, 2, 600])
def test_packed_scores_equal_the_forms_one_by_one(model, size, monkeypatch):
    """Short codes match in another case only where an axis lacks their own spelling."""
    monkeypatch.setattr(scorer, "_ROWS_IN_BLOCK", range(70, 140))
    monkeypatch.setattr(scorer, "_STEPS_WORTH_A_THREAD", 1)
    random = np.random.default_rng(size)
    X, y = mixed(1_500)
    known = np.array(["AA", "Aa", "b", "cc", *(f"rare {n}" for n in range(40))])
    X = X.with_columns(code=known[(random.geometric(0.2, len(y)) + 2 * (y == "a")) % len(known)])
    fitted = BayesClassifier(model).fit(X, y)._model
    fresh = mixed(size, 1)[0].with_columns(code=random.choice([*known, "aa", "B", "new"], size))
    rows, _ = Encoder(fitted.schema, fresh.columns).encode(in_memory(fresh).cut(range(size)))
    expected = pytest.approx(plainly(fitted, rows), abs=1e-9)
    assert fitted.log_likelihoods(rows) == expected
    assert np.transpose(sum(fitted.attributions(rows).values())) == expected


def random_tree(random, splits, axes):
    """Its masks are thresholds or any bits at all, also beyond the axis's last bin."""
    masks, waiting = [], 1
    while waiting:
        is_split = splits > 0 and (waiting == 1 or random.random() < 0.7)
        bits = int.from_bytes(random.bytes(32)) if random.random() < 0.2 else 0
        masks.append(is_split * (bits or 2**256 - 2 ** int(random.integers(1, 70))))
        splits, waiting = splits - is_split, waiting + 2 * is_split - 1
    return Tree(tuple(random.integers(axes, size=len(masks)).tolist()), tuple(masks))


@pytest.mark.parametrize("bins", [5, 64, 65, 256])
@pytest.mark.parametrize("size", [1, 20, 300])
def test_trees_of_any_shape_are_scored_and_split(bins, size):
    """Many rows sweep the small trees, and follow their paths through the others."""
    random = np.random.default_rng(bins)
    X = random.uniform(0, bins, (size, 2))
    X[random.random(X.shape) < 0.1] = np.nan
    schema = Schema((Column("a", "number"), Column("b", "number")), True, 2)
    rows = Features(schema, X, [], [], np.zeros((2, 2)))
    axes = tuple(NumberAxis(j, tuple(range(1, bins - 1)), (0.5,) * (bins - 1)) for j in (0, 1))
    trees = tuple(random_tree(random, splits, 2) for splits in (3, 0, 200, 1, 160, 40))
    values = random.normal(size=(3, leaf_starts(trees)[-1])) * [[0], [1], [1]]
    form = Ensemble(axes, trees, values, random.uniform(1, 2, values.shape[1]))
    assert are_valid(axes, trees, schema)
    scoring, expected = scorer.Scorer([Formula([form])], 3), values_of(form, rows)
    parts, split = scoring.split(rows)
    assert (scoring(rows), split.sum(axis=0)) == (pytest.approx(expected),) * 2
    spans = pairwise(leaf_starts(trees))
    means = sum(np.average(values[:, a:b], 1, form.cover[a:b]) for a, b in spans)
    assert (parts, split[-1, :, 0]) == ([("a",), ("b",), ()], pytest.approx(means))


def test_a_number_on_a_bin_s_edge_falls_in_the_same_bin_on_every_axis():
    X, y = mixed(1_500)
    fitted = BayesClassifier().fit(X.select("size", "mass"), y)._model
    edges = sorted({e for t in fitted.terms for a in getattr(t, "axes", ()) for e in a.edges})
    fresh = pl.DataFrame({"size": edges, "mass": edges})
    rows, _ = Encoder(fitted.schema, fresh.columns).encode(in_memory(fresh).cut(range(len(edges))))
    assert fitted.log_likelihoods(rows) == pytest.approx(plainly(fitted, rows), abs=1e-9)


def test_what_is_prepared_stays_out_of_a_pickle():
    X, y = mixed()
    clf = BayesClassifier().fit(X, y)
    row = X.row(0, named=True)
    decided = clf.decide(row)
    assert b"Scorer" not in pickle.dumps(clf)
    assert pickle.loads(pickle.dumps(clf)).decide(row) == decided
