"""How far a column's drift has moved the decisions: it is undone, and the rows decided again.

Only a change that has lost nothing can be undone: a new unit or origin, or a level's new name.
Cells that were blanked or overwritten went with the rest of their rows in ways that no counts
recall. Any guess at them gives figures that may even have the wrong sign, so there is none.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from minrisk.arrays import Floats, ratio
from minrisk.table.data.blocks import Matrix, as_batch
from minrisk.table.features.rows import MISSING, Features
from minrisk.table.monitor.drift import Monitor
from minrisk.table.monitor.profiles import LevelProfile, MomentProfile, NumberProfile
from minrisk.table.monitor.stability import Change
from minrisk.table.predict.predictor import Decisions, Predictor

_TAIL = 0.02  # of the rows: farther out, a sample's quantiles are too rough to fit by
_SPREAD_TOLERANCE = 0.1  # of a standard deviation: a few standard errors, in a thousand rows


class Impact(NamedTuple):
    changed: float  # the share of the decisions
    rises: list[float]  # in each action's share


def impact_of(
    change: Change, monitor: Monitor, predictor: Predictor, decided: Decisions
) -> Impact | None:
    """What a change has done to the decisions, if undoing it restores the column of training."""
    block, weights, mix = decided.block, monitor.weights(decided), predictor.priors
    if (isinstance(block, Matrix) and block.sparse) or not weights.any():
        return None
    given, profile = predictor.model.schema.given, change.profile

    def left(rows: Features) -> Change:
        return monitor.stability.retest(change, rows, weights, mix)

    def index_left(values: Floats) -> float:
        numbers = decided.rows.numbers.copy()
        numbers[:, profile.feature] = values
        return left(replace(decided.rows, numbers=numbers, bins={})).index

    cells = None
    if isinstance(profile, LevelProfile):
        cells = _undo_renaming(profile, change, decided.rows)
    elif not (given and given.columns[1:]):  # one of several probabilities cannot change alone
        guesses = _undo_rescaling(change, decided.rows, weights, mix)
        cells = pl.Series(min(guesses, key=index_left), nan_to_null=True) if guesses else None
    if cells is None:
        return None
    cells = cells.alias(predictor.encoder.names[profile.column])
    again = predictor.decide(as_batch(block, predictor.columns).with_column(cells))
    if not given and change.remains_in(left(again.rows)):
        return None
    return _difference(decided, again, weights)


def _difference(now: Decisions, then: Decisions, weights: Floats) -> Impact | None:
    weights = weights.copy()
    weights[now.skipped] = weights[then.skipped] = 0
    if not weights.any():
        return None
    shares, actions = weights / weights.sum(), now.choices.risks.shape[1]
    after, before = (np.bincount(each.choices.chosen, shares, actions) for each in (now, then))
    changed = shares @ (now.choices.chosen != then.choices.chosen)
    return Impact(float(changed), (after - before).tolist())


def _undo_renaming(profile: LevelProfile, change: Change, rows: Features) -> pl.Series | None:
    """The cells with a level that has vanished in place of the new ones, or of the blanks."""
    gains = change.observed - change.expected
    lost, gained = int(gains.argmin()), int(gains.argmax())
    rare = len(profile.common)  # the bins of unseen and blank follow it
    if lost >= rare or change.observed[lost] or gained <= rare:
        return None
    levels, places = rows.categories[profile.feature], profile.bins(rows)
    cells = np.array(levels.names, dtype=object)[levels.codes]
    new = places - len(profile.tally.keys) == gained - rare - 1
    cells[new] = profile.written[profile.common[lost]]
    return pl.Series(cells.tolist(), dtype=pl.String).replace(MISSING, None)


def _undo_rescaling(change: Change, rows: Features, weights: Floats, mix: Floats) -> list[Floats]:
    """Guesses at a number's values under the origin or unit that it had in training."""
    profile = change.profile
    if not isinstance(profile, NumberProfile | MomentProfile):
        return []
    values = rows.by_feature[profile.feature].astype(float)
    known = ~np.isnan(values) & (weights > 0)
    distinct, places = np.unique(values[known], return_inverse=True)
    if len(distinct) < 2 or rows.schema.numbers[profile.feature].aspect:
        return []
    shares = np.bincount(places, weights[known]) / weights[known].sum()
    if isinstance(profile, MomentProfile):
        return _restore_mean(profile, values, distinct, shares, mix)
    # The bins' edges as they were, and the values that have the same ranks now.
    ranks = np.cumsum(ratio(mix, profile.fine.sum(axis=1)) @ profile.fine[:, :-1])
    ranks, was = ratio(ranks[:-1], ranks[-1]), profile.edges
    now = np.interp(ranks, np.cumsum(shares)[:-1], (distinct[1:] + distinct[:-1]) / 2)
    if rows.schema.given:  # a score may be bent in any way that keeps its order
        return [np.interp(values, now, was)]
    if not (inner := abs(ranks - 0.5) < 0.5 - _TAIL).any():
        return []
    now, was = now[inner], was[inner]
    scales = [1, np.median(ratio(was, now)), ratio(was.std(), now.std())]
    origins = [np.median(was - now), 0, np.median(was - scales[2] * now)]
    return [scale * values + origin for scale, origin in zip(scales, origins, strict=True)]


def _restore_mean(
    profile: MomentProfile, values: Floats, distinct: Floats, shares: Floats, mix: Floats
) -> list[Floats]:
    """The values under the origin or unit that restores their mean, if their spread agrees."""
    filled, _, total, squares = mix @ profile.by_class
    was = profile.centre + profile.scale * total / filled
    spread = profile.scale * max(squares / filled - (total / filled) ** 2, 0) ** 0.5
    now = shares @ distinct
    scale = float(ratio(was, now))
    misfits = abs(np.array([1, scale]) * (shares @ (distinct - now) ** 2) ** 0.5 - spread)
    if misfits.min() > _SPREAD_TOLERANCE * spread:
        return []
    return [values * scale if misfits.argmin() else values + was - now]
