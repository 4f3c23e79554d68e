"""Ways to hold rows out of a fit, which work on a table that streams past."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, hashed
from minrisk.decision.metrics import Weights
from minrisk.errors import MinriskError, counted, quoted, warn
from minrisk.files import find_column
from minrisk.table.data.blocks import Block, row_numbers
from minrisk.table.data.dataset import Chunk, Dataset, Progress
from minrisk.table.data.labels import Label
from minrisk.table.data.ordering import Ordering
from minrisk.table.data.row_roles import NO_GROUP
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.learn.observations import Observations

_FOLDS = 5
_TIMES_SAMPLED = 50_000  # places the cut to within a few tenths of a percent of the rows
_EARLY_SHARE = 0.75
_GROUPS_PLACED = 20_000  # chance alone spreads further groups evenly enough
_FIRST_LONE_GROUP = 2**32  # past the numbers of the given groups


class Dealt(NamedTuple):
    """Some rows, and for any fold the weight of each that is held out in it."""

    chunk: Chunk
    held: Callable[[int], Floats]
    repeats: Ints | None = None  # how many folds share each row's weight, if not one


# Goes through a table once. It is told whether most of the cells are wanted.
Dealer = Callable[[bool], Iterator[Dealt]]


@dataclass(frozen=True, eq=False)
class Holdout:
    """A way to hold rows out."""

    method: str  # in words
    trains: list[Dataset]  # for each fold, the rows to learn from
    table: Dataset  # that the held-out rows are in
    counts: ClassCounts  # of that table, with every class that any row has
    deal: Dealer
    cut: str | None = None  # the earliest time that is held out
    observations: Observations = field(default_factory=Observations)
    is_dealt: bool = False  # whether there are folds, each of which learns from all the others

    def training(self, fold: int) -> tuple[Dataset, ClassCounts]:
        """The rows that a fold learns from, and their labels' counts."""
        train = self.trains[fold]
        if len(self.trains) > 1:
            name = f"Fold {fold + 1} of {len(self.trains)}"
            train = replace(train, progress=partial(_fold_progress, train.progress, name))
        counts = ClassCounts.of(train, self.counts.classes)
        counts.require(1, train.target)
        return train, counts

    def held_weights(self, folds: Sequence[int]) -> Floats:
        """[fold, row]: the weight of each labelled row of the table that those folds hold out."""
        return np.hstack(
            [
                [held(fold)[chunk.codes >= 0] for fold in folds]
                for chunk, held, _ in self.deal(False)
            ]
        )

    def weights(self, dealt: Dealt, rows: Ints, block: Block, held: Floats) -> Weights:
        """What some `rows` of a chunk count for, where `held` of their weight is held out."""
        groups = None if dealt.chunk.groups is None else dealt.chunk.groups[rows]
        weights = self.observations.weights(block, held, groups)
        if dealt.repeats is None or self.observations.by_count:
            return weights
        return weights._replace(counts=1 / dealt.repeats[rows])

    def held_out(self, fold: int) -> Iterator[tuple[Block, Ints, Weights]]:
        """The rows that one fold holds out, a chunk at a time, with their classes and weights."""
        for dealt in self.deal(True):
            held = dealt.held(fold)
            if len(rows := np.flatnonzero(held)):
                block, labels = dealt.chunk.load(rows), dealt.chunk.classes(self.counts.positions)
                yield block, labels[rows], self.weights(dealt, rows, block, held[rows])


def by_folds(
    dataset: Dataset, counts: ClassCounts, folds: int | None, observations: Observations
) -> Holdout:
    """Seeded folds, each with an even share of every class. Groups and copies stay whole."""
    if dataset.grouped or observations.twins:
        deal, folds = _by_groups(dataset, counts, folds, observations)
        how = f" by {dataset.group or 'group'}" if dataset.grouped else " with copies together"
    else:
        rows = total_weight(dataset) if observations.by_count else counts.rows.sum()
        folds, how = _checked_folds(folds, int(rows), "row"), ""
        deal = partial(_in_turn, dataset, counts.positions, folds, observations.by_count)
    trains = [_rest(dataset, deal, fold) for fold in range(folds)]
    method = f"{folds}-fold cross-validation{how}"
    return Holdout(method, trains, dataset, counts, deal, observations=observations, is_dealt=True)


def by_splits(
    dataset: Dataset, counts: ClassCounts, splits: Iterable[Any], observations: Observations
) -> Holdout:
    """Pairs of the positions to learn from and to test on, as scikit-learn's splitters give them.

    A row that is tested several times is still one observation, whose weight those tests share.
    """
    pairs = [(np.sort(train), np.sort(test)) for train, test in splits]
    tested = np.sort(np.concatenate([np.zeros(0, int), *(test for _, test in pairs)]))
    if not len(tested):
        raise MinriskError("The splits hold no rows out. A generator gives them only once.")

    def times(chunk: Chunk, positions: Ints) -> Ints:
        rows = row_numbers(chunk.load(None))
        return positions.searchsorted(rows, "right") - positions.searchsorted(rows)

    def train(positions: Ints, whole: bool) -> Iterator[Chunk]:
        for chunk in _chunks(dataset, True):
            yield chunk.with_roles(_weights(chunk) * times(chunk, positions), chunk.groups)

    def held(chunk: Chunk, repeats: Ints, fold: int) -> Floats:
        return _weights(chunk) * times(chunk, pairs[fold][1]) / repeats

    def deal(whole: bool) -> Iterator[Dealt]:
        for chunk in _chunks(dataset, True):
            repeats = times(chunk, tested).clip(1)
            yield Dealt(chunk, partial(held, chunk, repeats), repeats)

    trains = [replace(dataset, partitions=[partial(train, rows)]) for rows, _ in pairs]
    method = f"tested on {counted(len(pairs), 'given split')}"
    return Holdout(method, trains, dataset, counts, deal, observations=observations)


def by_test_set(dataset: Dataset, counts: ClassCounts, test: Dataset) -> Holdout:
    """All the rows to learn from, and another table to test on."""
    tested = ClassCounts.of(test, counts.classes)
    tested.report(test.target)
    tested.require(1, test.target)
    if len(tested.classes) > len(counts.classes):
        warn(
            f"{test.name or 'The test set'} has classes that the training rows lack, "
            "so they are never decided."
        )
    deal = partial(_where, test, lambda chunk: np.ones(len(chunk.codes)), False)
    return Holdout(f"tested on {test.name or 'the test set'}", [dataset], test, tested, deal)


def by_time(dataset: Dataset, counts: ClassCounts, column: str, since: object = None) -> Holdout:
    """The rows before a cut to learn from, and the rest to test on: by default the last quarter."""
    sample = counts.draw(dataset, _TIMES_SAMPLED)
    ordering = Ordering.of(sample.block, find_column(column, dataset.columns))
    times = ordering.times(sample.block)
    if times.min() == times.max():
        raise MinriskError(f"The column {quoted(column)} has one value, so it gives no order.")
    if since is None:
        sampled = np.bincount(sample.labels, minlength=len(counts.classes))
        weights = counts.rows.sum(axis=0)[sample.labels] / sampled[sample.labels]
        last = np.quantile(times, _EARLY_SHARE, weights=weights, method="inverted_cdf")
        cut = times[times > last].min(initial=times.max())  # rows of one moment stay together
    elif not times.min() < (cut := ordering.parse(since, "The cut")) <= times.max():
        raise MinriskError(
            f"A cut at {ordering.spell(cut)} leaves too few rows to "
            f"{'test on' if cut > times.max() else 'learn from'}: {quoted(ordering.column)} runs "
            f"from {ordering.spell(times.min())} to {ordering.spell(times.max())}."
        )
    deal = partial(_where, dataset, lambda chunk: ordering.times(chunk.load(None)) >= cut, True)
    method = f"tested on the latest by {ordering.column}, from {ordering.spell(cut)}"
    return Holdout(method, [_rest(dataset, deal, 0)], dataset, counts, deal, ordering.spell(cut))


def total_weight(dataset: Dataset) -> float:
    """That of the labelled rows."""
    return float(sum(_weights(chunk).sum() for chunk in _chunks(dataset, False)))


def _fold_progress(progress: Progress, fold: str, stage: str, share: float) -> None:
    progress(f"{fold}: {stage.lower()}", share)


def _checked_folds(folds: int | None, units: int, unit: str) -> int:
    folds = max(min(_FOLDS, units), 2) if folds is None else folds
    if not 2 <= folds <= units:
        raise MinriskError(f"Cannot make {counted(folds, 'fold')} of {counted(units, unit)}.")
    return folds


def _rest(table: Dataset, deal: Dealer, fold: int) -> Dataset:
    """The rows that a fold learns from."""

    def chunks(whole: bool) -> Iterator[Chunk]:
        for chunk, held, _ in deal(whole):
            own = _weights(chunk) - held(fold)
            yield (chunk if chunk.weights is None else replace(chunk, weights=own)).keeping(own > 0)

    return replace(table, partitions=[chunks])


def _chunks(dataset: Dataset, whole: bool) -> Iterator[Chunk]:
    return (chunk for partition in dataset.partitions for chunk in partition(whole))


def _weights(chunk: Chunk) -> Floats:
    """Each row's weight, and 0 for one with no label."""
    return np.where(chunk.codes >= 0, 1.0 if chunk.weights is None else chunk.weights, 0.0)


def _in_folds(chunk: Chunk, folds: Ints) -> Dealt:
    return Dealt(chunk, lambda fold: _weights(chunk) * (folds == fold))


def _where(
    dataset: Dataset, held: Callable[[Chunk], Ints], reads_cells: bool, whole: bool
) -> Iterator[Dealt]:
    """One fold, of the rows that are `held`."""
    for chunk in _chunks(dataset, whole or reads_cells):
        labelled = chunk.keeping(chunk.codes >= 0)
        yield _in_folds(labelled, held(labelled) - 1)


def _in_turn(
    dataset: Dataset, positions: Mapping[Label, int], folds: int, by_count: bool, whole: bool
) -> Iterator[Dealt]:
    """Each run of so many rows of a class is dealt to the folds, starting at a random one.

    `by_count`, a row of weight 3 is dealt as three rows are.
    """
    seen = np.zeros(max(positions.values()) + 2, dtype=np.int64)
    for chunk in _chunks(dataset, whole):
        labels = chunk.classes(positions) + 1
        units = (np.round(_weights(chunk)) if by_count else labels > 0).astype(np.int64)
        sizes = np.bincount(labels, units, len(seen)).astype(np.int64)
        order = np.argsort(labels.astype(np.int16), kind="stable")
        ends = (seen - np.cumsum(sizes) + sizes)[labels]  # of each row's numbers within its class
        ends[order] += np.cumsum(units[order])
        seen += sizes
        held = partial(_held_in_turn, chunk, labels, len(seen), ends, units, folds)
        yield Dealt(chunk, held)


def _held_in_turn(
    chunk: Chunk, labels: Ints, classes: int, ends: Ints, units: Ints, folds: int, fold: int
) -> Floats:
    def dealt_before(numbers: Ints) -> Ints:
        runs, rest = np.divmod(numbers, folds)
        return np.asarray(runs + ((fold - hashed(runs * classes + labels)) % folds < rest))

    held = dealt_before(ends) - dealt_before(ends - units)
    return np.asarray(held * (_weights(chunk) / np.maximum(units, 1)))


def _by_groups(
    dataset: Dataset, counts: ClassCounts, folds: int | None, observations: Observations
) -> tuple[Dealer, int]:
    """A dealer, and its number of folds.

    The largest groups are placed so that the folds are even, and any others go by chance.
    """

    def grouped(whole: bool) -> Iterator[tuple[Chunk, Ints]]:
        start = 0
        for chunk in _chunks(dataset, whole or not dataset.grouped):
            labelled = chunk.keeping(chunk.codes >= 0)
            groups = (
                labelled.groups if dataset.grouped else observations.groups(labelled.load(None))
            )
            groups = np.full(len(labelled.codes), NO_GROUP) if groups is None else groups
            alone = _FIRST_LONE_GROUP + np.arange(start, start := start + len(groups))
            yield labelled, np.where(groups == NO_GROUP, alone, groups)

    sizes = np.zeros((0, 3), dtype=np.int64)
    for chunk, groups in grouped(False):
        rows = np.column_stack([groups, chunk.classes(counts.positions), np.ones_like(groups)])
        sizes = _largest(np.vstack([sizes, rows]))
    placed = np.unique(sizes[:, 0])
    folds = _checked_folds(folds, len(placed), "group")
    places = _placed(sizes, placed, counts.rows.sum(axis=0), folds)

    def deal(whole: bool) -> Iterator[Dealt]:
        for chunk, groups in grouped(whole):
            at = np.searchsorted(placed, groups).clip(max=len(placed) - 1)
            own = np.where(placed[at] == groups, places[at], hashed(groups) % folds)
            yield _in_folds(chunk, own)

    return deal, folds


def _largest(sizes: Ints) -> Ints:
    """Lines of group, class and rows: summed by the first two, and the largest first."""
    sizes = sizes[np.lexsort(sizes[:, 1::-1].T)]
    starts = np.flatnonzero(np.diff(sizes[:, :2], axis=0, prepend=-1).any(axis=1))
    summed = np.column_stack([sizes[starts, :2], np.add.reduceat(sizes[:, 2], starts)])
    return summed[np.lexsort((hashed(summed[:, 0]), -summed[:, 2]))[:_GROUPS_PLACED]]


def _placed(sizes: Ints, groups: Ints, totals: Ints, folds: int) -> Ints:
    """Each group's fold: in turn, that with the least so far of its classes, and then of all."""
    lines = defaultdict(list)
    for line, group in enumerate(sizes[:, 0].tolist()):
        lines[group].append(line)
    loads, found = np.zeros((folds, len(totals))), {}
    for turn, (group, own) in enumerate(lines.items()):
        labels = sizes[own, 1]
        shares = sizes[own, 2] / totals[labels]
        least = np.lexsort((loads.sum(axis=1), loads[:, labels] @ shares))[0]
        found[group] = fold = turn if turn < folds else least  # no fold stays empty
        loads[fold, labels] += shares
    return np.array([found[group] for group in groups.tolist()])
