"""Adding up a table's outcomes by group, a batch at a time."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from minrisk.errors import MinriskError, counted, quoted, warn
from minrisk.files import Batch, Table, find_column, open_table
from minrisk.rates.counts import Counts
from minrisk.rates.readers import Reader, label_keys, reader_for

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
    each_row: bool = False,
    progress: Callable[[str, float], None] | None = None,
    **reading: Any,
) -> Counts:
    """Add up a table's rows by group, for `rate`, `compare` or `shrink`.

    Name the columns of one kind of outcome: `outcome` with `success`, `successes` with `trials`,
    `events` with `exposure`, `amount`, or `rating`.

    Args:
        data: a pandas, Polars or Arrow frame, a mapping of columns, a path or a list of paths.
        by: the column that names each row's group. Without it, all the rows are one group.
        outcome: the column of outcomes, where each row is one trial.
        success: the outcome that counts as a success, or a list of them.
        amount: the column of amounts, such as revenue, where each row is one trial.
        rating: the column of stars or other grades, where each row is one rating.
        grades: every grade, from the lowest up. Numbers score themselves, and words 1, 2, ...
        within: a column of segments, inside each of which the groups are counted too.
        each_row: whether each row is a group of its own, in place of `by`.
        progress: called with a stage's name and the share of it that is done.
        reading: how to read files, such as `sheet`, `encoding` and `decimal`.

    >>> visits = {"page": ["old", "new", "old"], "bought": ["no", "yes", "yes"]}
    >>> count_by_group(visits, "page", outcome="bought", success="yes").to_frame().rows()
    [('old', 1, 2), ('new', 1, 1)]
    """
    roles = {"by": by, "outcome": outcome, "successes": successes, "trials": trials}
    roles |= {"events": events, "exposure": exposure, "amount": amount, "rating": rating}
    named = {
        role: str(name) for role, name in (roles | {"within": within}).items() if name is not None
    }
    title, columns, batches = _opened(data, named, reading)
    reader, warnings = reader_for(columns, success, grades), list[str]()
    totals = _totals(batches, columns, reader, each_row and by is None, warnings, progress)
    if totals.is_empty():
        raise MinriskError(f"{title} has no rows to count.")
    if each_row and by is None:
        totals = totals.with_columns(pl.col("name").str.strip_prefix(f"{title}, "))
    for key in ("name", "segment")[: 1 + (within is not None)]:
        totals = totals.with_columns(_one_spelling(totals[key], warnings))
    totals = reader.finish(_summed(totals, ["name", "segment", *reader.keys]), warnings)
    if totals.is_empty():
        raise MinriskError(f"{title} has no rows to count.")

    def counts_of(rows: pl.DataFrame) -> Counts:
        return reader.counts(_summed(rows.drop("segment"), ["name", *reader.keys]))

    segments = _segments(totals, columns["within"]) if within is not None else {}
    for message in warnings:
        warn(message)
    return replace(
        counts_of(totals),
        counted=columns | reader.findings,
        segments={name: counts_of(rows) for name, rows in segments.items()},
        warnings=tuple(warnings),
    )


def _opened(
    data: Any, named: Mapping[str, str], reading: Mapping[str, Any]
) -> tuple[str, dict[str, str], Iterable[Batch]]:
    """What to call the table, its column for each role, and its batches of those."""
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple) and all(isinstance(p, str | os.PathLike) for p in data):
        data, reading = open_table(data, expect=list(named.values()), **reading), {}
    for option in reading:
        raise MinriskError(f"{quoted(option)} is no argument for a table that is not a file.")
    if isinstance(data, Table):
        columns = {role: find_column(name, data.columns) for role, name in named.items()}
        return data.name, columns, data.batches(list(columns.values()))
    columns, frame = _in_memory(data, named)
    return "The table", columns, [Batch(frame)]


def _in_memory(data: Any, named: Mapping[str, str]) -> tuple[dict[str, str], pl.DataFrame]:
    import narwhals as nw

    try:
        table = nw.from_native(pl.DataFrame(data, strict=False) if isinstance(data, dict) else data)
    except (TypeError, pl.exceptions.PolarsError):
        raise MinriskError(
            "data must be a frame, a mapping of columns of one length, a path or a list of paths."
        ) from None
    labels = {str(label): label for label in table.collect_schema().names()}
    columns = {role: find_column(name, labels) for role, name in named.items()}
    if isinstance(table, nw.LazyFrame):
        table = table.select(list({labels[name] for name in columns.values()})).collect()
    if not table.implementation.is_pandas_like():
        return columns, table[list(set(columns.values()))].to_polars()
    # pandas may have no PyArrow to convert it, and its objects may be of any mix of types.
    cells = {}
    for name in columns.values():
        column = table.get_column(labels[name])
        values, missing = column.to_numpy(), pl.Series(column.is_null().to_numpy())
        typed = pl.Series(values if values.dtype.kind in "biuf" else values.astype(str))
        cells[name] = typed.scatter(missing.arg_true(), None)
    return columns, pl.DataFrame(cells)


def _totals(
    batches: Iterable[Batch],
    columns: Mapping[str, str],
    reader: Reader,
    each_row: bool,
    warnings: list[str],
    progress: Callable[[str, float], None] | None,
) -> pl.DataFrame:
    """The reader's sums for each group and segment, spelled as in the table."""
    totals: list[pl.DataFrame] = []
    left_out, first_left_out = 0, ""
    for batch in batches:
        names = _places(batch) if each_row else _labels(batch, columns.get("by"))
        # A row with no segment still counts in the whole, which `within` must not change.
        segments = _labels(batch, columns.get("within")).fill_null(_NO_SEGMENT)
        cells = {"name": names, "segment": segments, **reader.read(batch)}
        rows = pl.DataFrame(cells, nan_to_null=True)
        gaps = rows.select(pl.any_horizontal(pl.all().is_null())).to_series().arg_true()
        if len(gaps) and not left_out:
            first_left_out = batch.where(gaps[0])
        left_out += len(gaps)
        totals = [
            _summed(pl.concat([*totals, rows.drop_nulls()]), ["name", "segment", *reader.keys])
        ]
        if progress:
            progress("Counting", batch.done)
    if left_out:
        warnings.append(
            f"Left out {counted(left_out, 'row')} with a value missing (first: {first_left_out})."
        )
    return totals[0]


def _summed(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    return rows.group_by(keys, maintain_order=True).sum()


def _segments(totals: pl.DataFrame, column: str) -> dict[str, pl.DataFrame]:
    """Each segment's totals, with the groups in the order that they have in the whole."""
    if (number := totals["segment"].n_unique()) > MOST_SEGMENTS:
        raise MinriskError(
            f"The column {quoted(column)} has {number:,} values, but a comparison takes at most "
            f"{MOST_SEGMENTS} segments. Merge them into fewer."
        )
    ordered = totals.with_row_index().sort(pl.col("index").min().over("name"), "index")
    parts = ordered.drop("index").partition_by("segment", as_dict=True)
    return {str(name): rows for (name,), rows in parts.items()}


def _one_spelling(labels: pl.Series, warnings: list[str]) -> pl.Series:
    """Labels that differ only in how they were typed become the first of them."""
    keyed = labels.to_frame().with_columns(key=label_keys(labels))
    first = keyed.select(pl.first().first().over("key")).to_series()
    for row in (first != labels).arg_true().head(1):
        one, other = quoted(labels[row]), quoted(first[row])
        warnings.append(f"Counted {one} with {other}, as one group typed in two ways.")
    return first


def _places(batch: Batch) -> pl.Series:
    return pl.Series([batch.where(row) for row in range(len(batch))], dtype=pl.String)


def _labels(batch: Batch, column: str | None) -> pl.Series:
    if column is None:
        return pl.repeat("all", len(batch), eager=True)
    codes, values = batch.levels(column)
    labels = values.cast(pl.String).gather(pl.Series(codes).replace(-1, None))
    if batch.frame[column].dtype != pl.String:
        return labels
    # Only a blank names no group: `NA` is as likely to be North America as to be missing.
    return labels.fill_null(batch.frame[column].str.strip_chars().replace("", None))
