"""Excel workbooks. A sheet is read whole, so its size is checked before it is unpacked."""

import logging
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, Literal

import fastexcel
import numpy as np
import polars as pl

from minrisk.columns.batch import Backing, Batch
from minrisk.columns.cells import Positions, as_text
from minrisk.columns.names import match_columns
from minrisk.columns.notation import HEAD_ROWS, settle
from minrisk.errors import MinriskError, hint, listed, quoted
from minrisk.files import layout, limits
from minrisk.files.formats.reader import File, Options, Reader, reading

_FAILURES = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["'][A-Za-z]+[0-9]+["'](?:[^<>]*[^/<>])?>\s*<[^/]"""
_MOMENT = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?$"  # as fastexcel spells a date cell
_DAY_OF_BARE_TIMES = date(1899, 12, 31)
_XML_BYTES = 4 << 20

# fastexcel's parser remarks on every chart sheet, which Python would print for want of a handler.
logging.getLogger("calamine").addHandler(logging.NullHandler())


class Workbook(Reader):
    """One sheet. A column of one type keeps it; any other is text, with its types set aside."""

    def __init__(self, file: File, options: Options) -> None:
        self.file, self._options = file, options
        self._sheet: tuple[pl.DataFrame, dict[int, pl.DataFrame], Positions] | None = None
        self._load()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_sheet": None}

    def _load(self) -> None:
        with reading(self.file, "a workbook", *_FAILURES, UnicodeError):
            _check_size(self.file)
            with self.file.open() as stream:
                book = fastexcel.read_excel(stream.read())
            sheet, text = _choose_sheet(book, self.file, self._options)
            # fastexcel gives a column one type. Text rounds numbers, and floats take in `00123`;
            # only a true number or Boolean can be read as a Boolean.
            numbers, truths = _cells(book, sheet, "float"), _cells(book, sheet, "boolean")
        header, body = _find_table(text, self.file.name, self._options.expect)
        text, numbers, truths = text[body], numbers[body], truths[body]
        used = [cells.str.strip_chars().ne("").any() for cells in text]
        places = layout.name_columns(self.file.name, header, [*map(bool, used)])
        by_type = {i: _by_type(text[:, i], numbers[:, i], truths[:, i]) for i in places.values()}
        words = pl.DataFrame({name: by_type[i]["text"] for name, i in places.items()})
        notations = settle(words.head(HEAD_ROWS), self._options.notation, usual_mark=".")
        columns = {
            str(i): _one_type(by_type[i], notations[name].likely.decimal or ".")
            for name, i in places.items()
        }
        mixed = {i: cells for i, cells in by_type.items() if len(_types_in(cells)) > 1}
        for name, i in places.items():
            if i in mixed and (mixed[i]["number"] % 1 != 0).any():  # now text, with this mark
                notations[name] = notations[name].with_mark(notations[name].likely.decimal or ".")
        self._sheet = pl.DataFrame(columns), mixed, body + 1
        if not hasattr(self, "places"):
            self.places, self.notations = places, notations

    def batches(self, columns: Sequence[str], piece: None) -> Iterator[Batch]:
        if self._sheet is None:
            self._load()
        assert self._sheet is not None
        sheet, mixed, rows = self._sheet

        def named(names: Sequence[str]) -> pl.DataFrame:
            return pl.DataFrame({name: sheet[str(self.places[name])] for name in names})

        typed = {name: mixed[place] for name, place in self.places.items() if place in mixed}
        yield Batch(
            named(columns),
            file=self.file.name,
            rows=rows,
            notations=self.notations,
            backing=Backing(lambda chosen: named(list(self.places))[chosen], mixed_cells=typed),
        )


def _cells(book: Any, sheet: str, dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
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
    filled: list[str] = []
    fitting: list[str] = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (sheet.visible == "visible" or len(names) == 1):
            text = sheet.to_polars()
            fits = bool(options.expect) and _has_columns(text, options.expect)
            if fits or not filled:
                best = name, text
            filled.append(name)
            fitting += [name] * fits
    if len(filled) == 1 or len(fitting) == 1:
        return best
    if not filled:
        raise MinriskError(f"{file.name} is empty.")
    raise MinriskError(
        f"{file.name} has several sheets: {listed(filled)}. Choose one with --sheet."
    )


def _has_columns(text: pl.DataFrame, expect: Sequence[str]) -> bool:
    rows = _rows(text, _filled_rows(text)[: layout.HEADER_ROWS])
    header = rows[layout.find_header(rows, expect)] if rows else []
    return len(match_columns(expect, header)) == len(set(expect))


def _filled_rows(text: pl.DataFrame) -> Positions:
    if not text.width:
        return np.empty(0, np.intp)
    filled = text.select(pl.any_horizontal(pl.all().str.strip_chars().ne("")).fill_null(False))
    return np.flatnonzero(filled.to_series().to_numpy())


def _rows(text: pl.DataFrame, chosen: Positions) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in text[chosen].iter_rows()]


def _find_table(
    text: pl.DataFrame, file: str, expect: Sequence[str]
) -> tuple[list[str], Positions]:
    """The header, and the positions of the rows under it."""
    filled = _filled_rows(text)
    if not len(filled):
        raise MinriskError(f"{file} is empty.")
    first = _rows(text, filled[: layout.HEADER_ROWS])
    found = layout.find_header(first, expect)
    body = filled[found + 1 :]
    tail = body[-layout.FOOTER_ROWS :]
    footer = layout.footer_length(_rows(text, tail), (tail + 1).tolist(), file, text.width)
    return first[found], body[: len(body) - footer]


def _by_type(text: pl.Series, numbers: pl.Series, truths: pl.Series) -> pl.DataFrame:
    """A column's cells spread over one column for each type that Excel has."""
    cell, truth = pl.col("text"), pl.col("truth")
    is_truth = truth.is_not_null() & cell.is_in(["true", "false"])
    moment = cell.str.extract(_MOMENT, 0).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    return pl.DataFrame({"text": text, "number": numbers, "truth": truths}).select(
        text=pl.when(truth.is_null() & moment.is_null() & cell.ne("")).then(cell),
        number=pl.when(truth.is_not_null() & ~is_truth).then("number"),
        truth=pl.when(is_truth).then(truth),
        moment=pl.when(moment.dt.date() != _DAY_OF_BARE_TIMES).then(moment),
        time=pl.when(moment.dt.date() == _DAY_OF_BARE_TIMES).then(moment.dt.time()),
    )


def _types_in(by_type: pl.DataFrame) -> list[pl.Series]:
    return [cells for cells in by_type if cells.null_count() < len(cells)]


def _one_type(by_type: pl.DataFrame, mark: str) -> pl.Series:
    present = _types_in(by_type) or [by_type["text"]]
    cells = present[0]
    if len(present) > 1:
        number = as_text(by_type["number"]).str.strip_suffix(".0")
        number = number.str.replace(".", mark, literal=True)
        spelled = [number if cells.name == "number" else as_text(cells) for cells in present]
        return pl.select(pl.coalesce(spelled)).to_series()
    if cells.name == "number" and ((cells == cells.round()) & (cells.abs() < 2**53)).all():
        return cells.cast(pl.Int64)
    if cells.name == "moment" and (cells == cells.dt.truncate("1d")).all():
        return cells.cast(pl.Date)
    return cells


def _check_size(file: File) -> None:
    with file.open() as stream:
        if stream.read(2) != b"PK":  # the old format has at most 256 by 65,536 cells
            return
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            if "xl/workbook.xml" not in archive.namelist():
                raise MinriskError(
                    f"{file.name} is a zip archive, but not an .xlsx workbook. "
                    "Unpack it, or save it as .xlsx or CSV."
                )
            if sum(member.file_size for member in members) > limits.WORKBOOK_BYTES:
                raise MinriskError(
                    f"{file.name} unpacks to more than {limits.WORKBOOK_BYTES >> 20:,} MB, "
                    "the limit. Save it as CSV."
                )
            for member in members:
                if re.search(r"sheets/[^/]+$", member.filename):
                    with archive.open(member) as xml:
                        _check_extent(file, xml)


def _check_extent(file: File, xml: Any) -> None:
    """Refuse a sheet whose filled cells lie far apart: the whole rectangle would be allocated."""
    height, column, rest = 0, "", b""
    while chunk := xml.read(_XML_BYTES):
        text, rest = (rest + chunk).decode(errors="replace"), chunk[-1024:]
        tags = pl.Series([text]).str.extract_all(_FILLED_CELL)[0]
        places = tags.str.extract(r"""\sr=["'](\w+)""").str.to_uppercase()
        rows = places.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Float64)
        letters = places.str.strip_chars_end("0123456789").unique()
        height = int(min(rows.to_numpy().max(initial=height), 1e12))
        column = max([column, *letters], key=lambda name: (len(name), name))[:8]
        width = sum((ord(letter) - 64) * 26**i for i, letter in enumerate(reversed(column)))
        if height * width > limits.SHEET_CELLS:
            raise MinriskError(
                f"A sheet in {file.name} reaches column {column} and row {height:,}; the limit is "
                f"{limits.SHEET_CELLS:,} cells. Delete any stray cell, or save it as CSV."
            )
