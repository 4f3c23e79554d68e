"""A column that puts rows in order: of numbers, or of dates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from minrisk.arrays import Floats
from minrisk.columns.notation import Notation
from minrisk.columns.numerals import number
from minrisk.errors import MinriskError, quoted
from minrisk.files import Batch
from minrisk.table.data.blocks import Block, as_batch


@dataclass(frozen=True)
class Ordering:
    column: str
    dated: bool
    notation: Notation

    @classmethod
    def of(cls, sample: Block, column: str) -> Self:
        """The column as dates, if more of its cells read that way."""
        cells = as_batch(sample, [column])
        dated = np.isnan(cells.dates(column)[0]).sum() < np.isnan(cells.numbers(column)[0]).sum()
        return cls(column, bool(dated), cells.notation(column))

    def read(self, block: Block) -> Floats:
        """Each row's number or days since 1970, and NaN where it has none."""
        cells = as_batch(block, [self.column]).following({self.column: self.notation})
        return (cells.dates if self.dated else cells.numbers)(self.column)[0]

    def times(self, block: Block) -> Floats:
        """Each row's number or days since 1970. A row that has none is refused."""
        times = self.read(block)
        if len(unknown := np.flatnonzero(np.isnan(times))):
            where = as_batch(block, [self.column]).where(unknown[0])
            raise MinriskError(
                f"A time order needs a date or a number in every row, but in {where} "
                f"the column {quoted(self.column)} has none."
            )
        return times

    def parse(self, typed: object, what: str) -> float:
        """A value that someone gave. A date may be spelled as the column's are."""
        if not self.dated:
            return number(str(typed), what)
        try:
            (value,) = self.read(Batch(pl.DataFrame({self.column: [str(typed)]})))
        except MinriskError:  # the day or the month may be first
            value = np.nan
        if np.isnan(value):
            raise MinriskError(f"{what} is {quoted(typed)}. Give a date, such as 2024-12-31.")
        return float(value)

    def spell(self, value: float) -> str:
        """A value as text that `parse` would read."""
        if not self.dated:
            return f"{value:.15g}"
        moment = np.datetime64(round(value * 86_400_000), "ms")
        return str(moment).replace("T", " ").removesuffix(".000").removesuffix(" 00:00:00")
