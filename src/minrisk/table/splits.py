"""Ways to hold rows out of a fit, which work on a table that streams past."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from minrisk.errors import MinriskError, counted, quoted
from minrisk.files import Batch
from minrisk.table.arrays import Floats, scrambled
from minrisk.table.census import Census
from minrisk.table.classes import Label
from minrisk.table.source import Piece, Source

_TIMES_SAMPLED = 50_000
_EARLY_SHARE = 0.75

# Goes through a table once, and says of each piece's rows which are held out.
Chooser = Callable[[Source, bool], Iterator[tuple[Piece, NDArray[np.bool_]]]]


@dataclass(frozen=True, eq=False)
class Split:
    train: Source
    test: Source
    positions: Mapping[Label, int]  # the class of each label as `test` has it


def folds(source: Source, census: Census, count: int) -> list[Split]:
    """Seeded folds that each take an even share of every class."""
    rows = int(census.rows.sum())
    if not 2 <= count <= rows:
        raise MinriskError(f"Cannot make {counted(count, 'fold')} of {counted(rows, 'row')}.")
    return [
        _split(source, census, partial(_in_fold, census.positions, fold, count))
        for fold in range(count)
    ]


def by_time(source: Source, census: Census, column: str) -> Split:
    """The earliest three quarters to learn from, and the rest to test on."""
    sample = census.draw(source, _TIMES_SAMPLED)
    assert isinstance(sample.block, Batch)
    dated = (
        np.isnan(sample.block.dates(column)[0]).sum()
        < np.isnan(sample.block.numbers(column)[0]).sum()
    )
    times = _times(sample.block, column, bool(dated))
    weights = (
        census.rows.sum(axis=0)
        / np.maximum(np.bincount(sample.labels, minlength=len(census.classes)), 1)
    )[sample.labels]
    last = np.quantile(times, _EARLY_SHARE, weights=weights, method="inverted_cdf")
    if last == times.max():  # rows of one moment stay together
        if times.min() == last:
            raise MinriskError(f"The column {quoted(column)} has one value, so it gives no order.")
        last = times[times < last].max()
    return _split(source, census, partial(_after, column, bool(dated), float(last)))


def _split(source: Source, census: Census, chooser: Chooser) -> Split:
    def part(held_out: bool, whole: bool) -> Iterator[Piece]:
        for piece, chosen in chooser(source, whole):
            yield piece.keeping((chosen == held_out) & (piece.codes >= 0))

    train, test = (replace(source, parts=[partial(part, held_out)]) for held_out in (False, True))
    return Split(train, test, census.positions)


def _in_fold(
    positions: Mapping[Label, int], fold: int, count: int, source: Source, whole: bool
) -> Iterator[tuple[Piece, NDArray[np.bool_]]]:
    """Each run of `count` rows of a class is dealt to the folds, starting at a random one."""
    seen = np.zeros(max(positions.values()) + 2, dtype=np.int64)
    for piece in (piece for part in source.parts for piece in part(whole)):
        labels = piece.classes(positions) + 1
        sizes = np.bincount(labels, minlength=len(seen))
        numbers = np.empty(len(labels), dtype=np.int64)
        order = np.argsort(labels.astype(np.int16), kind="stable")
        numbers[order] = np.arange(len(labels)) + np.repeat(seen - np.cumsum(sizes) + sizes, sizes)
        seen += sizes
        start = scrambled(numbers // count * len(seen) + labels)
        yield piece, (numbers + start) % count == fold


def _after(
    column: str, dated: bool, last: float, source: Source, whole: bool
) -> Iterator[tuple[Piece, NDArray[np.bool_]]]:
    for piece in (piece for part in source.parts for piece in part(True)):
        labelled = piece.keeping(piece.codes >= 0)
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
