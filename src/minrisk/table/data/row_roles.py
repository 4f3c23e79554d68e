"""Each row's weight and group, from a column of the table or from values beside it."""

from collections.abc import Iterator, Sequence
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.columns.python import objects_as_cells
from minrisk.errors import MinriskError, quoted
from minrisk.files import Batch, find_column
from minrisk.table.data.blocks import as_batch
from minrisk.table.data.dataset import Chunk, Partition
from minrisk.table.data.labels import level_key

NO_GROUP = -1  # of a row whose group is missing, and which stands alone


def role_columns(columns: Sequence[str], target: str, weight: Any, group: Any) -> tuple[str, str]:
    """The columns that a `weight` and a `group` name; empty for one that is no name."""
    names = [
        find_column(name, columns) if isinstance(name, str) else "" for name in (weight, group)
    ]
    if target and target in names:
        raise MinriskError(f"The target {quoted(target)} cannot also be the weight or the group.")
    return names[0], names[1]


def with_role_columns(
    partition: Partition, weight: str, group: str, whole: bool
) -> Iterator[Chunk]:
    """A partition's chunks, with the weights and groups of those columns that are named."""
    for chunk in partition(whole):
        yield (
            read_roles(chunk, as_batch(chunk.load(None), []), weight, group)
            if weight or group
            else chunk
        )


def read_roles(chunk: Chunk, batch: Batch, weight: str, group: str) -> Chunk:
    """The chunk, with the weights and groups that its cells hold."""
    return chunk.with_roles(
        _weights_in(batch, weight, chunk.codes >= 0) if weight else chunk.weights,
        groups_in(batch, group) if group else chunk.groups,
    )


def _weights_in(batch: Batch, column: str, needed: np.ndarray) -> Floats:
    """A column of weights. A row that is not `needed`, as it has no label, may go without."""
    weights, _ = batch.numbers(column)
    wrong = ~np.isfinite(weights) | (weights < 0)
    batch.refuse(wrong & needed, column, "a weight must be a number, 0 or more")
    return np.where(wrong, 1, weights)


def groups_in(batch: Batch, column: str) -> Ints:
    """A number for each row's group, which is the same in any chunk and on any machine.

    Two groups in four billion share one, and are then only held out together.
    """
    codes, names = batch.levels(column)
    keys = [crc32(level_key(name).encode()) for name in names]
    return np.array([*keys, NO_GROUP], dtype=np.int64)[codes]


def checked_weights(weights: Any, size: int) -> Floats | None:
    if weights is None:
        return None
    values = np.asarray(weights, dtype=float)
    values = np.full(size, values) if values.ndim == 0 else np.require(values, None, ["C", "W"])
    if values.shape != (size,):
        raise MinriskError(f"Expected {size:,} sample weights, but their shape is {values.shape}.")
    if len(wrong := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise MinriskError(
            f"The sample weight of row {wrong[0]} is {values[wrong[0]]}; it must be 0 or more."
        )
    return values


def checked_groups(groups: Any, size: int) -> Ints | None:
    if groups is None:
        return None
    return groups_in(Batch(cells_beside(groups, size, "group").to_frame("groups")), "groups")


def cells_beside(given: Any, size: int, noun: str) -> pl.Series:
    """Values that stand beside a table of so many rows, each of which names a `noun`."""
    if not isinstance(given, pl.Series):
        values = np.asarray(given)
        if values.ndim != 1:
            raise MinriskError(
                f"Expected a {noun} for each row, but their shape is {values.shape}."
            )
        given = pl.Series(values) if values.dtype.kind in "biuf" else objects_as_cells([*values])
    if len(given) != size:
        raise MinriskError(f"X has {size:,} rows, but there are {len(given):,} {noun}s.")
    return pl.Series(given)
