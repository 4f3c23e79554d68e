"""From a log, and a model of its outcomes that ignores the action, to a model of each action's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from minrisk.arrays import Floats, top_indices
from minrisk.compiled import one_blas_thread
from minrisk.decision.metrics import Mean
from minrisk.errors import MinriskError
from minrisk.files import find_column
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.labels import Label
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.roles import Role
from minrisk.table.features.rows import Features, Sample
from minrisk.table.features.schema import PRESENCE, Schema
from minrisk.table.learn.auto import held_out_log_probabilities
from minrisk.table.learn.effects.arms import action_columns, arms_of, read_arms
from minrisk.table.learn.effects.log import Log, predictors_of_arm, sample_of, with_time
from minrisk.table.learn.effects.posterior import Posterior
from minrisk.table.learn.effects.rules import Rules, associations, axes_of
from minrisk.table.learn.fit import schema_for
from minrisk.table.learn.observations import Observations
from minrisk.table.learn.survey import SURVEY_ROWS
from minrisk.table.model.axes import Axis, bins_of
from minrisk.table.model.effects import Assignment, Effects
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.hyperparameters import DEFAULTS
from minrisk.table.model.model import Model
from minrisk.table.settings import FitSettings

_PRIOR = DEFAULTS.effects
_LEAST_SHARE = 1e-6  # of a class, so that its log odds are finite
_DECIMALS = 6  # of log odds; more would only lengthen the model's file
_PURE_ROWS = 50  # so many rows of one minority class, and no other, are no chance


@one_blas_thread
def with_effects(
    model: Model, dataset: Dataset, counts: ClassCounts, settings: FitSettings
) -> Model:
    """The model, with the effects of the actions in the column `settings.treatment`."""
    if PRESENCE in model.schema.used.values():
        raise MinriskError("Effects cannot be learned from a sparse matrix. Give a dense one.")
    dataset.progress("Learning the effects", 0)
    columns, classes = action_columns(dataset, settings), len(model.classes)
    width = max(len(dataset.columns), len(arms_of(dataset, counts, settings)) * classes**2)
    observations = Observations.of(dataset, counts, settings.column_kinds)
    block, labels, weights = observations.draw(dataset, counts, _PRIOR.rows(width))
    rows = counts.rows.sum(axis=0)
    weights = weights.scaled(rows[labels] / np.bincount(labels)[labels])  # rare ones are overdrawn
    arms, taken = read_arms(block, columns[0], settings.loss)

    time = settings.time and find_column(settings.time, dataset.columns)
    schemas = model.schema, with_time(model.schema, block, time)
    encoded = {s: Encoder(s, dataset.columns, dataset.named).encode(block)[0] for s in {*schemas}}
    own, every = (encoded[schema] for schema in schemas)
    by_arm = sample_of(every, taken, len(arms), weights)
    ignored = _ignored_features(model.schema, dataset, block, columns)
    left_out = predictors_of_arm(sample_of(ignored, taken, len(arms), weights)) if ignored else ()
    assignment = Assignment(columns[0], "".join(columns[1:]), left_out=left_out)
    log = Log.of(block, by_arm, labels, weights, assignment)
    log.require_overlap(arms)
    baseline = held_out_log_probabilities(sample_of(every, labels, classes, weights), DEFAULTS)

    sample = sample_of(own, labels, classes, weights)
    axes = axes_of(sample)
    effects = _effects(log, sample, axes, baseline.clip(np.log(_LEAST_SHARE)), model, arms)
    roles = dict(zip(columns, (Role.TREATMENT, Role.PROPENSITY), strict=False))
    marked = (replace(c, role=roles.get(c.name, c.role)) for c in model.schema.columns)
    giveaways = dict.fromkeys([*model.survey.giveaways, *_partial_giveaways(sample, axes)])
    return replace(
        model,
        schema=replace(model.schema, columns=tuple(marked)),
        survey=replace(model.survey, giveaways=tuple(giveaways)),
        effects=effects,
    )


def _ignored_features(
    schema: Schema, dataset: Dataset, block: Block, actions: Sequence[str]
) -> Features | None:
    """Those of the columns that were left out by name, which may still have chosen the actions."""
    roles = {*actions, dataset.weight, dataset.group}
    names = {c.name for c in schema.columns if c.kind == "ignore" and c.requested} - roles
    if not names:
        return None
    try:
        own = schema_for(dataset, block, {c: None for c in dataset.columns if c not in names})
    except MinriskError:  # none is usable, as with identifiers
        return None
    return Encoder(own, dataset.columns, dataset.named).encode(block)[0]


def _effects(
    log: Log,
    sample: Sample,
    axes: list[Axis],
    baseline: Floats,
    model: Model,
    arms: Sequence[Label],
) -> Effects:
    posterior = Posterior(log, baseline)
    room = _PRIOR.columns(len(sample.labels), len(posterior.average))
    strongest = top_indices(associations(sample.rows, axes, *posterior.derivatives()), room)
    rules = Rules(sample, [axes[j] for j in sorted(strongest)], baseline - baseline.mean(axis=0))
    posterior.fit(rules)
    outcomes = log.outcomes(posterior.probabilities.transpose(2, 0, 1))
    gains = (outcomes - outcomes[:, :1]).reshape(len(outcomes), -1).T
    estimates = (Mean.of(each, log.weights).estimate for each in gains)
    effects = Effects(
        log.assignment,
        tuple(arms),
        *_as_data(posterior, rules, model.shares),
        np.bincount(log.arms, log.weights.values).astype(float),
        np.average(outcomes, axis=0, weights=log.weights.values),
        np.reshape([each.high - each.value for each in estimates], outcomes.shape[1:]),
        (0.0,) * len(model.schema.used),
    )
    if any(each.evidence > _PRIOR.sure_evidence for each in posterior.effects):
        return replace(effects, influence=_influence(model, effects, sample.rows))
    return effects


def _as_data(
    posterior: Posterior, rules: Rules, priors: Floats
) -> tuple[Floats, tuple[Lookup, ...]]:
    """The `mixing` and the `lookups` of `Effects`, for a model of these priors."""
    directions, arms, classes = posterior.loadings.shape
    # What the arms share is near a sum of single columns' parts, and is stored as that.
    mass, level = rules.sums(posterior.weights), posterior.level - posterior.level[0]
    ridge = np.diag(np.r_[np.ones(1 + classes), np.full(rules.size - 1 - classes, _PRIOR.ridge)])
    pulls = np.array([rules.sums(posterior.weights * line)[0] for line in level])
    tables = np.zeros((directions + classes, rules.size, rules.size))
    tables[:-classes] += sum(each.tables for each in posterior.effects)
    tables[:-classes, 0, 0] += posterior.average
    tables[-classes:, :, 0] = np.linalg.solve(mass + ridge, pulls.T).T
    unchanged = np.tile(np.eye(classes), (arms, 1))
    loadings = np.hstack([posterior.loadings.reshape(directions, -1).T, unchanged])

    # The first cells of a table are the constant and the baseline's log odds, less their mean.
    slopes = loadings @ tables[:, 1 : 1 + classes, 0]
    mixing = unchanged + np.round(slopes - slopes.mean(axis=1, keepdims=True), _DECIMALS)
    constant = loadings @ tables[:, 0, 0] + mixing @ np.log(priors.clip(_LEAST_SHARE))
    found = []
    for own, table, shares in _parts(rules, tables, mass):
        table = loadings @ table
        constant += (mean := table @ shares)
        table = np.round(table - mean[:, None], _DECIMALS)
        found.append((np.sqrt(np.max(table**2 @ shares)), Lookup(own, table)))
    found.sort(key=lambda each: -each[0])
    kept = [lookup for size, lookup in found[: _PRIOR.max_lookups] if size > _PRIOR.least_size]
    return mixing, (*kept, Lookup((), constant[:, None]))


def _parts(
    rules: Rules, tables: Floats, mass: Floats
) -> Iterator[tuple[tuple[Axis, ...], Floats, Floats]]:
    """Each axis and each pair, with its part [line, cell] of the tables and its cells' shares."""
    placed, shares = list(zip(rules.axes, rules.spans, strict=True)), mass / mass[0, 0]
    for axis, span in placed:
        yield (axis,), tables[:, span, 0] + tables[:, span, span].diagonal(0, 1, 2), shares[span, 0]
    for (inner, across), (outer, down) in combinations(placed, 2):
        table = tables[:, down, across].reshape(len(tables), -1)
        yield (outer, inner), table, shares[down, across].ravel()


def _influence(model: Model, effects: Effects, rows: Features) -> tuple[float, ...]:
    """By used column: how far it moves the effect on a typical row's log odds."""
    few = rows.take(np.unique(np.linspace(0, len(rows) - 1, SURVEY_ROWS).astype(int)))
    influence = dict.fromkeys(model.schema.used, 0.0)
    for columns, part in effects.attributions(few, model.attributions(few)).items():
        change = part - part[0]
        swing = np.ptp(change - change.mean(axis=2, keepdims=True), axis=1).mean(axis=1).max()
        for column in columns:
            influence[column] += float(swing) / len(columns)
    return tuple(influence.values())


def _partial_giveaways(sample: Sample, axes: Sequence[Axis]) -> Iterator[str]:
    """Columns with a bin of only a rarer class, as an amount spent has. It would hide an effect."""
    is_rare = sample.totals < sample.totals.sum() / 2
    for axis in axes:
        table = np.zeros((sample.classes, len(axis)))
        np.add.at(table, (sample.labels, bins_of(sample.rows, axis)), sample.weights)
        if ((table[is_rare] == table.sum(axis=0)) & (table[is_rare] >= _PURE_ROWS)).any():
            yield axis.column(sample.rows.schema)
