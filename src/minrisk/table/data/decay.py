"""Rows that count for less as they age: by half for each half-life before the latest."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Self

import numpy as np

from minrisk.columns.numerals import number
from minrisk.errors import MinriskError, counted, quoted
from minrisk.files import find_column
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.dataset import Chunk, Dataset, Partition
from minrisk.table.data.ordering import Ordering
from minrisk.table.data.sampling import ClassCounts

_ROWS_FOR_NOTATION = 20_000  # as for the other columns
# Such a row counts for a thousandth, and would only take the place of a recent one in a sample.
OLDEST = 10  # half-lives
_STEPS = 4  # to a half-life: how finely gaps in time are measured
_USUAL_GAPS = 3  # a gap up to so many times an earlier one is a night, a weekend or a holiday
_FEWEST_FOR_A_CLOCK = 10  # rows; fewer, after a gap, are more likely mistyped
_SMALL_SHARE = 0.1  # of a table's rows
_NO_PAUSE = 1_000  # half-lives: such a jump is a placeholder, as 99999999 is, or another unit
_DAYS = {  # `m` is left out, since it may be minutes or months
    "min minute minutes": 1 / 1440,
    "h hour hours": 1 / 24,
    "d day days": 1,
    "w week weeks": 7,
    "mo month months": 365.25 / 12,
    "y year years": 365.25,
}


@dataclass(frozen=True)
class Decay:
    ordering: Ordering
    half_life: float  # in days, or in the column's own numbers
    latest: float  # when a row counts in full

    @classmethod
    def of(cls, dataset: Dataset, column: str | None, half_life: object) -> Self | None:
        """By a table's column, from its latest row."""
        if column is None:
            return None
        counts = ClassCounts.of(dataset)
        counts.require(1, dataset.target)
        sample = counts.draw(dataset, _ROWS_FOR_NOTATION).block
        ordering = Ordering.of(sample, find_column(column, dataset.columns))
        return cls(ordering, _parse_half_life(half_life, ordering), -np.inf).including(dataset)

    def including(self, dataset: Dataset) -> Self:
        """The same decay from the latest of these rows, if that is later. A stray is refused."""
        ordering, step = self._ordering_in(dataset), self.half_life / _STEPS
        parts = len(dataset.partitions)
        found = dataset.each("Reading times", [partial(_tally_times, ordering, step)] * parts, True)
        if stray := self._first_stray(sum((steps for steps, _ in found), Counter())):
            start, rows = stray
            places = dataset.each(
                "Reading times", [partial(_where, ordering, step, start)] * parts, True
            )
            raise MinriskError(
                f"In {next(filter(None, places))}, far later than all the rows before. For "
                f"{counted(rows, 'such row')}, the model would forget what it knows. Correct or "
                "drop them. If the time is right, give more rows of it, or fit on those alone."
            )
        return replace(self, latest=max([self.latest, *(latest for _, latest in found)]))

    def check_merge(self, later: "Decay", rows: float) -> None:
        """Refuse the clock of a model of so many rows, if `including` would refuse such rows."""
        if self._first_stray(Counter({later.latest // (self.half_life / _STEPS): math.ceil(rows)})):
            raise MinriskError(
                f"Cannot merge: one model's {quoted(later.ordering.column)} goes up to "
                f"{later.ordering.spell(later.latest)}, far later than the other's "
                f"{self.ordering.spell(self.latest)}, whose rows would be forgotten. Correct the "
                "times and fit it again. If they are right, use the later model alone."
            )

    def _first_stray(self, steps: Counter[float]) -> tuple[float, int] | None:
        """The step of time at which the stray rows begin, and their number, if there are any.

        They follow an unusual gap, and are too few to show that time has really passed, or lie
        where no pause could have taken them.
        """
        step = self.half_life / _STEPS
        clock = self.latest // step if np.isfinite(self.latest) else -np.inf
        today = time.time() / 86_400 / step if self.ordering.dated else -np.inf
        rows = later = steps.total()
        before, usual = clock, 0.0
        for now in sorted(steps):
            gap = (now - before) / _STEPS if np.isfinite(before) and now > clock else 0.0
            are_few, are_lone = later <= _SMALL_SHARE * rows, later < _FEWEST_FOR_A_CLOCK
            wipes = gap > OLDEST and (before == clock or 2 * later <= rows)
            if gap > max(1, _USUAL_GAPS * usual) and (
                (are_few and are_lone)  # a mistyped year
                or (wipes and (are_few or are_lone))
                or (
                    wipes and gap > _NO_PAUSE and now > today
                )  # a placeholder, in any number of rows
                or before <= today < now - _STEPS  # a jump into the future
            ):
                return now, later
            if 2 * later < rows:  # an earlier gap may follow a placeholder, such as 1900-01-01
                usual = max(usual, gap)
            before, later = max(now, clock), later - steps[now]
        return None

    def applied(self, dataset: Dataset) -> Dataset:
        """The table with each row's weight faded by its age."""
        decay = replace(self, ordering=self._ordering_in(dataset))
        return dataset.through(partial(_fade, decay))

    def share_left(self, later: "Decay") -> float:
        """What a row that counts in full now counts for at a later time."""
        return float(0.5 ** ((later.latest - self.latest) / self.half_life))

    def to_dict(self) -> dict[str, str | float]:
        latest = self.ordering.spell(self.latest)
        return {"column": self.ordering.column, "length": self.half_life, "latest": latest}

    def __str__(self) -> str:
        unit = " days" if self.ordering.dated else ""
        return (
            f"A row counts half for every {self.half_life:,g}{unit} by which its "
            f"{quoted(self.ordering.column)} lies before {self.ordering.spell(self.latest)}"
        )

    def _ordering_in(self, dataset: Dataset) -> Ordering:
        return replace(self.ordering, column=find_column(self.ordering.column, dataset.columns))


def _parse_half_life(typed: object, ordering: Ordering) -> float:
    text = f"{typed / timedelta(days=1)}d" if isinstance(typed, timedelta) else str(typed)
    figure, unit = re.findall(r"(?s)\A(.*?)\s*([a-z]*)\Z", text.strip().lower())[0]
    days = next((days for names, days in _DAYS.items() if unit in names.split()), None)
    if unit and not ordering.dated:
        raise MinriskError(
            f"The half-life is {quoted(text)}, but {quoted(ordering.column)} holds numbers and no "
            "dates. Give a plain number, in that column's unit."
        )
    if (unit and not days) or not 0 < (length := number(figure, "The half-life")) < np.inf:
        raise MinriskError(
            f"The half-life is {quoted(text)}. Give a time above 0, such as 12h, 90d, 6mo or 2y."
        )
    return length * (days or 1)


def _labelled_blocks(chunks: Iterator[Chunk]) -> Iterator[Block]:
    return filter(len, (chunk.keeping(chunk.codes >= 0).load(None) for chunk in chunks))


def _tally_times(
    ordering: Ordering, step: float, chunks: Iterator[Chunk]
) -> tuple[Counter[float], float]:
    """The rows in each step of time, and the latest time."""
    found: Counter[float] = Counter()
    latest = -np.inf
    for times in map(ordering.times, _labelled_blocks(chunks)):
        steps, rows = np.unique(times // step, return_counts=True)
        found.update(dict(zip(steps.tolist(), rows.tolist(), strict=True)))
        latest = max(latest, float(times.max()))
    return found, latest


def _where(ordering: Ordering, step: float, start: float, chunks: Iterator[Chunk]) -> str | None:
    """The place and the time of the first row in the step `start` or a later one, in words."""
    for block in _labelled_blocks(chunks):
        times = ordering.times(block)
        if len(late := np.flatnonzero(times // step >= start)):
            where = as_batch(block, [ordering.column]).where(late[0])
            return f"{where}, {quoted(ordering.column)} is {ordering.spell(times[late[0]])}"
    return None


def _fade(decay: Decay, partition: Partition, whole: bool) -> Iterator[Chunk]:
    for chunk in partition(True):
        times = decay.ordering.read(chunk.load(None))  # unknown only where there is no label
        ages = np.nan_to_num((decay.latest - times) / decay.half_life).clip(0)
        shares = np.where(ages > OLDEST, 0, 0.5**ages)
        weights = shares if chunk.weights is None else shares * chunk.weights
        yield chunk.with_roles(weights, chunk.groups)
