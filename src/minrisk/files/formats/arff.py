"""Weka's ARFF: a header that declares each column, then rows that are rewritten as CSV."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import polars as pl

from minrisk.columns.cells import texts
from minrisk.errors import MinriskError, quoted
from minrisk.files.formats.delimited import parse_cells
from minrisk.files.formats.dialect import Dialect
from minrisk.files.formats.text import Text
from minrisk.files.formats.whole import Contents, WholeFile, simplest
from minrisk.files.options import Options

# Commas and spaces both divide, and `%` starts a comment. Nothing between two commas is a gap.
_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}]|[^\s,{}%]+|(?<![^,])(?=,|$)""", re.ASCII
)
_NOT_CSV = re.compile(r"""['"{}%?\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMBERS = ("numeric", "real", "integer")
_CELLS_AT_ONCE = 1 << 20  # a sparse row may be far longer as CSV
# The fields of Java's SimpleDateFormat, longest first, as strptime has them.
_DATE_FIELDS = {
    **{"yyy+": "%Y", "yy": "%y", "y": "%Y", "MMMM+": "%B", "MMM": "%b", "M+": "%m", "d+": "%d"},
    **{"EEEE+": "%A", "E+": "%a", "D+": "%j", "H+": "%H", "h+": "%I", "m+": "%M", "s+": "%S"},
    **{"S+": "%f", "a+": "%p", "[XZ]+": "%z"},
}
_YEARS_AHEAD = 20  # the latest that Java takes a year of two digits to be


class _Attribute(NamedTuple):
    name: str
    kind: str  # "nominal", or as declared
    details: list[str]  # the levels, or a date's format

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving it out, as a cell of CSV."""
        if self.kind in _NUMBERS:
            return "0"
        return _in_quotes(self.details[0]) if self.kind == "nominal" and self.details else ""


class Arff(WholeFile):
    """A nominal attribute is a category, even if its values are figures."""

    def __init__(self, text: Text, options: Options) -> None:
        self._text = text
        super().__init__(text.file, options)

    def _load(self) -> Contents:
        lines = self._lines()
        attributes = self._header(lines)
        width, zeros = len(attributes), [attribute.zero for attribute in attributes]
        frames, rows = [pl.DataFrame(schema=dict.fromkeys(map(str, range(width)), pl.String))], []
        while some := list(islice(lines, _CELLS_AT_ONCE // width + 1)):
            rows += [number for number, _ in some]
            self._check_size(len(rows), width)
            block = "".join(self._as_csv(number, line, zeros) + "\n" for number, line in some)
            frames.append(parse_cells(self._text, Dialect(), width, [block.encode()], range(width)))
        pairs = zip(pl.concat(frames), attributes, strict=True)
        typed = {each.name: self._convert(cells, each, rows) for cells, each in pairs}
        return self._contents_of(pl.DataFrame(typed))

    def _lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are neither blank nor comments, with their numbers."""
        number = 0
        for block, _ in self._text.blocks(self._text.start):
            try:
                lines = block.decode().split("\n")[:-1]
            except UnicodeDecodeError:
                raise self._text.undecodable(self.file.name) from None
            for line in map(str.strip, lines):
                number += 1
                if line and not line.startswith("%"):
                    yield number, line

    def _header(self, lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
        found: dict[str, _Attribute] = {}
        for number, line in islice(lines, 1, None):  # the first is @relation
            words = list(filter(None, _tokens(line)))
            if found and words and words[0].lower() == "@data":
                return list(found.values())
            while "{" in words and "}" not in words and (more := next(lines, None)):
                words += filter(None, _tokens(more[1]))  # levels may run over several lines
            if len(words) < 3 or words[0].lower() != "@attribute":
                raise self._fault(number, f"{quoted(line)} is neither @attribute nor @data")
            name, kind, details = _unquote(words[1]), words[2].lower(), words[3:]
            if kind == "{" and "}" in details:
                kind, details = "nominal", details[: details.index("}")]
            elif (kind := kind.partition("[")[0]) not in (*_NUMBERS, "string", "date"):
                raise self._fault(number, f"attributes of the type {quoted(kind)} are not read")
            if name in found:
                raise self._fault(number, f"{quoted(name)} is declared twice")
            found[name] = _Attribute(name, kind, list(map(_unquote, details)))
        raise MinriskError(f"Cannot read {self.file.name} as ARFF: it has no line @data.")

    def _as_csv(self, number: int, line: str, zeros: list[str]) -> str:
        if not _NOT_CSV.search(line) and line.count(",") + 1 == len(zeros):
            return line
        tokens = _tokens(line)
        if "{" in tokens[1:]:
            raise self._fault(number, "the weights of rows are not read. Put them in a column")
        if tokens[0] != "{":
            tokens = tokens if len(tokens) == len(zeros) else list(filter(None, tokens))
            if len(tokens) != len(zeros):
                raise self._fault(number, f"the row needs {len(zeros)} values, not {len(tokens)}")
            return ",".join(map(_cell, tokens))
        cells, pairs = list(zeros), list(filter(None, tokens))[1:]
        places = pairs[:-1:2]
        if pairs[len(places) * 2 :] != ["}"] or not all(_is_below(p, len(zeros)) for p in places):
            raise self._fault(
                number, "a sparse row needs pairs of an attribute's place and a value"
            )
        for place, token in zip(places, pairs[1::2], strict=True):
            cells[int(place)] = _cell(token)
        return ",".join(cells)

    def _convert(self, cells: pl.Series, attribute: _Attribute, rows: Sequence[int]) -> pl.Series:
        name, kind, details = attribute
        if kind == "date" and details:
            return _iso_dates(cells, details[0])
        if kind in _NUMBERS:
            typed = simplest(cells.cast(pl.Float64, strict=False))
        elif kind == "nominal":
            levels = pl.Series(details, dtype=pl.String).unique(maintain_order=True)
            typed = cells.cast(pl.Enum(levels), strict=False)
            if not texts(levels).has_nulls():  # only an Enum tells a level `NA` from a gap
                typed = typed.cast(pl.String).cast(pl.Categorical)
        else:
            return cells
        for i in (typed.is_null() & cells.is_not_null()).arg_true().head(1):
            raise self._fault(rows[i], f"{quoted(cells[i])} is no value of {quoted(name)}")
        return typed

    def _fault(self, line: int, cause: str) -> MinriskError:
        return MinriskError(f"Cannot read {self.file.name} as ARFF, at line {line:,}: {cause}.")


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if not token.startswith("%")]


def _is_below(digits: str, limit: int) -> bool:
    return digits.isdecimal() and len(digits) < 10 and int(digits) < limit


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _cell(token: str) -> str:
    """A token as a cell of CSV. Only a bare `?` is missing."""
    return "" if token in ("?", "") else _in_quotes(_unquote(token))


def _iso_dates(cells: pl.Series, declared: str) -> pl.Series:
    """Cells in a format such as `dd/MM/yy`, in ISO 8601. Any that do not fit stay as they are."""
    fields = "|".join(f"({letters})" for letters in _DATE_FIELDS)
    codes = list(_DATE_FIELDS.values())
    pattern = re.sub(
        f"{fields}|'[^']*'",
        lambda found: codes[found.lastindex - 1] if found.lastindex else found[0][1:-1],
        declared.replace("%", "%%"),
    )
    latest = datetime.now().year + _YEARS_AHEAD

    def in_iso(cell: str) -> str:
        try:
            moment = datetime.strptime(cell, pattern)
        except (ValueError, re.error):
            return cell
        if "%y" in pattern:
            moment = moment.replace(year=latest - (latest - moment.year) % 100)
        has_day, has_hour = "%y" in pattern.lower(), re.search("%[HIM]", pattern)
        if has_day:
            return (moment if has_hour else moment.date()).isoformat()
        return moment.time().isoformat() if has_hour else cell

    distinct = cells.drop_nulls().unique()
    return cells.replace(distinct, pl.Series(list(map(in_iso, distinct)), dtype=pl.String))
