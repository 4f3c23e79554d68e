"""Ways to hold rows out of a fit, which work on a table that streams past."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, hashed
from minrisk.errors import MinriskError, counted, quoted
from minrisk.files import Batch
from minrisk.table.data.dataset import Chunk, Dataset
from minrisk.table.data.labels import Label
from minrisk.table.data.sampling import ClassCounts

_TIMES_SAMPLED = 50_000
_EARLY_SHARE = 0.75

# Goes through a table once, and says of each piece's rows which are held out.
Chooser = Callable[[Dataset, bool], Iterator[tuple[Chunk, NDArray[np.bool_]]]]


@dataclass(frozen=True, eq=False)
class Split:
    train: Dataset
    test: Dataset
    positions: Mapping[Label, int]  # the class of each label as `test` has it


def folds(dataset: Dataset, counts: ClassCounts, count: int) -> list[Split]:
    """Seeded folds that each take an even share of every class."""
    rows = int(counts.rows.sum())
    if not 2 <= count <= rows:
        raise MinriskError(f"Cannot make {counted(count, 'fold')} of {counted(rows, 'row')}.")
    return [
        _split(dataset, counts, partial(_in_fold, counts.positions, fold, count))
        for fold in range(count)
    ]


def by_time(dataset: Dataset, counts: ClassCounts, column: str) -> Split:
    """The earliest three quarters to learn from, and the rest to test on."""
    sample = counts.draw(dataset, _TIMES_SAMPLED)
    assert isinstance(sample.block, Batch)
    dated = (
        np.isnan(sample.block.dates(column)[0]).sum()
        < np.isnan(sample.block.numbers(column)[0]).sum()
    )
    times = _times(sample.block, column, bool(dated))
    weights = (
        counts.rows.sum(axis=0)
        / np.maximum(np.bincount(sample.labels, minlength=len(counts.classes)), 1)
    )[sample.labels]
    last = np.quantile(times, _EARLY_SHARE, weights=weights, method="inverted_cdf")
    if last == times.max():  # rows of one moment stay together
        if times.min() == last:
            raise MinriskError(f"The column {quoted(column)} has one value, so it gives no order.")
        last = times[times < last].max()
    return _split(dataset, counts, partial(_after, column, bool(dated), float(last)))


def _split(dataset: Dataset, counts: ClassCounts, chooser: Chooser) -> Split:
    def part(held_out: bool, whole: bool) -> Iterator[Chunk]:
        for chunk, chosen in chooser(dataset, whole):
            yield chunk.keeping((chosen == held_out) & (chunk.codes >= 0))

    train, test = (
        replace(dataset, partitions=[partial(part, held_out)]) for held_out in (False, True)
    )
    return Split(train, test, counts.positions)


def _in_fold(
    positions: Mapping[Label, int], fold: int, count: int, dataset: Dataset, whole: bool
) -> Iterator[tuple[Chunk, NDArray[np.bool_]]]:
    """Each run of `count` rows of a class is dealt to the folds, starting at a random one."""
    seen = np.zeros(max(positions.values()) + 2, dtype=np.int64)
    for chunk in (chunk for part in dataset.partitions for chunk in part(whole)):
        labels = chunk.classes(positions) + 1
        sizes = np.bincount(labels, minlength=len(seen))
        numbers = np.empty(len(labels), dtype=np.int64)
        order = np.argsort(labels.astype(np.int16), kind="stable")
        numbers[order] = np.arange(len(labels)) + np.repeat(seen - np.cumsum(sizes) + sizes, sizes)
        seen += sizes
        start = hashed(numbers // count * len(seen) + labels)
        yield chunk, (numbers + start) % count == fold


def _after(
    column: str, dated: bool, last: float, dataset: Dataset, whole: bool
) -> Iterator[tuple[Chunk, NDArray[np.bool_]]]:
    for chunk in (chunk for part in dataset.partitions for chunk in part(True)):
        labelled = chunk.keeping(chunk.codes >= 0)
        batch = labelled.load(None)
        assert isinstance(batch, Batch)
        yield labelled, _times(batch, column, dated) > last


def _times(batch: Batch, column: str, dated: bool) -> Floats:
    times, _ = batch.dates(column) if dated else batch.numbers(column)
    if len(unknown := np.flatnonzero(np.isnan(times))):
        raise MinriskError(
            f"A time order needs a date or a number in every row, but in {batch.where(unknown[0])} "
            f"the column {quoted(column)} has none."
        )
    return times
