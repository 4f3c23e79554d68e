"""The actions that a log's treatment column holds."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from minrisk.arrays import Ints
from minrisk.decision.labels import position_of
from minrisk.decision.loss import Loss, arguments_of
from minrisk.errors import MinriskError, listed, percent, quoted
from minrisk.files import find_column
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.dataset import Chunk, Dataset
from minrisk.table.data.labels import Label, from_text, joined, label_text, level_key
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.model.hyperparameters import DEFAULTS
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


def check_attrition(dataset: Dataset, column: str, arms: tuple[Label, ...]) -> None:
    """Refuse a log in which the action bears on whether the outcome is known."""
    works = [partial(_tally_blanks, column)] * len(dataset.partitions)
    tally = sum(dataset.each("Reading actions", works, True), Counter())
    keys = [level_key(label_text(arm)) for arm in arms]
    known, blank = np.array([[tally[key, is_blank] for key in keys] for is_blank in (False, True)])
    rows, limits = (known + blank).clip(1), DEFAULTS.overlap
    shares, usual = blank / rows, blank.sum() / rows.sum()
    most, least = shares.argmax(), shares.argmin()
    error = np.sqrt(usual * (1 - usual) * (1 / rows[most] + 1 / rows[least]))
    if np.ptp(shares) > max(limits.attrition, limits.standard_errors * error):
        raise MinriskError(
            f"The outcome is blank in {percent(shares[most])} of the rows that got "
            f"{quoted(arms[most])}, but in {percent(shares[least])} of those that got "
            f"{quoted(arms[least])}, which could pass for an effect. Write in what a blank means, "
            "such as 'no'. If the cause has nothing to do with the outcome, leave those rows out."
        )


def _tally_blanks(column: str, chunks: Iterator[Chunk]) -> Counter[tuple[str, bool]]:
    """The rows by their action's key, and by whether their outcome is blank."""
    found: Counter[tuple[str, bool]] = Counter()
    for chunk in chunks:
        codes, levels = as_batch(chunk.load(None), [column]).levels(column)
        for is_blank in False, True:
            rows = np.bincount(codes[(codes >= 0) & ((chunk.codes < 0) == is_blank)])
            for level, count in zip(levels, rows.tolist(), strict=False):
                found[level_key(level), is_blank] += count
    return found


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
