"""Files as a dataset, labelled by one of their columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from minrisk.arrays import Ints
from minrisk.files import Batch, FileSlice, Table, find_column
from minrisk.table.data.amounts import amounts_in, label_codes
from minrisk.table.data.dataset import Chunk, Dataset, Partition, Progress, no_progress
from minrisk.table.data.row_roles import read_roles, role_columns


def dataset_of_files(
    table: Table,
    target: str,
    progress: Progress = no_progress,
    on_cluster: bool = False,
    weight: str | None = None,
    group: str | None = None,
    is_amount: bool = False,
) -> Dataset:
    """`weight` and `group` name the columns that hold each row's."""
    target = find_column(target, table.columns)
    weight, group = role_columns(table.columns, target, weight, group)
    kind, stretches = Dataset, list[Table | FileSlice]([table])
    if on_cluster:
        from minrisk.table.data.dask import DaskDataset

        kind, stretches = DaskDataset, [*table.parts()]
    return kind(
        [labelled_partition(stretch, target, weight, group, is_amount) for stretch in stretches],
        [column for column in table.columns if column != target],
        target,
        spelled=not is_amount,
        progress=progress,
        name=table.name,
        weight=weight,
        group=group,
        grouped=bool(group),
        target_markers=table.markers(target),
        amounts=partial(amounts_in, target) if is_amount else None,
    )


def labelled_partition(
    table: Table | FileSlice,
    target: str,
    weight: str = "",
    group: str = "",
    is_amount: bool = False,
) -> Partition:
    """The rows of a file, labelled by one of its columns."""
    return partial(_file_chunks, table, target, weight, group, is_amount)


def _file_chunks(
    table: Table | FileSlice, target: str, weight: str, group: str, is_amount: bool, whole: bool
) -> Iterator[Chunk]:
    needed = list(dict.fromkeys([target, *filter(None, (weight, group))]))
    for batch in table.batches(None if whole else needed):
        if is_amount:
            codes, labels = label_codes(amounts_in(target, batch)), [0]
        else:
            codes, levels = batch.levels(target)
            labels = levels.to_list()
        chunk = Chunk(partial(_load, batch, whole), codes, labels, done=batch.done)
        yield read_roles(chunk, batch, weight, group)


def _load(batch: Batch, whole: bool, positions: Ints | None) -> Batch:
    if whole:
        return batch if positions is None else batch.take(positions)
    return batch.full_rows(np.arange(len(batch)) if positions is None else positions)
