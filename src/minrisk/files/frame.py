"""A file as a Polars frame, with its columns typed."""

import os
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Positions
from minrisk.columns.batch import Batch
from minrisk.columns.cells import is_readable, without
from minrisk.columns.dates import MICROSECONDS_A_DAY
from minrisk.columns.durations import are_durations
from minrisk.columns.notation import Notation
from minrisk.columns.timeline import century, spans_zones
from minrisk.files.table import open_table

_CODE = r"^[-+]?(?:0[0-9]+|[0-9]{16,})$"  # a number would lose a leading zero, or its last digits


def read_table(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    separator: str | None = None,
    header: bool = True,
    missing: Iterable[str | float] | None = None,
    missing_in: Mapping[str, Iterable[str | float] | float] | None = None,
) -> pl.DataFrame:
    """Read a file, a folder or a list of files as the commands do, into a Polars frame.

    The format, the separator and the header are found from the content. A column whose cells are
    all numbers, dates, durations or Booleans gets that type. Any other stays text, and so do codes
    such as `00123`. Missing cells are null.

    Parameters
    ----------
    sheet, encoding : str, optional
        The sheet of a workbook, and the encoding of a text file.
    decimal, date_order : str, optional
        `"."` or `","`, and `"dmy"` or `"mdy"`.
    separator : str, optional
        What stands between cells; `" "` for runs of spaces.
    header : bool
        If False, the first row is data, and the columns are named `"1"`, `"2"` and so on.
    missing : list, optional
        The markers of a missing cell, such as `["?", -999]`, in place of `NA`, `null` and the
        like. An empty cell is always missing.
    missing_in : mapping from column to markers, optional
        Markers for single columns, as in `{"glucose": [0]}`, beside any of `missing`.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else path
    table = open_table(
        paths,
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
        date_order=date_order,
        separator=separator,
        header=header,
        missing=missing,
        missing_in=missing_in,
    )
    batch = table.read()
    return pl.DataFrame({name: _typed_column(batch, name) for name in table.columns})


def _typed_column(batch: Batch, name: str) -> pl.Series:
    if batch.frame[name].dtype != pl.String:
        markers = batch.notation(name).missing
        cells = batch.frame[name]
        return without(cells.alias(""), markers) if markers and is_readable(cells.dtype) else cells
    batch.check_na(name)
    text = batch.texts(name)
    if text.null_count() == len(text) or text.str.contains(_CODE).any():
        return text
    if text.str.contains("(?i)^(?:true|false)$").all():
        return text.str.to_lowercase() == "true"
    durations = are_durations(text)
    batch = batch.following({name: Notation(durations=durations)})
    if (numbers := _if_all(*batch.numbers(name))) is not None:
        if durations:
            return (numbers * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    if _if_all(*batch.dates(name)) is None:
        # A model would take `NA` for missing again, unless it is a declared level.
        return text.cast(pl.Enum(text.drop_nulls().unique().sort())) if "NA" in text else text
    if spans_zones(batch, name, Notation()):  # a frame's column has only one zone
        return text
    dated = batch.following({name: Notation(century=century(batch, name, Notation()))})
    days = pl.Series(dated.dates(name)[0], nan_to_null=True)
    if (days % 1 == 0).all():
        return days.cast(pl.Int32).cast(pl.Date)
    # Days as a float are exact only to a microsecond or so, which must not show.
    milliseconds = (days * (MICROSECONDS_A_DAY / 1000)).round().cast(pl.Int64)
    return (milliseconds * 1000).cast(pl.Datetime("us"))


def _if_all(values: Floats, invalid: Positions) -> pl.Series | None:
    return None if len(invalid) or np.isnan(values).all() else pl.Series(values, nan_to_null=True)
