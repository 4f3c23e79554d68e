"""The ways in which the rows that a model counted spelled its levels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Self

from minrisk.table.data.labels import level_key

# For one column. Together they are under a megabyte, where its levels are a few words long.
_MOST_ODD = 20_000  # cells that are not simply their level in ASCII, which an export must be told
_MOST_PLAIN = 1_000  # the others, which are kept only to show a level in its own letter case
_LONGEST = 500  # characters; a longer cell is prose, which does not come again


@dataclass(frozen=True)
class Spellings:
    """A category's distinct cells, and the level that each was read as."""

    cells: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.cells) != len(self.levels):
            raise ValueError("its spellings do not match their levels")

    @classmethod
    def of(cls, found: dict[str, str]) -> Self:
        """Past a limit the shortest stay, so that it does not matter how the rows were split."""
        plain = {cell for cell, level in found.items() if cell == level and cell.isascii()}
        cells = _shortest(found.keys() - plain, _MOST_ODD) + _shortest(plain, _MOST_PLAIN)
        return cls(tuple(cells), tuple(found[cell] for cell in cells))

    @cached_property
    def level_of(self) -> dict[str, str]:
        return dict(zip(self.cells, self.levels, strict=True))

    @cached_property
    def name_of(self) -> dict[str, str]:
        """By a level's key, the level as it was written; of several, that with fewest capitals."""
        return {level_key(level): level for level in sorted(self.levels)}


def level_names(spellings: Sequence[Spellings], feature: int, keys: Iterable[str]) -> list[str]:
    """A category's levels as they were written. Models of formats 1 and 2 have only the keys."""
    written = spellings[feature].name_of if spellings else {}
    return [written.get(key, key) for key in keys]


def unite_spellings(
    ours: Sequence[Spellings], theirs: Sequence[Spellings]
) -> tuple[Spellings, ...]:
    """Each category's spellings in two sets of rows. Models of formats 1 and 2 have none."""
    return tuple(
        one if one == other else Spellings.of(other.level_of | one.level_of)
        for one, other in zip_longest(ours, theirs, fillvalue=Spellings())
    )


def _shortest(cells: Iterable[str], most: int) -> list[str]:
    return [cell for cell in sorted(sorted(cells), key=len)[:most] if len(cell) <= _LONGEST]
