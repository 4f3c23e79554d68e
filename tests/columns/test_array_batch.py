"""A pandas frame read without Polars, against the same cells read through it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk.columns import batch as batches
from minrisk.columns.array_batch import ArrayBatch
from minrisk.columns.batch import Batch
from minrisk.columns.notation import Notation
from minrisk.table.features.rows import Levels

CELLS = st.sampled_from(
    [*"a B7 007 12 NA nan True FALSE yes no é n/a 1,5 1.50 2,000 -3 5km 1:30 3/4/2024".split(), ""]
) | st.sampled_from([" a", "a b", "e\u0301", "USD 5", None])
NOTATIONS = st.sampled_from(
    [Notation(), Notation(","), Notation(".", booleans=("no", "yes")), Notation(missing=("12",))]
)


def both(array, notation):
    quick = ArrayBatch({"x": array}, np.arange(len(array)))
    return (each.following({"x": notation}) for each in (quick, Batch(quick.frame)))


def read(batch):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        codes, names, spelled = batch.spelled_levels("x")
        batch.check_na("x")
        texts = batch.texts("x", np.arange(len(batch))[::-2]).to_list()
        found = codes.tolist(), names, Levels(codes, names, spelled).spellings(), texts
        return *found, batch.notation("x"), [str(each.message) for each in said]


@given(st.lists(CELLS, min_size=1, max_size=5), st.integers(0, 1), NOTATIONS)
def test_declared_levels_read_as_through_polars(cells, unused, notation):
    quick, usual = both(pd.Categorical(cells)[unused:], notation)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_FEW_ROWS", -1)
        expected = read(usual)
    assert read(quick) == read(usual) == expected


@pytest.mark.parametrize("notation", [Notation(), Notation(missing=("12",))])
@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ([1.5, np.nan, 12], "float32"),
        ([np.inf, 12], "float64"),
        ([12, None], "Int64"),
        ([12, 2**63], "uint64"),
        ([True, None], "boolean"),
        ([True, False], "bool"),
        ([pd.Interval(0, 1)], "interval"),
        ([0.0, 12.0], "Sparse[float]"),
        ([3, 12], "category"),
    ],
)
def test_numbers_read_as_through_polars(cells, dtype, notation):
    quick, usual = both(pd.Series(cells, dtype=dtype).array, notation)
    np.testing.assert_equal(quick.numbers("x"), usual.numbers("x"))
    assert quick.notation("x") == usual.notation("x")
    last = np.array([len(cells) - 1])
    assert quick.texts("x", last).to_list() == usual.texts("x").to_list()[-1:]
    assert quick.dtype("x").is_numeric() == usual.dtype("x").is_numeric()
