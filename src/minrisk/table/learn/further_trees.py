"""Boosting on the rows of a large update, from what the model already says of them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.logit import log_softmax
from minrisk.table.data.dataset import Progress
from minrisk.table.learn.boosting import boost, tree_axes
from minrisk.table.learn.copies import row_hashes
from minrisk.table.learn.holdout import tested_shares
from minrisk.table.learn.interactions import Column
from minrisk.table.learn.new_rows import NewRows
from minrisk.table.learn.restacking import weights_of
from minrisk.table.model.axes import LevelAxis, NumberAxis
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.hyperparameters import Hyperparameters, Updating
from minrisk.table.model.model import Model
from minrisk.table.model.terms.base import Term
from minrisk.table.model.terms.boosted import BoostedTrees


def with_further_trees(
    model: Model, rows: NewRows, hyper: Hyperparameters, progress: Progress
) -> Model | None:
    """The model with trees grown on the rows; None unless it does better on some held-out ones."""
    settings, sample = hyper.updating, rows.sample
    columns: list[Column] = []
    for kept in (term.marginals() for term in model.terms):  # the strongest come first
        columns += [(NumberAxis, j) for j in kept.histograms] + [
            (LevelAxis, j) for j in kept.levels
        ]
    tested = _tested(rows, settings)
    if tested is None or not columns:
        return None
    head_start = 1 - settings.handed_over * float(rows.totals.sum() / model.totals.sum())
    surplus = _surplus_trees(model, settings)
    terms = [term.scaled(0 if term in surplus else head_start) for term in model.terms]
    base = replace(model, terms=tuple(terms), intercepts=head_start * model.intercepts)
    prior = np.tile(np.log(class_shares(sample.totals))[:, None], len(tested))
    present, start = (prior + each.intercepts[:, None] for each in (model, base))
    for now, then, reading in zip(
        weights_of(model), weights_of(base), rows.readings(), strict=True
    ):
        present += now * reading
        start += then * reading
    learning, testing = np.flatnonzero(tested < 1), np.flatnonzero(tested)
    train = replace(sample, weights=sample.weights * (1 - tested)).take(learning)
    test = replace(sample, weights=sample.weights * tested).take(testing)
    axes = tree_axes(train, columns[: hyper.selection.tree_columns], hyper.boosting)
    starts = start[:, learning], start[:, testing]
    if grown := boost(axes, (train, test), starts, hyper.boosting, partial(progress, "Boosting")):
        before, after = (test.log_loss(log_softmax(s)) for s in (present[:, testing], grown[1]))
        if before - after >= settings.trees_gain * sample.design_effect:
            terms = [new for old, new in zip(model.terms, terms, strict=True) if old not in surplus]
            return replace(base, terms=(*terms, grown[0].scaled(1)))
    return None


def _tested(rows: NewRows, settings: Updating) -> Floats | None:
    """The share of each row that is held out; None if none can be.

    Where the world changes, those are the last rows, or trees would learn what each week was like.
    """
    if not rows.model.forgetful or rows.sample.groups is not None:
        return next(tested_shares(rows.sample, settings.folds), None)
    first = [each[: round(len(each) * (1 - settings.last_share))] for each in rows.drawn.members]
    known = row_hashes(rows.drawn.rows)[np.concatenate(first)]
    is_later = ~np.isin(row_hashes(rows.sample.rows), known)
    return is_later.astype(float) if is_later.any() else None


def _surplus_trees(model: Model, settings: Updating) -> list[Term[Any]]:
    """The sets of trees that must make room for another: those of least weight."""
    sets = [term for term in model.terms if isinstance(term, BoostedTrees)]
    sets.sort(key=lambda term: -term.weights[0])
    fitting = int(np.sum(np.cumsum([term.values.size for term in sets]) <= settings.kept_values))
    return [*sets[min(max(fitting, 1), settings.kept_sets) :]]
