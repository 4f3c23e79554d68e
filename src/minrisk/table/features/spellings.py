"""The ways in which the rows that a model counted spelled its levels, kept for the exports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

_MOST_SPELLINGS = 20_000  # for one column: under a megabyte, where its levels are a few words
_LONGEST_SPELLING = 500  # characters; a longer cell is prose, which does not come again


@dataclass(frozen=True)
class Spellings:
    """A category's cells that are not simply their level in ASCII, and the level of each."""

    cells: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.cells) != len(self.levels):
            raise ValueError("its spellings do not match their levels")

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """From pairs of a cell and its level.

        Past the limit the shortest stay, so that it does not matter how the rows were split.
        """
        found = {
            cell: level
            for cell, level in pairs
            if (cell != level or not cell.isascii()) and len(cell) <= _LONGEST_SPELLING
        }
        cells = sorted(sorted(found), key=len)[:_MOST_SPELLINGS]
        return cls(tuple(cells), tuple(found[cell] for cell in cells))

    def pairs(self) -> list[tuple[str, str]]:
        return list(zip(self.cells, self.levels, strict=True))


def unite_spellings(
    ours: Sequence[Spellings], theirs: Sequence[Spellings]
) -> tuple[Spellings, ...]:
    """Each category's spellings in two sets of rows. Models of formats 1 and 2 have none."""
    return tuple(
        one if one == other else Spellings.of(other.pairs() + one.pairs())
        for one, other in zip_longest(ours, theirs, fillvalue=Spellings())
    )
