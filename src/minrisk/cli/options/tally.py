"""Adding up a file's outcomes or counts by group, a batch at a time."""

import argparse
from typing import Any

import numpy as np
import polars as pl

from minrisk.cli.options.counts import Counts
from minrisk.cli.options.reading import open_data
from minrisk.cli.output import progress
from minrisk.errors import MinriskError, counted, hint, listed, quoted, warn
from minrisk.files import Batch, Table, find_column
from minrisk.rates import checks
from minrisk.rates.arrays import Floats

_OUTCOMES_KEPT = 100  # to show what counted as a failure


def tally(arguments: argparse.Namespace, each_row: bool) -> Counts:
    """The totals of the groups that `--by` names, or of `each_row`, or else of the whole file."""
    flags = ("by", "outcome", "successes", "trials", "events", "exposure")
    named = {flag: name for flag in flags if (name := getattr(arguments, flag)) is not None}
    table = open_data(arguments.data, arguments, expect=list(named.values()))
    columns = {flag: find_column(name, table.columns) for flag, name in named.items()}
    reader = _Outcomes(columns, arguments.success) if "outcome" in columns else _Numbers(columns)
    totals = _totals(table, columns, reader, each_row)
    if totals.is_empty():
        raise MinriskError(f"{table.name} has no rows to count.")
    groups = _merged(totals)
    return Counts(
        groups["name"].str.strip_prefix(f"{table.name}, " * each_row).to_list(),
        groups["count"].to_numpy(),
        groups["size"].to_numpy(),
        of_events="events" in columns,
        source=columns | reader.finish(),
    )


def _totals(
    table: Table, columns: dict[str, str], reader: "_Outcomes | _Numbers", each_row: bool
) -> pl.DataFrame:
    totals = pl.DataFrame(schema={"name": pl.String, "count": pl.Float64, "size": pl.Float64})
    left_out, first_left_out = 0, ""
    with progress() as report:
        for batch in table.batches(list(columns.values())):
            names = _names(batch, columns.get("by"), each_row)
            count, size = reader.read(batch)
            rows = pl.DataFrame({"name": names, "count": count, "size": size}, nan_to_null=True)
            gaps = (rows["name"].is_null() | rows["count"].is_null()).arg_true()
            if len(gaps) and not left_out:
                first_left_out = batch.where(gaps[0])
            left_out += len(gaps)
            totals = _summed(pl.concat([totals, rows.drop_nulls()]))
            report("Counting", batch.done)
    if left_out:
        warn(f"Left out {counted(left_out, 'row')} with a value missing (first: {first_left_out}).")
    return totals


def _summed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("name", maintain_order=True).sum()


def _keys(texts: pl.Series) -> pl.Series:
    """Labels without what varies as people type them: case, width and a closing full stop."""
    return texts.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")


def _merged(totals: pl.DataFrame) -> pl.DataFrame:
    """Groups whose names differ only in how they were typed are one, under the first spelling."""
    keyed = totals.with_columns(key=_keys(totals["name"]))
    first = keyed.select(pl.col("name").first().over("key"))["name"]
    respelled = (first != totals["name"]).arg_true()
    if len(respelled):
        one, other = totals["name"][respelled[0]], first[respelled[0]]
        warn(f"Counted {quoted(one)} with {quoted(other)}, as one group typed in two ways.")
    return _summed(totals.with_columns(first))


def _names(batch: Batch, by: str | None, each_row: bool) -> pl.Series:
    if each_row:
        return pl.Series([batch.where(row) for row in range(len(batch))], dtype=pl.String)
    if by is None:
        return pl.repeat("all", len(batch), eager=True)
    codes, values = batch.levels(by)
    names = values.cast(pl.String).gather(pl.Series(codes).replace(-1, None))
    if batch.frame[by].dtype != pl.String:
        return names
    # Only a blank names no group: `NA` is as likely to be North America as to be missing.
    return names.fill_null(batch.frame[by].str.strip_chars().replace("", None))


class _Outcomes:
    """Rows that are one trial each."""

    def __init__(self, columns: dict[str, str], successes: list[str]) -> None:
        self._column = columns["outcome"]
        self._wanted = {_outcome_key(typed): typed for typed in successes}
        self._seen: dict[str, str] = {}

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        codes, levels = batch.levels(self._column)
        keys = _keys(levels)
        hits = keys.is_in(list(self._wanted))
        for shown in (hits, ~hits & (len(self._seen) < _OUTCOMES_KEPT)):
            for place in shown.arg_true().head(_OUTCOMES_KEPT):
                self._seen.setdefault(keys[place], levels[place])
        return np.append(hits.to_numpy(), np.nan)[codes], np.ones(len(codes))

    def finish(self) -> dict[str, Any]:
        """Which outcomes counted as what. One that never came up is probably misspelt."""
        for key, typed in self._wanted.items():
            if key not in self._seen:
                absent = f"No row has {quoted(typed)} in the column {quoted(self._column)}"
                if len(self._seen) > 1:
                    raise MinriskError(f"{absent}. {hint(typed, self._seen.values())}")
                warn(f"{absent}: they all have {listed(self._seen.values())}.")
        return {
            "success": [self._seen.get(key, typed) for key, typed in self._wanted.items()],
            "failure": sorted(
                level for key, level in self._seen.items() if key not in self._wanted
            ),
        }


def _outcome_key(typed: str) -> str:
    """A typed outcome, spelled as a cell would be: `1.0` is `1`, and `TRUE` is `true`."""
    cell = typed.encode(errors="replace").decode()
    levels = Batch(pl.DataFrame({"outcome": [cell]})).levels("outcome")[1]
    if levels.is_empty():
        raise MinriskError(f"--success is {quoted(typed)}, which marks a missing value.")
    return str(_keys(levels)[0])


class _Numbers:
    """Rows that hold successes and trials, or events and exposure."""

    def __init__(self, columns: dict[str, str]) -> None:
        self._columns = [name for flag, name in columns.items() if flag != "by"]
        of_events = "events" in columns
        self._check = checks.events_in_exposure if of_events else checks.successes_in_trials

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        count, size = (_numbers(batch, column) for column in self._columns)
        # A blank beside a number may be a 0 or an unknown, and either guess could mislead.
        for row in np.flatnonzero(np.isnan(count) != np.isnan(size))[:1]:
            blank = self._columns[int(np.isnan(size[row]))]
            raise MinriskError(
                f"{batch.where(row)}: the column {quoted(blank)} has no number. "
                "Fill it in, with 0 if there were none, or remove the row."
            )
        try:
            self._check(np.nan_to_num(count), np.nan_to_num(size))
        except checks.Impossible as error:
            raise MinriskError(f"{batch.where(error.index[0])}: {error.without_position}") from None
        return count, size

    def finish(self) -> dict[str, Any]:
        return {}


def _numbers(batch: Batch, column: str) -> Floats:
    values, invalid = batch.numbers(column)
    for row in invalid[:1]:
        cell = batch.texts(column)[int(row)]
        raise MinriskError(
            f"{batch.where(row)}, column {quoted(column)}: {quoted(cell)} is not a number."
        )
    return values
