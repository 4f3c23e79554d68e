"""Excel workbooks. A sheet is read whole, so its size is checked before it is unpacked."""

import logging
import zipfile
import zlib
from dataclasses import replace
from datetime import timedelta
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from minrisk.arrays import Positions
from minrisk.columns.cells import as_text
from minrisk.columns.dates import MICROSECONDS_A_DAY
from minrisk.columns.names import loose, match_columns
from minrisk.columns.notation import HEAD_ROWS, settle
from minrisk.errors import MinriskError, hint, listed, quoted
from minrisk.files import layout
from minrisk.files.formats import xlsx
from minrisk.files.formats.reader import File, reading
from minrisk.files.formats.whole import Contents, WholeFile, simplest
from minrisk.files.header import check_header, name_columns, read_header
from minrisk.files.options import Options

_FAILURES = (
    *(fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(UnicodeError, KeyError, ParseError),
)
_MOMENT = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?$"  # as fastexcel spells a date cell
# A sheet keeps a duration as a date so many days after its start, in 1900 or in 1904.
_EARLY = r"^(?:18\d\d|190[0-7])-\d\d-\d\d \d\d:"
_LONGEST_DURATION = timedelta(days=1461)  # no column of real dates ends this early
_DAY = timedelta(days=1)

# fastexcel's parser remarks on every chart sheet, which Python would print for want of a handler.
logging.getLogger("calamine").addHandler(logging.NullHandler())


class Workbook(WholeFile):
    """One sheet. A column of one type keeps it; any other is text, with its types set aside."""

    def _load(self) -> Contents:
        with reading(self.file, "a workbook", *_FAILURES):
            content, sheets = xlsx.read_workbook(self.file)
            book = fastexcel.read_excel(content)
            name, text = _choose_sheet(book, self.file, self._options)
            # fastexcel gives a column one type. Text rounds numbers, and floats take in `00123`;
            # only a true number or Boolean can be read as a Boolean.
            typed = [_cells(book, name, "float"), _cells(book, name, "boolean")]
            if any(cells.str.contains(_EARLY).any() for cells in text):
                typed.append(_cells(book, name, "duration"))
        sheet = sheets.get(name, xlsx.Sheet())
        rows, columns = sheet.numbers(*text.shape)
        header, body = _find_table(text, rows, self.file.name, self._options)
        text, *typed = _fill_merged_cells(
            [cells[body] for cells in (text, *typed)], sheet, rows[body], columns
        )
        used = [bool(cells.str.strip_chars().ne("").any()) for cells in text]
        places = name_columns(self.file.name, header, used, self._options)
        by_type = {
            name: _by_type(*(cells[:, i] for cells in (text, *typed))) for name, i in places.items()
        }
        words = pl.DataFrame(
            {name: cells["text"].head(HEAD_ROWS) for name, cells in by_type.items()}
        )
        # Text that a sheet did not take for a number is as likely to be in another notation.
        notations = settle(words, self._options.notation, usual_mark=None)
        mixed = {name: cells for name, cells in by_type.items() if len(_types_in(cells)) > 1}
        table = {}
        for name, cells in by_type.items():
            notations[name] = notations[name].with_guess(cells["text"].head(HEAD_ROWS))
            mark = notations[name].likely.decimal
            table[name] = _one_type(cells, mark)
            if mark and name in mixed and (cells["number"] % 1 != 0).any():  # now text, with it
                notations[name] = notations[name].with_mark(mark)
        return Contents(pl.DataFrame(table), rows[body], notations, mixed)


def _cells(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    frame: pl.DataFrame = book.load_sheet(
        sheet, header_row=None, skip_rows=0, dtypes=dtype
    ).to_polars()
    return frame


def _choose_sheet(book: Any, file: File, options: Options) -> tuple[str, pl.DataFrame]:
    """The sheet that was asked for, or the only one with cells, or with the expected columns."""
    names: list[str] = book.sheet_names
    if options.sheet is not None:
        name = match_columns([options.sheet], names).get(options.sheet)
        if name is None:
            raise MinriskError(
                f"{file.name} has no sheet {quoted(options.sheet)}. {hint(options.sheet, names)}"
            )
        return name, _cells(book, name, "string")
    heads = {}
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (sheet.visible == "visible" or len(names) == 1):
            last = name, (text := sheet.to_polars())
            heads[name] = _rows(text, _filled_rows(text)[: layout.HEADER_ROWS])
    if not heads:
        raise MinriskError(f"{file.name} is empty.")
    fitting = _fitting_sheets(heads, options) if len(heads) > 1 else list(heads)
    if len(fitting) != 1:
        raise MinriskError(
            f"{file.name} has several sheets: {listed(heads)}. Choose one with --sheet."
        )
    return last if fitting == [last[0]] else (fitting[0], _cells(book, fitting[0], "string"))


def _fitting_sheets(heads: dict[str, list[list[str]]], options: Options) -> list[str]:
    """The sheets with the expected columns, leaving out notes that only speak of them."""

    def headers(options: Options) -> dict[str, set[str]]:
        found = {
            name: read_header(rows, options, in_sheet=True).names
            for name, rows in heads.items()
            if rows
        }
        return {name: set(map(loose, filter(None, names))) for name, names in found.items()}

    wanted = set(map(loose, options.expect))
    found = {name: names for name, names in headers(options).items() if wanted and wanted <= names}

    def is_glossary(name: str) -> bool:
        columns = [set(map(loose, column)) for column in zip(*heads[name], strict=True)]
        others = (names for other, names in found.items() if other != name)
        return any(
            2 * len(names & cells) > max(len(names), 2) for names in others for cells in columns
        )

    tables = [name for name in found if not is_glossary(name)]
    unprompted = headers(replace(options, expect=()))
    return [name for name in tables if wanted <= unprompted[name]] or tables


def _filled_rows(text: pl.DataFrame) -> Positions:
    if not text.width:
        return np.empty(0, np.intp)
    filled = text.select(pl.any_horizontal(pl.all().str.strip_chars().ne("")).fill_null(False))
    return np.flatnonzero(filled.to_series().to_numpy())


def _rows(text: pl.DataFrame, chosen: Positions) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in text[chosen].iter_rows()]


def _find_table(
    text: pl.DataFrame, numbers: Positions, file: str, options: Options
) -> tuple[list[str], Positions]:
    """The header, and the positions of the rows under it."""
    filled = _filled_rows(text)
    if not len(filled):
        raise MinriskError(f"{file} is empty.")
    first = _rows(text, filled[: layout.HEADER_ROWS])
    header = read_header(first, options, in_sheet=True)
    check_header(file, first, numbers[filled].tolist(), header, options)
    body = filled[header.rows.stop :]
    tail = body[-layout.FOOTER_ROWS :]
    width = max(i for i, name in enumerate(["-", *header.names]) if name)
    footer = layout.footer_length(_rows(text, tail), numbers[tail].tolist(), file, width)
    return header.names, body[: len(body) - footer]


def _fill_merged_cells(
    frames: list[pl.DataFrame], sheet: xlsx.Sheet, rows: Positions, columns: Positions
) -> list[pl.DataFrame]:
    """The cells of the table's `rows`, with each merged cell in all of its range."""
    sources: dict[int, Positions] = {}  # by column: where each cell is, counting down the columns
    height = len(rows)
    for top, bottom, left, right in sheet.merged:
        first, end = np.searchsorted(rows, [top, bottom + 1])
        start, stop = np.searchsorted(columns, [left, right + 1]).tolist()
        heading = top == bottom and stop - start == len(columns)  # of a section: it is no value
        if (
            first < end
            and start < stop
            and (rows[first], columns[start]) == (top, left)
            and not heading
        ):
            for j in range(start, stop):
                if j not in sources:
                    sources[j] = j * height + np.arange(height)
                sources[j][first:end] = start * height + first

    def filled(frame: pl.DataFrame) -> pl.DataFrame:
        cells = pl.concat(frame.get_columns())
        return frame.with_columns(
            cells.gather(at).alias(frame.columns[j]) for j, at in sources.items()
        )

    return [filled(frame) for frame in frames] if sources else frames


def _by_type(
    text: pl.Series, numbers: pl.Series, truths: pl.Series, spans: pl.Series | None = None
) -> pl.DataFrame:
    """A column's cells spread over one column for each type that Excel has."""
    cell, truth, span = pl.col("text"), pl.col("truth"), pl.col("span").cast(pl.Duration("us"))
    is_truth = truth.is_not_null() & cell.is_in(["true", "false"])
    moment = cell.str.extract(_MOMENT, 0).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    is_time = span.is_between(timedelta(0), _DAY, closed="left").fill_null(False)
    # Whole days past the first year are dates after all, such as those of a census in 1901.
    days = (span.dt.total_microseconds() % MICROSECONDS_A_DAY == 0).all() & (
        span.max() > 366 * _DAY
    )
    lasts = (span.max() < _LONGEST_DURATION) & ~days & ~is_time.filter(span.is_not_null()).all()
    lasts = lasts.fill_null(False) & span.is_not_null()
    spans = text.clear(len(text)).cast(pl.Int64) if spans is None else spans
    return pl.DataFrame({"text": text, "number": numbers, "truth": truths, "span": spans}).select(
        text=pl.when(truth.is_null() & moment.is_null() & cell.ne("")).then(cell),
        number=pl.when(truth.is_not_null() & ~is_truth).then("number"),
        truth=pl.when(is_truth).then(truth),
        moment=pl.when(~is_time & ~lasts).then(moment),
        time=pl.when(is_time & ~lasts).then(moment.dt.time()),
        duration=pl.when(lasts).then(span),
    )


def _types_in(by_type: pl.DataFrame) -> list[pl.Series]:
    return [cells for cells in by_type if cells.null_count() < len(cells)]


def _one_type(by_type: pl.DataFrame, mark: str | None) -> pl.Series:
    present = _types_in(by_type) or [by_type["text"]]
    cells = present[0]
    if len(present) > 1:
        number = as_text(by_type["number"]).str.strip_suffix(".0")
        if mark is None:  # three decimals could then pass for thousands
            number = number.str.replace(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", "${0}0")
        number = number.str.replace(".", mark or ".", literal=True)
        spelled = [number if cells.name == "number" else as_text(cells) for cells in present]
        return pl.select(pl.coalesce(spelled)).to_series()
    return simplest(cells)
