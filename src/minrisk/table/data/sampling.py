"""The first passes over a table: how many rows each class has, and a sample of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.errors import MinriskError, counted, quoted, warn
from minrisk.table.data.blocks import Block, stacked
from minrisk.table.data.dataset import Chunk, Dataset
from minrisk.table.data.labels import Label, check_class_count, from_text, joined

T = TypeVar("T")
Drawn: TypeAlias = tuple[T, Ints, Floats, Ints | None]  # rows, and their labels, weights and groups

_READ_WHOLE = 8  # for one row in so many, parsing all is quicker than picking the lines out


class DrawnRows(NamedTuple):
    """Rows drawn from a table, in its order."""

    block: Block
    labels: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class ClassCounts:
    classes: list[Label]
    positions: dict[Label, int]  # the class of each label as the table has it
    rows: Ints  # [part, class]
    unlabelled: int

    @classmethod
    def of(cls, dataset: Dataset, known: Sequence[Label] = ()) -> Self:
        """Count a table's labels. The `known` classes are included even if it lacks them."""
        partitions = dataset.each(
            "Reading labels", [_count_labels] * len(dataset.partitions), whole=False
        )
        unlabelled = sum(part.pop(None, 0) for part in partitions)
        found: Counter[Label] = Counter()
        for part in partitions:
            found.update({label: rows for label, rows in part.items() if label is not None})
        meaning = from_text(found, known) if dataset.spelled else {label: label for label in found}
        classes, places = joined(known, meaning.values())
        positions = {label: places[meant] for label, meant in meaning.items()}
        rows = np.zeros((len(partitions), len(classes)), dtype=np.int64)
        for of_part, part in zip(rows, partitions, strict=True):
            for label, position in positions.items():
                of_part[position] += part[label]
        return cls(classes, positions, rows, unlabelled)

    def report(self, target: str) -> None:
        """Say how many rows have no label."""
        if self.unlabelled:
            warn(f"Left out {counted(self.unlabelled, 'row')} with no label{_in(target)}.")

    def require(self, classes: int, target: str) -> None:
        """Refuse a table with fewer than so many classes, which is 1 or 2."""
        present = [self.classes[k] for k in np.flatnonzero(self.rows.sum(axis=0))]
        if not present:
            raise MinriskError(f"There are no rows with a class{_in(target)}.")
        if len(present) < classes:
            raise MinriskError(
                f"There is only one class{_in(target)}, {quoted(present[0])}, and a model needs "
                "two. To count such a shard, use another model's plan: `--like` or `blank()`."
            )

    def draw(self, dataset: Dataset, size: int) -> DrawnRows:
        """About `size` rows, at random within each class, and more than its share of a rare one."""
        blocks, labels, weights, _ = zip(*self.draw_as(as_it_is, dataset, size), strict=True)
        return DrawnRows(stacked(blocks), np.concatenate(labels), np.concatenate(weights))

    def draw_as(self, read: Callable[[Block], T], dataset: Dataset, size: int) -> list[Drawn[T]]:
        """The rows of `draw`, a chunk at a time, with their cells as `read` makes them.

        Rows are chosen by their number within their class, so the order of the classes in the
        table, the size of its chunks and the number of its parts make no difference.
        """
        totals = self.rows.sum(axis=0)
        quotas = class_quotas(totals, size)
        generator = np.random.default_rng(0)
        chosen = [
            np.sort(generator.choice(total, quota, replace=False))
            if quota < total
            else np.arange(total)
            for total, quota in zip(totals.tolist(), quotas.tolist(), strict=True)
        ]
        works = []
        for ends, rows in zip(np.cumsum(self.rows, axis=0), self.rows, strict=True):
            own = [
                numbers[np.searchsorted(numbers, start) : np.searchsorted(numbers, end)] - start
                for numbers, start, end in zip(chosen, ends - rows, ends, strict=True)
            ]
            works.append(partial(_draw, read, self.positions, own))
        whole = bool(_READ_WHOLE * size >= totals.sum())
        return [chunk for part in dataset.each("Sampling", works, whole) for chunk in part]


def class_quotas(rows: Ints, size: int) -> Ints:
    """The most rows that a sample takes of each class: its share, or half of an even one."""
    quotas: Ints = np.maximum(rows * size // rows.sum(), size // (2 * len(rows)) + 1)
    return quotas


def as_it_is(block: Block) -> Block:
    return block


def _in(target: str) -> str:
    return f" in the column {quoted(target)}" if target else ""


def _count_labels(chunks: Iterator[Chunk]) -> Counter[Label | None]:
    found: Counter[Label | None] = Counter()
    for chunk in chunks:
        rows = np.zeros(len(chunk.labels) + 1, dtype=np.int64)
        _count_codes(rows, chunk.codes)
        found += Counter(dict(zip([*chunk.labels, None], rows.tolist(), strict=True)))
        check_class_count(filter(None, found), len(found) - (None in found))
    return found


def _draw(
    read: Callable[[Block], T],
    positions: Mapping[Label, int],
    chosen: list[Ints],
    chunks: Iterator[Chunk],
) -> list[Drawn[T]]:
    """The rows that have the `chosen` numbers within their classes."""
    wanted = np.concatenate([np.append(numbers, -1) for numbers in chosen])
    upcoming = np.cumsum([0, *(len(numbers) + 1 for numbers in chosen[:-1])])
    seen = np.zeros(len(chosen), dtype=np.int64)
    drawn = []
    for chunk in chunks:
        labels = chunk.classes(positions)
        rows = np.empty(len(labels), dtype=np.int64)
        rows = rows[: _pick(rows, labels, wanted, upcoming, seen)]
        if len(rows):
            weights = np.ones(len(rows)) if chunk.weights is None else chunk.weights[rows]
            groups = None if chunk.groups is None else chunk.groups[rows]
            block = chunk.load(rows if len(rows) < len(labels) else None)
            drawn.append((read(block), labels[rows], weights, groups))
    return drawn


@kernel
def _count_codes(rows: Ints, codes: Ints) -> None:
    for code in codes:
        rows[code] += 1


@kernel
def _pick(rows: Ints, labels: Ints, wanted: Ints, upcoming: Ints, seen: Ints) -> int:
    """Note each row whose number in its class is the next one wanted, and return how many."""
    picked = 0
    for i in range(len(labels)):
        k = labels[i]
        if k >= 0:
            if seen[k] == wanted[upcoming[k]]:
                rows[picked] = i
                picked += 1
                upcoming[k] += 1
            seen[k] += 1
    return picked
