"""The separator and the quoting of a delimited file, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

from minrisk.columns.names import loose
from minrisk.errors import MinriskError, quoted
from minrisk.files import limits
from minrisk.files.formats.text import Text
from minrisk.files.layout import FIGURE
from minrisk.files.options import Options

_SEPARATORS = "\t;|,"  # a tie goes to the earlier, which is less likely to be part of a cell
_ROWS_JUDGED = 60  # enough to outnumber a title and notes
_INSIDE_QUOTES = rb'[^"]*+(?:""[^"]*+)*+'
_QUOTED_CELL = re.compile(rb'(?<![^\t;|,\n])"%s"(?=[\t;|,\r\n])' % _INSIDE_QUOTES)
ANNOUNCEMENT = re.compile(rb'"?sep=([\t !#-~])"?[,;\t]*\r?\n', re.IGNORECASE)  # Excel's `sep=;`
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
NO_SEPARATOR = "\x1f"  # for a single column


class Row(NamedTuple):
    cells: list[str]
    end: int  # the offset of the next row


@dataclass(frozen=True)
class Dialect:
    """A cell is quoted if quotes enclose all of it, spaces aside. Any other quote is text."""

    separator: str = ","
    quotes: bool = True

    def _pattern(self, template: bytes) -> re.Pattern[bytes]:
        quoted = rb' *+"(?P<inside>%s)"[ \r]*+(?=[SEP\n])' % _INSIDE_QUOTES
        template = template.replace(b"QUOTED", quoted if self.quotes else rb"(?P<inside>(?!))")
        return re.compile(template.replace(b"SEP", re.escape(self.separator.encode())))

    def rows(self, lines: bytes, start: int = 0) -> Iterator[Row]:
        """Rows of trimmed cells. This is for a few rows only: Polars reads the rest."""
        cell = self._pattern(rb"(?:QUOTED|(?P<bare>[^SEP\n]*+))(?:(?P<last>\n)|SEP)")
        cells: list[str] = []
        for match in cell.finditer(lines, start):
            text = (
                match["bare"] if match["inside"] is None else match["inside"].replace(b'""', b'"')
            )
            cells.append(text.decode(errors="replace").strip().strip("\ufeff\x1a"))
            if len(cells) > limits.COLUMNS:
                yield Row(cells, len(lines))
                return
            if match["last"]:
                yield Row(cells, match.end())
                cells = []

    def _cells_with_quotes(self) -> re.Pattern[bytes]:
        still_open = rb'(?P<open> *+"%s\Z)' % _INSIDE_QUOTES
        stray = rb'(?P<stray>[^SEP\n"]*+"(?:[^SEP\r\n]|\r(?!\n))*+)'
        return self._pattern(rb"(?<![^SEP\n])(?:QUOTED|%s|%s)" % (still_open, stray))

    def requoted(self, lines: bytes) -> tuple[bytes, bool]:
        """The lines with strict quoting, as Polars needs, up to any quote that is left open.

        Also whether that quote is a fault, rather than one that may close in lines to come.
        """
        pieces, done = [], 0
        for match in self._cells_with_quotes().finditer(lines):
            pieces.append(lines[done : match.start()])
            done, stray = match.end(), match["stray"]
            if match["open"]:
                return b"".join([*pieces, b'"\n']), False
            if stray and self.separator != "\t" and _never_closes(stray):
                return b"".join([*pieces, b'"\n']), True
            pieces += b'"', stray.replace(b'"', b'""') if stray else match["inside"], b'"'
        return b"".join([*pieces, lines[done:]]), False

    def has_loose_quotes(self, lines: bytes, whole: bool) -> bool:
        """Whether a cell starts with a quote that does not enclose it."""
        return b'"' in lines and any(
            (match["stray"] or b"").startswith(b'"') or (whole and match["open"])
            for match in self._cells_with_quotes().finditer(lines)
        )


def _never_closes(cell: bytes) -> bool:
    """Whether a cell opens a quote that it does not close, unlike `"Hi" she said`."""
    return cell.lstrip(b" ").startswith(b'"') and cell.count(b'"') % 2 == 1


def sniff(text: Text, options: Options) -> Dialect:
    """The file's dialect. Forms that Polars cannot read are rewritten on their way to it."""
    announced = ANNOUNCEMENT.match(text.head, text.start)
    given = _parse_separator(options.separator) or (announced[1].decode() if announced else None)
    separator = given or _likeliest(text, options)
    if separator == " " or len(separator.encode()) > 1:
        gap = rb"[ \t]+" if separator == " " else re.escape(separator.encode())
        text.rewrite(partial(_with_tabs, gap))
        separator = "\t"
    dialect = Dialect(separator)

    def loosely_quoted(head: bytes) -> bool:
        return dialect.has_loose_quotes(head[text.start :], text.is_all_head)

    head = text.head
    if rb"\"" in head and loosely_quoted(head) and not loosely_quoted(_double_quotes(head)):
        text.rewrite(_double_quotes)
    if b"\\" + separator.encode() in text.head:
        # A path may end in a backslash too, but then joining two cells makes the rows less alike.
        enclosed = partial(_quote_escaped_cells, separator.encode())
        before, after = (
            _agreement(row.cells for row in dialect.rows(lines))
            for lines in (text.head, enclosed(text.head))
        )
        if after[0] > before[0]:
            text.rewrite(enclosed)
    # Many programs write tabs with no quoting at all, since a cell hardly ever holds a tab.
    return Dialect(separator, quotes=not (separator == "\t" and loosely_quoted(text.head)))


def _parse_separator(separator: str | None) -> str | None:
    if separator is not None and not re.fullmatch(r'[^"\r\n]+', separator):
        raise MinriskError(f"A separator cannot be {quoted(separator)}. Try ';', tab or space.")
    return separator and _NAMED.get(separator.lower(), separator)


def _first_rows(lines: bytes, separator: str) -> list[list[str]]:
    rows = (row.cells for row in islice(Dialect(separator).rows(lines), 20 * _ROWS_JUDGED))
    return list(islice(filter(any, rows), _ROWS_JUDGED))


def _agreement(rows: Iterable[list[str]]) -> tuple[int, int]:
    """How many of the rows have the commonest number of cells above one, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _likeliest(text: Text, options: Options) -> str:
    """The separator under which most rows have the same number of cells."""
    head = text.head[text.start :]
    bare = _QUOTED_CELL.sub(b'"x"', head)  # what stands inside quotes separates nothing
    scores = {s: _agreement(_first_rows(bare, s)) for s in _SEPARATORS if s.encode() in bare}
    best = max(scores, key=lambda separator: scores[separator][0], default=",")
    agreeing, width = scores.get(best, (0, 0))
    best = best if agreeing else ","
    # Spaces are in cells too, so they separate only where nothing else does. UCI mixes in tabs,
    # and a comma that stands only between digits is a decimal mark.
    name = text.file.name.lower().removesuffix(".gz")
    uci = best == "\t" and name.endswith((".data", ".dat"))
    first = head[: head.find(b"\n")]
    fractions = best == "," and agreeing and b"," not in first and not re.search(rb"\D,|,\D", head)
    overruled = uci or fractions
    if 2 * agreeing > _ROWS_JUDGED and not overruled:
        return best
    lines = b"".join(head.splitlines(keepends=True)[: 2 * _ROWS_JUDGED])
    rows = _first_rows(_double_quotes(_with_tabs(rb"[ \t]+", lines)), "\t")
    rows = [row for row in rows if not row[0].startswith("#")]
    spaced, columns = _agreement(rows)
    if (
        spaced < max(2, len(rows) - 1)
        or columns <= width * uci
        or (2 * agreeing > spaced and not overruled)
    ):
        return best
    # One column of names or addresses has spaces as well, but no second column of figures.
    one_column = loose(" ".join(rows[0])) in map(loose, options.expect) or len(rows[0]) == 1
    figures = any(
        all(FIGURE.fullmatch(row[j]) for row in rows[1:] if row[j:]) for j in range(columns)
    )
    plain_name = not name.endswith((".csv", ".tsv"))
    return " " if not one_column and (plain_name or (figures and columns > 2)) else best


def _with_tabs(gap: bytes, lines: bytes) -> bytes:
    """The lines, trimmed, with a tab for each `gap` outside quotes."""
    lines = re.sub(rb"(?m)(?:^|(?<=\A\xef\xbb\xbf))[ \t]+|(?<![ \t])[ \t]++(?=\r?$)", b"", lines)
    if b'"' not in lines:
        return re.sub(gap, b"\t", lines)
    return re.sub(rb'("(?:[^"\\\n]|\\.)*+")|' + gap, lambda match: match[1] or b"\t", lines)


def _quote_escaped_cells(separator: bytes, lines: bytes) -> bytes:
    """With quotes around the cells in which MySQL and Hive put a backslash before a separator."""

    def enclose(cell: re.Match[bytes]) -> bytes:
        if not cell["bare"] or b"\\" not in cell["bare"] or cell["bare"] == rb"\N":
            return cell[0]
        text = re.sub(rb'\\([SEP"\\])'.replace(b"SEP", escaped), rb"\1", cell["bare"])
        return b'"%s"' % text.replace(b'"', b'""')

    escaped = re.escape(separator)
    cells = rb'"%s"|(?P<bare>(?:[^SEP\\\r\n]++|\\[^\r\n]?)++)' % _INSIDE_QUOTES
    return re.sub(cells.replace(b"SEP", escaped), enclose, lines)


def _double_quotes(lines: bytes) -> bytes:
    """With quotes doubled, where Spark, R and MySQL put a backslash before them."""
    return re.sub(rb'\\(["\\])', lambda match: b'""' if match[1] == b'"' else b"\\", lines)
