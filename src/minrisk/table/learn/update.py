"""Adding rows to a model under the plan that it has, and saying what they show of that plan."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minrisk.decision import Costs
from minrisk.errors import MinriskError, Notice, listed, quoted, warn
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.decay import OLDEST, Decay
from minrisk.table.data.labels import Label, joined, warn_of_lookalikes
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.roles import Role
from minrisk.table.features.rows import MISSING
from minrisk.table.learn.fit import count
from minrisk.table.learn.refresh import refresh
from minrisk.table.model.model import AMOUNT, STACKED_MODELS, Model

_ROWS_FOR_A_SOUND_PLAN = 2_000  # by then a plan has its finest curves and its interactions
_MISFIT = 0.1  # of an amount's squared errors: what one column or one shift would explain
_OUTGROWN = 10  # times the planned rows; sooner, the advice would come with every update
_AMOUNT_OUTGROWN = 4  # its updates grow no trees, and by then a new fit saves a tenth or more


class Update(NamedTuple):
    earlier: Model  # aged to the new rows' time, and with room for their classes
    model: Model
    dataset: Dataset  # the new rows, as they were counted
    counts: ClassCounts
    is_relearned: bool  # whether its weights or trees have just taken a turn


def add_rows(model: Model, dataset: Dataset, classes: Sequence[Label] = ()) -> Update:
    """The model with a table's rows added, under the plan that it has."""
    model.require_counts()
    Encoder(model.schema, dataset.columns, dataset.named)  # a missing column should fail at once
    if model.decay:
        decay = model.decay.including(dataset)
        model, dataset = model.aged(decay), weight_by_age(dataset, decay)
    before = model.with_classes(classes)
    counts = ClassCounts.of(dataset, before.classes)
    counts.report(dataset.target)
    warn_of_lookalikes(before.classes, counts.classes)
    model = before.with_classes(counts.classes)
    added = count(model, dataset, counts)
    added.invalid.report()
    updated = model.with_statistics(model.statistics + added.statistics)
    for name in sorted(_still_empty(model) - _still_empty(updated)):
        warn(
            f"The column {quoted(name)} was {Role.EMPTY.wording}, so its cells count as levels of "
            "a category. If they are numbers, dates or text, fit again."
        )
    if model.schema.given:
        warn("Further rows move only the class mix of a calibration. A new fit would learn more.")
    if outgrown(updated) and not outgrown(model):
        warn(
            f"The model has now counted {updated.totals.sum():,.0f} rows, but its plan was made "
            f"from only {model.survey.rows:,.0f}. A new fit would decide better."
        )
    if len(updated.classes) > len(before.classes):
        _warn_of_new_classes(updated, before.classes)
    if (
        model.kind == AMOUNT
        and before.totals.any()
        and updated.amount.misfit > _MISFIT >= before.amount.misfit
    ):
        warn(
            "The new rows behave unlike the old. The model corrects for that in part, but its "
            "intervals widen, and a new fit would decide better."
        )
    refreshed = refresh(model, updated, dataset, counts)
    return Update(model, refreshed, dataset, counts, _report_refresh(updated, refreshed))


def _report_refresh(counted: Model, model: Model) -> bool:
    """Say so if other weights have just drawn ahead. Return whether the model took a turn."""
    before, now = counted.challenger, model.challenger
    was_ahead = before is not None and before.is_ahead
    if now is None or (was_ahead and now.is_ahead and counted.learned):
        return False
    is_new_plan = not (now.counts.totals.any() or np.allclose(counted.totals, model.totals, atol=0))
    if model.forgetful and (now.is_ahead or is_new_plan):
        warn("Took the weights and the class mix from the new rows, for a lower log loss.", Notice)
    elif now.is_ahead and not was_ahead:
        warn(
            f"The new rows behave unlike the old: a new fit on them would save about "
            f"{now.saving:.0%} of their log loss. Fit again, or let the model forget (--keep; "
            "`forget`)."
        )
    return model.learned > counted.learned


def _still_empty(model: Model) -> set[str]:
    """The columns whose kind was settled without a cell to go by, and that still have none."""
    unknown = {column.name for column in model.schema.columns if column.role is Role.EMPTY}
    return unknown.intersection(
        model.schema.categories[feature].column
        for feature, levels in model.marginals.levels.items()
        if set(levels.counts.keys) <= {MISSING}
    )


def _warn_of_new_classes(model: Model, earlier: Sequence[Label]) -> None:
    classes, places = joined(earlier, model.classes)
    known = {places[label] for label in earlier}
    new = [label for place, label in enumerate(classes) if place not in known]
    warn(f"These rows bring classes that the model had not seen: {listed(new)}.")
    try:
        Costs(model.loss, model.classes)
    except MinriskError as gap:
        warn(f"The model's costs do not cover them, so `decide` will need its own. {gap}")


def weight_by_age(dataset: Dataset, decay: Decay) -> Dataset:
    """The table with its older rows faded, after a note that says how."""
    warn(f"{decay}, and not at all past {OLDEST} such times.", Notice)
    return decay.applied(dataset)


def outgrown(model: Model) -> bool:
    """Whether a plan was made from too few rows for all that it has counted since."""
    planned, rows = model.survey.rows, float(model.totals.sum())
    if model.kind == AMOUNT:
        return rows > _AMOUNT_OUTGROWN * planned
    small = model.kind in (*STACKED_MODELS, "scorecard") and planned < _ROWS_FOR_A_SOUND_PLAN
    return small and rows > _OUTGROWN * planned
