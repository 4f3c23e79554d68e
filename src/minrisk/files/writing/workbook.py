"""Writing an Excel workbook in which every cell keeps its type, and text is never a formula."""

import io
import math
import traceback
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import polars as pl
import xlsxwriter

from minrisk.columns.batch import Batch
from minrisk.errors import MinriskError, quoted
from minrisk.files.writing.writer import Writer, flatten

_ROWS, _COLUMNS, _CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own limits
_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_FIRST_SOUND_DAY = (1900, 3)  # Excel has no earlier year, and a 29 February in this one


class _Exact(float):
    """A float that keeps its 17th digit, which XlsxWriter's own format drops."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).removesuffix(".0")


class WorkbookWriter(Writer):
    """Writes one sheet, a row at a time."""

    def _start(self, names: list[str]) -> None:
        if len(names) > _COLUMNS:
            raise self._too_big(f"{_COLUMNS:,} columns")
        folder = self._scratch_folder()
        self._zipped = io.BytesIO()
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        self._book = xlsxwriter.Workbook(self._zipped, options)
        self._sheet = self._book.add_worksheet()
        self._cleanup.callback(self._discard_rows)
        self._formats = {
            kind: self._book.add_format({"num_format": shown}) for kind, shown in _FORMATS.items()
        }
        self._sheet.freeze_panes(1, 0)
        for column, name in enumerate(names):
            self._sheet.set_column(column, column, min(max(len(name) + 2, 11), 40))
            if _is_too_long(name):
                raise self._too_long(f"the name {quoted(name)}")
            self._put(0, column, name or None)
        self._row = 1

    def _write(self, batch: Batch, frame: pl.DataFrame) -> None:
        if not self.started:
            self._start(frame.columns)
        if self._row + frame.height > _ROWS:
            raise self._too_big(f"{_ROWS - 1:,} rows under a header")
        frame = flatten(frame).with_columns(c for c in frame if c.dtype == pl.Duration)
        mixed = batch.backing.mixed_cells or {}
        for start in range(0, frame.height, 10_000):
            columns = [
                _values(mixed.get(cells.name, cells.to_frame()).slice(start, 10_000))
                for cells in frame
            ]
            for position, row in enumerate(zip(*columns, strict=True), start):
                for column, value in enumerate(row):
                    if isinstance(value, str) and _is_too_long(value):
                        name = quoted(frame.columns[column])
                        raise self._too_long(f"{batch.where(position)}, column {name}")
                    self._put(self._row, column, value)
                self._row += 1

    def _put(self, row: int, column: int, value: Any) -> None:
        if value is None or value != value:
            return
        if isinstance(value, bool):
            self._sheet.write_boolean(row, column, value)
        elif isinstance(value, int | float | Decimal) and _fits_a_number(value):
            self._sheet.write_number(row, column, _Exact(value))
        elif isinstance(value, float):
            self._sheet.write_string(row, column, f"{value:.0f}")
        elif isinstance(value, timedelta):
            self._sheet.write_number(row, column, value / timedelta(1), self._formats[timedelta])
        elif isinstance(value, date | time) and _fits_a_serial(value):
            self._sheet.write_datetime(row, column, value, self._formats[type(value)])
        elif (text := str(value)).startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(row, column, text)

    def _too_long(self, place: str) -> MinriskError:
        return self._too_big(
            f"{_CHARACTERS:,} characters in a cell ({place}). That one is too long, with an "
            "emoji counted as two"
        )

    def _too_big(self, limit: str) -> MinriskError:
        return MinriskError(
            f"Cannot write {self._name}: Excel holds at most {limit}. Write .csv or .parquet."
        )

    def finish(self) -> None:
        try:
            self._book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            # Free its unfinished ZipFile now: collected after its buffer, it prints a traceback.
            traceback.clear_frames(error.args[0].__traceback__)
            raise error.args[0] from None
        self._stream.write(self._zipped.getbuffer())

    def _discard_rows(self) -> None:
        # Closing flushes, and on a full disk that second failure would hide the worded one.
        with suppress(OSError):
            self._sheet.row_data_fh.close()


def _is_too_long(text: str) -> bool:
    """Whether a cell is too long for Excel, which counts UTF-16 units."""
    return len(text) > _CHARACTERS // 2 and len(text.encode("utf-16-le")) > 2 * _CHARACTERS


def _values(by_type: pl.DataFrame) -> list[Any]:
    """Each row's one value, from a column for each type."""
    if by_type.width == 1:
        return by_type.to_series().to_list()
    return [next((cell for cell in row if cell is not None), None) for row in by_type.iter_rows()]


def _fits_a_number(value: int | float | Decimal) -> bool:
    """Whether Excel, which shows and saves 15 digits, would keep an ID or an exact amount whole."""
    if isinstance(value, float):
        return math.isfinite(value) and not (1e15 <= abs(value) <= 2**53 and value.is_integer())
    return abs(float(value)) < 1e15 and Decimal(f"{float(value):.15g}") == value


def _fits_a_serial(value: date | time) -> bool:
    early = isinstance(value, date) and (value.year, value.month) < _FIRST_SOUND_DAY
    return not early and getattr(value, "tzinfo", None) is None
