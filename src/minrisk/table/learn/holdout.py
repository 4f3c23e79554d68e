"""Evidence on rows that had no part in it: each row left out alone, or with its whole group."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Sample
from minrisk.table.model.terms.base import WeightedTerm

_GROUP_FOLDS = 5  # each costs a reading of every term, and lacks only a fifth of the counts
# For as long as a sample lives, so that all the terms share its folds and their bins.
_dealt: WeakKeyDictionary[Sample, list[tuple[Ints, Sample]]] = WeakKeyDictionary()


class HeldOut:
    """A term that has counted a sample, and can read any of its rows as if they were new."""

    def __init__(self, term: WeightedTerm[Any], counted: Sample) -> None:
        self._terms = [term]
        if counted.groups is not None:
            counts = [term.count(part) for _, part in _group_folds(counted)]
            others = (counts[:fold] + counts[fold + 1 :] for fold in range(len(counts)))
            self._terms = [replace(term, counts=reduce(add, each)) for each in others]

    def __call__(self, rows: Sample) -> list[Floats]:
        """Each reading's evidence [class, row]."""
        if rows.groups is None:
            return self._terms[0].held_out(rows)
        readings = np.zeros((len(self._terms[0].weights), rows.classes, len(rows.labels)))
        for term, (positions, part) in zip(self._terms, _group_folds(rows), strict=False):
            if len(positions):
                readings[:, :, positions] = term.held_out(part)
        return list(readings)


def _group_folds(sample: Sample) -> list[tuple[Ints, Sample]]:
    """The rows by folds of whole groups, each as rows that were not counted."""
    if sample not in _dealt:
        assert sample.groups is not None
        uncounted = replace(sample, own=np.zeros(len(sample.own)))
        folds = (np.flatnonzero(sample.groups % _GROUP_FOLDS == f) for f in range(_GROUP_FOLDS))
        _dealt[sample] = [(positions, uncounted.take(positions)) for positions in folds]
    return _dealt[sample]


def splits(sample: Sample, folds: int) -> Iterator[tuple[Sample, Sample]]:
    """For each fold, the rows to learn from and those to test on."""
    for tested in tested_shares(sample, folds):
        yield _share(sample, 1 - tested), _share(sample, tested)


def tested_shares(sample: Sample, folds: int) -> Iterator[Floats]:
    """For each fold, the share of each row that is tested in it.

    Groups stay whole. A row that stands for several observations is dealt out by chance.
    """
    numbers = sample.groups
    if numbers is None:
        numbers = np.empty(len(sample.labels), np.int64)
        numbers[np.concatenate(sample.members)] = np.arange(len(numbers))
    observations = np.rint(np.minimum(sample.weights / sample.own, 2**53)).astype(np.int64)
    several = np.flatnonzero((observations > 1) & (sample.groups is None))
    dealt = np.random.default_rng(0).multinomial(observations[several], [1 / folds] * folds)
    for fold in range(folds):
        tested = (numbers % folds == fold).astype(float)
        tested[several] = dealt[:, fold] / observations[several]
        if tested.any() and tested.min() < 1:
            yield tested


def _share(sample: Sample, shares: Floats) -> Sample:
    positions = np.flatnonzero(shares)
    part = sample.take(positions)
    weights = part.weights * shares[positions]
    groups = None if part.groups is None else numbered(part.groups)
    return replace(part, weights=weights, own=np.minimum(part.own, weights), groups=groups)


def numbered(groups: Ints) -> Ints | None:
    """The groups from 0 up; None if there is only one, which cannot be held out."""
    _, numbers = np.unique(groups, return_inverse=True)
    return numbers if numbers.any() else None
