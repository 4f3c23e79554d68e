"""Learning from a table: plan on a sample, count every row once, weigh on the sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.compiled import one_blas_thread
from minrisk.decision import Costs, Loss, class_priors
from minrisk.errors import MinriskError, hint, quoted, warn
from minrisk.files import match_columns
from minrisk.table import auto
from minrisk.table.census import Census
from minrisk.table.classes import Label, warn_of_lookalikes
from minrisk.table.decide import cost_columns
from minrisk.table.kinds import guess_schema
from minrisk.table.limits import MOST_COVARIANCE_CELLS
from minrisk.table.model import MODELS, Learned, Model
from minrisk.table.reader import Misfits, Reader
from minrisk.table.rows import MISSING, Labelled, Sample
from minrisk.table.schema import EMPTY
from minrisk.table.source import Piece, Source
from minrisk.table.survey import SURVEY_ROWS, survey
from minrisk.table.terms.base import Term
from minrisk.table.terms.category import Category, LevelTerm
from minrisk.table.terms.gaussian import Gaussian
from minrisk.table.terms.number import Numbers
from minrisk.table.terms.text import Words

_ROWS_FOR_KINDS = 20_000
_SAMPLE_CELLS = 10_000_000
_ROWS_FOR_A_SOUND_PLAN = 2_000
_OUTGROWN = 10


@dataclass(frozen=True, eq=False)
class Counted:
    """The outcome of counting some rows."""

    learned: Learned
    misfits: Misfits

    def __add__(self, other: "Counted") -> "Counted":
        return Counted(self.learned + other.learned, self.misfits + other.misfits)


def check_kind(kind: str) -> None:
    if kind not in MODELS:
        raise MinriskError(f"There is no model {quoted(kind)}. {hint(kind, MODELS)}")


@one_blas_thread
def fit(
    source: Source, census: Census, kind: str, kinds: Mapping[str, str | None]
) -> tuple[Model, Misfits]:
    """A new model of a table whose labels have been counted."""
    if source.target and match_columns([source.target], set(kinds).difference(source.columns)):
        raise MinriskError(f"The target {quoted(source.target)} cannot be ignored or given a kind.")
    drawn = census.draw(source, _sample_size(source, kind, len(census.classes)))
    source.progress("Planning", 0)
    schema = guess_schema(drawn.block, source.columns, source.named, kinds)
    rows, _ = Reader(schema, source.columns, source.named).read(drawn.block)
    classes = len(census.classes)
    sample = Sample(rows, drawn.labels, drawn.weights, classes, np.minimum(drawn.weights, 1))
    weighed = kind == "auto" and auto.can_weigh(sample)
    if weighed:
        (terms, intercepts), settled = auto.plan(sample, int(census.rows.sum()))
    else:
        terms, intercepts = _textbook(sample, kind), np.zeros(classes)
    model = Model(
        kind,
        source.target,
        schema,
        (*census.classes,),
        sample.totals,
        rows.extent,
        intercepts,
        terms,
    )
    counted = count(model, source, census)
    model = model.holding(counted.learned)
    if weighed and not (settled and len(rows) == census.rows.sum()):
        source.progress("Weighing", 0)
        terms, intercepts = auto.reweigh(model.terms, sample)
        model = replace(model, terms=terms, intercepts=intercepts)
    return replace(model, survey=survey(model, sample)), counted.misfits


def update(model: Model, source: Source, known: Sequence[Label] = ()) -> Model:
    """The model with a table's rows added, under the plan that it has."""
    model = model.with_classes(known)
    Reader(model.schema, source.columns, source.named)  # a missing column should fail at once
    census = Census.of(source, model.classes)
    census.report(source.target)
    warn_of_lookalikes(model.classes, census.classes)
    model = model.with_classes(census.classes)
    counted = count(model, source, census)
    counted.misfits.report()
    updated = model.holding(model.learned + counted.learned)
    for name in sorted(_still_empty(model) - _still_empty(updated)):
        warn(
            f"The column {quoted(name)} was {EMPTY}, so its cells count as levels of a category. "
            "If they are numbers, dates or text, fit again."
        )
    if outgrown(updated) and not outgrown(model):
        warn(
            f"The model has now counted {updated.totals.sum():,.0f} rows, but its plan was made "
            f"from only {model.survey.rows:,.0f}. A new fit would decide better."
        )
    return updated


def _still_empty(model: Model) -> set[str]:
    """The columns whose kind was settled without a cell to go by, and that still have none."""
    unknown = {column.name for column in model.schema.columns if column.reason == EMPTY}
    return unknown.intersection(
        term.columns(model.schema)[0]
        for term in model.terms
        if isinstance(term, LevelTerm) and set(term.counts.keys) <= {MISSING}
    )


def outgrown(model: Model) -> bool:
    """Whether a plan was made from too few rows for all that it has counted since."""
    planned = model.survey.rows
    small = model.kind == "auto" and planned < _ROWS_FOR_A_SOUND_PLAN
    return small and bool(model.totals.sum() > _OUTGROWN * planned)


def check_decision(census: Census, source: Source, loss: Loss, priors: Any) -> None:
    """Refuse costs or priors that do not fit the table, before the long work starts."""
    cost_columns(Costs(loss, census.classes).columns, source.columns)
    if priors is not None:
        class_priors(priors, census.classes)


def _sample_size(source: Source, kind: str, classes: int) -> int:
    if kind == "auto":
        size = auto.sample_size(classes)
    else:
        size = SURVEY_ROWS if source.numeric else _ROWS_FOR_KINDS
    wide = max(_SAMPLE_CELLS // max(len(source.columns), 1), 4_000)
    return min(size, wide)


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


def count(model: Model, source: Source, census: Census) -> Counted:
    """What a table's rows alone teach, under the model's plan."""
    blank = model.blank()
    reader = Reader(model.schema, source.columns, source.named)
    work = partial(_count_piece, blank, reader, census.positions)
    return source.total("Counting", work, Counted(blank.learned, Misfits()))


def _count_piece(
    plan: Model, reader: Reader, positions: Mapping[Label, int], piece: Piece
) -> Counted:
    block, labels, weights = piece.labelled(positions)
    rows, misfits = reader.read(block)
    return Counted(plan.count(Labelled(rows, labels, weights, len(plan.classes))), misfits)
