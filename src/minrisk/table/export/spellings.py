"""The spellings under which an export knows a level.

An export only lowers a cell's letters, and may lower no more than A to Z. Whatever else the encoder
would make of a cell has to be listed beforehand, so likely spellings are put to the encoder itself.
"""

import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from minrisk.columns.notation import Notation
from minrisk.files import Batch
from minrisk.table.features.rows import MISSING, Levels

SHORT_CODE = 2  # a cell of at most so many characters keeps its case, as in `level_key`
_MARKERS = ("", "na", "n/a", "nan", "null", "<na>", "#n/a", "\\n")  # the commonest for missing

_TRUTHS = ("true", "false", "yes", "no", "y", "n", "t", "f", "1", "0", "1.0", "0.0")
_MOST_CASED = 6  # letters beyond ASCII whose every mix of cases is listed: 64 spellings
_LOWERED = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def spellings_of(keys: Sequence[str], notation: Notation) -> tuple[list[str], Levels]:
    """Cells as an export sees them, and their levels."""
    words = (
        *keys,
        *_MARKERS,
        *map(str.casefold, notation.missing),
        *(_TRUTHS if notation.booleans else ()),
    )
    cells = list(dict.fromkeys(spelling for word in words for spelling in _spellings(word)))
    batch = Batch(pl.DataFrame({"cell": cells}))
    # A database writes a number with a point, whatever the training file did.
    codes, names = batch.following({"cell": replace(notation, decimal=".")}).levels("cell")
    return cells, Levels(np.asarray(codes + 1), [MISSING, *names.to_list()])


def _spellings(key: str) -> Iterator[str]:
    if re.fullmatch("-?[0-9]+", key):
        yield from (key, f"{key}.0")
        return
    # A key is case-folded, which turned every ß into ss and every final sigma into the other.
    sharp = (key[: at.start()] + "ß" + key[at.start() + 2 :] for at in re.finditer("(?=ss)", key))
    for word in dict.fromkeys([key, key.upper().lower(), key.replace("ss", "ß"), *sharp]):
        if len(word) <= SHORT_CODE:
            yield from _every_case(word)
        elif sum(not letter.isascii() and letter.islower() for letter in word) <= _MOST_CASED:
            yield from _every_case(word, beyond_ascii=True)
        else:
            cases = word, word.upper(), word.title(), word.capitalize()
            yield from (each.translate(_LOWERED) for each in cases)


def _every_case(word: str, beyond_ascii: bool = False) -> Iterator[str]:
    if beyond_ascii and word.isascii():
        return iter([word])
    cases = (c if beyond_ascii and c.isascii() else (c, c.lower(), c.upper()) for c in word)
    return map("".join, product(*map(dict.fromkeys, cases)))
