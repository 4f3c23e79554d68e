"""Deciding a table's files on a cluster."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import chain

import polars as pl

from minrisk.atomic import filling
from minrisk.files import FileSlice, Table
from minrisk.table.data.dask import stream
from minrisk.table.data.dataset import Progress
from minrisk.table.predict.annotate import Annotator
from minrisk.table.predict.drift import Drift
from minrisk.table.predict.output import Annotated, annotated, write


def write_on_cluster(
    annotator: Annotator, table: Table, path: str | None, progress: Progress
) -> Drift:
    """A path that ends in a slash is a folder, for a file from each part."""
    if path is not None and path.endswith(("/", os.sep)):
        return _write_by_workers(annotator, table, path, progress)
    return write(_annotated_by_workers(annotator, table), table, path, progress)


def _annotated_by_workers(annotator: Annotator, table: Table) -> Iterator[Annotated]:
    """Only the added columns come back; this process reads the rows again to write them."""
    results = chain.from_iterable(stream(partial(_annotate_part, annotator), table.parts()))
    for batch in table.batches():
        yield batch, *(next(results) if len(batch) else annotator(batch))


def _write_by_workers(annotator: Annotator, table: Table, folder: str, progress: Progress) -> Drift:
    """Each worker writes its own parts. The folder appears only once all are there."""
    parts, extension = table.parts(), table.style.format
    _, drift = annotator(next(table.batches()).take([]))
    with filling(folder) as draft:
        paths = [os.path.join(draft, f"part-{n:06}.{extension}") for n in range(len(parts))]
        work = partial(_write_part, annotator, table)
        for done, found in enumerate(stream(work, zip(parts, paths, strict=True)), 1):
            drift = drift if found is None else drift + found
            progress("Deciding", done / len(parts))
    return drift


def _annotate_part(annotator: Annotator, part: FileSlice) -> list[tuple[pl.DataFrame, Drift]]:
    return [annotator(batch) for batch in part.batches()]


def _write_part(annotator: Annotator, like: Table, task: tuple[FileSlice, str]) -> Drift | None:
    part, path = task
    rows = annotated(annotator, part.batches())
    first = next(rows, None)
    return first and write(chain([first], rows), like, path)
