"""From an audit's sums to its verdicts: the columns' figures, the alarms and the caveats."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from minrisk.decision import Costs
from minrisk.errors import counted, figure, listed
from minrisk.table.data.blocks import Block
from minrisk.table.features.rows import Features
from minrisk.table.learn.selective_labels import selective_labels_warning
from minrisk.table.model.model import Model
from minrisk.table.monitor.drift import Drift, Monitor
from minrisk.table.monitor.effects import effect
from minrisk.table.monitor.profiles import UNSEEN, LevelProfile
from minrisk.table.monitor.stability import FEWEST_ROWS, Change
from minrisk.table.monitor.sums import Sums
from minrisk.table.predict.predictor import Decisions, Predictor

_MOST_EFFECTS = 100  # each takes a pass over the sample, so a wide table's steadiest go without
_MOST_NAMED_LEVELS = 5
_COST_MARGINS = 1.5  # of the 95% interval: three standard errors
_COST_EXCESS = 0.15  # of the stated cost: a sound model may be out by nearly as much
_MOSTLY_KNOWN = 0.95  # of the rows: with fewer outcomes, those may be a biased sample


def findings(
    monitor: Monitor,
    predictor: Predictor,
    drift: Drift,
    sums: Sums,
    sample: Block,
    latest: tuple[str, list[Change]],
) -> dict[str, Any]:
    """What has moved. The columns come by their index, those that moved first.

    `latest` names the last period and what had moved in it, which the whole table would dilute.
    """
    model, stability = predictor.model, monitor.stability
    changes = stability.changes(drift.histograms, predictor.priors)
    by_mix = not stability.unexplained(drift.histograms, changes)
    if sums.judged.rows >= _MOSTLY_KNOWN * sums.rows:  # the real mix is known, and has its say
        real = np.array([share.value for share in sums.judged.class_shares])
        by_mix &= not any(change.moved for change in stability.changes(drift.histograms, real))
    changes.sort(key=lambda change: (not change.moved, -change.index))
    moved = [change for change in changes if change.moved]
    mix = monitor.moved_mix(drift) if by_mix else None
    costly = _excess(model, sums)
    decided, watched = predictor.decide(sample), {change.profile.column for change in changes}
    named = [change.profile.column for change in moved]
    lately = [change for change in latest[1] if change.profile.column not in named]
    alarms = [
        mix,  # first, as it accounts for the columns
        *(_alarm(change, decided.rows) for change in moved),
        *(f"{change} That is in the latest period, {latest[0]}." for change in lately),
        costly,
    ]
    return {
        "alarms": [*filter(None, alarms)],
        "moved": named,
        "moved_lately": [change.profile.column for change in lately],
        "class_mix_moved": mix is not None,
        "cost_exceeded": costly is not None,
        "columns": [
            _column(change, predictor, decided if place < _MOST_EFFECTS else None)
            for place, change in enumerate(changes)
        ],
        "unwatched": [name for name in model.schema.used if name not in watched],
    }


def _alarm(change: Change, rows: Features) -> str:
    """New levels are named, since most often they are old ones under another spelling."""
    profile = change.profile
    new = profile.unseen(rows) if isinstance(profile, LevelProfile) else []
    if new and UNSEEN in change.summary:
        return f"{change} New: {listed(new[:_MOST_NAMED_LEVELS])}."
    return str(change)


def _column(change: Change, predictor: Predictor, decided: Decisions | None) -> dict[str, Any]:
    profile, actions = change.profile, predictor.policy.costs.actions
    changed, rises = (decided and effect(change, predictor, decided)) or (math.nan, np.zeros(0))
    bins = zip(profile.names, change.observed.tolist(), change.expected.tolist(), strict=True)
    return {
        "column": profile.column,
        "moved": change.moved,
        "stability_index": change.index,
        "p_value": change.p_value,
        "summary": change.summary,
        "blank": float(change.observed[-1]),
        "blank_in_training": float(change.expected[-1]),
        "unseen": float(change.observed[-2]) if UNSEEN in profile.names else math.nan,
        "decisions_changed": changed,
        "action_shifts": [
            {"action": action, "shift": rise}
            for action, rise in zip(actions, rises.tolist(), strict=False)
        ],
        "bins": [
            {"bin": name, "share": now, "share_in_training": was}
            for name, now, was in bins
            if now or was
        ],
    }


def _excess(model: Model, sums: Sums) -> str | None:
    """The alarm for a cost above the stated. A textbook model is too sure from the start."""
    judged, excess = sums.judged, sums.excess.estimate
    if judged.rows < FEWEST_ROWS or model.kind in ("naive", "gaussian"):
        return None
    # What was stated has an error of its own, from the rows that the model learned from.
    margin = (excess.high - excess.value) * math.sqrt(1 + judged.weight / model.totals.sum())
    stated = judged.stated_cost.value
    if excess.value <= max(_COST_MARGINS * margin, _COST_EXCESS * abs(stated)):
        return None
    real = figure(judged.cost.value)
    return f"The decisions cost {real} a row, against the {figure(stated)} that was stated."


def gaps(sums: Sums, costs: Costs) -> Iterator[str]:
    """Warnings of rows that were not decided, and of actions whose outcomes are never learned."""
    if lacking := sums.rows - sums.decided.rows:
        yield (
            f"Left {lacking:,} of {counted(sums.rows, 'row')} out of the costs, for lack of a "
            "known decision or of an amount that the costs need."
        )
    known = sums.judged.actions[0]
    if warning := selective_labels_warning(sums.decided.actions, known, costs.actions):
        yield warning
