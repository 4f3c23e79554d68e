"""An amount in place of a class. Every row that has one gets the same label."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import MinriskError, quoted
from minrisk.files import Batch
from minrisk.table.data.blocks import Block, as_batch, row_numbers
from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.data.dataset import Chunk, Partition
from minrisk.table.data.row_roles import cells_beside

Reader: TypeAlias = Callable[[Block], Floats]


def amounts_in(column: str, block: Block) -> Floats:
    """A column's amounts, with NaN for an empty cell. Any other that is no number is refused."""
    batch = as_batch(block, [column])
    amounts, unfit = batch.numbers(column)
    if len(wrong := np.union1d(unfit, np.flatnonzero(abs(amounts) > LARGEST_NUMBER))):
        first = batch.take(wrong[:1].astype(int))
        raise MinriskError(
            f"{first.where(0)}, column {quoted(column)}: an amount must be a number, but this is "
            f"{quoted(first.texts(column)[0])}. Mend the cell or, to leave its row out, empty it "
            "or name its marker with --missing-in."
        )
    return amounts.astype(float)


def amounts_beside(values: Any, size: int) -> Reader:
    """A reader of the amounts that stand beside a table of so many rows."""
    cells = Batch(cells_beside(values, size, "amount").to_frame("y"))
    return partial(_at_rows, amounts_in("y", cells))


def _at_rows(amounts: Floats, block: Block) -> Floats:
    return amounts[row_numbers(block)]


def label_codes(amounts: Floats) -> Ints:
    """0 for each row that has an amount, and -1 for any other."""
    return -np.isnan(amounts).astype(np.int32)


def with_amounts(read: Reader, partition: Partition, whole: bool) -> Iterator[Chunk]:
    """A partition's chunks, in which only the rows that have an amount keep their label."""
    for chunk in partition(whole):
        yield replace(chunk, codes=label_codes(read(chunk.load(None))))
