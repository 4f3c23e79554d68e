"""Rows that count for less as they age: by half for each half-life before the latest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Self

import numpy as np

from minrisk.columns.numerals import number
from minrisk.errors import MinriskError, quoted
from minrisk.files import find_column
from minrisk.table.data.dataset import Chunk, Dataset, Partition
from minrisk.table.data.ordering import Ordering
from minrisk.table.data.sampling import ClassCounts

_ROWS_FOR_NOTATION = 20_000  # as for the other columns
# Such a row counts for a thousandth, and would only take the place of a recent one in a sample.
OLDEST = 10  # half-lives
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
        return cls(ordering, _length(half_life, ordering), -np.inf).including(dataset)

    def including(self, dataset: Dataset) -> Self:
        """The same decay from the latest of these rows, if that is later."""
        work = partial(_latest, self._ordering_in(dataset))
        found = dataset.each("Reading times", [work] * len(dataset.partitions), whole=True)
        return replace(self, latest=max([self.latest, *found]))

    def applied(self, dataset: Dataset) -> Dataset:
        """The table with each row's weight faded by its age."""
        decay = replace(self, ordering=self._ordering_in(dataset))
        return replace(dataset, partitions=[partial(_faded, decay, p) for p in dataset.partitions])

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


def _length(typed: object, ordering: Ordering) -> float:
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


def _latest(ordering: Ordering, chunks: Iterator[Chunk]) -> float:
    times = (ordering.times(chunk.keeping(chunk.codes >= 0).load(None)) for chunk in chunks)
    return max((float(each.max()) for each in times if len(each)), default=-np.inf)


def _faded(decay: Decay, partition: Partition, whole: bool) -> Iterator[Chunk]:
    for chunk in partition(True):
        times = decay.ordering.read(chunk.load(None))  # unknown only where there is no label
        ages = np.nan_to_num((decay.latest - times) / decay.half_life).clip(0)
        shares = np.where(ages > OLDEST, 0, 0.5**ages)
        weights = shares if chunk.weights is None else shares * chunk.weights
        yield chunk.with_roles(weights, chunk.groups)
