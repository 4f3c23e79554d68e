"""The actions that a log's treatment column holds."""

import re

import numpy as np

from minrisk.arrays import Ints
from minrisk.decision.labels import position_of
from minrisk.decision.loss import Loss, arguments_of
from minrisk.errors import MinriskError, listed, quoted
from minrisk.files import find_column
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.labels import Label, from_text, joined
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.settings import FitSettings

MOST_OUTCOMES = 60  # arms times classes; each is a column of `decide`, and a search of its own

_SAMPLED_ROWS = 50_000  # an arm that is not among so many could not be judged anyway
_NO_ACTION = re.compile(
    r"(0|false|n|not?|none|nothing|skip|control|ctrl|hold.?out|placebo|untreated|baseline)"
    r"([\W_].*)?",
    re.IGNORECASE,
)


def action_columns(dataset: Dataset, settings: FitSettings) -> list[str]:
    """The treatment and any propensity, as the table names them; none without a treatment."""
    given = [name for name in (settings.treatment, settings.propensity) if name is not None]
    known = [*dataset.columns, *filter(None, [dataset.target])]
    names = [find_column(name, known) for name in given]
    if len({*names} - {dataset.target, dataset.weight, dataset.group}) < len(names):
        raise MinriskError(
            "The target, the treatment, the propensity, the weight and the group must be "
            "different columns."
        )
    if names and len(names) == len(dataset.columns):
        raise MinriskError(
            "The log has no column that tells rows apart. To compare its actions for all rows "
            "alike, use `minrisk compare`."
        )
    return names


def arms_of(dataset: Dataset, counts: ClassCounts, settings: FitSettings) -> tuple[Label, ...]:
    """The actions in a sample of the log, the control first; none without a treatment."""
    if settings.treatment is None:
        return ()
    counts.require(2, dataset.target)
    column = action_columns(dataset, settings)[0]
    arms, _ = read_arms(counts.draw(dataset, _SAMPLED_ROWS).block, column, settings.loss)
    if len(arms) * len(counts.classes) > MOST_OUTCOMES:
        raise MinriskError(
            f"{len(arms):,} actions in {quoted(column)}, times {len(counts.classes):,} classes, "
            f"are past the limit of {MOST_OUTCOMES}. Join some into fewer."
        )
    return arms


def read_arms(block: Block, column: str, loss: Loss) -> tuple[tuple[Label, ...], Ints]:
    """The actions, and each row's position among them.

    The first is the control: one that spends nothing, and among those one that is named like it.
    """
    cells = as_batch(block, [column])
    codes, levels = cells.levels(column)
    if len(blank := np.flatnonzero(codes < 0)):
        raise MinriskError(
            f"In {cells.where(blank[0])}, the column {quoted(column)} names no action. If none was "
            "taken, write that, as in 'control'. If it is not known, leave the row out."
        )
    sizes = dict(zip(levels, np.bincount(codes, minlength=len(levels)).tolist(), strict=True))
    meaning = from_text({level: rows for level, rows in sizes.items() if rows}, ())
    if not 2 <= len(found := set(meaning.values())) <= MOST_OUTCOMES // 2:
        raise MinriskError(
            f"An effect needs from 2 to {MOST_OUTCOMES // 2} actions to compare, and the column "
            f"{quoted(column)} has {len(found):,}: {listed(sorted(found, key=str))}."
        )
    arms, places = joined(meaning.values())
    paid = {position_of(name, arms) for name, price in arguments_of(loss)["spend"].items() if price}
    order = sorted(
        range(len(arms)), key=lambda j: (j in paid, not _NO_ACTION.fullmatch(str(arms[j])))
    )
    ranks = [order.index(places[meaning[level]]) if sizes[level] else -1 for level in levels]
    return tuple(arms[j] for j in order), np.array(ranks)[codes]
