"""Learning from a table: plan on a sample, and count every row once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.additive import Additive
from minrisk.arrays import Floats
from minrisk.compiled import one_blas_thread, release_memory
from minrisk.errors import MinriskError, quoted
from minrisk.files import match_columns
from minrisk.table.data.amounts import Reader
from minrisk.table.data.blocks import Block, row_numbers
from minrisk.table.data.bounds import MOST_COVARIANCE_CELLS
from minrisk.table.data.dataset import Chunk, Dataset, Progress, no_progress
from minrisk.table.data.labels import Label
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.kinds import guess_schema
from minrisk.table.features.roles import Role
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.learn.auto import fit_terms
from minrisk.table.learn.bags import Folds, fit_bags
from minrisk.table.learn.copies import without_copies
from minrisk.table.learn.planning_sample import Encoded, draw, rows_that_fit, rows_to_read
from minrisk.table.learn.scorecard import fit as scorecard
from minrisk.table.learn.scorecard.given import banded_kinds, given_by_column
from minrisk.table.learn.survey import SURVEY_ROWS, survey
from minrisk.table.learn.term_selection import can_stack
from minrisk.table.model.hyperparameters import DEFAULTS, Hyperparameters
from minrisk.table.model.model import STACKED_MODELS, Model, Statistics
from minrisk.table.model.terms.base import Term
from minrisk.table.model.terms.category import Category
from minrisk.table.model.terms.gaussian import Gaussian
from minrisk.table.model.terms.number import Numbers
from minrisk.table.model.terms.text import Words
from minrisk.table.settings import FitSettings


@dataclass(frozen=True, eq=False)
class Counted(Additive):
    """The outcome of counting some rows."""

    statistics: Statistics
    invalid: InvalidCells


@one_blas_thread
def fit(
    dataset: Dataset,
    counts: ClassCounts,
    settings: FitSettings,
    hyper: Hyperparameters = DEFAULTS,
    encoded: Encoded | None = None,
) -> tuple[Model, InvalidCells]:
    """A new model of a table whose labels have been counted, or of its rows that are `encoded`."""
    model, sample, invalid = _plan(dataset, counts, settings, hyper, encoded)
    if invalid is None:
        if settings.model in STACKED_MODELS:
            release_memory()  # of the sample, which is as much again as counting takes
        counted = count(model.blank(), dataset, counts)
        model, invalid = model.with_statistics(counted.statistics), counted.invalid
    else:  # a sum keeps to the limit on levels and words
        model = model.with_statistics(model.blank().statistics + model.statistics)
    return replace(model, survey=survey(model, sample)), invalid


def encode(
    dataset: Dataset,
    counts: ClassCounts,
    settings: FitSettings,
    hyper: Hyperparameters = DEFAULTS,
    for_folds: bool = False,
) -> Encoded:
    """The rows to plan on, once a first sample has settled the columns' kinds.

    A stacked model and bags take as many as fit. So does a table `for_folds`, but only if all do.
    """
    kind, classes, length = settings.model, len(counts.classes), int(counts.rows.sum())
    block, labels, weights = counts.draw(dataset, _sample_size(dataset, kind, classes, hyper))
    dataset.progress("Planning", 0)
    kinds = settings.column_kinds | banded_kinds(settings, block, dataset.columns)
    schema = schema_for(dataset, block, kinds)
    if kind == "scorecard":
        schema = scorecard.without_dates_and_text(schema)
    encoder = Encoder(schema, dataset.columns, dataset.named)
    rows, invalid = encoder.encode(block)
    data = Labelled(rows, labels, weights, classes)
    room = max(rows_that_fit(data, hyper.sampling.max_bytes), len(labels))
    takes_more = kind in STACKED_MODELS or bool(settings.bags)
    if for_folds:
        takes_more = kind != "scorecard" and length <= room
    if not (takes_more and (len(labels) < min(room, length) or dataset.grouped)):
        return Encoded(data, None, row_numbers(block), invalid, length, room)
    del block, rows, data  # of a wide table, these take as much room as the rows that follow
    data, keys, invalid = draw(dataset, counts, encoder, room, row_numbers)
    assert keys is not None
    dataset.progress("Planning", 0)
    return Encoded(data, keys if dataset.grouped else None, keys, invalid, length, room)


def _plan(
    dataset: Dataset,
    counts: ClassCounts,
    settings: FitSettings,
    hyper: Hyperparameters,
    given: Encoded | None,
) -> tuple[Model, Sample, InvalidCells | None]:
    """A model of a sample, and some of its rows. With the invalid cells, it has counted all."""
    encoded, kind = given or encode(dataset, counts, settings, hyper), settings.model
    data, length = encoded.data, encoded.length
    invalid = encoded.invalid if encoded.is_whole else None
    empty = (*counts.classes,), data.totals, data.rows.extent, np.zeros(data.classes), ()
    model = Model(kind, dataset.target, data.rows.schema, *empty, spellings=data.rows.spellings())
    if settings.bags:
        planner = partial(_terms, kind, length, hyper, no_progress)
        model, sample = fit_bags(model, encoded, settings.bags, planner, dataset.progress)
        return model, sample, invalid
    if kind in STACKED_MODELS:
        sample, units = without_copies(data, encoded.groups)
        if can_stack(sample):
            short = data if given is None and length <= hyper.sampling.rows_for_kinds else None
            del data, encoded  # the sample is a copy of them
            terms, intercepts = _terms(kind, length, hyper, dataset.progress, sample)
            model = replace(model.with_units(units), terms=terms, intercepts=intercepts)
            if short:  # added up in the table's order, they equal a shard's to the last digit
                model = model.with_statistics(model.count(short))
            return model, sample.balanced(hyper.sampling.rows_for_kinds), invalid
    sample = _as_sample(data, data.weights)
    if kind == "scorecard":
        _, units = without_copies(sample)  # so that the scale of the weights does not matter
        in_units = _as_sample(data, data.weights / units[data.labels])
        asked = given_by_column(settings, dataset.columns, counts.classes)
        points, intercepts = scorecard.plan(in_units, asked, settings.round_points, hyper.scorecard)
        model = replace(model, terms=points, intercepts=intercepts, units=tuple(units.tolist()))
        return model.with_statistics(model.count(data)), sample, invalid
    return replace(model, terms=_textbook(sample, kind)), sample, invalid


def _as_sample(data: Labelled, weights: Floats) -> Sample:
    return Sample(data.rows, data.labels, weights, data.classes, np.minimum(weights, 1))


def _terms(
    kind: str, length: int, hyper: Hyperparameters, progress: Progress, sample: Sample
) -> tuple[tuple[Term[Any], ...], Floats]:
    """Terms that have counted the sample of a table of that `length`, and the intercepts."""
    if kind in STACKED_MODELS and can_stack(sample):
        return fit_terms(sample, length, kind == "auto", hyper, progress)
    return _textbook(sample, kind), np.zeros(sample.classes)


def schema_for(dataset: Dataset, sample: Block, kinds: Mapping[str, str | None]) -> Schema:
    """The columns' kinds. Those of the weights and the groups are no predictors."""
    if dataset.target and match_columns([dataset.target], set(kinds).difference(dataset.columns)):
        raise MinriskError(
            f"The target {quoted(dataset.target)} cannot be ignored or given a kind."
        )
    roles = {dataset.weight: Role.WEIGHT, dataset.group: Role.GROUP}
    roles.pop("", None)
    for asked, column in match_columns(kinds, roles).items():
        if kinds[asked] not in (None, "ignore"):
            raise MinriskError(
                f"The column {quoted(column)} can have no kind, {roles[column].wording}."
            )
    schema = guess_schema(sample, dataset.columns, dataset.named, {**kinds, **dict.fromkeys(roles)})
    columns = (replace(c, role=roles[c.name]) if c.name in roles else c for c in schema.columns)
    return replace(schema, columns=tuple(columns))


def _sample_size(dataset: Dataset, kind: str, classes: int, hyper: Hyperparameters) -> int:
    size = hyper.sampling.rows_for_kinds
    if kind == "scorecard":
        size = max(min(hyper.scorecard.rows, 10 * hyper.scorecard.rows // classes), 4 * classes)
    elif dataset.numeric and kind not in STACKED_MODELS:
        size = SURVEY_ROWS
    return rows_to_read(dataset, size, hyper.sampling)


def _textbook(sample: Sample, kind: str) -> tuple[Term[Any], ...]:
    """One term for the numbers, and one for each other column, all taken at their word."""
    schema = sample.rows.schema
    terms: list[Term[Any]] = [Category.plan(sample, j) for j in range(len(schema.categories))]
    terms += [Words.plan(sample, j) for j in range(len(schema.texts))]
    numbers = [j for j, feature in enumerate(schema.numbers) if feature.aspect != "length"]
    if kind == "gaussian" and sample.classes * len(numbers) ** 2 > MOST_COVARIANCE_CELLS:
        raise MinriskError(
            f"A covariance of {len(numbers):,} numbers for each of {sample.classes} classes is "
            f"past the limit of {MOST_COVARIANCE_CELLS:,} cells. Use the 'auto' or 'naive' model."
        )
    if numbers:
        terms.append((Gaussian if kind == "gaussian" else Numbers).plan(sample, numbers))
    return tuple(terms)


def count(model: Model, dataset: Dataset, counts: ClassCounts) -> Counted:
    """What a table's rows alone teach, under the model's plan."""
    blank = model.blank()
    encoder = Encoder(model.schema, dataset.columns, dataset.named)
    folds = Folds.of(model, dataset, model.totals.sum()) if model.bags else None
    work = partial(_count_chunk, blank, encoder, folds, counts.positions, dataset.amounts)
    return dataset.total("Counting", work, Counted(blank.statistics, InvalidCells()))


def _count_chunk(
    model: Model,
    encoder: Encoder,
    folds: Folds | None,
    positions: Mapping[Label, int],
    amounts: Reader | None,
    chunk: Chunk,
) -> Counted:
    block, labels, weights = chunk.labelled(positions)
    rows, invalid = encoder.encode(block)
    own = amounts(block) if amounts else None
    data = Labelled(rows, labels, weights, len(model.classes), amounts=own)
    if folds is None:
        return Counted(model.count(data), invalid)
    groups = None if chunk.groups is None else chunk.groups[chunk.classes(positions) >= 0]
    by_bag = folds.weights(data, folds.in_block(block, rows, groups))
    return Counted(model.count(data, by_bag), invalid)
