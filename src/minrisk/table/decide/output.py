"""Writing a table out again with its decisions, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, TypeAlias

import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.compiled import stream_in_threads
from minrisk.errors import listed, quoted, warn
from minrisk.files import Batch, Table, write_table
from minrisk.table.data.dataset import Progress, no_progress
from minrisk.table.decide.added import AnyAnnotator, PolicyAnnotator, dealt, has_limits
from minrisk.table.monitor.drift import Drift

Annotated: TypeAlias = tuple[Batch, pl.DataFrame, Drift]

_ADDED_AT_ONCE = 2**20  # cells: with many classes, a batch's added columns dwarf its own


def write_here(
    annotator: AnyAnnotator, table: Table, path: str | None, progress: Progress
) -> Drift:
    """Limits take a pass of their own, before the one that writes."""
    allotted = None
    if has_limits(annotator):
        allotted = annotator.allot(stream_options(annotator, table.batches(), progress))
    return write(annotated(annotator, table.batches(), allotted), table, path, progress)


def stream_options(
    annotator: PolicyAnnotator[Any], batches: Iterable[Batch], progress: Progress = no_progress
) -> Iterator[tuple[Floats, Ints]]:
    for done, options in stream_in_threads(lambda b: (b.done, annotator.block_options(b)), batches):
        yield from options
        progress("Pricing the limits", done)


def annotated(
    annotator: AnyAnnotator, batches: Iterable[Batch], allotted: Ints | None = None
) -> Iterator[Annotated]:
    """Each batch with its added columns, in order, worked out on all cores."""
    most = max(_ADDED_AT_ONCE // len(annotator.names), 1)
    parts = (part for batch in batches for part in batch.stretches(most))
    return stream_in_threads(lambda task: (task[0], *annotator(*task)), dealt(parts, len, allotted))


def make_room(annotator: AnyAnnotator, table: Table) -> None:
    """Rename the added columns, where the table has their names already."""
    annotator.names = free_names(annotator.names, table.columns, table.name)


def free_names(names: list[str], columns: Sequence[str], table: str) -> list[str]:
    """The `names`, with a prefix and a warning if any is among the `columns` of a `table`."""
    taken, prefix = {column.casefold() for column in columns}, free_prefix(names, columns)
    if clashes := [name for name in names if name.casefold() in taken]:
        warn(
            f"{table} already has {listed(clashes)}, so the added columns start with "
            f"{quoted(prefix)}."
        )
    return [prefix + name for name in names]


def free_prefix(names: Sequence[str], columns: Iterable[str]) -> str:
    """What to put before all the `names`, so that none is one of the `columns`."""
    prefix, taken = "", {column.casefold() for column in columns}
    while any((prefix + name).casefold() in taken for name in names):
        prefix += "minrisk_"
    return prefix


def write(
    rows: Iterable[Annotated], like: Table, output: str | None, progress: Progress = no_progress
) -> Drift:
    """Write at least one batch in the style of its table, and return what to warn about."""
    drift: list[Drift] = []
    with write_table(output, like) as writer:
        for batch, added, found in rows:
            writer.write(batch, added)
            drift = [reduce(add, [*drift, found])]
            progress("Deciding", batch.done)
    return drift[0]
