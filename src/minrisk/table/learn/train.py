"""From settings and a labelled table to a model: the checks before a fit, and the fit itself."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from minrisk.decision import Costs, class_priors
from minrisk.decision.arithmetic import cost_columns
from minrisk.decision.calibration import Calibration
from minrisk.decision.pricing import Goals
from minrisk.errors import listed, quoted, warn
from minrisk.files import find_column, match_columns
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.labels import Label
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import InvalidCells
from minrisk.table.learn import calibrate
from minrisk.table.learn.effects.arms import action_columns, arms_of, check_attrition
from minrisk.table.learn.effects.fit import with_effects
from minrisk.table.learn.fit import fit
from minrisk.table.learn.planning_sample import Encoded
from minrisk.table.model.model import Model
from minrisk.table.settings import FitSettings, check_for_classes, is_estimate

_MOST_NUMBERED_CLASSES = 20  # more are seldom grades or codes
_NUMERAL = re.compile(r"[-+$€£ ]*(?!0\d)\d[\d.,]*[$€£% ]*")


class Trained(NamedTuple):
    model: Model
    invalid: InvalidCells  # among the rows that it learned from
    calibration: Calibration | None = None


def train(
    dataset: Dataset, counts: ClassCounts, settings: FitSettings, encoded: Encoded | None = None
) -> Trained:
    """A model with the settings' loss and priors, but no prices yet. It warns of nothing.

    Rows that are `encoded` stand in for the table's, unless it is to calibrate or learn effects.
    """
    if settings.probabilities:
        model, calibration = calibrate.fit(dataset, counts, settings.probabilities)
        trained = Trained(model, InvalidCells(), calibration)
    elif columns := action_columns(dataset, settings):
        named = match_columns(settings.kinds, columns)
        kinds = {name: kind for name, kind in settings.kinds.items() if name not in named}
        model, invalid = fit(dataset, counts, replace(settings, kinds=kinds).leaving_out(columns))
        trained = Trained(with_effects(model, dataset, counts, settings), invalid)
    else:
        trained = Trained(*fit(dataset, counts, settings, encoded=encoded))
    model = replace(trained.model, loss=settings.loss, priors=settings.priors)
    return trained._replace(model=model)


def checked_counts(
    dataset: Dataset, settings: FitSettings, classes: Sequence[Label] = (), fewest: int = 2
) -> ClassCounts:
    """The labels' counts. Costs, priors or goals that do not fit them are refused before a fit."""
    counts = ClassCounts.of(dataset, classes)
    counts.report(dataset.target)
    counts.require(fewest, dataset.target)
    check_for_classes(settings)
    if dataset.spelled and _look_like_amounts(counts.classes):
        warn(
            f"The target {quoted(dataset.target)} has {len(counts.classes):,} different numbers, "
            "each taken for a class. If they are amounts, give --amount in place of --target."
        )
    arms = arms_of(dataset, counts, settings)
    if arms and counts.unlabelled:
        check_attrition(dataset, action_columns(dataset, settings)[0], arms)
    cost_columns(Costs(settings.loss, counts.classes, arms=arms).columns, dataset.columns)
    if settings.priors is not None and not is_estimate(settings.priors):
        class_priors(settings.priors, counts.classes)
    goals_of(settings, counts.classes, arms)
    return counts


def _look_like_amounts(classes: Sequence[Label]) -> bool:
    """Whether the classes are many numbers. A code that starts with 0 is none."""
    texts = [str(label) for label in classes]
    return len(texts) > _MOST_NUMBERED_CLASSES and all(map(_NUMERAL.fullmatch, texts))


def goals_of(settings: FitSettings, classes: Sequence[Label], arms: Sequence[Label] = ()) -> Goals:
    """The limits and caps that a fit must find prices for."""
    costs = Costs(settings.loss, classes, arms=arms)
    return Goals(costs, settings.limits, settings.max_error, settings.budget_per_row)


def left_out(
    dataset: Dataset, classes: Sequence[Label], time: str | None, settings: FitSettings
) -> tuple[list[str], list[str]]:
    """The columns that are no predictors unless they are given a kind, and notes that say so."""
    asked = match_columns(settings.column_kinds, dataset.columns)
    settled = {*asked.values(), dataset.weight, dataset.group}
    taken = action_columns(dataset, settings)  # a log's treatment may be an earlier decision
    decided = [
        name
        for name in decided_columns(dataset.columns, () if dataset.amounts else classes)
        if name not in taken
    ]
    timed = [] if time is None else [find_column(time, dataset.columns)]
    notes = []
    if unsettled := [column for column in decided if column not in settled]:
        notes.append(f"Left out {listed(unsettled)}, which hold an earlier model's decisions.")
    if timed and timed[0] not in settled:
        notes.append(
            f"Left out {quoted(timed[0])}, which orders the rows. Give it a kind to keep it."
        )
    return decided + timed, notes


def decided_columns(columns: Sequence[str], classes: Sequence[Label]) -> list[str]:
    """The columns that `decide`, `serve --log` or `evaluate --predictions` added to a table.

    It takes both a `decision` and a class's `p_` column to tell: either may be the table's own.
    An amount has no `classes`, and its column `high` tells.
    """
    folded = {column.casefold(): column for column in columns}
    chances = {f"p_{label}".casefold() for label in classes} or {"high"}
    prefixes = {name.removesuffix("decision") for name in folded if name.endswith("decision")}
    stems = {name.split("_if_")[0] for name in folded}.union(folded)
    prefixes = {start for start in prefixes if any(start + name in stems for name in chances)}
    added = r"decision|risk|(p|risk|price)_.*|reason_(code_)?[0-9]+|fold(_rows)?|decided_(at|by)"
    added += "" if classes else "|mean|low|high"
    if any(f"{start}{name}_low" in folded for start in prefixes for name in chances):
        added += "|agreement"
    return [
        column
        for name, column in folded.items()
        if any(re.fullmatch(f"{re.escape(start)}({added})", name) for start in prefixes)
    ]
