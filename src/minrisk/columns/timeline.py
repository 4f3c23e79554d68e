"""What only a whole column of dates shows: the century of two-digit years, and its time zones."""

from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.columns.batch import Batch
from minrisk.columns.cells import holds_text
from minrisk.columns.dates import POSIX_CENTURY
from minrisk.columns.notation import Notation

_REAL_YEARS = 1901, 2098  # 1900-01-01, 2099-12-31 and 9999-12-31 stand for "no date"
_STRAY_YEARS = 0.01  # the share at either end that may be slips of the keyboard
_SUMMER_TIME = 60  # minutes, by which the offsets of one place differ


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


def spans_zones(sample: Batch, name: str, notation: Notation) -> bool:
    """Whether the rows come from several places, so that an hour in UTC says little."""
    local, universal = (
        sample.following({name: replace(notation, local_time=own)}).dates(name)[0]
        for own in (True, False)
    )
    offsets = np.rint((local - universal)[~np.isnan(local)] * 24 * 60)
    return bool(len(offsets) and np.ptp(offsets) > _SUMMER_TIME)
