"""Files as a dataset, labelled by one of their columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from minrisk.arrays import Ints
from minrisk.files import Batch, FileSlice, Table, find_column
from minrisk.table.data.dataset import Chunk, Dataset, Partition, Progress, no_progress


def dataset_of_files(
    table: Table, target: str, progress: Progress = no_progress, on_cluster: bool = False
) -> Dataset:
    target = find_column(target, table.columns)
    columns = [column for column in table.columns if column != target]
    kind, parts = Dataset, [labelled_partition(table, target)]
    if on_cluster:
        from minrisk.table.data.dask import DaskDataset

        kind, parts = DaskDataset, [labelled_partition(part, target) for part in table.parts()]
    return kind(parts, columns, target, spelled=True, progress=progress, name=table.name)


def labelled_partition(table: Table | FileSlice, target: str) -> Partition:
    """The rows of a file, labelled by one of its columns."""
    return partial(_file_chunks, table, target)


def _file_chunks(table: Table | FileSlice, target: str, whole: bool) -> Iterator[Chunk]:
    for batch in table.batches(None if whole else [target]):
        codes, labels = batch.levels(target)
        yield Chunk(partial(_load, batch, whole), codes, labels.to_list(), done=batch.done)


def _load(batch: Batch, whole: bool, positions: Ints | None) -> Batch:
    if whole:
        return batch if positions is None else batch.take(positions)
    return batch.full_rows(np.arange(len(batch)) if positions is None else positions)
