"""Ways to hold rows out of a fit, which work on a table that streams past."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, hashed
from minrisk.errors import MinriskError, counted, quoted, warn
from minrisk.files import Batch, find_column
from minrisk.table.data.blocks import as_batch
from minrisk.table.data.dataset import Chunk, Dataset
from minrisk.table.data.labels import Label
from minrisk.table.data.sampling import ClassCounts

_FOLDS = 5
_TIMES_SAMPLED = 50_000  # places the cut to within a few tenths of a percent of the rows
_EARLY_SHARE = 0.75

# Goes through a table once, and says of each piece's rows which are held out.
Chooser = Callable[[Dataset, bool], Iterator[tuple[Chunk, NDArray[np.bool_]]]]


@dataclass(frozen=True, eq=False)
class Split:
    train: Dataset
    test: Dataset
    positions: Mapping[Label, int]  # the class of each label as `test` has it


class Holdout(NamedTuple):
    """A way to hold rows out, in words and as splits, and every class that they have."""

    method: str
    splits: list[Split]
    classes: list[Label]


def by_folds(dataset: Dataset, counts: ClassCounts, folds: int | None) -> Holdout:
    """Seeded folds that each take an even share of every class."""
    rows = int(counts.rows.sum())
    folds = min(_FOLDS, rows) if folds is None else folds
    if not 2 <= folds <= rows:
        raise MinriskError(f"Cannot make {counted(folds, 'fold')} of {counted(rows, 'row')}.")
    choosers = (partial(_in_fold, counts.positions, fold, folds) for fold in range(folds))
    splits = [_split(dataset, counts, chooser) for chooser in choosers]
    return Holdout(f"{folds}-fold cross-validation", splits, counts.classes)


def by_test_set(dataset: Dataset, counts: ClassCounts, test: Dataset) -> Holdout:
    """All the rows to learn from, and another table to test on."""
    tested = ClassCounts.of(test, counts.classes)
    tested.report(test.target)
    tested.require(1, test.target)
    name = test.name or "the test set"
    if len(tested.classes) > len(counts.classes):
        warn(
            f"{test.name or 'The test set'} has classes that the training rows lack, "
            "so they are never decided."
        )
    return Holdout(f"tested on {name}", [Split(dataset, test, tested.positions)], tested.classes)


def by_time(dataset: Dataset, counts: ClassCounts, column: str) -> Holdout:
    """The earliest three quarters to learn from, and the rest to test on."""
    column = find_column(column, dataset.columns)
    sample = counts.draw(dataset, _TIMES_SAMPLED)
    cells = as_batch(sample.block, [column])
    dated = np.isnan(cells.dates(column)[0]).sum() < np.isnan(cells.numbers(column)[0]).sum()
    times = _times(cells, column, bool(dated))
    weights = (
        counts.rows.sum(axis=0)
        / np.maximum(np.bincount(sample.labels, minlength=len(counts.classes)), 1)
    )[sample.labels]
    last = np.quantile(times, _EARLY_SHARE, weights=weights, method="inverted_cdf")
    if last == times.max():  # rows of one moment stay together
        if times.min() == last:
            raise MinriskError(f"The column {quoted(column)} has one value, so it gives no order.")
        last = times[times < last].max()
    split = _split(dataset, counts, partial(_after, column, bool(dated), float(last)))
    return Holdout(f"tested on the latest by {column}", [split], counts.classes)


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
        yield labelled, _times(as_batch(labelled.load(None), [column]), column, dated) > last


def _times(batch: Batch, column: str, dated: bool) -> Floats:
    times, _ = batch.dates(column) if dated else batch.numbers(column)
    if len(unknown := np.flatnonzero(np.isnan(times))):
        raise MinriskError(
            f"A time order needs a date or a number in every row, but in {batch.where(unknown[0])} "
            f"the column {quoted(column)} has none."
        )
    return times
