"""What fastexcel does not tell of a workbook, or cannot take, found in the workbook's own XML.

fastexcel 0.22 refuses newer error cells, and fills in every gap between distant cells, so such a
sheet is rewritten. tests/test_workarounds.py shows when that can go.
"""

import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

import numpy as np
import polars as pl

from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import File

_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["'][A-Za-z]+[0-9]+["'](?:[^<>]*[^/<>])?>\s*<[^/]"""
_PLACE = r"""(\sr=["'])([A-Za-z]+)([0-9]+)"""
_MERGED = re.compile(
    r"""mergeCell\s+ref=["']([A-Z]{1,3})([0-9]{1,7}):([A-Z]{1,3})([0-9]{1,7})["']"""
)
# fastexcel refuses a whole sheet for an error that is newer than these.
_NEW_ERROR = r">#(?!N/A<|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)[A-Z_]+[!?]?<"
_ERROR_CELL = re.compile(
    r"""(?s)(\st=["']e["'][^<>]*(?<!/)>(?:(?!</(?:\w+:)?c>).)*?v)""" + _NEW_ERROR
)
_XML_BYTES = 4 << 20  # at a time, since a sheet's XML is many times the size of its cells
_OVERLAP = 1024  # longer than any tag, so that none is lost between two pieces
_MOST_EMPTY_CELLS = 1_000_000  # past this, gaps are closed: fastexcel takes 65 bytes for each


@dataclass
class Sheet:
    """The filled rows and columns of a sheet, from 1, and its merged ranges."""

    rows: set[int] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)
    merged: set[tuple[int, int, int, int]] = field(default_factory=set)  # top, bottom, left, right
    has_new_errors: bool = False

    @property
    def sparse(self) -> bool:
        area = max(self.rows, default=0) * max(self.columns, default=0)
        return area - len(self.rows) * len(self.columns) > _MOST_EMPTY_CELLS

    def numbers(self, height: int, width: int) -> list[np.ndarray]:
        """The number of each row, and of each column, that fastexcel gives."""
        if not self.sparse:
            return [np.arange(1, height + 1), np.arange(1, width + 1)]
        return [np.array(sorted(self.rows)), np.array(sorted(self.columns))]


def read_workbook(file: File) -> tuple[bytes, dict[str, Sheet]]:
    """A workbook that is within the limits, as fastexcel can take it, and its sheets by name."""
    with file.open() as stream:
        content = stream.read()
    if not content.startswith(b"PK"):  # the old format has at most 256 by 65,536 cells
        return content, {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_archive(file, archive)
        sheets = {}
        for member in archive.namelist():
            if re.search(r"sheets/[^/]+$", member):
                with archive.open(member) as xml:
                    sheets[member] = _scan_sheet(file, xml)
        if odd := {name for name, sheet in sheets.items() if sheet.sparse or sheet.has_new_errors}:
            packed = io.BytesIO()
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
                for name in dict.fromkeys(archive.namelist()):
                    data = archive.read(name)
                    copy.writestr(
                        name, _rewrite_sheet(data.decode(), sheets[name]) if name in odd else data
                    )
            content = packed.getvalue()
        return content, {
            name: sheets[member] for name, member in _members(archive) if member in sheets
        }


def _check_archive(file: File, archive: zipfile.ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise MinriskError(
            f"{file.name} is a zip archive, but not an .xlsx workbook. "
            "Unpack it, or save it as .xlsx or CSV."
        )
    if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
        raise MinriskError(
            f"{file.name} unpacks to more than {limits.WORKBOOK_BYTES >> 20:,} MB, "
            "the limit. Save it as CSV."
        )


def _members(archive: zipfile.ZipFile) -> Iterable[tuple[str, str]]:
    """Each sheet's name, and where the archive keeps it."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        yield sheet.get("name", ""), "xl/" + targets.get(link, "").lstrip("/").removeprefix("xl/")


def _scan_sheet(file: File, xml: IO[bytes]) -> Sheet:
    """Go through a sheet, and refuse it if its filled cells lie too far apart."""
    sheet, rest, height = Sheet(), b"", 0
    while chunk := xml.read(_XML_BYTES):
        text, rest = (rest + chunk).decode(errors="replace"), chunk[-_OVERLAP:]
        places = pl.Series([text]).str.extract_all(_FILLED_CELL)[0].str.extract_groups(_PLACE)
        rows = [int(row[:12]) for row in places.struct[2].unique()]
        sheet.rows.update(rows)
        sheet.columns.update(map(_column_number, places.struct[1].unique()))
        height, width = max([height, *rows]), max(sheet.columns, default=0)
        if height * width > limits.SHEET_CELLS:
            raise MinriskError(
                f"A sheet in {file.name} reaches column {_letters(width)} and row {height:,}; the "
                f"limit is {limits.SHEET_CELLS:,} cells. Delete any stray cell, or save it as CSV."
            )
        for left, top, right, bottom in _MERGED.findall(text):
            sheet.merged.add((int(top), int(bottom), _column_number(left), _column_number(right)))
        sheet.has_new_errors |= bool(re.search(_NEW_ERROR, text))
    return sheet


def _rewrite_sheet(xml: str, sheet: Sheet) -> str:
    """The sheet with `#N/A` for each newer error, and with its empty rows and columns closed up."""
    xml = _ERROR_CELL.sub(r"\1>#N/A<", xml)
    if not sheet.sparse:
        return xml
    rows = {old: new for new, old in enumerate(sorted(sheet.rows), 1)}
    columns = {old: _letters(new) for new, old in enumerate(sorted(sheet.columns), 1)}

    def moved(place: re.Match[str]) -> str:
        return f"{place[1]}{columns[_column_number(place[2])]}{rows[int(place[3][:12])]}"

    return re.sub(_FILLED_CELL, lambda cell: re.sub(_PLACE, moved, cell[0], count=1), xml)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(letters.upper()[7::-1]))


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""
