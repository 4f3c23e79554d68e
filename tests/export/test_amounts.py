"""An exported model of an amount decides as the model does."""

import warnings
from functools import cache

import numpy as np
import polars as pl
import pytest

from minrisk import BayesRegressor
from tests.amounts.data import sales


@cache
def fitted(kind):
    rows = sales(300)[0]
    if kind == "counts":  # with an atom, and with corrections for a new shop
        more = rows.filter(shop="south").with_columns(shop=pl.lit("pier"), sold=3 * pl.col("sold"))
        return BayesRegressor().fit(rows, "sold").partial_fit(more, "sold")
    noise = np.random.default_rng(0).normal(-30, 3, len(rows))
    return BayesRegressor().fit(rows.with_columns(pl.col("sold") + noise), "sold")


@pytest.mark.parametrize(
    ("kind", "costs"),
    [("counts", ("price-2.5", "heat/10", 6)), ("counts", ()), ("signed", (5, 1, 0.1))],
)
def test_an_export_decides_as_the_model_does(exported, kind, costs):
    reg = BayesRegressor(*costs)._adopt(fitted(kind)._model)
    rows = sales(60, 1)[0].drop("sold")
    rows[0, "price"], rows[1, "heat"], rows[2, "shop"], rows[3, "shop"] = None, -4, "pier", "moon"
    with warnings.catch_warnings(action="ignore"):
        expected = reg.decide(rows, on_error="skip").to_numpy()
    decisions, risks, others = exported(reg, rows)
    found = np.column_stack([np.array(decisions, float), risks, others])
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-6, nan_ok=True)
