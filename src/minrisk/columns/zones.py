"""Whether a column's timestamps are read in UTC, or each by its own clock."""

from dataclasses import replace

import numpy as np

from minrisk.columns.batch import Batch
from minrisk.columns.notation import Notation

_SUMMER_TIME = 60  # minutes, by which the offsets of one place differ


def spans_zones(sample: Batch, name: str, notation: Notation) -> bool:
    """Whether the rows come from several places, so that an hour in UTC says little."""
    local, universal = (
        sample.following({name: replace(notation, local_time=own)}).dates(name)[0]
        for own in (True, False)
    )
    offsets = np.rint((local - universal)[~np.isnan(local)] * 24 * 60)
    return bool(len(offsets) and np.ptp(offsets) > _SUMMER_TIME)
