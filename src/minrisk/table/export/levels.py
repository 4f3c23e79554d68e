"""The cells by which an export knows a category's levels.

It looks a cell up among those that the model saw, and failing that in lower case. Some runtimes
lower no more than A to Z, so the cases of the other letters are listed.
"""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from minrisk.arrays import Ints
from minrisk.columns.cells import TRUTHS
from minrisk.columns.notation import Notation
from minrisk.files import Batch
from minrisk.table.data.labels import level_key
from minrisk.table.features.rows import MISSING, Levels
from minrisk.table.features.spellings import Spellings
from minrisk.table.model.axes import LevelAxis

SHORT_CODE = 2  # a cell of at most so many characters keeps its case, as in `level_key`
_MARKERS = ("", "na", "n/a", "nan", "null", "<na>", "#n/a", "\\n")  # the commonest for missing
_MOST_CASED = 6  # letters beyond ASCII whose every mix of cases is listed: 64 spellings
_LOWERED = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Vocabulary(NamedTuple):
    """The cells that a category feature knows, and the level that each stands for."""

    spellings: Sequence[str]  # none for a date's aspect, whose cell is its position from 1, or 0
    levels: Levels
    seen: Mapping[str, str] = {}  # by trimmed cell: what to look up in place of its lower case

    @classmethod
    def of(cls, keys: Sequence[str], notation: Notation, recorded: Spellings) -> Self:
        words = (
            *_MARKERS,
            *map(str.casefold, notation.missing),
            *(TRUTHS if notation.booleans else ()),
        )
        cells = [cell for word in words for cell in _letter_cases(word)]
        codes, names = Batch(pl.DataFrame({"": cells})).following({"": notation}).levels("")
        read = dict(zip(cells, np.array([*names, MISSING], object)[codes], strict=True))
        read = {cell: cell for key in keys for cell in _letter_cases(key)} | read
        seen = {
            cell.strip(" "): level_key(level)
            for cell, level in recorded.level_of.items()
            if cell.strip(" ") != level or not cell.isascii()
        }
        return cls(list(read), Levels(np.arange(len(read)), list(read.values())), seen)

    def bins(self, axis: LevelAxis) -> Ints:
        return axis.locate(self.levels.keys)[self.levels.codes]


def _letter_cases(key: str) -> Iterator[str]:
    """A level in any letter case, as it is once A to Z have been lowered."""
    # A key is case-folded, which turned every ß into ss and every final sigma into the other.
    sharp = (key[: at.start()] + "ß" + key[at.start() + 2 :] for at in re.finditer("(?=ss)", key))
    for word in dict.fromkeys([key, key.upper().lower(), key.replace("ss", "ß"), *sharp]):
        is_short = len(word) <= SHORT_CODE
        if word.isascii() and not is_short:
            yield word
        elif sum(not letter.isascii() and letter.islower() for letter in word) <= _MOST_CASED:
            cases = ((c, c.lower(), c.upper()) if is_short or not c.isascii() else c for c in word)
            yield from map("".join, product(*map(dict.fromkeys, cases)))
        else:
            whole = word, word.upper(), word.title(), word.capitalize()
            yield from (each.translate(_LOWERED) for each in whole)
