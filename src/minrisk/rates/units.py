"""What was randomised in a table, and the spread of those units in the rows that `tally` keeps."""

from dataclasses import replace

import numpy as np
import polars as pl

from minrisk.arrays import Mask, Positions
from minrisk.errors import MinriskError, listed, quoted
from minrisk.rates.counts import Amounts, Counts, Events
from minrisk.rates.spread import Rows, spread_of_rows, spread_of_units

_FEWEST_SHARED = 20  # fewer values that the groups share are categories, such as a `country_id`
_NO_UNIT = -1


def choose_unit(
    rows: pl.DataFrame, identifiers: list[str], given: bool, warnings: list[str]
) -> tuple[pl.DataFrame, str | None]:
    """The rows with their `unit`, and its column: the one `given`, or an identifier that repeats.

    Of several, it is the coarsest whose values mostly keep to one group, as randomised units do.
    """
    choices, groups = [], rows["name"].n_unique()
    for key, column in enumerate(identifiers):
        is_named = rows[str(key)].is_not_null()
        cells = rows.select("name", "repeats", unit=str(key)).filter(is_named)
        unit, group = _codes(cells["unit"]), cells["name"].to_physical().to_numpy()
        is_shared = _has_several(unit, group)
        count = len(is_shared)
        crossed = 2 * is_shared.sum() > count
        # One value for each group, or one for all, only names the variant or the experiment.
        enough = count >= _FEWEST_SHARED if crossed else count > groups
        if given and not _has_several(group, unit).any():
            raise MinriskError(
                f"No group has two values of {quoted(column)}, so nothing shows how much such "
                "units differ. It takes at least two units in a group."
            )
        if given or (enough and cells["repeats"].sum() > count):
            units = np.full(len(rows), _NO_UNIT)
            units[is_named.to_numpy()] = unit
            shared = cells["unit"].filter(is_shared[unit]).unique(maintain_order=True)
            choices.append((crossed, count, key, shared, units))
    if not choices:
        return rows, None
    _, count, key, shared, units = min(choices)
    column = identifiers[key]
    if not given:
        warnings.append(
            f"The identifier {quoted(column)} repeats, so its {count:,} values are taken for the "
            "independent units. If something else was randomised, name it with --unit."
        )
    if len(shared):
        warnings.append(
            f"More than one group has {len(shared):,} of the {count:,} values of {quoted(column)}: "
            f"{listed(shared)}. Each row counts in its own group. If an experiment was to give "
            "each unit one variant, its assignment is broken."
        )
    return rows.with_columns(unit=units), column


def with_spread(counts: Counts, rows: Rows, frame: pl.DataFrame) -> Counts:
    """The counts of a frame's `rows`, with the spread of its units or, failing those, its rows."""
    variance, unit = np.nan_to_num(counts._variance), None
    if "unit" in frame.columns:
        rows, unit = _by_unit(rows, frame["unit"].to_numpy())
    if not isinstance(counts, Events) and (rows.size <= 1).all():
        return counts  # single trials cannot vary more than chance makes them
    if isinstance(counts, Amounts):  # with no units, nothing but the rows shows how amounts vary
        unit = np.arange(len(rows.size)) if unit is None else unit
        counts = replace(counts, _unseen=rows.unseen())
    if unit is None:
        return replace(counts, _spread=spread_of_rows(rows, variance, _codes(frame["segment"])))
    return replace(counts, _spread=spread_of_units(rows, variance, unit))


def _by_unit(rows: Rows, unit: Positions) -> tuple[Rows, Positions]:
    """A row for each unit in each group, and those units. A row with none is one of its own."""
    alone = unit == _NO_UNIT
    unit = np.where(alone, unit.max() + np.cumsum(alone), unit)
    pairs, place = np.unique(unit * rows.groups + rows.group, return_inverse=True)
    added = np.where(alone, 1, rows.repeats)
    total, size = (
        np.bincount(place, added * each).astype(float) for each in (rows.total, rows.size)
    )
    repeats = np.bincount(place, alone * rows.repeats).clip(1)
    return Rows(rows.groups, pairs % rows.groups, total, size, repeats), pairs // rows.groups


def _has_several(keys: Positions, values: Positions) -> Mask:
    """By key: whether its rows have more than one value."""
    one = np.zeros(int(keys.max(initial=0)) + 1, values.dtype)
    one[keys] = values
    return np.bincount(keys, one[keys] != values) > 0


def _codes(labels: pl.Series) -> Positions:
    """A number from 0 for each distinct label. Hashes of 64 bits sort much faster than text."""
    return np.unique(labels.hash().to_numpy(), return_inverse=True)[1]
