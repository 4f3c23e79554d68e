"""Many columns of bare numerals at once, since in a wide table each call of Polars is the cost."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import polars as pl

from minrisk.arrays import Floats

_BARE = r"^(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+][0-9]+)?|NA|NaN|nan|)$"
_CELLS_AT_ONCE = 2**20


def bare_numerals(frame: pl.DataFrame, names: Sequence[str]) -> Iterator[tuple[str, Floats, bool]]:
    """The text columns with only cells such as `-12.5`: their values, and whether a point shows.

    >>> frame = pl.DataFrame({"a": ["1.5", None], "b": ["1", "007"], "c": ["NA", "2"]})
    >>> [(name, marked) for name, _, marked in bare_numerals(frame, frame.columns)]
    [('a', True), ('c', False)]
    """
    step = _CELLS_AT_ONCE // max(frame.height, 1) + 1
    for start in range(0, len(names), step):
        some = names[start : start + step]
        cells = pl.concat([frame.get_column(name) for name in some], rechunk=True).alias("")
        text = cells.fill_null("")
        bare, marked, values = (
            each.to_numpy().reshape(len(some), frame.height)
            for each in (
                text.str.contains(_BARE),
                text.str.contains(".", literal=True),
                cells.cast(pl.Float64, strict=False),
            )
        )
        read = bare.all(axis=1) & np.isfinite(values).any(axis=1) & ~np.isinf(values).any(axis=1)
        yield from compress(zip(some, values, map(bool, marked.sum(axis=1)), strict=True), read)
