"""Stacking a model's terms again on each update, however small, by a recursive Laplace update.

A challenger starts at the plan's weights, and each batch's posterior is the next one's prior. Its
lead is the log Bayes factor against the plan's weights, kept from falling below 0 as in a CUSUM.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.logit import Logit, Prior
from minrisk.table.learn.new_rows import NewRows, is_drawn
from minrisk.table.model.hyperparameters import Updating
from minrisk.table.model.model import Model
from minrisk.table.model.terms.base import WeightedTerm
from minrisk.table.model.terms.boosted import BoostedTrees
from minrisk.table.model.terms.challenger import Challenger, Likelihood

_TOLERANCE = 1e-3
_STIFF = 1e8
_LEAST_SHARE = 1e-12  # of a class that has no rows yet


def restack(rows: NewRows, leeway: float, settings: Updating) -> tuple[Challenger, Model]:
    """The challenger after these rows, and the model with its weights and class mix.

    It leans on the memory of single rows at most `leeway` times as much as the plan does. So it
    gains little from any that were counted before, as in exports that overlap.
    """
    model, labels, classes = rows.model, rows.sample.labels, len(rows.model.classes)
    challenger = model.challenger
    if challenger is None or not challenger.counts.totals.any():
        challenger = new_challenger(model, settings)
    own, offsets = challenger.own, np.log(np.maximum(model.shares, _LEAST_SHARE))
    planned = np.r_[challenger.intercepts + offsets, challenger.planned[own], 1]
    weights, features = rows.independent_weights(), _features(rows.readings(), challenger)
    logit = Logit(labels, weights, np.zeros(classes))
    logit.add_features(features, len(features))
    logit.move_to(planned)
    planned_loss = logit.log_loss

    # Even a model that never forgets must notice a change, however long the calm before it.
    information = -weights.sum() * model.shares @ offsets
    known = challenger.counts.faded(np.exp(-information / settings.memory))
    seen = known.totals + np.bincount(labels, weights, classes)
    flattery = known.flattery + _flattery(rows, weights, features, challenger, settings)

    first = _first_precision(planned, classes, settings)
    before = first + known.hessian
    mean = np.linalg.solve(before, first @ planned + known.pull)
    mean[classes:] = np.maximum(mean[classes:], 0)
    # Trees do not count rows, but remember those that they grew on.
    are_trees = [isinstance(t, BoostedTrees) for t in model.weighted_terms for _ in t.weights]
    trees, memory = np.r_[np.zeros(classes), np.array(are_trees)[own], 0], flattery / seen.sum()
    bounds = (memory, max(memory @ planned, settings.little_flattery)), (trees, trees @ planned)
    _fit_within(logit, before, mean, [(along, leeway * most) for along, most in bounds])
    found, after = logit.parameters, before + logit.hessian(np.arange(len(features)))
    occam = np.linalg.slogdet(after)[1] - np.linalg.slogdet(before)[1]
    loss = logit.log_loss + ((found - mean) @ before @ (found - mean) + occam) / 2
    pull, losses = after @ found - first @ planned, known.losses + np.array([planned_loss, loss])
    likelihood = Likelihood(seen, after - first, pull, flattery, losses)
    lead = np.clip(challenger.lead + planned_loss - loss, 0, 2 * settings.sure_lead)

    best = challenger.planned * found[-1]
    best[own] = found[classes:-1]
    # The intercepts are kept apart from the class mix, so that other priors can take its place.
    mix = model.shares * (seen + 1) / (seen.sum() * model.shares + 1)
    model = with_weights(model, best, found[:classes] - np.log(np.maximum(mix, _LEAST_SHARE)))
    model = replace(model, totals=mix * model.totals.sum() / mix.sum())
    return replace(challenger, counts=likelihood, lead=float(lead)), model


def new_challenger(model: Model, settings: Updating) -> Challenger:
    """A challenger that has seen no rows, for which the model's present weights are the plan."""
    planned, classes = weights_of(model), len(model.classes)
    nothing = Likelihood.none(classes, classes + min(len(planned), settings.own_weights) + 1)
    return Challenger(nothing, planned, model.intercepts, model.learned)


def weights_of(model: Model) -> Floats:
    """The weights of all the weighted terms, end to end."""
    return np.array([weight for term in model.weighted_terms for weight in term.weights])


def with_weights(model: Model, weights: Floats, intercepts: Floats) -> Model:
    dealt, terms = iter(weights.tolist()), list(model.terms)
    for place, term in enumerate(terms):
        if isinstance(term, WeightedTerm):
            terms[place] = replace(term, weights=tuple(islice(dealt, len(term.weights))))
    return replace(model, terms=tuple(terms), intercepts=intercepts)


def _features(readings: Iterable[Floats], challenger: Challenger) -> Floats:
    """[weight, class, row]: the `own` weights' readings, and the weighted sum of the others."""
    features, own, rest = [], set(challenger.own.tolist()), np.zeros(1)
    for place, (weight, reading) in enumerate(zip(challenger.planned, readings, strict=True)):
        if place in own:
            features.append(reading)
        else:
            rest = rest + weight * reading
    return np.array(np.broadcast_arrays(*features, rest))


def _flattery(
    rows: NewRows, weights: Floats, features: Floats, challenger: Challenger, settings: Updating
) -> Floats:
    """For each parameter, how far counting the rows has raised the odds of their own classes."""
    classes, labels = rows.sample.classes, rows.sample.labels
    sums, chance = np.zeros(classes + len(features)), min(len(labels) / settings.stride, 1)
    if is_drawn(rows.earlier, chance):
        rises = _features(rows.counted_readings(), challenger) - features
        towards = (labels == np.arange(classes)[:, None]) - 1 / classes
        sums[classes:] = np.tensordot(rises, towards * weights, 2) / chance
    return sums


def _fit_within(
    logit: Logit, precision: Floats, mean: Floats, bounds: list[tuple[Floats, float]]
) -> None:
    """Move to the posterior's mode. A bound that it passes is pinned by a very stiff prior."""
    logit.fit(Prior(precision, mean), mean, _TOLERANCE)
    pull = precision @ mean
    for along, most in bounds:
        if along @ logit.parameters > most:
            precision = precision + _STIFF * np.outer(along, along)
            pull += _STIFF * most * along
            centre = np.asarray(np.linalg.solve(precision, pull), float)
            logit.fit(Prior(precision, centre), mean, _TOLERANCE)


def _first_precision(planned: Floats, classes: int, settings: Updating) -> Floats:
    """The prior's, before any update. Weights may move singly, and all together."""
    moves = settings.relative_spread * np.r_[np.zeros(classes), planned[classes:]]
    variances = settings.weight_spread**2 + moves**2
    variances[:classes] = settings.intercept_spread**2
    return np.linalg.inv(np.diag(variances) + np.outer(moves, moves))
