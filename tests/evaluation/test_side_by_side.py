"""Folds that share one encoding of the table, and are fitted in threads."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from minrisk import BayesClassifier, MinriskWarning, compiled, evaluate
from minrisk.table import api
from minrisk.table.data.frames import dataset_of
from minrisk.table.features.encoder import Encoder
from minrisk.table.settings import DecideSettings, EvaluateSettings, FitSettings
from tests.table.test_bags import table

ROWS = table(240).drop("id").with_columns(weight=np.linspace(0.5, 2, 240), shop=np.arange(240) % 40)


@pytest.mark.parametrize(
    ("parameters", "roles"),
    [
        ({"model": "counts"}, {"groups": "shop"}),
        ({"model": "gaussian"}, {"sample_weight": "weight"}),
        ({"model": "scorecard"}, {}),
        ({"model": "naive", "bags": 3, "max_error": {"yes": 0.2}}, {}),
    ],
)
def test_each_fold_gets_the_fit_of_its_own_rows(tmp_path, parameters, roles):
    rows = ROWS.with_columns(y=pl.when(pl.col("z") < 2).then("y"))  # a few have no label
    clf, path = BayesClassifier(**parameters), tmp_path / "held.parquet"
    with pytest.warns(MinriskWarning, match="no label"):
        evaluate(clf, rows, "y", folds=2, predictions=path, **roles)
    for tested, others in zip(
        folds := pl.read_parquet(path).partition_by("fold"), folds[::-1], strict=True
    ):
        decided = clf.fit(others.select(ROWS.columns), "y", **roles).decide(tested)
        assert_allclose(tested["p_yes"], decided["p_yes"], atol=1e-9)
        assert tested["decision"].equals(decided["decision"])


def test_more_folds_encode_no_more_rows(monkeypatch):
    sizes, encode = [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, block: sizes.append(len(block)) or encode(self, block)
    )

    def encoded(folds):
        sizes.clear()
        settings = EvaluateSettings(folds, curves=False)
        api.evaluate_one(dataset_of(ROWS, "y"), FitSettings("naive"), DecideSettings(), settings)
        return sum(sizes)

    assert encoded(10) == encoded(2)


def test_the_figures_do_not_depend_on_the_cores(monkeypatch):
    found = []
    for cores in 1, 3:
        monkeypatch.setattr(compiled, "cores", lambda cores=cores: cores)
        found.append(evaluate(BayesClassifier(), ROWS, "y", folds=3).to_dict())
    assert found[0] == found[1]
