"""From an audit's sums to its verdicts: the columns' figures, the alarms and the caveats."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from minrisk.decision import Costs
from minrisk.decision.metrics import Estimate
from minrisk.errors import counted, figure, listed
from minrisk.table.data.blocks import Block
from minrisk.table.features.rows import Features
from minrisk.table.learn.selective_labels import selective_labels_warning
from minrisk.table.model.model import Model
from minrisk.table.monitor.drift import Drift, Monitor
from minrisk.table.monitor.impact import Impact, impact_of
from minrisk.table.monitor.profiles import UNSEEN, LevelProfile
from minrisk.table.monitor.stability import FEWEST_ROWS, Change
from minrisk.table.monitor.sums import Sums, Unresolved
from minrisk.table.predict.predictor import Predictor

_MOST_IMPACTS = 100  # each takes a pass over the sample, so a wide table's steadiest go without
_MOST_NAMED_LEVELS = 5
COST_MARGINS = 1.5  # of the 95% interval: three standard errors
_COST_EXCESS = 0.15  # of the stated cost: a sound model may be out by nearly as much
_MOSTLY_KNOWN = 0.95  # of the rows: with fewer outcomes, those may be a biased sample

# The last period's name, and what had moved in it, which the whole table would dilute.
Latest = tuple[str, list[Change]]


class CostFindings(NamedTuple):
    alarm: str | None
    warnings: list[str]


def findings(
    monitor: Monitor,
    predictor: Predictor,
    drift: Drift,
    sums: Sums,
    sample: Block,
    latest: Latest,
) -> dict[str, Any]:
    """What has moved. The columns come by their index, those that moved first."""
    changes, _, mix = monitor.shift(drift)
    if mix and sums.judged.rows >= _MOSTLY_KNOWN * sums.rows:  # the real mix has its say
        real = np.array([share.value for share in sums.judged.class_shares])
        if any(change.moved for change in monitor.stability.changes(drift.histograms, real)):
            mix = None
    decided = predictor.decide(sample)
    # Under a new class mix the rows are others, and no column has a change to undo.
    undone = [] if mix else [change for change in _ranked(changes) if change.moved][:_MOST_IMPACTS]
    impacts = {change: impact_of(change, monitor, predictor, decided) for change in undone}
    actions = predictor.policy.costs.actions
    found = column_findings(predictor.model, changes, latest, decided.rows, impacts, actions)
    if mix:  # first, as it accounts for the columns
        found |= {"alarms": [mix, *found["alarms"]], "class_mix_moved": True}
    return found


def column_findings(
    model: Model,
    changes: list[Change],
    latest: Latest,
    rows: Features,
    impacts: Mapping[Change, Impact | None],
    actions: list[Any],
) -> dict[str, Any]:
    """The columns' figures and alarms. `rows` is a sample, in which new levels are looked up."""
    changes, watched = _ranked(changes), {change.profile.column for change in changes}
    moved = {change.profile.column: change for change in changes if change.moved}
    lately = [change for change in latest[1] if change.profile.column not in moved]
    return {
        "alarms": [
            *(_alarm(change, rows) for change in moved.values()),
            *(f"{change} That is in the latest period, {latest[0]}." for change in lately),
        ],
        "moved": [*moved],
        "moved_lately": [change.profile.column for change in lately],
        "class_mix_moved": False,
        "columns": [_column(change, impacts.get(change), actions) for change in changes],
        "unwatched": [name for name in model.schema.used if name not in watched],
    }


def _ranked(changes: list[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: (not change.moved, -change.index))


def _alarm(change: Change, rows: Features) -> str:
    """New levels are named, since most often they are old ones under another spelling."""
    profile = change.profile
    new = profile.unseen(rows) if isinstance(profile, LevelProfile) else []
    if new and UNSEEN in change.summary:
        return f"{change} New: {listed(new[:_MOST_NAMED_LEVELS])}."
    return str(change)


def _column(change: Change, found: Impact | None, actions: list[Any]) -> dict[str, Any]:
    profile, (changed, rises) = change.profile, found or Impact(math.nan, [])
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
            {"action": action, "shift": rise} for action, rise in zip(actions, rises, strict=False)
        ],
        "bins": [
            {"bin": name, "share": now, "share_in_training": was}
            for name, now, was in bins
            if now or was
        ],
    }


def cost_findings(model: Model, costs: Costs, sums: Sums, unresolved: Unresolved) -> CostFindings:
    """Whether the cost is above the stated, and what may make it look other than it is."""
    judged, alarm, warnings = sums.judged, None, []
    if warning := selective_labels_warning(sums.decided.actions, judged.actions[0], costs.actions):
        warnings.append(warning)
    if (excess := _excess(model, sums)) > 0:
        words = f"cost {against_stated(judged.cost.value, judged.stated_cost.value)}"
        if excess > unresolved.bias(sums):
            alarm = f"The decisions {words}."
        else:
            warnings.append(
                f"The rows with an outcome {words}. That is no alarm yet: unresolved rows would "
                "bias the cost by as much, if the costly outcomes become known first."
            )
    return CostFindings(alarm, warnings)


def undecided_warning(lacking: int, rows: int) -> str:
    return (
        f"Left {lacking:,} of {counted(rows, 'row')} out of the costs, for lack of a known "
        "decision or of an amount that the costs need."
    )


def against_stated(cost: float, stated: float) -> str:
    """A cost that is above the stated, as an alarm words it."""
    return f"{figure(cost)} a row, against the {figure(stated)} that was stated"


def _excess(model: Model, sums: Sums) -> float:
    """How far the cost is above what a sound model's may be. A textbook model is never sound."""
    judged = sums.judged
    if judged.rows < FEWEST_ROWS or not judged.weight or model.kind in ("naive", "gaussian"):
        return 0
    return excess_beyond_doubt(model, sums.excess.estimate, judged.weight, judged.stated_cost.value)


def excess_beyond_doubt(model: Model, excess: Estimate, weight: float, stated: float) -> float:
    """What is left of the `excess` of rows of this `weight`, once chance has been allowed for."""
    # What was stated has an error of its own, from the rows that the model learned from.
    margin = (excess.high - excess.value) * math.sqrt(1 + weight / model.totals.sum())
    return excess.value - max(COST_MARGINS * margin, _COST_EXCESS * abs(stated))
