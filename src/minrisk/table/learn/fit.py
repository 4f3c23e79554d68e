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
from minrisk.table.data.dataset import Chunk, Dataset, no_progress
from minrisk.table.data.labels import Label
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.kinds import guess_schema
from minrisk.table.features.roles import Role
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.learn.auto import fit_terms
from minrisk.table.learn.bags import Folds, fit_bags, has_independent_twins
from minrisk.table.learn.copies import without_copies
from minrisk.table.learn.planning_sample import draw, gather, rows_that_fit, rows_to_read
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
    dataset: Dataset, counts: ClassCounts, settings: FitSettings, hyper: Hyperparameters = DEFAULTS
) -> tuple[Model, InvalidCells]:
    """A new model of a table whose labels have been counted."""
    kind = settings.model
    model, sample, invalid = _plan(dataset, counts, settings, hyper)
    if invalid is None:
        if kind in STACKED_MODELS:
            release_memory()  # of the sample, which is as much again as counting takes
        counted = count(model.blank(), dataset, counts)
        model, invalid = model.with_statistics(counted.statistics), counted.invalid
    else:  # a sum keeps to the limit on levels and words
        model = model.with_statistics(model.blank().statistics + model.statistics)
    return replace(model, survey=survey(model, sample)), invalid


def _plan(
    dataset: Dataset, counts: ClassCounts, settings: FitSettings, hyper: Hyperparameters
) -> tuple[Model, Sample, InvalidCells | None]:
    """A model of a sample, and some of its rows. With the invalid cells, it has counted all."""
    kind, kinds = settings.model, settings.column_kinds
    classes = len(counts.classes)
    block, labels, weights = counts.draw(dataset, _sample_size(dataset, kind, classes, hyper))
    dataset.progress("Planning", 0)
    schema = schema_for(dataset, block, kinds | banded_kinds(settings, block, dataset.columns))
    if kind == "scorecard":
        schema = scorecard.without_dates_and_text(schema)
    encoder = Encoder(schema, dataset.columns, dataset.named)
    rows, _ = encoder.encode(block)
    sample = Sample(rows, labels, weights, classes, np.minimum(weights, 1))
    model = Model(
        kind,
        dataset.target,
        schema,
        (*counts.classes,),
        sample.totals,
        rows.extent,
        np.zeros(classes),
        (),
    )
    if kind == "scorecard":
        _, units = without_copies(sample)  # so that the scale of the weights does not matter
        weights = weights / units[labels]
        in_units = Sample(rows, labels, weights, classes, np.minimum(weights, 1))
        given = given_by_column(settings, dataset.columns, counts.classes)
        points, intercepts = scorecard.plan(in_units, given, settings.round_points, hyper.scorecard)
        model = replace(model, terms=points, intercepts=intercepts, units=tuple(units.tolist()))
        return model, sample, None
    if settings.bags:
        size = max(rows_that_fit(sample, hyper.sampling.max_bytes), len(labels))
        del block, rows, sample
        return _plan_bags(model, settings.bags, dataset, counts, size, hyper)
    more = None
    if kind in STACKED_MODELS:
        more = gather(dataset, counts, encoder, sample, hyper.sampling.max_bytes)
    if more is None or not can_stack(more.sample):
        return replace(model, terms=_textbook(sample, kind)), sample, None
    del block, rows, sample  # of a wide table, these take as much room as the rows that follow
    dataset.progress("Planning", 0)
    length = int(counts.rows.sum())
    terms, intercepts = fit_terms(more.sample, length, kind == "auto", hyper, dataset.progress)
    model = replace(model, totals=more.totals, extent=more.sample.rows.extent, units=more.units)
    spellings = more.sample.rows.spellings()
    model = replace(model, terms=terms, intercepts=intercepts, spellings=spellings)
    return model, more.sample.balanced(hyper.sampling.rows_for_kinds), more.invalid


def _plan_bags(
    model: Model,
    bags: int,
    dataset: Dataset,
    counts: ClassCounts,
    size: int,
    hyper: Hyperparameters,
) -> tuple[Model, Sample, InvalidCells | None]:
    """`_plan` for a model of so many bags, which share one sample of at most `size` rows."""
    encoder, length = Encoder(model.schema, dataset.columns, dataset.named), int(counts.rows.sum())
    data, keys, invalid = draw(dataset, counts, encoder, size, row_numbers)
    assert keys is not None  # each row's group, or else its number
    groups, is_stacked = keys if dataset.grouped else None, model.kind in STACKED_MODELS
    whole, units = without_copies(data, groups)
    if is_stacked and (units != 1).any():
        model = replace(model, units=tuple(units.tolist()))
    folds = Folds(bags, has_independent_twins(whole), model.unit_weights)
    few = whole.balanced(hyper.sampling.rows_for_kinds)
    del whole

    def plan(sample: Sample) -> tuple[tuple[Term[Any], ...], Floats]:
        if is_stacked and can_stack(sample):
            return fit_terms(sample, length, model.kind == "auto", hyper, no_progress)
        return _textbook(sample, model.kind), np.zeros(sample.classes)

    at_once = size // len(data.labels)
    terms = fit_bags(plan, folds, data, groups, keys, at_once, dataset.progress)
    first = replace(model, terms=tuple(terms)).bags[0]
    shared = replace(model, terms=tuple(term for term in first.terms if term.marginals()))
    shared = shared.with_statistics(shared.count(data))
    is_whole = is_stacked and len(data.labels) == length
    return replace(shared, terms=(*shared.terms, *terms)), few, invalid if is_whole else None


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
