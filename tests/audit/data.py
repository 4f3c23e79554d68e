"""Seeded applications, whose classes and columns can be changed at will."""

import numpy as np
import polars as pl

from minrisk import Loss

LOSS = Loss({"bad": {"good": 5}})
CHANGES = {
    "older": ("age", pl.col("age") + 15),
    "inflated": ("amount", pl.col("amount") * 1.3),
    "blank": ("amount", pl.lit(None, pl.Float64)),
    "constant": ("age", pl.lit(40)),
    "blank level": ("home", pl.lit(None, pl.String)),
    "constant level": ("home", pl.lit("rent")),
}


def applications(rows=1000, seed=1, bad=0.3):
    random = np.random.default_rng(seed)
    y = random.random(rows) < bad
    homes = np.array(["own", "rent", "family"])
    return pl.DataFrame(
        {
            "age": np.rint(random.normal(44 - 8 * y, 10)).astype(int),
            "amount": np.round(random.lognormal(8 + 0.5 * y, 0.5), 2),
            "score": np.where(random.random(rows) < 0.1, np.nan, random.normal(-1.0 * y)),
            "home": homes[random.binomial(2, 0.25 + 0.3 * y)],
            "applied": np.datetime64("2024-01-01") + random.integers(0, 182, rows),
            "outcome": np.where(y, "bad", "good"),
        }
    ).fill_nan(None)


def changed(rows, change):
    column, cells = CHANGES[change]
    return column, rows.with_columns(cells.alias(column))
