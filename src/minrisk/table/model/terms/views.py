"""Evidence from class counts that are viewed ever more finely, each view drawn towards the last.

The formula is written once, and serves both for a term's tables and for held-out rows.
"""

from collections.abc import Sequence
from math import log

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import kernel
from minrisk.table.features.rows import Sample

INDEPENDENT = 0.0  # in place of a strength: the view is of another column, taken as independent


def evidence_by_cell(views: Floats, strengths: Sequence[float]) -> Floats:
    """[reading, class, cell], from `views[view, class, cell]` of which the first has the totals.

    Each further view has a strength: the pseudo-counts that it gets of the shares so far. It gives
    a reading of how far its shares lie from those of the independent views, or else the prior.
    """
    size = views.shape[2]
    cells, labels = np.arange(size, dtype=np.int32), np.zeros(size, np.int32)
    return _read(views, strengths, cells, labels, np.zeros(size))


def held_out_evidence(
    views: Floats, strengths: Sequence[float], cells: Ints, sample: Sample
) -> Floats:
    """The same for rows in these `cells`, as if each had not been counted."""
    labels = sample.labels.astype(np.int32, copy=False)
    return _read(views, strengths, cells.astype(np.int32, copy=False), labels, sample.own)


def _read(
    views: Floats, strengths: Sequence[float], cells: Ints, labels: Ints, own: Floats
) -> Floats:
    classes = views.shape[1]
    readings = np.empty((sum(map(bool, strengths)), classes, len(cells)))
    scratch = np.zeros(views.shape[1:], np.uint32), np.empty((4, classes))
    _fill(readings, views, np.array([INDEPENDENT, *strengths]), cells, labels, own, *scratch)
    return readings


@kernel
def _fill(
    readings: Floats,
    views: Floats,
    strengths: Floats,
    cells: Ints,
    labels: Ints,
    own: Floats,
    last_rows: Ints,
    scratch: Floats,
) -> None:
    """Rows of one class in one cell have the same evidence, so it is worked out once for them."""
    count, classes = readings.shape[:2]
    prior, shares, reference, found = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(cells)):
        cell, label = np.uint32(cells[i]), np.uint32(labels[i])
        last = last_rows[label, cell]  # from 1, as 0 is for none
        if last and own[last - 1] == own[i]:
            for r in range(count):
                for k in range(classes):
                    readings[r, k, i] = readings[r, k, np.uint32(last - 1)]
            continue
        last_rows[label, cell], r = i + 1, 0
        for k in range(classes):
            prior[k] = shares[k] = 1 / classes
        for v in range(len(views)):
            strength, total = strengths[v], 0.0
            for k in range(classes):
                rest = views[v, k, cell] - (own[i] if k == label else 0.0)
                found[k] = rest if rest > 0 else 0.0
                if strength:
                    found[k] += strength * shares[k]
                else:
                    found[k] = (found[k] + classes * prior[k]) * shares[k] / prior[k]
                total += found[k]
            for k in range(classes):
                shares[k] = found[k] / total
                if strength:
                    readings[r, k, i] = log(shares[k] / reference[k])
                else:
                    reference[k] = shares[k]
                    prior[k] = prior[k] if v else shares[k]
            r += strength != 0
