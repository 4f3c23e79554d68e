"""The files of SPSS, Stata and SAS, read by pyreadstat."""

import os
import re
from typing import Any

import polars as pl

from minrisk.columns.cells import as_text
from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import File, reading
from minrisk.files.formats.whole import WholeFile, whole_if_possible
from minrisk.files.options import Options

# How a file starts, the program that wrote it, and pyreadstat's function for it.
_FORMATS = (
    (rb"\$FL[23]", "SPSS", "read_sav"),
    (rb"(?s).{40}ASCII SPSS PORT FILE", "SPSS", "read_por"),
    (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "Stata", "read_dta"),
    (rb"\x00{12}\xc2\xea\x81\x60", "SAS", "read_sas7bdat"),
    (rb"HEADER RECORD\*{7}LIB", "SAS", "read_xport"),
)


def format_of(start: bytes) -> tuple[str, str] | None:
    """The program and the function for a file that starts so, if it is one of these."""
    return next(((name, read) for magic, name, read in _FORMATS if re.match(magic, start)), None)


class StatsFile(WholeFile):
    """A value that has a label is read as that label."""

    def __init__(self, file: File, options: Options, program: str, function: str) -> None:
        self._program, self._function = program, function
        super().__init__(file, options)

    def _load(self) -> pl.DataFrame:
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
        with reading(self.file, self._program, *failures):
            most = (
                limits.SHEET_CELLS // max(about.number_columns, 1) + 1
            )  # not all say their length
            frame, about = read(self.file.path, row_limit=most, **given)
            labels = about.variable_value_labels
            if self._program == "SAS" and (catalog := self._catalog()):
                formats = pyreadstat.read_sas7bcat(catalog, **given)[1].value_labels
                labels = {name: formats.get(of) for name, of in about.variable_to_label.items()}
        self._check_size(*frame.shape)
        return pl.DataFrame([_labelled(cells, labels.get(cells.name)) for cells in frame])

    def _catalog(self) -> str | None:
        """SAS keeps its labels in a file of their own, beside the data."""
        stem, folder = os.path.splitext(self.file.path)[0], os.path.dirname(self.file.path)
        paths = f"{stem}.sas7bcat", os.path.join(folder, "formats.sas7bcat")
        return next(filter(os.path.isfile, paths), None)


def _labelled(cells: pl.Series, labels: dict[Any, str] | None) -> pl.Series:
    """With every value labelled, a column is a category. With only some, its kind is open."""
    cells = whole_if_possible(cells.fill_nan(None) if cells.dtype.is_float() else cells)
    values = cells.drop_nulls().unique() if labels else cells.clear()
    names = pl.Series([(labels or {}).get(value) for value in values], dtype=pl.String)
    if names.null_count() == len(names):
        return cells
    text = cells.replace_strict(values, names.fill_null(as_text(values)), default=None)
    return text if names.has_nulls() else text.cast(pl.Categorical)
