"""What repeats in a table, and would flatter a model that was tested on the repeats of its rows.

Twins, which agree in every column that a model reads, are natural in a table of few categories.
There many more rows agree in all columns but one, and chance makes some agree in that one too.
Twins far beyond that number are copies. So are small sets of them where no row stands alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, mixed, ratio
from minrisk.columns.identifiers import names_unit
from minrisk.errors import counted, quoted
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.learn.copies import cell_hashes
from minrisk.table.learn.fit import schema_for

_SAMPLED_ROWS = 20_000  # of ten million rows that are all there twice, these hold twenty pairs
_SAMPLED_CELLS = 4_000_000  # 32 MB of keys
_BEYOND_CHANCE = 3  # columns that depend on each other make up to about twice the expected twins
_COPIED_SHARE = 0.02  # of a class; fewer copies move no figure by more than its margin
_FEWEST_PAIRS = 5
_FEWEST_DISTINCT = 30  # fewer distinct rows are the cells of a table of categories
_SMALL_SET = 5  # of twins. One large set, as of empty rows, has more pairs than all the small ones.
_DISTINCT = 0.9  # of the lines of a table of counts; a few may differ only in an ignored column
_DENSE = 0.1  # expected pairs of twins for each row, in a table that could be one of counts
_FEWEST_IDENTIFIED = 10  # fewer values are a category's levels, whatever the column's name


@dataclass(frozen=True, eq=False)
class Repeats:
    """What a sample shows."""

    encoder: Encoder
    copies: bool  # whether rows have twins that defy chance
    counts: bool  # whether each weight is a count of natural twins, and so of independent rows
    warnings: list[str]  # of identifiers that repeat

    @classmethod
    def of(cls, dataset: Dataset, counts: ClassCounts, kinds: Mapping[str, str | None]) -> Self:
        size = min(_SAMPLED_ROWS, max(_SAMPLED_CELLS // max(len(dataset.columns), 1), 2_000))
        drawn = counts.draw(dataset, size)
        schema = schema_for(dataset, drawn.block, kinds)
        encoder = Encoder(schema, dataset.columns, dataset.named)
        cells, texts = _cell_keys(encoder, drawn.block)
        keys = cells.sum(axis=0) + texts
        sizes = np.bincount(drawn.labels, minlength=len(counts.classes)).astype(float)
        copies = _has_copies(keys, cells, drawn.labels, ratio(sizes, counts.rows.sum(axis=0)))
        firsts = np.unique(keys + drawn.labels.astype(np.uint64), return_index=True)[1]
        whole = (drawn.weights % 1 == 0).all() and drawn.weights.max() > 1
        tabulated = (
            whole and not (dataset.grouped or copies) and len(firsts) > _DISTINCT * len(keys)
        )
        distinct = drawn.block.take(np.sort(firsts)) if copies else drawn.block
        names = [name for name in dataset.columns if names_unit(name)]
        return cls(
            encoder,
            copies,
            bool(tabulated and _pairs_by_chance(keys, cells) >= _DENSE * len(keys)),
            list(filter(None, (_repeated(distinct, name) for name in names))),
        )

    def keys(self, block: Block) -> Ints:
        """A number from 0 up for each row, which its twins share."""
        cells, texts = _cell_keys(self.encoder, block)
        return np.asarray((cells.sum(axis=0) + texts) >> np.uint64(2), dtype=np.int64)


def _cell_keys(encoder: Encoder, block: Block) -> tuple[Ints, Ints]:
    """Hashes that add up to a row's: [feature, row], and by row for all its texts together."""
    rows, _ = encoder.encode(block)
    cells = np.zeros(
        (rows.numbers.shape[1] + len(rows.categories) + len(rows.texts), len(rows)), np.uint64
    )
    for place, values in enumerate(cell_hashes(rows)):
        cells[place] = mixed(mixed(values) + np.uint64(place))  # swapped cells make another row
    first_text = len(cells) - len(rows.texts)
    return cells[:first_text], cells[first_text:].sum(axis=0)


def _has_copies(keys: Ints, cells: Ints, labels: Ints, sampled: Floats) -> bool:
    """`sampled` is the share of each class that these rows are."""
    _, firsts, sets, sizes = np.unique(keys + labels.astype(np.uint64), True, True, True)
    for k in np.flatnonzero(np.bincount(labels[firsts]) >= _FEWEST_DISTINCT):
        own = sizes[labels[firsts] == k]
        if own.min() > 1 and np.median(own) <= _SMALL_SET:
            return True
    for most in _SMALL_SET, len(keys):
        extra = np.bincount(labels[firsts], (sizes - 1) * (sizes <= most))
        # A row's twin is in the sample only as often as any other row of its class.
        enough = np.maximum(
            _COPIED_SHARE * np.bincount(labels) * sampled[: len(extra)], _FEWEST_PAIRS
        )
        rows = sizes[sets] <= most
        if (extra < enough).all() or len(np.unique(keys[rows])) < _FEWEST_DISTINCT:
            continue
        if _pairs(keys[rows]) > _BEYOND_CHANCE * _pairs_by_chance(keys[rows], cells[:, rows]):
            return True
    return False


def _pairs(keys: Ints) -> float:
    sizes = np.unique(keys, return_counts=True)[1]
    return float(sizes @ (sizes - 1) / 2)


def _pairs_by_chance(keys: Ints, cells: Ints) -> float:
    """The pairs that differ in one column alone, times the odds of agreeing in it, at its most."""
    twins, pairs, expected = _pairs(keys), len(keys) * (len(keys) - 1) / 2, [0.0]
    for column in cells:
        if (agreeing := _pairs(column)) < pairs:
            expected.append((_pairs(keys - column) - twins) * agreeing / (pairs - agreeing))
    return max(expected)


def _repeated(sample: Block, column: str) -> str | None:
    """A warning, if a column that is named like an identifier has values that repeat."""
    codes, _ = as_batch(sample, [column]).levels(column)
    sizes = np.bincount(codes[codes >= 0])
    distinct = int(np.count_nonzero(sizes))
    if distinct < _FEWEST_IDENTIFIED or sizes.sum() - distinct < _COPIED_SHARE * len(codes):
        return None
    return (
        f"The column {quoted(column)} looks like an identifier, but repeats: "
        f"{counted(sizes.sum(), 'row')} share {counted(distinct, 'value')}. If the model is to "
        "decide for new ones, these figures flatter it. Hold each out whole, with --group "
        "or groups=."
    )
