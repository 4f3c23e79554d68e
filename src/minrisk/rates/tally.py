"""Adding up a table's outcomes by group, a batch at a time.

What is kept is a frame of the distinct rows: their `name`, `segment`, identifiers, `total` and
`size`, with the number of `repeats` of each.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl

from minrisk.columns.cells import holds_text
from minrisk.columns.identifiers import names_unit
from minrisk.columns.python import array_as_cells
from minrisk.errors import MinriskError, counted, quoted, warn
from minrisk.files import Batch, Table, find_column, open_table
from minrisk.rates.counts import Counts
from minrisk.rates.readers import Reader, label_keys, reader_for
from minrisk.rates.spread import Rows
from minrisk.rates.units import choose_unit, with_spread

MOST_SEGMENTS = 200
_NO_SEGMENT = "(missing)"


def count_by_group(
    data: Any,
    by: str | None = None,
    *,
    outcome: str | None = None,
    success: Any = None,
    successes: str | None = None,
    trials: str | None = None,
    events: str | None = None,
    exposure: str | None = None,
    amount: str | None = None,
    rating: str | None = None,
    grades: Sequence[Any] | None = None,
    within: str | None = None,
    unit: str | None = None,
    each_row: bool = False,
    progress: Callable[[str, float], None] | None = None,
    **reading: Any,
) -> Counts:
    """Each group's totals in a table, for `rate`, `compare` or `shrink`.

    Name the columns of one kind of outcome: `outcome` with `success`, `successes` with `trials`,
    `events` with `exposure`, `amount` with or without `trials`, or `rating`.

    Parameters
    ----------
    data : frame, mapping of columns, path or list of paths
        A frame may be of pandas, Polars or Arrow.
    by : str, optional
        The column that names each row's group. Without it, all the rows are one group.
    outcome, amount, rating : str, optional
        The column of outcomes, amounts or grades, where each row is one trial.
    success : value or list, optional
        The outcomes that count as a success.
    grades : sequence, optional
        Every grade, from the lowest up. Numbers score themselves, and words 1, 2, ...
    within : str, optional
        A column of segments, inside each of which the groups are counted too.
    unit : str, optional
        The column of what was randomised, such as the user, whose rows are not independent.
        By default it is an identifier that repeats, or else the row.
    each_row : bool
        Whether each row is a group of its own, in place of `by`.
    progress : callable, optional
        Called with a stage's name and the share of it that is done.
    **reading
        How to read files, such as `sheet`, `encoding` and `decimal`.

    Examples
    --------
    >>> visits = {"page": ["old", "new", "old"], "bought": ["no", "yes", "yes"]}
    >>> count_by_group(visits, "page", outcome="bought", success="yes").to_frame().rows()
    [('old', 1, 2), ('new', 1, 1)]
    """
    roles = {"by": by, "outcome": outcome, "successes": successes, "trials": trials}
    roles |= {"events": events, "exposure": exposure, "amount": amount, "rating": rating}
    roles |= {"within": within, "unit": unit}
    named = {role: str(name) for role, name in roles.items() if name is not None}
    each_row = each_row and by is None
    title, headers, read = _open(data, list(named.values()), reading)
    columns = {role: find_column(name, headers) for role, name in named.items()}
    if unit is not None:
        identifiers = [columns["unit"]]
    else:
        others = () if each_row else (name for name in headers if name not in columns.values())
        identifiers = list(filter(names_unit, others))
    reader, warnings = reader_for(columns, success, grades), list[str]()
    batches = read(list(dict.fromkeys([*columns.values(), *identifiers])))
    rows = _distinct_rows(batches, columns, identifiers, reader, each_row, warnings, progress)
    if each_row:
        rows = rows.with_columns(pl.col("name").str.strip_prefix(f"{title}, "))
    rows = rows.with_columns(_one_spelling(rows[key], warnings) for key in ("name", "segment"))
    if rows.is_empty() or (rows := reader.finish(rows, warnings)).is_empty():
        raise MinriskError(f"{title} has no rows to count.")
    # As an Enum, the groups keep the order in which they first came up, in every segment too.
    rows = rows.cast({"name": pl.Enum(rows["name"].unique(maintain_order=True))})
    rows, found_unit = choose_unit(rows, identifiers, unit is not None, warnings)
    if found_unit is not None:
        columns["unit"] = found_unit

    def counts_of(frame: pl.DataFrame) -> Counts:
        names = frame["name"].unique().sort()
        group = np.searchsorted(names.to_physical(), frame["name"].to_physical())
        sums = (frame[name].to_numpy() for name in ("total", "size", "repeats"))
        rows, found = Rows(len(names), group, *sums), columns | reader.findings
        counts = replace(reader.counts(rows), names=names.to_list(), counted=found)
        return with_spread(counts, rows, frame)

    segments = _segments(rows, columns["within"]) if within is not None else {}
    for message in warnings:
        warn(message)
    parts = {name: counts_of(part) for name, part in segments.items()}
    return replace(counts_of(rows), segments=parts, warnings=tuple(warnings))


def _open(
    data: Any, expected: list[str], reading: Mapping[str, Any]
) -> tuple[str, list[str], Callable[[list[str]], Iterable[Batch]]]:
    """What to call the table, its columns, and a function that gives the batches of some."""
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple) and all(isinstance(p, str | os.PathLike) for p in data):
        data, reading = open_table(data, expect=expected, **reading), {}
    for option in reading:
        raise MinriskError(f"{quoted(option)} is no argument for a table that is not a file.")
    if isinstance(data, Table):
        return data.name, data.columns, data.batches
    import narwhals as nw

    try:
        table = nw.from_native(pl.DataFrame(data, strict=False) if isinstance(data, dict) else data)
    except (TypeError, pl.exceptions.PolarsError):
        raise MinriskError(
            "data must be a frame, a mapping of columns of one length, a path or a list of paths."
        ) from None
    labels = {str(label): label for label in table.collect_schema().names()}
    return "The table", list(labels), lambda names: [_in_memory(table, [*map(labels.get, names)])]


def _in_memory(table: Any, labels: list[Any]) -> Batch:
    """Some columns of a Narwhals frame."""
    if hasattr(table, "collect"):
        table = table.select(labels).collect()
    if not table.implementation.is_pandas():
        return Batch(table[labels].to_polars())
    native = table.to_native()
    return Batch(pl.DataFrame({str(each): array_as_cells(native[each].array) for each in labels}))


def _distinct_rows(
    batches: Iterable[Batch],
    columns: Mapping[str, str],
    identifiers: list[str],
    reader: Reader,
    each_row: bool,
    warnings: list[str],
    progress: Callable[[str, float], None] | None,
) -> pl.DataFrame:
    """Each batch's distinct rows, spelled as in the table. An identifier's key is its position."""
    kept: list[pl.DataFrame] = []
    left_out, first_left_out = 0, ""
    for batch in batches:
        names = _places(batch) if each_row else _labels(batch, columns.get("by"))
        # A row with no segment still counts in the whole.
        segments = _labels(batch, columns.get("within")).fill_null(_NO_SEGMENT)
        total, size = reader.read(batch)
        cells = {"name": names, "segment": segments, "total": total, "size": size}
        units = {str(i): batch.texts(name) for i, name in enumerate(identifiers)}
        gaps = names.is_null() | pl.Series(np.isnan(total))
        if gaps.any() and not left_out:
            first_left_out = batch.where(gaps.arg_true()[0])
        left_out += int(gaps.sum())
        rows = pl.DataFrame(cells | units).filter(~gaps)
        if any(2 * cast(int, each.approx_n_unique()) > len(batch) for each in units.values()):
            kept.append(rows.with_columns(repeats=1.0))  # too few are alike to be worth finding
        else:
            kept.append(rows.group_by(pl.all(), maintain_order=True).agg(repeats=pl.len() * 1.0))
        if progress:
            progress("Counting", batch.done)
    if left_out:
        warnings.append(
            f"Left out {counted(left_out, 'row')} with a value missing (first: {first_left_out})."
        )
    return pl.concat(kept)


def _segments(rows: pl.DataFrame, column: str) -> dict[str, pl.DataFrame]:
    """Each segment's rows, with the first group's segments first."""
    if (number := rows["segment"].n_unique()) > MOST_SEGMENTS:
        raise MinriskError(
            f"The column {quoted(column)} has {number:,} values, but a comparison takes at most "
            f"{MOST_SEGMENTS} segments. Merge them into fewer."
        )
    parts = rows.sort("name", maintain_order=True).partition_by("segment", as_dict=True)
    return {str(name): part for (name,), part in parts.items()}


def _one_spelling(labels: pl.Series, warnings: list[str]) -> pl.Series:
    """Labels that differ only in how they were typed become the first of them."""
    typed = labels.unique(maintain_order=True)
    keyed = typed.to_frame().with_columns(key=label_keys(typed))
    first = keyed.select(pl.first().first().over("key")).to_series()
    for row in (first != typed).arg_true().head(1):
        one, other = quoted(typed[row]), quoted(first[row])
        warnings.append(f"Counted {one} with {other}, as one group typed in two ways.")
        return labels.replace(typed, first)
    return labels


def _places(batch: Batch) -> pl.Series:
    return pl.Series([batch.where(row) for row in range(len(batch))], dtype=pl.String)


def _labels(batch: Batch, column: str | None) -> pl.Series:
    if column is None:
        return pl.repeat("all", len(batch), eager=True)
    codes, values = batch.levels(column)
    labels = values.cast(pl.String).gather(pl.Series(codes).replace(-1, None))
    if not holds_text(batch.frame[column].dtype):
        return labels
    # Only a blank names no group: `NA` is as likely to be North America as to be missing.
    return labels.fill_null(batch.frame[column].cast(pl.String).str.strip_chars().replace("", None))
