"""The rows that a model is planned on: as many of a table's as fit a bound on memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.data.amounts import Reader
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.row_roles import groups_in
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.rows import Features, Labelled
from minrisk.table.model.hyperparameters import Sampling

Grouping = Callable[[Block], Ints | None]

# What planning holds at its peak: the features twice over, their bins, and scores by class.
_BYTES_A_ROW, _BYTES_A_FEATURE, _BYTES_A_WORD, _BYTES_A_CLASS = 50, 20, 40, 20


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows of a table, as features, in its order."""

    data: Labelled
    groups: Ints | None
    numbers: Ints  # of the rows in their table; or, if they have groups, those again
    invalid: InvalidCells
    length: int  # of the table
    room: int  # how many such rows can be planned on

    @property
    def is_whole(self) -> bool:
        return len(self.numbers) == self.length

    @property
    def fits_at_once(self) -> int:
        """How many fits of these rows the bound on memory allows side by side."""
        return max(self.room // len(self.numbers), 1)

    def with_weights(self, weights: Floats) -> Self:
        """The rows with other weights, as a table of their own. One of weight 0 is no row."""
        kept, data = np.flatnonzero(weights > 0), self.data
        return replace(
            self,
            data=Labelled(data.rows.take(kept), data.labels[kept], weights[kept], data.classes),
            groups=None if self.groups is None else self.groups[kept],
            numbers=self.numbers[kept],
            length=len(kept),
        )


def rows_to_read(dataset: Dataset, wanted: int, sampling: Sampling) -> int:
    """How many rows a first sample has, whose cells are all held: fewer of a wide table."""
    affordable = sampling.cells_for_kinds // max(len(dataset.columns), 1)
    return min(wanted, max(affordable, sampling.min_rows))


def rows_that_fit(some: Labelled, max_bytes: int) -> int:
    """How many rows like these can be planned on."""
    rows = some.rows
    words = sum(bags.present.nnz for bags in rows.texts) / len(rows)
    features = rows.numbers.shape[1] + len(rows.categories) + len(rows.texts)
    row = _BYTES_A_ROW + _BYTES_A_FEATURE * features + _BYTES_A_WORD * words
    return int(max_bytes / (row + _BYTES_A_CLASS * some.classes))


def draw(
    dataset: Dataset,
    counts: ClassCounts,
    encoder: Encoder,
    size: int,
    group: Grouping | None = None,
) -> tuple[Labelled, Ints | None, InvalidCells]:
    """About `size` rows, their groups (the dataset's, or else by `group`) and invalid cells.

    Each chunk is encoded as it comes, since cells take more room than features.
    """
    read = partial(_read, encoder, dataset.amounts, group)
    found, labels, weights, groups = zip(*counts.draw_as(read, dataset, size), strict=True)
    rows, invalid, amounts, by_column = zip(*found, strict=True)
    data = Labelled(
        Features.stacked(rows),
        np.concatenate(labels),
        np.concatenate(weights),
        len(counts.classes),
        amounts=_joined(amounts),
    )
    return data, _joined(groups if dataset.grouped else by_column), reduce(add, invalid)


def groups_by(block: Block, column: str | None) -> Ints | None:
    """Each row's group by a column, if one is named."""
    return groups_in(as_batch(block, [column]), column) if column else None


def _read(
    encoder: Encoder, amounts: Reader | None, group: Grouping | None, block: Block
) -> tuple[Features, InvalidCells, Floats | None, Ints | None]:
    rows, invalid = encoder.encode(block)
    return rows, invalid, amounts(block) if amounts else None, group(block) if group else None


def _joined(chunks: tuple[Any, ...]) -> Any:
    return None if chunks[0] is None else np.concatenate(chunks)
