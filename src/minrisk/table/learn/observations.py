"""How many independent observations a table's rows are: for its folds, caps and intervals.

A row is one, unless it is in a group, is a copy, or has a weight that counts rows. `copies` tells
those apart for a fit, and its verdict on a sample stands here for the whole table.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, hashed, ratio
from minrisk.columns.identifiers import names_unit
from minrisk.decision.metrics import Weights
from minrisk.errors import MinriskError, counted, quoted
from minrisk.table.data.blocks import Block, as_batch, row_numbers, stacked
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.row_roles import NO_GROUP
from minrisk.table.data.sampling import ClassCounts, as_it_is
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import Labelled
from minrisk.table.learn.copies import row_hashes, with_amounts_as_cells, without_copies
from minrisk.table.learn.fit import schema_for

_SAMPLED_ROWS = 20_000  # of ten million rows that are all there twice, these hold twenty pairs
_SAMPLED_CELLS = 4_000_000  # 32 MB as numbers
_COPIED_SHARE = 0.02  # of a class; fewer copies move no figure by more than its margin
_FEWEST_COPIES = 5
_NEARLY_ALL = 0.9  # of a table of counts; a few lines may differ only in an ignored column
_FEWEST_IDENTIFIED = 10  # fewer values are a category's levels, whatever the column's name


@dataclass(frozen=True, eq=False)
class Observations:
    """By default, each row or group is one."""

    twins: Encoder | None = None  # where rows have copies: reads the cells that they share
    by_count: bool = False  # whether each weight is a count of independent rows
    warnings: Sequence[str] = ()  # of identifiers that repeat

    @classmethod
    def of(cls, dataset: Dataset, counts: ClassCounts, kinds: Mapping[str, str | None]) -> Self:
        """What a sample of the table shows. Given groups overrule it."""
        if dataset.grouped:
            return cls()
        size = min(_SAMPLED_ROWS, max(_SAMPLED_CELLS // max(len(dataset.columns), 1), 2_000))
        block, labels, weights = counts.draw(dataset, size)
        try:
            encoder = Encoder(schema_for(dataset, block, kinds), dataset.columns, dataset.named)
            rows, amounts = (
                encoder.encode(block)[0],
                dataset.amounts(block) if dataset.amounts else None,
            )
        except MinriskError:  # a fit of ours says it again, and another may read such a table
            return cls()
        data = with_amounts_as_cells(
            Labelled(rows, labels, weights, len(counts.classes), amounts=amounts)
        )
        labels, class_rows = data.labels, counts.rows.sum(axis=0)
        if dataset.amounts:
            class_rows = np.bincount(labels) * class_rows / len(labels)
        firsts = np.unique(row_hashes(data.rows) + labels.astype(np.uint64), return_index=True)[1]
        has_copies = len(firsts) < len(labels) and _has_copies(data, class_rows)
        by_count = len(firsts) > _NEARLY_ALL * len(labels) and _are_counts(data)
        distinct = block.take(np.sort(firsts)) if has_copies else block
        warnings = [_repeat_warning(distinct, n) for n in dataset.columns if names_unit(n)]
        return cls(encoder if has_copies else None, by_count, list(filter(None, warnings)))

    def groups(self, block: Block) -> Ints | None:
        """A number from 0 up for each row, which its copies share; None if no row has any."""
        if self.twins is None:
            return None
        return (row_hashes(self.twins.encode(block)[0]) >> np.uint64(2)).astype(np.int64)

    def weights(self, block: Block, values: Floats, groups: Ints | None) -> Weights:
        """What some rows count for, from the weights and groups that the table gives them."""
        if groups is None:
            return Weights.of(values, self.groups(block), self.by_count)
        return Weights.of(values, np.where(groups == NO_GROUP, hashed(row_numbers(block)), groups))

    def draw(self, dataset: Dataset, counts: ClassCounts, size: int) -> tuple[Block, Ints, Weights]:
        """The rows of `ClassCounts.draw`, with their classes and what they count for."""
        blocks, labels, values, groups = zip(*counts.draw_as(as_it_is, dataset, size), strict=True)
        block, given = stacked(blocks), np.concatenate(groups) if dataset.grouped else None
        return block, np.concatenate(labels), self.weights(block, np.concatenate(values), given)


def _has_copies(data: Labelled, class_rows: Ints) -> bool:
    """Whether most of some class's twins are copies, in a sample of classes of so many rows."""
    sizes = np.bincount(data.labels, minlength=data.classes).astype(float)
    distinct, units = without_copies(replace(data, weights=np.ones(len(data.labels))))
    extra = np.rint(distinct.weights * units[distinct.labels]) - 1
    is_one = np.isclose(distinct.own, distinct.weights)
    if not data.rows.texts and data.rows.numbers.shape[1] + len(data.rows.categories) == 1:
        is_one &= extra.min() > 0  # rounding alone gives one number twins, but not in every row
    copies, twins = (np.bincount(distinct.labels, n, data.classes) for n in (extra * is_one, extra))
    # A row's twin is in the sample only as often as any other row of its class.
    enough = np.maximum(_COPIED_SHARE * sizes * ratio(sizes, class_rows), _FEWEST_COPIES)
    return bool(((copies >= enough) & (2 * copies >= twins)).any())


def _are_counts(data: Labelled) -> bool:
    """Whether the weights are whole numbers, which a fit takes for as many observations."""
    if (data.weights % 1).any() or data.weights.max() <= 1:
        return False
    distinct, _ = without_copies(data)
    return bool((distinct.weights / distinct.own).sum() >= _NEARLY_ALL * data.weights.sum())


def _repeat_warning(sample: Block, column: str) -> str | None:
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
