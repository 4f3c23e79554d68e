"""What scikit-learn's `X` and `y` may be, as a dataset to learn from or as blocks to decide."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import polars as pl
from narwhals import dependencies as backends

from minrisk.arrays import Floats, Ints
from minrisk.compiled import stream_in_threads
from minrisk.errors import MinriskError, quoted
from minrisk.files import Batch, Table, find_column
from minrisk.table.data.amounts import Reader, amounts_beside, amounts_in, with_amounts
from minrisk.table.data.blocks import Block, slices
from minrisk.table.data.dataset import Chunk, Dataset, Partition
from minrisk.table.data.in_memory import InMemory, Labels, in_memory
from minrisk.table.data.row_roles import (
    checked_groups,
    checked_weights,
    role_columns,
    with_role_columns,
)

T = TypeVar("T")

_LAZY_ROWS_AT_ONCE = 2**17  # as many as the longest block of a frame in memory


def is_lazy(table: Any) -> bool:
    return isinstance(table, pl.LazyFrame) or backends.is_dask_dataframe(table)


def header(table: Any) -> InMemory:
    """A table's columns; for files or a lazy frame, with no rows."""
    if isinstance(table, Table):
        return in_memory(pl.DataFrame(schema=table.columns))
    if isinstance(table, pl.LazyFrame):
        return in_memory(pl.DataFrame(schema=table.collect_schema()))
    return in_memory(table._meta if is_lazy(table) else table)


def height(table: Any) -> int:
    """How many rows a Polars LazyFrame has, or a table in memory."""
    if isinstance(table, pl.LazyFrame):
        return int(table.select(pl.len()).collect(engine="streaming").item())
    return in_memory(table).size


def map_blocks(
    work: Callable[[Block], T],
    table: Any,
    most_rows: int,
    progress: Callable[[float], None] | None = None,
) -> Iterator[T]:
    """`work` on a table's blocks of rows, in order, on all cores. Files report progress."""
    if isinstance(table, Batch):
        return stream_in_threads(work, slices(table, most_rows))
    if isinstance(table, Table):
        return stream_in_threads(work, _file_blocks(table, most_rows, progress))
    spans = ((part, span) for part in _eager_parts(table) for span in part.spans(most_rows))
    return stream_in_threads(lambda where: work(where[0].cut(where[1])), spans)


def _file_blocks(
    table: Table, size: int, progress: Callable[[float], None] | None
) -> Iterator[Block]:
    for batch in table.batches():
        yield from slices(batch, size)
        if progress:
            progress(batch.done)


def _eager_parts(table: Any) -> Iterable[InMemory]:
    """A table's rows, one stretch in memory after another."""
    if isinstance(table, pl.LazyFrame):
        return (in_memory(frame, rows.start) for frame, rows in _collect_batches(table))
    if is_lazy(table):
        return (in_memory(part.compute()) for part in table.partitions)
    return [in_memory(table)]


def _collect_batches(table: pl.LazyFrame) -> Iterator[tuple[pl.DataFrame, slice]]:
    """A lazy frame's batches, each with its place among the rows."""
    start = 0
    for frame in table.collect_batches(chunk_size=_LAZY_ROWS_AT_ONCE):
        yield frame, slice(start, start := start + frame.height)


def dataset_of(
    table: Any, y: Any, weights: Any = None, groups: Any = None, is_amount: bool = False
) -> Dataset:
    """`y`, `weights` and `groups` each hold their values, or name the column that does."""
    head = header(table)
    for name, given in (("y", y), ("sample_weight", weights), ("groups", groups)):
        if isinstance(given, str) and not head.named:
            raise MinriskError(
                f"{name} is {quoted(given)}, but X's columns have no names. Give the "
                f"{'labels' if name == 'y' else 'values'}."
            )
    target = find_column(y, head.columns) if isinstance(y, str) else ""
    columns = [column for column in head.columns if column != target]
    weight, group = role_columns(head.columns, target, weights, groups)
    amounts = _amount_reader(table, y, target) if is_amount else None
    beside = (
        None if amounts else target or y,
        None if weight else weights,
        None if group else groups,
    )
    if backends.is_dask_dataframe(table):
        from minrisk.table.data.dask import DaskDataset, labelled_partitions

        label = partial(_with_columns, labelled, amounts, weight, group)
        dataset: Dataset = DaskDataset(labelled_partitions(label, table, *beside), columns)
    else:
        label = partial(
            _with_columns, _lazy_partition if is_lazy(table) else labelled, amounts, weight, group
        )
        dataset = Dataset([label(table, *beside)], columns, numeric=head.numeric)
    return replace(
        dataset,
        target=target,
        named=head.named,
        weight=weight,
        group=group,
        grouped=groups is not None,
        amounts=amounts,
    )


def _amount_reader(table: Any, y: Any, target: str) -> Reader:
    if target:
        return partial(amounts_in, target)
    if backends.is_dask_dataframe(table):
        raise MinriskError("With a Dask DataFrame, y must name the column that holds the amounts.")
    return amounts_beside(y, height(table))


def _with_columns(
    label: Callable[..., Partition], amounts: Reader | None, weight: str, group: str, *table: Any
) -> Partition:
    partition = partial(with_amounts, amounts, label(*table)) if amounts else label(*table)
    return partial(with_role_columns, partition, weight, group)


def labelled(table: Any, y: Any, weights: Any, groups: Any) -> Partition:
    """A table in memory, with its labels, weights and groups. With no `y`, all have one label."""
    rows = in_memory(table)
    y = np.zeros(rows.size, np.int8) if y is None else y
    labels = Labels.of(_column(table, y) if isinstance(y, str) else y)
    _check_length(len(labels.codes), rows.size)
    roles = checked_weights(weights, rows.size), checked_groups(groups, rows.size)
    return partial(rows.chunks, labels, *roles)


def _column(table: Any, name: str) -> Any:
    """One column by its name, which for pandas is the text of its label."""
    if backends.is_pandas_dataframe(table):
        return table.iloc[:, [*map(str, table.columns)].index(name)]
    return table[name]


def _lazy_partition(table: pl.LazyFrame, y: Any, weights: Any, groups: Any) -> Partition:
    labels = y if isinstance(y, str | None) else Labels.of(y)
    if isinstance(labels, Labels) or weights is not None or groups is not None:
        size = height(table)
        weights, groups = checked_weights(weights, size), checked_groups(groups, size)
        if isinstance(labels, Labels):
            _check_length(len(labels.codes), size)
    return partial(_lazy_chunks, table, labels, weights, groups)


def _lazy_chunks(
    table: pl.LazyFrame,
    y: Labels | str | None,
    weights: Floats | None,
    groups: Ints | None,
    whole: bool,
) -> Iterator[Chunk]:
    for frame, rows in _collect_batches(table):
        if isinstance(y, Labels):
            own = replace(y, codes=y.codes[rows])
        else:
            own = Labels.of(np.zeros(frame.height, np.int8) if y is None else frame[y])
        shares = None if weights is None else weights[rows]
        yield from in_memory(frame, rows.start).chunks(
            own, shares, None if groups is None else groups[rows]
        )


def _check_length(labels: int, rows: int) -> None:
    if labels != rows:
        raise MinriskError(f"X has {rows:,} rows, but y has {labels:,} labels.")
