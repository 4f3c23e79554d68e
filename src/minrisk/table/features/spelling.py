"""What only a column of a known kind can show of its notation: its century, or its Booleans."""

from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.columns.batch import Batch
from minrisk.columns.cells import BOOLEANS, holds_text
from minrisk.columns.dates import POSIX_CENTURY
from minrisk.columns.notation import Notation
from minrisk.table.data.labels import level_key
from minrisk.table.features.schema import Column

_REAL_YEARS = 1901, 2098  # 1900-01-01, 2099-12-31 and 9999-12-31 stand for "no date"
_STRAY_YEARS = 0.01  # the share at either end that may be slips of the keyboard


def with_notation(column: Column, sample: Batch, notation: Notation) -> Column:
    """The column with all of its notation, given its decimal mark and date order."""
    name = column.name
    if column.kind == "date":
        notation = replace(notation, century=century(sample, name, notation))
    elif column.kind == "category":
        notation = replace(notation, booleans=_booleans(sample.levels(name)[1].to_list()))
    elif column.kind == "number":
        values = sample.numbers(name)[0]
        if ((values == 0) | (values == 1) | np.isnan(values)).all():
            notation = replace(notation, booleans=("0", "1"))
    return replace(column, notation=notation)


def century(sample: Batch, name: str, notation: Notation) -> int:
    """The start of the hundred years that have the column's dates in their middle."""

    def years(start: int) -> Floats:
        days = sample.following({name: replace(notation, century=start)}).dates(name)[0]
        return 1970 + np.floor(days / 365.2425)

    found = years(POSIX_CENTURY)
    # A year has four digits if another century leaves it as it is. This one has the same leap days.
    full = found == years(POSIX_CENTURY + 400) if holds_text(sample.frame[name].dtype) else True
    known = found[full & (_REAL_YEARS[0] <= found) & (found <= _REAL_YEARS[1])]
    if not len(known):
        # Two digits alone show where the column's years start: after their widest gap.
        known = np.unique(found[abs(found - POSIX_CENTURY - 49.5) < 51])
        if not len(known):
            return POSIX_CENTURY
        last = np.diff(known, append=known[0] + 100).argmax()
        known[last + 1 :] -= 100
    return int(np.quantile(known, [_STRAY_YEARS, 1 - _STRAY_YEARS]).mean()) - 50


def _booleans(levels: list[str]) -> tuple[str, ...]:
    """The column's words for false and true. One short word alone, such as `F`, shows nothing."""
    spelled = {level.lower(): level for level in levels}
    for pair in BOOLEANS:
        sure = len(spelled) == 2 or (spelled and len(pair[0]) > 1)
        if sure and set(spelled) <= set(pair) and len({*map(level_key, levels)}) == len(spelled):
            return tuple(spelled.get(word, word) for word in pair)
    return ()
