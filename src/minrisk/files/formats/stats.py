"""The files of SPSS, Stata and SAS, read by pyreadstat."""

import os
import re
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from minrisk.columns.cells import as_text
from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import File, reading
from minrisk.files.formats.whole import Contents, WholeFile, simplest
from minrisk.files.options import Options

# How a file starts, the program that wrote it, and pyreadstat's function for it.
_FORMATS = (
    (rb"\$FL[23]", "SPSS", "read_sav"),
    (rb"(?s).{40}ASCII SPSS PORT FILE", "SPSS", "read_por"),
    (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "Stata", "read_dta"),
    (rb"\x00{12}\xc2\xea\x81\x60", "SAS", "read_sas7bdat"),
    (rb"HEADER RECORD\*{7}LIB", "SAS", "read_xport"),
)

_DAY = 86_400_000  # milliseconds
_SPSS, _SAS = datetime(1582, 10, 14), datetime(1960, 1, 1)  # from when they count; Stata as SAS
# The formats that mark a time, less their widths: the milliseconds in a unit, and when the count
# starts. pyreadstat (1.3) knows only some of them, and drops a duration's whole days.
_TIMES: dict[str, list[tuple[str, int, datetime | None]]] = {
    "SPSS": [
        (r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR", 1000, _SPSS),
        (r"[DM]?TIME", 1000, None),
    ],
    "SAS": [
        (r"DATE(TIME|AMPM)|MDYAMPM|(IS|[BE])8601D[NTXZ]|NLDATM|DT(DATE|MONYY|YEAR)", 1000, _SAS),
        (r"TIME(AMPM)?|HHMM|HOUR|MMSS|TOD|(IS|[BE])8601TM|NLTIME", 1000, None),
        (r"(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|YEAR", _DAY, _SAS),
        (r"(NL)?DATE|(WEEK|WORD)DAT[EX]|(IS|[BE])8601DA", _DAY, _SAS),
    ],
    "Stata": [
        (r"%-?t[cC][Hh]{2}[:_.MSsaAmp]*", 1, None),
        (r"%-?t[cC].*", 1, _SAS),
        (r"%-?t?d.*", _DAY, _SAS),
    ],
}
_PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2, "y": 1}  # of Stata's %tw, %tm and so on


def format_of(start: bytes) -> tuple[str, str] | None:
    """The program and the function for a file that starts so, if it is one of these."""
    return next(((name, read) for magic, name, read in _FORMATS if re.match(magic, start)), None)


class StatsFile(WholeFile):
    """A value that has a label is read as that label."""

    def __init__(self, file: File, options: Options, program: str, function: str) -> None:
        self._program, self._function = program, function
        super().__init__(file, options)

    def _load(self) -> Contents:
        try:
            import pyreadstat
        except ImportError:
            raise MinriskError(
                f"{self.file.name} is a file of {self._program}, which needs the extra 'stats'. "
                "In minrisk's folder, run: pip install '.[stats]' (or pip install pyreadstat)."
            ) from None
        read = getattr(pyreadstat, self._function)
        given: dict[str, Any] = {"output_format": "polars"}
        if self._options.encoding and self._function != "read_por":
            given["encoding"] = self._options.encoding
        failures = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError
        with reading(self.file, self._program, *failures):
            _, about = read(self.file.path, metadataonly=True, **given)
        self._check_size(about.number_rows or 0, about.number_columns)
        most = limits.SHEET_CELLS // max(about.number_columns, 1) + 1  # not all say their length
        with reading(self.file, self._program, *failures):
            frame, about = read(
                self.file.path, row_limit=most, disable_datetime_conversion=True, **given
            )
            labels = about.variable_value_labels
            if self._program == "SAS" and (catalog := self._catalog()):
                formats = pyreadstat.read_sas7bcat(catalog, **given)[1].value_labels
                labels = {name: formats.get(of) for name, of in about.variable_to_label.items()}
            shown = about.original_variable_types
            columns = [_as_time(cells, self._program, shown[cells.name] or "") for cells in frame]
        self._check_size(*frame.shape)
        labelled = [_apply_labels(cells, labels.get(cells.name)) for cells in columns]
        return self._contents_of(pl.DataFrame(labelled))

    def _catalog(self) -> str | None:
        """The file beside the data in which SAS keeps its labels, if there is one."""
        stem, folder = os.path.splitext(self.file.path)[0], os.path.dirname(self.file.path)
        paths = f"{stem}.sas7bcat", os.path.join(folder, "formats.sas7bcat")
        return next(filter(os.path.isfile, paths), None)


def _as_time(cells: pl.Series, program: str, shown: str) -> pl.Series:
    """The cells as dates, timestamps or durations, if the format that they are shown in says so."""
    if not cells.dtype.is_numeric():
        return cells
    counts = pl.lit(cells.cast(pl.Float64).fill_nan(None))
    if period := re.match(r"%-?t([wmqhy])", shown):
        return pl.select(_period_starts(counts.cast(pl.Int64), period[1]).alias(cells.name))[:, 0]
    for pattern, unit, start in _TIMES[program]:
        if re.fullmatch(rf"(?:{pattern})[0-9.]*", shown):
            spans = (counts * unit * 1000).round().cast(pl.Int64).cast(pl.Duration("us"))
            times = pl.select((spans + start if start else spans).alias(cells.name))[:, 0]
            if not start and times.is_between(timedelta(0), timedelta(1), closed="left").all():
                return (times.to_physical() * 1000).cast(pl.Time)
            return times
    return cells


def _period_starts(periods: pl.Expr, unit: str) -> pl.Expr:
    """The first day of each of Stata's periods, which count from 1960. Years are as they stand."""
    a_year = _PERIODS_A_YEAR[unit]
    year, within = periods // a_year + (0 if unit == "y" else 1960), periods % a_year
    if unit == "w":  # the first starts on 1 January, and the last is longer
        return pl.date(year, 1, 1) + pl.duration(weeks=within)
    return pl.date(year, within * (12 // a_year) + 1, 1)


def _apply_labels(cells: pl.Series, labels: dict[Any, str] | None) -> pl.Series:
    """With every value labelled, a column is a category. With only some, its kind is open."""
    cells = simplest(cells.fill_nan(None) if cells.dtype.is_float() else cells)
    values = cells.drop_nulls().unique() if labels else cells.clear()
    names = pl.Series([(labels or {}).get(value) for value in values], dtype=pl.String)
    if names.null_count() == len(names):
        return cells
    text = cells.replace_strict(values, names.fill_null(as_text(values)), default=None)
    return text if names.has_nulls() else text.cast(pl.Categorical)
