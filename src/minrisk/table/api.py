"""The one copy of fit, update, merge and decide, with their checks and warnings.

The estimator and the commands both call these. Nothing here imports scikit-learn, which takes
longer to load than a small table does to decide.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from numbers import Real
from operator import add
from typing import Any, TypeVar

import polars as pl

from minrisk.arrays import Floats
from minrisk.decision import Costs, Loss, class_priors
from minrisk.decision.pricing import Goals
from minrisk.errors import MinriskError, Notice, listed, quoted, warn
from minrisk.files import Table, find_column, match_columns
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset, Progress, no_progress
from minrisk.table.data.decay import OLDEST, Decay
from minrisk.table.data.in_memory import like, with_typed_text
from minrisk.table.data.labels import Label, joined, warn_of_lookalikes
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.decide import output
from minrisk.table.decide.added import AnyAnnotator
from minrisk.table.evaluate.predictions import decided_columns
from minrisk.table.evaluate.pricing import priced
from minrisk.table.explain.describe import cautions, outgrown
from minrisk.table.explain.explanations import Explanation, Reasoning
from minrisk.table.features.encoder import Encoder, InvalidCells, reporting
from minrisk.table.features.kinds import without
from minrisk.table.features.roles import Role
from minrisk.table.features.rows import MISSING
from minrisk.table.learn import calibrate
from minrisk.table.learn import fit as learn
from minrisk.table.learn.refresh import MUCH_BETTER, Refreshed, refreshed
from minrisk.table.model.model import Model, is_estimate
from minrisk.table.model.terms.category import LevelTerm
from minrisk.table.monitor.priors import estimate_priors
from minrisk.table.predict.predictor import Predictor, cost_columns

T = TypeVar("T")
Kinds = Mapping[str, str | None]

_EXPLAINED_AT_ONCE = 2_000  # an explanation is some kilobytes of Python objects


def fit(
    dataset: Dataset,
    kind: str,
    kinds: Kinds,
    loss: Loss,
    priors: Any = None,
    *,
    classes: Sequence[Label] = (),
    fewest_classes: int = 2,
    decay: Decay | None = None,
    **limits: Any,
) -> Model:
    """A new model, which has the `classes` even if no row does.

    It is priced, under the `priors`, for any `limits` and `max_error`.
    """
    dataset = _by_age(dataset, decay) if decay else dataset
    counts = checked_counts(dataset, loss, priors, classes, fewest_classes)
    columns, notes = left_out(
        dataset, counts.classes, decay.ordering.column if decay else None, kinds
    )
    kinds = without(kinds, columns)
    for note in notes:
        warn(note, Notice)
    goals = Goals(Costs(loss, counts.classes), **limits)
    model, invalid = learn.fit(dataset, counts, kind, kinds)
    invalid.report()
    for caution in cautions(model):
        warn(caution)
    for column in model.schema.columns:
        if column.kind == "ignore" and not column.requested:
            warn(f"Left out {quoted(column.name)}, {column.role.wording}.", Notice)
    model = replace(model, loss=loss, priors=priors, decay=decay, forgetful=bool(decay))
    return priced(model, dataset, counts, lambda a, b: learn.fit(a, b, kind, kinds)[0], goals)


def left_out(
    dataset: Dataset, classes: list[Label], time: str | None, kinds: Kinds
) -> tuple[list[str], list[str]]:
    """The columns that are no predictors unless they are given a kind, and notes that say so."""
    settled = {*match_columns(kinds, dataset.columns).values(), dataset.weight, dataset.group}
    decided = decided_columns(dataset.columns, classes)
    timed = [] if time is None else [find_column(time, dataset.columns)]
    notes = []
    if unsettled := [column for column in decided if column not in settled]:
        notes.append(f"Left out {listed(unsettled)}, which hold an earlier model's decisions.")
    if timed and timed[0] not in settled:
        notes.append(
            f"Left out {quoted(timed[0])}, which orders the rows. Give it a kind to keep it."
        )
    return decided + timed, notes


def _by_age(dataset: Dataset, decay: Decay) -> Dataset:
    warn(f"{decay}, and not at all past {OLDEST} such times.", Notice)
    return decay.applied(dataset)


def fit_calibration(
    dataset: Dataset,
    probabilities: Mapping[Any, str],
    loss: Loss,
    priors: Any = None,
    decay: Decay | None = None,
    **limits: Any,
) -> Model:
    """A model of how far another model's probabilities, in a column by class, can be believed."""
    dataset = _by_age(dataset, decay) if decay else dataset
    counts = checked_counts(dataset, loss, priors)
    goals = Goals(Costs(loss, counts.classes), **limits)
    model, found = calibrate.fit(dataset, counts, probabilities)
    if found.is_flat:
        warn(
            f"Higher values of {listed(probabilities.values())} do not go with their class, so the "
            "model all but ignores them. Check which class each column is for."
        )
    elif found.is_identity:
        warn("The probabilities show no fault, so the model leaves them as they are.", Notice)
    model = replace(model, loss=loss, priors=priors, decay=decay)
    return priced(model, dataset, counts, None, goals)


def fit_like(plan: Model, dataset: Dataset, loss: Loss) -> Model:
    """A model of these rows alone, under another's plan, so that the two can merge."""
    model = update(plan.blank().with_loss(loss), dataset)
    Costs(loss, model.classes)  # refuses a misspelt class
    for caution in cautions(model):
        warn(caution)
    return model


def checked_counts(
    dataset: Dataset, loss: Loss, priors: Any, classes: Sequence[Label] = (), fewest: int = 2
) -> ClassCounts:
    """Count the labels, and refuse costs or priors that do not fit, before the long work starts."""
    counts = ClassCounts.of(dataset, classes)
    counts.report(dataset.target)
    counts.require(fewest, dataset.target)
    cost_columns(Costs(loss, counts.classes).columns, dataset.columns)
    if priors is not None and not is_estimate(priors):
        class_priors(priors, counts.classes)
    return counts


def forget(model: Model, keep: object) -> Model:
    """The model with every row so far at `keep` times its weight."""
    if not (isinstance(keep, Real) and 0 < float(keep) <= 1):
        raise MinriskError(
            f"The share to keep is {quoted(keep)}. Give one above 0 and up to 1, such as 0.5."
        )
    return model.faded(float(keep))


def update(model: Model, dataset: Dataset, classes: Sequence[Label] = ()) -> Model:
    """The model with a table's rows added, under the plan that it has."""
    Encoder(model.schema, dataset.columns, dataset.named)  # a missing column should fail at once
    if model.decay:
        decay = model.decay.including(dataset)
        model, dataset = model.aged(decay), _by_age(dataset, decay)
    before = model.with_classes(classes)
    counts = ClassCounts.of(dataset, before.classes)
    counts.report(dataset.target)
    warn_of_lookalikes(before.classes, counts.classes)
    model = before.with_classes(counts.classes)
    added = learn.count(model, dataset, counts)
    added.invalid.report()
    updated = model.with_statistics(model.statistics + added.statistics)
    for name in sorted(_still_empty(model) - _still_empty(updated)):
        warn(
            f"The column {quoted(name)} was {Role.EMPTY.wording}, so its cells count as levels of "
            "a category. If they are numbers, dates or text, fit again."
        )
    if model.schema.given:
        warn("Further rows move only the class mix of a calibration. A new fit would learn more.")
    if outgrown(updated) and not outgrown(model):
        warn(
            f"The model has now counted {updated.totals.sum():,.0f} rows, but its plan was made "
            f"from only {model.survey.rows:,.0f}. A new fit would decide better."
        )
    if len(updated.classes) > len(before.classes):
        _warn_of_new_classes(updated, before.classes)
    # A shard under a shared plan has to keep that plan, and has no older rows to differ from.
    if not before.totals.any():
        return updated
    return _kept_fresh(updated, refreshed(model, updated, dataset, counts))


def _kept_fresh(model: Model, better: Refreshed | None) -> Model:
    """A model that forgets takes the weights that new rows call for. Any other only says so."""
    if better is None:
        return model
    saving = f"{better.saving:.0%} of their log loss"
    if model.forgetful:
        warn(f"Took the weights and the class mix from the new rows, which saves {saving}.", Notice)
        return better.model
    if better.saving >= MUCH_BETTER:
        warn(
            f"The new rows behave unlike the old: a new fit on them would save about {saving}. "
            "Fit again, or let the model forget (--keep; `forget`)."
        )
    return model


def _still_empty(model: Model) -> set[str]:
    """The columns whose kind was settled without a cell to go by, and that still have none."""
    unknown = {column.name for column in model.schema.columns if column.role is Role.EMPTY}
    return unknown.intersection(
        term.columns(model.schema)[0]
        for term in model.terms
        if isinstance(term, LevelTerm) and set(term.counts.keys) <= {MISSING}
    )


def _warn_of_new_classes(model: Model, earlier: Sequence[Label]) -> None:
    classes, places = joined(earlier, model.classes)
    known = {places[label] for label in earlier}
    new = [label for place, label in enumerate(classes) if place not in known]
    warn(f"These rows bring classes that the model had not seen: {listed(new)}.")
    try:
        Costs(model.loss, model.classes)
    except MinriskError as gap:
        warn(f"The model's costs do not cover them, so `decide` will need its own. {gap}")


def merge(model: Model, other: Model, names: tuple[str, str]) -> Model:
    """One model of both models' rows, with the first one's costs."""
    merged = model.merged(other)
    if other.loss != model.loss:
        warn(f"{names[1]} has other costs than {names[0]}, whose costs are kept.")
    return merged


def predictor_for(
    model: Model,
    table: Any,
    loss: Loss | None = None,
    priors: Any = None,
    rule: str = "risk",
    progress: Progress = no_progress,
    **batch: Any,
) -> Predictor:
    """A predictor for files, a frame or an array. `loss` and `priors` replace the model's own.

    `batch` may have the `limits` and `on_error`.
    """
    head = frames.header(table)
    priors = priors_for(model, table, priors, progress)
    return Predictor(model, head.columns, head.named, loss=loss, priors=priors, rule=rule, **batch)


def priors_for(model: Model, table: Any, priors: Any, progress: Progress = no_progress) -> Any:
    """The `priors` as they are or, where they ask for it, as estimated from the table."""
    if not is_estimate(model.priors if priors is None else priors):
        return priors
    return estimate_priors(model, table, partial(progress, "Estimating priors"))


def scores(model: Model, table: Any, finish: Callable[[Floats], Floats]) -> Iterator[Floats]:
    """`finish` of each block's log likelihoods. They need no loss, and so no column of costs."""
    head = frames.header(table)
    encoder = Encoder(model.schema, head.columns, head.named)

    def score(block: Block) -> tuple[Floats, InvalidCells]:
        rows, invalid = encoder.encode(block)
        return finish(model.log_likelihoods(rows)), invalid

    return reporting(frames.map_blocks(score, table, model.rows_at_once()))


def decide_files(
    annotator: AnyAnnotator,
    table: Table,
    path: str | None,
    progress: Progress = no_progress,
    on_cluster: bool = False,
) -> int:
    """Write the table with its decisions, and return how many rows got one."""
    output.make_room(annotator, table)
    if on_cluster:
        from minrisk.table.decide.cluster_output import write_on_cluster

        drift = write_on_cluster(annotator, table, path, progress)
    else:
        drift = output.write_here(annotator, table, path, progress)
    annotator.warn(drift)
    return drift.rows - drift.skipped


def decide_frame(annotator: AnyAnnotator, X: Any, whole_table: bool = True) -> Any:
    """The decisions, as a frame of X's kind. Those of a lazy frame are lazy too."""
    work, limited = partial(decide_frame, annotator, whole_table=False), annotator.is_limited
    if isinstance(X, pl.LazyFrame):
        schema = work(pl.DataFrame(schema=X.collect_schema())).schema
        return X.map_batches(
            work,
            schema=schema,
            streamable=not limited,
            projection_pushdown=False,
            predicate_pushdown=False,
            slice_pushdown=not limited,
        )
    if frames.is_lazy(X):
        if limited:
            raise MinriskError(
                "Limits need the whole batch. Give X.compute(), or decide its files with "
                "`minrisk decide --scheduler`."
            )
        typed = partial(with_typed_text, work)
        return X.map_partitions(typed, meta=typed(X._meta))
    if limited:
        blocks = annotator.together(frames.map_blocks(annotator.decide, X, annotator.rows_at_once))
    else:
        blocks = frames.map_blocks(annotator, X, annotator.rows_at_once)
    results, drifts = zip(*blocks, strict=True)
    annotator.warn(reduce(add, drifts), whole_table)
    return like(X, reduce(pl.DataFrame.vstack, results))  # `concat` would hang after a fork


def explain(predictor: Predictor, table: Any) -> Iterator[Explanation]:
    """Each row's explanation, in order."""

    def explained(block: Block) -> tuple[list[Explanation], InvalidCells]:
        decided = predictor.decide(block)
        return list(Reasoning(predictor, decided).explanations()), decided.invalid

    size = min(predictor.model.rows_at_once(split=True), _EXPLAINED_AT_ONCE)
    for some in reporting(frames.map_blocks(explained, table, size)):
        yield from some
