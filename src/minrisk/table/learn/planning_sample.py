"""The rows that a stacked model is planned on: as many of a table's as fit a bound on memory."""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.rows import Features, Labelled, Sample
from minrisk.table.learn.copies import without_copies

# What planning holds at its peak: the features twice over, their bins, and scores by class.
_BYTES_A_ROW, _BYTES_A_FEATURE, _BYTES_A_WORD, _BYTES_A_CLASS = 50, 20, 40, 20


class Gathered(NamedTuple):
    sample: Sample  # without copies, and with weights in `units`
    units: tuple[float, ...]  # as a model holds them
    totals: Floats  # the weight of each class, as the table gives it
    invalid: InvalidCells | None  # only if every row of the table was read for it


def gather(
    dataset: Dataset, counts: ClassCounts, encoder: Encoder, first: Labelled, max_bytes: int
) -> Gathered:
    """As many rows as fit. The `first` that were drawn show how many, and may already be all."""
    data, groups, invalid, length = first, None, None, counts.rows.sum()
    size = max(rows_that_fit(first, max_bytes), len(first.labels))
    if len(first.labels) < min(size, length) or dataset.grouped:
        data, groups, invalid = _draw(dataset, counts, encoder, size)
    sample, units = without_copies(data, groups)
    kept = tuple(units.tolist()) if (units != 1).any() else ()
    return Gathered(sample, kept, data.totals, invalid if len(data.labels) == length else None)


def rows_that_fit(some: Labelled, max_bytes: int) -> int:
    rows = some.rows
    words = sum(bags.present.nnz for bags in rows.texts) / len(rows)
    features = rows.numbers.shape[1] + len(rows.categories) + len(rows.texts)
    row = _BYTES_A_ROW + _BYTES_A_FEATURE * features + _BYTES_A_WORD * words
    return int(max_bytes / (row + _BYTES_A_CLASS * some.classes))


def _draw(
    dataset: Dataset, counts: ClassCounts, encoder: Encoder, size: int
) -> tuple[Labelled, Ints | None, InvalidCells]:
    """Each chunk is encoded as it comes, since cells take more room than features."""
    encoded, labels, weights, groups = zip(
        *counts.draw_as(encoder.encode, dataset, size), strict=True
    )
    rows, invalid = zip(*encoded, strict=True)
    data = Labelled(
        Features.stacked(rows), np.concatenate(labels), np.concatenate(weights), len(counts.classes)
    )
    return data, np.concatenate(groups) if dataset.grouped else None, reduce(add, invalid)
