"""An evaluation from start to end: its held-out rows, its fits, its figures and warnings."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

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
from minrisk.table.evaluate.held_out import Learner, Task, Trial
from minrisk.table.evaluate.learners import Given, OwnModel
from minrisk.table.evaluate.performance import Performance, SideBySide
from minrisk.table.evaluate.predictions import written
from minrisk.table.evaluate.scores import class_mix, score
from minrisk.table.explain.curves import evidence_curves
from minrisk.table.explain.describe import cautions
from minrisk.table.learn.fit import schema_for
from minrisk.table.learn.observations import Observations
from minrisk.table.learn.train import checked_counts, left_out
from minrisk.table.predict.amounts import check_actions
from minrisk.table.settings import DecideSettings, EvaluateSettings, FitSettings, is_estimate

_ROWS_FOR_A_SCHEMA = 2_000  # enough to tell an identifier, or an empty column


def cross_validate(
    dataset: Dataset,
    models: Mapping[str, FitSettings | Learner],
    deciding: DecideSettings,
    settings: EvaluateSettings,
    test: Dataset | None = None,
    like: Table | None = None,
) -> SideBySide:
    """What each model's decisions cost on the same held-out rows."""
    loss, priors, rule = deciding.loss or Loss(), deciding.priors, deciding.rule
    by, predictions = settings.by, settings.predictions
    if sum(way is not None for way in (settings.folds, test, settings.time)) > 1:
        raise MinriskError("Give only one of folds, test and time.")
    if is_estimate(priors):
        raise MinriskError("An evaluation cannot estimate priors. Give them as numbers, or none.")
    counts = checked_counts(dataset, FitSettings(loss=loss, priors=priors))
    learners = {n: OwnModel(m) if isinstance(m, FitSettings) else m for n, m in models.items()}
    own = [FitSettings(), *(each for each in models.values() if isinstance(each, FitSettings))][-1]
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
    classes = holdout.counts.classes
    policy = Policy(loss, classes, rule, limits=deciding.limits, budget=deciding.budget)
    if not own.has_goals:
        check_actions(policy, holdout.table.columns, holdout.table.blocks())
    mix, factors = (None, np.ones(len(classes))) if priors is None else class_mix(holdout, priors)
    segmenter = _segmenter(holdout, by, own.kinds) if isinstance(by, str) else by
    task = Task(holdout.table, loss, priors, factors, policy, unused)
    trial = Trial(holdout, list(learners.values()), task)
    tested = trial.tested(in_order=predictions is not None)
    if predictions is not None:
        tested = written(tested, predictions, like, holdout, policy, list(learners))
    scores, pairs = score(tested, list(learners), policy.costs, factors, segmenter)
    setting: dict[str, Any] = {
        "costs": policy.costs,
        "priors": mix,
        "given_priors": (by_label(priors) or dict(zip(classes, mix, strict=True))) if mix else {},
        "target": dataset.target,
        "method": holdout.method,
        "cut": holdout.cut,
        "by": segmenter.column if segmenter else None,
        "notes": notes,
    }
    results = {}
    for n, (name, learner) in enumerate(learners.items()):
        fitted, ration = trial.first[n], trial.rations[n] if trial.rations else None
        # In cross-validation every row is tested, and reported then.
        invalid, model = scores[n].sums.invalid, fitted.model
        (invalid if holdout.trains[1:] else fitted.invalid + invalid).report()
        results[name] = Performance(
            model=learner.name,
            rule="predict" if fitted.has_own_rule else rule,
            usage=ration.usage if ration else (),
            prices=trial.typical_prices(n) + (ration.prices if ration else []),
            warnings=[*holdout.observations.warnings, *(cautions(model) if model else [])],
            curves=evidence_curves(model, holdout.trains[0]) if model and settings.curves else (),
            **scores[n].figures(np.array(trial.shares)[:, n]),
            **setting,
        )
    for warning in dict.fromkeys(each for result in results.values() for each in result.warnings):
        warn(warning)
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


def _segmenter(holdout: splits.Holdout, by: str, kinds: Mapping[str, str | None]) -> Segmenter:
    table = holdout.table
    column = find_column(by, [*table.columns, *filter(None, [table.target])])
    asked = match_columns([column], kinds).get(column)
    sample = holdout.counts.draw(table, SAMPLED_ROWS).block
    return Segmenter.of(sample, column, asked is not None and kinds[asked] == "category")
