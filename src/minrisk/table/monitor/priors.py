"""Estimating the class mix of unlabelled rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minrisk.arrays import Floats, ratio
from minrisk.decision import posterior
from minrisk.errors import quoted, warn
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.features.encoder import Encoder
from minrisk.table.model.model import Model
from minrisk.table.monitor.drift import row_weights
from minrisk.table.monitor.stability import FEWEST_ROWS, Histograms, Stability

_SAMPLED_CELLS = 400_000  # 200,000 rows of two classes give a share to a few tenths of a point
_MOST_STEPS = 5_000  # each gains little where the columns say little


def estimate_priors(model: Model, table: Any, progress: Callable[[float], None]) -> Floats:
    """The class mix of a table's rows, with a warning if no such mix could have given them."""
    head, classes, stability = frames.header(table), len(model.classes), Stability(model)
    encoder = Encoder(model.schema, head.columns, head.named)
    weight = model.schema.weight_among(head.columns)

    def score(block: Block) -> tuple[Floats, Histograms]:
        rows, weights = encoder.encode(block)[0], row_weights(encoder, block, weight)
        return np.c_[weights, model.log_likelihoods(rows)], stability.sample(rows, weights)

    sample, seen = LowestRows(_SAMPLED_CELLS // classes), Histograms()
    sample.add_numbers(np.zeros((0, 1 + classes)))  # a table may have no rows
    for scored, counted in frames.map_blocks(score, table, model.rows_at_once(), progress):
        sample.add_numbers(scored)
        seen += counted
    kept, _ = sample.numbers()
    priors = _likeliest_mix(model, np.asfortranarray(kept[:, 1:]), kept[:, 0])
    if seen.rows >= FEWEST_ROWS:
        _warn_of_misfit(stability, seen, priors, model.shares)
    return priors


def _warn_of_misfit(stability: Stability, seen: Histograms, priors: Floats, shares: Floats) -> None:
    if misfits := [change for change in stability.changes(seen, priors) if change.moved]:
        # A false estimate makes sound columns misfit too, so the one at fault is looked for first.
        causes = stability.unexplained(seen, stability.changes(seen, shares))
        worst = max(causes or misfits, key=lambda change: change.index)
        warn(
            "The estimated priors may be far out. They assume that each class looks as it did in "
            f"training, but the column {quoted(worst.profile.column)} does not fit them. Mend the "
            "column, give known priors, or decide without the estimate."
        )


def _likeliest_mix(model: Model, rows: Floats, weights: Floats) -> Floats:
    """The mix under which rows of these log likelihoods are likeliest, by expectation-maximisation.

    A few pseudo-counts with the training mix keep a small batch from ruling a class out.
    """
    classes = len(model.classes)
    likelihoods = posterior(rows, model.shares > 0)
    priors, weights = model.shares, ratio(weights * len(rows), weights.sum())
    for _ in range(_MOST_STEPS):
        expected = priors * ((weights / (likelihoods @ priors)) @ likelihoods)
        priors, before = (expected + classes * model.shares) / (weights.sum() + classes), priors
        if abs(priors - before).max() < 1e-9:
            break
    return priors
