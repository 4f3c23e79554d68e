"""What was randomised in a table, and the spread of those units in the rows that `tally` keeps."""

from dataclasses import replace

import numpy as np
import polars as pl

from minrisk.arrays import Positions
from minrisk.errors import MinriskError, listed, quoted
from minrisk.rates.counts import Amounts, Counts, Events
from minrisk.rates.spread import Rows, spread_of_rows, spread_of_units

_FEWEST_SHARED = 20  # fewer values that the groups share are categories, such as a `country_id`


def choose_unit(
    rows: pl.DataFrame, identifiers: list[str], given: bool, warnings: list[str]
) -> tuple[pl.DataFrame, str | None]:
    """The rows with their `unit`, and its column: the one `given`, or an identifier that repeats.

    Of several, it is the coarsest whose values mostly keep to one group, as randomised units do.
    """
    choices, groups = [], rows["name"].n_unique()
    for key, column in enumerate(identifiers):
        cells = rows.select("name", "repeats", unit=str(key)).drop_nulls()
        units = cells.group_by("unit", maintain_order=True).agg(pl.col("name").n_unique())
        shared = units.filter(pl.col("name") > 1)["unit"]
        crossed = 2 * len(shared) > len(units)
        # One value for each group, or one for all, only names the variant or the experiment.
        enough = len(units) >= _FEWEST_SHARED if crossed else len(units) > groups
        if given and units["name"].sum() <= cells["name"].n_unique():
            raise MinriskError(
                f"No group has two values of {quoted(column)}, so nothing shows how much such "
                "units differ. It takes at least two units in a group."
            )
        if given or (enough and cells["repeats"].sum() > len(units)):
            choices.append((crossed, len(units), key, shared))
    if not choices:
        return rows, None
    _, count, key, shared = min(choices)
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
    return rows.with_columns(unit=str(key)), column


def rows_of(frame: pl.DataFrame) -> Rows:
    """The frame as arrays, with the groups in the order in which they first come up."""
    group = _indices(frame["name"])
    total, size, repeats = (frame[name].to_numpy() for name in ("total", "size", "repeats"))
    return Rows(group.max() + 1, group, total, size, repeats)


def with_spread(counts: Counts, frame: pl.DataFrame) -> Counts:
    """The counts, with the spread of the frame's units or, if it has none, that of its rows."""
    variance = np.nan_to_num(counts._variance)
    if "unit" in frame.columns:
        sums = (pl.col("total", "size") * pl.col("repeats")).sum()
        named = frame.drop_nulls("unit").group_by("name", "unit", maintain_order=True).agg(sums)
        # A row with no unit is one of its own.
        parts = [named.with_columns(repeats=1.0), frame.filter(pl.col("unit").is_null())]
        order = pl.col("name").cast(pl.Enum(counts.names))
        frame = pl.concat(parts, how="diagonal").sort(order, maintain_order=True)
    if not isinstance(counts, Events) and (frame["size"] <= 1).all():
        return counts  # single trials cannot vary more than chance makes them
    rows = rows_of(frame)
    if "unit" in frame.columns:
        spread = spread_of_units(rows, variance, _indices(frame["unit"]))
    elif isinstance(counts, Amounts):  # nothing but the rows shows how amounts vary
        spread = spread_of_units(rows, variance, np.arange(len(frame)))
    else:
        return replace(counts, _spread=spread_of_rows(rows, variance, _indices(frame["segment"])))
    if isinstance(counts, Amounts):
        counts = replace(counts, _unseen=rows.unseen())
    return replace(counts, _spread=spread)


def _indices(labels: pl.Series) -> Positions:
    """Each label's position among the distinct ones as they come up. No two nulls are alike."""
    frame = labels.to_frame("label").with_row_index()
    label, index = pl.col("label"), pl.col("index")
    first = pl.when(label.is_null()).then(index).otherwise(index.min().over(label))
    return frame.select(first.rank("dense") - 1).to_series().to_numpy().astype(np.intp)
