"""Dividing rows into a few segments by one column, such as a region or an age."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.metrics import MISSING, OTHER
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.labels import level_key
from minrisk.table.data.ordering import Ordering

SAMPLED_ROWS = 50_000  # a level with one row in ten thousand is then all but sure to be among them
_MOST_LEVELS = 60  # every state of a large country
_MOST_NUMBERS = 24  # the hours of a day; more distinct numbers are measurements
_BANDS = 5


@dataclass(frozen=True, eq=False)
class Segmenter:
    """`places` numbers each row's segment, in the order in which the segments are shown."""

    column: str
    places: Callable[[Block], Ints]
    name: Callable[[int], str]

    @classmethod
    def of(cls, sample: Block, column: str, category: bool = False) -> Self:
        """The commonest levels or, for many numbers or dates that are no `category`, fifths."""
        codes, levels = as_batch(sample, [column]).levels(column)
        if len(levels) > _MOST_NUMBERS and not category:
            ordering = Ordering.of(sample, column)
            values = ordering.read(sample)
            known = values[~np.isnan(values)]
            if len(known) > np.count_nonzero(codes >= 0) / 2:
                names, cuts = _bands(ordering, known)
                return cls(column, partial(_by_band, ordering, cuts), names.__getitem__)
        rows = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
        sizes, spelled = Counter[str](), dict[str, str]()
        for size, name in sorted(zip(rows, levels, strict=True), reverse=True):
            sizes[level_key(name)] += size
            spelled.setdefault(level_key(name), name)
        keys = sorted((key for key, _ in sizes.most_common(_MOST_LEVELS)), key=_natural)
        names = [*(spelled[key] for key in keys), OTHER, MISSING]
        places = {key: place for place, key in enumerate(keys)}
        return cls(column, partial(_by_level, column, places), names.__getitem__)


def _natural(key: str) -> tuple[int, str]:
    """2 before 10."""
    return len(key) * key.isdigit(), key


def _by_level(column: str, places: dict[str, int], block: Block) -> Ints:
    codes, levels = as_batch(block, [column]).levels(column)
    found = [places.get(level_key(name), len(places)) for name in levels]
    return np.array([*found, len(places) + 1])[codes]


def _bands(ordering: Ordering, values: Floats) -> tuple[list[str], Floats]:
    """The names of about five bands of equal size, and the cuts between them."""
    cuts = np.unique(np.quantile(values, np.arange(1, _BANDS) / _BANDS, method="higher"))
    if len(above := cuts[cuts > values.min()]) == 0:  # as where most amounts are 0
        above = np.unique(values)[1:2] if np.ptp(values) else cuts
    ends = [ordering.spell(cut) for cut in above]
    below = "before" if ordering.dated else "under"
    between = [f"{low} to {below} {high}" for low, high in pairwise(ends)]
    names = [f"{below} {ends[0]}", *between, f"from {ends[-1]}", MISSING]
    return names, above


def _by_band(ordering: Ordering, cuts: Floats, block: Block) -> Ints:
    values = ordering.read(block)
    return np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values, side="right"))
