"""An evaluation from start to end: its held-out rows, its fits, its figures and warnings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from minrisk.decision import Loss
from minrisk.decision.labels import by_label
from minrisk.decision.policy import Policy
from minrisk.errors import MinriskError, Notice, warn
from minrisk.files import Table, find_column, match_columns
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.data.segments import SAMPLED_ROWS, Segmenter
from minrisk.table.evaluate import splits
from minrisk.table.evaluate.held_out import Learner, Task, Tested, Trial
from minrisk.table.evaluate.learners import Given, OwnModel
from minrisk.table.evaluate.performance import Performance, SideBySide
from minrisk.table.evaluate.predictions import written
from minrisk.table.evaluate.scores import class_mix, score
from minrisk.table.explain.curves import evidence_curves
from minrisk.table.explain.describe import cautions
from minrisk.table.features.encoder import InvalidCells
from minrisk.table.learn.effects.arms import arms_of
from minrisk.table.learn.fit import schema_for
from minrisk.table.learn.observations import Observations
from minrisk.table.learn.train import checked_counts, left_out
from minrisk.table.predict.costs import check_actions
from minrisk.table.settings import (
    DecideSettings,
    EvaluateSettings,
    FitSettings,
    check_for_classes,
    has_goals,
    is_estimate,
)

_ROWS_FOR_A_SCHEMA = 2_000  # enough to tell an identifier, or an empty column


class Run(NamedTuple):
    """An evaluation that is ready to start. Going through `tested` makes its fits."""

    holdout: splits.Holdout
    learners: Mapping[str, Learner]
    task: Task
    trial: Trial
    tested: Iterator[Tested]
    segmenter: Segmenter | None
    mix: list[float] | None  # of the classes, under given priors
    notes: list[str]
    target: str


def prepare(
    dataset: Dataset,
    models: Mapping[str, FitSettings | Learner],
    deciding: DecideSettings,
    settings: EvaluateSettings,
    test: Dataset | None = None,
    like: Table | None = None,
) -> Run:
    """The held-out rows and the learners, once the settings have been checked against the table."""
    check_for_classes(deciding)
    if is_estimate(deciding.priors):
        raise MinriskError("An evaluation cannot estimate priors. Give them as numbers, or none.")
    learners = {n: OwnModel(m) if isinstance(m, FitSettings) else m for n, m in models.items()}
    own, loss = own_settings(models), deciding.loss or Loss()
    task_only = FitSettings(loss=loss, priors=deciding.priors, treatment=own.treatment)
    counts = checked_counts(dataset, task_only)
    return start(dataset, counts, learners, own, deciding, settings, test, like)


def start(
    dataset: Dataset,
    counts: ClassCounts,
    learners: Mapping[str, Learner],
    own: FitSettings,
    deciding: DecideSettings,
    settings: EvaluateSettings,
    test: Dataset | None,
    like: Table | None,
) -> Run:
    """The run of some learners on the same rows, whatever the kind of their outcome."""
    loss, priors, predictions = deciding.loss or Loss(), deciding.priors, settings.predictions
    holdout, unused, notes = _holdout_for(dataset, counts, own, settings, test)
    table, classes = holdout.table, holdout.counts.classes
    arms = arms_of(dataset, counts, FitSettings(loss=loss, treatment=own.treatment))
    policy = Policy(loss, classes, deciding.rule, (), deciding.limits, deciding.budget, arms)
    if not has_goals(own):
        check_actions(policy, table.columns, table.blocks())
    mix, factors = (None, np.ones(len(classes))) if priors is None else class_mix(holdout, priors)
    segmenter = _segmenter_for(holdout, settings.by, own.kinds)
    task = Task(
        table, loss, priors, factors, policy, unused, deciding.unit_costs, holdout.observations
    )
    trial = Trial(holdout, list(learners.values()), task)
    tested = trial.tested(in_order=predictions is not None)
    if predictions is not None:
        tested = written(tested, predictions, like, holdout, policy, list(learners))
    return Run(holdout, learners, task, trial, tested, segmenter, mix, notes, dataset.target)


def warn_of_fits(run: Run, invalid: Iterable[InvalidCells]) -> list[list[str]]:
    """By learner, the warnings, once they are given. `invalid` has each one's among tested rows."""
    found = []
    for fitted, cells in zip(run.trial.first, invalid, strict=True):
        # In cross-validation every row is tested, and reported then.
        (cells if run.holdout.trains[1:] else fitted.invalid + cells).report()
        own = cautions(fitted.model) if fitted.model else []
        found.append([*run.holdout.observations.warnings, *own])
    for warning in dict.fromkeys(chain.from_iterable(found)):
        warn(warning)
    return found


def own_settings(models: Mapping[str, object]) -> FitSettings:
    """Those of the last of our own models, or else the default ones."""
    ours = [each for each in models.values() if isinstance(each, FitSettings)]
    return ours[-1] if ours else FitSettings()


def _holdout_for(
    dataset: Dataset,
    counts: ClassCounts,
    own: FitSettings,
    settings: EvaluateSettings,
    test: Dataset | None,
) -> tuple[splits.Holdout, list[str], list[str]]:
    """The rows to hold out, the columns that are no predictors, and the notes that it gave."""
    if sum(way is not None for way in (settings.folds, test, settings.time)) > 1:
        raise MinriskError("Give only one of folds, test and time.")
    unused, notes = left_out(dataset, counts.classes, settings.time, own)
    if test is not None:
        holdout = splits.by_test_set(dataset, counts, test)
    elif settings.time is not None:
        holdout = splits.by_time(dataset, counts, settings.time, settings.since)
    else:
        observations = Observations.of(dataset, counts, own.leaving_out(unused).column_kinds)
        if isinstance(settings.folds, Iterable):
            holdout = splits.by_splits(dataset, counts, settings.folds, observations)
        else:
            holdout = splits.by_folds(dataset, counts, settings.folds, observations)
            if observations.twins:
                notes.append(
                    "Some rows are copies of others, so each stays in one fold with its own."
                )
    for note in notes:
        warn(note, Notice)
    return holdout, unused, notes


def cross_validate(run: Run, curves: bool) -> SideBySide:
    """What each model's decisions cost on the same held-out rows."""
    holdout, learners, task, trial, tested, segmenter, mix, notes, target = run
    policy, priors, classes = task.policy, task.priors, holdout.counts.classes
    scores, pairs = score(tested, list(learners), policy.costs, task.factors, segmenter)
    setting: dict[str, Any] = {
        "costs": policy.costs,
        "priors": mix,
        "given_priors": (by_label(priors) or dict(zip(classes, mix, strict=True))) if mix else {},
        "target": target,
        "method": holdout.method,
        "cut": holdout.cut,
        "by": segmenter.column if segmenter else None,
        "notes": notes,
    }
    results, warnings = {}, warn_of_fits(run, (each.sums.invalid for each in scores))
    for n, (name, learner) in enumerate(learners.items()):
        fitted, ration = trial.first[n], trial.rations[n] if trial.rations else None
        model = fitted.model
        results[name] = Performance(
            model=learner.name,
            rule="predict" if fitted.has_own_rule else policy.rule,
            usage=ration.usage if ration else (),
            prices=trial.typical_prices(n) + (ration.prices if ration else []),
            warnings=warnings[n],
            curves=evidence_curves(model, holdout.trains[0]) if model and curves else (),
            **scores[n].figures(np.array(trial.shares)[:, n]),
            **setting,
        )
    return SideBySide(results, pairs)


def beside_given(
    settings: FitSettings, dataset: Dataset, time: str | None
) -> dict[str, FitSettings | Learner]:
    """Another model's probabilities as given and as calibrated, and ours of the other columns."""
    probabilities = settings.probabilities or {}
    for name in settings.column_kinds:
        find_column(name, dataset.columns)
    settings = settings.leaving_out(
        [find_column(c, dataset.columns) for c in probabilities.values()]
    )
    given = Given(probabilities, settings.max_error, settings.budget_per_row)
    own = replace(settings, probabilities=None)
    models: dict[str, FitSettings | Learner] = {given.name: given, settings.name: settings}
    counts = ClassCounts.of(dataset)
    counts.require(2, dataset.target)
    unused, _ = left_out(dataset, counts.classes, time, own)
    try:
        sample = counts.draw(dataset, _ROWS_FOR_A_SCHEMA).block
        schema_for(dataset, sample, own.leaving_out(unused).column_kinds)
        models[own.name] = own
    except MinriskError as reason:
        warn(f"The {own.name} model is not beside them. {reason}", Notice)
    return models


def _segmenter_for(
    holdout: splits.Holdout, by: str | Segmenter | None, kinds: Mapping[str, str | None]
) -> Segmenter | None:
    if not isinstance(by, str):
        return by
    table = holdout.table
    column = find_column(by, [*table.columns, *filter(None, [table.target])])
    asked = match_columns([column], kinds).get(column)
    sample = holdout.counts.draw(table, SAMPLED_ROWS).block
    return Segmenter.of(sample, column, asked is not None and kinds[asked] == "category")
