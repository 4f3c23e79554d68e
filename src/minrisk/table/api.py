"""The front door: all that an estimator, a command or the server may ask of a table's model.

Each job has one function here, with its checks and warnings. Nothing imports scikit-learn, which
takes longer to load than a small table does to decide, and the rarer jobs load their own modules.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision import Costs, Loss
from minrisk.decision.limits import Spending, Usage
from minrisk.decision.policy import Policy
from minrisk.errors import MinriskError, Notice, listed, quoted, warn
from minrisk.files import Table
from minrisk.result import Result
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset, Progress, no_progress
from minrisk.table.data.decay import Decay
from minrisk.table.data.examples import example
from minrisk.table.data.files import dataset_of_files
from minrisk.table.data.in_memory import InMemory
from minrisk.table.data.labels import Label
from minrisk.table.decide import output
from minrisk.table.decide.added import AnyAnnotator
from minrisk.table.decide.fields import Field, fields_of
from minrisk.table.decide.frames import decide_frame
from minrisk.table.decide.given import GivenAnnotator, classes_for
from minrisk.table.decide.output import free_prefix
from minrisk.table.decide.records import (
    ModelAnnotator,
    RecordDecider,
    annotator_for,
    predictor_of,
    settings_of,
)
from minrisk.table.evaluate.pricing import fit_prices
from minrisk.table.evaluate.updating import update
from minrisk.table.explain.describe import cautions
from minrisk.table.explain.explanations import BaseExplanation
from minrisk.table.explain.points import save_points
from minrisk.table.explain.reasons import reasoning_for, wordings
from minrisk.table.features.encoder import Encoder, InvalidCells, reporting
from minrisk.table.features.roles import Role
from minrisk.table.learn.effects.arms import arms_of
from minrisk.table.learn.scorecard.given import check_given
from minrisk.table.learn.train import Trained, checked_counts, left_out, train
from minrisk.table.learn.update import weight_by_age
from minrisk.table.model.model import AMOUNT, Model
from minrisk.table.model.store import load, parse, read, save
from minrisk.table.monitor.priors import estimate_priors
from minrisk.table.predict.amounts import AmountPredictor
from minrisk.table.predict.costs import ROWS_CHECKED, check_actions
from minrisk.table.predict.predictor import Predictor
from minrisk.table.settings import (
    NO_PRIORS,
    DecideSettings,
    EvaluateSettings,
    FitSettings,
    MixtureSettings,
    check_for_amount,
    check_for_classes,
    has_goals,
    is_estimate,
)

if TYPE_CHECKING:
    from minrisk.table.evaluate.amounts.result import AmountEvaluation
    from minrisk.table.evaluate.effects import PolicyEvaluation
    from minrisk.table.evaluate.held_out import Learner
    from minrisk.table.evaluate.performance import SideBySide
    from minrisk.table.evaluate.result import Evaluation
    from minrisk.table.mixture.anomalies import Ranking
    from minrisk.table.mixture.clusters import Clustering
    from minrisk.table.mixture.model import MixtureModel
    from minrisk.table.monitor.result import Audit

# What needs no further check or warning is offered as it is.
__all__ = [
    "AMOUNT",
    "BaseExplanation",
    "Dataset",
    "Field",
    "Model",
    "ModelAnnotator",
    "Progress",
    "RecordDecider",
    "dataset_of_files",
    "example",
    "fields_of",
    "free_prefix",
    "load",
    "parse",
    "read",
    "save",
    "save_points",
    "settings_of",
    "update",
    "wordings",
]

A = TypeVar("A", bound=np.ndarray)

_EXPLAINED_AT_ONCE = 2_000  # an explanation is some kilobytes of Python objects


def fit(
    dataset: Dataset, settings: FitSettings, classes: Sequence[Label] = (), fewest_classes: int = 2
) -> Model:
    """A new model, priced for its limits and caps. It has the `classes` even if no row does."""
    if decay := Decay.of(dataset, settings.time, settings.half_life):
        dataset = weight_by_age(dataset, decay)
    if dataset.amounts:
        return _fit_amount(dataset, settings, decay)
    counts = checked_counts(dataset, settings, classes, fewest_classes)
    check_given(dataset, settings)
    if not has_goals(settings):
        policy = Policy(settings.loss, counts.classes, arms=arms_of(dataset, counts, settings))
        check_actions(policy, dataset.columns, dataset.blocks())
    if not settings.probabilities:
        settings = _leaving_out(dataset, counts.classes, settings)
    trained = train(dataset, counts, settings)
    _warn_of_fit(trained, settings)
    forgetful = decay is not None and not settings.probabilities
    model = replace(
        trained.model, decay=decay, forgetful=forgetful, target_markers=dataset.target_markers
    )
    return fit_prices(model, dataset, counts, settings)


def _fit_amount(dataset: Dataset, settings: FitSettings, decay: Decay | None) -> Model:
    from minrisk.table.learn.amounts.fit import counted_amounts, fit

    check_for_amount(settings)
    counts = counted_amounts(dataset, settings.unit_costs)
    trained = Trained(*fit(dataset, counts, _leaving_out(dataset, counts.classes, settings)))
    _warn_of_fit(trained, settings)
    return replace(trained.model, decay=decay, target_markers=dataset.target_markers)


def _leaving_out(dataset: Dataset, classes: Sequence[Label], settings: FitSettings) -> FitSettings:
    columns, notes = left_out(dataset, classes, settings.time, settings)
    for note in notes:
        warn(note, Notice)
    return settings.leaving_out(columns)


def _warn_of_fit(trained: Trained, settings: FitSettings) -> None:
    model, invalid, calibration = trained
    invalid.report()
    if calibration is None:
        for caution in cautions(model):
            warn(caution)
        if model.effects and model.effects.is_null:
            warn("The log shows no effect beyond chance, so the model has none.", Notice)
        for column in model.schema.columns:
            is_action = column.role in (Role.TREATMENT, Role.PROPENSITY)
            if column.kind == "ignore" and not (column.requested or is_action):
                warn(f"Left out {quoted(column.name)}, {column.role.wording}.", Notice)
    elif calibration.is_flat:
        warn(
            f"Higher values of {listed((settings.probabilities or {}).values())} do not go with "
            "their class, so the model all but ignores them. Check which class each column is for."
        )
    elif calibration.is_identity:
        warn("The probabilities show no fault, so the model leaves them as they are.", Notice)


def fit_like(plan: Model, dataset: Dataset, settings: DecideSettings) -> Model:
    """A model of these rows alone, under another's plan, so that the two can merge.

    Its costs are those of the settings, or else the plan's.
    """
    (check_for_amount if plan.kind == AMOUNT else check_for_classes)(settings)
    loss, costs = settings.loss or plan.loss, settings.unit_costs.over_defaults(plan.unit_costs)
    model = update(replace(plan.blank().with_loss(loss), unit_costs=costs), dataset)
    Costs(loss, model.classes)  # refuses a misspelt class
    for caution in cautions(model):
        warn(caution)
    return model


def forget(model: Model, keep: object) -> Model:
    """The model with every row so far at `keep` times its weight."""
    if not (isinstance(keep, Real) and 0 < float(keep) <= 1):
        raise MinriskError(
            f"The share to keep is {quoted(keep)}. Give one above 0 and up to 1, such as 0.5."
        )
    return model.faded(float(keep))


def merge(model: Model, other: Model, names: tuple[str, str]) -> Model:
    """One model of both models' rows, with the first one's costs."""
    merged = model.merged(other)
    if (other.loss, other.unit_costs) != (model.loss, model.unit_costs):
        warn(f"{names[1]} has other costs than {names[0]}, whose costs are kept.")
    return merged


def predictor_for(
    model: Model, table: Any, settings: DecideSettings, progress: Progress = no_progress
) -> Predictor | AmountPredictor:
    """A predictor for the columns of some files, a frame or an array."""
    return _predictor(model, table, frames.header(table), settings, progress)


def _predictor(
    model: Model, table: Any, head: InMemory, settings: DecideSettings, progress: Progress
) -> Predictor | AmountPredictor:
    if model.kind != AMOUNT:
        settings = replace(
            settings, priors=_settled_priors(model, table, settings.priors, progress)
        )
    return predictor_of(model, head.columns, head.named, settings)


def _settled_priors(model: Model, table: Any, priors: Any, progress: Progress = no_progress) -> Any:
    """The `priors` as they are or, where they ask for it, as estimated from the table."""
    if not is_estimate(model.priors if priors is None else priors):
        return priors
    if model.effects:
        raise MinriskError(NO_PRIORS)
    priors = estimate_priors(model, table, partial(progress, "Estimating priors"))
    if isinstance(table, Table):
        mix = zip(model.classes, priors, model.shares, strict=True)
        shown = ", ".join(f"{label} {now:.1%} (was {was:.1%})" for label, now, was in mix)
        warn(f"Estimated priors: {shown}.", Notice)
    return priors


def posteriors(
    model: Model, table: Any, priors: Any, bayes: Callable[[Floats, Floats], Floats]
) -> Floats:
    """[row, class], by `bayes` of the log likelihoods and the priors. No cost's column is read."""
    head, priors = frames.header(table), model.prior(_settled_priors(model, table, priors))
    encoder = Encoder(model.schema, head.columns, head.named)

    def score(block: Block) -> tuple[Floats, InvalidCells]:
        rows, invalid = encoder.encode(block)
        likelihoods = model.log_likelihoods(rows)
        if model.effects:  # under the control
            return bayes(model.effects.scores(rows, likelihoods)[:, 0], np.ones(1)), invalid
        return bayes(likelihoods, priors), invalid

    return _by_block(score, model, table, np.zeros((0, len(priors))))


def _by_block(
    work: Callable[[Block], tuple[A, InvalidCells]], model: Model, table: Any, empty: A
) -> A:
    """The arrays of all a table's blocks, joined, or else `empty`. Invalid cells are reported."""
    found = reporting(frames.map_blocks(work, table, model.rows_at_once()))
    return cast(A, np.concatenate([empty, *found]))


def best_classes(model: Model, table: Any, settings: DecideSettings) -> Ints:
    """The position of the class that each row is taken for."""
    predictor = predictor_for(model, table, settings)
    assert isinstance(predictor, Predictor)

    def best_class(block: Block) -> tuple[Ints, InvalidCells]:
        decided = predictor.decide(block)
        return predictor.policy.best_class(decided.choices), decided.invalid

    return _by_block(best_class, model, table, np.zeros(0, np.intp))


def best_amounts(model: Model, table: Any, settings: DecideSettings) -> Floats:
    """Each row's amount of least expected cost."""
    head = frames.header(table)
    predictor = AmountPredictor(model, head.columns, head.named, settings)

    def best_amount(block: Block) -> tuple[Floats, InvalidCells]:
        decided = predictor.decide(block)
        return decided.orders.decision, decided.invalid

    return _by_block(best_amount, model, table, np.zeros(0))


def quantiles(model: Model, table: Any, levels: Sequence[float]) -> Floats:
    """[row, level], of an amount. No cost's column is read."""
    head = frames.header(table)
    encoder = Encoder(model.schema, head.columns, head.named)

    def of_block(block: Block) -> tuple[Floats, InvalidCells]:
        rows, invalid = encoder.encode(block)
        found = [*map(model.amount.forecast(rows).quantile, levels)]
        return np.reshape(found, (len(levels), len(rows))).T, invalid

    return _by_block(of_block, model, table, np.zeros((0, len(levels))))


def decide(model: Model, table: Any, settings: DecideSettings) -> Any:
    """The decisions for a frame or an array, as a frame."""
    head = frames.header(table)
    predictor = _predictor(model, table, head, settings, no_progress)
    first = map(head.cut, head.spans(ROWS_CHECKED))
    return decide_frame(_checked_annotator(predictor, first), table)


def _checked_annotator(
    predictor: Predictor | AmountPredictor, blocks: Iterable[Block]
) -> ModelAnnotator:
    annotator = annotator_for(predictor)
    if isinstance(predictor, Predictor):
        check_actions(predictor.policy, predictor.columns, blocks, predictor.encoder.numbers)
    return annotator


class Decided(NamedTuple):
    """What became of some files' rows."""

    rows: int  # that got a decision
    usage: list[Usage | Spending]  # of each limit, and of any budget


def decide_files(
    model: Model | Mapping[str, str],
    table: Table,
    settings: DecideSettings,
    path: str | None,
    progress: Progress = no_progress,
    on_cluster: bool = False,
) -> Decided:
    """Write the table with its decisions, by a model or by each class's column of probabilities."""
    annotator: AnyAnnotator
    if isinstance(model, Mapping):
        check_for_classes(settings)
        loss = settings.loss or Loss()
        classes = classes_for(model, loss, table)
        policy = Policy(loss, classes, settings.rule, (), settings.limits, settings.budget)
        annotator = GivenAnnotator(policy, model, table.columns, settings)
        check_actions(policy, table.columns, table.batches())
    else:
        predictor = predictor_for(model, table, settings, progress)
        annotator = _checked_annotator(predictor, table.batches())
    output.make_room(annotator, table)
    if on_cluster:
        from minrisk.table.decide.cluster_output import write_on_cluster

        drift = write_on_cluster(annotator, table, path, progress)
    else:
        drift = output.write_here(annotator, table, path, progress)
    annotator.warn(drift)
    return Decided(drift.rows - drift.skipped, annotator.usage)


def overview(model: Model) -> Result:
    """What `minrisk show` says of a model."""
    from minrisk.table.explain.amounts.overview import AmountOverview
    from minrisk.table.explain.effects.overview import EffectOverview
    from minrisk.table.explain.overview import Overview

    if model.kind == AMOUNT:
        return AmountOverview(model)
    return EffectOverview(model) if model.effects else Overview(model)


def explain(predictor: Predictor | AmountPredictor, table: Any) -> Iterator[Any]:
    """Each row's explanation, in order."""

    def explained(block: Block) -> tuple[list[Any], InvalidCells]:
        decided = predictor.decide(block)
        return list(reasoning_for(predictor, decided).explanations()), decided.invalid

    size = min(predictor.model.rows_at_once(split=True), _EXPLAINED_AT_ONCE)
    for some in reporting(frames.map_blocks(explained, table, size)):
        yield from some


def evaluate(
    dataset: Dataset,
    models: Mapping[str, FitSettings | Learner],
    deciding: DecideSettings,
    settings: EvaluateSettings,
    test: Dataset | None = None,
    like: Table | None = None,
) -> SideBySide:
    """What each model's decisions cost on the same held-out rows, or on those of `test`.

    Any predictions are saved as the files `like` were.
    """
    from minrisk.table.evaluate.cross_validation import cross_validate, prepare

    for each in models.values():
        if isinstance(each, FitSettings):
            check_given(dataset, each)
    return cross_validate(prepare(dataset, models, deciding, settings, test, like), settings.curves)


def evaluate_amounts(
    dataset: Dataset,
    models: Mapping[str, FitSettings | Learner],
    deciding: DecideSettings,
    settings: EvaluateSettings,
    test: Dataset | None = None,
    like: Table | None = None,
) -> dict[str, AmountEvaluation]:
    """The `evaluate` of models of an amount, each by its name."""
    from minrisk.table.evaluate.amounts.cross_validation import evaluate

    for each in *models.values(), deciding:
        if isinstance(each, FitSettings | DecideSettings):
            check_for_amount(each)
    return evaluate(dataset, models, deciding.unit_costs, settings, test, like)


def evaluate_one(
    dataset: Dataset,
    fitting: FitSettings,
    deciding: DecideSettings,
    settings: EvaluateSettings,
    test: Dataset | None = None,
    like: Table | None = None,
) -> Evaluation | PolicyEvaluation | AmountEvaluation:
    """The `evaluate` of one model. A calibration has the given probabilities and ours beside it."""
    from minrisk.table.evaluate.cross_validation import beside_given, prepare
    from minrisk.table.evaluate.effects import evaluate_policy
    from minrisk.table.evaluate.result import Evaluation

    if dataset.amounts:
        return evaluate_amounts(dataset, {"": fitting}, deciding, settings, test, like)[""]
    models: Mapping[str, FitSettings | Learner] = {fitting.name: fitting}
    if fitting.treatment is not None:
        run = prepare(dataset, models, deciding, settings, test, like)
        return evaluate_policy(run, fitting, settings.time)
    if fitting.probabilities:
        models = beside_given(fitting, dataset, settings.time)
    found = evaluate(dataset, models, deciding, settings, test, like)
    return Evaluation(found.models[fitting.name], found)


def audit(
    model: Model,
    table: Any,
    settings: DecideSettings,
    y: Any = None,
    by: Any = None,
    time: str | None = None,
    outcomes: Any = None,
    key: str | None = None,
    progress: Progress = no_progress,
) -> Audit:
    """What has drifted in some rows and, where their classes are known, what they really cost."""
    from minrisk.table.monitor.amounts.audit import AmountAuditor
    from minrisk.table.monitor.auditor import ClassAuditor, audit
    from minrisk.table.monitor.effects.audit import PolicyAuditor

    predictor = predictor_for(model, table, replace(settings, on_error="skip"), progress)
    of_classes = PolicyAuditor if model.effects else ClassAuditor
    kind = AmountAuditor if model.kind == AMOUNT else of_classes
    return audit(kind, predictor, table, y, by, time, outcomes, key, progress)


def load_mixture(path: str) -> MixtureModel:
    """The mixture that `Mixture.save` wrote."""
    from minrisk.table.mixture.model import load

    return load(path)


def anomalies(
    table: Table,
    usual: Table | MixtureModel,
    settings: MixtureSettings,
    path: str | None = None,
    progress: Progress = no_progress,
) -> Ranking:
    """The rows that are oddest beside the `usual` ones. A `path` gets them with their cells."""
    from minrisk.table.mixture.anomalies import rank
    from minrisk.table.mixture.fit import fit

    if isinstance(usual, Table):
        progress("Learning what is usual", 0)
        usual = fit(usual, settings).model
    elif settings.kinds:
        raise MinriskError("A saved mixture has settled its columns. Drop --kind and --ignore.")
    return rank(usual, table, settings.top, path, progress)


def cluster(
    table: Table,
    settings: MixtureSettings,
    path: str | None = None,
    progress: Progress = no_progress,
) -> Clustering:
    """The table's clusters, described. A `path` gets its rows, each with its cluster."""
    from minrisk.table.mixture.clusters import cluster
    from minrisk.table.mixture.fit import fit

    progress("Finding clusters", 0)
    return cluster(fit(table, settings), table, path, progress)


def export(model: Model, path: str | os.PathLike[str], table: str | None = None) -> None:
    """Write the model and its policy as ONNX, or as a query that reads from `table`."""
    from minrisk.table.export import export

    export(model, path, table)


def connected(scheduler: str) -> AbstractContextManager[object]:
    """A context in which work that asks for a cluster runs on that Dask scheduler's."""
    from minrisk.table.data.dask import connected

    return connected(scheduler)
