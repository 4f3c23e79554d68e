"""Deciding a table's files on a cluster."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.atomic import filling
from minrisk.files import FileSlice, Table
from minrisk.table.data.dask import stream
from minrisk.table.data.dataset import Progress
from minrisk.table.decide.added import AnyAnnotator, PolicyAnnotator, dealt, has_limits
from minrisk.table.decide.output import Annotated, annotated, stream_options, write
from minrisk.table.monitor.drift import Drift

Part: TypeAlias = tuple[FileSlice, Ints | None]  # with what its rows were allotted, under limits


def write_on_cluster(
    annotator: AnyAnnotator, table: Table, path: str | None, progress: Progress
) -> Drift:
    """A path that ends in a slash is a folder, for a file from each part."""
    parts = _parts(annotator, table, progress)
    if path is not None and path.endswith(("/", os.sep)):
        return _write_by_workers(annotator, table, parts, path, progress)
    return write(_annotated_by_workers(annotator, table, parts), table, path, progress)


def _parts(annotator: AnyAnnotator, table: Table, progress: Progress) -> list[Part]:
    """Under limits, the workers find the options first, and this process allots the actions."""
    parts, sizes = table.parts(), []
    if not has_limits(annotator):
        return [(part, None) for part in parts]

    def blocks() -> Iterator[tuple[Floats, Ints]]:
        for found in stream(partial(_options_of_part, annotator), parts):
            sizes.append(sum(options.shape[1] for options, _ in found))
            yield from found
            progress("Pricing the limits", len(sizes) / len(parts))

    allotted = annotator.allot(blocks())
    return [(part, own) for part, (_, own) in zip(parts, dealt(sizes, int, allotted), strict=True)]


def _annotated_by_workers(
    annotator: AnyAnnotator, table: Table, parts: list[Part]
) -> Iterator[Annotated]:
    """Only the added columns come back; this process reads the rows again to write them."""
    results = chain.from_iterable(stream(partial(_annotate_part, annotator), parts))
    for batch in table.batches():
        yield batch, *(next(results) if len(batch) else annotator(batch))


def _write_by_workers(
    annotator: AnyAnnotator, table: Table, parts: list[Part], folder: str, progress: Progress
) -> Drift:
    """Each worker writes its own parts. The folder appears only once all are there."""
    extension = table.style.format
    _, drift = annotator(next(table.batches()).take([]))
    with filling(folder) as draft:
        paths = [os.path.join(draft, f"part-{n:06}.{extension}") for n in range(len(parts))]
        work = partial(_write_part, annotator, table)
        for done, found in enumerate(stream(work, zip(parts, paths, strict=True)), 1):
            drift = drift if found is None else drift + found
            progress("Deciding", done / len(parts))
    return drift


def _options_of_part(annotator: PolicyAnnotator[Any], part: FileSlice) -> list[tuple[Floats, Ints]]:
    return list(stream_options(annotator, part.batches()))


def _annotate_part(annotator: AnyAnnotator, part: Part) -> list[tuple[pl.DataFrame, Drift]]:
    return [annotator(*task) for task in dealt(part[0].batches(), len, part[1])]


def _write_part(annotator: AnyAnnotator, like: Table, task: tuple[Part, str]) -> Drift | None:
    (part, allotted), path = task
    rows = annotated(annotator, part.batches(), allotted)
    first = next(rows, None)
    return first and write(chain([first], rows), like, path)
