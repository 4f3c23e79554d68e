"""The one sample of rows that stream past."""

import numpy as np
import pytest

from minrisk.table.data.blocks import Matrix
from minrisk.table.data.row_sample import LowestRows


@pytest.mark.parametrize("size", [50, 400, 1_000, None])
def test_the_lowest_rows_can_be_had_in_the_order_in_which_they_came(size):
    keys, sample = np.random.default_rng(1).random(1_000), LowestRows(size)
    for some in np.array_split(np.arange(1_000), 7):
        sample.add(Matrix(some[:, None].astype(float), range(len(some))), keys[some])
    lowest = np.argsort(keys)[:size]
    assert sample.seen == 1_000
    assert sample.lowest()[0].values[:, 0].tolist() == lowest.tolist()
    assert sample.as_added().values[:, 0].tolist() == sorted(lowest)
