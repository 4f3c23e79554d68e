"""Bagging: one model fitted without each fold of the rows.

A row's fold follows from the row alone. So a fit, the count of a long table, the pricing of limits,
an update and a shard on another machine all leave it out of the same bag.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, hashed, mixed
from minrisk.compiled import release_memory, stream_in_threads
from minrisk.errors import MinriskError, counted
from minrisk.files import match_columns
from minrisk.table.data.blocks import Block, row_numbers
from minrisk.table.data.dataset import Chunk, Dataset, Partition, Progress
from minrisk.table.data.labels import Label
from minrisk.table.data.row_roles import NO_GROUP
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.roles import Role
from minrisk.table.features.rows import Features, Labelled, Sample
from minrisk.table.learn.copies import row_hashes, without_copies
from minrisk.table.learn.planning_sample import Encoded, groups_by
from minrisk.table.learn.survey import SURVEY_ROWS
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.model import STACKED_MODELS, Model
from minrisk.table.model.terms.bag import Bag
from minrisk.table.model.terms.base import Term

Planner = Callable[[Sample], tuple[tuple[Term[Any], ...], Floats]]  # gives terms and intercepts

_TOO_MANY_TWINS = 1.5  # the factor by which keeping independent twins together inflates a variance


@dataclass(frozen=True, eq=False)
class Folds:
    """Deals a table's rows to a model's folds: by their group, or else by their cells.

    Where twins are independent, as in a table of a few categories, a row's number counts too.
    """

    size: int
    splits_twins: bool
    units: Floats  # by class: the weight of one observation
    group: str | None = None  # the column, if new rows have the one that the fit was grouped by
    earlier: float = 0  # the weight counted before, so that each update's row 1 has its own fold

    @classmethod
    def of(cls, model: Model, dataset: Dataset, earlier: float = 0) -> "Folds":
        grouping = [column.name for column in model.schema.columns if column.role is Role.GROUP]
        group = next(iter(match_columns(grouping, dataset.columns).values()), None)
        return cls(len(model.bags), model.splits_twins, model.unit_weights, group, earlier)

    def in_block(self, block: Block, rows: Features, groups: Ints | None) -> Ints:
        """Each row's fold."""
        groups = groups_by(block, self.group) if groups is None else groups
        return self.by_row(rows, groups, row_numbers(block))

    def by_row(self, rows: Features, groups: Ints | None, numbers: Ints) -> Ints:
        """Each row's fold, given its group and its number in the table."""
        keys = row_hashes(rows)
        if self.splits_twins:
            keys = mixed(keys ^ mixed(numbers)) ^ np.float64(self.earlier).view(np.uint64)
        if groups is not None:
            keys = np.where(groups == NO_GROUP, keys, groups.astype(np.uint64))
        return hashed(keys) % self.size

    def weights(self, data: Labelled, folds: Ints) -> Iterator[Floats]:
        """For each bag, the rows' weights in it.

        Of a row that stands for several observations, one is in its fold and the rest go by chance.
        """
        sizes = np.ones(len(folds), np.int64)
        if self.splits_twins:
            sizes = np.rint(data.weights / self.units[data.labels]).clip(1, 2**53).astype(np.int64)
        random, rest = np.random.default_rng([int(self.earlier), *folds[:64]]), sizes - 1
        for fold in range(self.size):
            held = random.binomial(rest, 1 / (self.size - fold))
            rest -= held
            yield data.weights / sizes * (sizes - held - (folds == fold))


def fit_bags(
    empty: Model, encoded: Encoded, size: int, plan: Planner, progress: Progress
) -> tuple[Model, Sample]:
    """The model with so many bags that have counted the rows, and a few of those rows."""
    few, units = without_copies(encoded.data, encoded.groups)
    model = empty.with_units(units) if empty.kind in STACKED_MODELS else empty
    folds = Folds(size, _has_independent_twins(few), model.unit_weights)
    few = few.balanced(SURVEY_ROWS)
    own = folds.by_row(encoded.data.rows, encoded.groups, encoded.numbers)

    def fit_bag(weights: Floats) -> tuple[Term[Any], ...]:
        sample = _sample_of_bag(encoded.with_weights(weights), folds)
        terms, intercepts = plan(sample)
        return Bag(Cells(sample.totals[:, None]), intercepts, folds.splits_twins), *terms

    bags = []
    progress("Fitting the bags", 0)
    for bag in stream_in_threads(fit_bag, folds.weights(encoded.data, own), encoded.fits_at_once):
        bags.append(bag)
        release_memory()
        progress("Fitting the bags", len(bags) / size)
    data = model.in_units(encoded.data)
    shared = [replace(term, counts=term.count(data)) for term in bags[0] if term.marginals()]
    return replace(model, terms=tuple(chain(shared, *bags))), few


def _has_independent_twins(sample: Sample) -> bool:
    """Whether so many rows are alike by chance that they must not all share a fold."""
    together, apart = sample.weights @ sample.weights, sample.weights @ sample.own
    return sample.groups is None and bool(together > _TOO_MANY_TWINS * apart)


def _sample_of_bag(rows: Encoded, folds: Folds) -> Sample:
    """A bag's rows without their copies, in the units that all the bags share."""
    if not rows.length:
        noun = "rows" if rows.groups is None else "groups"
        raise MinriskError(f"There are too few {noun} for {counted(folds.size, 'bag')}.")
    sample, units = without_copies(rows.data, rows.groups)
    scale = (units / folds.units)[sample.labels]
    return replace(sample, weights=sample.weights * scale, own=sample.own * scale)


def datasets(model: Model, dataset: Dataset, counts: ClassCounts) -> list[Dataset]:
    """For each bag, the rows that it gets when a table is added to the model."""
    folds = Folds.of(model, dataset, model.totals.sum())
    encoder = Encoder(model.schema, dataset.columns, dataset.named)
    rows = partial(_rows_of_bag, folds, encoder, counts.positions)
    return [dataset.through(partial(rows, bag)) for bag in range(folds.size)]


def _rows_of_bag(
    folds: Folds,
    encoder: Encoder,
    positions: Mapping[Label, int],
    bag: int,
    partition: Partition,
    whole: bool,
) -> Iterator[Chunk]:
    for chunk in partition(True):
        labelled = chunk.keeping(chunk.classes(positions) >= 0)
        block, labels, weights = labelled.labelled(positions)
        data = Labelled(encoder.encode(block)[0], labels, weights, len(folds.units))
        own = folds.in_block(block, data.rows, labelled.groups)
        yield labelled.with_roles([*folds.weights(data, own)][bag], labelled.groups)
